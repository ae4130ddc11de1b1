//! One model under studio lights.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};
use kelson_gfx_core::painting::is_linear;
use kelson_gfx_core::{Camera, DepthOrder, Gpu, LoadOptions, TextureCache};
use kelson_rhi::{Binding, Encoder, Pass, Result, Targets};
use kelson_runtime::Error;

use crate::pass::{
    DrawList, Materials, MeshPhase, MeshView, Missing, Output, Overrides, RenderModel, Shading,
    Textures,
};
use crate::shaders::MODEL_STUDIO_FRAG;
use crate::{GpuModel, Model, Pose};

const PHASES: [MeshPhase; 2] = [MeshPhase::Opaque, MeshPhase::Blended];

/// Draws one model under lights that follow the camera, as its thumbnail shows it: enough for a
/// viewer, or for overlays to lie on. sRGB and float targets get linear light, and `UNORM` ones get
/// sRGB values.
///
/// Nothing waits. What has not loaded is left out, textures too.
///
/// ```no_run
/// # use std::sync::Arc;
/// # use kelson_gfx::model::{Model, ModelRenderer};
/// # use kelson_gfx::rhi::{Encoder, PassDesc, Result};
/// # use kelson_gfx::{Camera, TextureCache};
/// # fn frame(textures: &TextureCache, encoder: &mut Encoder, desc: PassDesc, camera: Camera) -> Result<()> {
/// let model = Arc::new(Model::mannequin());
/// let mut renderer = ModelRenderer::new(textures, model.clone())?;
///
/// // In each frame.
/// renderer.prepare(encoder, &model.rest_pose())?;
/// encoder.render(&desc, |pass| renderer.draw(pass, &camera))?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct ModelRenderer {
    studio: Studio,
    model: Arc<RenderModel>,
    list: DrawList,
}

impl ModelRenderer {
    /// Starts to load the model's meshes and textures.
    ///
    /// # Errors
    /// If the device cannot make a sampler.
    pub fn new(textures: &TextureCache, model: Arc<Model>) -> Result<Self> {
        let studio = Studio::new(textures.gpu());
        let materials = studio.load(&model, textures, LoadOptions::texture())?;
        let model = RenderModel::new(GpuModel::load(textures.gpu(), model), materials);
        Ok(Self { list: studio.list(), studio, model })
    }

    /// Blocks until the model can be drawn in full into such a pass, and returns why any textures
    /// failed to load.
    ///
    /// # Errors
    /// If the meshes could not be uploaded, or a pipeline could not be built.
    pub fn wait(&self, targets: Targets, order: DepthOrder) -> Result<Vec<Error>, Error> {
        let failures = self.studio.wait(&self.model.materials, targets, order)?;
        self.model.geometry.wait().map(|_| failures)
    }

    /// Takes `pose` for the draws that follow. Call it before the pass.
    ///
    /// # Errors
    /// If the device is out of memory.
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn prepare(&mut self, encoder: &mut Encoder, pose: &Pose) -> Result<()> {
        self.list.clear();
        self.list.add(&self.model, pose, Mat4::IDENTITY, Overrides::NONE);
        self.list.prepare(encoder)
    }

    /// Draws the pose last prepared: opaque materials, then blended ones and glass from far to near.
    ///
    /// # Errors
    /// As for [`Pass::draw_indexed`].
    pub fn draw(&self, pass: &mut Pass<'_>, camera: &Camera) -> Result<()> {
        Studio::draw(&self.list, pass, camera, 1)
    }
}

/// The mesh pass under the lights of `model/studio.frag`. Clones share its pipelines.
#[derive(Clone, Debug)]
pub struct Studio(Arc<Shading>);

/// The block of `model/studio.frag`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Lights {
    to_key: Vec3,
    linear_target: u32,
    to_fill: Vec4,
    up: Vec4,
}

impl Studio {
    /// Builds nothing yet.
    pub fn new(gpu: &Gpu) -> Self {
        Self(Arc::new(Shading::new(gpu, MODEL_STUDIO_FRAG)))
    }

    /// Starts to load a model's textures.
    ///
    /// # Errors
    /// If the device cannot make a sampler.
    pub fn load(
        &self,
        model: &Arc<Model>,
        textures: &TextureCache,
        options: LoadOptions,
    ) -> Result<Materials> {
        Materials::load(
            model,
            &self.0,
            (&Textures::Whole(textures.clone()), options),
            Missing::LeftOut,
        )
    }

    /// Blocks until the pipelines and textures are there, and returns why any textures are not. A
    /// task that is no longer wanted stops waiting for textures.
    ///
    /// # Errors
    /// If a pipeline could not be built.
    pub fn wait(
        &self,
        materials: &Materials,
        targets: Targets,
        depth_order: DepthOrder,
    ) -> Result<Vec<Error>, Error> {
        let request =
            |phase| self.0.request(materials, Output { phase, targets, depth_order }, false);
        for pipeline in PHASES.map(request).concat() {
            pipeline.handle().wait()?;
        }
        let wanted = materials.textures().iter().take_while(|_| kelson_runtime::is_wanted());
        wanted.for_each(|texture| drop(texture.wait()));
        Ok(materials.failures().map(|(_, error)| error).collect())
    }

    /// An empty list for [`draw`](Self::draw).
    pub fn list(&self) -> DrawList {
        DrawList::new(&self.0)
    }

    /// Draws all of a list, with lines of this many pixels.
    ///
    /// # Errors
    /// As for [`DrawList::draw`].
    pub fn draw(
        list: &DrawList,
        pass: &mut Pass<'_>,
        camera: &Camera,
        line_width: u32,
    ) -> Result<()> {
        let to_world = camera.view.inverse();
        let toward = |x, y, z| to_world.transform_vector3(Vec3::new(x, y, z)).normalize_or_zero();
        let linear = pass.targets().color_formats().first().is_some_and(|&it| is_linear(it));
        let lights = Lights {
            to_key: toward(-0.5, 0.7, 0.55),
            linear_target: linear.into(),
            to_fill: toward(0.8, -0.1, 0.5).extend(0.0),
            up: toward(0.0, 1.0, 0.0).extend(0.0),
        };
        let lighting = &[Binding::value(&lights)];
        let view = MeshView { camera, lighting, sees: &|_| true, line_width };
        PHASES.into_iter().try_for_each(|phase| list.draw(pass, phase, view).map(drop))
    }
}

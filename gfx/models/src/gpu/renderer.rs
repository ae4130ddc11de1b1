//! A simple renderer for one model.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec4};
use kelson_gfx_core::pipelines::{LivePipeline, PipelineVariants};
use kelson_gfx_core::{Camera, DepthOrder, Gpu, Texture, TextureCache};
use kelson_rhi::{
    Binding, Blend, Buffer, Encoder, GraphicsDesc, Image, ImageDesc, Pass, Queue, Result, Sampler,
    SamplerDesc, Targets, vk,
};
use kelson_runtime::Handle;

use super::{GpuModel, Skinner, Vertex};
use crate::shaders::{MODEL_SIMPLE_FRAG, MODEL_SIMPLE_VERT};
use crate::{AlphaMode, Material, Model, Pose};

/// Draws one model with its base colours and a light that follows the camera: enough for a viewer,
/// or for overlays to lie on. It writes linear light and depth, and draws both sides of each face.
///
/// Nothing waits. What has not loaded is left out, and a texture that has not loaded is white.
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
    gpu: Gpu,
    meshes: Handle<GpuModel>,
    skinner: Skinner,
    /// For reversed depth, and for normal.
    pipelines: [PipelineVariants; 2],
    white: Image,
    /// One for each material.
    textures: Vec<(Option<Handle<Texture>>, Sampler)>,
    /// One for each of the model's parts.
    placed: Vec<Placed>,
    opacity: f32,
}

#[derive(Clone, Debug, Default)]
struct Placed {
    /// `None` until the part can be drawn.
    to_world: Option<Mat4>,
    skinned: Option<Buffer>,
}

/// The block in `simple.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniforms {
    to_view: Mat4,
    projection: Mat4,
    base_color: Vec4,
    alpha_cutoff: f32,
    blended: f32,
    opacity: f32,
    lit: f32,
}

impl ModelRenderer {
    /// Starts to load the model's meshes and textures.
    ///
    /// # Errors
    /// If the device cannot make a sampler or an image.
    pub fn new(textures: &TextureCache, model: Arc<Model>) -> Result<Self> {
        let gpu = textures.gpu();
        let device = textures.gpu().device();
        let white =
            device.create_image("white", &ImageDesc::d2(vk::Format::R8G8B8A8_UNORM, [1, 1]))?;
        let mut encoder = device.encoder(Queue::Graphics)?;
        encoder.write_image(&white, &[255_u8; 4])?;
        encoder.submit()?;

        let load = |material: &Material| {
            let texture = material.base_color_texture;
            let sampler =
                device.create_sampler(&texture.map_or(SamplerDesc::LINEAR, |it| it.sampler()));
            Ok((texture.map(|it| textures.texture(model.texture_source(it))), sampler?))
        };
        let pipeline = |compare| {
            let shaders = (MODEL_SIMPLE_VERT, MODEL_SIMPLE_FRAG);
            PipelineVariants::new(gpu, "model", shaders, move |desc: GraphicsDesc| {
                let desc = desc.vertices(Vertex::layout()).cull(vk::CullModeFlags::NONE);
                desc.depth(compare).blend(Blend::PREMULTIPLIED).push_set(0)
            })
        };
        Ok(Self {
            gpu: gpu.clone(),
            skinner: Skinner::new(gpu),
            pipelines: [vk::CompareOp::GREATER, vk::CompareOp::LESS].map(pipeline),
            white,
            textures: model.materials().iter().map(load).collect::<Result<_>>()?,
            placed: vec![Placed::default(); model.parts().count()],
            meshes: GpuModel::load(gpu, model),
            opacity: 1.0,
        })
    }

    /// Fades the whole model, from 0 for invisible to 1.
    pub fn set_opacity(&mut self, opacity: f32) {
        self.opacity = if opacity > 0.0 { opacity.min(1.0) } else { 0.0 };
    }

    /// Blocks until the model can be drawn in full into such a pass, and returns why any textures
    /// failed to load.
    ///
    /// # Errors
    /// If the meshes could not be uploaded, or a pipeline could not be built.
    pub fn wait(
        &self,
        targets: Targets,
        order: DepthOrder,
    ) -> Result<Vec<kelson_runtime::Error>, kelson_runtime::Error> {
        self.pipeline(targets, order);
        self.gpu.pipelines_ready().wait()?;
        self.meshes.wait()?;
        Ok(self.textures.iter().filter_map(|(texture, _)| texture.as_ref()?.wait().err()).collect())
    }

    /// Records the skinning for `pose`. Call it before the pass.
    ///
    /// # Errors
    /// If the encoder's queue cannot compute.
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn prepare(&mut self, encoder: &mut Encoder, pose: &Pose) -> Result<()> {
        let Some(meshes) = self.meshes.try_get() else { return Ok(()) };
        for (part, placed) in meshes.model().parts().zip(&mut self.placed) {
            let (Some(mesh), Some(skin)) = (meshes.mesh(part.mesh), part.skin) else {
                placed.to_world = Some(pose.world(part.node));
                continue;
            };
            let skinned = match &mut placed.skinned {
                Some(buffer) => buffer,
                none => none.insert(mesh.create_skinned_buffer(encoder.device())?),
            };
            let matrices = pose.skin_matrices(&meshes.model().skins()[skin]);
            let is_ready = self.skinner.skin(encoder, mesh, matrices, skinned)?;
            placed.to_world = is_ready.then_some(Mat4::IDENTITY);
        }
        Ok(())
    }

    /// Draws the pose last prepared: opaque materials, then blended ones in the file's order.
    ///
    /// # Errors
    /// As for [`Pass::draw_indexed`].
    pub fn draw(&self, pass: &mut Pass<'_>, camera: &Camera) -> Result<()> {
        let pipeline = self.pipeline(pass.targets(), camera.depth_order).try_get();
        let (Some(pipeline), Some(meshes)) = (pipeline, self.meshes.try_get()) else {
            return Ok(());
        };
        pass.pipeline(&pipeline)?;
        for blended in [false, true] {
            for (part, placed) in meshes.model().parts().zip(&self.placed) {
                let (Some(mesh), Some(to_world)) = (meshes.mesh(part.mesh), placed.to_world) else {
                    continue;
                };
                for primitive in mesh.primitives() {
                    let material = &meshes.model().materials()[primitive.material];
                    if blended == (material.alpha_mode == AlphaMode::Blend) {
                        let uniforms = self.uniforms(material, to_world, camera);
                        let (image, sampler) = self.texture(primitive.material);
                        pass.push(
                            0,
                            &[Binding::value(&uniforms), Binding::texture(&image, sampler)],
                        )?;
                        mesh.bind(pass, placed.skinned.as_ref())?;
                        pass.draw_indexed(primitive.indices.clone(), 0, 0..1)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn pipeline(&self, targets: Targets, order: DepthOrder) -> LivePipeline {
        self.pipelines[usize::from(order != DepthOrder::Reversed)].get(targets)
    }

    fn texture(&self, material: usize) -> (Image, &Sampler) {
        let (texture, sampler) = &self.textures[material];
        let image = texture.as_ref().and_then(Handle::try_get).map(Texture::image);
        let is_flat = |it: &Image| it.kind() == vk::ImageType::TYPE_2D && it.layer_count() == 1;
        (image.filter(is_flat).unwrap_or_else(|| self.white.clone()), sampler)
    }

    fn uniforms(&self, material: &Material, to_world: Mat4, camera: &Camera) -> Uniforms {
        Uniforms {
            to_view: camera.view * to_world,
            projection: camera.projection,
            base_color: material.base_color,
            alpha_cutoff: match material.alpha_mode {
                AlphaMode::Opaque => f32::MIN,
                AlphaMode::Mask(cutoff) => cutoff,
                // What cannot be seen should not hide anything either.
                AlphaMode::Blend => 1.0 / 255.0,
            },
            blended: f32::from(material.alpha_mode == AlphaMode::Blend),
            opacity: self.opacity,
            lit: f32::from(!material.unlit),
        }
    }
}

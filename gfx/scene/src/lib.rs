//! A world of entities, drawn by one [`Renderer`] for each kind of rendering component.
//!
//! ```no_run
//! use kelson_gfx::scene::{Animation, Clouds, Emitter, ModelInstance, Name, Scene, Sky, Sun};
//! use kelson_gfx::{Camera, Gpu, TextureCache, model::ModelCache, rhi};
//! # fn f(gpu: &Gpu, frame: &mut rhi::Encoder, image: &rhi::Image, camera: Camera,
//! #     elapsed: std::time::Duration) -> rhi::Result<()> {
//!
//! let mut scene = Scene::new(&TextureCache::new(gpu)?)?;
//! let fox = ModelCache::new(gpu.scheduler()).load("Fox.glb");
//! scene.world.spawn((Sun::default(), Sky::default(), Clouds::default()));
//! scene.world.spawn((Name::new("fox"), ModelInstance::new(fox), Animation::default()));
//! scene.world.spawn((Emitter::default().with_rate(500.0),));
//!
//! // In each frame. Neither waits for a file, a pipeline or the GPU.
//! scene.update(elapsed)?;
//! scene.render(frame, image, &camera)
//! # }
//! ```
//!
//! | Component | Gives its entity |
//! | --- | --- |
//! | [`Name`], [`Transform`], [`Parent`] | A name and a place. The scene keeps a [`WorldTransform`]. |
//! | [`Lens`] | A camera, for [`Scene::camera`]. |
//! | [`Sun`], [`Sky`] | The light and the air of the whole scene. |
//! | [`ModelInstance`], with [`Animation`] or a [`Pose`](kelson_gfx_models::Pose) | A glTF or OBJ model. |
//! | [`Emitter`] | Particles. |
//! | [`Clouds`] | A layer of clouds. |
//!
//! Components are plain data, and may be changed between any two frames. Make one from its default
//! with the `with_` method of each field. The world is right-handed, with Y up, in metres. Colours
//! are linear.

mod clouds;
mod hierarchy;
mod light;
mod models;
mod panel;
mod particles;
mod passes;
mod phase;
mod renderer;
mod shaders;
pub mod shapes;
mod sky;
mod view;

use std::any::Any;
use std::fmt;
use std::time::Duration;

use glam::camera::rh::proj::vulkan;
use kelson_gfx_core::textures::{Compression, streaming::Streamer};
use kelson_gfx_core::{Camera, DepthOrder, Gpu, LoadOptions, TextureCache};
use kelson_gfx_models::pass::Textures;
use kelson_rhi::{Encoder, Image, Pass, Result, Targets, Transients, vk};

pub use hecs::{self, Entity, World};

use self::clouds::CloudRenderer;
pub use self::clouds::Clouds;
pub use self::hierarchy::{Lens, Name, Parent, WorldTransform};
pub use self::light::{Sky, Sun};
pub use self::models::{Animation, InstanceRenderer, InstanceStats, ModelInstance};
pub use self::panel::GraphPanel;
use self::panel::PanelRenderer;
pub use self::particles::{Emitter, Particle, ParticleRenderer};
use self::passes::Passes;
pub use self::phase::Phase;
use self::renderer::Wait;
pub use self::renderer::{Renderer, Step};
use self::sky::SkyRenderer;
pub use self::view::View;
pub use kelson_gfx_models::Transform;

/// Entities, and the renderers that draw them. The [module](self) has an example.
///
/// It can be sent to another thread, but not shared.
pub struct Scene {
    /// The entities. Renderers notice changes at the next [`update`](Self::update).
    pub world: World,
    /// Multiplies all light before tone mapping. At first, 1.
    pub exposure: f32,
    gpu: Gpu,
    renderers: Vec<Box<dyn Renderer>>,
    passes: Passes,
    transients: Transients,
    time: Duration,
    loads: Vec<Wait>,
}

impl Scene {
    /// An empty scene with the built-in renderers, on the GPU of `textures`.
    ///
    /// # Errors
    /// If the device is out of memory or lost.
    pub fn new(textures: &TextureCache) -> Result<Self> {
        Self::with(Textures::Whole(textures.clone()), LoadOptions::texture())
    }

    /// The same, but its models' textures are streamed, as sharp as the camera needs them. With
    /// `compress` they are BC7. Call [`Streamer::update`] once a frame, before the picture.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn streamed(streamer: &Streamer, compress: bool) -> Result<Self> {
        // The other formats drop channels that materials read.
        let compression = if compress { Compression::Bc7 } else { Compression::None };
        Self::with(
            Textures::Streamed(streamer.clone()),
            LoadOptions::texture().compress(compression),
        )
    }

    fn with(textures: Textures, options: LoadOptions) -> Result<Self> {
        let gpu = &textures.cache().gpu().clone();
        Ok(Self {
            world: World::new(),
            exposure: 1.0,
            gpu: gpu.clone(),
            renderers: vec![
                Box::new(SkyRenderer::new(gpu)),
                Box::new(CloudRenderer::new(gpu)?),
                Box::new(InstanceRenderer::new(textures, options)),
                Box::new(ParticleRenderer::new(gpu)),
                Box::new(PanelRenderer::new(gpu)),
            ],
            passes: Passes::new(gpu)?,
            transients: gpu.device().create_transients(),
            time: Duration::ZERO,
            loads: Vec::new(),
        })
    }

    /// Adds the renderer of a component of your own. In each phase it draws after those before it.
    pub fn add_renderer(&mut self, renderer: impl Renderer) {
        self.renderers.push(Box::new(renderer));
    }

    /// The first renderer of this type.
    pub fn renderer<R: Renderer>(&self) -> Option<&R> {
        self.renderers.iter().find_map(|renderer| (&**renderer as &dyn Any).downcast_ref())
    }

    /// The first renderer of this type, to change.
    pub fn renderer_mut<R: Renderer>(&mut self) -> Option<&mut R> {
        self.renderers.iter_mut().find_map(|it| (&mut **it as &mut dyn Any).downcast_mut())
    }

    /// The sum of the time steps so far.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// Removes an entity and all its descendants. What they hold on the GPU is let go at the next
    /// update, and freed once the frames that use it have finished.
    pub fn despawn(&mut self, entity: Entity) {
        hierarchy::despawn(&mut self.world, entity);
    }

    /// The camera of an entity with a [`Lens`], where the last update left it, for a picture of
    /// this width over height.
    pub fn camera(&self, entity: Entity, aspect: f32) -> Option<Camera> {
        let mut query = self.world.query_one::<(&Lens, &WorldTransform)>(entity);
        let (lens, place) = query.get().ok()?;
        let unscaled = Transform { scale: glam::Vec3::ONE, ..Transform::from_matrix(place.0) };
        let projection =
            vulkan::perspective_infinite_reverse(lens.field_of_view, aspect, lens.near);
        Some(Camera::new(unscaled.matrix().inverse(), projection, DepthOrder::Reversed))
    }

    /// Advances time: places the entities, plays animations, starts loads and submits the
    /// particles' step to the compute queue. To pause, pass zero. It never blocks.
    ///
    /// # Errors
    /// If the device is out of memory or lost, or a renderer of yours fails. A missing or damaged
    /// asset is no error here: it is logged once, and a placeholder is drawn.
    pub fn update(&mut self, elapsed: Duration) -> Result<()> {
        self.step(elapsed, None)
    }

    fn step(&mut self, elapsed: Duration, overlay: Option<Targets>) -> Result<()> {
        self.time = self.time.saturating_add(elapsed);
        self.loads.clear();
        hierarchy::place(&mut self.world);
        let mut step = Step::new(elapsed, overlay, &mut self.loads);
        self.renderers.iter_mut().try_for_each(|it| it.update(&mut self.world, &mut step))
    }

    /// Whether the last update met a load that had not finished, or a pipeline is being built.
    pub fn is_loading(&self) -> bool {
        !self.loads.is_empty() || self.gpu.pipelines().iter().any(|it| !it.handle().is_finished())
    }

    /// Blocks until all that the world needs has loaded or failed, so that the next picture in this
    /// format is complete. For stills and tests, not for a frame loop. No time passes in the scene.
    /// In a [streamed](Self::streamed) scene, that picture then waits for the mips that it needs.
    ///
    /// # Errors
    /// As for [`update`](Self::update).
    pub fn finish_loading(&mut self, format: vk::Format) -> Result<()> {
        self.passes.request(format);
        loop {
            self.step(Duration::ZERO, Some(Targets::new(&[format]).depth(phase::DEPTH_FORMAT)))?;
            let pipelines = self.gpu.pipelines().into_iter().map(|it| it.handle());
            self.loads.extend(pipelines.filter_map(|it| Wait::unless_finished(&it)));
            if self.loads.is_empty() {
                return Ok(());
            }
            self.loads.drain(..).for_each(Wait::finish);
        }
    }

    /// Draws the world as of the last update over the whole of `target`, which may have any size.
    /// What has not loaded yet is left out or shown by a placeholder. It never blocks.
    ///
    /// sRGB and float targets get linear light, and `UNORM` ones get sRGB values.
    ///
    /// # Errors
    /// If `encoder` is not for graphics, `target` is not a colour attachment with one mip and one
    /// sample, the device is out of memory, or a renderer of yours fails.
    pub fn render(&mut self, encoder: &mut Encoder, target: &Image, camera: &Camera) -> Result<()> {
        self.render_with(encoder, target, camera, |_, _| Ok(()))
    }

    /// As [`render`](Self::render), and lets `overlay` draw last in the [`Phase::Overlay`] pass, as
    /// a `DebugRenderer` does. It gets the camera that matches the
    /// pass's depth, which is always reversed.
    ///
    /// # Errors
    /// As for `render`, and those of `overlay`.
    pub fn render_with(
        &mut self,
        encoder: &mut Encoder,
        target: &Image,
        camera: &Camera,
        overlay: impl FnOnce(&mut Pass<'_>, &Camera) -> Result<()>,
    ) -> Result<()> {
        let images = self.passes.images(target.size())?;
        let view = View::new(&self.world, camera, images, self.time, self.exposure);
        let frame = self.transients.frame();
        self.passes.record(encoder, frame, target, view, &mut self.renderers, overlay)
    }

    /// The depth of the last picture: `D32_SFLOAT`, reversed, and of the target's size. It can be
    /// sampled, copied, and attached to a pass of your own.
    pub fn depth(&self) -> Option<&Image> {
        self.passes.depth()
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scene({} entities, {} renderers)", self.world.len(), self.renderers.len())
    }
}

/// Brings a value that a user may have typed into a range. NaN becomes `low`.
fn within(value: f32, low: f32, high: f32) -> f32 {
    value.max(low).min(high)
}

/// A vector that a user may have typed, or zero if it is not finite.
fn finite(vector: glam::Vec3) -> glam::Vec3 {
    if vector.is_finite() { vector } else { glam::Vec3::ZERO }
}

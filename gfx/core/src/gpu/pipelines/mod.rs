//! Pipelines that are built on workers, and rebuilt when their shaders change.

mod files;
mod reload;
mod source;
mod variants;

use std::{
    fmt,
    sync::{Arc, Weak},
};

use kelson_rhi::{
    self as rhi, ComputeDesc, Device, GraphicsDesc, Pipeline, RayDesc, Shader, Targets,
};
use kelson_runtime::{BoxError, Error, Handle};
use parking_lot::Mutex;

use self::files::ShaderFiles;
use crate::Gpu;
pub use reload::HotReload;
pub use {source::ShaderSource, variants::PipelineVariants};

/// A pipeline that is built on a worker. With hot reload, it is the last version that compiled.
/// Clones share it.
///
/// ```no_run
/// # use kelson_gfx::{Gpu, pipelines::ShaderSource, rhi::{Encoder, Result}};
/// # fn frame(gpu: &Gpu, shader: ShaderSource, encoder: &mut Encoder) -> Result<()> {
/// let blur = gpu.compute_pipeline("blur", shader, |desc| desc); // returns at once
///
/// // In each frame.
/// if let Some(pipeline) = blur.try_get() {
///     encoder.compute(&pipeline).dispatch([16, 16, 1])?;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct LivePipeline(Arc<Entry>);

struct Entry {
    recipe: Arc<Recipe>,
    state: Mutex<State>,
}

struct State {
    current: Handle<Pipeline>,
    /// Why the shaders as they are now on disk give no pipeline.
    reload_error: Option<Error>,
}

type Create = dyn Fn(&Device, &str, &[Shader]) -> rhi::Result<Pipeline> + Send + Sync;

struct Recipe {
    name: String,
    sources: Vec<ShaderSource>,
    create: Box<Create>,
    /// The SPIR-V that the current pipeline was made from.
    built_from: Mutex<Vec<Vec<u32>>>,
}

impl Recipe {
    /// `spirv` must have come from the sources, in their order.
    fn build(&self, device: &Device, spirv: Vec<Vec<u32>>) -> Result<Pipeline, BoxError> {
        let shader = |(source, words): (&ShaderSource, &Vec<u32>)| {
            // SAFETY: built-in shaders are ours. Whoever made any other source, or turned hot
            // reload on, vouched for the code.
            let module = unsafe { Shader::new(source.name(), words) }?;
            source.entry.iter().try_fold(module, |module, name| module.entry(name))
        };
        let shaders = self.sources.iter().zip(&spirv).map(shader).collect::<Result<Vec<_>, _>>()?;
        let pipeline = (self.create)(device, &self.name, &shaders)?;
        *self.built_from.lock() = spirv;
        Ok(pipeline)
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    entries: Mutex<Vec<Weak<Entry>>>,
    files: Arc<ShaderFiles>,
    /// The threads of hot reload, which are told of each new pipeline.
    reloaders: Mutex<Vec<std::sync::mpsc::Sender<reload::Message>>>,
}

impl Gpu {
    /// Builds a compute pipeline on a worker. `configure` adds to the description, and runs again
    /// for each reload; pass `|desc| desc` to add nothing.
    pub fn compute_pipeline(
        &self,
        name: &str,
        shader: impl Into<ShaderSource>,
        configure: impl Fn(ComputeDesc) -> ComputeDesc + Send + Sync + 'static,
    ) -> LivePipeline {
        self.pipeline(name, vec![shader.into()], move |device, name, shaders| {
            device.create_compute_pipeline(name, &configure(ComputeDesc::new(&shaders[0])))
        })
    }

    /// Builds a graphics pipeline on a worker, like [`compute_pipeline`](Self::compute_pipeline).
    /// For one that serves passes of any format, see [`PipelineVariants`].
    pub fn graphics_pipeline(
        &self,
        name: &str,
        (vertex, fragment): (impl Into<ShaderSource>, impl Into<ShaderSource>),
        targets: Targets,
        configure: impl Fn(GraphicsDesc) -> GraphicsDesc + Send + Sync + 'static,
    ) -> LivePipeline {
        self.graphics_pipeline_with(
            name,
            [vertex.into(), fragment.into()],
            move |[vertex, fragment]| configure(GraphicsDesc::new(vertex, fragment, targets)),
        )
    }

    /// The same for any other stages: mesh and task shaders, tessellation, or no fragment shader.
    /// `describe` gets a shader for each source, and runs again for each reload.
    ///
    /// ```no_run
    /// # use kelson_gfx::{Gpu, pipelines::ShaderSource, rhi::{GraphicsDesc, Targets}};
    /// # fn example(gpu: &Gpu, sources: [ShaderSource; 3], targets: Targets) {
    /// let grass = gpu.graphics_pipeline_with("grass", sources, move |[task, mesh, fragment]| {
    ///     GraphicsDesc::mesh(mesh, fragment, targets).task(task)
    /// });
    /// # }
    /// ```
    pub fn graphics_pipeline_with<const N: usize>(
        &self,
        name: &str,
        sources: [impl Into<ShaderSource>; N],
        describe: impl Fn([&Shader; N]) -> GraphicsDesc + Send + Sync + 'static,
    ) -> LivePipeline {
        self.pipeline(name, sources.map(Into::into).into(), move |device, name, shaders| {
            device.create_graphics_pipeline(name, &describe(std::array::from_fn(|i| &shaders[i])))
        })
    }

    /// The same for a ray pipeline.
    ///
    /// ```no_run
    /// # use kelson_gfx::{Gpu, pipelines::ShaderSource, rhi::{HitGroup, RayDesc}};
    /// # fn example(gpu: &Gpu, sources: [ShaderSource; 3]) {
    /// let primary = gpu.ray_pipeline("primary", sources, |[camera, sky, shade]| {
    ///     RayDesc::new(camera).miss(sky).hit(HitGroup::new().closest_hit(shade))
    /// });
    /// # }
    /// ```
    pub fn ray_pipeline<const N: usize>(
        &self,
        name: &str,
        sources: [impl Into<ShaderSource>; N],
        describe: impl Fn([&Shader; N]) -> RayDesc + Send + Sync + 'static,
    ) -> LivePipeline {
        self.pipeline(name, sources.map(Into::into).into(), move |device, name, shaders| {
            device.create_ray_pipeline(name, &describe(std::array::from_fn(|i| &shaders[i])))
        })
    }

    fn pipeline(
        &self,
        name: &str,
        sources: Vec<ShaderSource>,
        create: impl Fn(&Device, &str, &[Shader]) -> rhi::Result<Pipeline> + Send + Sync + 'static,
    ) -> LivePipeline {
        let create = Box::new(create);
        let built_from = Mutex::default();
        let recipe = Arc::new(Recipe { name: name.into(), sources, create, built_from });
        let device = self.device().clone();
        let first = recipe.clone();
        let files = self.pipelines.files.clone();
        let task = self
            .scheduler()
            .task()
            .name("pipeline")
            .detail(name)
            .priority(kelson_runtime::Priority::High);
        let current = task.try_spawn(move || {
            let spirv =
                first.sources.iter().map(|source| source.spirv(&files)).collect::<Result<_, _>>();
            // Renderers skip what has no pipeline, so nobody else may ever look at this error.
            let report = |error: &BoxError| log::error!("pipeline {:?}: {error}", first.name);
            spirv.and_then(|spirv| first.build(&device, spirv)).inspect_err(report)
        });
        let entry =
            Arc::new(Entry { recipe, state: Mutex::new(State { current, reload_error: None }) });
        let mut all = self.pipelines.entries.lock();
        all.retain(|entry| entry.strong_count() > 0);
        all.push(Arc::downgrade(&entry));
        self.pipelines.reloaders.lock().retain(|it| it.send(reload::Message::Changed).is_ok());
        LivePipeline(entry)
    }

    /// Every [`LivePipeline`] that someone holds, pending and failed ones too, oldest first.
    pub fn pipelines(&self) -> Vec<LivePipeline> {
        self.pipelines.entries.lock().iter().filter_map(Weak::upgrade).map(LivePipeline).collect()
    }

    /// Resolves when every pipeline requested so far is built, and fails if one cannot be. Wait
    /// for it before a picture that must be complete.
    pub fn pipelines_ready(&self) -> Handle<()> {
        self.scheduler().join_all(self.pipelines().iter().map(LivePipeline::handle)).map(|_| ())
    }
}

impl LivePipeline {
    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.recipe.name
    }

    /// The current version, if there is one yet. Never blocks. Each has its own [`Pipeline::id`].
    pub fn try_get(&self) -> Option<Pipeline> {
        self.0.state.lock().current.try_get().cloned()
    }

    /// The current version, to wait for or to build on. It does not follow later reloads.
    pub fn handle(&self) -> Handle<Pipeline> {
        self.0.state.lock().current.clone()
    }

    /// Why the latest attempt to build it failed, if it did. An earlier version may still serve.
    pub fn error(&self) -> Option<Error> {
        let state = self.0.state.lock();
        state.reload_error.clone().or_else(|| state.current.error())
    }
}

impl fmt::Debug for LivePipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LivePipeline").field(&self.name()).field(&self.handle().status()).finish()
    }
}

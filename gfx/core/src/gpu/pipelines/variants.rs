//! The variants of a pipeline, each built when it is first asked for.

use std::{collections::HashMap, fmt, hash::Hash, sync::Arc};

use kelson_rhi::{self as rhi, GraphicsDesc, Targets};
use parking_lot::Mutex;

use super::{LivePipeline, ShaderSource};
use crate::Gpu;

/// A pipeline for any [`Targets`], or for any [key](Self::keyed) of yours. Each variant is built on
/// a worker when it is first asked for.
///
/// ```no_run
/// # use kelson_gfx::pipelines::{PipelineVariants, ShaderSource};
/// # use kelson_gfx::{Gpu, rhi::{Pass, Result}};
/// # fn draw(gpu: &Gpu, vertex: ShaderSource, fragment: ShaderSource, pass: &mut Pass<'_>) -> Result<()> {
/// let sky = PipelineVariants::new(gpu, "sky", (vertex, fragment), |desc| desc);
///
/// // In any pass.
/// if let Some(pipeline) = sky.get(pass.targets()).try_get() {
///     pass.pipeline(&pipeline)?;
///     pass.draw(0..3, 0..1)?;
/// }
/// # Ok(()) }
/// ```
pub struct PipelineVariants<K = Targets> {
    gpu: Gpu,
    request: Box<Request<K>>,
    variants: Mutex<HashMap<K, LivePipeline>>,
}

type Request<K> = dyn Fn(&Gpu, K) -> LivePipeline + Send + Sync;

impl PipelineVariants {
    /// Takes what [`Gpu::graphics_pipeline`] does, and builds nothing yet.
    pub fn new(
        gpu: &Gpu,
        name: &str,
        (vertex, fragment): (impl Into<ShaderSource>, impl Into<ShaderSource>),
        configure: impl Fn(GraphicsDesc) -> GraphicsDesc + Send + Sync + 'static,
    ) -> Self {
        let name = name.to_owned();
        let shaders: (ShaderSource, ShaderSource) = (vertex.into(), fragment.into());
        let configure = Arc::new(configure);
        Self::keyed(gpu, move |gpu, targets| {
            let configure = configure.clone();
            gpu.graphics_pipeline(&name, shaders.clone(), targets, move |desc| configure(desc))
        })
    }
}

impl<K: Clone + Eq + Hash> PipelineVariants<K> {
    /// For variants that differ in more than their targets. `request` is called for each new key,
    /// and returns what [`Gpu::graphics_pipeline`] or [`Gpu::compute_pipeline`] gave it. It must
    /// not ask these variants for another.
    pub fn keyed(
        gpu: &Gpu,
        request: impl Fn(&Gpu, K) -> LivePipeline + Send + Sync + 'static,
    ) -> Self {
        Self { gpu: gpu.clone(), request: Box::new(request), variants: Mutex::default() }
    }

    /// The variant for this key. Never blocks. One that failed for lack of memory is tried again.
    pub fn get(&self, key: K) -> LivePipeline {
        let mut variants = self.variants.lock();
        if let Some(known) = variants.get(&key).filter(|known| !ran_out_of_memory(known)) {
            return known.clone();
        }
        let pipeline = (self.request)(&self.gpu, key.clone());
        variants.insert(key, pipeline.clone());
        pipeline
    }
}

fn ran_out_of_memory(pipeline: &LivePipeline) -> bool {
    let error = pipeline.0.state.lock().current.error();
    error.is_some_and(|error| matches!(error.downcast_ref(), Some(rhi::Error::OutOfMemory(_))))
}

impl<K> fmt::Debug for PipelineVariants<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.variants.lock().values()).finish()
    }
}

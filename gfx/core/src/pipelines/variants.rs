//! One graphics pipeline for each kind of pass that it is drawn in.

use std::{fmt, sync::Arc};

use kelson_rhi::{GraphicsDesc, Targets};
use parking_lot::Mutex;

use super::{LivePipeline, ShaderSource};
use crate::Gpu;

/// A graphics pipeline for any [`Targets`], each variant built on a worker when first asked for.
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
pub struct PipelineVariants {
    gpu: Gpu,
    name: String,
    shaders: (ShaderSource, ShaderSource),
    configure: Arc<dyn Fn(GraphicsDesc) -> GraphicsDesc + Send + Sync>,
    variants: Mutex<Vec<(Targets, LivePipeline)>>,
}

impl PipelineVariants {
    /// Takes what [`Gpu::graphics_pipeline`] does, and builds nothing yet.
    pub fn new(
        gpu: &Gpu,
        name: &str,
        (vertex, fragment): (impl Into<ShaderSource>, impl Into<ShaderSource>),
        configure: impl Fn(GraphicsDesc) -> GraphicsDesc + Send + Sync + 'static,
    ) -> Self {
        Self {
            gpu: gpu.clone(),
            name: name.into(),
            shaders: (vertex.into(), fragment.into()),
            configure: Arc::new(configure),
            variants: Mutex::default(),
        }
    }

    /// The variant for these targets. Never blocks.
    pub fn get(&self, targets: Targets) -> LivePipeline {
        let mut variants = self.variants.lock();
        if let Some((_, pipeline)) = variants.iter().find(|(known, _)| *known == targets) {
            return pipeline.clone();
        }
        let (configure, shaders) = (self.configure.clone(), self.shaders.clone());
        let pipeline =
            self.gpu.graphics_pipeline(&self.name, shaders, targets, move |desc| configure(desc));
        variants.push((targets, pipeline.clone()));
        pipeline
    }
}

impl fmt::Debug for PipelineVariants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PipelineVariants").field(&self.name).finish()
    }
}

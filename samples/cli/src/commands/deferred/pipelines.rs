//! The pipelines. All are asked for at once, so that workers compile them side by side.

use anyhow::Result;
use kelson_gfx::Gpu;
use kelson_gfx::pipelines::{LivePipeline, PipelineVariants, ShaderSource};
use kelson_gfx::rhi::vk::{CompareOp, CullModeFlags};
use kelson_gfx::rhi::{GraphicsDesc, HitGroup, Pipeline, RayDesc, Targets};
use kelson_gfx::shaders::{FULLSCREEN_VERT, include_spirv};
use kelson_gfx::viewer::Viewer;

use super::Geometry;
use super::scene::Scene;
use super::targets::{GBUFFER, SHADOW_MAP};

macro_rules! shader {
    ($file:literal) => {{
        let spirv = include_spirv!(concat!("../../../shaders/deferred/", $file, ".spv"));
        // SAFETY: the shaders are valid, and index only by the numbers that `Scene` gives them.
        unsafe { ShaderSource::from_spirv($file, spirv) }
    }};
}

pub(super) struct Pipelines {
    pub(super) cull: LivePipeline,
    pub(super) pyramid: LivePipeline,
    pub(super) gbuffer: LivePipeline,
    pub(super) cascade: LivePipeline,
    pub(super) sunlight: LivePipeline,
    pub(super) light: LivePipeline,
    pub(super) bloom: LivePipeline,
    pub(super) tone: PipelineVariants,
}

/// Waits only in the first frame, which cannot do without any of them.
pub(super) fn ready(pipeline: &LivePipeline) -> Result<Pipeline> {
    Ok(pipeline.handle().wait()?.clone())
}

impl Pipelines {
    pub(super) fn new(gpu: &Gpu, scene: &Scene, geometry: Geometry) -> Self {
        let meshes = geometry == Geometry::Mesh;
        let has_holes = scene.materials.has_holes();
        let has_backs = scene.materials.has_backs();
        let targets = Targets::new(&GBUFFER).depth(Viewer::DEPTH_FORMAT);
        let gbuffer =
            drawing(gpu, "G-buffer", geometry, shader!("gbuffer.frag"), targets, move |desc| {
                let cull = if has_backs { CullModeFlags::NONE } else { CullModeFlags::BACK };
                desc.cull(cull).constant(0, has_holes || has_backs)
            });
        let targets = Targets::new(&[]).depth(SHADOW_MAP);
        let cascade =
            drawing(gpu, "cascade", geometry, shader!("cutout.frag"), targets, move |desc| {
                desc.depth_bias(-2.0, -1.0).constant(0, has_holes)
            });
        let sunlight = match scene.structure {
            Some(_) => {
                let sources =
                    [shader!("shadow.rgen"), shader!("shadow.rmiss"), shader!("cutout.rahit")];
                gpu.ray_pipeline("shadows", sources, |[generate, miss, cutout]| {
                    RayDesc::new(generate).miss(miss).hit(HitGroup::new().any_hit(cutout))
                })
            }
            None => gpu.compute_pipeline("shadows", shader!("shadow.comp"), |desc| desc),
        };
        Self {
            gbuffer,
            cascade,
            sunlight,
            cull: gpu.compute_pipeline("cull", shader!("cull.comp"), move |desc| {
                desc.constant(0, meshes)
            }),
            pyramid: gpu.compute_pipeline("pyramid", shader!("pyramid.comp"), |desc| desc),
            light: gpu.compute_pipeline("light", shader!("light.comp"), |desc| desc),
            bloom: gpu.compute_pipeline("bloom", shader!("bloom.comp"), |desc| desc),
            tone: PipelineVariants::new(
                gpu,
                "tone",
                (FULLSCREEN_VERT, shader!("tone.frag")),
                |desc| desc,
            ),
        }
    }
}

/// A pipeline that draws the scene's geometry, in either form.
fn drawing(
    gpu: &Gpu,
    name: &str,
    geometry: Geometry,
    fragment: ShaderSource,
    targets: Targets,
    configure: impl Fn(GraphicsDesc) -> GraphicsDesc + Send + Sync + 'static,
) -> LivePipeline {
    let configure = move |desc: GraphicsDesc| configure(desc.depth(CompareOp::GREATER));
    match geometry {
        Geometry::Vertex => {
            gpu.graphics_pipeline(name, (shader!("draw.vert"), fragment), targets, configure)
        }
        Geometry::Mesh => {
            let sources = [shader!("draw.task"), shader!("draw.mesh"), fragment];
            gpu.graphics_pipeline_with(name, sources, move |[task, mesh, fragment]| {
                configure(GraphicsDesc::mesh(mesh, fragment, targets).task(task))
            })
        }
    }
}

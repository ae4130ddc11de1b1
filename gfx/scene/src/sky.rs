//! Drawing the sky.

use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_rhi::{Pass, Result, vk::CompareOp};
use kelson_shaders::FULLSCREEN_VERT;

use super::phase::hdr_targets;
use super::shaders::SCENE_SKY_FRAG;
use super::{Phase, Renderer, Sky, View};

pub(super) struct SkyRenderer(LivePipeline);

impl SkyRenderer {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let shaders = (FULLSCREEN_VERT, SCENE_SKY_FRAG);
        Self(gpu.graphics_pipeline("sky", shaders, hdr_targets(), |desc| {
            desc.depth_test(CompareOp::GREATER_OR_EQUAL).push_set(0)
        }))
    }
}

impl Renderer for SkyRenderer {
    fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()> {
        // After the opaque phase, so that only what nothing covers is shaded.
        let shown = phase == Phase::Transparent && view.world.query::<&Sky>().iter().len() > 0;
        let Some(pipeline) = self.0.try_get().filter(|_| shown) else { return Ok(()) };
        pass.pipeline(&pipeline)?;
        pass.push(0, &[view.uniforms()])?;
        pass.draw(0..3, 0..1)
    }
}

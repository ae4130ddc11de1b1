//! Drawing a view of a graph.

use std::mem::offset_of;

use glam::{UVec2, Vec2};
use kelson_gfx_core::painting::{Constants, QUAD};
use kelson_gfx_core::pipelines::PipelineVariants;
use kelson_gfx_core::text::TextRenderer;
use kelson_gfx_core::{Gpu, Rect};
use kelson_rhi::vk::{Format, PrimitiveTopology};
use kelson_rhi::{Blend, Pass, Result, Targets, VertexLayout};
use kelson_runtime::{Handle, Scheduler};

use super::sketch::{Shape, Sketch};
use super::{GraphStats, GraphView};
use crate::shaders::{GRAPH_SHAPE_FRAG, GRAPH_SHAPE_VERT};

/// Draws [`GraphView`]s into any pass that has one colour attachment, with two draw calls each.
#[derive(Debug)]
pub struct GraphRenderer {
    scheduler: Scheduler,
    shapes: PipelineVariants,
    text: TextRenderer,
}

impl GraphRenderer {
    /// A renderer whose pipelines are built on workers when they are first needed.
    ///
    /// # Errors
    /// If the device is lost or out of memory.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let shaders = (GRAPH_SHAPE_VERT, GRAPH_SHAPE_FRAG);
        let shapes = PipelineVariants::new(gpu, "graph", shaders, |desc| {
            let shapes = VertexLayout::per_instance::<Shape>()
                .attribute(0, Format::R32G32B32A32_SFLOAT, offset_of!(Shape, center))
                .attribute(1, Format::R32G32B32_SFLOAT, offset_of!(Shape, half_size))
                .attribute(2, Format::R8G8B8A8_UNORM, offset_of!(Shape, color));
            let strips = desc.vertices(shapes).topology(PrimitiveTopology::TRIANGLE_STRIP);
            strips.blend(Blend::PREMULTIPLIED)
        });
        Ok(Self { scheduler: gpu.scheduler().clone(), shapes, text: TextRenderer::new(gpu)? })
    }

    /// Starts to build the pipelines for such passes. Wait for it before a picture that must be
    /// complete.
    pub fn warm_up(&self, targets: Targets) -> Handle<()> {
        let shapes = self.shapes.get(targets).handle();
        let text = self.text.warm_up(targets);
        self.scheduler.task().name("join").after(&shapes).after(&text).spawn(|| ())
    }

    /// Blends the view over the whole pass, with no depth test. What has no
    /// [pipeline](Self::warm_up) yet is left out. It sets the viewport, and obeys the scissor.
    ///
    /// sRGB and float attachments get linear light, and `UNORM` ones get sRGB values.
    ///
    /// # Errors
    /// If the device is out of memory.
    pub fn draw(&self, pass: &mut Pass<'_>, view: &GraphView) -> Result<GraphStats> {
        self.draw_in(pass, view, Rect::new(Vec2::ZERO, UVec2::from(pass.size()).as_vec2()))
    }

    /// As [`draw`](Self::draw), with `viewport` in place of the whole pass, rounded to pixels.
    ///
    /// # Errors
    /// As for `draw`, and if the viewport is beyond the device's limits.
    pub fn draw_in(
        &self,
        pass: &mut Pass<'_>,
        view: &GraphView,
        viewport: Rect,
    ) -> Result<GraphStats> {
        let corner = viewport.min.round().into();
        let size = viewport.size.round().as_uvec2();
        if size.min_element() == 0 {
            return Ok(GraphStats::default());
        }
        let sketch = Sketch::new(view, size.as_vec2());
        let pipeline = self.shapes.get(pass.targets()).try_get();
        if let Some(pipeline) = pipeline.filter(|_| !sketch.shapes.is_empty()) {
            pass.viewport(corner, size.as_vec2().into())?;
            pass.pipeline(&pipeline)?;
            pass.constants(&Constants::screen(pass.targets(), size.into()))?;
            pass.vertices(0, &sketch.shapes)?;
            pass.draw(QUAD, 0..sketch.shapes.len() as u32)?;
        }
        self.text.draw_in(pass, &sketch.text, corner, size.into())?;
        Ok(sketch.stats)
    }
}

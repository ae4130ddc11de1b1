//! Drawing text.

use std::mem::offset_of;

use glam::Vec2;
use kelson_rhi::vk::{self, Format};
use kelson_rhi::{
    Binding, Blend, Buffer, Device, GraphicsDesc, Pass, Result, Targets, VertexLayout,
};
use kelson_runtime::Handle;
use kelson_shaders::Builtin;

use super::{Glyph, TextStyle, outlines};
use crate::painting::{self, Constants, QUAD};
use crate::pipelines::PipelineVariants;
use crate::shaders::{TEXT_GLYPH_FRAG, TEXT_GLYPH_VERT};
use crate::{Gpu, SetCache};

#[doc(hidden)]
pub const GLYPH_SHADERS: (Builtin, Builtin) = (TEXT_GLYPH_VERT, TEXT_GLYPH_FRAG);

/// Texts at places in pixels, to be drawn with one call. Keep it to draw the same again.
#[derive(Clone, Debug, Default)]
pub struct TextBatch(Vec<Glyph>);

impl TextBatch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a text at `position` pixels from the top left corner, unless that is not finite.
    pub fn add(&mut self, position: impl Into<Vec2>, text: &str, style: TextStyle) {
        style.lay_out(text, position.into().extend(0.0), Vec2::ZERO, |glyph| self.0.push(glyph));
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Draws [`TextBatch`]es into any pass that has one colour attachment, from any number of threads.
///
/// ```no_run
/// use kelson_gfx::text::{Anchor, TextBatch, TextRenderer, TextStyle};
/// # fn f(gpu: &kelson_gfx::Gpu, pass: &mut kelson_rhi::Pass) -> kelson_rhi::Result<()> {
/// let renderer = TextRenderer::new(gpu)?;
/// let mut batch = TextBatch::new();
/// batch.add([64.0, 64.0], "PNG", TextStyle::new(32.0).anchor(Anchor::CENTER));
/// renderer.draw(pass, &batch)
/// # }
/// ```
#[derive(Debug)]
pub struct TextRenderer {
    font: Buffer,
    pipelines: PipelineVariants,
    sets: SetCache<()>,
}

impl TextRenderer {
    /// A renderer whose pipelines are built on workers when they are first needed.
    ///
    /// # Errors
    /// If the device is lost or out of memory.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let pipelines = PipelineVariants::new(gpu, "text", GLYPH_SHADERS, |desc| {
            with_glyphs(desc).blend(Blend::PREMULTIPLIED)
        });
        Ok(Self { font: upload_font(gpu.device())?, pipelines, sets: SetCache::new(gpu.device()) })
    }

    /// Starts to build the pipeline for such passes. Wait for it before a picture that must be
    /// complete.
    pub fn warm_up(&self, targets: Targets) -> Handle<()> {
        self.pipelines.get(targets).handle().map(|_| ())
    }

    /// Blends the texts over what is there, with no depth test, or does nothing while its
    /// [pipeline](Self::warm_up) is being built. It sets the viewport to the whole pass, and obeys
    /// the scissor.
    ///
    /// # Errors
    /// If the device is out of memory.
    pub fn draw(&self, pass: &mut Pass<'_>, batch: &TextBatch) -> Result<()> {
        self.draw_in(pass, batch, [0.0; 2], pass.size())
    }

    /// With the batch's pixels counting from `corner`, and nothing outside `size`.
    #[doc(hidden)]
    pub fn draw_in(
        &self,
        pass: &mut Pass<'_>,
        batch: &TextBatch,
        corner: [f32; 2],
        size: [u32; 2],
    ) -> Result<()> {
        let pipeline = self.pipelines.get(pass.targets()).try_get();
        let Some(pipeline) = pipeline.filter(|_| !batch.0.is_empty()) else { return Ok(()) };
        pass.viewport(corner, size.map(|side| side as f32))?;
        pass.pipeline(&pipeline)?;
        self.sets.bind(pass, (&pipeline, 0), (), &[Binding::buffer(&self.font)])?;
        pass.constants(&Constants::screen(pass.targets(), size))?;
        pass.vertices(0, &batch.0)?;
        pass.draw(QUAD, 0..batch.0.len() as u32)
    }
}

#[doc(hidden)]
pub fn upload_font(device: &Device) -> Result<Buffer> {
    let rows = outlines::pack();
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
    painting::upload(device, "font", usage, bytemuck::cast_slice(&rows))
}

/// Adds the vertex input of [`GLYPH_SHADERS`].
#[doc(hidden)]
pub fn with_glyphs(desc: GraphicsDesc) -> GraphicsDesc {
    let glyphs = VertexLayout::per_instance::<Glyph>()
        .attribute(0, Format::R32G32B32_SFLOAT, offset_of!(Glyph, position))
        .attribute(1, Format::R8G8B8A8_UNORM, offset_of!(Glyph, color))
        .attribute(2, Format::R32G32_SFLOAT, offset_of!(Glyph, offset))
        .attribute(3, Format::R32_UINT, offset_of!(Glyph, index_and_size))
        .attribute(4, Format::R32_UINT, offset_of!(Glyph, flags));
    desc.vertices(glyphs).topology(vk::PrimitiveTopology::TRIANGLE_STRIP)
}

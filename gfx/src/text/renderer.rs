//! Drawing text.

use std::mem::offset_of;

use glam::Vec2;
use kelson_rhi::vk::{self, Format};
use kelson_rhi::{Binding, Buffer, Device, GraphicsDesc, Pass, Result, Targets, VertexLayout};

use super::{Glyph, TextStyle, outlines};
use crate::overlay::{self, Constants, Program, Programs, QUAD};

/// Texts at places in pixels, to be drawn with one call. Keep it to draw the same again.
#[derive(Clone, Debug, Default)]
pub struct TextBatch(Vec<Glyph>);

impl TextBatch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a text at `position` pixels from the top left corner, unless that is not finite.
    pub fn add(&mut self, position: Vec2, text: &str, style: TextStyle) {
        style.lay_out(text, position.extend(0.0), Vec2::ZERO, |glyph| self.0.push(glyph));
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Draws a [`TextBatch`] into any pass. Any number of threads may use one at once.
///
/// ```no_run
/// use kelson_gfx::text::{Anchor, TextBatch, TextRenderer, TextStyle};
/// # fn f(device: &kelson_rhi::Device, pass: &mut kelson_rhi::Pass) -> kelson_rhi::Result<()> {
/// let renderer = TextRenderer::new(device)?;
/// let mut batch = TextBatch::new();
/// batch.add([64.0, 64.0].into(), "PNG", TextStyle::new(32.0).anchor(Anchor::CENTER));
/// renderer.draw(pass, &batch)
/// # }
/// ```
pub struct TextRenderer {
    device: Device,
    font: Buffer,
    programs: Programs<Targets>,
}

impl TextRenderer {
    /// Uploads the font, without waiting for it.
    ///
    /// # Errors
    /// If the device is lost or out of memory.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), font: upload_font(device)?, programs: Programs::new() })
    }

    /// Draws over the first colour attachment, with no depth test. It sets the viewport to the
    /// whole pass, and obeys the scissor.
    ///
    /// # Errors
    /// If the device cannot blend into the pass's format.
    pub fn draw(&self, pass: &mut Pass<'_>, batch: &TextBatch) -> Result<()> {
        if batch.0.is_empty() {
            return Ok(());
        }
        let targets = pass.targets();
        let make = || glyph_program(&self.device, &describe_glyphs(targets)?, &self.font);
        let Program { pipeline, set } = self.programs.get(targets, make)?;
        pass.viewport([0.0; 2], pass.size().map(|side| side as f32))?;
        pass.pipeline(&pipeline)?;
        set.map_or(Ok(()), |set| pass.bind(0, &set))?;
        pass.constants(&Constants::screen(targets, pass.size()))?;
        pass.vertices(0, &batch.0)?;
        pass.draw(QUAD, 0..batch.0.len() as u32)
    }
}

pub(crate) fn upload_font(device: &Device) -> Result<Buffer> {
    let rows = outlines::pack();
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
    overlay::upload(device, "font", usage, bytemuck::cast_slice(&rows))
}

pub(crate) fn describe_glyphs(targets: Targets) -> Result<GraphicsDesc> {
    let glyphs = VertexLayout::per_instance::<Glyph>()
        .attribute(0, Format::R32G32B32_SFLOAT, offset_of!(Glyph, position))
        .attribute(1, Format::R8G8B8A8_UNORM, offset_of!(Glyph, color))
        .attribute(2, Format::R32G32_SFLOAT, offset_of!(Glyph, offset))
        .attribute(3, Format::R32_UINT, offset_of!(Glyph, index_and_size))
        .attribute(4, Format::R32_UINT, offset_of!(Glyph, flags));
    let shaders = [kelson_shaders::TEXT_GLYPH_VERT, kelson_shaders::TEXT_GLYPH_FRAG];
    let desc = overlay::describe(shaders, targets)?;
    Ok(desc.vertices(glyphs).topology(vk::PrimitiveTopology::TRIANGLE_STRIP))
}

pub(crate) fn glyph_program(
    device: &Device,
    desc: &GraphicsDesc,
    font: &Buffer,
) -> Result<Program> {
    let pipeline = device.create_graphics_pipeline("text", desc)?;
    let set = device.create_binding_set(&pipeline, 0, &[Binding::buffer(font)])?;
    Ok(Program { pipeline, set: Some(set) })
}

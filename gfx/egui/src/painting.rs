//! One frame's triangles, and the draws for them.

use std::{fmt, ops::Range, sync::Arc};

use bytemuck::{Pod, Zeroable};
use egui::{Context, Mesh, PaintCallback, PaintCallbackInfo, Rect, epaint::Vertex};
use kelson_gfx_core::SetCache;
use kelson_gfx_core::painting::is_linear;
use kelson_rhi::{Binding, Image, Numeric, Pass, Result, Sampler, vk};

use super::{Callback, PictureDraw, Program, Programs, UiRenderer};

/// A frame of egui, ready to be drawn on any thread. It holds the images that it shows.
#[must_use]
pub struct Painting {
    ctx: Context,
    programs: Arc<Programs>,
    sets: SetCache<Texture>,
    pixels_per_point: f32,
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
    /// Each with its clip rectangle, from the back.
    pub(super) items: Vec<(Rect, DrawCommand)>,
}

pub(super) enum DrawCommand {
    Mesh { indices: Range<u32>, base_vertex: i32, fill: Fill },
    Callback(PaintCallback),
}

pub(super) enum Fill {
    Managed(Image, Sampler),
    Picture(PictureDraw),
}

/// What tells one draw's binding from another's. Images are given by their ids.
#[derive(PartialEq, Eq, Hash)]
enum Texture {
    Managed { image: u64, sampler: vk::Sampler },
    Picture { image: u64, layer: u32, mip: Option<u32> },
}

/// As in `egui/common.glsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    screen: [f32; 2],
    flags: u32,
    channels: u32,
    slice: u32,
    black: f32,
    scale: f32,
    gain: f32,
}

fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    flags.into_iter().rfold(0, |bits, flag| bits << 1 | u32::from(flag))
}

impl Painting {
    pub(super) fn new(ctx: &Context, renderer: &UiRenderer, pixels_per_point: f32) -> Self {
        let programs = renderer.programs.clone();
        let sets = SetCache::new(renderer.gpu.device());
        let (vertices, indices, items) = Default::default();
        Self { ctx: ctx.clone(), programs, sets, pixels_per_point, vertices, indices, items }
    }

    pub(super) fn store(&mut self, mut mesh: Mesh, fill: Fill) -> DrawCommand {
        let first = self.indices.len() as u32;
        let base_vertex = self.vertices.len() as i32;
        self.vertices.append(&mut mesh.vertices);
        self.indices.append(&mut mesh.indices);
        DrawCommand::Mesh { indices: first..self.indices.len() as u32, base_vertex, fill }
    }

    /// Draws over what is in the pass, whose top left corner is egui's. Afterwards the viewport and
    /// the scissor cover the pass.
    ///
    /// # Errors
    /// If a picture shows an attachment of this pass, or a [`callback`](super::callback) fails.
    pub fn draw(&self, pass: &mut Pass<'_>) -> Result<()> {
        let size = pass.size();
        let mut bound = false;
        for (clip_rect, work) in &self.items {
            let mut info = PaintCallbackInfo {
                viewport: *clip_rect,
                clip_rect: *clip_rect,
                pixels_per_point: self.pixels_per_point,
                screen_size_px: size,
            };
            let clip = info.clip_rect_in_pixels();
            if clip.width_px <= 0 || clip.height_px <= 0 {
                continue;
            }
            let [x, y, width, height] =
                [clip.left_px, clip.top_px, clip.width_px, clip.height_px].map(|px| px as u32);
            pass.scissor([x, y], [width, height]);
            match work {
                DrawCommand::Mesh { indices, base_vertex, fill } => {
                    if !std::mem::replace(&mut bound, true) {
                        pass.viewport([0.0; 2], size.map(|side| side as f32))?;
                        pass.vertices(0, &self.vertices)?;
                        pass.indices(&self.indices, vk::IndexType::UINT32)?;
                    }
                    if self.bind(pass, fill)? {
                        pass.draw_indexed(indices.clone(), *base_vertex, 0..1)?;
                    }
                }
                DrawCommand::Callback(PaintCallback { rect, callback }) => {
                    let pixels = *rect * self.pixels_per_point;
                    if let Some(Callback(draw)) = callback.downcast_ref()
                        && pixels.is_positive()
                    {
                        (info.viewport, bound) = (*rect, false);
                        pass.viewport(pixels.min.into(), pixels.size().into())?;
                        draw(pass, &info)?;
                    }
                }
            }
        }
        pass.scissor([0; 2], size);
        pass.viewport([0.0; 2], size.map(|side| side as f32))
    }

    /// False if there is no pipeline for it yet.
    fn bind(&self, pass: &mut Pass<'_>, fill: &Fill) -> Result<bool> {
        let program = match fill {
            Fill::Managed(..) => Program::Mesh,
            Fill::Picture(shown) => shown.program,
        };
        let live = self.programs[program as usize].get(pass.targets());
        let Some(pipeline) = live.try_get() else {
            if live.error().is_none() {
                self.ctx.request_repaint();
            }
            return Ok(false);
        };
        pass.pipeline(&pipeline)?;

        let linear_target = pass.targets().color_formats().first().is_some_and(|f| is_linear(*f));
        let screen = pass.size().map(|side| side as f32 / self.pixels_per_point);
        let mut constants = Constants { screen, flags: linear_target.into(), ..Default::default() };
        match fill {
            Fill::Managed(image, sampler) => {
                let key = Texture::Managed { image: image.id(), sampler: sampler.raw() };
                self.sets.bind(pass, (&pipeline, 0), key, &[Binding::texture(image, sampler)])?;
            }
            Fill::Picture(PictureDraw { image, look, .. }) => {
                let mip = look.mip.map(|mip| mip.min(image.mip_count() - 1));
                let layer = image.layer(look.layer.min(image.layer_count() - 1));
                let part = mip.into_iter().fold(layer, |part, mip| part.mip(mip));
                let key = Texture::Picture { image: image.id(), layer: look.layer, mip };
                self.sets.bind(pass, (&pipeline, 0), key, &[Binding::image(part)])?;
                let deep = image.format() == vk::Format::R16G16B16A16_UNORM;
                let linear_image = look.linear.unwrap_or(deep || is_linear(image.format()));
                let [black, white] = look.range.unwrap_or(match Numeric::of(image.format()) {
                    Numeric::Float => [0.0, 1.0],
                    Numeric::Unsigned => [0.0, 255.0],
                    Numeric::Signed => [0.0, 127.0],
                });
                constants = Constants {
                    screen,
                    flags: bits([
                        linear_target,
                        linear_image,
                        !look.premultiplied,
                        look.nearest,
                        look.marks,
                    ]),
                    channels: bits(look.channels),
                    slice: look.layer.min(image.extent(mip.unwrap_or(0))[2] - 1),
                    black,
                    scale: (white - black).recip().clamp(f32::MIN, f32::MAX),
                    gain: look.gain,
                };
            }
        }
        pass.constants(&constants)?;
        Ok(true)
    }
}

impl fmt::Debug for Painting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Painting").field("draws", &self.items.len()).finish_non_exhaustive()
    }
}

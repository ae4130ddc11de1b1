//! Draws [egui] in any pass, and shows any image in it.
//!
//! ```no_run
//! use kelson_gfx::egui::{Picture, UiRenderer, egui};
//! use kelson_gfx::rhi::{Attachment, Encoder, Image, PassDesc, Result};
//!
//! fn frame(
//!     (renderer, ctx, input): (&mut UiRenderer, &egui::Context, egui::RawInput),
//!     (cmd, target, shadow_map): (&mut Encoder, &Image, &Image),
//! ) -> Result<()> {
//!     let mut output = ctx.run_ui(input, |ui| {
//!         ui.add(Picture::new(shadow_map).layer(2));
//!     });
//!     let painting = renderer.prepare(ctx, &mut output)?;
//!     cmd.render(&PassDesc::new("ui").color(Attachment::load(target)), |pass| painting.draw(pass))
//! }
//! ```
//!
//! egui's text and edges are tuned for blending in sRGB space, which a `UNORM` target gives. In an
//! `SRGB` or a float target, opaque colours are the same and blending is in linear light.

mod managed;
mod painting;
mod picture;
mod shaders;

use std::{fmt, mem, sync::Arc};

pub use ::egui;
use ::egui::{
    Context, FullOutput, PaintCallback, PaintCallbackInfo, Rect, TextureId,
    epaint::{Primitive, Vertex},
};
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::PipelineVariants;
use kelson_rhi::{Blend, GraphicsDesc, Pass, Result, Targets, VertexLayout, vk};
use kelson_runtime::Handle;

use managed::Managed;
pub use painting::Painting;
use painting::{DrawCommand, Fill};
use picture::PictureDraw;
pub use picture::{HasImage, Picture};

/// Draws the output of one [`egui::Context`]. It never waits: a pipeline is built on a
/// worker when it is first needed, and what it would draw is left out until then.
pub struct UiRenderer {
    gpu: Gpu,
    programs: Arc<Programs>,
    managed: Managed,
}

/// The fragment shaders: one for egui's own textures, and one for each type of image.
#[derive(Clone, Copy, Debug)]
enum Program {
    Mesh,
    Plain,
    Line,
    Volume,
    Multisampled,
    Unsigned,
    Signed,
}

/// In the order of [`Program`].
type Programs = [PipelineVariants; 7];

impl UiRenderer {
    /// A renderer with no textures yet.
    pub fn new(gpu: &Gpu) -> Self {
        let programs = [
            ("egui", shaders::EGUI_MESH_FRAG),
            ("egui picture", shaders::EGUI_PICTURE_2D_FRAG),
            ("egui 1D picture", shaders::EGUI_PICTURE_1D_FRAG),
            ("egui 3D picture", shaders::EGUI_PICTURE_3D_FRAG),
            ("egui multisampled picture", shaders::EGUI_PICTURE_SAMPLES_FRAG),
            ("egui unsigned picture", shaders::EGUI_PICTURE_UNSIGNED_FRAG),
            ("egui signed picture", shaders::EGUI_PICTURE_SIGNED_FRAG),
        ]
        .map(|(name, fragment)| {
            PipelineVariants::new(gpu, name, (shaders::EGUI_MESH_VERT, fragment), configure)
        });
        Self { gpu: gpu.clone(), programs: Arc::new(programs), managed: Managed::default() }
    }

    /// Starts to build what text, shapes and ordinary pictures need in passes with these targets,
    /// and resolves when that is done.
    pub fn warm_up(&self, targets: Targets) -> Handle<()> {
        let start = |program| self.programs[program as usize].get(targets).handle();
        self.gpu.scheduler().join_all([Program::Mesh, Program::Plain].map(start)).map(|_| ())
    }

    /// Takes the shapes and texture changes out of `output`, and submits the changes. Call it for
    /// every output, even one that will not be drawn.
    ///
    /// # Errors
    /// If a texture is too large for the device, or an update lies outside its texture.
    pub fn prepare(&mut self, ctx: &Context, output: &mut FullOutput) -> Result<Painting> {
        let changes = mem::take(&mut output.textures_delta.set);
        let freed = mem::take(&mut output.textures_delta.free);
        let painting = self.managed.update(self.gpu.device(), changes).map(|()| {
            let mut painting = Painting::new(ctx, self, output.pixels_per_point);
            let pictures = PictureDraw::take(ctx);
            for clipped in ctx.tessellate(mem::take(&mut output.shapes), output.pixels_per_point) {
                let work = match clipped.primitive {
                    Primitive::Callback(callback) => Some(DrawCommand::Callback(callback)),
                    Primitive::Mesh(mesh) => match mesh.texture_id {
                        TextureId::Managed(_) => self.managed.get(mesh.texture_id),
                        TextureId::User(id) => pictures.get(&id).cloned().map(Fill::Picture),
                    }
                    .map(|fill| painting.store(mesh, fill)),
                };
                painting.items.extend(work.map(|work| (clipped.clip_rect, work)));
            }
            painting
        });
        freed.into_iter().for_each(|id| self.managed.free(id));
        painting
    }
}

fn configure(desc: GraphicsDesc) -> GraphicsDesc {
    let vertices = VertexLayout::per_vertex::<Vertex>()
        .attribute(0, vk::Format::R32G32_SFLOAT, mem::offset_of!(Vertex, pos))
        .attribute(1, vk::Format::R32G32_SFLOAT, mem::offset_of!(Vertex, uv))
        .attribute(2, vk::Format::R8G8B8A8_UNORM, mem::offset_of!(Vertex, color));
    desc.vertices(vertices).blend(Blend::PREMULTIPLIED)
}

type Draw = dyn Fn(&mut Pass<'_>, &PaintCallbackInfo) -> Result<()> + Send + Sync;

struct Callback(Box<Draw>);

/// A shape that draws into egui's own pass, with the viewport set to `rect` and the scissor to
/// the clip rectangle. Add it to a [`Painter`](::egui::Painter).
///
/// ```no_run
/// # use kelson_gfx::egui::{callback, egui};
/// # fn f(ui: &mut egui::Ui, pipeline: kelson_gfx::rhi::Pipeline) {
/// ui.painter().add(callback(ui.max_rect(), move |pass, _| {
///     pass.pipeline(&pipeline)?;
///     pass.draw(0..3, 0..1)
/// }));
/// # }
/// ```
pub fn callback(
    rect: Rect,
    draw: impl Fn(&mut Pass<'_>, &PaintCallbackInfo) -> Result<()> + Send + Sync + 'static,
) -> PaintCallback {
    PaintCallback { rect, callback: Arc::new(Callback(Box::new(draw))) }
}

impl fmt::Debug for UiRenderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UiRenderer").finish_non_exhaustive()
    }
}

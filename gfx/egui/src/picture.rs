//! The application's images as widgets.

use std::{
    collections::HashMap,
    mem,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use egui::{
    Align2, Color32, Context, Id, Rect, Response, Sense, Spinner, TextStyle, TextureId, Ui, Vec2,
    Widget, load::SizedTexture, pos2, vec2,
};
use kelson_gfx_core::Texture;
use kelson_rhi::{Image, Numeric, vk};
use kelson_runtime::Handle;

use super::Program;

/// How often a widget looks whether its image has arrived.
const POLL: Duration = Duration::from_millis(30);

/// What a handle must give for a [`Picture`] to show it. Implement it for assets of your own.
pub trait HasImage {
    /// The image as it is now.
    fn image(&self) -> Image;
}

impl HasImage for Image {
    fn image(&self) -> Image {
        self.clone()
    }
}

impl HasImage for Texture {
    fn image(&self) -> Image {
        Texture::image(self)
    }
}

/// An image, or one on its way, to show in this frame. Add it to a [`Ui`], [paint](Self::paint_at)
/// it, or give its [texture](Self::texture) to another widget.
///
/// Nothing is registered, and nothing is held once the frame has been drawn. Integers are shown
/// as if they were normalised bytes.
///
/// ```no_run
/// # use kelson_gfx::egui::{Picture, egui};
/// # fn f(ui: &mut egui::Ui, rock: &kelson_gfx::runtime::Handle<kelson_gfx::Texture>) {
/// ui.add(Picture::loading(rock).size([128.0, 128.0]).channels([false, false, false, true]));
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Picture {
    content: Content,
    placeholder: Option<Image>,
    size: Option<Vec2>,
    look: DisplayOptions,
}

#[derive(Clone, Debug)]
enum Content {
    Ready(Image),
    Pending,
    Failed(String),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct DisplayOptions {
    pub(super) mip: Option<u32>,
    pub(super) layer: u32,
    pub(super) channels: [bool; 4],
    pub(super) nearest: bool,
    pub(super) premultiplied: bool,
    pub(super) linear: Option<bool>,
    pub(super) gain: f32,
    pub(super) range: Option<[f32; 2]>,
    pub(super) marks: bool,
}

/// A picture that has an id in this frame.
#[derive(Clone, Debug)]
pub(super) struct PictureDraw {
    pub(super) image: Image,
    pub(super) program: Program,
    pub(super) look: DisplayOptions,
}

impl PictureDraw {
    /// Those of the frame that has just ended, by id.
    pub(super) fn take(ctx: &Context) -> HashMap<u64, Self> {
        Self::with_all(ctx, mem::take)
    }

    fn with_all<T>(ctx: &Context, access: impl FnOnce(&mut HashMap<u64, Self>) -> T) -> T {
        ctx.data_mut(|data| access(data.get_temp_mut_or_default(Id::NULL)))
    }
}

impl Picture {
    /// Shows an image.
    pub fn new(image: &Image) -> Self {
        Self::of(Content::Ready(image.clone()))
    }

    /// Shows what a handle gives: a spinner or the [placeholder](Self::placeholder) while it is
    /// pending, and a mark with the error as its tooltip if it fails. It never waits.
    pub fn loading<T: HasImage>(handle: &Handle<T>) -> Self {
        Self::of(match handle.try_result() {
            Some(Ok(image)) => Content::Ready(image.image()),
            Some(Err(error)) => Content::Failed(error.to_string()),
            None => Content::Pending,
        })
    }

    fn of(content: Content) -> Self {
        let channels = [true; 4];
        let nearest = false;
        let premultiplied = false;
        let look = DisplayOptions {
            mip: None,
            layer: 0,
            channels,
            nearest,
            premultiplied,
            linear: None,
            gain: 1.0,
            range: None,
            marks: false,
        };
        Self { content, placeholder: None, size: None, look }
    }

    /// What to show while it is pending or after it has failed.
    pub fn placeholder<'a>(self, image: impl Into<Option<&'a Image>>) -> Self {
        Self { placeholder: image.into().cloned(), ..self }
    }

    /// The room that the widget takes, in points. The image is fitted inside. By default it takes
    /// a point for each texel, as far as the width allows.
    pub fn size(self, size: impl Into<Vec2>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// Shows only this mip level, or the last if there are fewer.
    pub fn mip(mut self, mip: u32) -> Self {
        self.look.mip = Some(mip);
        self
    }

    /// Shows this layer, cube face or slice of a volume, or the last if there are fewer.
    pub fn layer(mut self, layer: u32) -> Self {
        self.look.layer = layer;
        self
    }

    /// Which of red, green, blue and alpha to show. One by itself is shown as opaque grey.
    pub fn channels(mut self, channels: [bool; 4]) -> Self {
        self.look.channels = channels;
        self
    }

    /// Shows enlarged texels as squares.
    pub fn nearest(mut self) -> Self {
        self.look.nearest = true;
        self
    }

    /// Says that its colours are multiplied by alpha already.
    pub fn premultiplied(mut self) -> Self {
        self.look.premultiplied = true;
        self
    }

    /// Says whether a shader reads linear light from it, or values to show as they are. By default
    /// light is in sRGB and float formats, and in `R16G16B16A16_UNORM`, as the texture cache has it.
    pub fn linear(mut self, linear: bool) -> Self {
        self.look.linear = Some(linear);
        self
    }

    /// Multiplies its colours, to bring HDR or depth values into view.
    pub fn gain(mut self, gain: f32) -> Self {
        self.look.gain = gain;
        self
    }

    /// The values that are shown as black and as white, before the [gain](Self::gain). By default they
    /// are 0 and 1, or for integers 0 and the most that a byte holds. Alpha follows it only when
    /// it is shown by itself.
    pub fn range(mut self, black: f32, white: f32) -> Self {
        self.look.range = Some([black, white]);
        self
    }

    /// Shows a texel in magenta if a chosen channel is NaN, and else in cyan if one is infinite.
    pub fn mark_non_finite(mut self) -> Self {
        self.look.marks = true;
        self
    }

    /// The image or its placeholder, for `egui::Image`, a button or a mesh; `None` if there is
    /// neither, or it cannot be sampled. The id serves for this frame alone. It is never given
    /// again, so an old one draws nothing.
    pub fn texture(&self, ctx: &Context) -> Option<SizedTexture> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        if matches!(self.content, Content::Pending) {
            ctx.request_repaint_after(POLL);
        }
        let image = self.image()?;
        let shown =
            PictureDraw { image: image.clone(), program: program(image).ok()?, look: self.look };
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        PictureDraw::with_all(ctx, |all| all.insert(id, shown));
        Some(SizedTexture::new(TextureId::User(id), texels(image)))
    }

    /// Paints it in the middle of `rect`, as large as fits.
    pub fn paint_at(&self, ui: &Ui, rect: Rect) {
        if let Some(SizedTexture { id, size }) = self.texture(ui.ctx()) {
            let fitted =
                Rect::from_center_size(rect.center(), size * (rect.size() / size).min_elem());
            let all = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
            ui.painter().image(id, fitted, all, Color32::WHITE);
        } else if self.problem().is_some() {
            let font = TextStyle::Heading.resolve(ui.style());
            let visuals = ui.visuals();
            ui.painter().rect_filled(rect, 0.0, visuals.faint_bg_color);
            ui.painter().text(
                rect.center(),
                Align2::CENTER_CENTER,
                "!",
                font,
                visuals.error_fg_color,
            );
        } else {
            let side = rect.size().min_elem().min(24.0);
            Spinner::new().paint_at(ui, Rect::from_center_size(rect.center(), Vec2::splat(side)));
        }
    }

    fn image(&self) -> Option<&Image> {
        match &self.content {
            Content::Ready(image) => Some(image),
            _ => self.placeholder.as_ref(),
        }
    }

    fn problem(&self) -> Option<&str> {
        match &self.content {
            Content::Ready(image) => program(image).err(),
            Content::Pending => None,
            Content::Failed(error) => Some(error),
        }
    }
}

impl Widget for Picture {
    fn ui(self, ui: &mut Ui) -> Response {
        let natural = self.image().map_or(Vec2::splat(32.0), texels);
        let size = self.size.unwrap_or(natural * (ui.available_width() / natural.x).min(1.0));
        let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
        if ui.is_rect_visible(rect) {
            self.paint_at(ui, rect);
        }
        match self.problem() {
            Some(problem) => response.on_hover_text(problem),
            None => response,
        }
    }
}

fn texels(image: &Image) -> Vec2 {
    let [width, height] = image.size();
    vec2(width as f32, height as f32)
}

/// The shader that can read an image, or why there is none.
fn program(image: &Image) -> Result<Program, &'static str> {
    use vk::ImageType as Type;
    if !image.usage().contains(vk::ImageUsageFlags::SAMPLED) {
        return Err("This image cannot be shown, as it lacks the usage SAMPLED.");
    }
    match (Numeric::of(image.format()), image.kind(), image.samples()) {
        (Numeric::Float, Type::TYPE_1D, _) => Ok(Program::Line),
        (Numeric::Float, Type::TYPE_3D, _) => Ok(Program::Volume),
        (Numeric::Float, _, 1) => Ok(Program::Plain),
        (Numeric::Float, ..) => Ok(Program::Multisampled),
        (Numeric::Unsigned, Type::TYPE_2D, 1) => Ok(Program::Unsigned),
        (Numeric::Signed, Type::TYPE_2D, 1) => Ok(Program::Signed),
        _ => Err("An image of integers can be shown only if it is 2D and has one sample."),
    }
}

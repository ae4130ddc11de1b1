//! One frame of a viewer, wherever it is shown.

use std::time::Duration;

use kelson_rhi::vk::ImageUsageFlags as Usage;
use kelson_rhi::{Attachment, Encoder, Image, ImageDesc, Pass, PassDesc, Targets};
use kelson_runtime::BoxError;

use super::{Viewer, ViewerError};
use crate::debug::Pointer;
use crate::{Camera, Color, Orbit};

/// What the drawing code of a [`Viewer`] is given.
#[derive(Debug)]
#[non_exhaustive]
pub struct ViewerFrame<'a> {
    /// Records for the graphics queue. The viewer submits it.
    pub encoder: &'a mut Encoder,
    /// The colour attachment to fill, in an sRGB format wherever there is one. It starts undefined.
    pub color: &'a Image,
    /// A depth attachment of the same size, which can also be sampled. It starts undefined.
    pub depth: &'a Image,
    /// The orbit's camera, for this frame's size. Its depth is reversed.
    pub camera: Camera,
    /// Change this to move the camera from the next frame on.
    pub orbit: &'a mut Orbit,
    /// The frames before this one.
    pub index: u64,
    /// The time since the frame before, at most a quarter of a second. Zero in the first frame.
    pub elapsed: Duration,
    /// The sum of `elapsed` so far.
    pub time: Duration,
    /// What was typed since the frame before. The arrow keys give `←`, `→`, `↑` and `↓`.
    pub typed: &'a str,
    /// The mouse and its left button. A press lasts at least a frame, which sees where it began.
    pub pointer: Pointer,
    /// Set this to keep this frame's drag with the left button from turning the camera.
    pub holds_pointer: bool,
}

impl ViewerFrame<'_> {
    /// The targets of the pass in [`render`](Self::render), to make or warm up pipelines for.
    pub fn targets(&self) -> Targets {
        Targets::new(&[self.color.format()]).depth(self.depth.format())
    }

    /// Clears both attachments, and draws into them in one pass.
    ///
    /// # Errors
    /// Those of `draw`.
    pub fn render(
        &mut self,
        background: Color,
        draw: impl FnOnce(&mut Pass<'_>, &Camera) -> kelson_rhi::Result<()>,
    ) -> kelson_rhi::Result<()> {
        let desc = PassDesc::new("viewer")
            .color(Attachment::clear(self.color, background.to_linear()))
            .depth(Attachment::clear(self.depth, 0.0));
        self.encoder.render(&desc, |pass| draw(pass, &self.camera))
    }
}

pub(super) type Draw<'a> = dyn FnMut(&mut ViewerFrame<'_>) -> Result<(), BoxError> + 'a;

/// What lasts from frame to frame.
pub(super) struct FrameState {
    pub(super) orbit: Orbit,
    pub(super) typed: String,
    pub(super) pointer: Pointer,
    pub(super) holds_pointer: bool,
    pub(super) index: u64,
    time: Duration,
    depth: Option<Image>,
}

impl FrameState {
    pub(super) fn new(viewer: &Viewer) -> Self {
        Self {
            orbit: viewer.orbit,
            typed: String::new(),
            pointer: Pointer::default(),
            holds_pointer: false,
            index: 0,
            time: Duration::ZERO,
            depth: None,
        }
    }

    pub(super) fn draw(
        &mut self,
        encoder: &mut Encoder,
        color: &Image,
        elapsed: Duration,
        draw: &mut Draw<'_>,
    ) -> Result<(), ViewerError> {
        let size @ [width, height] = color.size();
        let depth = match self.depth.take().filter(|depth| depth.size() == size) {
            Some(depth) => depth,
            None => {
                let usage = Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED;
                let desc = ImageDesc::d2(Viewer::DEPTH_FORMAT, size).usage(usage);
                encoder.device().create_image("viewer depth", &desc)?
            }
        };
        // After a pause, as while minimised, a simulation should not have to catch up.
        let elapsed = elapsed.min(Duration::from_millis(if self.index == 0 { 0 } else { 250 }));
        self.time += elapsed;
        let mut frame = ViewerFrame {
            encoder,
            color,
            depth: self.depth.insert(depth),
            camera: self.orbit.camera(width as f32 / height as f32),
            orbit: &mut self.orbit,
            index: self.index,
            elapsed,
            time: self.time,
            typed: &self.typed,
            pointer: self.pointer,
            holds_pointer: false,
        };
        draw(&mut frame).map_err(ViewerError::Draw)?;
        self.holds_pointer = frame.holds_pointer;
        self.index += 1;
        self.typed.clear();
        Ok(())
    }
}

//! A window with an orbit camera, or the same frames off-screen, for samples and small tools.
//!
//! ```no_run
//! use kelson_gfx::debug::{DebugRenderer, Drawer};
//! use kelson_gfx::viewer::{Viewer, ViewerFrame};
//! use kelson_gfx::{Color, Orbit, glam::Vec3};
//!
//! let device = kelson_rhi::Device::builder().build()?;
//! let debug = Drawer::new();
//! let mut overlay = DebugRenderer::new(&device, &debug);
//! let viewer = Viewer::new(&device, "A sphere").orbit(Orbit::framing(Vec3::ZERO, 1.0));
//! viewer.show(|frame| {
//!     debug.sphere(Vec3::ZERO, 1.0);
//!     overlay.prepare(frame.elapsed)?;
//!     Ok(frame.render(Color::BLACK, |pass, camera| overlay.draw(pass, camera))?)
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod frame;
mod window;

use std::path::Path;
use std::time::Duration;

use glam::Vec3;
use kelson_rhi::{Device, Frames, ImageDesc, Queue, vk};
use kelson_runtime::{BoxError, write_atomically};

pub use self::frame::ViewerFrame;
use self::frame::{Draw, FrameState};
use crate::Orbit;

/// Why a viewer stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ViewerError {
    /// There is no display, or the device cannot present to it.
    #[error("cannot open a window: {0}")]
    NoWindow(String),
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] kelson_rhi::Error),
    /// The picture could not be written.
    #[error(transparent)]
    Save(std::io::Error),
    /// The code that draws a frame failed.
    #[error(transparent)]
    Draw(BoxError),
}

/// Calls one function for each frame, for a window or for a picture.
#[derive(Clone, Debug)]
#[must_use]
pub struct Viewer {
    device: Device,
    title: String,
    size: [u32; 2],
    orbit: Orbit,
    frames: Option<u64>,
}

impl Viewer {
    /// The format of [`ViewerFrame::depth`].
    pub const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;

    /// The time from one frame to the next off-screen: a sixtieth of a second.
    pub const TIME_STEP: Duration = Duration::from_nanos(16_666_667);

    /// The size of a new viewer, in pixels.
    pub const SIZE: [u32; 2] = [1280, 720];

    /// A viewer that looks at the origin from 5 units away.
    pub fn new(device: &Device, title: impl Into<String>) -> Self {
        let orbit = Orbit::new(Vec3::ZERO, 5.0);
        Self { device: device.clone(), title: title.into(), size: Self::SIZE, orbit, frames: None }
    }

    /// Sets the size of the picture, or that of the window when it opens, in pixels.
    pub fn size(self, size: [u32; 2]) -> Self {
        Self { size, ..self }
    }

    /// Sets where the camera starts.
    pub fn orbit(self, orbit: Orbit) -> Self {
        Self { orbit, ..self }
    }

    /// Stops after this many frames, and at least one. By default a picture takes one frame, and
    /// a window stays until it is closed.
    pub fn frames(self, count: u64) -> Self {
        Self { frames: Some(count.max(1)), ..self }
    }

    /// Opens a window and draws until it is closed, or Escape is pressed. Dragging turns the camera,
    /// dragging with another button moves it, the wheel zooms, and Home puts it back.
    ///
    /// Call it once in a program, on the main thread.
    ///
    /// # Errors
    /// If no window can be opened, the device fails, or `draw` does.
    pub fn show(
        &self,
        mut draw: impl FnMut(&mut ViewerFrame<'_>) -> Result<(), BoxError>,
    ) -> Result<(), ViewerError> {
        window::run(self, &mut draw)
    }

    /// Draws off-screen at a fixed time step, and returns the last frame: sRGB with alpha, row by
    /// row from the top.
    ///
    /// Renderers leave out what is not ready yet. For a whole picture, have `draw` wait for its
    /// textures and pipelines, or call [`save_settled`](Self::save_settled).
    ///
    /// # Errors
    /// If the size is 0 or too large, the device fails, or `draw` does.
    pub fn capture(
        &self,
        mut draw: impl FnMut(&mut ViewerFrame<'_>) -> Result<(), BoxError>,
    ) -> Result<Vec<[u8; 4]>, ViewerError> {
        self.draw_off_screen(&mut draw, None)
    }

    fn draw_off_screen(
        &self,
        draw: &mut Draw<'_>,
        settle: Option<&mut dyn FnMut() -> Result<bool, BoxError>>,
    ) -> Result<Vec<[u8; 4]>, ViewerError> {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, self.size).usage(usage);
        let color = self.device.create_image("viewer", &desc)?;
        let mut frames = Frames::new(&self.device, 2);
        let mut frame_state = FrameState::new(self);
        let mut draw_frame = |elapsed| -> Result<(), ViewerError> {
            let mut frame = frames.begin()?;
            frame_state.draw(&mut frame, &color, elapsed, draw)?;
            frame.end()?;
            Ok(())
        };
        for _ in 0..self.frames.unwrap_or(1) {
            draw_frame(Self::TIME_STEP)?;
        }
        if let Some(settle) = settle {
            // What it waits for here is missing from the last frame, whatever it returns.
            settle().map_err(ViewerError::Draw)?;
            draw_frame(Duration::ZERO)?;
            while settle().map_err(ViewerError::Draw)? {
                draw_frame(Duration::ZERO)?;
            }
        }
        let mut encoder = self.device.encoder(Queue::Graphics)?;
        let pixels = encoder.read_image(&color)?;
        encoder.submit()?;
        Ok(pixels.wait()?)
    }

    /// Draws the frames off-screen, at a fixed time step, and writes the last one as a PNG, which
    /// replaces the file in one step.
    ///
    /// # Errors
    /// If the device or `draw` fails, or the file cannot be written.
    pub fn save(
        &self,
        path: impl AsRef<Path>,
        draw: impl FnMut(&mut ViewerFrame<'_>) -> Result<(), BoxError>,
    ) -> Result<(), ViewerError> {
        self.write(path.as_ref(), &self.capture(draw)?)
    }

    /// Like [`save`](Self::save), for drawing code that never waits. After the last frame, `settle`
    /// blocks until what is loading has arrived, and the frame is drawn again with no time elapsed.
    /// That repeats for as long as `settle` returns `true`, as
    /// [`Streamer::settle`](crate::streaming::Streamer::settle) does while mips change.
    ///
    /// # Errors
    /// As for [`save`](Self::save), and if `settle` fails.
    pub fn save_settled(
        &self,
        path: impl AsRef<Path>,
        mut draw: impl FnMut(&mut ViewerFrame<'_>) -> Result<(), BoxError>,
        mut settle: impl FnMut() -> Result<bool, BoxError>,
    ) -> Result<(), ViewerError> {
        self.write(path.as_ref(), &self.draw_off_screen(&mut draw, Some(&mut settle))?)
    }

    fn write(&self, path: &Path, pixels: &[[u8; 4]]) -> Result<(), ViewerError> {
        let encode = || kelson_decode::encode_png(self.size, pixels.as_flattened());
        write_atomically(path, |file| file.write_all(&encode()?)).map_err(ViewerError::Save)
    }
}

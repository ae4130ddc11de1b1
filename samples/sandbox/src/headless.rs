//! The sandbox with an image in place of a window.

use anyhow::Result;
use egui::{Event, RawInput, Rect, pos2, vec2};
use kelson_gfx::rhi::{Frames, Image, ImageDesc, Queue, Targets, vk};

use crate::Sandbox;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// Runs a [`Sandbox`] on a clock and on input of the caller's, for screenshots and tests.
///
/// ```no_run
/// use kelson_sandbox::{Headless, Options, Sandbox, egui::Event, gfx::Gpu};
///
/// let mut sandbox = Sandbox::new(Gpu::builder().build()?, &Options::default())?;
/// sandbox.engine_mut().show("console");
/// let mut screen = Headless::new(sandbox, [1280, 800])?;
/// screen.step(0.02, Vec::new())?;
/// screen.step(0.02, vec![Event::Text("help".into())])?;
/// let pixels = screen.screenshot()?;
/// # kelson_sandbox::anyhow::Ok(())
/// ```
#[derive(Debug)]
pub struct Headless {
    /// What it runs.
    pub sandbox: Sandbox,
    /// Whether each frame is painted, as is the default, or only screenshots.
    pub paint: bool,
    frames: Frames,
    target: Image,
    time: f64,
}

impl Headless {
    /// Makes a screen of this many pixels, and waits until it can be painted.
    ///
    /// # Errors
    /// If the device cannot make an image of that size.
    pub fn new(sandbox: Sandbox, size: [u32; 2]) -> Result<Self> {
        let device = sandbox.engine().gpu.device();
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let target = device.create_image("screen", &ImageDesc::d2(FORMAT, size).usage(usage))?;
        sandbox.warm_up(Targets::new(&[FORMAT])).wait()?;
        Ok(Self { frames: Frames::new(device, 2), sandbox, paint: true, target, time: 0.0 })
    }

    /// Runs one frame with these events, `seconds` after the last.
    ///
    /// # Errors
    /// If the device fails.
    pub fn step(&mut self, seconds: f64, events: Vec<Event>) -> Result<()> {
        let _frame = self.sandbox.engine().gpu.scheduler().zone("frame");
        self.time += seconds;
        let [width, height] = self.target.size();
        let size = vec2(width as f32, height as f32) / self.sandbox.context().zoom_factor();
        self.sandbox.update(RawInput {
            screen_rect: Some(Rect::from_min_size(pos2(0.0, 0.0), size)),
            time: Some(self.time),
            events,
            ..RawInput::default()
        })?;
        let mut frame = self.frames.begin()?;
        self.sandbox.record(&mut frame);
        if self.paint {
            self.sandbox.paint(&mut frame, &self.target)?;
        }
        frame.end()?;
        Ok(())
    }

    /// Paints the last frame and waits for its pixels: rows of sRGB with alpha, from the top.
    ///
    /// # Errors
    /// If the device fails.
    pub fn screenshot(&mut self) -> Result<Vec<[u8; 4]>> {
        let mut cmd = self.sandbox.engine().gpu.device().encoder(Queue::Graphics)?;
        self.sandbox.paint(&mut cmd, &self.target)?;
        let pixels = cmd.read_image(&self.target)?;
        cmd.submit()?;
        Ok(pixels.wait()?)
    }
}

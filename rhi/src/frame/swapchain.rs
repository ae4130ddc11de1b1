//! A frame loop for a window.

use std::{
    fmt,
    mem::ManuallyDrop,
    ops::{Deref, DerefMut},
    sync::Arc,
    thread,
};

use ash::vk::{self, ImageUsageFlags as Usage};

use super::{
    Frames, Window,
    chain::{Chain, Settings},
    surface::Surface,
};
use crate::{
    Access, Device, Encoder, Error, Fence, Image, Queue, Result, Targets,
    error::{refusal, require_support},
};

/// Describes a [`Swapchain`]. By default: sRGB, FIFO, and two frames in flight.
#[derive(Clone, Debug)]
#[must_use]
pub struct SwapchainDesc {
    formats: Vec<vk::Format>,
    /// Tried before `formats`.
    surface_formats: Vec<vk::SurfaceFormatKHR>,
    mode: vk::PresentModeKHR,
    usage: Usage,
    in_flight: usize,
}

impl Default for SwapchainDesc {
    fn default() -> Self {
        Self {
            formats: vec![vk::Format::B8G8R8A8_SRGB, vk::Format::R8G8B8A8_SRGB],
            surface_formats: Vec::new(),
            mode: vk::PresentModeKHR::FIFO,
            usage: Usage::COLOR_ATTACHMENT,
            in_flight: 2,
        }
    }
}

impl SwapchainDesc {
    /// The formats to try in the sRGB colour space, in order, before whatever the window offers first.
    pub fn formats(self, formats: &[vk::Format]) -> Self {
        Self { formats: formats.to_vec(), ..self }
    }

    /// Formats with their colour spaces to try first, in order. If the window offers none of them,
    /// the swapchain is sRGB, so ask for its [colour space](Swapchain::color_space).
    pub fn surface_formats(self, formats: &[vk::SurfaceFormatKHR]) -> Self {
        Self { surface_formats: formats.to_vec(), ..self }
    }

    /// Tries HDR first: half floats in `EXTENDED_SRGB_LINEAR_EXT` (scRGB), and then ten bits in
    /// `HDR10_ST2084_EXT`. Your last pass must encode for the [colour space](Swapchain::color_space).
    pub fn hdr(self) -> Self {
        use vk::{ColorSpaceKHR as Space, Format};
        let formats = [
            (Format::R16G16B16A16_SFLOAT, Space::EXTENDED_SRGB_LINEAR_EXT),
            (Format::A2B10G10R10_UNORM_PACK32, Space::HDR10_ST2084_EXT),
            (Format::A2R10G10B10_UNORM_PACK32, Space::HDR10_ST2084_EXT),
        ];
        self.surface_formats(
            &formats.map(|(format, color_space)| vk::SurfaceFormatKHR { format, color_space }),
        )
    }

    /// The first of its wishes that is offered, or else the first offer in sRGB.
    fn choose_format(&self, offered: &[vk::SurfaceFormatKHR]) -> Option<vk::SurfaceFormatKHR> {
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        let formats = self.formats.iter().copied().chain(offered.iter().map(|offer| offer.format));
        let srgb = formats.map(|format| vk::SurfaceFormatKHR { format, color_space });
        self.surface_formats.iter().copied().chain(srgb).find(|wish| offered.contains(wish))
    }

    /// The present mode, if the window offers it. FIFO is the fallback.
    pub fn present_mode(self, mode: vk::PresentModeKHR) -> Self {
        Self { mode, ..self }
    }

    /// What its images are needed for besides drawing, such as being copied from or to.
    pub fn usage(self, usage: vk::ImageUsageFlags) -> Self {
        Self { usage: usage | Usage::COLOR_ATTACHMENT, ..self }
    }

    /// How many frames may be recorded or unfinished at a time.
    pub fn frames_in_flight(self, in_flight: usize) -> Self {
        Self { in_flight, ..self }
    }
}

/// Presents to a window, and follows it as it is resized and minimised.
///
/// Only replacing the underlying swapchain, and dropping this, waits for the graphics queue.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, window: std::sync::Arc<impl Window>, next_redraw: fn() -> Option<[u32; 2]>) -> Result<()> {
/// let mut swapchain = Swapchain::new(&device, window, &SwapchainDesc::default())?;
/// while let Some(size) = next_redraw() {
///     let Some(mut frame) = swapchain.next_frame(size)? else { continue };
///     let image = frame.image();
///     let desc = PassDesc::new("sky").color(Attachment::clear(&image, [0.1, 0.3, 0.8, 1.0]));
///     frame.render(&desc, |_| Ok(()))?;
///     frame.present()?;
/// }
/// # Ok(()) }
/// ```
pub struct Swapchain {
    chain: Option<Chain>,
    frames: Frames,
    surface: Arc<Surface>,
    format: vk::SurfaceFormatKHR,
    offered: Vec<vk::SurfaceFormatKHR>,
    modes: Vec<vk::PresentModeKHR>,
    mode: vk::PresentModeKHR,
    usage: Usage,
}

/// A frame being recorded for a window: an [`Encoder`] for the graphics queue, and an image.
/// Dropping it shows nothing.
#[derive(Debug)]
#[must_use = "nothing is shown until it is presented"]
pub struct WindowFrame<'a> {
    swapchain: &'a mut Swapchain,
    encoder: Encoder,
    image: Image,
}

impl Swapchain {
    /// Prepares to present to a window, which it keeps open.
    ///
    /// # Errors
    /// If the device cannot present to it, or not with that usage.
    pub fn new(device: &Device, window: Arc<impl Window>, desc: &SwapchainDesc) -> Result<Self> {
        let surface = Arc::new(Surface::new(device.context(), window)?);
        let offered = surface.formats()?;
        let usages = surface.capabilities()?.supported_usage_flags;
        let format = desc.choose_format(&offered).ok_or_else(|| {
            refusal!(Unsupported, "the window", ("it offers no known format"), "try another device")
        })?;
        let storage =
            device.format_features(format.format).contains(vk::FormatFeatureFlags::STORAGE_IMAGE);
        let missing = desc.usage & !if storage { usages } else { usages & !Usage::STORAGE };
        require_support!(
            missing.is_empty(),
            "the window",
            ("its {:?} images cannot be used for {missing:?}", format.format),
            "do that in an image of your own, and draw the result into the window",
        );
        let mut swapchain = Self {
            chain: None,
            frames: Frames::new(device, desc.in_flight),
            modes: surface.present_modes()?,
            mode: vk::PresentModeKHR::FIFO,
            usage: desc.usage,
            surface,
            format,
            offered,
        };
        swapchain.set_present_mode(desc.mode);
        Ok(swapchain)
    }

    /// The format of its images, which never changes.
    pub fn format(&self) -> vk::Format {
        self.format.format
    }

    /// How the display reads its images, which never changes.
    pub fn color_space(&self) -> vk::ColorSpaceKHR {
        self.format.color_space
    }

    /// The formats and colour spaces that the window offered when this was made.
    pub fn surface_formats(&self) -> &[vk::SurfaceFormatKHR] {
        &self.offered
    }

    /// The targets of a pass that draws only into its image.
    pub fn targets(&self) -> Targets {
        Targets::new(&[self.format()])
    }

    /// The number of its images, or 0 before the first frame.
    pub fn image_count(&self) -> usize {
        self.chain.as_ref().map_or(0, Chain::image_count)
    }

    /// The present modes that the window offers.
    pub fn present_modes(&self) -> &[vk::PresentModeKHR] {
        &self.modes
    }

    /// The present mode of the next frame.
    pub fn present_mode(&self) -> vk::PresentModeKHR {
        self.mode
    }

    /// Changes the present mode, to FIFO if the window does not offer this one.
    pub fn set_present_mode(&mut self, mode: vk::PresentModeKHR) {
        self.mode = if self.modes.contains(&mode) { mode } else { vk::PresentModeKHR::FIFO };
    }

    /// Runs the [hooks](Device::on_frame) and begins a frame, or returns `None` to skip it, as
    /// while the window is minimised.
    ///
    /// `size` is the window's size in pixels as you last heard it. Most window systems overrule
    /// it, so size other attachments by the frame's [image](WindowFrame::image).
    ///
    /// # Errors
    /// If the device or the window is lost.
    pub fn next_frame(&mut self, size: [u32; 2]) -> Result<Option<WindowFrame<'_>>> {
        self.frames.pace()?;
        // A second try, for a swapchain that is found to be out of date only by acquiring.
        for _ in 0..2 {
            let Some(chain) = self.fit(size)? else { break };
            if let Some(image) = chain.acquire()? {
                let encoder = self.frames.device.encoder(Queue::Graphics)?;
                return Ok(Some(WindowFrame { swapchain: self, encoder, image }));
            } else if !chain.staleness.is_stale() {
                break;
            }
        }
        Ok(None)
    }

    /// The chain, rebuilt if need be, or `None` if the window has no area.
    fn fit(&mut self, asked: [u32; 2]) -> Result<Option<&mut Chain>> {
        let offer = self.surface.capabilities()?;
        let sides = |extent: vk::Extent2D| [extent.width, extent.height];
        let (least, most) = (sides(offer.min_image_extent), sides(offer.max_image_extent));
        let size = match sides(offer.current_extent) {
            [u32::MAX, _] => [0, 1].map(|axis| asked[axis].max(least[axis]).min(most[axis])),
            size => size,
        };
        if asked.contains(&0) || size.contains(&0) {
            return Ok(None);
        }
        let most_images = if offer.max_image_count == 0 { u32::MAX } else { offer.max_image_count };
        let images = offer.min_image_count.max(3).min(most_images);
        let settings = Settings {
            size,
            format: self.format,
            mode: self.mode,
            usage: self.usage,
            images,
            transform: offer.current_transform,
        };

        if self
            .chain
            .as_ref()
            .is_none_or(|chain| chain.staleness.is_stale() || chain.settings != settings)
        {
            let device = &self.frames.device;
            self.chain.as_mut().map_or(Ok(()), |old| old.close(device))?;
            self.chain =
                match Chain::new(device, &self.surface, &offer, settings, self.chain.take()) {
                    // The window changed again in the meantime.
                    Err(Error::Vulkan(_, vk::Result::ERROR_OUT_OF_DATE_KHR)) => None,
                    result => Some(result?),
                };
        }
        Ok(self.chain.as_mut())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        let Some(chain) = self.chain.take() else { return };
        let device = self.frames.device.clone();
        // If it cannot be closed it may still be in use, and is leaked.
        let mut chain = ManuallyDrop::new(chain);
        let close = move || match chain.close(&device) {
            Ok(()) | Err(Error::DeviceLost(_)) => {
                // Once the frames have retired, the window is let go here and not on their thread.
                _ = device.drain_queues([device.context().queue(Queue::Graphics)]);
                drop(ManuallyDrop::into_inner(chain));
            }
            Err(error) => log::error!("a swapchain may still be in use, and is leaked: {error}"),
        };
        if !kelson_exit::on_own_thread() {
            return close();
        }
        let thread = thread::Builder::new().name("kelson-swapchain".into());
        if let Err(error) = thread.spawn(|| kelson_exit::as_own_thread(close)) {
            log::error!("a swapchain is leaked, for want of a thread to close it: {error}");
        }
    }
}

impl WindowFrame<'_> {
    /// The image to draw into. Its contents start out undefined. Other encoders may use it too,
    /// if they are submitted before the frame is presented.
    pub fn image(&self) -> Image {
        self.image.clone()
    }

    /// Submits the frame and shows it.
    ///
    /// # Errors
    /// As for [`Encoder::submit`], and if the window is lost.
    pub fn present(mut self) -> Result<Fence> {
        self.encoder.hand_over(&self.image, Queue::Graphics, Access::PRESENT)?;
        self.encoder.recorder.recorded.presents = self.image.id();
        let Swapchain { chain, frames, .. } = self.swapchain;
        let chain = chain.as_mut().expect("a frame borrows its swapchain");
        let fence = chain.present(&frames.device, self.encoder.finish()?)?;
        frames.note_submitted(&fence);
        Ok(fence)
    }
}

impl Deref for WindowFrame<'_> {
    type Target = Encoder;

    fn deref(&self) -> &Encoder {
        &self.encoder
    }
}

impl DerefMut for WindowFrame<'_> {
    fn deref_mut(&mut self) -> &mut Encoder {
        &mut self.encoder
    }
}

impl fmt::Debug for Swapchain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Swapchain({:?}, {:?})", self.format(), self.mode)
    }
}

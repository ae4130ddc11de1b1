//! A window, as Vulkan sees it.

use std::{ffi::c_void, num::NonZeroU32, ptr::NonNull, sync::Arc};

use ash::{ext, khr, vk};
use kelson_exit::guarded;
use raw_window_handle::{
    HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle, XcbDisplayHandle,
    XcbWindowHandle,
};

use crate::{
    Block, Queue, Result,
    context::Context,
    driver::Instance,
    error::{During, refusal, require_support},
};

/// A window of winit, or of any library with `raw-window-handle` 0.6 whose windows can be shared
/// between threads. It is implemented for all of those, and cannot be for anything else.
pub trait Window: HasDisplayHandle + HasWindowHandle + Send + Sync + 'static {}

impl<T: HasDisplayHandle + HasWindowHandle + Send + Sync + 'static> Window for T {}

/// The window must outlive the surface.
pub(crate) fn create_surface(instance: &Instance, window: &dyn Window) -> Result<vk::SurfaceKHR> {
    let handles = window
        .display_handle()
        .and_then(|display| Ok((display.as_raw(), window.window_handle()?.as_raw())));
    let (display, window) = handles.map_err(|cause| {
        refusal!(
            Misuse,
            "the window",
            ("it has no handle: {cause}"),
            "pass one that is open, on its own thread"
        )
    })?;
    let (display, window) = match instance.has(khr::xlib_surface::NAME) {
        true => (display, window),
        false => as_xcb(display, window).unwrap_or((display, window)),
    };
    let needed = ash_window::enumerate_required_extensions(display).unwrap_or_default();
    // SAFETY: ash-window gives static, terminated names.
    let name = |name: &*const std::ffi::c_char| unsafe { std::ffi::CStr::from_ptr(*name) };
    require_support!(
        !needed.is_empty() && needed.iter().map(name).all(|name| instance.has(name)),
        "the window",
        ("no Vulkan driver here can present to its window system"),
        "install your GPU's Vulkan driver",
    );
    // SAFETY: the extensions are enabled, and the handles are live.
    guarded(|| unsafe {
        ash_window::create_surface(&instance.entry, &instance.raw, display, window, None)
    })
    .during("make a surface for the window")
}

/// An Xlib window, as winit gives, by its XCB handles. SwiftShader knows only those.
fn as_xcb(
    display: RawDisplayHandle,
    window: RawWindowHandle,
) -> Option<(RawDisplayHandle, RawWindowHandle)> {
    type Connection = unsafe extern "C" fn(NonNull<c_void>) -> Option<NonNull<c_void>>;
    let (RawDisplayHandle::Xlib(display), RawWindowHandle::Xlib(window)) = (display, window) else {
        return None;
    };
    let xlib_display = display.display?;
    // SAFETY: the library has no initialisers of its own, and Xlib is loaded already.
    let library = unsafe { libloading::Library::new("libX11-xcb.so.1") }.ok()?;
    // SAFETY: the function of this name has this signature.
    let connection = unsafe { library.get::<Connection>(b"XGetXCBConnection") }.ok()?;
    // SAFETY: the display is live, and keeps its connection.
    let connection = unsafe { connection(xlib_display) };
    #[allow(clippy::unnecessary_cast, reason = "a C `long` has 32 bits only on some systems")]
    let window = XcbWindowHandle::new(NonZeroU32::new(window.window as u32)?);
    Some((XcbDisplayHandle::new(connection, display.screen).into(), window.into()))
}

pub(super) struct Surface {
    pub raw: vk::SurfaceKHR,
    functions: khr::surface::Instance,
    pub context: Arc<Context>,
    _window: Arc<dyn Window>,
}

impl Surface {
    pub(super) fn new(context: &Arc<Context>, window: Arc<dyn Window>) -> Result<Self> {
        let (instance, adapter) = (&context.instance, &context.adapter);
        let remedy =
            "pass the window to `DeviceBuilder::window`, so that a device that can is chosen";
        require_support!(
            context.features.swapchain,
            adapter.name,
            ("it has no swapchains"),
            remedy
        );
        let surface = Self {
            raw: create_surface(instance, &*window)?,
            functions: guarded(|| khr::surface::Instance::new(&instance.entry, &instance.raw)),
            context: context.clone(),
            _window: window,
        };
        let family = context.families[context.queue(Queue::Graphics)];
        let can = surface.supports(family)?;
        require_support!(can, adapter.name, ("it cannot present to this window"), remedy);
        Ok(surface)
    }

    /// Whether the queues of a family can present to it.
    pub(super) fn supports(&self, family: u32) -> Result<bool> {
        let device = self.context.adapter.raw;
        // SAFETY: a query, about a live surface.
        guarded(|| unsafe {
            self.functions.get_physical_device_surface_support(device, family, self.raw)
        })
        .during("ask about the window")
    }

    pub(super) fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        // SAFETY: a query, about a live surface that the device supports.
        guarded(|| unsafe {
            self.functions
                .get_physical_device_surface_capabilities(self.context.adapter.raw, self.raw)
        })
        .during("ask for the window's size")
    }

    /// Those that Kelson knows, in colour spaces that the instance has enabled.
    pub(super) fn formats(&self) -> Result<Vec<vk::SurfaceFormatKHR>> {
        // SAFETY: as above.
        let formats = guarded(|| unsafe {
            self.functions.get_physical_device_surface_formats(self.context.adapter.raw, self.raw)
        });
        let mut formats = formats.during("ask for the window's formats")?;
        let wide = self.context.instance.has(ext::swapchain_colorspace::NAME);
        formats.retain(|offer| {
            let enabled = match offer.color_space {
                vk::ColorSpaceKHR::SRGB_NONLINEAR => true,
                vk::ColorSpaceKHR::DISPLAY_NATIVE_AMD => false,
                _ => wide,
            };
            enabled && Block::of(offer.format).is_some()
        });
        Ok(formats)
    }

    pub(super) fn present_modes(&self) -> Result<Vec<vk::PresentModeKHR>> {
        // SAFETY: as above.
        let modes = guarded(|| unsafe {
            self.functions
                .get_physical_device_surface_present_modes(self.context.adapter.raw, self.raw)
        });
        // The modes of extensions need more than a different value.
        let plain = |mode: &vk::PresentModeKHR| *mode <= vk::PresentModeKHR::FIFO_RELAXED;
        Ok(modes.during("ask for the window's present modes")?.into_iter().filter(plain).collect())
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: each of its swapchains holds it, so none is left.
        guarded(|| unsafe { self.functions.destroy_surface(self.raw, None) });
    }
}

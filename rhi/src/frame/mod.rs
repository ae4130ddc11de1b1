//! Frames: with a window, without one, or a host engine's.

mod chain;
mod host;
mod pacing;
mod present;
mod staleness;
mod surface;
mod swapchain;
mod validation;

pub(crate) use surface::create_surface;
pub use {
    host::HostFrame,
    pacing::{Frame, Frames},
    surface::Window,
    swapchain::{Swapchain, SwapchainDesc, WindowFrame},
};

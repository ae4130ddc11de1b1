//! Frames: with a window, without one, or a host engine's.

mod chain;
mod hooks;
mod host;
mod pacing;
mod surface;
mod swapchain;

pub use {
    hooks::FrameHook,
    host::HostFrame,
    pacing::{Frame, Frames},
    surface::Window,
    swapchain::{Swapchain, SwapchainDesc, WindowFrame},
};
pub(crate) use {hooks::Hooks, surface::create_surface};

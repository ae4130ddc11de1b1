//! GPU jobs, a texture cache and debug drawing on raw Vulkan.

mod camera;
mod color;
pub mod debug;
pub mod text;

pub use camera::{Camera, Camera2d, DepthOrder, Orbit};
pub use color::Color;
pub use glam;

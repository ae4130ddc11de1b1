//! GPU jobs, a texture cache and debug drawing on raw Vulkan.

mod camera;
mod color;
pub mod debug;
#[cfg(feature = "egui")]
pub mod egui;
mod gpu;
#[cfg(feature = "scene")]
pub mod graph;
#[cfg(feature = "gltf")]
pub mod model;
pub mod overlay;
#[cfg(feature = "rapier")]
pub mod physics;
pub mod pipelines;
pub mod previews;
#[cfg(all(test, feature = "rapier"))]
mod promises;
mod rect;
#[cfg(feature = "scene")]
pub mod scene;
pub mod sprites;
pub mod text;
pub mod textures;
#[cfg(feature = "window")]
pub mod viewer;

pub use camera::{Camera, Camera2d, DepthOrder, Orbit};
pub use color::Color;
pub use glam;
pub use gpu::{BuildError, Gpu, GpuBuilder};
pub use kelson_decode as decode;
pub use kelson_rhi as rhi;
pub use kelson_runtime as runtime;
pub use kelson_shaders as shaders;
pub use rect::Rect;
pub use textures::{LoadOptions, Texture, TextureCache, TextureSource};

//! What every part of `kelson-gfx` stands on: GPU jobs, pipelines, textures, sprites and text.
//!
//! Applications name these through `kelson-gfx`. What it leaves out is for its other parts.

mod camera;
mod color;
mod compress;
mod gpu;
pub mod painting;
pub mod progress;
mod rect;
pub mod rig;
mod set_cache;
mod setters;
mod shaders;
pub mod sprites;
pub mod text;
pub mod textures;
mod watch;

pub use camera::{Camera, Camera2d, DepthOrder, Orbit};
pub use color::Color;
pub use gpu::{BuildError, Gpu, GpuBuilder, TimelineRecorder, pipelines, with_one_worker};
pub use rect::Rect;
pub use set_cache::SetCache;
pub use textures::{LoadOptions, Texture, TextureCache, TextureSource};
pub use watch::Watch;

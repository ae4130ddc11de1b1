//! GPU jobs, a texture cache and debug drawing on raw Vulkan.
//!
//! ```no_run
//! use kelson_gfx::{Gpu, TextureCache};
//!
//! let gpu = Gpu::builder().build()?;
//! let textures = TextureCache::new(&gpu)?;
//! let rock = textures.thumbnail("rock.jpg", 128); // any thread; returns at once
//! let image = textures.image_or_placeholder(&rock); // in each frame; never blocks
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at | Feature |
//! | --- | --- | --- |
//! | Open a device, and run jobs on it | [`Gpu`], [`rhi`] | |
//! | Run tasks and share their results | [`runtime`] | |
//! | Load pictures | [`textures`], [`previews`] | |
//! | Draw them, or text | [`sprites`], [`text`] | |
//! | Build pipelines on workers | [`pipelines`] | `compile` for hot reload |
//! | Draw shapes from any thread | [`debug`], [`overlay`] | `debug-draw` in release builds |
//! | Open a window with a camera | `viewer` | `window` |
//! | Load models, and make ragdolls of them | `model`, `physics` | `gltf`, `rapier` |
//! | Draw entities and graphs | `scene`, `graph` | `scene` |
//! | Draw egui | `egui` | `egui` |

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

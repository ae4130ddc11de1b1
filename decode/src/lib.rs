//! Image files to thumbnails and texture data, on the CPU.
//!
//! This crate knows no scheduler and no device. Every call blocks until it is done, so a
//! folder is decoded on all cores by calling it from all of them.
//!
//! ```no_run
//! use kelson_decode::{ColorSpace, ImageFile, TextureOptions};
//!
//! let file = ImageFile::open("rock.jpg")?; // Reads the header only.
//! let cost = file.thumbnail_cost(128); // What to reserve before going on.
//! let thumbnail = file.thumbnail(128, ColorSpace::Srgb)?;
//! assert_eq!(thumbnail.pixels().len() as u64, cost.output);
//!
//! let options = TextureOptions::default().generate_mips(true);
//! let texture = file.texture(options, |_format| true)?;
//! for level in texture.levels() {
//!     println!("{:?}: {} bytes", level.extent(), level.bytes().len());
//! }
//! # Ok::<(), kelson_decode::Error>(())
//! ```

mod cache;
mod canvas;
mod color;
mod container;
mod encode;
mod error;
mod file;
mod formats;
mod inks;
mod input;
mod kind;
mod limits;
mod mip_file;
mod mips;
mod options;
mod orient;
mod pixel;
mod reduce;
mod srgb;
mod stamp;
#[cfg(test)]
mod tests;
mod texture;
mod thumbnail;
mod tone;

pub use ash::vk;
pub use cache::{DiskCache, StoredTexture, TextureEntry};
pub use container::Shape;
pub use encode::encode_png;
pub use error::{Cause, Error, Limit};
pub use file::ImageFile;
pub use kind::Kind;
pub use limits::{Cost, Limits};
pub use mip_file::MipFile;
pub use options::{Compression, TextureOptions};
pub use pixel::ColorSpace;
pub use stamp::Stamp;
pub use texture::{Level, Prepared, TextureData, Unencoded};
pub use thumbnail::Thumbnail;

use error::Result;

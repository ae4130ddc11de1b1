//! Tests through the public interface.

#[cfg(feature = "avif")]
mod avif;
mod bad_input;
mod blocks;
mod cache;
mod color;
mod containers;
mod corpus;
mod files;
mod ktx1;
mod memory;
mod mip_files;
mod pictures;
mod psd;
mod quirks;
mod stored;
#[cfg(feature = "svg")]
mod svg;

use crate::{ColorSpace, ImageFile, TextureData, TextureOptions, Thumbnail};

fn open(file: &[u8]) -> ImageFile {
    ImageFile::from_bytes(file.to_vec()).unwrap()
}

fn thumbnail(file: &[u8], size: u32) -> Thumbnail {
    open(file).thumbnail(size, ColorSpace::Srgb).unwrap()
}

/// As on a device that has only the formats that every device has.
fn plain_texture(file: &ImageFile, options: TextureOptions) -> TextureData {
    file.texture(options, |_| false).unwrap()
}

fn rgba(bytes: &[u8]) -> &[[u8; 4]] {
    bytes.as_chunks().0
}

/// Of the colour channels, in decibels.
fn psnr(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    let errors = a.iter().zip(b).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2));
    10.0 * (255.0 * 255.0 * 0.75 * a.len() as f64 / errors.sum::<f64>()).log10()
}

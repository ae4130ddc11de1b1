//! Decoding at any scale with libjpeg-turbo.

use turbojpeg::{Decompressor, Image, PixelFormat, ScalingFactor};

use super::Frame;
use crate::input::Input;
use crate::limits::zeroed;
use crate::pixel::Raster;
use crate::{Cause, Result};

/// Each scan is a pass over the whole picture. Real files have a dozen.
const MOST_SCANS: u32 = 500;

pub(super) fn decode(input: &mut Input, frame: &Frame, raster: Raster) -> Result<Vec<u8>> {
    let file = input.range(0, input.len())?;
    let format = match frame.components.len() {
        1 => PixelFormat::GRAY,
        3 => PixelFormat::RGB,
        _ => PixelFormat::CMYK,
    };
    let [width, height] = raster.cells();
    let pitch = width * format.size();
    let mut pixels: Vec<u8> = zeroed(pitch as u64 * height as u64)?;
    let mut run = || {
        let mut decompressor = Decompressor::new()?;
        decompressor.set_scan_limit(MOST_SCANS)?;
        decompressor.set_scaling_factor(ScalingFactor::new(1, raster.cell as usize))?;
        decompressor.decompress(&file, Image { pixels: &mut pixels, width, pitch, height, format })
    };
    run().map_err(Cause::damaged)?;
    if format == PixelFormat::CMYK {
        // Adobe's programs store the absence of ink, and every other writer has followed them.
        pixels.iter_mut().for_each(|value| *value = !*value);
    }
    Ok(pixels)
}

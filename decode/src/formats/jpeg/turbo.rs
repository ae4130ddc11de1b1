//! Decoding at any scale with libjpeg-turbo.

use turbojpeg::{Decompressor, Image, PixelFormat, ScalingFactor};

use super::Frame;
use crate::pixel::Raster;
use crate::{Cause, Result};

/// Each scan is a pass over the whole picture. Real files have a dozen.
const MOST_SCANS: u32 = 500;

pub(super) fn takes(frame: &Frame, _: Raster) -> bool {
    frame.components.len() < 4
}

pub(super) fn decode(file: &[u8], raster: Raster, channels: usize, out: &mut [u8]) -> Result<()> {
    let format = match channels {
        1 => PixelFormat::GRAY,
        3 => PixelFormat::RGB,
        _ => PixelFormat::RGBA,
    };
    let [width, height] = raster.cells();
    let image = Image { pixels: out, width, pitch: width * channels, height, format };
    let run = || {
        let mut decompressor = Decompressor::new()?;
        decompressor.set_scan_limit(MOST_SCANS)?;
        decompressor.set_scaling_factor(ScalingFactor::new(1, raster.cell as usize))?;
        decompressor.decompress(file, image)
    };
    run().map_err(Cause::damaged)
}

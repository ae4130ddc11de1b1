//! Decoding at any scale with libjpeg-turbo.

use turbojpeg::{Decompressor, Image, PixelFormat, ScalingFactor};

use super::Frame;
use crate::pixel::Raster;
use crate::{Cause, Result};

/// Each scan is a pass over the whole picture. Real files have a dozen.
const MOST_SCANS: u32 = 500;
/// `JPEG_MAX_DIMENSION`, which is a little less than the format allows.
const LONGEST_SIDE: u32 = 65_500;

pub(super) fn takes(frame: &Frame, _: Raster) -> bool {
    frame.components.len() < 4 && frame.size.iter().all(|&side| side <= LONGEST_SIDE)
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
    // A warning comes as an error too. Damage gets a second try by a decoder with no limit on
    // scans, so that limit, which only the message tells of, must not pass for damage.
    run().map_err(|error| match error.to_string() {
        message if message.ends_with(" scans") => Cause::Unsupported(message),
        message => Cause::Damaged(message),
    })
}

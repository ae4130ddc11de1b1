//! Decoding at full size in pure Rust, with vector instructions.

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;

use super::Frame;
use crate::pixel::Raster;
use crate::{Cause, Result};

/// Only the layouts that cameras and editors write are given to this decoder.
pub(super) fn takes(frame: &Frame, raster: Raster) -> bool {
    let ordinary = |(index, component): (usize, &super::markers::Component)| {
        component.sampling.iter().all(|&n| n <= if index == 0 { 2 } else { 1 })
    };
    raster.cell == 1
        && !frame.arithmetic
        && (frame.single_scan || frame.progressive)
        && frame.components.len() == 3
        && frame.ycbcr
        && frame.components.iter().enumerate().all(ordinary)
}

pub(super) fn decode(file: &[u8], _: Raster, channels: usize, out: &mut [u8]) -> Result<()> {
    let options = DecoderOptions::new_fast()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(if channels == 4 { ColorSpace::RGBA } else { ColorSpace::RGB });
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_into(out).map_err(Cause::damaged)
}

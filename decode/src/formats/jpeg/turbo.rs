//! Decoding at any scale with libjpeg-turbo.

use turbojpeg::{Decompressor, Image, PixelFormat, ScalingFactor};

use super::{Frame, MOST_SCANS};
use crate::limits::zeroed;
use crate::pixel::{Raster, Sink};
use crate::{Cause, Result};

/// `JPEG_MAX_DIMENSION`, which is a little less than the format allows.
const LONGEST_SIDE: u32 = 65_500;
/// `D_MAX_BLOCKS_IN_MCU`.
const LARGEST_UNIT: u32 = 10;
/// Warnings after which the library finishes the picture. The bindings report them as errors, and
/// only the message tells them apart. A real error that follows replaces the message.
const HARMLESS: [&str; 4] = [
    "extraneous bytes before marker",
    "premature end of data segment",
    "Invalid SOS parameters for sequential JPEG",
    "Inconsistent progression sequence",
];

/// Whether the library can decode a file that has these bytes before its first scan's data. Unlike
/// a warning in the data, one about the header would stop the bindings.
pub(super) fn takes(frame: &Frame, head: &[u8]) -> bool {
    let unit: u32 = frame.components.iter().map(|it| it.sampling[0] * it.sampling[1]).sum();
    frame.components.len() < 4
        && unit <= LARGEST_UNIT
        && frame.size.iter().all(|&side| side <= LONGEST_SIDE)
        && turbojpeg::read_header(head).is_ok()
}

pub(super) fn decode(file: &[u8], raster: Raster, sink: &mut dyn Sink) -> Result<()> {
    if let Some(rgba) = sink.lend() {
        return decode_into(file, raster, 4, rgba);
    }
    let [width, height] = raster.cells();
    let channels = raster.layout.channels;
    let mut pixels = zeroed((width * channels) as u64 * height as u64)?;
    decode_into(file, raster, channels, &mut pixels)?;
    pixels.chunks_exact(width * channels).for_each(|row| sink.row(row));
    Ok(())
}

fn decode_into(file: &[u8], raster: Raster, channels: usize, out: &mut [u8]) -> Result<()> {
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
    run().or_else(|error| match error.to_string() {
        message if HARMLESS.iter().any(|warning| message.contains(warning)) => Ok(()),
        message if message.ends_with(" scans") => Err(Cause::Unsupported(message)),
        message => Err(Cause::Damaged(message)),
    })
}

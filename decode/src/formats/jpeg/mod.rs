//! JPEG, decoded at the smallest scale that the wanted size allows.
//!
//! Most thumbnails need only the lowest frequencies, which [`means`] reads. Anything else goes
//! to the [`fast`] decoder that the build has. What those two decline or find fault with goes to
//! the [`portable`] one, which is the slowest and the most forgiving.

mod entropy;
#[cfg_attr(feature = "turbojpeg", path = "turbo.rs")]
#[cfg_attr(not(feature = "turbojpeg"), path = "zune.rs")]
mod fast;
mod markers;
mod means;
mod portable;
#[cfg(test)]
mod tests;
mod transform;

// A feature cannot take a dependency away.
#[cfg(feature = "turbojpeg")]
use {zune_core as _, zune_jpeg as _};

use std::io::Seek;

use super::{Codec, Header};
use crate::icc::Inks;
use crate::input::Input;
use crate::limits::zeroed;
use crate::pixel::{Layout, Raster, Sample, Sink, area};
use crate::{Cause, Limits, Result};
pub(crate) use markers::Frame;

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let (frame, orientation, profile) = markers::read_header(input)?;
    limits.check_extent([frame.size[0], frame.size[1], 1], 1)?;
    // Huffman codes spend a bit or more on each block, so a short file cannot ask for much memory.
    if !frame.arithmetic {
        input.require(0, frame.blocks() / 8)?;
    }
    let size = frame.size;
    let layout = frame.layout();
    Ok(Header { size, layout, orientation, profile, codec: Codec::Jpeg(frame) })
}

impl Frame {
    fn layout(&self) -> Layout {
        Layout::new(Sample::U8, if self.components.len() == 1 { 1 } else { 3 })
    }

    /// By how much the decoder may shrink. It averages encoded values, not light, and its cells
    /// straddle the output's pixels, so the last factor of two is left to the reducer. A cell of
    /// subsampled chroma must not outgrow an output pixel either.
    fn raster(&self, wanted: [u32; 2]) -> Raster {
        let least = [0, 1].map(|axis| wanted[axis] * self.most_sampled(axis).max(2));
        let fits = |cell: &u32| (0..2).all(|axis| least[axis] * cell <= self.size[axis]);
        let cell = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
        Raster { size: self.size, cell, layout: self.layout() }
    }

    fn means_suffice(&self, raster: Raster) -> bool {
        match raster.cell {
            _ if self.arithmetic => false,
            8 => true,
            4 => !self.progressive,
            // Here libjpeg-turbo is ahead, where there is one.
            2 => !self.progressive && !fast::takes(self, raster),
            _ => false,
        }
    }

    pub(super) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        let raster = self.raster(wanted);
        let inks = if self.components.len() == 4 { Inks::MEMORY } else { 0 };
        if self.means_suffice(raster) {
            let padded = self.blocks() + 8 * u64::from(self.size[0] + self.size[1]);
            return inks + 2 * padded * u64::from(8 / raster.cell).pow(2);
        }
        let samples = area(self.size.map(|side| side + 32)) * self.components.len() as u64;
        let scaled = samples / u64::from(raster.cell.pow(2));
        let coefficients = 128 * self.blocks();
        // The portable decoder holds planes, and coefficients that its threads have yet to take.
        let portable = if fast::takes(self, raster) { 0 } else { scaled + coefficients };
        inks + self.file_len + scaled + portable + if self.single_scan { 0 } else { coefficients }
    }
}

pub(super) fn decode(
    input: &mut Input,
    frame: &Frame,
    profile: Option<&[u8]>,
    wanted: [u32; 2],
    sink: &mut dyn Sink,
) -> Result<()> {
    markers::require_end(input)?;
    let raster = frame.raster(wanted);
    sink.begin(raster)?;
    let means_suffice = frame.means_suffice(raster);
    if !means_suffice && fast::takes(frame, raster) {
        match decode_fast(input, raster, sink) {
            Err(Cause::Damaged(_)) if !frame.arithmetic => sink.begin(raster)?,
            result => return result,
        }
    }
    if frame.arithmetic {
        return Err(Cause::unsupported(
            "arithmetic-coded JPEG, but for grey and RGB with the `turbojpeg` feature",
        ));
    }

    let width = raster.cells()[0];
    let inks = (frame.components.len() == 4).then(|| Inks::new(profile));
    let mut rgb = vec![0; 3 * width];
    let mut deliver = |row: &[u8]| match &inks {
        Some(inks) => {
            inks.to_rgb(row, &mut rgb);
            sink.row(&rgb);
        }
        None => sink.row(row),
    };
    if means_suffice {
        input.rewind()?;
        match means::decode(input, frame, raster.cell, &mut deliver) {
            Err(Cause::Damaged(_)) => {}
            result => return result,
        }
    }
    input.rewind()?;
    let pixels = portable::decode(input, frame, raster)?;
    pixels.chunks_exact(width * frame.components.len()).for_each(deliver);
    Ok(())
}

fn decode_fast(input: &mut Input, raster: Raster, sink: &mut dyn Sink) -> Result<()> {
    let file = input.range(0, input.len())?;
    if let Some(rgba) = sink.lend() {
        return fast::decode(&file, raster, 4, rgba);
    }
    let [width, height] = raster.cells();
    let channels = raster.layout.channels;
    let mut pixels = zeroed((width * channels) as u64 * height as u64)?;
    fast::decode(&file, raster, channels, &mut pixels)?;
    sink.picture(raster, &pixels)
}

/// The full-range conversion of JFIF, in 16-bit fixed point.
#[inline]
pub(super) fn ycbcr_to_rgb([y, cb, cr]: [u8; 3]) -> [u8; 3] {
    let (y, cb, cr) = ((i32::from(y) << 16) + (1 << 15), i32::from(cb) - 128, i32::from(cr) - 128);
    [y + 91_881 * cr, y - 22_554 * cb - 46_802 * cr, y + 116_130 * cb]
        .map(|value| (value >> 16).clamp(0, 255) as u8)
}

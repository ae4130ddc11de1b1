//! JPEG, decoded at the smallest scale that the wanted size allows.
//!
//! The header and the scale choose one [`Decoder`], and its answer is final. So each must forgive
//! what real files get wrong, such as stray bytes, or a scan that ends a little early.

mod entropy;
mod general;
mod markers;
mod means;
#[cfg(test)]
mod tests;
mod transform;
#[cfg(feature = "turbojpeg")]
mod turbo;

use std::borrow::Cow;
use std::io::{Read, Seek};

use super::{Codec, Header};
use crate::color::ColorTags;
use crate::inks::Inks;
use crate::input::Input;
use crate::limits::zeroed;
use crate::pixel::{Layout, Raster, Sample, Sink, area};
use crate::{Cause, Limits, Result};
pub(crate) use markers::Frame;

/// Each scan is a pass over the whole picture. Real files have a dozen.
const MOST_SCANS: u32 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Decoder {
    /// Ours, which reads only the lowest frequencies. That is all that most thumbnails need.
    Means,
    #[cfg(feature = "turbojpeg")]
    Turbo,
    General,
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let (frame, orientation, profile) = markers::read_header(input)?;
    limits.check_extent([frame.size[0], frame.size[1], 1], 1)?;
    // Huffman codes spend a bit or more on each block, so a short file cannot ask for much memory.
    if !frame.arithmetic {
        input.require(0, frame.blocks() / 8)?;
    }
    #[cfg(feature = "turbojpeg")]
    let frame = {
        let len = input.stream_position()?;
        Frame { turbo: turbo::takes(&frame, &input.range(0, len)?), ..frame }
    };
    let may_lack_end = frame.progressive && !markers::is_last(input)?;
    let frame = Frame { may_lack_end, ..frame };
    let header = Header::new(frame.size, frame.layout(), Codec::Jpeg(frame));
    Ok(Header { orientation, color: ColorTags::icc(profile), ..header })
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
        let raster = Raster { size: self.size, cell, layout: self.layout() };
        match self.decoder(raster) {
            Decoder::Means if self.progressive && cell < 8 => Raster { cell: 1, ..raster },
            _ => raster,
        }
    }

    fn decoder(&self, raster: Raster) -> Decoder {
        let means_can = self.has_tables && !self.arithmetic;
        match raster.cell {
            8 if means_can => Decoder::Means,
            4 if means_can && !self.progressive => Decoder::Means,
            #[cfg(feature = "turbojpeg")]
            _ if self.turbo => Decoder::Turbo,
            2 if means_can && !self.progressive => Decoder::Means,
            _ if means_can && !general::takes(self) => Decoder::Means,
            _ => Decoder::General,
        }
    }

    pub(super) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        let raster = self.raster(wanted);
        let inks = if self.components.len() == 4 { Inks::MEMORY } else { 0 };
        let samples = area(self.size.map(|side| side + 32)) * self.components.len() as u64;
        let coefficients = if self.single_scan { 0 } else { 128 * self.blocks() };
        let padded = self.blocks() + 8 * u64::from(self.size[0] + self.size[1]);
        let checking = if self.may_lack_end { 128 * padded } else { 0 };
        let decoding = match self.decoder(raster) {
            Decoder::Means => 2 * padded * u64::from(8 / raster.cell).pow(2),
            #[cfg(feature = "turbojpeg")]
            Decoder::Turbo => {
                self.file_len + coefficients + samples / u64::from(raster.cell.pow(2))
            }
            Decoder::General => self.file_len + coefficients + samples,
        };
        inks + decoding.max(checking)
    }
}

pub(super) fn decode<'a>(
    input: &mut Input<'a>,
    frame: &Frame,
    profile: Option<&[u8]>,
    wanted: [u32; 2],
    sink: &mut dyn Sink,
) -> Result<()> {
    // Other decoders would make up what a file lacks, or stop before they notice.
    let unmarked_end = match markers::has_end(input)? {
        true => None,
        false => Some(means::find_end(input, frame)?),
    };
    let whole_file = |input: &mut Input<'a>| -> Result<Cow<'a, [u8]>> {
        let Some(end) = unmarked_end else { return input.range(0, input.len()) };
        let mut file = zeroed(end + 2)?;
        let (picture, marker) = file.split_at_mut(end as usize);
        input.rewind()?;
        input.read_exact(picture)?;
        marker.copy_from_slice(&[0xff, markers::END_OF_IMAGE]);
        Ok(Cow::Owned(file))
    };
    let raster = frame.raster(wanted);
    sink.begin(raster)?;
    let inks = (frame.components.len() == 4).then(|| Inks::new(profile));
    let mut rows = Rows { sink, inks, ycck: frame.ycbcr, rgb: Vec::new() };
    match frame.decoder(raster) {
        Decoder::Means => {
            input.rewind()?;
            means::decode(input, frame, raster.cell, &mut |row| rows.push(row))
        }
        #[cfg(feature = "turbojpeg")]
        Decoder::Turbo => turbo::decode(&whole_file(input)?, raster, rows.sink),
        Decoder::General if frame.arithmetic => Err(Cause::unsupported(
            "arithmetic-coded JPEG, but for grey and RGB with the `turbojpeg` feature",
        )),
        Decoder::General => general::decode(&whole_file(input)?, frame, raster, &mut rows),
    }
}

/// Hands rows of grey, RGB or CMYK to the sink, which takes no CMYK.
struct Rows<'a> {
    sink: &'a mut dyn Sink,
    inks: Option<Inks>,
    ycck: bool,
    rgb: Vec<u8>,
}

impl Rows<'_> {
    fn push(&mut self, row: &mut [u8]) {
        let Some(inks) = &self.inks else { return self.sink.row(row) };
        // Files store the absence of ink, but luma and chroma are made from its presence.
        let flip = if self.ycck { 0 } else { u8::MAX };
        for [c, m, y, k] in row.as_chunks_mut().0 {
            [*c, *m, *y, *k] = [*c ^ flip, *m ^ flip, *y ^ flip, !*k];
        }
        self.rgb.resize(row.len() / 4 * 3, 0);
        inks.to_rgb(row, &mut self.rgb);
        self.sink.row(&self.rgb);
    }
}

/// The full-range conversion of JFIF, in 16-bit fixed point.
#[inline]
pub(super) fn ycbcr_to_rgb([y, cb, cr]: [u8; 3]) -> [u8; 3] {
    let (y, cb, cr) = ((i32::from(y) << 16) + (1 << 15), i32::from(cb) - 128, i32::from(cr) - 128);
    [y + 91_881 * cr, y - 22_554 * cb - 46_802 * cr, y + 116_130 * cb]
        .map(|value| (value >> 16).clamp(0, 255) as u8)
}

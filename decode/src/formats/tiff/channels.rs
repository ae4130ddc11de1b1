//! What the samples of a TIFF pixel mean.

use std::io::{Read, Seek};

use tiff::decoder::Decoder;
use tiff::tags::Tag;

use super::source::{BLACK_IS_ZERO, CMYK, PALETTE, RGB};
use crate::formats::jpeg;
use crate::inks::Inks;
use crate::pixel::{self, Layout, Sample};
use crate::{Cause, Result};

const WHITE_IS_ZERO: u16 = 0;
const YCBCR: u16 = 6;
// Sample formats.
const UNSIGNED: u16 = 1;
const SIGNED: u16 = 2;
const FLOAT: u16 = 3;

enum Model {
    /// Grey or RGB, perhaps with alpha.
    Direct,
    /// The same in signed or wide samples of this format, which no texture format holds.
    Numbers(u16),
    /// A palette, or grey of under 8 bits.
    Indexed(Vec<[u8; 3]>),
    YCbCr,
    Cmyk(Sample),
}

pub(super) struct Channels {
    /// Of each sample as stored.
    pub(super) bits: usize,
    /// Of each pixel as stored, spare ones included.
    pub(super) samples: usize,
    /// Of the rows that are delivered.
    pub(super) layout: Layout,
    /// Which samples make the picture: the colours, then alpha if there is any.
    used: Vec<usize>,
    model: Model,
    pub(super) premultiplied: bool,
}

impl Channels {
    pub(super) fn read(decoder: &mut Decoder<impl Read + Seek>, photometric: u16) -> Result<Self> {
        let colors = match photometric {
            WHITE_IS_ZERO | BLACK_IS_ZERO | PALETTE => 1,
            RGB | YCBCR => 3,
            CMYK => 4,
            8..=10 => return Err(Cause::unsupported("TIFF in Lab colour")),
            other => return Err(Cause::unsupported(format!("TIFF in colour model {other}"))),
        };
        let mut list =
            |tag| decoder.find_tag_unsigned_vec::<u16>(tag).map(Option::unwrap_or_default);
        let bits = list(Tag::BitsPerSample)?.first().map_or(1, |&bits| bits.into());
        let samples = list(Tag::SamplesPerPixel)?.first().map_or(1, |&count| count.into());
        let format = list(Tag::SampleFormat)?.first().copied().unwrap_or(UNSIGNED);
        let extras = list(Tag::ExtraSamples)?;
        if samples < colors + extras.len() {
            return Err(Cause::damaged("the TIFF has too few samples for its colour model"));
        }
        // One sample too many that nothing explains is alpha. Others are masks or further bands.
        let unexplained = extras.is_empty() && samples == colors + 1;
        let extra = extras.iter().position(|kind| matches!(kind, 1 | 2));
        let alpha = extra.map(|at| samples - extras.len() + at).or(unexplained.then_some(colors));
        let used: Vec<usize> = (0..colors).chain(alpha).collect();
        let premultiplied = extra.is_some_and(|at| extras[at] == 1);

        let direct = |sample| (Model::Direct, Layout::new(sample, used.len()));
        let bytes = |channels| Layout::new(Sample::U8, channels);
        let (model, layout) = match (photometric, format, bits) {
            (PALETTE, UNSIGNED, 1 | 2 | 4 | 8) if samples == 1 || bits == 8 => {
                let map = list(Tag::ColorMap)?;
                let count = 1 << bits;
                if map.len() < 3 * count {
                    return Err(Cause::damaged("the TIFF palette is too short"));
                }
                let colour = |index| [0, 1, 2].map(|c| (map[c * count + index] >> 8) as u8);
                (Model::Indexed((0..count).map(colour).collect()), bytes(used.len() + 2))
            }
            (YCBCR, UNSIGNED, 8) if samples == 3 => (Model::YCbCr, bytes(3)),
            (CMYK, UNSIGNED, 8) => (Model::Cmyk(Sample::U8), bytes(used.len() - 1)),
            (CMYK, UNSIGNED, 16) => (Model::Cmyk(Sample::U16), bytes(used.len() - 1)),
            (..=RGB, UNSIGNED, 1 | 2 | 4) if samples == 1 => {
                let last = (1 << bits) - 1;
                (Model::Indexed((0..=last).map(|v| [255 / last * v; 3]).collect()), bytes(3))
            }
            (..=RGB, UNSIGNED, 8) => direct(Sample::U8),
            (..=RGB, UNSIGNED, 16) => direct(Sample::U16),
            (..=RGB, FLOAT, 16) => direct(Sample::F16),
            (..=RGB, FLOAT, 32) => direct(Sample::F32),
            (..=RGB, FLOAT, 64) | (..=RGB, UNSIGNED | SIGNED, 8 | 16 | 32 | 64) => {
                // A lone channel is a measurement, such as a height, and keeps its numbers.
                let keeps_numbers = format == FLOAT || used.len() == 1;
                let sample = if keeps_numbers { Sample::F32 } else { Sample::U16 };
                (Model::Numbers(format), Layout::new(sample, used.len()))
            }
            _ => {
                return Err(Cause::unsupported(format!(
                    "TIFF in colour model {photometric} with {samples} samples of {bits} bits"
                )));
            }
        };
        Ok(Self { bits, samples, layout, used, model, premultiplied })
    }

    pub(super) fn has_spare(&self) -> bool {
        self.used.len() < self.samples
    }

    pub(super) fn is_inked(&self) -> bool {
        matches!(self.model, Model::Cmyk(_))
    }

    /// Turns a stored row, which it spoils, into one of the [`layout`](Self::layout).
    pub(super) fn convert(&self, row: &mut [u8], inks: &Inks, out: &mut [u8]) {
        let row = if self.has_spare() { self.without_spare(row) } else { row };
        let Self { bits, layout, .. } = *self;
        match &self.model {
            Model::Direct => out.copy_from_slice(row),
            Model::Numbers(format) => {
                let outs = out.chunks_exact_mut(layout.sample.bytes());
                let most = 2f64.powi(bits as i32 - i32::from(*format == SIGNED)) - 1.0;
                for (out, value) in outs.zip(row.chunks_exact(bits / 8)) {
                    let value = number(value, *format);
                    if layout.sample == Sample::F32 {
                        out.copy_from_slice(&(value as f32).to_ne_bytes());
                    } else {
                        out.copy_from_slice(&((value / most * 65535.0 + 0.5) as u16).to_ne_bytes());
                    }
                }
            }
            Model::Indexed(palette) if layout.has_alpha() => {
                for (out, &[index, alpha]) in
                    out.as_chunks_mut().0.iter_mut().zip(row.as_chunks().0)
                {
                    let [r, g, b] = palette[usize::from(index)];
                    *out = [r, g, b, alpha];
                }
            }
            Model::Indexed(palette) => {
                for (x, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                    let index = row[x * bits / 8] << (x * bits % 8) >> (8 - bits);
                    *out = palette[usize::from(index)];
                }
            }
            Model::YCbCr => {
                let pixels = out.as_chunks_mut().0.iter_mut().zip(row.as_chunks().0);
                pixels.for_each(|(out, &pixel)| *out = jpeg::ycbcr_to_rgb(pixel));
            }
            Model::Cmyk(sample) => inks.print(row, *sample, layout.channels, out),
        }
        if self.premultiplied {
            pixel::unpremultiply(out, layout);
        }
    }

    /// Moves the used samples, which are whole bytes, to the front.
    fn without_spare<'a>(&self, row: &'a mut [u8]) -> &'a mut [u8] {
        let len = self.bits / 8;
        let mut end = 0;
        for pixel in (0..row.len()).step_by(self.samples * len) {
            for sample in &self.used {
                let start = pixel + sample * len;
                row.copy_within(start..start + len, end);
                end += len;
            }
        }
        &mut row[..end]
    }
}

/// A sample in the machine's byte order. A float has 64 bits.
fn number(bytes: &[u8], format: u16) -> f64 {
    let shift_in = |n: u64, &byte: &u8| n << 8 | u64::from(byte);
    let word = match cfg!(target_endian = "little") {
        true => bytes.iter().rfold(0, shift_in),
        false => bytes.iter().fold(0, shift_in),
    };
    let unused = 64 - 8 * bytes.len();
    match format {
        FLOAT => f64::from_bits(word),
        SIGNED => ((word << unused) as i64 >> unused) as f64,
        _ => word as f64,
    }
}

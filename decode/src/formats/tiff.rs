//! The first picture of a TIFF file, a strip or a row of tiles at a time.

use std::io::{self, Read, Seek, SeekFrom};

use tiff::decoder::Decoder;
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::{Codec, Header, jpeg};
use crate::icc::Inks;
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::Orientation;
use crate::pixel::{self, Layout, Raster, Sample, Sink};
use crate::{Cause, Limits, Result};

/// The `tiff` crate refuses pictures with a palette, though it reads their indices well if they are
/// called grey. This reader calls them so, by changing the one byte that says otherwise.
struct Relabelled<'a, 'b> {
    input: &'a mut Input<'b>,
    at: Option<u64>,
}

impl Read for Relabelled<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const BLACK_IS_ZERO: u8 = 1;
        let Some(at) = self.at else { return self.input.read(buffer) };
        let start = self.input.stream_position()?;
        let len = self.input.read(buffer)?;
        if (start..start + len as u64).contains(&at) {
            buffer[(at - start) as usize] = BLACK_IS_ZERO;
        }
        Ok(len)
    }
}

impl Seek for Relabelled<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.input.seek(to)
    }
}

/// Where the first directory says that there is a palette, if it does.
fn palette_label(input: &mut Input) -> Result<Option<u64>> {
    const PHOTOMETRIC: u64 = 262;
    const PALETTE: u64 = 3;
    let head = input.range(0, 16)?;
    let big_endian = head[0] == b'M';
    let number = |bytes: &[u8]| {
        let shift_in = |n: u64, &byte: &u8| n << 8 | u64::from(byte);
        if big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rfold(0, shift_in) }
    };
    // BigTIFF has wider offsets and counts.
    let (word, count_len) = if number(&head[2..4]) == 43 { (8, 8) } else { (4, 2) };
    let directory = number(&head[word..2 * word]);
    let entry_len = 4 + 2 * word;
    let count = number(&input.range(directory, count_len)?).min(1 << 16);
    let entries = input.range(directory + count_len, count * entry_len as u64)?;
    let index = entries.chunks_exact(entry_len).position(|entry| {
        number(&entry[..2]) == PHOTOMETRIC && number(&entry[4 + word..][..2]) == PALETTE
    });
    let low_byte = 4 + word + usize::from(big_endian);
    Ok(index.map(|index| directory + count_len + (index * entry_len + low_byte) as u64))
}

enum Model {
    /// Grey or RGB, perhaps with alpha.
    Direct,
    /// A palette, or grey of under 8 bits.
    Indexed(Vec<[u8; 3]>),
    YCbCr,
    Cmyk,
}

struct Picture<'a, 'b> {
    decoder: Decoder<Relabelled<'a, 'b>>,
    raster: Raster,
    model: Model,
    /// Of each sample as stored.
    bits: usize,
    samples: usize,
    planes: usize,
    premultiplied: bool,
}

impl<'a, 'b> Picture<'a, 'b> {
    fn open(input: &'a mut Input<'b>) -> Result<Self> {
        let at = palette_label(input)?;
        input.rewind()?;
        let mut limits = tiff::decoder::Limits::default();
        limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(input.len() as usize);
        let mut decoder = Decoder::new(Relabelled { input, at })?.with_limits(limits);
        let color = decoder.colortype()?;
        let (bits, samples) = (usize::from(color.bit_depth()), usize::from(color.num_samples()));
        let mut first = |tag| -> Result<Option<u16>> {
            Ok(decoder.find_tag_unsigned_vec(tag)?.and_then(|values| values.first().copied()))
        };
        let planes = if first(Tag::PlanarConfiguration)? == Some(2) { samples } else { 1 };
        let premultiplied = first(Tag::ExtraSamples)? == Some(1);
        let unsupported = || Cause::unsupported(format!("TIFF with samples of {color:?}"));
        let sample = match (first(Tag::SampleFormat)?.unwrap_or(1), bits) {
            (1, 8) => Sample::U8,
            (1, 1 | 2 | 4) if samples == 1 => Sample::U8,
            (1, 16) => Sample::U16,
            (3, 16) => Sample::F16,
            (3, 32) => Sample::F32,
            _ => return Err(unsupported()),
        };
        let rgb8 = Layout::new(Sample::U8, 3);
        let (model, layout) = match color {
            ColorType::Gray(..=8) if at.is_some() => {
                let map = decoder.get_tag_u16_vec(Tag::ColorMap)?;
                let count = 1 << bits;
                if map.len() < 3 * count {
                    return Err(Cause::damaged("the TIFF palette is too short"));
                }
                let colour = |index| [0, 1, 2].map(|c| (map[c * count + index] >> 8) as u8);
                (Model::Indexed((0..count).map(colour).collect()), rgb8)
            }
            _ if at.is_some() => return Err(Cause::unsupported("TIFF with a wide palette")),
            ColorType::Gray(..8) => {
                let last = (1 << bits) - 1;
                (Model::Indexed((0..=last).map(|v| [255 / last * v; 3]).collect()), rgb8)
            }
            ColorType::YCbCr(8) => (Model::YCbCr, rgb8),
            ColorType::CMYK(_) | ColorType::CMYKA(_) if !sample.is_float() => {
                (Model::Cmyk, Layout::new(Sample::U8, samples - 1))
            }
            ColorType::Gray(_)
            | ColorType::GrayA(_)
            | ColorType::RGB(_)
            | ColorType::RGBA(_)
            | ColorType::Multiband { num_samples: 2, .. } => {
                (Model::Direct, Layout::new(sample, samples))
            }
            _ => return Err(unsupported()),
        };
        let raster = Raster::whole(decoder.dimensions()?.into(), layout);
        Ok(Self { decoder, raster, model, bits, samples, planes, premultiplied })
    }

    /// The bytes of a row of `width` pixels with all their samples.
    fn pitch(&self, width: u32) -> usize {
        (width as usize * self.samples * self.bits).div_ceil(8)
    }

    /// The size of a strip or tile. A strip may claim more rows than the picture has.
    fn chunk(&self) -> [u32; 2] {
        let (width, height) = self.decoder.chunk_dimensions();
        [width, height.min(self.raster.size[1])]
    }

    /// Reads the strip or the row of tiles with this index into `band`, with samples interleaved.
    fn read_band(&mut self, index: u32, band: &mut [u8], scratch: &mut [u8]) -> Result<()> {
        let [width, height] = self.raster.size;
        let chunk = self.chunk();
        let across = width.div_ceil(chunk[0]);
        let down = height.div_ceil(chunk[1]);
        let pitch = self.pitch(width);
        let sample = self.bits / 8;
        for (plane, column) in (0..self.planes).flat_map(|p| (0..across).map(move |c| (p, c))) {
            let number = (plane as u32 * down + index) * across + column;
            self.decoder.read_chunk_bytes(number, scratch)?;
            let len = self.pitch(chunk[0].min(width - column * chunk[0])) / self.planes;
            let left = self.pitch(column * chunk[0]);
            for (out, row) in band.chunks_exact_mut(pitch).zip(scratch.chunks_exact(len)) {
                if self.planes == 1 {
                    out[left..][..len].copy_from_slice(row);
                    continue;
                }
                let outs = out[left + plane * sample..].chunks_mut(self.planes * sample);
                for (out, value) in outs.zip(row.chunks_exact(sample)) {
                    out[..sample].copy_from_slice(value);
                }
            }
        }
        Ok(())
    }
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let len = input.len();
    let mut picture = Picture::open(input)?;
    let Raster { size, layout, .. } = picture.raster;
    let chunk = picture.chunk();
    limits.check_extent([size[0], size[1], 1], 1)?;
    limits.check_extent([chunk[0], chunk[1], 1], 1)?;
    let band = picture.pitch(size[0].max(chunk[0])) as u64 * u64::from(chunk[1]);
    limits.check_bytes(band)?;
    let decoder = &mut picture.decoder;
    for [offsets, counts] in
        [[Tag::StripOffsets, Tag::StripByteCounts], [Tag::TileOffsets, Tag::TileByteCounts]]
    {
        let mut list =
            |tag| decoder.find_tag_unsigned_vec::<u64>(tag).map(Option::unwrap_or_default);
        if list(offsets)?.iter().zip(list(counts)?).any(|(at, n)| at.saturating_add(n) > len) {
            return Err(Cause::Truncated);
        }
    }
    let tag = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten();
    let orientation = Orientation::from_tag(tag.unwrap_or(1));
    let profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
    // The band, a chunk, and that chunk inside its decompressor. Tag values take 32 bytes each.
    let tags = 64 * profile.as_ref().map_or(0, Vec::len) as u64;
    let inks = if matches!(picture.model, Model::Cmyk) { Inks::MEMORY } else { 0 };
    let codec = Codec::Tiff { working: 3 * band + tags + inks + (1 << 20) };
    Ok(Header { size, layout, orientation, profile, codec })
}

pub(super) fn decode(input: &mut Input, profile: Option<&[u8]>, sink: &mut dyn Sink) -> Result<()> {
    let mut picture = Picture::open(input)?;
    let Raster { size: [width, height], layout, .. } = picture.raster;
    let chunk = picture.chunk();
    let pitch = picture.pitch(width);
    let bits = picture.bits;
    let mut band = zeroed(pitch as u64 * u64::from(chunk[1]))?;
    let mut scratch = zeroed(picture.pitch(chunk[0]) as u64 * u64::from(chunk[1]))?;
    let mut out = vec![0; width as usize * layout.bytes()];
    let inks = Inks::new(profile.filter(|_| matches!(picture.model, Model::Cmyk)));
    sink.begin(picture.raster)?;
    for index in 0..height.div_ceil(chunk[1]) {
        let band = &mut band[..pitch * chunk[1].min(height - index * chunk[1]) as usize];
        picture.read_band(index, band, &mut scratch)?;
        for row in band.chunks_exact_mut(pitch) {
            match &picture.model {
                Model::Direct => out.copy_from_slice(row),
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
                Model::Cmyk => print(row, bits, &inks, layout.channels, &mut out),
            }
            if picture.premultiplied {
                pixel::unpremultiply(&mut out, layout);
            }
            sink.row(&out);
        }
    }
    Ok(())
}

/// Turns a row of four inks, and alpha if there are four `channels`, into 8-bit colour.
fn print(row: &[u8], bits: usize, inks: &Inks, channels: usize, out: &mut [u8]) {
    let narrow = |&v: &[u8; 2]| (u16::from_ne_bytes(v) >> 8) as u8;
    let row = if bits == 8 { row.to_vec() } else { row.as_chunks().0.iter().map(narrow).collect() };
    let pixels = row.chunks_exact(channels + 1);
    let cmyk: Vec<u8> = pixels.clone().flat_map(|pixel| &pixel[..4]).copied().collect();
    let mut rgb = vec![0; cmyk.len() / 4 * 3];
    inks.to_rgb(&cmyk, &mut rgb);
    for ((out, rgb), pixel) in out.chunks_exact_mut(channels).zip(rgb.chunks(3)).zip(pixels) {
        out[..3].copy_from_slice(rgb);
        out[3..].copy_from_slice(&pixel[4..]);
    }
}

impl From<TiffError> for Cause {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(what) => Self::unsupported(format!("TIFF: {what}")),
            error => Self::damaged(error),
        }
    }
}

//! The merged picture at the end of a Photoshop file, a band of rows at a time.
//!
//! No crate can stand in for this. zune-psd (0.5) misreads uncompressed files and takes a saved
//! selection for transparency, and psd (0.3) holds every layer in memory.

use std::io::{Seek, SeekFrom};

use super::{Codec, Header};
use crate::color::ColorTags;
use crate::inks::Inks;
use crate::input::Input;
use crate::pixel::{Layout, Raster, Sample, Sink};
use crate::{Cause, Limits, Result};

/// Channels lie one after another, so this many rows of each are read at once.
const BAND: usize = 32;

#[derive(Clone)]
enum Mode {
    /// One bit a pixel, set for black.
    Bitmap,
    /// Grey or RGB.
    Direct,
    /// All reds, all greens, then all blues; and the index that is transparent.
    Indexed(Vec<u8>, Option<u64>),
    Cmyk,
}

#[derive(Clone)]
pub(crate) struct Merged {
    mode: Mode,
    /// The channels that are used: those of the mode, then transparency if `matted`.
    stored: Layout,
    /// The picture has transparency, and was laid over white.
    matted: bool,
    /// With saved selections and spot colours.
    channels: u64,
    /// The bytes of a row of one channel, unpacked.
    pitch: usize,
    /// Where the table of the rows' lengths is, and then the rows.
    start: u64,
    /// The bytes of an entry of that table. 0 if the rows are not packed, and there is none.
    entry: u64,
}

fn number(input: &mut Input, len: u64) -> Result<u64> {
    (0..len).try_fold(0, |n, _| Ok(n << 8 | u64::from(input.array::<1>()?[0])))
}

/// Reads the length of a section, and gives where that ends.
fn section(input: &mut Input, len: u64) -> Result<u64> {
    let len = number(input, len)?;
    let start = input.stream_position()?;
    input.require(start, len)?;
    Ok(start + len)
}

#[derive(Default)]
struct Resources {
    profile: Option<Vec<u8>>,
    transparent_index: Option<u64>,
    is_not_merged: bool,
}

fn resources(input: &mut Input) -> Result<Resources> {
    let end = section(input, 4)?;
    let mut found = Resources::default();
    while input.stream_position()? + 12 <= end {
        let id = number(input, 6)? & 0xffff;
        let name = number(input, 1)?;
        input.seek(SeekFrom::Current((name | 1) as i64))?;
        let next = section(input, 4)?;
        let start = input.stream_position()?;
        match id {
            1039 if next - start < 16 << 20 => {
                found.profile = Some(input.range(start, next - start)?.into_owned());
            }
            1047 => found.transparent_index = Some(number(input, 2)?),
            1057 => found.is_not_merged = input.array::<5>()?[4] == 0,
            _ => {}
        }
        input.seek(SeekFrom::Start(next + (next - start) % 2))?;
    }
    input.seek(SeekFrom::Start(end))?;
    Ok(found)
}

/// The number of layers, which is negative if the merged picture has transparency. `wide` is the
/// size of the lengths that the large format doubles.
fn layer_count(input: &mut Input, wide: u64) -> Result<i16> {
    let end = section(input, wide)?;
    let mut count = 0;
    if input.stream_position()? + wide <= end {
        let layers_end = section(input, wide)?;
        if input.stream_position()? < layers_end {
            count = number(input, 2)? as i16;
        } else if layers_end + 4 <= end {
            count = tagged_layer_count(input, wide, end)?;
        }
    }
    input.seek(SeekFrom::Start(end))?;
    Ok(count)
}

/// Files of 16 and 32 bits keep their layers in a tagged block, after the global mask.
fn tagged_layer_count(input: &mut Input, wide: u64, end: u64) -> Result<i16> {
    let mut next = section(input, 4)?;
    while next + 14 <= end {
        input.seek(SeekFrom::Start(next))?;
        let tag = input.array::<8>()?;
        let len = match &tag[4..] {
            _ if !tag.starts_with(b"8B") => break,
            b"Mtrn" | b"Mt16" | b"Mt32" => return Ok(-1),
            b"Layr" | b"Lr16" | b"Lr32" => return Ok(number(input, wide + 2)? as i16),
            b"LMsk" | b"Alph" | b"FMsk" | b"lnk2" | b"FEid" | b"FXid" | b"PxSD" => wide,
            _ => 4,
        };
        let start = next + 8 + len;
        next = start + (section(input, len)? - start).next_multiple_of(4);
    }
    Ok(0)
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let mut fields = [6, 6, 2, 4, 4, 2, 2];
    for field in &mut fields {
        *field = number(input, *field)?;
    }
    let [signature, _, channels, height, width, bits, mode] = fields;
    let size = [width as u32, height as u32];
    limits.check_extent([size[0], size[1], 1], 1)?;
    let wide = if signature & 0xff == 2 { 8 } else { 4 };
    let palette_end = section(input, 4)?;
    let (mode, colors) = match (mode, bits) {
        (0, 1) => (Mode::Bitmap, 1),
        // A duotone's picture is its grey original.
        (1 | 8, 8 | 16 | 32) => (Mode::Direct, 1),
        (2, 8) => (Mode::Indexed(input.array::<768>()?.to_vec(), None), 1),
        (3, 8 | 16 | 32) => (Mode::Direct, 3),
        (4, 8 | 16) => (Mode::Cmyk, 4),
        (7, _) => return Err(Cause::unsupported("PSD in multichannel mode")),
        (9, _) => return Err(Cause::unsupported("PSD in Lab colour")),
        _ => return Err(Cause::damaged("the PSD's colour mode is not valid")),
    };
    if channels < colors {
        return Err(Cause::damaged("the PSD has too few channels"));
    }
    input.seek(SeekFrom::Start(palette_end))?;
    let resources = resources(input)?;
    let layers = layer_count(input, wide)?;
    if resources.is_not_merged && layers != 0 {
        return Err(Cause::unsupported(
            "PSD with no merged picture; save it with \"Maximize Compatibility\"",
        ));
    }
    let entry = match number(input, 2)? {
        0 => 0,
        1 => wide / 2,
        _ => return Err(Cause::unsupported("PSD whose merged picture is zipped")),
    };

    let sample = match bits {
        16 => Sample::U16,
        32 => Sample::F32,
        _ => Sample::U8,
    };
    let matted = layers < 0 && channels > colors && matches!(mode, Mode::Direct | Mode::Cmyk);
    let stored = Layout::new(sample, colors as usize + usize::from(matted));
    let (mode, layout) = match mode {
        Mode::Bitmap | Mode::Direct => (mode, stored),
        Mode::Cmyk => (mode, Layout::new(Sample::U8, stored.channels - 1)),
        Mode::Indexed(palette, _) => {
            (Mode::Indexed(palette, resources.transparent_index), Layout::rgba(Sample::U8))
        }
    };
    let pitch = (width * bits).div_ceil(8) as usize;
    let start = input.stream_position()?;
    input.require(start, channels * height * entry)?;
    let merged = Merged { mode, stored, matted, channels, pitch, start, entry };
    let color = ColorTags::icc(resources.profile);
    Ok(Header { color, ..Header::new(size, layout, Codec::Psd(merged)) })
}

impl Merged {
    pub(super) fn working_memory(&self, [_, height]: [u32; 2]) -> u64 {
        let inks = if matches!(self.mode, Mode::Cmyk) { Inks::MEMORY } else { 0 };
        let band = (BAND * self.pitch) as u64;
        let channels = self.stored.channels as u64;
        inks + (channels + 4) * band + 16 * channels * u64::from(height)
    }

    /// Where each row of each used channel starts, and where the last ends.
    fn offsets(&self, input: &mut Input, height: usize) -> Result<Vec<u64>> {
        input.seek(SeekFrom::Start(self.start))?;
        let mut offsets = Vec::with_capacity(self.stored.channels * height + 1);
        let mut at = self.start + self.channels * height as u64 * self.entry;
        offsets.push(at);
        for _ in 0..self.stored.channels * height {
            let len = if self.entry == 0 { self.pitch as u64 } else { number(input, self.entry)? };
            if len > 2 * self.pitch as u64 + 16 {
                return Err(Cause::damaged("a row of the PSD is too long"));
            }
            at += len;
            offsets.push(at);
        }
        input.require(at, 0)?;
        Ok(offsets)
    }

    /// Reads the rows between these `offsets` of one channel.
    fn read_band(&self, input: &mut Input, offsets: &[u64], band: &mut [u8]) -> Result<()> {
        let bytes = input.range(offsets[0], offsets[offsets.len() - 1] - offsets[0])?;
        for (ends, out) in offsets.windows(2).zip(band.chunks_exact_mut(self.pitch)) {
            let row = &bytes[(ends[0] - offsets[0]) as usize..(ends[1] - offsets[0]) as usize];
            if self.entry == 0 {
                out.copy_from_slice(row);
            } else if unpack_bits(row, out).is_none() {
                return Err(Cause::damaged("a row of the PSD is not packed correctly"));
            }
        }
        Ok(())
    }

    pub(super) fn decode(
        &self,
        input: &mut Input,
        header: &Header,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let [width, height] = header.size.map(|side| side as usize);
        let offsets = self.offsets(input, height)?;
        let mut bands = vec![vec![0; BAND * self.pitch]; self.stored.channels];
        let mut row = vec![0; self.stored.channels * self.pitch];
        let mut out = vec![0; width * header.layout.bytes()];
        let inks =
            Inks::new(header.color.icc.as_deref().filter(|_| matches!(self.mode, Mode::Cmyk)));
        sink.begin(Raster::whole(header.size, header.layout))?;
        for top in (0..height).step_by(BAND) {
            let rows = BAND.min(height - top);
            for (channel, band) in bands.iter_mut().enumerate() {
                self.read_band(input, &offsets[channel * height + top..][..=rows], band)?;
            }
            for y in 0..rows {
                let lines = bands.iter().map(|band| &band[y * self.pitch..][..self.pitch]);
                match self.stored.sample {
                    Sample::U8 => {
                        self.interleave(lines, &mut row, |[v]| f32::from(v), |v| [(v + 0.5) as u8])
                    }
                    Sample::U16 | Sample::F16 => self.interleave(
                        lines,
                        &mut row,
                        |v| u16::from_ne_bytes(v).into(),
                        |v| ((v + 0.5) as u16).to_ne_bytes(),
                    ),
                    Sample::F32 => {
                        self.interleave(lines, &mut row, f32::from_ne_bytes, f32::to_ne_bytes)
                    }
                }
                self.color(&mut row, &inks, header.layout, &mut out);
                sink.row(&out);
            }
        }
        Ok(())
    }

    /// Makes pixels in the machine's byte order from a line of each channel, and takes away the
    /// white that shows through them.
    fn interleave<'a, const N: usize>(
        &self,
        lines: impl Iterator<Item = &'a [u8]>,
        row: &mut [u8],
        load: impl Fn([u8; N]) -> f32,
        store: impl Fn(f32) -> [u8; N],
    ) {
        let channels = self.stored.channels;
        let row = row.as_chunks_mut::<N>().0;
        for (channel, line) in lines.enumerate() {
            for (pixel, value) in row.chunks_exact_mut(channels).zip(line.as_chunks::<N>().0) {
                pixel[channel] = *value;
                if cfg!(target_endian = "little") {
                    pixel[channel].reverse();
                }
            }
        }
        if !self.matted {
            return;
        }
        let white = if self.stored.sample.is_float() { 1.0 } else { load([u8::MAX; N]) };
        for pixel in row.chunks_exact_mut(channels) {
            let alpha = load(pixel[channels - 1]) / white;
            if alpha > 0.0 && alpha < 1.0 {
                for value in &mut pixel[..channels - 1] {
                    *value = store((white - (white - load(*value)) / alpha).max(0.0));
                }
            }
        }
    }

    fn color(&self, row: &mut [u8], inks: &Inks, layout: Layout, out: &mut [u8]) {
        match &self.mode {
            Mode::Direct => out.copy_from_slice(row),
            Mode::Bitmap => {
                for (x, out) in out.iter_mut().enumerate() {
                    *out = if row[x / 8] << (x % 8) >= 0x80 { 0 } else { u8::MAX };
                }
            }
            Mode::Indexed(palette, transparent) => {
                for (out, &index) in out.as_chunks_mut().0.iter_mut().zip(&*row) {
                    let [r, g, b] = [0, 256, 512].map(|start| palette[start + usize::from(index)]);
                    *out = [r, g, b, if *transparent == Some(index.into()) { 0 } else { u8::MAX }];
                }
            }
            Mode::Cmyk => {
                // The file stores the absence of ink.
                for pixel in row.chunks_exact_mut(self.stored.bytes()) {
                    pixel[..4 * self.stored.sample.bytes()].iter_mut().for_each(|v| *v = !*v);
                }
                inks.print(row, self.stored.sample, layout.channels, out);
            }
        }
    }
}

/// Fills `out` from runs in the PackBits coding.
fn unpack_bits(mut packed: &[u8], mut out: &mut [u8]) -> Option<()> {
    while !out.is_empty() {
        match usize::from(*packed.split_off_first()?) {
            128 => {}
            code @ ..128 => out.split_off_mut(..=code)?.copy_from_slice(packed.split_off(..=code)?),
            code => out.split_off_mut(..257 - code)?.fill(*packed.split_off_first()?),
        }
    }
    Some(())
}

//! The host's side of block compression: choosing a format, and laying texels out for an encoder.
//!
//! Encoders see no picture, only a *strip*: blocks side by side, four rows of texels high. The blocks
//! of every level, layer and slice are numbered through in the order in which a texture stores them,
//! and any range of those numbers makes a strip. So a texture of any size and shape can be cut into
//! equal pieces of work, and the encoded pieces only need to be joined.

use std::fmt;
use std::ops::Range;

use ash::vk::Format;

use super::range::{LIGHT, ValueRange};
use super::{Level, TextureData};
use crate::container::Texels;
use crate::limits::zeroed;
use crate::pixel::{self, Layout, Sample};
use crate::{ColorSpace, Compression, Result, TextureOptions, srgb};

/// A texture that was decoded to be compressed.
#[derive(Debug)]
pub enum Prepared {
    /// There is nothing to encode: it is block-compressed already, or no compression applies.
    Finished(TextureData),
    /// It waits for an encoder.
    Unencoded(Unencoded),
}

/// The texels of a texture, and the block format that they are to get.
pub struct Unencoded {
    /// RGBA of half floats for BC6H, and of bytes for the rest.
    data: TextureData,
    format: Format,
    opaque: bool,
    warning: Option<String>,
}

impl Compression {
    /// Whether a texture that is to get this compression may be decoded to `format`.
    pub(crate) fn accepts(self, format: Format) -> bool {
        !self.is_some() || is_compressed(format) || sample_of(format).is_some()
    }

    /// What encoding holds besides a decoded texture of this many bytes.
    pub(crate) fn working_memory(self, decoded: u64) -> u64 {
        match self {
            Self::None => 0,
            // Bytes widen to half floats.
            Self::Bc6h => 2 * decoded,
            Self::Auto | Self::Bc1 | Self::Bc4 | Self::Bc5 | Self::Bc7 => decoded / 2,
        }
    }
}

pub(super) fn is_compressed(format: Format) -> bool {
    Texels::named(format).is_some_and(|(texels, _)| texels.coding.is_compressed())
}

fn sample_of(format: Format) -> Option<Sample> {
    match format {
        Format::R8G8B8A8_SRGB | Format::R8G8B8A8_UNORM => Some(Sample::U8),
        Format::R16G16B16A16_UNORM => Some(Sample::U16),
        Format::R16G16B16A16_SFLOAT => Some(Sample::F16),
        Format::R32G32B32A32_SFLOAT => Some(Sample::F32),
        _ => None,
    }
}

impl Prepared {
    /// `channels` are those of the file.
    pub(crate) fn new(
        mut data: TextureData,
        options: TextureOptions,
        space: ColorSpace,
        channels: usize,
    ) -> Result<Self> {
        let Some(sample) = sample_of(data.format).filter(|_| options.encoding().is_some()) else {
            return Ok(Self::Finished(data));
        };
        let is_data = space == ColorSpace::Linear;
        let texels = || data.levels.iter().flat_map(|it| pixel::stored_values(&it.bytes, sample));
        let opaque = match sample {
            Sample::U8 => data.levels.iter().all(|level| is_opaque(&level.bytes)),
            _ => texels().all(|texel| texel[3] >= 0.999),
        };
        let kept_channels = match options.encoding() {
            Compression::Bc4 => 1,
            Compression::Bc5 => 2,
            _ if channels == 1 => 1,
            _ => 3,
        };
        let range = sample.is_float().then(|| ValueRange::of(texels(), kept_channels, is_data));
        let by_space = |data, color| if is_data { data } else { color };
        let bc7 = by_space(Format::BC7_UNORM_BLOCK, Format::BC7_SRGB_BLOCK);
        let format = match options.encoding() {
            Compression::None => unreachable!("it was finished above"),
            Compression::Auto if range.is_some_and(|it| !opaque || !it.is_within(&LIGHT)) => {
                return Ok(Self::Finished(data));
            }
            Compression::Auto if options.normal_map && opaque => Format::BC5_UNORM_BLOCK,
            Compression::Auto if sample.is_float() => Format::BC6H_UFLOAT_BLOCK,
            Compression::Auto if is_data && channels == 1 && opaque => Format::BC4_UNORM_BLOCK,
            Compression::Auto | Compression::Bc7 => bc7,
            Compression::Bc1 if opaque => {
                by_space(Format::BC1_RGB_UNORM_BLOCK, Format::BC1_RGB_SRGB_BLOCK)
            }
            Compression::Bc1 => by_space(Format::BC1_RGBA_UNORM_BLOCK, Format::BC1_RGBA_SRGB_BLOCK),
            Compression::Bc4 => Format::BC4_UNORM_BLOCK,
            Compression::Bc5 => Format::BC5_UNORM_BLOCK,
            Compression::Bc6h => Format::BC6H_UFLOAT_BLOCK,
        };
        let wanted = if format == Format::BC6H_UFLOAT_BLOCK { Sample::F16 } else { Sample::U8 };
        let signed = is_data && wanted == Sample::U8 && range.is_some_and(|it| it.least < 0.0);
        let held = match (wanted, signed) {
            (Sample::F16, _) => LIGHT,
            (_, true) => -1.0..=1.0,
            (_, false) => 0.0..=1.0,
        };
        let warning = range.filter(|it| !it.is_within(&held)).map(|ValueRange { least, greatest }| {
            let name = options.encoding().name();
            let (start, end) = held.into_inner();
            format!("its values, from {least} to {greatest}, are clamped to {start} to {end} in {name}")
        });
        if (sample, wanted) != (Sample::U8, Sample::U8) {
            for level in &mut data.levels {
                level.bytes = convert(&level.bytes, sample, wanted, space, signed)?;
            }
            data.format = pixel::rgba_format(wanted, space);
        }
        Ok(Self::Unencoded(Unencoded { data, format, opaque, warning }))
    }
}

fn is_opaque(rgba: &[u8]) -> bool {
    // Without an early exit, so that it is vectorised.
    rgba.as_chunks::<4>().0.iter().fold(u8::MAX, |all, texel| all & texel[3]) == u8::MAX
}

/// Changes the type of RGBA texels, and leaves none of their values negative or infinite. With
/// `signed`, −1 to 1 becomes 0 to 1 in all but alpha.
fn convert(
    bytes: &[u8],
    from: Sample,
    to: Sample,
    space: ColorSpace,
    signed: bool,
) -> Result<Vec<u8>> {
    let [from_size, to_size] = [from, to].map(|sample| Layout::rgba(sample).bytes());
    let mut converted = zeroed((bytes.len() / from_size * to_size) as u64)?;
    let is_encoded = from == Sample::U8 && space == ColorSpace::Srgb;
    let mut run = [[0.0; 4]; 64];
    for (bytes, out) in bytes.chunks(64 * from_size).zip(converted.chunks_mut(64 * to_size)) {
        for (texel, values) in run.iter_mut().zip(pixel::stored_values(bytes, from)) {
            *texel = values;
            if signed {
                texel[..3].iter_mut().for_each(|value| *value = *value * 0.5 + 0.5);
            }
            *texel = texel.map(|value| if value > 0.0 { value } else { 0.0 });
            if is_encoded {
                texel[..3].iter_mut().for_each(|value| *value = srgb::decode(*value));
            }
        }
        pixel::pack(&run, to, space, out);
    }
    Ok(converted)
}

impl Unencoded {
    /// The block format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether every alpha is 1.
    pub fn is_opaque(&self) -> bool {
        self.opaque
    }

    /// What to tell the user if the format that was named cannot hold the range of its floats.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// The bytes of a texel in a strip: RGBA of half floats for BC6H, and of bytes for the rest.
    pub fn texel_bytes(&self) -> usize {
        if self.format == Format::BC6H_UFLOAT_BLOCK { 8 } else { 4 }
    }

    /// The bytes of an encoded block.
    pub fn block_bytes(&self) -> usize {
        Texels::named(self.format).expect("the format is known").0.coding.block().1
    }

    /// The blocks of all levels together.
    pub fn block_count(&self) -> usize {
        self.data.levels.iter().map(|level| self.blocks_of(level)).sum()
    }

    fn blocks_of(&self, level: &Level) -> usize {
        let [width, height, depth] = level.extent.map(|side| side as usize);
        width.div_ceil(4) * height.div_ceil(4) * depth * self.data.layers as usize
    }

    /// Writes these blocks side by side, as four rows of texels. Where a block reaches over the edge
    /// of its picture, the last column or row is repeated.
    ///
    /// # Panics
    /// If `strip` does not hold 16 texels for each block.
    pub fn gather(&self, blocks: Range<usize>, strip: &mut [u8]) {
        let texel = self.texel_bytes();
        assert_eq!(strip.len(), blocks.len() * 16 * texel, "the length of the strip");
        let strip_pitch = strip.len() / 4;
        let mut level_start = 0;
        for level in &self.data.levels {
            let [width, height, _] = level.extent.map(|side| side as usize);
            let across = width.div_ceil(4);
            let down = height.div_ceil(4);
            let level_end = level_start + self.blocks_of(level);
            let end = blocks.end.min(level_end);
            let mut block = blocks.start.max(level_start);
            // One run of blocks within a row at a time.
            while block < end {
                let column = (block - level_start) % across;
                let row = (block - level_start) / across;
                let count = (across - column).min(end - block);
                for y in 0..4 {
                    let line = row / down * height + (row % down * 4 + y).min(height - 1);
                    let line = &level.bytes[line * width * texel..][..width * texel];
                    let from =
                        &line[column * 4 * texel..line.len().min((column + count) * 4 * texel)];
                    let at = y * strip_pitch + (block - blocks.start) * 4 * texel;
                    let (inside, beyond) =
                        strip[at..][..count * 4 * texel].split_at_mut(from.len());
                    inside.copy_from_slice(from);
                    let last = &line[line.len() - texel..];
                    beyond.chunks_exact_mut(texel).for_each(|to| to.copy_from_slice(last));
                }
                block += count;
            }
            level_start = level_end;
        }
    }

    /// The texture that consists of these encoded blocks.
    ///
    /// # Panics
    /// If they are not [all of them](Self::block_count).
    pub fn finish(&self, mut blocks: Vec<u8>) -> TextureData {
        assert_eq!(
            blocks.len(),
            self.block_count() * self.block_bytes(),
            "the length of all blocks"
        );
        let mut levels = Vec::new();
        for level in self.data.levels[1..].iter().rev() {
            levels
                .push(blocks.split_off(blocks.len() - self.blocks_of(level) * self.block_bytes()));
        }
        levels.push(blocks);
        levels.reverse();
        TextureData::new(self.format, self.data.shape, self.data.extent(), self.data.layers, levels)
    }
}

impl fmt::Debug for Unencoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Unencoded({:?} to {:?})", self.data.extent(), self.format)
    }
}

//! The header of a KTX2 file.

use ash::vk::Format;

use super::texels::Texels;
use super::unpack::{IDENTITY, ONE, Swizzle, ZERO};
use super::{Alpha, Compression, Container, Storage, basis, words};
use crate::input::Input;
use crate::orient::Orientation;
use crate::{Cause, ColorSpace, Limits, Result, Shape, mips};

// Colour models of the data format descriptor.
const ETC1S: u8 = 163;
const UASTC: u8 = 166;
const TRANSFER_SRGB: u8 = 2;

pub(crate) fn header(input: &mut Input, limits: &Limits) -> Result<Container> {
    let [_, _, _, format, _, width, height, depth, layers, faces, levels, scheme] = words(input)?;
    let [descriptor_at, _, pairs_at, pairs_len, ..] = words::<8>(input)?;
    if !matches!(faces, 1 | 6) {
        return Err(Cause::damaged(format!("a KTX2 file cannot have {faces} faces")));
    }
    let shape = Shape::of(faces == 6, layers > 0, depth > 0)?;
    let extent = [width, height.max(1), depth.max(1)];
    let layers = layers.max(1).saturating_mul(faces);
    limits.check_extent(extent, layers)?;
    let mut index = Vec::new();
    for _ in 0..levels.clamp(1, 33) {
        let mut long = || input.array().map(u64::from_le_bytes);
        index.push([long()?, long()?, long()?]);
    }

    let descriptor = input.range(descriptor_at.into(), 16)?;
    let [model, transfer, flags] = [12, 14, 15].map(|at| descriptor[at]);
    let format = Format::from_raw(format as i32);
    let ((texels, space), storage) = if format == Format::UNDEFINED
        && matches!(model, ETC1S | UASTC)
    {
        let space = if transfer == TRANSFER_SRGB { ColorSpace::Srgb } else { ColorSpace::Linear };
        ((Texels::RGBA8, Some(space)), Storage::Basis { file_len: input.len(), faces })
    } else {
        let compression = match scheme {
            0 => Compression::None,
            2 => Compression::Zstd,
            3 => Compression::Zlib,
            _ => return Err(Cause::unsupported(format!("KTX2 supercompression {scheme}"))),
        };
        let ranges = index.iter().map(|&[offset, len, _]| [offset, len]).collect();
        let unknown = || Cause::unsupported(format!("KTX2 in format {format:?}"));
        (Texels::named(format).ok_or_else(unknown)?, Storage::Levels { ranges, compression })
    };

    let pairs = input.range(pairs_at.into(), u64::from(pairs_len).min(1 << 19))?;
    // The format fixes how the faces of a cube lie.
    let directions = value(&pairs, b"KTXorientation\0").filter(|_| faces == 1).unwrap_or_default();
    let [mirror_x, mirror_y, mirror_z] = [(0, b'l'), (1, b'u'), (2, b'o')]
        .map(|(axis, letter)| directions.get(axis) == Some(&letter));
    let container = Container {
        texels,
        space,
        shape,
        extent,
        layers,
        levels: index.len() as u32,
        mirror_z: mirror_z && depth > 1,
        orientation: Orientation { mirror_x, mirror_y, transpose: false },
        swizzle: value(&pairs, b"KTXswizzle\0").and_then(swizzle).unwrap_or(IDENTITY),
        alpha: if flags & 1 != 0 { Alpha::Premultiplied } else { Alpha::Straight },
        storage,
    };
    container.check(limits)?;
    let transcoded = matches!(container.storage, Storage::Basis { .. });
    for (level, [offset, len, inflated]) in (0..).zip(index) {
        input.require(offset, len)?;
        let needed = match model {
            ETC1S if transcoded => continue,
            UASTC if transcoded => {
                basis::uastc_bytes(mips::extent(extent, level)) * u64::from(layers)
            }
            _ => container.level_bytes(level),
        };
        if needed != if scheme == 0 { len } else { inflated } {
            return Err(Cause::damaged(format!(
                "mip level {level} is not of the size it should be"
            )));
        }
    }
    if transcoded && (depth > 1 || model == ETC1S && scheme != 1) {
        return Err(Cause::unsupported("a Basis volume, or ETC1S without BasisLZ"));
    }
    Ok(container)
}

/// The value of a key, which is given with its terminator.
fn value<'a>(mut pairs: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    loop {
        let (len, rest) = pairs.split_first_chunk()?;
        let len = u32::from_le_bytes(*len) as usize;
        if let Some(value) = rest.get(..len)?.strip_prefix(key) {
            return Some(value);
        }
        pairs = rest.get(len.next_multiple_of(4)..)?;
    }
}

fn swizzle(letters: &[u8]) -> Option<Swizzle> {
    let [r, g, b, a] = letters.first_chunk()?.map(|letter| match letter {
        b'0' => Some(ZERO),
        b'1' => Some(ONE),
        _ => b"rgba".iter().position(|&channel| channel == letter).map(|index| index as u8),
    });
    Some([r?, g?, b?, a?])
}

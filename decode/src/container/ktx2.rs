//! The header of a KTX2 file.
//!
//! The ktx2 crate parses it piece by piece, since its `Reader` wants the whole file in memory.

use ash::vk::Format;
use ktx2::dfd::{Basic, BlockHeader, DataFormatFlags};
use ktx2::{
    ColorModel, KeyValueDataIterator, LevelIndex, SupercompressionScheme, TransferFunction,
};

use super::texels::Texels;
use super::unpack::{IDENTITY, ONE, Swizzle, ZERO};
use super::{Alpha, Compression, Container, Storage, basis};
use crate::input::Input;
use crate::orient::Orientation;
use crate::{Cause, ColorSpace, Limits, Result, Shape, mips};

/// Keys past this are not looked at.
const MOST_METADATA: u32 = 1 << 19;

pub(crate) fn header(input: &mut Input, limits: &Limits) -> Result<Container> {
    let header = ktx2::Header::from_bytes(&input.array()?).map_err(Cause::damaged)?;
    let faces = header.face_count;
    let depth = header.pixel_depth;
    let scheme = header.supercompression_scheme;
    if !matches!(faces, 1 | 6) {
        return Err(Cause::damaged(format!("a KTX2 file cannot have {faces} faces")));
    }
    let shape = Shape::of(faces == 6, header.layer_count > 0, depth > 0)?;
    let extent = [header.pixel_width, header.pixel_height.max(1), depth.max(1)];
    let layers = header.layer_count.max(1).saturating_mul(faces);
    limits.check_extent(extent, layers)?;
    let mut index = Vec::new();
    for _ in 0..header.level_count.clamp(1, 33) {
        index.push(LevelIndex::from_bytes(&input.array()?));
    }

    let descriptor = descriptor(input, header.index.dfd_byte_offset)?;
    let model = descriptor.color_model;
    let format = Format::from_raw(header.format.map_or(0, |format| format.value() as i32));
    let transcoded =
        header.format.is_none() && matches!(model, Some(ColorModel::ETC1S | ColorModel::UASTC));
    let ((texels, space), storage) = if transcoded {
        let is_srgb = descriptor.transfer_function == Some(TransferFunction::SRGB);
        let space = if is_srgb { ColorSpace::Srgb } else { ColorSpace::Linear };
        ((Texels::RGBA8, Some(space)), Storage::Basis { file_len: input.len(), faces })
    } else {
        let compression = match scheme {
            None => Compression::None,
            Some(SupercompressionScheme::Zstandard) => Compression::Zstd,
            Some(SupercompressionScheme::ZLIB) => Compression::Zlib,
            Some(other) => return Err(Cause::unsupported(format!("KTX2 packed with {other:?}"))),
        };
        let ranges = index.iter().map(|level| [level.byte_offset, level.byte_length]).collect();
        let unknown = || Cause::unsupported(format!("KTX2 in format {format:?}"));
        (Texels::named(format).ok_or_else(unknown)?, Storage::Levels { ranges, compression })
    };

    let pairs_len = header.index.kvd_byte_length.min(MOST_METADATA);
    let pairs = input.range(header.index.kvd_byte_offset.into(), pairs_len.into())?;
    let value = |key| KeyValueDataIterator::new(&pairs).find(|pair| pair.0 == key).map(|it| it.1);
    // The format fixes how the faces of a cube lie.
    let directions = value("KTXorientation").filter(|_| faces == 1).unwrap_or_default();
    let [mirror_x, mirror_y, mirror_z] = [(0, b'l'), (1, b'u'), (2, b'o')]
        .map(|(axis, letter)| directions.get(axis) == Some(&letter));
    let premultiplied = descriptor.flags.contains(DataFormatFlags::ALPHA_PREMULTIPLIED);
    let container = Container {
        texels,
        space,
        shape,
        extent,
        layers,
        levels: index.len() as u32,
        mirror_z: mirror_z && depth > 1,
        orientation: Orientation { mirror_x, mirror_y, transpose: false },
        swizzle: value("KTXswizzle").and_then(swizzle).unwrap_or(IDENTITY),
        alpha: if premultiplied { Alpha::Premultiplied } else { Alpha::Straight },
        storage,
    };
    container.check(limits)?;
    for (level, stored) in (0..).zip(index) {
        input.require(stored.byte_offset, stored.byte_length)?;
        let needed = match model {
            Some(ColorModel::ETC1S) if transcoded => continue,
            Some(ColorModel::UASTC) if transcoded => {
                basis::uastc_bytes(mips::extent(extent, level)) * u64::from(layers)
            }
            _ => container.level_bytes(level),
        };
        if needed != scheme.map_or(stored.byte_length, |_| stored.uncompressed_byte_length) {
            return Err(Cause::damaged(format!(
                "mip level {level} is not of the size it should be"
            )));
        }
    }
    let is_basis_lz = scheme == Some(SupercompressionScheme::BasisLZ);
    if transcoded && (depth > 1 || model == Some(ColorModel::ETC1S) && !is_basis_lz) {
        return Err(Cause::unsupported("a Basis volume, or ETC1S without BasisLZ"));
    }
    Ok(container)
}

/// The colour model, transfer function and flags of the data format descriptor. The rest repeats
/// what the format says, and ktx2 0.5 panics on a block dimension of 255, so it is left as zeros.
fn descriptor(input: &mut Input, offset: u32) -> Result<Basic> {
    let start = u64::from(offset) + (size_of::<u32>() + BlockHeader::LENGTH) as u64;
    let mut fields = [0; Basic::FIXED_LENGTH];
    fields[..4].copy_from_slice(&input.range(start, 4)?);
    Basic::parse(&fields).map_err(Cause::damaged)
}

fn swizzle(letters: &[u8]) -> Option<Swizzle> {
    let [r, g, b, a] = letters.first_chunk()?.map(|letter| match letter {
        b'0' => Some(ZERO),
        b'1' => Some(ONE),
        _ => b"rgba".iter().position(|&channel| channel == letter).map(|index| index as u8),
    });
    Some([r?, g?, b?, a?])
}

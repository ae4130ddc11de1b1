//! Basis Universal: the header of its own container, and transcoding from that or from KTX2.

use ash::vk::Format;

use super::texels::{Coding, Texels};
use super::unpack::IDENTITY;
use super::{Alpha, Container, Storage};
use crate::input::Input;
use crate::orient::Orientation;
use crate::{Cause, ColorSpace, Limits, Result, Shape};

const SLICE_LEN: u64 = 23;
const FLIPPED: u32 = 2;
const SRGB: u32 = 16;

fn number(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |n, &byte| n << 8 | u32::from(byte))
}

pub(crate) fn header(input: &mut Input, limits: &Limits) -> Result<Container> {
    let head = input.array::<77>()?;
    let [data_len, slices, images, coding, flags, kind, slices_at] =
        [8..12, 14..17, 17..20, 20..21, 21..23, 23..24, 65..69].map(|field| number(&head[field]));
    if coding > 1 {
        return Err(Cause::unsupported("a Basis file that is neither ETC1S nor UASTC"));
    }
    // Loose pictures may differ in size and frames of a film depend on each other: the first is taken.
    let (shape, layers) = match kind {
        1 | 4 => (Shape::Array, images.max(1)),
        2 if images >= 6 => (Shape::of(true, images > 6, false)?, images / 6 * 6),
        _ => (Shape::Flat, 1),
    };
    let table = input.range(slices_at.into(), u64::from(slices) * SLICE_LEN)?;
    // Each slice as its picture, level and size.
    let slices = table.chunks_exact(SLICE_LEN as usize);
    let slices = slices.map(|slice| [0..3, 3..4, 5..7, 7..9].map(|field| number(&slice[field])));
    let mut used = slices.filter(|&[image, ..]| image < layers);
    let [_, _, width, height] = used.clone().next().unwrap_or_default();
    let container = Container {
        texels: Texels::RGBA8,
        // Older encoders never set the flag, so its absence says nothing.
        space: (flags & SRGB != 0).then_some(ColorSpace::Srgb),
        shape,
        extent: [width, height, 1],
        layers,
        levels: used.clone().map(|[_, level, ..]| level + 1).fold(1, u32::max),
        mirror_z: false,
        orientation: Orientation { mirror_y: flags & FLIPPED != 0, ..Default::default() },
        swizzle: IDENTITY,
        alpha: Alpha::Straight,
        storage: Storage::Basis { file_len: input.len(), faces: 1 },
    };
    container.check(limits)?;
    input.require(head.len() as u64, data_len.into())?;
    if used.any(|[_, level, w, h]| [w, h, 1] != crate::mips::extent(container.extent, level)) {
        return Err(Cause::damaged("the pictures of the Basis file differ in size"));
    }
    // The transcoder believes a slice's count of blocks, and panics if it is wrong.
    let covered = |slice: &[u8]| {
        [5, 7]
            .iter()
            .all(|&at| number(&slice[at..][..2]).div_ceil(4) == number(&slice[at + 4..][..2]))
    };
    if !table.chunks_exact(SLICE_LEN as usize).all(covered) {
        return Err(Cause::damaged("a Basis slice has the wrong number of blocks"));
    }
    Ok(container)
}

/// UASTC has blocks of the same size as BC7.
pub(super) fn uastc_bytes(extent: [u32; 3]) -> u64 {
    Coding::Bc7.bytes(extent)
}

/// The compressed formats that can be transcoded to, best first.
pub(super) fn targets() -> impl Iterator<Item = Texels> {
    [Format::BC7_UNORM_BLOCK, Format::ASTC_4X4_UNORM_BLOCK, Format::ETC2_R8G8B8A8_UNORM_BLOCK]
        .into_iter()
        .filter_map(|format| Some(Texels::named(format)?.0))
}

/// Transcodes pictures of one level, each given as its layer and face, to RGBA8 or a target.
#[cfg(feature = "basis")]
pub(super) fn transcode(
    file: &[u8],
    level: u32,
    mut images: impl Iterator<Item = [u32; 2]>,
    texels: Texels,
    deliver: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    use basisu::{DecodeFlags, Error, TargetFormat, Transcoder};

    let cause = |error| match error {
        Error::Truncated => Cause::Truncated,
        Error::InvalidData | Error::InvalidImageOrLevel => Cause::damaged("bad Basis data"),
        error => Cause::unsupported(format!("Basis: {error:?}")),
    };
    let target = match texels.format(ColorSpace::Linear) {
        Some(Format::BC7_UNORM_BLOCK) => TargetFormat::Bc7Rgba,
        Some(Format::ASTC_4X4_UNORM_BLOCK) => TargetFormat::Astc4x4Rgba,
        Some(Format::ETC2_R8G8B8A8_UNORM_BLOCK) => TargetFormat::Etc2Rgba,
        _ => TargetFormat::Rgba32,
    };
    let transcoder = Transcoder::new(file).map_err(cause)?;
    images.try_for_each(|[layer, face]| {
        let bytes = transcoder.transcode_image(level, layer, face, target, DecodeFlags::NONE);
        deliver(&bytes.map_err(cause)?)
    })
}

#[cfg(not(feature = "basis"))]
pub(super) fn transcode(
    _file: &[u8],
    _level: u32,
    _images: impl Iterator<Item = [u32; 2]>,
    _texels: Texels,
    _deliver: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    Err(Cause::unsupported("Basis Universal textures need the `basis` feature"))
}

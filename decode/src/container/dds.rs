//! The header of a DDS file, in its legacy and DX10 forms.
//!
//! The ddsfile crate (0.6) cannot stand in for this. It drops the channel masks of luminance and
//! signed formats, the bit count of alpha-only and signed ones, and a mip count or depth whose flag
//! the writer forgot.

use std::io::Read;

use ash::vk::Format;

use super::texels::{Coding, Texels};
use super::unpack::IDENTITY;
use super::{Alpha, Container, Storage};
use crate::input::Input;
use crate::orient::Orientation;
use crate::{Cause, ColorSpace, Limits, Result, Shape, mips};

// Flags of the pixel format.
const HAS_ALPHA: u32 = 0x1 | 0x2;
const FOUR_CC: u32 = 0x4;
const PALETTE_OR_YUV: u32 = 0x20 | 0x200;
const LUMINANCE: u32 = 0x2_0000;
const SIGNED: u32 = 0x8_0000;
// The second word of capabilities.
const CUBE: u32 = 0x200;
const FACES: u32 = 0xfc00;
const VOLUME: u32 = 0x20_0000;

pub(super) const GREY_AND_ALPHA: [u64; 4] = [0xff, 0xff, 0xff, 0xff00];

pub(crate) fn header(input: &mut Input, limits: &Limits) -> Result<Container> {
    let [_, _, _, height, width, _, depth, levels, ..] = words::<19>(input)?;
    let [_, flags, code, bits, r, g, b, a, _, caps, ..] = words::<13>(input)?;
    let code = (flags & FOUR_CC != 0).then_some(code.to_le_bytes());
    let extended = code == Some(*b"DX10");
    let ((texels, space), alpha, shape, layers) = if extended {
        let [format, dimension, misc, count, alpha] = words(input)?;
        let cube = misc & 4 != 0;
        let count = count.max(1);
        let alpha = match alpha & 7 {
            2 => Alpha::Premultiplied,
            3 => Alpha::Opaque,
            4 => Alpha::Other,
            _ => Alpha::Straight,
        };
        let unknown = || Cause::unsupported(format!("DDS in DXGI format {format}"));
        let shape = Shape::of(cube, count > 1, dimension == 4)?;
        let layers = count.saturating_mul(if cube { 6 } else { 1 });
        let (texels, space) = dxgi(format).ok_or_else(unknown)?;
        // Most writers put colour in `UNORM` formats, so only `SRGB` declares anything.
        let space = space.filter(|&space| space == ColorSpace::Srgb).or(texels.implied_space());
        ((texels, space), alpha, shape, layers)
    } else {
        let texels = code.map_or_else(|| masked(flags, bits, [r, g, b, a]), four_cc)?;
        let premultiplied = matches!(code.as_ref(), Some(b"DXT2" | b"DXT4"));
        // A cube that lacks faces becomes an array of those it has.
        let faces = if caps & CUBE != 0 { (caps & FACES).count_ones().max(1) } else { 1 };
        let shape = Shape::of(faces == 6, (2..6).contains(&faces), caps & VOLUME != 0)?;
        (
            (texels, None),
            if premultiplied { Alpha::Premultiplied } else { Alpha::Straight },
            shape,
            faces,
        )
    };
    let extent = [width, height, if shape == Shape::Volume { depth.max(1) } else { 1 }];
    let start = if extended { 148 } else { 128 };
    let mut container = Container {
        texels,
        space,
        shape,
        extent,
        layers,
        levels: 1,
        mirror_z: false,
        orientation: Orientation::default(),
        swizzle: IDENTITY,
        alpha,
        storage: Storage::Layers { start, stride: 0 },
    };
    container.check(limits)?;
    let stored = stored_levels(&container, levels.clamp(1, 32), input.len() - start)?;
    // Some writers carry on past one texel.
    container.levels = stored.min(mips::count(extent));
    container.storage = Storage::Layers { start, stride: stride(&container, stored) };
    Ok(container)
}

/// The bytes of a layer with this many levels.
fn stride(container: &Container, levels: u32) -> u64 {
    (0..levels).map(|level| container.layer_bytes(level)).sum()
}

/// How many levels each layer has in `len` bytes. Writers miscount them, and leave out small ones.
fn stored_levels(container: &Container, claimed: u32, len: u64) -> Result<u32> {
    let needs = |levels: u32| stride(container, levels) * u64::from(container.layers);
    let found = match container.layers {
        1 => (1..=claimed).rfind(|&levels| needs(levels) <= len),
        // A wrong count would shift every layer but the first, so only an exact fit overrules it.
        _ => (1..=32)
            .find(|&levels| needs(levels) == len)
            .or((needs(claimed) <= len).then_some(claimed)),
    };
    found.ok_or(Cause::Truncated)
}

/// Little-endian words from the input.
fn words<const N: usize>(input: &mut Input) -> Result<[u32; N]> {
    let mut words = [0u32; N];
    input.read_exact(bytemuck::cast_slice_mut(&mut words))?;
    Ok(words.map(u32::from_le))
}

fn masked(flags: u32, bits: u32, [r, g, b, a]: [u32; 4]) -> Result<Texels> {
    let a = if flags & (HAS_ALPHA | SIGNED) != 0 { a } else { 0 };
    let masks = if flags & LUMINANCE != 0 { [r, r, r, a] } else { [r, g, b, a] }.map(u64::from);
    if flags & PALETTE_OR_YUV != 0 || !matches!(bits, 8 | 16 | 24 | 32) {
        return Err(Cause::unsupported(format!("DDS of {bits} bits with format flags {flags:#x}")));
    }
    let masks = match masks.map(|mask| mask & ((1 << bits) - 1)) {
        // Pillow puts the masks of luminance and its alpha outside the texel.
        [0, ..] if flags & LUMINANCE != 0 && bits == 8 => [0xff, 0xff, 0xff, 0],
        [.., 0] if flags & LUMINANCE != 0 && bits == 16 && a != 0 => GREY_AND_ALPHA,
        masks => masks,
    };
    if masks == [0; 4] {
        return Err(Cause::damaged("the DDS header names no channel"));
    }
    Ok(Texels::coded(Coding::Fields {
        bytes: (bits / 8) as u8,
        masks,
        signed: flags & SIGNED != 0,
    }))
}

fn four_cc(code: [u8; 4]) -> Result<Texels> {
    // As DXGI numbers. Codes that are no text are Direct3D 9's own numbers.
    let number = match &code {
        b"DXT1" => 71,
        b"DXT2" | b"DXT3" => 74,
        b"DXT4" | b"DXT5" => 77,
        b"ATI1" | b"BC4U" => 80,
        b"BC4S" => 81,
        b"ATI2" | b"BC5U" => 83,
        b"BC5S" => 84,
        [36, 0, 0, 0] => 11,
        [110, 0, 0, 0] => 13,
        [111, 0, 0, 0] => 54,
        [112, 0, 0, 0] => 34,
        [113, 0, 0, 0] => 10,
        [114, 0, 0, 0] => 41,
        [115, 0, 0, 0] => 16,
        [116, 0, 0, 0] => 2,
        _ => 0,
    };
    let unknown = || Cause::unsupported(format!("DDS in format `{}`", code.escape_ascii()));
    Ok(dxgi(number).ok_or_else(unknown)?.0)
}

fn dxgi(number: u32) -> Option<(Texels, Option<ColorSpace>)> {
    let unnamed = |bytes, masks, space| {
        Some((Texels::coded(Coding::Fields { bytes, masks, signed: false }), space))
    };
    let bgrx = [0xff_0000, 0xff00, 0xff, 0];
    let format = match number {
        2 => Format::R32G32B32A32_SFLOAT,
        6 => Format::R32G32B32_SFLOAT,
        10 => Format::R16G16B16A16_SFLOAT,
        11 => Format::R16G16B16A16_UNORM,
        13 => Format::R16G16B16A16_SNORM,
        16 => Format::R32G32_SFLOAT,
        24 => Format::A2B10G10R10_UNORM_PACK32,
        26 => Format::B10G11R11_UFLOAT_PACK32,
        28 => Format::R8G8B8A8_UNORM,
        29 => Format::R8G8B8A8_SRGB,
        31 => Format::R8G8B8A8_SNORM,
        34 => Format::R16G16_SFLOAT,
        35 => Format::R16G16_UNORM,
        37 => Format::R16G16_SNORM,
        41 => Format::R32_SFLOAT,
        49 => Format::R8G8_UNORM,
        51 => Format::R8G8_SNORM,
        54 => Format::R16_SFLOAT,
        56 => Format::R16_UNORM,
        58 => Format::R16_SNORM,
        61 => Format::R8_UNORM,
        63 => Format::R8_SNORM,
        65 => return unnamed(1, [0, 0, 0, 0xff], Some(ColorSpace::Linear)),
        67 => Format::E5B9G9R9_UFLOAT_PACK32,
        71 => Format::BC1_RGBA_UNORM_BLOCK,
        72 => Format::BC1_RGBA_SRGB_BLOCK,
        74 => Format::BC2_UNORM_BLOCK,
        75 => Format::BC2_SRGB_BLOCK,
        77 => Format::BC3_UNORM_BLOCK,
        78 => Format::BC3_SRGB_BLOCK,
        80 => Format::BC4_UNORM_BLOCK,
        81 => Format::BC4_SNORM_BLOCK,
        83 => Format::BC5_UNORM_BLOCK,
        84 => Format::BC5_SNORM_BLOCK,
        85 => Format::R5G6B5_UNORM_PACK16,
        86 => Format::A1R5G5B5_UNORM_PACK16,
        87 => Format::B8G8R8A8_UNORM,
        88 => return unnamed(4, bgrx, Some(ColorSpace::Linear)),
        91 => Format::B8G8R8A8_SRGB,
        93 => return unnamed(4, bgrx, Some(ColorSpace::Srgb)),
        95 => Format::BC6H_UFLOAT_BLOCK,
        96 => Format::BC6H_SFLOAT_BLOCK,
        98 => Format::BC7_UNORM_BLOCK,
        99 => Format::BC7_SRGB_BLOCK,
        115 => return unnamed(2, [0xf00, 0xf0, 0xf, 0xf000], Some(ColorSpace::Linear)),
        // A typeless format comes just before its plainest form, and declares nothing.
        27 | 70 | 73 | 76 | 79 | 82 | 90 | 92 | 94 | 97 => {
            return Some((dxgi(number + 1)?.0, None));
        }
        _ => return None,
    };
    Texels::named(format)
}

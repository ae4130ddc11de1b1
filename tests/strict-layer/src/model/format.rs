//! The sizes of texel blocks, from the format compatibility table of the Vulkan specification.

use ash::vk::{self, Format as F, ImageAspectFlags as Aspect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) bytes: u32,
    pub(crate) width: u32,
    pub(crate) height: u32,
}

/// The last format of each run of core formats with one block size.
const PLAIN: [(F, u32); 20] = [
    (F::R4G4_UNORM_PACK8, 1),
    (F::A1R5G5B5_UNORM_PACK16, 2),
    (F::R8_SRGB, 1),
    (F::R8G8_SRGB, 2),
    (F::B8G8R8_SRGB, 3),
    (F::A2B10G10R10_SINT_PACK32, 4),
    (F::R16_SFLOAT, 2),
    (F::R16G16_SFLOAT, 4),
    (F::R16G16B16_SFLOAT, 6),
    (F::R16G16B16A16_SFLOAT, 8),
    (F::R32_SFLOAT, 4),
    (F::R32G32_SFLOAT, 8),
    (F::R32G32B32_SFLOAT, 12),
    (F::R32G32B32A32_SFLOAT, 16),
    (F::R64_SFLOAT, 8),
    (F::R64G64_SFLOAT, 16),
    (F::R64G64B64_SFLOAT, 24),
    (F::R64G64B64A64_SFLOAT, 32),
    (F::E5B9G9R9_UFLOAT_PACK32, 4),
    (F::D32_SFLOAT_S8_UINT, 4),
];

/// The same for the formats with blocks of 4×4.
const COMPRESSED: [(F, u32); 8] = [
    (F::BC1_RGBA_SRGB_BLOCK, 8),
    (F::BC3_SRGB_BLOCK, 16),
    (F::BC4_SNORM_BLOCK, 8),
    (F::BC7_SRGB_BLOCK, 16),
    (F::ETC2_R8G8B8A1_SRGB_BLOCK, 8),
    (F::ETC2_R8G8B8A8_SRGB_BLOCK, 16),
    (F::EAC_R11_SNORM_BLOCK, 8),
    (F::EAC_R11G11_SNORM_BLOCK, 16),
];

const ASTC_WIDTHS: [u32; 14] = [4, 5, 5, 6, 6, 8, 8, 8, 10, 10, 10, 10, 12, 12];
const ASTC_HEIGHTS: [u32; 14] = [4, 4, 5, 5, 6, 5, 6, 8, 5, 6, 8, 10, 10, 12];

impl Block {
    /// The block of one aspect as it lies in a buffer. `None` for YCbCr and vendors' formats.
    pub(crate) fn of(format: F, aspect: Aspect) -> Option<Self> {
        let square = |bytes, side| Self { bytes, width: side, height: side };
        let run =
            |runs: &[(F, u32)]| runs.iter().find(|(last, _)| format <= *last).map(|run| run.1);
        let astc = |first: F, variants: i32| {
            let index =
                usize::try_from((format.as_raw() - first.as_raw()).div_euclid(variants)).ok()?;
            Some(Self { bytes: 16, width: *ASTC_WIDTHS.get(index)?, height: ASTC_HEIGHTS[index] })
        };
        match format {
            F::UNDEFINED => None,
            _ if aspect == Aspect::STENCIL => Some(square(1, 1)),
            F::A8_UNORM_KHR => Some(square(1, 1)),
            F::D16_UNORM
            | F::D16_UNORM_S8_UINT
            | F::A4R4G4B4_UNORM_PACK16
            | F::A4B4G4R4_UNORM_PACK16
            | F::A1B5G5R5_UNORM_PACK16_KHR => Some(square(2, 1)),
            _ => run(&PLAIN)
                .map(|bytes| square(bytes, 1))
                .or_else(|| run(&COMPRESSED).map(|bytes| square(bytes, 4)))
                .or_else(|| astc(F::ASTC_4X4_UNORM_BLOCK, 2))
                .or_else(|| astc(F::ASTC_4X4_SFLOAT_BLOCK, 1)),
        }
    }
}

pub(crate) fn aspects_of(format: vk::Format) -> Aspect {
    match format {
        F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => Aspect::DEPTH,
        F::S8_UINT => Aspect::STENCIL,
        F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => {
            Aspect::DEPTH | Aspect::STENCIL
        }
        _ => Aspect::COLOR,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The name of a plain format lists the bits of its components, and an ASTC one's its block.
    #[test]
    fn sizes_agree_with_the_names_of_the_formats() {
        let numbers = |text: &str| -> Vec<u32> {
            text.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect()
        };
        for format in (1..=F::ASTC_12X12_SRGB_BLOCK.as_raw()).map(F::from_raw) {
            let name = format!("{format:?}");
            let block = Block::of(format, Aspect::COLOR).unwrap();
            if format <= F::E5B9G9R9_UFLOAT_PACK32 {
                let bits: u32 = numbers(name.split('_').next().unwrap()).iter().sum();
                assert_eq!(block.bytes * 8, bits, "{name}");
            } else if name.starts_with("ASTC") {
                assert_eq!(numbers(&name), [block.width, block.height], "{name}");
            }
        }
        assert_eq!(Block::of(F::G8_B8R8_2PLANE_420_UNORM, Aspect::PLANE_0), None);
    }
}

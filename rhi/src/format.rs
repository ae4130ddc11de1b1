//! What a `vk::Format` is made of.

use ash::vk::{self, Format as F, ImageAspectFlags as Aspects};

/// The unit in which a format is stored: one texel, or one block of a compressed format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Bytes in one block.
    pub bytes: u32,
    /// Width in texels.
    pub width: u32,
    /// Height in texels.
    pub height: u32,
}

/// The last format of each run of equal texel size, in the order of the Vulkan 1.0 enumeration.
const TEXEL_BYTES: [(F, u32); 22] = [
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
    (F::D16_UNORM, 2),
    (F::D32_SFLOAT, 4),
    (F::S8_UINT, 1),
];

/// The same for the formats of 4×4 blocks: BC, ETC2 and EAC.
const BLOCK_BYTES: [(F, u32); 8] = [
    (F::BC1_RGBA_SRGB_BLOCK, 8),
    (F::BC3_SRGB_BLOCK, 16),
    (F::BC4_SNORM_BLOCK, 8),
    (F::BC7_SRGB_BLOCK, 16),
    (F::ETC2_R8G8B8A1_SRGB_BLOCK, 8),
    (F::ETC2_R8G8B8A8_SRGB_BLOCK, 16),
    (F::EAC_R11_SNORM_BLOCK, 8),
    (F::EAC_R11G11_SNORM_BLOCK, 16),
];

#[rustfmt::skip]
const ASTC_SIZES: [(u32, u32); 14] = [
    (4, 4), (5, 4), (5, 5), (6, 5), (6, 6), (8, 5), (8, 6),
    (8, 8), (10, 5), (10, 6), (10, 8), (10, 10), (12, 10), (12, 12),
];

impl Block {
    /// The block of a Vulkan 1.0 format; for depth with stencil, that of the depth aspect.
    /// `None` for `UNDEFINED` and for formats of extensions, such as the multi-planar ones.
    pub fn of(format: vk::Format) -> Option<Self> {
        let find = |table: &[(F, u32)], side| {
            let &(_, bytes) = table.iter().find(|(last, _)| format <= *last)?;
            Some(Self { bytes, width: side, height: side })
        };
        match format {
            _ if format <= F::UNDEFINED => None,
            F::D16_UNORM_S8_UINT => Self::of(F::D16_UNORM),
            F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => Self::of(F::D32_SFLOAT),
            _ => find(&TEXEL_BYTES, 1).or_else(|| find(&BLOCK_BYTES, 4)).or_else(|| {
                let index = (format.as_raw() - F::ASTC_4X4_UNORM_BLOCK.as_raw()) as usize / 2;
                ASTC_SIZES.get(index).map(|&(width, height)| Self { bytes: 16, width, height })
            }),
        }
    }

    /// Bytes of one tightly packed layer of this extent, in whole blocks.
    pub fn size_of(self, [width, height, depth]: [u32; 3]) -> u64 {
        (u64::from(width.div_ceil(self.width)) * u64::from(height.div_ceil(self.height)))
            .saturating_mul(u64::from(depth) * u64::from(self.bytes))
    }

    /// A buffer offset that every queue accepts for copies: a multiple of the block and of 4.
    pub fn copy_alignment(self) -> u64 {
        u64::from(self.bytes << (2 - self.bytes.trailing_zeros().min(2)))
    }

    /// Whether a block holds more than one texel.
    pub fn is_compressed(self) -> bool {
        self.width > 1
    }
}

/// What the address of a vertex attribute must be a multiple of: the size of one component, or of
/// the whole if it is packed.
pub(crate) fn vertex_alignment(format: F) -> usize {
    const RUNS: [(F, usize); 7] = [
        (F::R4G4_UNORM_PACK8, 1),
        (F::A1R5G5B5_UNORM_PACK16, 2),
        (F::B8G8R8A8_SRGB, 1),
        (F::A2B10G10R10_SINT_PACK32, 4),
        (F::R16G16B16A16_SFLOAT, 2),
        (F::R32G32B32A32_SFLOAT, 4),
        (F::R64G64B64A64_SFLOAT, 8),
    ];
    RUNS.iter().find(|(last, _)| format <= *last).map_or(4, |(_, bytes)| *bytes)
}

/// The sizes of an uncompressed format's components, as its name spells them: `8888` for RGBA8.
pub(crate) fn component_bits(format: F) -> String {
    format!("{format:?}").chars().take_while(|c| *c != '_').filter(char::is_ascii_digit).collect()
}

pub(crate) fn aspects(format: F) -> Aspects {
    match format {
        F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => Aspects::DEPTH,
        F::S8_UINT => Aspects::STENCIL,
        F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => {
            Aspects::DEPTH | Aspects::STENCIL
        }
        _ => Aspects::COLOR,
    }
}

/// The kind of number that a shader sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// Floating point, which normalised and depth formats give too.
    Float,
    /// An unsigned integer.
    Unsigned,
    /// A signed integer.
    Signed,
}

impl Numeric {
    /// That of a format; for depth with stencil, that of the depth aspect.
    pub fn of(format: F) -> Self {
        // Each group of the enumeration repeats with a period, and its SINT follows its UINT.
        const GROUPS: [(F, F, i32); 4] = [
            (F::R8_UINT, F::A8B8G8R8_SINT_PACK32, 7),
            (F::A2R10G10B10_UINT_PACK32, F::A2B10G10R10_SINT_PACK32, 6),
            (F::R16_UINT, F::R16G16B16A16_SINT, 7),
            (F::R32_UINT, F::R64G64B64A64_SINT, 3),
        ];
        let group = GROUPS.iter().find(|(first, last, _)| (*first..=*last).contains(&format));
        match group.map(|(first, _, period)| (format.as_raw() - first.as_raw()) % period) {
            Some(0) => Self::Unsigned,
            Some(1) => Self::Signed,
            _ if format == F::S8_UINT => Self::Unsigned,
            _ => Self::Float,
        }
    }
}

/// The kind of an image in words, for messages.
pub(crate) fn kind_name(kind: vk::ImageType) -> &'static str {
    match kind {
        vk::ImageType::TYPE_1D => "1D",
        vk::ImageType::TYPE_2D => "2D",
        _ => "3D",
    }
}

/// Numbers of samples as a list, for messages.
pub(crate) fn sample_counts(counts: vk::SampleCountFlags) -> String {
    let offered = (0..7).map(|bit| 1 << bit).filter(|count| counts.as_raw() & count != 0);
    Vec::from_iter(offered.map(|count: u32| count.to_string())).join(", ")
}

/// Aspects in words, for messages.
pub(crate) fn aspect_names(aspects: vk::ImageAspectFlags) -> String {
    type Aspects = vk::ImageAspectFlags;
    match aspects {
        Aspects::COLOR => "colour".into(),
        Aspects::DEPTH => "depth".into(),
        Aspects::STENCIL => "stencil".into(),
        _ if aspects == Aspects::DEPTH | Aspects::STENCIL => "depth and stencil".into(),
        _ if aspects.is_empty() => "no aspect".into(),
        _ => format!("{aspects:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tables lean on the order of the enumeration; the names are an independent source.
    #[test]
    fn tables_agree_with_the_names_of_the_formats() {
        for format in (1..=F::ASTC_12X12_SRGB_BLOCK.as_raw()).map(F::from_raw) {
            let name = format!("{format:?}");
            let block = Block::of(format).unwrap();
            let numbers = |text: &str| -> Vec<u32> {
                text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect()
            };
            assert_eq!(block.is_compressed(), name.ends_with("BLOCK"), "{name}");
            if name.starts_with("ASTC") {
                assert_eq!(numbers(&name), [block.width, block.height], "{name}");
            } else if !block.is_compressed() && aspects(format) == Aspects::COLOR {
                let bits: u32 = numbers(name.split('_').next().unwrap()).iter().sum();
                assert_eq!(block.bytes * 8, bits, "{name}");
                let unit = if name.contains("PACK") { bits } else { numbers(&name)[0] };
                assert_eq!(vertex_alignment(format) * 8, unit as usize, "{name}");
                let numeric = Numeric::of(format);
                assert_eq!(numeric == Numeric::Unsigned, name.contains("_UINT"), "{name}");
                assert_eq!(numeric == Numeric::Signed, name.contains("_SINT"), "{name}");
            }
        }
        assert_eq!(Block::of(F::G8B8G8R8_422_UNORM), None);
    }

    #[test]
    fn sizes_round_up_to_whole_blocks_and_offsets_to_four_bytes() {
        let block = |format| Block::of(format).unwrap();
        assert_eq!(block(F::BC2_UNORM_BLOCK).size_of([63, 27, 1]), 16 * 7 * 16);
        assert_eq!(block(F::BC1_RGB_SRGB_BLOCK).size_of([1, 1, 1]), 8);
        let formats = [F::R8_UNORM, F::R8G8B8_UNORM, F::R16G16B16_UNORM, F::BC7_UNORM_BLOCK];
        assert_eq!(formats.map(|format| block(format).copy_alignment()), [4, 12, 12, 16]);
    }
}

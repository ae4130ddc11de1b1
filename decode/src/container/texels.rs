//! The texel formats that DDS and KTX files are read in.

use ash::vk::Format;

use crate::ColorSpace;
use crate::pixel::Sample;

/// How texels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coding {
    /// Normalised integers: the bits of red, green, blue and alpha in a little-endian word.
    Fields {
        bytes: u8,
        masks: [u64; 4],
        signed: bool,
    },
    Floats {
        sample: Sample,
        channels: u8,
    },
    Rg11B10,
    Rgb9E5,
    Bc1 {
        alpha: bool,
    },
    Bc2,
    Bc3,
    Bc4 {
        signed: bool,
    },
    Bc5 {
        signed: bool,
    },
    Bc6 {
        signed: bool,
    },
    Bc7,
    Etc2 {
        alpha_bits: u8,
    },
    Eac {
        channels: u8,
        signed: bool,
    },
    Astc {
        block: [u8; 2],
    },
}

impl Coding {
    /// A block's width and height in texels, and its bytes.
    pub(crate) fn block(self) -> ([u32; 2], usize) {
        match self {
            Self::Fields { bytes, .. } => ([1, 1], bytes.into()),
            Self::Floats { sample, channels } => ([1, 1], sample.bytes() * usize::from(channels)),
            Self::Rg11B10 | Self::Rgb9E5 => ([1, 1], 4),
            Self::Bc1 { .. } | Self::Bc4 { .. } => ([4, 4], 8),
            Self::Bc2 | Self::Bc3 | Self::Bc5 { .. } | Self::Bc6 { .. } | Self::Bc7 => ([4, 4], 16),
            Self::Etc2 { alpha_bits } => ([4, 4], if alpha_bits == 8 { 16 } else { 8 }),
            Self::Eac { channels, .. } => ([4, 4], 8 * usize::from(channels)),
            Self::Astc { block } => (block.map(u32::from), 16),
        }
    }

    pub(crate) fn is_compressed(self) -> bool {
        self.block().0 != [1, 1]
    }

    /// The bytes of one layer of this extent.
    pub(crate) fn bytes(self, [width, height, depth]: [u32; 3]) -> u64 {
        let ([across, down], bytes) = self.block();
        let blocks = [width.div_ceil(across), height.div_ceil(down), depth].map(u64::from);
        blocks.iter().product::<u64>() * bytes as u64
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        matches!(
            self,
            Self::Fields { signed: true, .. }
                | Self::Bc4 { signed: true }
                | Self::Bc5 { signed: true }
                | Self::Eac { signed: true, .. }
        )
    }

    pub(crate) fn is_red_alone(self) -> bool {
        matches!(
            self,
            Self::Fields { masks: [_, 0, 0, 0], .. }
                | Self::Floats { channels: 1, .. }
                | Self::Bc4 { .. }
                | Self::Eac { channels: 1, .. }
        )
    }

    /// The narrowest type that holds the values.
    pub(crate) fn sample(self) -> Sample {
        let wide = |masks: [u64; 4]| masks.iter().any(|mask| mask.count_ones() > 8);
        match self {
            Self::Fields { masks, signed: true, .. } if wide(masks) => Sample::F32,
            _ if self.is_signed_integer() => Sample::F16,
            Self::Fields { masks, .. } if wide(masks) => Sample::U16,
            Self::Floats { sample, .. } => sample,
            Self::Rg11B10 | Self::Rgb9E5 | Self::Bc6 { .. } => Sample::F16,
            _ => Sample::U8,
        }
    }
}

/// A coding and Vulkan's names for it. A name is `UNDEFINED` where Vulkan has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Texels {
    pub(crate) coding: Coding,
    linear: Format,
    srgb: Format,
}

/// Fields given as the lowest bit and the width of each channel.
const fn packed(bytes: u8, fields: [(u8, u8); 4]) -> Coding {
    let mut masks = [0; 4];
    let mut c = 0;
    while c < 4 {
        masks[c] = ((1 << fields[c].1) - 1) << fields[c].0;
        c += 1;
    }
    Coding::Fields { bytes, masks, signed: false }
}

/// Channels of equal width, red first.
const fn plain(channels: u8, bits: u8, signed: bool) -> Coding {
    let mut masks = [0; 4];
    let mut c = 0;
    while c < channels {
        masks[c as usize] = ((1 << bits) - 1) << (c * bits);
        c += 1;
    }
    Coding::Fields { bytes: channels * bits / 8, masks, signed }
}

const fn floats(sample: Sample, channels: u8) -> Coding {
    Coding::Floats { sample, channels }
}

macro_rules! table {
    ($($linear:ident $(| $srgb:ident)? => $coding:expr,)*) => {
        &[$(Texels {
            coding: $coding,
            linear: Format::$linear,
            srgb: [$(Format::$srgb,)? Format::UNDEFINED][0],
        }),*]
    };
}

const TABLE: &[Texels] = table! {
    R8_UNORM | R8_SRGB => plain(1, 8, false),
    R8G8_UNORM | R8G8_SRGB => plain(2, 8, false),
    R8G8B8_UNORM | R8G8B8_SRGB => plain(3, 8, false),
    R8G8B8A8_UNORM | R8G8B8A8_SRGB => plain(4, 8, false),
    B8G8R8_UNORM | B8G8R8_SRGB => packed(3, [(16, 8), (8, 8), (0, 8), (0, 0)]),
    B8G8R8A8_UNORM | B8G8R8A8_SRGB => packed(4, [(16, 8), (8, 8), (0, 8), (24, 8)]),
    R8_SNORM => plain(1, 8, true),
    R8G8_SNORM => plain(2, 8, true),
    R8G8B8_SNORM => plain(3, 8, true),
    R8G8B8A8_SNORM => plain(4, 8, true),
    R16_UNORM => plain(1, 16, false),
    R16G16_UNORM => plain(2, 16, false),
    R16G16B16_UNORM => plain(3, 16, false),
    R16G16B16A16_UNORM => plain(4, 16, false),
    R16_SNORM => plain(1, 16, true),
    R16G16_SNORM => plain(2, 16, true),
    R16G16B16_SNORM => plain(3, 16, true),
    R16G16B16A16_SNORM => plain(4, 16, true),
    R4G4B4A4_UNORM_PACK16 => packed(2, [(12, 4), (8, 4), (4, 4), (0, 4)]),
    B4G4R4A4_UNORM_PACK16 => packed(2, [(4, 4), (8, 4), (12, 4), (0, 4)]),
    R5G6B5_UNORM_PACK16 => packed(2, [(11, 5), (5, 6), (0, 5), (0, 0)]),
    B5G6R5_UNORM_PACK16 => packed(2, [(0, 5), (5, 6), (11, 5), (0, 0)]),
    R5G5B5A1_UNORM_PACK16 => packed(2, [(11, 5), (6, 5), (1, 5), (0, 1)]),
    A1R5G5B5_UNORM_PACK16 => packed(2, [(10, 5), (5, 5), (0, 5), (15, 1)]),
    A2R10G10B10_UNORM_PACK32 => packed(4, [(20, 10), (10, 10), (0, 10), (30, 2)]),
    A2B10G10R10_UNORM_PACK32 => packed(4, [(0, 10), (10, 10), (20, 10), (30, 2)]),
    R16_SFLOAT => floats(Sample::F16, 1),
    R16G16_SFLOAT => floats(Sample::F16, 2),
    R16G16B16_SFLOAT => floats(Sample::F16, 3),
    R16G16B16A16_SFLOAT => floats(Sample::F16, 4),
    R32_SFLOAT => floats(Sample::F32, 1),
    R32G32_SFLOAT => floats(Sample::F32, 2),
    R32G32B32_SFLOAT => floats(Sample::F32, 3),
    R32G32B32A32_SFLOAT => floats(Sample::F32, 4),
    B10G11R11_UFLOAT_PACK32 => Coding::Rg11B10,
    E5B9G9R9_UFLOAT_PACK32 => Coding::Rgb9E5,
    BC1_RGB_UNORM_BLOCK | BC1_RGB_SRGB_BLOCK => Coding::Bc1 { alpha: false },
    BC1_RGBA_UNORM_BLOCK | BC1_RGBA_SRGB_BLOCK => Coding::Bc1 { alpha: true },
    BC2_UNORM_BLOCK | BC2_SRGB_BLOCK => Coding::Bc2,
    BC3_UNORM_BLOCK | BC3_SRGB_BLOCK => Coding::Bc3,
    BC4_UNORM_BLOCK => Coding::Bc4 { signed: false },
    BC4_SNORM_BLOCK => Coding::Bc4 { signed: true },
    BC5_UNORM_BLOCK => Coding::Bc5 { signed: false },
    BC5_SNORM_BLOCK => Coding::Bc5 { signed: true },
    BC6H_UFLOAT_BLOCK => Coding::Bc6 { signed: false },
    BC6H_SFLOAT_BLOCK => Coding::Bc6 { signed: true },
    BC7_UNORM_BLOCK | BC7_SRGB_BLOCK => Coding::Bc7,
    ETC2_R8G8B8_UNORM_BLOCK | ETC2_R8G8B8_SRGB_BLOCK => Coding::Etc2 { alpha_bits: 0 },
    ETC2_R8G8B8A1_UNORM_BLOCK | ETC2_R8G8B8A1_SRGB_BLOCK => Coding::Etc2 { alpha_bits: 1 },
    ETC2_R8G8B8A8_UNORM_BLOCK | ETC2_R8G8B8A8_SRGB_BLOCK => Coding::Etc2 { alpha_bits: 8 },
    EAC_R11_UNORM_BLOCK => Coding::Eac { channels: 1, signed: false },
    EAC_R11_SNORM_BLOCK => Coding::Eac { channels: 1, signed: true },
    EAC_R11G11_UNORM_BLOCK => Coding::Eac { channels: 2, signed: false },
    EAC_R11G11_SNORM_BLOCK => Coding::Eac { channels: 2, signed: true },
};

/// In Vulkan's order, where each has a linear number and then an sRGB one.
#[rustfmt::skip]
const ASTC_BLOCKS: [[u8; 2]; 14] = [
    [4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8],
    [10, 5], [10, 6], [10, 8], [10, 10], [12, 10], [12, 12],
];

impl Texels {
    pub(crate) const RGBA8: Self = Self {
        coding: plain(4, 8, false),
        linear: Format::R8G8B8A8_UNORM,
        srgb: Format::R8G8B8A8_SRGB,
    };

    fn all() -> impl Iterator<Item = Self> {
        let numbers = (Format::ASTC_4X4_UNORM_BLOCK.as_raw()..).step_by(2);
        let astc = numbers.zip(ASTC_BLOCKS).map(|(number, block)| Self {
            coding: Coding::Astc { block },
            linear: Format::from_raw(number),
            srgb: Format::from_raw(number + 1),
        });
        TABLE.iter().copied().chain(astc)
    }

    /// The texels of a format, and what its name says of them. That of a float says nothing.
    pub(crate) fn named(format: Format) -> Option<(Self, Option<ColorSpace>)> {
        let named = |t: &Self| format != Format::UNDEFINED && [t.linear, t.srgb].contains(&format);
        let texels = Self::all().find(named)?;
        let space = if format == texels.srgb { ColorSpace::Srgb } else { ColorSpace::Linear };
        Some((texels, (!texels.coding.sample().is_float()).then_some(space)))
    }

    pub(crate) fn coded(coding: Coding) -> Self {
        let unnamed = Self { coding, linear: Format::UNDEFINED, srgb: Format::UNDEFINED };
        Self::all().find(|texels| texels.coding == coding).unwrap_or(unnamed)
    }

    /// What these hold in a file that does not say, if that can be told. One channel that is not
    /// luminance, or two, make no colour.
    pub(crate) fn implied_space(self) -> Option<ColorSpace> {
        matches!(self.coding, Coding::Fields { masks: [_, _, 0, _], .. })
            .then_some(ColorSpace::Linear)
    }

    /// Whether these are data when they are asked to be `asked`. Blocks with no sRGB format are,
    /// except that one channel can be unpacked to grey.
    pub(crate) fn is_data(self, asked: Option<ColorSpace>) -> bool {
        let integer = !self.coding.sample().is_float();
        let is_grey = asked == Some(ColorSpace::Srgb) && self.coding.is_red_alone();
        self.coding.is_signed_integer()
            || integer && self.coding.is_compressed() && self.srgb == Format::UNDEFINED && !is_grey
    }

    /// The format to upload the bytes in as they are. Three-channel ones are never given: few
    /// devices have them, and their copies need awkward alignments.
    pub(crate) fn format(self, space: ColorSpace) -> Option<Format> {
        let encoded = space == ColorSpace::Srgb && !self.coding.sample().is_float();
        Some(if encoded { self.srgb } else { self.linear }).filter(|&format| {
            format != Format::UNDEFINED && self.coding.block().1.is_power_of_two()
        })
    }
}

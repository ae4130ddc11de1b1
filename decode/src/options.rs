//! What a caller can ask of a texture.

use ash::vk::Format;

use crate::ColorSpace;

/// How to turn a file into a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct TextureOptions {
    space: Option<ColorSpace>,
    pub(crate) generate_mips: bool,
    pub(crate) unpack_for_mips: bool,
    pub(crate) max_side: u32,
    pub(crate) ignore_metadata: bool,
    pub(crate) keep_non_finite: bool,
    pub(crate) normal_map: bool,
    /// In 255ths.
    pub(crate) alpha_cutoff: Option<u8>,
    pub(crate) compression: Compression,
    unencoded: bool,
}

impl Default for TextureOptions {
    fn default() -> Self {
        Self {
            space: None,
            generate_mips: false,
            unpack_for_mips: false,
            max_side: u32::MAX,
            ignore_metadata: false,
            keep_non_finite: false,
            normal_map: false,
            alpha_cutoff: None,
            compression: Compression::None,
            unencoded: false,
        }
    }
}

impl TextureOptions {
    /// Says whether the file holds colour or data. Without this, it is data if it is a KTX2 file
    /// in a `UNORM` format, or a DDS or KTX file of one or two channels. Everything else is colour.
    pub fn color_space(self, space: ColorSpace) -> Self {
        Self { space: Some(space), ..self }
    }

    /// Takes the pixels as they are stored, as glTF demands of its images: what the file says of its
    /// colour profile, gamma, orientation and alpha mode is passed over.
    pub fn ignore_metadata(self) -> Self {
        Self { ignore_metadata: true, ..self }
    }

    /// Leaves NaN and infinity in a picture of floats, for a tool that is to find them. By default
    /// they become 0 and 65,504, as they still do in what is shrunk, converted or compressed.
    pub fn keep_non_finite(self) -> Self {
        Self { keep_non_finite: true, ..self }
    }

    /// Makes the full chain of mips for a file that has none. Mips in the file are always kept,
    /// and a texture that stays block-compressed gets no new ones.
    pub fn generate_mips(self, generate_mips: bool) -> Self {
        Self { generate_mips, ..self }
    }

    /// Unpacks a block-compressed file that has no mips, so that it can be given
    /// [some](Self::generate_mips).
    pub fn unpack_for_mips(self) -> Self {
        Self { unpack_for_mips: true, ..self }
    }

    /// Shrinks a picture with a longer side than this, such as the device's
    /// `maxImageDimension2D`. A file with mips starts at the first that fits. A volume
    /// without mips keeps its depth.
    pub fn max_side(self, max_side: u32) -> Self {
        Self { max_side: max_side.max(1), ..self }
    }

    /// Says that the file holds normals. It is then data, and every level that is not kept as
    /// stored is scaled to unit length.
    pub fn normal_map(self) -> Self {
        Self { normal_map: true, ..self }
    }

    /// Says that alpha is tested against this value, from 0 to 1. As many texels then pass in each
    /// generated mip as in the first level. With 0, alpha is only averaged.
    pub fn alpha_cutoff(self, cutoff: f32) -> Self {
        Self { alpha_cutoff: Some((cutoff * 255.0).ceil() as u8), ..self }
    }

    /// The format that [`ImageFile::prepare`](crate::ImageFile::prepare) prepares for. BC4 and BC5
    /// make the file data. With any compression, generated mips also complete a chain that stops
    /// short, and colour whose alpha is cut out has a [cutoff](Self::alpha_cutoff) of a half.
    pub fn compress(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// For a device without block formats: keeps what [`compress`](Self::compress) implies for the
    /// mips and the colour space, but leaves the texels as they are decoded.
    pub fn unencoded(self) -> Self {
        Self { unencoded: self.compression.is_some(), ..self }
    }

    /// The compression that the texels will really get.
    pub(crate) fn encoding(self) -> Compression {
        if self.unencoded { Compression::None } else { self.compression }
    }

    /// What the caller says that the file holds.
    pub(crate) fn space(self) -> Option<ColorSpace> {
        let is_data =
            self.normal_map || matches!(self.compression, Compression::Bc4 | Compression::Bc5);
        if is_data { Some(ColorSpace::Linear) } else { self.space }
    }

    /// As the disk cache stores them. An option at its default adds nothing, so that a new option
    /// leaves the names of existing entries as they are.
    pub(crate) fn spelled(self) -> String {
        let Self {
            space: _,
            generate_mips,
            unpack_for_mips,
            max_side,
            ignore_metadata,
            keep_non_finite,
            normal_map,
            alpha_cutoff,
            compression,
            unencoded,
        } = self;
        let space = self.space().map(|space| match space {
            ColorSpace::Srgb => "color",
            ColorSpace::Linear => "data",
        });
        let words = [
            Some(compression.name().to_owned()),
            unencoded.then(|| "unencoded".to_owned()),
            space.map(str::to_owned),
            generate_mips.then(|| "mips".to_owned()),
            unpack_for_mips.then(|| "unpack".to_owned()),
            (max_side < u32::MAX).then(|| format!("side={max_side}")),
            ignore_metadata.then(|| "raw".to_owned()),
            keep_non_finite.then(|| "non-finite".to_owned()),
            normal_map.then(|| "normals".to_owned()),
            alpha_cutoff.map(|cutoff| format!("cutoff={cutoff}")),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }
}

/// The block format to compress a texture to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// The texture stays as it is decoded.
    #[default]
    None,
    /// BC5 for a normal map, BC4 for data in a file of one channel, BC6H for floats, and BC7 for the
    /// rest. Floats with alpha, below zero or above 65,504 fit none, and stay as they are decoded.
    Auto,
    /// Colour in 4 bits a texel. Alpha is either 0 or 1.
    Bc1,
    /// The red channel, as data, in 4 bits a texel.
    Bc4,
    /// Red and green, as data, in 8 bits a texel.
    Bc5,
    /// Light from 0 to 65,504, without alpha, in 8 bits a texel.
    Bc6h,
    /// Colour or data with alpha, in 8 bits a texel.
    Bc7,
}

impl Compression {
    /// Whether it is anything but [`None`](Self::None).
    pub fn is_some(self) -> bool {
        self != Self::None
    }

    /// The compression that this format is of, if it is one of them.
    pub fn of(format: Format) -> Option<Self> {
        match format {
            Format::BC1_RGB_UNORM_BLOCK
            | Format::BC1_RGB_SRGB_BLOCK
            | Format::BC1_RGBA_UNORM_BLOCK
            | Format::BC1_RGBA_SRGB_BLOCK => Some(Self::Bc1),
            Format::BC4_UNORM_BLOCK | Format::BC4_SNORM_BLOCK => Some(Self::Bc4),
            Format::BC5_UNORM_BLOCK | Format::BC5_SNORM_BLOCK => Some(Self::Bc5),
            Format::BC6H_UFLOAT_BLOCK => Some(Self::Bc6h),
            Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => Some(Self::Bc7),
            _ => None,
        }
    }

    /// Its name in lower case, such as `bc7`.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Auto => "auto",
            Self::Bc1 => "bc1",
            Self::Bc4 => "bc4",
            Self::Bc5 => "bc5",
            Self::Bc6h => "bc6h",
            Self::Bc7 => "bc7",
        }
    }
}

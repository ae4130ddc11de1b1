//! Whole textures, laid out for upload.

mod blocks;
mod ktx2;
mod mip_file;
mod plan;
mod range;
mod refine;

use std::fmt;

use ash::vk;

pub(crate) use self::ktx2::Ktx2;
use crate::{ColorSpace, Shape, mips};
pub use blocks::{Compression, Prepared, Unencoded};
pub use mip_file::MipFile;
pub(crate) use plan::Plan;

/// How to turn a file into a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct TextureOptions {
    space: Option<ColorSpace>,
    generate_mips: bool,
    unpack_for_mips: bool,
    max_side: u32,
    pub(crate) ignore_metadata: bool,
    pub(crate) keep_non_finite: bool,
    normal_map: bool,
    /// In 255ths.
    alpha_cutoff: Option<u8>,
    compression: Compression,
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
    fn space(self) -> Option<ColorSpace> {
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

/// One mip level of a texture.
#[derive(Clone, PartialEq, Eq)]
pub struct Level {
    extent: [u32; 3],
    bytes: Vec<u8>,
}

impl Level {
    /// Width, height and depth in texels, each at least 1 and not rounded up to blocks.
    pub fn extent(&self) -> [u32; 3] {
        self.extent
    }

    /// Every layer in turn, as slices of rows of whole blocks with no padding: what one
    /// `VkBufferImageCopy` over all layers reads when its row length and image height are 0.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Takes the [`bytes`](Self::bytes).
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Level({:?}, {} bytes)", self.extent, self.bytes.len())
    }
}

/// An upright texture with straight alpha that needs no swizzle. Colour has the primaries of sRGB.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureData {
    format: vk::Format,
    shape: Shape,
    layers: u32,
    levels: Vec<Level>,
}

impl TextureData {
    /// `extent` is that of the first of `levels`.
    pub(crate) fn new(
        format: vk::Format,
        shape: Shape,
        extent: [u32; 3],
        layers: u32,
        levels: Vec<Vec<u8>>,
    ) -> Self {
        let level = |(mip, bytes)| Level { extent: mips::extent(extent, mip), bytes };
        Self { format, shape, layers, levels: (0..).zip(levels).map(level).collect() }
    }

    /// The format of every level.
    pub fn format(&self) -> vk::Format {
        self.format
    }

    /// Whether the format is one of blocks.
    pub fn is_compressed(&self) -> bool {
        blocks::is_compressed(self.format)
    }

    /// Whether this is a picture, an array, a cube or a volume.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Width, height and depth of the first level.
    pub fn extent(&self) -> [u32; 3] {
        self.levels[0].extent
    }

    /// Array layers as Vulkan counts them: six for each cube.
    pub fn layers(&self) -> u32 {
        self.layers
    }

    /// The mip levels, largest first. There is at least one.
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    /// Takes the [`levels`](Self::levels).
    pub fn into_levels(self) -> Vec<Level> {
        self.levels
    }
}

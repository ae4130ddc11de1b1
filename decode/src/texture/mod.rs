//! Whole textures, laid out for upload.

mod mip_file;
mod plan;

use std::fmt;

use ash::vk;

use crate::{ColorSpace, Shape};
pub use mip_file::MipFile;
pub(crate) use plan::Plan;

/// How to turn a file into a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct TextureOptions {
    space: Option<ColorSpace>,
    generate_mips: bool,
    max_side: u32,
    pub(crate) ignore_metadata: bool,
}

impl Default for TextureOptions {
    fn default() -> Self {
        Self { space: None, generate_mips: false, max_side: u32::MAX, ignore_metadata: false }
    }
}

impl TextureOptions {
    /// Says whether the file holds colour or data. Without this, a DDS or KTX2 file that declares
    /// its format is believed, and everything else is colour.
    pub fn color_space(self, space: ColorSpace) -> Self {
        Self { space: Some(space), ..self }
    }

    /// Takes the pixels as they are stored, as glTF demands of its images: what the file says of its
    /// colour profile, gamma, orientation and alpha mode is passed over.
    pub fn ignore_metadata(self) -> Self {
        Self { ignore_metadata: true, ..self }
    }

    /// Makes the full chain of mips for a file that has none. Mips in the file are always kept,
    /// and a texture that stays block-compressed gets no new ones.
    pub fn generate_mips(self, generate_mips: bool) -> Self {
        Self { generate_mips, ..self }
    }

    /// Shrinks a picture with a longer side than this, such as the device's
    /// `maxImageDimension2D`. A file with mips starts at the first that fits. A volume
    /// without mips keeps its depth.
    pub fn max_side(self, max_side: u32) -> Self {
        Self { max_side: max_side.max(1), ..self }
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

/// An upright texture that needs no swizzle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureData {
    format: vk::Format,
    shape: Shape,
    layers: u32,
    levels: Vec<Level>,
}

impl TextureData {
    /// The format of every level.
    pub fn format(&self) -> vk::Format {
        self.format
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

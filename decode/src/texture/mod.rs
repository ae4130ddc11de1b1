//! Whole textures, laid out for upload.

mod blocks;
mod ktx2;
mod plan;
mod range;
mod refine;

use std::fmt;

use ash::vk;

pub(crate) use self::ktx2::Ktx2;
use crate::{Shape, mips};
pub use blocks::{Prepared, Unencoded};
pub(crate) use plan::Plan;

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

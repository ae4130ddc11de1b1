//! Whole textures, laid out for upload.

use std::fmt;

use ash::vk;

use crate::canvas::Canvas;
use crate::formats::Header;
use crate::input::Input;
use crate::pixel::{Layout, Sample, area};
use crate::thumbnail::fit;
use crate::{ColorSpace, Cost, Limits, Result, mips};

/// How to turn a file into a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct TextureOptions {
    space: Option<ColorSpace>,
    generate_mips: bool,
    max_side: u32,
}

impl Default for TextureOptions {
    fn default() -> Self {
        Self { space: None, generate_mips: false, max_side: u32::MAX }
    }
}

impl TextureOptions {
    /// Says whether the file holds colour or data. Without this, a DDS or KTX2 file that declares
    /// its format is believed, and everything else is colour.
    pub fn color_space(self, space: ColorSpace) -> Self {
        Self { space: Some(space), ..self }
    }

    /// Makes the full chain of mips for a file that has none. Mips in the file are always kept,
    /// and a texture that stays block-compressed gets no new ones.
    pub fn generate_mips(self, generate_mips: bool) -> Self {
        Self { generate_mips, ..self }
    }

    /// Shrinks a picture with a longer side than this, such as the device's
    /// `maxImageDimension2D`. A file with mips starts at the first that fits.
    pub fn max_side(self, max_side: u32) -> Self {
        Self { max_side: max_side.max(1), ..self }
    }
}

/// How the layers and slices of a texture are sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// One 2D picture. A 1D texture is one with a height of 1.
    Flat,
    /// An array of 2D pictures, perhaps of only one.
    Array,
    /// Six layers: +X, −X, +Y, −Y, +Z, −Z.
    Cube,
    /// Six layers for each cube.
    CubeArray,
    /// One layer with depth.
    Volume,
}

impl Shape {
    /// The type of a view of the whole texture.
    pub fn view_type(self) -> vk::ImageViewType {
        match self {
            Self::Flat => vk::ImageViewType::TYPE_2D,
            Self::Array => vk::ImageViewType::TYPE_2D_ARRAY,
            Self::Cube => vk::ImageViewType::CUBE,
            Self::CubeArray => vk::ImageViewType::CUBE_ARRAY,
            Self::Volume => vk::ImageViewType::TYPE_3D,
        }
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

pub(crate) fn rgba_format(sample: Sample, space: ColorSpace) -> vk::Format {
    match (sample, space) {
        (Sample::U8, ColorSpace::Srgb) => vk::Format::R8G8B8A8_SRGB,
        (Sample::U8, ColorSpace::Linear) => vk::Format::R8G8B8A8_UNORM,
        (Sample::U16, _) => vk::Format::R16G16B16A16_UNORM,
        (Sample::F16, _) => vk::Format::R16G16B16A16_SFLOAT,
        (Sample::F32, _) => vk::Format::R32G32B32A32_SFLOAT,
    }
}

/// Everything about a texture that its header decides.
pub(crate) struct Plan {
    space: ColorSpace,
    sample: Sample,
    /// As stored, before turning.
    size: [u32; 2],
    levels: u32,
}

impl Plan {
    pub(crate) fn new(
        header: &Header,
        options: TextureOptions,
        can_sample: &dyn Fn(vk::Format) -> bool,
        limits: &Limits,
    ) -> Result<Self> {
        let space = options.space.unwrap_or_default();
        let sample = match header.layout.sample {
            sample if sample == Sample::U8 || can_sample(rgba_format(sample, space)) => sample,
            _ => Sample::F16,
        };
        let size = fit(header.size, options.max_side);
        let levels = if options.generate_mips { mips::count([size[0], size[1], 1]) } else { 1 };
        let plan = Self { space, sample, size, levels };
        limits.check_bytes(plan.cost(header).output)?;
        Ok(plan)
    }

    pub(crate) fn cost(&self, header: &Header) -> Cost {
        let bytes = |level| {
            let [width, height, _] = mips::extent([self.size[0], self.size[1], 1], level);
            area([width, height]) * Layout::rgba(self.sample).bytes() as u64
        };
        let turning = if header.orientation.transpose { bytes(0) } else { 0 };
        Cost {
            working: header.working_memory(self.size).max(turning),
            output: (0..self.levels).map(bytes).sum(),
        }
    }

    pub(crate) fn decode(&self, input: &mut Input, header: &Header) -> Result<TextureData> {
        let mut canvas = Canvas::new(self.size, self.sample, self.space);
        header.decode(input, self.size, &mut canvas)?;
        let bytes =
            header.orientation.apply(canvas.finish()?, self.size, self.sample.bytes() * 4)?;
        let [width, height] = header.orientation.size(self.size);
        let mut levels = vec![Level { extent: [width, height, 1], bytes }];
        while levels.len() < self.levels as usize {
            let last = &levels[levels.len() - 1];
            let extent = mips::extent(last.extent, 1);
            let bytes = mips::shrink(&last.bytes, last.extent, extent, self.sample, self.space)?;
            levels.push(Level { extent, bytes });
        }
        Ok(TextureData {
            format: rgba_format(self.sample, self.space),
            shape: Shape::Flat,
            layers: 1,
            levels,
        })
    }
}

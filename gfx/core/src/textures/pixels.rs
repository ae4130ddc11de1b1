//! A decoded picture of any kind, as the uploader takes it.

use kelson_decode::{Level, Shape, TextureData, Thumbnail};
use kelson_rhi::{ImageDesc, vk};

pub(super) struct Pixels {
    pub(super) format: vk::Format,
    shape: Shape,
    extent: [u32; 3],
    layers: u32,
    /// Tightly packed, layer after layer.
    pub(super) levels: Vec<Vec<u8>>,
    pub(super) source_size: [u32; 2],
}

impl Pixels {
    pub(super) fn flat(format: vk::Format, size: [u32; 2], bytes: Vec<u8>) -> Self {
        let extent = [size[0], size[1], 1];
        Self {
            format,
            shape: Shape::Flat,
            extent,
            layers: 1,
            levels: vec![bytes],
            source_size: size,
        }
    }

    pub(super) fn of_texture(data: TextureData, source_size: [u32; 2]) -> Self {
        Self {
            format: data.format(),
            shape: data.shape(),
            extent: data.extent(),
            layers: data.layers(),
            levels: data.into_levels().into_iter().map(Level::into_bytes).collect(),
            source_size,
        }
    }

    /// Concurrent, since any queue may read a texture, and none writes it again.
    pub(super) fn desc(&self) -> ImageDesc {
        let [width, height, _] = self.extent;
        let desc = match self.shape {
            Shape::Volume => ImageDesc::d3(self.format, self.extent),
            Shape::Cube | Shape::CubeArray => ImageDesc::cube(self.format, width),
            _ => ImageDesc::d2(self.format, [width, height]),
        };
        desc.layers(self.layers).mips(self.levels.len() as u32).must_be_written().concurrent()
    }
}

impl From<Thumbnail> for Pixels {
    fn from(thumbnail: Thumbnail) -> Self {
        let source_size = thumbnail.source_size();
        Self {
            source_size,
            ..Self::flat(thumbnail.format(), thumbnail.size(), thumbnail.into_pixels())
        }
    }
}

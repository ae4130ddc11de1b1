//! What to make of a source, and how it reaches the GPU.

use kelson_decode::{ColorSpace, TextureOptions};
use kelson_rhi::Queue;

/// What to load, and how. Requests share a load when their sources and options are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct LoadOptions {
    thumbnail: bool,
    side: u32,
    space: Option<ColorSpace>,
    mips: bool,
    ignore_metadata: bool,
    pub(super) queue: Queue,
    pub(super) batched: bool,
}

impl LoadOptions {
    /// The whole texture: every mip, layer, face and slice, in the file's own format if the device
    /// can sample it. One larger than the device allows is shrunk.
    pub const fn texture() -> Self {
        Self {
            thumbnail: false,
            side: u32::MAX,
            space: None,
            mips: true,
            ignore_metadata: false,
            queue: Queue::Upload,
            batched: false,
        }
    }

    /// One upright RGBA8 level, fitted inside `size` by `size`: never enlarged, no side under 1.
    pub const fn thumbnail(size: u32) -> Self {
        let space = Some(ColorSpace::Srgb);
        Self { thumbnail: true, side: size, space, mips: false, ..Self::texture() }
    }

    /// Says whether the file holds colour or data. Without this, a texture in a DDS or KTX2 file
    /// that declares its format is believed, and everything else is colour.
    pub const fn color_space(self, space: ColorSpace) -> Self {
        Self { space: Some(space), ..self }
    }

    /// Takes the pixels as they are stored, as glTF demands of its images: what the file says of its
    /// colour profile, gamma, orientation and alpha mode is passed over. Thumbnails ignore this.
    pub const fn ignore_metadata(self) -> Self {
        Self { ignore_metadata: !self.thumbnail, ..self }
    }

    /// Whether to make mips for a texture whose file has none, as is the default. Mips in the file
    /// are always kept. Block-compressed textures and thumbnails get no new ones.
    pub const fn generate_mips(self, generate: bool) -> Self {
        Self { mips: generate && !self.thumbnail, ..self }
    }

    /// Shrinks a picture with a longer side than this. A file with mips starts at the first that
    /// fits.
    pub fn max_side(self, side: u32) -> Self {
        Self { side: self.side.min(side), ..self }
    }

    /// The queue that copies it: [`Queue::Upload`] by default.
    pub const fn queue(self, queue: Queue) -> Self {
        Self { queue, ..self }
    }

    /// Records the upload in a secondary command buffer, which is submitted with all the others
    /// when the next frame begins or is skipped. A blocking wait for the handle, a lack of staging
    /// memory and [`flush`](super::TextureCache::flush) also submit it.
    pub const fn batched(self) -> Self {
        Self { batched: true, ..self }
    }

    /// The size that a thumbnail must fit, or `None` for a whole texture.
    pub fn thumbnail_size(self) -> Option<u32> {
        self.thumbnail.then_some(self.side.max(1))
    }

    pub(super) fn space(self) -> ColorSpace {
        self.space.unwrap_or_default()
    }

    pub(super) fn for_decoder(self) -> TextureOptions {
        let options = TextureOptions::default().generate_mips(self.mips).max_side(self.side);
        let options = if self.ignore_metadata { options.ignore_metadata() } else { options };
        self.space.into_iter().fold(options, TextureOptions::color_space)
    }
}

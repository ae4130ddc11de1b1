//! What to make of a source, and how it reaches the GPU.

use std::hash::{Hash, Hasher};

use kelson_decode::{ColorSpace, Compression, TextureOptions};
use kelson_rhi::Queue;

/// What to load, and how. Requests share a load when their sources and options are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct LoadOptions {
    thumbnail: bool,
    side: u32,
    space: Option<ColorSpace>,
    mips: bool,
    /// For streaming, which has no other way to hold less than all of such a file.
    pub(super) unpack_for_mips: bool,
    ignore_metadata: bool,
    keep_non_finite: bool,
    compression: Compression,
    normal_map: bool,
    /// The bits of a float.
    alpha_cutoff: Option<u32>,
    pub(super) queue: Queue,
    pub(super) batched: bool,
}

/// Every request hashes its options, so this takes only the fields that have many values.
impl Hash for LoadOptions {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.side, self.alpha_cutoff.unwrap_or(0)).hash(state);
    }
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
            unpack_for_mips: false,
            ignore_metadata: false,
            keep_non_finite: false,
            compression: Compression::None,
            normal_map: false,
            alpha_cutoff: None,
            queue: Queue::Upload,
            batched: false,
        }
    }

    /// One upright RGBA8 level, fitted inside `size` by `size`: never enlarged, no side under 1.
    pub const fn thumbnail(size: u32) -> Self {
        let space = Some(ColorSpace::Srgb);
        Self { thumbnail: true, side: size, space, mips: false, ..Self::texture() }
    }

    /// Says whether the file holds colour or data. Without this, a texture is data if it is a
    /// KTX2 file in a `UNORM` format, or a DDS or KTX file of one or two channels. All else is colour.
    pub const fn color_space(self, space: ColorSpace) -> Self {
        Self { space: Some(space), ..self }
    }

    /// Takes the pixels as they are stored, as glTF demands of its images: what the file says of its
    /// colour profile, gamma, orientation and alpha mode is passed over. Thumbnails ignore this.
    pub const fn ignore_metadata(self) -> Self {
        Self { ignore_metadata: !self.thumbnail, ..self }
    }

    /// Leaves NaN and infinity in a picture of floats, for a tool that is to find them. By default
    /// they become 0 and 65,504, as they still do in what is shrunk, converted or compressed.
    pub const fn keep_non_finite(self) -> Self {
        Self { keep_non_finite: !self.thumbnail, ..self }
    }

    /// Whether to make mips for a texture whose file has none, as is the default. Mips in the file
    /// are always kept. Block-compressed textures and thumbnails get no new ones.
    pub const fn generate_mips(self, generate: bool) -> Self {
        Self { mips: generate && !self.thumbnail, ..self }
    }

    /// Compresses the texture as it loads, and keeps the result in the disk cache if there is one.
    /// Colour whose alpha is cut out then has a [cutoff](Self::alpha_cutoff) of a half by default.
    ///
    /// A file of blocks that the device can sample stays as it is. On a device without BC formats,
    /// and for a thumbnail, nothing is compressed.
    pub const fn compress(self, compression: Compression) -> Self {
        if self.thumbnail { self } else { Self { compression, ..self } }
    }

    /// Says that the texture holds normals: it is data, and they have unit length in every mip. As
    /// BC5 it has only x and y, from which the shader must work out z.
    pub const fn normal_map(self) -> Self {
        Self { normal_map: true, ..self.color_space(ColorSpace::Linear) }
    }

    /// Says that the texture's alpha is tested against this value, from 0 to 1. As many texels then
    /// pass in each generated mip as in the first. With 0, alpha is only averaged.
    pub const fn alpha_cutoff(self, cutoff: f32) -> Self {
        Self { alpha_cutoff: Some(cutoff.to_bits()), ..self }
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

    pub(super) fn compression(self) -> Compression {
        self.compression
    }

    pub(super) fn space(self) -> ColorSpace {
        self.space.unwrap_or_default()
    }

    pub(super) fn for_decoder(self) -> TextureOptions {
        let options = TextureOptions::default().generate_mips(self.mips).max_side(self.side);
        let options = if self.ignore_metadata { options.ignore_metadata() } else { options };
        let options = if self.keep_non_finite { options.keep_non_finite() } else { options };
        let options = if self.unpack_for_mips { options.unpack_for_mips() } else { options };
        let options = if self.normal_map { options.normal_map() } else { options };
        let cutoff = self.alpha_cutoff.map(f32::from_bits);
        let options = cutoff.into_iter().fold(options, TextureOptions::alpha_cutoff);
        let options = options.compress(self.compression);
        self.space.into_iter().fold(options, TextureOptions::color_space)
    }
}

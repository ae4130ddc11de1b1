//! The images that the passes of a frame hand to each other.
//!
//! All are transient: each is taken before its first pass and dropped after its last, and later
//! ones get its memory. A new size of the window needs no code.

use kelson_gfx::rhi::vk::{Format, ImageUsageFlags as Usage};
use kelson_gfx::rhi::{Image, ImageDesc, Result, Transient, TransientFrame};

/// Albedo and metalness; normal and roughness; emitted light and occlusion.
pub(super) const GBUFFER: [Format; 3] =
    [Format::R8G8B8A8_SRGB, Format::R16G16B16A16_SFLOAT, Format::R16G16B16A16_SFLOAT];
pub(super) const SHADOW_MAP: Format = Format::D16_UNORM;
pub(super) const CASCADES: usize = 3;

pub(super) type Target<'a> = Transient<'a, Image>;

pub(super) struct GBuffer<'a> {
    pub(super) albedo: Target<'a>,
    pub(super) normal: Target<'a>,
    /// What surfaces emit, and then the lit picture. Its other mips are for bloom.
    pub(super) hdr: Target<'a>,
    pub(super) depth: &'a Image,
}

impl<'a> GBuffer<'a> {
    pub(super) fn new(transients: &'a TransientFrame, depth: &'a Image) -> Result<Self> {
        let usage = Usage::SAMPLED | Usage::COLOR_ATTACHMENT;
        let [albedo, normal, hdr] = GBUFFER.map(|it| ImageDesc::d2(it, depth.size()).usage(usage));
        let mips = depth.size().map(u32::ilog2).into_iter().fold(9, u32::min).max(2) - 1;
        Ok(Self {
            albedo: transients.image("albedo", &albedo)?,
            normal: transients.image("normal", &normal)?,
            hdr: transients.image("hdr", &hdr.usage(usage | Usage::STORAGE).mips(mips))?,
            depth,
        })
    }
}

/// One float for each texel, which shaders write and read.
pub(super) fn floats(size: [u32; 2]) -> ImageDesc {
    ImageDesc::d2(Format::R32_SFLOAT, size).usage(Usage::SAMPLED | Usage::STORAGE)
}

/// For the farthest depth under each texel. Its sides are powers of two, so that its mips nest.
pub(super) fn pyramid(size: [u32; 2]) -> ImageDesc {
    floats(size.map(|side| side.div_ceil(2).next_power_of_two())).all_mips()
}

/// A layer for each cascade, fine enough for a picture of this width.
pub(super) fn shadow_map(width: u32) -> ImageDesc {
    let side = width.next_power_of_two().clamp(256, 4096);
    let usage = Usage::SAMPLED | Usage::DEPTH_STENCIL_ATTACHMENT;
    ImageDesc::d2(SHADOW_MAP, [side; 2]).layers(CASCADES as u32).usage(usage)
}

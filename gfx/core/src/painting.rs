//! What the renderers of debug shapes and of text share.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec2};
use kelson_rhi::vk::{self, Format};
use kelson_rhi::{Buffer, Device, Queue, Result, Targets};

/// The push constants of `overlay.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Constants {
    /// From the space of the positions to clip space.
    pub view_projection: [f32; 16],
    /// A bit for each debug channel that is switched off.
    pub hidden_channels: [u32; 8],
    /// In pixels.
    pub viewport: Vec2,
    /// Multiplies every alpha.
    pub opacity: f32,
    /// Moves what is drawn towards the camera.
    pub depth_bias: f32,
    /// Any of the constants below.
    pub flags: u32,
}

impl Constants {
    const LINEAR_TARGET: u32 = 1;
    /// The mesh is an arc.
    pub const ARC: u32 = 2;
    /// The mesh has an inside.
    pub const CLOSED: u32 = 4;

    /// For positions in pixels from the top left corner.
    pub fn screen(targets: Targets, size: [u32; 2]) -> Self {
        let viewport = glam::UVec2::from(size).as_vec2();
        let to_clip = Mat4::from_translation(Vec2::NEG_ONE.extend(0.0))
            * Mat4::from_scale((2.0 / viewport).extend(0.0));
        let linear = targets.color_formats().first().is_some_and(|&format| is_linear(format));
        Self {
            view_projection: to_clip.to_cols_array(),
            viewport,
            opacity: 1.0,
            flags: if linear { Self::LINEAR_TARGET } else { 0 },
            ..Self::zeroed()
        }
    }
}

/// Whether shaders see linear light in this format. `UNORM` images are taken to hold sRGB values.
pub fn is_linear(format: Format) -> bool {
    use Format as F;
    #[rustfmt::skip]
    const FORMATS: &[F] = &[
        F::R8_SRGB, F::R8G8_SRGB, F::R8G8B8_SRGB, F::B8G8R8_SRGB, F::R8G8B8A8_SRGB,
        F::B8G8R8A8_SRGB, F::A8B8G8R8_SRGB_PACK32, F::BC1_RGB_SRGB_BLOCK, F::BC1_RGBA_SRGB_BLOCK,
        F::BC2_SRGB_BLOCK, F::BC3_SRGB_BLOCK, F::BC7_SRGB_BLOCK, F::ETC2_R8G8B8_SRGB_BLOCK,
        F::ETC2_R8G8B8A1_SRGB_BLOCK, F::ETC2_R8G8B8A8_SRGB_BLOCK, F::R16_SFLOAT, F::R16G16_SFLOAT,
        F::R16G16B16_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT, F::R32G32_SFLOAT,
        F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT, F::B10G11R11_UFLOAT_PACK32,
        F::E5B9G9R9_UFLOAT_PACK32, F::BC6H_UFLOAT_BLOCK, F::BC6H_SFLOAT_BLOCK,
    ];
    // ASTC formats alternate between UNORM and SRGB.
    let astc = (F::ASTC_4X4_SRGB_BLOCK..=F::ASTC_12X12_SRGB_BLOCK).contains(&format);
    FORMATS.contains(&format)
        || astc && (format.as_raw() - F::ASTC_4X4_SRGB_BLOCK.as_raw()) % 2 == 0
}

/// The vertices of a quad that is drawn as a strip.
pub const QUAD: Range<u32> = 0..4;

/// A buffer in device memory that holds `bytes`.
///
/// # Errors
/// If the device is lost or out of memory.
pub fn upload(
    device: &Device,
    name: &str,
    usage: vk::BufferUsageFlags,
    bytes: &[u8],
) -> Result<Buffer> {
    let mut encoder = device.encoder(Queue::Graphics)?;
    let buffer = encoder.upload_buffer(name, usage, bytes)?;
    encoder.submit()?;
    Ok(buffer)
}

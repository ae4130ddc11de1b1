//! What the renderers of debug shapes and of text share.
#![expect(
    missing_docs,
    clippy::missing_errors_doc,
    clippy::new_without_default,
    reason = "internal"
)]

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec2};
use kelson_rhi::vk::{self, Format};
use kelson_rhi::{
    BindingSet, Blend, Buffer, BufferDesc, Device, GraphicsDesc, Pipeline, Queue, Result, Shader,
    Targets,
};
use kelson_shaders::Builtin;
use parking_lot::Mutex;

/// The push constants of `overlay.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Constants {
    pub view_projection: [f32; 16],
    pub hidden_channels: [u32; 8],
    pub viewport: Vec2,
    pub opacity: f32,
    pub depth_bias: f32,
    pub flags: u32,
}

impl Constants {
    const LINEAR_TARGET: u32 = 1;
    pub const NATIVE_LINES: u32 = 2;
    pub const ARC: u32 = 4;
    pub const CLOSED: u32 = 8;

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

/// A pipeline, and the set that it reads if it reads one.
#[derive(Clone)]
pub struct Program {
    pub pipeline: Pipeline,
    pub set: Option<BindingSet>,
}

/// Programs that are made at first use.
pub struct Programs<K>(Mutex<HashMap<K, Program>>);

impl<K: Eq + Hash> Programs<K> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> Result<Program>) -> Result<Program> {
        let mut programs = self.0.lock();
        if let Some(program) = programs.get(&key) {
            return Ok(program.clone());
        }
        Ok(programs.entry(key).or_insert(make()?).clone())
    }
}

/// Blends into the first colour attachment, and leaves the others alone.
pub fn describe([vertex, fragment]: [Builtin; 2], targets: Targets) -> Result<GraphicsDesc> {
    // SAFETY: the built-in shaders are valid, and index only the font, by its own tables.
    let shader = |shader: Builtin| unsafe { Shader::new(shader.path(), shader.spirv()) };
    let untouched = Blend::custom(vk::PipelineColorBlendAttachmentState::default());
    let blends = (0..targets.color_formats().len()).map(|index| match index {
        0 => Blend::PREMULTIPLIED,
        _ => untouched,
    });
    let desc = GraphicsDesc::new(&shader(vertex)?, &shader(fragment)?, targets);
    Ok(desc.blends(&blends.collect::<Vec<_>>()))
}

/// The vertices of a quad that is drawn as a strip.
pub const QUAD: Range<u32> = 0..4;

/// A buffer in device memory that holds `bytes`.
pub fn upload(
    device: &Device,
    name: &str,
    usage: vk::BufferUsageFlags,
    bytes: &[u8],
) -> Result<Buffer> {
    let buffer = device.create_buffer(name, &BufferDesc::new(bytes.len() as u64, usage))?;
    let mut encoder = device.encoder(Queue::Graphics)?;
    encoder.write_buffer(&buffer, bytes)?;
    encoder.submit()?;
    Ok(buffer)
}

//! Block compression, in compute shaders or on the workers.
//!
//! The decoder lays a texture's blocks out in one sequence, so both encoders only cut that into
//! slices, encode each, and join the results. Neither knows of mips, layers or edges.

// The targets that intel_tex_2 has libraries for, as in the manifest.
#[cfg(all(
    feature = "cpu-encoder",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    any(target_env = "msvc", target_os = "macos", all(target_os = "linux", target_env = "gnu"))
))]
mod cpu;
mod shaders;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use kelson_decode::{TextureData, Unencoded};
use kelson_runtime::Handle;

use self::shaders::ShaderEncoder;
use crate::Gpu;

/// Encodes textures to BC1, BC4, BC5, BC6H or BC7, which the device need not be able to sample.
///
/// A [`TextureCache`](crate::TextureCache) has one for [loads](crate::LoadOptions::compress) that
/// ask for it. Clones share their pipelines. It works for as long as the [`Gpu`] lives.
///
/// ```no_run
/// use kelson_gfx::decode::{Compression, ImageFile, Prepared, TextureOptions};
/// use kelson_gfx::{Gpu, textures::Compressor};
///
/// let gpu = Gpu::builder().build()?;
/// let options = TextureOptions::default().generate_mips(true).compress(Compression::Bc7);
/// let texture = match ImageFile::open("rock.png")?.prepare(options, &|_| true)? {
///     Prepared::Unencoded(texels) => Compressor::new(&gpu).compress("rock", texels).wait()?.clone(),
///     Prepared::Finished(texture) => texture,
/// };
/// texture.write_ktx2(&mut std::fs::File::create("rock.ktx2")?, false)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Compressor {
    shaders: Arc<ShaderEncoder>,
    paced: bool,
    prefers_cpu: bool,
}

impl Compressor {
    /// One that leaves the GPU to frames most of the time. On a software device it uses the CPU
    /// encoder, if the feature `cpu-encoder` is on.
    pub fn new(gpu: &Gpu) -> Self {
        let kind = gpu.device().adapter().properties.device_type;
        let prefers_cpu = kind == kelson_rhi::vk::PhysicalDeviceType::CPU;
        Self { shaders: Arc::new(ShaderEncoder::new(gpu.unowned())), paced: true, prefers_cpu }
    }

    /// Makes no pauses for frames, as suits a tool that draws none.
    pub fn unpaced(self) -> Self {
        Self { paced: false, ..self }
    }

    /// Runs the compute shaders on a software device too.
    pub fn always_in_shaders(self) -> Self {
        Self { prefers_cpu: false, ..self }
    }

    /// Starts to encode, and returns at once. Textures go by the priority of their handles, and
    /// dropping the handle stops the work after the current slice. `name` appears in errors.
    pub fn compress(&self, name: &str, texels: Unencoded) -> Handle<TextureData> {
        if self.prefers_cpu {
            #[cfg(all(
                feature = "cpu-encoder",
                any(target_arch = "x86_64", target_arch = "aarch64"),
                any(
                    target_env = "msvc",
                    target_os = "macos",
                    all(target_os = "linux", target_env = "gnu")
                )
            ))]
            if let Some(encoder) = cpu::encoder_for(texels.format()) {
                return cpu::compress(self.shaders.gpu.scheduler(), encoder, texels);
            }
        }
        self.shaders.compress(name, texels, self.paced)
    }
}

/// The numbers of all blocks, in runs of at most `most`.
fn slices(texels: &Unencoded, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
    let count = texels.block_count();
    (0..count).step_by(most).map(move |start| start..count.min(start + most))
}

impl fmt::Debug for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressor").field("paced", &self.paced).finish_non_exhaustive()
    }
}

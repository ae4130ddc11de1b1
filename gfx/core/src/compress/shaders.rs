//! Encoding in compute shaders, without taking frames' time.
//!
//! A GPU cannot be relied on to interrupt a dispatch, so a frame may have to wait for a whole one.
//! Slices are therefore short, only one is on the GPU at a time, and each is followed by a pause
//! several times as long. A slice is read from staging memory and written to mapped memory, so
//! encoding allocates nothing on the device, whatever the size of the picture.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kelson_decode::{TextureData, Unencoded};
use kelson_rhi::vk::{self, Format};
use kelson_rhi::{self as rhi, Binding, Buffer, BufferDesc, Memory, Pipeline, Queue};
use kelson_runtime::{Handle, Permits, block_in_place, is_wanted};
use parking_lot::Mutex;

use super::slices;
use crate::pipelines::LivePipeline;
use crate::{Gpu, shaders};

/// The blocks of a slice: half a million texels on a discrete GPU, and a quarter of that elsewhere.
const DISCRETE_SLICE: usize = 32 << 10;
const OTHER_SLICE: usize = 8 << 10;
const LARGEST_BLOCK: usize = 16;
/// A pause lasts this many times as long as the slice before it.
const PAUSE_FACTOR: u32 = 3;
/// A slice seems long when it has waited for a frame, which is no reason to slow down further.
const LONGEST_PAUSE: Duration = Duration::from_millis(4);
/// How many textures are encoded at once when nothing is paced.
const UNPACED_TEXTURES: u64 = 4;

pub(super) struct ShaderEncoder {
    pipelines: Mutex<HashMap<Kernel, LivePipeline>>,
    /// A texture that is paced takes all of them, and any other takes one.
    permits: Permits,
    /// Each holds the blocks of a slice.
    idle_outputs: Mutex<Vec<Buffer>>,
    pause_ends: Mutex<Instant>,
    slice: usize,
    pub(super) gpu: Gpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kernel {
    Bc1,
    Bc4,
    Bc5,
    Bc6h,
    Bc7Opaque,
    Bc7Alpha,
}

#[derive(Debug, thiserror::Error)]
enum EncodeError {
    #[error("{0}: cannot compress it: {1}")]
    Device(String, #[source] rhi::Error),
    #[error("{0}: compressing it was cancelled")]
    Cancelled(String),
    #[error("{0}: SwiftShader cannot compile the encoder for {1:?}; use the feature `cpu-encoder`")]
    TooComplex(String, Format),
}

impl Kernel {
    fn of(texels: &Unencoded) -> Self {
        match texels.format() {
            Format::BC4_UNORM_BLOCK => Self::Bc4,
            Format::BC5_UNORM_BLOCK => Self::Bc5,
            Format::BC6H_UFLOAT_BLOCK => Self::Bc6h,
            Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => match texels.is_opaque() {
                true => Self::Bc7Opaque,
                false => Self::Bc7Alpha,
            },
            Format::BC1_RGB_UNORM_BLOCK
            | Format::BC1_RGB_SRGB_BLOCK
            | Format::BC1_RGBA_UNORM_BLOCK
            | Format::BC1_RGBA_SRGB_BLOCK => Self::Bc1,
            other => unreachable!("nothing is prepared for {other:?}"),
        }
    }

    /// SwiftShader's compiler Subzero is still at these after minutes and gigabytes. This can go
    /// once that driver does better, or has another compiler.
    fn overwhelms(self, gpu: &Gpu) -> bool {
        matches!(self, Self::Bc6h | Self::Bc7Opaque | Self::Bc7Alpha)
            && gpu.device().adapter().name.contains("(Subzero)")
    }

    fn build(self, gpu: &Gpu) -> LivePipeline {
        let shader = match self {
            Self::Bc1 => shaders::COMPRESS_BC1,
            Self::Bc4 | Self::Bc5 => shaders::COMPRESS_BC4,
            Self::Bc6h => shaders::COMPRESS_BC6H,
            Self::Bc7Opaque => shaders::COMPRESS_BC7_OPAQUE,
            Self::Bc7Alpha => shaders::COMPRESS_BC7_ALPHA,
        };
        gpu.compute_pipeline(&format!("compress to {self:?}"), shader, move |desc| {
            if self == Self::Bc5 { desc.constant(0, 2_u32) } else { desc }
        })
    }
}

impl ShaderEncoder {
    pub(super) fn new(gpu: Gpu) -> Self {
        let kind = gpu.device().adapter().properties.device_type;
        let is_discrete = kind == vk::PhysicalDeviceType::DISCRETE_GPU;
        Self {
            pipelines: Mutex::default(),
            permits: Permits::new(gpu.scheduler(), UNPACED_TEXTURES),
            idle_outputs: Mutex::default(),
            pause_ends: Mutex::new(Instant::now()),
            slice: if is_discrete { DISCRETE_SLICE } else { OTHER_SLICE },
            gpu,
        }
    }

    pub(super) fn compress(
        self: &Arc<Self>,
        name: &str,
        texels: Unencoded,
        paced: bool,
    ) -> Handle<TextureData> {
        let encoder = self.clone();
        let name = name.to_owned();
        let kernel = Kernel::of(&texels);
        if kernel.overwhelms(&self.gpu) {
            return Handle::failed(EncodeError::TooComplex(name, texels.format()));
        }
        self.pipeline(kernel).then(move |pipeline| {
            let pipeline = pipeline.clone();
            let permit = encoder.permits.acquire(if paced { UNPACED_TEXTURES } else { 1 });
            permit.try_map(move |_| {
                match block_in_place(|| encoder.encode(&pipeline, &texels, paced)) {
                    Ok(Some(blocks)) => Ok(texels.finish(blocks)),
                    Ok(None) => Err(EncodeError::Cancelled(name)),
                    Err(error) => Err(EncodeError::Device(name, error)),
                }
            })
        })
    }

    /// One that has failed, as for lack of memory, is built again.
    fn pipeline(&self, kernel: Kernel) -> Handle<Pipeline> {
        let mut pipelines = self.pipelines.lock();
        pipelines.retain(|_, pipeline| pipeline.handle().error().is_none());
        pipelines.entry(kernel).or_insert_with(|| kernel.build(&self.gpu)).handle()
    }

    /// `None` if the result is no longer wanted.
    fn encode(
        &self,
        pipeline: &Pipeline,
        texels: &Unencoded,
        paced: bool,
    ) -> rhi::Result<Option<Vec<u8>>> {
        let device = self.gpu.device();
        let output = self.take_output()?;
        let mut blocks = Vec::with_capacity(texels.block_count() * texels.block_bytes());
        for slice in slices(texels, self.slice) {
            if !is_wanted() {
                return Ok(None);
            }
            let count = slice.len() as u32;
            let written = output.slice(..(slice.len() * texels.block_bytes()) as u64);
            let mut strip =
                device.paced(|| device.staging(slice.len() * 16 * texels.texel_bytes()))?;
            texels.gather(slice, &mut strip);
            let strip = strip.finish()?;
            let mut commands = device.encoder(Queue::Compute)?;
            commands
                .compute(pipeline)
                .push(0, &[Binding::buffer(&strip), Binding::buffer(written.clone())])
                .constants(&count)
                .dispatch_threads([count, 1, 1])?;

            if paced {
                let pause = self.pause_ends.lock().saturating_duration_since(Instant::now());
                std::thread::sleep(pause);
            }
            let start = Instant::now();
            commands.submit()?.wait()?;
            let pause = (start.elapsed() * PAUSE_FACTOR).min(LONGEST_PAUSE);
            *self.pause_ends.lock() = Instant::now() + pause;
            blocks.extend_from_slice(&written.read::<u8>()?);
        }
        self.idle_outputs.lock().push(output);
        Ok(Some(blocks))
    }

    fn take_output(&self) -> rhi::Result<Buffer> {
        let idle = self.idle_outputs.lock().pop();
        let size = (self.slice * LARGEST_BLOCK) as u64;
        let desc =
            BufferDesc::new(size, vk::BufferUsageFlags::STORAGE_BUFFER).memory(Memory::Readback);
        let device = self.gpu.device();
        idle.map_or_else(|| device.paced(|| device.create_buffer("compressed blocks", &desc)), Ok)
    }
}

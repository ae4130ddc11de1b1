use kelson_gfx::pipelines::{LivePipeline, ShaderSource};
use kelson_gfx::rhi::{Binding, Buffer, BufferDesc, Device, Queue, Result, vk};
use kelson_gfx::{Gpu, shaders::include_spirv};

pub struct Swarm {
    device: Device,
    pipeline: LivePipeline,
    places: [Buffer; 2],
}

impl Swarm {
    pub const COUNT: u32 = 256;

    pub fn new(gpu: &Gpu) -> Result<Self> {
        let spirv = include_spirv!("../shaders/swarm.comp.spv");
        // SAFETY: the shader is valid, and writes only inside its buffer.
        let shader = unsafe { ShaderSource::from_spirv("swarm.comp", spirv) };
        let pipeline = gpu.compute_pipeline("swarm", shader, |desc| desc);

        let device = gpu.device().clone();
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::VERTEX_BUFFER;
        let desc = BufferDesc::new(16 * u64::from(Self::COUNT), usage);
        let places = [device.create_buffer("even", &desc)?, device.create_buffer("odd", &desc)?];
        Ok(Self { device, pipeline, places })
    }

    /// Submits the work that fills a buffer with places, and gives that buffer at once.
    pub fn step(&self, frame: u64, seconds: f32) -> Result<Option<&Buffer>> {
        let Some(pipeline) = self.pipeline.try_get() else { return Ok(None) };
        let places = &self.places[frame as usize % 2];
        let mut cmd = self.device.encoder(Queue::Compute)?;
        cmd.discard(places)?;
        let dispatch = cmd.compute(&pipeline).push(0, &[Binding::buffer(places)]);
        dispatch.constants(&seconds).dispatch_threads([Self::COUNT, 1, 1])?;
        cmd.submit()?;
        Ok(Some(places))
    }
}

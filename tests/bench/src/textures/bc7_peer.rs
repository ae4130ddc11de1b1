//! The block_compression crate, on the version of wgpu that it needs.

use std::time::Duration;

use anyhow::{Context, Result};
use block_compression::{BC7Settings, CompressionVariant, GpuBlockCompressor};
use kelson_gfx::rhi::Adapter;
use wgpu30::util::DeviceExt;
use wgpu30::{self as wgpu, BufferUsages};

use super::pictures::Picture;

pub(super) struct Peer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    compressor: GpuBlockCompressor,
}

/// A picture on the device, and room for its blocks.
pub(super) struct Target {
    size: [u32; 2],
    view: wgpu::TextureView,
    blocks: wgpu::Buffer,
}

impl Peer {
    pub(super) fn new(same_as: &Adapter) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
        let adapter = adapters.iter().find(|adapter| adapter.get_info().name == same_as.name);
        let adapter = adapter.with_context(|| format!("wgpu does not offer {}", same_as.name))?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: wgpu::Features::TIMESTAMP_QUERY,
                required_limits: adapter.limits(),
                ..<_>::default()
            }))?;
        let compressor = GpuBlockCompressor::new(device.clone(), queue.clone());
        Ok(Self { device, queue, compressor })
    }

    pub(super) fn upload(&self, picture: &Picture) -> Target {
        let [width, height] = picture.size;
        let desc = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        };
        let texture = self.device.create_texture_with_data(
            &self.queue,
            &desc,
            <_>::default(),
            &picture.texels,
        );
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let blocks = self.buffer(u64::from(width * height), usage);
        Target { size: picture.size, view: texture.create_view(&<_>::default()), blocks }
    }

    /// Gives the GPU's time.
    pub(super) fn encode(&mut self, target: &Target, settings: BC7Settings) -> Result<Duration> {
        let Target { size: [width, height], view, blocks } = target;
        let bc7 = CompressionVariant::BC7(settings);
        self.compressor.add_compression_task(bc7, view, *width, *height, blocks, None, None);
        let desc =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let queries = self.device.create_query_set(&desc);
        let ticks = self.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let mut encoder = self.device.create_command_encoder(&<_>::default());
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let desc = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        self.compressor.compress(&mut encoder.begin_compute_pass(&desc));
        encoder.resolve_query_set(&queries, 0..2, &ticks, 0);
        self.queue.submit([encoder.finish()]);

        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&self.read(&ticks)?);
        let period = f64::from(self.queue.get_timestamp_period());
        Ok(Duration::from_secs_f64((end - start) as f64 * period / 1e9))
    }

    pub(super) fn blocks(&self, target: &Target) -> Result<Vec<u8>> {
        self.read(&target.blocks)
    }

    fn read(&self, buffer: &wgpu::Buffer) -> Result<Vec<u8>> {
        let mapped = self.buffer(buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&<_>::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &mapped, 0, buffer.size());
        self.queue.submit([encoder.finish()]);
        mapped.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(mapped.get_mapped_range(..)?.to_vec())
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        let desc = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&desc)
    }
}

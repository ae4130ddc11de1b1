//! wgpu on the same physical device, with its debugging aids off.

use anyhow::{Context, Result};
use kelson_gfx::rhi::Adapter;
use rayon::prelude::*;
use wgpu::{BufferUsages, TextureUsages, TextureUses, util::DeviceExt};

use super::{
    Run,
    work::{self, *},
};

pub(super) struct Web {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    shaders: wgpu::ShaderModule,
}

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

fn extent([width, height]: [u32; 2]) -> wgpu::Extent3d {
    wgpu::Extent3d { width, height, depth_or_array_layers: 1 }
}

pub(super) fn place(
    texture: &wgpu::Texture,
    mip_level: u32,
    [x, y]: [u32; 2],
) -> wgpu::TexelCopyTextureInfo<'_> {
    wgpu::TexelCopyTextureInfo {
        mip_level,
        origin: wgpu::Origin3d { x, y, z: 0 },
        ..texture.as_image_copy()
    }
}

fn rows(offset: u64, width: u32) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(4 * width), rows_per_image: None }
}

impl Web {
    pub(super) fn new(same_as: &Adapter) -> Result<Self> {
        let flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
        let adapter = adapters.iter().find(|adapter| adapter.get_info().name == same_as.name);
        let adapter = adapter.with_context(|| format!("wgpu does not offer {}", same_as.name))?;
        let desc = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..<_>::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&desc))?;
        let shaders = device.create_shader_module(wgpu::include_wgsl!("../../shaders/peer.wgsl"));
        Ok(Self { device, queue, shaders })
    }

    pub(super) fn submit(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Option<wgpu::SubmissionIndex> {
        let mut encoder = self.device.create_command_encoder(&<_>::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()])
    }

    /// For one submission, or for all.
    pub(super) fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        Ok(())
    }

    pub(super) fn texture(
        &self,
        size: [u32; 2],
        mip_level_count: u32,
        usage: TextureUsages,
    ) -> wgpu::Texture {
        let copied = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        self.texture_of(FORMAT, size, mip_level_count, usage | copied)
    }

    pub(super) fn texture_of(
        &self,
        format: wgpu::TextureFormat,
        size: [u32; 2],
        mip_level_count: u32,
        usage: TextureUsages,
    ) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: extent(size),
            mip_level_count,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    pub(super) fn write(&self, texture: &wgpu::Texture, mip: u32, side: u32, bytes: &[u8]) {
        self.queue.write_texture(
            place(texture, mip, [0, 0]),
            bytes,
            rows(0, side),
            extent([side; 2]),
        );
    }

    fn buffer(&self, size: usize, usage: BufferUsages) -> wgpu::Buffer {
        let size = size as u64;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    pub(super) fn word_buffer(&self, word: u32) -> wgpu::Buffer {
        let contents = &word.to_ne_bytes();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    fn read(
        &self,
        words: u32,
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Vec<u32>> {
        let buffer =
            self.buffer(4 * words as usize, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        self.submit(|encoder| record(encoder, &buffer));
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wait(None)?;
        Ok(bytemuck::cast_slice(&buffer.get_mapped_range(..)?).to_vec())
    }

    /// Reads a row of `width` texels from each place.
    pub(super) fn read_rows(
        &self,
        places: Vec<wgpu::TexelCopyTextureInfo<'_>>,
        width: u32,
    ) -> Result<Vec<u32>> {
        self.read(places.len() as u32 * width, |encoder, buffer| {
            for (index, place) in (0..).zip(places) {
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 4 * u64::from(index * width),
                    ..<_>::default()
                };
                encoder.copy_texture_to_buffer(
                    place,
                    wgpu::TexelCopyBufferInfo { buffer, layout },
                    extent([width, 1]),
                );
            }
        })
    }

    pub(super) fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[wgpu::BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = (0..).zip(resources.iter().cloned()).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    pub(super) fn texture_group(
        &self,
        layout: &wgpu::BindGroupLayout,
        texture: &wgpu::Texture,
    ) -> wgpu::BindGroup {
        self.group(
            layout,
            &[wgpu::BindingResource::TextureView(&texture.create_view(&<_>::default()))],
        )
    }

    pub(super) fn compute_pipeline(&self, entry_point: &str) -> wgpu::ComputePipeline {
        self.compute_pipeline_of(&self.shaders, entry_point)
    }

    pub(super) fn compute_pipeline_of(
        &self,
        module: &wgpu::ShaderModule,
        entry_point: &str,
    ) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: Some(entry_point),
            compilation_options: <_>::default(),
            cache: None,
        })
    }

    pub(super) fn pixel_pipeline(&self) -> wgpu::RenderPipeline {
        let module = &self.shaders;
        let entry_point = None;
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point,
                compilation_options: <_>::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: <_>::default(),
                targets: &[Some(FORMAT.into())],
            }),
            primitive: <_>::default(),
            depth_stencil: None,
            multisample: <_>::default(),
            multiview_mask: None,
            cache: None,
        })
    }

    pub(super) fn record_draws<'a>(
        encoder: &mut wgpu::CommandEncoder,
        (pipeline, view): (&wgpu::RenderPipeline, &wgpu::TextureView),
        groups: impl Iterator<Item = &'a wgpu::BindGroup>,
    ) {
        let color = wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: <_>::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..<_>::default()
        });
        pass.set_pipeline(pipeline);
        for (index, group) in (0..).zip(groups) {
            pass.set_bind_group(0, group, &[]);
            pass.draw(0..3, index..index + 1);
        }
    }

    pub(super) fn draw(&self) -> Result<Run<'_>> {
        let pipeline = self.pixel_pipeline();
        let target = self.texture(TARGET, 1, TextureUsages::RENDER_ATTACHMENT);
        let layout = pipeline.get_bind_group_layout(0);
        let view = target.create_view(&<_>::default());
        let group = |index| {
            let texture = self.texture([1, 1], 1, TextureUsages::TEXTURE_BINDING);
            self.write(&texture, 0, 1, &texel(index, 0).to_ne_bytes());
            self.texture_group(&layout, &texture)
        };
        let groups: Vec<_> = (0..TEXTURES).map(group).collect();
        Ok(Box::new(move || {
            let groups = groups.iter().cycle().take(DRAWS as usize);
            let (time, _) = timed(|| {
                Ok(self.submit(|encoder| Self::record_draws(encoder, (&pipeline, &view), groups)))
            })?;
            let found = self.read_rows(
                (0..TARGET[1]).map(|y| place(&target, 0, [0, y])).collect(),
                TARGET[0],
            )?;
            check_texels(&found, TEXTURES, 0).map(|()| time)
        }))
    }

    pub(super) fn dispatch(&self) -> Result<Run<'_>> {
        let pipeline = self.compute_pipeline("step");
        let mut ring = Ring::default();
        let layout = pipeline.get_bind_group_layout(0);
        let buffers = Vec::from_iter((0..BUFFERS).map(|_| self.word_buffer(0)));
        let pairs = buffers.iter().zip(buffers.iter().cycle().skip(1));
        let groups: Vec<_> = pairs
            .map(|(from, to)| self.group(&layout, &[from, to].map(wgpu::Buffer::as_entire_binding)))
            .collect();
        Ok(Box::new(move || {
            let record = |encoder: &mut wgpu::CommandEncoder| {
                let mut pass = encoder.begin_compute_pass(&<_>::default());
                pass.set_pipeline(&pipeline);
                for group in groups.iter().cycle().take(DISPATCHES as usize) {
                    pass.set_bind_group(0, group, &[]);
                    pass.dispatch_workgroups(1, 1, 1);
                }
            };
            let (time, _) = timed(|| Ok(self.submit(record)))?;
            let last = &buffers[(DISPATCHES % BUFFERS) as usize];
            let found = self
                .read(1, |encoder, buffer| encoder.copy_buffer_to_buffer(last, 0, buffer, 0, 4))?;
            ring.check(found[0], DISPATCHES).map(|()| time)
        }))
    }

    pub(super) fn mips(&self) -> Result<Run<'_>> {
        let chain = |_| self.texture([CHAIN_SIDE; 2], LEVELS, TextureUsages::TEXTURE_BINDING);
        let textures = Vec::from_iter((0..CHAINS).map(chain));
        let mut round = 0;
        Ok(Box::new(move || {
            let transition =
                |encoder: &mut wgpu::CommandEncoder, mips: std::ops::Range<u32>, state| {
                    let selector = Some(wgpu::wgt::TextureSelector { mips, layers: 0..1 });
                    let each = |texture| wgpu::TextureTransition {
                        texture,
                        selector: selector.clone(),
                        state,
                    };
                    encoder.transition_resources(std::iter::empty(), textures.iter().map(each));
                };
            round += 1;
            (0..).zip(&textures).for_each(|(index, texture)| {
                self.write(texture, 0, 1, &texel(index, round).to_ne_bytes())
            });
            self.submit(|encoder| transition(encoder, 0..LEVELS, TextureUses::COPY_DST));
            self.wait(None)?;
            let record = |encoder: &mut wgpu::CommandEncoder| {
                for mip in 1..LEVELS {
                    transition(encoder, mip - 1..mip, TextureUses::COPY_SRC);
                    for texture in &textures {
                        let from = place(texture, mip - 1, [0, 0]);
                        let to = place(texture, mip, [0, 0]);
                        encoder.copy_texture_to_texture(from, to, extent([CHAIN_SIDE >> mip; 2]));
                    }
                }
            };
            let (time, _) = timed(|| Ok(self.submit(record)))?;
            let found = self.read_rows(
                textures.iter().map(|texture| place(texture, LEVELS - 1, [0, 0])).collect(),
                1,
            )?;
            check_texels(&found, CHAINS, round).map(|()| time)
        }))
    }

    pub(super) fn round_trip(&self) -> Result<Run<'_>> {
        let once = || self.wait(self.submit(|_| ()));
        Ok(Box::new(move || Ok(timed(|| (0..ROUND_TRIPS).try_for_each(|_| once()))?.0)))
    }

    /// Through mapped buffers that are kept from round to round, or else through `write_texture`.
    pub(super) fn upload(&self, mapped: bool) -> Result<Run<'_>> {
        let texture = |_| self.texture([UPLOAD_SIDE; 2], 1, TextureUsages::TEXTURE_BINDING);
        let staging =
            |_| self.buffer(UPLOAD_BYTES, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        let textures = Vec::from_iter((0..UPLOADS).map(texture));
        let buffers = Vec::from_iter((0..UPLOADS).map(staging));
        let mut round = 0;
        Ok(Box::new(move || {
            round += 1;
            buffers
                .iter()
                .filter(|_| mapped)
                .for_each(|buffer| buffer.map_async(wgpu::MapMode::Write, .., drop));
            self.wait(None)?;
            let upload = |(index, (texture, buffer)): (usize, (&wgpu::Texture, &wgpu::Buffer))| -> Result<()> {
                let bytes = bytemuck::cast_slice(work::picture(index as u32, round));
                if !mapped {
                    self.write(texture, 0, UPLOAD_SIDE, bytes);
                    self.queue.submit([]);
                    return Ok(());
                }
                buffer.get_mapped_range_mut(..)?.copy_from_slice(bytes);
                buffer.unmap();
                let from = wgpu::TexelCopyBufferInfo { buffer, layout: rows(0, UPLOAD_SIDE) };
                self.submit(|encoder| encoder.copy_buffer_to_texture(from, texture.as_image_copy(), texture.size()));
                Ok(())
            };
            let (time, ()) = timed(|| {
                textures.par_iter().zip(&buffers).enumerate().try_for_each(upload)?;
                self.wait(None)
            })?;
            let corners = textures.iter().map(|texture| place(texture, 0, [UPLOAD_SIDE - 1; 2]));
            check_uploads(&self.read_rows(corners.collect(), 1)?, round).map(|()| time)
        }))
    }
}

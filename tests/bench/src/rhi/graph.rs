//! vk-graph, for the work that it can do in the same way. It cannot change a descriptor set
//! between the draws of one pass.

use std::sync::Arc;

use anyhow::Result;
use kelson_gfx::rhi::{Adapter, vk};
use vk_graph::{
    Graph,
    driver::{
        buffer::Buffer,
        compute::{ComputePipeline, ComputePipelineInfo},
        device::{Device, DeviceInfo},
        image::{Image, ImageInfo},
        shader::Shader,
        sync::AccessType,
    },
    pool::hash::HashPool,
};

use super::{
    Run,
    fixtures::{FORMAT, STEP},
    work::*,
};

pub(super) fn open(same_as: &Adapter) -> Result<Device> {
    Ok(Device::create(DeviceInfo::builder().physical_device_index(same_as.index))?)
}

fn mapped(device: &Device, words: &[u32]) -> Result<Arc<Buffer>> {
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    Ok(Arc::new(Buffer::create_from_slice(device, usage, bytemuck::cast_slice(words))?))
}

/// Returns the time up to the submission, but only after the work has finished.
fn submit(pool: &mut HashPool, record: impl FnOnce(&mut Graph)) -> Result<std::time::Duration> {
    let (time, mut fence) = timed(|| {
        let mut graph = Graph::default();
        record(&mut graph);
        Ok(graph.finalize().queue_submit(pool, 0, 0)?)
    })?;
    fence.wait()?;
    Ok(time)
}

fn words(buffer: &Buffer) -> &[u32] {
    bytemuck::cast_slice(Buffer::mapped_slice(buffer))
}

pub(super) fn dispatch(device: &Device) -> Result<Run<'_>> {
    let pipeline =
        ComputePipeline::create(device, ComputePipelineInfo::default(), Shader::new_compute(STEP))?;
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_SRC;
    let buffer = |_| Ok(Arc::new(Buffer::create_from_slice(device, usage, &[0; 4])?));
    let buffers = (0..BUFFERS).map(buffer).collect::<Result<Vec<_>>>()?;
    let mut pool = HashPool::new(device);
    let mut ring = Ring::default();
    Ok(Box::new(move || {
        let time = submit(&mut pool, |graph| {
            let nodes: Vec<_> = buffers.iter().map(|buffer| graph.bind_resource(buffer)).collect();
            for index in 0..DISPATCHES as usize {
                graph
                    .begin_cmd()
                    .bind_pipeline(&pipeline)
                    .shader_resource_access(
                        0,
                        nodes[index % nodes.len()],
                        AccessType::ComputeShaderReadOther,
                    )
                    .shader_resource_access(
                        1,
                        nodes[(index + 1) % nodes.len()],
                        AccessType::ComputeShaderWrite,
                    )
                    .record_cmd(|commands| _ = commands.dispatch(1, 1, 1));
            }
        })?;
        ring.check(words(&buffers[(DISPATCHES % BUFFERS) as usize])[0], DISPATCHES).map(|()| time)
    }))
}

fn level(mip: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .mip_level(mip)
        .layer_count(1)
}

fn square(side: u32) -> vk::Extent3D {
    vk::Extent3D { width: side, height: side, depth: 1 }
}

pub(super) fn mips(device: &Device) -> Result<Run<'_>> {
    use vk::ImageUsageFlags as Usage;
    let info = ImageInfo::image_2d(
        CHAIN_SIDE,
        CHAIN_SIDE,
        FORMAT,
        Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
    );
    let image =
        |_| Ok(Arc::new(Image::create(device, info.into_builder().mip_level_count(LEVELS))?));
    let images = (0..CHAINS).map(image).collect::<Result<Vec<_>>>()?;
    let mut pool = HashPool::new(device);
    let mut round = 0;
    let first_texel = |index: u64, mip| {
        let region = vk::BufferImageCopy::default()
            .buffer_offset(4 * index)
            .buffer_row_length(1)
            .buffer_image_height(1);
        [region.image_subresource(level(mip)).image_extent(square(1))]
    };
    Ok(Box::new(move || {
        round += 1;
        let seeds = mapped(device, &Vec::from_iter((0..CHAINS).map(|index| texel(index, round))))?;
        let found = mapped(device, &[0; CHAINS as usize])?;
        submit(&mut pool, |graph| {
            for (index, image) in (0..).zip(&images) {
                let from = graph.bind_resource(&seeds);
                let to = graph.bind_resource(image);
                graph.begin_cmd().copy_buffer_to_image(from, to, first_texel(index, 0)).end_cmd();
            }
        })?;
        let time = submit(&mut pool, |graph| {
            let nodes: Vec<_> = images.iter().map(|image| graph.bind_resource(image)).collect();
            for mip in 1..LEVELS {
                let region = vk::ImageCopy::default()
                    .src_subresource(level(mip - 1))
                    .dst_subresource(level(mip));
                let region = [region.extent(square(CHAIN_SIDE >> mip))];
                nodes
                    .iter()
                    .fold(graph.begin_cmd(), |command, &node| {
                        command.copy_image(node, node, region)
                    })
                    .end_cmd();
            }
        })?;
        submit(&mut pool, |graph| {
            for (index, image) in (0..).zip(&images) {
                let from = graph.bind_resource(image);
                let to = graph.bind_resource(&found);
                graph
                    .begin_cmd()
                    .copy_image_to_buffer(from, to, first_texel(index, LEVELS - 1))
                    .end_cmd();
            }
        })?;
        check_texels(words(&found), CHAINS, round).map(|()| time)
    }))
}

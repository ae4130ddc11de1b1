//! Query pools, and the bytes that their results are copied to.

use ash::vk::{self, QueryResultFlags as Flags};

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, commands, hooks};
use crate::model::Use;

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateQueryPool(
        handle: vk::Device, info: &vk::QueryPoolCreateInfo, allocator: Allocator,
        out: &mut vk::QueryPool,
    ) -> vk::Result {
        let values = match info.query_type {
            vk::QueryType::PIPELINE_STATISTICS => info.pipeline_statistics.as_raw().count_ones(),
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => 2,
            _ => 1,
        };
        device.create(out, |out| next(handle, info, allocator, out), |objects, pool| {
            objects.query_pools.insert(pool, values);
        })
    }

    fn vkDestroyQueryPool(handle: vk::Device, pool: vk::QueryPool, allocator: Allocator) {
        device.destroy(pool, |objects| objects.query_pools.remove(&pool));
        next(handle, pool, allocator);
    }
}

commands! {
    COMMANDS, |_recorder|

    fn vkCmdResetQueryPool(pool: vk::QueryPool, first: u32, count: u32) {}
    fn vkCmdBeginQuery(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags) {}
    fn vkCmdEndQuery(pool: vk::QueryPool, query: u32) {}
    fn vkCmdWriteTimestamp(stage: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32) {}
    fn vkCmdWriteTimestamp2(stage: vk::PipelineStageFlags2, pool: vk::QueryPool, query: u32) {}
}

commands! {
    COPIES, |recorder|

    fn vkCmdCopyQueryPoolResults(
        pool: vk::QueryPool, first: u32, count: u32, dst: vk::Buffer, offset: u64, stride: u64,
        flags: Flags,
    ) {
        let objects = recorder.objects;
        let values = objects.query_pools.get(&pool).copied().unwrap_or(1)
            + u32::from(flags.contains(Flags::WITH_AVAILABILITY));
        let size = u64::from(values) * if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let each = (0..u64::from(count)).map(|index| (offset + index * stride, size));
        recorder.touch(objects.buffers.get(&dst).map(|buffer| buffer.spans(each)), Use::Overwrite)
    }
}

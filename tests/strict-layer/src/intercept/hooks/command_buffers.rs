//! Command pools and buffers, and the commands that are only listed.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, commands, hooks};
use crate::model::CommandBuffer;

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateCommandPool(
        handle: vk::Device, info: &vk::CommandPoolCreateInfo, allocator: Allocator,
        out: &mut vk::CommandPool,
    ) -> vk::Result {
        let real = info.queue_family_index(device.host_family.unwrap_or(info.queue_family_index));
        device.create(out, |out| next(handle, &real, allocator, out), |objects, pool| {
            objects.pool_families.insert(pool, info.queue_family_index);
        })
    }

    fn vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: Allocator) {
        device.command_buffers.lock().retain(|_, buffer| buffer.pool != pool);
        device.destroy(pool, |objects| objects.pool_families.remove(&pool));
        next(handle, pool, allocator);
    }

    fn vkResetCommandPool(handle: vk::Device, pool: vk::CommandPool, flags: u32) -> vk::Result {
        next(handle, pool, flags)
    }

    fn vkAllocateCommandBuffers(
        handle: vk::Device, info: &vk::CommandBufferAllocateInfo, out: *mut vk::CommandBuffer,
    ) -> vk::Result {
        let result = next(handle, info, out);
        let family = device.objects.read().pool_families.get(&info.command_pool).copied();
        if let (vk::Result::SUCCESS, Some(family)) = (result, family) {
            let made = array!(out, info.command_buffer_count).iter();
            let new = |&buffer| (buffer, CommandBuffer::new(info.command_pool, family));
            device.command_buffers.lock().extend(made.map(new));
        }
        result
    }

    fn vkFreeCommandBuffers(
        handle: vk::Device, pool: vk::CommandPool, count: u32, buffers: *const vk::CommandBuffer,
    ) {
        for buffer in array!(buffers, count) {
            device.command_buffers.lock().remove(buffer);
        }
        next(handle, pool, count, buffers);
    }

    fn vkBeginCommandBuffer(buffer: vk::CommandBuffer, info: *const c_void) -> vk::Result {
        if let Some(state) = device.command_buffers.lock().get_mut(&buffer) {
            *state = CommandBuffer::new(state.pool, state.family);
        }
        next(buffer, info)
    }

    fn vkCmdExecuteCommands(
        buffer: vk::CommandBuffer, count: u32, secondaries: *const vk::CommandBuffer,
    ) {
        device.record(buffer, "vkCmdExecuteCommands", |_| ());
        let mut buffers = device.command_buffers.lock();
        for secondary in array!(secondaries, count) {
            let commands = buffers.get(secondary).map(|secondary| secondary.commands.clone());
            if let (Some(commands), Some(primary)) = (commands, buffers.get_mut(&buffer)) {
                Arc::make_mut(&mut primary.commands).extend_from_slice(&commands);
            }
        }
        drop(buffers);
        next(buffer, count, secondaries);
    }
}

commands! {
    COMMANDS, |_recorder|

    fn vkCmdBeginDebugUtilsLabelEXT(label: *const c_void) {}
    fn vkCmdEndDebugUtilsLabelEXT() {}
    fn vkCmdClearAttachments(count: u32, clears: *const c_void, boxes: u32, rects: *const c_void) {}
    fn vkCmdSetBlendConstants(constants: *const f32) {}
    fn vkCmdSetDepthBias(constant: f32, clamp: f32, slope: f32) {}
    fn vkCmdEndRendering() {}
    fn vkCmdEndRenderPass() {}
    fn vkCmdEndRenderPass2(info: *const c_void) {}
}

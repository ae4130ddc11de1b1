//! The push constants by which a program names the elements of tables that it uses.

use std::ffi::c_void;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{array, hooks};

impl Device {
    fn push_constants(&self, buffer: vk::CommandBuffer, offset: u32, bytes: &[u8]) {
        let Some(first) = self.session.config.table_indices else { return };
        let mut buffers = self.command_buffers.lock();
        let Some(buffer) = buffers.get_mut(&buffer) else { return };
        for (word, value) in (offset / 4..).zip(bytes.as_chunks().0) {
            if let Some(binding) = word.checked_sub(first) {
                buffer.bound.elements.insert(binding, u32::from_ne_bytes(*value));
            }
        }
    }

    /// Called, with no lock held, after descriptors are written or an object is destroyed.
    pub(super) fn check_pending_elements(&self) {
        if !self.tables.lock().is_following {
            return;
        }
        let schedule = self.schedule.lock();
        if !schedule.lost {
            let objects = self.objects.read();
            let mut tables = self.tables.lock();
            tables.retire(&schedule.host);
            tables.take_changed(&objects).into_iter().for_each(|one| self.session.report(one));
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCmdPushConstants(
        buffer: vk::CommandBuffer, layout: vk::PipelineLayout, stages: vk::ShaderStageFlags,
        offset: u32, size: u32, values: *const c_void,
    ) {
        device.push_constants(buffer, offset, array!(values.cast::<u8>(), size));
        next(buffer, layout, stages, offset, size, values);
    }

    fn vkCmdPushConstants2(buffer: vk::CommandBuffer, info: &vk::PushConstantsInfoKHR) {
        device.push_constants(buffer, info.offset, array!(info.p_values.cast::<u8>(), info.size));
        next(buffer, info);
    }
}

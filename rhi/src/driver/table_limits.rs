//! How many descriptors a layout can have if some are updated after binding, as a table's are.

use ash::vk;

use crate::kinds::Limit;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TableLimits {
    samplers: u32,
    sampled_images: u32,
    storage_images: u32,
    uniform_buffers: u32,
    storage_buffers: u32,
    /// All but samplers, together.
    pub resources: u32,
}

impl TableLimits {
    pub(super) fn new(device: &vk::PhysicalDeviceVulkan12Properties<'_>) -> Self {
        Self {
            samplers: device
                .max_per_stage_descriptor_update_after_bind_samplers
                .min(device.max_descriptor_set_update_after_bind_samplers),
            sampled_images: device
                .max_per_stage_descriptor_update_after_bind_sampled_images
                .min(device.max_descriptor_set_update_after_bind_sampled_images),
            storage_images: device
                .max_per_stage_descriptor_update_after_bind_storage_images
                .min(device.max_descriptor_set_update_after_bind_storage_images),
            uniform_buffers: device
                .max_per_stage_descriptor_update_after_bind_uniform_buffers
                .min(device.max_descriptor_set_update_after_bind_uniform_buffers),
            storage_buffers: device
                .max_per_stage_descriptor_update_after_bind_storage_buffers
                .min(device.max_descriptor_set_update_after_bind_storage_buffers),
            resources: device.max_per_stage_update_after_bind_resources,
        }
    }

    pub(crate) fn of(&self, limit: Limit) -> u32 {
        match limit {
            Limit::Samplers => self.samplers,
            Limit::SampledImages => self.sampled_images,
            Limit::StorageImages => self.storage_images,
            Limit::UniformBuffers => self.uniform_buffers,
            Limit::StorageBuffers => self.storage_buffers,
        }
    }
}

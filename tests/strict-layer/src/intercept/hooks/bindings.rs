//! Where buffers and images lie in memory.

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{array, hooks};

impl Device {
    fn bind_buffer(&self, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) {
        let objects = &mut *self.objects.write();
        objects.bindings.insert(buffer, (memory, offset));
        if let Some(buffer) = objects.buffers.get(&buffer) {
            if objects.imported.contains(&memory) {
                buffer.start_external();
            }
            let memory = objects.memories.entry(memory).or_default();
            objects.has_aliases |= buffer.bind(memory, offset..offset + buffer.shape.bytes);
        }
    }

    /// A swapchain's image is bound to no memory.
    fn bind_image(&self, image: vk::Image, memory: vk::DeviceMemory, offset: u64) {
        let objects = &mut *self.objects.write();
        if objects.imported.contains(&memory) {
            objects.images.get(&image).inspect(|resource| resource.start_external());
        }
        if let Some(resource) = objects.images.get(&image)
            && !objects.free_to_alias.contains(&image)
            && memory != vk::DeviceMemory::null()
        {
            // SAFETY: a query about a live image that is not disjoint.
            let size = unsafe { self.raw.get_image_memory_requirements(image) }.size;
            let memory = objects.memories.entry(memory).or_default();
            objects.has_aliases |= resource.bind(memory, offset..offset + size);
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkBindBufferMemory(
        handle: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64,
    ) -> vk::Result {
        device.bind_buffer(buffer, memory, offset);
        next(handle, buffer, memory, offset)
    }

    fn vkBindBufferMemory2(
        handle: vk::Device, count: u32, infos: *const vk::BindBufferMemoryInfo,
    ) -> vk::Result {
        for info in array!(infos, count) {
            device.bind_buffer(info.buffer, info.memory, info.memory_offset);
        }
        next(handle, count, infos)
    }

    fn vkBindImageMemory(
        handle: vk::Device, image: vk::Image, memory: vk::DeviceMemory, offset: u64,
    ) -> vk::Result {
        device.bind_image(image, memory, offset);
        next(handle, image, memory, offset)
    }

    fn vkBindImageMemory2(
        handle: vk::Device, count: u32, infos: *const vk::BindImageMemoryInfo,
    ) -> vk::Result {
        for info in array!(infos, count) {
            device.bind_image(info.image, info.memory, info.memory_offset);
        }
        next(handle, count, infos)
    }
}

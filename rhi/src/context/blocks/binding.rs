//! Making a buffer or an image together with its memory.

use std::ptr;

use ash::{prelude::VkResult, vk};
use kelson_exit::guarded;

use super::{Allocation, Needs, Placement, Resource};
use crate::context::Context;

/// It lets the host view a buffer's bytes as any type.
const BUFFER_ALIGNMENT: u64 = 64;

impl Context {
    /// # Safety
    /// `info` is valid.
    pub(crate) unsafe fn create_bound_buffer(
        &self,
        info: &vk::BufferCreateInfo<'_>,
        placement: Placement,
    ) -> VkResult<(vk::Buffer, Allocation)> {
        // SAFETY: the caller's promise.
        let raw = unsafe { self.raw.create_buffer(info, None) }?;
        // SAFETY: it was just made.
        let bound = unsafe { self.bind_memory(Resource::Buffer(raw), placement) };
        // SAFETY: nothing else has it.
        Ok((raw, bound.inspect_err(|_| unsafe { self.raw.destroy_buffer(raw, None) })?))
    }

    /// # Safety
    /// `info` is valid, and of optimal tiling.
    pub(crate) unsafe fn create_bound_image(
        &self,
        info: &vk::ImageCreateInfo<'_>,
    ) -> VkResult<(vk::Image, Allocation)> {
        // SAFETY: the caller's promise.
        let raw = unsafe { self.raw.create_image(info, None) }?;
        let is_lazy = info.usage.contains(vk::ImageUsageFlags::TRANSIENT_ATTACHMENT);
        let placement = if is_lazy { Placement::Lazy } else { Placement::Device };
        // SAFETY: it was just made.
        let bound = unsafe { self.bind_memory(Resource::Image(raw), placement) };
        // SAFETY: nothing else has it.
        Ok((raw, bound.inspect_err(|_| unsafe { self.raw.destroy_image(raw, None) })?))
    }

    /// # Safety
    /// The resource is live, and has no memory.
    unsafe fn bind_memory(&self, resource: Resource, placement: Placement) -> VkResult<Allocation> {
        let mut wishes = vk::MemoryDedicatedRequirements::default();
        let mut found = vk::MemoryRequirements2::default().push_next(&mut wishes);
        match resource {
            Resource::Buffer(buffer) => {
                let info = vk::BufferMemoryRequirementsInfo2::default().buffer(buffer);
                // SAFETY: the caller's promise.
                unsafe { self.raw.get_buffer_memory_requirements2(&info, &mut found) };
                let alignment = &mut found.memory_requirements.alignment;
                *alignment = BUFFER_ALIGNMENT.max(*alignment);
            }
            Resource::Image(image) => {
                let info = vk::ImageMemoryRequirementsInfo2::default().image(image);
                // SAFETY: the caller's promise.
                unsafe { self.raw.get_image_memory_requirements2(&info, &mut found) };
            }
        }
        let requirements = found.memory_requirements;
        // A driver commits lazy memory by the block.
        let prefers =
            wishes.prefers_dedicated_allocation == vk::TRUE || placement == Placement::Lazy;
        let is_dedicated = wishes.requires_dedicated_allocation == vk::TRUE
            || prefers && self.blocks.has_blocks_to_spare();
        let needs = Needs {
            requirements,
            placement,
            images: matches!(resource, Resource::Image(_)),
            dedicated: is_dedicated.then_some(resource),
        };
        // SAFETY: the requirements are the resource's own.
        let allocation = unsafe { self.blocks.allocate(&needs) }?;
        let (block, offset) = allocation.locate();
        let allocator = &self.allocator;
        let bound = guarded(|| match resource {
            // SAFETY: those bytes meet its requirements, and are no other resource's.
            Resource::Buffer(raw) => unsafe {
                allocator.bind_buffer_memory2(block, offset, raw, ptr::null())
            },
            // SAFETY: as above.
            Resource::Image(raw) => unsafe {
                allocator.bind_image_memory2(block, offset, raw, ptr::null())
            },
        });
        // SAFETY: nothing is bound to it.
        bound.inspect_err(|_| unsafe { self.blocks.free(&allocation) })?;
        Ok(allocation)
    }
}

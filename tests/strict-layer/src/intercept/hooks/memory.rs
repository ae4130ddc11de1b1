//! Allocations, and memory that is not coherent.
//!
//! The program maps a *shadow*, which stands for the worst cache that Vulkan allows: it writes back
//! only when flushed, and reloads only when invalidated.

use std::ffi::c_void;
use std::ptr;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, chained, hooks};
use crate::{Fault, MappedRange};

/// At least any device's `minMemoryMapAlignment`.
const ALIGNMENT: usize = 4096;

pub(crate) struct Allocation {
    size: u64,
    /// The end of the range that the program mapped last.
    mapped_end: u64,
    shadow: Option<Shadow>,
}

/// Made at the first mapping and kept, as is the driver's mapping, until the memory is freed.
struct Shadow {
    /// Owns the bytes at `host`, which are touched only through pointers.
    _storage: Vec<u8>,
    host: *mut u8,
    device: *mut u8,
}

// SAFETY: the pointers are to plain memory that any thread may use.
unsafe impl Send for Shadow {}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Flush,
    Invalidate,
}

impl Device {
    /// Notes a mapping. Returns `None` if the driver is to answer.
    fn map(
        &self,
        memory: vk::DeviceMemory,
        offset: u64,
        size: u64,
        out: &mut *mut c_void,
    ) -> Option<vk::Result> {
        let mut allocations = self.allocations.lock();
        let allocation = allocations.get_mut(&memory)?;
        allocation.mapped_end = offset.saturating_add(size).min(allocation.size);
        if self.session.config.non_coherent && allocation.shadow.is_none() {
            // SAFETY: the program may map this memory, and the driver has not mapped it yet.
            let device = match unsafe {
                self.raw.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
            } {
                Ok(device) => device.cast(),
                Err(error) => return Some(error),
            };
            let mut storage = vec![0u8; allocation.size as usize + ALIGNMENT];
            let host = storage.as_mut_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT));
            allocation.shadow = Some(Shadow { _storage: storage, host, device });
        }
        *out = allocation.shadow.as_ref()?.host.wrapping_add(offset as usize).cast();
        Some(vk::Result::SUCCESS)
    }

    /// Notes where the layer can read what the device will see, once `memory` is mapped at `at`.
    fn note_mapping(
        &self,
        result: vk::Result,
        memory: vk::DeviceMemory,
        offset: u64,
        at: *mut c_void,
    ) -> vk::Result {
        let allocations = self.allocations.lock();
        let mapping = allocations.get(&memory).map(|allocation| match &allocation.shadow {
            Some(shadow) => (shadow.device.expose_provenance(), 0..allocation.size),
            None => (at.expose_provenance(), offset..allocation.mapped_end),
        });
        drop(allocations);
        if let Some(mapping) = mapping.filter(|_| result == vk::Result::SUCCESS) {
            self.objects.write().mappings.insert(memory, mapping);
        }
        result
    }

    fn synchronise(&self, ranges: &[vk::MappedMemoryRange], direction: Direction) {
        for range in ranges {
            let memory = self.objects.read().describe(range.memory);
            let allocations = self.allocations.lock();
            let Some(allocation) = allocations.get(&range.memory) else { continue };
            let limit =
                if range.size == vk::WHOLE_SIZE { allocation.mapped_end } else { allocation.size };
            let size = range.size.min(limit.saturating_sub(range.offset));
            if let Some(Shadow { host, device, .. }) = allocation.shadow {
                let (from, to) =
                    if direction == Direction::Flush { (host, device) } else { (device, host) };
                let [from, to] = [from, to].map(|start| start.wrapping_add(range.offset as usize));
                // SAFETY: both hold the whole allocation, and `size` was cut to it.
                unsafe { ptr::copy_nonoverlapping(from, to, size as usize) };
            }
            self.session.remember(|log| {
                let list = if direction == Direction::Flush {
                    &mut log.flushes
                } else {
                    &mut log.invalidates
                };
                list.push(MappedRange { memory, offset: range.offset, size });
            });
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkAllocateMemory(
        handle: vk::Device, info: &vk::MemoryAllocateInfo, allocator: Allocator,
        out: &mut vk::DeviceMemory,
    ) -> vk::Result {
        if device.session.strikes(Fault::Allocation) {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        let result = next(handle, info, allocator, out);
        if result == vk::Result::SUCCESS {
            device.objects.write().add(*out);
            let import = chained!(info, vk::ImportMemoryFdInfoKHR);
            if import.is_some_and(|import| !import.handle_type.is_empty()) {
                device.objects.write().imported.insert(*out);
            }
            let allocation = Allocation { size: info.allocation_size, mapped_end: 0, shadow: None };
            device.allocations.lock().insert(*out, allocation);
        }
        result
    }

    fn vkFreeMemory(handle: vk::Device, memory: vk::DeviceMemory, allocator: Allocator) {
        device.destroy(memory, |objects| {
            objects.mappings.remove(&memory);
            objects.memories.remove(&memory);
            objects.imported.remove(&memory);
        });
        device.allocations.lock().remove(&memory);
        next(handle, memory, allocator);
    }

    fn vkMapMemory(
        handle: vk::Device, memory: vk::DeviceMemory, offset: u64, size: u64,
        flags: vk::MemoryMapFlags, out: &mut *mut c_void,
    ) -> vk::Result {
        let shadowed = device.map(memory, offset, size, out);
        let result = shadowed.unwrap_or_else(|| next(handle, memory, offset, size, flags, out));
        device.note_mapping(result, memory, offset, *out)
    }

    fn vkMapMemory2(
        handle: vk::Device, info: &vk::MemoryMapInfoKHR, out: &mut *mut c_void,
    ) -> vk::Result {
        let shadowed = device.map(info.memory, info.offset, info.size, out);
        let result = shadowed.unwrap_or_else(|| next(handle, info, out));
        device.note_mapping(result, info.memory, info.offset, *out)
    }

    fn vkUnmapMemory(handle: vk::Device, memory: vk::DeviceMemory) {
        device.objects.write().mappings.remove(&memory);
        if !device.session.config.non_coherent {
            next(handle, memory);
        }
    }

    fn vkUnmapMemory2(handle: vk::Device, info: &vk::MemoryUnmapInfoKHR) -> vk::Result {
        device.objects.write().mappings.remove(&info.memory);
        if device.session.config.non_coherent { vk::Result::SUCCESS } else { next(handle, info) }
    }

    fn vkFlushMappedMemoryRanges(
        handle: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange,
    ) -> vk::Result {
        device.synchronise(array!(ranges, count), Direction::Flush);
        next(handle, count, ranges)
    }

    fn vkInvalidateMappedMemoryRanges(
        handle: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange,
    ) -> vk::Result {
        let result = next(handle, count, ranges);
        device.synchronise(array!(ranges, count), Direction::Invalidate);
        result
    }
}

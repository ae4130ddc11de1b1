//! The memory of an external buffer or image.

use std::{fmt, io, os::fd::OwnedFd, sync::Arc};

use ash::{khr::external_memory_fd, prelude::VkResult, vk};
use bytemuck::{Pod, Zeroable};
use kelson_exit::guarded;

use super::{Origin, fd};
use crate::{
    Result,
    context::{Context, Owned},
    error::{During, require, require_support},
};

pub(super) const OPAQUE_FD: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// Memory on its way to or from another API or process. It stays allocated for as long as a
/// descriptor of it is open, or a resource on either side uses it.
#[derive(Debug)]
pub struct ExternalMemory {
    /// Of the handle type `OPAQUE_FD`.
    pub fd: OwnedFd,
    /// What an import has to know.
    pub info: ExternalMemoryInfo,
}

impl ExternalMemory {
    /// The same with another descriptor, for one more import.
    ///
    /// # Errors
    /// If the process has too many descriptors.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { fd: self.fd.try_clone()?, info: self.info })
    }
}

/// How [`ExternalMemory`] was allocated. It is plain data, to send along with the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ExternalMemoryInfo {
    /// The size of the whole allocation.
    pub size: u64,
    /// Where the resource starts in it. Kelson exports at 0.
    pub offset: u64,
    /// The index of its memory type.
    pub memory_type: u32,
    /// Whether it is dedicated to the resource, as all is that Kelson exports.
    pub dedicated: vk::Bool32,
    /// The GPU's `deviceUUID`, by which CUDA knows it too.
    pub device_uuid: [u8; 16],
    /// The `driverUUID`.
    pub driver_uuid: [u8; 16],
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Buffer(vk::Buffer, vk::BufferUsageFlags),
    Image(vk::Image),
}

/// Binds new or imported memory to `target`. New memory is also returned as exported.
///
/// # Safety
/// The target is live, has no memory, and was made for `OPAQUE_FD`. An import is valid.
pub(super) unsafe fn provide(
    context: &Arc<Context>,
    object: &dyn fmt::Display,
    target: Target,
    origin: Origin,
) -> Result<(Owned<vk::DeviceMemory>, Option<ExternalMemory>)> {
    // SAFETY: the caller's promise.
    let needs = unsafe { requirements(context, target) };
    let own = dedicated_info(context, needs.size);
    let (memory, offset, export) = match origin {
        Origin::Exported => {
            let allocated =
                context.blocks.allocate_external(needs.memory_type_bits, |memory_type| {
                    let info = ExternalMemoryInfo { memory_type, ..own };
                    let mut export =
                        vk::ExportMemoryAllocateInfo::default().handle_types(OPAQUE_FD);
                    // SAFETY: the size and the type are those that the target asks for.
                    Ok((unsafe { allocate(context, target, &info, &mut export) }?, info))
                });
            let (memory, info) = allocated.during(format_args!("allocate {object}"))?;
            let fd = descriptor(&memory).during(format_args!("export {object}"))?;
            (memory, 0, Some(ExternalMemory { fd, info }))
        }
        Origin::Imported(ExternalMemory { fd, info }) => {
            check_import(object, &info, &own, needs)?;
            let imported = fd::give(fd, |fd| {
                let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(OPAQUE_FD).fd(fd);
                // SAFETY: the caller's promise.
                unsafe { allocate(context, target, &info, &mut import) }
            });
            (imported.during(format_args!("import {object}"))?, info.offset, None)
        }
    };
    let bound = match target {
        // SAFETY: the memory meets its requirements at that offset.
        Target::Buffer(raw, _) => unsafe {
            context.raw.bind_buffer_memory(raw, memory.raw, offset)
        },
        // SAFETY: as above.
        Target::Image(raw) => unsafe { context.raw.bind_image_memory(raw, memory.raw, offset) },
    };
    bound.during(format_args!("give {object} its memory"))?;
    Ok((memory, export))
}

/// # Safety
/// The target is live.
unsafe fn requirements(context: &Context, target: Target) -> vk::MemoryRequirements {
    let mut found = vk::MemoryRequirements2::default();
    match target {
        Target::Buffer(buffer, _) => {
            let info = vk::BufferMemoryRequirementsInfo2::default().buffer(buffer);
            // SAFETY: the caller's promise.
            unsafe { context.raw.get_buffer_memory_requirements2(&info, &mut found) };
        }
        Target::Image(image) => {
            let info = vk::ImageMemoryRequirementsInfo2::default().image(image);
            // SAFETY: the caller's promise.
            unsafe { context.raw.get_image_memory_requirements2(&info, &mut found) };
        }
    }
    found.memory_requirements
}

/// A dedicated allocation of this device, still without its memory type.
fn dedicated_info(context: &Context, size: u64) -> ExternalMemoryInfo {
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
    let instance = &context.instance.raw;
    // SAFETY: a query on our own physical device.
    guarded(|| unsafe { instance.get_physical_device_properties2(context.adapter.raw, &mut all) });
    ExternalMemoryInfo {
        size,
        offset: 0,
        memory_type: 0,
        dedicated: vk::TRUE,
        device_uuid: ids.device_uuid,
        driver_uuid: ids.driver_uuid,
    }
}

fn check_import(
    object: &dyn fmt::Display,
    info: &ExternalMemoryInfo,
    own: &ExternalMemoryInfo,
    needs: vk::MemoryRequirements,
) -> Result<()> {
    const SAME: &str = "give both sides the same description, and pass the memory's info unchanged";
    let ExternalMemoryInfo { size, offset, memory_type, .. } = *info;
    require_support!(
        (info.device_uuid, info.driver_uuid) == (own.device_uuid, own.driver_uuid),
        object,
        ("its memory is of another GPU or driver"),
        "open the same GPU on both sides, with the same driver",
    );
    require!(
        needs.memory_type_bits.unbounded_shr(memory_type) & 1 == 1,
        object,
        ("it cannot lie in memory of type {memory_type}"),
        SAME,
    );
    let fits = match info.dedicated {
        vk::FALSE => size.saturating_sub(offset) >= needs.size,
        _ => offset == 0 && size == needs.size,
    };
    require!(
        fits && offset.is_multiple_of(needs.alignment),
        object,
        (
            "it takes {} bytes at a multiple of {}, and its memory is {offset}..{size}",
            needs.size,
            needs.alignment
        ),
        SAME,
    );
    Ok(())
}

/// # Safety
/// The target is live, and `info` and `external` are valid for it.
unsafe fn allocate(
    context: &Arc<Context>,
    target: Target,
    info: &ExternalMemoryInfo,
    external: &mut impl vk::ExtendsMemoryAllocateInfo,
) -> VkResult<Owned<vk::DeviceMemory>> {
    let mut dedicated = vk::MemoryDedicatedAllocateInfo::default();
    let mut flags = vk::MemoryAllocateFlagsInfo::default();
    match target {
        Target::Buffer(buffer, usage) => {
            dedicated.buffer = buffer;
            if usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS) {
                flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
            }
        }
        Target::Image(image) => dedicated.image = image,
    }
    let mut all = vk::MemoryAllocateInfo::default()
        .allocation_size(info.size)
        .memory_type_index(info.memory_type)
        .push_next(external)
        .push_next(&mut flags);
    if info.dedicated != vk::FALSE {
        all = all.push_next(&mut dedicated);
    }
    // SAFETY: the caller's promise.
    Ok(context.own(unsafe { context.raw.allocate_memory(&all, None) }?))
}

/// `memory` must have been allocated for export.
fn descriptor(memory: &Owned<vk::DeviceMemory>) -> VkResult<OwnedFd> {
    let context = &memory.context;
    let info = vk::MemoryGetFdInfoKHR::default().memory(memory.raw).handle_type(OPAQUE_FD);
    let fd = guarded(|| {
        let device =
            external_memory_fd::Device::new(&context.instance.raw, context.raw.unguarded());
        // SAFETY: the extension is enabled, and the memory can be exported so.
        unsafe { device.get_memory_fd(&info) }
    })?;
    // SAFETY: the driver has made it for us.
    unsafe { fd::take(fd) }
}

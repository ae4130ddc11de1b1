//! Acceleration structures, and the descriptions of what goes into them.
//!
//! To the tracker a structure is a buffer that all queue families share, and that is always used
//! whole. A top level also has its [children](crate::tracked::Children).

mod blas;
mod geometry;
mod instances;
mod tlas;

use std::sync::Arc;

use ash::vk::{self, BuildAccelerationStructureFlagsKHR as Flags};
use kelson_exit::guarded;

use crate::{
    Memory, Result,
    context::Context,
    error::{During, require_support},
    memory::AddressedBuffer,
    tracked::{Handle, Tracked},
};
pub use {
    blas::{Blas, BlasDesc},
    geometry::Geometry,
    instances::{BlasSet, Instance, Instances},
    tlas::{Tlas, TlasDesc},
};
pub(crate) use {
    blas::{BlasKind, CompactedSize},
    geometry::{Primitives, Shape},
    tlas::instance_geometry,
};

/// A `VkAccelerationStructureKHR` with its memory.
pub(crate) struct RawStructure {
    pub raw: vk::AccelerationStructureKHR,
    pub address: vk::DeviceAddress,
    storage: AddressedBuffer,
    context: Arc<Context>,
}

impl RawStructure {
    /// The device must have acceleration structures.
    fn new(
        context: &Arc<Context>,
        name: &str,
        level: vk::AccelerationStructureTypeKHR,
        size: u64,
    ) -> Result<(Self, Tracked)> {
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR;
        let storage = AddressedBuffer::new(context, name, (size, 1), usage, Memory::Device)?;
        let buffer = storage.buffer.raw;
        let functions = &context.rays.structures;
        let info =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(buffer).size(size).ty(level);
        // SAFETY: the buffer has the usage and the size.
        let raw = guarded(|| unsafe { functions.create_acceleration_structure(&info, None) });
        let raw = raw.during(format_args!("create the acceleration structure {name:?}"))?;
        context.name(raw, name);
        let info =
            vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
        // SAFETY: it was just made, on memory that is bound.
        let address =
            guarded(|| unsafe { functions.get_acceleration_structure_device_address(&info) });
        let tracked = Tracked::new(context, name, Handle::Structure(buffer, size), true);
        tracked.status.lock().must_be_written = true;
        Ok((Self { raw, address, storage, context: context.clone() }, tracked))
    }

    fn memory_size(&self) -> u64 {
        self.storage.buffer.memory_size()
    }
}

impl Drop for RawStructure {
    fn drop(&mut self) {
        let functions = &self.context.rays.structures;
        // SAFETY: submissions that used it have retired, since they kept it alive.
        guarded(|| unsafe { functions.destroy_acceleration_structure(self.raw, None) });
    }
}

/// What a structure of some flags and shape takes.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub flags: Flags,
    size: u64,
    build_scratch: u64,
    refit_scratch: u64,
}

impl Plan {
    /// The geometries must suit the level and the device's limits. Their addresses do not matter.
    fn new(
        context: &Context,
        level: vk::AccelerationStructureTypeKHR,
        flags: Flags,
        geometries: &[vk::AccelerationStructureGeometryKHR<'_>],
        counts: &[u32],
    ) -> Self {
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default();
        let info = info.ty(level).flags(flags).geometries(geometries);
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let functions = &context.rays.structures;
        // SAFETY: callers have checked the geometries, and give a count for each.
        guarded(|| unsafe {
            functions.get_acceleration_structure_build_sizes(on_device, &info, counts, &mut sizes)
        });
        Self {
            flags,
            size: sizes.acceleration_structure_size,
            build_scratch: sizes.build_scratch_size,
            refit_scratch: sizes.update_scratch_size,
        }
    }

    pub(crate) fn scratch(&self, refits: bool) -> u64 {
        if refits { self.refit_scratch } else { self.build_scratch }.max(1)
    }
}

pub(crate) fn require_structures(context: &Context, name: &str) -> Result<()> {
    require_support!(
        context.features.acceleration_structures,
        format_args!("acceleration structure {name:?}"),
        ("this device has no ray tracing"),
        "check `Features::acceleration_structures`",
    );
    Ok(())
}

fn prefer_fast_build(flags: Flags) -> Flags {
    flags & !Flags::PREFER_FAST_TRACE | Flags::PREFER_FAST_BUILD
}

/// The first three rows of a matrix that is given by its columns. Vulkan needs it to have an inverse,
/// which an animation that scales something away does not give. That is made too small to be hit.
#[inline]
fn rows(columns: &[f32; 16]) -> [f32; 12] {
    let rows @ [a, b, c, x, d, e, f, y, g, h, i, z] =
        std::array::from_fn(|place| columns[place % 4 * 4 + place / 4]);
    let determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g);
    if determinant.is_normal() { rows } else { speck([x, y, z]) }
}

/// The rows that shrink everything to a point. It lies beside `origin`, at which rays may be aimed.
#[cold]
fn speck(origin: [f32; 3]) -> [f32; 12] {
    const TINY: f32 = 1e-10;
    let [x, y, z] = [origin[0] + 0.37, origin[1] + 0.59, origin[2] + 0.83];
    [TINY, 0.0, 0.0, x, 0.0, TINY, 0.0, y, 0.0, 0.0, TINY, z]
}

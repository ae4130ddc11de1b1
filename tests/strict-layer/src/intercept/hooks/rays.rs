//! Acceleration structures, their builds and traces, and the addresses that those take.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{
    self, AccessFlags2 as Mask, Handle, PipelineBindPoint as Point, PipelineStageFlags2 as Stages,
};

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, commands, hooks};
use crate::model::{
    Addressed, Block, Instances, Objects, Part, Recorder, Step, Structure, StructureUse, Use,
};

type BuildInfo<'a> = vk::AccelerationStructureBuildGeometryInfoKHR<'a>;
type Range = vk::AccelerationStructureBuildRangeInfoKHR;
type Region = vk::StridedDeviceAddressRegionKHR;

const BUILD: Stages = Stages::ACCELERATION_STRUCTURE_BUILD_KHR;
/// A barrier for a copy or a query may name either.
const COPY: Stages =
    Stages::from_raw(BUILD.as_raw() | Stages::ACCELERATION_STRUCTURE_COPY_KHR.as_raw());
const INSTANCE: u64 = size_of::<vk::AccelerationStructureInstanceKHR>() as u64;

/// A member of a union that the program passed.
macro_rules! member {
    ($member:expr) => {
        // SAFETY: valid usage: the geometry's type, or the kind of command, says which is set.
        unsafe { $member }
    };
}

fn geometries<'a>(info: &BuildInfo<'a>) -> Vec<&'a vk::AccelerationStructureGeometryKHR<'a>> {
    let listed = array!(info.p_geometries, info.geometry_count);
    let pointed = array!(info.pp_geometries, info.geometry_count);
    listed.iter().chain(pointed.iter().flat_map(|one| array!(*one, 1))).collect()
}

/// The addresses of the structures that instances name, if the host has their memory mapped.
pub(crate) fn read_instances(objects: &Objects, part: &Part) -> Option<Vec<vk::DeviceAddress>> {
    let (memory, offset) = objects.bindings.get(&vk::Buffer::from_raw(part.resource.handle))?;
    let (start, mapped) = objects.mappings.get(memory)?;
    let span = part.spans.first().map(|span| offset + span.start..offset + span.end)?;
    let reference = |end: u64| {
        let place =
            std::ptr::with_exposed_provenance::<u64>(start + (end - 8 - mapped.start) as usize);
        // SAFETY: the bytes are mapped, and unmapping first takes the lock of `objects`.
        unsafe { place.read_unaligned() }
    };
    let ends = (span.start + INSTANCE..=span.end).step_by(INSTANCE as usize);
    (mapped.start <= span.start && span.end <= mapped.end).then(|| ends.map(reference).collect())
}

impl Device {
    fn scratch_size(&self, info: &BuildInfo, ranges: &[Range]) -> u64 {
        let counts = Vec::from_iter(ranges.iter().map(|range| range.primitive_count));
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let next = self.next.get("vkGetAccelerationStructureBuildSizes");
        // SAFETY: the function of this name has this signature.
        let next = unsafe {
            std::mem::transmute::<
                unsafe extern "system" fn(),
                vk::PFN_vkGetAccelerationStructureBuildSizesKHR,
            >(next)
        };
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: the program's description of a build, with a count for each geometry.
        unsafe { next(self.raw.handle(), on_device, info, counts.as_ptr(), &mut sizes) };
        match info.mode {
            vk::BuildAccelerationStructureModeKHR::UPDATE => sizes.update_scratch_size,
            _ => sizes.build_scratch_size,
        }
    }

    fn assume_built(&self, structure: vk::AccelerationStructureKHR) {
        self.objects.read().structures.get(&structure).inspect(|it| it.assume_built());
    }
}

impl Recorder<'_> {
    fn reach(
        &mut self,
        (address, size): (u64, u64),
        usage: Use,
        stages: Stages,
        mask: Mask,
    ) -> Option<Part> {
        let part = self.objects.addresses.bytes(address, size)?;
        self.recorded.steps.push(Step::Addressed(Addressed {
            part: part.clone(),
            usage,
            stages,
            mask,
        }));
        Some(part)
    }

    fn input(
        &mut self,
        start: vk::DeviceOrHostAddressConstKHR,
        offset: u64,
        size: u64,
        usage: Use,
    ) -> Option<Part> {
        let start = Some(member!(start.device_address)).filter(|start| *start != 0)?;
        self.reach((start + offset, size), usage, BUILD, Mask::SHADER_READ)
    }

    fn triangles(
        &mut self,
        data: &vk::AccelerationStructureGeometryTrianglesDataKHR,
        range: &Range,
    ) {
        let corners = 3 * u64::from(range.primitive_count);
        let offset = u64::from(range.primitive_offset);
        let first = u64::from(range.first_vertex) * data.vertex_stride;
        let position =
            Block::of(data.vertex_format, vk::ImageAspectFlags::COLOR).map_or(1, |it| it.bytes);
        let through = |last: u64| last * data.vertex_stride + u64::from(position);
        if corners == 0 {
            return;
        }
        if data.index_type == vk::IndexType::NONE_KHR {
            self.input(data.vertex_data, offset + first, through(corners - 1), Use::Read);
        } else {
            let index = if data.index_type == vk::IndexType::UINT16 { 2 } else { 4 };
            self.input(data.index_data, offset, corners * index, Use::Read);
            // The program promises that the build reads no others, and may read any of these.
            self.input(
                data.vertex_data,
                first,
                through(data.max_vertex.into()).saturating_sub(first),
                Use::Read,
            );
        }
        self.input(data.transform_data, range.transform_offset.into(), 48, Use::Read);
    }

    fn build(&mut self, info: &BuildInfo, ranges: &[Range], scratch: u64) {
        let mut instances = None;
        for (geometry, range) in geometries(info).into_iter().zip(ranges) {
            let offset = range.primitive_offset.into();
            let count = u64::from(range.primitive_count);
            match geometry.geometry_type {
                vk::GeometryTypeKHR::TRIANGLES => {
                    self.triangles(&member!(geometry.geometry.triangles), range)
                }
                vk::GeometryTypeKHR::AABBS => {
                    let boxes = member!(geometry.geometry.aabbs);
                    let size = count.checked_sub(1).map_or(0, |last| last * boxes.stride + 24);
                    self.input(boxes.data, offset, size, Use::Read);
                }
                _ => {
                    let data = member!(geometry.geometry.instances);
                    let pointers = data.array_of_pointers == vk::TRUE;
                    let size = count * if pointers { 8 } else { INSTANCE };
                    let part = self.input(data.data, offset, size, Use::Read).filter(|_| !pointers);
                    instances = Some(part.map_or(Instances::Unknown, Instances::In));
                }
            }
        }
        let both = Mask::ACCELERATION_STRUCTURE_READ_KHR | Mask::ACCELERATION_STRUCTURE_WRITE_KHR;
        self.reach(
            (member!(info.scratch_data.device_address), scratch),
            Use::Overwrite,
            BUILD,
            both,
        );
        let refits = info.mode == vk::BuildAccelerationStructureModeKHR::UPDATE;
        let from = if refits { info.src_acceleration_structure } else { <_>::default() };
        self.use_structures(from, info.dst_acceleration_structure, instances, BUILD);
    }

    /// Either handle may be null.
    fn use_structures(
        &mut self,
        from: vk::AccelerationStructureKHR,
        to: vk::AccelerationStructureKHR,
        instances: Option<Instances>,
        stages: Stages,
    ) {
        let [from, to] = [from, to].map(|handle| self.objects.structures.get(&handle).cloned());
        self.recorded.steps.push(Step::Structures(Arc::new(StructureUse {
            from,
            to,
            instances,
            stages,
        })));
    }

    fn trace(&mut self, tables: [&Region; 4]) {
        let mask = Mask::SHADER_READ | Mask::SHADER_BINDING_TABLE_READ_KHR;
        for table in tables.into_iter().filter(|table| table.device_address != 0) {
            self.reach(
                (table.device_address, table.size),
                Use::Read,
                Stages::RAY_TRACING_SHADER_KHR,
                mask,
            );
        }
        self.run_shaders(Point::RAY_TRACING_KHR);
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkGetBufferDeviceAddress(handle: vk::Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
        let address = next(handle, info);
        device.objects.write().note_address(info.buffer, address);
        address
    }

    fn vkCreateAccelerationStructureKHR(
        handle: vk::Device, info: &vk::AccelerationStructureCreateInfoKHR, allocator: Allocator,
        out: &mut vk::AccelerationStructureKHR,
    ) -> vk::Result {
        device.tables.lock().is_following = true;
        device.create(out, |out| next(handle, info, allocator, out), |objects, structure| {
            let part = objects.bytes(info.buffer, info.offset, info.size);
            objects.structures.extend(part.map(|part| (structure, Structure::new(structure.as_raw(), part))));
        })
    }

    fn vkDestroyAccelerationStructureKHR(
        handle: vk::Device, structure: vk::AccelerationStructureKHR, allocator: Allocator,
    ) {
        device.destroy(structure, |objects| {
            objects.structures.remove(&structure).inspect(|gone| gone.destroy(objects))
        });
        next(handle, structure, allocator);
    }

    fn vkGetAccelerationStructureDeviceAddress(
        handle: vk::Device, info: &vk::AccelerationStructureDeviceAddressInfoKHR,
    ) -> u64 {
        let address = next(handle, info);
        let objects = &mut *device.objects.write();
        let structure = objects.structures.get(&info.acceleration_structure);
        objects.addresses.structures.extend(structure.map(|it| (address, it.clone())));
        address
    }

    fn vkGetAccelerationStructureBuildSizes(
        handle: vk::Device, kind: i32, info: *const c_void, counts: *const u32, out: *mut c_void,
    ) {
        next(handle, kind, info, counts, out);
    }

    fn vkCmdBuildAccelerationStructures(
        buffer: vk::CommandBuffer, count: u32, infos: *const BuildInfo, ranges: *const *const Range,
    ) {
        let all = array!(infos, count).iter().zip(array!(ranges, count));
        let all = Vec::from_iter(all.map(|(info, ranges)| {
            let ranges = array!(*ranges, info.geometry_count);
            (info, ranges, device.scratch_size(info, ranges))
        }));
        device.record(buffer, "vkCmdBuildAccelerationStructures", |recorder| {
            all.into_iter().for_each(|(info, ranges, scratch)| recorder.build(info, ranges, scratch));
        });
        next(buffer, count, infos, ranges);
    }

    fn vkBuildAccelerationStructures(
        handle: vk::Device, operation: u64, count: u32, infos: *const BuildInfo, ranges: *const c_void,
    ) -> vk::Result {
        array!(infos, count).iter().for_each(|info| device.assume_built(info.dst_acceleration_structure));
        next(handle, operation, count, infos, ranges)
    }

    fn vkCopyAccelerationStructure(
        handle: vk::Device, operation: u64, info: &vk::CopyAccelerationStructureInfoKHR,
    ) -> vk::Result {
        device.assume_built(info.dst);
        next(handle, operation, info)
    }

    fn vkCopyMemoryToAccelerationStructure(
        handle: vk::Device, operation: u64, info: &vk::CopyMemoryToAccelerationStructureInfoKHR,
    ) -> vk::Result {
        device.assume_built(info.dst);
        next(handle, operation, info)
    }
}

commands! {
    COMMANDS, |recorder|

    fn vkCmdBuildAccelerationStructuresIndirect(
        count: u32, infos: *const BuildInfo, addresses: *const u64, strides: *const u32,
        counts: *const c_void,
    ) {
        for info in array!(infos, count) {
            let unknown = Some(Instances::Unknown);
            recorder.use_structures(<_>::default(), info.dst_acceleration_structure, unknown, BUILD);
        }
    }

    fn vkCmdCopyAccelerationStructure(info: &vk::CopyAccelerationStructureInfoKHR) {
        recorder.use_structures(info.src, info.dst, None, COPY)
    }

    fn vkCmdCopyAccelerationStructureToMemory(info: &vk::CopyAccelerationStructureToMemoryInfoKHR) {
        recorder.use_structures(info.src, <_>::default(), None, COPY)
    }

    fn vkCmdCopyMemoryToAccelerationStructure(info: &vk::CopyMemoryToAccelerationStructureInfoKHR) {
        recorder.use_structures(<_>::default(), info.dst, None, COPY)
    }

    fn vkCmdWriteAccelerationStructuresPropertiesKHR(
        count: u32, structures: *const vk::AccelerationStructureKHR, kind: i32,
        pool: vk::QueryPool, first: u32,
    ) {
        for structure in array!(structures, count) {
            recorder.use_structures(*structure, <_>::default(), None, COPY);
        }
    }

    fn vkCmdTraceRays(
        generation: &Region, miss: &Region, hit: &Region, callable: &Region, x: u32, y: u32, z: u32,
    ) {
        recorder.trace([generation, miss, hit, callable])
    }

    fn vkCmdTraceRaysIndirect(
        generation: &Region, miss: &Region, hit: &Region, callable: &Region, size: u64,
    ) {
        recorder.reach((size, 12), Use::Read, Stages::DRAW_INDIRECT, Mask::INDIRECT_COMMAND_READ);
        recorder.trace([generation, miss, hit, callable])
    }

    fn vkCmdTraceRaysIndirect2(arguments: u64) {
        let arguments = (arguments, size_of::<vk::TraceRaysIndirectCommand2KHR>() as u64);
        recorder.reach(arguments, Use::Read, Stages::DRAW_INDIRECT, Mask::INDIRECT_COMMAND_READ);
        recorder.run_shaders(Point::RAY_TRACING_KHR)
    }
}

//! What builds of both levels of acceleration structure have in common.

use ash::vk::{self, AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};
use kelson_exit::guarded;

use super::Encoder;
use crate::{
    Access, Geometry, Result, Source, error::require, recording::Recorder, structure::Plan,
    track::CommandAccess, tracked::AnyResource,
};

const BUILD: Stages = Stages::ACCELERATION_STRUCTURE_BUILD_KHR;
const READ_AND_WRITE: Mask = Mask::from_raw(
    Mask::ACCELERATION_STRUCTURE_READ_KHR.as_raw()
        | Mask::ACCELERATION_STRUCTURE_WRITE_KHR.as_raw(),
);
/// A build that needs nothing of what the structure held.
pub(super) const WRITE: Access =
    Access::of(BUILD, Mask::ACCELERATION_STRUCTURE_WRITE_KHR, Layout::UNDEFINED);
/// Scratch memory, and a structure that must have been built before.
pub(super) const CHANGE: Access = Access::of(BUILD, READ_AND_WRITE, Layout::UNDEFINED);

/// One structure to build. Its geometries get their addresses when its inputs are declared.
pub(super) struct Job<'a> {
    pub resource: AnyResource,
    pub raw: vk::AccelerationStructureKHR,
    pub level: vk::AccelerationStructureTypeKHR,
    pub plan: &'a Plan,
    pub refits: bool,
    pub access: Access,
    pub geometries: Vec<vk::AccelerationStructureGeometryKHR<'static>>,
    pub ranges: Vec<vk::AccelerationStructureBuildRangeInfoKHR>,
}

impl Job<'_> {
    pub(super) fn add(
        &mut self,
        geometry: vk::AccelerationStructureGeometryKHR<'static>,
        count: u32,
    ) {
        self.geometries.push(geometry);
        self.ranges
            .push(vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count));
    }

    fn info(
        &self,
        device_address: vk::DeviceAddress,
    ) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(self.level)
            .flags(self.plan.flags)
            .dst_acceleration_structure(self.raw)
            .geometries(&self.geometries)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        if self.refits {
            info.mode(vk::BuildAccelerationStructureModeKHR::UPDATE)
                .src_acceleration_structure(self.raw)
        } else {
            info.mode(vk::BuildAccelerationStructureModeKHR::BUILD)
        }
    }
}

impl Recorder {
    /// Checks and declares a source, and returns its address. `usage` includes that for addresses.
    pub(super) fn address_of(
        &mut self,
        source: &Source<'_>,
        (usage, alignment): (vk::BufferUsageFlags, u64),
        access: Access,
    ) -> Result<vk::DeviceAddress> {
        let (buffer, offset) = self.source(source, (usage, alignment), access)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: a buffer was checked for the usage, and staging memory has it with ray tracing.
        let address = unsafe { self.context.raw.get_buffer_device_address(&info) } + offset;
        require!(
            address.is_multiple_of(alignment),
            source,
            ("this use needs an address that is a multiple of {alignment}"),
            "bind an imported buffer to memory at such an offset",
        );
        Ok(address)
    }

    pub(super) fn build_input(
        &mut self,
        source: &Source<'_>,
        alignment: u64,
    ) -> Result<vk::DeviceAddress> {
        self.address_of(source, (Geometry::USAGE, alignment), Access::BUILD_INPUT)
    }
}

impl Encoder {
    /// Records builds of different structures of this device, side by side as far as scratch memory
    /// allows. `declare` declares all that they read, and adds the geometries.
    pub(super) fn build(
        &mut self,
        jobs: &mut [Job<'_>],
        declare: impl FnOnce(&mut Recorder, &mut [Job<'_>]) -> Result<()>,
    ) -> Result<()> {
        let limits = &self.recorder.context.adapter.rays.structures;
        let alignment = u64::from(limits.min_acceleration_structure_scratch_offset_alignment);
        let needs = |job: &Job<'_>| job.plan.scratch(job.refits).next_multiple_of(alignment);
        let Some(largest) = jobs.iter().map(needs).max() else { return Ok(()) };
        let total = jobs.iter().map(needs).sum();
        let queue = self.recorder.recorded.queue;
        let scratch =
            self.device().0.build_scratch.take(&self.recorder.context, queue, largest, total)?;
        let (start, room) = (scratch.object.address, scratch.tracked.len);
        let scratch: AnyResource = scratch;
        let use_scratch =
            |recorder: &mut Recorder| recorder.declare_whole(&scratch, CommandAccess::of(CHANGE));

        let recorder = &mut *self.recorder;
        let (commands, ()) = recorder.prepare(|recorder| {
            declare(recorder, jobs)?;
            use_scratch(recorder)?;
            jobs.iter().try_for_each(|job| {
                recorder.declare_whole(&job.resource, CommandAccess::of(job.access))
            })
        })?;
        let mut left = &*jobs;
        loop {
            let mut infos = Vec::new();
            let mut ranges = Vec::new();
            let mut used = 0;
            while let Some(job) = left.first().filter(|job| used + needs(job) <= room) {
                infos.push(job.info(start + used));
                ranges.push(&job.ranges[..]);
                used += needs(job);
                left = &left[1..];
                let verb = if job.refits { "refit" } else { "build" };
                recorder.note(|| {
                    let count: u64 =
                        job.ranges.iter().map(|range| u64::from(range.primitive_count)).sum();
                    let top = job.level == vk::AccelerationStructureTypeKHR::TOP_LEVEL;
                    let units = if top { "instances" } else { "primitives" };
                    format!("{verb} {} from {count} {units}", job.resource.tracked)
                });
            }
            let functions = &recorder.context.rays.structures;
            // SAFETY: the inputs were checked and declared, and each build has its own scratch range.
            guarded(|| unsafe {
                functions.cmd_build_acceleration_structures(commands, &infos, &ranges)
            });
            if left.is_empty() {
                return Ok(());
            }
            recorder.prepare(use_scratch)?;
        }
    }
}

//! Barriers: layout transitions, releases and acquires.

use std::sync::Arc;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{array, hooks};
use crate::model::{Handover, Objects, Recorder, Step, Use, is_external};
use crate::{Barrier, Target};

/// The program's barriers of one call.
struct Call<'a, M, B, I>(&'a [M], &'a [B], &'a [I]);

/// Describes a call of either form. `$stages` gives a barrier's two stage masks.
macro_rules! describe {
    ($objects:expr, $call:expr, |$one:ident| $stages:expr) => {{
        let (objects, Call(memory, buffers, images)): (&Objects, _) = ($objects, $call);
        let memory = memory.iter().map(|$one| describe!(@ $one, $stages, None, Target::Memory));
        let buffers = buffers.iter().map(|$one| {
            let buffer = objects.describe($one.buffer);
            let target = Target::Buffer { buffer, offset: $one.offset, size: $one.size };
            describe!(@ $one, $stages, describe!(@ $one), target)
        });
        let images = images.iter().map(|$one| {
            let target = Target::Image {
                image: objects.describe($one.image),
                range: $one.subresource_range,
                old_layout: $one.old_layout,
                new_layout: $one.new_layout,
            };
            describe!(@ $one, $stages, describe!(@ $one), target)
        });
        memory.chain(buffers).chain(images).collect::<Vec<_>>()
    }};
    (@ $one:ident) => {
        transfer($one.src_queue_family_index, $one.dst_queue_family_index)
    };
    (@ $one:ident, $stages:expr, $transfer:expr, $target:expr) => {
        Barrier {
            src_stages: vk::PipelineStageFlags2::from_raw($stages.0.as_raw().into()),
            src_access: vk::AccessFlags2::from_raw($one.src_access_mask.as_raw().into()),
            dst_stages: vk::PipelineStageFlags2::from_raw($stages.1.as_raw().into()),
            dst_access: vk::AccessFlags2::from_raw($one.dst_access_mask.as_raw().into()),
            transfer: $transfer,
            target: $target,
        }
    };
}

/// Copies buffer and image barriers of either form for the driver. Under emulation all queues are
/// one, so a transfer is a plain barrier whose layout changes once, at the release.
macro_rules! for_driver {
    ($device:expr, $buffer:expr, $call:expr) => {{
        let (mut buffers, mut images) = ($call.1.to_vec(), $call.2.to_vec());
        if let Some(families) = $device.emulated_families($buffer) {
            for one in &mut buffers {
                families.map(&mut one.src_queue_family_index, &mut one.dst_queue_family_index);
            }
            for one in &mut images {
                if families.map(&mut one.src_queue_family_index, &mut one.dst_queue_family_index) {
                    one.old_layout = one.new_layout;
                }
            }
        }
        (buffers, images)
    }};
}

fn transfer(from: u32, to: u32) -> Option<(u32, u32)> {
    // A concurrent resource goes to and from the external family with the other one ignored.
    let is_named = ![from, to].contains(&vk::QUEUE_FAMILY_IGNORED);
    (from != to && (is_named || is_external(from) || is_external(to))).then_some((from, to))
}

/// The family of a command buffer, as shown and as it really is.
struct Families {
    shown: u32,
    real: u32,
}

impl Families {
    /// Returns whether the barrier was an acquire from an emulated family.
    fn map(&self, from: &mut u32, to: &mut u32) -> bool {
        let emulated = |family: u32| family < vk::QUEUE_FAMILY_FOREIGN_EXT;
        let acquire = emulated(*from) && from != to && *to == self.shown;
        for family in [from, to].into_iter().filter(|family| emulated(**family)) {
            *family = self.real;
        }
        acquire
    }
}

impl Device {
    fn emulated_families(&self, buffer: vk::CommandBuffer) -> Option<Families> {
        let real = self.host_family?;
        Some(Families { shown: self.command_buffers.lock().get(&buffer)?.family, real })
    }
}

impl Recorder<'_> {
    fn barriers(&mut self, barriers: Vec<Barrier>) {
        use vk::Handle;
        for barrier in &barriers {
            let (part, layouts) = match barrier.target {
                Target::Memory => continue,
                Target::Buffer { ref buffer, offset, size } => {
                    (self.objects.bytes(vk::Buffer::from_raw(buffer.handle), offset, size), None)
                }
                Target::Image { ref image, range, old_layout, new_layout } => (
                    self.objects.subresources(vk::Image::from_raw(image.handle), range),
                    Some((old_layout, new_layout)),
                ),
            };
            let Some(part) = part else { continue };
            self.recorded.steps.push(match (barrier.transfer, layouts) {
                (Some(families), _) => {
                    Step::Handover(Arc::new(Handover { part, families, layouts }))
                }
                (None, Some((vk::ImageLayout::UNDEFINED, _))) => Step::Use(part, Use::Overwrite),
                (None, Some((old, new))) if old != new => Step::Use(part, Use::Modify),
                (None, _) => continue,
            });
        }
        self.recorded.command.barriers.extend(barriers);
    }

    fn first_form(
        &mut self,
        stages: (vk::PipelineStageFlags, vk::PipelineStageFlags),
        call: &FirstCall,
    ) {
        let mut barriers = describe!(self.objects, call, |one| stages);
        if barriers.is_empty() {
            let execution = Call(&[vk::MemoryBarrier::default()], call.1, call.2);
            barriers = describe!(self.objects, &execution, |one| stages);
        }
        self.barriers(barriers);
    }

    fn second_form(&mut self, call: &SecondCall) {
        self.barriers(describe!(self.objects, call, |one| (
            one.src_stage_mask,
            one.dst_stage_mask
        )));
    }
}

type FirstCall<'a> =
    Call<'a, vk::MemoryBarrier<'a>, vk::BufferMemoryBarrier<'a>, vk::ImageMemoryBarrier<'a>>;
type SecondCall<'a> =
    Call<'a, vk::MemoryBarrier2<'a>, vk::BufferMemoryBarrier2<'a>, vk::ImageMemoryBarrier2<'a>>;

fn unpack<'a>(info: &vk::DependencyInfo<'a>) -> SecondCall<'a> {
    Call(
        array!(info.p_memory_barriers, info.memory_barrier_count),
        array!(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count),
        array!(info.p_image_memory_barriers, info.image_memory_barrier_count),
    )
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCmdPipelineBarrier(
        buffer: vk::CommandBuffer, src: vk::PipelineStageFlags, dst: vk::PipelineStageFlags,
        flags: vk::DependencyFlags,
        memory_count: u32, memory: *const vk::MemoryBarrier,
        buffer_count: u32, buffers: *const vk::BufferMemoryBarrier,
        image_count: u32, images: *const vk::ImageMemoryBarrier,
    ) {
        let call = Call(
            array!(memory, memory_count),
            array!(buffers, buffer_count),
            array!(images, image_count),
        );
        device.record(buffer, "vkCmdPipelineBarrier", |to| to.first_form((src, dst), &call));
        let (buffers, images) = for_driver!(device, buffer, call);
        next(
            buffer, src, dst, flags, memory_count, memory,
            buffer_count, buffers.as_ptr(), image_count, images.as_ptr(),
        );
    }

    fn vkCmdPipelineBarrier2(buffer: vk::CommandBuffer, info: &vk::DependencyInfo) {
        let call = unpack(info);
        device.record(buffer, "vkCmdPipelineBarrier2", |to| to.second_form(&call));
        let (buffers, images) = for_driver!(device, buffer, call);
        next(buffer, &info.buffer_memory_barriers(&buffers).image_memory_barriers(&images));
    }

    fn vkCmdWaitEvents(
        buffer: vk::CommandBuffer, count: u32, events: *const vk::Event,
        src: vk::PipelineStageFlags, dst: vk::PipelineStageFlags,
        memory_count: u32, memory: *const vk::MemoryBarrier,
        buffer_count: u32, buffers: *const vk::BufferMemoryBarrier,
        image_count: u32, images: *const vk::ImageMemoryBarrier,
    ) {
        let call = Call(
            array!(memory, memory_count),
            array!(buffers, buffer_count),
            array!(images, image_count),
        );
        device.record(buffer, "vkCmdWaitEvents", |to| to.first_form((src, dst), &call));
        next(
            buffer, count, events, src, dst, memory_count, memory,
            buffer_count, buffers, image_count, images,
        );
    }

    fn vkCmdWaitEvents2(
        buffer: vk::CommandBuffer, count: u32, events: *const vk::Event,
        infos: *const vk::DependencyInfo,
    ) {
        device.record(buffer, "vkCmdWaitEvents2", |to| {
            array!(infos, count).iter().for_each(|info| to.second_form(&unpack(info)));
        });
        next(buffer, count, events, infos);
    }
}

//! Recording, barriers, submits and waits.

use std::ops::Range;

use ash::prelude::VkResult;
use ash::vk;

use super::{BUFFER_SIZE, Buffer, Queue, Rig};

pub(crate) const SECOND: u64 = 1_000_000_000;
pub(crate) const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
pub(crate) const ALL: vk::PipelineStageFlags2 = vk::PipelineStageFlags2::ALL_COMMANDS;

/// A value of a timeline semaphore.
pub(crate) type Point = (vk::Semaphore, u64);

impl Rig {
    pub(crate) fn timeline(&self) -> vk::Semaphore {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        self.own(unsafe { self.create_semaphore(&info, None) }, ash::Device::destroy_semaphore)
    }

    pub(crate) fn binary(&self) -> vk::Semaphore {
        self.own(
            unsafe { self.create_semaphore(&Default::default(), None) },
            ash::Device::destroy_semaphore,
        )
    }

    pub(crate) fn fence(&self) -> vk::Fence {
        self.own(
            unsafe { self.create_fence(&Default::default(), None) },
            ash::Device::destroy_fence,
        )
    }

    pub(crate) fn record_at(
        &self,
        queue: Queue,
        level: vk::CommandBufferLevel,
        commands: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(queue.family);
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        unsafe {
            let pool =
                self.own(self.create_command_pool(&info, None), ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level);
            let cmd = self.allocate_command_buffers(&info.command_buffer_count(1)).unwrap()[0];
            let info = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
            self.begin_command_buffer(cmd, &info).unwrap();
            commands(cmd);
            self.end_command_buffer(cmd).unwrap();
            cmd
        }
    }

    pub(crate) fn record(
        &self,
        queue: Queue,
        commands: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        self.record_at(queue, vk::CommandBufferLevel::PRIMARY, commands)
    }

    pub(crate) fn try_submit(
        &self,
        queue: Queue,
        waits: &[Point],
        cmd: vk::CommandBuffer,
        signal: Point,
    ) -> VkResult<()> {
        submit(self, queue, waits, cmd, signal)
    }

    /// Returns the point that the work signals.
    pub(crate) fn submit(
        &self,
        queue: Queue,
        waits: &[Point],
        commands: impl FnOnce(vk::CommandBuffer),
    ) -> Point {
        let done = (self.timeline(), 1);
        self.try_submit(queue, waits, self.record(queue, commands), done).unwrap();
        done
    }

    pub(crate) fn wait(&self, point: Point, timeout: u64) -> VkResult<()> {
        wait(self, point, timeout)
    }

    /// Submits, and waits on the host.
    pub(crate) fn run(&self, queue: Queue, commands: impl FnOnce(vk::CommandBuffer)) {
        self.wait(self.submit(queue, &[], commands), 60 * SECOND).unwrap();
    }

    pub(crate) fn fill(&self, cmd: vk::CommandBuffer, buffer: Buffer, value: u32) {
        unsafe { self.cmd_fill_buffer(cmd, buffer.raw, 0, vk::WHOLE_SIZE, value) }
    }

    pub(crate) fn copy(&self, cmd: vk::CommandBuffer, from: Buffer, to: Buffer) {
        unsafe {
            self.cmd_copy_buffer(
                cmd,
                from.raw,
                to.raw,
                &[vk::BufferCopy::default().size(BUFFER_SIZE)],
            )
        }
    }

    pub(crate) fn image_barrier(&self, cmd: vk::CommandBuffer, barrier: vk::ImageMemoryBarrier2) {
        unsafe {
            self.cmd_pipeline_barrier2(
                cmd,
                &vk::DependencyInfo::default().image_memory_barriers(&[barrier]),
            )
        }
    }

    pub(crate) fn discard(
        &self,
        cmd: vk::CommandBuffer,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
    ) {
        self.image_barrier(cmd, transition(image, range).old_layout(vk::ImageLayout::UNDEFINED));
    }

    /// Either half of a transfer.
    pub(crate) fn move_bytes(
        &self,
        cmd: vk::CommandBuffer,
        buffer: Buffer,
        bytes: Range<u64>,
        [from, to]: [Queue; 2],
    ) {
        let barriers = [vk::BufferMemoryBarrier2::default()
            .src_stage_mask(ALL)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(ALL)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ)
            .src_queue_family_index(from.family)
            .dst_queue_family_index(to.family)
            .buffer(buffer.raw)
            .offset(bytes.start)
            .size(bytes.end - bytes.start)];
        unsafe {
            self.cmd_pipeline_barrier2(
                cmd,
                &vk::DependencyInfo::default().buffer_memory_barriers(&barriers),
            )
        }
    }
}

pub(crate) fn submit(
    device: &ash::Device,
    queue: Queue,
    waits: &[Point],
    cmd: vk::CommandBuffer,
    signal: Point,
) -> VkResult<()> {
    let info = |&(semaphore, value): &Point| {
        vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value).stage_mask(ALL)
    };
    let (waits, signals): (Vec<_>, _) = (waits.iter().map(info).collect(), [info(&signal)]);
    let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
    let info = vk::SubmitInfo2::default()
        .wait_semaphore_infos(&waits)
        .command_buffer_infos(&buffers)
        .signal_semaphore_infos(&signals);
    unsafe { device.queue_submit2(queue.raw, &[info], vk::Fence::null()) }
}

pub(crate) fn wait(device: &ash::Device, (semaphore, value): Point, timeout: u64) -> VkResult<()> {
    let (semaphores, values) = ([semaphore], [value]);
    let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
    unsafe { device.wait_semaphores(&info, timeout) }
}

/// A full barrier that leaves the general layout and the family as they are.
pub(crate) fn transition(
    image: vk::Image,
    range: vk::ImageSubresourceRange,
) -> vk::ImageMemoryBarrier2<'static> {
    vk::ImageMemoryBarrier2::default()
        .src_stage_mask(ALL)
        .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
        .dst_stage_mask(ALL)
        .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
        .old_layout(GENERAL)
        .new_layout(GENERAL)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .image(image)
        .subresource_range(range)
}

/// Either half of a transfer.
pub(crate) fn handover(
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    [from, to]: [Queue; 2],
) -> vk::ImageMemoryBarrier2<'static> {
    transition(image, range).src_queue_family_index(from.family).dst_queue_family_index(to.family)
}

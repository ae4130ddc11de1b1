//! The functions of a queue.

use std::ffi::c_void;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{array, chained, hooks};
use crate::intercept::queues::{Batch, Form, Operation};

/// Semaphores of the first form, whose values and stages are in arrays that may be missing.
pub(super) fn operations(
    semaphores: &[vk::Semaphore],
    values: &[u64],
    stages: &[vk::PipelineStageFlags],
) -> Vec<Operation> {
    let operation = |(index, &semaphore)| {
        let stages: Option<&vk::PipelineStageFlags> = stages.get(index);
        let stages = stages.unwrap_or(&vk::PipelineStageFlags::ALL_COMMANDS).as_raw();
        let value = values.get(index).copied().unwrap_or(0);
        Operation { semaphore, value, stages: vk::PipelineStageFlags2::from_raw(stages.into()) }
    };
    semaphores.iter().enumerate().map(operation).collect()
}

/// The values to wait for and to signal.
fn values<'a>(info: Option<&vk::TimelineSemaphoreSubmitInfo<'a>>) -> [&'a [u64]; 2] {
    info.map_or([&[]; 2], |info| {
        [
            array!(info.p_wait_semaphore_values, info.wait_semaphore_value_count),
            array!(info.p_signal_semaphore_values, info.signal_semaphore_value_count),
        ]
    })
}

fn first_form(info: &vk::SubmitInfo) -> Batch {
    let timeline = chained!(info, vk::TimelineSemaphoreSubmitInfo);
    let [wait_values, signal_values] = values(timeline);
    let stages = array!(info.p_wait_dst_stage_mask, info.wait_semaphore_count);
    Batch {
        waits: operations(
            array!(info.p_wait_semaphores, info.wait_semaphore_count),
            wait_values,
            stages,
        ),
        buffers: array!(info.p_command_buffers, info.command_buffer_count).to_vec(),
        signals: operations(
            array!(info.p_signal_semaphores, info.signal_semaphore_count),
            signal_values,
            &[],
        ),
        form: if timeline.is_some() { Form::FirstWithValues } else { Form::First },
        ..Batch::default()
    }
}

fn second_form(info: &vk::SubmitInfo2) -> Batch {
    let operations = |list: &[vk::SemaphoreSubmitInfo]| {
        let copy = |one: &vk::SemaphoreSubmitInfo| Operation {
            semaphore: one.semaphore,
            value: one.value,
            stages: one.stage_mask,
        };
        list.iter().map(copy).collect()
    };
    let buffers = array!(info.p_command_buffer_infos, info.command_buffer_info_count);
    Batch {
        waits: operations(array!(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)),
        buffers: buffers.iter().map(|one| one.command_buffer).collect(),
        signals: operations(array!(
            info.p_signal_semaphore_infos,
            info.signal_semaphore_info_count
        )),
        form: Form::Second(info.flags),
        ..Batch::default()
    }
}

impl Device {
    /// Runs a call that needs the real queue to itself, but waits for nothing.
    fn on_real_queue(&self, queue: vk::Queue, call: impl FnOnce(vk::Queue)) {
        let _guard = self.schedule.lock();
        // The labels of several emulated queues would not nest on the one real queue.
        if self.host_family.is_none() {
            call(queue);
        }
    }
}

hooks! {
    HOOKS, |device: Device, _next|

    fn vkQueueSubmit(
        queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo, fence: vk::Fence,
    ) -> vk::Result {
        device.submit(queue, array!(infos, count).iter().map(first_form).collect(), fence)
    }

    fn vkQueueSubmit2(
        queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo2, fence: vk::Fence,
    ) -> vk::Result {
        device.submit(queue, array!(infos, count).iter().map(second_form).collect(), fence)
    }
}

hooks! {
    DIRECT, |device: Device, next|

    fn vkQueueBindSparse(
        queue: vk::Queue, count: u32, infos: *const vk::BindSparseInfo, fence: vk::Fence,
    ) -> vk::Result {
        // Its signals are left to be noticed like those from outside.
        let waits = array!(infos, count).first().map(|info| {
            let [values, _] = values(chained!(info, vk::TimelineSemaphoreSubmitInfo));
            operations(array!(info.p_wait_semaphores, info.wait_semaphore_count), values, &[])
        });
        let batch = Batch { waits: waits.unwrap_or_default(), ..Batch::default() };
        device.in_turn(queue, batch, |real| next(real, count, infos, fence))
    }

    fn vkQueueBeginDebugUtilsLabelEXT(queue: vk::Queue, label: *const c_void) {
        device.on_real_queue(queue, |real| next(real, label));
    }

    fn vkQueueInsertDebugUtilsLabelEXT(queue: vk::Queue, label: *const c_void) {
        device.on_real_queue(queue, |real| next(real, label));
    }

    fn vkQueueEndDebugUtilsLabelEXT(queue: vk::Queue) {
        device.on_real_queue(queue, next);
    }
}

//! Semaphores, fences, and every way in which the host learns that work is done.

use std::ffi::c_void;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, chained, hooks};
use crate::intercept::queues::Locked;
use crate::model::Clock;

impl Device {
    /// Pulls what each of several waits needs, and says whether the driver can end the whole.
    fn pull_each(&self, schedule: &mut Locked, clocks: Vec<Option<Clock>>, all: bool) -> bool {
        let mut pull =
            |clock: &Option<Clock>| clock.as_ref().is_some_and(|clock| self.pull(schedule, clock));
        if all {
            // As one demand, so that the newest work can go first.
            let joined = clocks.iter().try_fold(Clock::default(), |mut joined, clock| {
                joined.join(clock.as_ref()?);
                Some(joined)
            });
            pull(&joined)
        } else {
            clocks.iter().any(pull)
        }
    }

    fn wait_for_fences(&self, fences: &[vk::Fence], all: bool, timeout: u64) -> vk::Result {
        let clock = |schedule: &Locked, fence| schedule.fences.get(fence)?.get().cloned();
        let pull = |schedule: &mut Locked| {
            let clocks = fences.iter().map(|fence| clock(schedule, fence)).collect();
            self.pull_each(schedule, clocks, all)
        };
        // SAFETY: the program's own arguments.
        let wait = |timeout| unsafe { self.raw.wait_for_fences(fences, all, timeout) };
        let result =
            self.host_wait(timeout, pull, |timeout| wait(timeout).err().unwrap_or_default());
        if result == vk::Result::SUCCESS {
            let mut schedule = self.schedule.lock();
            for fence in fences {
                // SAFETY: the fence is live.
                if (all || unsafe { self.raw.get_fence_status(*fence) } == Ok(true))
                    && let Some(clock) = clock(&schedule, fence)
                {
                    schedule.host.join(&clock);
                }
            }
        }
        result
    }

    /// Notes that the host has seen a timeline at this value or beyond.
    fn saw(&self, semaphore: vk::Semaphore, value: u64) {
        let mut schedule = self.schedule.lock();
        let signal =
            schedule.signal_for(semaphore, value).filter(|clock| schedule.is_forwarded(clock));
        if let Some(clock) = signal.cloned() {
            schedule.host.join(&clock);
        }
    }

    /// Pulls held batches for a poll, which waits for nothing in particular.
    fn poll(&self, clocks: impl FnOnce(&Locked) -> Vec<Clock>) -> Result<(), vk::Result> {
        let mut schedule = self.schedule.lock();
        self.advance(&mut schedule);
        for clock in clocks(&schedule) {
            self.pull(&mut schedule, &clock);
        }
        if schedule.lost { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(()) }
    }

    /// The layer does not follow which batch sets an event or writes a query.
    fn poll_everything(&self) -> Result<(), vk::Result> {
        self.poll(|schedule| {
            (0..self.queues.len()).flat_map(|queue_index| schedule.held(queue_index)).collect()
        })
    }

    fn wait_idle(
        &self,
        queues: std::ops::Range<usize>,
        wait: impl FnOnce() -> vk::Result,
    ) -> vk::Result {
        let mut schedule = self.schedule.lock();
        let last: Vec<_> = queues.filter_map(|queue_index| schedule.last(queue_index)).collect();
        match self.drain(&mut schedule, &last) {
            Ok(clock) => {
                schedule.host.join(&clock);
                wait()
            }
            Err(error) => error,
        }
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateSemaphore(
        handle: vk::Device, info: &vk::SemaphoreCreateInfo, allocator: Allocator,
        out: &mut vk::Semaphore,
    ) -> vk::Result {
        let result = device.create(out, |out| next(handle, info, allocator, out), |_, _| ());
        if result == vk::Result::SUCCESS
            && let Some(kind) = chained!(info, vk::SemaphoreTypeCreateInfo)
            && kind.semaphore_type == vk::SemaphoreType::TIMELINE
        {
            device.schedule.lock().signal(*out, kind.initial_value, Clock::default());
        }
        result
    }

    fn vkDestroySemaphore(handle: vk::Device, semaphore: vk::Semaphore, allocator: Allocator) {
        device.schedule.lock().timelines.remove(&semaphore);
        device.schedule.lock().binaries.remove(&semaphore);
        device.destroy(semaphore, |objects| objects.external_semaphores.remove(&semaphore));
        next(handle, semaphore, allocator);
    }

    fn vkSignalSemaphore(handle: vk::Device, info: &vk::SemaphoreSignalInfo) -> vk::Result {
        let mut schedule = device.schedule.lock();
        let result = next(handle, info);
        if result == vk::Result::SUCCESS {
            let clock = device.host_clock(&schedule);
            schedule.signal(info.semaphore, info.value, clock);
            device.advance(&mut schedule);
        }
        result
    }

    fn vkWaitSemaphores(
        handle: vk::Device, info: &vk::SemaphoreWaitInfo, timeout: u64,
    ) -> vk::Result {
        let all = !info.flags.contains(vk::SemaphoreWaitFlags::ANY);
        let semaphores = array!(info.p_semaphores, info.semaphore_count).iter().copied();
        let waits = semaphores.zip(array!(info.p_values, info.semaphore_count).iter().copied());
        let pull = |schedule: &mut Locked| {
            let clock = |(semaphore, value)| match schedule.signal_for(semaphore, value) {
                Some(clock) => Some(clock.clone()),
                None => (device.counter(semaphore) >= value).then(Clock::default),
            };
            let clocks = waits.clone().map(clock).collect();
            device.pull_each(schedule, clocks, all)
        };
        let result = device.host_wait(timeout, pull, |timeout| next(handle, info, timeout));
        if result == vk::Result::SUCCESS {
            for (semaphore, value) in waits {
                if all || device.counter(semaphore) >= value {
                    device.saw(semaphore, value);
                }
            }
        }
        result
    }

    fn vkGetSemaphoreCounterValue(
        handle: vk::Device, semaphore: vk::Semaphore, out: &mut u64,
    ) -> vk::Result {
        let polled = device.poll(|schedule| {
            let timeline = schedule.timelines.get(&semaphore);
            let signals = timeline.into_iter().flat_map(|signals| signals.values());
            signals.rev().take_while(|clock| !schedule.is_forwarded(clock)).cloned().collect()
        });
        let result = polled.err().unwrap_or_else(|| next(handle, semaphore, out));
        if result == vk::Result::SUCCESS {
            device.saw(semaphore, *out);
        }
        result
    }

    fn vkCreateFence(
        handle: vk::Device, info: *const c_void, allocator: Allocator, out: &mut vk::Fence,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |_, _| ())
    }

    fn vkDestroyFence(handle: vk::Device, fence: vk::Fence, allocator: Allocator) {
        device.schedule.lock().fences.remove(&fence);
        device.destroy(fence, |_| ());
        next(handle, fence, allocator);
    }

    fn vkResetFences(handle: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
        for fence in array!(fences, count) {
            device.schedule.lock().fences.remove(fence);
        }
        next(handle, count, fences)
    }

    fn vkGetEventStatus(handle: vk::Device, event: vk::Event) -> vk::Result {
        device.poll_everything().err().unwrap_or_else(|| next(handle, event))
    }

    fn vkGetQueryPoolResults(
        handle: vk::Device, pool: vk::QueryPool, first: u32, count: u32,
        size: usize, data: *mut c_void, stride: u64, flags: vk::QueryResultFlags,
    ) -> vk::Result {
        // Polled here, since the driver's own wait could be for work that it has not been given.
        let once = flags & !vk::QueryResultFlags::WAIT;
        loop {
            let get = || next(handle, pool, first, count, size, data, stride, once);
            let result = device.poll_everything().err().unwrap_or_else(get);
            if result != vk::Result::NOT_READY || once == flags {
                return result;
            }
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
    }

    fn vkQueueWaitIdle(queue: vk::Queue) -> vk::Result {
        let queue_index = device.queue_index(queue);
        device.wait_idle(queue_index..queue_index + 1, || next(device.queues[queue_index].real))
    }

    fn vkDeviceWaitIdle(handle: vk::Device) -> vk::Result {
        device.wait_idle(0..device.queues.len(), || next(handle))
    }
}

hooks! {
    FENCES, |device: Device, _next|

    fn vkWaitForFences(
        handle: vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64,
    ) -> vk::Result {
        device.wait_for_fences(array!(fences, count), all != vk::FALSE, timeout)
    }

    fn vkGetFenceStatus(handle: vk::Device, fence: vk::Fence) -> vk::Result {
        match device.wait_for_fences(&[fence], true, 0) {
            vk::Result::TIMEOUT => vk::Result::NOT_READY,
            result => result,
        }
    }
}

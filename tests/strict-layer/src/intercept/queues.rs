//! Carries batches from the program's submits, through the ownership check, to the driver, and
//! makes the host's waits pull what they need.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::MutexGuard;

use crate::intercept::device::Device;
use crate::intercept::hooks::read_instances;
use crate::model::{Checker, Clock, Demand, Recorded, Resolver, Schedule, Stamp, Timing};
use crate::{Fault, Hold, SemaphoreUse, Submit};

/// How soon a blocked wait notices what no call announces: a delay's end, or a signal from outside.
const RECHECK: Duration = Duration::from_millis(2);

/// A copy of a `VkSubmitInfo` or `VkSubmitInfo2`.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) waits: Vec<Operation>,
    pub(crate) buffers: Vec<vk::CommandBuffer>,
    pub(crate) signals: Vec<Operation>,
    pub(crate) fence: vk::Fence,
    pub(crate) form: Form,
    /// What each of `buffers` held when it was submitted.
    pub(crate) commands: Vec<Arc<Vec<Recorded>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) semaphore: vk::Semaphore,
    pub(crate) value: u64,
    pub(crate) stages: vk::PipelineStageFlags2,
}

/// The call that a batch came through, and so one that the device has enabled.
#[derive(Clone, Copy, Default)]
pub(crate) enum Form {
    #[default]
    First,
    FirstWithValues,
    Second(vk::SubmitFlags),
    /// Stands for a present or a sparse binding, which the hook itself passes on.
    Placeholder,
}

pub(crate) type Locked<'a> = MutexGuard<'a, Schedule<Batch>>;

impl Device {
    pub(crate) fn submit(
        &self,
        queue: vk::Queue,
        mut batches: Vec<Batch>,
        fence: vk::Fence,
    ) -> vk::Result {
        if self.session.strikes(Fault::DeviceLost) {
            self.lose();
        }
        let mut schedule = self.schedule.lock();
        if schedule.lost {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        if self.session.strikes(Fault::Submit) {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        match batches.last_mut() {
            Some(last) => last.fence = fence,
            None => batches.push(Batch { fence, ..Batch::default() }),
        }
        let queue_index = self.queue_index(queue);
        for mut batch in batches {
            let buffers = self.command_buffers.lock();
            let known = batch.buffers.iter().filter_map(|buffer| buffers.get(buffer));
            batch.commands = known.map(|buffer| buffer.commands.clone()).collect();
            drop(buffers);
            self.remember(&schedule, queue_index, &batch);
            let is_awaited_outside = {
                let external = &self.objects.read().external_semaphores;
                batch.signals.iter().any(|signal| external.contains(&signal.semaphore))
            };
            let stamp = self.enqueue(&mut schedule, queue_index, batch);
            schedule.awaited_outside.extend(is_awaited_outside.then_some(stamp));
        }
        self.advance(&mut schedule);
        let lost = schedule.lost;
        drop(schedule);
        self.session.submit_returns.pass(self.queues[queue_index].id);
        if lost { vk::Result::ERROR_DEVICE_LOST } else { vk::Result::SUCCESS }
    }

    fn enqueue(&self, schedule: &mut Locked, queue_index: usize, batch: Batch) -> Stamp {
        let pairs =
            |list: &[Operation]| list.iter().map(|one| (one.semaphore, one.value)).collect();
        let timing = Timing {
            waits: pairs(&batch.waits),
            signals: pairs(&batch.signals),
            fence: batch.fence,
        };
        let known = self.host_clock(schedule);
        schedule.submit(queue_index, batch, timing, known)
    }

    /// What counts as coming before whatever the host does now.
    pub(crate) fn host_clock(&self, schedule: &Locked) -> Clock {
        if self.session.config.require_semaphores {
            Clock::default()
        } else {
            schedule.host.clone()
        }
    }

    fn remember(&self, schedule: &Locked, queue_index: usize, batch: &Batch) {
        let objects = self.objects.read();
        let describe = |one: &Operation| SemaphoreUse {
            semaphore: objects.describe(one.semaphore),
            value: schedule.timelines.contains_key(&one.semaphore).then_some(one.value),
            stages: one.stages,
        };
        let commands =
            |list: &Arc<Vec<Recorded>>| list.iter().map(|one| one.command.clone()).collect();
        self.session.remember(|log| {
            log.submits.push(Submit {
                queue: self.queues[queue_index].id,
                waits: batch.waits.iter().map(describe).collect(),
                signals: batch.signals.iter().map(describe).collect(),
                command_buffers: batch.commands.iter().map(commands).collect(),
            });
        });
    }

    /// Checks what can be checked, and forwards what is not to be held.
    pub(crate) fn advance(&self, schedule: &mut Locked) {
        self.make_progress(schedule);
        self.progress.notify_all();
    }

    fn make_progress(&self, schedule: &mut Locked) {
        let reached = |semaphore, value| self.counter(semaphore) >= value;
        let host = schedule.host.clone();
        schedule.resolve(reached, |batch, at, clock, awaited| {
            let session = &*self.session;
            let objects = &*self.objects.read();
            let checker =
                Checker { session, objects, queue: self.queues[at.queue_index].id, at, clock };
            let mut tables = self.tables.lock();
            let history = &mut tables.histories[at.queue_index];
            history.awaited.join(awaited);
            // A table is built on knowing what has finished, so `require_semaphores` spares it.
            history.awaited.join(&host);
            for recorded in batch.commands.iter().flat_map(|list| list.iter()) {
                if !tables.is_following && !objects.has_aliases {
                    checker.run(recorded);
                    continue;
                }
                let pending = &mut tables.children;
                let resolved =
                    Resolver { checker: &checker, pending, read_instances }.resolve(recorded);
                let recorded = resolved.as_ref().unwrap_or(recorded);
                checker.run(recorded);
                tables.run(&checker, recorded);
            }
        });
        self.tables.lock().retire(&schedule.host);
        for stamp in std::mem::take(&mut schedule.awaited_outside) {
            if !stamp.get().is_some_and(|clock| self.forward(schedule, clock, None)) {
                schedule.awaited_outside.push(stamp);
            }
        }
        for (queue_index, queue) in self.queues.iter().enumerate() {
            let hold = self.session.config.hold;
            if !hold.is_some_and(|(held, _)| held.contains(queue.id, queue.handle())) {
                for clock in schedule.held(queue_index) {
                    self.forward(schedule, &clock, None);
                }
            }
        }
    }

    /// A timeline semaphore's real value.
    pub(crate) fn counter(&self, semaphore: vk::Semaphore) -> u64 {
        // SAFETY: the program is using this timeline semaphore.
        unsafe { self.raw.get_semaphore_counter_value(semaphore) }.unwrap_or(0)
    }

    /// Forwards what a wait or a poll needs, if it may go yet. Returns whether the driver has it.
    pub(crate) fn pull(&self, schedule: &mut Locked, clock: &Clock) -> bool {
        let patience = match self.session.config.hold {
            Some((_, Hold::UntilOvertaken(patience))) => Some(patience),
            _ => None,
        };
        self.forward(schedule, clock, patience)
    }

    fn forward(&self, schedule: &mut Locked, clock: &Clock, patience: Option<Duration>) -> bool {
        let gates = self.session.gates.lock().clone();
        let closed = |queue: &crate::intercept::device::Queue| {
            gates.iter().any(|gate| gate.contains(queue.id, queue.handle()))
        };
        let gated: Vec<_> = self.queues.iter().map(closed).collect();
        let Some(batches) = schedule.release(&Demand { clock, gated: &gated, patience }) else {
            return false;
        };
        if !batches.is_empty() {
            self.progress.notify_all();
        }
        for (queue_index, batch) in batches {
            // The program was told that the submit succeeded, so only a loss can report this.
            if let Err(error) = self.send(self.queues[queue_index].real, &batch) {
                eprintln!(
                    "strict layer: the driver refused a submit ({error:?}), so the device is lost"
                );
                self.lose_locked(schedule);
                return false;
            }
        }
        true
    }

    fn send(&self, queue: vk::Queue, batch: &Batch) -> Result<(), vk::Result> {
        fn each<T>(list: &[Operation], get: impl Fn(&Operation) -> T) -> Vec<T> {
            list.iter().map(get).collect()
        }
        let both = [&batch.waits, &batch.signals];
        match batch.form {
            Form::Placeholder => Ok(()),
            Form::Second(flags) => {
                let [waits, signals] = both.map(|list| {
                    each(list, |one| {
                        let info = vk::SemaphoreSubmitInfo::default().semaphore(one.semaphore);
                        info.value(one.value).stage_mask(one.stages)
                    })
                });
                let buffer =
                    |&buffer| vk::CommandBufferSubmitInfo::default().command_buffer(buffer);
                let buffers: Vec<_> = batch.buffers.iter().map(buffer).collect();
                let info = vk::SubmitInfo2::default()
                    .flags(flags)
                    .wait_semaphore_infos(&waits)
                    .command_buffer_infos(&buffers)
                    .signal_semaphore_infos(&signals);
                // SAFETY: the program's own submit, and the schedule's lock guards the queue.
                unsafe { self.raw.queue_submit2(queue, &[info], batch.fence) }
            }
            Form::First | Form::FirstWithValues => {
                let [waits, signals] = both.map(|list| each(list, |one| one.semaphore));
                let [wait_values, signal_values] = both.map(|list| each(list, |one| one.value));
                let stages = each(&batch.waits, |one| {
                    vk::PipelineStageFlags::from_raw(one.stages.as_raw() as u32)
                });
                let mut values = vk::TimelineSemaphoreSubmitInfo::default()
                    .wait_semaphore_values(&wait_values)
                    .signal_semaphore_values(&signal_values);
                let mut info = vk::SubmitInfo::default()
                    .wait_semaphores(&waits)
                    .wait_dst_stage_mask(&stages)
                    .command_buffers(&batch.buffers)
                    .signal_semaphores(&signals);
                if matches!(batch.form, Form::FirstWithValues) {
                    info = info.push_next(&mut values);
                }
                // SAFETY: the program's own submit, and the schedule's lock guards the queue.
                unsafe { self.raw.queue_submit(queue, &[info], batch.fence) }
            }
        }
    }

    /// Runs a host wait. `pull` says whether the driver has all that the wait needs, and `wait` is
    /// the driver's wait with a timeout.
    pub(crate) fn host_wait(
        &self,
        timeout: u64,
        mut pull: impl FnMut(&mut Locked) -> bool,
        wait: impl Fn(u64) -> vk::Result,
    ) -> vk::Result {
        let start = Instant::now();
        let left = || match timeout {
            u64::MAX => u64::MAX,
            _ => timeout.saturating_sub(start.elapsed().as_nanos() as u64),
        };
        let mut schedule = self.schedule.lock();
        while !schedule.lost {
            self.make_progress(&mut schedule);
            let result = if pull(&mut schedule) {
                MutexGuard::unlocked(&mut schedule, || wait(left()))
            } else {
                wait(0)
            };
            if !schedule.lost && (result != vk::Result::TIMEOUT || left() == 0) {
                return result;
            }
            self.progress.wait_for(&mut schedule, RECHECK.min(Duration::from_nanos(left())));
        }
        vk::Result::ERROR_DEVICE_LOST
    }

    /// Blocks until the driver has these batches, which only a gate or a missing signal delays.
    /// Returns what comes before their end.
    pub(crate) fn drain(
        &self,
        schedule: &mut Locked,
        stamps: &[Stamp],
    ) -> Result<Clock, vk::Result> {
        while !schedule.lost {
            self.make_progress(schedule);
            let mut all = Clock::default();
            let known =
                stamps.iter().all(|stamp| stamp.get().map(|clock| all.join(clock)).is_some());
            if known && self.forward(schedule, &all, None) && !schedule.lost {
                return Ok(all);
            }
            self.progress.wait_for(schedule, RECHECK);
        }
        Err(vk::Result::ERROR_DEVICE_LOST)
    }

    /// Runs an operation that cannot be held on the real queue, after all that it waits for.
    pub(crate) fn in_turn(
        &self,
        queue: vk::Queue,
        batch: Batch,
        run: impl FnOnce(vk::Queue) -> vk::Result,
    ) -> vk::Result {
        let queue_index = self.queue_index(queue);
        let mut schedule = self.schedule.lock();
        if schedule.lost {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        let stamp =
            self.enqueue(&mut schedule, queue_index, Batch { form: Form::Placeholder, ..batch });
        match self.drain(&mut schedule, &[stamp]) {
            Ok(_) => run(self.queues[queue_index].real),
            Err(error) => error,
        }
    }

    pub(crate) fn lose(&self) {
        self.lose_locked(&mut self.schedule.lock());
    }

    fn lose_locked(&self, schedule: &mut Locked) {
        if !schedule.lost {
            // The program may now free whatever it likes, so nothing must still be running. An
            // error means that the device really is lost, and then nothing is.
            // SAFETY: the device is live until it is marked as lost, and the lock guards its
            // queues.
            let _ = unsafe { self.raw.device_wait_idle() };
            schedule.lose();
            self.progress.notify_all();
        }
    }
}

//! One `VkQueue`: its lock, its work in flight, and the thread that retires that work.

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Weak, atomic::Ordering},
    time::{Duration, Instant},
};

use ash::vk;
use kelson_exit::Renewal;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::{
    Backlog, Foreign,
    backlog::Batch,
    prologues::Prologues,
    throttle::Throttle,
    timed::{Call, Reporter},
    unfinished::{self, MarkerBuffer},
};
use crate::{
    Result,
    context::{Context, PATIENCE, UnfinishedWork},
    error::contain_panic,
    lock::{Rank, Ranked},
    recording::{Finished, Recorders},
    track::{MAX_QUEUES, Point, Tracker},
    tracked::AnyResource,
};

const EXPIRE_EVERY: Duration = Duration::from_millis(250);

/// A driver's own threads construct statics while they run its first work.
static RETIRED: Renewal = Renewal::new();

pub(crate) struct DeviceQueue {
    pub queue: Ranked<RawQueue>,
    index: usize,
    context: Arc<Context>,
    backlog: Arc<Backlog>,
    pending: Mutex<Pending>,
    changed: Condvar,
    throttle: Throttle,
    marker: Option<MarkerBuffer>,
}

#[derive(Default)]
struct Pending {
    /// One for each submission that has not begun to retire, in order.
    work: VecDeque<InFlight>,
    stop: bool,
}

/// What a submission keeps alive.
pub(super) struct InFlight {
    pub value: u64,
    pub recordings: SmallVec<[Finished; 1]>,
    pub _resources: Vec<AnyResource>,
    /// What it and the earlier submissions of its queue wait for on each timeline.
    pub after: [u64; MAX_QUEUES],
    /// Noted only while someone listens for timings.
    pub call: Option<Box<Call>>,
}

impl InFlight {
    fn host_bytes(&self) -> u64 {
        self.recordings.iter().map(|recording| recording.host_bytes()).sum()
    }
}

/// What the queue's lock guards.
pub(crate) struct RawQueue {
    /// To be used only while the backlog says that it is free.
    raw: vk::Queue,
    index: usize,
    backlog: Arc<Backlog>,
    /// What this queue has waited for on each timeline. A wait holds for all later submissions.
    pub(super) waited: [u64; MAX_QUEUES],
    pub(super) prologues: Prologues,
    /// Spare memory for the reads of groups. It is empty.
    pub(super) implied: Option<Tracker<usize>>,
    context: Arc<Context>,
}

impl DeviceQueue {
    pub(crate) fn new(
        context: &Arc<Context>,
        index: usize,
        backlog: &Arc<Backlog>,
        pass_markers: bool,
    ) -> Result<Self> {
        let queue = &context.queues[index];
        // SAFETY: the device was created with this queue.
        let raw = unsafe { context.raw.get_device_queue(queue.family, queue.index) };
        let queue = RawQueue {
            raw,
            index,
            backlog: backlog.clone(),
            waited: [0; MAX_QUEUES],
            implied: None,
            prologues: Prologues::new(context, index)?,
            context: context.clone(),
        };
        Ok(Self {
            queue: Ranked::new(Rank::queue(index), queue),
            index,
            backlog: backlog.clone(),
            context: context.clone(),
            pending: Mutex::default(),
            changed: Condvar::new(),
            throttle: Throttle::default(),
            marker: pass_markers.then(|| MarkerBuffer::new(context)).transpose()?,
        })
    }

    pub(crate) fn marker_buffer(&self) -> Option<vk::Buffer> {
        self.marker.as_ref().map(|buffer| buffer.0.raw)
    }

    /// Waits if too much is in flight. To be called under no lock.
    pub(super) fn wait_for_room(&self) {
        self.throttle.wait_for_room(|value| {
            // Work that has finished and not retired is held up by the user's code.
            self.context.has_reached(Point { queue: self.index, value })
                || self.context.foreign_waits.load(Ordering::Relaxed)
        });
    }

    /// To be called under the queue's lock, which keeps the list in order.
    pub(super) fn push(&self, work: InFlight) {
        self.throttle.add(work.host_bytes());
        self.pending.lock().work.push_back(work);
        self.changed.notify_one();
    }

    /// Runs `work` with the raw queue to itself, once the driver has all that was submitted to it.
    /// Submits meanwhile are deferred.
    pub(crate) fn borrow<T>(&self, work: impl FnOnce(vk::Queue) -> T) -> T {
        loop {
            let queue = self.queue.lock();
            let raw = queue.raw;
            let borrow = self.backlog.try_borrow(self.index);
            drop(queue);
            match borrow {
                Some(_borrow) => return work(raw),
                None => self.backlog.wait_until_free(self.index),
            }
        }
    }

    pub(crate) fn stop(&self) {
        self.pending.lock().stop = true;
        self.changed.notify_one();
    }

    /// The completion thread. It waits on one timeline, because Mesa spins while it waits for
    /// any of several.
    pub(crate) fn complete(&self, recorders: &Weak<Recorders>) {
        let mut expired = Instant::now();
        let mut reporter = Reporter::new(&self.context, self.index);
        while let Some(value) = self.next() {
            let point = Point { queue: self.index, value };
            let finished = loop {
                match self.context.reaches(point, PATIENCE) {
                    Ok(true) => break true,
                    Ok(false) => {}
                    Err(_) if self.context.is_lost() => break false,
                    // The wait itself ran out of memory; the work is still pending.
                    Err(_) => std::thread::sleep(PATIENCE),
                }
            };
            // Not before now, since the report of a loss lists it.
            let work = self.pending.lock().work.pop_front().expect("only this thread takes work");
            if finished {
                reporter.report(&work);
            } else {
                // Even on a lost device, objects are in use until a wait for them has returned.
                _ = self.queue.lock().wait_idle();
            }
            let bytes = work.host_bytes();
            // Keep-alives may be the user's, and other fences still need this thread.
            contain_panic(|| drop(work));
            self.context.timelines[self.index].retire(&self.context, point.value);
            self.throttle.remove(point.value, bytes);
            if expired.elapsed() > EXPIRE_EVERY {
                expired = Instant::now();
                self.context.expire();
                recorders.upgrade().inspect(|recorders| recorders.sweep(self.index));
            }
            RETIRED.renew();
        }
        // Mesa 22.3's submit thread still touches a batch's timelines after it has signalled them,
        // and crashes if they are destroyed. This can go once no such driver is supported.
        if self.context.timelines[self.index].submitted.load(Ordering::Acquire) > 0 {
            _ = self.queue.lock().wait_idle();
        }
    }

    /// Waits for work, and gives the value of the oldest.
    fn next(&self) -> Option<u64> {
        let mut pending = self.pending.lock();
        self.changed.wait_while(&mut pending, |pending| pending.work.is_empty() && !pending.stop);
        pending.work.front().map(|work| work.value)
    }
}

impl UnfinishedWork for DeviceQueue {
    fn describe(&self, report: &mut String) -> fmt::Result {
        let marker = self.marker.as_ref().and_then(|buffer| buffer.read().ok());
        let pending = self.pending.lock();
        unfinished::describe(report, &self.context, self.index, pending.work.iter(), marker)
    }
}

impl RawQueue {
    fn next_value(&self) -> u64 {
        self.context.timelines[self.index].submitted.load(Ordering::Relaxed) + 1
    }

    pub(crate) fn wait_idle(&mut self) -> Result<()> {
        let context = &self.context;
        self.backlog.wait_until_free(self.index);
        // SAFETY: `&mut self` stands for the queue's lock, under which it stays free.
        context.watch(unsafe { context.raw.queue_wait_idle(self.raw) }, "wait for a queue")
    }

    /// Those of `waits` that this queue has not made yet.
    pub(super) fn news(&self, waits: [u64; MAX_QUEUES]) -> impl Iterator<Item = Point> + use<> {
        let waited = self.waited;
        let points = (0..).zip(waits).map(|(queue, value)| Point { queue, value });
        points.filter(move |point| point.value > waited[point.queue])
    }

    /// Returns the submission's value, for which the caller must [`push`](DeviceQueue::push) before it
    /// lets go of the queue.
    ///
    /// # Safety
    /// The command buffers are complete and of this family, and all that they use stays alive
    /// and is synchronized, given `waits` and `foreign`.
    pub(super) unsafe fn submit(
        &mut self,
        commands: &[vk::CommandBufferSubmitInfo<'_>],
        waits: [u64; MAX_QUEUES],
        foreign: Foreign<'_>,
    ) -> Result<u64> {
        let context = &self.context;
        let semaphore = |Point { queue, value }| {
            let info = vk::SemaphoreSubmitInfo::default().value(value);
            let info = info.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
            info.semaphore(context.timelines[queue].semaphore)
        };
        type Semaphores<'a> = SmallVec<[vk::SemaphoreSubmitInfo<'a>; 4]>;
        let value = self.next_value();
        let wait: Semaphores =
            self.news(waits).map(semaphore).chain(foreign.waits.iter().copied()).collect();
        let own = semaphore(Point { queue: self.index, value });
        let signal: Semaphores = foreign.signals.iter().copied().chain([own]).collect();
        let batch = Batch { queue: self.raw, waits: &wait, commands, signals: &signal };
        let result = if self.backlog.defer(Point { queue: self.index, value }, waits, &batch) {
            Ok(())
        } else {
            // SAFETY: the caller's promise; `&mut self` stands for the lock of a queue that is free.
            unsafe { batch.send(&context.raw) }
        };
        if let Err(error) = context.watch(result, "submit commands") {
            // Work that loses the device counts as pending, and the caller is about to drop it.
            if context.is_lost() {
                _ = self.wait_idle();
            }
            return Err(error);
        }

        context.note_submission(Point { queue: self.index, value }, self.news(waits));
        self.news(waits).for_each(|point| self.waited[point.queue] = point.value);
        Ok(value)
    }
}

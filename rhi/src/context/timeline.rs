//! A queue's timeline semaphore, and who waits for it.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use ash::vk;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::Context;
use crate::{
    Result,
    driver::RawDevice,
    error::{During, contain_panic},
    track::{MAX_QUEUES, Point},
};

type Few<T> = SmallVec<[T; MAX_QUEUES]>;
pub(crate) type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// The longest that one wait stays in the driver, and so the longest that a waiter can take to
/// hear of a loss that another thread found.
pub(crate) const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) struct Timeline {
    pub semaphore: vk::Semaphore,
    /// The value of the last submission. Changes only under the queue's lock.
    pub submitted: AtomicU64,
    /// A value that the semaphore is known to have reached.
    pub completed: AtomicU64,
    /// The oldest deferred submission whose `vkQueueSubmit2` has not returned. Nothing from there on
    /// counts as finished, because that call may still read what the finished work lets go of.
    first_unsent: Mutex<Option<u64>>,
    sent: Condvar,
    waiters: Mutex<Waiters>,
}

#[derive(Default)]
struct Waiters {
    /// Submissions up to here have let go of what they used.
    retired: u64,
    /// And up to here, their callbacks have returned.
    quiet: u64,
    callbacks: BTreeMap<u64, Vec<Callback>>,
}

impl Timeline {
    pub(crate) fn new(device: &RawDevice) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are enabled.
        let semaphore =
            unsafe { device.create_semaphore(&info, None) }.during("create a timeline")?;
        Ok(Self {
            semaphore,
            submitted: 0.into(),
            completed: 0.into(),
            first_unsent: Mutex::default(),
            sent: Condvar::new(),
            waiters: Mutex::default(),
        })
    }

    pub(crate) fn set_first_unsent(&self, value: Option<u64>) {
        *self.first_unsent.lock() = value;
        self.sent.notify_all();
    }

    /// Waits until the driver has the submission `value`. Gives what is left of `timeout`, or
    /// `None` if that ran out first.
    pub(crate) fn wait_until_sent(&self, value: u64, timeout: Duration) -> Option<Duration> {
        let is_unsent = |first: &mut Option<u64>| first.is_some_and(|first| first <= value);
        let mut first = self.first_unsent.lock();
        if !is_unsent(&mut first) {
            return Some(timeout);
        }
        let start = Instant::now();
        self.sent.wait_while_for(&mut first, is_unsent, timeout);
        (!is_unsent(&mut first)).then(|| timeout.saturating_sub(start.elapsed()))
    }

    fn has_reached(&self, value: u64) -> bool {
        value <= self.completed.load(Ordering::Acquire)
    }

    /// That of a submission that has retired, which without finishing it does only after a loss.
    fn outcome(&self, context: &Context, value: u64) -> Result<()> {
        if self.has_reached(value) { Ok(()) } else { context.require_working() }
    }

    pub(crate) fn on_retired(&self, context: &Context, value: u64, callback: Callback) {
        self.call_after(context, value, |waiters| waiters.retired, callback);
    }

    /// The same, but never while an earlier callback is still running.
    pub(crate) fn on_quiet(&self, context: &Context, value: u64, callback: Callback) {
        self.call_after(context, value, |waiters| waiters.quiet, callback);
    }

    fn call_after(
        &self,
        context: &Context,
        value: u64,
        passed: fn(&Waiters) -> u64,
        callback: Callback,
    ) {
        let mut waiters = self.waiters.lock();
        if value > passed(&waiters) {
            return waiters.callbacks.entry(value).or_default().push(callback);
        }
        drop(waiters);
        callback(self.outcome(context, value));
    }

    /// Runs the callbacks of the submission `value`. Submissions retire one by one, in order.
    pub(crate) fn retire(&self, context: &Context, value: u64) {
        let mut waiters = self.waiters.lock();
        waiters.retired = value;
        while let Some(callbacks) = waiters.callbacks.remove(&value) {
            drop(waiters);
            for callback in callbacks {
                // Other fences still need this thread.
                contain_panic(|| callback(self.outcome(context, value)));
            }
            waiters = self.waiters.lock();
        }
        waiters.quiet = value;
    }
}

impl Context {
    /// Whether `point` is reached within `timeout`, which must not be over [`PATIENCE`].
    pub(crate) fn reaches(&self, point: Point, timeout: Duration) -> Result<bool> {
        if self.has_reached(point) {
            return Ok(true);
        }
        let Some(timeout) = self.timelines[point.queue].wait_until_sent(point.value, timeout)
        else {
            return self.require_working().map(|()| false);
        };
        match &self.polling {
            Some(polling) => polling.wait(self, point, timeout),
            None => self.wait_for_all([point].into_iter(), timeout),
        }
    }

    pub(crate) fn has_reached(&self, Point { queue, value }: Point) -> bool {
        self.timelines[queue].has_reached(value)
    }

    /// Asks the driver, unless there are no points.
    pub(super) fn wait_for_all(
        &self,
        points: impl Iterator<Item = Point>,
        timeout: Duration,
    ) -> Result<bool> {
        let points: Few<_> = points.map(|at| (&self.timelines[at.queue], at.value)).collect();
        if points.is_empty() {
            return Ok(true);
        }
        self.require_working()?;
        let (semaphores, values): (Few<_>, Few<_>) =
            points.iter().map(|&(timeline, value)| (timeline.semaphore, value)).unzip();
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphores live as long as the context.
        match unsafe { self.raw.wait_semaphores(&info, timeout.as_nanos() as u64) } {
            Err(vk::Result::TIMEOUT) => return Ok(false),
            result => self.watch(result, "wait for the GPU")?,
        }
        // A lost device may let waits succeed, though the work was never done.
        self.require_working()?;
        for (timeline, value) in points {
            timeline.completed.fetch_max(value, Ordering::AcqRel);
        }
        Ok(true)
    }

    /// Notes a submission, and the waits that it is the first on its queue to make.
    pub(crate) fn note_submission(&self, point: Point, waits: impl Iterator<Item = Point>) {
        if let Some(polling) = &self.polling {
            polling.note(self, point, waits);
        }
        self.timelines[point.queue].submitted.store(point.value, Ordering::Release);
    }
}

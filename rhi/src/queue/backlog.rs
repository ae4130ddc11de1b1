//! Submissions that the driver cannot be given yet.
//!
//! Vulkan lets one thread at a time use a `VkQueue`, and a present may keep it for a second. So
//! such a call does not run under the queue's lock. It *borrows* the queue, and a submit meanwhile
//! is planned, gets its timeline value and returns as usual, but leaves its batch here. The
//! borrower sends the backlog when it is done.
//!
//! A batch for another queue is deferred too if it waits for a deferred one. The driver therefore
//! never sees a wait before its signal, nor an acquire before its release.

use std::{
    collections::VecDeque,
    fmt::Write,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::{
    context::Context,
    driver::RawDevice,
    track::{MAX_QUEUES, Point},
};

/// One for all the queues of a device.
pub(crate) struct Backlog {
    context: Arc<Context>,
    /// Whether any queue is borrowed. While none is, nothing is deferred and submits skip the lock.
    active: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Set only under the queue's lock.
    borrowed: [bool; MAX_QUEUES],
    /// For each queue, in order. Added to only under the queue's lock.
    deferred: [VecDeque<Deferred>; MAX_QUEUES],
}

/// The contents of a `VkSubmitInfo2`.
pub(super) struct Batch<'a> {
    pub queue: vk::Queue,
    pub waits: &'a [vk::SemaphoreSubmitInfo<'a>],
    pub commands: &'a [vk::CommandBufferSubmitInfo<'a>],
    pub signals: &'a [vk::SemaphoreSubmitInfo<'a>],
}

struct Deferred {
    queue: vk::Queue,
    value: u64,
    /// What it waits for on each timeline.
    after: [u64; MAX_QUEUES],
    waits: Vec<vk::SemaphoreSubmitInfo<'static>>,
    commands: Vec<vk::CommandBufferSubmitInfo<'static>>,
    signals: Vec<vk::SemaphoreSubmitInfo<'static>>,
}

/// The right to use a `VkQueue` without its lock. Dropping it sends the backlog.
pub(super) struct Borrow<'a> {
    backlog: &'a Backlog,
    queue: usize,
}

impl Batch<'_> {
    /// # Safety
    /// The batch is valid, and no other thread uses its queue.
    pub(super) unsafe fn send(&self, device: &RawDevice) -> Result<(), vk::Result> {
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(self.waits)
            .command_buffer_infos(self.commands)
            .signal_semaphore_infos(self.signals);
        // SAFETY: the caller's promise.
        unsafe { device.queue_submit2(self.queue, &[info], vk::Fence::null()) }
    }
}

impl State {
    fn is_free(&self, queue: usize) -> bool {
        !self.borrowed[queue] && self.deferred[queue].is_empty()
    }

    fn is_sent(&self, Point { queue, value }: Point) -> bool {
        self.deferred[queue].front().is_none_or(|first| value < first.value)
    }

    fn are_sent(&self, values: [u64; MAX_QUEUES]) -> bool {
        (0..).zip(values).all(|(queue, value)| self.is_sent(Point { queue, value }))
    }

    fn pop_ready(&mut self) -> Option<(usize, Deferred)> {
        let ready = |&queue: &usize| {
            !self.borrowed[queue]
                && self.deferred[queue].front().is_some_and(|first| self.are_sent(first.after))
        };
        let queue = (0..MAX_QUEUES).find(ready)?;
        Some((queue, self.deferred[queue].pop_front()?))
    }
}

impl Backlog {
    pub(crate) fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            active: AtomicBool::new(false),
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// Keeps a copy of the batch that signals `point` if the driver cannot have it now, and says
    /// whether it did. To be called under the queue's lock.
    pub(super) fn defer(&self, point: Point, after: [u64; MAX_QUEUES], batch: &Batch<'_>) -> bool {
        if !self.active.load(Ordering::Acquire) {
            return false;
        }
        let mut state = self.state.lock();
        if state.is_free(point.queue) && state.are_sent(after) {
            return false;
        }
        let semaphore = |info: &vk::SemaphoreSubmitInfo<'_>| {
            vk::SemaphoreSubmitInfo::default()
                .semaphore(info.semaphore)
                .value(info.value)
                .stage_mask(info.stage_mask)
                .device_index(info.device_index)
        };
        let commands = |info: &vk::CommandBufferSubmitInfo<'_>| {
            vk::CommandBufferSubmitInfo::default().command_buffer(info.command_buffer)
        };
        state.deferred[point.queue].push_back(Deferred {
            queue: batch.queue,
            value: point.value,
            after,
            waits: batch.waits.iter().map(semaphore).collect(),
            commands: batch.commands.iter().map(commands).collect(),
            signals: batch.signals.iter().map(semaphore).collect(),
        });
        self.publish(&state, point.queue);
        true
    }

    /// `None` if the queue is borrowed or has a backlog. To be called under the queue's lock.
    pub(super) fn try_borrow(&self, queue: usize) -> Option<Borrow<'_>> {
        let mut state = self.state.lock();
        state.is_free(queue).then(|| {
            state.borrowed[queue] = true;
            self.active.store(true, Ordering::Release);
            Borrow { backlog: self, queue }
        })
    }

    /// Waits until the queue is not borrowed and has no backlog. It stays so under its lock.
    pub(super) fn wait_until_free(&self, queue: usize) {
        self.changed.wait_while(&mut self.state.lock(), |state| !state.is_free(queue));
    }

    /// Tells the queue's timeline where its backlog starts.
    fn publish(&self, state: &State, queue: usize) {
        let first = state.deferred[queue].front().map(|first| first.value);
        self.context.timelines[queue].set_first_unsent(first);
    }

    fn send(&self, deferred: &Deferred) {
        let Deferred { queue, waits, commands, signals, .. } = deferred;
        if self.context.is_lost() {
            return;
        }
        let batch = Batch { queue: *queue, waits, commands, signals };
        // SAFETY: the batch was valid when it was deferred, and the in-flight list has kept what it
        // uses. Other threads saw a backlog on this queue, or are waiting for the state's lock.
        if let Err(error) = unsafe { batch.send(&self.context.raw) } {
            // Its caller was told that it succeeded, and later work was planned on that.
            log::error!("a deferred submit failed, so the device counts as lost: {error}");
            _ = self.context.watch::<()>(Err(error), "submit commands");
            self.context.lose(|report| write!(report, "A deferred submit failed: {error}"));
        }
    }
}

impl Drop for Borrow<'_> {
    fn drop(&mut self) {
        let mut state = self.backlog.state.lock();
        state.borrowed[self.queue] = false;
        while let Some((queue, deferred)) = state.pop_ready() {
            self.backlog.send(&deferred);
            self.backlog.publish(&state, queue);
        }
        self.backlog.active.store(state.borrowed.contains(&true), Ordering::Release);
        self.backlog.changed.notify_all();
    }
}

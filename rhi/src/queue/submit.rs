//! Taking the locks of the queues that a submission needs.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{
    DeviceQueue,
    device_queue::InFlight,
    reconcile::{Attempt, Outcome},
    timed::Call,
};
use crate::{Fence, Result, context::Context, recording::Finished, track::Point};

/// Semaphores that are none of the timelines.
#[derive(Clone, Copy, Default)]
pub(crate) struct Foreign<'a> {
    pub waits: &'a [vk::SemaphoreSubmitInfo<'a>],
    pub signals: &'a [vk::SemaphoreSubmitInfo<'a>],
}

/// Submits primary recordings that were made for `queue`.
pub(crate) fn submit(
    context: &Arc<Context>,
    device_queues: &[Arc<DeviceQueue>],
    queue: usize,
    mut recordings: SmallVec<[Finished; 1]>,
    Foreign { mut waits, signals }: Foreign<'_>,
) -> Result<Fence> {
    device_queues[queue].wait_for_room();
    while let Some(end) = first_to_reuse_a_release(&recordings) {
        let foreign = Foreign { waits: std::mem::take(&mut waits), signals: &[] };
        submit_together(context, device_queues, queue, recordings.drain(..end).collect(), foreign)?;
    }
    submit_together(context, device_queues, queue, recordings, Foreign { waits, signals })
}

/// On failure the recordings are dropped here, after the locks.
fn submit_together(
    context: &Arc<Context>,
    device_queues: &[Arc<DeviceQueue>],
    queue: usize,
    mut recordings: SmallVec<[Finished; 1]>,
    foreign: Foreign<'_>,
) -> Result<Fence> {
    let called = context.journal.has_listeners().then(Instant::now);
    let mut needed = 1 << queue;
    loop {
        context.require_working()?;
        let mut locked = std::array::from_fn(|index| {
            (needed & (1 << index) != 0).then(|| device_queues[index].queue.lock())
        });
        let attempt =
            Attempt { context, device_queues, locked: &mut locked, queue, recordings: &recordings };
        match attempt.run(foreign)? {
            Outcome::Needs(more) => needed |= more,
            Outcome::Submitted(value) => {
                device_queues[queue].push(InFlight {
                    value,
                    recordings: std::mem::take(&mut recordings),
                    _resources: Vec::new(),
                    after: locked[queue].as_ref().expect("its own queue is always locked").waited,
                    call: called.map(Call::ending_now),
                });
                drop(locked);
                let point = Point { queue, value };
                // The caller's next use of a binary semaphore must reach the driver after this.
                if !foreign.waits.is_empty() || !foreign.signals.is_empty() {
                    context.timelines[queue].wait_until_sent(value, Duration::MAX);
                    context.require_working()?;
                }
                return Ok(Fence { context: context.clone(), point });
            }
        }
    }
}

/// Taking a resource back needs work on the queue that it was released to, which in turn waits
/// for the release. So the two cannot share a submission.
fn first_to_reuse_a_release(recordings: &[Finished]) -> Option<usize> {
    if recordings.len() < 2 {
        return None;
    }
    let mut released = FxHashSet::default();
    recordings.iter().position(|recording| {
        let reuses = !released.is_empty()
            && (!recording.groups().is_empty()
                || recording.tracker.ids().any(|id| released.contains(&id)));
        released.extend(recording.tracker.released());
        reuses
    })
}

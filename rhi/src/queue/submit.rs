//! The ways to submit, and the taking of queue locks.

use ash::vk;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{
    device_queue::InFlight,
    reconcile::{Attempt, Outcome},
};
use crate::{
    Device, Fence, Queue, Recording, Result, command::Lease, error::require, track::Point,
};

/// Semaphores that are none of the timelines.
#[derive(Clone, Copy, Default)]
pub(crate) struct Foreign<'a> {
    pub waits: &'a [vk::SemaphoreSubmitInfo<'a>],
    pub signals: &'a [vk::SemaphoreSubmitInfo<'a>],
}

impl Device {
    /// Submits recordings, in order, behind whatever barriers, waits and ownership transfers
    /// they need. Work takes effect in the order of submission, on whichever queues.
    ///
    /// # Errors
    /// If a recording is for another queue or is secondary, or it uses a resource that the host
    /// holds or a swapchain image outside its frame. The recordings are dropped. Only when one of
    /// them uses what an earlier one hands over can those before it have been submitted.
    pub fn submit(
        &self,
        queue: Queue,
        recordings: impl IntoIterator<Item = Recording>,
    ) -> Result<Fence> {
        // SAFETY: there are no foreign semaphores.
        unsafe { self.submit_with(queue, recordings, &[], &[]) }
    }

    /// Like [`submit`](Self::submit), and also waits for and signals your own semaphores.
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    ///
    /// # Safety
    /// The semaphores must be valid in a `vkQueueSubmit2` now and live until the fence is done,
    /// and every wait must come to an end.
    pub unsafe fn submit_with(
        &self,
        queue: Queue,
        recordings: impl IntoIterator<Item = Recording>,
        waits: &[vk::SemaphoreSubmitInfo<'_>],
        signals: &[vk::SemaphoreSubmitInfo<'_>],
    ) -> Result<Fence> {
        let context = self.context();
        let role = queue;
        let queue = context.queue(role);
        let mut leases: SmallVec<[Lease; 1]> = recordings.into_iter().map(|r| r.0).collect();
        for lease in &leases {
            context.require_same(&lease.context, &"a recording")?;
            require!(
                lease.queue == queue && !lease.secondary,
                "a recording",
                ("it is not a primary recording for the {role} queue"),
                "submit it to the queue that it was recorded for, or execute it in an encoder",
            );
        }
        let mut waits = waits;
        while let Some(end) = first_to_reuse_a_release(&leases) {
            let foreign = Foreign { waits: std::mem::take(&mut waits), signals: &[] };
            self.submit_leases(queue, leases.drain(..end).collect(), foreign)?;
        }
        self.submit_leases(queue, leases, Foreign { waits, signals })
    }

    /// On failure the leases are dropped here, after the locks.
    fn submit_leases(
        &self,
        queue: usize,
        mut leases: SmallVec<[Lease; 1]>,
        foreign: Foreign<'_>,
    ) -> Result<Fence> {
        let context = self.context();
        let device_queues = &self.0.device_queues;
        let mut needed = 1 << queue;
        loop {
            context.require_working()?;
            let mut locked = std::array::from_fn(|index| {
                (needed & (1 << index) != 0).then(|| device_queues[index].queue.lock())
            });
            let attempt =
                Attempt { context, device_queues, locked: &mut locked, queue, leases: &leases };
            match attempt.run(foreign)? {
                Outcome::Needs(more) => needed |= more,
                Outcome::Submitted(value) => {
                    let leases = std::mem::take(&mut leases);
                    device_queues[queue].push(InFlight { value, leases, _resources: Vec::new() });
                    return Ok(Fence { context: context.clone(), point: Point { queue, value } });
                }
            }
        }
    }

    /// Runs `work` with the raw queue, under the lock that Kelson's own submissions take.
    /// It must not call back into Kelson, nor drop an [`Export`](crate::Export).
    pub fn with_queue<T>(&self, role: Queue, work: impl FnOnce(vk::Queue) -> T) -> T {
        let queue = self.0.device_queues[self.context().queue(role)].queue.lock();
        work(queue.raw)
    }
}

/// Taking a resource back needs work on the queue that it was released to, which in turn waits
/// for the release. So the two cannot share a submission.
fn first_to_reuse_a_release(leases: &[Lease]) -> Option<usize> {
    if leases.len() < 2 {
        return None;
    }
    let mut released = FxHashSet::default();
    leases.iter().position(|lease| {
        let reuses = !released.is_empty() && lease.tracker.ids().any(|id| released.contains(&id));
        released.extend(lease.tracker.released());
        reuses
    })
}

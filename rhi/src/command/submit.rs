//! The ways to submit.

use std::sync::atomic::Ordering;

use ash::vk;
use kelson_exit::guarded;
use smallvec::SmallVec;

use crate::{
    Device, Encoder, Fence, Pass, Queue, Recording, Result,
    error::require,
    queue::{self, Foreign},
};

impl Device {
    /// Submits recordings, in order, behind whatever barriers, waits and ownership transfers
    /// they need. Work takes effect in the order of submission, on whichever queues.
    ///
    /// It waits only if the queue has 256 submissions, or 512 MiB of their host data, in flight.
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
        #[cfg(feature = "profiling")]
        profiling::scope!("submit", queue.to_string().as_str());
        #[cfg(feature = "tracy")]
        let _zone = crate::journal::tracy::submit_zone(queue);
        let context = self.context();
        let role = queue;
        let queue = context.queue(role);
        let mut finished = SmallVec::<[_; 1]>::new();
        for Recording(recording) in recordings {
            recording.append_to(&mut finished);
        }
        for recording in &finished {
            context.require_same(recording.context(), &"a recording")?;
            let object = format_args!("a recording for the {} queue", recording.role);
            require!(
                !recording.secondary,
                object,
                ("it is secondary, and cannot be submitted"),
                "run it with `Encoder::execute`",
            );
            require!(
                recording.queue == queue,
                object,
                ("it cannot be submitted to the {role} queue"),
                "submit it to the queue that it was recorded for",
            );
        }
        if !waits.is_empty() {
            context.foreign_waits.store(true, Ordering::Relaxed);
        }
        queue::submit(context, &self.0.device_queues, queue, finished, Foreign { waits, signals })
    }

    /// Runs `work` with the raw queue, which has been given all that was submitted so far.
    /// It must not call back into Kelson, nor drop an [`Export`](crate::Export).
    ///
    /// `work` may block, as a present does. Submits of other threads return meanwhile, and reach
    /// the queue afterwards.
    pub fn with_queue<T>(&self, role: Queue, work: impl FnOnce(vk::Queue) -> T) -> T {
        self.context().foreign_waits.store(true, Ordering::Relaxed);
        self.0.device_queues[self.context().queue(role)].borrow(|queue| guarded(|| work(queue)))
    }
}

impl Pass<'_> {
    /// Has the commands of another encoder run before all those of this pass's encoder. It is for
    /// code that is given only a pass, and needs a dispatch or a copy for its draws.
    ///
    /// The two share one submission, and are dropped together if there is none. Where they cannot,
    /// `encoder` is submitted at once: if it is for another queue, or this pass is in a bundle or
    /// in a secondary or kept recording.
    ///
    /// # Errors
    /// If `encoder` is of another device, and those of [`Encoder::submit`].
    pub fn submit_ahead(&mut self, encoder: Encoder) -> Result<()> {
        let own = &mut self.recorder.recorded;
        let other = &encoder.recorder.recorded;
        own.context().require_same(other.context(), &"an encoder")?;
        if own.secondary || own.reusable || other.secondary || own.queue != other.queue {
            return encoder.submit().map(drop);
        }
        encoder.finish()?.0.append_to(&mut own.ahead);
        Ok(())
    }
}

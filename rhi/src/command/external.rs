//! Ownership transfers to and from another API or process.
//!
//! Each half is a submission of its own, together with its semaphore. The planner orders all other
//! work on the resources against that submission, so it follows the semaphore on whichever queue.

use std::os::fd::OwnedFd;

use ash::vk;

use super::Encoder;
use crate::{
    Access, Device, ExternalSemaphore, ExternalWait, Fence, Part, Queue, Result,
    error::require,
    recording::ResourceRef,
    track::{Destination, Span, Tracker},
};

impl Device {
    /// Gives external resources, or parts of them, to the other API or process. Each image goes in
    /// the layout of its access: [`Access::ANY`] is `GENERAL`, which CUDA takes. From here on,
    /// work that uses them is refused until they are [acquired](Self::acquire_external).
    ///
    /// It submits to `queue`, behind all work on the resources, and does not block. The other side
    /// may start once `signal` has that value, or the fence is done.
    ///
    /// ```
    /// # use kelson_rhi::*;
    /// # fn example(device: Device, frame: Image, turns: ExternalSemaphore) -> Result<()> {
    /// let shared = [((&frame).into(), Access::ANY)];
    /// // SAFETY: the other side waits for 1, works on the frame, and signals 2.
    /// unsafe { device.release_external(Queue::Graphics, &shared, Some((&turns, 1))) }?;
    /// // SAFETY: as above.
    /// unsafe { device.acquire_external(Queue::Graphics, &shared, ExternalWait::Semaphore(&turns, 2)) }?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If a resource is not external, cannot serve its access, or is the other side's already; or
    /// if the value does not suit the semaphore. Nothing is released or signalled then.
    ///
    /// # Safety
    /// When the signal happens, a binary semaphore is unsignalled and a timeline is below the
    /// value. The other side uses the resources only from then until it releases them.
    pub unsafe fn release_external(
        &self,
        queue: Queue,
        resources: &[(Part<'_>, Access)],
        signal: Option<(&ExternalSemaphore, u64)>,
    ) -> Result<Fence> {
        let mut encoder = self.transfer(queue, resources, |tracker, index, span, layout| {
            tracker.hand_over(index, span, Destination::External(layout));
        })?;
        let Some((semaphore, value)) = signal else { return encoder.submit() };
        encoder.keep_semaphore(semaphore)?;
        let signals = [semaphore.signal_info(value)?];
        // SAFETY: the caller's promise, and the recording keeps the semaphore.
        let fence = unsafe { self.submit_with(queue, [encoder.finish()?], &[], &signals) }?;
        semaphore.note_signal(value);
        Ok(fence)
    }

    /// Takes external resources, or parts of them, from the other API or process, which has left
    /// each image in the layout of its access.
    ///
    /// It submits to `queue`, and does not block. Later work on the resources, on any queue, follows
    /// `wait`. So does all later work on this queue.
    ///
    /// # Errors
    /// If a resource is not external, cannot serve its access, or is this device's already; if the
    /// value does not suit the semaphore; or if the device cannot share sync files.
    ///
    /// # Safety
    /// The wait comes to an end, and by then the other side has released these very parts, in these
    /// layouts. The signal of a binary semaphore has been submitted, and has no other wait.
    pub unsafe fn acquire_external(
        &self,
        queue: Queue,
        resources: &[(Part<'_>, Access)],
        wait: ExternalWait<'_>,
    ) -> Result<Fence> {
        let mut encoder = self.transfer(queue, resources, Tracker::acquire_external)?;
        let (semaphore, value) = match wait {
            ExternalWait::Finished => return encoder.submit(),
            ExternalWait::Semaphore(semaphore, value) => (semaphore.clone(), value),
            ExternalWait::SyncFile(fd) => {
                // SAFETY: the caller's promise.
                (unsafe { ExternalSemaphore::of_sync_file(self.context(), fd) }?, 0)
            }
        };
        encoder.keep_semaphore(&semaphore)?;
        let waits = [semaphore.wait_info(value)?];
        // SAFETY: the caller's promise, and the recording keeps the semaphore.
        unsafe { self.submit_with(queue, [encoder.finish()?], &waits, &[]) }
    }

    /// A Linux sync file that signals when all that was submitted to `queue` so far has finished.
    /// `None` means that it has.
    ///
    /// # Errors
    /// If the device [cannot share](Self::can_share_sync_files) sync files.
    pub fn export_sync_file(&self, queue: Queue) -> Result<Option<OwnedFd>> {
        let semaphore = ExternalSemaphore::for_sync_file(self.context())?;
        // SAFETY: the semaphore is new, and nothing is released.
        unsafe { self.release_external(queue, &[], Some((&semaphore, 0))) }?;
        // SAFETY: a submit with a semaphore of ours returns only once the driver has it.
        unsafe { semaphore.export(vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD) }
    }

    /// A recording that does nothing but `half` of a transfer, for each span of the resources.
    fn transfer(
        &self,
        queue: Queue,
        resources: &[(Part<'_>, Access)],
        half: impl Fn(&mut Tracker<ResourceRef>, usize, Span, vk::ImageLayout),
    ) -> Result<Encoder> {
        let mut encoder = self.encoder(queue)?;
        for (part, access) in resources {
            require!(
                part.tracked().external,
                part.tracked(),
                ("its memory is not external"),
                "make it with `create_external_buffer` or `create_external_image`",
            );
            part.check(*access)?;
            let layout = part.layout(access.layout);
            let index = encoder.recorder.index(part.tracked(), || part.resource())?;
            part.spans(|span| half(&mut encoder.recorder.recorded.tracker, index, span, layout));
        }
        Ok(encoder)
    }
}

impl Encoder {
    fn keep_semaphore(&mut self, semaphore: &ExternalSemaphore) -> Result<()> {
        self.recorder.context.require_same(semaphore.context(), &format_args!("{semaphore:?}"))?;
        self.keep(semaphore.clone());
        Ok(())
    }
}

//! The life of a recording.

use std::fmt;

use crate::{
    Device, Fence, Queue, Result,
    recording::{Finished, Lease},
};

/// Records commands for one queue, with the barriers between them.
///
/// It touches no shared state, so any number can record at once, with the same resources. It can
/// move between threads. A command that returns an error has changed no contents, and the encoder
/// stays usable. Dropping an encoder changes nothing.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, buffer: Buffer) -> Result<()> {
/// let mut cmd = device.encoder(Queue::Download)?;
/// cmd.fill_buffer(buffer.slice(..8), 7)?;
/// let words = cmd.read_buffer(buffer.slice(..8))?;
/// cmd.submit()?;
/// assert_eq!(words.wait::<u32>()?, [7, 7]);
/// # Ok(()) }
/// ```
#[must_use = "nothing happens until it is submitted"]
pub struct Encoder {
    pub(crate) recorder: Lease,
    device: Device,
}

/// Finished commands, for [`Device::submit`] or, if secondary, [`Encoder::execute`].
#[must_use = "nothing happens until it is submitted"]
pub struct Recording(pub(crate) Finished);

impl Device {
    pub(super) fn recorder(&self, role: Queue, secondary: bool) -> Result<Lease> {
        self.0.recorders.lease(self.context(), &self.0.staging, role, secondary)
    }

    /// Starts to record for a queue, from this thread's own command pools.
    ///
    /// # Errors
    /// Only if memory runs out.
    pub fn encoder(&self, queue: Queue) -> Result<Encoder> {
        self.primary_encoder(queue, false)
    }

    #[inline]
    pub(super) fn primary_encoder(&self, queue: Queue, reusable: bool) -> Result<Encoder> {
        let mut recorder = self.recorder(queue, false)?;
        recorder.recorded.reusable = reusable;
        if self.context().journal.has_listeners() {
            recorder.time_whole()?;
        }
        Ok(Encoder { recorder, device: self.clone() })
    }

    /// Starts to record secondary command buffers, for [`Encoder::execute`].
    ///
    /// # Errors
    /// Only if memory runs out.
    pub fn secondary_encoder(&self, queue: Queue) -> Result<Encoder> {
        Ok(Encoder { recorder: self.recorder(queue, true)?, device: self.clone() })
    }
}

impl Encoder {
    /// The device that it records for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The queue that it records for.
    pub fn queue(&self) -> Queue {
        self.recorder.recorded.role
    }

    /// Holds `value` until the work has finished or is dropped. It may be dropped on any thread.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.recorder.recorded.keep_alive.values.push(Box::new(value));
    }

    /// Groups commands under a name, for debuggers and for
    /// [`Device::take_timings`](crate::Device::take_timings). Each pass is a scope already.
    ///
    /// # Errors
    /// Those of `record`.
    pub fn scope<T>(
        &mut self,
        name: &str,
        record: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.recorder.enter_scope(name)?;
        let result = record(self);
        let left = self.recorder.leave_scope();
        result.and_then(|value| left.map(|_| value))
    }

    /// Ends the recording.
    ///
    /// # Errors
    /// If one of its passes panicked, or one command uses two resources that lie in the same memory.
    pub fn finish(self) -> Result<Recording> {
        self.recorder.finish().map(Recording)
    }

    /// Ends the recording and submits it.
    ///
    /// # Errors
    /// As for [`finish`](Self::finish) and [`Device::submit`].
    pub fn submit(self) -> Result<Fence> {
        let finished = self.recorder.finish()?;
        self.device.submit(finished.role, [Recording(finished)])
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Encoder").field(&self.recorder.recorded.role).finish()
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recording").field(&self.0.role).finish()
    }
}

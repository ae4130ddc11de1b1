//! The life of a recording.

use std::fmt;

use super::Lease;
use crate::{Device, Fence, Queue, Result};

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
    pub(crate) pool: Lease,
    device: Device,
}

/// Finished commands, for [`Device::submit`] or, if secondary, [`Encoder::execute`].
#[must_use = "nothing happens until it is submitted"]
pub struct Recording(pub(crate) Lease);

impl Device {
    /// Starts to record for a queue, from this thread's own command pools.
    ///
    /// # Errors
    /// Only if memory runs out.
    pub fn encoder(&self, queue: Queue) -> Result<Encoder> {
        Ok(Encoder { pool: Lease::new(self, queue, false)?, device: self.clone() })
    }

    /// Starts to record secondary command buffers, for [`Encoder::execute`].
    ///
    /// # Errors
    /// Only if memory runs out.
    pub fn secondary_encoder(&self, queue: Queue) -> Result<Encoder> {
        Ok(Encoder { pool: Lease::new(self, queue, true)?, device: self.clone() })
    }
}

impl Encoder {
    /// The device that it records for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The queue that it records for.
    pub fn queue(&self) -> Queue {
        self.pool.role
    }

    /// Holds `value` until the work has finished or is dropped. It may be dropped on any thread.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.pool.extras.push(Box::new(value));
    }

    /// Ends the recording.
    ///
    /// # Errors
    /// If one of its passes panicked.
    pub fn finish(mut self) -> Result<Recording> {
        self.pool.finish()?;
        Ok(Recording(self.pool))
    }

    /// Ends the recording and submits it.
    ///
    /// # Errors
    /// As for [`finish`](Self::finish) and [`Device::submit`].
    pub fn submit(mut self) -> Result<Fence> {
        self.pool.finish()?;
        self.device.submit(self.pool.role, [Recording(self.pool)])
    }
}

impl super::Pool {
    fn finish(&mut self) -> Result<()> {
        self.require_intact()?;
        self.flush_alone()?;
        while self.leave_scope()? {}
        // A secondary leaves the rest to the primary that executes it.
        if !self.secondary {
            let families = &self.context.families;
            // The host first: barriers of one call do not chain, so its own must name the write.
            self.tracker.show_host(|resource| resource.mapped, &mut self.batch);
            self.tracker.finish(families[self.queue], families, &mut self.batch);
            self.write_alone()?;
        }
        self.current.take().map_or(Ok(()), |commands| self.end(commands))
    }

    /// Takes pending transitions as made, with no command to follow.
    fn flush_alone(&mut self) -> Result<()> {
        self.tracker.flush(&mut self.batch);
        self.write_alone()
    }

    /// Records the batch, but begins no command buffer for an empty one.
    fn write_alone(&mut self) -> Result<()> {
        if !self.batch.is_empty() {
            let commands = self.commands()?;
            self.write_batch(commands);
        }
        Ok(())
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Encoder").field(&self.pool.role).finish()
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recording").field(&self.0.role).finish()
    }
}

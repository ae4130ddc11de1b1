//! Uploads that are recorded on workers and submitted together.
//!
//! The recorder gets only a promise's handle. The promise stays here, and is completed by nothing
//! but the fence of the submission, so no texture can be seen before its pixels are in place.

use std::sync::Arc;

use kelson_rhi::{self as rhi, Device, Encoder, Queue, Recording};
use kelson_runtime::{Handle, Permit, Scheduler};
use parking_lot::Mutex;

use super::Texture;
use super::outcome::{self, Outcome};

pub(super) struct Batch {
    recorded: Mutex<Vec<(Queue, Recording, Outcome)>>,
    device: Device,
}

impl Batch {
    pub(super) fn new(device: &Device) -> Self {
        Self { recorded: Mutex::default(), device: device.clone() }
    }

    /// Takes a secondary encoder that fills `texture`.
    pub(super) fn add(
        self: &Arc<Self>,
        scheduler: &Scheduler,
        encoder: Encoder,
        texture: Texture,
        staging: Permit,
    ) -> rhi::Result<Handle<Texture>> {
        let queue = encoder.queue();
        let recording = encoder.finish()?;
        let batch = Arc::downgrade(self);
        let flush = move || batch.upgrade().iter().for_each(|batch| batch.flush());
        let (promise, handle) = scheduler.task().name("batched upload").promise_with_hook(flush);
        self.recorded.lock().push((queue, recording, Outcome { texture, promise, staging }));
        Ok(handle)
    }

    /// Makes one submission for each queue that has uploads which are still wanted.
    pub(super) fn flush(&self) {
        let mut recorded = std::mem::take(&mut *self.recorded.lock());
        recorded.retain(|(_, _, outcome)| outcome.promise.is_wanted());
        outcome::submit(recorded, |queue, recordings| {
            let mut encoder = self.device.encoder(queue)?;
            encoder.execute(recordings)?;
            encoder.submit()
        });
    }
}

impl Drop for Batch {
    /// Handles outlive their cache.
    fn drop(&mut self) {
        self.flush();
    }
}

//! Uploads that are submitted at once, and together if several workers finish at the same time.
//!
//! A submission costs more than all else in the upload of a thumbnail, and only one thread can make
//! one at a time. So a worker that finds another submitting leaves its recording and goes on.

use std::sync::Arc;

use kelson_rhi::{self as rhi, Encoder, Queue, Recording};
use kelson_runtime::{Handle, Permit, Priority};
use parking_lot::Mutex;

use super::Texture;
use super::outcome::{self, Outcome};
use crate::Gpu;

pub(super) struct Outbox {
    recorded: Mutex<Vec<(Queue, Recording, Outcome)>>,
    /// Whoever lets go of this looks for recordings that have come meanwhile.
    submitting: Mutex<()>,
    gpu: Gpu,
}

impl Outbox {
    pub(super) fn new(gpu: &Gpu) -> Arc<Self> {
        Arc::new(Self { recorded: Mutex::default(), submitting: Mutex::new(()), gpu: gpu.clone() })
    }

    /// Takes a primary encoder that fills `texture`.
    pub(super) fn send(
        self: &Arc<Self>,
        encoder: Encoder,
        texture: Texture,
        staging: Permit,
    ) -> rhi::Result<Handle<Texture>> {
        let queue = encoder.queue();
        let recording = encoder.finish()?;
        let (promise, handle) = self.gpu.scheduler().task().name("upload").promise();
        self.recorded.lock().push((queue, recording, Outcome { texture, promise, staging }));
        self.submit();
        Ok(handle)
    }

    fn submit(self: &Arc<Self>) {
        let Some(submitting) = self.submitting.try_lock() else { return };
        let recorded = std::mem::take(&mut *self.recorded.lock());
        outcome::submit(recorded, |queue, recordings| self.gpu.device().submit(queue, recordings));
        drop(submitting);
        // In a task, or this thread's own load could be kept waiting for as long as others arrive.
        if !self.recorded.lock().is_empty() {
            let outbox = self.clone();
            let task = self.gpu.scheduler().task().name("submit uploads").priority(Priority::High);
            task.spawn(move || outbox.submit()).detach();
        }
    }
}

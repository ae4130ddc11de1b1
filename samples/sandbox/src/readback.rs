//! Asks the GPU for some bytes, and has them a few frames later.
//!
//! One request is in flight at a time, in a submission of its own, so one that is refused fails
//! nothing else. All go through one mapped buffer, which keeps the inspector's list still.

use std::time::Duration;

use kelson_gfx::rhi::{self, Buffer, BufferDesc, Encoder, Fence, Memory, Queue, vk};

use crate::Engine;

/// Seconds between two reads of something that may change.
const INTERVAL: f64 = 0.25;

/// `R` says what is read.
pub(crate) struct Reader<R> {
    name: &'static str,
    capacity: u64,
    buffer: Option<Buffer>,
    /// With the time at which it was submitted.
    pending: Option<(R, Fence, f64)>,
    answer: Option<(R, Result<Vec<u8>, String>)>,
    /// When that is out of date, if the source may change.
    expires: f64,
}

/// Whether what is read may change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    Fixed,
    Live,
}

impl<R: Clone + PartialEq> Reader<R> {
    pub(crate) fn new(name: &'static str, capacity: u64) -> Self {
        Self { name, capacity, buffer: None, pending: None, answer: None, expires: 0.0 }
    }

    /// The latest answer, which may be to an earlier request. It has the whole capacity.
    pub(crate) fn answer(&self) -> Option<(&R, Result<&[u8], &str>)> {
        let (request, bytes) = self.answer.as_ref()?;
        Some((request, bytes.as_deref().map_err(String::as_str)))
    }

    /// For when it is not asked for a while, so that an old answer is not taken for a new one.
    pub(crate) fn forget(&mut self) {
        self.pending = None;
        self.answer = None;
    }

    /// Call it in each frame that shows the answer. `record` writes it into the buffer.
    pub(crate) fn ask(
        &mut self,
        request: &R,
        (contents, queue): (Contents, Queue),
        engine: &mut Engine,
        record: impl FnOnce(&mut Encoder, &Buffer) -> rhi::Result<()>,
    ) {
        let now = engine.now();
        self.collect(now);
        let is_answered = self.answer.as_ref().is_some_and(|(answered, _)| answered == request);
        let is_old = contents == Contents::Live && now >= self.expires;
        if self.pending.is_none() && (!is_answered || is_old) {
            match self.submit(queue, engine, record) {
                Ok(fence) => self.pending = Some((request.clone(), fence, now)),
                Err(error) => {
                    self.answer = Some((request.clone(), Err(error.to_string())));
                    self.expires = now + INTERVAL;
                }
            }
        }
        if !is_answered {
            engine.mark_busy();
        } else if contents == Contents::Live {
            engine.ctx.request_repaint_after(Duration::from_secs_f64(INTERVAL / 2.0));
        }
    }

    fn submit(
        &mut self,
        queue: Queue,
        engine: &Engine,
        record: impl FnOnce(&mut Encoder, &Buffer) -> rhi::Result<()>,
    ) -> rhi::Result<Fence> {
        let device = engine.gpu.device();
        let desc = BufferDesc::new(self.capacity, vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = match self.buffer.take() {
            Some(buffer) => buffer,
            None => device.create_buffer(self.name, &desc.memory(Memory::Readback).concurrent())?,
        };
        let mut encoder = device.encoder(queue)?;
        record(&mut encoder, self.buffer.insert(buffer))?;
        encoder.submit()
    }

    fn collect(&mut self, now: f64) {
        let has_ended = |(_, fence, _): &mut (R, Fence, f64)| !matches!(fence.is_done(), Ok(false));
        let Some(((request, fence, start), buffer)) =
            self.pending.take_if(has_ended).zip(self.buffer.as_ref())
        else {
            return;
        };
        let bytes = fence.is_done().and_then(|_| Ok(buffer.slice(..).read::<u8>()?.to_vec()));
        self.answer = Some((request, bytes.map_err(|error| error.to_string())));
        // A slow read, as of a large image on a software driver, leaves the device time for more.
        self.expires = now + (3.0 * (now - start)).clamp(INTERVAL, 5.0);
    }
}

//! A frame loop that needs no window.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
};

use crate::{Device, Encoder, Fence, Queue, Result};

/// Begins frames, and keeps the host from running more than a few of them ahead of the GPU.
#[derive(Debug)]
pub struct Frames {
    pub(super) device: Device,
    limit: usize,
    pub(super) in_flight: VecDeque<Fence>,
}

/// A frame being recorded: an [`Encoder`] for the graphics queue.
#[derive(Debug)]
#[must_use = "nothing happens until it is ended"]
pub struct Frame<'a> {
    frames: &'a mut Frames,
    encoder: Encoder,
}

impl Frames {
    /// Allows `in_flight` frames, and at least one, to be recorded or unfinished at a time.
    pub fn new(device: &Device, in_flight: usize) -> Self {
        Self { device: device.clone(), limit: in_flight.max(1), in_flight: VecDeque::new() }
    }

    /// Runs the [hooks](Device::on_frame) and begins a frame. It waits only if the GPU is as many
    /// frames behind as are allowed.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn begin(&mut self) -> Result<Frame<'_>> {
        self.pace()?;
        Ok(Frame { encoder: self.device.encoder(Queue::Graphics)?, frames: self })
    }

    pub(super) fn note_submitted(&mut self, fence: &Fence) {
        self.in_flight.push_back(fence.clone());
        self.device.context().blocks.pacer.note_frame();
    }

    pub(super) fn pace(&mut self) -> Result<()> {
        self.device.announce_frame();
        if self.in_flight.len() >= self.limit {
            self.in_flight[0].wait()?;
            self.in_flight.pop_front();
        }
        self.device.context().require_working()
    }
}

impl Frame<'_> {
    /// Submits the frame.
    ///
    /// # Errors
    /// As for [`Encoder::submit`].
    pub fn end(self) -> Result<Fence> {
        let fence = self.encoder.submit()?;
        self.frames.note_submitted(&fence);
        Ok(fence)
    }
}

impl Deref for Frame<'_> {
    type Target = Encoder;

    fn deref(&self) -> &Encoder {
        &self.encoder
    }
}

impl DerefMut for Frame<'_> {
    fn deref_mut(&mut self) -> &mut Encoder {
        &mut self.encoder
    }
}

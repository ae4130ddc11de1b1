//! A frame that a host engine records and submits itself.

use std::fmt;

use crate::Device;

/// Holds what a host engine's own command buffers use, until the host says that they have
/// finished by calling [`retire`](Self::retire). Dropping it says the same.
#[must_use = "keep it until the frame's work has finished"]
pub struct HostFrame {
    /// These go first, since they may need the device in order to be destroyed.
    kept: Vec<Box<dyn Send>>,
    device: Device,
}

impl Device {
    /// Says that a host engine is beginning a frame, and runs the [hooks](Self::on_frame).
    /// [Paced](Self::paced) work gets its memory in the half frame that follows.
    pub fn host_frame(&self) -> HostFrame {
        self.announce_frame();
        self.context().blocks.pacer.note_frame();
        HostFrame { device: self.clone(), kept: Vec::new() }
    }
}

impl HostFrame {
    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Holds a pipeline, [staged](crate::Staged) bytes, an [export](crate::Export) or anything else.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.kept.push(Box::new(value));
    }

    /// Says that the frame's work has finished on the GPU, or will never be submitted.
    ///
    /// Dropping a kept export submits, so do not call this inside [`Device::with_queue`].
    pub fn retire(self) {}
}

impl fmt::Debug for HostFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostFrame({} kept)", self.kept.len())
    }
}

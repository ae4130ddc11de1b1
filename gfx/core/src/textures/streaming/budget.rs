//! The count of GPU memory that makes the budget a bound.
//!
//! Bytes are reserved before an image is made, and the image holds its reservation until its memory
//! has been freed. So the count covers images that are being filled, those that frames in flight
//! still read, and those that the application holds on to.

use std::sync::Arc;

use kelson_rhi::Device;
use parking_lot::Mutex;

use super::plan::Room;

pub(super) struct Budget(Mutex<Figures>);

struct Figures {
    asked: u64,
    /// What the driver's budget leaves for streamed textures.
    driver: u64,
    /// The bound that held before the limit last changed.
    former: u64,
    used: u64,
    peak: u64,
}

/// Bytes of a [`Budget`], which return when this is dropped.
pub(super) struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Figures {
    fn room(&self) -> Room {
        let budget = self.asked.min(self.driver);
        let for_shrinking = if self.used > budget { self.former } else { budget };
        Room { used: self.used, budget, for_shrinking }
    }
}

impl Budget {
    pub(super) fn new(bytes: u64) -> Arc<Self> {
        let figures = Figures { asked: bytes, driver: u64::MAX, former: 0, used: 0, peak: 0 };
        Arc::new(Self(Mutex::new(figures)))
    }

    pub(super) fn room(&self) -> Room {
        self.0.lock().room()
    }

    pub(super) fn peak(&self) -> u64 {
        self.0.lock().peak
    }

    pub(super) fn set(&self, bytes: u64) {
        let mut figures = self.0.lock();
        figures.former = figures.room().for_shrinking;
        figures.asked = bytes;
    }

    /// Asks the driver how much of the GPU's memory everything else leaves.
    pub(super) fn follow(&self, device: &Device) {
        let Ok(memory) = device.memory() else { return };
        let Some(heap) = memory.heaps.iter().find(|heap| heap.device_local) else { return };
        let mut figures = self.0.lock();
        // Free space in the allocator's blocks is left out, or each eviction would call for another.
        let outside = heap.usage.saturating_sub(heap.reserved);
        let others = outside + heap.allocated.saturating_sub(figures.used);
        let left = (heap.budget - heap.budget / 16).saturating_sub(others);
        // The driver's figures waver, and the plan should not.
        if left.abs_diff(figures.driver) > left / 32 {
            figures.former = figures.room().for_shrinking;
            figures.driver = left;
        }
    }

    /// `None` if the bytes do not fit.
    pub(super) fn reserve(self: &Arc<Self>, bytes: u64, shrinking: bool) -> Option<Reservation> {
        let mut figures = self.0.lock();
        let room = figures.room();
        if room.used + bytes > if shrinking { room.for_shrinking } else { room.budget } {
            return None;
        }
        figures.used += bytes;
        figures.peak = figures.peak.max(figures.used);
        Some(Reservation { budget: self.clone(), bytes })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.lock().used -= self.bytes;
    }
}

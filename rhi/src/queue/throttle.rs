//! Keeps the submissions that have not retired within bounds.
//!
//! Each holds a command pool and staging memory, so a thread that submits faster than the GPU works
//! would take all memory. Past the bounds, a submit first waits for older work to retire.
//!
//! That must not deadlock. Retirement runs the user's callbacks, and the user's own semaphores can
//! hold work up, and either may be waiting for the thread that submits. So if one of those two has
//! made no progress for a second, submits go on until it does.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

/// NVIDIA's driver takes about 160 KiB for the command pool of each.
const MOST_SUBMISSIONS: usize = 256;
/// Of host data that recordings have copied into staging memory.
const MOST_BYTES: u64 = 512 << 20;
const STALL: Duration = Duration::from_secs(1);

/// What one queue has in flight.
#[derive(Default)]
pub(super) struct Throttle {
    /// A copy of [`Counts::must_wait`], so that an ordinary submit takes no lock to ask.
    must_wait: AtomicBool,
    counts: Mutex<Counts>,
    room: Condvar,
}

#[derive(Default)]
struct Counts {
    submissions: usize,
    bytes: u64,
    /// The value of the last submission that retired.
    retired: u64,
    stalled: bool,
}

impl Counts {
    fn must_wait(&self) -> bool {
        // One submission of any size can be recorded while another runs.
        let is_large = self.bytes >= MOST_BYTES && self.submissions > 1;
        (self.submissions >= MOST_SUBMISSIONS || is_large) && !self.stalled
    }
}

impl Throttle {
    pub(super) fn add(&self, bytes: u64) {
        let mut counts = self.counts.lock();
        counts.submissions += 1;
        counts.bytes += bytes;
        self.must_wait.store(counts.must_wait(), Ordering::Relaxed);
    }

    pub(super) fn remove(&self, value: u64, bytes: u64) {
        let mut counts = self.counts.lock();
        counts.submissions -= 1;
        counts.bytes -= bytes;
        counts.retired = value;
        counts.stalled = false;
        self.must_wait.store(counts.must_wait(), Ordering::Relaxed);
        self.room.notify_all();
    }

    /// To be called under no lock. `may_wait_for_us` is asked about a submission, by its value,
    /// that is slow to retire.
    #[inline]
    pub(super) fn wait_for_room(&self, may_wait_for_us: impl Fn(u64) -> bool) {
        if !self.must_wait.load(Ordering::Relaxed) {
            return;
        }
        let mut counts = self.counts.lock();
        while counts.must_wait() {
            let oldest = counts.retired + 1;
            if self.room.wait_for(&mut counts, STALL).timed_out() && counts.retired < oldest {
                counts.stalled |= may_wait_for_us(oldest);
            }
        }
    }
}

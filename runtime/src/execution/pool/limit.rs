//! Having fewer workers take tasks than there are.
//!
//! A worker that finds too many at work *rests* between two tasks. It keeps its slot, from whose
//! deque the others steal. To [`Sleep`](super::sleep::Sleep) it is still busy, so no wake-up is spent
//! on it, and the pool cannot stop until closing has ended its rest.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};

use super::Pool;

#[derive(Default)]
pub(super) struct Limit {
    /// Whether fewer rest than should. It is written under the lock, and read after every task.
    is_exceeded: AtomicBool,
    counts: Mutex<Counts>,
    raised: Condvar,
}

#[derive(Default)]
struct Counts {
    resting: usize,
    wanted: usize,
}

impl Limit {
    #[inline]
    pub(super) fn is_exceeded(&self) -> bool {
        self.is_exceeded.load(Relaxed)
    }
}

impl Pool {
    /// Has `count` workers rest, which must leave one. A pool that is closing needs them all.
    pub(crate) fn set_resting(&self, count: usize) {
        let mut counts = self.limit.counts.lock();
        counts.wanted = if self.is_closing() { 0 } else { count };
        self.publish(&counts);
        self.limit.raised.notify_all();
    }

    /// Blocks a worker that has no task, for as long as it is one too many.
    #[cold]
    pub(super) fn rest(&self) {
        if self.has_work() {
            self.sleep.notify();
        }
        let mut counts = self.limit.counts.lock();
        counts.resting += 1;
        self.publish(&counts);
        self.limit.raised.wait_while(&mut counts, |counts| counts.resting <= counts.wanted);
        counts.resting -= 1;
        self.publish(&counts);
    }

    fn publish(&self, counts: &Counts) {
        self.limit.is_exceeded.store(counts.resting < counts.wanted, Relaxed);
        self.sleep.note_resting(counts.resting);
    }
}

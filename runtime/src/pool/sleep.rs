//! Putting idle workers to sleep, and waking them, without ever losing a task.
//!
//! A worker is *busy*, *searching* or *asleep*. A producer wakes one only when none is searching,
//! and the last searcher to find work wakes the next if there is more, so a burst of tasks costs
//! one system call for each worker at most.
//!
//! A producer pushes, fences and reads the counts. A worker that stops searching changes the
//! counts, fences and reads the queues. So at least one of the two sees the other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::sync::{AtomicU64, Condvar, Mutex, fence};

const SEARCHING: u64 = 1;
const ASLEEP: u64 = 1 << 32;
/// Once set, producers must dispose of what they push.
const STOPPED: u64 = 1 << 63;

fn searching(counts: u64) -> u64 {
    counts % ASLEEP
}

fn asleep(counts: u64) -> u64 {
    (counts & !STOPPED) / ASLEEP
}

pub(crate) struct Sleep {
    workers: u64,
    /// The number asleep and `STOPPED` change only under the lock.
    counts: AtomicU64,
    /// Wake-ups that were granted and not yet taken. Each already counts as a searcher.
    wakeups: Mutex<u32>,
    bed: Condvar,
}

impl Sleep {
    /// All workers start out busy.
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            workers: workers as u64,
            counts: AtomicU64::new(0),
            wakeups: Mutex::new(0),
            bed: Condvar::new(),
        }
    }

    /// Call after making work visible. False if the workers have stopped and may never see it.
    #[inline]
    pub(crate) fn notify(&self) -> bool {
        fence(SeqCst);
        let counts = self.counts.load(Relaxed);
        if searching(counts) == 0 && asleep(counts) > 0 {
            return self.wake_one();
        }
        counts & STOPPED == 0
    }

    #[cold]
    fn wake_one(&self) -> bool {
        let mut wakeups = self.wakeups.lock();
        let counts = self.counts.load(Relaxed);
        if counts & STOPPED == 0 && searching(counts) == 0 && asleep(counts) > 0 {
            self.counts.fetch_sub(ASLEEP - SEARCHING, SeqCst);
            *wakeups += 1;
            drop(wakeups);
            self.bed.notify_one();
        }
        counts & STOPPED == 0
    }

    /// From busy to searching.
    pub(crate) fn start_searching(&self) {
        self.counts.fetch_add(SEARCHING, SeqCst);
    }

    /// From searching to busy.
    pub(crate) fn found_work(&self, has_work: impl FnOnce() -> bool) {
        let before = self.counts.fetch_sub(SEARCHING, SeqCst);
        if searching(before) == 1 && asleep(before) > 0 {
            fence(SeqCst);
            if has_work() {
                self.wake_one();
            }
        }
    }

    /// From searching to asleep, and back. False when the worker should exit instead.
    ///
    /// The last worker to fall asleep stops them all if `may_stop`. Whoever makes that true must
    /// call [`notify`](Self::notify) afterwards.
    pub(crate) fn sleep(
        &self,
        has_work: impl FnOnce() -> bool,
        may_stop: impl FnOnce() -> bool,
    ) -> bool {
        let mut wakeups = self.wakeups.lock();
        let before = self.counts.fetch_add(ASLEEP - SEARCHING, SeqCst);
        fence(SeqCst);
        // Read first: what a task pushed before it allowed the stop must be seen below.
        let stop = asleep(before) + 1 == self.workers && may_stop();
        if has_work() {
            self.counts.fetch_sub(ASLEEP - SEARCHING, SeqCst);
            return true;
        }
        if stop {
            self.counts.fetch_or(STOPPED, SeqCst);
            fence(SeqCst);
            self.bed.notify_all();
        }
        loop {
            if *wakeups > 0 {
                *wakeups -= 1;
                return true;
            }
            if self.counts.load(Relaxed) & STOPPED != 0 {
                return false;
            }
            self.bed.wait(&mut wakeups);
        }
    }
}

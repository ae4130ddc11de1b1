//! Putting idle workers to sleep, and waking them, without ever losing a task.
//!
//! A worker is *busy*, *searching* or *asleep*. A producer wakes one only when none is searching,
//! and a searcher that finds work wakes others if more is left than the remaining searchers can
//! take. So a burst of tasks costs its producer one system call, and the pool wakes as a tree.
//!
//! A searcher that shares a core with a producer may not run again for milliseconds. So once a
//! worker has given up on an idle pool, those still searching are *late*: the next task wakes a
//! sleeper all the same.
//!
//! A producer pushes, fences and reads the counts. A worker that stops searching changes the
//! counts, fences and reads the queues. So at least one of the two sees the other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::sync::{AtomicU64, Condvar, Mutex, fence};

const SEARCHING: u64 = 1;
const ASLEEP: u64 = 1 << 32;
/// Until the next wake-up, searchers are late.
const LATE: u64 = 1 << 62;
/// Once set, producers must dispose of what they push.
const STOPPED: u64 = 1 << 63;

/// Each costs the waker a system call, before it can start on its own task.
const MOST_WOKEN: u64 = 6;

fn searching(counts: u64) -> u64 {
    counts % ASLEEP
}

fn asleep(counts: u64) -> u64 {
    (counts & !(LATE | STOPPED)) / ASLEEP
}

/// The searchers that can be expected to find a new task soon.
fn alert(counts: u64) -> u64 {
    if counts & LATE == 0 { searching(counts) } else { 0 }
}

pub(crate) struct Sleep {
    workers: u64,
    /// The busy ones that only rest. It is a hint on which no wake-up depends, so it is not modelled.
    resting: std::sync::atomic::AtomicU64,
    /// The number asleep and the flags change only under the lock.
    counts: AtomicU64,
    /// Wake-ups that were granted and not yet taken. Each already counts as a searcher.
    wakeups: Mutex<u64>,
    woken: Condvar,
}

impl Sleep {
    /// All workers start out busy.
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            workers: workers as u64,
            resting: 0.into(),
            counts: AtomicU64::new(0),
            wakeups: Mutex::new(0),
            woken: Condvar::new(),
        }
    }

    /// Call after making work visible. False if the workers have stopped and may never see it.
    #[inline]
    pub(crate) fn notify(&self) -> bool {
        fence(SeqCst);
        let counts = self.counts.load(Relaxed);
        if alert(counts) == 0 && asleep(counts) > 0 {
            return self.wake(1);
        }
        counts & STOPPED == 0
    }

    /// Wakes sleepers until `wanted` searchers are alert. False if the workers have stopped.
    #[cold]
    fn wake(&self, wanted: u64) -> bool {
        let mut wakeups = self.wakeups.lock();
        let counts = self.counts.load(Relaxed);
        if counts & STOPPED != 0 {
            return false;
        }
        let woken = wanted.saturating_sub(alert(counts)).min(asleep(counts)).min(MOST_WOKEN);
        self.counts.fetch_sub(woken * (ASLEEP - SEARCHING) + (counts & LATE), SeqCst);
        *wakeups += woken;
        drop(wakeups);
        for _ in 0..woken {
            self.woken.notify_one();
        }
        true
    }

    pub(crate) fn searchers(&self) -> u32 {
        searching(self.counts.load(Relaxed)) as u32
    }

    pub(crate) fn any_busy(&self) -> bool {
        let counts = self.counts.load(Relaxed);
        searching(counts) + asleep(counts) < self.in_service()
    }

    pub(crate) fn note_resting(&self, count: usize) {
        self.resting.store(count as u64, Relaxed);
    }

    fn in_service(&self) -> u64 {
        self.workers - self.resting.load(Relaxed)
    }

    /// From busy to searching.
    pub(crate) fn start_searching(&self) {
        self.counts.fetch_add(SEARCHING, SeqCst);
    }

    /// From searching to busy.
    pub(crate) fn found_work(&self, backlog: impl FnOnce() -> usize) {
        let before = self.counts.fetch_sub(SEARCHING, SeqCst);
        if asleep(before) > 0 {
            fence(SeqCst);
            let backlog = backlog() as u64;
            if backlog >= searching(before) {
                self.wake(backlog);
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
        if searching(before) > 1 && searching(before) + asleep(before) == self.in_service() {
            self.counts.fetch_or(LATE, SeqCst);
        }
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
            self.woken.notify_all();
        }
        loop {
            if *wakeups > 0 {
                *wakeups -= 1;
                return true;
            }
            if self.counts.load(Relaxed) & STOPPED != 0 {
                return false;
            }
            self.woken.wait(&mut wakeups);
        }
    }
}

//! Counting requests.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::scheduler::thread_number;

/// What a [`Cache`](crate::Cache) has done, and what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Requests that found a finished entry, ready or failed.
    pub hits: u64,
    /// Requests that called their loader.
    pub misses: u64,
    /// Requests that joined a load in flight.
    pub coalesced: u64,
    /// Values that the LRU let go of to stay within its budget.
    pub evictions: u64,
    /// Entries alive now, loads in flight included.
    pub entries: usize,
    /// The weight of the values that the LRU keeps alive now.
    pub retained_weight: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    Hit,
    Miss,
    Coalesced,
}

const STRIPES: usize = 32;

/// Striped by thread, so that counting does not make hits contend.
#[derive(Default)]
pub(super) struct Counters([CachePadded<[AtomicU64; 3]>; STRIPES]);

impl Counters {
    #[inline]
    pub(super) fn count(&self, event: Event) {
        self.0[thread_number() % STRIPES][event as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn total(&self, event: Event) -> u64 {
        self.0.iter().map(|stripe| stripe[event as usize].load(Relaxed)).sum()
    }
}

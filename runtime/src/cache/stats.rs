//! Counting requests.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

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

/// The threads that get a stripe to themselves. Any others share one more.
const STRIPES: usize = u64::BITS as usize;

/// One bit for each stripe that a thread owns.
static OWNED: AtomicU64 = AtomicU64::new(0);

/// A thread's index into the counters of every cache.
struct Stripe(usize);

thread_local! {
    static STRIPE: Stripe = {
        let take = |owned: u64| Some(owned | owned.checked_add(1)?);
        let (Ok(before) | Err(before)) = OWNED.fetch_update(Acquire, Relaxed, take);
        Stripe(before.trailing_ones() as usize)
    };
}

impl Drop for Stripe {
    fn drop(&mut self) {
        if self.0 < STRIPES {
            OWNED.fetch_and(!(1 << self.0), Release);
        }
    }
}

/// A small number that few other threads have, if any.
#[inline]
pub(super) fn stripe() -> usize {
    STRIPE.try_with(|stripe| stripe.0).unwrap_or(STRIPES)
}

/// Striped by thread, so that counting a hit needs no locked instruction.
pub(super) struct Counters([CachePadded<[AtomicU64; 3]>; STRIPES + 1]);

impl Counters {
    pub(super) fn new() -> Self {
        Self(std::array::from_fn(|_| CachePadded::default()))
    }

    #[inline]
    pub(super) fn count(&self, event: Event) {
        let stripe = stripe();
        let counter = &self.0[stripe][event as usize];
        if stripe < STRIPES {
            counter.store(counter.load(Relaxed) + 1, Relaxed);
        } else {
            counter.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn total(&self, event: Event) -> u64 {
        self.0.iter().map(|stripe| stripe[event as usize].load(Relaxed)).sum()
    }
}

//! Keeping entries alive that nobody holds: recent values, and recent failures.
//!
//! A hit must not take a lock that all keys share, so it only stamps its entry with a clock that
//! ticks at each admission. Eviction pops the oldest recorded stamp, and puts the entry back if it
//! has been stamped since. That is LRU order, except among hits between the same two admissions.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

use crate::execution::node::Interest;

/// What the cache knows about the use of one entry.
#[derive(Default)]
pub(super) struct Usage {
    stamp: AtomicU64,
    weight: AtomicU64,
    /// Its value fits the budget but was evicted, so the next hit admits it again.
    evicted: AtomicBool,
    /// How many weighings have begun since the first.
    weighings: AtomicU64,
    /// The rest change only under the lock of the [`Retained`].
    failed: AtomicBool,
    invalidated: AtomicBool,
    slot: AtomicU64,
}

impl Usage {
    /// Where it is kept, or else a key that names nothing.
    fn slot(&self) -> DefaultKey {
        KeyData::from_ffi(self.slot.load(Relaxed)).into()
    }
}

pub(super) struct Retained {
    /// Ticks after every eviction too, so that the next hit on the entry notices.
    clock: AtomicU64,
    /// Spares a miss the lock and the clock while there is no failure to expire.
    has_failures: AtomicBool,
    /// Apart from the clock, which every hit reads.
    inner: CachePadded<Mutex<Inner>>,
}

#[derive(Default)]
struct Inner {
    budget: u64,
    weight: u64,
    evictions: u64,
    kept: SlotMap<DefaultKey, (Interest, Arc<Usage>)>,
    /// May name slots that are gone.
    values: BinaryHeap<Reverse<(u64, DefaultKey)>>,
    /// By time of expiry. May name slots that are gone.
    failures: VecDeque<(Instant, DefaultKey)>,
}

/// Interest to drop once no lock is held.
pub(super) type Released = smallvec::SmallVec<[Interest; 4]>;

impl Retained {
    pub(super) fn new(budget: u64) -> Self {
        let inner = Mutex::new(Inner { budget, ..Inner::default() }).into();
        Self { clock: AtomicU64::new(0), has_failures: AtomicBool::new(false), inner }
    }

    /// Notes a hit. True if the entry should be [readmitted](Self::readmit).
    #[inline]
    pub(super) fn touch(&self, usage: &Usage, last_hit: &AtomicU64) -> bool {
        let now = self.clock.load(Acquire);
        if last_hit.load(Relaxed) == now {
            return false;
        }
        last_hit.store(now, Relaxed);
        usage.stamp.store(now, Relaxed);
        usage.evicted.load(Relaxed)
    }

    pub(super) fn admit(&self, node: &Interest, usage: &Arc<Usage>, weight: u64) -> Released {
        usage.weight.store(weight, Relaxed);
        usage.evicted.store(true, Relaxed);
        self.readmit(node, usage)
    }

    pub(super) fn readmit(&self, node: &Interest, usage: &Arc<Usage>) -> Released {
        let mut inner = self.inner.lock();
        let weight = usage.weight.load(Relaxed);
        if !usage.evicted.swap(false, Relaxed)
            || usage.invalidated.load(Relaxed)
            || weight > inner.budget
        {
            return Released::new();
        }
        self.keep_weighed(&mut inner, node, usage)
    }

    /// Makes room for an entry that fits the budget, and keeps it as the most recent.
    fn keep_weighed(&self, inner: &mut Inner, node: &Interest, usage: &Arc<Usage>) -> Released {
        let weight = usage.weight.load(Relaxed);
        let released = inner.evict_down_to(inner.budget - weight);
        // Admissions get odd stamps, and the hits that follow get the next even one.
        let stamp = self.clock.fetch_add(2, Release) + 1;
        usage.stamp.store(stamp, Relaxed);
        let slot = inner.keep(node, usage);
        inner.weight += weight;
        inner.values.push(Reverse((stamp, slot)));
        released
    }

    /// Gives an admitted value the weight that `weigh` finds, which runs under no lock. Of weighings
    /// that overlap, the last to begin counts.
    pub(super) fn reweigh(&self, usage: &Usage, weigh: impl FnOnce() -> u64) -> Released {
        let weighing = usage.weighings.fetch_add(1, AcqRel) + 1;
        let weight = weigh();
        let mut inner = self.inner.lock();
        let mut released = Released::new();
        if usage.weighings.load(Relaxed) != weighing {
            return released;
        }
        // One that can never fit goes alone, and pushes no others out.
        if weight > inner.budget {
            released.extend(inner.remove(usage.slot()));
            inner.evictions += released.len() as u64;
        }
        let before = usage.weight.swap(weight, Relaxed);
        if inner.kept.contains_key(usage.slot()) {
            inner.weight = inner.weight - before + weight;
            let budget = inner.budget;
            released.extend(inner.evict_down_to(budget));
        } else {
            usage.evicted.store(true, Relaxed);
        }
        self.clock.fetch_add(2, Release);
        released
    }

    pub(super) fn keep_failure(
        &self,
        node: &Interest,
        usage: &Arc<Usage>,
        weight: u64,
        until: Instant,
    ) -> Released {
        let mut inner = self.inner.lock();
        let mut released = Released::new();
        if usage.invalidated.load(Relaxed) || weight > inner.budget {
            return released;
        }
        usage.failed.store(true, Relaxed);
        usage.weight.store(weight, Relaxed);
        if weight == 0 {
            inner.keep(node, usage);
        } else {
            released = self.keep_weighed(&mut inner, node, usage);
        }
        inner.failures.push_back((until, usage.slot()));
        self.has_failures.store(true, Relaxed);
        released
    }

    pub(super) fn expire_failures(&self) -> Released {
        let mut released = Released::new();
        if !self.has_failures.load(Relaxed) {
            return released;
        }
        let mut inner = self.inner.lock();
        let now = Instant::now();
        while let Some((_, slot)) = inner.failures.pop_front_if(|(until, _)| *until <= now) {
            released.extend(inner.remove(slot));
        }
        self.has_failures.store(!inner.failures.is_empty(), Relaxed);
        released
    }

    /// Lets go of an entry for good, even if its load is yet to finish.
    pub(super) fn invalidate(&self, usage: &Usage) -> Option<Interest> {
        let mut inner = self.inner.lock();
        usage.invalidated.store(true, Relaxed);
        inner.remove(usage.slot())
    }

    pub(super) fn set_budget(&self, budget: u64) -> Released {
        let mut inner = self.inner.lock();
        inner.budget = budget;
        let released = inner.evict_down_to(budget);
        self.clock.fetch_add(2, Release);
        released
    }

    /// The weight retained, and the number of evictions.
    pub(super) fn totals(&self) -> (u64, u64) {
        let inner = self.inner.lock();
        (inner.weight, inner.evictions)
    }
}

impl Inner {
    fn keep(&mut self, node: &Interest, usage: &Arc<Usage>) -> DefaultKey {
        let slot = self.kept.insert((node.clone(), usage.clone()));
        usage.slot.store(slot.data().as_ffi(), Relaxed);
        slot
    }

    fn remove(&mut self, slot: DefaultKey) -> Option<Interest> {
        let (node, usage) = self.kept.remove(slot)?;
        usage.slot.store(0, Relaxed);
        self.weight -= usage.weight.load(Relaxed);
        if self.values.len() > 2 * self.kept.len() + 16 {
            self.values.retain(|Reverse((_, slot))| self.kept.contains_key(*slot));
        }
        Some(node)
    }

    fn evict_down_to(&mut self, weight: u64) -> Released {
        let mut released = Released::new();
        while self.weight > weight
            && let Some(Reverse((recorded, slot))) = self.values.pop()
        {
            let Some((_, usage)) = self.kept.get(slot) else { continue };
            let stamp = usage.stamp.load(Relaxed);
            if stamp > recorded {
                self.values.push(Reverse((stamp, slot)));
            } else {
                usage.evicted.store(!usage.failed.load(Relaxed), Relaxed);
                self.evictions += 1;
                released.extend(self.remove(slot));
            }
        }
        released
    }
}

//! A cache's options.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use super::Cache;
use crate::scheduler::Scheduler;

pub(super) type Weigher<V> = Box<dyn Fn(&V) -> u64 + Send + Sync>;

/// Options for a [`Cache`].
#[must_use]
pub struct CacheBuilder<K, V> {
    pub(super) scheduler: Scheduler,
    pub(super) budget: u64,
    pub(super) weigher: Option<Weigher<V>>,
    pub(super) failure_lifetime: Option<Duration>,
    key: PhantomData<fn(K)>,
}

impl<K, V> CacheBuilder<K, V> {
    pub(super) fn new(scheduler: &Scheduler) -> Self {
        let scheduler = scheduler.clone();
        Self { scheduler, budget: 0, weigher: None, failure_lifetime: None, key: PhantomData }
    }

    /// Keeps the most recently requested values alive, up to a total weight of `budget`.
    ///
    /// Only ready values are kept, so a load that nobody holds is still cancelled. A value weighs
    /// at least 1, and one heavier than the budget is not kept. `weigh` runs once for each value,
    /// on the thread that finishes its load, and should be quick.
    pub fn lru(mut self, budget: u64, weigh: impl Fn(&V) -> u64 + Send + Sync + 'static) -> Self {
        self.budget = budget;
        self.weigher = Some(Box::new(weigh));
        self
    }

    /// Keeps a failed entry for `time` even if nobody holds it, so that asking for a broken file
    /// on every frame does not load it on every frame.
    pub fn remember_failures(mut self, time: Duration) -> Self {
        // Any longer would be the same in practice, and could overflow an `Instant`.
        self.failure_lifetime = Some(time.min(Duration::from_secs(u32::MAX.into())));
        self
    }

    /// Makes the cache.
    pub fn build(self) -> Cache<K, V> {
        Cache::from_builder(self)
    }
}

impl<K, V> fmt::Debug for CacheBuilder<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CacheBuilder")
            .field("budget", &self.budget)
            .field("failure_lifetime", &self.failure_lifetime)
            .finish_non_exhaustive()
    }
}

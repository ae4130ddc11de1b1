//! A cache's options.

use std::fmt;
use std::time::Duration;

use super::Cache;
use crate::error::Error;
use crate::scheduler::Scheduler;

pub(super) type Weigher<V> = Box<dyn Fn(&V) -> u64 + Send + Sync>;
pub(super) type Listener<K> = Box<dyn Fn(&K, Option<&Error>) + Send + Sync>;

/// Options for a [`Cache`].
#[must_use]
pub struct CacheBuilder<K, V> {
    pub(super) scheduler: Scheduler,
    pub(super) budget: u64,
    pub(super) weigher: Option<Weigher<V>>,
    pub(super) failure_lifetime: Option<Duration>,
    pub(super) key_weigher: Option<Weigher<K>>,
    pub(super) listener: Option<Listener<K>>,
}

impl<K, V> CacheBuilder<K, V> {
    pub(super) fn new(scheduler: &Scheduler) -> Self {
        Self {
            scheduler: scheduler.clone(),
            budget: 0,
            weigher: None,
            failure_lifetime: None,
            key_weigher: None,
            listener: None,
        }
    }

    /// Keeps the most recently requested values alive, up to a total weight of `budget`.
    ///
    /// Only ready values are kept, so a load that nobody holds is still cancelled. A value weighs
    /// at least 1, and one heavier than the budget is not kept. `weigh` runs on the thread that
    /// finishes a load, and in [`Cache::reweigh`]. It should be quick.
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

    /// Counts what a key holds, such as the bytes of a source, against the budget of
    /// [`lru`](Self::lru). A remembered failure then weighs as much as its key, and can be evicted.
    pub fn weigh_keys(mut self, weigh: impl Fn(&K) -> u64 + Send + Sync + 'static) -> Self {
        self.key_weigher = Some(Box::new(weigh));
        self
    }

    /// Calls `listener` with the key of each load that has finished, and with the error if it
    /// failed. That is just after its handle has finished, on the thread that finished it, so it
    /// should be brief and must not wait. A cancelled load is not reported.
    pub fn on_finished(
        mut self,
        listener: impl Fn(&K, Option<&Error>) + Send + Sync + 'static,
    ) -> Self {
        self.listener = Some(Box::new(listener));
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

//! A sharded map of weak handles.
//!
//! A weak handle can point at work in flight, so two misses on one key get the same pending handle
//! and there is no second table of loads. A miss puts in a promise, leaves the lock, calls the
//! loader, and forwards the promise to the handle that the loader returned.
//!
//! Dropping an [`Interest`](crate::execution::node::Interest) can remove an entry, so none is dropped under a
//! shard's lock. Nor is a key, which could hold one.

mod builder;
mod key;
mod retain;
mod shards;
mod stats;
mod watch;

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use equivalent::Equivalent;
use hashbrown::HashTable;

pub use self::builder::CacheBuilder;
use self::builder::{Listener, Weigher};
pub use self::key::CacheKey;
use self::retain::{Retained, Usage};
use self::shards::Shards;
pub use self::stats::CacheStats;
use self::stats::{Counters, Event, stripe};
use self::watch::Watch;
use crate::error::Error;
use crate::execution::node::state::Phase;
use crate::handle::{Handle, WeakHandle};
use crate::scheduler::Scheduler;

/// Gives equal requests one shared load, and keeps each value for as long as somebody holds it.
///
/// An entry goes away with its last [`Handle`], unless [`CacheBuilder::lru`] keeps it. Clones share
/// the entries.
///
/// A failure is an entry like any other: everybody who asks while it is held gets the same error.
/// To retry, drop the failed handles, or call [`invalidate`](Self::invalidate) or
/// [`invalidate_failures`](Self::invalidate_failures), and ask again.
///
/// A loader may use the cache. A key's `Hash`, `Eq` and `Clone` may not: they run under its locks.
///
/// ```
/// # use kelson_runtime::{Cache, Scheduler};
/// # let scheduler = Scheduler::new();
/// let weigh = |text: &String| text.len() as u64;
/// let texts = Cache::<String, String>::builder(&scheduler).lru(1 << 20, weigh).build();
///
/// let first = texts.get_or_load("title", || scheduler.spawn(|| "Kelson".to_owned()));
/// let second = texts.get_or_load("title", || unreachable!("the first load is shared"));
/// assert_eq!(first, second);
/// ```
pub struct Cache<K, V> {
    scheduler: Scheduler,
    shared: Arc<Shared<K, V>>,
}

struct Shared<K, V> {
    /// A power of two of them.
    shards: Shards<HashTable<Entry<K, V>>>,
    hasher: foldhash::fast::RandomState,
    counters: Counters,
    retained: Retained,
    weigher: Option<Weigher<V>>,
    key_weigher: Option<Weigher<K>>,
    listener: Option<Listener<K>>,
    failure_lifetime: Option<Duration>,
}

struct Entry<K, V> {
    key: K,
    /// The key's, so that a table grows without reading every key again.
    hash: u64,
    handle: WeakHandle<V>,
    /// `None` in a cache that retains nothing.
    usage: Option<Arc<Usage>>,
    /// The clock at the last hit. Until it ticks, a hit need not reach for `usage`.
    last_hit: AtomicU64,
}

impl<K, V> Cache<K, V> {
    /// A cache that keeps nothing alive by itself.
    pub fn new(scheduler: &Scheduler) -> Self {
        Self::builder(scheduler).build()
    }

    /// Options for a cache.
    pub fn builder(scheduler: &Scheduler) -> CacheBuilder<K, V> {
        CacheBuilder::new(scheduler)
    }

    fn from_builder(builder: CacheBuilder<K, V>) -> Self {
        let workers = builder.scheduler.workers().clamp(4, 64) as u16;
        let shared = Shared {
            shards: Shards::new(4 * workers, 2 * workers),
            hasher: foldhash::fast::RandomState::default(),
            counters: Counters::new(),
            retained: Retained::new(builder.budget),
            weigher: builder.weigher,
            key_weigher: builder.key_weigher,
            listener: builder.listener,
            failure_lifetime: builder.failure_lifetime,
        };
        Self { scheduler: builder.scheduler, shared: Arc::new(shared) }
    }

    /// Changes the budget of [`CacheBuilder::lru`], evicting at once what no longer fits.
    pub fn set_budget(&self, budget: u64) {
        drop(self.shared.retained.set_budget(budget));
    }

    /// The counts so far.
    pub fn stats(&self) -> CacheStats {
        let Shared { counters, shards, retained, .. } = &*self.shared;
        let (retained_weight, evictions) = retained.totals();
        CacheStats {
            hits: counters.total(Event::Hit),
            misses: counters.total(Event::Miss),
            coalesced: counters.total(Event::Coalesced),
            evictions,
            entries: (0..shards.count()).map(|shard| shards.read(shard, HashTable::len)).sum(),
            retained_weight,
        }
    }

    /// Invalidates every entry whose key `matches`, and says how many there were.
    ///
    /// `matches` runs under a lock, and must not use the cache.
    pub fn invalidate_if(&self, mut matches: impl FnMut(&K) -> bool) -> usize {
        self.remove_entries(|entry| matches(&entry.key))
    }

    /// Stops retaining every entry whose key `matches`, loads in flight included. Each stays in
    /// the cache for as long as somebody holds it.
    ///
    /// `matches` runs under a lock, and must not use the cache.
    pub fn release_if(&self, mut matches: impl FnMut(&K) -> bool) {
        let mut usages = Vec::new();
        for shard in 0..self.shared.shards.count() {
            self.shared.shards.read(shard, |table| {
                let entries = table.iter().filter(|entry| matches(&entry.key));
                usages.extend(entries.filter_map(|entry| entry.usage.clone()));
            });
        }
        usages.iter().for_each(|usage| drop(self.shared.retained.invalidate(usage)));
    }

    /// Invalidates every failed entry, so that the next request for each is a retry.
    pub fn invalidate_failures(&self) -> usize {
        self.remove_entries(|entry| entry.phase() == Phase::Failed)
    }

    /// Invalidates every entry.
    pub fn clear(&self) {
        self.remove_entries(|_| true);
    }

    /// Every live entry, loads in flight included, in no particular order.
    pub fn entries(&self) -> Vec<(K, Handle<V>)>
    where
        K: Clone,
    {
        let mut entries = Vec::new();
        let copy = |entry: &Entry<K, V>| (entry.key.clone(), entry.handle.clone());
        for shard in 0..self.shared.shards.count() {
            self.shared.shards.read(shard, |table| entries.extend(table.iter().map(copy)));
        }
        entries.into_iter().filter_map(|(key, handle)| Some((key, handle.upgrade()?))).collect()
    }

    fn remove_entries(&self, mut matches: impl FnMut(&Entry<K, V>) -> bool) -> usize {
        let mut removed = Vec::new();
        for shard in 0..self.shared.shards.count() {
            self.shared
                .shards
                .write(shard, |table| removed.extend(table.extract_if(|entry| matches(entry))));
        }
        removed.iter().for_each(|entry| self.shared.forget(entry));
        removed.len()
    }
}

impl<K, V> Cache<K, V>
where
    K: Hash + Send + Sync + 'static,
    V: Send + Sync + 'static,
{
    /// The handle for `key`: the live one, finished or not, or else the one that `load` returns.
    ///
    /// A hit allocates nothing. `load` runs on this thread under no lock, and may use the cache. It
    /// should only set the work going, as `|| scheduler.try_spawn(…)` does. If it panics, the
    /// handle fails.
    #[inline]
    pub fn get_or_load<Q>(&self, key: &Q, load: impl FnOnce() -> Handle<V>) -> Handle<V>
    where
        Q: CacheKey<K> + ?Sized,
    {
        let hash = self.shared.hasher.hash_one(key);
        self.find(hash, key).unwrap_or_else(|| self.load(hash, key, load))
    }

    /// The live handle for `key`, finished or not. Starts no load.
    #[inline]
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<Handle<V>> {
        self.find(self.shared.hasher.hash_one(key), key)
    }

    /// Forgets the entry for `key`, so that the next request loads afresh. False if there was none.
    ///
    /// Handles already given out keep their load and its result, which never enters the cache.
    pub fn invalidate<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        let hash = self.shared.hasher.hash_one(key);
        let removed = self.shared.remove(hash, |entry| key.equivalent(&entry.key));
        removed.inspect(|entry| self.shared.forget(entry)).is_some()
    }

    /// Weighs the ready entry for `key` again, after its value has changed in place, and evicts
    /// what no longer fits. This counts as no request.
    pub fn reweigh(&self, key: &K)
    where
        K: Eq,
    {
        let shared = &*self.shared;
        let hash = shared.hasher.hash_one(key);
        let found = shared.shards.read(shard(hash), |table| {
            let entry = table.find(hash, |entry| entry.key == *key)?;
            Some((entry.usage.clone()?, entry.handle.upgrade()?))
        });
        let Some((usage, handle)) = found else { return };
        let Some((value, weigh)) = handle.try_get().zip(shared.weigher.as_ref()) else { return };
        let weight = || weigh(value).saturating_add(shared.key_weight(Some(key))).max(1);
        drop(shared.retained.reweigh(&usage, weight));
    }

    #[inline]
    fn find<Q: Equivalent<K> + ?Sized>(&self, hash: u64, key: &Q) -> Option<Handle<V>> {
        let shared = &*self.shared;
        let (handle, evicted) = shared.shards.read_briefly(shard(hash), stripe(), |table| {
            let entry = table.find(hash, |entry| key.equivalent(&entry.key))?;
            let handle = entry.handle.upgrade()?;
            let evicted = entry
                .usage
                .as_ref()
                .filter(|usage| shared.retained.touch(usage, &entry.last_hit))
                .cloned();
            Some((handle, evicted))
        })?;
        let phase = handle.node().state.load().phase();
        if evicted.is_some() || phase == Phase::Failed {
            return shared.revisit(handle, evicted);
        }
        shared.counters.count(if phase == Phase::Ready { Event::Hit } else { Event::Coalesced });
        Some(handle)
    }

    #[cold]
    fn load<Q>(&self, hash: u64, key: &Q, load: impl FnOnce() -> Handle<V>) -> Handle<V>
    where
        Q: CacheKey<K> + ?Sized,
    {
        let shared = &*self.shared;
        shared.expire_failures();
        let usage =
            (shared.weigher.is_some() || shared.failure_lifetime.is_some()).then(Arc::default);
        let needs_key = shared.key_weigher.is_some() || shared.listener.is_some();
        let watch = Watch::new(&self.shared, hash, needs_key.then(|| key.to_key()), usage.clone());
        let task = self.scheduler.task().name("cache entry");
        let (promise, handle) = task.observed_promise(Some(Arc::new(watch)));
        let entry = Entry {
            key: key.to_key(),
            hash,
            handle: handle.downgrade(),
            usage,
            last_hit: AtomicU64::new(0),
        };

        // The entry that is left over: ours if another load has won, or else a dead one.
        let (winner, unused) = shared.shards.write(shard(hash), |table| {
            let Some(present) = table.find_mut(hash, |entry| key.equivalent(&entry.key)) else {
                table.insert_unique(hash, entry, |entry| entry.hash);
                return (None, None);
            };
            match present.handle.upgrade() {
                Some(winner) => (Some(winner), Some(entry)),
                None => (None, Some(std::mem::replace(present, entry))),
            }
        });
        drop(unused);
        if let Some(winner) = winner {
            shared.count_found(&winner);
            // In this order, so that the unused promise does not count as a failure.
            drop((handle, promise));
            return winner;
        }

        shared.counters.count(Event::Miss);
        match catch_unwind(AssertUnwindSafe(load)) {
            Ok(source) => {
                // Otherwise the entry's default priority would raise a load that asked for less.
                handle.node().inherit_priority(source.node());
                promise.forward(source);
            }
            Err(payload) => promise.fail(Error::panicked(payload)),
        }
        handle
    }
}

#[inline]
fn shard(hash: u64) -> usize {
    // The table itself uses the lowest bits and the highest seven.
    (hash >> 32) as usize
}

impl<K, V> Entry<K, V> {
    fn phase(&self) -> Phase {
        self.handle.node().state.load().phase()
    }
}

impl<K, V> Shared<K, V> {
    fn remove(&self, hash: u64, matches: impl FnMut(&Entry<K, V>) -> bool) -> Option<Entry<K, V>> {
        self.shards
            .write(shard(hash), |table| Some(table.find_entry(hash, matches).ok()?.remove().0))
    }

    fn forget(&self, entry: &Entry<K, V>) {
        drop(entry.usage.as_ref().and_then(|usage| self.retained.invalidate(usage)));
    }

    fn count_found(&self, handle: &Handle<V>) {
        self.counters.count(if handle.is_finished() { Event::Hit } else { Event::Coalesced });
    }

    fn expire_failures(&self) {
        drop(self.retained.expire_failures());
    }

    fn key_weight(&self, key: Option<&K>) -> u64 {
        self.key_weigher.as_ref().zip(key).map_or(0, |(weigh, key)| weigh(key))
    }

    /// The slow end of a hit: on a value that the LRU had evicted, or on a failure.
    #[cold]
    fn revisit(&self, handle: Handle<V>, evicted: Option<Arc<Usage>>) -> Option<Handle<V>> {
        let handle = match evicted {
            Some(usage) => {
                drop(self.retained.readmit(handle.node(), &usage));
                handle
            }
            None => {
                // It lives on only if its time is not up, or if somebody else holds it.
                let failure = handle.downgrade();
                self.expire_failures();
                drop(handle);
                failure.upgrade()?
            }
        };
        self.count_found(&handle);
        Some(handle)
    }
}

impl<K, V> Clone for Cache<K, V> {
    fn clone(&self) -> Self {
        Self { scheduler: self.scheduler.clone(), shared: self.shared.clone() }
    }
}

impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cache").field(&self.stats()).finish()
    }
}

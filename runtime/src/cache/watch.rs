//! Retains an entry when its load finishes, and removes it when its last handle goes.

use std::ptr::NonNull;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;

use super::Shared;
use super::retain::Usage;
use crate::error::Error;
use crate::execution::node::{NodeRef, Observer};

pub(super) struct Watch<K, V> {
    cache: Weak<Shared<K, V>>,
    hash: u64,
    /// Until the load has finished, if the cache weighs or reports keys.
    key: Mutex<Option<K>>,
    usage: Option<Arc<Usage>>,
}

impl<K, V> Watch<K, V> {
    /// It must observe a node of `V`.
    pub(super) fn new(
        cache: &Arc<Shared<K, V>>,
        hash: u64,
        key: Option<K>,
        usage: Option<Arc<Usage>>,
    ) -> Self {
        Self { cache: Arc::downgrade(cache), hash, key: Mutex::new(key), usage }
    }
}

impl<K: Send + Sync, V> Observer for Watch<K, V> {
    fn finishing(&self, node: &NodeRef, value: Option<NonNull<()>>) {
        let Some(usage) = &self.usage else { return };
        let (Some(cache), Some(node)) = (self.cache.upgrade(), node.upgrade()) else { return };
        let key_weight = cache.key_weight(self.key.lock().as_ref());
        match (value, &cache.weigher, cache.failure_lifetime) {
            (Some(value), Some(weigh), _) => {
                // SAFETY: this watch is on a node of `V`, whose claimant keeps the value alive.
                let weight = weigh(unsafe { value.cast().as_ref() }).saturating_add(key_weight);
                drop(cache.retained.admit(&node, usage, weight.max(1)));
            }
            (None, _, Some(time)) => {
                drop(cache.retained.keep_failure(&node, usage, key_weight, Instant::now() + time));
            }
            (Some(_), None, _) | (None, _, None) => {}
        }
    }

    fn finished(&self, error: Option<&Error>) {
        let Some(key) = self.key.lock().take() else { return };
        if let Some(cache) = self.cache.upgrade()
            && let Some(listener) = &cache.listener
        {
            listener(&key, error);
        }
    }

    fn abandoned(&self, node: &NodeRef) {
        // By identity, since the key may already belong to a newer load.
        if let Some(cache) = self.cache.upgrade() {
            drop(cache.remove(self.hash, |entry| entry.handle.node() == node));
        }
    }
}

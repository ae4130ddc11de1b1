//! Finding a pool from the number that its nodes carry.
//!
//! A counted reference in every node would make producers and workers fight over one cache line.
//! Workers and schedulers have their pool at hand, so only other threads come here.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::Pool;

static POOLS: RwLock<BTreeMap<PoolId, Weak<Pool>>> = RwLock::new(BTreeMap::new());

/// Never reused, so a node that outlives its pool finds none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(NonZero<u32>);

impl PoolId {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let number = NEXT.fetch_update(Relaxed, Relaxed, |number| number.checked_add(1));
        Self(number.ok().and_then(NonZero::new).expect("under 2³² schedulers in one process"))
    }

    /// `None` once the pool has stopped and its scheduler is gone.
    pub(crate) fn find(self) -> Option<Arc<Pool>> {
        POOLS.read().get(&self)?.upgrade()
    }
}

pub(super) fn register(pool: &Arc<Pool>) {
    POOLS.write().insert(pool.id, Arc::downgrade(pool));
}

impl Drop for Pool {
    fn drop(&mut self) {
        POOLS.write().remove(&self.id);
    }
}

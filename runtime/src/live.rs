//! Listing the live handles of one type.

use std::any::TypeId;
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::execution::node::NodeRef;
use crate::execution::pool::{Listing, Pool};
use crate::handle::Handle;
use crate::scheduler::Scheduler;

/// Knows every `Handle<T>` made since [`Scheduler::live_handles`], without keeping any alive.
pub struct LiveHandles<T> {
    pool: Arc<Pool>,
    listing: Arc<Listing>,
    value: PhantomData<fn(T) -> T>,
}

impl Scheduler {
    /// Keeps a list of the handles of type `T` that this scheduler makes from now on, for an
    /// inspector or to find a leak. It ends when the result is dropped.
    ///
    /// ```
    /// # let scheduler = kelson_runtime::Scheduler::new();
    /// let live = scheduler.live_handles::<u32>();
    /// let answer = scheduler.lazy(|| 42_u32);
    /// assert_eq!(live.list(), [answer]);
    /// ```
    pub fn live_handles<T: 'static>(&self) -> LiveHandles<T> {
        let listing = Listing { value: TypeId::of::<T>(), nodes: Mutex::default() };
        let listing = self.pool().probes.listings.add(listing);
        LiveHandles { pool: self.pool().clone(), listing, value: PhantomData }
    }
}

impl<T> LiveHandles<T> {
    /// The handles that are alive, oldest first. Pending ones are included, and lazy ones stay lazy.
    ///
    /// Where one handle takes its result from another, as a cache entry does from its load, only
    /// the outer one is listed.
    pub fn list(&self) -> Vec<Handle<T>> {
        let live: Vec<_> = self.listing.nodes.lock().iter().filter_map(NodeRef::upgrade).collect();
        let inner: HashSet<_> = live.iter().filter_map(|node| node.forwards_to()).collect();
        let outer = live.into_iter().filter(|node| !inner.contains(&**node));
        // SAFETY: the listing takes only nodes whose value has the `TypeId` of `T`.
        outer.map(|node| unsafe { Handle::from_node(node) }).collect()
    }
}

impl<T> Drop for LiveHandles<T> {
    fn drop(&mut self) {
        self.pool.probes.listings.remove(&self.listing);
    }
}

impl<T> fmt::Debug for LiveHandles<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveHandles").field("type", &std::any::type_name::<T>()).finish()
    }
}

//! The recorders and listings that want to hear of new nodes. With none, that costs one load.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::PoolId;
use crate::execution::node::{Interest, NodeRef};
use crate::execution::span::Span;

#[derive(Default)]
pub(crate) struct Probes {
    pub(crate) recordings: Subscribers<Recording>,
    pub(crate) listings: Subscribers<Listing>,
}

/// What a recorder has collected.
pub(crate) struct Recording {
    pub(crate) began: Instant,
    pub(crate) spans: Mutex<Vec<Arc<Span>>>,
    pub(crate) zones: Mutex<Vec<ZoneEvent>>,
}

/// Where a zone of a trace lies.
#[derive(Clone, Debug)]
pub enum Track {
    /// With the tasks of a thread.
    Thread(Thread),
    /// On a track of this name, for something other than a thread, such as a GPU's queue.
    Named(String),
}

#[derive(Clone)]
pub(crate) struct ZoneEvent {
    pub(crate) track: Track,
    pub(crate) name: Arc<str>,
    pub(crate) time: Range<Instant>,
}

impl Probes {
    pub(crate) fn add_zone(&self, zone: &ZoneEvent) {
        self.recordings.0.read().iter().for_each(|it| it.zones.lock().push(zone.clone()));
    }
}

impl Recording {
    fn add(&self, span: Arc<Span>) {
        self.spans.lock().push(span);
    }
}

/// The nodes whose value has one type.
pub(crate) struct Listing {
    pub(crate) value: TypeId,
    pub(crate) nodes: Mutex<Vec<NodeRef>>,
}

impl Listing {
    fn offer(&self, value: TypeId, node: &NodeRef) {
        if value != self.value {
            return;
        }
        let mut nodes = self.nodes.lock();
        if nodes.len() == nodes.capacity() {
            // An abandoned node has let go of all user data, so freeing it runs no user code.
            nodes.retain(|node| node.is_wanted());
            let live = nodes.len();
            nodes.reserve(live);
        }
        nodes.push(node.clone());
    }
}

/// The subscribers of all pools, so that making a node need not find its pool.
static SUBSCRIBERS: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn any_probes() -> bool {
    SUBSCRIBERS.load(Relaxed) != 0
}

pub(crate) struct Subscribers<T>(RwLock<Vec<Arc<T>>>);

impl<T> Default for Subscribers<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Subscribers<T> {
    pub(crate) fn add(&self, subscriber: T) -> Arc<T> {
        let subscriber = Arc::new(subscriber);
        self.0.write().push(subscriber.clone());
        SUBSCRIBERS.fetch_add(1, Relaxed);
        subscriber
    }

    pub(crate) fn count(&self) -> usize {
        self.0.read().len()
    }

    pub(crate) fn remove(&self, subscriber: &Arc<T>) {
        let removed = self.0.write().extract_if(.., |other| Arc::ptr_eq(other, subscriber)).count();
        SUBSCRIBERS.fetch_sub(removed, Relaxed);
    }
}

impl PoolId {
    /// The record for a node that is about to be made, if anybody is recording.
    #[cold]
    pub(crate) fn trace(
        self,
        name: &'static str,
        detail: Option<&str>,
        inputs: &[Interest],
    ) -> Option<Arc<Span>> {
        let pool = self.find()?;
        let recordings = pool.probes.recordings.0.read();
        recordings.first()?;
        let span = Arc::new(Span::new(
            name,
            detail.map(Into::into),
            inputs.iter().filter_map(|input| input.span()),
        ));
        recordings.iter().for_each(|recording| recording.add(span.clone()));
        Some(span)
    }

    /// Announces a new node, and the type of its value.
    #[cold]
    pub(crate) fn list(self, value: TypeId, node: &NodeRef) {
        let Some(pool) = self.find() else { return };
        pool.probes.listings.0.read().iter().for_each(|listing| listing.offer(value, node));
    }
}

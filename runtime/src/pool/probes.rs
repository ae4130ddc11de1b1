//! The recorders and listings that want to hear of new nodes. With none, that costs one load.

use std::any::TypeId;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;

use crate::live::Listing;
use crate::node::{Interest, NodeRef};
use crate::trace::{Recording, Span};

#[derive(Default)]
pub(crate) struct Probes {
    pub(crate) recordings: Subscribers<Recording>,
    pub(crate) listings: Subscribers<Listing>,
}

pub(crate) struct Subscribers<T> {
    any: AtomicBool,
    all: RwLock<Vec<Arc<T>>>,
}

impl<T> Default for Subscribers<T> {
    fn default() -> Self {
        Self { any: AtomicBool::new(false), all: RwLock::default() }
    }
}

impl<T> Subscribers<T> {
    pub(crate) fn add(&self, subscriber: T) -> Arc<T> {
        let (subscriber, mut all) = (Arc::new(subscriber), self.all.write());
        all.push(subscriber.clone());
        self.any.store(true, Relaxed);
        subscriber
    }

    pub(crate) fn count(&self) -> usize {
        self.all.read().len()
    }

    pub(crate) fn remove(&self, subscriber: &Arc<T>) {
        let mut all = self.all.write();
        all.retain(|other| !Arc::ptr_eq(other, subscriber));
        self.any.store(!all.is_empty(), Relaxed);
    }
}

impl Probes {
    /// The record for a node that is about to be made, if anybody is recording.
    #[inline]
    pub(crate) fn trace(&self, name: &'static str, inputs: &[Interest]) -> Option<Arc<Span>> {
        self.recordings.any.load(Relaxed).then(|| self.new_span(name, inputs))
    }

    #[cold]
    fn new_span(&self, name: &'static str, inputs: &[Interest]) -> Arc<Span> {
        let span = Arc::new(Span::new(name, inputs.iter().filter_map(|input| input.span())));
        self.recordings.all.read().iter().for_each(|recording| recording.add(span.clone()));
        span
    }

    /// Announces a new node whose value is a `T`.
    #[inline]
    pub(crate) fn list<T: 'static>(&self, node: &NodeRef) {
        if self.listings.any.load(Relaxed) {
            self.add_to_listings(TypeId::of::<T>(), node);
        }
    }

    #[cold]
    fn add_to_listings(&self, value: TypeId, node: &NodeRef) {
        self.listings.all.read().iter().for_each(|listing| listing.offer(value, node));
    }
}

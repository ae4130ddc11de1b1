//! The live buffers, images, acceleration structures and pipelines.

use std::{
    any::Any,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

type Object = dyn Any + Send + Sync;

#[derive(Default)]
pub(crate) struct Registry(Mutex<FxHashMap<u64, Weak<Object>>>);

impl Registry {
    pub(crate) fn add(&self, id: u64, object: &Arc<impl Any + Send + Sync>) {
        let object = Arc::downgrade(object);
        self.0.lock().insert(id, object);
    }

    pub(crate) fn remove(&self, id: u64) {
        self.0.lock().remove(&id);
    }

    /// Oldest first.
    pub(crate) fn objects(&self) -> impl Iterator<Item = Arc<Object>> {
        let mut entries = Vec::from_iter(self.0.lock().clone());
        entries.sort_unstable_by_key(|(id, _)| *id);
        entries.into_iter().filter_map(|(_, object)| object.upgrade())
    }
}

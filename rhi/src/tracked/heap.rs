//! The state that submissions keep for a heap, and a placed resource's link to it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::{
    context::new_id,
    lock::{Rank, Ranked},
    track::{HeapState, Placement, Runs, Span},
};

pub(crate) struct TrackedHeap {
    pub id: u64,
    pub states: Ranked<Runs<HeapState>>,
}

pub(crate) struct Placed {
    pub heap: Arc<TrackedHeap>,
    pub bytes: Span,
    generation: AtomicU64,
}

impl TrackedHeap {
    pub(crate) fn new(size: u64) -> Arc<Self> {
        let id = new_id();
        Arc::new(Self {
            id,
            states: Ranked::new(Rank::heap(id), Runs::new(size, HeapState::default())),
        })
    }
}

impl Placed {
    pub(crate) fn new(heap: &Arc<TrackedHeap>, bytes: Span) -> Self {
        Self { heap: heap.clone(), bytes, generation: new_id().into() }
    }

    /// For all that is recorded from now on, the resource has no contents.
    pub(crate) fn renew(&self) {
        self.generation.store(new_id(), Relaxed);
    }

    pub(crate) fn placement(&self) -> Placement {
        Placement {
            heap: self.heap.id,
            bytes: self.bytes.clone(),
            generation: self.generation.load(Relaxed),
        }
    }
}

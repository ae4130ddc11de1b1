//! The allocation behind every handle, with its type erased.
//!
//! # Two counts
//!
//! An [`Interest`] says that the result is wanted; handles and dependants hold one. A [`NodeRef`]
//! only keeps the memory; queues, promises and weak handles hold one. All interest together holds
//! one memory reference. When interest reaches zero it stays there: unstarted work is cancelled,
//! the value is dropped, and the node lets go of its inputs.
//!
//! # Edges
//!
//! A node holds interest in its *inputs*, and each unfinished input lists it as a *dependant*.
//! `blockers` counts those listings. Together they own one memory reference, which passes to
//! whoever removes the last, and from there to the queue.
//!
//! # Locks
//!
//! A node's lock may be held while taking that of an input, never the reverse. No user code runs
//! under it, and so no interest is dropped under it.

mod cell;
mod demand;
mod finish;
mod links;
mod refs;
mod release;
mod run;
pub(crate) mod state;

use std::ptr::NonNull;
use std::sync::Arc;
use std::task::Waker;

pub(crate) use self::cell::{NodeDesc, Step};
pub(crate) use self::finish::Outcome;
pub(crate) use self::links::Inputs;
use self::links::Links;
pub(crate) use self::refs::{Interest, NodeRef};
pub(crate) use self::run::{Popped, current_node, current_span, current_state};
use self::state::{FORWARDED, OBSERVED, Phase, State, TRACED, WATCHED};
use crate::error::Error;
use crate::execution::pool::PoolId;
use crate::execution::span::Span;
use crate::sync::{AtomicU32, AtomicU64, Mutex, UnsafeCell};

/// The words that every user of a handle touches come first, to share a cache line.
#[repr(C)]
pub(crate) struct Node {
    pub(crate) state: State,
    blockers: AtomicU32,
    /// Interest in the upper half, and memory references in the lower.
    counts: AtomicU64,
    /// Where the value is. Written once, by the claimant, before the phase becomes `Ready`.
    value: UnsafeCell<NonNull<()>>,
    vtable: &'static cell::Vtable,
    /// `None` only for a node that was born finished.
    pub(crate) pool: Option<PoolId>,
    /// Guards `links`. Apart from them it fits in padding, which keeps a node within 104 bytes.
    lock: Mutex<()>,
    links: UnsafeCell<Links>,
}

/// Follows one node's life. It is called under no lock, on whichever thread caused the event.
pub(crate) trait Observer: Send + Sync {
    /// A thread is about to wait for the node, or for one that depends on it. Called once.
    fn awaited(&self) {}

    /// The priority in effect has changed.
    fn reprioritized(&self) {}

    /// The result is about to be published: the value at this address, or else an error.
    fn finishing(&self, _node: &NodeRef, _value: Option<NonNull<()>>) {}

    /// The result has been published. Follows each call of [`finishing`](Self::finishing).
    fn finished(&self, _error: Option<&Error>) {}

    /// Interest has reached zero.
    fn abandoned(&self, _node: &NodeRef) {}
}

/// One unit of the `blockers` of the node it points to, which it thereby keeps allocated.
struct Dependant(NonNull<Node>);

// SAFETY: it is a share in a `NodeRef`, which is `Send`.
unsafe impl Send for Dependant {}

impl Dependant {
    fn node(&self) -> &Node {
        // SAFETY: the node stays allocated while it has blockers.
        unsafe { self.0.as_ref() }
    }
}

impl Node {
    /// The address of the value, if it is ready. It is valid for as long as there is interest.
    #[inline]
    pub(crate) fn value(&self) -> Option<NonNull<()>> {
        // SAFETY: the only write came before the release of `Ready`, which the load acquired.
        let read = |value: *const NonNull<()>| unsafe { *value };
        (self.state.load().phase() == Phase::Ready).then(|| self.value.with(read))
    }

    #[inline]
    pub(crate) fn error(&self) -> Option<Error> {
        if self.state.load().phase() != Phase::Failed {
            return None;
        }
        self.links().rare.as_ref()?.error.clone()
    }

    /// Registers `waker`, in place of the one at `key` if given. `None` if the node has finished.
    pub(crate) fn add_waker(&self, key: Option<usize>, waker: Waker) -> Option<usize> {
        let mut links = self.links();
        if !self.watch() {
            return None;
        }
        let wakers = &mut links.rare().wakers;
        let replaced = key.and_then(|key| wakers.try_remove(key));
        let key = wakers.insert(waker);
        drop(links);
        drop(replaced);
        Some(key)
    }

    pub(crate) fn remove_waker(&self, key: usize) {
        let removed = self.links().rare().wakers.try_remove(key);
        drop(removed);
    }

    /// Whether the node is unfinished, in which case its finisher will take the lock, and will
    /// find what the caller adds. The caller holds the lock.
    #[inline]
    fn watch(&self) -> bool {
        let state = self.state.load();
        !state.is_finished() && (state.has(WATCHED) || !self.state.set(WATCHED).is_finished())
    }

    /// The node's record in a trace, if it was made during one.
    #[inline]
    pub(crate) fn span(&self) -> Option<Arc<Span>> {
        if !self.state.load().has(TRACED) {
            return None;
        }
        self.links().rare.as_ref()?.span.clone()
    }

    /// The node whose result this one takes.
    pub(crate) fn forwards_to(&self) -> Option<NodeRef> {
        let links = self.links();
        links
            .inputs
            .first()
            .filter(|_| self.state.load().has(FORWARDED))
            .map(|inner| NodeRef::clone(inner))
    }

    fn observer(&self) -> Option<Arc<dyn Observer>> {
        if !self.state.load().has(OBSERVED) {
            return None;
        }
        self.links().rare.as_ref()?.observer.clone()
    }

    #[inline]
    fn take_inputs(&self) -> Inputs {
        std::mem::take(&mut self.links().inputs)
    }
}

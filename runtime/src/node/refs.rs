//! The two kinds of counted reference to a node.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::{Dependant, Node};

/// Only leaked references can come this far, and one that wrapped would free memory in use.
const MOST_REFERENCES: u32 = u32::MAX / 2;

#[inline]
fn check_count(count: u32) {
    if count > MOST_REFERENCES {
        std::process::abort();
    }
}

/// Keeps a node's memory, and nothing else.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct NodeRef(pub(super) NonNull<Node>);

// SAFETY: a node is made only from a `Send` closure and a `Send + Sync` value, and the claim
// protocol of `state` orders every access to them.
unsafe impl Send for NodeRef {}
// SAFETY: as above.
unsafe impl Sync for NodeRef {}

impl NodeRef {
    /// Fails once interest has reached zero.
    #[inline]
    pub(crate) fn upgrade(&self) -> Option<Interest> {
        let raise = |count: u32| (count != 0).then(|| count + 1);
        check_count(self.interest.fetch_update(Acquire, Relaxed, raise).ok()?);
        Some(Interest(ManuallyDrop::new(Self(self.0))))
    }
}

impl Deref for NodeRef {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
        // SAFETY: this reference is counted.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for NodeRef {
    #[inline]
    fn clone(&self) -> Self {
        check_count(self.refs.fetch_add(1, Relaxed));
        Self(self.0)
    }
}

impl Drop for NodeRef {
    #[inline]
    fn drop(&mut self) {
        // Only a reference can make another, so the sole one need not write.
        if self.refs.load(Acquire) == 1 || self.refs.fetch_sub(1, AcqRel) == 1 {
            let free = self.vtable.free;
            // SAFETY: that was the last reference.
            unsafe { free(self.0) }
        }
    }
}

/// Says that a node's result is wanted, and keeps its value.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Interest(pub(super) ManuallyDrop<NodeRef>);

impl Deref for Interest {
    type Target = NodeRef;

    #[inline]
    fn deref(&self) -> &NodeRef {
        &self.0
    }
}

impl Clone for Interest {
    #[inline]
    fn clone(&self) -> Self {
        check_count(self.interest.fetch_add(1, Relaxed));
        Self(ManuallyDrop::new(NodeRef(self.0.0)))
    }
}

impl Drop for Interest {
    #[inline]
    fn drop(&mut self) {
        if self.interest.fetch_sub(1, AcqRel) == 1 {
            NodeRef(self.0.0).abandon();
        }
    }
}

impl Dependant {
    #[inline]
    pub(super) fn to_ref(&self) -> NodeRef {
        NodeRef::clone(&ManuallyDrop::new(NodeRef(self.0)))
    }

    /// Gives up `count` blockers. The last gets the memory reference that they shared.
    #[inline]
    pub(super) fn unblock(self, count: u32) -> Option<NodeRef> {
        let blockers = &self.node().blockers;
        // Blockers are never added while any remain, so the last need not write.
        let last = blockers.load(Acquire) == count || blockers.fetch_sub(count, AcqRel) == count;
        last.then(|| NodeRef(self.0))
    }
}

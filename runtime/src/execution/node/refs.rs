//! The two kinds of counted reference to a node.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::{Dependant, Node};

pub(super) const ONE_REF: u64 = 1;
pub(super) const ONE_INTEREST: u64 = 1 << 32;

/// Only leaks can take a count to its top bit, and one that wrapped would free memory in use.
#[inline]
fn check_counts(counts: u64) {
    if counts & ((ONE_REF | ONE_INTEREST) << 31) != 0 {
        std::process::abort();
    }
}

impl Node {
    #[inline]
    pub(super) fn interest(&self) -> u64 {
        self.counts.load(Relaxed) / ONE_INTEREST
    }

    #[inline]
    pub(crate) fn is_wanted(&self) -> bool {
        self.interest() != 0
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
        let raise = |counts| (counts >= ONE_INTEREST).then(|| counts + ONE_INTEREST);
        check_counts(self.counts.fetch_update(Acquire, Relaxed, raise).ok()?);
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
        check_counts(self.counts.fetch_add(ONE_REF, Relaxed));
        Self(self.0)
    }
}

impl Drop for NodeRef {
    #[inline]
    fn drop(&mut self) {
        // Only a reference can make another, so the sole one need not write.
        if self.counts.load(Acquire) == ONE_REF || self.counts.fetch_sub(ONE_REF, AcqRel) == ONE_REF
        {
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
        check_counts(self.counts.fetch_add(ONE_INTEREST, Relaxed));
        Self(ManuallyDrop::new(NodeRef(self.0.0)))
    }
}

impl Drop for Interest {
    #[inline]
    fn drop(&mut self) {
        if self.counts.fetch_sub(ONE_INTEREST, AcqRel) / ONE_INTEREST == 1 {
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

//! A node's phase, priority and flags, in one atomic word.
//!
//! ```text
//! Lazy ─→ Waiting ─→ Queued ─→ Running ─→ Ready | Failed | Cancelled
//!                               ↓   ↑
//!                             Forwarding
//! ```
//!
//! `Running` means *claimed*: the one thread that made that transition owns the closure and the
//! slot of the value, and must finish the node. Running a task, cancelling it and resolving a
//! forward all claim first, which is what keeps them apart. A promise is born claimed.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::priority::Priority;
use crate::sync::AtomicU32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Not needed yet, and unknown to its inputs.
    Lazy,
    /// Some input is unfinished.
    Waiting,
    Queued,
    Running,
    /// Its closure returned another node, whose result will be its own.
    Forwarding,
    Ready,
    Failed,
    /// Abandoned before it had a result. No handle ever sees this.
    Cancelled,
}

const PHASE: u32 = 0b111;
const PRIORITY_SHIFT: u32 = 3;
const CHOSEN_SHIFT: u32 = 5;
const HAS_CHOSEN: u32 = 1 << 7;

/// There may be dependants or wakers, so whoever finishes the node must take its lock.
pub(crate) const WATCHED: u32 = 1 << 8;
/// Interest has reached zero.
pub(crate) const ABANDONED: u32 = 1 << 9;
/// The node holds one unit of interest in itself until it finishes.
pub(crate) const DETACHED: u32 = 1 << 10;
/// Runs even during shutdown, since detached or scoped work needs it.
pub(crate) const ESSENTIAL: u32 = 1 << 11;
/// Somebody has waited for this node or for one that depends on it.
pub(crate) const AWAITED: u32 = 1 << 12;
/// This node or one that it depends on has, or may come to have, a hook that wants `AWAITED`.
pub(crate) const HOOKED: u32 = 1 << 13;
pub(crate) const HAS_INPUTS: u32 = 1 << 14;
pub(crate) const OBSERVED: u32 = 1 << 15;
/// The value is another node's, which stays among the inputs.
pub(crate) const FORWARDED: u32 = 1 << 16;
pub(crate) const TRACED: u32 = 1 << 17;
/// An input has failed. Set by the time that the node is queued, if one ever does before it runs.
pub(crate) const INPUT_FAILED: u32 = 1 << 18;
/// Its closure runs in [`may_block`](crate::may_block), and can be deferred.
pub(crate) const MAY_BLOCK: u32 = 1 << 19;

/// One reading of the word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Snapshot(u32);

impl Snapshot {
    #[inline]
    pub(crate) fn new(phase: Phase) -> Self {
        Self(phase as u32).with_priority(Priority::Normal)
    }

    #[inline]
    pub(crate) fn phase(self) -> Phase {
        match self.0 & PHASE {
            0 => Phase::Lazy,
            1 => Phase::Waiting,
            2 => Phase::Queued,
            3 => Phase::Running,
            4 => Phase::Forwarding,
            5 => Phase::Ready,
            6 => Phase::Failed,
            _ => Phase::Cancelled,
        }
    }

    #[inline]
    pub(crate) fn is_finished(self) -> bool {
        self.phase() >= Phase::Ready
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub(crate) fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    /// Those of `flags` that are set.
    #[inline]
    pub(crate) fn only(self, flags: u32) -> u32 {
        self.0 & flags
    }

    /// The priority in effect, which counts dependants.
    #[inline]
    pub(crate) fn priority(self) -> Priority {
        Priority::ALL[(self.0 >> PRIORITY_SHIFT & 3) as usize]
    }

    /// The priority that the user gave to this very node.
    pub(crate) fn chosen_priority(self) -> Option<Priority> {
        self.has(HAS_CHOSEN).then(|| Priority::ALL[(self.0 >> CHOSEN_SHIFT & 3) as usize])
    }

    #[inline]
    pub(crate) fn with(self, flags: u32) -> Self {
        Self(self.0 | flags)
    }

    #[inline]
    pub(crate) fn with_phase(self, phase: Phase) -> Self {
        Self(self.0 & !PHASE | phase as u32)
    }

    #[inline]
    pub(crate) fn with_priority(self, priority: Priority) -> Self {
        Self(self.0 & !(3 << PRIORITY_SHIFT) | (priority as u32) << PRIORITY_SHIFT)
    }

    #[inline]
    pub(crate) fn with_chosen_priority(self, priority: Priority) -> Self {
        Self(self.0 & !(3 << CHOSEN_SHIFT) | (priority as u32) << CHOSEN_SHIFT | HAS_CHOSEN)
    }
}

pub(crate) struct State(AtomicU32);

impl State {
    #[inline]
    pub(crate) fn new(first: Snapshot) -> Self {
        Self(AtomicU32::new(first.0))
    }

    #[inline]
    pub(crate) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Applies `change` unless it declines. Either way, gives the state from before.
    #[inline]
    pub(super) fn update(
        &self,
        mut change: impl FnMut(Snapshot) -> Option<Snapshot>,
    ) -> Result<Snapshot, Snapshot> {
        let change = |word| change(Snapshot(word)).map(|state| state.0);
        self.0.fetch_update(AcqRel, Acquire, change).map(Snapshot).map_err(Snapshot)
    }

    /// Moves from one phase to another, and gives the state from before if this call did so.
    #[inline]
    pub(super) fn advance(&self, from: Phase, to: Phase) -> Option<Snapshot> {
        self.update(|state| (state.phase() == from).then(|| state.with_phase(to))).ok()
    }

    /// Queues a waiting node because an input has failed. False if it was no longer waiting.
    pub(super) fn give_up_waiting(&self) -> bool {
        let queued = |state: Snapshot| state.with_phase(Phase::Queued).with(INPUT_FAILED);
        self.update(|state| (state.phase() == Phase::Waiting).then(|| queued(state))).is_ok()
    }

    /// Sets flags, and gives the state from before.
    #[inline]
    pub(super) fn set(&self, flags: u32) -> Snapshot {
        Snapshot(self.0.fetch_or(flags, AcqRel))
    }

    /// For a thread that alone can reach the node.
    #[inline]
    pub(super) fn overwrite(&self, state: Snapshot) {
        self.0.store(state.0, Relaxed);
    }

    /// Publishes the result of a claimed node, and gives the state from before.
    #[inline]
    pub(super) fn finish(&self, phase: Phase) -> Snapshot {
        let before = Snapshot(self.0.fetch_add(phase as u32 - Phase::Running as u32, AcqRel));
        debug_assert_eq!(before.phase(), Phase::Running);
        before
    }
}

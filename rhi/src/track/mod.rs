//! Which barriers, semaphore waits and ownership transfers a program needs. No Vulkan call is
//! made here, and no lock is taken.
//!
//! # The model
//!
//! A resource is a line of *cells*: the bytes of a buffer, or the aspect × mip × layer
//! subresources of an image ([`Shape`]). Everything known about cells is held in [`Runs`], which
//! is one value while all cells agree.
//!
//! An encoder cannot know the state that a resource will be in when its work is submitted, since
//! other threads record at the same time and submit in any order. So its [`Tracker`] sums each
//! cell up as a [`AccessSummary`]: what the first use needs, and how the last one leaves it. Barriers
//! between those two are known at once, and go into a [`Batch`].
//!
//! At submission, [`plan`] joins each cell's [`State`] to the first use. That gives a prologue of
//! barriers, waits for other queues, releases to be submitted on them, and the new states.
//!
//! One rule serves for command after command, secondary after primary, and submission after
//! submission on one queue: [`Hazards::enter`](hazards::Hazards::enter). Between queues a
//! semaphore at `ALL_COMMANDS` orders everything and makes everything visible.
//!
//! Another API or process is one more family, `EXTERNAL`, with no queue that the planner could
//! submit to. So each half of such a transfer is asked for, and nothing may use the cells between.
//!
//! Resources that share memory are ordered by one more line of cells: see [`aliases`].

mod aliases;
mod batch;
mod cells;
mod draft;
mod hazards;
mod heap;
mod id_map;
mod plan;
mod runs;
mod settled;
mod shape;
mod state;
#[cfg(test)]
mod tests;
mod tracker;

use std::ops::Range;

pub use batch::Reason;
pub(crate) use {
    aliases::{Aliases, Placement, Sharing},
    batch::{Barrier, Batch},
    cells::{Cells, Conflict},
    hazards::{AccessSummary, CommandAccess, Dependency},
    heap::{HeapState, PlacedUse},
    id_map::IdMap,
    plan::{Plan, Prologue, Queues, Subject, Work, plan},
    runs::Runs,
    settled::Settled,
    shape::{Shape, Subresources},
    state::{Owner, Point, State},
    tracker::{Destination, Tracker},
};

/// One for each role, at most.
pub(crate) const MAX_QUEUES: usize = 4;

/// A range of cells.
pub(crate) type Span = Range<u64>;

/// The cells that two overlapping spans share.
pub(crate) fn common(a: &Span, b: &Span) -> Span {
    a.start.max(b.start)..a.end.min(b.end)
}

pub(crate) fn overlap<T: Ord>(a: &Range<T>, b: &Range<T>) -> bool {
    a.start < b.end && b.start < a.end
}

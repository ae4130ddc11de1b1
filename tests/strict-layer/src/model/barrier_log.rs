//! Whether the barriers of one queue order two of its accesses.
//!
//! A memory barrier applies to every resource, so barriers are not applied when they run. They are
//! logged, and a question walks the ones since the earlier access, following Vulkan's chains: a
//! barrier counts if its source meets that access or the destination of one that counts. A write
//! must also be made available by one of them, and visible by the same or a later one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ash::vk::PipelineStageFlags2 as Stages;

use super::scope::{Scope, Side, WRITES};
use super::{Part, Resource};

/// How many calls a queue remembers. An older access counts as ordered, which can only hide a
/// finding.
const CALLS_KEPT: usize = 1 << 14;

pub(super) struct Dependency {
    pub(super) source: Side,
    pub(super) destination: Side,
    /// `None` for all memory.
    pub(super) part: Option<Part>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Read(Scope),
    Write(Scope),
    /// A layout change, release or acquire, which writes between the two sides of its barrier.
    Transition {
        source: Side,
        destination: Side,
    },
}

#[derive(Default)]
pub(super) struct BarrierLog {
    /// The barriers of one call form no chain with each other.
    calls: VecDeque<Vec<Dependency>>,
    forgotten: usize,
}

/// What the barriers so far have done for an earlier access.
#[derive(Clone, Copy)]
struct Progress {
    /// The stages of the access, and those that run after it.
    chain: Stages,
    /// It wrote nothing, or what it wrote is available.
    available: bool,
}

impl Dependency {
    /// The end of the span in which it applies to a cell, if it does.
    fn applies_until(&self, resource: &Arc<Resource>, cell: u64) -> Option<u64> {
        let Some(part) = &self.part else { return Some(u64::MAX) };
        let span = part.spans.iter().find(|span| span.contains(&cell))?;
        Arc::ptr_eq(&part.resource, resource).then_some(span.end)
    }
}

impl Action {
    fn is_made_available_by(self, source: Side) -> bool {
        match self {
            Self::Write(scope) => source.memory.meets(Scope { mask: scope.mask & WRITES, ..scope }),
            Self::Read(_) | Self::Transition { .. } => true,
        }
    }

    /// Whether this may follow a barrier that comes after `earlier`. `flushed` says that the write
    /// is available and the barrier applies to its memory.
    fn may_follow(self, earlier: Self, destination: Side, flushed: bool) -> bool {
        match (earlier, self) {
            (_, Self::Transition { .. }) => false,
            (Self::Read(_), Self::Read(later) | Self::Write(later)) => {
                destination.execution.intersects(later.stages)
            }
            (Self::Write(_) | Self::Transition { .. }, Self::Read(later) | Self::Write(later)) => {
                flushed && destination.memory.meets(later)
            }
        }
    }
}

impl BarrierLog {
    /// The number of calls so far.
    pub(super) fn position(&self) -> usize {
        self.forgotten + self.calls.len()
    }

    pub(super) fn push(&mut self, call: Vec<Dependency>) {
        self.calls.push_back(call);
        if self.calls.len() > CALLS_KEPT {
            self.calls.pop_front();
            self.forgotten += 1;
        }
    }

    /// Whether the calls from `position` on put `later` after `earlier`, for all of some cells.
    pub(super) fn orders(
        &self,
        (earlier, position): (Action, usize),
        later: Action,
        resource: &Arc<Resource>,
        mut cells: Range<u64>,
    ) -> bool {
        let Some(first) = position.checked_sub(self.forgotten) else { return true };
        while !cells.is_empty() {
            match self.orders_until(earlier, first, later, resource, cells.start) {
                Some(end) => cells.start = end,
                None => return false,
            }
        }
        true
    }

    /// If they are ordered at a cell: the end of the span for which the same barriers do that.
    fn orders_until(
        &self,
        earlier: Action,
        first: usize,
        later: Action,
        resource: &Arc<Resource>,
        cell: u64,
    ) -> Option<u64> {
        let mut end = u64::MAX;
        let mut progress = match earlier {
            Action::Read(scope) => Progress { chain: scope.stages, available: true },
            Action::Write(scope) => Progress { chain: scope.stages, available: false },
            Action::Transition { destination, .. } => {
                if later.may_follow(earlier, destination, true) {
                    return Some(end);
                }
                Progress { chain: destination.execution | Stages::ALL_COMMANDS, available: true }
            }
        };
        for call in self.calls.range(first..) {
            let before = progress;
            for barrier in call.iter().filter(|one| one.source.execution.intersects(before.chain)) {
                let until = barrier.applies_until(resource, cell);
                let flushed = until.is_some()
                    && (before.available || earlier.is_made_available_by(barrier.source));
                end = end.min(until.unwrap_or(end));
                if later.may_follow(earlier, barrier.destination, flushed) {
                    return Some(end);
                }
                progress.chain |= barrier.destination.execution;
                progress.available |= flushed;
            }
        }
        match later {
            Action::Transition { source, .. } => {
                let available = progress.available || earlier.is_made_available_by(source);
                (available && source.execution.intersects(progress.chain)).then_some(end)
            }
            Action::Read(_) | Action::Write(_) => None,
        }
    }
}

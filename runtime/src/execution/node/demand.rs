//! What flows from a node to its inputs: priority, being waited for, and surviving shutdown.

use std::cmp::Ordering;

use super::state::{AWAITED, DETACHED, ESSENTIAL, HAS_INPUTS, HOOKED, Phase, Snapshot, WATCHED};
use super::{Interest, Links, NodeRef};
use crate::error::contain_panic;
use crate::priority::Priority;

/// A node to visit, and the state of the dependant that led to it.
type Visit = (NodeRef, Snapshot);

/// Which inputs a walk may lower, of those that only their dependants hold.
#[derive(Clone, Copy)]
pub(super) enum Lower {
    None,
    /// Those that were given no priority of their own.
    Unchosen,
    All,
}

impl NodeRef {
    pub(crate) fn set_priority(&self, priority: Priority) {
        let choose = |state: Snapshot| {
            let same = state.chosen_priority() == Some(priority) && state.priority() == priority;
            (!state.is_finished() && !same).then(|| state.with_chosen_priority(priority))
        };
        if self.state.update(choose).is_ok() && self.recompute_priority(true) {
            self.pass_demand_to_inputs(Lower::All);
        }
    }

    /// Raises this node, and what it waits for, on behalf of a task that is about to block on it.
    pub(crate) fn boost(&self, priority: Priority) {
        if self.state.load().priority() < priority && self.raise_priority(priority) {
            self.pass_demand_to_inputs(Lower::None);
        }
    }

    /// Takes the priority of `source`, unless somebody has already asked for one.
    pub(crate) fn inherit_priority(&self, source: &Self) {
        let priority = source.state.load().priority();
        let _ = self.state.update(|state| {
            let untouched = state.chosen_priority().is_none() && !state.has(WATCHED);
            (untouched && state.priority() != priority).then(|| state.with_priority(priority))
        });
    }

    /// Sets `AWAITED` or `ESSENTIAL` here and on everything that this node waits for.
    #[inline]
    pub(crate) fn demand(&self, flags: u32) {
        if self.take_flags(flags) {
            self.pass_demand_to_inputs(Lower::None);
        }
    }

    /// Brings the nodes that this one waits for up to date with it.
    ///
    /// A walk stops where nothing changes, so it visits a shared input only once for each edge.
    pub(super) fn pass_demand_to_inputs(&self, lower: Lower) {
        let mut visits = Vec::new();
        self.collect_inputs(&mut visits);
        while let Some((node, dependant)) = visits.pop() {
            let moved = match (dependant.priority().cmp(&node.state.load().priority()), lower) {
                (Ordering::Greater, _) => node.raise_priority(dependant.priority()),
                (Ordering::Less, Lower::Unchosen) => node.recompute_priority(true),
                (Ordering::Less, Lower::All) => node.recompute_priority(false),
                _ => false,
            };
            if node.take_flags(dependant.only(AWAITED | ESSENTIAL)) || moved {
                node.collect_inputs(&mut visits);
            }
        }
    }

    fn collect_inputs(&self, visits: &mut Vec<Visit>) {
        let links = self.links();
        let state = self.state.load();
        let pending = links.inputs.iter().filter(|input| !input.state.load().is_finished());
        visits.extend(pending.map(|input| (Self::clone(input), state)));
    }

    /// Whether any of `flags` was new to an unfinished node.
    #[inline]
    fn take_flags(&self, mut flags: u32) -> bool {
        let state = self.state.load();
        if !state.has(HOOKED) {
            flags &= !AWAITED;
        }
        if state.is_finished() || state.only(flags) == flags {
            return false;
        }
        let new = flags & !self.state.set(flags).only(flags);
        if new & AWAITED != 0
            && let Some(observer) = self.observer()
        {
            contain_panic(|| observer.awaited());
        }
        new != 0
    }

    fn raise_priority(&self, priority: Priority) -> bool {
        // The lock orders this against a recomputation that has read the dependant's old priority.
        let links = self.links();
        let raised = self.state.update(|state| {
            (!state.is_finished() && state.priority() < priority)
                .then(|| state.with_priority(priority))
        });
        drop(links);
        raised.map(|before| self.priority_moved(before, priority)).is_ok()
    }

    fn recompute_priority(&self, keep_chosen: bool) -> bool {
        let links = self.links();
        let priority = self.needed_priority(&links, keep_chosen);
        let changed = self.state.update(|state| {
            (!state.is_finished() && state.priority() != priority)
                .then(|| state.with_priority(priority))
        });
        drop(links);
        changed.map(|before| self.priority_moved(before, priority)).is_ok()
    }

    /// The highest priority that the user or a dependant asks of this node.
    fn needed_priority(&self, links: &Links, keep_chosen: bool) -> Priority {
        let dependants = links.dependants.iter().map(|dependant| dependant.node().state.load());
        let (count, highest) = dependants
            .filter(|dependant| !dependant.is_finished())
            .fold((0, None), |(count, highest), dependant| {
                (count + 1, highest.max(Some(dependant.priority())))
            });
        // A step that only its dependants hold has no priority of its own.
        let held_directly = self.interest() > count;
        let chosen = self.state.load().chosen_priority().filter(|_| keep_chosen || held_directly);
        let own = chosen.or(held_directly.then(Priority::default));
        own.max(highest).unwrap_or_default()
    }

    fn priority_moved(&self, before: Snapshot, priority: Priority) {
        // A lowered task is moved when its old entry is popped.
        if before.phase() == Phase::Queued && priority > before.priority() {
            self.clone().enqueue();
        }
        if let Some(observer) = self.observer() {
            observer.reprioritized();
        }
    }
}

impl Interest {
    /// Leaves this interest with the node until it has finished.
    #[inline]
    pub(crate) fn detach(self) {
        let state = self.state.load();
        if state.phase() == Phase::Lazy || state.has(HAS_INPUTS | HOOKED) {
            self.demand(ESSENTIAL);
            self.start();
        }
        let detached = self.state.update(|state| {
            (!state.is_finished() && !state.has(DETACHED)).then(|| state.with(DETACHED | ESSENTIAL))
        });
        if detached.is_ok() {
            std::mem::forget(self);
        }
    }
}

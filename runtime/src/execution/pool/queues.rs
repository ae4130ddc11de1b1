//! Where queued tasks wait.
//!
//! Tasks of normal priority go to the deque of the worker that made them ready, and are stolen
//! from there. Other priorities, and tasks from other threads, go to one shared queue a priority.

use std::iter;

use crossbeam_deque::{Injector, Steal, Stealer, Worker};

use crate::execution::node::NodeRef;
use crate::priority::Priority;

/// A task, and the priority of the queue it was found in.
pub(super) type Entry = (NodeRef, Priority);

/// The right to be one of the pool's workers. It moves to a spare thread when its owner blocks.
pub(super) struct Slot {
    pub(super) index: usize,
    deque: Worker<NodeRef>,
}

pub(super) struct Queues {
    shared: [Injector<NodeRef>; Priority::ALL.len()],
    stealers: Box<[Stealer<NodeRef>]>,
}

fn settled(mut steal: impl FnMut() -> Steal<NodeRef>) -> Option<NodeRef> {
    iter::repeat_with(&mut steal).find(|steal| !steal.is_retry())?.success()
}

impl Queues {
    pub(super) fn new(workers: usize) -> (Self, Vec<Slot>) {
        let slots: Vec<_> =
            (0..workers).map(|index| Slot { index, deque: Worker::new_lifo() }).collect();
        let stealers = slots.iter().map(|slot| slot.deque.stealer()).collect();
        (Self { shared: Default::default(), stealers }, slots)
    }

    #[inline]
    pub(super) fn push(&self, task: NodeRef, slot: Option<&Slot>) {
        match (task.state.load().priority(), slot) {
            (Priority::Normal, Some(slot)) => slot.deque.push(task),
            (priority, _) => self.shared[priority as usize].push(task),
        }
    }

    pub(super) fn has_work(&self) -> bool {
        self.shared.iter().any(|queue| !queue.is_empty())
            || self.stealers.iter().any(|deque| !deque.is_empty())
    }

    pub(super) fn len(&self) -> usize {
        let shared = self.shared.iter().map(Injector::len);
        shared.chain(self.stealers.iter().map(Stealer::len)).sum()
    }

    /// Whether a task above normal priority is queued.
    #[inline]
    pub(super) fn has_pressing_work(&self) -> bool {
        self.shared[Priority::High as usize..].iter().any(|queue| !queue.is_empty())
    }

    /// The next task for a worker. With `fair`, tasks from outside come before its own.
    #[inline]
    pub(super) fn pop(&self, slot: &Slot, fair: bool) -> Option<Entry> {
        (self.pop_shared(Priority::Urgent))
            .or_else(|| self.pop_shared(Priority::High))
            .or_else(|| fair.then(|| self.pop_shared(Priority::Normal))?)
            .or_else(|| Some((slot.deque.pop().or_else(|| self.steal(slot))?, Priority::Normal)))
            .or_else(|| self.pop_shared(Priority::Low))
    }

    /// The next task for a thread without a slot.
    pub(super) fn pop_slotless(&self) -> Option<Entry> {
        Priority::ALL.into_iter().rev().find_map(|priority| self.pop_shared(priority))
    }

    #[inline]
    fn pop_shared(&self, priority: Priority) -> Option<Entry> {
        let queue = &self.shared[priority as usize];
        if queue.is_empty() {
            return None;
        }
        Some((settled(|| queue.steal())?, priority))
    }

    fn steal(&self, slot: &Slot) -> Option<NodeRef> {
        let shared = &self.shared[Priority::Normal as usize];
        if !shared.is_empty()
            && let Some(task) = settled(|| shared.steal_batch_and_pop(&slot.deque))
        {
            return Some(task);
        }
        let (before, after) = self.stealers.split_at(slot.index);
        (after[1..].iter().chain(before))
            .filter(|victim| !victim.is_empty())
            .find_map(|victim| settled(|| victim.steal_batch_and_pop(&slot.deque)))
    }
}

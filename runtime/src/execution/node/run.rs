//! From `Lazy` to `Running`: linking a node to its inputs, queueing it and calling its closure.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::demand::Lower;
use super::state::{ESSENTIAL, HAS_INPUTS, INPUT_FAILED, MAY_BLOCK, Phase, Snapshot};
use super::{Dependant, Inputs, Node, NodeRef, Outcome};
use crate::error::{Error, contain_panic};
use crate::execution::pool;
use crate::execution::span::Span;
use crate::priority::Priority;
use crate::sync::thread_local;

thread_local! {
    /// The node whose closure is innermost on this thread's stack.
    static CURRENT: Cell<Option<NonNull<Node>>> = const { Cell::new(None) };
}

/// The state of the task that is running on this thread.
#[inline]
pub(crate) fn current_state() -> Option<Snapshot> {
    with_current(|node| node.state.load())
}

/// The task that is running on this thread.
pub(crate) fn current_node() -> Option<NodeRef> {
    // The reference that `call` holds is borrowed for the clone.
    CURRENT.with(Cell::get).map(|node| NodeRef::clone(&ManuallyDrop::new(NodeRef(node))))
}

/// The trace record of the task that is running on this thread.
pub(crate) fn current_span() -> Option<Arc<Span>> {
    with_current(Node::span)?
}

#[inline]
fn with_current<R>(read: impl FnOnce(&Node) -> R) -> Option<R> {
    // SAFETY: `call` holds a reference to the node for as long as it is current.
    CURRENT.with(Cell::get).map(|node| read(unsafe { node.as_ref() }))
}

/// What became of an entry taken from a queue.
pub(crate) enum Popped {
    /// It ran, or it was stale.
    Done,
    /// Its priority has fallen since it was queued.
    Demoted(NodeRef),
}

impl NodeRef {
    /// Makes a lazy node needed.
    #[inline]
    pub(crate) fn start(&self) {
        if self.state.load().phase() == Phase::Lazy {
            self.clone().start_owned();
        }
    }

    pub(super) fn start_owned(self) {
        let mut lazy = Vec::new();
        self.link(&mut lazy);
        while let Some(node) = lazy.pop() {
            node.link(&mut lazy);
        }
    }

    /// Lists a lazy node with each of its inputs, and collects those that are lazy in turn.
    fn link(self, lazy: &mut Vec<Self>) {
        // This reference becomes the one that the blockers share. One extra blocker is held
        // meanwhile, so that no input can take it early.
        let links = self.links();
        let Some(state) = self.state.advance(Phase::Lazy, Phase::Waiting) else { return };
        let count = u32::try_from(links.inputs.len() + 1).expect("under 2³² inputs");
        self.blockers.store(count, Relaxed);
        let (mut unlisted, mut failed, mut lagging) = (1, false, false);
        for input in &links.inputs {
            let listed = input.add_dependant(Dependant(self.0));
            let theirs = input.state.load();
            if listed {
                lagging |= theirs.priority() < state.priority()
                    || state.only(ESSENTIAL) > theirs.only(ESSENTIAL);
                lazy.extend((theirs.phase() == Phase::Lazy).then(|| Self::clone(input)));
            } else {
                unlisted += 1;
                failed |= theirs.phase() != Phase::Ready;
            }
        }
        drop(links);
        if lagging {
            self.pass_demand_to_inputs(Lower::None);
        }
        if failed && self.state.give_up_waiting() {
            self.clone().enqueue();
        }
        if let Some(node) = Dependant(ManuallyDrop::new(self).0).unblock(unlisted)
            && node.state.advance(Phase::Waiting, Phase::Queued).is_some()
        {
            node.enqueue();
        }
    }

    /// Lists `dependant` unless this node has finished.
    #[inline]
    pub(super) fn add_dependant(&self, dependant: Dependant) -> bool {
        if self.state.load().is_finished() {
            return false;
        }
        let mut links = self.links();
        if !self.watch() {
            return false;
        }
        let list = &mut links.dependants;
        if list.len() == list.capacity() && list.len() >= 32 {
            prune(list);
        }
        list.push(dependant);
        true
    }

    /// Hands a `Queued` node to its scheduler.
    #[inline]
    pub(crate) fn enqueue(self) {
        self.note_queued();
        pool::enqueue(self);
    }

    #[inline]
    pub(crate) fn note_queued(&self) {
        if let Some(span) = self.span() {
            span.queue();
        }
    }

    /// Runs an entry from the queue for `level`, giving each dependant that it frees to `ready`.
    ///
    /// A change of priority leaves the old entry where it is, so entries can be stale.
    #[inline]
    pub(crate) fn run_popped(
        self,
        level: Priority,
        closing: bool,
        ready: &mut dyn FnMut(Self),
    ) -> Popped {
        let claim = self.state.update(|state| {
            (state.phase() == Phase::Queued && state.priority() >= level)
                .then(|| state.with_phase(Phase::Running))
        });
        match claim {
            Ok(state) if closing && !state.has(ESSENTIAL) => self.refuse(ready),
            Ok(state) => self.run(state, ready),
            Err(state) if state.phase() == Phase::Queued => return Popped::Demoted(self),
            Err(_) => {}
        }
        Popped::Done
    }

    /// Runs the node on this thread if it is queued.
    pub(crate) fn run_if_queued(&self) {
        if let Some(state) = self.state.advance(Phase::Queued, Phase::Running) {
            self.run(state, &mut Self::enqueue);
        }
    }

    /// Fails a queued node whose scheduler has no threads left.
    pub(crate) fn refuse_if_queued(&self, ready: &mut dyn FnMut(Self)) {
        if self.state.advance(Phase::Queued, Phase::Running).is_some() {
            self.refuse(ready);
        }
    }

    /// For the first claimant.
    fn refuse(&self, ready: &mut dyn FnMut(Self)) {
        self.drop_work();
        drop(self.take_inputs());
        self.settle(Outcome::Failed(Error::shut_down()), ready);
    }

    /// For the first claimant.
    #[inline]
    fn run(&self, state: Snapshot, ready: &mut dyn FnMut(Self)) {
        let mut inputs = Inputs::new();
        if state.has(HAS_INPUTS) {
            std::mem::swap(&mut inputs, &mut self.links().inputs);
        }
        // Looking at the inputs would wait for other cores, which the flag spares most tasks.
        let error = || inputs.iter().find_map(|input| input.error());
        let outcome = match state.has(INPUT_FAILED).then(error).flatten() {
            Some(error) => {
                self.drop_work();
                Outcome::Failed(error)
            }
            None => self.call(state, &inputs),
        };
        // First, so that whoever sees the result also sees what the inputs held set free.
        drop(inputs);
        self.settle(outcome, ready);
    }

    #[inline]
    fn call(&self, state: Snapshot, inputs: &Inputs) -> Outcome {
        let span = self.span().inspect(|span| span.start());
        let outer = CURRENT.with(|current| current.replace(Some(self.0)));
        // SAFETY: this is the first claim. A node is queued when its inputs have all finished or
        // one has failed, and none has failed.
        let call = || unsafe { (self.vtable.call)(self.0, inputs) };
        let call = || if state.has(MAY_BLOCK) { pool::may_block(call) } else { call() };
        let outcome = catch_unwind(AssertUnwindSafe(call));
        CURRENT.with(|current| current.set(outer));
        span.inspect(|span| span.end());
        outcome.unwrap_or_else(|payload| Outcome::Failed(Error::panicked(payload)))
    }

    /// For the first claimant.
    pub(super) fn drop_work(&self) {
        // SAFETY: this is the first claim, and the closure has not been called.
        contain_panic(|| unsafe { (self.vtable.drop_work)(self.0) });
    }
}

/// Forgets cancelled dependants, which would pile up on a node that stays pending for long.
#[cold]
fn prune(list: &mut SmallVec<[Dependant; 2]>) {
    for dependant in std::mem::take(list) {
        if dependant.node().state.load().phase() == Phase::Cancelled {
            // A cancelled node has let go of all user data, so freeing it runs no user code.
            drop(dependant.unblock(1));
        } else {
            list.push(dependant);
        }
    }
    // Leaves as much room as the scan cost.
    list.reserve(list.len());
}

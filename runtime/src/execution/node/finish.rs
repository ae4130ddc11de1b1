//! From `Running` to the end: publishing a result and telling those who wait for it.

use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::demand::Lower;
use super::refs::{ONE_INTEREST, ONE_REF};
use super::state::{ABANDONED, DETACHED, FORWARDED, OBSERVED, Phase, WATCHED};
use super::{Dependant, Interest, NodeRef};
use crate::error::{Error, ErrorKind, contain_panic};

/// How a claim ends.
pub(crate) enum Outcome {
    /// The value is at this address.
    Value(NonNull<()>),
    Failed(Error),
    Forward(Interest),
    Cancelled,
}

impl NodeRef {
    /// Ends the caller's claim. Each task that this frees goes to `ready`, already `Queued`.
    ///
    /// Forwards run no user code, so they resolve here and need no worker.
    #[inline]
    pub(super) fn settle(&self, outcome: Outcome, ready: &mut dyn FnMut(Self)) {
        let mut forwards = Vec::new();
        self.settle_one(outcome, ready, &mut forwards);
        while let Some(node) = forwards.pop() {
            node.settle_one(node.forwarded_outcome(), ready, &mut forwards);
        }
    }

    fn settle_one(&self, outcome: Outcome, ready: &mut dyn FnMut(Self), forwards: &mut Vec<Self>) {
        let (phase, value) = match outcome {
            Outcome::Value(value) => {
                // SAFETY: the claimant is the only writer, and nobody reads before `Ready`.
                self.value.with_mut(|slot| unsafe { *slot = value });
                (Phase::Ready, Some(value))
            }
            Outcome::Failed(error) => {
                self.links().rare().error = Some(error);
                (Phase::Failed, None)
            }
            Outcome::Forward(inner) => return self.forward(inner, ready, forwards),
            Outcome::Cancelled => (Phase::Cancelled, None),
        };
        let state = self.state.load();
        if state.has(DETACHED) && phase == Phase::Ready && self.end_unseen() {
            return;
        }
        if phase != Phase::Cancelled && state.has(OBSERVED) {
            return self.publish_observed(phase, value, ready, forwards);
        }
        self.publish(phase, ready, forwards);
    }

    #[inline]
    fn publish(&self, phase: Phase, ready: &mut dyn FnMut(Self), forwards: &mut Vec<Self>) {
        let before = self.state.finish(phase);
        if before.has(WATCHED) {
            self.notify(phase, ready, forwards);
        }
        if before.has(ABANDONED) {
            self.drop_result();
        } else if before.has(DETACHED) {
            self.end_detachment();
        }
    }

    /// Disposes of a detached node's value with no locked instruction, if only the claimant can
    /// reach the node.
    #[inline]
    fn end_unseen(&self) -> bool {
        // The claimant's reference, and the detachment's interest with its reference.
        if self.counts.load(Acquire) != ONE_INTEREST + 2 * ONE_REF {
            return false;
        }
        let state = self.state.load();
        if state.has(WATCHED | OBSERVED) {
            return false;
        }
        self.state.overwrite(state.with_phase(Phase::Ready));
        self.counts.store(ONE_REF, Relaxed);
        self.drop_result();
        true
    }

    #[inline(never)]
    fn publish_observed(
        &self,
        phase: Phase,
        value: Option<NonNull<()>>,
        ready: &mut dyn FnMut(Self),
        forwards: &mut Vec<Self>,
    ) {
        let Some(observer) = self.observer() else { return self.publish(phase, ready, forwards) };
        // Once it is published, the last handle may take the error with it.
        let error = value.is_none().then(|| self.links().rare().error.clone()).flatten();
        contain_panic(|| observer.finishing(self, value));
        self.publish(phase, ready, forwards);
        contain_panic(move || observer.finished(error.as_ref()));
    }

    #[inline]
    fn end_detachment(&self) {
        if let Some(error) = self.error().filter(|error| error.kind() == ErrorKind::Failed) {
            contain_panic(|| log::warn!("detached work failed: {error}"));
        }
        // The unit of interest that `detach` left with the node.
        drop(Interest(ManuallyDrop::new(Self(self.0))));
    }

    fn notify(&self, phase: Phase, ready: &mut dyn FnMut(Self), forwards: &mut Vec<Self>) {
        let mut links = self.links();
        let dependants = mem::take(&mut links.dependants);
        let wakers = links.rare.as_mut().map(|rare| mem::take(&mut rare.wakers));
        drop(links);
        for dependant in dependants {
            // One failed input settles the matter, however long the others take.
            if phase == Phase::Failed && dependant.node().state.give_up_waiting() {
                ready(dependant.to_ref());
            }
            let Some(node) = dependant.unblock(1) else { continue };
            if node.state.advance(Phase::Waiting, Phase::Queued).is_some() {
                ready(node);
            } else if node.state.advance(Phase::Forwarding, Phase::Running).is_some() {
                forwards.push(node);
            }
        }
        for (_, waker) in wakers.into_iter().flatten() {
            contain_panic(|| waker.wake());
        }
    }

    /// Gives up the claim until `inner` has finished.
    fn forward(&self, inner: Interest, ready: &mut dyn FnMut(Self), forwards: &mut Vec<Self>) {
        if *inner == *self {
            let error = Error::new("a handle was asked to wait for itself");
            self.settle_one(Outcome::Failed(error), ready, forwards);
            return drop(inner);
        }
        if let Some((span, inner)) = self.span().zip(inner.span()) {
            span.forward_to(&inner);
        }
        let target = Self::clone(&inner);
        self.links().inputs.push(inner);
        self.blockers.store(1, Relaxed);
        let released = self.state.update(|state| {
            (!state.has(ABANDONED)).then(|| state.with(FORWARDED).with_phase(Phase::Forwarding))
        });
        if released.is_err() {
            drop(self.take_inputs());
            return self.settle_one(Outcome::Cancelled, ready, forwards);
        }
        let shared = ManuallyDrop::new(self.clone());
        if target.add_dependant(Dependant(self.0)) {
            self.pass_demand_to_inputs(Lower::Unchosen);
            target.start();
        } else {
            let node = ManuallyDrop::into_inner(shared);
            if node.state.advance(Phase::Forwarding, Phase::Running).is_some() {
                forwards.push(node);
            }
        }
    }

    /// The result of the finished node that this claimed one forwards to.
    fn forwarded_outcome(&self) -> Outcome {
        let inner = Self::clone(&self.links().inputs[0]);
        match inner.value() {
            Some(value) => Outcome::Value(value),
            None => Outcome::Failed(inner.error().expect("a wanted node is never cancelled")),
        }
    }
}

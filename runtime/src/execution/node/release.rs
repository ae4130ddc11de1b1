//! What happens when interest ends: cancelling, or dropping the value.
//!
//! Either can end interest in other nodes, through inputs, closures and values. Past a fixed depth
//! those are put off until the outermost call, so that a chain of any length fits on the stack.

use std::cell::{Cell, RefCell};
use std::mem::{self, ManuallyDrop};

use super::state::{ABANDONED, FORWARDED, OBSERVED, Phase};
use super::{NodeRef, Outcome};
use crate::error::contain_panic;
use crate::sync::thread_local;

const DEEPEST: u32 = 24;

// Neither has a destructor, so handles can be dropped by other thread-local destructors.
thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}
thread_local! {
    /// Empty and unallocated whenever `DEPTH` is zero.
    static PUT_OFF: RefCell<ManuallyDrop<Vec<NodeRef>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

impl NodeRef {
    /// Called once, with the memory reference that interest held.
    pub(super) fn abandon(self) {
        let depth = DEPTH.with(Cell::get);
        if depth == DEEPEST {
            return PUT_OFF.with(|nodes| nodes.borrow_mut().push(self));
        }
        DEPTH.with(|cell| cell.set(depth + 1));
        self.abandon_now();
        while depth == 0 && PUT_OFF.with(|nodes| !nodes.borrow().is_empty()) {
            let nodes = PUT_OFF.with(|nodes| mem::take(&mut **nodes.borrow_mut()));
            nodes.into_iter().for_each(Self::abandon_now);
        }
        DEPTH.with(|cell| cell.set(depth));
    }

    #[inline]
    fn abandon_now(self) {
        let (Ok(before) | Err(before)) = self.state.update(|state| {
            (!state.is_finished()).then(|| state.with(ABANDONED).with_phase(Phase::Running))
        });
        if before.has(OBSERVED) {
            self.tell_abandoned();
        }
        match before.phase() {
            // Whoever has the claim will see the flag, and drop the result.
            Phase::Running => {}
            Phase::Ready | Phase::Failed | Phase::Cancelled => self.drop_result(),
            Phase::Lazy | Phase::Waiting | Phase::Queued | Phase::Forwarding => {
                if before.phase() != Phase::Forwarding {
                    self.drop_work();
                }
                drop(self.take_inputs());
                self.settle(Outcome::Cancelled, &mut Self::enqueue);
            }
        }
    }

    fn tell_abandoned(&self) {
        let observer = self.links().rare().observer.take();
        contain_panic(|| observer.into_iter().for_each(|observer| observer.abandoned(self)));
    }

    /// Called once, by whichever of finishing and abandoning came second.
    #[inline]
    pub(super) fn drop_result(&self) {
        let state = self.state.load();
        if state.has(FORWARDED) {
            drop(self.take_inputs());
        } else if state.phase() == Phase::Ready {
            // SAFETY: the node holds its own value, and without interest nobody can reach it.
            let drop_value = |_| contain_panic(|| unsafe { (self.vtable.drop_value)(self.0) });
            self.value.with_mut(drop_value);
        }
        if state.phase() == Phase::Failed {
            let error = self.links().rare().error.take();
            contain_panic(|| drop(error));
        }
    }
}

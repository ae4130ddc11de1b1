//! The typed part of a node: its closure and its value.

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;
use std::sync::Arc;

use super::refs::{ONE_INTEREST, ONE_REF};
use super::state::{
    ESSENTIAL, HAS_INPUTS, HOOKED, INPUT_FAILED, OBSERVED, Phase, Snapshot, State, TRACED,
};
use super::{Inputs, Interest, Links, Node, NodeRef, Observer, Outcome, current_state};
use crate::error::Error;
use crate::execution::blocks;
use crate::execution::pool::PoolId;
use crate::execution::span::Span;
use crate::priority::Priority;
use crate::sync::{self, AtomicU32, AtomicU64, Mutex};

/// `repr(C)` puts the node first, and the value at an offset that does not depend on `F`.
#[repr(C)]
struct Cell<T, F> {
    node: Node,
    /// Holds a value from `Ready` until interest ends, unless the node is `FORWARDED`.
    value: UnsafeCell<MaybeUninit<T>>,
    /// Holds the closure until the node is first claimed.
    work: UnsafeCell<ManuallyDrop<F>>,
}

/// What a node's closure, or its promise, comes back with.
pub(crate) enum Step<T> {
    Value(T),
    Failed(Error),
    /// Take the result of this node, whose value must be a `T` too.
    Forward(Interest),
}

/// Each function takes the node that the table was made for.
pub(super) struct Vtable {
    /// Consumes the closure. For the first claimant only, once all inputs are ready.
    pub(super) call: unsafe fn(NonNull<Node>, &[Interest]) -> Outcome,
    /// Consumes the closure. For the first claimant only.
    pub(super) drop_work: unsafe fn(NonNull<Node>),
    /// For a node that holds a value which nobody can reach any more.
    pub(super) drop_value: unsafe fn(NonNull<Node>),
    /// For the last reference.
    pub(super) free: unsafe fn(NonNull<Node>),
}

impl<T, F: FnOnce(&[Interest]) -> Step<T>> Cell<T, F> {
    const VTABLE: Vtable = Vtable {
        call: |node, inputs| {
            // SAFETY: the caller is the first claimant.
            let step = unsafe { Self::take_work(node) }(inputs);
            // SAFETY: the claim still holds, and this node's value is a `T`.
            unsafe { store(node, step) }
        },
        // SAFETY: the caller is the first claimant.
        drop_work: |node| drop(unsafe { Self::take_work(node) }),
        // SAFETY: the caller vouches that the value is there and out of reach.
        drop_value: |node| unsafe { value_slot::<T>(node).drop_in_place() },
        free: |node| {
            let cell = node.cast::<Self>();
            // SAFETY: no reference is left.
            unsafe { cell.drop_in_place() };
            // SAFETY: it was allocated as a `Self`.
            unsafe { blocks::free(cell) }
        },
    };

    /// # Safety
    /// `node` is a `Self`, and the caller is its first claimant.
    unsafe fn take_work(node: NonNull<Node>) -> F {
        // SAFETY: the caller vouches for the type, and holds a reference.
        let work = unsafe { node.cast::<Self>().as_ref() }.work.get();
        // SAFETY: only the first claimant reads it, and only once.
        ManuallyDrop::into_inner(unsafe { work.read() })
    }
}

/// The address of the value, if `node` was made for a `T`.
fn value_slot<T>(node: NonNull<Node>) -> *mut T {
    node.as_ptr().wrapping_byte_add(std::mem::offset_of!(Cell<T, ()>, value)).cast()
}

/// # Safety
/// `node` was made for a `T`, holds none, and is claimed by the caller.
#[inline]
unsafe fn store<T>(node: NonNull<Node>, step: Step<T>) -> Outcome {
    match step {
        Step::Value(value) => {
            let slot = value_slot::<T>(node);
            // SAFETY: the claimant owns the slot.
            unsafe { slot.write(value) };
            // SAFETY: it points into an allocation.
            Outcome::Value(unsafe { NonNull::new_unchecked(slot.cast()) })
        }
        Step::Failed(error) => Outcome::Failed(error),
        Step::Forward(inner) => Outcome::Forward(inner),
    }
}

/// Everything about a new node but its closure. Making the node empties it.
#[derive(Default)]
pub(crate) struct NodeDesc {
    pub(crate) pool: Option<PoolId>,
    pub(crate) inputs: Inputs,
    /// Without one, the node takes after its inputs.
    pub(crate) priority: Option<Priority>,
    pub(crate) flags: u32,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) span: Option<Arc<Span>>,
}

impl NodeDesc {
    /// A task that runs once its inputs are ready. If they are now, it goes to `enqueue`.
    #[inline]
    pub(crate) fn spawn<T, F>(&mut self, work: F, enqueue: impl FnOnce(NodeRef)) -> Interest
    where
        T: Send + Sync + 'static,
        F: FnOnce(&[Interest]) -> Step<T> + Send + 'static,
    {
        let runnable = self.inputs.iter().all(|input| input.state.load().is_finished());
        let phase = if runnable { Phase::Queued } else { Phase::Lazy };
        let (interest, node) = self.allocate_shared(phase, work);
        if runnable {
            enqueue(node);
        } else {
            node.start_owned();
        }
        interest
    }

    /// A task that does nothing until it is started.
    pub(crate) fn lazy<T, F>(&mut self, work: F) -> Interest
    where
        T: Send + Sync + 'static,
        F: FnOnce(&[Interest]) -> Step<T> + Send + 'static,
    {
        Interest(ManuallyDrop::new(NodeRef(self.allocate(Phase::Lazy, 1, work))))
    }

    /// A node with no closure, and the claim with which to [`complete`](NodeRef::complete) it.
    pub(crate) fn promise<T: Send + Sync + 'static>(&mut self) -> (Interest, NodeRef) {
        self.allocate_shared(Phase::Running, |_| -> Step<T> { unreachable!("born claimed") })
    }

    #[inline]
    fn allocate_shared<T, F>(&mut self, phase: Phase, work: F) -> (Interest, NodeRef)
    where
        F: FnOnce(&[Interest]) -> Step<T>,
    {
        let node = self.allocate(phase, 2, work);
        (Interest(ManuallyDrop::new(NodeRef(node))), NodeRef(node))
    }

    #[inline]
    fn allocate<T, F>(&mut self, phase: Phase, refs: u64, work: F) -> NonNull<Node>
    where
        F: FnOnce(&[Interest]) -> Step<T>,
    {
        let state = self.first_state(phase);
        let cell = blocks::allocate::<Cell<T, F>>();
        let new = Cell {
            node: Node {
                state: State::new(state),
                blockers: AtomicU32::new(0),
                counts: AtomicU64::new(ONE_INTEREST + refs * ONE_REF),
                value: sync::UnsafeCell::new(NonNull::dangling()),
                vtable: &Cell::<T, F>::VTABLE,
                pool: self.pool,
                lock: Mutex::new(()),
                links: sync::UnsafeCell::new(Links::default()),
            },
            value: UnsafeCell::new(MaybeUninit::uninit()),
            work: UnsafeCell::new(ManuallyDrop::new(work)),
        };
        // SAFETY: the memory is for this type, and is ours alone.
        unsafe { cell.write(new) };
        // Filled in place, since moving the lists through the stack costs as much as all the rest.
        if state.has(HAS_INPUTS | OBSERVED | TRACED) {
            // SAFETY: it was just written.
            let node = unsafe { &cell.as_ref().node };
            // SAFETY: no other thread knows of the node yet.
            node.links.with_mut(|links| self.move_into(unsafe { &mut *links }));
        }
        cell.cast()
    }

    #[inline]
    fn move_into(&mut self, links: &mut Links) {
        if !self.inputs.is_empty() {
            std::mem::swap(&mut links.inputs, &mut self.inputs);
        }
        if self.observer.is_some() || self.span.is_some() {
            links.rare().observer = self.observer.take();
            links.rare().span = self.span.take();
        }
    }

    #[inline]
    fn first_state(&self, phase: Phase) -> Snapshot {
        let mut state = Snapshot::new(phase).with(self.flags);
        state = state.with(current_state().map_or(0, |creator| creator.only(ESSENTIAL)));
        // It cannot run before its least urgent pending input, and taking more would raise that one.
        let (mut pending, mut finished) = (None, None);
        for input in self.inputs.iter().map(|input| input.state.load()) {
            state = state.with(HAS_INPUTS);
            if input.phase() == Phase::Failed {
                state = state.with(INPUT_FAILED);
            }
            if input.is_finished() {
                finished = finished.max(Some(input.priority()));
            } else {
                pending = Some(input.priority().min(pending.unwrap_or(Priority::Urgent)));
                state = state.with(input.only(HOOKED));
            }
        }
        if self.observer.is_some() {
            state = state.with(OBSERVED);
        }
        if self.span.is_some() {
            state = state.with(TRACED);
        }
        match self.priority {
            Some(chosen) => state.with_priority(chosen).with_chosen_priority(chosen),
            None => state.with_priority(pending.or(finished).unwrap_or_default()),
        }
    }
}

impl NodeRef {
    /// Finishes a node that [`NodeDesc::promise`] made. Dependants are queued, not run.
    ///
    /// # Safety
    /// This is the claim that `promise::<T>` returned.
    pub(crate) unsafe fn complete<T>(self, step: Step<T>) {
        // SAFETY: the claim is the caller's, and is used up here.
        let outcome = unsafe { store(self.0, step) };
        self.settle(outcome, &mut NodeRef::enqueue);
    }
}

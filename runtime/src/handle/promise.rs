//! The producing end of a handle that no task computes.

use std::fmt;
use std::marker::PhantomData;

use super::Handle;
use super::task::fallible;
use crate::error::{BoxError, Error, ErrorKind};
use crate::execution::node::state::AWAITED;
use crate::execution::node::{NodeDesc, NodeRef, Step};
use crate::priority::Priority;

/// Completes a [`Handle`] from any thread. Made by [`Scheduler::promise`](crate::Scheduler::promise).
///
/// Completing it only queues the dependants and wakes the waiters, so it suits a driver's callback.
/// Dropping it fails the handle with [`ErrorKind::BrokenPromise`].
///
/// ```
/// # let scheduler = kelson_runtime::Scheduler::new();
/// let (promise, reply) = scheduler.promise();
/// std::thread::spawn(|| promise.resolve("pong"));
/// assert_eq!(*reply.wait()?, "pong");
/// # Ok::<(), kelson_runtime::Error>(())
/// ```
#[must_use = "dropping a promise fails its handle"]
pub struct Promise<T> {
    /// The claim on a node made for a `T`. `None` once it has been used.
    claim: Option<NodeRef>,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Send + Sync + 'static> Promise<T> {
    pub(crate) fn new(mut desc: NodeDesc) -> (Self, Handle<T>) {
        let (interest, claim) = desc.promise::<T>();
        // SAFETY: the node was just made for a `T`.
        (Self { claim: Some(claim), value: PhantomData }, unsafe { Handle::from_node(interest) })
    }
}

impl<T> Promise<T> {
    /// Gives the handle its value. If no handle is left, the value is dropped here.
    pub fn resolve(self, value: T) {
        self.finish(Step::Value(value));
    }

    /// Fails the handle.
    pub fn fail(self, error: impl Into<BoxError>) {
        self.finish(Step::Failed(Error::new(error)));
    }

    /// Resolves or fails the handle.
    pub fn complete(self, result: Result<T, impl Into<BoxError>>) {
        self.finish(fallible(result));
    }

    /// Makes the result of `source` the handle's. Priority and cancellation pass on to `source`.
    pub fn forward(self, source: Handle<T>) {
        self.finish(Step::Forward(source.into_node()));
    }

    /// Whether any handle is left. Once false it stays false.
    pub fn is_wanted(&self) -> bool {
        self.node().is_wanted()
    }

    /// Whether some thread has waited for the handle or for one that depends on it.
    pub fn is_awaited(&self) -> bool {
        self.node().state.load().has(AWAITED)
    }

    /// The handle's priority in effect.
    pub fn priority(&self) -> Priority {
        self.node().state.load().priority()
    }

    fn node(&self) -> &NodeRef {
        self.claim.as_ref().expect("only finishing takes the claim")
    }

    /// A `Step::Forward` must be to a handle of `T`.
    pub(crate) fn finish(mut self, step: Step<T>) {
        self.finish_with(|| step);
    }

    fn finish_with(&mut self, step: impl FnOnce() -> Step<T>) {
        if let Some(claim) = self.claim.take() {
            // SAFETY: this is the claim that `promise::<T>` returned.
            unsafe { claim.complete(step()) }
        }
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        let message = "the promise was dropped without being completed";
        self.finish_with(|| Step::Failed(Error::of_kind(ErrorKind::BrokenPromise, message)));
    }
}

impl<T> fmt::Debug for Promise<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Promise").field("wanted", &self.is_wanted()).finish()
    }
}

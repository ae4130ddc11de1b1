//! The typed face of a node.

mod combine;
mod future;
mod promise;
mod ready;
mod task;
mod weak;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::time::{Duration, Instant};

pub use self::future::HandleFuture;
pub use self::promise::Promise;
pub use self::ready::Ready;
pub use self::task::{TaskBuilder, is_wanted};
pub use self::weak::WeakHandle;
use crate::error::{BoxError, Error};
use crate::execution::blocking;
use crate::execution::node::state::Phase;
use crate::execution::node::{Interest, NodeDesc};
use crate::priority::Priority;

/// How many forwards a status follows. They may form a cycle.
const LONGEST_CHAIN: usize = 64;

/// A shared value that may not exist yet: a task, a lazy value, a promise or a cache entry.
///
/// A handle is one pointer, and clones share the result. Holding one says that the result is
/// wanted: dropping the last cancels work that has not started, or else drops the value.
///
/// Handles are equal when they are clones of one another.
///
/// ```
/// # let scheduler = kelson_runtime::Scheduler::new();
/// let text = scheduler.spawn(|| "42");
/// let number = text.try_map(|text| text.parse::<u32>());
///
/// let for_this_frame = number.try_get().unwrap_or(&0); // never blocks
/// assert_eq!(*number.wait()?, 42);
/// # Ok::<(), kelson_runtime::Error>(())
/// ```
#[must_use = "dropping the last handle cancels the work; call `detach` to let it run"]
pub struct Handle<T> {
    /// The node's value is a `T`, and `T` is `Send + Sync`.
    node: Interest,
    /// Invariant, since a promise writes what a handle reads.
    value: PhantomData<fn(T) -> T>,
}

/// How far the work behind a [`Handle`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// A lazy value that nobody has needed yet.
    Lazy,
    /// Waiting for other handles, such as a request for a [`Permit`](crate::Permit).
    Waiting,
    /// Waiting for a worker.
    Queued,
    /// Running, or promised.
    Running,
    /// The value is there.
    Ready,
    /// The error is there.
    Failed,
}

impl<T: Send + Sync + 'static> Handle<T> {
    /// A handle that already has its value.
    ///
    /// It belongs to no scheduler, so [`map`](Self::map) and its kin call their closures at once.
    pub fn ready(value: T) -> Self {
        let (promise, handle) = Promise::new(NodeDesc::default());
        promise.resolve(value);
        handle
    }

    /// A handle that has already failed.
    pub fn failed(error: impl Into<BoxError>) -> Self {
        let (promise, handle) = Promise::new(NodeDesc::default());
        promise.fail(error);
        handle
    }
}

impl<T> Handle<T> {
    /// # Safety
    /// The node's value is a `T`.
    #[inline]
    pub(crate) unsafe fn from_node(node: Interest) -> Self {
        Self { node, value: PhantomData }
    }

    #[inline]
    pub(crate) fn node(&self) -> &Interest {
        &self.node
    }

    #[inline]
    pub(crate) fn into_node(self) -> Interest {
        self.node
    }

    /// The value, if it is ready. One atomic load, which never starts lazy work.
    #[inline]
    pub fn try_get(&self) -> Option<&T> {
        // SAFETY: the value is a `T`, and lives as long as this interest.
        self.node.value().map(|value| unsafe { value.cast().as_ref() })
    }

    /// The error, if the work has failed.
    #[inline]
    pub fn error(&self) -> Option<Error> {
        self.node.error()
    }

    /// The value or the error, or `None` while there is neither. Never starts lazy work.
    #[inline]
    pub fn try_result(&self) -> Option<Result<&T, Error>> {
        self.try_get().map(Ok).or_else(|| self.error().map(Err))
    }

    /// Whether the value is there. One atomic load, which never starts lazy work.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.node.state.load().phase() == Phase::Ready
    }

    /// Whether the value or an error is there. One atomic load, which never starts lazy work.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.node.state.load().is_finished()
    }

    /// How far the work has come. Never starts lazy work.
    ///
    /// A handle that takes the result of another, as a cache entry or a [`then`](Self::then) does,
    /// gives the status of that one.
    pub fn status(&self) -> Status {
        match self.node.state.load().phase() {
            Phase::Lazy => Status::Lazy,
            Phase::Waiting => Status::Waiting,
            Phase::Queued => Status::Queued,
            Phase::Running => Status::Running,
            Phase::Forwarding => self.forwarded_status(),
            Phase::Ready => Status::Ready,
            Phase::Failed | Phase::Cancelled => Status::Failed,
        }
    }

    fn forwarded_status(&self) -> Status {
        let chain = std::iter::successors(self.node.forwards_to(), |node| node.forwards_to());
        let mut phases = chain.take(LONGEST_CHAIN).map(|node| node.state.load().phase());
        match phases.find(|phase| *phase != Phase::Forwarding) {
            None | Some(Phase::Lazy | Phase::Waiting | Phase::Forwarding) => Status::Waiting,
            Some(Phase::Queued) => Status::Queued,
            // A result is on its way along the chain.
            Some(Phase::Running | Phase::Ready | Phase::Failed | Phase::Cancelled) => {
                Status::Running
            }
        }
    }

    /// Blocks until the work has finished, starting it if it is lazy.
    ///
    /// This is safe inside a task, even with one worker: the worker runs the awaited task itself,
    /// or a spare thread takes over from it. [`map`](Self::map) and [`then`](Self::then) are
    /// cheaper, since they hold no thread.
    ///
    /// # Errors
    /// The work's error. Inside a task, also [`ShutDown`](crate::ErrorKind::ShutDown) if that
    /// task's scheduler shuts down meanwhile.
    #[inline]
    #[track_caller]
    pub fn wait(&self) -> Result<&T, Error> {
        match self.try_get() {
            Some(value) => Ok(value),
            None => self.wait_until(None),
        }
    }

    /// As [`wait`](Self::wait), but for at most `timeout`. It never runs the task on this thread.
    ///
    /// # Errors
    /// As for `wait`, and [`TimedOut`](crate::ErrorKind::TimedOut).
    #[track_caller]
    pub fn wait_timeout(&self, timeout: Duration) -> Result<&T, Error> {
        self.wait_until(Instant::now().checked_add(timeout))
    }

    #[track_caller]
    fn wait_until(&self, deadline: Option<Instant>) -> Result<&T, Error> {
        if !self.is_finished() {
            if deadline.is_none_or(|deadline| deadline > Instant::now()) {
                blocking::report_blocking();
            }
            blocking::wait(&self.node, deadline)?;
        }
        self.try_result().expect("a wanted node is never cancelled")
    }

    /// Starts lazy work without waiting for it. Does nothing to any other handle.
    pub fn start(&self) {
        self.node.start();
    }

    /// Lets the work run to its end with no handle to it, even through a shutdown.
    ///
    /// If it returns an error, that is logged as a warning.
    #[inline]
    pub fn detach(self) {
        self.node.detach();
    }

    /// The priority in effect, which is at least that of anything waiting for this handle.
    pub fn priority(&self) -> Priority {
        self.node.state.load().priority()
    }

    /// Changes the priority of this work and of all that it waits for. Clones share one setting.
    ///
    /// Work is never lowered below what its other dependants and its other holders ask for.
    pub fn set_priority(&self, priority: Priority) {
        self.node.set_priority(priority);
    }

    /// [`set_priority`](Self::set_priority), for use in a chain of calls.
    pub fn with_priority(self, priority: Priority) -> Self {
        self.set_priority(priority);
        self
    }
}

impl<T> Clone for Handle<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { node: self.node.clone(), value: PhantomData }
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

impl<T> Eq for Handle<T> {}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.node.hash(hasher);
    }
}

impl<T: fmt::Debug> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = f.debug_tuple("Handle");
        match self.try_result() {
            Some(result) => tuple.field(&result).finish(),
            None => tuple.field(&self.status()).finish(),
        }
    }
}

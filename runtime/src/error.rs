//! The error of a failed handle.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// What a task may fail with: any error type, a string, or an `anyhow::Error` converts into it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a handle has no value. Every waiter and every dependant gets a clone.
///
/// A task's own error shows through: it gives the message and the `source`, and
/// [`downcast_ref`](Self::downcast_ref) returns it.
///
/// ```
/// # use kelson_runtime::{ErrorKind, Scheduler};
/// # let scheduler = Scheduler::new();
/// let error = scheduler.try_spawn(|| "x".parse::<u32>()).map(|n| n + 1).wait().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Failed);
/// assert!(error.downcast_ref::<std::num::ParseIntError>().is_some());
/// ```
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    kind: ErrorKind,
    cause: BoxError,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The work returned an error of its own.
    Failed,
    /// The work panicked.
    Panicked,
    /// The promise was dropped without being completed.
    BrokenPromise,
    /// The scheduler shut down first.
    ShutDown,
    /// A wait ran out of time. The work itself goes on.
    TimedOut,
}

impl Error {
    /// Wraps an error of the user's. An [`Error`] is passed through, so that `?` keeps its kind.
    pub fn new(error: impl Into<BoxError>) -> Self {
        match error.into().downcast::<Self>() {
            Ok(error) => *error,
            Err(cause) => Self::of_kind(ErrorKind::Failed, cause),
        }
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The first error of type `E` among the task's own error and that error's sources.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        let first: &(dyn std::error::Error + 'static) = &*self.0.cause;
        std::iter::successors(Some(first), |error| error.source()).find_map(|error| {
            error.downcast_ref().or_else(|| error.downcast_ref::<Self>()?.downcast_ref())
        })
    }

    pub(crate) fn of_kind(kind: ErrorKind, cause: impl Into<BoxError>) -> Self {
        Self(Arc::new(Inner { kind, cause: cause.into() }))
    }

    pub(crate) fn shut_down() -> Self {
        Self::of_kind(ErrorKind::ShutDown, "the scheduler shut down before the work was done")
    }

    pub(crate) fn timed_out() -> Self {
        Self::of_kind(ErrorKind::TimedOut, "the wait timed out")
    }

    pub(crate) fn panicked(payload: Box<dyn Any + Send>) -> Self {
        let message = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("no message");
        let error = Self::of_kind(ErrorKind::Panicked, format!("the task panicked: {message}"));
        contain_panic(|| drop(payload));
        error
    }
}

/// Runs user code that has no handle to fail: a destructor, a waker or a hook.
///
/// The panic hook has already reported the panic, and unwinding further would strand waiters.
#[inline]
pub(crate) fn contain_panic(code: impl FnOnce()) {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    if let Err(payload) = catch_unwind(AssertUnwindSafe(code)) {
        // Dropping the payload is user code too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.cause.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({:?})", self.0.kind, self.0.cause)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}

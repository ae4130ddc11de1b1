//! Work that follows one handle.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Handle;
use super::Promise;
use super::task::{TaskBuilder, fallible};
use crate::error::{BoxError, Error};
use crate::execution::node::state::HOOKED;
use crate::execution::node::{Interest, NodeDesc, Step};

/// Each of these runs its closure on a worker once this handle is ready, and holds no thread until
/// then. If this handle fails, the closure is dropped and the new handle has the same error.
///
/// The new handle starts with this one's priority. It starts this one if it is lazy, and keeps it
/// alive until the closure has returned.
impl<T: Send + Sync + 'static> Handle<T> {
    /// A handle to `work`'s result.
    #[inline]
    pub fn map<U>(&self, work: impl FnOnce(&T) -> U + Send + 'static) -> Handle<U>
    where
        U: Send + Sync + 'static,
    {
        self.follow("map", 0, |value| Step::Value(work(value)))
    }

    /// As [`map`](Self::map), for work that can fail.
    pub fn try_map<U, E>(&self, work: impl FnOnce(&T) -> Result<U, E> + Send + 'static) -> Handle<U>
    where
        U: Send + Sync + 'static,
        E: Into<BoxError>,
    {
        self.follow("map", 0, |value| fallible(work(value)))
    }

    /// A handle to the result of the handle that `work` returns. The value is shared, not copied.
    pub fn then<U>(&self, work: impl FnOnce(&T) -> Handle<U> + Send + 'static) -> Handle<U>
    where
        U: Send + Sync + 'static,
    {
        self.follow("then", HOOKED, |value| Step::Forward(work(value).node))
    }

    /// As [`then`](Self::then), for work that can fail before it has a handle to return.
    pub fn try_then<U, E>(
        &self,
        work: impl FnOnce(&T) -> Result<Handle<U>, E> + Send + 'static,
    ) -> Handle<U>
    where
        U: Send + Sync + 'static,
        E: Into<BoxError>,
    {
        self.follow("then", HOOKED, |value| match work(value) {
            Ok(inner) => Step::Forward(inner.node),
            Err(error) => Step::Failed(Error::new(error)),
        })
    }

    /// A `Step::Forward` from `work` must be to a handle of `U`.
    #[inline]
    fn follow<U: Send + Sync + 'static>(
        &self,
        name: &'static str,
        flags: u32,
        work: impl FnOnce(&T) -> Step<U> + Send + 'static,
    ) -> Handle<U> {
        let Some(pool) = self.node.pool else { return self.follow_now(work) };
        let task = TaskBuilder::new(pool, None).name(name).flags(flags).after(self);
        task.spawn_step(|inputs: &[Interest]| {
            let value = inputs[0].value().expect("a task runs when its inputs are ready");
            // SAFETY: the only input is this handle, and it outlives the call.
            work(unsafe { value.cast().as_ref() })
        })
    }

    /// For a handle that was born finished, and so has no workers.
    fn follow_now<U: Send + Sync + 'static>(&self, work: impl FnOnce(&T) -> Step<U>) -> Handle<U> {
        let step = self.wait().and_then(|value| {
            catch_unwind(AssertUnwindSafe(|| work(value))).map_err(Error::panicked)
        });
        match step.unwrap_or_else(Step::Failed) {
            // SAFETY: `follow` forwards only to handles of `U`.
            Step::Forward(inner) => unsafe { Handle::from_node(inner) },
            step => {
                let (promise, handle) = Promise::new(NodeDesc::default());
                promise.finish(step);
                handle
            }
        }
    }
}

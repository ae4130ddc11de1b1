//! Making handles with a name, a priority or dependencies.

use std::any::TypeId;
use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Handle, Promise};
use crate::error::{BoxError, Error};
use crate::execution::node::state::{ABANDONED, ESSENTIAL, HOOKED, MAY_BLOCK};
use crate::execution::node::{Interest, NodeDesc, NodeRef, Observer, Step, current_state};
use crate::execution::pool::{self, Pool, PoolId};
use crate::execution::profilers;
use crate::priority::Priority;

/// Whether the task running on this thread should go on. Long tasks ask between steps.
///
/// False once its last handle is dropped, or once its scheduler is shutting down unless detached
/// work needs it. True outside any task, and in the tasks of a [`scope`](crate::Scheduler::scope).
///
/// ```
/// # let scheduler = kelson_runtime::Scheduler::new();
/// let search = scheduler.spawn(|| (0..u64::MAX).take_while(|_| kelson_runtime::is_wanted()).count());
/// drop(search); // It stops, if it had started.
/// ```
pub fn is_wanted() -> bool {
    let closing = || pool::current_pool().is_some_and(|pool| pool.is_closing());
    current_state().is_none_or(|task| !task.has(ABANDONED) && (task.has(ESSENTIAL) || !closing()))
}

#[inline]
pub(crate) fn fallible<T>(result: Result<T, impl Into<BoxError>>) -> Step<T> {
    result.map_or_else(|error| Step::Failed(Error::new(error)), Step::Value)
}

/// The options of one task or promise. Made by [`Scheduler::task`](crate::Scheduler::task).
///
/// ```
/// # use kelson_runtime::{Priority, Scheduler};
/// # let scheduler = Scheduler::new();
/// let cull = scheduler.task().name("cull").spawn(|| ());
/// let draw = scheduler.task().name("draw").priority(Priority::High).after(&cull).spawn(|| ());
/// # draw.wait().unwrap();
/// ```
#[must_use = "nothing happens until the task is spawned"]
pub struct TaskBuilder<'a> {
    /// Saves looking it up, where the caller has it at hand.
    pool: Option<&'a Arc<Pool>>,
    name: &'static str,
    /// Only while something would show it.
    detail: Option<Box<str>>,
    desc: NodeDesc,
}

impl<'a> TaskBuilder<'a> {
    #[inline]
    pub(crate) fn new(id: PoolId, pool: Option<&'a Arc<Pool>>) -> Self {
        Self {
            pool,
            name: "task",
            detail: None,
            desc: NodeDesc { pool: Some(id), ..NodeDesc::default() },
        }
    }

    /// The name that traces show.
    #[inline]
    pub fn name(mut self, name: &'static str) -> Self {
        self.name = name;
        self
    }

    /// What traces show beside the name, such as the file that the task reads. It is turned into text
    /// only while something is recording.
    #[inline]
    pub fn detail(mut self, detail: impl fmt::Display) -> Self {
        if pool::any_probes() || profilers::wants_details() {
            self.detail = Some(detail.to_string().into());
        }
        self
    }

    /// The default is that of the least urgent unfinished dependency; with none unfinished, that
    /// of the most urgent; and with no dependencies, normal.
    #[inline]
    pub fn priority(mut self, priority: Priority) -> Self {
        self.desc.priority = Some(priority);
        self
    }

    /// Adds a dependency: the task runs once `handle` is ready, and fails if `handle` does.
    #[inline]
    pub fn after<T>(mut self, handle: &Handle<T>) -> Self {
        self.desc.inputs.push(handle.node().clone());
        self
    }

    /// As [`after`](Self::after) for each of `handles`.
    #[inline]
    pub fn after_all<'h, T: 'h>(
        mut self,
        handles: impl IntoIterator<Item = &'h Handle<T>>,
    ) -> Self {
        for handle in handles {
            self.desc.inputs.push(handle.node().clone());
        }
        self
    }

    /// Runs the task in [`may_block`](crate::may_block), as suits one that reads files. While 256
    /// threads are blocked like that, it stays queued and lets other tasks pass.
    #[inline]
    pub fn may_block(self) -> Self {
        self.flags(MAY_BLOCK)
    }

    #[inline]
    pub(crate) fn flags(mut self, flags: u32) -> Self {
        self.desc.flags |= flags;
        self
    }

    /// Runs `work` on a worker.
    #[inline]
    pub fn spawn<T>(self, work: impl FnOnce() -> T + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
    {
        self.spawn_step(|_| Step::Value(work()))
    }

    /// Runs `work` on a worker. An error fails the handle.
    pub fn try_spawn<T, E>(self, work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
        E: Into<BoxError>,
    {
        self.spawn_step(|_| fallible(work()))
    }

    /// Runs `work` on a worker, and takes the result of the handle that it returns.
    pub fn spawn_then<T>(self, work: impl FnOnce() -> Handle<T> + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
    {
        self.flags(HOOKED).spawn_step(|_| Step::Forward(work().into_node()))
    }

    /// Runs `work` when it is first needed: by a wait, an `.await`, a dependant or [`Handle::start`].
    pub fn lazy<T>(self, work: impl FnOnce() -> T + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
    {
        self.lazy_step(|_| Step::Value(work()))
    }

    /// As [`lazy`](Self::lazy), for work that can fail.
    pub fn try_lazy<T, E>(self, work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
        E: Into<BoxError>,
    {
        self.lazy_step(|_| fallible(work()))
    }

    /// A handle that any thread can complete.
    ///
    /// # Panics
    /// If dependencies were given: a promise has no work to hold back.
    #[track_caller]
    pub fn promise<T: Send + Sync + 'static>(self) -> (Promise<T>, Handle<T>) {
        self.observed_promise(None)
    }

    /// A promise that calls `about_to_block` when a thread first waits for it, or for any handle
    /// that depends on it. Use it to flush a batch that would otherwise be sent later.
    ///
    /// The hook runs at most once and under no lock. It runs on the thread that waits or awaits,
    /// or, if the wait began earlier, on the thread that makes the promise a dependency.
    ///
    /// # Panics
    /// As for [`promise`](Self::promise).
    #[track_caller]
    pub fn promise_with_hook<T: Send + Sync + 'static>(
        self,
        about_to_block: impl FnOnce() + Send + 'static,
    ) -> (Promise<T>, Handle<T>) {
        self.observed_promise(Some(Arc::new(Hook(Mutex::new(Some(about_to_block))))))
    }

    #[track_caller]
    pub(crate) fn observed_promise<T: Send + Sync + 'static>(
        mut self,
        observer: Option<Arc<dyn Observer>>,
    ) -> (Promise<T>, Handle<T>) {
        assert!(self.desc.inputs.is_empty(), "a promise cannot come `after` another handle");
        self.trace();
        let (promise, handle) = Promise::new(NodeDesc { observer, ..self.flags(HOOKED).desc });
        (promise, listed(handle))
    }

    /// A `Step::Forward` from `work` must be to a handle of `T`.
    #[inline]
    pub(crate) fn spawn_step<T: Send + Sync + 'static>(
        mut self,
        work: impl FnOnce(&[Interest]) -> Step<T> + Send + 'static,
    ) -> Handle<T> {
        self.trace();
        #[cfg(any(feature = "profiling", feature = "tracy"))]
        let work = profilers::reported(self.name, self.detail, work);
        let node = self.desc.spawn(work, |task| match self.pool {
            Some(pool) => pool.enqueue(task),
            None => task.enqueue(),
        });
        // SAFETY: the node was just made for a `T`.
        listed(unsafe { Handle::from_node(node) })
    }

    fn lazy_step<T: Send + Sync + 'static>(
        mut self,
        work: impl FnOnce(&[Interest]) -> Step<T> + Send + 'static,
    ) -> Handle<T> {
        self.trace();
        #[cfg(any(feature = "profiling", feature = "tracy"))]
        let work = profilers::reported(self.name, self.detail, work);
        let node = self.desc.lazy(work);
        // SAFETY: the node was just made for a `T`.
        listed(unsafe { Handle::from_node(node) })
    }

    #[inline]
    fn trace(&mut self) {
        if let Some(pool) = self.desc.pool.filter(|_| pool::any_probes()) {
            self.desc.span = pool.trace(self.name, self.detail.as_deref(), &self.desc.inputs);
        }
    }
}

#[inline]
fn listed<T: 'static>(handle: Handle<T>) -> Handle<T> {
    if pool::any_probes()
        && let Some(pool) = handle.node().pool
    {
        pool.list(TypeId::of::<T>(), handle.node());
    }
    handle
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("name", &self.name)
            .field("priority", &self.desc.priority)
            .field("dependencies", &self.desc.inputs.len())
            .finish()
    }
}

struct Hook<F>(Mutex<Option<F>>);

impl<F: FnOnce() + Send> Observer for Hook<F> {
    fn awaited(&self) {
        let hook = self.0.lock().take();
        hook.into_iter().for_each(|hook| hook());
    }

    /// What the hook captured is not kept for as long as the value.
    fn finishing(&self, _: &NodeRef, _: Option<NonNull<()>>) {
        let hook = self.0.lock().take();
        drop(hook);
    }
}

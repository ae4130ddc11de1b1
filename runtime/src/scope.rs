//! Tasks that borrow from the caller's stack.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::error::Error;
use crate::execution::node::state::ESSENTIAL;
use crate::execution::node::{current_span, current_state};
use crate::execution::span::Span;
use crate::execution::{blocking, pool};
use crate::handle::Handle;
use crate::scheduler::Scheduler;

/// Spawns tasks that end before [`Scheduler::scope`] returns.
pub struct Scope<'scope, 'env: 'scope> {
    scheduler: &'env Scheduler,
    tasks: Mutex<Vec<Handle<()>>>,
    /// Invariant in both, so that a task cannot borrow what ends inside the scope.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Runs `work` on a worker, or on the scope's own thread. It may spawn further tasks.
    pub fn spawn(&'scope self, work: impl FnOnce() + Send + 'scope) {
        type Work<'a> = Box<dyn FnOnce() + Send + 'a>;
        // SAFETY: `join` outlasts the task, whose closure is gone before the task is finished.
        let work = unsafe { std::mem::transmute::<Work<'scope>, Work<'static>>(Box::new(work)) };
        let priority = current_state().map(|task| task.priority()).unwrap_or_default();
        let task = self.scheduler.task().name("scoped").priority(priority).flags(ESSENTIAL);
        let handle = task.spawn(work);
        self.tasks.lock().push(handle);
    }

    /// Waits for every task, running those that have not started, and gives the first error.
    fn join(&self) -> Result<(), Error> {
        let _pause = current_span().map(Span::pause);
        let mut first_error = None;
        // A task lists its children before it finishes, so an empty list is the end.
        loop {
            let tasks = std::mem::take(&mut *self.tasks.lock());
            if tasks.is_empty() {
                return first_error.map_or(Ok(()), Err);
            }
            tasks.iter().rev().for_each(|task| blocking::run_nested(task.node()));
            for task in tasks {
                while !blocking::finishes_soon(task.node()) {
                    // With no deadline and no pool this cannot fail.
                    let _ = blocking::park(task.node(), None, None);
                }
                first_error = first_error.or_else(|| task.error());
            }
        }
    }
}

impl Scheduler {
    /// Calls `body`, whose tasks may borrow from the caller, and waits for them all.
    ///
    /// The calling thread runs those that no worker has started.
    ///
    /// ```
    /// # let scheduler = kelson_runtime::Scheduler::new();
    /// let mut rows = [[1, 2], [3, 4]];
    /// scheduler.scope(|scope| {
    ///     for row in &mut rows {
    ///         scope.spawn(|| row.reverse());
    ///     }
    /// })?;
    /// assert_eq!(rows, [[2, 1], [4, 3]]);
    /// # Ok::<(), kelson_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a task panicked, or the scheduler had shut down. The other tasks have finished too.
    #[track_caller]
    pub fn scope<'env, R>(
        &'env self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    ) -> Result<R, Error> {
        blocking::report_blocking();
        let scope = Scope { scheduler: self, tasks: Mutex::default(), lifetimes: PhantomData };
        let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        // Unwinding past running tasks would free what they borrow.
        let joined = catch_unwind(AssertUnwindSafe(|| pool::keep_worker(|| scope.join())));
        let joined = joined.unwrap_or_else(|_| std::process::abort());
        let value = result.unwrap_or_else(|payload| resume_unwind(payload));
        joined.map(|()| value)
    }

    /// Calls `body` with each index, on the workers and on this thread, and waits for them all.
    ///
    /// Threads take ever smaller runs of indices, so uneven work evens out.
    ///
    /// ```
    /// # use std::sync::atomic::{AtomicUsize, Ordering};
    /// # let scheduler = kelson_runtime::Scheduler::new();
    /// let sum = AtomicUsize::new(0);
    /// scheduler.parallel_for(0..100, |index| _ = sum.fetch_add(index, Ordering::Relaxed))?;
    /// assert_eq!(sum.into_inner(), 4950);
    /// # Ok::<(), kelson_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`scope`](Self::scope). After a panic, some indices are left out.
    #[track_caller]
    pub fn parallel_for(
        &self,
        range: Range<usize>,
        body: impl Fn(usize) + Sync,
    ) -> Result<(), Error> {
        let threads = self.workers().min(range.len());
        let next = AtomicUsize::new(range.start);
        let run_end = |start: usize| start + (range.end - start).div_ceil(threads * 4);
        let take = |start| (start < range.end).then(|| run_end(start));
        let work = || {
            while let Ok(start) = next.fetch_update(Relaxed, Relaxed, take) {
                (start..run_end(start)).for_each(&body);
            }
        };
        self.scope(|scope| (0..threads).for_each(|_| scope.spawn(work)))
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

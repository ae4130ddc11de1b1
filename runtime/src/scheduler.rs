//! The scheduler: its options, its life and the short ways to make a handle.

use std::num::NonZero;
use std::sync::Arc;
use std::{fmt, io, thread};

use crate::error::BoxError;
use crate::execution::pool::{Executor, Job, Pool, ThreadOptions};
use crate::handle::{Handle, Promise, TaskBuilder};

/// A work-stealing thread pool that makes [`Handle`]s. Clones share the pool.
///
/// Dropping the last clone is a [`shutdown`](Self::shutdown), which on one of Kelson's own threads
/// does not wait. Handles do not keep it running, and finished ones stay usable afterwards.
///
/// ```
/// let scheduler = kelson_runtime::Scheduler::builder().workers(2).thread_name("load").build()?;
/// let squares = scheduler.join_all((1..=3).map(|n| scheduler.spawn(move || n * n)));
/// assert_eq!(squares.wait()?.iter().map(|square| **square).sum::<i32>(), 14);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Scheduler {
    pool: Arc<Pool>,
    workers: usize,
    _owner: Option<Arc<Owner>>,
}

/// Shuts the pool down when dropped.
struct Owner(Arc<Pool>);

impl Scheduler {
    /// A scheduler with one worker for each core.
    ///
    /// # Panics
    /// If the system cannot start threads. [`SchedulerBuilder::build`] returns that as an error.
    pub fn new() -> Self {
        Self::builder().build().expect("cannot start the scheduler's threads")
    }

    /// Options for a scheduler.
    pub fn builder() -> SchedulerBuilder {
        SchedulerBuilder {
            workers: None,
            threads: ThreadOptions { name: "kelson".into(), stack_size: None, on_start: None },
            executor: None,
        }
    }

    /// A clone that does not keep the workers running, and nor do its clones. It is for work that
    /// should be cancelled when the scheduler's owner lets go, as the texture cache's loads are.
    pub fn unowned(&self) -> Self {
        Self { pool: self.pool.clone(), workers: self.workers, _owner: None }
    }

    /// How many tasks it runs at once, unless that is [limited](Self::limit_workers).
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Leaves cores to other threads, by having only `count` workers take tasks, and at least one.
    /// The others stop once they have finished a task. A count of [`workers`](Self::workers) lifts
    /// the limit. It has no effect on an [executor](SchedulerBuilder::executor)'s threads.
    pub fn limit_workers(&self, count: usize) {
        if !self.pool.is_hosted() {
            self.pool.set_resting(self.workers.saturating_sub(count.max(1)));
        }
    }

    pub(crate) fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// A task or promise with a name, a priority or dependencies.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(self.pool.id, Some(&self.pool))
    }

    /// Runs `work` on a worker.
    #[inline]
    pub fn spawn<T>(&self, work: impl FnOnce() -> T + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
    {
        self.task().spawn(work)
    }

    /// Runs `work` on a worker. An error fails the handle.
    pub fn try_spawn<T, E>(&self, work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
        E: Into<BoxError>,
    {
        self.task().try_spawn(work)
    }

    /// Runs `work` when it is first needed: by a wait, an `.await`, a dependant or [`Handle::start`].
    pub fn lazy<T>(&self, work: impl FnOnce() -> T + Send + 'static) -> Handle<T>
    where
        T: Send + Sync + 'static,
    {
        self.task().lazy(work)
    }

    /// A handle that any thread can complete.
    pub fn promise<T: Send + Sync + 'static>(&self) -> (Promise<T>, Handle<T>) {
        self.task().name("promise").promise()
    }

    /// Stops the workers, and waits for them unless it is called by one.
    ///
    /// - Running tasks finish. In them, [`is_wanted`](crate::is_wanted) turns false and waits end.
    ///   One that has been stuck in [`may_block`](crate::may_block) for a second is left behind,
    ///   unless detached work needs it.
    /// - Detached tasks run, with all that they depend on or spawn, unless they wait for a promise
    ///   that is still open when everything else is done.
    /// - Every other task, now or later, fails with [`ShutDown`](crate::ErrorKind::ShutDown).
    pub fn shutdown(&self) {
        self.pool.close();
        self.pool.join();
    }
}

impl Default for Scheduler {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.close();
        if !kelson_exit::on_own_thread() {
            self.0.join();
        }
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("workers", &self.workers()).finish_non_exhaustive()
    }
}

/// Options for a [`Scheduler`].
#[must_use]
pub struct SchedulerBuilder {
    workers: Option<usize>,
    threads: ThreadOptions,
    executor: Option<Executor>,
}

impl SchedulerBuilder {
    /// The number of workers. The default is one for each core.
    pub fn workers(mut self, count: usize) -> Self {
        self.workers = Some(count);
        self
    }

    /// Threads are named `prefix-0`, `prefix-1` and so on. The default is `kelson`.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.threads.name = prefix.into();
        self
    }

    /// The stack size of each thread, in bytes. The default is the standard library's.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Runs on each new thread, spares included: to lower its priority or to name it to a profiler.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.threads.on_start = Some(Box::new(hook));
        self
    }

    /// Runs tasks on the host's thread pool. Set [`workers`](Self::workers) to that pool's size.
    ///
    /// `submit` must queue the [`Job`], not run it: `|job| rayon::spawn(|| job.run())`. The
    /// scheduler keeps one thread of its own, asleep except while some thread is blocked on a
    /// handle, so that waiting cannot deadlock the host's pool.
    pub fn executor(mut self, submit: impl Fn(Job) + Send + Sync + 'static) -> Self {
        self.executor = Some(Box::new(submit));
        self
    }

    /// Starts the scheduler.
    ///
    /// # Errors
    /// If the number of workers is not from 1 to 4096, their name holds a NUL, or the system cannot
    /// start them.
    pub fn build(self) -> io::Result<Scheduler> {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let workers = self.workers.unwrap_or_else(cores);
        let refuse = |message| Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        if !(1..=4096).contains(&workers) {
            return refuse(format!("a scheduler needs from 1 to 4096 workers, not {workers}"));
        }
        if self.threads.name.contains('\0') {
            return refuse(format!("the thread name {:?} holds a NUL", self.threads.name));
        }
        let pool = Pool::start(workers, self.threads, self.executor)?;
        Ok(Scheduler { _owner: Some(Arc::new(Owner(pool.clone()))), pool, workers })
    }
}

impl fmt::Debug for SchedulerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchedulerBuilder").field("workers", &self.workers).finish_non_exhaustive()
    }
}

//! The threads and queues behind a scheduler.
//!
//! A pool has a fixed number of *places*. A thread that holds one takes tasks from the queues. A
//! thread that runs a task without one is a *guest*: it has lent its place in order to block, or
//! it belongs to the host's pool.
//!
//! With a host's pool there is a single place, which works only while some thread is blocked or
//! the pool is closing. That keeps waiting free of deadlock however few threads the host has.

mod host;
mod probes;
mod queues;
mod sleep;
mod threads;
mod worker;

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;

pub(crate) use self::host::Executor;
pub use self::host::Job;
use self::probes::Probes;
use self::queues::Queues;
use self::sleep::Sleep;
pub(crate) use self::threads::ThreadOptions;
use self::threads::Threads;
pub(crate) use self::worker::{current_pool, is_worker_of, lend_place};
use crate::node::NodeRef;

pub(crate) struct Pool {
    queues: Queues,
    sleep: CachePadded<Sleep>,
    pub(crate) threads: Threads,
    pub(crate) probes: Probes,
    executor: Option<Executor>,
    closing: AtomicBool,
    guests: CachePadded<AtomicUsize>,
    /// Threads that wait for this pool's tasks. Counted only with a host's pool.
    blocked: AtomicUsize,
}

/// A node's reference to its pool. The extra step spreads the counting over several cache lines.
#[derive(Clone)]
pub(crate) struct PoolRef(Arc<CachePadded<Arc<Pool>>>);

impl PoolRef {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        Self(Arc::new(CachePadded::new(pool)))
    }
}

impl Deref for PoolRef {
    type Target = Arc<Pool>;

    #[inline]
    fn deref(&self) -> &Arc<Pool> {
        &self.0
    }
}

/// Queues a task with the pool that it belongs to.
#[inline]
pub(crate) fn enqueue(task: NodeRef) {
    if let Err(task) = worker::push_to_own_pool(task) {
        // Once pushed, the task may be run and freed, and the pool with it.
        let pool = task.pool().expect("a task has a pool").clone();
        pool.queues.push(task, None);
        pool.announce();
    }
}

impl Pool {
    pub(crate) fn start(
        workers: usize,
        options: ThreadOptions,
        executor: Option<Executor>,
    ) -> std::io::Result<Arc<Self>> {
        let count = if executor.is_some() { 1 } else { workers };
        let (queues, places) = Queues::new(count);
        let pool = Arc::new(Self {
            queues,
            sleep: CachePadded::new(Sleep::new(count)),
            threads: Threads::new(options),
            probes: Probes::default(),
            executor,
            closing: AtomicBool::new(false),
            guests: CachePadded::default(),
            blocked: AtomicUsize::new(0),
        });
        Threads::start(&pool, places)?;
        Ok(pool)
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.executor.is_some()
    }

    /// Finds a thread for a task that was just pushed.
    #[inline]
    fn announce(self: &Arc<Self>) {
        if self.executor.is_some() {
            self.announce_to_host();
        } else if !self.sleep.notify() {
            self.refuse_queued();
        }
    }

    /// Fails what was queued after the workers stopped, and all that depends on it.
    #[cold]
    fn refuse_queued(&self) {
        let mut tasks = Vec::new();
        while let Some(task) = tasks.pop().or_else(|| Some(self.queues.pop_as_guest()?.0)) {
            task.refuse_if_queued(&mut |dependant| match self.owns(&dependant) {
                true => tasks.push(dependant),
                false => dependant.enqueue(),
            });
        }
    }

    #[inline]
    fn owns(&self, task: &NodeRef) -> bool {
        task.pool().is_some_and(|pool| std::ptr::eq(Arc::as_ptr(pool), self))
    }

    #[inline]
    pub(crate) fn is_closing(&self) -> bool {
        self.closing.load(Relaxed)
    }

    /// Whether the threads that hold places should take tasks.
    #[inline]
    fn is_active(&self) -> bool {
        self.executor.is_none() || self.blocked.load(Relaxed) > 0 || self.is_closing()
    }

    fn has_work(&self) -> bool {
        self.is_active() && self.queues.has_work()
    }

    fn may_stop(&self) -> bool {
        self.is_closing() && self.guests.load(SeqCst) == 0
    }

    fn guest_left(&self) {
        self.guests.fetch_sub(1, SeqCst);
        if self.closing.load(SeqCst) {
            self.sleep.notify();
        }
    }

    /// Starts the shutdown, and waits for it unless this thread is one that it would wait for.
    pub(crate) fn close(&self) {
        self.closing.store(true, SeqCst);
        self.sleep.notify();
        self.threads.interrupt();
        if !is_worker_of(self) {
            lend_place(|| self.threads.join());
        }
    }
}

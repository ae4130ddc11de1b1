//! The threads and queues behind a scheduler.
//!
//! A pool has a fixed number of worker *slots*. A thread that holds one takes tasks from the queues.
//! A thread that runs a task without one is *slotless*: it has handed its slot to a spare thread in
//! order to block, or it belongs to the host's pool.
//!
//! With a host's pool there is a single slot, for a *fallback* thread, which works only while some
//! thread is blocked or the pool is closing. That keeps waiting free of deadlock however few threads
//! the host has.

mod activity;
mod host;
mod limit;
mod monitor;
mod probes;
mod queues;
mod registry;
mod sleep;
mod threads;
mod watched;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;

pub(crate) use self::host::Executor;
pub use self::host::Job;
use self::limit::Limit;
use self::monitor::Monitor;
use self::probes::Probes;
pub use self::probes::Track;
pub(crate) use self::probes::{Listing, Recording, ZoneEvent, any_probes};
use self::queues::{Queues, Slot};
pub(crate) use self::registry::PoolId;
use self::sleep::Sleep;
pub(crate) use self::threads::ThreadOptions;
use self::threads::Threads;
pub(crate) use self::watched::{StallListener, may_block_with};
pub use self::watched::{keep_worker, may_block};
pub(crate) use self::worker::{current_pool, hand_off, is_worker_of};
use crate::execution::node::NodeRef;
use crate::execution::node::state::MAY_BLOCK;

pub(crate) struct Pool {
    pub(crate) id: PoolId,
    queues: Queues,
    sleep: CachePadded<Sleep>,
    limit: Limit,
    pub(crate) threads: Threads,
    pub(crate) probes: Probes,
    monitor: Monitor,
    executor: Option<Executor>,
    closing: AtomicBool,
    /// Whether a failure to start a spare thread has been logged.
    warned: AtomicBool,
    slotless: CachePadded<AtomicUsize>,
    /// Threads that wait for this pool's tasks. Counted only with a host's pool.
    blocked: AtomicUsize,
}

/// Queues a task with the pool that it belongs to.
#[inline]
pub(crate) fn enqueue(task: NodeRef) {
    if let Err(task) = worker::push_to_own_pool(task) {
        match task.pool.and_then(PoolId::find) {
            Some(pool) => pool.push_from_outside(task),
            None => refuse(task),
        }
    }
}

/// Fails a task whose pool has stopped, and all that depends on it.
#[cold]
fn refuse(task: NodeRef) {
    let pool = task.pool;
    let mut tasks = vec![task];
    while let Some(task) = tasks.pop() {
        task.refuse_if_queued(&mut |dependant| match dependant.pool == pool {
            true => tasks.push(dependant),
            false => dependant.enqueue(),
        });
    }
}

impl Pool {
    pub(crate) fn start(
        workers: usize,
        options: ThreadOptions,
        executor: Option<Executor>,
    ) -> std::io::Result<Arc<Self>> {
        let count = if executor.is_some() { 1 } else { workers };
        let (queues, slots) = Queues::new(count);
        let pool = Arc::new(Self {
            id: PoolId::new(),
            queues,
            sleep: CachePadded::new(Sleep::new(count)),
            limit: Limit::default(),
            threads: Threads::new(options),
            probes: Probes::default(),
            monitor: Monitor::default(),
            executor,
            closing: AtomicBool::new(false),
            warned: AtomicBool::new(false),
            slotless: CachePadded::default(),
            blocked: AtomicUsize::new(0),
        });
        registry::register(&pool);
        Threads::start(&pool, slots)?;
        Ok(pool)
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.executor.is_some()
    }

    /// As [`enqueue`], for a caller that has the task's pool at hand.
    #[inline]
    pub(crate) fn enqueue(self: &Arc<Self>, task: NodeRef) {
        task.note_queued();
        if let Err(task) = worker::push_to_own_pool(task) {
            self.push_from_outside(task);
        }
    }

    fn push_from_outside(self: &Arc<Self>, task: NodeRef) {
        self.queues.push(task, None);
        if self.executor.is_some() {
            self.announce_to_host();
        } else if !self.sleep.notify() {
            self.refuse_queued();
        }
    }

    /// Fails what was queued after the workers stopped.
    #[cold]
    fn refuse_queued(&self) {
        while let Some((task, _)) = self.queues.pop_slotless() {
            refuse(task);
        }
    }

    #[inline]
    fn owns(&self, task: &NodeRef) -> bool {
        task.pool == Some(self.id)
    }

    #[inline]
    pub(crate) fn is_closing(&self) -> bool {
        self.closing.load(Relaxed)
    }

    /// Whether the threads that hold slots should take tasks.
    #[inline]
    fn is_active(&self) -> bool {
        self.executor.is_none() || self.blocked.load(Relaxed) > 0 || self.is_closing()
    }

    fn has_work(&self) -> bool {
        self.is_active() && self.queues.has_work()
    }

    fn may_stop(&self) -> bool {
        self.is_closing() && self.slotless.load(SeqCst) == 0
    }

    /// A task from a queue, unless it has to wait until fewer threads are blocked.
    #[inline]
    fn admit(&self, task: NodeRef) -> Option<NodeRef> {
        if task.state.load().has(MAY_BLOCK) { self.defer(task) } else { Some(task) }
    }

    /// Makes the owner of `slot` a slotless thread, unless no spare thread can be started.
    fn give_to_spare(self: &Arc<Self>, slot: Slot) -> Result<(), Slot> {
        self.slotless.fetch_add(1, SeqCst);
        Threads::offer(self, slot).map_err(|(slot, error)| {
            self.slotless_done();
            if !self.warned.swap(true, Relaxed) {
                log::error!("a worker blocks with no thread to take over from it: {error}");
            }
            slot
        })
    }

    fn slotless_done(&self) {
        self.slotless.fetch_sub(1, SeqCst);
        if self.closing.load(SeqCst) {
            self.sleep.notify();
        }
    }

    /// Starts the shutdown.
    pub(crate) fn close(&self) {
        self.closing.store(true, SeqCst);
        self.set_resting(0);
        self.sleep.notify();
        self.threads.interrupt();
        self.monitor.wake();
    }

    /// Waits for the shutdown, unless this thread is one that it would wait for.
    pub(crate) fn join(&self) {
        if !is_worker_of(self.id) {
            hand_off(|| self.threads.join());
        }
    }
}

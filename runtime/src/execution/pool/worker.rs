//! A worker's loop, and what a thread knows about the pool it works for.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::queues::{Entry, Slot};
use super::{Pool, PoolId, watched};
use crate::execution::node::{NodeRef, Popped};
use crate::priority::Priority;

/// How long an idle worker looks for work before it sleeps: about the cost of being woken.
const SEARCH_TIME: Duration = Duration::from_micros(60);
/// The same while other workers are running tasks, whose dependants are likely to follow.
const SEARCH_TIME_IF_BUSY: Duration = Duration::from_micros(500);
/// Between two looks at the queues, for all searchers together.
const POLL_INTERVAL: Duration = Duration::from_micros(1);
/// Every so many tasks a worker looks at the shared queue first, so that it cannot starve.
const FAIRNESS_INTERVAL: u32 = 64;

struct Worker {
    pool: Arc<Pool>,
    /// `None` for a slotless thread.
    slot: Option<Slot>,
}

thread_local! {
    /// Never borrowed while user code runs.
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

#[inline]
fn with_worker<R>(visit: impl FnOnce(&mut Worker) -> Option<R>) -> Option<R> {
    WORKER.try_with(|worker| visit(worker.borrow_mut().as_mut()?)).ok().flatten()
}

/// The pool that this thread works for.
pub(crate) fn current_pool() -> Option<Arc<Pool>> {
    with_worker(|worker| Some(worker.pool.clone()))
}

pub(crate) fn is_worker_of(pool: PoolId) -> bool {
    with_worker(|worker| Some(worker.pool.id == pool)) == Some(true)
}

/// Queues `task` the fast way, or gives it back if this thread holds no slot in its pool.
#[inline]
pub(super) fn push_to_own_pool(task: NodeRef) -> Result<(), NodeRef> {
    let mut task = Some(task);
    with_worker(|Worker { pool, slot }| {
        let slot = slot.as_ref().filter(|_| pool.executor.is_none())?;
        pool.queues.push(task.take_if(|task| pool.owns(task))?, Some(slot));
        // The pool cannot have stopped, since this worker is busy.
        Some(pool.sleep.notify())
    });
    task.map_or(Ok(()), Err)
}

/// Runs `work`, which does not unwind, as a slotless thread of `pool`.
pub(super) fn run_slotless(pool: &Arc<Pool>, work: impl FnOnce()) {
    if with_worker(|_| Some(())).is_some() {
        // One of our own threads, which must keep its slot in order to hand it off.
        return work();
    }
    WORKER.set(Some(Worker { pool: pool.clone(), slot: None }));
    kelson_exit::as_own_thread(work);
    WORKER.take();
}

/// Runs `block`. If this thread is a worker, another takes over from it first.
///
/// The thread then finishes its task without a slot, and becomes a spare.
pub(crate) fn hand_off<R>(block: impl FnOnce() -> R) -> R {
    let Some((pool, slot)) = leave_slot() else { return block() };
    if let Some(slot) = slot.or_else(watched::take_slot) {
        pool.give_to_spare(slot).unwrap_or_else(retake_slot);
    }
    pool.with_fallback(block)
}

/// The pool that this thread works for, and its slot if it had one.
fn leave_slot() -> Option<(Arc<Pool>, Option<Slot>)> {
    with_slot(|pool, slot| (pool.clone(), slot.take()))
}

fn retake_slot(slot: Slot) {
    with_worker(|worker| worker.slot.replace(slot));
}

/// `None` on a thread that works for no pool. `visit` must neither queue a task nor run user code.
pub(super) fn with_slot<R>(visit: impl FnOnce(&Arc<Pool>, &mut Option<Slot>) -> R) -> Option<R> {
    with_worker(|worker| Some(visit(&worker.pool, &mut worker.slot)))
}

pub(super) fn main(pool: &Arc<Pool>, slot: Slot) {
    let mut slot = Some(slot);
    while slot.is_some() {
        WORKER.set(Some(Worker { pool: pool.clone(), slot }));
        if work(pool) == Exit::Stopped {
            pool.threads.dismiss_spares();
            // What was pushed just before the stop was announced.
            return pool.refuse_queued();
        }
        pool.slotless_done();
        slot = pool.threads.next_slot();
    }
}

#[derive(PartialEq)]
enum Exit {
    HandedOff,
    Stopped,
}

fn work(pool: &Pool) -> Exit {
    // A dependant of the last task, which runs next without passing through a queue.
    let mut next: Option<NodeRef> = None;
    let mut tick = 0u32;
    loop {
        tick = tick.wrapping_add(1);
        let fair = tick.is_multiple_of(FAIRNESS_INTERVAL);
        let has_slot = with_worker(|worker| worker.slot.as_ref().map(drop)).is_some();
        let rests = pool.limit.is_exceeded();
        let yields = || fair || !has_slot || rests || pool.queues.has_pressing_work();
        if let Some(task) = next.take_if(|_| yields()) {
            task.enqueue();
        }
        if !has_slot {
            return Exit::HandedOff;
        }
        if rests {
            pool.rest();
        }
        let direct = next.take().map(|task| (task, Priority::Normal));
        let Some((task, level)) = direct.or_else(|| pop(pool, fair)).or_else(|| search(pool))
        else {
            return Exit::Stopped;
        };
        let Some(task) = pool.admit(task) else { continue };
        let mut ready = |task: NodeRef| {
            let direct = next.is_none()
                && pool.executor.is_none()
                && pool.owns(&task)
                && task.state.load().priority() == Priority::Normal;
            if direct { next.insert(task).note_queued() } else { task.enqueue() }
        };
        if let Popped::Demoted(task) = task.run_popped(level, pool.is_closing(), &mut ready) {
            task.enqueue();
        }
    }
}

#[inline]
fn pop(pool: &Pool, fair: bool) -> Option<Entry> {
    if !pool.is_active() {
        return None;
    }
    if pool.executor.is_some() {
        // The host's jobs look only in the shared queues, so nothing may be moved out of them.
        return pool.queues.pop_slotless();
    }
    with_worker(|worker| pool.queues.pop(worker.slot.as_ref()?, fair))
}

/// Waits for a task. `None` once the pool has stopped.
fn search(pool: &Pool) -> Option<Entry> {
    pool.sleep.start_searching();
    pause(pool);
    loop {
        let start = Instant::now();
        loop {
            if let Some(entry) = pop(pool, false) {
                pool.sleep.found_work(|| pool.queues.len());
                return Some(entry);
            }
            let timeout = if pool.sleep.any_busy() { SEARCH_TIME_IF_BUSY } else { SEARCH_TIME };
            if start.elapsed() >= timeout {
                break;
            }
            pause(pool);
        }
        if !pool.sleep.sleep(|| pool.has_work(), || pool.may_stop()) {
            return None;
        }
    }
}

/// Waits before a look at the queues. Each look takes cache lines from a producer, so the
/// searchers together keep to one rate, and then find tasks by the batch.
fn pause(pool: &Pool) {
    let start = Instant::now();
    while start.elapsed() < POLL_INTERVAL * pool.sleep.searchers().min(16) {
        std::thread::yield_now();
    }
}

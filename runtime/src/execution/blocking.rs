//! Blocking a thread: on a handle, in foreign code, and where it must not happen.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::error::Error;
use crate::execution::node::state::{AWAITED, ESSENTIAL};
use crate::execution::node::{NodeRef, current_span, current_state};
use crate::execution::pool::{self, Pool, PoolId};
use crate::execution::span::Span;

/// How many awaited tasks may run inside one another before a fresh stack takes over.
const DEEPEST_NESTING: u32 = 32;

type Report = Rc<dyn Fn(&'static Location<'static>)>;

thread_local! {
    static REPORT: RefCell<Option<Report>> = const { RefCell::new(None) };
    static NESTING: Cell<u32> = const { Cell::new(0) };
}

/// Marks this thread as one that must not block, until it is dropped.
///
/// Each wait for an unfinished handle, and each [`block_in_place`], is then reported with its call
/// site. The wait still happens.
///
/// ```
/// # use kelson_runtime::NonBlocking;
/// let _render_thread = NonBlocking::with(|site| panic!("the render thread blocked at {site}"));
/// ```
#[must_use = "the mark ends when this is dropped"]
pub struct NonBlocking {
    outer: Option<Report>,
}

impl NonBlocking {
    /// Reports through the `log` crate, as errors.
    pub fn logged() -> Self {
        Self::with(|site| {
            let thread = thread::current();
            let name = thread.name().unwrap_or("unnamed");
            log::error!("{site}: blocking wait on thread `{name}`, which must not block");
        })
    }

    /// Reports to `report`, before the wait begins.
    pub fn with(report: impl Fn(&'static Location<'static>) + 'static) -> Self {
        Self { outer: REPORT.replace(Some(Rc::new(report))) }
    }
}

impl Drop for NonBlocking {
    fn drop(&mut self) {
        // Fails only while the thread exits, when the mark no longer matters.
        let _ = REPORT.try_with(|report| report.replace(self.outer.take()));
    }
}

impl fmt::Debug for NonBlocking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NonBlocking").finish_non_exhaustive()
    }
}

#[track_caller]
pub(crate) fn report_blocking() {
    if let Ok(Some(report)) = REPORT.try_with(|report| report.borrow().clone()) {
        report(Location::caller());
    }
}

/// Runs code that blocks on something other than a handle: a channel, a lock, a slow device.
///
/// On a worker, a spare thread takes over first, so that queued tasks keep running. A trace counts the
/// time as waiting. For code that only might block, see [`may_block`](crate::may_block).
///
/// ```
/// # let scheduler = kelson_runtime::Scheduler::new();
/// let (send, receive) = std::sync::mpsc::channel();
/// let line = scheduler.try_spawn(move || kelson_runtime::block_in_place(|| receive.recv()));
/// send.send("go")?;
/// assert_eq!(*line.wait()?, "go");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[track_caller]
pub fn block_in_place<R>(block: impl FnOnce() -> R) -> R {
    report_blocking();
    let _pause = current_span().map(Span::pause);
    pool::hand_off(block)
}

/// Blocks until `node` has finished.
///
/// A worker runs the awaited task itself if it can. It never runs any other, since that one might
/// wait for a task lower on the same stack.
pub(crate) fn wait(node: &NodeRef, deadline: Option<Instant>) -> Result<(), Error> {
    pool::keep_worker(|| wait_unwatched(node, deadline))
}

fn wait_unwatched(node: &NodeRef, deadline: Option<Instant>) -> Result<(), Error> {
    let task = current_state();
    node.demand(AWAITED | task.map_or(0, |task| task.only(ESSENTIAL)));
    task.inspect(|task| node.boost(task.priority()));
    node.start();
    let _pause = current_span().map(Span::pause);
    if deadline.is_none() && node.pool.is_some_and(pool::is_worker_of) {
        run_nested(node);
    }
    if finishes_soon(node) {
        return Ok(());
    }
    if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
        return Err(Error::timed_out());
    }
    match pool::current_pool().filter(|_| task.is_some()) {
        Some(pool) => pool.threads.interruptible(|| park(node, deadline, Some(&pool))),
        None => park(node, deadline, None),
    }
}

/// Runs `node` here if it is queued and the stack has room.
pub(crate) fn run_nested(node: &NodeRef) {
    let nesting = NESTING.get();
    if nesting < DEEPEST_NESTING {
        NESTING.set(nesting + 1);
        node.run_if_queued();
        NESTING.set(nesting);
    }
}

/// Spins for about as long as a short task takes, which is far less than parking costs.
pub(crate) fn finishes_soon(node: &NodeRef) -> bool {
    let backoff = crossbeam_utils::Backoff::new();
    while !node.state.load().is_finished() {
        if backoff.is_completed() {
            return false;
        }
        backoff.snooze();
    }
    true
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Parks until `node` finishes, the deadline passes, or the shutdown of `pool` ends the wait.
pub(crate) fn park(
    node: &NodeRef,
    deadline: Option<Instant>,
    pool: Option<&Pool>,
) -> Result<(), Error> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let Some(key) = node.add_waker(None, waker) else { return Ok(()) };
    let sleep = || {
        while !node.state.load().is_finished() {
            if pool.is_some_and(Pool::is_closing)
                && !current_state().is_some_and(|task| task.has(ESSENTIAL))
            {
                return Err(Error::shut_down());
            }
            match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                None => thread::park(),
                Some(left) if left.is_zero() => return Err(Error::timed_out()),
                Some(left) => thread::park_timeout(left),
            }
        }
        Ok(())
    };
    let result = pool::hand_off(|| match node.pool.and_then(PoolId::find) {
        Some(theirs) => theirs.with_fallback(sleep),
        None => sleep(),
    });
    result.inspect_err(|_| node.remove_waker(key))
}

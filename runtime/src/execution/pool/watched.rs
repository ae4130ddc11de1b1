//! Code that may or may not block, such as a read from a file.
//!
//! Most reads take microseconds, so handing the slot off before each would start threads for
//! nothing and run more decodes than there are cores. A worker instead leaves its slot in a
//! [`Section`], where the [monitor](super::monitor) can take it if the thread turns out to be asleep.

use std::cell::RefCell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::activity::Activity;
use super::queues::Slot;
use super::{Pool, worker};
use crate::execution::node::{NodeRef, current_node};

/// Something that a task holds while it may block, and that others may be waiting for.
pub(crate) trait StallListener: Send + Sync {
    /// Whether the task has made no progress for a long time. May repeat the last value.
    fn set_stalled(&self, stalled: bool);
}

type Listeners = Vec<Weak<dyn StallListener>>;

/// One thread's stay in [`may_block`].
pub(super) struct Section {
    pub(super) thread: ThreadId,
    pub(super) task: Option<NodeRef>,
    pub(super) state: Mutex<State>,
}

pub(super) struct State {
    pub(super) phase: Phase,
    /// The thread's slot, until it is handed off.
    pub(super) slot: Option<Slot>,
    pub(super) activity: Activity,
    pub(super) listeners: Listeners,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Running,
    /// It was found asleep, and another thread works in its stead.
    Blocked,
    /// It was blocked for so long that a shutdown went ahead without it.
    Abandoned,
    Ended,
}

struct Current {
    pool: Arc<Pool>,
    section: Arc<Section>,
    key: usize,
}

thread_local! {
    /// Never borrowed while user code runs.
    static CURRENT: RefCell<Option<Current>> = const { RefCell::new(None) };
}

fn with_state<R>(visit: impl FnOnce(&mut State) -> R) -> Option<R> {
    let visit = |current: &Current| visit(&mut current.section.state.lock());
    CURRENT.try_with(|current| current.borrow().as_ref().map(visit)).ok().flatten()
}

/// Runs a closure when dropped, after a panic too.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Runs code that is usually quick but may block: opening or reading a file, say.
///
/// If the thread is found asleep in there for some milliseconds, a spare thread takes over the
/// queued tasks. Code that only computes keeps its worker. A task that is mostly such code should
/// use [`TaskBuilder::may_block`](crate::TaskBuilder::may_block), which also bounds their number.
///
/// ```
/// # let scheduler = kelson_runtime::Scheduler::new();
/// let size = scheduler.try_spawn(|| kelson_runtime::may_block(|| std::fs::metadata(".")));
/// assert!(size.wait()?.is_dir());
/// # Ok::<(), kelson_runtime::Error>(())
/// ```
pub fn may_block<R>(work: impl FnOnce() -> R) -> R {
    let outermost = with_state(|_| ()).is_none();
    let _end = (outermost && begin(Vec::new())).then(|| Finally(|| drop(end())));
    work()
}

/// As [`may_block`], and `listener` hears if `work` stalls.
pub(crate) fn may_block_with<R>(listener: Weak<dyn StallListener>, work: impl FnOnce() -> R) -> R {
    may_block(|| {
        with_state(|state| {
            state.activity.note_progress();
            state.listeners.push(listener);
        });
        let _remove =
            Finally(|| resume(with_state(|state| state.listeners.pop()).flatten().iter()));
        work()
    })
}

/// Runs `wait`, which waits for a handle and may run other tasks, outside any section. Counting
/// such a thread as blocked could defer the very task that it waits for.
pub(crate) fn unwatched<R>(wait: impl FnOnce() -> R) -> R {
    let _resume = end().map(|mut listeners| Finally(move || _ = begin(listeners.split_off(0))));
    wait()
}

/// The slot that this thread left in its section, if it is still there.
pub(super) fn take_slot() -> Option<Slot> {
    with_state(|state| state.slot.take())?
}

/// False on a thread that works for no pool.
fn begin(listeners: Listeners) -> bool {
    let Some((pool, slot)) = worker::leave_slot() else { return false };
    let state = State { phase: Phase::Running, slot, activity: Activity::current(), listeners };
    let thread = thread::current().id();
    let section = Arc::new(Section { thread, task: current_node(), state: Mutex::new(state) });
    let key = pool.watch(section.clone());
    CURRENT.set(Some(Current { pool, section, key }));
    true
}

/// `None` outside a section.
fn end() -> Option<Listeners> {
    let Current { pool, section, key } = CURRENT.try_with(RefCell::take).ok()??;
    pool.unwatch(key);
    let mut state = section.state.lock();
    match std::mem::replace(&mut state.phase, Phase::Ended) {
        Phase::Running | Phase::Ended => {}
        Phase::Blocked => pool.note_unblocked(),
        Phase::Abandoned => {
            pool.note_unblocked();
            // The monitor counted it out, and the thread will do so again when its task ends.
            pool.slotless.fetch_add(1, SeqCst);
        }
    }
    state.slot.take().into_iter().for_each(worker::retake_slot);
    let listeners = std::mem::take(&mut state.listeners);
    drop(state);
    resume(listeners.iter());
    Some(listeners)
}

fn resume<'a>(listeners: impl Iterator<Item = &'a Weak<dyn StallListener>>) {
    listeners.filter_map(Weak::upgrade).for_each(|listener| listener.set_stalled(false));
}

//! Code that may or may not block, such as a read from a file.
//!
//! Most reads take microseconds, so handing the slot off before each would start threads for
//! nothing and run more decodes than there are cores. A worker instead leaves its slot in a
//! [`Section`], where the [monitor](super::monitor) can take it if the thread turns out to be asleep.
//!
//! A thread has one section, which it enters again and again. Entering allocates nothing, reads no
//! clock, and writes only memory that the monitor alone shares with it.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::activity::{self, Activity};
use super::queues::Slot;
use super::{PoolId, worker};
use crate::execution::node::{NodeRef, current_node};

/// Something that a task holds while it may block, and that others may be waiting for.
pub(crate) trait StallListener: Send + Sync {
    /// Whether the task has made no progress for a long time. May repeat the last value.
    fn set_stalled(&self, stalled: bool);
}

type Listeners = Vec<Weak<dyn StallListener>>;

/// Where one thread is while it is in [`may_block`].
pub(super) struct Section {
    pub(super) thread: ThreadId,
    pub(super) status_file: Option<PathBuf>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) phase: Phase,
    pub(super) task: Option<NodeRef>,
    /// The thread's slot, until it is handed off.
    pub(super) slot: Option<Slot>,
    /// `None` until the monitor has found the thread in this stay.
    pub(super) activity: Option<Activity>,
    pub(super) listeners: Listeners,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Phase {
    #[default]
    Outside,
    Running,
    /// It was found asleep, and another thread works in its stead.
    Blocked,
    /// It was blocked for so long that a shutdown went ahead without it.
    Abandoned,
}

thread_local! {
    /// With the pool whose monitor knows it. Never borrowed while user code runs.
    static SECTION: RefCell<Option<(PoolId, Arc<Section>)>> = const { RefCell::new(None) };
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// `None` outside a section.
fn with_state<R>(visit: impl FnOnce(&mut State) -> R) -> Option<R> {
    if !INSIDE.get() {
        return None;
    }
    SECTION.with_borrow(|section| Some(visit(&mut section.as_ref()?.1.state.lock())))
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
    let _end = (!INSIDE.get() && begin(Vec::new())).then(|| Finally(|| drop(end())));
    work()
}

/// As [`may_block`], and `listener` hears if `work` stalls.
pub(crate) fn may_block_with<R>(listener: Weak<dyn StallListener>, work: impl FnOnce() -> R) -> R {
    may_block(|| {
        with_state(|state| {
            state.activity.iter_mut().for_each(Activity::note_progress);
            state.listeners.push(listener);
        });
        let _remove =
            Finally(|| resume(with_state(|state| state.listeners.pop()).flatten().iter()));
        work()
    })
}

/// Runs a part of [`may_block`] work in which the thread is not to be replaced, even if it sleeps.
///
/// That suits a short wait in a line that more threads would only lengthen, as for GPU memory. A
/// wait for a handle is one too: counting its thread as blocked could defer the task it waits for.
pub fn keep_worker<R>(work: impl FnOnce() -> R) -> R {
    let _resume = end().map(|mut listeners| Finally(move || _ = begin(listeners.split_off(0))));
    work()
}

/// The slot that this thread left in its section, if it is still there.
pub(super) fn take_slot() -> Option<Slot> {
    with_state(|state| state.slot.take())?
}

/// False on a thread that works for no pool.
fn begin(listeners: Listeners) -> bool {
    let entered = worker::with_slot(|pool, slot| {
        SECTION.with_borrow_mut(|known| {
            // A host's thread may work for several pools.
            known.take_if(|(id, _)| *id != pool.id);
            let (_, section) = known.get_or_insert_with(|| {
                let section = Arc::new(Section {
                    thread: thread::current().id(),
                    status_file: activity::status_file(),
                    state: Mutex::default(),
                });
                pool.watch(&section);
                (pool.id, section)
            });
            let mut state = section.state.lock();
            state.phase = Phase::Running;
            state.task = current_node();
            state.slot = slot.take();
            state.listeners.extend(listeners);
        });
        pool.alert_monitor();
    });
    INSIDE.set(entered.is_some());
    entered.is_some()
}

/// `None` outside a section.
fn end() -> Option<Listeners> {
    let (listeners, _task) = with_state(|state| {
        let phase = std::mem::take(&mut state.phase);
        worker::with_slot(|pool, slot| {
            match phase {
                Phase::Running | Phase::Outside => {}
                Phase::Blocked => pool.note_unblocked(),
                Phase::Abandoned => {
                    pool.note_unblocked();
                    // The monitor counted it out, and the thread will do so again when its task ends.
                    pool.slotless.fetch_add(1, SeqCst);
                }
            }
            *slot = state.slot.take().or(slot.take());
        });
        state.activity = None;
        (Listeners::from_iter(state.listeners.drain(..)), state.task.take())
    })?;
    INSIDE.set(false);
    resume(listeners.iter());
    Some(listeners)
}

fn resume<'a>(listeners: impl Iterator<Item = &'a Weak<dyn StallListener>>) {
    listeners.filter_map(Weak::upgrade).for_each(|listener| listener.set_stalled(false));
}

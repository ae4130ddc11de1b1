//! The thread that finds blocked workers and hands their slots to spare threads.
//!
//! It samples the threads that are in a [`Section`], and sleeps while there are none. A thread
//! is sampled only from the second time that it is found in one stay, so quick ones cost nothing.
//!
//! Each blocked task costs a thread, so once many are, tasks that say that they may block are
//! *deferred*: kept out of the queues until some of those return. Other tasks go on.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Pool;
use super::activity::Activity;
use super::watched::{self, Phase, Section};
use crate::execution::node::NodeRef;
use crate::execution::node::state::ESSENTIAL;

const INTERVAL: Duration = Duration::from_millis(10);
/// For a few samples after a hand-off, since the next task will probably block too.
const SHORT_INTERVAL: Duration = Duration::from_millis(1);
const SHORT_INTERVALS: u32 = 5;
const IDLE_LIFETIME: Duration = Duration::from_secs(5);

/// With this many threads blocked, tasks that may block are deferred.
const DEFER_FROM: usize = 256;
/// With this many, a worker that blocks is no longer replaced.
const MOST_BLOCKED: usize = 512;
/// How long a thread has not woken before its permits are lent to others.
const STALLED_AFTER: Duration = Duration::from_millis(250);
/// The same before a shutdown stops waiting for it, unless detached work needs its task.
const ABANDONED_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Monitor {
    /// The sections that have left [`Phase::Running`] and not ended.
    blocked: AtomicUsize,
    /// The monitor will look at the sections again. It lowers this before each look, so a thread
    /// that enters one is either seen there or finds this lowered. Changes only under the lock.
    alert: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    sections: Vec<Weak<Section>>,
    /// While there are any, they count as one slotless thread, so that the pool cannot stop.
    deferred: Vec<NodeRef>,
    started: bool,
}

impl Monitor {
    /// Lets an idle monitor see that its pool is closing.
    pub(super) fn wake(&self) {
        let _state = self.state.lock();
        self.changed.notify_one();
    }
}

impl Pool {
    /// Lists a thread's section, for as long as it lives.
    pub(super) fn watch(&self, section: &Arc<Section>) {
        let mut state = self.monitor.state.lock();
        state.sections.retain(|known| known.strong_count() > 0);
        state.sections.push(Arc::downgrade(section));
    }

    /// To be called after a section has been entered.
    #[inline]
    pub(super) fn alert_monitor(self: &Arc<Self>) {
        if !self.monitor.alert.load(Relaxed) {
            self.start_monitor();
        }
    }

    #[cold]
    fn start_monitor(self: &Arc<Self>) {
        let mut state = self.monitor.state.lock();
        if !state.started {
            let pool = self.clone();
            let thread = thread::Builder::new().name(self.threads.name("monitor"));
            // If this fails, the next section tries again.
            state.started =
                thread.spawn(|| kelson_exit::as_own_thread(move || pool.run_monitor())).is_ok();
        }
        self.monitor.alert.store(state.started, Relaxed);
        self.monitor.changed.notify_one();
    }

    /// Takes a task that may block if too many threads are blocked, and otherwise gives it back.
    pub(super) fn defer(&self, task: NodeRef) -> Option<NodeRef> {
        if !self.is_deferring() || self.is_closing() && !task.state.load().has(ESSENTIAL) {
            return Some(task);
        }
        let mut state = self.monitor.state.lock();
        if !state.started {
            return Some(task);
        }
        if state.deferred.is_empty() {
            self.slotless.fetch_add(1, SeqCst);
        }
        state.deferred.push(task);
        self.monitor.alert.store(true, Relaxed);
        self.monitor.changed.notify_one();
        None
    }

    fn is_deferring(&self) -> bool {
        self.monitor.blocked.load(Relaxed) >= DEFER_FROM
    }

    fn note_blocked(&self) {
        self.monitor.blocked.fetch_add(1, Relaxed);
        self.start_fallback();
    }

    pub(super) fn note_unblocked(&self) {
        self.monitor.blocked.fetch_sub(1, Relaxed);
        self.stop_fallback();
    }

    fn run_monitor(self: &Arc<Self>) {
        let alert = &self.monitor.alert;
        let mut short_intervals = 0;
        let mut state = self.monitor.state.lock();
        loop {
            let waits = |_: &mut State| !alert.load(Relaxed) && !self.is_closing();
            self.monitor.changed.wait_while_for(&mut state, waits, IDLE_LIFETIME);
            if !alert.load(Relaxed) {
                state.started = false;
                return;
            }
            let interval = if short_intervals > 0 { SHORT_INTERVAL } else { INTERVAL };
            MutexGuard::unlocked(&mut state, || thread::sleep(interval));

            alert.store(false, Relaxed);
            let mut sections = Vec::from_iter(state.sections.iter().filter_map(Weak::upgrade));
            let release = !self.is_deferring() || self.is_closing();
            let deferred = if release { std::mem::take(&mut state.deferred) } else { Vec::new() };
            MutexGuard::unlocked(&mut state, || {
                if !deferred.is_empty() {
                    deferred.into_iter().for_each(super::enqueue);
                    self.slotless_done();
                }
                sections.retain(|section| section.state.lock().phase != Phase::Outside);
                let handed_off = self.inspect(&sections);
                short_intervals =
                    if handed_off { SHORT_INTERVALS } else { short_intervals.saturating_sub(1) };
            });
            if !sections.is_empty() || !state.deferred.is_empty() {
                alert.store(true, Relaxed);
            }
        }
    }

    /// Samples the sections and acts on what it finds. True if one has newly blocked.
    fn inspect(self: &Arc<Self>, sections: &[Arc<Section>]) -> bool {
        // A replaced thread that has woken uses a core, as a spare thread would.
        let mut woken = 0;
        for section in sections {
            let state = &mut *section.state.lock();
            match &mut state.activity {
                Some(activity) => {
                    activity.sample(section.status_file.as_deref());
                    woken += usize::from(state.phase == Phase::Blocked && activity.is_running());
                }
                None => state.activity = (state.phase != Phase::Outside).then(Activity::new),
            }
        }
        let mut any_blocked = false;
        for section in sections {
            let mut state = section.state.lock();
            let Some(activity) = &state.activity else { continue };
            let is_asleep = activity.is_asleep();
            let stalled = activity.stalled_for() >= STALLED_AFTER;
            match state.phase {
                Phase::Running if is_asleep && woken > 0 => woken -= 1,
                Phase::Running if is_asleep => any_blocked |= self.replace(&mut state),
                Phase::Blocked => self.abandon_if_due(section, &mut state),
                Phase::Running | Phase::Abandoned | Phase::Outside => {}
            }
            // Under the lock, so that this cannot overtake the end of the section.
            let listeners = state.listeners.iter().filter_map(|listener| listener.upgrade());
            listeners.for_each(|listener| listener.set_stalled(stalled));
        }
        any_blocked
    }

    /// Has another thread work in the stead of one that is asleep. False if there can be no other.
    fn replace(self: &Arc<Self>, state: &mut watched::State) -> bool {
        // At the end each must lose its slot, or the pool could not stop.
        if self.monitor.blocked.load(Relaxed) >= MOST_BLOCKED && !self.is_closing() {
            return false;
        }
        state.slot = state.slot.take().and_then(|slot| self.give_to_spare(slot).err());
        if state.slot.is_none() {
            state.phase = Phase::Blocked;
            self.note_blocked();
        }
        state.slot.is_none()
    }

    fn abandon_if_due(&self, section: &Section, state: &mut watched::State) {
        if self.is_closing()
            && state.activity.as_ref().is_some_and(|it| it.stalled_for() >= ABANDONED_AFTER)
            && state.task.as_ref().is_some_and(|task| !task.state.load().has(ESSENTIAL))
        {
            state.phase = Phase::Abandoned;
            self.threads.detach(section.thread);
            self.slotless_done();
        }
    }
}

//! Starting, reusing and joining a pool's threads.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle, Thread, ThreadId};
use std::time::Duration;
use std::{fmt, io};

use parking_lot::{Condvar, Mutex};
use slab::Slab;

use super::queues::Slot;
use super::{Pool, worker};
use crate::error::contain_panic;

/// How long a thread without a slot stays ready to take one.
const SPARE_LIFETIME: Duration = Duration::from_secs(5);

pub(crate) struct ThreadOptions {
    pub(crate) name: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_start: Option<Box<dyn Fn() + Send + Sync>>,
}

pub(crate) struct Threads {
    options: ThreadOptions,
    state: Mutex<State>,
    stopped: Condvar,
    /// Held throughout a join, so that a second caller also waits for the end.
    joining: Mutex<()>,
}

#[derive(Default)]
struct State {
    handles: Vec<JoinHandle<()>>,
    started: usize,
    /// What wakes each thread that waits for a slot. The last to come is the first to be woken, so
    /// that those which only a past burst needed reach the end of their lifetime.
    spares: Vec<Arc<Condvar>>,
    /// One for each thread that was taken from the spares and has yet to wake.
    offered: Vec<Slot>,
    /// Threads parked in a wait that shutdown ends.
    interruptible: Slab<Thread>,
    stopped: bool,
}

impl Threads {
    pub(super) fn new(options: ThreadOptions) -> Self {
        Self { options, state: Mutex::default(), stopped: Condvar::new(), joining: Mutex::new(()) }
    }

    pub(super) fn name(&self, suffix: impl fmt::Display) -> String {
        format!("{}-{suffix}", self.options.name)
    }

    /// Starts a thread for each slot, or for none.
    pub(super) fn start(pool: &Arc<Pool>, slots: Vec<Slot>) -> io::Result<()> {
        let mut state = pool.threads.state.lock();
        let senders: Vec<_> =
            slots.iter().map(|_| Self::spawn(pool, &mut state)).collect::<Result<_, _>>()?;
        senders.into_iter().zip(slots).for_each(|(sender, slot)| drop(sender.send(slot)));
        Ok(())
    }

    /// Starts a thread that works once it is sent a slot.
    fn spawn(pool: &Arc<Pool>, state: &mut State) -> io::Result<mpsc::Sender<Slot>> {
        let options = &pool.threads.options;
        let mut builder = thread::Builder::new().name(pool.threads.name(state.started));
        if let Some(bytes) = options.stack_size {
            builder = builder.stack_size(bytes);
        }
        let (sender, slot) = mpsc::channel();
        let pool = pool.clone();
        let handle = builder.spawn(move || {
            let Ok(slot) = slot.recv() else { return };
            if let Some(on_start) = &pool.threads.options.on_start {
                contain_panic(on_start);
            }
            kelson_exit::as_own_thread(move || worker::main(&pool, slot));
        })?;
        if state.handles.len() == state.handles.capacity() {
            state.handles.retain(|handle| !handle.is_finished());
        }
        state.handles.push(handle);
        state.started += 1;
        Ok(sender)
    }

    /// Gives `slot` to a spare thread, starting one if none is idle.
    pub(super) fn offer(pool: &Arc<Pool>, slot: Slot) -> Result<(), (Slot, io::Error)> {
        let mut state = pool.threads.state.lock();
        if let Some(spare) = state.spares.pop() {
            state.offered.push(slot);
            spare.notify_one();
            return Ok(());
        }
        match Self::spawn(pool, &mut state) {
            Ok(sender) => {
                sender.send(slot).map_err(|unsent| (unsent.0, io::ErrorKind::Other.into()))
            }
            Err(error) => Err((slot, error)),
        }
    }

    /// Waits as a spare. `None` when the thread should exit.
    pub(super) fn next_slot(&self) -> Option<Slot> {
        let own = Arc::new(Condvar::new());
        let place = |state: &State| state.spares.iter().rposition(|it| Arc::ptr_eq(it, &own));
        let mut state = self.state.lock();
        state.spares.push(own.clone());
        let idle = |state: &mut State| place(state).is_some() && !state.stopped;
        own.wait_while_for(&mut state, idle, SPARE_LIFETIME);
        match place(&state) {
            Some(place) => {
                state.spares.remove(place);
                None
            }
            None => state.offered.pop(),
        }
    }

    pub(super) fn dismiss_spares(&self) {
        let mut state = self.state.lock();
        state.stopped = true;
        state.spares.iter().for_each(|spare| _ = spare.notify_one());
        self.stopped.notify_all();
    }

    /// Runs `park`, during which a shutdown unparks this thread.
    pub(crate) fn interruptible<R>(&self, park: impl FnOnce() -> R) -> R {
        let key = self.state.lock().interruptible.insert(thread::current());
        let result = park();
        self.state.lock().interruptible.remove(key);
        result
    }

    /// The threads that are running, oldest first.
    pub(crate) fn list(&self) -> Vec<Thread> {
        let state = self.state.lock();
        let running = state.handles.iter().filter(|handle| !handle.is_finished());
        running.map(|handle| handle.thread().clone()).collect()
    }

    pub(super) fn interrupt(&self) {
        self.state.lock().interruptible.iter().for_each(|(_, thread)| thread.unpark());
    }

    /// Leaves a thread out of the join.
    pub(super) fn detach(&self, thread: ThreadId) {
        self.state.lock().handles.retain(|handle| handle.thread().id() != thread);
    }

    pub(super) fn join(&self) {
        let _joining = self.joining.lock();
        // No thread is detached after the stop.
        self.stopped.wait_while(&mut self.state.lock(), |state| !state.stopped);
        // A thread lists any that it starts before it exits.
        while let Some(handle) = { self.state.lock().handles.pop() } {
            if handle.join().is_err() {
                log::error!("a worker thread panicked outside any task");
            }
        }
    }
}

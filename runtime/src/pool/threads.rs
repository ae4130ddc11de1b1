//! Starting, reusing and joining a pool's threads.

use std::io;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use slab::Slab;

use super::queues::Place;
use super::{Pool, worker};
use crate::error::contain_panic;

/// How long a thread without a place stays ready to take one.
const SPARE_LIFETIME: Duration = Duration::from_secs(5);

pub(crate) struct ThreadOptions {
    pub(crate) name: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_start: Option<Box<dyn Fn() + Send + Sync>>,
}

pub(crate) struct Threads {
    options: ThreadOptions,
    roster: Mutex<Roster>,
    place_offered: Condvar,
    /// Held throughout a join, so that a second caller also waits for the end.
    joining: Mutex<()>,
}

#[derive(Default)]
struct Roster {
    handles: Vec<JoinHandle<()>>,
    started: usize,
    /// Threads that will take an offered place. Never fewer than the places on offer.
    spares: usize,
    offered: Vec<Place>,
    /// Threads parked in a wait that shutdown ends.
    interruptible: Slab<Thread>,
    stopped: bool,
}

impl Threads {
    pub(super) fn new(options: ThreadOptions) -> Self {
        Self {
            options,
            roster: Mutex::default(),
            place_offered: Condvar::new(),
            joining: Mutex::new(()),
        }
    }

    /// Starts a thread for each place, or for none.
    pub(super) fn start(pool: &Arc<Pool>, places: Vec<Place>) -> io::Result<()> {
        let mut roster = pool.threads.roster.lock();
        let seats: Vec<_> =
            places.iter().map(|_| Self::spawn(pool, &mut roster)).collect::<Result<_, _>>()?;
        seats.into_iter().zip(places).for_each(|(seat, place)| drop(seat.send(place)));
        Ok(())
    }

    /// Starts a thread that works once it is sent a place.
    fn spawn(pool: &Arc<Pool>, roster: &mut Roster) -> io::Result<mpsc::Sender<Place>> {
        let options = &pool.threads.options;
        let mut builder =
            thread::Builder::new().name(format!("{}-{}", options.name, roster.started));
        if let Some(bytes) = options.stack_size {
            builder = builder.stack_size(bytes);
        }
        let (seat, place) = mpsc::channel();
        let pool = pool.clone();
        let handle = builder.spawn(move || {
            let Ok(place) = place.recv() else { return };
            if let Some(on_start) = &pool.threads.options.on_start {
                contain_panic(on_start);
            }
            kelson_exit::as_own_thread(move || worker::main(&pool, place));
        })?;
        if roster.handles.len() == roster.handles.capacity() {
            roster.handles.retain(|handle| !handle.is_finished());
        }
        roster.handles.push(handle);
        roster.started += 1;
        Ok(seat)
    }

    /// Gives `place` to a spare thread, starting one if none is idle.
    pub(super) fn offer(pool: &Arc<Pool>, place: Place) -> Result<(), (Place, io::Error)> {
        let mut roster = pool.threads.roster.lock();
        if roster.spares > roster.offered.len() {
            roster.offered.push(place);
            pool.threads.place_offered.notify_one();
            return Ok(());
        }
        match Self::spawn(pool, &mut roster) {
            Ok(seat) => seat.send(place).map_err(|unsent| (unsent.0, io::ErrorKind::Other.into())),
            Err(error) => Err((place, error)),
        }
    }

    /// Waits as a spare. `None` when the thread should exit.
    pub(super) fn next_place(&self) -> Option<Place> {
        let mut roster = self.roster.lock();
        roster.spares += 1;
        let idle = |roster: &mut Roster| roster.offered.is_empty() && !roster.stopped;
        self.place_offered.wait_while_for(&mut roster, idle, SPARE_LIFETIME);
        roster.spares -= 1;
        roster.offered.pop()
    }

    pub(super) fn dismiss_spares(&self) {
        self.roster.lock().stopped = true;
        self.place_offered.notify_all();
    }

    /// Runs `park`, during which a shutdown unparks this thread.
    pub(crate) fn interruptible<R>(&self, park: impl FnOnce() -> R) -> R {
        let key = self.roster.lock().interruptible.insert(thread::current());
        let result = park();
        self.roster.lock().interruptible.remove(key);
        result
    }

    /// The threads that are running, oldest first.
    pub(crate) fn list(&self) -> Vec<Thread> {
        let roster = self.roster.lock();
        let running = roster.handles.iter().filter(|handle| !handle.is_finished());
        running.map(|handle| handle.thread().clone()).collect()
    }

    pub(super) fn interrupt(&self) {
        self.roster.lock().interruptible.iter().for_each(|(_, thread)| thread.unpark());
    }

    pub(super) fn join(&self) {
        let _joining = self.joining.lock();
        // A thread lists any that it starts before it exits.
        while let Some(handle) = { self.roster.lock().handles.pop() } {
            if handle.join().is_err() {
                log::error!("a worker thread panicked outside any task");
            }
        }
    }
}

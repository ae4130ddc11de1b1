//! Which threads are inside a library, and stopping the others.
//!
//! Every recorded command passes here, so a call costs two plain stores and two loads, with no
//! fence and no shared cache line that is written. A thread stores that it is inside, and then
//! reads the gate. The handler closes the gate, and then reads each thread's state. For one to see
//! the other, the thread's store must have left its core, for which the handler allows time.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{ptr, thread};

use crate::order;

// A thread's state. A call takes the slow path unless that is above the gate's value.
const UNLISTED: u8 = 0;
const OUTSIDE: u8 = 1;
const INSIDE: u8 = 2;

const OPEN: u8 = UNLISTED;
const CLOSED: u8 = OUTSIDE;

/// Far longer than a store stays in a core's buffer. A switch of threads empties that too.
const STORE_DELAY: Duration = Duration::from_millis(1);

/// How long a thread stays at the closed gate. A process that is still there by then is probably
/// in a destructor that joins this thread, and would otherwise never end.
pub(crate) const LONGEST_STOP: Duration = Duration::from_secs(10);

static GATE: AtomicU8 = AtomicU8::new(OPEN);
static THREADS: Mutex<Vec<Listed>> = Mutex::new(Vec::new());

thread_local! {
    /// It has no destructor, so it lasts as long as its thread and is cheap to reach.
    static STATE: AtomicU8 = const { AtomicU8::new(UNLISTED) };
    static LISTING: Listing = const { Listing(Cell::new(false)) };
}

/// The state of a thread that takes this off the list before it ends.
#[derive(PartialEq)]
struct Listed(*const AtomicU8);

// SAFETY: it points to an atomic.
unsafe impl Send for Listed {}

impl Listed {
    fn current() -> Self {
        Self(STATE.with(ptr::from_ref))
    }
}

fn threads() -> MutexGuard<'static, Vec<Listed>> {
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes its thread off the list when that ends, if it is on it.
struct Listing(Cell<bool>);

impl Drop for Listing {
    fn drop(&mut self) {
        if self.0.get() {
            unlist();
        }
    }
}

#[cold]
fn unlist() {
    threads().retain(|listed| *listed != Listed::current());
    set_state(UNLISTED);
}

#[inline(always)]
fn set_state(value: u8) {
    STATE.with(|state| state.store(value, Release));
}

/// Restores the state that the thread had before a call.
struct Leave(u8);

impl Drop for Leave {
    #[inline(always)]
    fn drop(&mut self) {
        match self.0 {
            UNLISTED => unlist(),
            outer => set_state(outer),
        }
    }
}

/// Runs `call`, which goes into the driver or another C++ library. An exit waits for it to return,
/// and once an exit has begun, this thread stops here instead.
///
/// Calls may nest. `call` must not wait for a thread that may be stopped, nor for its locks.
#[inline(always)]
pub fn guarded<R>(call: impl FnOnce() -> R) -> R {
    let mut outer = STATE.with(|state| state.load(Relaxed));
    set_state(INSIDE);
    compiler_fence(SeqCst);
    if outer <= GATE.load(Relaxed) {
        outer = enter_slowly(outer);
    }
    let _leave = Leave(outer);
    call()
}

/// A thread's first call, or one at the closed gate. Returns the state to restore.
#[cold]
fn enter_slowly(mut outer: u8) -> u8 {
    if outer == UNLISTED {
        order::watch_this_thread();
        threads().push(Listed::current());
        // In a thread's last destructors this fails, and it is listed for this call alone.
        if LISTING.try_with(|listing| listing.0.set(true)).is_ok() {
            outer = OUTSIDE;
        }
    }
    if GATE.load(SeqCst) == CLOSED {
        set_state(OUTSIDE);
        thread::sleep(LONGEST_STOP);
        GATE.store(OPEN, SeqCst);
        set_state(INSIDE);
    }
    outer
}

/// Lets this thread through the gate from now on, and leaves it out of [`wait_until_empty`].
pub(crate) fn exempt_this_thread() {
    unlist();
    set_state(INSIDE);
}

pub(crate) fn close() {
    GATE.store(CLOSED, SeqCst);
}

/// Waits until no thread is inside. The gate must be closed.
pub(crate) fn wait_until_empty() {
    // SAFETY: a thread is alive while it is listed, and the list is locked.
    let is_inside = |listed: &Listed| unsafe { &*listed.0 }.load(Acquire) == INSIDE;
    loop {
        thread::sleep(STORE_DELAY);
        if !threads().iter().any(is_inside) {
            return;
        }
    }
}

//! The exit handler.
//!
//! The exiting thread may hold any lock, and may itself be inside the driver. So the work is done
//! by a new thread, which takes none of Kelson's locks, and the handler only watches the time.

use std::ffi::{c_int, c_void};
use std::io::{self, Write};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{process, ptr, thread};

use crate::{gate, order, own_thread};

const TIME_LIMIT: Duration = Duration::from_secs(5);

/// The process in which the handler has yet to run, or 0. A forked child has none of the threads.
static DUE_IN: AtomicU32 = AtomicU32::new(0);
static PARTICIPANTS: Mutex<Vec<Weak<dyn Participant>>> = Mutex::new(Vec::new());

/// Something with work to do at exit: a device. Other threads are stopped with the locks that they
/// hold, so neither method may take one.
pub trait Participant: Send + Sync {
    /// Writes what should outlast the process. Other threads may still be in guarded calls.
    fn save(&self);

    /// Waits until the library's own threads are idle. No other thread is in a guarded call.
    fn drain(&self);
}

/// Registers the exit handler. Call it before a library is loaded, and again after.
pub fn install() {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| DUE_IN.store(process::id(), SeqCst));
    order::install(handle_exit);
}

/// Gives `participant` a part in the exit, if it is alive then.
pub fn participate(participant: Weak<dyn Participant>) {
    let mut all = participants();
    all.retain(|other| other.strong_count() > 0);
    all.push(participant);
}

fn participants() -> MutexGuard<'static, Vec<Weak<dyn Participant>>> {
    PARTICIPANTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn live_participants() -> Vec<Arc<dyn Participant>> {
    participants().iter().filter_map(Weak::upgrade).collect()
}

fn handle_exit(status: Option<c_int>) {
    if DUE_IN.compare_exchange(process::id(), 0, SeqCst, SeqCst).is_err() {
        return;
    }
    own_thread::mark_for_good();
    gate::exempt_this_thread();
    gate::close();
    let Ok(helper) = thread::Builder::new().name("kelson-exit".into()).spawn(finish) else {
        return give_up(status);
    };
    let start = Instant::now();
    while !helper.is_finished() {
        if start.elapsed() > TIME_LIMIT {
            return give_up(status);
        }
        thread::sleep(Duration::from_micros(250));
    }
    // The driver's thread-local destructors run on it too.
    _ = helper.join();
    #[cfg(unix)]
    crate::fault::stop_faulting_threads();
}

fn finish() {
    gate::exempt_this_thread();
    // First, so that a call that never returns does not cost what there is to save.
    live_participants().iter().for_each(|participant| participant.save());
    gate::wait_until_empty();
    live_participants().iter().for_each(|participant| participant.drain());
}

/// Ends the process without the remaining destructors, which would crash or hang.
fn give_up(status: Option<c_int>) {
    unsafe extern "C" {
        fn fflush(stream: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }
    let Some(status) = status else { return };
    // Not through `log`, whose logger may need this thread's locals, which are gone.
    _ = writeln!(io::stderr(), "kelson: the driver is still busy; exiting without its destructors");
    // SAFETY: a null stream stands for all of C's streams.
    unsafe { fflush(ptr::null_mut()) };
    _exit(status)
}

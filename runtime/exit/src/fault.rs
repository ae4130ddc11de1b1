//! Stopping threads that touch memory which the driver has unmapped.
//!
//! A thread that fills or reads mapped GPU memory is in no guarded call, and the destructors of
//! NVIDIA's 580 driver unmap that memory. So once they may run, a memory fault stops its thread as
//! the gate would. A fault of the exiting thread itself is treated as it was before.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::{mem, ptr};

use crate::gate::LONGEST_STOP;

const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

struct Before {
    exiting_thread: usize,
    actions: [libc::sigaction; 2],
}

static BEFORE: OnceLock<Before> = OnceLock::new();

fn this_thread() -> usize {
    // SAFETY: it has no conditions, and is safe in a signal handler.
    unsafe { libc::pthread_self() as usize }
}

fn default_action() -> libc::sigaction {
    // SAFETY: zeros are the default action, with no flags and an empty mask.
    unsafe { mem::zeroed() }
}

/// To be called once, by the exiting thread.
pub(crate) fn stop_faulting_threads() {
    let current = |signal| {
        let mut action = default_action();
        // SAFETY: it only reads the action.
        unsafe { libc::sigaction(signal, ptr::null(), &mut action) };
        action
    };
    BEFORE.get_or_init(|| Before { exiting_thread: this_thread(), actions: SIGNALS.map(current) });
    let mut action = default_action();
    action.sa_sigaction = on_fault as extern "C" fn(c_int) as libc::sighandler_t;
    action.sa_flags = libc::SA_ONSTACK;
    for signal in SIGNALS {
        // SAFETY: the handler takes one argument, and makes only calls that a signal handler may.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }
}

/// When this returns, the instruction runs again, and its fault goes to the earlier action.
extern "C" fn on_fault(_: c_int) {
    let Some(before) = BEFORE.get() else { return };
    if this_thread() != before.exiting_thread {
        // SAFETY: it has no conditions, and is safe in a signal handler.
        unsafe { libc::sleep(LONGEST_STOP.as_secs() as _) };
    }
    for (signal, action) in SIGNALS.into_iter().zip(&before.actions) {
        // SAFETY: this action was in place before.
        unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
    }
}

//! The primitives of the code that is model-checked.
//!
//! `tests/loom` compiles the nodes, `pool::sleep` and `cache::shards` unchanged, against a module of
//! this name that holds loom's versions.

pub(crate) use std::sync::atomic::{AtomicU32, AtomicU64, fence};
pub(crate) use std::thread_local;

pub(crate) use parking_lot::{Condvar, Mutex, MutexGuard};

/// Stands between two `SeqCst` accesses whose order matters. Loom models that only with a fence.
#[inline]
pub(crate) fn between_seq_cst() {}

/// Waits for what another thread is about to do, and sleeps if that thread was preempted.
#[inline]
pub(crate) fn spin_while(mut condition: impl FnMut() -> bool) {
    let backoff = crossbeam_utils::Backoff::new();
    while condition() {
        match backoff.is_completed() {
            true => std::thread::sleep(std::time::Duration::from_micros(50)),
            false => backoff.snooze(),
        }
    }
}

/// [`std::cell::UnsafeCell`] with the interface through which loom checks each access.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

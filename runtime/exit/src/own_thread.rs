//! Whether a thread is one of Kelson's.

use std::cell::Cell;

use crate::order;

thread_local! {
    static OWN: Cell<bool> = const { Cell::new(false) };
}

/// Whether this is a worker, a completion thread or another of Kelson's, or the thread that is
/// ending the process. No `Drop` may block there: what it would wait for may be waiting for it.
pub fn on_own_thread() -> bool {
    OWN.get()
}

/// Runs `work`, during which this thread counts as [one of Kelson's](on_own_thread).
pub fn as_own_thread<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            OWN.set(self.0);
        }
    }

    order::watch_this_thread();
    let _restore = Restore(OWN.replace(true));
    work()
}

pub(crate) fn mark_for_good() {
    OWN.set(true);
}

//! Running on the host's thread pool.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use super::{Pool, worker};
use crate::error::contain_panic;
use crate::execution::node::Popped;

pub(crate) type Executor = Box<dyn Fn(Job) + Send + Sync>;

/// One unit of work for the host's thread pool. See [`SchedulerBuilder::executor`].
///
/// The task is chosen when the job runs, so priorities hold whatever order the host keeps.
///
/// [`SchedulerBuilder::executor`]: crate::SchedulerBuilder::executor
#[must_use = "a task stays queued for each job that is not run"]
pub struct Job(Arc<Pool>);

impl Job {
    /// Runs the most urgent queued task, if one is left. Never panics.
    pub fn run(self) {
        let pool = &self.0;
        pool.slotless.fetch_add(1, SeqCst);
        worker::run_slotless(pool, || {
            while let Some((task, level)) = pool.queues.pop_slotless() {
                let Some(task) = pool.admit(task) else { continue };
                match task.run_popped(level, pool.is_closing(), &mut super::enqueue) {
                    Popped::Done => break,
                    Popped::Demoted(task) => pool.queues.push(task, None),
                }
            }
        });
        pool.slotless_done();
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}

impl Pool {
    pub(super) fn announce_to_host(self: &Arc<Self>) {
        // Pairs with the fence that follows a change to what `is_active` reads.
        fence(SeqCst);
        if self.is_active() && !self.sleep.notify() {
            self.refuse_queued();
        } else if let Some(executor) = self.executor.as_ref().filter(|_| !self.is_closing()) {
            // Unwinding from here would strand the other dependants of a finishing task.
            contain_panic(|| executor(Job(self.clone())));
        }
    }

    /// Runs `block` while the pool's own thread works, in case this is one of the host's.
    pub(crate) fn with_fallback<R>(&self, block: impl FnOnce() -> R) -> R {
        struct Blocked<'a>(&'a Pool);

        impl Drop for Blocked<'_> {
            fn drop(&mut self) {
                self.0.stop_fallback();
            }
        }

        self.start_fallback();
        let _blocked = Blocked(self);
        block()
    }

    pub(super) fn start_fallback(&self) {
        if self.executor.is_some() {
            self.blocked.fetch_add(1, SeqCst);
            self.sleep.notify();
        }
    }

    pub(super) fn stop_fallback(&self) {
        if self.executor.is_some() {
            self.blocked.fetch_sub(1, SeqCst);
        }
    }
}

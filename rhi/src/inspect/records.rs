//! Turning the records of submissions and timings on, and taking them.

use std::{
    fmt,
    sync::{Arc, Weak},
};

use super::{Submission, TimedSubmission, Timing};
use crate::{Device, context::Context, journal::Listener};

/// Keeps a function [registered](Device::on_timed).
#[must_use = "the function is called only while this lives"]
pub struct TimingHook {
    context: Weak<Context>,
    listener: Arc<Listener>,
}

impl Device {
    /// Turns the log of submissions on or off. It covers encoders begun from now on.
    pub fn set_logging(&self, on: bool) {
        self.context().journal.set_logging(on);
    }

    /// The submissions logged since the last call, or the last 4,096 of them.
    pub fn take_log(&self) -> Vec<Submission> {
        self.context().journal.take_submissions()
    }

    /// Turns the timing of scopes and passes on or off, on every queue that has timestamps.
    pub fn set_timing(&self, on: bool) {
        self.context().journal.set_timing(on);
    }

    /// The timings of the work that has retired since the last call, or the last 4,096 of them.
    pub fn take_timings(&self) -> Vec<Timing> {
        self.context().journal.take_timings()
    }

    /// Times the encoders that are begun from now on, with their passes and scopes, and calls
    /// `listener` as each submission retires. Queues without timestamps are left out.
    ///
    /// It runs on the queue's completion thread, so it should only hand work on. If it holds the
    /// device, that lives as long as the hook.
    pub fn on_timed(
        &self,
        listener: impl Fn(&TimedSubmission) + Send + Sync + 'static,
    ) -> TimingHook {
        let listener: Arc<Listener> = Arc::new(listener);
        self.context().journal.change_listeners(|all| all.push(listener.clone()));
        TimingHook { context: Arc::downgrade(self.context()), listener }
    }
}

impl Drop for TimingHook {
    fn drop(&mut self) {
        if let Some(context) = self.context.upgrade() {
            let is_other = |other: &Arc<Listener>| !Arc::ptr_eq(other, &self.listener);
            context.journal.change_listeners(|all| all.retain(is_other));
        }
    }
}

impl fmt::Debug for TimingHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TimingHook")
    }
}

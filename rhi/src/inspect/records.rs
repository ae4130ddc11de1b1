//! Turning the records of submissions and timings on, and taking them.

use super::{Submission, Timing};
use crate::Device;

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
}

//! The times of submissions, on the host's clock.

use std::{
    ops::Range,
    thread::Thread,
    time::{Duration, Instant},
};

use crate::Queue;

/// When a submission was made and when it ran. See [`Device::on_timed`](crate::Device::on_timed).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimedSubmission {
    /// The queue. One that serves several roles goes by the first.
    pub queue: Queue,
    /// The value that it signalled on the queue's timeline.
    pub value: u64,
    /// The thread that submitted it.
    pub thread: Thread,
    /// The time that this took the thread.
    pub submit: Range<Instant>,
    /// From its first command on the GPU to its last.
    pub run: Range<Instant>,
    /// Its passes and scopes by their start, the outer before the inner.
    pub scopes: Vec<(String, Range<Instant>)>,
    /// Whether the driver has calibrated the queue's clock. If not, the times on the GPU are placed
    /// by knowing that work starts after its submit and ends before it is seen to.
    pub calibrated: bool,
    /// How much later than they say all its times on the GPU can be. Lengths are not affected.
    pub uncertainty: Duration,
}

pub(crate) type Listener = dyn Fn(&TimedSubmission) + Send + Sync;

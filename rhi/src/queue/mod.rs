//! Submission: the queues' locks, the planning that happens under them, and the work in flight.

mod backlog;
mod device_queue;
mod group_reads;
mod heaps;
mod prologues;
mod reconcile;
mod submit;
mod throttle;
mod timed;
mod top_levels;
mod unfinished;

pub(crate) use {
    backlog::Backlog,
    device_queue::DeviceQueue,
    submit::{Foreign, submit},
};

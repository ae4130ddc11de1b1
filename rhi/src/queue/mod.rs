//! Submission: the queues' locks, the planning that happens under them, and the work in flight.

mod device_queue;
mod reconcile;
mod submit;

pub(crate) use {
    device_queue::DeviceQueue,
    submit::{Foreign, submit},
};

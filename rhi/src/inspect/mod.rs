//! What a device holds and what it has done: live objects, memory, timings and submissions.
//!
//! The methods are on [`Device`](crate::Device). None of them waits for the GPU.

mod journal;
mod memory;
mod registry;
mod state;

pub use {
    crate::{access::Scope, track::Reason},
    journal::{Barrier, Step, Submission, Timing, Used},
    memory::{Heap, MemoryReport},
    registry::Object,
    state::{Extent, PartState},
};
pub(crate) use {
    journal::Journal,
    registry::{Entry, Registry},
};

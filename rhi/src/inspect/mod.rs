//! What a device holds and what it has done: live objects, memory, timings and submissions.
//!
//! The methods are on [`Device`](crate::Device). None of them waits for the GPU.

mod memory;
mod records;
mod registry;
mod state;

pub use {
    crate::{
        access::Scope,
        journal::{Barrier, Extent, Step, Submission, Timing, Used},
        track::Reason,
    },
    memory::{Heap, MemoryReport},
    registry::Object,
    state::PartState,
};

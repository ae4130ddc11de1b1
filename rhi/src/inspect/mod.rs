//! What a device holds and what it has done: live objects, memory, timings and submissions.
//!
//! The methods are on [`Device`](crate::Device). None of them waits for the GPU.

mod capture;
mod links;
mod memory;
mod records;
mod registry;
mod state;

pub use {
    crate::{
        access::Scope,
        journal::{Barrier, Extent, Step, Submission, TimedSubmission, Timing, Used, Uses},
        track::Reason,
    },
    capture::{Capture, CapturedPass, CapturedResource, Lifetime},
    links::{Links, Place},
    memory::{Heap, MemoryReport},
    records::TimingHook,
    registry::Object,
    state::PartState,
};

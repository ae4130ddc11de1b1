//! The working memory for builds of acceleration structures.
//!
//! Each queue has one buffer, which all its builds use in turn. It is tracked like any other, so
//! the barriers between two builds are derived, and memory does not grow with the number of builds
//! in a call, in a recording or in flight. It grows to [`BUDGET`] as builds need it. A single build
//! that needs more gets a larger one, which the others share while it lasts.

use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;

use crate::{
    Memory, Result,
    context::Context,
    memory::AddressedBuffer,
    track::MAX_QUEUES,
    tracked::{Handle, Resource, Tracked},
};

/// The most that a queue keeps, and that builds get in order to run side by side.
const BUDGET: u64 = 32 << 20;
const LEAST: u64 = 1 << 20;

type Scratch = Resource<AddressedBuffer>;

#[derive(Default)]
pub(crate) struct BuildScratch([Mutex<Buffers>; MAX_QUEUES]);

#[derive(Default)]
struct Buffers {
    kept: Option<Arc<Scratch>>,
    oversized: Weak<Scratch>,
}

impl BuildScratch {
    /// A buffer for builds that need `total` bytes together, and `largest` for the largest.
    pub(crate) fn take(
        &self,
        context: &Arc<Context>,
        queue: usize,
        largest: u64,
        total: u64,
    ) -> Result<Arc<Scratch>> {
        let needed = total.min(BUDGET).max(largest);
        let buffers = self.0[queue].lock();
        let known =
            if needed <= BUDGET { buffers.kept.clone() } else { buffers.oversized.upgrade() };
        drop(buffers);
        if let Some(scratch) = known.filter(|scratch| scratch.tracked.len >= needed) {
            return Ok(scratch);
        }
        let size = needed.next_power_of_two().clamp(LEAST, needed.next_multiple_of(BUDGET));
        let scratch = create(context, size)?;
        if size <= BUDGET {
            let smaller = self.0[queue].lock().kept.replace(scratch.clone());
            drop(smaller);
        } else {
            self.0[queue].lock().oversized = Arc::downgrade(&scratch);
        }
        Ok(scratch)
    }
}

fn create(context: &Arc<Context>, size: u64) -> Result<Arc<Scratch>> {
    const NAME: &str = "build scratch";
    let alignment =
        context.adapter.rays.structures.min_acceleration_structure_scratch_offset_alignment;
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
    let object =
        AddressedBuffer::new(context, NAME, (size, alignment.into()), usage, Memory::Device)?;
    let tracked = Tracked::new(context, NAME, Handle::Buffer(object.buffer.raw, size), true);
    Ok(Arc::new(Resource { tracked, object }))
}

//! How much memory is used, and how much may be.

use ash::vk;
use kelson_exit::guarded;

use crate::{Device, Result, error::During};

/// A device's memory, in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemoryReport {
    /// One for each memory heap.
    pub heaps: Vec<Heap>,
    /// Staging memory that is in use.
    pub staging_used: u64,
    /// Staging memory that is kept for reuse, in use or not.
    pub staging_reserved: u64,
}

/// One memory heap, in bytes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Heap {
    /// Whether it is the GPU's own memory.
    pub device_local: bool,
    /// What this process can count on. An estimate without `VK_EXT_memory_budget`.
    pub budget: u64,
    /// What this process uses. An estimate without `VK_EXT_memory_budget`.
    pub usage: u64,
    /// The part of `usage` that is in the allocator's blocks, filled or not.
    pub reserved: u64,
    /// What Kelson's live buffers and images take.
    pub allocated: u64,
}

impl Device {
    /// The current memory figures.
    ///
    /// # Errors
    /// If the allocator fails to give them.
    pub fn memory(&self) -> Result<MemoryReport> {
        let allocator = self.raw_allocator();
        // SAFETY: the allocator is synchronized. This is what makes it ask the driver again, and it
        // has no use for the number.
        guarded(|| unsafe { allocator.set_current_frame_index(0) });
        let budgets = guarded(|| allocator.get_heap_budgets()).during("read the memory budget")?;
        // SAFETY: reads what the allocator has cached.
        let heaps = unsafe { allocator.get_memory_properties() }.memory_heaps;
        let heaps = budgets.iter().zip(heaps).enumerate().map(|(index, (figures, heap))| Heap {
            device_local: heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL),
            budget: figures.budget,
            usage: figures.usage,
            reserved: figures.statistics.blockBytes,
            allocated: self.context().blocks.allocated(index),
        });
        let (staging_used, staging_reserved) = self.0.staging.figures();
        Ok(MemoryReport { heaps: heaps.collect(), staging_used, staging_reserved })
    }
}

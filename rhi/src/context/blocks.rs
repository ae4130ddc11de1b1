//! Keeps emptied blocks of device memory for a while.
//!
//! NVIDIA's driver holds up every other thread, submits included, for the 5 ms that it takes to
//! allocate or free a block. The allocator keeps only one empty block, so textures that stream in
//! and out would cause such a hitch several times a second. It has no option for more, so the last
//! allocation of a block is simply not freed yet.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use ash::{prelude::VkResult, vk};
use kelson_exit::guarded;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use vk_mem::{Allocation, Allocator};

pub(super) const LINGER: Duration = Duration::from_secs(5);
/// The spare blocks of a heap take no more than this, nor more than an eighth of it.
const MOST_BYTES: u64 = 1 << 30;

pub(crate) struct Blocks {
    allocator: Arc<Allocator>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The number of live resources in each block that has any.
    tenants: FxHashMap<vk::DeviceMemory, u32>,
    spares: Vec<Spare>,
}

/// A block that holds only an allocation whose resource has gone.
struct Spare {
    memory: vk::DeviceMemory,
    heap: usize,
    block_size: u64,
    keeper: Allocation,
    since: Instant,
}

impl Blocks {
    pub(crate) fn new(allocator: &Arc<Allocator>) -> Self {
        Self { allocator: allocator.clone(), state: Mutex::default() }
    }

    /// Runs `create`, and once more without the spare blocks if memory is short. The allocation
    /// must go back through [`free`](Self::free).
    pub(crate) fn allocate<T>(
        &self,
        create: impl Fn(&Allocator) -> VkResult<(T, Allocation)>,
    ) -> VkResult<(T, Allocation)> {
        let create = || guarded(|| create(&self.allocator));
        let (object, allocation) = match create() {
            Err(_) if self.release(self.state.lock(), |_| true) => create(),
            created => created,
        }?;
        let memory = self.allocator.get_allocation_info(&allocation).device_memory;
        let mut state = self.state.lock();
        *state.tenants.entry(memory).or_default() += 1;
        self.release(state, |spare| spare.memory == memory);
        Ok((object, allocation))
    }

    /// # Safety
    /// It came from [`allocate`](Self::allocate), is freed once, and its resource is destroyed.
    pub(crate) unsafe fn free(&self, mut allocation: Allocation) {
        let info = self.allocator.get_allocation_info2(&allocation);
        let memory = info.allocation_info.device_memory;
        let block_size = info.block_size;
        // SAFETY: reads what the allocator has cached.
        let properties = unsafe { self.allocator.get_memory_properties() };
        let heap = properties.memory_types[info.allocation_info.memory_type as usize].heap_index;
        let heap = heap as usize;
        let mut state = self.state.lock();

        let tenants = state.tenants.get_mut(&memory).expect("`allocate` has counted it");
        *tenants -= 1;
        if *tenants == 0 {
            state.tenants.remove(&memory);
            let kept = state.spares.iter().filter(|spare| spare.heap == heap);
            let bytes = kept.map(|spare| spare.block_size).sum::<u64>() + block_size;
            let most = MOST_BYTES.min(properties.memory_heaps[heap].size / 8);
            if !info.dedicated_memory && bytes <= most {
                let keeper = allocation;
                let since = Instant::now();
                return state.spares.push(Spare { memory, heap, block_size, keeper, since });
            }
        }
        drop(state);
        // SAFETY: the caller's promise.
        guarded(|| unsafe { self.allocator.free_memory(&mut allocation) });
    }

    /// Gives back the blocks that have not been needed for a while.
    pub(crate) fn expire(&self) {
        self.release(self.state.lock(), |spare| spare.since.elapsed() > LINGER);
    }

    /// The bytes of a heap that the allocator counts as allocated, though no resource has them.
    pub(crate) fn kept_bytes(&self, heap: usize) -> u64 {
        let state = self.state.lock();
        let kept = state.spares.iter().filter(|spare| spare.heap == heap);
        kept.map(|spare| self.allocator.get_allocation_info(&spare.keeper).size).sum()
    }

    /// Says whether there were any such.
    fn release(&self, mut state: MutexGuard<'_, State>, unwanted: impl Fn(&Spare) -> bool) -> bool {
        let mut spares = Vec::from_iter(state.spares.extract_if(.., |it| unwanted(it)));
        drop(state);
        for spare in &mut spares {
            // SAFETY: its resource has gone, and it has left the list.
            guarded(|| unsafe { self.allocator.free_memory(&mut spare.keeper) });
        }
        !spares.is_empty()
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.release(self.state.lock(), |_| true);
    }
}

//! Device memory, taken from the driver in small blocks and at a pace.
//!
//! NVIDIA's driver holds up every other thread, submits included, while it allocates or frees
//! memory, and for longer the larger the block. So:
//!
//! - Blocks are [small](sizes). Small resources [share](shared) them, and a large one has its own.
//! - A block that becomes empty is kept for a while as a *spare*, for the next that needs its size.
//! - While frames run, background work calls the driver only [between them](pacer). The device's
//!   memory thread frees blocks in that way too, and makes spares of each size that keeps growing.
//!
//! VMA allocates, maps and counts the blocks. Its own suballocation goes unused, because that calls
//! the driver when it sees fit, under a lock that the render thread needs.

mod binding;
#[cfg(unix)]
mod external;
mod pacer;
mod placement;
mod shared;
mod sizes;
mod spares;
mod upkeep;

use std::{
    ptr::NonNull,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ash::{prelude::VkResult, vk};
use kelson_exit::guarded;
use parking_lot::{Condvar, Mutex};
use vk_mem::{Alloc, AllocationCreateFlags as Flags, Allocator};

use self::{pacer::Pacer, shared::SharedBlocks, spares::Spares};
use super::new_id;
use crate::track::Span;
pub(crate) use {pacer::paced, placement::Placement, sizes::MAPPED_BLOCK};

pub(super) const LINGER: Duration = Duration::from_secs(5);
/// The spare blocks of a heap take no more than this, nor more than an eighth of it.
const MOST_SPARE_BYTES: u64 = 1 << 30;

pub(crate) struct Blocks {
    allocator: Arc<Allocator>,
    properties: vk::PhysicalDeviceMemoryProperties,
    /// All that the driver has given us, spares included.
    block_count: AtomicU32,
    /// `maxMemoryAllocationCount`.
    most_blocks: u32,
    /// `nonCoherentAtomSize`.
    atom: u64,
    pub pacer: Pacer,
    state: Mutex<State>,
    /// There may be work for the memory thread.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    shared: SharedBlocks<Kind, Block>,
    spares: Spares,
    /// The bytes of live resources in each heap.
    allocated: [u64; vk::MAX_MEMORY_HEAPS],
    /// When the memory thread next wakes by itself, if it is waiting.
    wakes_at: Option<Instant>,
    /// The memory thread has been told to end.
    stopped: bool,
}

/// What a resource asks of its memory.
struct Needs {
    requirements: vk::MemoryRequirements,
    placement: Placement,
    /// It may hold images of optimal tiling.
    images: bool,
    /// Set if the driver wants the resource to have memory that is made for it.
    dedicated: Option<Resource>,
}

#[derive(Clone, Copy)]
enum Resource {
    Buffer(vk::Buffer),
    Image(vk::Image),
}

/// Resources share a block only with those of their kind. Keeping images from buffers honours
/// `bufferImageGranularity`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Kind {
    memory_type: u32,
    heap: usize,
    images: bool,
    mapped: bool,
}

/// One `VkDeviceMemory`.
#[derive(Clone, Copy)]
struct Block {
    id: u64,
    raw: vk_mem::Allocation,
    kind: Kind,
    size: u64,
}

#[derive(Clone, Copy)]
enum Tenancy {
    Shared,
    /// The block is this resource's alone, and can serve another afterwards.
    Whole,
    Dedicated(Resource),
}

/// [`Needs`], for one memory type.
struct Request {
    kind: Kind,
    tenancy: Tenancy,
    /// What the resource asked for.
    size: u64,
    /// The same, padded to the alignment.
    len: u64,
    alignment: u64,
    block_size: u64,
}

/// Bytes of a block. It must go back through [`Blocks::free`].
pub(crate) struct Allocation {
    block: Block,
    span: Span,
    size: u64,
    tenancy: Tenancy,
}

impl Allocation {
    /// The bytes that its resource asked for.
    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// Its block, and where it starts in that.
    pub(crate) fn locate(&self) -> (&vk_mem::Allocation, u64) {
        (&self.block.raw, self.span.start)
    }
}

impl Blocks {
    pub(crate) fn new(allocator: &Arc<Allocator>, limits: &vk::PhysicalDeviceLimits) -> Self {
        Self {
            allocator: allocator.clone(),
            // SAFETY: reads what the allocator has cached.
            properties: *unsafe { allocator.get_memory_properties() },
            block_count: AtomicU32::new(0),
            most_blocks: limits.max_memory_allocation_count,
            atom: limits.non_coherent_atom_size,
            pacer: Pacer::default(),
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Tries each memory type that suits, the best first.
    ///
    /// # Safety
    /// A dedicated resource is live, and the requirements are its own.
    unsafe fn allocate(&self, needs: &Needs) -> VkResult<Allocation> {
        let allowed = needs.requirements.memory_type_bits;
        let mut result = Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        for memory_type in needs.placement.memory_types(&self.properties, allowed) {
            let Some(request) = self.request(needs, memory_type) else { continue };
            result = self.serve(&request);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    /// A whole block that is not mapped, for a heap. `size` must not be 0.
    pub(crate) fn allocate_block(&self, memory_type: u32, size: u64) -> VkResult<Allocation> {
        let requirements = vk::MemoryRequirements { size, alignment: 1, memory_type_bits: !0 };
        let needs =
            Needs { requirements, placement: Placement::Device, images: true, dedicated: None };
        let request = self.request(&needs, memory_type);
        let request = request.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        self.serve(&Request { tenancy: Tenancy::Whole, block_size: size, ..request })
    }

    fn serve(&self, request: &Request) -> VkResult<Allocation> {
        self.reuse(request).map_or_else(|| self.grow(request), Ok)
    }

    /// `None` if the type's heap is too small.
    fn request(&self, needs: &Needs, memory_type: u32) -> Option<Request> {
        let heap = self.properties.memory_types[memory_type as usize].heap_index as usize;
        let heap_size = self.properties.memory_heaps[heap].size;
        let mapped = needs.placement.is_mapped();
        let kind = Kind { memory_type, heap, images: needs.images, mapped };
        let size = Some(needs.requirements.size).filter(|size| *size <= heap_size)?;
        let alignment = needs.requirements.alignment.max(self.atom(kind).unwrap_or(1));
        let len = size.next_multiple_of(alignment);
        let shared_size =
            sizes::shared(mapped, heap_size, self.block_count.load(Relaxed), self.most_blocks);
        let (tenancy, block_size) = match (needs.dedicated, sizes::whole(len, shared_size)) {
            (Some(resource), _) => (Tenancy::Dedicated(resource), size),
            (None, Some(whole)) => (Tenancy::Whole, whole),
            (None, None) => (Tenancy::Shared, shared_size),
        };
        Some(Request { kind, tenancy, size, len, alignment, block_size })
    }

    /// Serves a request without the driver.
    fn reuse(&self, request: &Request) -> Option<Allocation> {
        let mut state = self.state.lock();
        match request.tenancy {
            Tenancy::Dedicated(_) => return None,
            Tenancy::Whole => {}
            Tenancy::Shared => {
                let found = state.shared.take(request.kind, request.len, request.alignment);
                if let Some((block, span)) = found {
                    return Some(state.allocation(request, block, span));
                }
            }
        }
        let spare = state.spares.take(request.kind, request.block_size)?;
        if spare.made_ahead {
            self.note_growth(&mut state, request);
        }
        Some(state.fill(request, spare.block))
    }

    fn grow(&self, request: &Request) -> VkResult<Allocation> {
        let _call = self.pacer.enter(request.kind.mapped);
        // The call that this one waited for may have made room.
        if let Some(allocation) = self.reuse(request) {
            return Ok(allocation);
        }
        let dedicated = match request.tenancy {
            Tenancy::Dedicated(resource) => Some(resource),
            Tenancy::Shared | Tenancy::Whole => None,
        };
        let make = |size, flags| self.make_block(request.kind, size, dedicated, flags);
        // Over the budget a driver may page instead of failing, so the spares go first.
        let block = make(request.block_size, Flags::WITHIN_BUDGET).or_else(|_| {
            self.free_spares();
            let least = request.len.min(request.block_size);
            make(request.block_size, Flags::empty()).or_else(|_| make(least, Flags::empty()))
        })?;
        let mut state = self.state.lock();
        if dedicated.is_none() {
            self.note_growth(&mut state, request);
        }
        Ok(state.fill(request, block))
    }

    fn note_growth(&self, state: &mut State, request: &Request) {
        if self.pacer.has_frames() {
            state.spares.note_growth(request.kind, request.block_size, Instant::now());
            self.changed.notify_one();
        }
    }

    fn make_block(
        &self,
        kind: Kind,
        size: u64,
        dedicated: Option<Resource>,
        flags: Flags,
    ) -> VkResult<Block> {
        if self.block_count.load(Relaxed) >= self.most_blocks {
            return Err(vk::Result::ERROR_TOO_MANY_OBJECTS);
        }
        let memory_type_bits = 1 << kind.memory_type;
        let mapped = if kind.mapped { Flags::MAPPED } else { Flags::empty() };
        let flags = flags | mapped | Flags::DEDICATED_MEMORY;
        // Vulkan's default, for a host's allocator that passes priorities on.
        let priority = 0.5;
        let wish = vk_mem::AllocationCreateInfo {
            flags,
            memory_type_bits,
            priority,
            ..Default::default()
        };
        let plain = vk::MemoryRequirements { size, alignment: 1, memory_type_bits };
        let allocator = &*self.allocator;
        let raw = guarded(|| match dedicated {
            // SAFETY: the size is not 0, and the type is the device's.
            None => unsafe { allocator.allocate_memory(&plain, &wish) },
            // SAFETY: the promise of `allocate`'s caller.
            Some(Resource::Buffer(it)) => unsafe {
                allocator.allocate_memory_for_buffer(it, &wish)
            },
            // SAFETY: as above.
            Some(Resource::Image(it)) => unsafe { allocator.allocate_memory_for_image(it, &wish) },
        })?;
        self.block_count.fetch_add(1, Relaxed);
        Ok(Block { id: new_id(), raw, kind, size })
    }

    fn free_spares(&self) {
        let spares = self.state.lock().spares.take_all();
        spares.into_iter().for_each(|block| self.free_block(block));
    }

    /// It must have left the spares.
    fn free_block(&self, mut block: Block) {
        // SAFETY: a spare holds no resource, and only one thread can have taken it.
        guarded(|| unsafe { self.allocator.free_memory(&mut block.raw) });
        self.block_count.fetch_sub(1, Relaxed);
    }

    /// # Safety
    /// It came from here, is freed once, and its resource is destroyed.
    pub(crate) unsafe fn free(&self, allocation: &Allocation) {
        let block = allocation.block;
        let heap = block.kind.heap;
        let mut state = self.state.lock();
        state.allocated[heap] -= allocation.size;
        let reusable = match allocation.tenancy {
            Tenancy::Shared if !state.shared.give_back(block.id, &allocation.span) => return,
            Tenancy::Shared | Tenancy::Whole => true,
            Tenancy::Dedicated(_) => false,
        };
        let now = Instant::now();
        let lingers = reusable && self.has_room_for_spare(&state, block.kind, block.size, now);
        if lingers || !state.stopped && self.pacer.has_frames() {
            let until = if lingers { now + LINGER } else { now };
            state.spares.add(block, reusable, until);
            if state.wakes_at.is_none_or(|time| until < time) {
                self.changed.notify_one();
            }
        } else {
            drop(state);
            self.free_block(block);
        }
    }

    fn has_room_for_spare(&self, state: &State, kind: Kind, size: u64, now: Instant) -> bool {
        let most = MOST_SPARE_BYTES.min(self.properties.memory_heaps[kind.heap].size / 8);
        state.spares.lingering_bytes(kind.heap, now) + size <= most
    }

    /// The bytes of live resources in a heap.
    pub(crate) fn allocated(&self, heap: usize) -> u64 {
        self.state.lock().allocated[heap]
    }

    /// Whether blocks are few enough to give a resource its own, where the driver only prefers that.
    fn has_blocks_to_spare(&self) -> bool {
        sizes::are_few(self.block_count.load(Relaxed), self.most_blocks)
    }

    /// The unit of flushes and invalidates, if the memory is mapped and not coherent.
    fn atom(&self, kind: Kind) -> Option<u64> {
        let flags = self.properties.memory_types[kind.memory_type as usize].property_flags;
        let coherent = flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        (kind.mapped && !coherent).then_some(self.atom)
    }

    /// The first byte of a mapped allocation, and its [atom](Self::atom).
    pub(crate) fn mapping(&self, allocation: &Allocation) -> Option<(NonNull<u8>, Option<u64>)> {
        let (block, offset) = allocation.locate();
        let start = NonNull::new(self.allocator.get_allocation_info(block).mapped_data)?;
        let start = NonNull::new(start.as_ptr().cast::<u8>().wrapping_add(offset as usize))?;
        Some((start, self.atom(allocation.block.kind)))
    }
}

impl State {
    /// Puts the first resource in an empty block.
    fn fill(&mut self, request: &Request, block: Block) -> Allocation {
        if let Tenancy::Shared = request.tenancy {
            self.shared.add(block.id, block.kind, block, block.size, request.len);
        }
        self.allocation(request, block, 0..request.len)
    }

    fn allocation(&mut self, request: &Request, block: Block, span: Span) -> Allocation {
        self.allocated[block.kind.heap] += request.size;
        Allocation { block, span, size: request.size, tenancy: request.tenancy }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.free_spares();
    }
}

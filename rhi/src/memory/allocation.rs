//! A `VkBuffer` with its memory, tracked or not.

use std::{ptr::NonNull, sync::Arc};

use ash::vk;
use kelson_exit::guarded;
use vk_mem::{Alloc, AllocationCreateFlags as Flags, Allocator, MemoryUsage};

use crate::{Result, context::Context, error::During, track::Span};

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Memory {
    /// Where the GPU is fastest. The host cannot reach it.
    #[default]
    Device,
    /// Mapped, for the host to write. Reading it from the host may be very slow.
    Upload,
    /// Mapped and cached, for the host to read.
    Readback,
}

pub(crate) struct RawBuffer {
    pub raw: vk::Buffer,
    pub mapping: Option<Mapping>,
    /// `None` when imported.
    allocation: Option<vk_mem::Allocation>,
    context: Arc<Context>,
}

pub(crate) struct Mapping {
    pub start: NonNull<u8>,
    /// The unit of flushes and invalidates, or `None` if the memory is coherent.
    pub atom: Option<u64>,
}

// SAFETY: it is only an address; those who make slices from it keep them apart.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl RawBuffer {
    /// `size` must not be 0, and `usage` must suit the device.
    pub(crate) fn new(
        context: &Arc<Context>,
        name: &str,
        (size, usage): (u64, vk::BufferUsageFlags),
        (memory, placement, extra): (Memory, MemoryUsage, Flags),
        concurrent: bool,
    ) -> Result<Self> {
        let (mode, families) = context.sharing(concurrent);
        let info = vk::BufferCreateInfo::default().size(size).usage(usage).sharing_mode(mode);
        let info = info.queue_family_indices(&families);
        let flags = extra
            | match memory {
                Memory::Device => Flags::empty(),
                Memory::Upload => Flags::MAPPED | Flags::HOST_ACCESS_SEQUENTIAL_WRITE,
                Memory::Readback => Flags::MAPPED | Flags::HOST_ACCESS_RANDOM,
            };
        let wish = vk_mem::AllocationCreateInfo { flags, usage: placement, ..Default::default() };
        let allocator = &context.allocator;
        // SAFETY: `info` is valid. The alignment lets the host view the bytes as any type.
        let create = |it: &Allocator| unsafe { it.create_buffer_with_alignment(&info, &wish, 64) };
        let created = context.blocks.allocate(create);
        let (raw, allocation) =
            created.during(format_args!("create buffer {name:?} of {size} bytes"))?;
        context.name(raw, name);

        let placed = allocator.get_allocation_info(&allocation);
        // SAFETY: reads what the allocator has cached.
        let types = unsafe { allocator.get_memory_properties() }.memory_types;
        let properties = types[placed.memory_type as usize].property_flags;
        let coherent = properties.contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        let atom = (!coherent).then_some(context.limits().non_coherent_atom_size);
        let start = NonNull::new(placed.mapped_data.cast()).filter(|_| memory != Memory::Device);
        let mapping = start.map(|start| Mapping { start, atom });
        Ok(Self { raw, mapping, allocation: Some(allocation), context: context.clone() })
    }

    pub(crate) fn imported(context: &Arc<Context>, raw: vk::Buffer) -> Self {
        Self { raw, mapping: None, allocation: None, context: context.clone() }
    }

    pub(crate) fn memory_size(&self) -> u64 {
        self.allocation.as_ref().map_or(0, |a| self.context.allocator.get_allocation_info(a).size)
    }

    fn incoherent(&self) -> Option<&vk_mem::Allocation> {
        self.mapping.as_ref()?.atom.and(self.allocation.as_ref())
    }

    /// Shows the device what the host wrote. The allocator widens the span to whole atoms.
    pub(crate) fn flush(&self, span: Span) -> Result<()> {
        let Some(allocation) = self.incoherent() else { return Ok(()) };
        let allocator = &self.context.allocator;
        guarded(|| allocator.flush_allocation(allocation, span.start, span.end - span.start))
            .during("flush memory")
    }

    /// Shows the host what the device wrote.
    pub(crate) fn invalidate(&self, span: Span) -> Result<()> {
        let Some(allocation) = self.incoherent() else { return Ok(()) };
        let allocator = &self.context.allocator;
        let len = span.end - span.start;
        guarded(|| allocator.invalidate_allocation(allocation, span.start, len))
            .during("invalidate memory")
    }

    /// The address of some bytes of a mapped buffer.
    pub(crate) fn bytes(&self, span: &Span) -> *mut [u8] {
        let mapping = self.mapping.as_ref().expect("callers have checked that it is mapped");
        let start = mapping.start.as_ptr().wrapping_add(span.start as usize);
        std::ptr::slice_from_raw_parts_mut(start, (span.end - span.start) as usize)
    }
}

impl Drop for RawBuffer {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation {
            // SAFETY: submissions that used it have retired, since they kept it alive.
            unsafe { self.context.raw.destroy_buffer(self.raw, None) };
            // SAFETY: its buffer has just gone.
            unsafe { self.context.blocks.free(allocation) };
        }
    }
}

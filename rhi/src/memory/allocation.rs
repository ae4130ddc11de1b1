//! A `VkBuffer` with its memory, tracked or not.

use std::{ptr::NonNull, sync::Arc};

use ash::vk;
use kelson_exit::guarded;

use crate::{
    Result,
    context::{Allocation, Context, Placement},
    error::During,
    track::Span,
};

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

impl From<Memory> for Placement {
    fn from(memory: Memory) -> Self {
        match memory {
            Memory::Device => Self::Device,
            Memory::Upload => Self::Upload,
            Memory::Readback => Self::Readback,
        }
    }
}

pub(crate) struct RawBuffer {
    pub raw: vk::Buffer,
    pub mapping: Option<Mapping>,
    /// `None` when imported.
    allocation: Option<Allocation>,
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
        placement: Placement,
        concurrent: bool,
    ) -> Result<Self> {
        let (mode, families) = context.sharing(concurrent);
        let info = vk::BufferCreateInfo::default().size(size).usage(usage).sharing_mode(mode);
        let info = info.queue_family_indices(&families);
        // SAFETY: `info` is valid.
        let created = unsafe { context.create_bound_buffer(&info, placement) };
        let (raw, allocation) =
            created.during(format_args!("create buffer {name:?} of {size} bytes"))?;
        context.name(raw, name);
        let mapping = context.blocks.mapping(&allocation);
        let mapping = mapping.map(|(start, atom)| Mapping { start, atom });
        Ok(Self { raw, mapping, allocation: Some(allocation), context: context.clone() })
    }

    pub(crate) fn imported(context: &Arc<Context>, raw: vk::Buffer) -> Self {
        Self { raw, mapping: None, allocation: None, context: context.clone() }
    }

    pub(crate) fn memory_size(&self) -> u64 {
        self.allocation.as_ref().map_or(0, Allocation::size)
    }

    /// Its block and its offset in that, if it is mapped and not coherent.
    fn incoherent(&self) -> Option<(&vk_mem::Allocation, u64)> {
        self.mapping.as_ref()?.atom.and(self.allocation.as_ref()).map(Allocation::locate)
    }

    /// Shows the device what the host wrote. The allocator widens the span to whole atoms.
    pub(crate) fn flush(&self, span: Span) -> Result<()> {
        let Some((block, offset)) = self.incoherent() else { return Ok(()) };
        let allocator = &self.context.allocator;
        guarded(|| allocator.flush_allocation(block, offset + span.start, span.end - span.start))
            .during("flush memory")
    }

    /// Shows the host what the device wrote.
    pub(crate) fn invalidate(&self, span: Span) -> Result<()> {
        let Some((block, offset)) = self.incoherent() else { return Ok(()) };
        let allocator = &self.context.allocator;
        let len = span.end - span.start;
        guarded(|| allocator.invalidate_allocation(block, offset + span.start, len))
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
        if let Some(allocation) = &self.allocation {
            // SAFETY: submissions that used it have retired, since they kept it alive.
            unsafe { self.context.raw.destroy_buffer(self.raw, None) };
            // SAFETY: its buffer has just gone.
            unsafe { self.context.blocks.free(allocation) };
        }
    }
}

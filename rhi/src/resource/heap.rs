//! Memory in which users place resources.

use std::{fmt, sync::Arc};

use ash::vk::{self, BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage};

use super::{
    Buffer, BufferDesc, Footprint, Image, ImageDesc, footprint::best_type, image::Backing,
};
use crate::{
    Device, Result,
    context::{Allocation, Context},
    error::{During, require, require_support},
    memory::RawBuffer,
    tracked::{Placed, Tracked, TrackedHeap},
};

/// Device memory in which you place images and buffers, which may overlap. Clones share it, and
/// its resources keep it alive. For those that last a frame, [`Transients`](crate::Transients)
/// does the placing.
///
/// Any use of a resource takes all its bytes, after their last use on any queue. Those that it
/// overlaps then have no contents, and it is an error to read them before they are written again.
/// A placed resource cannot be mapped, exported or put in a table.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, day: ImageDesc, night: ImageDesc) -> Result<()> {
/// let size = device.image_footprint(&day)?.size.max(device.image_footprint(&night)?.size);
/// let heap = device.create_heap("sky", size)?;
/// let day = heap.create_image("day", &day, 0)?;
/// let night = heap.create_image("night", &night, 0)?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ResourceHeap {
    memory: Arc<HeapMemory>,
    device: Device,
}

pub(super) struct HeapMemory {
    name: Box<str>,
    size: u64,
    memory_type: u32,
    allocation: Allocation,
    tracked: Arc<TrackedHeap>,
    context: Arc<Context>,
}

/// A placed buffer, which goes before its memory.
struct BufferOwner {
    raw: vk::Buffer,
    memory: Arc<HeapMemory>,
}

impl Device {
    /// Makes a heap of `size` bytes. `name` appears in errors and debuggers.
    ///
    /// # Errors
    /// If it is empty.
    pub fn create_heap(&self, name: &str, size: u64) -> Result<ResourceHeap> {
        let image =
            |format, usage| self.image_footprint(&ImageDesc::d2(format, [1, 1]).usage(usage));
        let usual = [
            image(vk::Format::R8G8B8A8_UNORM, Usage::COLOR_ATTACHMENT | Usage::SAMPLED)?,
            image(vk::Format::D16_UNORM, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED)?,
            self.buffer_footprint(&BufferDesc::new(1, BufferUsage::STORAGE_BUFFER))?,
        ];
        // If no type suits them all, the earlier ones count.
        let narrow = |types: u32, next: &Footprint| {
            Some(types & next.types).filter(|both| *both != 0).unwrap_or(types)
        };
        let types = usual.iter().fold(u32::MAX, narrow);
        let memory_type = best_type(self.context(), types, vk::MemoryPropertyFlags::DEVICE_LOCAL);
        ResourceHeap::new(self, name, size, memory_type)
    }
}

impl ResourceHeap {
    pub(super) fn new(device: &Device, name: &str, size: u64, memory_type: u32) -> Result<Self> {
        require!(
            size > 0,
            format_args!("heap {name:?}"),
            ("its size is 0"),
            "give it at least one byte"
        );
        let context = device.context();
        let allocated = context.blocks.allocate_block(memory_type, size);
        let allocation = allocated.during(format_args!("create heap {name:?} of {size} bytes"))?;
        let memory = HeapMemory {
            name: name.into(),
            size,
            memory_type,
            allocation,
            tracked: TrackedHeap::new(size),
            context: context.clone(),
        };
        context.name(memory.raw(), name);
        Ok(Self { memory: Arc::new(memory), device: device.clone() })
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.memory.size
    }

    pub(super) fn memory_type(&self) -> u32 {
        self.memory.memory_type
    }

    /// Makes an image at `offset`, with no contents.
    ///
    /// # Errors
    /// As for [`Device::create_image`], and if its [`Footprint`] does not fit there.
    pub fn create_image(&self, name: &str, desc: &ImageDesc, offset: u64) -> Result<Image> {
        let context = self.device.context();
        let placed =
            self.place(&format_args!("image {name:?}"), desc.footprint(context, name)?, offset)?;
        let block = desc.check(name)?;
        // SAFETY: the description was checked for its footprint.
        let raw =
            desc.with_create_info(context, |info| unsafe { context.raw.create_image(info, None) });
        let raw = raw.during(format_args!("create image {name:?}"))?;
        let backing = Backing::Placed { _memory: self.memory.clone() };
        let image = Image::new(context, name, (desc, block), raw, backing, |it| it.place(placed));
        // SAFETY: it is new, and fits there.
        unsafe { context.raw.bind_image_memory(raw, self.memory.raw(), offset) }
            .during(format_args!("place image {name:?}"))?;
        context.name(raw, name);
        Ok(image.register())
    }

    /// Makes a buffer at `offset`, with no contents.
    ///
    /// # Errors
    /// As for [`Device::buffer_footprint`], and if its [`Footprint`] does not fit there.
    pub fn create_buffer(&self, name: &str, desc: &BufferDesc, offset: u64) -> Result<Buffer> {
        let context = self.device.context();
        let placed = self.place(
            &format_args!("buffer {name:?}"),
            desc.footprint(&self.device, name)?,
            offset,
        )?;
        let desc = desc.check(&self.device, name)?;
        // SAFETY: the description was checked above.
        let raw =
            desc.with_create_info(context, |info| unsafe { context.raw.create_buffer(info, None) });
        let raw = raw.during(format_args!("create buffer {name:?}"))?;
        let owner = Box::new(BufferOwner { raw, memory: self.memory.clone() });
        // SAFETY: it is new, and fits there.
        unsafe { context.raw.bind_buffer_memory(raw, self.memory.raw(), offset) }
            .during(format_args!("place buffer {name:?}"))?;
        context.name(raw, name);
        let raw = RawBuffer::imported(context, raw);
        let place = |tracked: &mut Tracked| tracked.place(placed);
        Ok(Buffer::new(&self.device, name, &desc, raw, Some(owner), place).register())
    }

    fn place(
        &self,
        object: &dyn fmt::Display,
        footprint: Footprint,
        offset: u64,
    ) -> Result<Placed> {
        let Footprint { size, alignment, types, .. } = footprint;
        require_support!(
            types >> self.memory.memory_type & 1 != 0,
            object,
            ("on this device it needs another type of memory than {self} has"),
            "make it through the device, or as a transient",
        );
        require!(
            offset.is_multiple_of(alignment),
            object,
            ("its offset must be a multiple of {alignment}, not {offset}"),
            "align it as its `Footprint` says",
        );
        require!(
            size <= self.size().saturating_sub(offset),
            object,
            ("its {size} bytes at {offset} reach past the {} of {self}", self.size()),
            "size the heap by the `Footprint` of what it holds",
        );
        Ok(Placed::new(&self.memory.tracked, offset..offset + size))
    }
}

impl HeapMemory {
    fn raw(&self) -> vk::DeviceMemory {
        self.context.allocator.get_allocation_info(self.allocation.locate().0).device_memory
    }
}

impl Drop for HeapMemory {
    fn drop(&mut self) {
        // SAFETY: each resource in it holds this until it is destroyed.
        unsafe { self.context.blocks.free(&self.allocation) };
    }
}

impl Drop for BufferOwner {
    fn drop(&mut self) {
        // SAFETY: submissions that used it have retired, since they kept it alive.
        unsafe { self.memory.context.raw.destroy_buffer(self.raw, None) };
    }
}

impl fmt::Display for ResourceHeap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "heap {:?}", self.memory.name)
    }
}

impl fmt::Debug for ResourceHeap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} of {} bytes", self.size())
    }
}

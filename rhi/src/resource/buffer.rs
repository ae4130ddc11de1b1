//! Buffers and ranges of them.

use std::{
    fmt,
    ops::{Bound, RangeBounds},
    sync::Arc,
};

use ash::vk::{self, BufferUsageFlags as Usage};

use crate::{
    Device, Error, Memory, Result,
    error::{refusal, require, require_support},
    memory::RawBuffer,
    track::Span,
    tracked::{Handle, Resource, Tracked},
};

/// Describes a [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct BufferDesc {
    pub(super) size: u64,
    pub(super) usage: Usage,
    pub(super) memory: Memory,
    pub(super) concurrent: bool,
}

impl BufferDesc {
    /// `size` bytes of device memory. Every buffer that Kelson makes can also be copied from and to.
    pub fn new(size: u64, usage: vk::BufferUsageFlags) -> Self {
        Self { size, usage, memory: Memory::Device, concurrent: false }
    }

    /// Where it lives.
    pub fn memory(self, memory: Memory) -> Self {
        Self { memory, ..self }
    }

    /// Shares it among all queue families, so that it needs no ownership transfers.
    pub fn concurrent(self) -> Self {
        Self { concurrent: true, ..self }
    }

    /// Returns it with the usages that every buffer has.
    pub(super) fn check(&self, device: &Device, name: &str) -> Result<Self> {
        let object = format_args!("buffer {name:?}");
        require!(self.size > 0, object, ("its size is 0"), "give it at least one byte");
        let supported = device.context().enabled.buffer_usages;
        require_support!(
            supported.contains(self.usage),
            object,
            ("the usage {:?} is not enabled on this device", self.usage & !supported),
            "enable its extension with `DeviceBuilder::require`, or make the buffer and import it",
        );
        let limit = device.adapter().buffer_limit;
        require_support!(
            self.size <= limit,
            object,
            ("{} bytes are over the device's limit of {limit}", self.size),
            "split it into several buffers",
        );
        Ok(Self { usage: self.usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST, ..*self })
    }
}

/// A buffer. Clones share it, and submitted work keeps it alive.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device) -> Result<()> {
/// let desc = BufferDesc::new(64, vk::BufferUsageFlags::UNIFORM_BUFFER).memory(Memory::Upload);
/// let camera = device.create_buffer("camera", &desc)?;
/// camera.slice(..16).write::<f32>()?.copy_from_slice(&[0.0, 2.0, 5.0, 1.0]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Resource<BufferObject>>);

pub(crate) struct BufferObject {
    /// Whatever owns an imported or placed buffer. It goes first, while `buffer` still holds the device.
    _owner: Option<Box<dyn Send + Sync>>,
    pub(super) buffer: RawBuffer,
    usage: Usage,
}

impl Device {
    /// Makes a buffer, whose contents are undefined. `name` appears in errors and debuggers.
    ///
    /// # Errors
    /// If it is empty, or has a usage that the device lacks.
    pub fn create_buffer(&self, name: &str, desc: &BufferDesc) -> Result<Buffer> {
        let desc = desc.check(self, name)?;
        let place = desc.memory.into();
        let buffer =
            RawBuffer::new(self.context(), name, (desc.size, desc.usage), place, desc.concurrent)?;
        Ok(Buffer::new(self, name, &desc, buffer, None, |_| ()).register())
    }
}

impl Buffer {
    pub(super) fn new(
        device: &Device,
        name: &str,
        desc: &BufferDesc,
        buffer: RawBuffer,
        owner: Option<Box<dyn Send + Sync>>,
        adjust: impl FnOnce(&mut Tracked),
    ) -> Self {
        let handle = Handle::Buffer(buffer.raw, desc.size);
        let mut tracked = Tracked::new(device.context(), name, handle, desc.concurrent);
        tracked.mapped = buffer.mapping.is_some();
        tracked.settles = !tracked.mapped;
        adjust(&mut tracked);
        let object = BufferObject { buffer, usage: desc.usage, _owner: owner };
        Self(Arc::new(Resource { tracked, object }))
    }

    /// From here on any thread can find and use it, so its state must be true.
    pub(super) fn register(self) -> Self {
        self.0.tracked.context.registry.add(self.id(), &self.0);
        self
    }

    /// A number that no other object has had or will have.
    pub fn id(&self) -> u64 {
        self.0.tracked.id
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.tracked.name
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.tracked.len
    }

    /// What it may be used for.
    pub fn usage(&self) -> vk::BufferUsageFlags {
        self.0.object.usage
    }

    /// The bytes of memory that it takes, or 0 if it is imported or external, or lies in a heap.
    pub fn memory_size(&self) -> u64 {
        self.0.object.buffer.memory_size()
    }

    /// The raw handle.
    pub fn raw(&self) -> vk::Buffer {
        self.0.object.buffer.raw
    }

    /// A range of its bytes, which is checked when it is used.
    pub fn slice(&self, bytes: impl RangeBounds<u64>) -> BufferSlice<'_> {
        BufferSlice { buffer: self, span: bounded(&bytes, self.size()) }
    }

    /// Its address, for shaders. Declare what they reach through it with
    /// [`Compute::uses`](crate::Compute::uses) or [`Pass::uses`](crate::Pass::uses).
    ///
    /// # Errors
    /// If it lacks the usage `SHADER_DEVICE_ADDRESS`.
    ///
    /// # Safety
    /// Shaders must stay within the bytes and the access that their command declares.
    pub unsafe fn address(&self) -> Result<vk::DeviceAddress> {
        self.slice(..).check(Usage::SHADER_DEVICE_ADDRESS)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw());
        // SAFETY: the usage was checked, and it implies the feature.
        Ok(unsafe { self.0.tracked.context.raw.get_buffer_device_address(&info) })
    }
}

/// The range that `bounds` names in something `len` long. It may be empty or reach outside.
pub(super) fn bounded(bounds: &impl RangeBounds<u64>, len: u64) -> Span {
    let start = match bounds.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    start..match bounds.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => len,
    }
}

/// Why `span` is no range of something `len` bytes long.
#[cold]
pub(super) fn outside(object: &dyn fmt::Display, span: &Span, len: u64) -> Error {
    if span.start.max(span.end) > len {
        refusal!(
            Misuse,
            object,
            ("the range {span:?} reaches past its {len} bytes"),
            "name a range inside it"
        )
    } else {
        refusal!(
            Misuse,
            object,
            ("the range {span:?} is empty"),
            "skip the command when there are no bytes"
        )
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Buffer {}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.0.tracked, self.size())
    }
}

/// A range of a buffer's bytes. A `&Buffer` stands for all of them.
#[derive(Clone, Debug)]
pub struct BufferSlice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) span: Span,
}

impl<'a> From<&'a Buffer> for BufferSlice<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..)
    }
}

impl<'a> BufferSlice<'a> {
    pub(crate) fn tracked(&self) -> &'a Tracked {
        &self.buffer.0.tracked
    }

    pub(crate) fn len(&self) -> u64 {
        self.span.end.saturating_sub(self.span.start)
    }

    #[inline]
    pub(crate) fn check(&self, usage: Usage) -> Result<()> {
        let span = &self.span;
        let size = self.buffer.size();
        if span.start >= span.end || span.end > size {
            return Err(outside(self.tracked(), span, size));
        }
        require!(
            self.buffer.usage().contains(usage),
            self.tracked(),
            ("it lacks the usage {usage:?}"),
            "add that to its `BufferDesc`",
        );
        Ok(())
    }

    pub(crate) fn check_alignment(&self, alignment: u64) -> Result<()> {
        require!(
            self.span.start.is_multiple_of(alignment),
            self.tracked(),
            ("this use needs an offset that is a multiple of {alignment}, not {}", self.span.start),
            "align the start of the range",
        );
        Ok(())
    }
}

//! Host memory on its way to the GPU.
//!
//! It needs no tracking: the host writes a region once, before any command can name it; every
//! family may read it; and it is reused only after the work that kept it alive has retired.

use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as Usage};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use super::RawBuffer;
use crate::{
    Result,
    context::{Context, MAPPED_BLOCK, Placement, new_id},
    error::require_support,
    track::Span,
};

const CHUNK: u64 = MAPPED_BLOCK;
/// A multiple of every block size and of every alignment that a device may ask for.
const GRANULE: u64 = 3 * 256;

pub(crate) struct StagingPool {
    context: Arc<Context>,
    /// The chunks together take no more than this.
    pub limit: u64,
    granule: u64,
    chunks: Mutex<Chunks>,
}

#[derive(Default)]
struct Chunks {
    list: Vec<(Arc<RawBuffer>, RangeAllocator<u64>)>,
    /// The size of the chunks, with those that are being made.
    reserved: u64,
    /// The bytes of all live regions, in chunks or not.
    used: u64,
}

/// Bytes of a chunk, or a buffer of their own, given back when dropped.
pub(crate) struct Region {
    pub id: u64,
    buffer: Arc<RawBuffer>,
    /// A multiple of the granule at both ends.
    span: Span,
    pool: Arc<StagingPool>,
}

impl StagingPool {
    pub(crate) fn new(context: &Arc<Context>, limit: u64) -> Arc<Self> {
        let granule = GRANULE.max(3 * context.limits().non_coherent_atom_size);
        Arc::new(Self { context: context.clone(), limit, granule, chunks: Mutex::default() })
    }

    /// The bytes in use, and the bytes of the chunks.
    pub(crate) fn figures(&self) -> (u64, u64) {
        let chunks = self.chunks.lock();
        (chunks.used, chunks.reserved)
    }

    pub(crate) fn allocate(self: &Arc<Self>, len: u64) -> Result<Region> {
        let most = self.context.adapter.buffer_limit - self.granule;
        require_support!(
            len <= most,
            "staging memory",
            ("{len} bytes are over the device's limit of {most} for one buffer"),
            "upload in several parts",
        );
        let len = len.max(1).next_multiple_of(self.granule);
        let region = |buffer, span| Region { id: new_id(), buffer, span, pool: self.clone() };
        let mut chunks = self.chunks.lock();
        if let Some((buffer, span)) = chunks.take(len) {
            return Ok(region(buffer, span));
        }

        // No chunk has room, so the empty ones are too small.
        let size = len.max(CHUNK.min(self.limit));
        let mut unwanted = Vec::new();
        if size <= self.limit && chunks.reserved + size > self.limit {
            unwanted.extend(chunks.list.extract_if(.., |(_, ranges)| ranges.is_empty()));
            chunks.reserved -= unwanted.iter().map(|(_, r)| r.initial_range().end).sum::<u64>();
        }
        let pooled = chunks.reserved + size <= self.limit;
        let reserved = if pooled { size } else { 0 };
        chunks.reserved += reserved;
        drop((chunks, unwanted));

        let buffer = self.create(reserved.max(len));
        let mut chunks = self.chunks.lock();
        let buffer = Arc::new(buffer.inspect_err(|_| chunks.reserved -= reserved)?);
        if pooled {
            let mut ranges = RangeAllocator::new(0..size);
            ranges.allocate_range(len).expect("a new chunk has room");
            chunks.list.push((buffer.clone(), ranges));
        }
        chunks.used += len;
        Ok(region(buffer, 0..len))
    }

    fn create(&self, size: u64) -> Result<RawBuffer> {
        let mut usage = Usage::TRANSFER_SRC
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::INDIRECT_BUFFER;
        if self.context.features.acceleration_structures {
            usage |= Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR
                | Usage::SHADER_DEVICE_ADDRESS;
        }
        RawBuffer::new(&self.context, "staging", (size, usage), Placement::Staging, true)
    }
}

impl Chunks {
    fn take(&mut self, len: u64) -> Option<(Arc<RawBuffer>, Span)> {
        let mut chunks = self.list.iter_mut();
        let found = chunks
            .find_map(|(buffer, ranges)| Some((&*buffer, ranges.allocate_range(len).ok()?)))?;
        self.used += len;
        Some((found.0.clone(), found.1))
    }
}

impl Region {
    pub(crate) fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    pub(crate) fn context(&self) -> &Context {
        &self.pool.context
    }

    /// The buffer, and the offset in it of the region's byte `offset`.
    pub(crate) fn locate(&self, offset: u64) -> (vk::Buffer, u64) {
        (self.buffer.raw, self.span.start + offset)
    }

    fn part(&self, offset: u64, len: u64) -> Span {
        assert!(offset + len <= self.len(), "a staging region was overrun");
        self.span.start + offset..self.span.start + offset + len
    }

    /// The address of its first `len` bytes.
    pub(crate) fn bytes(&self, len: u64) -> *mut [u8] {
        self.buffer.bytes(&self.part(0, len))
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.buffer.flush(self.span.clone())
    }

    /// Writes and flushes bytes that no command has been given yet.
    pub(crate) fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let part = self.part(offset, bytes.len() as u64);
        // SAFETY: the bytes are mapped and are this region's, which is borrowed uniquely.
        unsafe { &mut *self.buffer.bytes(&part) }.copy_from_slice(bytes);
        self.buffer.flush(part)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let mut chunks = self.pool.chunks.lock();
        chunks.used -= self.len();
        let home = chunks.list.iter_mut().find(|(buffer, _)| Arc::ptr_eq(buffer, &self.buffer));
        if let Some((_, ranges)) = home {
            ranges.free_range(self.span.clone());
        }
    }
}

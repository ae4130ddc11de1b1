//! The buffers that hold particles after one step.
//!
//! Each step copies an emitter's particles to another pool, and so can lay the emitters out anew,
//! one after the other. Small emitters thus share a pool and its descriptor sets with no allocator.

use std::sync::Arc;

use kelson_rhi::vk::BufferUsageFlags as Usage;
use kelson_rhi::{Buffer, BufferDesc, BufferSlice, Device, Result};

/// The invocations of a workgroup, as in `scene/particles.glsl`.
pub(super) const GROUP: u32 = 128;
/// The workgroups in each row of a dispatch.
pub(super) const ROW: u32 = 64;
/// Emitters share a pool up to this many particles.
pub(super) const SHARED: u32 = 1 << 20;
/// Where `Header` in that file has the count, and its size.
pub(super) const COUNT_WORD: usize = 4;
const HEADER_BYTES: u32 = 32;
const CLOCK_BYTES: u32 = 8;
const MOTION_BYTES: u32 = 24;

pub(super) struct ParticleBuffers {
    /// In whole groups.
    pub(super) capacity: u32,
    /// One for each group. An emitter uses that of its first.
    pub(super) headers: Buffer,
    pub(super) clocks: Buffer,
    pub(super) motion: Buffer,
    /// A word for each group, which the next step counts into.
    pub(super) groups: Buffer,
}

impl ParticleBuffers {
    /// The most particles of one emitter. A step has a thread for each of the old and of the new.
    pub(super) fn most(device: &Device) -> u32 {
        (device.limits().max_storage_buffer_range / MOTION_BYTES).min(8_000_000) / GROUP * GROUP
    }

    /// Has room for `count`, and some to grow.
    pub(super) fn new(device: &Device, count: u32) -> Result<Self> {
        let capacity = (count + count / 2).max(1).next_multiple_of(GROUP).min(Self::most(device));
        // Concurrent, so that the next step can read a pool while a frame is still drawing it.
        let create = |name, size: u32, usage| {
            let desc = BufferDesc::new(size.into(), Usage::STORAGE_BUFFER | usage);
            device.create_buffer(name, &desc.concurrent())
        };
        let plain = |name, size| create(name, size, Usage::empty());
        let groups = capacity / GROUP;
        Ok(Self {
            capacity,
            headers: create("particle headers", groups * HEADER_BYTES, Usage::INDIRECT_BUFFER)?,
            clocks: plain("particle clocks", capacity * CLOCK_BYTES)?,
            motion: plain("particle motion", capacity * MOTION_BYTES)?,
            groups: plain("particle groups", groups * 4)?,
        })
    }
}

/// One emitter's part of a pool, in whole groups.
pub(super) struct Region {
    pub(super) pool: Arc<ParticleBuffers>,
    pub(super) first: u32,
    pub(super) len: u32,
}

impl Region {
    pub(super) fn header(&self) -> BufferSlice<'_> {
        slice(&self.pool.headers, self.first / GROUP, 1, HEADER_BYTES)
    }

    pub(super) fn clocks(&self) -> BufferSlice<'_> {
        slice(&self.pool.clocks, self.first, self.len, CLOCK_BYTES)
    }

    /// The three planes of pairs that hold position and velocity.
    pub(super) fn motion(&self) -> [BufferSlice<'_>; 3] {
        let firsts = [0, 1, 2].map(|plane| plane * self.pool.capacity + self.first);
        firsts.map(|first| slice(&self.pool.motion, first, self.len, MOTION_BYTES / 3))
    }
}

fn slice(buffer: &Buffer, first: u32, len: u32, stride: u32) -> BufferSlice<'_> {
    buffer.slice(u64::from(first * stride)..u64::from((first + len) * stride))
}

//! The buffers that hold an emitter's particles after one step.

use kelson_rhi::vk::BufferUsageFlags as Usage;
use kelson_rhi::{Buffer, BufferDesc, Device, Result};

/// The invocations of a workgroup, as in `scene/particles.glsl`.
pub(super) const GROUP: u32 = 128;
/// The workgroups in each row of a dispatch.
pub(super) const ROW: u32 = 64;
/// Where `Header` in that file has the count, and its size.
pub(super) const COUNT_WORD: usize = 4;
const HEADER_BYTES: u64 = 32;
const CLOCK_BYTES: u32 = 8;
const MOTION_BYTES: u32 = 24;

pub(super) struct Pool {
    pub(super) capacity: u32,
    pub(super) header: Buffer,
    pub(super) clocks: Buffer,
    pub(super) motion: Buffer,
    /// A word for each group, which the next step counts into.
    pub(super) groups: Buffer,
}

impl Pool {
    /// The most particles of one emitter. A step has a thread for each of the old and of the new.
    pub(super) fn most(device: &Device) -> u32 {
        (device.limits().max_storage_buffer_range / MOTION_BYTES).min(8_000_000)
    }

    /// Has room for `count`, and some to grow.
    pub(super) fn new(device: &Device, count: u32) -> Result<Self> {
        let capacity = (count + count / 2).max(GROUP).min(Self::most(device));
        // Concurrent, so that the next step can read a pool while a frame is still drawing it.
        let create = |name, size: u64, usage| {
            let desc = BufferDesc::new(size, Usage::STORAGE_BUFFER | usage);
            device.create_buffer(name, &desc.concurrent())
        };
        let plain = |name, size: u32| create(name, size.into(), Usage::empty());
        Ok(Self {
            capacity,
            header: create("particle header", HEADER_BYTES, Usage::INDIRECT_BUFFER)?,
            clocks: plain("particle clocks", capacity * CLOCK_BYTES)?,
            motion: plain("particle motion", capacity * MOTION_BYTES)?,
            groups: plain("particle groups", capacity.div_ceil(GROUP) * 4)?,
        })
    }
}

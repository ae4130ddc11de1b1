//! Buffers that compute shaders write for the draws of a frame.

use std::sync::{Arc, OnceLock};

use kelson_rhi::vk::BufferUsageFlags as Usage;
use kelson_rhi::{Binding, BindingSet, Buffer, BufferDesc, Device, Pipeline, Result};
use parking_lot::Mutex;

use crate::list::IDLE_FRAMES;

/// A set that holds one buffer. It is made at first use, and serves every variant of a pipeline.
#[derive(Default)]
pub(super) struct SharedSet(OnceLock<BindingSet>);

impl SharedSet {
    pub(super) fn get(
        &self,
        device: &Device,
        pipeline: &Pipeline,
        buffer: &Buffer,
    ) -> Result<&BindingSet> {
        if let Some(set) = self.0.get() {
            return Ok(set);
        }
        let set = device.create_binding_set(pipeline, 0, &[Binding::buffer(buffer)])?;
        Ok(self.0.get_or_init(|| set))
    }
}

pub(super) struct Computed {
    pub(super) buffer: Buffer,
    pub(super) set: SharedSet,
}

/// A buffer is given out again once nothing else holds it: no recording, no running work and no
/// host frame. Each has the number of frames since that last happened.
#[derive(Default)]
pub(super) struct Buffers(Mutex<Vec<(Arc<Computed>, u32)>>);

impl Buffers {
    /// A buffer of at least this size. If that can be bound whole, so can the buffer.
    pub(super) fn take(&self, device: &Device, size: u64) -> Result<Arc<Computed>> {
        let bindable = u64::from(device.limits().max_storage_buffer_range).max(size);
        let fits = size..=bindable.min(2 * size);
        let mut all = self.0.lock();
        let free = all.iter_mut().filter(|(computed, _)| {
            Arc::strong_count(computed) == 1 && fits.contains(&computed.buffer.size())
        });
        if let Some((computed, idle_frames)) = free.min_by_key(|(it, _)| it.buffer.size()) {
            *idle_frames = 0;
            return Ok(computed.clone());
        }
        // In steps, so that a window that is being resized does not get a buffer for each size.
        let size = size.next_multiple_of(size.next_power_of_two().div_ceil(8)).min(bindable);
        let usage = Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER | Usage::INDIRECT_BUFFER;
        let buffer =
            device.create_buffer("computed debug shapes", &BufferDesc::new(size, usage))?;
        let computed = Arc::new(Computed { buffer, set: SharedSet::default() });
        all.push((computed.clone(), 0));
        Ok(computed)
    }

    /// Call it once a frame.
    pub(super) fn trim(&mut self) {
        self.0.get_mut().retain_mut(|(_, idle_frames)| {
            *idle_frames += 1;
            *idle_frames <= IDLE_FRAMES
        });
    }
}

//! The names of a recording's passes, scopes and compute pipelines, for the report of a lost device.
//!
//! A name costs a copy of its bytes, and no call to the driver. With pass markers, the GPU also
//! writes a number for each entry as it passes it, between two barriers that order it after all
//! earlier work and before all later. The last number written then says exactly where the queue was.

use std::sync::atomic::Ordering;

use ash::vk::{self, AccessFlags2 as Mask, PipelineStageFlags2 as Stages};

use super::Recorder;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Landmark {
    /// A pass or a scope begins.
    Begin,
    /// The innermost one ends. It is noted only with markers.
    End,
    /// Dispatches or traces of a pipeline follow.
    Pipeline,
}

#[derive(Default)]
pub(crate) struct Outline {
    /// Those of all entries, end to end.
    names: String,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    landmark: Landmark,
    /// 0 without markers.
    marker: u32,
    name_len: usize,
}

impl Outline {
    pub(super) fn clear(&mut self) {
        self.names.clear();
        self.entries.clear();
    }

    /// Adds that of a secondary recording.
    pub(crate) fn append(&mut self, other: &Self) {
        self.names.push_str(&other.names);
        self.entries.extend_from_slice(&other.entries);
    }

    /// In order, each with its name and its marker.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Landmark, &str, u32)> {
        self.entries.iter().scan(self.names.as_str(), |rest, entry| {
            let (name, later) = rest.split_at(entry.name_len);
            *rest = later;
            Some((entry.landmark, name, entry.marker))
        })
    }
}

impl Recorder {
    /// Adds an entry. `commands` is one of our open buffers, and with markers is outside a pass.
    #[inline]
    pub(crate) fn outline(&mut self, commands: vk::CommandBuffer, landmark: Landmark, name: &str) {
        let marker = self.marker_buffer.map_or(0, |buffer| self.write_marker(commands, buffer));
        let outline = &mut self.recorded.outline;
        outline.names.push_str(name);
        outline.entries.push(Entry { landmark, marker, name_len: name.len() });
    }

    #[cold]
    fn write_marker(&mut self, commands: vk::CommandBuffer, buffer: vk::Buffer) -> u32 {
        // So that the next dispatch binds its pipeline again, and is noted.
        self.compute_pipeline = 0;
        let marker = self.context.loss.last_marker.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        let raw = &self.context.raw;
        let order = |src, dst, dst_mask| {
            let barrier = [vk::MemoryBarrier2::default()
                .src_stage_mask(src)
                .src_access_mask(Mask::TRANSFER_WRITE)
                .dst_stage_mask(dst)
                .dst_access_mask(dst_mask)];
            let info = vk::DependencyInfo::default().memory_barriers(&barrier);
            // SAFETY: the buffer is open and outside a pass, and every queue has these stages.
            unsafe { raw.cmd_pipeline_barrier2(commands, &info) };
        };
        order(Stages::ALL_COMMANDS, Stages::ALL_TRANSFER, Mask::TRANSFER_WRITE);
        // SAFETY: as above. The buffer is this queue's alone, and lives as long as work can be submitted.
        unsafe { raw.cmd_fill_buffer(commands, buffer, 0, 4, marker) };
        order(Stages::ALL_TRANSFER, Stages::ALL_COMMANDS | Stages::HOST, Mask::HOST_READ);
        marker
    }
}

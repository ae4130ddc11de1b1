//! One word that says a read needs no planning.

use ash::vk::{AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};

use super::{AccessSummary, Cells, MAX_QUEUES};

/// What a read can name, a bit of the word each. A read that names anything else is planned.
const LAYOUTS: [Layout; 6] = [
    Layout::UNDEFINED,
    Layout::GENERAL,
    Layout::SHADER_READ_ONLY_OPTIMAL,
    Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    Layout::TRANSFER_SRC_OPTIMAL,
    Layout::READ_ONLY_OPTIMAL,
];
const STAGES: [Stages; 20] = [
    Stages::DRAW_INDIRECT,
    Stages::INDEX_INPUT,
    Stages::VERTEX_ATTRIBUTE_INPUT,
    Stages::VERTEX_SHADER,
    Stages::TESSELLATION_CONTROL_SHADER,
    Stages::TESSELLATION_EVALUATION_SHADER,
    Stages::GEOMETRY_SHADER,
    Stages::TASK_SHADER_EXT,
    Stages::MESH_SHADER_EXT,
    Stages::FRAGMENT_SHADER,
    Stages::EARLY_FRAGMENT_TESTS,
    Stages::LATE_FRAGMENT_TESTS,
    Stages::COMPUTE_SHADER,
    Stages::RAY_TRACING_SHADER_KHR,
    Stages::ACCELERATION_STRUCTURE_BUILD_KHR,
    Stages::ACCELERATION_STRUCTURE_COPY_KHR,
    Stages::ALL_TRANSFER,
    Stages::COPY,
    Stages::ALL_GRAPHICS,
    Stages::ALL_COMMANDS,
];
const MASKS: [Mask; 12] = [
    Mask::INDIRECT_COMMAND_READ,
    Mask::INDEX_READ,
    Mask::VERTEX_ATTRIBUTE_READ,
    Mask::UNIFORM_READ,
    Mask::SHADER_READ,
    Mask::SHADER_SAMPLED_READ,
    Mask::SHADER_STORAGE_READ,
    Mask::SHADER_BINDING_TABLE_READ_KHR,
    Mask::ACCELERATION_STRUCTURE_READ_KHR,
    Mask::DEPTH_STENCIL_ATTACHMENT_READ,
    Mask::TRANSFER_READ,
    Mask::MEMORY_READ,
];
const _: () = assert!(MAX_QUEUES + LAYOUTS.len() + STAGES.len() + MASKS.len() <= 64);

const QUEUE_BITS: u64 = (1 << MAX_QUEUES) - 1;
const PLACE_BITS: u64 = (1 << (MAX_QUEUES + LAYOUTS.len())) - 1;

/// A bit for each of `known` that `flags` has, unless it has others.
fn pack(mut flags: u64, known: &[u64]) -> Option<u64> {
    let mut bits = 0;
    for (place, flag) in known.iter().enumerate() {
        bits |= u64::from(flags & flag != 0) << place;
        flags &= !flag;
    }
    (flags == 0).then_some(bits)
}

/// A queue, a layout, and the stages and accesses in which that queue can read the whole resource
/// with no barrier, wait or change of state. The empty word allows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settled(pub u64);

impl Settled {
    /// The word of a summary that only reads, still without its queue.
    pub(super) fn read(summary: &AccessSummary) -> Option<Self> {
        if summary.changes {
            return None;
        }
        let layout = LAYOUTS.iter().position(|layout| *layout == summary.layout)?;
        let stages = pack(summary.first.stages().as_raw(), &STAGES.map(Stages::as_raw))?;
        let mask = pack(summary.first.mask().as_raw(), &MASKS.map(Mask::as_raw))?;
        let scope = stages << MASKS.len() | mask;
        Some(Self((scope << LAYOUTS.len() | 1 << layout) << MAX_QUEUES))
    }

    #[inline]
    pub(super) fn on(self, queue: usize) -> Self {
        Self(self.0 | 1 << queue)
    }

    #[inline]
    pub(crate) fn allows(self, read: Self) -> bool {
        self.0 & read.0 == read.0
    }

    pub(crate) fn queue(self) -> Option<usize> {
        (self.0 & QUEUE_BITS != 0).then(|| self.0.trailing_zeros() as usize)
    }

    /// The word after the planner has seen a recording with these cells.
    pub(crate) fn after(self, cells: Cells<'_>, queue: usize) -> Self {
        match cells.settled(queue) {
            Some(read) if (self.0 ^ read.0) & PLACE_BITS == 0 => Self(self.0 | read.0),
            read => read.unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Access, track::CommandAccess};

    #[test]
    fn reads_in_mesh_and_ray_stages_settle_and_are_told_apart() {
        let word = |stages| {
            let access = Access::SAMPLED.in_stages(stages);
            Settled::read(&CommandAccess::of(access).into()).map(|word| word.on(0))
        };
        let [mesh, rays] = [Stages::MESH_SHADER_EXT, Stages::RAY_TRACING_SHADER_KHR];
        let [both, mesh, rays] = [mesh | rays, mesh, rays].map(|stages| word(stages).unwrap());
        assert!(both.allows(mesh) && both.allows(rays));
        assert!(!mesh.allows(rays) && !rays.allows(both));
        assert_eq!(word(Stages::VIDEO_DECODE_KHR), None);
    }
}

//! Stages and access masks, with each flag that stands for others expanded, so that two can be
//! compared by intersecting them.

use ash::vk::{AccessFlags2 as Mask, PipelineStageFlags2 as Stages};

const EVERY_STAGE: Stages = Stages::from_raw(!0);

const TRANSFER: [Stages; 4] = [Stages::COPY, Stages::BLIT, Stages::RESOLVE, Stages::CLEAR];

/// The stages of each kind of pipeline, in their logical order.
const COMPUTE: [Stages; 2] = [Stages::DRAW_INDIRECT, Stages::COMPUTE_SHADER];
const RAYS: [Stages; 2] = [Stages::DRAW_INDIRECT, Stages::RAY_TRACING_SHADER_KHR];
const GRAPHICS: [Stages; 13] = [
    Stages::DRAW_INDIRECT,
    Stages::INDEX_INPUT,
    Stages::VERTEX_ATTRIBUTE_INPUT,
    Stages::VERTEX_SHADER,
    Stages::TESSELLATION_CONTROL_SHADER,
    Stages::TESSELLATION_EVALUATION_SHADER,
    Stages::GEOMETRY_SHADER,
    Stages::TASK_SHADER_EXT,
    Stages::MESH_SHADER_EXT,
    Stages::EARLY_FRAGMENT_TESTS,
    Stages::FRAGMENT_SHADER,
    Stages::LATE_FRAGMENT_TESTS,
    Stages::COLOR_ATTACHMENT_OUTPUT,
];

pub(super) const WRITES: Mask = Mask::from_raw(
    Mask::SHADER_STORAGE_WRITE.as_raw()
        | Mask::COLOR_ATTACHMENT_WRITE.as_raw()
        | Mask::DEPTH_STENCIL_ATTACHMENT_WRITE.as_raw()
        | Mask::TRANSFER_WRITE.as_raw()
        | Mask::ACCELERATION_STRUCTURE_WRITE_KHR.as_raw(),
);

/// How a command accesses memory, or one side of a barrier.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scope {
    pub(super) stages: Stages,
    pub(super) mask: Mask,
}

/// One side of a barrier.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Side {
    pub(super) memory: Scope,
    /// The stages that it names, and those logically before a source or after a destination.
    pub(super) execution: Stages,
}

fn union(list: &[Stages]) -> Stages {
    list.iter().fold(Stages::NONE, |all, &one| all | one)
}

impl Scope {
    pub(super) fn new(named: Stages, named_mask: Mask) -> Self {
        let mut stages = named;
        for (flag, meaning) in [
            (Stages::ALL_COMMANDS, EVERY_STAGE),
            (Stages::ALL_GRAPHICS, union(&GRAPHICS)),
            (Stages::ALL_TRANSFER, union(&TRANSFER)),
            (Stages::VERTEX_INPUT, union(&GRAPHICS[1..3])),
            (Stages::PRE_RASTERIZATION_SHADERS, union(&GRAPHICS[3..9])),
        ] {
            if named.contains(flag) {
                stages |= meaning;
            }
        }
        let mut mask = named_mask;
        for (flag, meaning) in [
            (Mask::MEMORY_READ, !WRITES),
            (Mask::MEMORY_WRITE, WRITES),
            (Mask::SHADER_READ, Mask::SHADER_SAMPLED_READ | Mask::SHADER_STORAGE_READ),
            (Mask::SHADER_WRITE, Mask::SHADER_STORAGE_WRITE),
        ] {
            if named_mask.contains(flag) {
                mask |= meaning;
            }
        }
        Self { stages, mask }
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.stages.intersects(other.stages) && self.mask.intersects(other.mask)
    }
}

impl Side {
    pub(super) fn source(stages: Stages, mask: Mask) -> Self {
        Self::new(Scope::new(stages, mask), Stages::BOTTOM_OF_PIPE, |order, at| &order[..at])
    }

    pub(super) fn destination(stages: Stages, mask: Mask) -> Self {
        Self::new(Scope::new(stages, mask), Stages::TOP_OF_PIPE, |order, at| &order[at..])
    }

    fn new(memory: Scope, far_end: Stages, implied: fn(&[Stages], usize) -> &[Stages]) -> Self {
        let mut execution = memory.stages;
        if execution.contains(far_end) {
            execution = EVERY_STAGE;
        }
        for order in [&GRAPHICS[..], &COMPUTE, &RAYS] {
            for (at, &stage) in order.iter().enumerate() {
                if memory.stages.contains(stage) {
                    execution |= union(implied(order, at));
                }
            }
        }
        Self { memory, execution }
    }
}

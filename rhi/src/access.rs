//! How a command uses a resource: stages, access mask and layout, as one value.

use ash::vk::{self, AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};

const fn stages<const N: usize>(list: [Stages; N]) -> Stages {
    let (mut bits, mut i) = (0, 0);
    while i < N {
        bits |= list[i].as_raw();
        i += 1;
    }
    Stages::from_raw(bits)
}

const fn mask<const N: usize>(list: [Mask; N]) -> Mask {
    let (mut bits, mut i) = (0, 0);
    while i < N {
        bits |= list[i].as_raw();
        i += 1;
    }
    Mask::from_raw(bits)
}

/// Stands for any shader. A device adds the other stages that it has enabled.
const SHADERS: Stages =
    stages([Stages::VERTEX_SHADER, Stages::FRAGMENT_SHADER, Stages::COMPUTE_SHADER]);
const DEPTH_TESTS: Stages = stages([Stages::EARLY_FRAGMENT_TESTS, Stages::LATE_FRAGMENT_TESTS]);

const TRANSFER_QUEUE_STAGES: Stages =
    stages([Stages::ALL_COMMANDS, Stages::ALL_TRANSFER, Stages::COPY, Stages::CLEAR, Stages::HOST]);
const TRANSFER_QUEUE_MASK: Mask = mask([
    Mask::TRANSFER_READ,
    Mask::TRANSFER_WRITE,
    Mask::MEMORY_READ,
    Mask::MEMORY_WRITE,
    Mask::HOST_READ,
    Mask::HOST_WRITE,
]);
const GRAPHICS_ONLY_STAGES: Stages = stages([
    Stages::ALL_GRAPHICS,
    Stages::VERTEX_INPUT,
    Stages::INDEX_INPUT,
    Stages::VERTEX_ATTRIBUTE_INPUT,
    Stages::PRE_RASTERIZATION_SHADERS,
    Stages::VERTEX_SHADER,
    Stages::TESSELLATION_CONTROL_SHADER,
    Stages::TESSELLATION_EVALUATION_SHADER,
    Stages::GEOMETRY_SHADER,
    Stages::TASK_SHADER_EXT,
    Stages::MESH_SHADER_EXT,
    Stages::TRANSFORM_FEEDBACK_EXT,
    Stages::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
    Stages::FRAGMENT_DENSITY_PROCESS_EXT,
    Stages::FRAGMENT_SHADER,
    Stages::COLOR_ATTACHMENT_OUTPUT,
    DEPTH_TESTS,
]);
const GRAPHICS_ONLY_MASK: Mask = mask([
    Mask::INDEX_READ,
    Mask::VERTEX_ATTRIBUTE_READ,
    Mask::INPUT_ATTACHMENT_READ,
    Mask::TRANSFORM_FEEDBACK_WRITE_EXT,
    Mask::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
    Mask::FRAGMENT_DENSITY_MAP_READ_EXT,
    Mask::COLOR_ATTACHMENT_READ,
    Mask::COLOR_ATTACHMENT_WRITE,
    Mask::DEPTH_STENCIL_ATTACHMENT_READ,
    Mask::DEPTH_STENCIL_ATTACHMENT_WRITE,
]);
const WRITES: Mask = mask([
    Mask::SHADER_WRITE,
    Mask::SHADER_STORAGE_WRITE,
    Mask::COLOR_ATTACHMENT_WRITE,
    Mask::DEPTH_STENCIL_ATTACHMENT_WRITE,
    Mask::TRANSFER_WRITE,
    Mask::HOST_WRITE,
    Mask::MEMORY_WRITE,
    Mask::ACCELERATION_STRUCTURE_WRITE_KHR,
    Mask::TRANSFORM_FEEDBACK_WRITE_EXT,
    Mask::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT,
]);

/// One side of a dependency: pipeline stages, and the kinds of memory access made in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Scope {
    /// The pipeline stages.
    pub stages: Stages,
    /// The access mask.
    pub mask: Mask,
}

impl Scope {
    pub(crate) const NONE: Self = Self::execution(Stages::NONE);
    pub(crate) const HOST_READ: Self = Self { stages: Stages::HOST, mask: Mask::HOST_READ };

    /// Stages alone: orders execution, and says nothing of memory.
    pub(crate) const fn execution(stages: Stages) -> Self {
        Self { stages, mask: Mask::NONE }
    }

    pub(crate) fn writes(self) -> bool {
        self.mask.intersects(WRITES)
    }

    /// The part that has to be made available afterwards.
    pub(crate) fn written(self) -> Self {
        Self { stages: self.stages, mask: self.mask & WRITES }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self { stages: self.stages | other.stages, mask: self.mask | other.mask }
    }

    /// Whether `other` lies within this scope. Of the flags that stand for several others only
    /// the widest are expanded; a false "no" costs a barrier and is never wrong.
    pub(crate) fn covers(self, other: Self) -> bool {
        let mut mask = self.mask;
        if mask.contains(Mask::MEMORY_READ) {
            mask |= other.mask & !WRITES;
        }
        (self.stages.contains(Stages::ALL_COMMANDS) || self.stages.contains(other.stages))
            && mask.contains(other.mask)
    }
}

/// A way of using a buffer or an image. Buffers ignore the layout.
///
/// Ordinary commands derive their accesses. You name one to hand a resource over to another
/// queue, to export it, or to declare what raw commands and device addresses touch. Stages that
/// a queue lacks are left out, so [`Access::SAMPLED`] serves on graphics and compute alike.
/// "Any shader" is every stage that the device has enabled, mesh and ray stages too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub(crate) scope: Scope,
    pub(crate) layout: Layout,
}

impl Access {
    /// The source of a copy, blit or resolve.
    pub const TRANSFER_READ: Self =
        Self::of(Stages::ALL_TRANSFER, Mask::TRANSFER_READ, Layout::TRANSFER_SRC_OPTIMAL);
    /// The destination of a copy, blit, resolve, fill or clear.
    pub const TRANSFER_WRITE: Self =
        Self::of(Stages::ALL_TRANSFER, Mask::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL);
    /// An image sampled in any shader.
    pub const SAMPLED: Self =
        Self::of(SHADERS, Mask::SHADER_SAMPLED_READ, Layout::SHADER_READ_ONLY_OPTIMAL);
    /// A uniform buffer read in any shader.
    pub const UNIFORM: Self = Self::of(SHADERS, Mask::UNIFORM_READ, Layout::GENERAL);
    /// A storage buffer, storage image or device address read in any shader.
    pub const STORAGE_READ: Self = Self::of(SHADERS, Mask::SHADER_STORAGE_READ, Layout::GENERAL);
    /// A storage buffer, storage image or device address read and written in any shader.
    pub const STORAGE_WRITE: Self = Self::of(
        SHADERS,
        mask([Mask::SHADER_STORAGE_READ, Mask::SHADER_STORAGE_WRITE]),
        Layout::GENERAL,
    );
    /// A vertex buffer.
    pub const VERTEX: Self =
        Self::of(Stages::VERTEX_ATTRIBUTE_INPUT, Mask::VERTEX_ATTRIBUTE_READ, Layout::GENERAL);
    /// An index buffer.
    pub const INDEX: Self = Self::of(Stages::INDEX_INPUT, Mask::INDEX_READ, Layout::GENERAL);
    /// The arguments of an indirect draw or dispatch.
    pub const INDIRECT: Self =
        Self::of(Stages::DRAW_INDIRECT, Mask::INDIRECT_COMMAND_READ, Layout::GENERAL);
    /// The vertices, indices, boxes or instances that an acceleration structure is built from.
    pub const BUILD_INPUT: Self =
        Self::of(Stages::ACCELERATION_STRUCTURE_BUILD_KHR, Mask::SHADER_READ, Layout::GENERAL);
    /// A top-level acceleration structure in any shader.
    pub(crate) const TRACED: Self =
        Self::of(SHADERS, Mask::ACCELERATION_STRUCTURE_READ_KHR, Layout::UNDEFINED);
    /// A colour attachment.
    pub const COLOR_ATTACHMENT: Self = Self::of(
        Stages::COLOR_ATTACHMENT_OUTPUT,
        mask([Mask::COLOR_ATTACHMENT_READ, Mask::COLOR_ATTACHMENT_WRITE]),
        Layout::COLOR_ATTACHMENT_OPTIMAL,
    );
    /// A depth or stencil attachment that is tested and written.
    pub const DEPTH_ATTACHMENT: Self = Self::of(
        DEPTH_TESTS,
        mask([Mask::DEPTH_STENCIL_ATTACHMENT_READ, Mask::DEPTH_STENCIL_ATTACHMENT_WRITE]),
        Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    );
    /// A depth or stencil attachment that is only tested.
    pub const DEPTH_READ: Self = Self::of(
        DEPTH_TESTS,
        Mask::DEPTH_STENCIL_ATTACHMENT_READ,
        Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    );
    /// Anything at all, in the `GENERAL` layout.
    pub const ANY: Self = Self::of(
        Stages::ALL_COMMANDS,
        mask([Mask::MEMORY_READ, Mask::MEMORY_WRITE]),
        Layout::GENERAL,
    );
    /// A swapchain image on its way to the screen.
    pub const PRESENT: Self = Self::idle(Layout::PRESENT_SRC_KHR);

    /// Any other access.
    ///
    /// # Safety
    /// The three must be valid together in a barrier on the device where they are used, and
    /// `stages` must not be empty.
    pub const unsafe fn new(stages: Stages, mask: Mask, layout: Layout) -> Self {
        Self::of(stages, mask, layout)
    }

    pub(crate) const fn of(stages: Stages, mask: Mask, layout: Layout) -> Self {
        Self { scope: Scope { stages, mask }, layout }
    }

    /// In a layout, with no memory access; valid on every queue.
    pub(crate) const fn idle(layout: Layout) -> Self {
        Self::of(Stages::ALL_COMMANDS, Mask::NONE, layout)
    }

    /// The pipeline stages. For "any shader" they are the three that every device has.
    pub const fn stages(self) -> Stages {
        self.scope.stages
    }

    /// The access mask.
    pub const fn mask(self) -> Mask {
        self.scope.mask
    }

    /// The image layout. A sampled depth image is kept in `DEPTH_STENCIL_READ_ONLY_OPTIMAL`
    /// instead, so that one pass can both test against it and sample it.
    pub const fn layout(self) -> Layout {
        self.layout
    }

    pub(crate) const fn in_stages(self, stages: Stages) -> Self {
        Self::of(stages, self.scope.mask, self.layout)
    }

    /// If it is that of any shader, the same access in `shaders`.
    #[inline]
    pub(crate) fn of_shaders(self, shaders: Stages) -> Self {
        if self.scope.stages == SHADERS { self.in_stages(shaders) } else { self }
    }

    /// The part of this access that a queue with `abilities` can make, if there is any.
    pub(crate) fn on_queue(self, abilities: vk::QueueFlags) -> Option<Self> {
        let Scope { mut stages, mut mask } = self.scope;
        if !abilities.contains(vk::QueueFlags::GRAPHICS) {
            stages &= !GRAPHICS_ONLY_STAGES;
            mask &= !GRAPHICS_ONLY_MASK;
            if !abilities.contains(vk::QueueFlags::COMPUTE) {
                stages &= TRANSFER_QUEUE_STAGES;
                mask &= TRANSFER_QUEUE_MASK;
            }
        }
        (!stages.is_empty()).then_some(Self::of(stages, mask, self.layout))
    }
}

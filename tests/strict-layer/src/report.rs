//! What the layer saw, as plain data.

use std::fmt;
use std::sync::Arc;

use ash::vk;

use crate::QueueId;

/// A mistake of the program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that was broken.
    pub kind: FindingKind,
    /// The object concerned.
    pub object: Object,
    /// What happened to it.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}: {}", self.kind, self.object, self.message)
    }
}

/// The rules that the layer checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Contents were used or released by a family that does not own them.
    UseWithoutOwnership,
    /// An acquire has no release, or differs from it in range, families or layouts.
    MismatchedTransfer,
    /// Nothing orders an acquire after its release, or a use after an acquire on another queue.
    UnorderedTransfer,
    /// An element of a table is used that was never written, or names a destroyed object.
    InvalidDescriptor,
    /// An acceleration structure is used that was never built, or whose child is destroyed.
    InvalidStructure,
    /// An element of a table was rewritten or lost an object, or a child of a top-level structure
    /// was destroyed, while pending work uses it.
    ChangedInUse,
    /// An image is used through a table while it is not in its descriptor's layout.
    WrongLayout,
    /// Nothing orders two accesses that conflict, of which one is through a table or by address, or
    /// which are of two resources in the same memory.
    Hazard,
    /// A resource needs contents that were lost when another used its memory.
    LostContents,
    /// An object outlived its device.
    Leak,
    /// A swapchain was asked for with a side of zero.
    EmptySwapchain,
}

/// A Vulkan object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Object {
    /// Its type.
    pub kind: vk::ObjectType,
    /// The driver's handle. The validation layer gives the program other handles than these, so
    /// tell objects apart by name.
    pub handle: u64,
    /// The name given through `VK_EXT_debug_utils`.
    pub name: Option<Arc<str>>,
}

impl Object {
    /// Whether this is the object's debug name.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_deref() == Some(name)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{:?} \"{name}\"", self.kind),
            None => write!(f, "{:?} {:#x}", self.kind, self.handle),
        }
    }
}

/// Counts of submitted barriers that move ownership. The first three are between two of the
/// device's families.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfers {
    /// Releases, acquired or not.
    pub releases: u64,
    /// Acquires of an image that matched a release.
    pub images: u64,
    /// Acquires of a buffer that matched a release.
    pub buffers: u64,
    /// Releases to another API or process.
    pub to_external: u64,
    /// Acquires from one.
    pub from_external: u64,
}

impl Transfers {
    /// Complete transfers, of images and buffers.
    pub fn completed(&self) -> u64 {
        self.images + self.buffers
    }
}

/// One batch of an accepted submit: a `VkSubmitInfo` or `VkSubmitInfo2`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submit {
    /// Where it was submitted.
    pub queue: QueueId,
    /// What it waits for.
    pub waits: Vec<SemaphoreUse>,
    /// What it signals.
    pub signals: Vec<SemaphoreUse>,
    /// The commands of each command buffer. A secondary's follow its `vkCmdExecuteCommands`.
    pub command_buffers: Vec<Vec<Command>>,
}

impl Submit {
    /// All its commands, in order.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.command_buffers.iter().flatten()
    }

    /// All its barriers, in order.
    pub fn barriers(&self) -> impl Iterator<Item = &Barrier> {
        self.commands().flat_map(|command| &command.barriers)
    }
}

/// A wait for a semaphore, or a signal of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SemaphoreUse {
    /// The semaphore.
    pub semaphore: Object,
    /// The value, if it is a timeline.
    pub value: Option<u64>,
    /// The stages that wait, or that the signal follows.
    pub stages: vk::PipelineStageFlags2,
}

/// A recorded command. Those that only set dynamic state or push constants are not listed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    /// Its name, such as `vkCmdPipelineBarrier2`, without the suffix of an alias.
    pub name: &'static str,
    /// The barriers of this one call: memory, then buffer, then image barriers.
    pub barriers: Vec<Barrier>,
}

/// A barrier as the program recorded it. The masks of the first form are widened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Barrier {
    /// The stages before it.
    pub src_stages: vk::PipelineStageFlags2,
    /// The accesses before it.
    pub src_access: vk::AccessFlags2,
    /// The stages after it.
    pub dst_stages: vk::PipelineStageFlags2,
    /// The accesses after it.
    pub dst_access: vk::AccessFlags2,
    /// The source and destination families, if they differ.
    pub transfer: Option<(u32, u32)>,
    /// What it applies to.
    pub target: Target,
}

impl Barrier {
    /// Its buffer or image.
    pub fn object(&self) -> Option<&Object> {
        match &self.target {
            Target::Memory => None,
            Target::Buffer { buffer: object, .. } | Target::Image { image: object, .. } => {
                Some(object)
            }
        }
    }
}

/// What a [`Barrier`] applies to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Target {
    /// All memory.
    Memory,
    /// Part of a buffer.
    #[non_exhaustive]
    Buffer {
        /// The buffer.
        buffer: Object,
        /// The first byte.
        offset: u64,
        /// The number of bytes, or `WHOLE_SIZE`.
        size: u64,
    },
    /// Part of an image.
    #[non_exhaustive]
    Image {
        /// The image.
        image: Object,
        /// The aspects, mips and layers.
        range: vk::ImageSubresourceRange,
        /// The layout before.
        old_layout: vk::ImageLayout,
        /// The layout after.
        new_layout: vk::ImageLayout,
    },
}

/// A range of mapped memory that was flushed or invalidated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MappedRange {
    /// The allocation.
    pub memory: Object,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes, with `WHOLE_SIZE` resolved.
    pub size: u64,
}

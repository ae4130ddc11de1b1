//! What the layer knows about a program, as plain data. Nothing here calls Vulkan.

mod aliasing;
mod barrier_log;
mod clock;
mod descriptor;
mod format;
mod hazards;
mod objects;
mod ownership;
mod range_map;
mod recorder;
mod resource;
mod schedule;
mod scope;
mod spirv;
mod structures;
mod tables;

pub(crate) use aliasing::Memory;
pub(crate) use clock::Clock;
pub(crate) use descriptor::{Binding, Descriptor, DescriptorSet, SetLayout};
pub(crate) use format::{Block, aspects_of};
pub(crate) use objects::{Attachment, Objects, Pipeline, Swapchain, VertexBinding};
pub(crate) use ownership::{Checker, Handover, Use, is_external};
pub(crate) use recorder::{BoundSet, CommandBuffer, Recorded, Recorder, Reference, Step};
pub(crate) use resource::{Part, Resource, Shape, View};
pub(crate) use schedule::{Demand, Schedule, Stamp, Timing};
pub(crate) use spirv::Shader;
pub(crate) use structures::{
    Addressed, Addresses, Instances, PendingChildren, Resolver, Structure, StructureUse,
};
pub(crate) use tables::Tables;

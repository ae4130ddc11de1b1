//! The kinds of pipeline, shader stage and descriptor.
//!
//! Each is an exhaustive enum with one table, its `row`, which holds all that the crate knows about
//! a kind. Code elsewhere reads the row, or matches with no wildcard arm. So a new kind is a new
//! row, and the compiler names every other place that must learn of it.

use std::fmt;

use ash::vk::{
    self, BufferUsageFlags as BufferUsage, DescriptorType as Type, ImageUsageFlags as ImageUsage,
    PipelineStageFlags2 as Stages, ShaderStageFlags as Flags,
};
use spirv::ExecutionModel as Model;

use crate::Access;

/// What a pipeline is bound as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PipelineKind {
    Compute,
    Graphics,
    Rays,
}

pub(crate) struct PipelineRow {
    pub name: &'static str,
    pub bind_point: vk::PipelineBindPoint,
}

impl PipelineKind {
    #[inline]
    pub(crate) const fn row(self) -> PipelineRow {
        let (name, bind_point) = match self {
            Self::Compute => ("compute", vk::PipelineBindPoint::COMPUTE),
            Self::Graphics => ("graphics", vk::PipelineBindPoint::GRAPHICS),
            Self::Rays => ("ray", vk::PipelineBindPoint::RAY_TRACING_KHR),
        };
        PipelineRow { name, bind_point }
    }
}

/// The stage of an entry point. Those of a graphics pipeline are in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ShaderStage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

pub(crate) struct StageRow {
    pub name: &'static str,
    pub model: Model,
    pub flag: vk::ShaderStageFlags,
    /// What barriers call it.
    pub stages: Stages,
    /// Whether its inputs, and its outputs, are arrays with an element for each vertex.
    pub per_vertex: [bool; 2],
    /// The kind of pipeline that it is part of.
    pub pipeline: PipelineKind,
    /// The feature without which it does not exist.
    pub feature: Option<&'static str>,
    /// The feature without which it may not write to storage.
    pub stores: Option<&'static str>,
}

impl ShaderStage {
    pub(crate) const ALL: [Self; 14] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Task,
        Self::Mesh,
        Self::Fragment,
        Self::Compute,
        Self::RayGeneration,
        Self::Intersection,
        Self::AnyHit,
        Self::ClosestHit,
        Self::Miss,
        Self::Callable,
    ];

    #[rustfmt::skip]
    pub(crate) const fn row(self) -> StageRow {
        const RAYS: Stages = Stages::RAY_TRACING_SHADER_KHR;
        const VERTEX: Option<&str> = Some("vertex_pipeline_stores_and_atomics");
        const FRAGMENT: Option<&str> = Some("fragment_stores_and_atomics");
        const PLAIN: [bool; 2] = [false, false];
        const GRAPHICS: PipelineKind = PipelineKind::Graphics;
        const COMPUTE: PipelineKind = PipelineKind::Compute;
        const TRACING: Option<&str> = Some("ray_tracing_pipeline");
        let (name, model, flag, stages, per_vertex, pipeline, feature, stores) = match self {
            Self::Vertex => ("vertex", Model::Vertex, Flags::VERTEX, Stages::VERTEX_SHADER, PLAIN, GRAPHICS, None, VERTEX),
            Self::TessellationControl => ("tessellation control", Model::TessellationControl, Flags::TESSELLATION_CONTROL, Stages::TESSELLATION_CONTROL_SHADER, [true, true], GRAPHICS, Some("tessellation_shader"), VERTEX),
            Self::TessellationEvaluation => ("tessellation evaluation", Model::TessellationEvaluation, Flags::TESSELLATION_EVALUATION, Stages::TESSELLATION_EVALUATION_SHADER, [true, false], GRAPHICS, Some("tessellation_shader"), VERTEX),
            Self::Geometry => ("geometry", Model::Geometry, Flags::GEOMETRY, Stages::GEOMETRY_SHADER, [true, false], GRAPHICS, Some("geometry_shader"), VERTEX),
            Self::Task => ("task", Model::TaskEXT, Flags::TASK_EXT, Stages::TASK_SHADER_EXT, PLAIN, GRAPHICS, Some("task_shader"), None),
            Self::Mesh => ("mesh", Model::MeshEXT, Flags::MESH_EXT, Stages::MESH_SHADER_EXT, [false, true], GRAPHICS, Some("mesh_shader"), None),
            Self::Fragment => ("fragment", Model::Fragment, Flags::FRAGMENT, Stages::FRAGMENT_SHADER, PLAIN, GRAPHICS, None, FRAGMENT),
            Self::Compute => ("compute", Model::GLCompute, Flags::COMPUTE, Stages::COMPUTE_SHADER, PLAIN, COMPUTE, None, None),
            Self::RayGeneration => ("ray generation", Model::RayGenerationKHR, Flags::RAYGEN_KHR, RAYS, PLAIN, PipelineKind::Rays, TRACING, None),
            Self::Intersection => ("intersection", Model::IntersectionKHR, Flags::INTERSECTION_KHR, RAYS, PLAIN, PipelineKind::Rays, TRACING, None),
            Self::AnyHit => ("any-hit", Model::AnyHitKHR, Flags::ANY_HIT_KHR, RAYS, PLAIN, PipelineKind::Rays, TRACING, None),
            Self::ClosestHit => ("closest-hit", Model::ClosestHitKHR, Flags::CLOSEST_HIT_KHR, RAYS, PLAIN, PipelineKind::Rays, TRACING, None),
            Self::Miss => ("miss", Model::MissKHR, Flags::MISS_KHR, RAYS, PLAIN, PipelineKind::Rays, TRACING, None),
            Self::Callable => ("callable", Model::CallableKHR, Flags::CALLABLE_KHR, RAYS, PLAIN, PipelineKind::Rays, TRACING, None),
        };
        StageRow { name, model, flag, stages, per_vertex, pipeline, feature, stores }
    }
}

/// What a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DescriptorKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
}

/// What a descriptor is written from, with the usage that the resource needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Payload {
    Sampler,
    Image(ImageUsage),
    ImageAndSampler,
    Buffer(BufferUsage),
    TexelBuffer(BufferUsage),
    Tlas,
    /// No `Binding` gives one.
    Unsupported,
}

/// The classes of descriptor that a device's limits count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Samplers,
    SampledImages,
    StorageImages,
    UniformBuffers,
    StorageBuffers,
}

pub(crate) struct DescriptorRow {
    pub name: &'static str,
    pub raw: vk::DescriptorType,
    pub payload: Payload,
    /// How a shader reads it, with the layout of an image. One that writes has `STORAGE_WRITE`.
    pub read: Access,
    pub writable: bool,
    pub limits: &'static [Limit],
}

impl DescriptorKind {
    #[inline]
    #[rustfmt::skip]
    pub(crate) const fn row(self) -> DescriptorRow {
        use Limit::{SampledImages, Samplers, StorageBuffers, StorageImages, UniformBuffers};
        let (name, raw, payload, read, writable, limits): (_, _, _, _, _, &[Limit]) = match self {
            Self::Sampler => ("sampler", Type::SAMPLER, Payload::Sampler, Access::SAMPLED, false, &[Samplers]),
            Self::CombinedImageSampler => ("texture with its sampler", Type::COMBINED_IMAGE_SAMPLER, Payload::ImageAndSampler, Access::SAMPLED, false, &[Samplers, SampledImages]),
            Self::SampledImage => ("sampled image", Type::SAMPLED_IMAGE, Payload::Image(ImageUsage::SAMPLED), Access::SAMPLED, false, &[SampledImages]),
            Self::StorageImage => ("storage image", Type::STORAGE_IMAGE, Payload::Image(ImageUsage::STORAGE), Access::STORAGE_READ, true, &[StorageImages]),
            Self::UniformTexelBuffer => ("uniform texel buffer", Type::UNIFORM_TEXEL_BUFFER, Payload::TexelBuffer(BufferUsage::UNIFORM_TEXEL_BUFFER), Access::SAMPLED, false, &[SampledImages]),
            Self::StorageTexelBuffer => ("storage texel buffer", Type::STORAGE_TEXEL_BUFFER, Payload::TexelBuffer(BufferUsage::STORAGE_TEXEL_BUFFER), Access::STORAGE_READ, true, &[StorageImages]),
            Self::UniformBuffer => ("uniform buffer", Type::UNIFORM_BUFFER, Payload::Buffer(BufferUsage::UNIFORM_BUFFER), Access::UNIFORM, false, &[UniformBuffers]),
            Self::StorageBuffer => ("storage buffer", Type::STORAGE_BUFFER, Payload::Buffer(BufferUsage::STORAGE_BUFFER), Access::STORAGE_READ, true, &[StorageBuffers]),
            Self::InputAttachment => ("subpass input", Type::INPUT_ATTACHMENT, Payload::Unsupported, Access::SAMPLED, false, &[]),
            Self::AccelerationStructure => ("top-level acceleration structure", Type::ACCELERATION_STRUCTURE_KHR, Payload::Tlas, Access::TRACED, false, &[]),
        };
        DescriptorRow { name, raw, payload, read, writable, limits }
    }

    /// The access of shaders in `stages`.
    pub(crate) fn access(self, stages: Stages, writes: bool) -> Access {
        if writes { Access::STORAGE_WRITE } else { self.row().read }.in_stages(stages)
    }
}

impl fmt::Display for PipelineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().name)
    }
}

impl fmt::Display for ShaderStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().name)
    }
}

impl fmt::Display for DescriptorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().name)
    }
}

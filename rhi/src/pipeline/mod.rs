//! Shaders and pipelines, with layouts reflected from SPIR-V.

mod binding_layout;
mod blend;
mod capabilities;
mod compute;
mod graphics;
mod import;
mod inputs;
mod layout;
mod limits;
mod linkage;
mod mesh;
mod primitives;
mod rays;
mod shader;
mod stages;
mod targets;
mod vertex;
mod workgroup;

use std::{fmt, sync::Arc};

use ash::vk;

use crate::{
    context::{Context, new_id},
    kinds::PipelineKind,
};
pub use {
    binding_layout::{BindingDesc, BindingLayout},
    blend::Blend,
    compute::ComputeDesc,
    graphics::GraphicsDesc,
    import::{ImportDesc, LayoutDesc, PipelineLayout},
    rays::{HitGroup, RayDesc},
    shader::Shader,
    targets::Targets,
    vertex::VertexLayout,
};
pub(crate) use {
    graphics::DynamicStates,
    inputs::{Inputs, MAX_VERTEX_BUFFERS},
    layout::SetUse,
};

/// A graphics, compute or ray pipeline. Clones share it, and submitted work keeps it alive.
#[derive(Clone)]
pub struct Pipeline(pub(crate) Arc<PipelineObject>);

pub(crate) struct PipelineObject {
    id: u64,
    raw: vk::Pipeline,
    /// Destroys it, while `layout` still holds the device.
    _owner: Box<dyn Send + Sync>,
    pub kind: PipelineKind,
    pub layout: layout::Layout,
    /// What it must be given before it runs.
    pub inputs: Inputs,
    /// What it draws into, if it is of a kind that draws.
    targets: Option<Targets>,
    /// What it writes of depth and stencil.
    pub writes: vk::ImageAspectFlags,
    pub dynamic: DynamicStates,
    pub for_render_pass: bool,
    /// No side is 0.
    pub workgroup: [u32; 3],
    /// The regions for ray generation, misses, hits and calls, if it is of the kind that traces.
    pub binding_table: [vk::StridedDeviceAddressRegionKHR; 4],
    name: Box<str>,
}

impl PipelineObject {
    fn new(
        name: &str,
        kind: PipelineKind,
        raw: vk::Pipeline,
        owner: Box<dyn Send + Sync>,
        layout: layout::Layout,
    ) -> Self {
        layout.context.name(raw, name);
        Self {
            id: new_id(),
            inputs: layout.inputs(),
            targets: None,
            writes: vk::ImageAspectFlags::empty(),
            dynamic: DynamicStates::default(),
            for_render_pass: false,
            workgroup: [1; 3],
            binding_table: <_>::default(),
            name: name.into(),
            raw,
            _owner: owner,
            kind,
            layout,
        }
    }
}

impl Drop for PipelineObject {
    fn drop(&mut self) {
        self.layout.context.registry.remove(self.id);
    }
}

impl Pipeline {
    fn new(object: PipelineObject) -> Self {
        let object = Arc::new(object);
        object.layout.context.registry.add(object.id, &object);
        Self(object)
    }

    /// A number that no other object has had or will have.
    #[inline]
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The stages of its shaders.
    #[inline]
    pub fn stages(&self) -> vk::ShaderStageFlags {
        self.0.layout.stages
    }

    /// What it draws into, or `None` for a compute or ray pipeline.
    #[inline]
    pub fn targets(&self) -> Option<Targets> {
        self.0.targets
    }

    /// The raw handle. Viewport and scissor are dynamic, and so is the stencil reference. Blend
    /// constants are if it uses them, and the depth bias if it asks for that.
    #[inline]
    pub fn raw(&self) -> vk::Pipeline {
        self.0.raw
    }

    /// The raw layout. Its descriptors and its one range of push constants are for `ALL` stages.
    #[inline]
    pub fn raw_layout(&self) -> vk::PipelineLayout {
        self.0.layout.raw
    }

    /// The raw layout of one of its sets.
    pub fn raw_set_layout(&self, set: u32) -> Option<vk::DescriptorSetLayout> {
        self.0.layout.sets.get(set as usize).map(|set| set.layout.raw())
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.layout.context
    }

    #[inline]
    pub(crate) fn bind_point(&self) -> vk::PipelineBindPoint {
        self.0.kind.row().bind_point
    }

    /// `None` if its shaders use nothing of that set, and it was given no layout for it.
    #[inline]
    pub(crate) fn set(&self, index: u32) -> Option<&SetUse> {
        self.0.layout.sets.get(index as usize).filter(|set| !set.accesses.is_empty())
    }
}

impl PartialEq for Pipeline {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Pipeline {}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pipeline {:?}", self.name())
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

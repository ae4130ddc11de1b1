//! Pipelines that users make with raw Vulkan.

use std::fmt;

use ash::vk::{self, ImageAspectFlags as Aspects};
use bytemuck::NoUninit;

use super::{
    BindingLayout, Inputs, MAX_VERTEX_BUFFERS, Pipeline, PipelineObject, Shader, Targets,
    layout::Layout,
    stages::{Setup, Stage},
};
use crate::{
    Device, Result,
    error::{refusal, require_support},
    format,
    kinds::{PipelineKind, ShaderStage},
    reflect::Constant,
};

/// Describes a [`PipelineLayout`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LayoutDesc {
    shaders: Vec<Shader>,
    setup: Setup,
}

impl LayoutDesc {
    /// The layout for these shaders, of any stages. Each stands for all the stages that it has.
    pub fn new(shaders: &[&Shader]) -> Self {
        Self { shaders: shaders.iter().copied().cloned().collect(), setup: Setup::default() }
    }

    /// Names a specialization constant that the pipeline will have, since it may size an array.
    pub fn constant(mut self, id: u32, value: impl NoUninit) -> Self {
        self.setup.constants.insert(id, Constant::of(value));
        self
    }

    /// As [`ComputeDesc::layout`](crate::ComputeDesc::layout).
    pub fn layout(mut self, set: u32, layout: &BindingLayout) -> Self {
        self.setup.layouts.insert(set, layout.clone());
        self
    }

    /// As [`ComputeDesc::push_set`](crate::ComputeDesc::push_set).
    pub fn push_set(mut self, set: u32) -> Self {
        self.setup.push_set = Some(set);
        self
    }
}

/// A layout to make a raw pipeline with. It knows what the shaders read and write, so the pipeline,
/// once [imported](Device::import_pipeline), gets its barriers like any other.
///
/// ```
/// # use kelson_rhi::*;
/// # fn create(_: vk::PipelineLayout) -> (vk::Pipeline, ()) { unreachable!() }
/// # fn example(device: Device, mesh: Shader, fragment: Shader, targets: Targets) -> Result<()> {
/// let layout = device.create_pipeline_layout("grass", &LayoutDesc::new(&[&mesh, &fragment]))?;
/// let (raw, destroyer) = create(layout.raw());
/// let desc = ImportDesc::graphics(&layout, targets);
/// // SAFETY: it was made from those shaders, for that layout and those targets.
/// let grass = unsafe { device.import_pipeline("grass", raw, &desc, destroyer) }?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PipelineLayout {
    layout: Layout,
    stages: Vec<ShaderStage>,
    workgroup: [u32; 3],
}

impl PipelineLayout {
    /// The raw handle.
    pub fn raw(&self) -> vk::PipelineLayout {
        self.layout.raw
    }
}

/// Describes a raw pipeline.
#[derive(Clone, Debug)]
#[must_use]
pub struct ImportDesc {
    layout: PipelineLayout,
    kind: PipelineKind,
    targets: Option<Targets>,
    vertex_slots: u32,
    writes: Aspects,
}

impl ImportDesc {
    /// A compute pipeline.
    pub fn compute(layout: &PipelineLayout) -> Self {
        Self {
            layout: layout.clone(),
            kind: PipelineKind::Compute,
            targets: None,
            vertex_slots: 0,
            writes: Aspects::DEPTH | Aspects::STENCIL,
        }
    }

    /// A graphics pipeline for dynamic rendering. It reads no vertex buffer and may write depth and
    /// stencil, unless you say otherwise.
    pub fn graphics(layout: &PipelineLayout, targets: Targets) -> Self {
        Self { kind: PipelineKind::Graphics, targets: Some(targets), ..Self::compute(layout) }
    }

    /// It reads this many vertex buffers, from slot 0.
    pub fn vertex_slots(self, vertex_slots: u32) -> Self {
        Self { vertex_slots, ..self }
    }

    /// It writes only these of depth and stencil, and so serves passes that only read the rest.
    pub fn writes(self, writes: vk::ImageAspectFlags) -> Self {
        Self { writes, ..self }
    }
}

impl Device {
    /// Reflects shaders into a layout.
    ///
    /// # Errors
    /// If the shaders disagree with each other, or ask for more than the device has enabled.
    pub fn create_pipeline_layout(&self, name: &str, desc: &LayoutDesc) -> Result<PipelineLayout> {
        let context = self.context();
        let object = format_args!("pipeline layout {name:?}");
        let mut stages = Vec::new();
        for shader in &desc.shaders {
            for kind in
                ShaderStage::ALL.into_iter().filter(|kind| shader.stages().any(|s| s == *kind))
            {
                stages.push(Stage::new(context, &object, shader, kind, &desc.setup)?);
            }
        }
        let compute = stages.iter().find(|stage| stage.kind == ShaderStage::Compute);
        Ok(PipelineLayout {
            layout: Layout::new(context, &object, &stages, &desc.setup)?,
            stages: stages.iter().map(|stage| stage.kind).collect(),
            workgroup: compute.map_or([1; 3], |stage| stage.interface.workgroup),
        })
    }

    /// Takes a pipeline that you made, to be bound like Kelson's own. `owner` is dropped, on any
    /// thread, when Kelson has done with the pipeline, and before the device goes.
    ///
    /// # Errors
    /// If the layout has a shader for another kind of pipeline, or there are over 16 vertex slots.
    ///
    /// # Safety
    /// `raw` was made on this device with the description's layout, from its shaders and constants,
    /// and matches the rest of it. Its viewport and scissor are dynamic, and so is the stencil
    /// reference if it has stencil. You set any other dynamic state before each draw. It lives
    /// until `owner` is dropped.
    pub unsafe fn import_pipeline(
        &self,
        name: &str,
        raw: vk::Pipeline,
        desc: &ImportDesc,
        owner: impl Send + Sync + 'static,
    ) -> Result<Pipeline> {
        let object = format_args!("pipeline {name:?}");
        let PipelineLayout { layout, stages, workgroup } = desc.layout.clone();
        self.context().require_same(&layout.context, &object)?;
        if let Some(stage) = stages.iter().find(|stage| stage.row().pipeline != desc.kind) {
            return Err(refusal!(
                Misuse,
                object,
                ("it is a {} pipeline, and its layout has a {stage} shader", desc.kind),
                "make the layout from this pipeline's shaders alone; `Shader::entry` picks one",
            ));
        }
        require_support!(
            desc.vertex_slots <= MAX_VERTEX_BUFFERS,
            object,
            ("it has {} vertex slots", desc.vertex_slots),
            "use at most 16",
        );
        let mut object = PipelineObject::new(name, desc.kind, raw, Box::new(owner), layout);
        (0..desc.vertex_slots).for_each(|slot| object.inputs |= Inputs::vertices(slot));
        object.targets = desc.targets;
        if let Some(format) = desc.targets.and_then(|targets| targets.depth_format()) {
            object.writes = format::aspects(format) & desc.writes;
        }
        object.workgroup = workgroup;
        Ok(Pipeline::new(object))
    }
}

impl fmt::Debug for PipelineLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PipelineLayout").field(&self.stages).finish()
    }
}

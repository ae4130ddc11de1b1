//! Compute pipelines.

use ash::vk;
use bytemuck::NoUninit;

use super::{
    BindingLayout, Pipeline, PipelineObject, Shader,
    layout::Layout,
    stages::{self, Setup, Stage},
};
use crate::{
    Device, Result,
    kinds::{PipelineKind, ShaderStage},
    reflect::Constant,
};

/// Describes a compute [`Pipeline`].
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, spirv: &[u32]) -> Result<()> {
/// // SAFETY: a compiler made it, for Vulkan 1.3 with no optional feature.
/// let shader = unsafe { Shader::new("blur", spirv) }?;
/// let radius = ComputeDesc::new(&shader).constant(0, 5_u32);
/// let blur = device.create_compute_pipeline("blur", &radius)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ComputeDesc {
    shader: Shader,
    setup: Setup,
}

impl ComputeDesc {
    /// A pipeline that runs this shader.
    pub fn new(shader: &Shader) -> Self {
        Self { shader: shader.clone(), setup: Setup::default() }
    }

    /// Sets a specialization constant: a `bool`, or a number of the shader's type.
    pub fn constant(mut self, id: u32, value: impl NoUninit) -> Self {
        self.setup.constants.insert(id, Constant::of(value));
        self
    }

    /// Gives a set this layout, which must cover what is used of it, in place of a reflected one.
    pub fn layout(mut self, set: u32, layout: &BindingLayout) -> Self {
        self.setup.layouts.insert(set, layout.clone());
        self
    }

    /// Makes this set one for push descriptors, where the device has them. It is then quicker to
    /// [push](crate::Compute::push), and takes no [`BindingSet`](crate::BindingSet).
    pub fn push_set(mut self, set: u32) -> Self {
        self.setup.push_set = Some(set);
        self
    }
}

impl Device {
    /// Compiles a compute pipeline. That takes a while, and any thread may do it.
    ///
    /// # Errors
    /// If the shader is of another stage, or asks for more than the device has.
    pub fn create_compute_pipeline(&self, name: &str, desc: &ComputeDesc) -> Result<Pipeline> {
        let context = self.context();
        let object = format_args!("pipeline {name:?}");
        let stages =
            [Stage::new(context, &object, &desc.shader, ShaderStage::Compute, &desc.setup)?];
        let layout = Layout::new(context, &object, &stages, &desc.setup)?;
        let raw = stages::build::<vk::Pipeline>(context, &object, &stages, |stages| {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout.raw);
            // SAFETY: the layout was reflected from the shader.
            unsafe { context.raw.create_compute_pipelines(context.pipeline_cache, &[info], None) }
        })?;
        let mut object =
            PipelineObject::new(name, PipelineKind::Compute, raw.raw, Box::new(raw), layout);
        object.workgroup = stages[0].interface.workgroup;
        Ok(Pipeline::new(object))
    }
}

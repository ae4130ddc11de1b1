//! Compute pipelines.

use ash::vk;
use bytemuck::NoUninit;

use super::{
    Pipeline, PipelineObject, Shader,
    layout::Layout,
    stages::{self, Constants},
};
use crate::{Device, Result, error::require_support};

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
    constants: Constants,
    push_set: Option<u32>,
}

impl ComputeDesc {
    /// A pipeline that runs this shader.
    pub fn new(shader: &Shader) -> Self {
        Self { shader: shader.clone(), constants: Constants::new(), push_set: None }
    }

    /// Sets a specialization constant: a `u32`, an `i32` or an `f32`; 0 or 1 for a `bool`.
    pub fn constant(mut self, id: u32, value: impl NoUninit) -> Self {
        self.constants.insert(id, stages::word(value));
        self
    }

    /// Makes this set one for push descriptors, where the device has them. It is then quicker to
    /// [push](crate::Compute::push), and takes no [`BindingSet`](crate::BindingSet).
    pub fn push_set(self, set: u32) -> Self {
        Self { push_set: Some(set), ..self }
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
        let specialized = |(side, id): (u32, Option<u32>)| {
            *id.and_then(|id| desc.constants.get(&id)).unwrap_or(&side)
        };
        let workgroup = desc.shader.0.workgroup.map(specialized);
        let limits = self.limits();
        require_support!(
            (0..3)
                .all(|axis| (1..=limits.max_compute_work_group_size[axis])
                    .contains(&workgroup[axis]))
                && workgroup.into_iter().fold(1, u32::saturating_mul)
                    <= limits.max_compute_work_group_invocations,
            object,
            ("a workgroup of {workgroup:?} is empty or over this device's limits"),
            "every device takes 128 invocations",
        );
        let layout = Layout::new(context, &object, &[&desc.shader], desc.push_set)?;
        let shaders = [(&desc.shader, vk::ShaderStageFlags::COMPUTE)];
        let raw = stages::build(context, &object, &shaders, &desc.constants, |stages| {
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout.raw.raw);
            // SAFETY: the layout was reflected from the shader.
            unsafe { context.raw.create_compute_pipelines(context.pipeline_cache, &[info], None) }
        })?;
        let mut object = PipelineObject::new(name, raw, layout);
        object.workgroup = workgroup;
        Ok(Pipeline::new(object))
    }
}

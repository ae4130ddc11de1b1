//! What graphics and compute pipelines do alike with their shaders.

use std::{collections::BTreeMap, fmt, sync::Arc};

use ash::vk;

use super::Shader;
use crate::{
    Result,
    context::{Context, Owned},
    error::{During, require},
};

/// Specialization constants by id.
pub(super) type Constants = BTreeMap<u32, u32>;

/// The 32 bits of a specialization constant.
pub(super) fn word<T: bytemuck::NoUninit>(value: T) -> u32 {
    const { assert!(size_of::<T>() == 4, "a specialization constant is a u32, an i32 or an f32") };
    bytemuck::pod_read_unaligned(bytemuck::bytes_of(&value))
}

/// Makes modules for `shaders`, each of the stage beside it, and a pipeline from them.
pub(super) fn build(
    context: &Arc<Context>,
    object: &dyn fmt::Display,
    shaders: &[(&Shader, vk::ShaderStageFlags)],
    constants: &Constants,
    create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo<'_>]) -> Created,
) -> Result<Owned<vk::Pipeline>> {
    let entry =
        |(offset, &constant_id)| vk::SpecializationMapEntry { constant_id, offset, size: 4 };
    let entries: Vec<_> = (0..).step_by(4).zip(constants.keys()).map(entry).collect();
    let data: Vec<_> = constants.values().flat_map(|word| word.to_ne_bytes()).collect();
    let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);

    let mut modules = Vec::new();
    let mut stages = Vec::new();
    for &(shader, stage) in shaders {
        require!(
            shader.stage() == stage,
            object,
            ("{shader:?} is a {:?} shader, not {stage:?}", shader.stage()),
            "check the order of the shaders",
        );
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.0.spirv);
        // SAFETY: whoever made the shader vouched for its code.
        let module = unsafe { context.raw.create_shader_module(&info, None) };
        let module = modules.push_mut(context.own(module.during(format_args!("load {shader:?}"))?));
        context.name(module.raw, shader.name());
        let info = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.raw);
        stages.push(info.name(&shader.0.entry).specialization_info(&specialization));
    }
    let pipelines = create(&stages).map_err(|(_, result)| result);
    Ok(context.own(pipelines.during(format_args!("compile {object}"))?[0]))
}

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

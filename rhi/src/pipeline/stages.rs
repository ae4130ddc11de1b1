//! What pipelines of all kinds do alike with their shaders.

use std::{collections::BTreeMap, fmt, sync::Arc};

use ash::vk;
use spirv::ExecutionMode;

use super::{BindingLayout, Shader, shader::explain, workgroup};
use crate::{
    Result,
    context::{Context, Destroy, Owned},
    error::During,
    kinds::ShaderStage,
    reflect::{Constants, EntryPoint, Interface},
};

/// The part of a description that does not depend on the kind of pipeline.
#[derive(Clone, Debug, Default)]
pub(super) struct Setup {
    pub constants: Constants,
    pub push_set: Option<u32>,
    /// The sets whose layout is declared, and not reflected.
    pub layouts: BTreeMap<u32, BindingLayout>,
}

/// An entry point as one pipeline uses it.
pub(super) struct Stage<'a> {
    pub shader: &'a Shader,
    pub kind: ShaderStage,
    entry: &'a EntryPoint,
    pub interface: Interface,
}

impl<'a> Stage<'a> {
    /// Reflects a stage, and checks that the device can run it.
    pub(super) fn new(
        context: &Context,
        object: &dyn fmt::Display,
        shader: &'a Shader,
        kind: ShaderStage,
        setup: &Setup,
    ) -> Result<Self> {
        let entry = shader.entry_for(object, kind)?;
        let interface = shader.module.interface(entry, &setup.constants);
        let interface =
            interface.map_err(|fault| explain(&format_args!("{shader:?} of {object}"), fault))?;
        let stage = Self { shader, kind, entry, interface };
        workgroup::check(context, object, &stage)?;
        Ok(stage)
    }

    /// The first operand of an execution mode, if it has that mode.
    pub(super) fn operand(&self, mode: ExecutionMode) -> Option<u32> {
        self.interface.mode(mode)?.first().copied()
    }
}

impl fmt::Display for Stage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {:?}", self.kind, self.shader)
    }
}

/// Makes a module for each stage, and a pipeline from them.
pub(super) fn build<H: Destroy + From<vk::Pipeline>>(
    context: &Arc<Context>,
    object: &dyn fmt::Display,
    stages: &[Stage<'_>],
    create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo<'_>]) -> Created,
) -> Result<Owned<H>> {
    let constants = Vec::from_iter(stages.iter().map(|stage| pack(&stage.interface.constants)));
    let specializations =
        Vec::from_iter(constants.iter().map(|(entries, data)| {
            vk::SpecializationInfo::default().map_entries(entries).data(data)
        }));
    let mut modules = Vec::new();
    let mut infos = Vec::new();
    for (stage, specialization) in stages.iter().zip(&specializations) {
        let shader = stage.shader;
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.module.words);
        // SAFETY: whoever made the shader vouched for its code.
        let module = unsafe { context.raw.create_shader_module(&info, None) };
        let module = modules.push_mut(context.own(module.during(format_args!("load {shader:?}"))?));
        context.name(module.raw, shader.name());
        let info = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage.kind.row().flag)
            .module(module.raw)
            .name(&stage.entry.name);
        infos.push(info.specialization_info(specialization));
    }
    let pipelines = create(&infos).map_err(|(_, result)| result);
    Ok(context.own(pipelines.during(format_args!("compile {object}"))?[0].into()))
}

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

fn pack(constants: &Constants) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let mut entries = Vec::new();
    let mut data = Vec::new();
    for (&constant_id, constant) in constants {
        let bytes = constant.bytes();
        let offset = data.len().next_multiple_of(bytes.len());
        entries.push(vk::SpecializationMapEntry {
            constant_id,
            offset: offset as u32,
            size: bytes.len(),
        });
        data.resize(offset, 0);
        data.extend(bytes);
    }
    (entries, data)
}

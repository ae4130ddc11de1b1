//! Shaders and pipelines: which descriptors and vertex bytes they use.

use std::collections::BTreeMap;
use std::sync::Arc;

use ash::vk::{self, Handle};

use crate::Fault;
use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, array_mut, chained, hooks, optional};
use crate::model::{Block, Objects, Pipeline, Shader, VertexBinding};

/// Ray generation, any-hit, closest-hit, miss, intersection and callable.
pub(super) const RAY_SHADERS: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(0x3f00);

fn parse(info: &vk::ShaderModuleCreateInfo) -> Shader {
    Shader::parse(array!(info.p_code, (info.code_size / 4) as u32))
}

fn pipeline_stage(shader: vk::ShaderStageFlags) -> vk::PipelineStageFlags2 {
    use vk::{PipelineStageFlags2 as Stages, ShaderStageFlags as Shaders};
    match shader {
        Shaders::VERTEX => Stages::VERTEX_SHADER,
        Shaders::TASK_EXT => Stages::TASK_SHADER_EXT,
        Shaders::MESH_EXT => Stages::MESH_SHADER_EXT,
        Shaders::FRAGMENT => Stages::FRAGMENT_SHADER,
        Shaders::COMPUTE => Stages::COMPUTE_SHADER,
        _ if RAY_SHADERS.contains(shader) => Stages::RAY_TRACING_SHADER_KHR,
        _ => Stages::PRE_RASTERIZATION_SHADERS,
    }
}

fn with_stages(objects: &Objects, stages: &[vk::PipelineShaderStageCreateInfo]) -> Pipeline {
    let mut pipeline = Pipeline::default();
    for stage in stages {
        let inline = chained!(stage, vk::ShaderModuleCreateInfo).map(parse);
        // SAFETY: the name is a C string.
        let name = unsafe { stage.name_as_c_str() }.unwrap_or_default();
        if let Some(shader) = objects.shaders.get(&stage.module).or(inline.as_ref()) {
            shader.add_uses(name.to_bytes(), &mut pipeline.bindings);
            let mut own = BTreeMap::new();
            shader.add_uses(name.to_bytes(), &mut own);
            for slot in own.into_keys() {
                *pipeline.stages.entry(slot).or_default() |= pipeline_stage(stage.stage);
            }
        }
    }
    pipeline
}

fn graphics(objects: &Objects, info: &vk::GraphicsPipelineCreateInfo) -> Pipeline {
    // The parts that a library leaves out may be pointers to anything.
    if chained!(info, vk::GraphicsPipelineLibraryCreateInfoEXT).is_some()
        || chained!(info, vk::PipelineLibraryCreateInfoKHR).is_some_and(|all| all.library_count > 0)
        || info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR)
    {
        return Pipeline::default();
    }
    let stages = array!(info.p_stages, info.stage_count);
    let mut pipeline = with_stages(objects, stages);
    let dynamic = optional!(info.p_dynamic_state)
        .map_or(&[][..], |state| array!(state.p_dynamic_states, state.dynamic_state_count));
    pipeline.dynamic_stride = dynamic.contains(&vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE);
    if stages.iter().any(|stage| stage.stage == vk::ShaderStageFlags::VERTEX)
        && !dynamic.contains(&vk::DynamicState::VERTEX_INPUT_EXT)
        && let Some(input) = optional!(info.p_vertex_input_state)
    {
        pipeline.vertices = vertex_bindings(input);
    }
    pipeline
}

fn vertex_bindings(input: &vk::PipelineVertexInputStateCreateInfo) -> Vec<VertexBinding> {
    let bindings =
        array!(input.p_vertex_binding_descriptions, input.vertex_binding_description_count);
    let attributes =
        array!(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count);
    let divided = chained!(input, vk::PipelineVertexInputDivisorStateCreateInfoKHR).is_some();
    let describe = |binding: &vk::VertexInputBindingDescription| {
        let own = attributes.iter().filter(|one| one.binding == binding.binding);
        let end = |one: &vk::VertexInputAttributeDescription| {
            one.offset
                + Block::of(one.format, vk::ImageAspectFlags::COLOR).map_or(1, |block| block.bytes)
        };
        Some(VertexBinding {
            binding: binding.binding,
            stride: binding.stride.into(),
            rate: Some(binding.input_rate)
                .filter(|&rate| !divided || rate == vk::VertexInputRate::VERTEX),
            attributes: own.clone().map(|one| one.offset).min()?.into()..own.map(end).max()?.into(),
        })
    };
    bindings.iter().filter_map(describe).collect()
}

impl Device {
    fn create_pipelines<I>(
        &self,
        infos: &[I],
        out: *mut vk::Pipeline,
        make: impl FnOnce() -> vk::Result,
        describe: impl Fn(&Objects, &I) -> Pipeline,
    ) -> vk::Result {
        if self.session.strikes(Fault::Creation) {
            array_mut!(out, infos.len()).fill(vk::Pipeline::null());
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        }
        // Some may be made although the call fails.
        let result = make();
        let mut objects = self.objects.write();
        for (info, &handle) in infos.iter().zip(array!(out, infos.len() as u32)) {
            if !handle.is_null() {
                let pipeline = Arc::new(describe(&objects, info));
                objects.add(handle);
                objects.pipelines.insert(handle, pipeline);
            }
        }
        result
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateShaderModule(
        handle: vk::Device, info: &vk::ShaderModuleCreateInfo, allocator: Allocator,
        out: &mut vk::ShaderModule,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, module| {
            objects.shaders.insert(module, parse(info));
        })
    }

    fn vkDestroyShaderModule(handle: vk::Device, module: vk::ShaderModule, allocator: Allocator) {
        device.destroy(module, |objects| objects.shaders.remove(&module));
        next(handle, module, allocator);
    }

    fn vkCreateGraphicsPipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo, allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result {
        let make = || next(handle, cache, count, infos, allocator, out);
        device.create_pipelines(array!(infos, count), out, make, graphics)
    }

    fn vkCreateComputePipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::ComputePipelineCreateInfo, allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result {
        let make = || next(handle, cache, count, infos, allocator, out);
        device.create_pipelines(array!(infos, count), out, make, |objects, info| {
            with_stages(objects, &[info.stage])
        })
    }

    fn vkCreateRayTracingPipelinesKHR(
        handle: vk::Device, operation: vk::DeferredOperationKHR, cache: vk::PipelineCache,
        count: u32, infos: *const vk::RayTracingPipelineCreateInfoKHR, allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> vk::Result {
        let make = || next(handle, operation, cache, count, infos, allocator, out);
        if !operation.is_null() {
            // The handles are written later, by other threads.
            return make();
        }
        device.create_pipelines(array!(infos, count), out, make, |objects, info| {
            with_stages(objects, array!(info.p_stages, info.stage_count))
        })
    }

    fn vkDestroyPipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Allocator) {
        device.destroy(pipeline, |objects| objects.pipelines.remove(&pipeline));
        next(handle, pipeline, allocator);
    }

    fn vkCreatePipelineLayout(
        handle: vk::Device, info: &vk::PipelineLayoutCreateInfo, allocator: Allocator,
        out: &mut vk::PipelineLayout,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, layout| {
            let sets = array!(info.p_set_layouts, info.set_layout_count).iter();
            let sets = sets.map(|set| objects.set_layouts.get(set).cloned().unwrap_or_default());
            objects.pipeline_layouts.insert(layout, sets.collect());
        })
    }

    fn vkDestroyPipelineLayout(
        handle: vk::Device, layout: vk::PipelineLayout, allocator: Allocator,
    ) {
        device.destroy(layout, |objects| objects.pipeline_layouts.remove(&layout));
        next(handle, layout, allocator);
    }
}

//! Ray pipelines, and their shader binding tables.
//!
//! A pipeline has one table, with a record for each group in the order of its description. The host
//! writes it before any command can name it and never again, so it needs no tracking.

use std::{fmt, sync::Arc};

use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType};
use bytemuck::NoUninit;
use kelson_exit::guarded;

use super::{
    BindingLayout, Pipeline, PipelineObject, Shader,
    layout::Layout,
    stages::{self, Setup, Stage},
};
use crate::{
    Device, Memory, Result,
    context::{Context, Destroy},
    driver::while_devices_stay,
    error::{During, require_support},
    kinds::{PipelineKind, ShaderStage},
    memory::AddressedBuffer,
    reflect::Constant,
};

/// The shaders that run when a ray meets a geometry. One with none only ends the ray there, which
/// is all that a shadow needs.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HitGroup {
    closest_hit: Option<Shader>,
    any_hit: Option<Shader>,
    intersection: Option<Shader>,
    data: Vec<u8>,
}

impl HitGroup {
    /// A group for triangles, with no shader.
    pub fn new() -> Self {
        Self::default()
    }

    /// The shader for the nearest hit.
    pub fn closest_hit(self, shader: &Shader) -> Self {
        Self { closest_hit: Some(shader.clone()), ..self }
    }

    /// The shader that may reject each hit of a [non-opaque](crate::Geometry::non_opaque) geometry.
    pub fn any_hit(self, shader: &Shader) -> Self {
        Self { any_hit: Some(shader.clone()), ..self }
    }

    /// Makes it a group for boxes, with the shader that finds the hits inside one.
    pub fn intersection(self, shader: &Shader) -> Self {
        Self { intersection: Some(shader.clone()), ..self }
    }

    /// What its shaders read as their `shaderRecordEXT` block.
    pub fn data(self, data: &impl NoUninit) -> Self {
        Self { data: bytemuck::bytes_of(data).into(), ..self }
    }
}

/// Describes a ray [`Pipeline`]. Miss shaders, hit groups and callable shaders are each numbered
/// from 0, in the order in which they are added.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, [camera, sky, shade, cutout]: [Shader; 4]) -> Result<()> {
/// let desc = RayDesc::new(&camera)
///     .miss(&sky)
///     .hit(HitGroup::new().closest_hit(&shade))
///     .hit(HitGroup::new().closest_hit(&shade).any_hit(&cutout));
/// let pipeline = device.create_ray_pipeline("primary", &desc)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RayDesc {
    generation: Shader,
    misses: Vec<Shader>,
    hits: Vec<HitGroup>,
    callables: Vec<Shader>,
    recursion: u32,
    setup: Setup,
}

impl RayDesc {
    /// A pipeline with this ray generation shader.
    pub fn new(generation: &Shader) -> Self {
        Self {
            generation: generation.clone(),
            misses: Vec::new(),
            hits: Vec::new(),
            callables: Vec::new(),
            recursion: 1,
            setup: Setup::default(),
        }
    }

    /// Adds a miss shader. A ray names one by its `missIndex`.
    pub fn miss(mut self, shader: &Shader) -> Self {
        self.misses.push(shader.clone());
        self
    }

    /// Adds a hit group. A hit takes the one whose number is the instance's
    /// [`hit_group`](crate::Instance::hit_group), plus the ray's `sbtRecordOffset`, plus the
    /// geometry's index times the ray's `sbtRecordStride`.
    pub fn hit(mut self, group: HitGroup) -> Self {
        self.hits.push(group);
        self
    }

    /// Adds a callable shader.
    pub fn callable(mut self, shader: &Shader) -> Self {
        self.callables.push(shader.clone());
        self
    }

    /// How deep traces may nest. The default of 1 lets only the ray generation shader trace.
    pub fn recursion(self, recursion: u32) -> Self {
        Self { recursion, ..self }
    }

    /// Sets a specialization constant in every shader that has it.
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

/// The stages of a pipeline, each once however many groups have it.
struct Stages<'a> {
    context: &'a Context,
    object: &'a dyn fmt::Display,
    setup: &'a Setup,
    all: Vec<Stage<'a>>,
}

impl<'a> Stages<'a> {
    fn index(&mut self, shader: Option<&'a Shader>, kind: ShaderStage) -> Result<u32> {
        let Some(shader) = shader else { return Ok(vk::SHADER_UNUSED_KHR) };
        let known = self.all.iter().position(|stage| stage.kind == kind && stage.shader.is(shader));
        if known.is_none() {
            self.all.push(Stage::new(self.context, self.object, shader, kind, self.setup)?);
        }
        Ok(known.unwrap_or(self.all.len() - 1) as u32)
    }

    fn general(
        &mut self,
        shader: &'a Shader,
        kind: ShaderStage,
    ) -> Result<vk::RayTracingShaderGroupCreateInfoKHR<'static>> {
        Ok(vk::RayTracingShaderGroupCreateInfoKHR::default()
            .ty(GroupType::GENERAL)
            .general_shader(self.index(Some(shader), kind)?)
            .closest_hit_shader(vk::SHADER_UNUSED_KHR)
            .any_hit_shader(vk::SHADER_UNUSED_KHR)
            .intersection_shader(vk::SHADER_UNUSED_KHR))
    }

    fn hit(
        &mut self,
        group: &'a HitGroup,
    ) -> Result<vk::RayTracingShaderGroupCreateInfoKHR<'static>> {
        let ty = match group.intersection {
            Some(_) => GroupType::PROCEDURAL_HIT_GROUP,
            None => GroupType::TRIANGLES_HIT_GROUP,
        };
        Ok(vk::RayTracingShaderGroupCreateInfoKHR::default()
            .ty(ty)
            .general_shader(vk::SHADER_UNUSED_KHR)
            .closest_hit_shader(self.index(group.closest_hit.as_ref(), ShaderStage::ClosestHit)?)
            .any_hit_shader(self.index(group.any_hit.as_ref(), ShaderStage::AnyHit)?)
            .intersection_shader(
                self.index(group.intersection.as_ref(), ShaderStage::Intersection)?,
            ))
    }
}

impl Device {
    /// Compiles a ray pipeline, and lays out its binding table. That takes a while, and any thread
    /// may do it.
    ///
    /// # Errors
    /// If the device has no ray pipelines, a shader is of another stage, the shaders disagree about
    /// a binding, or they ask for more than the device has.
    pub fn create_ray_pipeline(&self, name: &str, desc: &RayDesc) -> Result<Pipeline> {
        let context = self.context();
        let object = format_args!("pipeline {name:?}");
        require_support!(
            context.features.ray_pipelines,
            object,
            ("this device has no ray pipelines"),
            "check `Features::ray_pipelines`",
        );
        let most = context.adapter.rays.pipelines.max_ray_recursion_depth;
        require_support!(
            desc.recursion <= most,
            object,
            ("its traces nest {} deep, and this device allows {most}", desc.recursion),
            "trace in a loop of the ray generation shader",
        );
        let mut stages = Stages { context, object: &object, setup: &desc.setup, all: Vec::new() };
        let mut groups = vec![stages.general(&desc.generation, ShaderStage::RayGeneration)?];
        for shader in &desc.misses {
            groups.push(stages.general(shader, ShaderStage::Miss)?);
        }
        for group in &desc.hits {
            groups.push(stages.hit(group)?);
        }
        for shader in &desc.callables {
            groups.push(stages.general(shader, ShaderStage::Callable)?);
        }
        let layout = Layout::new(context, &object, &stages.all, &desc.setup)?;
        let owned = stages::build::<RayPipeline>(context, &object, &stages.all, |stages| {
            let info = vk::RayTracingPipelineCreateInfoKHR::default()
                .stages(stages)
                .groups(&groups)
                .max_pipeline_ray_recursion_depth(desc.recursion)
                .layout(layout.raw);
            // SAFETY: the layout was reflected from the shaders, and the groups name them by kind.
            let created = unsafe { context.rays.create_pipeline(context.pipeline_cache, info) };
            created.map_err(|result| (Vec::new(), result))
        })?;
        let RayPipeline(raw) = owned.raw;
        let (table, regions) = binding_table(context, name, raw, desc)?;
        let mut object =
            PipelineObject::new(name, PipelineKind::Rays, raw, Box::new((owned, table)), layout);
        object.binding_table = regions;
        Ok(Pipeline::new(object))
    }
}

/// Unlike other pipelines, it cannot be destroyed while any device opens or closes.
#[derive(Clone, Copy)]
struct RayPipeline(vk::Pipeline);

impl From<vk::Pipeline> for RayPipeline {
    fn from(raw: vk::Pipeline) -> Self {
        Self(raw)
    }
}

impl Destroy for RayPipeline {
    unsafe fn destroy(self, device: &ash::Device) {
        let _stay = while_devices_stay();
        // SAFETY: the caller's promise.
        unsafe { self.0.destroy(device) }
    }
}

/// The table, and its regions for ray generation, misses, hits and calls.
fn binding_table(
    context: &Arc<Context>,
    name: &str,
    pipeline: vk::Pipeline,
    desc: &RayDesc,
) -> Result<(AddressedBuffer, [vk::StridedDeviceAddressRegionKHR; 4])> {
    let limits = &context.adapter.rays.pipelines;
    let handle_size = limits.shader_group_handle_size as usize;
    let base_alignment = limits.shader_group_base_alignment as usize;
    let no_data = |count| vec![&[][..]; count];
    let hits = Vec::from_iter(desc.hits.iter().map(|group| &group.data[..]));
    let records = [no_data(1), no_data(desc.misses.len()), hits, no_data(desc.callables.len())];
    let count = records.iter().map(Vec::len).sum::<usize>();
    let functions = &context.rays.pipelines;
    // SAFETY: the pipeline has this many groups.
    let handles = guarded(|| unsafe {
        functions.get_ray_tracing_shader_group_handles(
            pipeline,
            0,
            count as u32,
            count * handle_size,
        )
    });
    let handles = handles.during(format_args!("lay out the binding table of pipeline {name:?}"))?;
    let mut handles = handles.chunks(handle_size);

    let mut bytes = Vec::new();
    let mut regions = [vk::StridedDeviceAddressRegionKHR::default(); 4];
    for (region, records) in regions.iter_mut().zip(&records) {
        let Some(longest) = records.iter().map(|data| data.len()).max() else { continue };
        let stride =
            (handle_size + longest).next_multiple_of(limits.shader_group_handle_alignment as usize);
        let most = limits.max_shader_group_stride as usize;
        require_support!(
            stride <= most,
            format_args!("pipeline {name:?}"),
            (
                "a hit group has {longest} bytes of data, and this device takes {}",
                most - handle_size
            ),
            "put the data in a buffer, and keep only its index in the group",
        );
        let start = bytes.len().next_multiple_of(base_alignment);
        bytes.resize(start + stride * records.len(), 0);
        for ((record, data), handle) in
            bytes[start..].chunks_mut(stride).zip(records).zip(&mut handles)
        {
            record[..handle_size].copy_from_slice(handle);
            record[handle_size..][..data.len()].copy_from_slice(data);
        }
        *region = region
            .device_address(start as u64)
            .stride(stride as u64)
            .size((bytes.len() - start) as u64);
    }

    let room = (bytes.len() as u64, base_alignment as u64);
    let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR;
    let table = AddressedBuffer::new(context, name, room, usage, Memory::Upload)?;
    let span = table.offset..table.offset + bytes.len() as u64;
    // SAFETY: the bytes are mapped, and nothing else has the buffer yet.
    unsafe { &mut *table.buffer.bytes(&span) }.copy_from_slice(&bytes);
    table.buffer.flush(span)?;
    for region in regions.iter_mut().filter(|region| region.size > 0) {
        region.device_address += table.address;
    }
    Ok((table, regions))
}

//! Graphics pipelines.

use std::fmt;

use ash::vk::{self, ImageAspectFlags as Aspects, PrimitiveTopology as Topology};
use bytemuck::NoUninit;

use super::{
    BindingLayout, Blend, Inputs, Pipeline, PipelineObject, Shader, Targets, VertexLayout,
    layout::Layout,
    linkage,
    primitives::PreRasterization,
    stages::{self, Setup, Stage},
    vertex::VertexInput,
};
use crate::{
    Device, Result,
    context::Context,
    error::{require, require_support},
    kinds::{PipelineKind, ShaderStage},
    reflect::Constant,
};

/// The states that only some pipelines take from their pass.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct DynamicStates {
    pub blend_constants: bool,
    pub depth_bias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum DepthBias {
    Off,
    /// The constant and the slope.
    Fixed([f32; 2]),
    Dynamic,
}

/// Describes a graphics [`Pipeline`]. By default it draws filled triangles from no vertex buffer,
/// with no culling, depth test or blending.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, vertex: Shader, fragment: Shader) -> Result<()> {
/// let targets = Targets::new(&[vk::Format::R8G8B8A8_SRGB]).depth(vk::Format::D32_SFLOAT);
/// let positions =
///     VertexLayout::per_vertex::<[f32; 3]>().attribute(0, vk::Format::R32G32B32_SFLOAT, 0);
/// let desc = GraphicsDesc::new(&vertex, &fragment, targets)
///     .vertices(positions)
///     .depth(vk::CompareOp::LESS);
/// let pipeline = device.create_graphics_pipeline("mesh", &desc)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GraphicsDesc {
    /// The vertex or the mesh shader, and which of them it is.
    vertex_source: (Shader, ShaderStage),
    task: Option<Shader>,
    /// The control and the evaluation shader.
    tessellation: Option<[Shader; 2]>,
    patch_size: u32,
    geometry: Option<Shader>,
    fragment: Option<Shader>,
    targets: Targets,
    vertices: Vec<VertexLayout>,
    topology: Topology,
    cull: vk::CullModeFlags,
    front_face: vk::FrontFace,
    wireframe: bool,
    depth: Option<(vk::CompareOp, bool)>,
    depth_bias: DepthBias,
    stencil: Option<[vk::StencilOpState; 2]>,
    blends: Vec<Blend>,
    alpha_to_coverage: bool,
    setup: Setup,
    render_pass: (vk::RenderPass, u32),
}

impl GraphicsDesc {
    /// A pipeline for passes with these targets. A depth-only one needs no fragment shader.
    pub fn new<'a>(
        vertex: &Shader,
        fragment: impl Into<Option<&'a Shader>>,
        targets: Targets,
    ) -> Self {
        Self {
            vertex_source: (vertex.clone(), ShaderStage::Vertex),
            task: None,
            tessellation: None,
            patch_size: 0,
            geometry: None,
            fragment: fragment.into().cloned(),
            targets,
            vertices: Vec::new(),
            topology: Topology::TRIANGLE_LIST,
            cull: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            wireframe: false,
            depth: None,
            depth_bias: DepthBias::Off,
            stencil: None,
            blends: vec![Blend::REPLACE; targets.color_formats().len()],
            alpha_to_coverage: false,
            setup: Setup::default(),
            render_pass: <_>::default(),
        }
    }

    /// The same with a mesh shader in place of vertex buffers, a topology and the shaders that
    /// follow them. It needs the feature `mesh_shader`, and is drawn with
    /// [`draw_mesh_tasks`](crate::Pass::draw_mesh_tasks).
    pub fn mesh<'a>(
        mesh: &Shader,
        fragment: impl Into<Option<&'a Shader>>,
        targets: Targets,
    ) -> Self {
        Self {
            vertex_source: (mesh.clone(), ShaderStage::Mesh),
            ..Self::new(mesh, fragment, targets)
        }
    }

    /// Adds a task shader, which launches the mesh shader. It needs the feature `task_shader`.
    pub fn task(self, task: &Shader) -> Self {
        Self { task: Some(task.clone()), ..self }
    }

    /// Adds a vertex buffer, at the next slot.
    pub fn vertices(mut self, layout: VertexLayout) -> Self {
        self.vertices.push(layout);
        self
    }

    /// Draws patches of this many control points through two tessellation shaders. It needs the
    /// feature `tessellation`.
    pub fn tessellation(self, control: &Shader, evaluation: &Shader, patch_size: u32) -> Self {
        let tessellation = Some([control.clone(), evaluation.clone()]);
        Self { tessellation, patch_size, topology: Topology::PATCH_LIST, ..self }
    }

    /// Adds a geometry shader. It needs the feature `geometry_shader`.
    pub fn geometry(self, geometry: &Shader) -> Self {
        Self { geometry: Some(geometry.clone()), ..self }
    }

    /// Draws points, lines or triangles, as lists or strips, with or without adjacency.
    pub fn topology(self, topology: vk::PrimitiveTopology) -> Self {
        Self { topology, ..self }
    }

    /// Leaves out triangles that face this way.
    pub fn cull(self, cull: vk::CullModeFlags) -> Self {
        Self { cull, ..self }
    }

    /// The winding of a triangle that faces the front: counter-clockwise by default.
    pub fn front_face(self, front_face: vk::FrontFace) -> Self {
        Self { front_face, ..self }
    }

    /// Draws only the edges of triangles.
    pub fn wireframe(self) -> Self {
        Self { wireframe: true, ..self }
    }

    /// Tests depth and writes it, if the targets have any.
    pub fn depth(self, compare: vk::CompareOp) -> Self {
        Self { depth: Some((compare, true)), ..self }
    }

    /// Tests depth without writing it, if the targets have any.
    pub fn depth_test(self, compare: vk::CompareOp) -> Self {
        Self { depth: Some((compare, false)), ..self }
    }

    /// Shifts the depth of triangles.
    pub fn depth_bias(self, constant: f32, slope: f32) -> Self {
        Self { depth_bias: DepthBias::Fixed([constant, slope]), ..self }
    }

    /// Shifts the depth of triangles as [the pass says](crate::Pass::depth_bias).
    pub fn dynamic_depth_bias(self) -> Self {
        Self { depth_bias: DepthBias::Dynamic, ..self }
    }

    /// Tests and writes stencil, if the targets have any. The reference comes from the pass.
    pub fn stencil(self, front: vk::StencilOpState, back: vk::StencilOpState) -> Self {
        // A portability device may refuse references that differ, even where they are ignored.
        Self { stencil: Some([front.reference(0), back.reference(0)]), ..self }
    }

    /// Blends into every colour attachment in this way.
    pub fn blend(mut self, blend: Blend) -> Self {
        self.blends.fill(blend);
        self
    }

    /// Blends into each colour attachment in its own way.
    pub fn blends(self, blends: &[Blend]) -> Self {
        Self { blends: blends.to_vec(), ..self }
    }

    /// Turns the alpha of the first output into sample coverage.
    pub fn alpha_to_coverage(self) -> Self {
        Self { alpha_to_coverage: true, ..self }
    }

    /// Sets a specialization constant of all its shaders: a `bool`, or a number of the shader's type.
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
    /// [push](crate::Pass::push), and takes no [`BindingSet`](crate::BindingSet).
    pub fn push_set(mut self, set: u32) -> Self {
        self.setup.push_set = Some(set);
        self
    }

    /// Makes it for a host's classic render pass, to be recorded through [`Pipeline::raw`].
    ///
    /// # Safety
    /// The subpass must match the targets, and the render pass must be alive and of the same
    /// device whenever a pipeline is created from this description.
    pub unsafe fn render_pass(self, render_pass: vk::RenderPass, subpass: u32) -> Self {
        Self { render_pass: (render_pass, subpass), ..self }
    }

    fn check(&self, context: &Context, object: &dyn fmt::Display) -> Result<()> {
        self.targets.check(context, object)?;
        self.check_vertex_source(object)?;
        let stencils = self.stencil.iter().flatten();
        let operations = stencils.flat_map(|s| {
            [
                s.fail_op.as_raw(),
                s.pass_op.as_raw(),
                s.depth_fail_op.as_raw(),
                s.compare_op.as_raw(),
            ]
        });
        require!(
            vk::CullModeFlags::FRONT_AND_BACK.contains(self.cull)
                && (0..2).contains(&self.front_face.as_raw())
                && operations
                    .chain(self.depth.map(|(op, _)| op.as_raw()))
                    .all(|op| (0..8).contains(&op))
                && self.blends.iter().all(Blend::is_core),
            object,
            ("its culling, tests or blending have a value that Kelson does not support"),
            "use the values of Vulkan 1.0, without dual-source factors",
        );
        require!(
            self.blends.len() == self.targets.color_formats().len(),
            object,
            ("it has {} blends for {:?}", self.blends.len(), self.targets),
            "give one for each colour attachment",
        );
        let alike =
            self.blends.windows(2).all(|pair| format!("{:?}", pair[0]) == format!("{:?}", pair[1]));
        require_support!(
            (context.features.wireframe || !self.wireframe)
                && (context.features.independent_blend || alike),
            object,
            ("it needs wireframes or independent blending, which this device lacks"),
            "check `Device::features`",
        );
        for (blend, &format) in self.blends.iter().zip(self.targets.color_formats()) {
            require_support!(
                context.adapter.portability.constant_alpha
                    || !blend.scales_colour_by_constant_alpha(),
                object,
                ("this portability device has no blending of colour by the constant's alpha"),
                "use `CONSTANT_COLOR`, with the value in every component",
            );
            let can = context.format_features(format).optimal_tiling_features;
            require_support!(
                blend.0.blend_enable == vk::FALSE
                    || can.contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND),
                object,
                ("this device cannot blend {format:?}"),
                "use `Blend::REPLACE`, or another format",
            );
        }
        Ok(())
    }

    fn check_vertex_source(&self, object: &dyn fmt::Display) -> Result<()> {
        let meshes = self.vertex_source.1 == ShaderStage::Mesh;
        require!(
            meshes || self.task.is_none(),
            object,
            ("it has a task shader, and no mesh shader to launch"),
            "start from `GraphicsDesc::mesh`",
        );
        for (has, what) in [
            (!self.vertices.is_empty(), "a vertex buffer"),
            (self.tessellation.is_some(), "tessellation"),
            (self.geometry.is_some(), "a geometry shader"),
            (self.topology != Topology::TRIANGLE_LIST, "a topology"),
        ] {
            require!(
                !(meshes && has),
                object,
                ("it has both a mesh shader and {what}"),
                "leave that out: a mesh shader reads its own vertices, and declares its primitives",
            );
        }
        Ok(())
    }

    /// An attachment that the fragment shader gives no value is left as it is, where Vulkan would
    /// fill it with undefined ones.
    fn attachments(
        &self,
        context: &Context,
        object: &dyn fmt::Display,
        stages: &[Stage<'_>],
    ) -> Result<Vec<vk::PipelineColorBlendAttachmentState>> {
        let alpha = vk::ColorComponentFlags::A.as_raw();
        require!(
            !self.alpha_to_coverage || linkage::written_channels(stages, 0) & alpha != 0,
            object,
            ("it turns alpha into coverage, and no fragment shader writes alpha at location 0"),
            "write four components there",
        );
        let mut states = Vec::from_iter(self.blends.iter().map(|blend| blend.0));
        let unwritten = |index: &usize| linkage::written_channels(stages, *index as u32) == 0;
        let unwritten = Vec::from_iter((0..states.len()).filter(unwritten));
        require_support!(
            context.features.independent_blend || [0, states.len()].contains(&unwritten.len()),
            object,
            ("it writes no colour at locations {unwritten:?}, which needs independent blending"),
            "check `Device::features`, or write every attachment",
        );
        for index in unwritten {
            states[index].color_write_mask = vk::ColorComponentFlags::empty();
        }
        Ok(states)
    }

    fn rasterization(&self) -> vk::PipelineRasterizationStateCreateInfo<'static> {
        let [constant, slope] = match self.depth_bias {
            DepthBias::Fixed(bias) => bias,
            DepthBias::Off | DepthBias::Dynamic => [0.0; 2],
        };
        vk::PipelineRasterizationStateCreateInfo::default()
            .polygon_mode(if self.wireframe {
                vk::PolygonMode::LINE
            } else {
                vk::PolygonMode::FILL
            })
            .cull_mode(self.cull)
            .front_face(self.front_face)
            .depth_bias_enable(self.depth_bias != DepthBias::Off)
            .depth_bias_constant_factor(constant)
            .depth_bias_slope_factor(slope)
            .line_width(1.0)
    }

    fn depth_stencil(&self) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
        let depth = self.depth.filter(|_| self.targets.has(Aspects::DEPTH));
        let stencil = self.stencil.filter(|_| self.targets.has(Aspects::STENCIL));
        let (compare, write) = depth.unwrap_or_default();
        let [front, back] = stencil.unwrap_or_default();
        vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(depth.is_some())
            .depth_write_enable(write)
            .depth_compare_op(compare)
            .stencil_test_enable(stencil.is_some())
            .front(front)
            .back(back)
    }
}

impl Device {
    /// Compiles a graphics pipeline. That takes a while, and any thread may do it.
    ///
    /// # Errors
    /// If the shaders disagree with each other or with the vertex layouts, or the description asks
    /// for more than the device has.
    pub fn create_graphics_pipeline(&self, name: &str, desc: &GraphicsDesc) -> Result<Pipeline> {
        let context = self.context();
        let object = format_args!("pipeline {name:?}");
        let targets = &desc.targets;
        desc.check(context, &object)?;
        let tessellation = desc.tessellation.as_ref();
        let shaders = [
            (desc.task.as_ref(), ShaderStage::Task),
            (Some(&desc.vertex_source.0), desc.vertex_source.1),
            (tessellation.map(|both| &both[0]), ShaderStage::TessellationControl),
            (tessellation.map(|both| &both[1]), ShaderStage::TessellationEvaluation),
            (desc.geometry.as_ref(), ShaderStage::Geometry),
            (desc.fragment.as_ref(), ShaderStage::Fragment),
        ];
        let stage = |(shader, kind): (Option<_>, _)| {
            Some(Stage::new(context, &object, shader?, kind, &desc.setup))
        };
        let stages = shaders.into_iter().filter_map(stage).collect::<Result<Vec<_>>>()?;
        let GraphicsDesc { topology, patch_size, .. } = *desc;
        let early =
            PreRasterization { context, object: &object, stages: &stages, topology, patch_size };
        linkage::check(&object, &stages, early.check(targets)?, targets)?;
        let layout = Layout::new(context, &object, &stages, &desc.setup)?;

        let input = VertexInput::new(context, &object, &desc.vertices, &stages[0])?;
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&input.bindings)
            .vertex_attribute_descriptions(&input.attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let patches =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(patch_size);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let (rasterization, depth_stencil) = (desc.rasterization(), desc.depth_stencil());
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(targets.sample_count()))
            .alpha_to_coverage_enable(desc.alpha_to_coverage);
        let blends = desc.attachments(context, &object, &stages)?;
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut states = vec![vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        states.extend(targets.has(Aspects::STENCIL).then_some(vk::DynamicState::STENCIL_REFERENCE));
        let taken = DynamicStates {
            blend_constants: desc.blends.iter().any(Blend::uses_constants),
            depth_bias: desc.depth_bias == DepthBias::Dynamic,
        };
        states.extend(taken.blend_constants.then_some(vk::DynamicState::BLEND_CONSTANTS));
        states.extend(taken.depth_bias.then_some(vk::DynamicState::DEPTH_BIAS));
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(targets.views())
            .color_attachment_formats(targets.color_formats())
            .depth_attachment_format(targets.format_of(Aspects::DEPTH))
            .stencil_attachment_format(targets.format_of(Aspects::STENCIL));

        let raw = stages::build::<vk::Pipeline>(context, &object, &stages, |stages| {
            let mut info = vk::GraphicsPipelineCreateInfo::default()
                .stages(stages)
                .viewport_state(&viewport)
                .rasterization_state(&rasterization)
                .multisample_state(&multisample)
                .depth_stencil_state(&depth_stencil)
                .color_blend_state(&blend)
                .dynamic_state(&dynamic)
                .layout(layout.raw)
                .render_pass(desc.render_pass.0)
                .subpass(desc.render_pass.1)
                .push_next(&mut rendering);
            if desc.vertex_source.1 == ShaderStage::Vertex {
                info = info.vertex_input_state(&vertices).input_assembly_state(&assembly);
            }
            if tessellation.is_some() {
                info = info.tessellation_state(&patches);
            }
            // SAFETY: the description was checked, and the layout reflected from the shaders.
            unsafe { context.raw.create_graphics_pipelines(context.pipeline_cache, &[info], None) }
        })?;

        let mut object =
            PipelineObject::new(name, PipelineKind::Graphics, raw.raw, Box::new(raw), layout);
        input
            .attributes
            .iter()
            .for_each(|attribute| object.inputs |= Inputs::vertices(attribute.binding));
        object.targets = Some(*targets);
        object.for_render_pass = desc.render_pass.0 != vk::RenderPass::null();
        object.dynamic = taken;
        if depth_stencil.depth_write_enable == vk::TRUE {
            object.writes |= Aspects::DEPTH;
        }
        if depth_stencil.front.write_mask | depth_stencil.back.write_mask != 0 {
            object.writes |= Aspects::STENCIL;
        }
        Ok(Pipeline::new(object))
    }
}

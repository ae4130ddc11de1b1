//! The pipelines of `shaders/`, and descriptors for them.

use std::io::Cursor;

use ash::vk::{self, DescriptorType as Type};

use crate::rig::*;

pub(crate) const TEXTURES: u32 = 0;
pub(crate) const UNIFORMS: u32 = 1;
pub(crate) const COUNTER: u32 = 2;
pub(crate) const RESULT: u32 = 3;
pub(crate) const UNUSED: u32 = 4;
pub(crate) const TEXELS: u32 = 5;
pub(crate) const CANVAS: u32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Plain,
    /// `UNIFORMS` and `COUNTER` have dynamic offsets.
    Dynamic,
    Pushed,
    /// `TEXTURES` has these flags, and `COUNTER` may be updated after it is bound.
    Indexed(vk::DescriptorBindingFlags),
}

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) set: vk::DescriptorSetLayout,
    pub(crate) raw: vk::PipelineLayout,
    pub(crate) types: [Type; 7],
    after_bind: bool,
}

/// What goes into each binding.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Descriptors {
    pub(crate) textures: [vk::DescriptorImageInfo; 2],
    /// Indexed by binding; the first is not used.
    pub(crate) buffers: [vk::DescriptorBufferInfo; 5],
    pub(crate) texels: [vk::BufferView; 1],
    pub(crate) canvas: [vk::DescriptorImageInfo; 1],
}

impl Descriptors {
    /// Fresh resources that graphics may use.
    pub(crate) fn new(rig: &Rig) -> Self {
        let image = vk::DescriptorImageInfo {
            sampler: rig.own(
                unsafe { rig.create_sampler(&Default::default(), None) },
                ash::Device::destroy_sampler,
            ),
            image_view: rig.view(rig.ready_image(&image_info(RGBA)), RGBA, at(0, 0)),
            image_layout: GENERAL,
        };
        let buffers = [(); 5].map(|()| vk::DescriptorBufferInfo {
            buffer: rig.buffer().raw,
            offset: 0,
            range: 16,
        });
        Self {
            textures: [image; 2],
            buffers,
            texels: [rig.texel_view(rig.buffer().raw)],
            canvas: [image],
        }
    }

    /// With bytes 256..272 of a buffer in one binding.
    pub(crate) fn with_buffer(mut self, binding: u32, buffer: vk::Buffer) -> Self {
        self.buffers[binding as usize] =
            vk::DescriptorBufferInfo { buffer, offset: 256, range: 16 };
        self
    }

    pub(crate) fn writes(
        &self,
        layout: Layout,
        set: vk::DescriptorSet,
    ) -> [vk::WriteDescriptorSet<'_>; 7] {
        std::array::from_fn(|index| {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(index as u32)
                .descriptor_type(layout.types[index]);
            match index as u32 {
                TEXTURES => write.image_info(&self.textures),
                TEXELS => write.texel_buffer_view(&self.texels),
                CANVAS => write.image_info(&self.canvas),
                _ => write.buffer_info(&self.buffers[index..=index]),
            }
        })
    }
}

impl Rig {
    /// A view of bytes 256..288.
    pub(crate) fn texel_view(&self, buffer: vk::Buffer) -> vk::BufferView {
        let info =
            vk::BufferViewCreateInfo::default().buffer(buffer).format(RGBA).offset(256).range(32);
        self.own(unsafe { self.create_buffer_view(&info, None) }, ash::Device::destroy_buffer_view)
    }

    pub(crate) fn layout(&self, kind: Kind) -> Layout {
        use vk::DescriptorSetLayoutCreateFlags as Flags;
        let mut types = [
            Type::COMBINED_IMAGE_SAMPLER,
            Type::UNIFORM_BUFFER,
            Type::STORAGE_BUFFER,
            Type::STORAGE_BUFFER,
            Type::STORAGE_BUFFER,
            Type::UNIFORM_TEXEL_BUFFER,
            Type::STORAGE_IMAGE,
        ];
        let mut binding_flags = [vk::DescriptorBindingFlags::empty(); 7];
        let mut flags = Flags::empty();
        match kind {
            Kind::Plain => {}
            Kind::Dynamic => {
                types[UNIFORMS as usize] = Type::UNIFORM_BUFFER_DYNAMIC;
                types[COUNTER as usize] = Type::STORAGE_BUFFER_DYNAMIC;
            }
            Kind::Pushed => flags = Flags::PUSH_DESCRIPTOR_KHR,
            Kind::Indexed(textures) => {
                flags = Flags::UPDATE_AFTER_BIND_POOL;
                binding_flags[TEXTURES as usize] = textures;
                binding_flags[COUNTER as usize] = vk::DescriptorBindingFlags::UPDATE_AFTER_BIND;
            }
        }
        let bindings: [_; 7] = std::array::from_fn(|index| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index as u32)
                .descriptor_type(types[index])
                .descriptor_count(if index as u32 == TEXTURES { 2 } else { 1 })
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        let mut more =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&binding_flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(flags)
            .bindings(&bindings)
            .push_next(&mut more);
        unsafe {
            let sets = [self.own(
                self.create_descriptor_set_layout(&info, None),
                ash::Device::destroy_descriptor_set_layout,
            )];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let raw = self.own(
                self.create_pipeline_layout(&info, None),
                ash::Device::destroy_pipeline_layout,
            );
            Layout { set: sets[0], raw, types, after_bind: matches!(kind, Kind::Indexed(_)) }
        }
    }

    pub(crate) fn set(&self, layout: Layout, descriptors: &Descriptors) -> vk::DescriptorSet {
        let sizes = layout.types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 4 });
        let mut info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        if layout.after_bind {
            info.flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        }
        let layouts = [layout.set];
        unsafe {
            let pool = self.own(
                self.create_descriptor_pool(&info, None),
                ash::Device::destroy_descriptor_pool,
            );
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            let set = self.allocate_descriptor_sets(&info).unwrap()[0];
            self.update_descriptor_sets(&descriptors.writes(layout, set), &[]);
            set
        }
    }

    pub(crate) fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        code: &[u8],
    ) -> vk::PipelineShaderStageCreateInfo<'static> {
        let words = ash::util::read_spv(&mut Cursor::new(code)).unwrap();
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        let module = self.own(
            unsafe { self.create_shader_module(&info, None) },
            ash::Device::destroy_shader_module,
        );
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
    }

    pub(crate) fn compute_pipeline(&self, layout: Layout) -> vk::Pipeline {
        let stage =
            self.stage(vk::ShaderStageFlags::COMPUTE, include_bytes!("shaders/bindings.comp.spv"));
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.raw);
        let made = unsafe { self.create_compute_pipelines(Default::default(), &[info], None) };
        self.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }

    /// Binding 0 is by vertex and binding 1 by instance. Both have bytes 8..24 of a stride of 32.
    pub(crate) fn graphics_pipeline(
        &self,
        layout: Layout,
        dynamic: &[vk::DynamicState],
    ) -> vk::Pipeline {
        let stages =
            [self.stage(vk::ShaderStageFlags::VERTEX, include_bytes!("shaders/points.vert.spv"))];
        let bindings = [(0, vk::VertexInputRate::VERTEX), (1, vk::VertexInputRate::INSTANCE)].map(
            |(binding, input_rate)| vk::VertexInputBindingDescription {
                binding,
                stride: 32,
                input_rate,
            },
        );
        let format = vk::Format::R32G32B32A32_SFLOAT;
        let attributes = [0, 1].map(|binding| vk::VertexInputAttributeDescription {
            location: binding,
            binding,
            format,
            offset: 8,
        });
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default();
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(true)
            .line_width(1.0);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(dynamic);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .rasterization_state(&raster)
            .dynamic_state(&dynamic)
            .layout(layout.raw);
        let made = unsafe { self.create_graphics_pipelines(Default::default(), &[info], None) };
        self.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }
}

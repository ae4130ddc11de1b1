//! The pipeline of `shaders/tables.comp`, with a set whose elements the layer is told of.

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Type};
use kelson_strict_layer::Config;

use crate::rig::*;

pub(crate) const TEXTURES: u32 = 0;
pub(crate) const INPUTS: u32 = 1;
pub(crate) const OUTPUTS: u32 = 2;
pub(crate) const SAMPLERS: u32 = 3;
pub(crate) const IMAGES: u32 = 4;

const EVERY_STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;
const TYPES: [Type; 5] = [
    Type::COMBINED_IMAGE_SAMPLER,
    Type::STORAGE_BUFFER,
    Type::STORAGE_BUFFER,
    Type::SAMPLER,
    Type::SAMPLED_IMAGE,
];

pub(crate) fn following_tables() -> Config {
    three_families().table_indices(1)
}

impl Rig {
    pub(crate) fn for_tables(config: Config) -> Self {
        let rig = Self::new(config.clone());
        if rig.has_descriptor_indexing {
            return rig;
        }
        // Lavapipe 22.3 ignores the flags, which the layer still sees. Validation would refuse them.
        rig.finish();
        Self::unvalidated(config)
    }

    pub(crate) fn sampler(&self) -> vk::Sampler {
        let made = unsafe { self.create_sampler(&Default::default(), None) };
        self.own(made, ash::Device::destroy_sampler)
    }
}

pub(crate) struct Table<'a> {
    rig: &'a Rig,
    pub(crate) layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    set: vk::DescriptorSet,
}

impl<'a> Table<'a> {
    /// With no element written.
    pub(crate) fn empty(rig: &'a Rig) -> Self {
        let compute = vk::ShaderStageFlags::COMPUTE;
        let bindings: [_; 5] = std::array::from_fn(|index| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index as u32)
                .descriptor_type(TYPES[index])
                .descriptor_count(2)
                .stage_flags(EVERY_STAGE)
        });
        let flags = [Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND; 5];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        unsafe {
            let made = rig.create_descriptor_set_layout(&info, None);
            let sets = [rig.own(made, ash::Device::destroy_descriptor_set_layout)];
            let constants =
                [vk::PushConstantRange { stage_flags: EVERY_STAGE, offset: 0, size: 24 }];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&constants);
            let made = rig.create_pipeline_layout(&info, None);
            let layout = rig.own(made, ash::Device::destroy_pipeline_layout);

            let stage = rig.stage(compute, include_bytes!("shaders/tables.comp.spv"));
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let made = rig.create_compute_pipelines(Default::default(), &[info], None);
            let pipeline = rig.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline);

            let sizes = TYPES.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 4 });
            let info = vk::DescriptorPoolCreateInfo::default()
                .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
                .max_sets(1)
                .pool_sizes(&sizes);
            let made = rig.create_descriptor_pool(&info, None);
            let pool = rig.own(made, ash::Device::destroy_descriptor_pool);
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets);
            Self { rig, layout, pipeline, set: rig.allocate_descriptor_sets(&info).unwrap()[0] }
        }
    }

    /// Every element is one that graphics may use.
    pub(crate) fn new(rig: &'a Rig) -> Self {
        let table = Self::empty(rig);
        let view = rig.view(rig.ready_image(&image_info(RGBA)), RGBA, at(0, 0));
        let buffer = rig.buffer().raw;
        for element in 0..2 {
            for binding in [TEXTURES, SAMPLERS, IMAGES] {
                table.put_image((binding, element), view, GENERAL, rig.sampler());
            }
            for binding in [INPUTS, OUTPUTS] {
                table.put_buffer((binding, element), buffer);
            }
        }
        table
    }

    fn write(&self, (binding, element): (u32, u32), write: vk::WriteDescriptorSet) {
        let write = write
            .dst_set(self.set)
            .dst_binding(binding)
            .dst_array_element(element)
            .descriptor_type(TYPES[binding as usize]);
        unsafe { self.rig.update_descriptor_sets(&[write], &[]) }
    }

    pub(crate) fn put_image(
        &self,
        slot: (u32, u32),
        image_view: vk::ImageView,
        image_layout: vk::ImageLayout,
        sampler: vk::Sampler,
    ) {
        let info = [vk::DescriptorImageInfo { sampler, image_view, image_layout }];
        self.write(slot, vk::WriteDescriptorSet::default().image_info(&info));
    }

    /// Makes a part of an image element 1 of `TEXTURES`.
    pub(crate) fn put_texture(
        &self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        layout: vk::ImageLayout,
    ) {
        let view = self.rig.view(image, RGBA, range);
        self.put_image((TEXTURES, 1), view, layout, self.rig.sampler());
    }

    /// Bytes 256..272.
    pub(crate) fn put_buffer(&self, slot: (u32, u32), buffer: vk::Buffer) {
        let info = [vk::DescriptorBufferInfo { buffer, offset: 256, range: 16 }];
        self.write(slot, vk::WriteDescriptorSet::default().buffer_info(&info));
    }

    /// A dispatch that uses element 1 of one binding, and nothing else.
    pub(crate) fn uses(&self, cmd: vk::CommandBuffer, binding: u32) {
        self.bind(cmd, vk::PipelineBindPoint::COMPUTE, self.pipeline, binding);
        unsafe { self.rig.cmd_dispatch(cmd, 1, 1, 1) }
    }

    /// Binds a pipeline of its layout, for commands that use the same.
    pub(crate) fn bind(
        &self,
        cmd: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
        binding: u32,
    ) {
        let Self { rig, layout, set, .. } = *self;
        let stage = EVERY_STAGE;
        let mut words = [Config::NO_ELEMENT; 6];
        words[0] = 0;
        unsafe {
            rig.cmd_bind_pipeline(cmd, point, pipeline);
            rig.cmd_bind_descriptor_sets(cmd, point, layout, 0, &[set], &[]);
            rig.cmd_push_constants(
                cmd,
                layout,
                stage,
                0,
                words.map(u32::to_ne_bytes).as_flattened(),
            );
            rig.cmd_push_constants(cmd, layout, stage, 4 + 4 * binding, &1u32.to_ne_bytes());
        }
    }
}

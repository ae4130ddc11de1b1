//! Ownership through descriptors.

use std::mem::offset_of;

use ash::vk;

use crate::pipelines::*;
use crate::rig::*;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

struct Program<'a> {
    rig: &'a Rig,
    layout: Layout,
    pipeline: vk::Pipeline,
    fine: Descriptors,
}

impl<'a> Program<'a> {
    fn new(rig: &'a Rig, kind: Kind) -> Self {
        let layout = rig.layout(kind);
        Self { rig, layout, pipeline: rig.compute_pipeline(layout), fine: Descriptors::new(rig) }
    }

    fn dispatch(&self, cmd: vk::CommandBuffer) {
        unsafe {
            self.rig.cmd_bind_pipeline(cmd, COMPUTE, self.pipeline);
            self.rig.cmd_dispatch(cmd, 1, 1, 1);
        }
    }

    fn bind(&self, cmd: vk::CommandBuffer, set: vk::DescriptorSet, offsets: &[u32]) {
        unsafe {
            self.rig.cmd_bind_descriptor_sets(cmd, COMPUTE, self.layout.raw, 0, &[set], offsets)
        }
    }

    fn run(&self, cmd: vk::CommandBuffer, descriptors: &Descriptors, offsets: &[u32]) {
        self.bind(cmd, self.rig.set(self.layout, descriptors), offsets);
        self.dispatch(cmd);
    }

    fn with_second_texture(&self, image: vk::Image) -> Descriptors {
        let mut descriptors = self.fine;
        descriptors.textures[1].image_view = self.rig.view(image, RGBA, at(1, 2).level_count(2));
        descriptors
    }

    /// A template that writes `TEXTURES` from a `Descriptors`.
    fn template(&self, kind: vk::DescriptorUpdateTemplateType) -> vk::DescriptorUpdateTemplate {
        let entries = [vk::DescriptorUpdateTemplateEntry::default()
            .descriptor_count(2)
            .descriptor_type(self.layout.types[0])
            .offset(offset_of!(Descriptors, textures))
            .stride(size_of::<vk::DescriptorImageInfo>())];
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .template_type(kind)
            .descriptor_set_layout(self.layout.set)
            .pipeline_bind_point(COMPUTE)
            .pipeline_layout(self.layout.raw);
        let made = unsafe { self.rig.create_descriptor_update_template(&info, None) };
        self.rig.own(made, ash::Device::destroy_descriptor_update_template)
    }

    fn needs_second_texture(&self, command: impl Fn(vk::CommandBuffer, &Descriptors)) {
        self.rig.needs_image(&image_info(RGBA), at(1, 2).level_count(2), |cmd, image| {
            command(cmd, &self.with_second_texture(image));
        });
    }
}

#[test]
fn ownership_follows_each_type_of_descriptor() {
    let rig = Rig::new(three_families());
    let program = Program::new(&rig, Kind::Plain);
    let fine = program.fine;
    program.needs_second_texture(|cmd, descriptors| program.run(cmd, descriptors, &[]));
    for binding in [UNIFORMS, COUNTER] {
        rig.needs_bytes(256..272, |cmd, buffer| {
            program.run(cmd, &fine.with_buffer(binding, buffer), &[])
        });
    }
    rig.needs_bytes(256..288, |cmd, buffer| {
        program.run(cmd, &Descriptors { texels: [rig.texel_view(buffer)], ..fine }, &[]);
    });
    rig.needs_image(&image_info(RGBA), at(2, 1), |cmd, image| {
        let canvas = [fine.canvas[0].image_view(rig.view(image, RGBA, at(2, 1)))];
        program.run(cmd, &Descriptors { canvas, ..fine }, &[]);
    });
    rig.finish();
}

#[test]
fn ownership_is_taken_by_a_shader_that_only_writes_and_not_needed_for_what_none_uses() {
    let rig = Rig::new(three_families());
    let program = Program::new(&rig, Kind::Plain);
    rig.takes_bytes(256..272, |cmd, buffer| {
        program.run(cmd, &program.fine.with_buffer(RESULT, buffer), &[])
    });
    let foreign = rig.foreign_buffer(0..0).raw;
    rig.run(rig.graphics(), |cmd| {
        program.bind(
            cmd,
            rig.set(program.layout, &program.fine.with_buffer(UNIFORMS, foreign)),
            &[],
        );
        program.run(cmd, &program.fine.with_buffer(UNUSED, foreign), &[]);
    });
    rig.finish();
}

#[test]
fn ownership_follows_dynamic_offsets() {
    let rig = Rig::new(three_families());
    let program = Program::new(&rig, Kind::Dynamic);
    for (binding, start) in [(UNIFORMS, 256 + 512), (COUNTER, 256 + 1024)] {
        rig.needs_bytes(start..start + 16, |cmd, buffer| {
            program.run(cmd, &program.fine.with_buffer(binding, buffer), &[512, 1024]);
        });
    }
    if rig.has_newer_forms {
        let newer = ash::khr::maintenance6::Device::new(&rig.instance, &rig);
        rig.needs_bytes(768..784, |cmd, buffer| {
            let sets = [rig.set(program.layout, &program.fine.with_buffer(UNIFORMS, buffer))];
            let info = vk::BindDescriptorSetsInfoKHR::default()
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
                .layout(program.layout.raw)
                .descriptor_sets(&sets)
                .dynamic_offsets(&[512, 0]);
            unsafe { (newer.fp().cmd_bind_descriptor_sets2_khr)(cmd, &info) };
            program.dispatch(cmd);
        });
    }
    rig.finish();
}

#[test]
fn ownership_follows_copied_descriptors_templates_and_writes_that_run_over() {
    let rig = Rig::new(three_families());
    let program = Program::new(&rig, Kind::Plain);
    let changed = |cmd, change: &dyn Fn(vk::DescriptorSet)| {
        let set = rig.set(program.layout, &program.fine);
        change(set);
        program.bind(cmd, set, &[]);
        program.dispatch(cmd);
    };
    program.needs_second_texture(|cmd, descriptors| {
        let from = rig.set(program.layout, descriptors);
        let copy =
            vk::CopyDescriptorSet::default().src_set(from).src_array_element(1).descriptor_count(1);
        changed(cmd, &|set| unsafe { rig.update_descriptor_sets(&[], &[copy.dst_set(set)]) });
    });
    let template = program.template(vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET);
    program.needs_second_texture(|cmd, descriptors| {
        let data = std::ptr::from_ref(descriptors).cast();
        changed(cmd, &|set| unsafe {
            rig.update_descriptor_set_with_template(set, template, data)
        });
    });
    rig.takes_bytes(256..272, |cmd, buffer| {
        let descriptors = program.fine.with_buffer(RESULT, buffer);
        changed(cmd, &|set| {
            let write = descriptors.writes(program.layout, set)[COUNTER as usize];
            unsafe {
                rig.update_descriptor_sets(&[write.buffer_info(&descriptors.buffers[2..4])], &[])
            };
        });
    });
    rig.finish();
}

#[test]
fn ownership_follows_push_descriptors() {
    let rig = Rig::new(three_families());
    let program = Program::new(&rig, Kind::Pushed);
    let layout = program.layout;
    let pusher = ash::khr::push_descriptor::Device::new(&rig.instance, &rig);
    let push = |cmd, descriptors: &Descriptors, bindings: std::ops::Range<usize>| unsafe {
        let writes = descriptors.writes(layout, vk::DescriptorSet::null());
        pusher.cmd_push_descriptor_set(cmd, COMPUTE, layout.raw, 0, &writes[bindings]);
    };
    // What was pushed stays through a push of other bindings, and a later push does not undo it.
    program.needs_second_texture(|cmd, descriptors| {
        push(cmd, descriptors, 0..1);
        push(cmd, &program.fine, 1..7);
        program.dispatch(cmd);
        push(cmd, &program.fine, 0..7);
    });
    let template = program.template(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR);
    program.needs_second_texture(|cmd, descriptors| {
        push(cmd, &program.fine, 0..7);
        let data = std::ptr::from_ref(descriptors).cast();
        unsafe { pusher.cmd_push_descriptor_set_with_template(cmd, template, layout.raw, 0, data) };
        program.dispatch(cmd);
    });
    if rig.has_newer_forms {
        let newer = ash::khr::maintenance6::Device::new(&rig.instance, &rig);
        program.needs_second_texture(|cmd, descriptors| {
            let writes = descriptors.writes(layout, vk::DescriptorSet::null());
            let info = vk::PushDescriptorSetInfoKHR::default()
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
                .layout(layout.raw)
                .descriptor_writes(&writes);
            unsafe { (newer.fp().cmd_push_descriptor_set2_khr)(cmd, &info) };
            program.dispatch(cmd);
        });
        program.needs_second_texture(|cmd, descriptors| {
            push(cmd, &program.fine, 0..7);
            let mut info = vk::PushDescriptorSetWithTemplateInfoKHR::default()
                .descriptor_update_template(template)
                .layout(layout.raw);
            info.p_data = std::ptr::from_ref(descriptors).cast();
            unsafe { (newer.fp().cmd_push_descriptor_set_with_template2_khr)(cmd, &info) };
            program.dispatch(cmd);
        });
    }
    rig.finish();
}

#[test]
fn ownership_is_not_needed_for_tables_whose_use_is_unknown() {
    use vk::DescriptorBindingFlags as Flags;
    let rig = Rig::for_tables(three_families());
    for flags in [Flags::PARTIALLY_BOUND, Flags::UPDATE_AFTER_BIND] {
        let program = Program::new(&rig, Kind::Indexed(flags));
        let descriptors = program.with_second_texture(rig.foreign_image(&image_info(RGBA), None));
        rig.run(rig.graphics(), |cmd| program.run(cmd, &descriptors, &[]));
        rig.expect(&[]);

        // A single descriptor is followed, as it is at submit.
        rig.needs_bytes(256..272, |cmd, buffer| {
            let set = rig.set(program.layout, &program.fine);
            program.bind(cmd, set, &[]);
            program.dispatch(cmd);
            let late = program.fine.with_buffer(COUNTER, buffer);
            unsafe {
                rig.update_descriptor_sets(
                    &[late.writes(program.layout, set)[COUNTER as usize]],
                    &[],
                )
            };
        });
    }
    rig.finish();
}

#[test]
fn ownership_follows_indirect_dispatches() {
    let rig = Rig::new(three_families());
    let program = Program::new(&rig, Kind::Plain);
    rig.needs_bytes(64..76, |cmd, buffer| {
        program.run(cmd, &program.fine, &[]);
        unsafe { rig.cmd_dispatch_indirect(cmd, buffer, 64) };
    });
    rig.finish();
}

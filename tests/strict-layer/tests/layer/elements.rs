//! The element of a table that a command uses: its owner, its layout and its life.

use ash::vk::{self, ImageLayout as Layout};
use kelson_strict_layer::FindingKind::{ChangedInUse, InvalidDescriptor, WrongLayout};
use kelson_strict_layer::Queues;

use crate::rig::*;
use crate::table::*;

/// Validation would object to the mistakes that destroy something.
fn unvalidated() -> Rig {
    Rig::unvalidated(following_tables())
}

/// An element of each binding, with a way to destroy one object that it names.
fn doomed_elements(rig: &Rig, table: &Table, each: impl Fn(u32, &dyn Fn())) {
    unsafe {
        let info = vk::ImageViewCreateInfo::default()
            .image(rig.ready_image(&image_info(RGBA)))
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(RGBA)
            .subresource_range(at(0, 0));
        let lasting = rig.view(info.image, RGBA, at(0, 0));
        let info_of_buffer =
            vk::BufferCreateInfo::default().size(512).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = rig.create_buffer(&info_of_buffer, None).unwrap();
        rig.bind_buffer_memory(buffer, rig.buffer().memory, 0).unwrap();
        // From here on the driver is given nothing.
        let gate = rig.layer.close_gate(Queues::All);
        for binding in [TEXTURES, IMAGES] {
            let view = rig.create_image_view(&info, None).unwrap();
            table.put_image((binding, 1), view, GENERAL, rig.sampler());
            each(binding, &|| rig.destroy_image_view(view, None));
        }
        for binding in [TEXTURES, SAMPLERS] {
            let sampler = rig.create_sampler(&Default::default(), None).unwrap();
            table.put_image((binding, 1), lasting, GENERAL, sampler);
            each(binding, &|| rig.destroy_sampler(sampler, None));
        }
        table.put_buffer((INPUTS, 1), buffer);
        each(INPUTS, &|| rig.destroy_buffer(buffer, None));
        rig.layer.lose_device();
        drop(gate);
    }
}

#[test]
fn ownership_follows_the_named_element_of_a_table_and_no_other() {
    let rig = Rig::for_tables(following_tables());
    let table = Table::new(&rig);
    rig.needs_image(&image_info(RGBA), at(1, 2), |cmd, image| {
        table.put_texture(image, at(1, 2), GENERAL);
        table.uses(cmd, TEXTURES);
    });
    table.put_texture(rig.foreign_image(&image_info(RGBA), None), at(0, 0), GENERAL);
    for binding in [INPUTS, OUTPUTS] {
        table.put_buffer((binding, 0), rig.foreign_buffer(0..0).raw);
        rig.needs_bytes(256..272, |cmd, buffer| {
            table.put_buffer((binding, 1), buffer);
            table.uses(cmd, binding);
        });
    }
    rig.finish();
}

#[test]
fn an_element_must_have_been_written() {
    let rig = unvalidated();
    let table = Table::empty(&rig);
    table.put_buffer((INPUTS, 0), rig.buffer().raw);
    let gate = rig.layer.close_gate(Queues::All);
    for binding in [TEXTURES, INPUTS, OUTPUTS, SAMPLERS, IMAGES] {
        rig.submit(rig.graphics(), &[], |cmd| table.uses(cmd, binding));
        rig.expect(&[InvalidDescriptor]);
    }
    // It may be written after it is recorded, and while others are in use.
    for binding in [INPUTS, OUTPUTS] {
        rig.submit(rig.graphics(), &[], |cmd| {
            table.uses(cmd, binding);
            table.put_buffer((binding, 1), rig.buffer().raw);
        });
        table.put_buffer((binding, 0), rig.buffer().raw);
    }
    rig.layer.lose_device();
    drop(gate);
    rig.finish();
}

#[test]
fn an_element_must_not_name_a_destroyed_object() {
    let rig = unvalidated();
    let table = Table::empty(&rig);
    doomed_elements(&rig, &table, |binding, destroy| {
        let cmd = rig.record(rig.graphics(), |cmd| table.uses(cmd, binding));
        destroy();
        // This may get the handle that has just come free.
        rig.sampler();
        rig.expect(&[]);
        rig.try_submit(rig.graphics(), &[], cmd, (rig.timeline(), 1)).unwrap();
        rig.expect(&[InvalidDescriptor]);
    });
    rig.finish();
}

#[test]
fn what_an_element_names_must_outlive_the_work() {
    let rig = unvalidated();
    let table = Table::empty(&rig);
    doomed_elements(&rig, &table, |binding, destroy| {
        rig.submit(rig.graphics(), &[], |cmd| table.uses(cmd, binding));
        rig.expect(&[]);
        destroy();
        rig.expect(&[ChangedInUse]);
    });
    rig.finish();
}

#[test]
fn an_element_may_be_rewritten_only_once_the_host_has_seen_the_work_finish() {
    let rig = unvalidated();
    let table = Table::new(&rig);
    let other = rig.buffer().raw;
    for waits in [true, false] {
        let gate = (!waits).then(|| rig.layer.close_gate(Queues::All));
        let done = rig.submit(rig.graphics(), &[], |cmd| table.uses(cmd, INPUTS));
        if waits {
            rig.wait(done, 60 * SECOND).unwrap();
        }
        table.put_buffer((INPUTS, 1), other);
        rig.expect(if waits { &[] } else { &[ChangedInUse] });
        drop(gate);
    }
    rig.finish();
}

#[test]
fn an_image_must_be_in_the_layout_of_its_element() {
    let rig = Rig::for_tables(following_tables());
    let table = Table::new(&rig);
    let sampled = Layout::SHADER_READ_ONLY_OPTIMAL;
    let both = at(0, 0).level_count(2);
    for (changed, layout, findings) in [
        (both, sampled, &[][..]),
        (both, Layout::READ_ONLY_OPTIMAL, &[]),
        (both, Layout::TRANSFER_SRC_OPTIMAL, &[WrongLayout]),
        (at(0, 0), sampled, &[WrongLayout]),
    ] {
        let image = rig.ready_image(&image_info(RGBA));
        table.put_texture(image, both, sampled);
        rig.run(rig.graphics(), |cmd| {
            rig.image_barrier(cmd, transition(image, changed).new_layout(layout));
            table.uses(cmd, TEXTURES);
        });
        rig.expect(findings);
    }
    table.put_texture(rig.image_from(&image_info(RGBA)), both, GENERAL);
    rig.run(rig.graphics(), |cmd| table.uses(cmd, TEXTURES));
    rig.expect(&[WrongLayout]);
    rig.finish();
}

#[test]
fn the_limits_of_tables_can_be_lowered() {
    let images = |config| {
        let rig = Rig::unvalidated(config);
        let mut core = vk::PhysicalDeviceVulkan12Properties::default();
        let mut own = vk::PhysicalDeviceDescriptorIndexingProperties::default();
        let mut all =
            vk::PhysicalDeviceProperties2::default().push_next(&mut core).push_next(&mut own);
        unsafe { rig.instance.get_physical_device_properties2(rig.gpu, &mut all) };
        rig.finish();
        [
            core.max_per_stage_descriptor_update_after_bind_sampled_images,
            own.max_per_stage_descriptor_update_after_bind_sampled_images,
        ]
    };
    let real = images(three_families());
    assert_eq!(images(three_families().descriptor_limit(16)), real.map(|limit| limit.min(16)));
}

//! What a test can ask about the program.

use ash::vk::{self, ObjectType};
use kelson_strict_layer::{FindingKind, Layer, QueueId, Target};

use crate::rig::*;

#[test]
fn submits_are_listed_with_their_semaphores_commands_and_barriers() {
    let rig = Rig::new(three_families());
    let queues = [rig.transfer(), rig.graphics()];
    let buffer = rig.buffer();
    let image = rig.image_from(&image_info(RGBA));
    rig.name(image, "rock");
    let first = rig.submit(queues[0], &[], |cmd| unsafe {
        rig.fill(cmd, buffer, 0);
        let memory = [vk::MemoryBarrier2::default().src_stage_mask(vk::PipelineStageFlags2::CLEAR)];
        let images = [handover(image, at(1, 2), queues).old_layout(vk::ImageLayout::UNDEFINED)];
        rig.cmd_pipeline_barrier2(
            cmd,
            &vk::DependencyInfo::default().memory_barriers(&memory).image_memory_barriers(&images),
        );
    });
    rig.submit(queues[1], &[first], |_| ());

    let [release, waiter] = &rig.layer.take_submits()[..] else { panic!("not two submits") };
    assert_eq!(release.queue, QueueId { family: queues[0].family, index: 0 });
    assert_eq!(
        (&waiter.waits, waiter.waits[0].value, waiter.waits[0].stages),
        (&release.signals, Some(1), ALL)
    );
    let commands: Vec<_> = release.commands().map(|one| (one.name, one.barriers.len())).collect();
    assert_eq!(commands, [("vkCmdFillBuffer", 0), ("vkCmdPipelineBarrier2", 2)]);
    let [memory, moved] = release.barriers().collect::<Vec<_>>()[..] else { panic!("not two") };
    assert_eq!((memory.src_stages, memory.object()), (vk::PipelineStageFlags2::CLEAR, None));
    assert_eq!(moved.transfer, Some((queues[0].family, queues[1].family)));
    let Target::Image { image, range, new_layout, .. } = &moved.target else { panic!("no image") };
    assert!(image.is_named("rock"));
    assert_eq!((range.base_mip_level, range.base_array_layer, *new_layout), (1, 2, GENERAL));
    assert_eq!((rig.layer.transfers().releases, rig.layer.transfers().completed()), (1, 0));
    assert!(rig.layer.take_submits().is_empty());
    rig.finish();
}

#[test]
fn objects_are_counted_until_they_are_freed() {
    let rig = Rig::new(three_families());
    let layer = rig.layer.clone();
    rig.buffer();
    rig.fence();
    let kinds = |objects: Vec<kelson_strict_layer::Object>| {
        objects.iter().map(|one| one.kind).collect::<Vec<_>>()
    };
    assert_eq!(
        kinds(layer.live_objects()),
        [ObjectType::BUFFER, ObjectType::DEVICE_MEMORY, ObjectType::FENCE]
    );
    unsafe { rig.queue_wait_idle(rig.graphics().raw) }.unwrap();
    rig.finish();
    assert_eq!(
        kinds(layer.take_frees()),
        [ObjectType::FENCE, ObjectType::DEVICE_MEMORY, ObjectType::BUFFER]
    );
    assert_eq!((layer.calls("vkAllocateMemory"), layer.wait_idle_calls()), (1, 2));
}

#[test]
fn an_object_that_outlives_its_device_is_a_leak() {
    let rig = Rig::new(three_families());
    let layer = rig.layer.clone();
    rig.name(unsafe { rig.create_fence(&Default::default(), None) }.unwrap(), "forgotten");
    rig.close();
    let [leak] = &layer.findings()[..] else { panic!("not one finding") };
    assert!(leak.kind == FindingKind::Leak && leak.object.is_named("forgotten"));
}

#[test]
#[should_panic(expected = "UseWithoutOwnership")]
fn assert_clean_fails_on_a_finding() {
    let rig = Rig::new(three_families());
    let foreign = rig.foreign_buffer(0..0);
    let sink = rig.buffer();
    rig.run(rig.graphics(), |cmd| rig.copy(cmd, foreign, sink));
    rig.finish();
}

#[test]
#[should_panic(expected = "no instance enabled the strict layer")]
fn assert_clean_fails_if_the_layer_was_never_enabled() {
    Layer::new(three_families()).unwrap().assert_clean();
}

//! The families that are shown, and work on each of them.

use std::sync::Barrier;

use ash::vk;
use kelson_strict_layer::{Config, LAYERS, Layer, NAME, Topology};

use crate::rig::*;

/// At granularity (0,0,0), validation 1.3.239 and 1.4.341 refuse any copy between a buffer and an
/// array image: they take the number of layers for the depth.
fn one_layer() -> vk::ImageCreateInfo<'static> {
    image_info(RGBA).array_layers(1)
}

#[test]
fn ownership_moves_an_image_through_every_queue_of_every_topology() {
    for topology in Topology::EMULATED.iter().copied().chain([Topology::Native]) {
        let rig = Rig::new(Config::new(topology).require_semaphores(true));
        let usable =
            (0..).zip(&rig.families).filter(|(_, family)| family.queue_flags.as_raw() < 0x20);
        let queues: Vec<_> = usable
            .flat_map(|(family, one)| (0..one.queue_count.min(2)).map(move |index| (family, index)))
            .map(|(family, index)| rig.queue(family, index))
            .collect();
        let image = rig.image_from(&one_layer());
        let source = rig.buffer();
        let result = rig.buffer();
        let region = [vk::BufferImageCopy::default()
            .image_subresource(layers(at(0, 0)))
            .image_extent(square(SIDE))];
        source.set(255, 0xc0ffee);
        let mut done = rig.submit(queues[0], &[], |cmd| unsafe {
            rig.discard(cmd, image, at(0, 0));
            rig.cmd_copy_buffer_to_image(cmd, source.raw, image, GENERAL, &region);
        });
        let mut transfers = 0;
        for &[from, to] in queues.array_windows() {
            assert_ne!(from.raw, to.raw);
            transfers += u64::from(from.family != to.family);
            for queue in [from, to] {
                done = rig.submit(queue, &[done], |cmd| {
                    rig.image_barrier(cmd, handover(image, at(0, 0), [from, to]))
                });
            }
        }
        done = rig.submit(*queues.last().unwrap(), &[done], |cmd| unsafe {
            rig.cmd_copy_image_to_buffer(cmd, image, GENERAL, result.raw, &region);
        });
        rig.wait(done, 60 * SECOND).unwrap();
        assert_eq!((result.get(255), rig.layer.transfers().images), (0xc0ffee, transfers));
        assert!(transfers > 0 || matches!(topology, Topology::Single | Topology::Native));
        println!("{topology}: {} queues, {transfers} transfers", queues.len());
        rig.finish();
    }
}

#[test]
fn instances_on_parallel_threads_each_see_their_own_topology() {
    static CONFIGURED: Barrier = Barrier::new(Topology::EMULATED.len());
    let shown = |topology, layers| {
        let layer = Layer::new(Config::new(topology));
        CONFIGURED.wait();
        let rig = Rig::open(layer.unwrap(), layers, false);
        let count =
            unsafe { rig.instance.get_physical_device_queue_family_properties2_len(rig.gpu) };
        let mut second = vec![vk::QueueFamilyProperties2::default(); count];
        unsafe { rig.instance.get_physical_device_queue_family_properties2(rig.gpu, &mut second) };
        let second: Vec<_> = second.iter().map(|one| one.queue_family_properties).collect();
        assert_eq!(format!("{second:?}"), format!("{:?}", rig.families));
        rig.finish();
        let describe = |one: &vk::QueueFamilyProperties| {
            let vk::Extent3D { width, height, depth } = one.min_image_transfer_granularity;
            let timed = if one.timestamp_valid_bits == 0 { " untimed" } else { "" };
            format!(
                "{:x}*{} {width}x{height}x{depth}{timed}",
                one.queue_flags.as_raw(),
                one.queue_count
            )
        };
        second.iter().map(describe).collect::<Vec<_>>().join(", ")
    };
    // Validated rigs take turns, so only the second round has several instances at once.
    for layers in [&LAYERS[..], &[NAME]] {
        let threads =
            Topology::EMULATED.iter().map(|&one| std::thread::spawn(move || shown(one, layers)));
        let threads = Vec::from_iter(threads);
        assert_eq!(
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap())),
            [
                "7*1 1x1x1",
                "7*1 1x1x1, 4*1 1x1x1",
                "7*16 1x1x1, 24*1 1x1x1, 4*2 1x1x1, 6*8 1x1x1",
                "7*1 1x1x1, 6*4 1x1x1, 4*1 16x16x8",
                "7*2 1x1x1, 4*1 0x0x0 untimed",
            ]
        );
    }
}

#[test]
fn validation_holds_the_program_to_the_topology() {
    for (side, complaints) in [(SIDE, false), (8, true)] {
        let rig = Rig::new(Config::new(Topology::WholeMips));
        let image = rig.image_from(&one_layer());
        let source = rig.buffer();
        let region = vk::BufferImageCopy::default()
            .image_subresource(layers(at(0, 0)))
            .image_extent(square(side));
        rig.run(rig.transfer(), |cmd| unsafe {
            rig.discard(cmd, image, whole(RGBA));
            rig.cmd_copy_buffer_to_image(cmd, source.raw, image, GENERAL, &[region]);
        });
        let messages = rig.close();
        assert_eq!(
            messages.iter().any(|text| text.contains("ranularity")),
            complaints,
            "{messages:?}"
        );
    }
}

#[test]
fn emulated_queues_take_names_and_labels() {
    let rig = Rig::new(Config::new(Topology::Amd));
    let queue = rig.compute();
    let utils = ash::ext::debug_utils::Device::new(&rig.instance, &rig);
    let info = vk::DeviceQueueInfo2::default().queue_family_index(queue.family);
    assert_eq!(unsafe { rig.get_device_queue2(&info) }, queue.raw);
    rig.name(queue.raw, "compute");
    let label = vk::DebugUtilsLabelEXT::default().label_name(c"frame");
    unsafe {
        utils.queue_begin_debug_utils_label(queue.raw, &label);
        utils.queue_insert_debug_utils_label(queue.raw, &label);
        rig.run(queue, |cmd| {
            utils.cmd_begin_debug_utils_label(cmd, &label);
            utils.cmd_end_debug_utils_label(cmd);
        });
        utils.queue_end_debug_utils_label(queue.raw);
    }
    rig.finish();
}

//! Timings, labels, the registry, the log and the memory figures.

use std::time::{Duration, Instant};

use kelson_rhi::{
    Access, Attachment, Device, ImageDesc, PassDesc,
    Queue::{self, Graphics, Upload},
    inspect::{Extent, Object, Reason},
};
use kelson_tests::{on_each_topology, on_one_topology, strict::Queues};

use super::kit::*;

#[test]
fn scopes_are_timed_on_every_queue_that_can_with_no_wait() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1 << 20)?;
        device.set_timing(true);
        for queue in Queue::ALL {
            let gate = rig.layer().close_gate(Queues::All);
            let start = Instant::now();
            device.run(queue, |cmd| {
                cmd.scope("outer", |cmd| {
                    cmd.scope("fill", |cmd| cmd.fill_buffer(&buffer, 0))?;
                    (0..40).try_for_each(|_| cmd.scope("empty", |_| Ok(())))
                })
            })?;
            assert!(device.take_timings().is_empty());
            drop(gate);
            device.drain()?;
            let timings = device.take_timings();
            if device.queue_info(queue).timestamp_bits == 0 {
                assert!(timings.is_empty());
                continue;
            }
            assert_eq!(timings.len(), 42);
            let (outer, fill) = (&timings[0], &timings[1]);
            assert_eq!((&*outer.name, outer.depth, outer.queue), ("outer", 0, queue));
            assert_eq!((&*fill.name, fill.depth), ("fill", 1));
            assert!(Duration::ZERO < fill.duration && fill.duration <= outer.duration);
            assert!(outer.start <= fill.start && outer.duration < start.elapsed());
        }
        Ok(())
    });
}

#[test]
fn passes_and_scopes_are_labelled_and_objects_named() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("albedo", RGBA, [1, 1])?;
        let _kernel = device.kernel("mix.comp")?;
        let desc = PassDesc::new("clear").color(Attachment::clear(&image, color(RED)));
        device.set_timing(true);
        device.run(Graphics, |cmd| cmd.scope("frame", |cmd| cmd.render(&desc, |_| Ok(()))))?;
        device.drain()?;
        let names = device.take_timings().into_iter().map(|timing| timing.name);
        assert_eq!(Vec::from_iter(names), ["frame", "clear"]);
        let (begin, end) = ("BeginDebugUtilsLabelEXT", "EndDebugUtilsLabelEXT");
        let stream = commands(&rig.layer().take_submits()[0], &[begin, end, "BeginRendering"]);
        assert_eq!(stream, [begin, begin, "BeginRendering", end, end]);
        for name in ["albedo", "mix.comp", "graphics timeline"] {
            assert!(
                rig.layer().live_objects().iter().any(|object| object.is_named(name)),
                "{name}"
            );
        }
        Ok(())
    });
}

#[test]
fn labels_can_be_turned_off() {
    on_one_topology(|rig| {
        let device = rig.builder().labels(false).build()?;
        let image = device.target("albedo", RGBA, [1, 1])?;
        let desc = PassDesc::new("clear").color(Attachment::clear(&image, color(RED)));
        device.run(Graphics, |cmd| cmd.scope("frame", |cmd| cmd.render(&desc, |_| Ok(()))))?;
        let wanted = ["BeginDebugUtilsLabelEXT", "EndDebugUtilsLabelEXT", "BeginRendering"];
        assert_eq!(commands(&rig.layer().take_submits()[0], &wanted), ["BeginRendering"]);
        Ok(())
    });
}

fn names(device: &Device) -> Vec<String> {
    let name = |object| match object {
        Object::Buffer(buffer) => format!("buffer {}", buffer.name()),
        Object::Image(image) => format!("image {}", image.name()),
        Object::Pipeline(pipeline) => format!("pipeline {}", pipeline.name()),
        other => panic!("{other:?}"),
    };
    device.objects().into_iter().map(name).collect()
}

#[test]
fn the_registry_lists_objects_until_their_work_retires() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let objects =
            (device.buffer("a", 1)?, device.target("b", RGBA, [1, 1])?, device.kernel("mix.comp")?);
        assert_eq!(names(&device), ["buffer a", "image b", "pipeline mix.comp"]);
        let gate = rig.layer().close_gate(Queues::All);
        device.run(Upload, |cmd| cmd.fill_buffer(&objects.0, 0))?;
        drop(objects);
        assert_eq!(names(&device), ["buffer a"]);
        drop(gate);
        device.drain()?;
        assert_eq!(names(&device), [""; 0]);
        Ok(())
    });
}

#[test]
fn the_log_and_the_states_explain_a_transfer() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("mesh", 4)?;
        device.run(Upload, |cmd| cmd.fill_buffer(&buffer, 0))?;
        assert!(device.take_log().is_empty());
        device.set_logging(true);
        device.run(Upload, |cmd| {
            cmd.fill_buffer(&buffer, 1)?;
            cmd.hand_over(buffer.slice(..8), Graphics, Access::VERTEX)
        })?;
        let states = buffer.states().into_iter().map(|state| (state.extent, state.released_to));
        let expected = [(Extent::Bytes(0..8), Some(Graphics)), (Extent::Bytes(8..16), None)];
        assert_eq!(Vec::from_iter(states), expected);
        device.words(Graphics, buffer.slice(..8))?;

        let [upload, read] = <[_; 2]>::try_from(device.take_log()).unwrap();
        let reasons = upload.barriers().chain(read.barriers()).map(|barrier| barrier.reason);
        let expected =
            [Reason::WriteAfterWrite, Reason::Release, Reason::Acquire, Reason::HostRead];
        assert_eq!(Vec::from_iter(reasons), expected);
        assert_eq!(read.waits, [(Upload, upload.value)]);
        assert!(upload.to_string().contains("fill 0..16 of buffer \"mesh\" with 0x1"), "{upload}");
        assert!(read.resources.iter().any(|used| used.name == "mesh" && !used.changed));
        Ok(())
    });
}

#[test]
fn memory_figures_follow_allocations() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let allocated = || {
            Ok::<u64, kelson_rhi::Error>(
                device.memory()?.heaps.iter().map(|heap| heap.allocated).sum(),
            )
        };
        let before = allocated()?;
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [512, 512]))?;
        assert!(image.memory_size() >= 1 << 20);
        assert_eq!(allocated()?, before + image.memory_size());
        let heaps = device.memory()?.heaps;
        assert!(heaps.iter().any(|heap| heap.device_local && heap.budget > heap.allocated));
        drop(image);
        assert_eq!(allocated()?, before);
        Ok(())
    });
}

/// A scope used to know its encoder by a command buffer, which a later recording can have again.
/// It then ended a label that was never begun.
#[test]
fn a_scope_ends_with_its_own_recording_when_the_encoder_is_swapped() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1)?;
        device.set_timing(true);
        device.run(Graphics, |cmd| {
            cmd.scope("swapped", |cmd| {
                std::mem::replace(cmd, device.encoder(Upload)?).submit()?;
                device.drain()?;
                *cmd = device.encoder(Graphics)?;
                cmd.fill_buffer(&buffer, 0)
            })
        })?;
        device.drain()?;
        let names = device.take_timings().into_iter().map(|timing| timing.name);
        assert_eq!(Vec::from_iter(names), ["swapped"]);
        Ok(())
    });
}

/// The allocator asks only once in 30 allocations, so the figures of an idle program never changed.
#[test]
fn the_budget_is_read_from_the_driver_each_time() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let asked = || rig.layer().calls("vkGetPhysicalDeviceMemoryProperties2");
        let before = asked();
        device.memory()?;
        assert_eq!(asked() > before, device.features().memory_budget);
        Ok(())
    });
}

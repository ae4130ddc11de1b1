//! The harness fails when it should, and validation's own faults are known.

use std::{sync::mpsc, thread, time::Duration};

use kelson_rhi::{Attachment, Encoder, PassDesc, Queue, vk};
use kelson_tests::{Rig, on_one_topology, strict::Queues};

use super::kit::*;

#[test]
#[should_panic(expected = "validation sent")]
fn a_hazard_fails_the_test() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1)?;
        let mut cmd = device.encoder(Queue::Graphics)?;
        cmd.fill_buffer(&buffer, 1)?;
        // SAFETY: the undeclared write is never submitted.
        let fill = |raw: &kelson_rhi::ash::Device, commands| unsafe {
            raw.cmd_fill_buffer(commands, buffer.raw(), 0, vk::WHOLE_SIZE, 2);
        };
        // SAFETY: as above.
        Ok(unsafe { cmd.raw(&[], fill) }?)
    });
}

#[test]
#[should_panic(expected = "UseWithoutOwnership")]
fn a_missing_transfer_fails_the_test() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (from, to) = (device.buffer("from", 1)?, device.buffer("to", 1)?);
        device.run(Queue::Upload, |cmd| cmd.fill_buffer(&from, 1))?;
        device.drain()?;
        // SAFETY: the undeclared read gives undefined bytes, which nothing uses.
        let copy = |raw: &kelson_rhi::ash::Device, commands| unsafe {
            raw.cmd_copy_buffer(
                commands,
                from.raw(),
                to.raw(),
                &[vk::BufferCopy::default().size(4)],
            );
        };
        // SAFETY: as above, and both buffers outlive the work.
        device.run(Queue::Graphics, |cmd| unsafe { cmd.raw(&[], copy) })?;
        Ok(device.drain()?)
    });
}

/// Validation 1.3.239 often crashes here unless the tests run one at a time.
#[test]
fn tests_open_and_close_devices_while_others_work() {
    let test = |rig: &Rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1)?;
        for _ in 0..30_000 {
            // SAFETY: a query, about a buffer that exists.
            let needs = unsafe { device.raw().get_buffer_memory_requirements(buffer.raw()) };
            assert!(needs.size >= 4);
        }
        Ok(())
    };
    thread::scope(|scope| {
        (0..6).for_each(|_| _ = scope.spawn(|| (0..8).for_each(|_| on_one_topology(test))));
    });
}

/// Validation 1.4.341 used to report a hazard here, when one completion thread was behind another.
#[test]
fn a_host_wait_also_covers_what_the_work_waited_for() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1)?;
        let (resume, paused) = mpsc::channel::<()>();
        let gate = rig.layer().close_gate(Queues::All);
        device.encoder(Queue::Upload)?.submit()?.on_done(move |_| _ = paused.recv());
        drop(gate);

        device.run(Queue::Upload, |cmd| cmd.fill_buffer(&buffer, 1))?;
        device.run(Queue::Download, |cmd| cmd.fill_buffer(&buffer, 2))?;
        device.run(Queue::Graphics, |cmd| cmd.fill_buffer(&buffer, 3))?;
        device.submit(Queue::Graphics, [])?.wait()?;
        let read = device.run(Queue::Upload, |cmd| cmd.read_buffer(&buffer))?;
        drop(resume);
        assert_eq!(read.wait::<u32>()?, [3]);
        Ok(())
    });
}

/// Validation 1.4.341 used to take the second wait for one on the next submission.
#[test]
fn two_threads_can_wait_for_one_fence() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 1)?;
        let gate = rig.layer().close_gate(Queues::All);
        let pause = |queue| -> kelson_rhi::Result<_> {
            let (resume, paused) = mpsc::channel::<()>();
            device.encoder(queue)?.submit()?.on_done(move |_| _ = paused.recv());
            Ok(resume)
        };
        let completion_threads = [Queue::Graphics, Queue::Upload, Queue::Download].map(pause);
        let fence = device.submit(Queue::Graphics, [])?;
        for (queue, word) in [(Queue::Upload, 1), (Queue::Download, 2), (Queue::Graphics, 3)] {
            device.run(queue, |cmd| cmd.fill_buffer(&buffer, word))?;
        }
        thread::scope(|scope| {
            (0..2).for_each(|_| _ = scope.spawn(|| fence.wait().unwrap()));
            thread::sleep(Duration::from_millis(30));
            drop(gate);
        });
        let read = device.run(Queue::Upload, |cmd| cmd.read_buffer(&buffer))?;
        drop(completion_threads);
        assert_eq!(read.wait::<u32>()?, [3]);
        Ok(())
    });
}

/// The proof of the fault that `is_hazard_of_secondaries` lists: the same commands and barriers are
/// clean in a primary, and that one version reports them when the last two are in a secondary.
#[test]
fn only_the_listed_version_misjudges_a_secondary() {
    for in_secondary in [false, true] {
        on_one_topology(|rig| {
            let device = rig.device()?;
            let image = device.target("image", RGBA, [1, 1])?;
            let desc = PassDesc::new("clear");
            let desc = desc.color(Attachment::clear(&image, color(GREEN)));
            let rest = |cmd: &mut Encoder| {
                _ = cmd.read_image(&image)?;
                // A long pass has a command buffer of its own, and the fault takes two.
                cmd.render(&desc, |pass| {
                    (0..1000).for_each(|_| pass.scissor([0; 2], [1; 2]));
                    Ok(())
                })
            };
            let mut cmd = device.encoder(Queue::Graphics)?;
            cmd.clear_image(&image, color(RED))?;
            if in_secondary {
                let mut secondary = device.secondary_encoder(Queue::Graphics)?;
                rest(&mut secondary)?;
                cmd.execute([secondary.finish()?])?;
            } else {
                rest(&mut cmd)?;
            }
            cmd.submit()?;
            let messages = rig.take_messages();
            assert!(messages.iter().all(is_hazard_of_secondaries), "{messages:?}");
            assert_eq!(!messages.is_empty(), in_secondary && misjudges_secondaries());
            Ok(())
        });
    }
}

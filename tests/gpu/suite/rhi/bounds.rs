//! Work that nobody waits for takes a bounded amount of memory, and gives it back.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use kelson_rhi::{
    Attachment, Binding, ComputeDesc, Device, Error, Frames, PassDesc,
    Queue::{Compute, Graphics, Upload},
    Result, SamplerDesc, vk,
};
use kelson_tests::{
    Outcome, in_own_process, on_one_topology,
    strict::{self, Queues},
};
use parking_lot::Mutex;

use super::kit::*;

const IN_FLIGHT: usize = 256;

fn resident_mib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() >> 10
}

#[test]
fn a_submit_waits_while_its_own_queue_is_full() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let gate = rig.layer().close_gate(Queues::Family(device.queue_info(Upload).family));
        let submitted = AtomicUsize::new(0);
        thread::scope(|scope| {
            let submitter = scope.spawn(|| {
                (0..IN_FLIGHT + 10).try_for_each(|_| {
                    device.submit(Upload, []).map(|_| _ = submitted.fetch_add(1, SeqCst))
                })
            });
            while submitted.load(SeqCst) < IN_FLIGHT {
                thread::sleep(Duration::from_millis(1));
            }
            // Longer than a submit waits for the user's code: a slow GPU does not lift the bound.
            thread::sleep(Duration::from_millis(1200));
            let while_closed = submitted.load(SeqCst);
            let other_queue = device.submit(Graphics, []).and_then(|fence| fence.wait());
            drop(gate);
            assert_eq!(while_closed, IN_FLIGHT);
            other_queue.and(submitter.join().unwrap())
        })?;
        Ok(device.drain()?)
    });
}

#[test]
fn a_callback_that_waits_for_the_submitting_thread_is_no_deadlock() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let calls = Arc::new(Mutex::new(0));
        let counting = calls.clone();
        let locked = calls.lock();
        let gate = rig.layer().close_gate(Queues::All);
        device.submit(Upload, [])?.on_done(move |_| *counting.lock() += 1);
        drop(gate);
        (0..IN_FLIGHT + 10).try_for_each(|_| device.submit(Upload, []).map(drop))?;
        drop(locked);
        device.drain()?;
        assert_eq!(*calls.lock(), 1);
        Ok(())
    });
}

#[test]
fn submits_that_nobody_waits_for_take_little_memory() -> Outcome {
    in_own_process(|| {
        strict::setup()?;
        let device = Device::builder().build()?;
        let buffer = device.buffer("buffer", 1 << 16)?;
        device.run(Upload, |cmd| cmd.write_buffer(&buffer, &[0_u32]))?;
        let before = resident_mib();
        let mut peak = 0;
        for index in 0..100_000_u32 {
            device.run(Upload, |cmd| {
                cmd.fill_buffer(&buffer, index)?;
                cmd.write_buffer(&buffer, &[index + 1])
            })?;
            if index % 1000 == 0 {
                peak = peak.max(resident_mib());
            }
        }
        device.drain()?;
        let staging = device.memory()?.staging_used >> 20;
        println!("resident: {before} MiB before, {peak} at most, {} after", resident_mib());
        assert!(peak < before + 200, "{before} MiB grew to {peak}");
        assert!(staging < 16, "{staging} MiB of staging memory are still in use");
        assert_eq!(device.words(Upload, buffer.slice(..8))?, [100_000, 99_999]);
        Ok(())
    })
}

#[test]
fn timing_reads_no_query_on_the_host_and_so_frames_retire_as_they_finish() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        device.set_timing(true);
        let screen = device.target("screen", RGBA, [64, 64])?;
        let desc = PassDesc::new("clear").color(Attachment::clear(&screen, [0.0; 4]));
        let mut frames = Frames::new(&device, 2);
        for _ in 0..5 {
            let mut frame = frames.begin()?;
            // More than one query pool holds.
            (0..40).try_for_each(|_| frame.render(&desc, |_| Ok(())))?;
            frame.end()?;
        }
        device.drain()?;
        let timings = device.take_timings();
        assert_eq!(timings.len(), 200);
        assert!(timings[0].start > Duration::ZERO && timings.is_sorted_by_key(|it| it.start));
        assert_eq!(rig.layer().calls("vkGetQueryPoolResults"), 0);
        Ok(())
    });
}

/// Lavapipe 26.2 crashes at about 65,000 sets, so there a refusal is right. Other drivers draw all.
#[test]
fn more_sets_than_a_process_can_map_are_drawn_or_refused() -> Outcome {
    const COUNT: u32 = 70_000;
    in_own_process(|| {
        strict::setup()?;
        let device = Device::builder().build()?;
        let screen = device.target("screen", RGBA, [1, 1])?;
        let texture = device.target("texture", RGBA, [1, 1])?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let desc = PassDesc::new("many").color(Attachment::clear(&screen, [0.0; 4]));
        device.run(Graphics, |cmd| cmd.clear_image(&texture, color(GREEN)))?;

        // The sets of the first round must be given back for the second to get as far.
        let plain = cover("sample.frag", desc.targets())?;
        for pipeline in [plain.clone(), plain.push_set(0)] {
            let pipeline = device.create_graphics_pipeline("sample", &pipeline)?;
            let mut cmd = device.encoder(Graphics)?;
            let mut drawn = 0;
            let outcome: Result<()> = cmd.render(&desc, |pass| {
                pass.pipeline(&pipeline)?;
                while drawn < COUNT {
                    pass.push(0, &[Binding::texture(&texture, &sampler)])?;
                    pass.draw(0..3, 0..u32::from(drawn == 50_000))?;
                    drawn += 1;
                }
                Ok(())
            });
            if let Err(Error::Unsupported(_)) = outcome {
                refused(outcome, "vm.max_map_count");
            } else {
                outcome?;
            }
            cmd.submit()?;
            assert_eq!(device.texels(Graphics, &screen)?, [GREEN], "after {drawn} draws");
            device.drain()?;
        }

        // Outside a pass there is no limit.
        let pushed = ComputeDesc::new(&shader("mix.comp")?).push_set(0);
        let mix = device.create_compute_pipeline("mix", &pushed)?;
        let (a, b) = (device.buffer("a", 16)?, device.buffer("b", 16)?);
        device.run(Compute, |cmd| {
            (0..COUNT).try_for_each(|_| {
                let bindings = [&a, &b].map(Binding::buffer);
                cmd.compute(&mix).push(0, &bindings).constants(&0).dispatch([0, 1, 1])
            })
        })?;
        Ok(device.drain()?)
    })
}

#[test]
fn the_command_pools_of_a_burst_are_given_back_while_work_goes_on() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let pools = || {
            let objects = rig.layer().live_objects();
            objects.iter().filter(|it| it.kind == vk::ObjectType::COMMAND_POOL).count()
        };
        let before = pools();
        drop((0..40).map(|_| device.encoder(Graphics)).collect::<Result<Vec<_>>>()?);
        assert_eq!(pools(), before + 40);
        let deadline = Instant::now() + Duration::from_secs(120);
        while pools() > before + 4 {
            assert!(Instant::now() < deadline, "{} pools are left", pools() - before);
            device.encoder(Graphics)?.submit()?.wait()?;
            thread::sleep(Duration::from_millis(50));
        }
        drop((0..40).map(|_| device.encoder(Graphics)).collect::<Result<Vec<_>>>()?);
        let start = Instant::now();
        (0..3).try_for_each(|_| device.drain())?;
        let is_kept = pools() >= before + 40;
        assert!(is_kept || start.elapsed().as_secs() > 0, "frequent drains cost the pools");
        thread::sleep(Duration::from_secs(1));
        device.drain()?;
        assert_eq!(pools(), before);
        Ok(())
    });
}

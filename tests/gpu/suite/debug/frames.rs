//! Uploads, frames in flight and lifetimes.

use std::time::Duration;

use kelson_gfx::debug::Drawer;
use kelson_gfx::glam::{Vec2, Vec3, vec2};
use kelson_rhi::inspect::Step;
use kelson_tests::strict::Queues;
use kelson_tests::{
    Config, Outcome, Rig, allocations, on_each_topology, on_one_topology, usual_topology,
};

use super::{Canvas, Pixels, assert_near};

/// A translucent bar over column `x`, which shows if it is drawn twice.
fn bar(debug: &Drawer, x: u32) {
    let x = x as f32 + 0.5;
    debug.screen().line(vec2(x, 0.0), vec2(x, 9.0)).width(1.0).color([1.0, 1.0, 1.0, 0.4]);
}

fn bars(pixels: &Pixels) -> Vec<u32> {
    let columns: Vec<_> = (0..160).filter(|&x| pixels.alpha(x, 4) > 0.01).collect();
    columns.iter().for_each(|&x| assert_near(pixels.alpha(x, 4), 0.4, 0.01));
    columns
}

/// Every kind of record, out of sight.
fn clutter(debug: &Drawer, count: usize) {
    for _ in 0..count {
        debug.line(Vec3::Z, Vec3::ONE);
        debug.point(Vec3::Z);
        debug.bone(Vec3::Z, Vec3::ONE).solid(0.5);
        debug.text(Vec3::Z, format_args!("{}", count % 2));
    }
}

#[test]
fn frames_in_flight_keep_their_own_lines() {
    on_each_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        canvas.frame(|debug| bar(debug, 0))?;
        let unsubmitted = canvas.record(|debug| bar(debug, 100))?;
        let gate = rig.layer().close_gate(Queues::All);
        let mut running = Vec::new();
        for x in 0..5 {
            let (encoder, pixels) = canvas.record(|debug| bar(debug, x))?;
            encoder.submit()?;
            running.push((x, pixels));
        }
        drop((gate, canvas));
        for (x, pixels) in running {
            assert_eq!(bars(&Pixels(pixels.wait()?)), [x]);
        }
        assert_eq!(bars(&Pixels::of(unsubmitted)?), [100]);
        Ok(())
    });
}

#[test]
fn lines_are_flushed_on_memory_that_is_not_coherent() {
    Rig::new(Config::new(usual_topology()).non_coherent(true)).run(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let _retained = canvas.debug.retain(|debug| bar(debug, 50));
        for x in 0..4 {
            rig.layer().take_flushes();
            bar(&canvas.debug, x);
            canvas.renderer.prepare(Duration::ZERO)?;
            let flushes = rig.layer().take_flushes();
            assert_eq!(flushes.len(), if x == 0 { 2 } else { 1 }, "one for each upload");

            let pixels = Pixels::of(canvas.pass(|pass| canvas.renderer.draw(pass, canvas.view))?)?;
            let invalidates = rig.layer().take_invalidates();
            assert!(!invalidates.is_empty());
            for range in flushes.iter().chain(&invalidates) {
                assert_eq!([range.offset, range.size].map(|n| n % Config::ATOM_SIZE), [0, 0]);
            }
            // Under this layer, bytes that were not flushed never reach the device.
            assert_eq!(bars(&pixels), [x, 50]);
        }
        Ok(())
    });
}

#[test]
fn every_frame_shows_the_latest_tick_once() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let mut step = canvas.debug.fixed_step();
        let mut ticks = 0;
        // 30 Hz under 144 Hz, and then three ticks in one frame.
        for due in (0..24).map(|frame| 1 + frame * 30 / 144).chain([8]) {
            while ticks < due {
                ticks += 1;
                bar(&step, ticks);
                step.end_tick();
            }
            assert_eq!(bars(&canvas.frame(|_| {})?), [ticks]);
        }
        Ok(())
    });
}

#[test]
fn retained_shapes_are_uploaded_once_and_obey_their_channels() {
    on_each_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        // The last word of the mask of channels.
        (0..250).for_each(|number| canvas.debug.set_channel(&number.to_string(), true));
        let first = canvas.debug.retain(|debug| bar(debug, 1));
        let _empty = canvas.debug.retain(|_| {});
        let _second = canvas.debug.retain(|debug| {
            bar(debug, 2);
            let debug = debug.channel("nav");
            bar(&debug, 3);
            debug.screen().text(vec2(50.0, 50.0), "nav");
            debug.screen().circle(vec2(50.0, 90.0), 9.0).solid(1.0);
        });
        let next = |canvas: &mut Canvas| -> Outcome<_> {
            let pixels = canvas.frame(|_| {})?;
            Ok((bars(&pixels), pixels.area() > 20.0, canvas.renderer.uploaded_bytes()))
        };
        assert_eq!(next(&mut canvas)?, (vec![1, 2, 3], true, 6 * 32 + 2 * 64));
        canvas.debug.set_channel("nav", false);
        assert_eq!(next(&mut canvas)?, (vec![1, 2], false, 0));
        canvas.debug.set_channel("nav", true);
        drop(first);
        let _third = canvas.debug.retain(|debug| bar(debug, 4));
        assert_eq!(next(&mut canvas)?, (vec![2, 3, 4], true, 32));
        Ok(())
    });
}

#[test]
fn the_number_of_draws_does_not_grow_with_shapes_or_threads() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        canvas.device.set_logging(true);
        for (threads, count) in [(1, 1), (4, 500)] {
            canvas.frame(|debug| {
                std::thread::scope(|scope| {
                    (0..threads).for_each(|_| drop(scope.spawn(|| clutter(debug, count))));
                });
            })?;
            let steps =
                canvas.device.take_log().into_iter().flat_map(|submission| submission.steps);
            let draws =
                steps.filter(|step| matches!(step, Step::Command(it) if it.starts_with("draw")));
            assert_eq!(draws.count(), 5);
            assert_eq!(canvas.renderer.uploaded_bytes(), threads * count * (3 * 32 + 2 * 64));
        }
        Ok(())
    });
}

#[test]
fn a_large_frame_arrives_whole() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let pixels = canvas.frame(|debug| {
            for x in 0..160 {
                (0..900).for_each(|_| drop(debug.screen().line(Vec2::NAN, Vec2::NAN)));
                bar(debug, x);
            }
        })?;
        assert!(canvas.renderer.uploaded_bytes() > 4 << 20);
        assert!(bars(&pixels).into_iter().eq(0..160));
        Ok(())
    });
}

#[test]
fn a_steady_load_allocates_nothing() {
    on_one_topology(|rig| {
        Canvas::new(rig)?.frame(|debug| clutter(debug, 1))?;
        // The strict layer's own allocations would be counted, so this device has no layers.
        let mut canvas = Canvas::on(kelson_rhi::Device::builder().build()?)?;
        let mut step = canvas.debug.fixed_step();
        let channel = canvas.debug.channel("ai");
        let mut counts = Vec::new();
        for _ in 0..16 {
            let before = allocations();
            // Whole pages, so that the load on each buffer is the same in every frame.
            clutter(&channel, 1024);
            clutter(&step, 1024);
            step.end_tick();
            channel.arrow(Vec3::Z, Vec3::ONE).seconds(0.025);
            canvas.renderer.prepare(Duration::from_millis(10))?;
            let mut count = allocations() - before;
            Pixels::of(canvas.pass(|pass| {
                let before = allocations();
                canvas.renderer.draw(pass, canvas.view)?;
                count += allocations() - before;
                Ok(())
            })?)?;
            canvas.device.drain()?;
            counts.push(count);
        }
        assert!(counts[0] > 0 && counts[8..] == [0; 8], "{counts:?}");
        Ok(())
    });
}

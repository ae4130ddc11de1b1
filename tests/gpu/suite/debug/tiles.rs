//! The compute rasteriser, against the quads that a depth test makes the same shapes take.

use kelson_gfx::Color;
use kelson_gfx::debug::{Depth, Drawer};
use kelson_gfx::glam::{Vec2, Vec3, vec2, vec3};
use kelson_rhi::inspect::Step;
use kelson_tests::{Outcome, on_each_topology, on_one_topology};

use super::{Canvas, Pixels};

/// Enough segments for the compute rasteriser to be chosen, all behind the camera.
pub(super) fn ballast(debug: &Drawer, spheres: usize) {
    debug.spheres(&vec![(Vec3::Z * 9.0, 1.0); spheres]);
}

/// Overlapping shapes of every stroked kind and style, over the view and past its edges.
fn medley(debug: &Drawer, seed: u64, count: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    for index in 0..count {
        let mut vector = || vec3(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0;
        let at = vector() * vec3(3.0, 2.3, 0.5) - Vec3::Z * 2.0;
        let [a, b] = [vector(), vector()].map(|offset| at + offset * 0.3);
        let color = Color::rgba(
            random.u8(..),
            random.u8(..),
            random.u8(..),
            random.u8(100..).saturating_add(60),
        );
        let debug = debug.with_color(color).with_width([0.5, 1.5, 1.5, 7.0][random.usize(..4)]);
        match index % 12 {
            0 => drop(debug.sphere(at, 0.3 * random.f32())),
            1 => drop(debug.polyline(&[a, at, b])),
            2 => drop(debug.circle(at, a - b, 0.3)),
            3 => drop(debug.line(a, b).dashed(3.0, 2.0)),
            4 => drop(debug.point(at)),
            5 => drop(debug.lines(&[[a, Vec3::NAN], [Vec3::INFINITY, b]])),
            6 if index < 60 => drop(debug.line(a, b * -20.0)),
            _ => drop(debug.line(a, b)),
        }
    }
}

/// The picture, and the number of times that tiles were blended for it.
fn frame(canvas: &mut Canvas, draw: impl FnOnce(&Drawer)) -> Outcome<(Pixels, usize)> {
    canvas.device.set_logging(true);
    let pixels = canvas.frame(draw)?;
    let steps = canvas.device.take_log().into_iter().flat_map(|submission| submission.steps);
    let is_round = |step: &Step| matches!(step, Step::Command(it) if it.starts_with("dispatch") && it.contains("debug tiles"));
    Ok((pixels, steps.filter(is_round).count()))
}

#[test]
fn tiles_give_the_picture_of_quads() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        canvas.wall = Some(0.0);
        // No multiple of a tile, and with a middle that lies on a pixel.
        canvas.view = canvas.view.viewport([3, 5], [151, 109]);
        for (spheres, rounds) in [(400, 1), (6000, 2)] {
            let mut draw = |depth| {
                let debug = canvas.debug.with_depth(depth);
                let _kept = debug.retain(|debug| medley(debug, 1, 200));
                frame(&mut canvas, |_| {
                    medley(&debug, 2, 600);
                    ballast(&debug, spheres);
                    medley(&debug.channel("off"), 3, 100);
                    debug.set_channel("off", false);
                    debug.aabb(vec3(-1.0, -1.0, -2.0), vec3(0.0, 0.0, -1.5)).solid(0.5);
                    debug.text(Vec3::NEG_Z, "over");
                })
            };
            let (quads, tiles) = (draw(Depth::Tested)?, draw(Depth::OnTop)?);
            assert_eq!([quads.1, tiles.1], [0, rounds]);
            assert!(quads.0.area() > 5000.0);
            tiles.0.assert_like(&quads.0, 0.02);
        }
        Ok(())
    });
}

#[test]
fn few_long_or_heaped_lines_stay_quads() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let mut rounds = |count: u32, line: fn(Vec2) -> [Vec2; 2]| -> Outcome<usize> {
            // Hidden, so that a software device need not fill them.
            canvas.debug.set_channel("off", false);
            let _kept = canvas.debug.channel("off").retain(|debug| {
                for index in 0..count {
                    let [from, to] = line(vec2((index % 157) as f32, (index % 113) as f32));
                    debug.screen().line(from, to);
                }
            });
            Ok(frame(&mut canvas, |_| {})?.1)
        };
        assert_eq!(rounds(40_000, |at| [at, at + 4.0])?, 1);
        assert_eq!(rounds(20_000, |at| [at, at + 4.0])?, 0);
        assert_eq!(rounds(40_000, |at| [at - 90.0, at + 90.0])?, 0);
        assert_eq!(rounds(40_000, |at| [at / 20.0, at / 20.0 + 4.0])?, 0);
        Ok(())
    });
}

#[test]
fn frames_that_are_recorded_together_keep_their_own_tiles() {
    on_each_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let mut recorded = Vec::new();
        for x in [10, 50, 90] {
            let draw = |debug: &Drawer| {
                ballast(debug, 400);
                debug.point(vec3((x as f32 - 80.0) / 60.0, 0.0, -1.0));
            };
            recorded.push((x, canvas.record(draw)?));
        }
        for (x, frame) in recorded.into_iter().rev() {
            assert!(Pixels::of(frame)?.centroid().abs_diff_eq(vec2(x as f32, 60.0), 0.05));
        }
        Ok(())
    });
}

#[test]
fn device_memory_shrinks_again_after_a_huge_frame() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let small = |debug: &Drawer| drop(debug.sphere(Vec3::NEG_Z, 0.1));
        let held = |canvas: &Canvas| -> Outcome<_> {
            // The second frees idle command pools, with their staging memory.
            canvas.device.drain()?;
            canvas.device.drain()?;
            Ok((canvas.device.objects().len(), canvas.device.memory()?.staging_used))
        };
        canvas.frame(small)?;
        let (objects, staged) = held(&canvas)?;
        canvas.frame(|debug| ballast(debug, 8000))?;
        let (most_objects, most_staged) = held(&canvas)?;
        assert!(most_staged > staged + 400_000);
        for _ in 0..125 {
            small(&canvas.debug);
            canvas.renderer.prepare(std::time::Duration::ZERO)?;
        }
        // The three pipelines of the compute rasteriser stay, and its two buffers go.
        assert_eq!((most_objects, held(&canvas)?), (objects + 5, (objects + 3, staged)));
        Ok(())
    });
}

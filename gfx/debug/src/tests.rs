//! Recording and playback, without a GPU.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use glam::{Affine3A, Mat4, Quat, Vec3, vec3};
use kelson_gfx_core::{Color, Orbit};

use super::list::PAGE;
use super::record::Bucket;
use super::*;

fn start() -> (Drawer, DebugFrame) {
    let debug = Drawer::new();
    let frame = DebugFrame::new(&debug);
    (debug, frame)
}

fn next(frame: &mut DebugFrame) -> Vec<Segment> {
    frame.advance(Duration::from_millis(100));
    frame.segments()
}

fn drawn(draw: impl FnOnce(&Drawer)) -> Vec<Segment> {
    let (debug, mut frame) = start();
    draw(&debug);
    next(&mut frame)
}

fn ends(segments: &[Segment]) -> impl Iterator<Item = Vec3> {
    segments.iter().flat_map(|segment| [segment.from, segment.to])
}

/// A line that is known by its number.
fn mark(debug: &Drawer, number: usize) -> Shape<'_, impl Figure> {
    debug.line(Vec3::X * number as f32, Vec3::Y * number as f32)
}

fn marks(frame: &mut DebugFrame) -> Vec<usize> {
    let segments = next(frame);
    assert!(segments.iter().all(|segment| segment.from.x == segment.to.y), "a record is torn");
    segments.iter().map(|segment| segment.from.x as usize).collect()
}

#[test]
fn buckets_and_their_parts_map_to_each_other() {
    for bucket in Bucket::all() {
        assert_eq!(Bucket::new(bucket.layer(), bucket.kind()), bucket);
    }
}

#[test]
fn a_shape_has_its_style_and_lasts_one_frame() {
    let (debug, mut frame) = start();
    let styled = debug.with_color(Color::BLUE).with_width(3.0).with_depth(Depth::Tested);
    mark(&styled, 1);
    mark(&styled, 2).color(Color::RED).width(1000.0).depth(Depth::Dimmed);
    mark(&debug, 3);
    let styles: Vec<_> = next(&mut frame).iter().map(|s| (s.color, s.width, s.depth)).collect();
    let expected = [
        (Color::BLUE, 3.0, Depth::Tested),
        (Color::RED, 63.9375, Depth::Dimmed),
        (Color::WHITE, 1.5, Depth::OnTop),
    ];
    assert_eq!(styles, expected);
    assert_eq!(next(&mut frame), []);
}

#[test]
fn order_is_kept_across_pages_and_frames() {
    let (debug, mut frame) = start();
    let page = PAGE / 32;
    for count in [page, 1, page - 1, 3 * page + 7, 0, page] {
        (0..count).for_each(|number| drop(mark(&debug, number)));
        assert!(marks(&mut frame).into_iter().eq(0..count));
    }
}

#[test]
fn lines_from_many_threads_arrive_once_while_frames_collect() {
    const EACH: usize = 30_000;
    let (debug, mut frame) = start();
    let mut seen = Vec::new();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|thread| {
                let debug = debug.clone();
                scope.spawn(move || (0..EACH).for_each(|i| drop(mark(&debug, thread * EACH + i))))
            })
            .collect();
        while !threads.iter().all(|thread| thread.is_finished()) {
            seen.extend(marks(&mut frame));
        }
    });
    seen.extend(marks(&mut frame));
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..8 * EACH));
}

#[test]
fn timed_shapes_last_their_time_and_at_least_one_frame() {
    let (debug, mut frame) = start();
    for (number, seconds) in [0.25, 1e-9, -1.0, f32::NAN, f32::INFINITY].into_iter().enumerate() {
        mark(&debug, number).seconds(seconds);
    }
    assert_eq!(marks(&mut frame).len(), 5);
    (0..50).for_each(|_| frame.advance(Duration::ZERO));
    assert_eq!([(); 3].map(|()| marks(&mut frame)), [vec![0, 4], vec![0, 4], vec![4]]);
    debug.clear_timed();
    assert!(marks(&mut frame).is_empty());
}

#[test]
fn every_frame_shows_the_latest_tick_exactly_once() {
    let (debug, mut frame) = start();
    let mut step = debug.fixed_step();
    let mut ticks = 0;
    for frame_number in 0..144 {
        if ticks * 144 <= frame_number * 30 {
            ticks += 1;
            mark(&step, ticks);
            step.end_tick();
        }
        assert_eq!(marks(&mut frame), [ticks]);
    }
    assert_eq!(ticks, 30);
    for tick in 31..=33 {
        mark(&step, tick);
        step.end_tick();
    }
    mark(&step, 34);
    mark(&step, 99).seconds(0.15);
    assert_eq!(marks(&mut frame), [33], "half a tick is showing");
    step.end_tick();
    step.end_tick();
    assert_eq!(marks(&mut frame), [99]);
    mark(&step, 35);
    step.end_tick();
    assert_eq!(marks(&mut frame), [35, 99]);
    drop(step);
    assert!(marks(&mut frame).is_empty());
}

#[test]
fn a_tick_from_several_threads_is_never_seen_in_part() {
    let (debug, mut frame) = start();
    let mut step = debug.fixed_step();
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            for tick in 0..100 {
                let half = || (0..1500).for_each(|_| drop(mark(&step, tick)));
                thread::scope(|scope| {
                    scope.spawn(half);
                    half();
                });
                step.end_tick();
            }
            done.store(true, Ordering::Release);
        });
        while !done.load(Ordering::Acquire) {
            let seen = marks(&mut frame);
            assert!(seen.is_empty() || seen == [seen[0]; 3000]);
        }
    });
    assert_eq!(marks(&mut frame), [99; 3000]);
}

#[test]
fn channels_hide_shapes_of_every_lifetime() {
    let (debug, mut frame) = start();
    let ai = debug.channel("ai");
    let mut step = ai.fixed_step();
    mark(&step, 1);
    step.end_tick();
    mark(&ai, 2).seconds(9.0);
    debug.set_channel("ai", false);
    let kept = debug.retain(|debug| drop(mark(&debug.channel("ai"), 0)));
    mark(&ai, 3).seconds(9.0);
    mark(&debug.channel("other"), 4);
    assert!(!ai.is_on());
    assert_eq!(debug.channels(), [("ai".to_owned(), false), ("other".to_owned(), true)]);
    assert_eq!(marks(&mut frame), [4]);
    debug.set_channel("ai", true);
    assert_eq!(marks(&mut frame), [0, 1, 2]);
    drop(kept);
    assert_eq!(marks(&mut frame), [1, 2]);

    (0..300).for_each(|number| debug.set_channel(&number.to_string(), false));
    assert!(debug.is_on() && debug.channel("299").is_on() && !debug.channel("252").is_on());
}

#[test]
fn buffers_that_nobody_drains_stop_at_their_capacity() {
    let debug = Drawer::with_capacity(2 * PAGE);
    let mut frame = DebugFrame::new(&debug);
    let kept = 3 * PAGE / 32;
    (0..10_000).for_each(|number| drop(mark(&debug, number)));
    assert_eq!(debug.dropped(), 10_000 - kept as u64);
    assert!(marks(&mut frame).into_iter().eq(0..kept));
    mark(&debug, 7);
    assert_eq!((marks(&mut frame), debug.dropped()), (vec![7], 10_000 - kept as u64));

    let before = debug.dropped();
    for _ in 0..3 {
        (0..1000).for_each(|number| drop(mark(&debug, number).seconds(f32::INFINITY)));
        frame.advance(Duration::ZERO);
    }
    let shown = marks(&mut frame).len();
    assert!(shown <= 2 * PAGE / 64 && shown as u64 + debug.dropped() - before == 3000);
}

#[test]
fn transforms_nest_and_end_with_their_scope() {
    let segments = drawn(|debug| {
        debug.transformed(Affine3A::from_translation(Vec3::Z), |debug| {
            debug.transformed(Affine3A::from_scale(Vec3::splat(2.0)), |debug| {
                mark(debug, 1);
                debug.sphere(Vec3::X, 1.0);
            });
        });
        mark(debug, 1);
    });
    assert_eq!([segments[0].from, segments[1].from], [vec3(2.0, 0.0, 1.0), Vec3::X]);
    assert!(ends(&segments[2..]).all(|at| (at.distance(vec3(2.0, 0.0, 1.0)) - 2.0).abs() < 1e-5));
}

#[test]
fn shapes_have_one_size_in_every_direction_and_stay_finite_at_length_zero() {
    let shapes: [fn(&Drawer, Vec3); 8] = [
        |debug, to| drop(debug.arrow(Vec3::ZERO, to)),
        |debug, to| drop(debug.circle(Vec3::ZERO, to, 0.5)),
        |debug, to| drop(debug.capsule(Vec3::ZERO, to, 0.5)),
        |debug, to| drop(debug.bone(Vec3::ZERO, to)),
        |debug, to| drop(debug.cylinder(Vec3::ZERO, to, 0.5)),
        |debug, to| drop(debug.cone(Vec3::ZERO, to, 0.5)),
        |debug, to| drop(debug.plane(Vec3::ZERO, to, 0.5)),
        |debug, to| drop(debug.grid(Vec3::ZERO, to, 3, 0.5)),
    ];
    let directions = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    for shape in shapes {
        // Each vertex's height along the axis and its distance from it.
        let profile = |axis: Vec3| -> Vec<_> {
            let segments = drawn(|debug| shape(debug, axis * 2.0));
            ends(&segments).map(|at| glam::vec2(at.dot(axis), at.cross(axis).length())).collect()
        };
        let upright = profile(Vec3::Y);
        assert!(!upright.is_empty());
        for axis in directions.clone().chain([Vec3::ONE.normalize()]) {
            let turned = profile(axis);
            assert_eq!(turned.len(), upright.len());
            assert!(turned.iter().zip(&upright).all(|(a, b)| a.abs_diff_eq(*b, 1e-5)), "{axis}");
        }
        // Segments that are not finite are left out, so any here shows that they are.
        let flat = drawn(|debug| shape(debug, Vec3::ZERO));
        assert!(
            flat.len() >= (upright.len() / 2).min(96) && ends(&flat).all(|at| at.length() < 2.0)
        );
        assert_eq!(drawn(|debug| shape(debug, Vec3::NAN)), []);
        assert_eq!(drawn(|debug| shape(debug, Vec3::X * f32::INFINITY)), []);
    }
}

#[test]
fn a_capsule_has_round_caps_and_without_height_is_a_sphere() {
    let capsule = drawn(|debug| drop(debug.capsule(Vec3::ZERO, Vec3::X * 3.0, 0.5)));
    let from_core = |at: Vec3| at.distance(Vec3::X * at.x.clamp(0.0, 3.0));
    assert!(ends(&capsule).all(|at| (from_core(at) - 0.5).abs() < 1e-5));
    assert!(ends(&capsule).any(|at| at.x > 3.499) && ends(&capsule).any(|at| at.x < -0.499));
    assert_eq!(
        drawn(|debug| drop(debug.capsule(Vec3::ONE, Vec3::ONE, 0.5))),
        drawn(|debug| drop(debug.sphere(Vec3::ONE, 0.5)))
    );
}

#[test]
fn arcs_and_frusta_lie_where_their_arguments_say() {
    let arc = drawn(|debug| drop(debug.arc(Vec3::ZERO, Vec3::Z, Vec3::X * 2.0, 1.0)));
    assert_eq!(arc[0].from, Vec3::X * 2.0);
    assert!(arc.last().unwrap().to.abs_diff_eq(Quat::from_rotation_z(1.0) * Vec3::X * 2.0, 1e-5));

    let distances = |matrix: Mat4| {
        let frustum = drawn(|debug| drop(debug.frustum(matrix)));
        assert_eq!(frustum.len(), 12);
        [f32::min, f32::max]
            .map(|pick| ends(&frustum).map(|at| -at.z).reduce(pick).unwrap().round())
    };
    let finite = glam::camera::rh::proj::vulkan::perspective(1.0, 1.5, 2.0, 500.0);
    assert_eq!(distances(finite), [2.0, 500.0]);
    assert_eq!(distances(Orbit::new(Vec3::ZERO, 300.0).camera(1.0).projection), [3.0, 300.0]);
}

#[test]
fn curves_pass_through_their_points_and_keep_close_to_their_formula() {
    let points @ [a, b, c, d] = [Vec3::ZERO, Vec3::Y * 4.0, vec3(3.0, 4.0, 1.0), Vec3::X * 3.0];
    let bezier = drawn(|debug| drop(debug.bezier(points)));
    assert_eq!([bezier[0].from, bezier[bezier.len() - 1].to], [a, d]);
    for (index, segment) in bezier.iter().enumerate() {
        let t = (index as f32 + 0.5) / bezier.len() as f32;
        let [ab, bc, cd] = [a.lerp(b, t), b.lerp(c, t), c.lerp(d, t)];
        let exact = ab.lerp(bc, t).lerp(bc.lerp(cd, t), t);
        assert!(segment.from.midpoint(segment.to).distance(exact) < 11.3 / 2000.0);
    }
    assert_eq!(drawn(|debug| drop(debug.bezier([0.0, 1.0, 2.0, 3.0].map(Vec3::splat)))).len(), 1);

    let closed = drawn(|debug| drop(debug.spline(&[a, b, c, d, a])));
    assert!(points.iter().all(|point| closed.iter().any(|segment| segment.to == *point)));
    for (before, after) in closed.iter().zip(closed.iter().cycle().skip(1)) {
        assert!(
            before.to == after.from
                && (before.to - before.from).angle_between(after.to - after.from) < 0.3
        );
    }
    let broken = drawn(|debug| drop(debug.spline(&[a, b, Vec3::NAN, c, d])));
    assert!(points.iter().all(|point| ends(&broken).any(|end| end == *point)));
    assert_eq!(
        drawn(|debug| [&[][..], &[a]].into_iter().for_each(|it| drop(debug.spline(it)))).len(),
        0
    );

    let ellipse = drawn(|debug| drop(debug.ellipse(d, Vec3::X * 2.0, Vec3::Z)));
    assert!(ellipse.len() == 64 && ellipse[0].from == ellipse[63].to);
    assert!(ends(&ellipse).all(|at| ((at - d) / vec3(2.0, 1.0, 1.0)).is_normalized()));
    assert_eq!(drawn(|debug| drop(debug.curve(u32::MAX, Vec3::splat))).len(), 4096);
}

#[test]
fn a_bounding_sphere_holds_its_shape() {
    let shapes: [fn(&Drawer, Vec3, Vec3); 5] = [
        |debug, a, b| drop(debug.line(a, b)),
        |debug, a, b| drop(debug.capsule(a, b, 0.5)),
        |debug, a, b| drop(debug.arrow(a, b)),
        |debug, a, b| drop(debug.aabb(a, b)),
        |debug, a, b| drop(debug.circle(a, b, 2.0)),
    ];
    for shape in shapes {
        let (debug, mut frame) = start();
        shape(&debug, Vec3::splat(90.0), vec3(91.0, 92.0, 93.0));
        debug.screen().point(glam::Vec2::ZERO);
        let segments = next(&mut frame);
        let [(center, radius)] = frame.bounding_spheres().collect::<Vec<_>>()[..] else { panic!() };
        assert!(radius < 6.0 && ends(&segments).all(|at| at.distance(center) <= radius + 1e-4));
    }
}

#[test]
fn memory_shrinks_again_after_a_huge_frame() {
    let (debug, mut frame) = start();
    let mut step = debug.fixed_step();
    let mut load = |count: usize, frames: u32| {
        for _ in 0..frames {
            let lines = vec![[Vec3::ZERO; 2]; count];
            debug.lines(&lines);
            debug.lines(&lines).seconds(0.01);
            step.lines(&lines);
            step.end_tick();
            frame.advance(Duration::from_secs(1));
        }
        let shared = debug.shared().unwrap();
        (shared.pool.spare_pages(), shared.persistent.lock().timed.capacity())
    };
    load(50_000, 1);
    let (pages, timed) = load(10, 3);
    assert!(pages > 90 && timed >= 50_000, "{pages}");
    let (pages, timed) = load(10, 2 * list::IDLE_FRAMES);
    assert!(pages <= 2 && timed < 100, "{pages}");
}

#[test]
fn bad_values_are_skipped_and_leave_the_rest() {
    let segments = drawn(|debug| {
        for bad in [-1.0, f32::NAN, f32::INFINITY] {
            debug.sphere(Vec3::ZERO, bad);
            debug.obb(Vec3::ZERO, Quat::IDENTITY, vec3(1.0, bad, 1.0));
            debug.grid(Vec3::ZERO, Vec3::Y, u32::MAX, bad);
            debug.axes(Affine3A::IDENTITY, bad);
        }
        [0.0, -1.0, f32::NAN].into_iter().for_each(|width| drop(mark(debug, 1).width(width)));
        debug.aabb(Vec3::ONE, Vec3::ZERO);
        debug.frustum(Mat4::ZERO);
        debug.polyline(&[]);
        debug.polyline(&[Vec3::X, Vec3::Y, Vec3::NAN, Vec3::Z]);
        debug.mesh(&Vec3::AXES, &[0, 1, 3, 0, 1, 2, 0]);
    });
    assert_eq!(segments.len(), 1 + 3);
}

//! Where lines fall and how wide they are.

use kelson_gfx::debug::{DebugView, Drawer};
use kelson_gfx::glam::{Affine3A, Quat, Vec2, Vec3, vec2, vec3};
use kelson_gfx::{Color, DepthOrder};
use kelson_tests::on_one_topology;

use super::{Canvas, NEAR, Pixels, SIZE, assert_near, camera};

/// The part of a line in front of the near plane, in pixels, by a pinhole model in double precision.
fn projected(a: Vec3, b: Vec3) -> [Vec2; 2] {
    let a = a.as_dvec3();
    let b = b.as_dvec3();
    let near = -f64::from(NEAR);
    let crossing = a.lerp(b, (near - a.z) / (b.z - a.z));
    [a, b].map(|end| {
        let end = if end.z > near { crossing } else { end };
        let [width, height] = SIZE.map(f64::from);
        let scale = height / 2.0 / -end.z;
        vec2((width / 2.0 + end.x * scale) as f32, (height / 2.0 - end.y * scale) as f32)
    })
}

/// Nothing lies off the segment, and every cut across it has the width and the right middle.
#[track_caller]
fn assert_line(pixels: &Pixels, [from, to]: [Vec2; 2], width: f32) {
    let along = (to - from).normalize();
    let reach = width.max(1.0) / 2.0 + 0.55;
    for (at, alpha) in pixels.coverage() {
        let nearest = from + along * (at - from).dot(along).clamp(0.0, from.distance(to));
        assert!(
            alpha == 0.0 || at.distance(nearest) < reach,
            "{alpha} at {at}, off {from} to {to}"
        );
    }
    let (major, minor) = if along.x.abs() > along.y.abs() { (0, 1) } else { (1, 0) };
    let mut cuts = 0;
    for place in (0..SIZE[major]).map(|index| index as f32 + 0.5) {
        let distance = (place - from[major]) / along[major];
        let middle = from[minor] + along[minor] * distance;
        let margin = 2.0 * reach;
        if (margin..from.distance(to) - margin).contains(&distance)
            && (margin..SIZE[minor] as f32 - margin).contains(&middle)
        {
            let cut = pixels.coverage().filter(|(at, _)| at[major] == place);
            let sums: Vec2 = cut.map(|(at, alpha)| vec2(alpha, alpha * at[minor])).sum();
            assert_near(sums.x * along[major].abs(), width, 0.12);
            assert_near(sums.y / sums.x, middle, 0.1);
            cuts += 1;
        }
    }
    assert!(cuts >= 15, "only {cuts} cuts of {from} to {to} are in view");
}

#[test]
fn lines_have_their_place_and_width_at_any_slope_and_distance() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        for (step, width) in (0..10).zip([1.0, 1.5, 4.0, 9.0, 0.25].into_iter().cycle()) {
            let end = Vec2::from_angle(step as f32 * 0.61) * 0.7;
            let (a, b) = ((-end).extend(-1.0), end.extend(-1.0) * 50.0);
            let pixels = canvas.frame(|debug| drop(debug.line(a, b).width(width)))?;
            assert_line(&pixels, projected(a, b), width);
        }
        Ok(())
    });
}

#[test]
fn lines_are_clipped_at_the_near_plane_and_keep_their_width() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let front = vec3(-0.9, 0.5, -2.0);
        let far = |from: Vec3, through: Vec3| from + (through - from).normalize() * 1e4;
        let behind = vec3(0.8, -0.6, 1.0);
        let at_eye = vec3(0.5, -0.3, 0.0);
        // This one meets the near plane inside the view, where it must end.
        let through_lens = vec3(0.5, -0.25, 0.8);
        let visible = [
            [front, behind],
            [front, at_eye],
            [front, through_lens],
            [front, far(front, behind)],
            [far(at_eye, front), at_eye],
            [far(behind, front), far(front, behind)],
            [vec3(-1e4, 2e3, -5.0), vec3(1e4, -2e3, -5.0)],
            [front * 5e3, at_eye * 1e4],
        ];
        for order in [DepthOrder::Normal, DepthOrder::Reversed] {
            canvas.view = DebugView::new(&camera(order));
            for (index, [a, b]) in visible.into_iter().enumerate() {
                let [from, to] = if index % 2 == 0 { [a, b] } else { [b, a] };
                let pixels = canvas.frame(|debug| drop(debug.line(from, to).width(4.0)))?;
                assert_line(&pixels, projected(a, b), 4.0);
            }
            let pixels = canvas.frame(|debug| {
                let hidden = [[-front, behind], [-front * 5e3, behind * 1e4], [at_eye, -at_eye]];
                debug.lines(&hidden).width(4.0);
                debug.line(Vec3::ZERO, Vec3::ZERO).width(4.0);
                debug.sphere(-front, 1.0).solid(1.0);
                debug.text(-front, "behind");
            })?;
            assert_eq!(pixels.area(), 0.0);
        }
        Ok(())
    });
}

#[test]
fn bad_lines_are_skipped_or_clamped_and_leave_good_ones_unchanged() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let (a, b) = (vec3(-1.0, 0.2, -1.0), vec3(1.0, 0.4, -1.0));
        let good = |debug: &Drawer, y: f32| drop(debug.line(a + Vec3::Y * y, b).color(Color::RED));
        for native in [true, false] {
            canvas.view = canvas.view.native_lines(native);
            let alone =
                canvas.frame(|debug| [0.0, -0.8].into_iter().for_each(|y| good(debug, y)))?;
            let among = canvas.frame(|debug| {
                good(debug, 0.0);
                [0.0, -1.0, f32::NAN]
                    .into_iter()
                    .for_each(|width| drop(debug.line(a, b).width(width)));
                for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
                    let bad = vec3(0.0, bad, -1.0);
                    debug.lines(&[[a, bad], [bad, b], [bad, bad]]);
                    debug.point(bad);
                    debug.capsule(a, bad, 1.0).solid(0.5);
                    debug.triangle(bad, bad, b).solid(0.5);
                    debug.text(bad, "bad");
                    debug.text(a, "bad").offset(bad.truncate());
                    debug.screen().line(Vec2::ONE, bad.truncate());
                }
                debug.text(a, "bad").size(f32::NAN);
                good(debug, -0.8);
            })?;
            assert!(alone.area() > 200.0 && among == alone);
        }
        let dot = canvas.frame(|debug| drop(debug.line(a, a).width(8.0)))?;
        assert_near(dot.area(), 16.0 * std::f32::consts::PI, 1.0);
        assert!(dot.centroid().abs_diff_eq(projected(a, a)[0], 0.05));
        let extreme = canvas.frame(|debug| {
            debug.line(a, b).width(f32::INFINITY).dashed(f32::NAN, f32::INFINITY);
            debug.line(a * 1e38, b * -1e38);
            debug.sphere(a, 1e30).solid(f32::INFINITY);
            debug.text(a, "W").size(f32::INFINITY);
        })?;
        assert!(extreme.0.as_flattened().iter().all(|value| (0.0..=1.001).contains(value)));
        Ok(())
    });
}

/// The unit tests prove the sizes of what `segments` gives. This ties the GPU's expansion to that.
#[test]
fn instances_are_expanded_as_on_the_cpu_in_every_direction_and_at_length_zero() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let shapes: [fn(&Drawer, Vec3); 8] = [
            |debug, to| drop(debug.arrow(Vec3::ZERO, to)),
            |debug, to| drop(debug.circle(Vec3::ZERO, to, 0.7)),
            |debug, to| drop(debug.capsule(Vec3::ZERO, to, 0.4)),
            |debug, to| drop(debug.bone(Vec3::ZERO, to)),
            |debug, to| drop(debug.cylinder(Vec3::ZERO, to, 0.4)),
            |debug, to| drop(debug.cone(Vec3::ZERO, to, 0.4)),
            |debug, to| drop(debug.arc(Vec3::ZERO, to, vec3(0.5, 0.3, 0.4), -5.0)),
            |debug, to| drop(debug.obb(Vec3::ZERO, Quat::IDENTITY, to.abs() / 2.0 + 0.1)),
        ];
        let rotation = Quat::from_rotation_x(0.4) * Quat::from_rotation_y(0.6);
        let place = Affine3A::from_rotation_translation(rotation, Vec3::Z * -2.2);
        let axes = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        for to in axes.chain([Vec3::ONE.normalize(), Vec3::ZERO]) {
            for (index, shape) in shapes.into_iter().enumerate() {
                let gpu =
                    canvas.frame(|debug| debug.transformed(place, |debug| shape(debug, to)))?;
                let segments = canvas.renderer.frame().segments();
                let lines: Vec<_> = segments.iter().map(|line| [line.from, line.to]).collect();
                let cpu = canvas.frame(|debug| drop(debug.lines(&lines)))?;
                assert!(
                    gpu.area() > 1.0 && gpu.0.as_flattened().iter().all(|value| value.is_finite())
                );
                // Separate lines overlap at their joints, which darkens the soft edge there.
                for ((at, gpu), (_, cpu)) in gpu.coverage().zip(cpu.coverage()) {
                    let alike = (gpu > 0.0 || cpu < 0.5) && (cpu > 0.0 || gpu < 0.25);
                    assert!(alike, "shape {index} to {to} has {gpu}, not {cpu}, at {at}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_translucent_curve_has_no_beads_or_gaps_at_its_joints() {
    on_one_topology(|rig| {
        let center = vec2(80.0, 60.0);
        let half = Color::WHITE.with_alpha(0.4);
        let circle =
            |debug: &Drawer| drop(debug.screen().circle(center, 45.0).width(8.0).color(half));
        for (at, alpha) in Canvas::new(rig)?.frame(circle)?.coverage() {
            if (at.distance(center) - 45.0).abs() < 3.3 {
                assert_near(alpha, 0.4, 0.01);
            }
        }
        Ok(())
    });
}

#[test]
fn a_wide_translucent_polyline_covers_each_pixel_once_at_any_angle() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let zigzag = [
            [10.0, 100.0],
            [40.0, 20.0],
            [52.0, 100.0],
            [52.0, 100.0],
            [90.0, 100.0],
            [120.0, 100.0],
            [123.0, 99.0],
            [150.0, 80.0],
        ];
        // Its joints' bisectors pass through the centres of pixels.
        let closed = [[30.5, 30.5], [130.5, 30.5], [130.5, 90.5], [30.5, 90.5], [30.5, 30.5]];
        let wave = |i: u16| [f32::from(i) * 0.7 + 10.0, 60.0 + 30.0 * (f32::from(i) / 40.0).sin()];
        let dense: Vec<_> = (0..200).map(wave).collect();
        for points in [&zigzag[..], &closed, &dense] {
            let points: Vec<_> = points.iter().copied().map(Vec2::from).collect();
            let half = Color::WHITE.with_alpha(0.4);
            let pixels = canvas
                .frame(|debug| drop(debug.screen().polyline(&points).width(14.0).color(half)))?;
            for (at, alpha) in pixels.coverage() {
                let distances = points.array_windows().map(|&[a, b]| {
                    let share =
                        ((at - a).dot(b - a) / (b - a).length_squared().max(1e-9)).clamp(0.0, 1.0);
                    at.distance(a.lerp(b, share))
                });
                let covered = (7.5 - distances.fold(f32::MAX, f32::min)).clamp(0.0, 1.0);
                assert!((alpha - 0.4 * covered).abs() < 0.01, "{alpha} at {at}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_circle_is_round_at_every_size_and_shows_while_any_of_it_is_in_view() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        for radius in [0.5, 0.84, 3.2, 3.4, 12.9, 13.1, 50.0] {
            for center in [vec2(80.0, 60.0), vec2(-radius - 0.5, 60.0)] {
                let pixels =
                    canvas.frame(|debug| drop(debug.screen().circle(center, radius).width(3.0)))?;
                let sphere = |debug: &Drawer| {
                    drop(
                        debug
                            .sphere(
                                ((center - vec2(80.0, 60.0)) / 60.0).extend(-1.0) * 50.0,
                                radius * 50.0 / 60.0,
                            )
                            .width(3.0),
                    )
                };
                assert!(canvas.frame(sphere)?.area() > 0.5, "{radius}");
                for (at, alpha) in pixels.coverage() {
                    let covered = (2.0 - (at.distance(center) - radius).abs()).clamp(0.0, 1.0);
                    assert!(
                        (alpha - covered).abs() < 0.26,
                        "{alpha} at {at}, with radius {radius}"
                    );
                }
            }
        }
        Ok(())
    });
}

#[test]
fn native_lines_are_one_pixel_wide_and_points_stay() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        canvas.view = canvas.view.native_lines(true);
        let pixels = canvas.frame(|debug| {
            debug.screen().line(vec2(10.0, 20.5), vec2(110.0, 20.5)).width(9.0);
            debug.screen().circle(vec2(80.0, 70.0), 30.0).width(9.0);
            debug.screen().point(vec2(140.0, 100.0));
        })?;
        assert!((11..109).all(|x| [19, 20, 21].map(|y| pixels.alpha(x, y)) == [0.0, 1.0, 0.0]));
        let ring =
            pixels.coverage().filter(|(at, _)| (at.distance(vec2(80.0, 70.0)) - 30.0).abs() < 5.0);
        // Bresenham's rule gives about 170 pixels, and strict rectangles about 190.
        assert_near(ring.map(|(_, alpha)| alpha).sum(), 182.0, 18.0);
        assert_eq!(pixels.alpha(141, 101), 1.0);
        Ok(())
    });
}

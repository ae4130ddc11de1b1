use std::time::Duration;

use glam::{Mat4, Quat, Vec3, vec3};
use kelson_gfx_core::Color;
use kelson_gfx_debug::{DebugFrame, Drawer, Segment};
use serde_json::Value;

use super::*;

const VIEWS: [ForceView; 3] = [ForceView::All, ForceView::Net, ForceView::ByType];

pub(crate) fn drawn(draw: impl FnOnce(&Drawer)) -> Vec<Segment> {
    let debug = Drawer::new();
    let mut frame = DebugFrame::new(&debug);
    draw(&debug);
    frame.advance(Duration::ZERO);
    frame.segments()
}

pub(crate) fn of_color(segments: &[Segment], color: Color) -> Vec<[Vec3; 2]> {
    segments.iter().filter(|it| it.color == color).map(|it| [it.from, it.to]).collect()
}

fn enabled() -> ForceDebugger {
    let mut debugger = ForceDebugger::new();
    debugger.set_enabled(true);
    debugger
}

fn busy_step(debugger: &mut ForceDebugger) {
    let mut step = debugger.step();
    step.body(BodyId(9), Vec3::X * 5.0).force_at("contact", Vec3::Y * 2.0, Vec3::X * 8.0);
    step.body(BodyId(4), Vec3::ZERO).torque("motor", Vec3::Z * 3.0);
    step.body(BodyId(7), Vec3::ZERO);
    let mut body = step.body(BodyId(9), Vec3::X * 5.0);
    body.force("contact", Vec3::Y * 8.0).force("gravity", Vec3::Y * -10.0).torque("motor", Vec3::Z);
}

#[test]
fn bones_run_to_their_parents_and_spheres_are_sized_to_the_model() {
    for size in [0.01, 100.0] {
        let joint = |parent, place: Vec3| Joint {
            id: 0,
            name: None,
            parent,
            world: Mat4::from_translation(place * size),
        };
        let joints = [joint(Some(1), Vec3::Y), joint(None, Vec3::ZERO), joint(Some(99), Vec3::X)];
        let segments = drawn(|debug| SkeletonOverlay::new().names(true).draw(debug, &joints));
        assert_eq!(of_color(&segments, Color::YELLOW), [[Vec3::ZERO, Vec3::Y * size]]);
        let spheres = of_color(&segments, Color::ORANGE);
        for joint in joints {
            let radius =
                spheres.iter().map(|it| it[0].distance(joint.position())).fold(f32::MAX, f32::min);
            assert!((0.005..0.02).contains(&(radius / size)), "{radius}");
        }
    }
}

#[test]
fn a_failing_hinge_is_a_long_blue_line_beside_its_magenta_limits() {
    let kind = ConstraintKind::Hinge { limits: Some([0.0, 1.0]) };
    let hinge =
        Constraint { kind, anchors: [Vec3::ZERO, Vec3::Y * 9.0], frames: [Quat::IDENTITY; 2] };
    let segments = drawn(|debug| PhysicsOverlay::new().marker_size(1.0).constraint(debug, &hinge));
    assert_eq!(of_color(&segments, Color::BLUE), [hinge.anchors]);
    let marks = of_color(&segments, Color::MAGENTA);
    assert!(marks.contains(&[Vec3::NEG_X, Vec3::X]));
    let rim = marks.as_flattened().iter().filter(|it| it.x.abs() < 0.5 && it.length() > 0.5);
    let angles = rim.map(|it| it.z.atan2(it.y));
    assert!(angles.clone().fold(9.0, f32::min).abs() < 1e-3);
    assert!((angles.fold(0.0, f32::max) - 1.0).abs() < 1e-3);
    assert!(
        drawn(|debug| PhysicsOverlay::new().constraints(false).constraint(debug, &hinge))
            .is_empty()
    );
}

#[test]
fn rows_hold_net_values_moments_and_magnitudes() {
    let mut debugger = enabled();
    debugger.set_name(BodyId(9), "crate");
    busy_step(&mut debugger);
    let report = debugger.report();
    let [spun, pressed] = &report.bodies[..] else { panic!("{report}") };
    assert_eq!(
        (spun.name.as_str(), spun.net_torque, spun.forces.len()),
        ("body 4", Vec3::Z * 3.0, 0)
    );
    assert_eq!((pressed.name.as_str(), pressed.net_force), ("crate", Vec3::ZERO));
    assert_eq!((pressed.net_torque, pressed.force_magnitude_sum), (Vec3::Z * 7.0, 20.0));
    assert_eq!((report.peak_force, report.peak_torque), (10.0, 6.0));
    assert_eq!((report.force_count, report.torque_count), (3, 2));
}

#[test]
fn figures_never_pile_up() {
    let mut debugger = enabled();
    busy_step(&mut debugger);
    let first = debugger.report();
    (0..5).for_each(|_| busy_step(&mut debugger));
    assert_eq!(debugger.report(), ForceReport { step: 6, ..first });
    drop(debugger.step());
    assert_eq!(debugger.report(), ForceReport { step: 7, ..ForceReport::default() });
    debugger.set_enabled(false);
    busy_step(&mut debugger);
    assert!(debugger.report().bodies.is_empty());
}

#[test]
fn a_nested_step_does_not_end_the_outer_one() {
    let mut debugger = enabled();
    let mut outer = debugger.step();
    outer.body(BodyId(1), Vec3::ZERO).force("before", Vec3::X);
    busy_step(&mut outer);
    assert_eq!(outer.report().step, 0);
    outer.body(BodyId(1), Vec3::ZERO).force("after", Vec3::X);
    drop(outer);
    let report = debugger.report();
    assert_eq!((report.step, report.force_count), (1, 5));
    assert_eq!(report.body(BodyId(1)).unwrap().net_force, Vec3::X * 2.0);
}

#[test]
fn zeros_give_no_nan_and_a_nan_spoils_nothing_else() {
    let mut debugger = enabled();
    debugger
        .step()
        .body(BodyId(1), Vec3::ZERO)
        .force("idle", Vec3::ZERO)
        .torque("idle", Vec3::ZERO);
    let report = debugger.report();
    assert!(!report.to_json().contains("null") && !report.to_string().contains("NaN"));
    for view in VIEWS {
        assert!(
            drawn(|debug| ForceOverlay::new().view(view).threshold(0.0).draw(debug, &report))
                .is_empty()
        );
    }

    debugger.step().body(BodyId(1), Vec3::ZERO).force("bad", Vec3::NAN).force("good", Vec3::X);
    let report = debugger.report();
    assert_eq!((report.bodies[0].net_force, report.peak_force), (Vec3::X, 1.0));
    assert!(report.to_string().contains("NOT FINITE"));
    // A full scale of zero must not divide the arrow away.
    let segments = drawn(|debug| ForceOverlay::new().full_scale(0.0, 0.0).draw(debug, &report));
    assert!(segments.iter().any(|it| it.to.abs_diff_eq(Vec3::X * 3.0, 1e-4)));
}

#[test]
fn views_change_what_is_shown_and_not_what_is_collected() {
    let mut debugger = enabled();
    busy_step(&mut debugger);
    let report = debugger.report();
    let shown = |overlay: ForceOverlay| drawn(|debug| overlay.draw(debug, &report));
    let has_tip = |overlay, tip| shown(overlay).iter().any(|it| it.to.abs_diff_eq(tip, 1e-4));
    let [all, net, by_type] = VIEWS.map(|view| ForceOverlay::new().view(view).torques(false));
    assert!(has_tip(all, vec3(8.0, 0.2, 0.0)) && has_tip(all, vec3(5.0, 0.8, 0.0)));
    assert!(has_tip(by_type, vec3(5.0, 1.0, 0.0)) && !has_tip(by_type, vec3(8.0, 0.2, 0.0)));
    assert!(!has_tip(all.threshold(2.0), vec3(8.0, 0.2, 0.0)));
    assert!(shown(net).is_empty() && !shown(net.torques(true)).is_empty());
    assert_eq!(debugger.report(), report);
}

#[test]
fn the_summary_agrees_with_the_rows_in_text_and_json() {
    let mut debugger = enabled();
    debugger.set_name(BodyId(4), "a \"wheel\"");
    busy_step(&mut debugger);
    let json: Value = serde_json::from_str(&debugger.report().to_json()).unwrap();
    assert_eq!(json["version"], 1);
    let rows = json["bodies"].as_array().unwrap();
    for (count, list) in [("force_count", "forces"), ("torque_count", "torques")] {
        assert_eq!(json[count], rows.iter().map(|it| it[count].as_u64().unwrap()).sum::<u64>());
        assert!(rows.iter().all(|it| it[count] == it[list].as_array().unwrap().len()));
    }
    assert_eq!((&rows[0]["name"], &rows[1]["net_torque"][2]), (&"a \"wheel\"".into(), &7.0.into()));
    let text = "step 1: 2 bodies, 3 forces, 2 torques, peak force 10.00, peak torque 6.00\n\
        body       forces torques   net force  net torque  sum of magnitudes\n\
        a \"wheel\"       0       1        0.00        3.00               0.00\n\
        body 9          3       1        0.00        7.00              20.00";
    assert_eq!(debugger.report().to_string(), text);
}

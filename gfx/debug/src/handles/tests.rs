//! Drags by pixels, through cameras of several kinds.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::time::Duration;

use glam::camera::rh::proj::vulkan;
use glam::{Mat4, vec2, vec3};
use kelson_gfx_core::{DepthOrder, Orbit};

use super::*;
use crate::DebugFrame;

const SIZE: Vec2 = vec2(800.0, 600.0);
const CENTER: Vec3 = vec3(1.0, 0.5, -0.5);

struct Bench {
    debug: Drawer,
    camera: Camera,
    handles: Handles,
    placement: Placement,
}

impl Bench {
    /// With reversed and normal depth, and without perspective.
    fn all(mode: HandleMode) -> impl Iterator<Item = Self> {
        let orbit = Orbit::new(Vec3::ZERO, 8.0).with_angles(0.7, 0.6).camera(4.0 / 3.0);
        let flat =
            Mat4::from_translation(Vec3::Z * -0.01) * Mat4::from_scale(vec3(0.15, -0.2, -0.01));
        let others = [vulkan::perspective(0.9, 4.0 / 3.0, 0.1, 100.0), flat];
        let others =
            others.map(|projection| Camera::new(orbit.view, projection, DepthOrder::Normal));
        [orbit].into_iter().chain(others).map(move |camera| Self::new(camera, mode))
    }

    fn new(camera: Camera, mode: HandleMode) -> Self {
        let placement = Placement { translation: CENTER, ..Placement::IDENTITY };
        Self { debug: Drawer::new(), camera, handles: Handles::new(mode), placement }
    }

    /// Of an axis, in the world.
    fn length(&self) -> f32 {
        let viewport = Viewport::new(&self.camera, SIZE);
        Layout::new(&viewport, &self.placement, self.handles.mode, false, 100.0).unwrap().length
    }

    fn pixel(&self, offset: Vec3) -> Vec2 {
        self.camera.project(CENTER + offset, SIZE).unwrap()
    }

    fn point(&mut self, position: Vec2, down: bool) -> bool {
        let pointer = Pointer { position: Some(position), down };
        self.handles.update(&self.debug, &self.camera, SIZE, pointer, &mut self.placement)
    }

    /// Through points that are given from where the object started.
    fn drag(&mut self, path: &[Vec3]) -> Placement {
        path.iter().for_each(|&offset| _ = self.point(self.pixel(offset), true));
        self.point(self.pixel(path[path.len() - 1]), false);
        std::mem::replace(
            &mut self.placement,
            Placement { translation: CENTER, ..Placement::IDENTITY },
        )
    }
}

#[track_caller]
fn assert_near(value: Vec3, expected: Vec3) {
    assert!(value.abs_diff_eq(expected, 2e-3), "{value} is not {expected}");
}

#[test]
fn what_is_held_stays_under_the_pointer() {
    for mut bench in Bench::all(HandleMode::Move) {
        let length = bench.length();
        for axis in Vec3::AXES {
            let grip = axis * length * 0.9;
            assert_near(bench.drag(&[grip, grip + axis * 1.3]).translation, CENTER + axis * 1.3);
            let grip = (Vec3::ONE - axis) * length * 0.42;
            let moved = (Vec3::ONE - axis) * vec3(0.7, -0.4, 1.1);
            assert_near(bench.drag(&[grip, grip + moved]).translation, CENTER + moved);
        }
        let start = bench.pixel(Vec3::ZERO);
        assert!(!bench.point(start, true) && bench.point(start + 50.0, true));
        assert!(bench.pixel(bench.placement.translation - CENTER).abs_diff_eq(start + 50.0, 0.1));
        bench.handles.cancel(&mut bench.placement);
        assert!(!bench.point(start + 60.0, true) && bench.placement.translation == CENTER);
    }
}

#[test]
fn drags_snap_and_follow_the_objects_own_axes_if_asked() {
    for mut bench in Bench::all(HandleMode::Move) {
        bench.handles.snap_distance = 0.5;
        bench.handles.local = true;
        bench.placement.rotation = Quat::from_rotation_z(0.4);
        let axis = bench.placement.rotation * Vec3::X;
        let grip = axis * bench.length() * 0.9;
        let slowly = Vec::from_iter((0..14).map(|step| grip + axis * step as f32 * 0.1));
        assert_near(bench.drag(&slowly).translation, CENTER + axis * 1.5);
    }
}

#[test]
fn a_ring_turns_by_the_angle_swept_and_snaps() {
    for mut bench in Bench::all(HandleMode::Rotate) {
        for (axis, step, swept, expected) in
            [(Vec3::Y, 0.0, 1.0, 1.0), (Vec3::X, 0.5, -0.7, -0.5), (Vec3::Z, 1.0, TAU + 0.6, 7.0)]
        {
            bench.handles.snap_angle = step;
            let grip = (Vec3::ONE - axis).normalize() * bench.length();
            let path = Vec::from_iter(
                (0..=10).map(|i| Quat::from_axis_angle(axis, swept * i as f32 / 10.0) * grip),
            );
            let turned = bench.drag(&path);
            assert_near(turned.rotation * grip, Quat::from_axis_angle(axis, expected) * grip);
            assert_eq!((turned.translation, turned.scale), (CENTER, Vec3::ONE));
        }
    }
}

#[test]
fn a_ring_that_is_seen_on_edge_rolls_and_an_axis_that_points_at_the_eye_is_not_there() {
    let camera = Orbit::new(CENTER, 8.0).with_angles(0.0, 0.0).camera(4.0 / 3.0);
    let mut bench = Bench::new(camera, HandleMode::Rotate);
    let start = SIZE / 2.0 + Vec2::X * 40.0;
    bench.point(start, true);
    bench.point(start + Vec2::X * 100.0 * FRAC_PI_2, false);
    assert_near(bench.placement.rotation * Vec3::Z, Vec3::X);

    let mut bench = Bench::new(camera, HandleMode::Move);
    let mut frame = DebugFrame::new(&bench.debug);
    bench.point(Vec2::ZERO, false);
    frame.advance(Duration::ZERO);
    let depth = frame.segments().iter().map(|it| (it.to.z - CENTER.z).abs()).fold(0.0, f32::max);
    assert!(depth > 0.0 && depth < bench.length() * 0.1);
}

#[test]
fn scaling_goes_by_the_ratio_and_never_through_zero() {
    for mut bench in Bench::all(HandleMode::Scale) {
        let grip = Vec3::Y * bench.length();
        assert_near(bench.drag(&[grip, grip * 1.6]).scale, vec3(1.0, 1.6, 1.0));
        assert_near(bench.drag(&[grip, -grip]).scale, vec3(1.0, 0.01, 1.0));
        bench.handles.snap_scale = 0.25;
        assert_near(bench.drag(&[grip, grip * 1.6]).scale, vec3(1.0, 1.5, 1.0));
        let start = bench.pixel(Vec3::ZERO);
        bench.point(start, true);
        bench.point(start + Vec2::X * 100.0, false);
        assert_near(bench.placement.scale, Vec3::splat(2.0));
    }
}

#[test]
fn only_a_press_on_a_handle_that_is_shown_takes_the_pointer() {
    for mut bench in Bench::all(HandleMode::Move) {
        let on_arrow = bench.pixel(Vec3::X * bench.length() * 0.9);
        for (position, down, wanted) in
            [(Vec2::ZERO, true, false), (on_arrow, true, false), (on_arrow, false, true)]
        {
            assert!(!bench.point(position, down));
            assert_eq!((bench.handles.wants_pointer(), bench.handles.drag_start()), (wanted, None));
        }
        bench.debug = bench.debug.channel("editor");
        bench.debug.set_channel("editor", false);
        assert!(!bench.point(on_arrow, true) && !bench.point(on_arrow + 9.0, true));
        assert!(!bench.handles.wants_pointer());
    }
}

#[test]
fn no_pointer_or_camera_makes_the_placement_infinite() {
    for mode in [HandleMode::Move, HandleMode::Rotate, HandleMode::Scale] {
        for mut bench in Bench::all(mode) {
            let mut random = fastrand::Rng::with_seed(mode as u64);
            let camera = bench.camera;
            let mut changes = 0;
            for _ in 0..200 {
                bench.camera = camera;
                bench.placement = Placement { translation: CENTER, ..Placement::IDENTITY };
                let start =
                    bench.pixel(Vec3::ZERO) + vec2(random.f32() - 0.5, random.f32() - 0.5) * 200.0;
                bench.point(start, true);
                let far = [1.0, 1e4, 1e30, f32::NAN][random.usize(..4)];
                if random.u32(..9) == 0 {
                    bench.camera.projection = Mat4::ZERO;
                }
                changes +=
                    u32::from(bench.point(start + vec2(random.f32() - 0.5, 0.3) * far, false));
                assert!(Affine3A::from(bench.placement).is_finite());
            }
            assert!(changes > 3, "{mode:?}");
        }
    }
}

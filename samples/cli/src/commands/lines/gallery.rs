//! One of every shape and style.

use std::f32::consts::TAU;

use kelson_gfx::debug::{Depth, Drawer};
use kelson_gfx::glam::{Affine3A, Quat, Vec2, Vec3, vec2, vec3};
use kelson_gfx::text::Anchor;
use kelson_gfx::{Color, Orbit};

const COLUMNS: usize = 7;
const SPACING: Vec2 = vec2(2.5, 2.5);
const PALETTE: [u32; COLUMNS] =
    [0xff6b6b, 0xffa94d, 0xffe066, 0x8ce99a, 0x66d9e8, 0x74a9ff, 0xda8cff];
const CAPTION: Color = Color::hex(0xc8ced9);

/// Each draws inside a cube from -1 to 1.
type Exhibit = (&'static str, fn(&Drawer));

const TILT: Vec3 = vec3(0.35, 0.55, -0.2);

#[rustfmt::skip]
const EXHIBITS: [Exhibit; 3 * COLUMNS] = [
    ("line, ray, point", lines),
    ("curves, joints", curves),
    ("arrow", |d| drop(d.arrow(-TILT * 1.6, TILT * 1.6))),
    ("circle, arc", rounds),
    ("axes", |d| drop(d.axes(Affine3A::from_translation(Vec3::splat(-0.5)), 1.3).solid(1.0))),
    ("grid", |d| drop(d.grid(Vec3::ZERO, vec3(0.0, 1.0, 0.8), 6, 0.3).width(1.0))),
    ("plane", |d| drop(d.plane(Vec3::ZERO, vec3(0.0, 1.0, 0.5), 1.5).solid(0.25))),

    ("sphere", |d| drop(d.sphere(Vec3::ZERO, 0.8).solid(0.12))),
    ("capsule", |d| drop(d.capsule(-TILT * 0.85, TILT * 0.85, 0.4).solid(0.12))),
    ("cylinder", |d| drop(d.cylinder(-TILT, TILT, 0.55).solid(0.12))),
    ("cone", |d| drop(d.cone(Vec3::Y * -0.6, Vec3::Y * 0.9, 0.7).solid(0.12))),
    ("aabb, obb", boxes),
    ("bone", |d| drop(d.bone(-TILT * 1.6, TILT * 1.6).solid(0.12))),
    ("frustum", frustum),

    ("mesh", terrain),
    ("widths", widths),
    ("dashes", dashes),
    ("text", labels),
    ("on top", |d| ring(d, Depth::OnTop)),
    ("tested", |d| ring(d, Depth::Tested)),
    ("dimmed", |d| ring(d, Depth::Dimmed)),
];

/// Turned a little, so that shapes show their depth from the front.
fn place(index: usize) -> Affine3A {
    let cell = vec2((index % COLUMNS) as f32 - 3.0, 1.3 - (index / COLUMNS) as f32) * SPACING;
    let rotation = Quat::from_rotation_x(0.35) * Quat::from_rotation_y(-0.45);
    Affine3A::from_rotation_translation(rotation, cell.extend(0.0))
}

pub(super) fn orbit() -> Orbit {
    let mut orbit = Orbit::new(Vec3::ZERO, 27.0).with_angles(0.0, 0.0);
    orbit.field_of_view = 0.38;
    orbit
}

/// Cubes from -1 to 1, for the exhibits of depth modes to hide behind.
pub(super) fn pillars() -> impl Iterator<Item = Affine3A> {
    let shape = Affine3A::from_scale(vec3(0.3, 0.8, 0.3));
    (EXHIBITS.len() - 3..EXHIBITS.len()).map(move |index| place(index) * shape)
}

pub(super) fn shapes(debug: &Drawer) {
    for (index, (name, draw)) in EXHIBITS.into_iter().enumerate() {
        let color = Color::hex(PALETTE[index % COLUMNS]);
        debug.with_color(color).transformed(place(index), draw);
        debug.text(Vec3::from(place(index).translation) - Vec3::Y * 1.2, name).color(CAPTION);
    }
}

/// A strip along the bottom of a view of `size` pixels.
pub(super) fn flat_shapes(debug: &Drawer, size: Vec2) {
    let at = |column: f32| vec2(size.x / 2.0 + column * 70.0, size.y - 50.0);
    let screen = debug.screen();
    let half = vec2(24.0, 16.0);
    let color = |index: usize| Color::hex(PALETTE[index]);
    screen.text(at(-2.7), "2D, in pixels:").anchor(Anchor::RIGHT).color(CAPTION);
    screen.line(at(-2.0) - half, at(-2.0) + half).color(color(0)).width(3.0);
    screen.arrow(at(-1.0) - half, at(-1.0) + half).color(color(1)).solid(1.0);
    screen.circle(at(0.0), 20.0).color(color(2)).width(3.0);
    screen.aabb(at(1.0) - half, at(1.0) + half).color(color(3)).solid(0.25);
    screen.obb(at(2.0), 0.5, half).color(color(4)).dashed(5.0, 3.0);
    screen.circle(at(3.0), 20.0).color(color(5)).solid(0.6).width(0.0);
    let wave = [[-1.0, 1.0], [-0.4, -1.0], [0.3, 0.8], [1.0, -1.0]];
    screen
        .spline(&wave.map(|offset| at(4.0) + half * Vec2::from(offset)))
        .color(color(6))
        .width(3.0);
}

fn lines(debug: &Drawer) {
    debug.line(vec3(-0.9, -0.2, 0.0), vec3(0.2, 0.9, 0.0));
    debug.ray(vec3(-0.6, -0.6, 0.0), vec3(1.3, 1.3, 0.0));
    debug.points(&[0.0, 0.3, 0.6, 0.9].map(|t| vec3(t, t - 0.7, 0.0)));
}

fn curves(debug: &Drawer) {
    let point = |t: f32| Quat::from_rotation_y(3.0 * TAU * t) * vec3(0.7, 1.5 * t - 0.75, 0.0);
    debug.curve(120, point);
    let zigzag = [[-0.8, -0.7], [-0.4, 0.7], [0.0, -0.3], [0.8, 0.1]];
    debug.polyline(&zigzag.map(|[x, y]| vec3(x, y, 0.0))).width(14.0).color([1.0, 1.0, 1.0, 0.15]);
}

fn rounds(debug: &Drawer) {
    debug.circle(Vec3::ZERO, Vec3::Z, 0.85);
    debug.arc(Vec3::ZERO, Vec3::Z, Vec3::X * 0.6, 4.0).width(3.0).solid(0.25);
}

fn boxes(debug: &Drawer) {
    debug.aabb(Vec3::splat(-0.65), Vec3::splat(0.65));
    debug.obb(Vec3::ZERO, Quat::from_rotation_z(0.6), vec3(0.5, 0.2, 0.3)).solid(0.3);
}

fn frustum(debug: &Drawer) {
    let mut camera = Orbit::new(Vec3::X * 0.7, 1.7).with_angles(-TAU / 4.0, 0.0).camera(1.0);
    camera.projection = kelson_gfx::glam::camera::rh::proj::vulkan::perspective(0.7, 1.0, 0.4, 1.7);
    debug.frustum(camera.view_projection()).solid(0.1);
}

fn terrain(debug: &Drawer) {
    let positions: [Vec3; 25] = std::array::from_fn(|i| {
        let at = vec2((i % 5) as f32, (i / 5) as f32) * 0.4 - 0.8;
        vec3(at.x, 0.9 * (-4.0 * at.length_squared()).exp() - 0.3, at.y)
    });
    let cells = (0..19).filter(|i| i % 5 != 4);
    let indices: Vec<_> = cells.flat_map(|i| [i, i + 1, i + 5, i + 1, i + 6, i + 5]).collect();
    debug.mesh(&positions, &indices).width(1.0);
}

fn widths(debug: &Drawer) {
    for (row, width) in [0.3, 1.0, 2.0, 4.0, 8.0, 14.0].into_iter().enumerate() {
        let y = 0.75 - 0.28 * row as f32;
        debug.line(vec3(-0.8, y, 0.0), vec3(0.8, y, 0.0)).width(width);
    }
}

fn dashes(debug: &Drawer) {
    debug.circle(Vec3::ZERO, Vec3::Z, 0.85).dashed(7.0, 5.0).width(2.0);
    for (y, dash, gap) in [(0.3, 2.0, 3.0), (0.0, 6.0, 4.0), (-0.3, 14.0, 5.0)] {
        debug.line(vec3(-0.6, y, 0.0), vec3(0.6, y, 0.0)).dashed(dash, gap).width(2.0);
    }
}

fn labels(debug: &Drawer) {
    debug.text(Vec3::Y * 0.35, "Ag&").size(64.0);
    debug.text(Vec3::Y * -0.55, "Δt = 16 ms\nÅngström, Жук").size(13.0);
}

fn ring(debug: &Drawer, depth: Depth) {
    debug.circle(Vec3::ZERO, Vec3::Y, 0.9).width(4.0).depth(depth);
    debug.line(vec3(-0.9, 0.5, 0.0), vec3(0.9, 0.5, 0.0)).width(2.0).depth(depth);
}

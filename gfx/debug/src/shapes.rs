//! The shapes in 3D.

use std::f32::consts::TAU;

use glam::{Affine3A, Mat3, Mat4, Quat, Vec2, Vec3, Vec4};
use kelson_gfx_core::Color;

use super::mesh::Mesh;
use super::pen::Pen;
use super::{Drawer, Figure, Shape};

pub(super) const AXIS_COLORS: [Color; 3] =
    [Color::hex(0xff4040), Color::hex(0x40e040), Color::hex(0x4080ff)];
const POINT_WIDTH: f32 = 6.0;
const MAX_GRID_CELLS: u32 = 4096;

impl Drawer {
    /// A line between two points.
    #[inline(always)]
    pub fn line(&self, from: Vec3, to: Vec3) -> Shape<'_, impl Figure> {
        self.shape(
            #[inline(always)]
            move |pen| pen.line(from, to),
        )
    }

    /// Many lines of one style.
    #[inline]
    pub fn lines(&self, lines: &[[Vec3; 2]]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| lines.iter().for_each(|&[from, to]| pen.line(from, to)))
    }

    /// Many lines, each with a colour of its own.
    #[inline]
    pub fn colored_lines(&self, lines: &[([Vec3; 2], Color)]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            lines.iter().for_each(|&([a, b], color)| pen.colored(color).line(a, b))
        })
    }

    /// Lines from each point to the next, with round joints. It is closed if it ends where it starts.
    #[inline]
    pub fn polyline(&self, points: &[Vec3]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| pen.polyline(points.iter().copied()))
    }

    /// A line from `origin` to `origin + vector`.
    #[inline(always)]
    pub fn ray(&self, origin: Vec3, vector: Vec3) -> Shape<'_, impl Figure> {
        self.line(origin, origin + vector)
    }

    /// An arrow whose head takes a fifth of its length.
    #[inline]
    pub fn arrow(&self, from: Vec3, to: Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| arrow(pen, from, to))
    }

    /// A round dot, 6 pixels across unless the call sets a width.
    #[inline]
    pub fn point(&self, position: Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| pen.point(position)).width(POINT_WIDTH)
    }

    /// Many dots of one style.
    #[inline]
    pub fn points(&self, positions: &[Vec3]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| positions.iter().for_each(|&at| pen.point(at))).width(POINT_WIDTH)
    }

    /// A circle that faces along `normal`.
    #[inline]
    pub fn circle(&self, center: Vec3, normal: Vec3, radius: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| pen.mesh(Mesh::Arc, along(center, normal), radius, TAU))
    }

    /// The path of `center + start` as it turns about `axis` by `angle` radians, right-handed and at
    /// most one whole turn either way. Its solid is the sector.
    #[inline]
    pub fn arc(&self, center: Vec3, axis: Vec3, start: Vec3, angle: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            let y = direction(axis);
            let lift = y * start.dot(y);
            let x = start - lift;
            let frame =
                Affine3A::from_mat3_translation(Mat3::from_cols(x, y, x.cross(y)), center + lift);
            pen.mesh(Mesh::Arc, frame, 1.0, angle.clamp(-TAU, TAU));
        })
    }

    /// A sphere, outlined by three circles.
    #[inline(always)]
    pub fn sphere(&self, center: Vec3, radius: f32) -> Shape<'_, impl Figure> {
        self.shape(
            #[inline(always)]
            move |pen| sphere(pen, center, radius),
        )
    }

    /// Many spheres of one style, each a centre and a radius.
    #[inline]
    pub fn spheres(&self, spheres: &[(Vec3, f32)]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| spheres.iter().for_each(|&(at, radius)| sphere(pen, at, radius)))
    }

    /// A capsule whose two half spheres have their centres at `from` and `to`.
    #[inline]
    pub fn capsule(&self, from: Vec3, to: Vec3, radius: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| match from.distance(to) / 2.0 {
            0.0 => sphere(pen, from, radius),
            half => pen.mesh(Mesh::Capsule, along(from.midpoint(to), to - from), radius, half),
        })
    }

    /// A cylinder whose ends have their centres at `from` and `to`.
    #[inline]
    pub fn cylinder(&self, from: Vec3, to: Vec3, radius: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            let frame = along(from.midpoint(to), to - from);
            pen.mesh(Mesh::Cylinder, frame, radius, from.distance(to) / 2.0);
        })
    }

    /// A cone from the centre of its base to its tip.
    #[inline]
    pub fn cone(&self, base: Vec3, tip: Vec3, radius: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            pen.mesh(Mesh::Cone, along(base, tip - base), radius, base.distance(tip))
        })
    }

    /// A bone as modelling programs show it: an octahedron that is widest near `from`.
    #[inline]
    pub fn bone(&self, from: Vec3, to: Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            let length = from.distance(to);
            pen.mesh(Mesh::Bone, along(from, to - from), length / 10.0, length);
        })
    }

    /// An oriented box.
    #[inline]
    pub fn obb(&self, center: Vec3, rotation: Quat, half_extents: Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            if half_extents.min_element() >= 0.0 {
                let rotation = rotation.normalize();
                let frame =
                    Affine3A::from_scale_rotation_translation(half_extents, rotation, center);
                pen.mesh(Mesh::Box, frame, 1.0, 0.0);
            }
        })
    }

    /// An axis-aligned box. One whose `min` is above its `max` is empty, and is skipped.
    #[inline]
    pub fn aabb(&self, min: Vec3, max: Vec3) -> Shape<'_, impl Figure> {
        self.obb(min.midpoint(max), Quat::IDENTITY, (max - min) / 2.0)
    }

    /// What a camera with this matrix sees, with either order of depth. If it has no far plane, the
    /// frustum ends at a hundred times the distance of the near one.
    #[inline]
    pub fn frustum(&self, view_projection: Mat4) -> Shape<'_, impl Figure> {
        self.shape(move |pen| frustum(pen, view_projection))
    }

    /// A square of a plane with sides of `size`, and an arrow along its normal.
    #[inline]
    pub fn plane(&self, center: Vec3, normal: Vec3, size: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            if size >= 0.0 {
                let frame = along(center, normal);
                let at = |corner: Vec2| Vec3::new(corner.x, 0.0, corner.y) * size / 2.0;
                pen.polygon(SQUARE.map(|corner| frame.transform_point3(at(corner))));
                arrow(pen, center, frame.transform_point3(Vec3::Y * size / 2.0));
            }
        })
    }

    /// A square grid with `cells` on each side, at most 4096, that are `spacing` wide.
    #[inline]
    pub fn grid(
        &self,
        center: Vec3,
        normal: Vec3,
        cells: u32,
        spacing: f32,
    ) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            let frame = along(center, normal);
            let cells = cells.min(MAX_GRID_CELLS);
            let half = cells as f32 * spacing / 2.0;
            let at = |x, z| frame.transform_point3(Vec3::new(x, 0.0, z));
            for step in (0..=cells).filter(|_| spacing >= 0.0).map(|i| i as f32 * spacing - half) {
                pen.line(at(step, -half), at(step, half));
                pen.line(at(-half, step), at(half, step));
            }
        })
    }

    /// The X, Y and Z axes of a space, as red, green and blue arrows of `length` in that space.
    #[inline]
    pub fn axes(&self, space: Affine3A, length: f32) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            for (axis, color) in Vec3::AXES.into_iter().zip(AXIS_COLORS).filter(|_| length >= 0.0) {
                let tip = space.transform_point3(axis * length);
                arrow(pen.colored(color), space.translation.into(), tip);
            }
        })
    }

    /// A triangle.
    #[inline]
    pub fn triangle(&self, a: Vec3, b: Vec3, c: Vec3) -> Shape<'_, impl Figure> {
        self.shape(move |pen| pen.polygon([a, b, c]))
    }

    /// The edges of a mesh with three indices for each triangle. A triangle with an index out of
    /// range is skipped.
    #[inline]
    pub fn mesh(&self, positions: &[Vec3], indices: &[u32]) -> Shape<'_, impl Figure> {
        self.shape(move |pen| {
            for triangle in indices.as_chunks::<3>().0 {
                if let [Some(a), Some(b), Some(c)] = triangle.map(|i| positions.get(i as usize)) {
                    // Most corners of a mesh are shared, so joints would gain nothing.
                    [[a, b], [b, c], [c, a]]
                        .into_iter()
                        .for_each(|[from, to]| pen.line(*from, *to));
                    pen.fill([*a, *b, *c]);
                }
            }
        })
    }
}

pub(super) const SQUARE: [Vec2; 4] =
    [Vec2::NEG_ONE, Vec2::new(1.0, -1.0), Vec2::ONE, Vec2::new(-1.0, 1.0)];

/// Y for a vector of no length, and NaN for one that is not finite, so that its shape is skipped.
fn direction(vector: Vec3) -> Vec3 {
    if !vector.is_finite() {
        return Vec3::NAN;
    }
    // Scaled first, since the square of a tiny or huge length is out of range.
    (vector / vector.abs().max_element()).normalize_or(Vec3::Y)
}

/// A frame at `origin` whose Y axis points along `axis`.
fn along(origin: Vec3, axis: Vec3) -> Affine3A {
    let y = direction(axis);
    let x = if y.x.abs() < 0.9 { Vec3::X } else { Vec3::NEG_Y };
    let z = x.cross(y).normalize_or(Vec3::NAN);
    Affine3A::from_mat3_translation(Mat3::from_cols(y.cross(z), y, z), origin)
}

#[inline(always)]
fn sphere(pen: Pen<'_>, center: Vec3, radius: f32) {
    pen.mesh(Mesh::Sphere, Affine3A::from_translation(center), radius, 0.0);
}

fn arrow(pen: Pen<'_>, from: Vec3, to: Vec3) {
    let length = from.distance(to);
    pen.mesh(Mesh::Arrow, along(from, to - from), length / 5.0, length);
}

fn frustum(pen: Pen<'_>, view_projection: Mat4) {
    // A far plane is lost in the rounding of a single-precision inverse.
    let inverse = view_projection.as_dmat4().inverse();
    let corner = |at: Vec2, depth: f32| inverse * Vec4::new(at.x, at.y, depth, 1.0).as_dvec4();
    // `w` is one over the distance.
    let w = [0.0, 1.0].map(|depth| corner(Vec2::ZERO, depth).w);
    let depths = match w {
        [first, second] if first < second * 1e-6 => [0.01, 1.0],
        [first, second] if second < first * 1e-6 => [0.0, 0.99],
        _ => [0.0, 1.0],
    };
    let [a, b] = depths.map(|depth| {
        SQUARE.map(|at| corner(at, depth)).map(|point| (point.truncate() / point.w).as_vec3())
    });
    pen.polygon(a);
    pen.polygon(b);
    for (i, next) in [(0, 1), (1, 2), (2, 3), (3, 0)] {
        pen.line(a[i], b[i]);
        pen.fill([a[i], a[next], b[next], b[i]]);
    }
}

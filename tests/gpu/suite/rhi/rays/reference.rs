//! Random scenes, and their intersections in double precision on the CPU.

use fastrand::Rng;
use kelson_gfx::glam::{DMat4, DVec3, EulerRot, Mat4, Quat, Vec3};

use super::{Hit, Ray};

/// A ray that comes this near to an edge or to a tie could rightly go either way.
const MARGIN: f64 = 1e-3;

pub(super) enum Shape {
    /// For each geometry, its triangles and whether it is opaque.
    Triangles(Vec<(Vec<[Vec3; 3]>, bool)>),
    /// As in `common.glsl`.
    Spheres(u32),
}

pub(super) struct Placed {
    pub shape: usize,
    pub transform: Mat4,
    pub custom_index: u32,
    pub mask: u8,
    pub hit_group: u32,
}

pub(super) fn point(rng: &mut Rng, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| (2.0 * rng.f32() - 1.0) * reach))
}

pub(super) fn placement(rng: &mut Rng) -> Mat4 {
    let [a, b, c] = point(rng, 3.0).into();
    let scale = Vec3::splat(1.0) + point(rng, 0.4);
    Mat4::from_scale_rotation_translation(
        scale,
        Quat::from_euler(EulerRot::XYZ, a, b, c),
        point(rng, 5.0),
    )
}

/// Rays from outside the scene into it.
pub(super) fn rays(rng: &mut Rng, count: usize) -> Vec<Ray> {
    let mut ray = || {
        let origin = point(rng, 1.0).normalize() * 30.0;
        let direction = (point(rng, 5.0) - origin).normalize();
        Ray { origin, mask: rng.u32(1..4), direction, unused: 0 }
    };
    (0..count).map(|_| ray()).collect()
}

/// The distance to the plane of a triangle, and how far inside its edges the ray is there.
fn triangle(corners: &[Vec3; 3], origin: DVec3, direction: DVec3) -> (f64, f64) {
    let [a, b, c] = corners.map(DVec3::from);
    let normal = (b - a).cross(c - a);
    let t = (a - origin).dot(normal) / direction.dot(normal);
    let at = origin + t * direction;
    let weight =
        |from: DVec3, to: DVec3| (to - from).cross(at - from).dot(normal) / normal.length_squared();
    (t, weight(a, b).min(weight(b, c)).min(weight(c, a)))
}

fn sphere(number: u32, origin: DVec3, direction: DVec3) -> (f64, f64) {
    let from_center = origin - DVec3::X * 3.0 * f64::from(number);
    let [a, b] = [direction.length_squared(), from_center.dot(direction)];
    let discriminant = b * b - a * (from_center.length_squared() - 1.0);
    ((-b - discriminant.max(0.0).sqrt()) / a, discriminant / a / 10.0)
}

/// The nearest hit, unless it is in doubt.
fn nearest(shapes: &[Shape], scene: &[Placed], ray: &Ray) -> Option<Hit> {
    let mut candidates = Vec::new();
    for (instance, placed) in (0..).zip(scene).filter(|(_, it)| u32::from(it.mask) & ray.mask != 0)
    {
        let inverse =
            DMat4::from_cols_array(&placed.transform.to_cols_array().map(f64::from)).inverse();
        let origin = inverse.transform_point3(ray.origin.into());
        let direction = inverse.transform_vector3(ray.direction.into());
        let mut add = |geometry, primitive, (t, inside): (f64, f64)| {
            let data = 10 * (placed.hit_group + 1);
            let custom_index = placed.custom_index;
            if t > 0.0 && inside > -MARGIN {
                candidates.push((
                    inside,
                    Hit { t: t as f32, instance, custom_index, geometry, primitive, data },
                ));
            }
        };
        match &shapes[placed.shape] {
            Shape::Spheres(count) => {
                (0..*count).for_each(|n| add(0, n, sphere(n, origin, direction)))
            }
            Shape::Triangles(geometries) => {
                for (geometry, (triangles, opaque)) in (0..).zip(geometries) {
                    for (n, corners) in (0..).zip(triangles).filter(|(n, _)| *opaque || n % 2 == 0)
                    {
                        add(geometry, n, triangle(corners, origin, direction));
                    }
                }
            }
        }
    }
    candidates.sort_by(|a, b| a.1.t.total_cmp(&b.1.t));
    match candidates[..] {
        [] => Some(Hit { t: -1.0, ..Hit::default() }),
        [(inside, _), ..] if inside < MARGIN => None,
        [(_, first), (_, second), ..] if f64::from(second.t - first.t) < MARGIN => None,
        [(_, first), ..] => Some(first),
    }
}

/// Asserts that a device has found these hits. Only a ray pipeline gives their data.
#[track_caller]
pub(super) fn check(
    shapes: &[Shape],
    scene: &[Placed],
    rays: &[Ray],
    found: &[Hit],
    has_data: bool,
) {
    assert_eq!(found.len(), rays.len());
    let mut hits_of_shape = vec![0; shapes.len()];
    let mut misses = 0;
    for (ray, found) in rays.iter().zip(found) {
        let Some(expected) = nearest(shapes, scene, ray) else { continue };
        assert!((found.t - expected.t).abs() < 5e-3, "{ray:?} gives {found:?}, not {expected:?}");
        let data = if has_data { expected.data } else { 0 };
        assert_eq!(*found, Hit { t: found.t, data, ..expected }, "{ray:?}");
        if expected.t < 0.0 {
            misses += 1;
        } else {
            hits_of_shape[scene[expected.instance as usize].shape] += 1;
        }
    }
    assert!(
        misses >= 5 && hits_of_shape.iter().all(|hits| *hits >= 5),
        "{misses}, {hits_of_shape:?}"
    );
}

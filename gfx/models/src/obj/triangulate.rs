//! Cutting a face into triangles.
//!
//! A convex face is a fan. For others, cutting off ears makes something of any outline, even one
//! that crosses itself, but its time grows with the square of the corners or worse. So it serves
//! small faces, and large ones go to the [`sweep`].

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::sweep;
use crate::import::work;

/// Faces with more corners are swept.
const FEW_CORNERS: usize = 64;
/// Up to this many corners, a face that the sweep refuses still has its ears cut.
const MOST_EARS: usize = 1024;

/// The unit normal of the side from which the outline runs counter-clockwise, or zero.
pub(super) fn face_normal(points: &[DVec3]) -> DVec3 {
    let fan = points[1..].windows(2).map(|it| (it[0] - points[0]).cross(it[1] - points[0]));
    fan.sum::<DVec3>().normalize_or_zero()
}

/// Adds three indices into `points` for each triangle, in the face's own winding. Returns false,
/// having added none, for a large face that crosses itself.
pub(super) fn triangulate(points: &[DVec3], normal: DVec3, out: &mut Vec<usize>) -> bool {
    let count = points.len();
    let turns_left = |[a, b, c]: [usize; 3]| {
        (points[b] - points[a]).cross(points[c] - points[a]).dot(normal) >= 0.0
    };
    // A corner that is written twice would hide the turn that the outline takes there.
    let is_convex = || {
        let repeats = |at: usize| points[at] == points[(at + 1) % count];
        (0..count).all(|at| !repeats(at) && turns_left([0, 1, 2].map(|step| (at + step) % count)))
    };
    if count == 3 || normal == DVec3::ZERO || is_convex() {
        out.extend((2..count).flat_map(|it| [0, it - 1, it]));
        return true;
    }
    let flat = flatten(points, normal);
    if count > FEW_CORNERS
        && let Some(triangles) = sweep::triangulate(&flat)
    {
        out.extend(triangles.as_flattened());
        return true;
    }
    if count > MOST_EARS {
        return false;
    }
    work::count(count * count);
    let mut ears: Vec<usize> = Vec::new();
    earcut::Earcut::new().earcut(flat.iter().map(DVec2::to_array), &[], &mut ears);
    for &[a, b, c] in ears.as_chunks().0 {
        out.extend(if turns_left([a, b, c]) { [a, b, c] } else { [a, c, b] });
    }
    true
}

/// The outline seen along the axis nearest its normal, counter-clockwise. Dropping a coordinate
/// rounds nothing, so corners that coincide or lie in a row still do.
fn flatten(points: &[DVec3], normal: DVec3) -> Vec<DVec2> {
    let axis = normal.abs().max_position();
    let mirror = DVec2::new(normal[axis].signum(), 1.0);
    points.iter().map(|it| [it.yz(), it.zx(), it.xy()][axis] * mirror).collect()
}

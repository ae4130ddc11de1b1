//! Puts a model in front of the camera, and frames it.

use std::collections::HashSet;
use std::f32::consts::PI;

use glam::camera::rh::proj::vulkan;
use glam::{Mat4, Vec3, Vec3Swizzles};
use kelson_gfx_core::{Camera, DepthOrder};
use kelson_gfx_models::{Bounds, Mesh, Model, Part, Pose, Topology};
use kelson_runtime::BoxError;

use crate::NoThumbnail;

/// From the eye to the middle of the model, whose box is scaled to a radius of 1.
const DISTANCE: f32 = 4.5;
/// How much of the picture's side the model spans.
const FILL: f32 = 0.92;
/// More would keep a GPU from the application's frames for too long.
const MOST_TRIANGLES: usize = 50_000_000;
/// Each combination of textures takes a descriptor set, and lavapipe can hold about 65,000.
const MOST_TEXTURE_COMBINATIONS: usize = 16_384;

/// A model in its rest pose, seen from the front, the right and above. If only culled faces would
/// show from there, as of a single-sided sheet, it is seen from the opposite side.
pub(super) struct Stage {
    pub(super) pose: Pose,
    /// Takes the model into the unit ball, so that its units and its place make no difference.
    pub(super) place: Mat4,
    pub(super) camera: Camera,
}

impl Stage {
    pub(super) fn new(model: &Model) -> Result<Self, BoxError> {
        check_limits(model).map_err(|why| NoThumbnail::new(model.path(), why))?;
        let mut pose = model.rest_pose();
        // A node far from the origin would cost its vertices their detail.
        if let Some(first) = model.parts().next() {
            let anchor = model.part_matrices(first, &pose)[0].w_axis.truncate();
            pose.set_root(Mat4::from_translation(-anchor));
        }
        let bounds = bounds_of(model, &pose, Mat4::IDENTITY, |position| position);
        // Divided first, since the square of a length can be out of range.
        let longest = bounds.size().max_element();
        let radius = (bounds.size() / longest).length() / 2.0 * longest;
        if !radius.is_normal() {
            return Err(NoThumbnail::new(model.path(), "it has nothing to show").into());
        }
        let place = Mat4::from_scale(Vec3::splat(radius.recip()))
            * Mat4::from_translation(-bounds.center());

        let from = |yaw: f32, pitch: f32| {
            Mat4::from_translation(Vec3::NEG_Z * DISTANCE)
                * Mat4::from_rotation_x(pitch.to_radians())
                * Mat4::from_rotation_y(-yaw.to_radians())
        };
        let front = from(38.0, 22.0);
        let any_shows = model.first_parts().any(|part| shows(model, part, &pose, front * place));
        let view = if any_shows { front } else { from(218.0, -22.0) };

        let lens = vulkan::perspective(PI / 2.0, 1.0, DISTANCE - 1.5, DISTANCE + 1.5);
        let outline = bounds_of(model, &pose, view * place, |it| lens.project_point3(it));
        let scale = 2.0 * FILL / outline.size().xy().max_element().max(1e-6);
        let crop = Mat4::from_scale(Vec3::new(scale, scale, 1.0))
            * Mat4::from_translation(-outline.center().with_z(0.0));
        Ok(Self { pose, place, camera: Camera::new(view, crop * lens, DepthOrder::Normal) })
    }
}

fn check_limits(model: &Model) -> Result<(), String> {
    let check = |what, count, most| match count <= most {
        true => Ok(()),
        false => Err(format!("it has {count} {what}, and the limit is {most}")),
    };
    let elements = |mesh: &Mesh| -> usize {
        let corners = |topology| match topology {
            Topology::Triangles => 3,
            Topology::Lines => 2,
            Topology::Points => 1,
        };
        mesh.all_primitives().map(|it| it.indices.len() / corners(it.topology)).sum()
    };
    let elements = Vec::from_iter(model.meshes().iter().map(elements));
    let count = model.parts().map(|part| elements[part.mesh]).fold(0, usize::saturating_add);
    check("triangles, lines and points", count, MOST_TRIANGLES)?;
    let meshes: HashSet<_> = model.parts().map(|part| part.mesh).collect();
    let shown = meshes.into_iter().flat_map(|mesh| model.meshes()[mesh].all_primitives());
    let materials: HashSet<_> = shown.map(|primitive| primitive.material).collect();
    let maps: HashSet<_> = materials.iter().map(|&it| model.materials()[it].maps()).collect();
    check("combinations of textures", maps.len(), MOST_TEXTURE_COMBINATIONS)
}

/// The box around every vertex that is shown, posed, moved by `matrix` and then projected.
fn bounds_of(model: &Model, pose: &Pose, matrix: Mat4, project: impl Fn(Vec3) -> Vec3) -> Bounds {
    let mut bounds = Bounds::EMPTY;
    for part in model.first_parts() {
        model.visit_positions(part, pose, matrix, |_, _, positions| {
            bounds = bounds.union(positions.iter().map(|&it| project(it)).collect());
        });
    }
    bounds
}

/// Whether any of the part's node is not culled, for an eye at the origin after `matrix`.
fn shows(model: &Model, part: Part, pose: &Pose, matrix: Mat4) -> bool {
    let mut shows = false;
    model.visit_positions(part, pose, matrix, |primitive, placed_by, positions| {
        let mirrored = placed_by.as_dmat4().determinant() < 0.0;
        let faces_the_eye = |corners: &[u32; 3]| {
            let [a, b, c] = corners.map(|it| positions[it as usize]);
            (b - a).cross(c - a).dot(if mirrored { -a } else { a }) < 0.0
        };
        shows = shows
            || primitive.topology != Topology::Triangles
            || model.materials()[primitive.material].double_sided
            || primitive.indices.as_chunks().0.iter().any(faces_the_eye);
    });
    shows
}

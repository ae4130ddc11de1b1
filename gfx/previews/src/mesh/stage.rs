//! Puts a model in front of the camera, and frames it.

use std::collections::HashSet;
use std::f32::consts::PI;

use glam::camera::rh::proj::vulkan;
use glam::{Mat4, Vec3, Vec3Swizzles};
use kelson_gfx_core::{Camera, DepthOrder};
use kelson_gfx_models::{Bounds, Model, Pose};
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

struct Triangle {
    /// Counter-clockwise from the front.
    corners: [Vec3; 3],
    double_sided: bool,
}

impl Stage {
    pub(super) fn new(model: &Model) -> Result<Self, BoxError> {
        check_limits(model).map_err(|why| NoThumbnail::new(model.path(), why))?;
        let pose = model.rest_pose();
        // Of the vertices that triangles use: a primitive may share a larger array with others.
        let corners = |matrix| triangles(model, &pose, matrix).flat_map(|it| it.corners);
        let bounds: Bounds = corners(Mat4::IDENTITY).collect();
        // Divided first, since the square of a length can be out of range.
        let longest = bounds.size().max_element();
        let radius = (bounds.size() / longest).length() / 2.0 * longest;
        if !radius.is_normal() {
            return Err(NoThumbnail::new(model.path(), "it has no triangles to show").into());
        }
        let place = Mat4::from_scale(Vec3::splat(radius.recip()))
            * Mat4::from_translation(-bounds.center());

        let from = |yaw: f32, pitch: f32| {
            Mat4::from_translation(Vec3::NEG_Z * DISTANCE)
                * Mat4::from_rotation_x(pitch.to_radians())
                * Mat4::from_rotation_y(-yaw.to_radians())
        };
        let front = from(38.0, 22.0);
        let shows = |Triangle { corners: [a, b, c], double_sided }| {
            double_sided || (b - a).cross(c - a).dot(a) < 0.0
        };
        let any_shows = triangles(model, &pose, front * place).any(shows);
        let view = if any_shows { front } else { from(218.0, -22.0) };

        let lens = vulkan::perspective(PI / 2.0, 1.0, DISTANCE - 1.5, DISTANCE + 1.5);
        let outline: Bounds = corners(view * place).map(|it| lens.project_point3(it)).collect();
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
    let shown = || model.parts().flat_map(|part| &model.meshes()[part.mesh].primitives);
    check("triangles", shown().map(|it| it.indices.len() / 3).sum(), MOST_TRIANGLES)?;
    let materials: HashSet<_> = shown().map(|primitive| primitive.material).collect();
    let maps: HashSet<_> = materials.iter().map(|&it| model.materials()[it].maps()).collect();
    check("combinations of textures", maps.len(), MOST_TEXTURE_COMBINATIONS)
}

/// Every triangle that is shown, posed and then moved by `matrix`.
fn triangles<'a>(model: &'a Model, pose: &'a Pose, matrix: Mat4) -> impl Iterator<Item = Triangle> {
    model.parts().flat_map(move |part| {
        let matrices =
            Vec::from_iter(model.part_matrices(part, pose).iter().map(|it| matrix * *it));
        let mirrored = matrices[0].as_dmat4().determinant() < 0.0;
        let primitives = model.meshes()[part.mesh].primitives.iter();
        let all =
            primitives.flat_map(|it| it.indices.as_chunks().0.iter().map(move |abc| (it, abc)));
        all.map(move |(primitive, &[a, b, c])| {
            let corner = |vertex: u32| {
                let matrix = match part.skin {
                    Some(_) => primitive.skin_matrix(vertex as usize, &matrices),
                    None => matrices[0],
                };
                matrix.transform_point3(primitive.positions[vertex as usize])
            };
            Triangle {
                corners: if mirrored { [a, c, b] } else { [a, b, c] }.map(corner),
                double_sided: model.materials()[primitive.material].double_sided,
            }
        })
    })
}

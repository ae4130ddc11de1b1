//! Puts a model in front of the camera, and frames it.

use std::collections::BTreeSet;

use glam::{Mat3, Mat4, Vec2, Vec3, Vec3Swizzles, Vec4};
use kelson_gfx_models::{Bounds, Mesh, Model};
use kelson_runtime::BoxError;

use crate::NoThumbnail;

/// From the eye to the middle of the model, whose box is scaled to a radius of 1.
/// `previews/mesh.vert` has the same number.
const DISTANCE: f32 = 4.5;
/// How much of the picture's side the model spans.
const FILL: f32 = 0.92;
/// More would keep a GPU from the application's frames for too long.
const MOST_TRIANGLES: usize = 50_000_000;

/// A model in its rest pose, seen from the front, the right and above.
pub(super) struct Stage {
    /// Skinned parts, deformed here. They are numbered after the model's own meshes.
    skinned: Vec<Mesh>,
    /// A mesh, and what takes it into view space.
    pub(super) instances: Vec<(usize, Mat4)>,
    /// The scale and offset that take the model's outline to the middle of the picture.
    pub(super) frame: Vec4,
}

impl Stage {
    pub(super) fn new(model: &Model) -> Result<Self, BoxError> {
        let shown = model.parts().flat_map(|part| &model.meshes()[part.mesh].primitives);
        let triangles: usize = shown.map(|primitive| primitive.indices.len() / 3).sum();
        if triangles > MOST_TRIANGLES {
            let why = format!("it has {triangles} triangles, and the limit is {MOST_TRIANGLES}");
            return Err(NoThumbnail::new(model.path(), why).into());
        }
        let mut stage = Self::posed(model);
        let bounds = stage.bounds(model, |point| point);
        // Divided first, since the square of a length can be out of range.
        let longest = bounds.size().max_element();
        let radius = (bounds.size() / longest).length() / 2.0 * longest;
        if !radius.is_normal() {
            return Err(NoThumbnail::new(model.path(), "it has no triangles to show").into());
        }
        let view = Mat4::from_translation(Vec3::NEG_Z * DISTANCE)
            * Mat4::from_rotation_x(22_f32.to_radians())
            * Mat4::from_rotation_y(-38_f32.to_radians())
            * Mat4::from_scale(Vec3::splat(radius.recip()));
        let centered = Mat4::from_translation(-bounds.center());
        stage.instances.iter_mut().for_each(|(_, matrix)| *matrix = view * (centered * *matrix));

        let outline = stage.bounds(model, |point| point / -point.z);
        let scale = 2.0 * FILL / outline.size().xy().max_element().max(1e-6);
        let offset = -outline.center().xy() * scale;
        stage.frame = (Vec2::splat(scale), offset).into();
        Ok(stage)
    }

    /// With its instances in the model's own space.
    fn posed(model: &Model) -> Self {
        let pose = model.rest_pose();
        let mut skinned = Vec::new();
        let instances = model.parts().map(|part| {
            let Some(skin) = part.skin else { return (part.mesh, pose.world(part.node)) };
            let matrices: Vec<_> = pose.skin_matrices(&model.skins()[skin]).collect();
            skinned.push(deformed(model.meshes()[part.mesh].clone(), &matrices));
            (model.meshes().len() + skinned.len() - 1, Mat4::IDENTITY)
        });
        Self { instances: instances.collect(), skinned, frame: Vec4::ZERO }
    }

    pub(super) fn mesh<'a>(&'a self, model: &'a Model, index: usize) -> &'a Mesh {
        model.meshes().get(index).unwrap_or_else(|| &self.skinned[index - model.meshes().len()])
    }

    pub(super) fn materials(&self, model: &Model) -> BTreeSet<usize> {
        let meshes = self.instances.iter().map(|&(mesh, _)| self.mesh(model, mesh));
        meshes.flat_map(|mesh| &mesh.primitives).map(|primitive| primitive.material).collect()
    }

    /// Of the vertices that triangles use: a primitive may share a larger array with others.
    fn bounds(&self, model: &Model, map: impl Fn(Vec3) -> Vec3) -> Bounds {
        let points = self.instances.iter().flat_map(|&(mesh, matrix)| {
            let corners = self.mesh(model, mesh).primitives.iter().flat_map(|primitive| {
                primitive.indices.iter().map(|&index| primitive.positions[index as usize])
            });
            corners.map(move |corner| matrix.transform_point3(corner))
        });
        points.map(map).collect()
    }
}

fn deformed(mut mesh: Mesh, matrices: &[Mat4]) -> Mesh {
    for primitive in &mut mesh.primitives {
        for vertex in 0..primitive.positions.len() {
            let matrix = primitive.skin_matrix(vertex, matrices);
            primitive.positions[vertex] = matrix.transform_point3(primitive.positions[vertex]);
            let normal = Mat3::from_mat4(matrix) * primitive.normals[vertex];
            primitive.normals[vertex] = normal.normalize_or(Vec3::Y);
        }
    }
    mesh
}

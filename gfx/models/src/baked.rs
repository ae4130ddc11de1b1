//! A pose as plain triangles, for renderers and tools that know nothing of nodes.

use std::sync::Arc;

use glam::{Mat3, Vec3};

use super::{Geometry, Model, Part, Pose, Primitive};

impl Model {
    /// The triangles of every part, morphed, skinned and moved into the world on the CPU. They have
    /// no joints or targets left, and are counter-clockwise from the front even after a mirror.
    ///
    /// # Panics
    /// If `pose` belongs to a model with fewer nodes.
    pub fn baked<'a>(&'a self, pose: &'a Pose) -> impl Iterator<Item = Primitive> + 'a {
        self.parts().flat_map(move |part| {
            self.meshes[part.mesh].primitives.iter().map(move |primitive| Primitive {
                geometry: Arc::new(self.bake(part, pose, primitive)),
                material: primitive.material,
            })
        })
    }

    fn bake(&self, part: Part, pose: &Pose, source: &Geometry) -> Geometry {
        let mut baked = source.clone();
        baked.apply_weights(self.weight_changes(part, pose));
        let matrices = self.part_matrices(part, pose);
        let matrix_of = |vertex| match part.skin {
            Some(_) => source.skin_matrix(vertex, &matrices),
            None => matrices[0],
        };
        for vertex in 0..baked.positions.len() {
            let matrix = matrix_of(vertex);
            baked.positions[vertex] = matrix.transform_point3(baked.positions[vertex]);
            // The cofactors serve where the inverse would, and also for a flattened axis.
            let linear = Mat3::from_mat4(matrix);
            let [x, y, z] = [linear.x_axis, linear.y_axis, linear.z_axis];
            let side = if linear.determinant() < 0.0 { -1.0 } else { 1.0 };
            let cofactors = Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * side;
            baked.normals[vertex] = (cofactors * baked.normals[vertex]).normalize_or(Vec3::Y);
            if let Some(tangent) = baked.tangents.get_mut(vertex) {
                *tangent =
                    (linear * tangent.truncate()).normalize_or_zero().extend(tangent.w * side);
            }
        }
        for triangle in baked.indices.as_chunks_mut::<3>().0 {
            if matrix_of(triangle[0] as usize).determinant() < 0.0 {
                triangle.swap(1, 2);
            }
        }
        Geometry { joints: Vec::new(), weights: Vec::new(), targets: Vec::new(), ..baked }
    }
}

#[cfg(test)]
mod tests {
    use glam::Mat4;

    use super::*;
    use crate::Bounds;

    #[test]
    fn a_mirrored_walk_fills_the_same_box_and_its_normals_stay_in_front() {
        let model = Model::mannequin();
        let mut pose = model.rest_pose();
        pose.animate(&model.clips()[0], 0.3);
        pose.set_root(Mat4::from_scale(Vec3::new(-2.0, 1.0, 3.0)));
        let baked = Vec::from_iter(model.baked(&pose));
        let bounds = Bounds::from_iter(baked.iter().flat_map(|it| it.positions.iter().copied()));
        assert_eq!(bounds, model.bounds(&pose));

        let [mut agreeing, mut all] = [0; 2];
        for primitive in &baked {
            for triangle in primitive.indices.as_chunks::<3>().0 {
                let [a, b, c] = triangle.map(|it| primitive.positions[it as usize]);
                let normal = primitive.normals[triangle[0] as usize];
                let Some(face) = (b - a).cross(c - a).try_normalize() else { continue };
                agreeing += u32::from(face.dot(normal) > 0.5);
                all += 1;
            }
        }
        assert!(all > 100 && agreeing > all / 10 * 9, "{agreeing} of {all}");
    }
}

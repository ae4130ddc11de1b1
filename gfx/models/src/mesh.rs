//! Triangle meshes.

use glam::{Mat4, Vec2, Vec3, Vec4};

use super::Bounds;

/// Triangles in one or more materials.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mesh {
    /// The name in the file.
    pub name: Option<String>,
    /// The triangles of each material. Points and lines are left out.
    pub primitives: Vec<Primitive>,
    /// The box around all positions, unskinned.
    pub bounds: Bounds,
    /// For each joint up to the last one used, the box around the positions that it moves.
    pub(super) joint_bounds: Vec<Bounds>,
}

/// A list of triangles, at least one, in one material.
///
/// Each attribute has a value for every vertex, or is empty if the file has none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Primitive {
    /// Finite positions.
    pub positions: Vec<Vec3>,
    /// Unit normals. Never empty: where the file has none, they are those of the faces.
    pub normals: Vec<Vec3>,
    /// Tangents, with the sign of the bitangent in `w`.
    pub tangents: Vec<Vec4>,
    /// Texture coordinates from the top left: the set that the material's first texture names,
    /// with that texture's transform applied.
    pub uvs: Vec<Vec2>,
    /// Linear colours with alpha.
    pub colors: Vec<Vec4>,
    /// The four heaviest influences, as indices into [`Skin::joints`](super::Skin::joints).
    pub joints: Vec<[u16; 4]>,
    /// Their weights, which sum to 1.
    pub weights: Vec<Vec4>,
    /// Three for each triangle, counter-clockwise from the front.
    pub indices: Vec<u32>,
    /// An index into [`Model::materials`](super::Model::materials).
    pub material: usize,
}

impl Mesh {
    pub(super) fn new(name: Option<String>, primitives: Vec<Primitive>) -> Self {
        let bounds = primitives.iter().flat_map(|it| &it.positions).copied().collect();
        let mut joint_bounds = Vec::new();
        for primitive in &primitives {
            for (vertex, &position) in primitive.positions.iter().enumerate() {
                for (joint, _) in primitive.influences(vertex) {
                    joint_bounds.resize(joint_bounds.len().max(joint + 1), Bounds::EMPTY);
                    joint_bounds[joint] = joint_bounds[joint].with_point(position);
                }
            }
        }
        Self { name, primitives, bounds, joint_bounds }
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.primitives.iter().any(|it| !it.joints.is_empty())
    }
}

impl Primitive {
    /// The joints that move `vertex`, with their weights. Without any data, joint 0 moves it.
    pub(crate) fn influences(&self, vertex: usize) -> impl Iterator<Item = (usize, f32)> + use<> {
        let joints = self.joints.get(vertex).copied().unwrap_or_default();
        let weights = self.weights.get(vertex).copied().unwrap_or(Vec4::X);
        joints.map(usize::from).into_iter().zip(weights.to_array()).filter(|it| it.1 > 0.0)
    }

    /// What takes `vertex` into the world, given [`Pose::skin_matrices`](super::Pose::skin_matrices).
    ///
    /// # Panics
    /// If the vertex names a joint beyond the end of `matrices`.
    #[doc(hidden)]
    pub fn skin_matrix(&self, vertex: usize, matrices: &[Mat4]) -> Mat4 {
        self.influences(vertex).map(|(joint, weight)| matrices[joint] * weight).sum()
    }

    /// Makes the normals unit vectors, taking a face's wherever the file gave nothing usable.
    pub(super) fn complete_normals(&mut self) {
        if self.normals.is_empty() {
            self.unshare_vertices();
            self.normals = vec![Vec3::ZERO; self.positions.len()];
        }
        self.normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        for triangle in self.indices.as_chunks::<3>().0 {
            for &vertex in triangle {
                if self.normals[vertex as usize] == Vec3::ZERO {
                    let [a, b, c] = triangle.map(|it| self.positions[it as usize].as_dvec3());
                    let normal = (b - a).cross(c - a).normalize_or_zero();
                    self.normals[vertex as usize] = normal.as_vec3();
                }
            }
        }
        self.normals.iter_mut().filter(|it| **it == Vec3::ZERO).for_each(|it| *it = Vec3::Y);
    }

    fn unshare_vertices(&mut self) {
        fn spread<T: Copy>(values: &mut Vec<T>, indices: &[u32]) {
            if !values.is_empty() {
                *values = indices.iter().map(|&index| values[index as usize]).collect();
            }
        }
        spread(&mut self.positions, &self.indices);
        spread(&mut self.tangents, &self.indices);
        spread(&mut self.uvs, &self.indices);
        spread(&mut self.colors, &self.indices);
        spread(&mut self.joints, &self.indices);
        spread(&mut self.weights, &self.indices);
        self.indices = (0..self.indices.len() as u32).collect();
    }
}

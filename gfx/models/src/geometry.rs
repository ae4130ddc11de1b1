//! The vertices and indices of a primitive.

use glam::{Mat4, Vec2, Vec3, Vec4};

/// What a run of indices describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Topology {
    /// Three indices for each triangle, counter-clockwise from the front.
    #[default]
    Triangles,
    /// Two for each line.
    Lines,
    /// One for each point.
    Points,
}

/// At least one triangle, line or point, and the vertices that those use.
///
/// Each attribute has a value for every vertex, or is empty if the file has none. The mesh's
/// [default weights](super::Mesh::weights) are already applied.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Geometry {
    /// Finite positions.
    pub positions: Vec<Vec3>,
    /// Unit normals. Triangles always have them: where the file has none, they are those of the
    /// faces. Points and lines without any are not lit.
    pub normals: Vec<Vec3>,
    /// Tangents, with the sign of the bitangent in `w`.
    pub tangents: Vec<Vec4>,
    /// Texture coordinates from the top left: the set that the material's first texture names,
    /// with that texture's transform applied.
    pub uvs: Vec<Vec2>,
    /// The same for each other texture whose set or transform differs. See [`uv_set`](Self::uv_set).
    pub more_uvs: Vec<Vec<Vec2>>,
    /// Linear colours with alpha.
    pub colors: Vec<Vec4>,
    /// The four heaviest influences, as indices into [`Skin::joints`](super::Skin::joints).
    pub joints: Vec<[u16; 4]>,
    /// Their weights, which sum to 1.
    pub weights: Vec<Vec4>,
    /// For each morph target, the vertices that it changes, in rising order.
    pub targets: Vec<Vec<Displacement>>,
    /// Indices into the attributes.
    pub indices: Vec<u32>,
    /// What the indices describe.
    pub topology: Topology,
    /// Whether the normals stand for those of the faces, however morph targets turn these.
    pub(crate) faceted: bool,
}

/// What a morph target adds to one vertex, for each unit that its weight is above the default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Displacement {
    /// The index of the vertex.
    pub vertex: u32,
    /// Added to its position.
    pub position: Vec3,
    /// Added to its normal.
    pub normal: Vec3,
    /// Added to its tangent.
    pub tangent: Vec3,
}

impl Geometry {
    /// The coordinates for a texture with this [`uv_set`](super::TextureRef::uv_set).
    pub fn uv_set(&self, set: usize) -> &[Vec2] {
        match set.checked_sub(1) {
            None => &self.uvs,
            Some(more) => self.more_uvs.get(more).map_or(&[], Vec::as_slice),
        }
    }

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

    /// Moves the vertices by the morph targets at these weights.
    pub(crate) fn apply_weights(&mut self, weights: impl Iterator<Item = f32>) {
        for (target, weight) in self.targets.iter().zip(weights).filter(|it| it.1 != 0.0) {
            for change in target {
                let vertex = change.vertex as usize;
                self.positions[vertex] += change.position * weight;
                if let Some(normal) = self.normals.get_mut(vertex) {
                    *normal += change.normal * weight;
                }
                if let Some(tangent) = self.tangents.get_mut(vertex) {
                    *tangent += change.tangent.extend(0.0) * weight;
                }
            }
        }
    }

    /// Makes the normals unit vectors, taking a face's wherever the file gave nothing usable.
    /// Triangles without any normals must not share vertices.
    pub(crate) fn complete_normals(&mut self) {
        // Scaled alike, a normal and its displacements add up to the same direction as before.
        for change in self.targets.iter_mut().flatten() {
            let normal = self.normals.get(change.vertex as usize);
            let scale = normal.map_or(0.0, |it| it.length_recip());
            change.normal *= if scale.is_finite() { scale } else { 0.0 };
        }
        self.normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        if self.topology == Topology::Triangles {
            self.normals.resize(self.positions.len(), Vec3::ZERO);
            for triangle in self.indices.as_chunks::<3>().0 {
                let mut of_face = None;
                for &vertex in triangle {
                    if self.normals[vertex as usize] == Vec3::ZERO {
                        self.normals[vertex as usize] = *of_face.get_or_insert_with(|| {
                            let [a, b, c] =
                                triangle.map(|it| self.positions[it as usize].as_dvec3());
                            (b - a).cross(c - a).normalize_or_zero().as_vec3()
                        });
                    }
                }
            }
        }
        self.normals.iter_mut().filter(|it| **it == Vec3::ZERO).for_each(|it| *it = Vec3::Y);
    }
}

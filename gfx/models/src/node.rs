//! Nodes, their hierarchy and skins.

use std::ops::Range;

use glam::{Mat3, Mat4, Quat, Vec3};

use super::error::Parsed;

/// A scale, then a rotation, then a translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// Applied last.
    pub translation: Vec3,
    /// A unit quaternion.
    pub rotation: Quat,
    /// Applied first.
    pub scale: Vec3,
}

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self =
        Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// Splits an affine matrix. The result is finite for any finite matrix.
    ///
    /// The rotation keeps the direction of Y, along which bones lie. Shear is dropped, and a
    /// mirror image becomes a negative scale in X.
    pub fn from_matrix(matrix: Mat4) -> Self {
        let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|it| it.truncate());
        let [unit_x, unit_y, unit_z] = [x, y, z].map(Vec3::normalize_or_zero);
        let up =
            unit_y.try_normalize().unwrap_or_else(|| unit_z.cross(unit_x).normalize_or(Vec3::Y));
        let side = [up.cross(unit_z), unit_x.reject_from_normalized(up)]
            .into_iter()
            .find(|side| side.length_squared() > 1e-8)
            .map_or_else(|| up.any_orthonormal_vector(), Vec3::normalize);
        let sign = if side.dot(x) < 0.0 { -1.0 } else { 1.0 };
        let length = |axis: Vec3| axis.as_dvec3().length() as f32;
        Self {
            translation: matrix.w_axis.truncate(),
            rotation: Quat::from_mat3(&Mat3::from_cols(side, up, side.cross(up))).normalize(),
            scale: Vec3::new(length(x) * sign, length(y), length(z)),
        }
    }

    /// The same as a matrix.
    pub fn matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// A named place in a model's hierarchy.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Node {
    /// The name in the file.
    pub name: Option<String>,
    /// The index of the parent.
    pub parent: Option<usize>,
    /// The transform at rest, relative to the parent.
    pub transform: Transform,
    /// The index of the mesh that the node places.
    pub mesh: Option<usize>,
    /// The index of the skin that deforms that mesh. It has every joint that the mesh names.
    pub skin: Option<usize>,
    /// The weight at rest of each of that mesh's morph targets.
    pub weights: Vec<f32>,
    /// Unless this is empty, the mesh is shown once for each of these places in the node's space.
    pub instances: Vec<Mat4>,
    /// Whether the node belongs to the scene that the file shows by default.
    pub in_scene: bool,
    /// The node's custom properties, as JSON.
    pub extras: Option<String>,
}

/// The nodes that deform a mesh.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skin {
    /// The name in the file.
    pub name: Option<String>,
    /// The index of each joint's node. There is at least one.
    pub joints: Vec<usize>,
    /// For each joint, what takes the mesh into the joint's space.
    pub inverse_binds: Vec<Mat4>,
}

/// What a pose needs of a model.
#[derive(Debug, Default)]
pub(super) struct Hierarchy {
    pub(super) parents: Vec<Option<usize>>,
    pub(super) rest: Vec<Transform>,
    /// The weights at rest of all morph targets, and each node's range of them.
    pub(super) weights: Vec<f32>,
    pub(super) weight_ranges: Vec<Range<usize>>,
    /// Every node, each after its parent, so that nothing has to recurse.
    pub(super) order: Vec<usize>,
}

impl Hierarchy {
    pub(super) fn new(nodes: &[Node]) -> Parsed<Self> {
        let mut order = Vec::with_capacity(nodes.len());
        let mut reached_from = vec![None; nodes.len()];
        for start in 0..nodes.len() {
            let first_new = order.len();
            let mut next = Some(start);
            while let Some(node) = next {
                match reached_from[node] {
                    Some(from) if from == start => {
                        let name = nodes[node].name.as_ref().map(|name| format!(" ({name})"));
                        let name = name.unwrap_or_default();
                        return Err(format!(
                            "the nodes form a cycle: node {node}{name} is its own ancestor"
                        ));
                    }
                    Some(_) => break,
                    None => reached_from[node] = Some(start),
                }
                order.push(node);
                next = nodes[node].parent;
            }
            order[first_new..].reverse();
        }
        let (parents, rest) = nodes.iter().map(|node| (node.parent, node.transform)).unzip();
        let mut weights = Vec::new();
        let weight_ranges = Vec::from_iter(nodes.iter().map(|node| {
            weights.extend(&node.weights);
            weights.len() - node.weights.len()..weights.len()
        }));
        Ok(Self { parents, rest, weights, weight_ranges, order })
    }
}

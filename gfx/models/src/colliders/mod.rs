//! Colliders that stand in for bones.

mod extras;
mod fit;

use glam::{Mat4, Quat, Vec3};
use kelson_gfx_core::rig::{Collider, ColliderShape};

use super::{Model, Pose, Transform};

/// A collider that follows a node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoneCollider {
    /// The index of the node.
    pub node: usize,
    /// The shape and its place, in the node's space.
    pub local: Collider,
    /// The mass, which no scale affects.
    pub mass: f32,
    /// The name of its collision group, in lower case. Without one, it is in `default`.
    pub group: Option<String>,
    /// The groups that it collides with, in lower case. `None` means all.
    pub mask: Option<Vec<String>>,
    /// How a ragdoll joins it to the collider above it. `None` leaves the choice to the ragdoll.
    pub constraint: Option<BoneConstraint>,
}

/// How a bone may turn away from its rest pose in a ragdoll. Angles are in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BoneConstraint {
    /// About one axis.
    Hinge {
        /// A unit vector in the bone's space.
        axis: Vec3,
        /// The least and the greatest angle.
        limits: [f32; 2],
    },
    /// In any way.
    Ball {
        /// How far the bone may lean.
        swing: f32,
        /// How far it may turn about itself, to either side.
        twist: f32,
    },
}

impl BoneConstraint {
    #[doc(hidden)]
    pub const DEFAULT_SWING: f32 = 45_f32.to_radians();
    #[doc(hidden)]
    pub const DEFAULT_TWIST: f32 = 20_f32.to_radians();
}

impl BoneCollider {
    /// A collider of mass 1 at the node's origin, which collides with everything.
    pub fn new(node: usize, shape: ColliderShape) -> Self {
        let local = Collider { shape, position: Vec3::ZERO, rotation: Quat::IDENTITY };
        Self { node, local, mass: 1.0, group: None, mask: None, constraint: None }
    }

    /// The collider in the world. The node's scale, that of its ancestors included, is taken out
    /// of the rotation and applied to the size.
    ///
    /// # Panics
    /// If `pose` has no such node.
    pub fn in_world(&self, pose: &Pose) -> Collider {
        let local = Mat4::from_rotation_translation(self.local.rotation, self.local.position);
        let Transform { translation, rotation, scale } =
            Transform::from_matrix(pose.world(self.node) * local);
        Collider { shape: self.local.shape.scaled(scale), position: translation, rotation }
    }
}

impl Model {
    /// The colliders that nodes describe in their `physics` extras, in the nodes' order. What
    /// could not be used is among the [`warnings`](Self::warnings).
    pub fn colliders(&self) -> &[BoneCollider] {
        &self.colliders
    }

    pub(super) fn read_colliders(&mut self) {
        for (node, joint) in self.joint_marks().into_iter().enumerate() {
            let mut problems = Vec::new();
            let Some(extras) = &self.nodes[node].extras else { continue };
            self.colliders.extend(extras::read(node, extras, joint.is_some(), &mut problems));
            for problem in problems {
                self.warnings.push(format!("bone {}: {problem}", self.node_label(node)));
            }
        }
        extras::split_spaced_names(&mut self.colliders);
    }
}

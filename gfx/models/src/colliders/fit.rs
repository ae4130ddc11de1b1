//! Colliders fitted to the skin.

use std::collections::HashSet;
use std::sync::Arc;

use glam::{Quat, Vec3};
use kelson_gfx_core::rig::{Collider, ColliderShape};

use super::BoneCollider;
use crate::{Bounds, Model, Transform};

const TOTAL_MASS: f32 = 70.0;
/// Vertices around a joint are shared about evenly, and belong to the shape of both bones.
const LEAST_WEIGHT: f32 = 0.4;
/// Smaller bones, such as fingers, would only make a ragdoll jitter.
const LEAST_SHARE_OF_SIZE: f32 = 0.04;
/// A joint further from its vertices than this many times their radius is a control, and no limb.
const FURTHEST_REACH: f32 = 12.0;
/// Solvers cope badly with a light body between heavy ones.
const LEAST_SHARE_OF_HEAVIEST: f32 = 0.08;

impl Model {
    /// Colliders around the vertices that each joint moves most: capsules for limbs, and boxes
    /// for bulky parts. Joints that move little or nothing get none. The masses sum to 70, and go
    /// by volume.
    pub fn fit_colliders(&self) -> Vec<BoneCollider> {
        let colliders = self.fit_to_weights(LEAST_WEIGHT);
        // In a very coarse mesh, no joint may have enough vertices of its own.
        if colliders.is_empty() { self.fit_to_weights(0.0) } else { colliders }
    }

    fn fit_to_weights(&self, least_weight: f32) -> Vec<BoneCollider> {
        let pose = self.rest_pose();
        let flesh = self.vertices_by_joint(least_weight);
        let mut children = vec![Vec::new(); self.nodes.len()];
        let marks = self.joint_marks();
        for (child, parent) in self.nearest_ancestors(&marks).into_iter().enumerate() {
            if let Some(parent) = parent.filter(|_| marks[child].is_some()) {
                let place = (pose.world(parent).inverse() * pose.world(child)).w_axis.truncate();
                children[parent].extend(place.is_finite().then_some(place));
            }
        }

        let in_world = |(node, points): (usize, &Vec<Vec3>)| {
            points.iter().copied().collect::<Bounds>().transformed(pose.world(node))
        };
        let whole = flesh.iter().enumerate().map(in_world).fold(Bounds::EMPTY, Bounds::union);
        let least = whole.radius() * LEAST_SHARE_OF_SIZE;
        let mut colliders = Vec::new();
        for (node, points) in flesh.iter().enumerate().filter(|(_, points)| points.len() >= 3) {
            let local = fit(points, &children[node]);
            let scale = Transform::from_matrix(pose.world(node)).scale;
            let half = local.shape.scaled(scale).half_extents();
            let mass = half.element_product() / whole.radius().powi(3);
            if half.max_element() > least && mass.is_normal() && local.position.is_finite() {
                colliders.push(BoneCollider {
                    local,
                    mass,
                    ..BoneCollider::new(node, local.shape)
                });
            }
        }

        let lightest =
            colliders.iter().map(|it| it.mass).fold(0.0, f32::max) * LEAST_SHARE_OF_HEAVIEST;
        let total: f32 = colliders.iter().map(|it| it.mass.max(lightest)).sum();
        colliders.iter_mut().for_each(|it| it.mass = it.mass.max(lightest) / total * TOTAL_MASS);
        colliders
    }

    /// For each node, the vertices that it moves most or by `least_weight`, in its own space.
    fn vertices_by_joint(&self, least_weight: f32) -> Vec<Vec<Vec3>> {
        let mut flesh = vec![Vec::new(); self.nodes.len()];
        let mut seen = HashSet::new();
        for part in self.parts() {
            let Some(skin) = part.skin.map(|skin| &self.skins[skin]) else { continue };
            let primitives = self.meshes[part.mesh].primitives.iter();
            for primitive in
                primitives.filter(|it| seen.insert((Arc::as_ptr(&it.geometry), part.skin)))
            {
                for (vertex, &position) in primitive.positions.iter().enumerate() {
                    for (rank, (joint, weight)) in primitive.influences(vertex).enumerate() {
                        if rank == 0 || weight >= least_weight {
                            let local = skin.inverse_binds[joint].transform_point3(position);
                            flesh[skin.joints[joint]].push(local);
                        }
                    }
                }
            }
        }
        flesh
    }
}

/// `children` are the places of the joints that hang from this one.
fn fit(points: &[Vec3], children: &[Vec3]) -> Collider {
    let around: Bounds = points.iter().copied().collect();
    let tip = match *children {
        [only] if only.length() > around.radius() * 0.1 => Some(only),
        _ => None,
    };
    let rotation = if children.len() > 1 { Quat::IDENTITY } else { frame(tip, around) };
    let to_frame = rotation.inverse();
    let mut bounds: Bounds = points.iter().map(|&it| to_frame * it).collect();
    // A coarse mesh may have only one ring of vertices for a whole limb.
    for end in [Some(Vec3::ZERO), tip].into_iter().flatten() {
        if end.distance(around.center()) < around.radius() * FURTHEST_REACH {
            bounds = bounds.with_point(bounds.center().with_y((to_frame * end).y));
        }
    }
    let half = bounds.size() * 0.5;
    let half = half.max(Vec3::splat(half.max_element() * 0.05));
    let (thin, thick) = (half.x.min(half.z), half.x.max(half.z));
    let is_limb = children.len() < 2 && half.y > thick * 1.3 && thick < thin * 2.0;
    let shape = if is_limb {
        let radius = (thin + thick) * 0.5;
        ColliderShape::Capsule { radius, half_height: half.y - radius }
    } else {
        ColliderShape::Box { half_extents: half }
    };
    Collider { shape, position: rotation * bounds.center(), rotation }
}

/// Turns Y along the bone, and keeps X and Z as near to the joint's own axes as it can.
fn frame(tip: Option<Vec3>, around: Bounds) -> Quat {
    let hint = tip.unwrap_or(around.size().max(around.center().abs() * 2.0));
    let index = hint.abs().max_position();
    let nearest = Vec3::AXES[index] * tip.unwrap_or(around.center())[index].signum();
    let along = tip.and_then(Vec3::try_normalize).unwrap_or(nearest);
    let square = if nearest == Vec3::NEG_Y {
        Quat::from_rotation_x(std::f32::consts::PI)
    } else {
        Quat::from_rotation_arc(Vec3::Y, nearest)
    };
    Quat::from_rotation_arc(nearest, along) * square
}

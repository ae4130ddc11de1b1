//! Choosing a ragdoll's joints and their limits.
//!
//! Angles are measured from the rest pose. Where the extras name no joint, the clips decide: the
//! middle of a limb that only ever bends one way is a hinge, and anything else is a ball joint
//! that allows all that the clips do.

use std::f32::consts::{PI, TAU};

use glam::{Mat3, Mat4, Quat, Vec3};
use kelson_gfx_core::rig::ColliderShape;
use kelson_gfx_models::{BoneCollider, BoneConstraint, Model, Pose, Transform};
use rapier3d::math::Pose as Isometry;
use rapier3d::prelude::{GenericJoint, GenericJointBuilder, JointAxesMask, JointAxis};

use super::character::bone_pose;

const MOST_CLIPS: usize = 16;
const SAMPLES: u8 = 16;
const SLACK: f32 = 10_f32.to_radians();
const LEAST_BEND: f32 = 20_f32.to_radians();
const MOST_WOBBLE: f32 = 6_f32.to_radians();

/// The joint between two of a character's bodies.
#[derive(Debug)]
pub(super) struct Link {
    /// Indices of colliders: the parent's, then the child's.
    pub(super) bodies: [usize; 2],
    nodes: [usize; 2],
    /// The child's rotation at rest, in the parent's space.
    rest: Quat,
    /// The joint's frame in the child's space: X is the hinge's axis, or else lies along the bone.
    frame: Quat,
    /// About X.
    limits: [f32; 2],
    /// `None` for a hinge.
    swing: Option<f32>,
}

pub(super) fn plan(model: &Model, colliders: &[BoneCollider], placement: Mat4) -> Vec<Link> {
    let mut pose = model.rest_pose();
    pose.set_root(placement);
    let rest = pose.clone();
    let pairs = pairs(model, colliders);
    let nodes = |pair: [usize; 2]| pair.map(|it| colliders[it].node);

    let mut rotations = vec![Vec::new(); pairs.len()];
    for clip in model.clips().iter().take(MOST_CLIPS) {
        for sample in 0..=SAMPLES {
            pose.animate(clip, clip.duration() * f32::from(sample) / f32::from(SAMPLES));
            for (&pair, rotations) in pairs.iter().zip(&mut rotations) {
                let [from, to] = [&rest, &pose].map(|it| relative(it, nodes(pair)).rotation);
                rotations.push(from.inverse() * to);
            }
        }
    }

    let mut branches = vec![0; colliders.len()];
    pairs.iter().for_each(|&[parent, _]| branches[parent] += 1);
    let is_capsule = |it: usize| matches!(colliders[it].local.shape, ColliderShape::Capsule { .. });
    let link = |(bodies @ [parent, child], rotations): ([usize; 2], Vec<Quat>)| {
        let along = direction(&colliders[child], &rest);
        let joint = match colliders[child].constraint {
            Some(BoneConstraint::Hinge { axis, limits }) => {
                // An axis of rotation keeps its sign in a mirror, and the other two change theirs.
                let mirror =
                    Transform::from_matrix(rest.world(colliders[child].node)).scale.x.signum();
                BoneConstraint::Hinge { axis: axis * Vec3::new(1.0, mirror, mirror), limits }
            }
            Some(ball) => ball,
            None => {
                let is_mid_limb = is_capsule(parent) && is_capsule(child) && branches[parent] == 1;
                is_mid_limb
                    .then(|| hinge_for(&rotations))
                    .flatten()
                    .unwrap_or_else(|| ball_for(&rotations, along))
            }
        };
        let (frame, limits, swing) = match joint {
            BoneConstraint::Hinge { axis, limits } => (frame(axis, along), limits, None),
            BoneConstraint::Ball { swing, twist } => {
                (frame(along, Vec3::Z), [-twist, twist], Some(swing))
            }
        };
        let nodes = nodes(bodies);
        Link { bodies, nodes, rest: relative(&rest, nodes).rotation, frame, limits, swing }
    };
    pairs.into_iter().zip(rotations).map(link).collect()
}

/// Each collider with the nearest one above it. Those of one skeleton that have none above them,
/// as the legs and the spine under a bare hip, hang from the heaviest among them.
fn pairs(model: &Model, colliders: &[BoneCollider]) -> Vec<[usize; 2]> {
    let mut on_node = vec![None; model.nodes().len()];
    (0..).zip(colliders).for_each(|(index, it)| on_node[it.node] = Some(index));
    let above = model.nearest_ancestors(&on_node);
    let mut top_joint = model.joint_marks();
    for &node in model.parents_first() {
        top_joint[node] =
            model.nodes()[node].parent.and_then(|it| top_joint[it]).or(top_joint[node]);
    }
    let mut hubs: Vec<Option<usize>> = vec![None; on_node.len()];
    for (index, collider) in colliders.iter().enumerate().filter(|(_, it)| above[it.node].is_none())
    {
        if let Some(top) = top_joint[collider.node] {
            hubs[top] =
                hubs[top].filter(|&hub| colliders[hub].mass >= collider.mass).or(Some(index));
        }
    }
    let pair = |(child, collider): (usize, &BoneCollider)| {
        let parent = above[collider.node].or_else(|| hubs[top_joint[collider.node]?])?;
        (parent != child).then_some([parent, child])
    };
    colliders.iter().enumerate().filter_map(pair).collect()
}

fn relative(pose: &Pose, [parent, child]: [usize; 2]) -> Isometry {
    bone_pose(pose, parent).inverse() * bone_pose(pose, child)
}

/// Which way the bone points, in its body's space.
fn direction(collider: &BoneCollider, pose: &Pose) -> Vec3 {
    let placed = collider.in_world(pose);
    let to_body = bone_pose(pose, collider.node).inverse();
    let middle = to_body * placed.position;
    let up = to_body.rotation * placed.rotation * Vec3::Y;
    if middle.dot(up) < -1e-3 * placed.shape.half_extents().y { -up } else { up }
}

fn frame(x: Vec3, toward_y: Vec3) -> Quat {
    let x = x.normalize_or(Vec3::X);
    let y = Some(toward_y.reject_from_normalized(x)).filter(|it| it.length() > 0.01);
    let y = y.map_or_else(|| x.any_orthonormal_vector(), Vec3::normalize);
    Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))).normalize()
}

/// How far `turn` twists about `axis`, and how far it tilts it.
fn twist_and_swing(rotation: Quat, axis: Vec3) -> (f32, f32) {
    let rotation = if rotation.w < 0.0 { -rotation } else { rotation };
    (
        2.0 * rotation.xyz().dot(axis).atan2(rotation.w),
        (rotation * axis).dot(axis).clamp(-1.0, 1.0).acos(),
    )
}

fn hinge_for(rotations: &[Quat]) -> Option<BoneConstraint> {
    let furthest = rotations.iter().min_by(|a, b| a.w.abs().total_cmp(&b.w.abs()))?;
    let axis = (furthest.xyz() * furthest.w.signum()).try_normalize()?;
    let (mut min, mut max) = (0.0_f32, 0.0_f32);
    for (angle, wobble) in rotations.iter().map(|&rotation| twist_and_swing(rotation, axis)) {
        if wobble > MOST_WOBBLE {
            return None;
        }
        (min, max) = (min.min(angle), max.max(angle));
    }
    (max > LEAST_BEND)
        .then_some(BoneConstraint::Hinge { axis, limits: [min - SLACK, max + SLACK * 3.0] })
}

fn ball_for(rotations: &[Quat], along: Vec3) -> BoneConstraint {
    let (mut swing, mut twist) = (BoneConstraint::DEFAULT_SWING, BoneConstraint::DEFAULT_TWIST);
    for (twisted, swung) in rotations.iter().map(|&rotation| twist_and_swing(rotation, along)) {
        (swing, twist) = (swing.max(swung + SLACK), twist.max(twisted.abs() + SLACK));
    }
    BoneConstraint::Ball { swing: swing.min(PI), twist: twist.min(PI) }
}

impl Link {
    /// The joint, adjusted so that `pose` satisfies it.
    pub(super) fn joint(&self, pose: &Pose) -> GenericJoint {
        let now = relative(pose, self.nodes);
        let neutral = self.rest * self.frame;
        let (angle, swung) =
            twist_and_swing(neutral.inverse() * now.rotation * self.frame, Vec3::X);
        let (joint, first_frame) = match self.swing {
            Some(swing) => {
                let cone = GenericJointBuilder::new(JointAxesMask::LOCKED_SPHERICAL_AXES)
                    .coupled_axes(JointAxesMask::ANG_Y | JointAxesMask::ANG_Z)
                    .limits(JointAxis::AngY, [-1.0, swing.max(swung)]);
                (cone, neutral)
            }
            None => {
                let unbent = now.rotation * self.frame * Quat::from_rotation_x(-angle);
                (GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES), unbent)
            }
        };
        // Limits may lie anywhere on the circle, so the angle is taken within half a turn of them.
        let angle = angle + (((self.limits[0] + self.limits[1]) / 2.0 - angle) / TAU).round() * TAU;
        joint
            .limits(JointAxis::AngX, [self.limits[0].min(angle), self.limits[1].max(angle)])
            .local_frame1(Isometry::from_parts(now.translation, first_frame.normalize()))
            .local_frame2(Isometry::from_parts(Vec3::ZERO, self.frame))
            .contacts_enabled(false)
            .build()
    }
}

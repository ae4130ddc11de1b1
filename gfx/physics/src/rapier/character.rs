//! An animated character that can become a ragdoll.

use std::sync::Arc;

use glam::{Mat4, Vec3};
use kelson_gfx_core::rig::ColliderShape;
use kelson_gfx_models::{BoneCollider, Model, Pose, Transform};
use rapier3d::math::Pose as Isometry;
use rapier3d::parry::query::intersection_test;
use rapier3d::prelude::{
    ColliderBuilder, ColliderHandle, GenericJoint, ImpulseJointHandle, JointAxesMask,
    MassProperties, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, RigidBodyType, SharedShape,
};

use super::CollisionGroups;
use super::links::{self, Link};

/// Stands in for the friction of flesh. Without it, limbs roll and swing for a long time.
const ANGULAR_DAMPING: f32 = 2.0;
/// A body's inertia about every axis, over its shape's largest. With their true inertia, thin limbs
/// can tremble between their limits and the ground for ever.
const INERTIA: f32 = 3.0;
/// A bone that is scaled to nothing still needs a shape and an inertia.
const LEAST_SIZE: f32 = 1e-4;

/// Describes a [`Character`].
#[derive(Clone, Debug)]
#[must_use]
pub struct CharacterDesc {
    model: Arc<Model>,
    colliders: Option<Vec<BoneCollider>>,
    clip: Option<usize>,
    time: f32,
    placement: Mat4,
    velocity: Vec3,
}

impl CharacterDesc {
    /// At the origin, playing the first clip. Its colliders are those of the model's extras, or
    /// fitted ones if there are none.
    pub fn new(model: Arc<Model>) -> Self {
        let placement = Mat4::IDENTITY;
        let velocity = Vec3::ZERO;
        Self { model, colliders: None, clip: Some(0), time: 0.0, placement, velocity }
    }

    /// Uses these colliders instead. Any on a node that the model lacks are left out, and a mass
    /// that is not above 0 counts as 1.
    pub fn colliders(self, colliders: Vec<BoneCollider>) -> Self {
        Self { colliders: Some(colliders), ..self }
    }

    /// The clip to play in a loop, and the time at which to start. Without such a clip, the
    /// character is at rest.
    pub fn clip(self, clip: Option<usize>, time: f32) -> Self {
        Self { clip, time, ..self }
    }

    /// What places the model in the world. It may scale it.
    pub fn placement(self, placement: Mat4) -> Self {
        Self { placement, ..self }
    }

    /// How fast the placement moves while the character is animated.
    pub fn velocity(self, velocity: Vec3) -> Self {
        Self { velocity, ..self }
    }
}

/// A model with a body for each bone collider: kinematic while it is animated, and dynamic as a
/// ragdoll.
///
/// In your own world, call [`before_step`](Self::before_step) and [`after_step`](Self::after_step)
/// around each step. Bodies that you remove from the world are passed over.
///
/// ```
/// use std::sync::Arc;
/// use kelson_gfx::model::Model;
/// use kelson_gfx::physics::rapier3d::prelude::PhysicsWorld;
/// use kelson_gfx::physics::{Character, CharacterDesc, CollisionGroups};
///
/// let (mut world, mut groups) = (PhysicsWorld::new(), CollisionGroups::default());
/// let desc = CharacterDesc::new(Arc::new(Model::mannequin()));
/// let mut guard = Character::new(desc, &mut world, &mut groups);
/// for step in 0..4 {
///     guard.set_ragdoll(&mut world, step >= 2);
///     guard.before_step(&mut world);
///     world.step();
///     guard.after_step(&world);
/// }
/// assert!(guard.widest_gap(&world) < 0.01);
/// ```
#[derive(Debug)]
pub struct Character {
    desc: CharacterDesc,
    pose: Pose,
    colliders: Vec<BoneCollider>,
    /// One for each collider.
    bodies: Vec<Body>,
    links: Vec<(Link, ImpulseJointHandle)>,
    ragdoll: Option<Ragdoll>,
}

#[derive(Debug)]
struct Body {
    handle: RigidBodyHandle,
    collider: ColliderHandle,
}

#[derive(Debug)]
struct Ragdoll {
    /// For each node that a body drives, that body and the node's place in its space.
    drivers: Vec<Option<(RigidBodyHandle, Mat4)>>,
    /// Joints that hold nothing, and only switch off the contacts between their bodies.
    truces: Vec<ImpulseJointHandle>,
}

impl Character {
    /// Adds the character's bodies and joints to `world`.
    pub fn new(
        mut desc: CharacterDesc,
        world: &mut PhysicsWorld,
        groups: &mut CollisionGroups,
    ) -> Self {
        let model = desc.model.clone();
        let mut colliders = desc.colliders.take().unwrap_or_else(|| match model.colliders() {
            [] => model.fit_colliders(),
            authored => authored.to_vec(),
        });
        colliders.retain(|it| it.node < model.nodes().len());
        let pose = model.rest_pose();
        let bodies = Vec::new();
        let links = Vec::new();
        let mut this = Self { desc, pose, colliders, bodies, links, ragdoll: None };
        this.animate();

        for collider in &this.colliders {
            let place = bone_pose(&this.pose, collider.node);
            let (shape, offset) = shape_on_body(collider, &this.pose);
            let mass = Some(collider.mass).filter(|it| it.is_normal() && *it > 0.0).unwrap_or(1.0);
            let inertia = steady_inertia(&shape, mass);
            let solid = ColliderBuilder::new(shape).position(offset).friction(0.8);
            let solid = solid.mass_properties(inertia);
            let body = RigidBodyBuilder::kinematic_position_based().pose(place);
            let (handle, collider) =
                world.insert(body, solid.collision_groups(groups.of(collider)));
            this.bodies.push(Body { handle, collider });
        }
        for link in links::plan(&model, &this.colliders, this.desc.placement) {
            let [parent, child] = link.bodies.map(|it| this.bodies[it].handle);
            let joint = world.insert_impulse_joint(parent, child, link.joint(&this.pose));
            this.links.push((link, joint));
        }
        this
    }

    /// Advances the animation by the world's time step, and has the bodies move there during the
    /// coming step, so that they have their bones' velocities. Does nothing to a ragdoll.
    pub fn before_step(&mut self, world: &mut PhysicsWorld) {
        if self.is_ragdoll() {
            return;
        }
        let step = world.integration_parameters.dt;
        self.desc.time += step;
        self.desc.placement.w_axis += (self.desc.velocity * step).extend(0.0);
        self.animate();
        for (collider, body) in self.colliders.iter().zip(&self.bodies) {
            let Some(body) = world.bodies.get_mut(body.handle) else { continue };
            let mut next = bone_pose(&self.pose, collider.node);
            // Of the two quaternions for a rotation, the far one would mean most of a turn.
            if next.rotation.dot(*body.rotation()) < 0.0 {
                next.rotation = -next.rotation;
            }
            body.set_next_kinematic_position(next);
        }
        self.resize(world);
    }

    /// Has the pose of a ragdoll follow its bodies. Does nothing to an animated character.
    pub fn after_step(&mut self, world: &PhysicsWorld) {
        let Some(Ragdoll { drivers, .. }) = &self.ragdoll else { return };
        self.pose.override_worlds(|node, inherited| {
            let driven = drivers[node].and_then(|(body, offset)| {
                let body = world.bodies.get(body)?;
                Some(Mat4::from_rotation_translation(*body.rotation(), body.translation()) * offset)
            });
            driven.unwrap_or(inherited)
        });
    }

    /// Hands the character to the simulation, or snaps it back to its animation. Call it between
    /// steps.
    ///
    /// At the hand-off each body keeps its velocity, and nothing has to be corrected: joints are
    /// anchored where the bones are, limits widen to hold the pose, and two bodies of the
    /// character that overlap never collide.
    pub fn set_ragdoll(&mut self, world: &mut PhysicsWorld, ragdoll: bool) {
        if ragdoll == self.is_ragdoll() {
            return;
        }
        match self.ragdoll.take() {
            Some(Ragdoll { truces, .. }) => {
                truces.into_iter().for_each(|joint| _ = world.remove_impulse_joint(joint));
                self.animate();
            }
            None => {
                let drivers = self.drivers();
                let truces = self.excuse_overlaps(world);
                self.ragdoll = Some(Ragdoll { drivers, truces });
            }
        }
        for (link, joint) in &self.links {
            if let Some(joint) = world.impulse_joints.get_mut(*joint, true) {
                joint.data = link.joint(&self.pose);
            }
        }
        for (collider, body) in self.colliders.iter().zip(&self.bodies) {
            let Some(body) = world.bodies.get_mut(body.handle) else { continue };
            // Rapier damps kinematic bodies too, which would slow them just before the hand-off.
            body.set_angular_damping(if ragdoll { ANGULAR_DAMPING } else { 0.0 });
            if ragdoll {
                body.set_body_type(RigidBodyType::Dynamic, true);
            } else {
                body.set_body_type(RigidBodyType::KinematicPositionBased, true);
                body.set_position(bone_pose(&self.pose, collider.node), true);
            }
        }
    }

    /// Takes the character's bodies and joints out of `world`.
    pub fn remove(self, world: &mut PhysicsWorld) {
        self.bodies.iter().for_each(|body| _ = world.remove_body(body.handle));
    }

    /// Plays another clip from `time`. The bodies move to it in the next step.
    pub fn play(&mut self, clip: Option<usize>, time: f32) {
        (self.desc.clip, self.desc.time) = (clip, time);
    }

    /// Places the animated character. The bodies move there in the next step.
    pub fn set_placement(&mut self, placement: Mat4) {
        self.desc.placement = placement;
    }

    /// Whether the simulation drives it.
    pub fn is_ragdoll(&self) -> bool {
        self.ragdoll.is_some()
    }

    /// Its model.
    pub fn model(&self) -> &Arc<Model> {
        &self.desc.model
    }

    /// Its pose in the world, placement included: what to skin the mesh with.
    pub fn pose(&self) -> &Pose {
        &self.pose
    }

    /// Its colliders.
    pub fn colliders(&self) -> &[BoneCollider] {
        &self.colliders
    }

    /// The body of each collider.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = RigidBodyHandle> + '_ {
        self.bodies.iter().map(|body| body.handle)
    }

    /// The longest distance between the two anchors of any of its joints: near zero for a ragdoll
    /// that is in one piece.
    pub fn widest_gap(&self, world: &PhysicsWorld) -> f32 {
        let joints = self.links.iter().filter_map(|(_, joint)| world.impulse_joints.get(*joint));
        let gaps = joints.map(|joint| {
            let first = *world.bodies[joint.body1()].position() * joint.data.local_anchor1();
            first.distance(*world.bodies[joint.body2()].position() * joint.data.local_anchor2())
        });
        gaps.fold(0.0, f32::max)
    }

    fn animate(&mut self) {
        let CharacterDesc { model, clip, time, placement, .. } = &mut self.desc;
        self.pose.set_root(*placement);
        match clip.and_then(|clip| model.clips().get(clip)) {
            Some(clip) => {
                *time = clip.looped(*time);
                self.pose.animate(clip, *time);
            }
            None => self.pose.edit(<[Transform]>::copy_from_slice),
        }
    }

    /// Follows an animated scale.
    fn resize(&self, world: &mut PhysicsWorld) {
        for (collider, body) in self.colliders.iter().zip(&self.bodies) {
            let Some(solid) = world.colliders.get(body.collider) else { continue };
            let size = solid.shape().compute_local_aabb().half_extents();
            let wanted = collider.in_world(&self.pose).shape.half_extents();
            if !size.abs_diff_eq(wanted, size.max_element() * 1e-3 + LEAST_SIZE) {
                let (shape, offset) = shape_on_body(collider, &self.pose);
                world.colliders[body.collider].set_shape(shape);
                world.colliders[body.collider].set_position_wrt_parent(offset);
            }
        }
    }

    fn drivers(&self) -> Vec<Option<(RigidBodyHandle, Mat4)>> {
        let model = self.model();
        let mut bodies = vec![None; model.nodes().len()];
        (0..).zip(&self.colliders).for_each(|(index, it)| bodies[it.node] = Some(index));
        // Joints above all bodies go along with one of those below them.
        let above = model.nearest_ancestors(&bodies);
        let joints = model.joint_marks();
        let mut below = bodies.clone();
        for &node in model.parents_first().iter().rev() {
            if let Some(parent) = model.nodes()[node].parent {
                below[parent] = below[parent].or(below[node]);
            }
        }
        let driver = |node: usize| {
            let is_adrift = joints[node].is_some() && above[node].is_none();
            let index: usize = bodies[node].or(below[node].filter(|_| is_adrift))?;
            let place = bone_pose(&self.pose, self.colliders[index].node);
            let to_body =
                Mat4::from_rotation_translation(place.rotation, place.translation).inverse();
            Some((self.bodies[index].handle, to_body * self.pose.world(node)))
        };
        (0..bodies.len()).map(driver).collect()
    }

    fn excuse_overlaps(&self, world: &mut PhysicsWorld) -> Vec<ImpulseJointHandle> {
        let solid = |body: &Body| {
            let solid = world.colliders.get(body.collider)?;
            let place =
                *world.bodies.get(body.handle)?.position() * *solid.position_wrt_parent()?;
            Some((
                body.handle,
                place,
                solid.shared_shape().clone(),
                solid.shape().compute_aabb(&place),
            ))
        };
        let solids: Vec<_> = self.bodies.iter().filter_map(solid).collect();
        let mut truces = Vec::new();
        for (index, (first, place, shape, bounds)) in solids.iter().enumerate() {
            for (second, other_place, other_shape, other_bounds) in &solids[..index] {
                if bounds.intersection(other_bounds).is_some()
                    && world.impulse_joints.joints_between(*first, *second).next().is_none()
                    && intersection_test(place, &**shape, other_place, &**other_shape)
                        .is_ok_and(|it| it.intersecting)
                {
                    let truce =
                        *GenericJoint::new(JointAxesMask::empty()).set_contacts_enabled(false);
                    truces.push(world.insert_impulse_joint(*first, *second, truce));
                }
            }
        }
        truces
    }
}

/// The node's place in the world, without its scale.
pub(super) fn bone_pose(pose: &Pose, node: usize) -> Isometry {
    let Transform { translation, rotation, .. } = Transform::from_matrix(pose.world(node));
    Isometry::from_parts(if translation.is_finite() { translation } else { Vec3::ZERO }, rotation)
}

/// The shape at its size in the world, and its place on the bone's body.
fn shape_on_body(collider: &BoneCollider, pose: &Pose) -> (SharedShape, Isometry) {
    let placed = collider.in_world(pose);
    let sane = |size: f32| if size.is_finite() { size.max(LEAST_SIZE) } else { LEAST_SIZE };
    let Vec3 { x, y, z } = placed.shape.half_extents().map(sane);
    let shape = match placed.shape {
        ColliderShape::Box { .. } => SharedShape::cuboid(x, y, z),
        ColliderShape::Capsule { .. } => SharedShape::capsule_y((y - x).max(0.0), x),
        ColliderShape::Sphere { .. } => SharedShape::ball(x),
        ColliderShape::Cylinder { .. } => SharedShape::cylinder(y, x),
        ColliderShape::Cone { .. } => SharedShape::cone(y, x),
    };
    let place = Isometry::from_parts(placed.position, placed.rotation);
    let offset = bone_pose(pose, collider.node).inverse() * place;
    (shape, if offset.translation.is_finite() { offset } else { Isometry::IDENTITY })
}

fn steady_inertia(shape: &SharedShape, mass: f32) -> MassProperties {
    let mut exact = shape.mass_properties(1.0);
    exact.set_mass(mass, true);
    let inertia = exact.principal_inertia().max_element() * INERTIA;
    MassProperties::new(exact.local_com, mass, Vec3::splat(inertia))
}

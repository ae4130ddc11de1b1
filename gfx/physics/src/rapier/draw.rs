//! The physics overlay for a rapier world.

use glam::{Affine3A, Quat, Vec3};
use kelson_gfx_core::rig::{Collider, ColliderShape};
use kelson_gfx_debug::Drawer;
use rapier3d::math::Pose as Isometry;
use rapier3d::prelude::{
    ColliderSet, GenericJoint, ImpulseJointSet, JointAxesMask, JointAxis, MultibodyJointSet,
    PhysicsWorld, RigidBodyHandle, RigidBodySet, Shape, TypedShape,
};

use crate::overlay::{Constraint, ConstraintKind, Motion, PhysicsOverlay};

/// The parts of a rapier world that the overlay reads. A `&PhysicsWorld` converts into one.
#[derive(Clone, Copy, Debug)]
pub struct WorldView<'a> {
    bodies: &'a RigidBodySet,
    colliders: &'a ColliderSet,
    impulse_joints: &'a ImpulseJointSet,
    multibody_joints: &'a MultibodyJointSet,
}

impl<'a> WorldView<'a> {
    /// For an engine that keeps rapier's sets by themselves.
    pub fn new(
        bodies: &'a RigidBodySet,
        colliders: &'a ColliderSet,
        impulse_joints: &'a ImpulseJointSet,
        multibody_joints: &'a MultibodyJointSet,
    ) -> Self {
        Self { bodies, colliders, impulse_joints, multibody_joints }
    }
}

impl<'a> From<&'a PhysicsWorld> for WorldView<'a> {
    fn from(world: &'a PhysicsWorld) -> Self {
        let PhysicsWorld { bodies, colliders, impulse_joints, multibody_joints, .. } = world;
        Self { bodies, colliders, impulse_joints, multibody_joints }
    }
}

impl PhysicsOverlay {
    /// Draws every enabled collider and joint of a rapier world. Rounded shapes are drawn without
    /// their border, and custom ones as their bounding box.
    pub fn world<'a>(&self, debug: &Drawer, world: impl Into<WorldView<'a>>) {
        if !debug.is_on() {
            return;
        }
        let WorldView { bodies, colliders, impulse_joints, multibody_joints } = world.into();
        for (_, collider) in colliders.iter_enabled() {
            let motion = match collider.parent().and_then(|parent| bodies.get(parent)) {
                Some(body) if body.is_dynamic() => Motion::Dynamic,
                Some(body) if body.is_kinematic() => Motion::Kinematic,
                _ => Motion::Fixed,
            };
            self.shape(debug, collider.shape(), *collider.position(), motion);
        }
        let impulse = impulse_joints.iter().map(|(_, it)| ([it.body1(), it.body2()], &it.data));
        let multibody = multibody_joints.iter().filter_map(|(_, _, tree, link)| {
            let parent = tree.link(link.parent_id()?)?;
            Some(([parent.rigid_body_handle(), link.rigid_body_handle()], &link.joint().data))
        });
        for constraint in
            impulse.chain(multibody).filter_map(|(ends, it)| constraint(bodies, ends, it))
        {
            self.constraint(debug, &constraint);
        }
    }

    fn shape(&self, debug: &Drawer, shape: &dyn Shape, place: Isometry, motion: Motion) {
        let (position, rotation) = (place.translation, place.rotation);
        let solid = |shape| self.collider(debug, &Collider { shape, position, rotation }, motion);
        let outline = |draw: &dyn Fn(&Drawer)| {
            if let Some(pen) = self.drawer(debug, motion) {
                pen.transformed(Affine3A::from_rotation_translation(rotation, position), draw);
            }
        };
        let mesh = |points: &[Vec3], triangles: &[[u32; 3]]| {
            outline(&|pen| drop(pen.mesh(points, triangles.as_flattened())));
        };
        let owned_mesh =
            |(points, triangles): (Vec<Vec3>, Vec<[u32; 3]>)| mesh(&points, &triangles);
        let inner = |shape: &dyn Shape| self.shape(debug, shape, place, motion);
        match shape.as_typed_shape() {
            TypedShape::Ball(it) => solid(ColliderShape::Sphere { radius: it.radius }),
            TypedShape::Cuboid(it) => solid(ColliderShape::Box { half_extents: it.half_extents }),
            TypedShape::Cylinder(it) => {
                solid(ColliderShape::Cylinder { radius: it.radius, half_height: it.half_height });
            }
            TypedShape::Cone(it) => {
                solid(ColliderShape::Cone { radius: it.radius, half_height: it.half_height });
            }
            TypedShape::Capsule(it) => {
                outline(&|pen| drop(pen.capsule(it.segment.a, it.segment.b, it.radius)));
            }
            TypedShape::Segment(it) => outline(&|pen| drop(pen.line(it.a, it.b))),
            TypedShape::Triangle(it) => outline(&|pen| drop(pen.triangle(it.a, it.b, it.c))),
            TypedShape::Polyline(it) => {
                outline(&|pen| it.segments().for_each(|it| drop(pen.line(it.a, it.b))));
            }
            TypedShape::HalfSpace(it) => {
                outline(&|pen| drop(pen.grid(Vec3::ZERO, it.normal, 20, self.marker * 6.0)));
            }
            TypedShape::TriMesh(it) => mesh(it.vertices(), it.indices()),
            TypedShape::HeightField(it) => owned_mesh(it.to_trimesh()),
            TypedShape::Voxels(it) => owned_mesh(it.to_trimesh()),
            TypedShape::ConvexPolyhedron(it) => owned_mesh(it.to_trimesh()),
            TypedShape::Compound(it) => {
                for (offset, part) in it.shapes() {
                    self.shape(debug, &**part, place * *offset, motion);
                }
            }
            TypedShape::RoundCuboid(it) => inner(&it.inner_shape),
            TypedShape::RoundTriangle(it) => inner(&it.inner_shape),
            TypedShape::RoundCylinder(it) => inner(&it.inner_shape),
            TypedShape::RoundCone(it) => inner(&it.inner_shape),
            TypedShape::RoundConvexPolyhedron(it) => inner(&it.inner_shape),
            TypedShape::Custom(it) => {
                let bounds = it.compute_local_aabb();
                outline(&|pen| {
                    drop(pen.obb(bounds.center(), Quat::IDENTITY, bounds.half_extents()))
                });
            }
        }
    }
}

/// `None` for a joint that holds nothing.
fn constraint(
    bodies: &RigidBodySet,
    [first, second]: [RigidBodyHandle; 2],
    joint: &GenericJoint,
) -> Option<Constraint> {
    if !joint.is_enabled() || (joint.locked_axes | joint.limit_axes | joint.motor_axes).is_empty() {
        return None;
    }
    let first = *bodies.get(first)?.position() * joint.local_frame1;
    let second = *bodies.get(second)?.position() * joint.local_frame2;
    let limits = |axis| joint.limits(axis).map(|it| [it.min, it.max]);
    let [x, y, z] = [JointAxis::AngX, JointAxis::AngY, JointAxis::AngZ].map(limits);
    let kind = if joint.locked_axes == JointAxesMask::LOCKED_REVOLUTE_AXES {
        ConstraintKind::Hinge { limits: x }
    } else if joint.locked_axes != JointAxesMask::LOCKED_SPHERICAL_AXES {
        ConstraintKind::Other
    } else if joint.coupled_axes.contains(JointAxesMask::ANG_Y | JointAxesMask::ANG_Z) {
        ConstraintKind::Ball { swing: y.map(|[_, max]| max), limits: [x, None, None] }
    } else {
        ConstraintKind::Ball { swing: None, limits: [x, y, z] }
    };
    let anchors = [first.translation, second.translation];
    Some(Constraint { kind, anchors, frames: [first.rotation, second.rotation] })
}

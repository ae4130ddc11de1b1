//! Feeding the force debugger from a rapier world.

use glam::Vec3;
use rapier3d::prelude::{
    ContactManifold, FrictionModel, PhysicsWorld, RigidBody, RigidBodyHandle, SolverFlags,
};

use super::joint_forces;
use crate::overlay::{BodyForces, BodyId, ForceDebugger, ForceStep};

impl From<RigidBodyHandle> for BodyId {
    fn from(handle: RigidBodyHandle) -> Self {
        let (index, generation) = handle.into_raw_parts();
        Self(u64::from(generation) << 32 | u64::from(index))
    }
}

/// Records, as one step, what acted on each dynamic body in the step that `world` has just taken.
///
/// The labels are `gravity`, `applied` (what was added to the body itself), `damping`, `contact`,
/// `friction` and `joint`. For friction and joints, rapier keeps only the last of the step's
/// substeps, which is taken to stand for all: exact for a steady load, and rough in an impact.
/// Multibody joints and soft bodies are not recorded.
pub fn record_forces(world: &PhysicsWorld, debugger: &mut ForceDebugger) {
    let mut step = debugger.step();
    if !step.is_enabled() {
        return;
    }
    for (handle, body) in world.bodies.iter() {
        if let Some(mut forces) = on(&mut step, handle, body) {
            record_body(&mut forces, body, world.gravity);
        }
    }
    let pairs = world.contact_pairs().filter(|pair| pair.has_any_active_contact());
    for manifold in pairs.flat_map(|pair| pair.solver_manifolds()) {
        record_contacts(&mut step, world, manifold);
    }
    for (_, joint) in world.impulse_joints.iter().filter(|(_, it)| it.data.is_enabled()) {
        let handles = [joint.body1(), joint.body2()];
        let bodies = handles.map(|it| &world.bodies[it]);
        let rate = substeps_per_second(world, bodies.map(Some));
        for (side, push) in joint_forces::impulses(joint, bodies).into_iter().enumerate() {
            if let Some(mut forces) = on(&mut step, handles[side], bodies[side]) {
                add(&mut forces, "joint", push.linear * rate, Some(push.point));
                add(&mut forces, "joint", push.angular * rate, None);
            }
        }
    }
}

pub(super) fn on<'a>(
    step: &'a mut ForceStep<'_>,
    handle: RigidBodyHandle,
    body: &RigidBody,
) -> Option<BodyForces<'a>> {
    (body.is_dynamic() && body.is_enabled())
        .then(|| step.body(handle.into(), body.center_of_mass()))
}

/// A force at a point, or else a torque, unless it is zero.
pub(super) fn add(
    forces: &mut BodyForces<'_>,
    label: &'static str,
    vector: Vec3,
    point: Option<Vec3>,
) {
    match point {
        _ if vector == Vec3::ZERO => {}
        Some(point) => _ = forces.force_at(label, vector, point),
        None => _ = forces.torque(label, vector),
    }
}

fn record_body(forces: &mut BodyForces<'_>, body: &RigidBody, gravity: Vec3) {
    let center = Some(body.center_of_mass());
    let mass = body.mass();
    add(forces, "gravity", gravity * body.gravity_scale() * mass, center);
    add(forces, "applied", body.user_force(), center);
    add(forces, "applied", body.user_torque(), None);
    // Rapier divides by 1 + damping × dt, which takes off damping × dt of what is left.
    add(forces, "damping", body.linvel() * (-body.linear_damping() * mass), center);
    let shape = &body.mass_properties().local_mprops;
    let axes = *body.rotation() * shape.principal_inertia_local_frame;
    let momentum = axes * (shape.principal_inertia() * (axes.inverse() * body.angvel()));
    add(forces, "damping", momentum * -body.angular_damping(), None);
}

fn substeps_per_second(world: &PhysicsWorld, bodies: [Option<&RigidBody>; 2]) -> f32 {
    let more = bodies.iter().flatten().map(|body| body.additional_solver_iterations()).max();
    let parameters = &world.integration_parameters;
    (parameters.num_solver_iterations + more.unwrap_or(0)) as f32 * parameters.inv_dt()
}

fn record_contacts(step: &mut ForceStep<'_>, world: &PhysicsWorld, manifold: &ContactManifold) {
    let data = &manifold.data;
    if !data.solver_flags.contains(SolverFlags::COMPUTE_RIGID_IMPULSES) {
        return;
    }
    let handles = [data.rigid_body1, data.rigid_body2];
    let bodies = handles.map(|handle| world.bodies.get(handle?));
    let rate = substeps_per_second(world, bodies);
    let active = data.solver_contacts.iter();
    let points =
        active.filter_map(|it| Some(&manifold.points.get(it.contact_indices()[0] as usize)?.data));
    let count = points.clone().count() as f32;
    // This model solves friction once for the whole patch, and stores a copy at each point.
    let is_shared = world.integration_parameters.friction_model == FrictionModel::Simplified;

    for (side, sign) in [(0, 1.0), (1, -1.0)] {
        let (Some(handle), Some(body)) = (handles[side], bodies[side]) else { continue };
        // A dominant body pushes without being pushed.
        let is_dominant = f32::from(data.relative_dominance) * sign > 0.0;
        let Some(mut forces) = on(step, handle, body).filter(|_| !is_dominant) else { continue };
        let away = data.normal * -sign;
        let mut middle = Vec3::ZERO;
        for point in points.clone() {
            let place = body.center_of_mass() + [point.solver_dp1, point.solver_dp2][side];
            let pressure = point.impulse * world.integration_parameters.inv_dt();
            add(&mut forces, "contact", away * pressure, Some(place));
            if !is_shared {
                add(
                    &mut forces,
                    "friction",
                    point.warmstart_tangent_world * sign * rate,
                    Some(place),
                );
            }
            middle += place / count;
        }
        if let Some(point) = points.clone().next().filter(|_| is_shared) {
            add(&mut forces, "friction", point.warmstart_tangent_world * sign * rate, Some(middle));
            add(&mut forces, "friction", away * point.warmstart_twist_impulse * rate, None);
        }
    }
}

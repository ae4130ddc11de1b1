//! Forces of the user's own.

use glam::Vec3;
use rapier3d::prelude::{PhysicsWorld, RigidBody, RigidBodyHandle, RigidBodySet};

use super::forces::{add, on};
use crate::overlay::ForceStep;

/// What a generator is given in each step, to push bodies with. Forces last for that step, and
/// have no effect on a body that is not dynamic.
///
/// ```
/// let mut simulation = kelson_gfx::physics::Simulation::new();
/// simulation.add_generator(|forces| {
///     for (handle, body) in forces.bodies() {
///         forces.force(handle, "drag", body.linvel() * -0.5);
///     }
/// });
/// ```
pub struct Forces<'a> {
    pub(super) world: &'a PhysicsWorld,
    pub(super) time: f64,
    pub(super) loads: &'a mut Vec<Load>,
}

impl std::fmt::Debug for Forces<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Forces").field("time", &self.time).finish_non_exhaustive()
    }
}

pub(super) struct Load {
    body: RigidBodyHandle,
    label: &'static str,
    vector: Vec3,
    /// From the centre of mass to where a force acts. `None` for a torque.
    arm: Option<Vec3>,
}

impl<'a> Forces<'a> {
    /// The world, before the step.
    pub fn world(&self) -> &'a PhysicsWorld {
        self.world
    }

    /// The seconds simulated before the step.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Every dynamic body.
    pub fn bodies(&self) -> impl Iterator<Item = (RigidBodyHandle, &'a RigidBody)> + use<'a> {
        self.world.bodies.iter().filter(|(_, body)| body.is_dynamic())
    }

    /// A force through the centre of mass.
    pub fn force(&mut self, body: RigidBodyHandle, label: &'static str, force: Vec3) {
        self.loads.push(Load { body, label, vector: force, arm: Some(Vec3::ZERO) });
    }

    /// A force at a point of the world.
    pub fn force_at(
        &mut self,
        body: RigidBodyHandle,
        label: &'static str,
        force: Vec3,
        point: Vec3,
    ) {
        let center = self.world.bodies.get(body).map_or(point, RigidBody::center_of_mass);
        self.loads.push(Load { body, label, vector: force, arm: Some(point - center) });
    }

    /// A torque.
    pub fn torque(&mut self, body: RigidBodyHandle, label: &'static str, torque: Vec3) {
        self.loads.push(Load { body, label, vector: torque, arm: None });
    }
}

/// The force and torque that a body had before a load was added to it.
pub(super) struct Saved(RigidBodyHandle, Vec3, Vec3);

impl Load {
    /// A load that is not finite is only recorded, so that it can be found.
    pub(super) fn apply(&self, bodies: &mut RigidBodySet) -> Option<Saved> {
        let torque = self.arm.map_or(self.vector, |arm| arm.cross(self.vector));
        if self.vector == Vec3::ZERO || !self.vector.is_finite() || !torque.is_finite() {
            return None;
        }
        let body = bodies.get_mut(self.body)?;
        let saved = Saved(self.body, body.user_force(), body.user_torque());
        // Waking a body that is awake would keep drag from ever letting it sleep.
        let wake = body.is_sleeping();
        body.add_force(if self.arm.is_some() { self.vector } else { Vec3::ZERO }, wake);
        body.add_torque(torque, wake);
        Some(saved)
    }

    pub(super) fn record(&self, bodies: &RigidBodySet, step: &mut ForceStep<'_>) {
        if let Some(body) = bodies.get(self.body)
            && let Some(mut forces) = on(step, self.body, body)
        {
            add(
                &mut forces,
                self.label,
                self.vector,
                self.arm.map(|it| body.center_of_mass() + it),
            );
        }
    }
}

impl Saved {
    pub(super) fn restore(self, bodies: &mut RigidBodySet) {
        if let Some(body) = bodies.get_mut(self.0) {
            body.reset_forces(false);
            body.reset_torques(false);
            body.add_force(self.1, false);
            body.add_torque(self.2, false);
        }
    }
}

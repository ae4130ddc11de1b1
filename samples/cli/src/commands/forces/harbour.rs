//! A world with one force generator of each common kind.

use kelson_gfx::Color;
use kelson_gfx::debug::Drawer;
use kelson_gfx::glam::{Vec3, vec3};
use kelson_gfx::physics::rapier3d::prelude::{
    ColliderBuilder, RigidBodyBuilder, RigidBodyHandle, SphericalJointBuilder,
};
use kelson_gfx::physics::{Forces, Simulation};

/// The water's surface is at a height of zero, and the quay's at this one.
const QUAY: f32 = 0.4;
const HOOK: Vec3 = vec3(0.6, 3.6, 0.0);
const BLAST: Vec3 = vec3(3.6, QUAY, 0.2);

pub(super) fn build() -> Simulation {
    let mut simulation = Simulation::new();
    let quay = ColliderBuilder::cuboid(3.0, QUAY, 2.0).translation(vec3(3.0, 0.0, 0.0));
    simulation.world.insert_collider(quay, None);
    let mut add = |name, position, collider: ColliderBuilder, mass| {
        let body = RigidBodyBuilder::dynamic().translation(position);
        let (body, _) = simulation.world.insert(body, collider.mass(mass));
        simulation.forces.set_name(body.into(), name);
        body
    };
    let ship = add("ship", vec3(-4.5, 0.0, 0.5), ColliderBuilder::cuboid(0.9, 0.25, 0.35), 14.0);
    let buoy = add("buoy", vec3(-1.2, 0.5, 1.5), ColliderBuilder::ball(0.3), 5.0);
    let weight = add("weight", HOOK - Vec3::Y, ColliderBuilder::ball(0.2), 6.0);
    let lamp = add("lamp", vec3(-2.0, 2.8, -1.0), ColliderBuilder::capsule_y(0.2, 0.15), 4.0);
    add("crate", vec3(2.6, QUAY + 0.4, 0.3), ColliderBuilder::cuboid(0.4, 0.4, 0.4), 12.0);
    add("barrel", vec3(4.6, QUAY + 0.4, 0.0), ColliderBuilder::cylinder(0.4, 0.3), 8.0);
    let post =
        simulation.world.insert_body(RigidBodyBuilder::fixed().translation(vec3(-2.0, 3.4, -1.0)));
    simulation.world.insert_impulse_joint(
        post,
        lamp,
        SphericalJointBuilder::new().local_anchor2(Vec3::Y * 0.6),
    );

    simulation.add_generator(move |forces| engine(forces, ship));
    simulation.add_generator(move |forces| ship_drag(forces, ship));
    simulation.add_generator(move |forces| spring(forces, weight));
    simulation.add_generator(move |forces| wind(forces, [lamp, buoy]));
    simulation.add_generator(buoyancy);
    simulation.add_generator(angular_drag);
    simulation.add_generator(explosion);
    simulation
}

/// What is no collider: the water and the spring.
pub(super) fn draw(debug: &Drawer, simulation: &Simulation) {
    debug.grid(vec3(-3.5, 0.0, 0.0), Vec3::Y, 14, 0.5).color(Color::hex(0x24507a));
    for body in simulation.forces.report().bodies.iter().filter(|it| it.name == "weight") {
        debug.line(HOOK, body.center).color(Color::GRAY).dashed(4.0, 4.0);
    }
}

/// At the stern and to one side, so that the ship sails in a circle.
fn engine(forces: &mut Forces<'_>, ship: RigidBodyHandle) {
    let place = *forces.world().bodies[ship].position();
    forces.force_at(
        ship,
        "engine",
        place.rotation * vec3(90.0, 0.0, 14.0),
        place * vec3(-0.9, 0.0, 0.0),
    );
}

/// A hull slips through the water far more easily ahead than sideways.
fn ship_drag(forces: &mut Forces<'_>, ship: RigidBodyHandle) {
    let body = &forces.world().bodies[ship];
    let own = body.rotation().inverse() * body.linvel();
    let drag = -own * (1.0 + own.length()) * vec3(70.0, 40.0, 200.0);
    forces.force(ship, "ship drag", *body.rotation() * drag);
}

fn angular_drag(forces: &mut Forces<'_>) {
    for (handle, body) in forces.bodies().filter(|(_, body)| body.translation().y < 0.3) {
        forces.torque(handle, "angular drag", body.angvel() * body.mass().powi(2) * -0.06);
    }
}

fn spring(forces: &mut Forces<'_>, weight: RigidBodyHandle) {
    let body = &forces.world().bodies[weight];
    let (toward, length) = (HOOK - body.translation()).normalize_and_length();
    forces.force(weight, "spring", toward * ((length - 0.8) * 120.0 - body.linvel().dot(toward)));
}

fn wind(forces: &mut Forces<'_>, exposed: [RigidBodyHandle; 2]) {
    let gust = Vec3::NEG_X * (4.0 + forces.time().sin() as f32);
    for handle in exposed {
        let relative = gust - forces.world().bodies[handle].linvel();
        forces.force(handle, "wind", relative * relative.length() * 0.6);
    }
}

/// Every body floats half under water.
fn buoyancy(forces: &mut Forces<'_>) {
    for (handle, body) in forces.bodies() {
        let bounds = forces.world().colliders[body.colliders()[0]].compute_aabb();
        let under = (-bounds.mins.y / bounds.extents().y).clamp(0.0, 1.0);
        if body.translation().x < 0.0 || body.translation().y < 0.0 {
            let lift =
                (-forces.world().gravity * 2.0 - body.linvel() * vec3(1.0, 4.0, 1.0)) * under;
            forces.force(handle, "buoyancy", lift * body.mass());
        }
    }
}

fn explosion(forces: &mut Forces<'_>) {
    if !(2.95..3.1).contains(&forces.time()) {
        return;
    }
    for (handle, body) in forces.bodies() {
        let (away, distance) = (body.translation() - BLAST).normalize_and_length();
        let push = (away + Vec3::Y).normalize_or_zero() * 330.0 * (1.0 - distance / 3.0).max(0.0);
        forces.force_at(handle, "explosion", push, body.translation() - away * 0.2);
    }
}

use std::sync::Arc;

use super::document::assert_near;
use glam::{Vec3, vec3};
use kelson_gfx_models::Model;
use rapier3d::prelude::*;

use crate::overlay::BodyReport;
use crate::rapier::{CharacterDesc, Simulation};

const MASS: f32 = 3.0;
const WEIGHT: f32 = MASS * 9.81;

/// A cube of side 1.
fn start(body: RigidBodyBuilder) -> (Simulation, RigidBodyHandle) {
    let mut simulation = Simulation::new();
    simulation.forces.set_enabled(true);
    let (body, _) =
        simulation.world.insert(body, ColliderBuilder::cuboid(0.5, 0.5, 0.5).mass(MASS));
    (simulation, body)
}

/// Checks the last of `steps` steps against Newton's and Euler's laws.
#[track_caller]
fn balanced(
    simulation: &mut Simulation,
    body: RigidBodyHandle,
    steps: u32,
    tolerance: f32,
) -> BodyReport {
    (1..steps).for_each(|_| simulation.step());
    let before = simulation.world.bodies[body].clone();
    simulation.step();
    let after = &simulation.world.bodies[body];
    let row = simulation.forces.report().body(body.into()).unwrap().clone();
    assert_near(row.net_force, (after.linvel() - before.linvel()) * 60.0 * MASS, tolerance);
    assert_near(row.net_torque, (after.angvel() - before.angvel()) * 60.0 * MASS / 6.0, tolerance);
    row
}

#[test]
fn a_free_bodys_net_force_is_mass_times_acceleration() {
    let body =
        RigidBodyBuilder::dynamic().gravity_scale(0.5).linear_damping(0.7).angular_damping(0.4);
    let (mut simulation, body) = start(body);
    simulation.world.bodies[body].add_force(Vec3::Z * 2.0, true);
    simulation.add_generator(move |forces| {
        let side = forces.world().bodies[body].center_of_mass() + Vec3::Y * 0.5;
        forces.force_at(body, "wind", Vec3::X * 4.0, side);
        forces.torque(body, "motor", Vec3::Y);
    });
    let row = balanced(&mut simulation, body, 30, 0.02);
    let labels = |list: &[crate::overlay::Force]| Vec::from_iter(list.iter().map(|it| it.label));
    assert_eq!(labels(&row.forces), ["gravity", "applied", "damping", "wind"]);
    assert_eq!(labels(&row.torques), ["damping", "motor"]);
    assert_eq!(simulation.world.bodies[body].user_force(), Vec3::Z * 2.0);
}

#[test]
fn a_resting_body_is_carried_by_its_contacts_awake_and_asleep() {
    let (mut simulation, body) = start(RigidBodyBuilder::dynamic().translation(Vec3::Y * 0.5));
    simulation.add_ground(0.0);
    for (steps, asleep) in [(20, false), (200, true)] {
        let row = balanced(&mut simulation, body, steps, 0.05);
        assert_eq!(simulation.world.bodies[body].is_sleeping(), asleep);
        assert_near(row.force_of("contact"), Vec3::Y * WEIGHT, 0.05);
        assert!((row.force_magnitude_sum - WEIGHT * 2.0).abs() < 0.1);
    }
    simulation.world.bodies[body].set_linvel(Vec3::Y * 5.0, true);
    assert_eq!(balanced(&mut simulation, body, 10, 0.01).forces.len(), 1, "a contact went stale");
}

#[test]
fn friction_holds_a_body_and_then_drags_on_it() {
    for model in [FrictionModel::Simplified, FrictionModel::Coulomb] {
        for (push, torque, holds) in [(6.0, 2.0, true), (24.0, 0.0, false)] {
            let (mut simulation, body) =
                start(RigidBodyBuilder::dynamic().translation(Vec3::Y * 0.5));
            simulation.world.integration_parameters.friction_model = model;
            simulation.add_ground(0.0);
            simulation.add_generator(move |forces| {
                forces.force(body, "push", Vec3::X * push);
                forces.torque(body, "push", Vec3::Y * torque);
            });
            let row = balanced(&mut simulation, body, 25, 0.5);
            // The solver only comes near the mean of the two coefficients.
            let (wanted, tolerance) = if holds { (push, 0.5) } else { (WEIGHT * 0.65, 2.0) };
            assert_near(row.force_of("friction"), Vec3::NEG_X * wanted, tolerance);
        }
    }
}

#[test]
fn joints_carry_the_weight_and_its_moment() {
    let side = vec3(-1.5, 0.0, 0.4);
    let above = Vec3::Y * 2.0;
    let hinge = RevoluteJointBuilder::new(Vec3::Z).local_anchor2(side);
    let cone = GenericJointBuilder::new(JointAxesMask::LOCKED_SPHERICAL_AXES)
        .coupled_axes(JointAxesMask::ANG_Y | JointAxesMask::ANG_Z)
        .limits(JointAxis::AngY, [-1.0, 0.05]);
    let joints: [(GenericJoint, Vec3); 6] = [
        (FixedJointBuilder::new().local_anchor2(side).into(), -side),
        (hinge.limits([0.0, 1.0]).into(), -side),
        (hinge.motor_position(0.0, 400.0, 150.0).into(), -side),
        (cone.local_anchor2(Vec3::NEG_X).into(), Vec3::X),
        (RopeJointBuilder::new(2.0).into(), -above),
        (SpringJointBuilder::new(2.0, 300.0, 40.0).into(), -above),
    ];
    for (index, (joint, place)) in joints.into_iter().enumerate() {
        for flipped in [false, true] {
            println!("joint {index}, flipped {flipped}");
            let (mut simulation, body) =
                start(RigidBodyBuilder::dynamic().translation(place).can_sleep(false));
            let post = simulation.world.insert_body(RigidBodyBuilder::fixed());
            let mut joint = joint;
            let [first, second] = if flipped { [body, post] } else { [post, body] };
            // A rope and a spring are the same either way, and rapier would negate a spring's length.
            if flipped && !joint.coupled_axes.contains(JointAxesMask::LIN_AXES) {
                joint.flip();
            }
            simulation.world.insert_impulse_joint(first, second, joint);
            let row = balanced(&mut simulation, body, 120, 0.3);
            assert_near(row.force_of("joint"), Vec3::Y * WEIGHT, 0.5);
        }
    }
}

#[test]
fn a_generators_nan_is_reported_and_not_applied() {
    let (mut simulation, body) = start(RigidBodyBuilder::dynamic());
    simulation.add_generator(move |forces| forces.force(body, "bad", Vec3::NAN));
    assert!(balanced(&mut simulation, body, 2, 0.01).has_non_finite());
}

#[test]
fn two_runs_give_the_same_report_and_recording_changes_nothing() {
    let run = |enabled_from: u32| {
        let mut simulation = Simulation::new();
        simulation.add_ground(0.0);
        let id = simulation.spawn(CharacterDesc::new(Arc::new(Model::mannequin())));
        simulation.set_ragdoll(id, true);
        for step in 0..50 {
            simulation.forces.set_enabled(step >= enabled_from);
            simulation.step();
        }
        simulation.forces.report().to_json()
    };
    let report = run(0);
    assert!(["\"thigh.L\"", "\"joint\"", "\"contact\""].iter().all(|it| report.contains(it)));
    assert_eq!(report, run(49));
    assert!(run(50).contains("\"bodies\":[]"));
}

use std::sync::Arc;

use super::document::{Document, assert_near};
use glam::{Mat4, Quat, Vec3, vec3};
use kelson_gfx_core::Color;
use kelson_gfx_models::{Model, Transform};
use rapier3d::prelude::*;
use serde_json::json;

use crate::overlay::PhysicsOverlay;
use crate::overlay::tests::{drawn, of_color};
use crate::rapier::{CharacterDesc, CharacterId, Simulation};

const STEP: f32 = 1.0 / 60.0;

fn mannequin() -> CharacterDesc {
    CharacterDesc::new(Arc::new(Model::mannequin()))
}

fn walk(desc: CharacterDesc, steps: u32) -> (Simulation, CharacterId) {
    let mut simulation = Simulation::new();
    simulation.add_ground(-0.02);
    let id = simulation.spawn(desc);
    (0..steps).for_each(|_| simulation.step());
    (simulation, id)
}

fn bodies(simulation: &Simulation, id: CharacterId) -> Vec<RigidBody> {
    let handles = simulation.character(id).unwrap().bodies();
    handles.map(|it| simulation.world.bodies[it].clone()).collect()
}

#[test]
fn each_body_keeps_its_bones_velocity_at_the_hand_off() {
    let model = Model::mannequin();
    let forward = Vec3::Z * 1.3;
    for steps in [7, 31, 75] {
        let (mut simulation, id) = walk(mannequin().velocity(forward), steps);
        simulation.set_ragdoll(id, true);
        let [before, now] = [steps - 1, steps].map(|step| {
            let mut pose = model.rest_pose();
            let time = step as f32 * STEP;
            pose.set_root(Mat4::from_translation(forward * time));
            pose.animate(&model.clips()[0], model.clips()[0].looped(time));
            pose
        });
        let mut fastest = 0.0_f32;
        for (collider, body) in model.colliders().iter().zip(bodies(&simulation, id)) {
            let [before, now] = [&before, &now].map(|pose| collider.in_world(pose));
            let rotation = now.rotation * before.rotation.inverse();
            assert!(body.is_dynamic());
            assert_near(body.center_of_mass(), now.position, 1e-4);
            assert_near(body.linvel(), (now.position - before.position) / STEP, 0.01);
            assert_near(
                body.angvel(),
                (rotation * rotation.w.signum()).to_scaled_axis() / STEP,
                0.03,
            );
            fastest = fastest.max(body.linvel().distance(forward));
        }
        assert!(fastest > 0.5, "the limbs hardly move");

        // The first dynamic step starts from those velocities.
        let momentum =
            |all: Vec<RigidBody>| all.iter().map(|it| it.linvel() * it.mass()).sum::<Vec3>();
        let before = momentum(bodies(&simulation, id));
        simulation.world.gravity = Vec3::ZERO;
        let ground = simulation.world.colliders.iter().next().unwrap().0;
        simulation.world.remove_collider(ground);
        simulation.step();
        assert_near(momentum(bodies(&simulation, id)), before, 0.1);
    }
}

#[test]
fn the_mannequin_falls_and_comes_to_rest_in_one_piece() {
    let fitted = mannequin().colliders(Model::mannequin().fit_colliders());
    let walking = mannequin().velocity(Vec3::Z);
    // With true inertias, only the third of these came to rest.
    for (desc, steps) in [(&walking, 10), (&walking, 20), (&fitted, 45), (&fitted, 50)] {
        let (mut simulation, id) = walk(desc.clone(), steps);
        simulation.set_ragdoll(id, true);
        let mut widest = 0.0_f32;
        while bodies(&simulation, id).iter().any(|body| !body.is_sleeping()) {
            simulation.step();
            widest = widest.max(simulation.character(id).unwrap().widest_gap(&simulation.world));
            assert!(simulation.time() < 15.0, "it does not come to rest");
        }
        let character = simulation.character(id).unwrap();
        assert!(widest < 0.02, "a joint opened by {widest}");
        assert!(character.widest_gap(&simulation.world) < 0.003);

        let bounds = character.model().bounds(character.pose());
        assert!(bounds.min.y > -0.08 && bounds.max.y < 0.8 && bounds.radius() < 1.4, "{bounds:?}");
        for (collider, body) in character.colliders().iter().zip(bodies(&simulation, id)) {
            assert_near(collider.in_world(character.pose()).position, body.center_of_mass(), 1e-3);
        }
    }
}

#[test]
fn a_knee_bends_one_way_and_a_head_stays_in_its_cone() {
    let model = Model::mannequin();
    let [thigh, shin, chest, head] =
        ["thigh.L", "shin.L", "chest", "head"].map(|it| model.find_node(it).unwrap());
    for (push, knee) in [(1.0, 140.0), (-1.0, 0.0)] {
        let (mut simulation, id) = walk(mannequin().clip(None, 0.0), 0);
        simulation.set_ragdoll(id, true);
        simulation.world.gravity = Vec3::ZERO;
        let handles: Vec<_> = simulation.character(id).unwrap().bodies().collect();
        for held in [thigh, chest] {
            simulation.world.bodies[handles[held]].set_body_type(RigidBodyType::Fixed, true);
        }
        simulation.world.bodies[handles[shin]].add_torque(Vec3::X * 20.0 * push, true);
        simulation.world.bodies[handles[head]].add_torque(Vec3::Z * 3.0 * push, true);
        (0..60).for_each(|_| simulation.step());
        let bodies = bodies(&simulation, id);
        let angle = |a: usize, b: usize| {
            bodies[a].rotation().angle_between(*bodies[b].rotation()).to_degrees()
        };
        assert!((angle(thigh, shin) - knee).abs() < 3.0, "the knee is at {}", angle(thigh, shin));
        assert!((angle(chest, head) - 40.0).abs() < 3.0, "the head is at {}", angle(chest, head));
    }
}

#[test]
fn a_hinge_that_is_past_half_a_turn_keeps_its_limits() {
    let physics = json!({
        "collider": "box", "box_half_extents": [1, 1, 1], "joint": "hinge", "hinge_limits": [0, 270],
    });
    let bone =
        |children: &[usize]| json!({ "children": children, "extras": { "physics": physics } });
    let mut document = Document::rig(json!([bone(&[1]), bone(&[])]), &[0, 1]);
    let bent = Quat::from_rotation_x(200_f32.to_radians());
    document.animate((1, "rotation", "STEP"), &[0.0], &[bent.to_array()]);
    let (mut simulation, id) = walk(CharacterDesc::new(Arc::new(document.load())), 1);
    simulation.set_ragdoll(id, true);
    let (_, hinge) = simulation.world.impulse_joints.iter().next().unwrap();
    let limits = hinge.data.limits(JointAxis::AngX).unwrap();
    assert_eq!([limits.min, limits.max], [0.0, 270_f32.to_radians()]);
}

#[test]
fn clips_tell_knees_from_hips_where_the_extras_do_not() {
    let model = Model::mannequin();
    let (simulation, id) = walk(mannequin().colliders(model.fit_colliders()), 0);
    let character = simulation.character(id).unwrap();
    let hinges = character.bodies().zip(character.colliders()).filter(|(body, _)| {
        let mut joints = simulation.world.impulse_joints.iter();
        joints.any(|(_, it)| it.body2() == *body && it.data.as_revolute().is_some())
    });
    let names: Vec<_> = hinges.map(|(_, collider)| model.node_label(collider.node)).collect();
    assert_eq!(names, ["forearm.L", "shin.L", "forearm.R", "shin.R"]);
}

#[test]
fn bodies_have_the_scaled_size_and_follow_their_bones() {
    for scale in [[0.01; 3], [0.01, 0.02, 0.005], [-0.01, 0.01, 0.01], [0.0; 3]] {
        let physics =
            json!({ "collider": "capsule", "radius": 4.5, "half_height": 9, "offset": [0, 20, 0] });
        let bone = |children: &[usize]| json!({ "translation": [0, 40, 0], "children": children, "extras": { "physics": physics } });
        let mut document = Document::rig(
            json!([{ "scale": scale, "children": [1] }, bone(&[2]), bone(&[])]),
            &[1, 2],
        );
        let keys = [0.0, 3.0].map(|angle| Quat::from_rotation_z(angle).to_array());
        document.animate((2, "rotation", "LINEAR"), &[0.0, 1.0], &keys);
        let (mut simulation, id) = walk(CharacterDesc::new(Arc::new(document.load())), 20);

        let character = simulation.character(id).unwrap();
        let all = bodies(&simulation, id);
        let solid = |index: usize| &simulation.world.colliders[all[index].colliders()[0]];
        assert!(
            (solid(0).shape().as_capsule().unwrap().radius - 4.5 * f32::abs(scale[0])).abs() < 2e-4
        );
        assert_near(
            solid(1).translation(),
            character.pose().world(2).transform_point3(Vec3::Y * 20.0),
            1e-3,
        );

        let scale_of = |it: &Simulation| {
            Transform::from_matrix(it.character(id).unwrap().pose().world(1)).scale
        };
        let before = scale_of(&simulation);
        simulation.set_ragdoll(id, true);
        (0..60).for_each(|_| simulation.step());
        assert_near(scale_of(&simulation), before, 1e-5);
        assert!(
            simulation.character(id).unwrap().widest_gap(&simulation.world) < 0.01,
            "{scale:?}"
        );
        assert!(
            bodies(&simulation, id).iter().all(|it| it.translation().length() < 5.0),
            "{scale:?}"
        );
    }
}

#[test]
fn masks_filter_self_collision() {
    for (mask, lands) in [("Tops, shelves", true), ("tops", false)] {
        let cube = |height: f32, group, mask| {
            let physics = json!({
                "collider": "box", "box_half_extents": [0.2, 0.2, 0.2],
                "collision_group": group, "collision_mask": mask,
            });
            json!({ "translation": [0, height, 0], "extras": { "physics": physics } })
        };
        let model =
            Document::rig(json!([cube(0.2, "shelves", "all"), cube(0.8, "tops", mask)]), &[0, 1])
                .load();
        let (mut simulation, id) = walk(CharacterDesc::new(Arc::new(model)), 1);
        simulation.set_ragdoll(id, true);
        (0..60).for_each(|_| simulation.step());
        assert_near(
            bodies(&simulation, id)[1].translation(),
            Vec3::Y * if lands { 0.58 } else { 0.18 },
            0.02,
        );
    }
}

#[test]
fn bodies_that_overlap_at_the_hand_off_do_not_explode() {
    let mut colliders = Model::mannequin().colliders().to_vec();
    colliders.iter_mut().for_each(|it| it.local.shape = it.local.shape.scaled(vec3(2.0, 1.0, 2.0)));
    let in_the_air = Mat4::from_translation(Vec3::Y * 5.0);
    let (mut simulation, id) =
        walk(mannequin().colliders(colliders).clip(None, 0.0).placement(in_the_air), 1);
    simulation.world.gravity = Vec3::ZERO;
    let before = bodies(&simulation, id);
    simulation.set_ragdoll(id, true);
    (0..10).for_each(|_| simulation.step());
    for (before, after) in before.iter().zip(bodies(&simulation, id)) {
        assert_near(after.center_of_mass(), before.center_of_mass(), 1e-3);
    }
}

#[test]
fn colours_follow_the_hand_off_there_and_back() {
    let (mut simulation, id) = walk(mannequin(), 5);
    for ragdoll in [false, true, false] {
        simulation.set_ragdoll(id, ragdoll);
        (0..20).for_each(|_| simulation.step());
        let segments = drawn(|debug| PhysicsOverlay::new().world(debug, &simulation.world));
        assert_eq!(of_color(&segments, Color::GREEN).is_empty(), ragdoll);
        assert_eq!(of_color(&segments, Color::RED).is_empty(), !ragdoll);
        let anchors = of_color(&segments, Color::BLUE);
        assert!(anchors.len() == 15 && anchors.iter().all(|[a, b]| a.distance(*b) < 0.01));
    }
    assert!(bodies(&simulation, id).iter().all(|body| body.linvel().length() < 4.0));
    simulation.despawn(id);
    assert_eq!((simulation.world.bodies.len(), simulation.world.impulse_joints.len()), (0, 0));
}

#[test]
fn any_world_is_drawn() {
    let tetrahedron = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z];
    let place = Vec3::X * 50.0;
    for shape in [
        SharedShape::ball(1.0),
        SharedShape::round_cuboid(0.5, 0.5, 0.5, 0.1),
        SharedShape::capsule_x(0.5, 0.5),
        SharedShape::cone(0.5, 0.5),
        SharedShape::convex_hull(&tetrahedron).unwrap(),
        SharedShape::trimesh(tetrahedron.to_vec(), vec![[0, 1, 2]]).unwrap(),
        SharedShape::compound(vec![(
            Pose::from_translation(Vec3::Y * 0.5),
            SharedShape::cylinder(0.2, 0.2),
        )]),
    ] {
        let mut world = PhysicsWorld::new();
        let post = world.insert_body(RigidBodyBuilder::fixed());
        let (body, _) = world
            .insert(RigidBodyBuilder::dynamic().translation(place), ColliderBuilder::new(shape));
        world.insert_multibody_joint(post, body, RevoluteJointBuilder::new(Vec3::Z));
        let segments = drawn(|debug| PhysicsOverlay::new().world(debug, &world));
        let outline = of_color(&segments, Color::RED);
        assert!(
            outline.len() >= 3 && outline.as_flattened().iter().all(|it| it.distance(place) < 1.01)
        );
        assert_eq!(of_color(&segments, Color::BLUE), [[Vec3::ZERO, place]]);
    }
}

use glam::{Quat, Vec3, vec3};
use kelson_gfx_core::rig::ColliderShape;
use serde_json::{Value, json};

use super::{Document, assert_near};
use crate::{BoneConstraint, Model};

const CAPSULE: ColliderShape = ColliderShape::Capsule { radius: 1.0, half_height: 2.0 };

fn with_extras(extras: Value) -> Model {
    Document::rig(json!([{ "name": "femur", "extras": extras }]), &[0]).load()
}

#[test]
fn every_spelling_gives_the_same_collider() {
    let plain = json!({
        "collider": "capsule", "radius": 1.0, "half_height": 2.0, "mass": 3.0,
        "offset": [0.0, 2.0, 0.0], "collision_group": "legs", "collision_mask": "world,arms",
    });
    let wanted = with_extras(json!({ "physics": plain })).colliders()[0].clone();
    assert_eq!(
        (wanted.local.shape, wanted.local.position, wanted.mass),
        (CAPSULE, Vec3::Y * 2.0, 3.0)
    );
    assert_eq!(wanted.group.as_deref(), Some("legs"));
    assert_eq!(wanted.mask.as_deref().unwrap(), ["world", "arms"]);

    for extras in [
        json!({ "physics": plain.to_string() }),
        json!({ "physics": format!("\u{feff} {plain}\n") }),
        json!({ "physics": plain.to_string().replace('"', "'") }),
        json!(json!({ "physics": plain }).to_string()),
        json!({ "Physics": {
            "COLLIDER": " Capsule ", "Radius": 1, "halfHeight": 2, "mass": 3, "offset": [0, 2, 0],
            "Collision Group": "Legs", "collision_mask": ["World", " arms"],
        } }),
        json!({ "physics": {
            "collider": "capsule", "radius": "1", "half_height": " 2.0", "mass": "3e0",
            "offset": "(0, 2, 0)", "collision_group": "legs", "collision_mask": " world , arms,",
            "box_half_extents": "",
        } }),
        json!({ "physics": {
            "collider": "capsule", "radius": 1, "half_height": 2, "mass": 3,
            "offset": ["0", "2", 0], "collision_group": "legs", "collision_mask": "world arms",
        } }),
    ] {
        let model = with_extras(extras.clone());
        assert_eq!(model.colliders(), std::slice::from_ref(&wanted), "{extras}");
        assert!(model.warnings().is_empty(), "{:?}", model.warnings());
    }
}

#[test]
fn a_bone_without_metadata_has_no_collider_and_no_warning() {
    for extras in
        [json!(null), json!({}), json!({ "rig": 1 }), json!({ "physics": { "collider": "none" } })]
    {
        let model = with_extras(extras);
        assert!(model.colliders().is_empty() && model.warnings().is_empty());
    }
}

#[test]
fn what_cannot_be_used_names_the_bone_and_the_field() {
    let capsule = |radius| json!({ "physics": { "collider": "capsule", "radius": radius, "half_height": 1 } });
    let cuboid = |size| json!({ "physics": { "collider": "box", "box_half_extents": size } });
    for (extras, field) in [
        (json!([1, 2]), "extras"),
        (json!("hello"), "extras"),
        (json!({ "physics": 7 }), "physics"),
        (json!({ "physics": "{broken" }), "physics"),
        (json!({ "physics": {} }), "physics.collider"),
        (json!({ "physics": { "collider": "teapot" } }), "teapot"),
        (capsule(json!(null)), "physics.radius"),
        (capsule(json!(0)), "physics.radius"),
        (capsule(json!(-1)), "physics.radius"),
        (capsule(json!("NaN")), "physics.radius"),
        (capsule(json!("0,5")), "physics.radius"),
        (capsule(json!(1e60)), "physics.radius"),
        (cuboid(json!([1, 2])), "physics.box_half_extents"),
        (cuboid(json!([1, 0, 1])), "physics.box_half_extents"),
    ] {
        let model = with_extras(extras.clone());
        let [warning] = model.warnings() else { panic!("{extras}: {:?}", model.warnings()) };
        assert!(warning.contains("femur") && warning.contains(field), "{warning}");
        assert!(model.colliders().is_empty(), "{extras}");
    }
}

#[test]
fn a_bad_optional_field_keeps_the_collider() {
    let physics =
        json!({ "collider": "box", "box_half_extents": [1, 2, 3], "mass": -4, "ofset": 1 });
    let model = with_extras(json!({ "physics": physics }));
    assert_eq!(model.colliders()[0].mass, 1.0);
    let warnings = model.warnings().join("\n");
    assert!(warnings.contains("physics.mass") && warnings.contains("physics.ofset"), "{warnings}");
}

#[test]
fn scale_is_applied_once_and_the_capsule_stays_on_its_bone() {
    for (scale, radius, half_height) in [
        ([0.01, 0.01, 0.01], 0.045, 0.1),
        ([0.01, 0.01, 0.03], 0.135, 0.1),
        ([-0.01, 0.01, 0.01], 0.045, 0.1),
        ([-0.01, -0.01, -0.01], 0.045, 0.1),
        ([0.0, 0.0, 0.0], 0.0, 0.0),
    ] {
        let physics = json!({ "collider": "capsule", "radius": 4.5, "half_height": 10, "offset": [0, 20, 0] });
        let nodes = json!([
            { "scale": scale, "children": [1] },
            { "translation": [0, 100, 0], "extras": { "physics": physics } },
        ]);
        let mut document = Document::rig(nodes, &[1]);
        let keys = [0.0, 2.0].map(|angle| Quat::from_rotation_z(angle).to_array());
        document.animate((1, "rotation", "LINEAR"), &[0.0, 2.0], &keys);
        let model = document.load();
        let mut pose = model.rest_pose();
        for time in [0.0_f32, 0.7, 2.0] {
            pose.animate(&model.clips()[0], time);
            let placed = model.colliders()[0].in_world(&pose);
            let along = vec3(-time.sin(), time.cos(), 0.0) * Vec3::from(scale);
            assert_near(placed.shape.half_extents(), [radius, radius + half_height, radius], 1e-5);
            assert_near(placed.position, Vec3::Y * 100.0 * scale[1] + along * 20.0, 1e-4);
            assert_near(placed.rotation * Vec3::Y, along.normalize_or(Vec3::Y), 1e-3);
            assert!(placed.rotation.is_normalized());
        }
    }
}

#[test]
fn the_mannequin_has_a_collider_on_each_bone() {
    let model = Model::mannequin();
    assert_eq!((model.colliders().len(), model.warnings()), (16, &[][..]));
    let knee = &model.colliders()[model.find_node("shin.L").unwrap()];
    assert_eq!(
        knee.constraint,
        Some(BoneConstraint::Hinge { axis: Vec3::X, limits: [0.0, 140_f32.to_radians()] })
    );
    let bounds = model.bounds(&model.rest_pose());
    assert!(bounds.min.y.abs() < 0.01 && (bounds.max.y - 1.8).abs() < 0.01, "{bounds:?}");
}

#[test]
fn fitting_gives_capsules_for_limbs_and_boxes_for_the_torso() {
    let model = Model::mannequin();
    let (fitted, pose) = (model.fit_colliders(), model.rest_pose());
    assert!((fitted.iter().map(|it| it.mass).sum::<f32>() - 70.0).abs() < 1e-3);
    for name in ["pelvis", "chest", "thigh.L", "shin.R", "upper_arm.L", "forearm.R"] {
        let node = model.find_node(name).unwrap();
        let ours = fitted.iter().find(|it| it.node == node).unwrap().in_world(&pose);
        let authored = model.colliders()[node].in_world(&pose);
        let kind = |shape| std::mem::discriminant::<ColliderShape>(shape);
        assert_eq!(kind(&ours.shape), kind(&authored.shape), "{name}");
        assert_near(ours.position, authored.position, 0.08);
        assert_near(ours.shape.half_extents(), authored.shape.half_extents(), 0.11);
    }
}

#[test]
fn joints_that_share_all_their_vertices_still_get_colliders() {
    let mut document = Document::rig(json!([{}, {}, {}, { "mesh": 0, "skin": 0 }]), &[0, 1, 2]);
    document.mesh(&super::TRIANGLE);
    let joints = document.add(&[[0_u8, 1, 2, 0], [1, 2, 0, 0], [2, 0, 1, 0]], "VEC4", 5121);
    let weights = document.add(&[[0.5_f32, 0.3, 0.2, 0.0]; 3], "VEC4", 5126);
    document.primitive()["attributes"]["JOINTS_0"] = joints.into();
    document.primitive()["attributes"]["WEIGHTS_0"] = weights.into();
    assert_eq!(document.load().fit_colliders().len(), 3);
}

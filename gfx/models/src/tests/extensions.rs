//! What glTF files have besides plain triangles.

use std::f32::consts::FRAC_1_SQRT_2;

use glam::{Vec2, Vec3, vec3};
use serde_json::json;

use super::{Document, TRIANGLE, assert_near};
use crate::Topology;

#[test]
fn each_texture_gets_its_own_set_and_transform() {
    let mut document = Document::triangle();
    for set in 0..4_u8 {
        let uvs = document.add(&[Vec2::new(set.into(), 1.0); 3], "VEC2", 5126);
        document.primitive()["attributes"][format!("TEXCOORD_{set}")] = uvs.into();
    }
    document.primitive()["material"] = 0.into();
    document.json["images"] = json!([{ "uri": "data:,a" }]);
    document.json["textures"] = json!([{ "source": 0 }]);
    let plain = |set| json!({ "index": 0, "texCoord": set });
    let moved = |how| json!({ "index": 0, "extensions": { "KHR_texture_transform": how } });
    document.json["materials"] = json!([{
        "pbrMetallicRoughness": { "baseColorTexture": plain(1), "metallicRoughnessTexture": plain(0) },
        "normalTexture": moved(json!({ "texCoord": 2, "scale": [3, 3] })),
        "occlusionTexture": plain(1),
        "emissiveTexture": moved(json!({ "rotation": std::f32::consts::FRAC_PI_2, "offset": [5, 0] })),
        "extensions": { "KHR_materials_transmission": { "transmissionTexture": plain(3) } },
    }]);
    let model = document.load();
    let primitive = &model.meshes()[0].primitives[0];
    let wanted = [[1.0, 1.0], [0.0, 1.0], [6.0, 3.0], [1.0, 1.0], [6.0, 0.0], [3.0, 1.0]];
    for ((texture, _), wanted) in model.materials()[0].maps().into_iter().zip(wanted) {
        let found = primitive.uv_set(texture.unwrap().uv_set)[0];
        assert!(found.abs_diff_eq(wanted.into(), 1e-5), "{found} is not {wanted:?}");
    }
    assert_eq!((primitive.more_uvs.len(), model.warnings().len()), (4, 0));
}

#[test]
fn instances_are_placed_within_their_node() {
    let mut document = Document::triangle();
    let attributes = json!({
        "TRANSLATION": document.add(&[Vec3::ZERO, Vec3::Z], "VEC3", 5126),
        "ROTATION": document.add(&[[0_i16, 0, 0, 32767], [0, 0, 32767, 0]], "VEC4", 5122),
        "SCALE": document.add(&[Vec3::ONE, Vec3::splat(3.0)], "VEC3", 5126),
    });
    document.json["extensionsRequired"] = json!(["EXT_mesh_gpu_instancing"]);
    document.json["nodes"] = json!([{
        "mesh": 0, "scale": [2, 2, 2],
        "extensions": { "EXT_mesh_gpu_instancing": { "attributes": attributes } },
    }]);
    let model = document.load();
    let pose = model.rest_pose();
    let tips = model.parts().map(|it| model.part_transform(it, &pose).transform_point3(Vec3::X));
    assert_eq!(Vec::from_iter(tips), [vec3(2.0, 0.0, 0.0), vec3(-6.0, 0.0, 2.0)]);
    assert_near(model.bounds(&pose).min, [-6.0, -6.0, 0.0], 1e-5);
    assert_near(model.bounds(&pose).max, [2.0, 2.0, 2.0], 1e-5);
}

/// Target n lifts the triangle's last corner by n + 1, and the first also tilts its normal.
fn morphing(targets: u8) -> Document {
    let mut document = Document::triangle();
    document.primitive()["attributes"]["NORMAL"] = document.add(&[Vec3::Z; 3], "VEC3", 5126).into();
    let lift = |n| [Vec3::ZERO, Vec3::ZERO, Vec3::Y * f32::from(n + 1)];
    document.primitive()["targets"] =
        (0..targets).map(|n| json!({ "POSITION": document.add(&lift(n), "VEC3", 5126) })).collect();
    let tilt = document.add(&[Vec3::X * 2.0; 3], "VEC3", 5126);
    document.primitive()["targets"][0]["NORMAL"] = tilt.into();
    document
}

#[test]
fn morph_weights_come_from_the_mesh_the_node_or_the_pose() {
    let mut document = morphing(2);
    document.json["meshes"][0]["weights"] = json!([0.5, 1]);
    document.json["nodes"] = json!([{ "mesh": 0 }, { "mesh": 0, "weights": [0, -1] }]);
    let model = document.load();
    let primitive = &model.meshes()[0].primitives[0];
    assert_eq!(primitive.positions[2].y, 3.5);
    assert_near(primitive.normals[0], [FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2], 1e-6);
    // At a weight of zero, the normal is the file's again.
    let untilted = primitive.normals[0] - primitive.targets[0][0].normal * 0.5;
    assert_near(untilted.normalize(), Vec3::Z, 1e-6);

    let mut pose = model.rest_pose();
    assert_eq!([pose.weights(0), pose.weights(1)], [[0.5, 1.0], [0.0, -1.0]]);
    assert_eq!((model.bounds(&pose).min.y, model.bounds(&pose).max.y), (-1.0, 3.5));
    pose.weights_mut(0)[1] = 4.0;
    assert_eq!(model.bounds(&pose).max.y, 9.5);
    let [first, second] = [0, 1].map(|it| model.part_bounds(model.parts().nth(it).unwrap(), &pose));
    assert!(first.max.y >= 9.5 && second.min.y <= -1.0, "{first:?} {second:?}");
    pose.reset();
    assert_eq!(pose.weights(0), [0.5, 1.0]);
}

#[test]
fn clips_animate_any_number_of_weights() {
    let [low, high, flat] = [[0.0; 5], [1.0, 2.0, 3.0, 4.0, 8.0], [0.0; 5]];
    for (interpolation, keys, share) in [
        ("STEP", vec![low, high], 0.0),
        ("LINEAR", vec![low, high], 0.25),
        ("CUBICSPLINE", vec![flat, low, flat, flat, high, flat], 0.15625),
    ] {
        let mut document = morphing(5);
        let numbers = Vec::from_iter(keys.as_flattened().iter().map(|&it| [it]));
        document.animate((0, "weights", interpolation), &[0.0, 4.0], &numbers);
        let model = document.load();
        let mut pose = model.rest_pose();
        pose.animate(&model.clips()[0], 1.0);
        assert_eq!(pose.weights(0), high.map(|it| it * share), "{interpolation}");
    }
    let mut document = morphing(2);
    document.animate((0, "weights", "STEP"), &[0.0], &[[1.0]]);
    assert!(matches!(document.load().warnings(), [only] if only.contains("2 morph targets")));
}

#[test]
fn points_and_lines_become_lists() {
    for (mode, topology, indices) in [
        (0, Topology::Points, &[0, 1, 2][..]),
        (1, Topology::Lines, &[0, 1]),
        (2, Topology::Lines, &[0, 1, 1, 2, 2, 0]),
        (3, Topology::Lines, &[0, 1, 1, 2]),
    ] {
        let mut document = Document::triangle();
        document.primitive()["mode"] = mode.into();
        let model = document.load();
        let mesh = &model.meshes()[0];
        let [found] = &mesh.points_and_lines[..] else { panic!("{mesh:?}") };
        assert_eq!((found.topology, &found.indices[..]), (topology, indices));
        assert!(TRIANGLE.starts_with(&found.positions) && found.normals.is_empty());
        assert!(mesh.primitives.is_empty() && model.warnings().is_empty());
    }
}

#[test]
fn a_required_extension_of_materials_loads_with_a_warning_if_it_is_approximated() {
    let mut document = Document::triangle();
    document.json["extensionsRequired"] = json!(["KHR_materials_unlit", "KHR_materials_clearcoat"]);
    document.json["materials"] = json!([{ "extensions": {
        "KHR_materials_transmission": { "transmissionFactor": 0.75 },
        "KHR_materials_volume":
            { "thicknessFactor": 2, "attenuationDistance": 1, "attenuationColor": [1, 0.5, 0] },
    } }]);
    let model = document.load();
    assert!(matches!(model.warnings(), [only] if only.contains("KHR_materials_clearcoat")));
    let glass = &model.materials()[0];
    assert_eq!((glass.transmission, glass.transmission_color), (0.75, vec3(1.0, 0.25, 0.0)));
}

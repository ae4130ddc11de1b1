use std::f32::consts::FRAC_PI_2;
use std::fs;
use std::sync::Arc;

use glam::{Mat4, Quat, Vec2, Vec3, Vec4, vec3};
use kelson_runtime::Scheduler;
use serde_json::json;

use super::{Document, TRIANGLE, assert_near, read};
use crate::{AlphaMode, ImageData, Model, ModelCache, ModelError, Transform, Wrap};

fn pose_at(model: &Model, time: f32) -> Mat4 {
    let mut pose = model.rest_pose();
    pose.animate(&model.clips()[0], time);
    pose.world(0)
}

#[test]
fn joints_include_plain_ancestors_and_skip_them_as_parents() {
    let quarter = Quat::from_rotation_z(FRAC_PI_2).to_array();
    let nodes = json!([
        { "name": "tip", "translation": [1, 0, 0] },
        { "name": "plain", "translation": [0, 2, 0], "children": [0] },
        { "name": "left", "translation": [1, 0, 0], "children": [1] },
        { "name": "right", "translation": [-1, 0, 0] },
        { "name": "armature", "rotation": quarter, "translation": [0, 0, 5], "children": [2, 3] },
        { "mesh": 0, "skin": 0, "translation": [100, 100, 100], "scale": [7, 7, 7] },
    ]);
    let mut document = Document::rig(nodes, &[0, 2, 3]);
    document.mesh(&TRIANGLE);
    document.weigh(&[2, 2, 2]);
    let model = document.load();
    let pose = model.rest_pose();
    let joints = model.skeleton(&pose);

    let family: Vec<_> =
        joints.iter().map(|it| (it.id, it.parent.map(|it| joints[it].id))).collect();
    assert_eq!(family, [(0, Some(2)), (2, None), (3, None)]);
    assert_near(joints[0].position(), [-2.0, 2.0, 5.0], 1e-5);
    assert_near(joints[1].position(), [0.0, 1.0, 5.0], 1e-5);
    assert_near(joints[2].position(), [0.0, -1.0, 5.0], 1e-5);
    for bounds in [model.bounds(&pose), model.part_bounds(model.parts().next().unwrap(), &pose)] {
        assert_near(bounds.min, [-1.0, -1.0, 5.0], 1e-5);
        assert_near(bounds.max, [0.0, 0.0, 5.0], 1e-5);
    }
}

#[test]
fn each_interpolation_gives_its_curve_and_holds_its_ends() {
    let x_at = |interpolation, values: &[f32], time| {
        let mut document = Document::new(json!([{}]));
        let values: Vec<_> = values.iter().map(|&x| [x, 0.0, 0.0]).collect();
        document.animate((0, "translation", interpolation), &[1.0, 3.0], &values);
        pose_at(&document.load(), time).w_axis.x
    };
    let times = [0.0, 1.5, 2.9, 3.0, 9.0];
    assert_eq!(times.map(|time| x_at("STEP", &[2.0, 6.0], time)), [2.0, 2.0, 2.0, 6.0, 6.0]);
    assert_eq!([0.0, 1.5, 9.0].map(|time| x_at("LINEAR", &[2.0, 6.0], time)), [2.0, 3.0, 6.0]);
    // The values and slopes of t³ at 1 and 3, which a cubic reproduces exactly.
    let cube = [99.0, 1.0, 3.0, 27.0, 27.0, 99.0];
    assert_eq!(
        [0.0, 1.5, 2.0, 9.0].map(|t| x_at("CUBICSPLINE", &cube, t)),
        [1.0, 3.375, 8.0, 27.0]
    );
}

#[test]
fn rotations_take_the_short_way_at_an_even_speed() {
    let mut document = Document::new(json!([{}]));
    let keys = [Quat::IDENTITY, -Quat::from_rotation_z(2.0)].map(|it| it.to_array());
    document.animate((0, "rotation", "LINEAR"), &[0.0, 1.0], &keys);
    let x_axis = pose_at(&document.load(), 0.25).x_axis.truncate();
    assert_near(x_axis, Vec2::from_angle(0.5).extend(0.0), 1e-4);
}

#[test]
fn strips_and_fans_keep_their_winding_and_get_face_normals() {
    let strip = [0_u8, 1, 3, 2];
    let fan = [0_u8, 1, 2, 3];
    for (mode, indices) in [(5, strip), (6, fan)] {
        let mut document = Document::new(json!([{ "mesh": 0 }]));
        document.mesh(&[Vec3::ZERO, Vec3::X, vec3(1.0, 1.0, 0.0), Vec3::Y]);
        let indices = document.add(&indices, "SCALAR", 5121);
        document.primitive()["indices"] = indices.into();
        document.primitive()["mode"] = mode.into();
        assert_eq!(document.load().meshes()[0].primitives[0].normals, [Vec3::Z; 6], "mode {mode}");
    }
}

#[test]
fn sparse_and_strided_accessors_are_read() {
    let mut document = Document::new(json!([{ "mesh": 0 }]));
    document.mesh(&[Vec3::ZERO, Vec3::NAN, Vec3::X, Vec3::NAN, Vec3::Y]);
    document.json["bufferViews"][0]["byteStride"] = 24.into();
    document.json["accessors"][0]["count"] = 3.into();
    let places = document.add(&[2_u32], "SCALAR", 5125);
    let values = document.add(&[Vec3::Z], "VEC3", 5126);
    document.json["accessors"][0]["sparse"] = json!({
        "count": 1,
        "indices": { "bufferView": places, "componentType": 5125 },
        "values": { "bufferView": values },
    });
    let positions =
        |document: &Document| document.load().meshes()[0].primitives[0].positions.clone();
    assert_eq!(positions(&document), [Vec3::ZERO, Vec3::X, Vec3::Z]);
    document.json["accessors"][0].as_object_mut().unwrap().remove("bufferView");
    assert_eq!(positions(&document), [Vec3::ZERO, Vec3::ZERO, Vec3::Z]);
}

#[test]
fn a_material_keeps_its_factors_textures_and_coordinates() {
    let mut document = Document::triangle();
    let uvs = document.add(&[Vec2::ZERO, Vec2::X, Vec2::Y], "VEC2", 5126);
    document.primitive()["attributes"]["TEXCOORD_1"] = uvs.into();
    document.primitive()["material"] = 0.into();
    document.json["images"] = json!([{ "uri": "data:image/png;base64,AQID" }]);
    document.json["samplers"] = json!([{ "wrapS": 33071, "magFilter": 9728 }]);
    document.json["textures"] = json!([{ "source": 0, "sampler": 0 }]);
    let moved = json!({ "KHR_texture_transform": { "offset": [1, 0], "scale": [2, 3] } });
    document.json["materials"] = json!([{
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.5, 0.25, 1, 1], "roughnessFactor": 0.5,
            "baseColorTexture": { "index": 0, "texCoord": 1, "extensions": moved },
        },
        "alphaMode": "MASK",
        "emissiveFactor": [1, 0, 0],
        "extensions": { "KHR_materials_emissive_strength": { "emissiveStrength": 4 } },
    }]);
    let model = document.load();
    let [material] = model.materials() else { panic!("a default material was added") };
    assert_eq!(material.base_color, Vec4::new(0.5, 0.25, 1.0, 1.0));
    assert_eq!((material.metallic, material.roughness, material.emissive.x), (1.0, 0.5, 4.0));
    assert_eq!(material.alpha_mode, AlphaMode::Mask(0.5));
    let texture = material.base_color_texture.unwrap();
    assert_eq!((texture.wrap, texture.nearest), ([Wrap::Clamp, Wrap::Repeat], true));
    assert_eq!(model.images()[texture.image], ImageData::Embedded(vec![1, 2, 3].into()));
    let uvs = [[1.0, 0.0], [3.0, 0.0], [1.0, 3.0]].map(Vec2::from);
    assert_eq!(model.meshes()[0].primitives[0].uvs, uvs);
}

#[test]
fn a_primitive_without_a_material_gets_the_one_that_gltf_defines() {
    let model = Document::triangle().load();
    let [material] = model.materials() else { panic!("{:?}", model.materials()) };
    assert_eq!((material.base_color, material.metallic, material.roughness), (Vec4::ONE, 1.0, 1.0));
    assert!(!material.double_sided);
}

#[test]
fn only_the_default_scene_is_shown_and_it_may_be_empty() {
    let mut document = Document::triangle();
    document.json["nodes"] = json!([{ "mesh": 0 }, { "children": [2] }, { "mesh": 0 }]);
    document.json["scenes"] = json!([{}, { "nodes": [1] }]);
    assert_eq!(document.load().parts().count(), 0);
    document.json["scene"] = 1.into();
    assert_eq!(Vec::from_iter(document.load().parts().map(|part| part.node)), [2]);
}

#[test]
fn buffers_are_found_however_their_names_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let document = Document::triangle();
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::write(folder.path().join("data/my bé.bin"), &document.bytes).unwrap();
    for uri in ["data/my%20b%C3%A9.bin", "data/my bé.bin", "data\\My Bé.BIN", "./data/my bé.bin"]
    {
        let path = folder.path().join("model.gltf");
        fs::write(&path, document.with_uri(uri)).unwrap();
        assert_eq!(Model::load(path).unwrap().meshes()[0].primitives[0].positions, TRIANGLE);
    }
}

#[test]
fn byte_order_marks_and_wrong_extensions_do_no_harm() {
    let text = format!("\u{feff}{}", Document::triangle().text());
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16, Model::mannequin_glb()] {
        assert_eq!(read("model.obj", bytes).unwrap().meshes().len(), 1);
    }
}

#[test]
fn a_hierarchy_may_be_ten_thousand_deep() {
    let node = |index: usize| {
        let children = Vec::from_iter(index.checked_sub(1));
        json!({ "translation": [0, 1, 0], "children": children })
    };
    let document = Document::rig((0..10_000).map(node).collect(), &Vec::from_iter(0..10_000));
    let deepest = move || {
        let model = document.load();
        assert!(model.fit_colliders().is_empty());
        model.skeleton(&model.rest_pose())[0].position().y
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    assert_eq!(small_stack.spawn(deepest).unwrap().join().unwrap(), 10_000.0);
}

#[test]
fn matrices_split_whatever_their_scale() {
    let rotation = Quat::from_euler(glam::EulerRot::XYZ, 0.3, 2.0, -1.0);
    for scale in [
        [1.0, 2.0, 3.0],
        [-1.0, 1.0, 1.0],
        [1.0, -2.0, 1.0],
        [-1.0; 3],
        [0.0, 1.0, 1.0],
        [1.0, 0.0, 1.0],
        [1.0, 1.0, 0.0],
        [0.0; 3],
    ] {
        let matrix = Mat4::from_scale_rotation_translation(scale.into(), rotation, Vec3::ONE);
        assert!(Transform::from_matrix(matrix).matrix().abs_diff_eq(matrix, 1e-5), "{scale:?}");
    }
}

#[test]
fn the_cache_shares_loads_and_retries_after_invalidation() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("late.gltf");
    let models = ModelCache::new(&Scheduler::new());
    let error = models.load(&path).wait().unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(ModelError::Unreadable(_))), "{error}");

    fs::write(&path, Document::triangle().text()).unwrap();
    models.invalidate(&path);
    let first = models.load(&path);
    let second = models.load(folder.path().join("./late.gltf"));
    assert!(Arc::ptr_eq(first.wait().unwrap(), second.wait().unwrap()));
}

#[test]
fn integers_may_have_a_zero_fraction_or_an_exponent() {
    let text = Document::triangle().text().replace(":0", ":0.0").replace("5126", "5.126e3");
    assert!(text.contains("\"mesh\":0.0"));
    assert_eq!(read("a.gltf", text).unwrap().meshes()[0].primitives[0].positions, TRIANGLE);
}

use glam::Vec3;
use serde_json::{Value, json};

use super::{Document, read};
use crate::Model;

#[track_caller]
fn assert_refused(bytes: impl Into<Vec<u8>>, words: &str) {
    let error = read("bad.gltf", bytes).map(|_| ()).unwrap_err();
    assert!(error.contains("bad.gltf") && error.contains(words), "{error:?} lacks {words:?}");
}

/// Has one of everything that refers to something else.
fn complete() -> Document {
    let mut document =
        Document::rig(json!([{ "children": [1] }, {}, { "mesh": 0, "skin": 0 }]), &[0, 1]);
    document.mesh(&super::TRIANGLE);
    document.weigh(&[0, 1, 1]);
    document.animate((1, "scale", "LINEAR"), &[0.0, 1.0], &[[1.0; 3], [2.0; 3]]);
    document.primitive()["targets"] = json!([{ "POSITION": 0, "NORMAL": 0 }]);
    document.json["meshes"][0]["weights"] = json!([0.5]);
    let instancing = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "SCALE": 0 } } });
    let instanced = json!({ "mesh": 0, "weights": [1], "extensions": instancing });
    document.json["nodes"].as_array_mut().unwrap().push(instanced);
    let indices = document.add(&[0_u8, 1, 2], "SCALAR", 5121);
    document.primitive()["indices"] = indices.into();
    document.primitive()["material"] = 0.into();
    document.json["materials"] = json!([{ "normalTexture": { "index": 0 }, "alphaMode": "MASK" }]);
    document.json["textures"] = json!([{ "source": 0, "sampler": 0 }]);
    document.json["samplers"] = json!([{ "wrapS": 10497 }]);
    document.json["images"] = json!([{ "bufferView": 0, "mimeType": "image/png" }]);
    document.json["scenes"] = json!([{ "nodes": [0, 2, 3] }]);
    document.json["scene"] = 0.into();
    document
}

#[test]
fn each_fault_is_named() {
    for (pointer, value, words) in [
        ("/nodes/1", json!({ "children": [0] }), "cycle"),
        ("/nodes/1", json!({ "children": [1] }), "cycle"),
        ("/nodes/0/children/0", json!(9), "nodes[0].children[0] is out of range"),
        ("/nodes/2/mesh", json!(9), "nodes[2].mesh is out of range"),
        ("/skins/0/joints/1", json!(9), "skins[0].joints[1] is out of range"),
        ("/skins/0/joints", json!([0]), "joint 1, which is out of range"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(99), "meshes[0]"),
        ("/animations/0/channels/0/target/node", json!(9), "target.node is out of range"),
        ("/accessors/0/count", json!(2), "has 3 values for 2 positions"),
        ("/accessors/5/bufferView", json!(2), "is out of range: there are 3 vertices"),
        ("/accessors/0/count", json!(4), "accessor 0: its 4 elements run past"),
        ("/accessors/0/count", json!(1_u64 << 40), "far more than the file holds"),
        ("/accessors/0/type", json!("VEC2"), "should have 3 components"),
        ("/accessors/4/count", json!(1), "2 times but 1 values"),
        ("/bufferViews/0/byteLength", json!(u64::MAX), "buffer view 0 runs past"),
        ("/asset/version", json!("1.0"), "glTF 1.0"),
        ("/asset", json!({ "version": "2.1", "minVersion": "2.1" }), "needs glTF 2.1"),
    ] {
        let mut document = complete();
        *document.json.pointer_mut(pointer).unwrap() = value;
        assert_refused(document.text(), words);
    }
    let mut document = complete();
    document.json["extensionsRequired"] = json!(["EXT_yet_unknown"]);
    assert_refused(document.text(), "EXT_yet_unknown");

    let mut document = Document::new(json!([]));
    document.mesh(&[Vec3::ZERO, Vec3::NAN, Vec3::Y]);
    assert_refused(document.text(), "element 1 of accessor 0 is not finite");
    assert_refused(&complete().text()[..200], "JSON is damaged");
    assert_refused(&Model::mannequin_glb()[..5000], "cut short");
    assert_refused("", "the file is empty");
    assert_refused("version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
}

#[test]
fn buffers_must_be_present_and_local() {
    assert_refused(complete().with_uri("gone%20away.bin"), "gone away.bin");
    assert_refused(complete().with_uri("data:;base64,AAAA"), "but has 3");
    assert_refused(complete().with_uri("data:;base64,!!"), "data URI is damaged");
    for uri in ["https://models.invalid/a.bin", "//models.invalid/a.bin"] {
        assert_refused(complete().with_uri(uri), "nothing is fetched from a network");
    }
}

fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    let items = value.as_array().into_iter().flatten().enumerate();
    items.for_each(|(index, it)| pointers(it, format!("{path}/{index}"), all));
    let fields = value.as_object().into_iter().flatten();
    fields.for_each(|(key, it)| pointers(it, format!("{path}/{key}"), all));
    all.extend((!path.is_empty()).then_some(path));
}

#[test]
fn no_value_in_any_place_panics() {
    let mut all = Vec::new();
    pointers(&complete().json, String::new(), &mut all);
    let numbers = [0, 1, 2, 3, 5120, 5125, u64::from(u32::MAX), u64::MAX].map(Value::from);
    let others = [json!(null), json!(-1), json!(1e300), json!("odd"), json!([]), json!({})];
    let (mut loaded, mut refused) = (0, 0);
    for pointer in &all {
        for value in numbers.iter().chain(&others) {
            let mut document = complete();
            *document.json.pointer_mut(pointer).unwrap() = value.clone();
            let Ok(model) = read("odd.gltf", document.text()) else {
                refused += 1;
                continue;
            };
            let mut pose = model.rest_pose();
            model.clips().iter().for_each(|clip| pose.animate(clip, clip.looped(7.5)));
            model.parts().for_each(|part| _ = model.part_bounds(part, &pose));
            let _ = (model.bounds(&pose), model.skeleton(&pose), model.fit_colliders());
            loaded += 1;
        }
    }
    assert!(loaded > 100 && refused > 100, "{loaded} loaded and {refused} were refused");
}

#[test]
fn no_damage_to_the_container_panics() {
    let whole = Model::mannequin_glb();
    for length in (0..40).chain([whole.len() / 2, whole.len() - 1]) {
        assert!(read("cut.glb", &whole[..length]).is_err(), "{length} bytes loaded");
    }
    for at in 4..20 {
        let mut bytes = whole.clone();
        bytes[at] ^= 0xff;
        let is_total_length = (8..12).contains(&at);
        assert!(read("bent.glb", bytes).is_err() || is_total_length, "byte {at} does not matter");
    }
}

//! Compressed geometry.

use serde_json::json;

use super::{Document, read};

#[test]
fn a_compression_that_is_not_built_in_is_refused_with_its_feature() {
    for (extension, feature, is_built) in [
        ("KHR_draco_mesh_compression", "`draco`", cfg!(feature = "draco")),
        ("EXT_meshopt_compression", "`meshopt`", cfg!(feature = "meshopt")),
    ] {
        let mut document = Document::triangle();
        document.json["extensionsRequired"] = json!([extension]);
        let error = read("a.gltf", document.text()).err();
        assert_eq!(error.map(|it| it.contains(feature)), (!is_built).then_some(true));
    }
}

#[cfg(feature = "meshopt")]
mod meshopt {
    use glam::{Vec3, vec3};
    use serde_json::{Value, json};

    use super::super::bounds::peak;
    use super::super::{Document, assert_near, read};

    const SQUARE: [Vec3; 4] = [Vec3::ZERO, Vec3::X, vec3(1.0, 1.5, 0.0), Vec3::Y];
    const NORMAL: [f32; 4] = [0.6, 0.0, -0.8, 0.0];

    /// Its views lie in a buffer without data, as gltfpack writes them.
    fn packed(extension: &str, index_mode: &str) -> Value {
        let exact = meshopt::EncodeExpMode::Separate;
        let positions = meshopt::encode_filter_exp(&SQUARE.map(<[f32; 3]>::from), 16, exact);
        let normals = meshopt::encode_filter_oct::<i16>(&[NORMAL; 4], 16);
        let indices = match index_mode {
            "TRIANGLES" => meshopt::encode_index_buffer(&[0, 1, 2, 0, 2, 3], 4),
            _ => meshopt::encode_index_sequence(&[0, 1, 2, 0, 2, 3], 4),
        };
        let mut document = Document::new(json!([{ "mesh": 0 }]));
        for (bytes, (kind, component, count), (mode, filter, stride)) in [
            (
                meshopt::encode_vertex_buffer(&positions),
                ("VEC3", 5126, 4),
                ("ATTRIBUTES", "EXPONENTIAL", 12),
            ),
            (
                meshopt::encode_vertex_buffer(&normals),
                ("VEC3", 5122, 4),
                ("ATTRIBUTES", "OCTAHEDRAL", 8),
            ),
            (indices, ("SCALAR", 5123, 6), (index_mode, "NONE", 2)),
        ] {
            let index = document.add(&bytes.unwrap(), kind, component);
            document.json["accessors"][index]["count"] = count.into();
            let mut how = document.json["bufferViews"][index].take();
            let fields =
                json!({ "mode": mode, "filter": filter, "byteStride": stride, "count": count });
            how.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
            document.json["bufferViews"][index] = json!({
                "buffer": 1, "byteLength": count * stride, "extensions": { extension: how },
            });
        }
        document.json["bufferViews"][1]["byteStride"] = 8.into();
        document.json["extensionsRequired"] = json!([extension]);
        document.json["meshes"] = json!([{ "primitives": [{ "attributes": { "POSITION": 0, "NORMAL": 1 }, "indices": 2 }] }]);
        let mut json: Value = serde_json::from_str(&document.text()).unwrap();
        json["buffers"].as_array_mut().unwrap().push(json!({ "byteLength": 92 }));
        json
    }

    #[test]
    fn every_mode_is_unpacked_and_filtered() {
        for (extension, mode) in
            [("EXT_meshopt_compression", "TRIANGLES"), ("KHR_meshopt_compression", "INDICES")]
        {
            let model = read("a.gltf", packed(extension, mode).to_string()).unwrap();
            let square = &model.meshes()[0].primitives[0];
            assert_eq!(
                (&square.positions[..], &square.indices[..]),
                (&SQUARE[..], &[0, 1, 2, 0, 2, 3][..])
            );
            assert_near(square.normals[3], [0.6, 0.0, -0.8], 1e-3);
        }
    }

    #[test]
    fn bad_parameters_are_refused_without_taking_memory() {
        for (view, field, value, words) in [
            (0, "count", json!(1 << 28), "far more than the file holds"),
            (0, "count", json!(400), "damaged"),
            (0, "byteLength", json!(3), "damaged"),
            (0, "byteStride", json!(6), "no mode"),
            (0, "filter", json!("QUATERNION"), "no filter"),
            (0, "buffer", json!(9), "runs past"),
            (2, "count", json!(7), "no mode"),
        ] {
            let mut json = packed("EXT_meshopt_compression", "TRIANGLES");
            json["bufferViews"][view]["extensions"]["EXT_meshopt_compression"][field] = value;
            let (error, bytes) = peak(|| read("a.gltf", json.to_string()).unwrap_err());
            assert!(error.contains(words) && bytes < 1 << 20, "{bytes} bytes for: {error}");
        }
    }
}

#[cfg(feature = "draco")]
mod draco {
    use base64::Engine;
    use glam::{Vec3, vec3};
    use serde_json::json;

    use super::super::{Document, read};

    /// A rectangle of 2 by 1 in two triangles, as Google's encoder wrote it. Attribute 1 is the
    /// positions. Attribute 0 is red, green, blue and white, counter-clockwise from the origin.
    const RECTANGLE: &str = "RFJBQ08CAgEBAAAABAIBAgAAAR//ARH/ARECAAAA/wAAAQICAwEAAQEACQMAAQIBAQEAAwMBM\
        AEQAwAkgpEmAAAAAP8AAAABAQEADwMBIAEQKwEQAwAUkAgA/n8AQAAAAAAA/z8AAAAAAAAAAAAAAAAAAAAAAEAO";

    fn rectangle() -> Document {
        let stream = base64::engine::general_purpose::STANDARD.decode(RECTANGLE).unwrap();
        let mut document = Document::new(json!([{ "mesh": 0 }]));
        document.add(&stream, "SCALAR", 5121);
        document.json["accessors"] = json!([
            { "componentType": 5126, "type": "VEC3", "count": 4 },
            { "componentType": 5121, "type": "VEC3", "count": 4, "normalized": true },
            { "componentType": 5123, "type": "SCALAR", "count": 6 },
        ]);
        let packed = json!({ "bufferView": 0, "attributes": { "POSITION": 1, "COLOR_0": 0 } });
        document.json["meshes"] = json!([{ "primitives": [{
            "attributes": { "POSITION": 0, "COLOR_0": 1 }, "indices": 2,
            "extensions": { "KHR_draco_mesh_compression": packed },
        }] }]);
        document
    }

    #[test]
    fn positions_colours_and_faces_are_unpacked() {
        let model = rectangle().load();
        let found = &model.meshes()[0].primitives[0];
        let places = [Vec3::ZERO, vec3(2.0, 0.0, 0.0), vec3(2.0, 1.0, 0.0), Vec3::Y];
        for (place, color) in places.into_iter().zip([Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE]) {
            let vertex = found.positions.iter().position(|it| it.abs_diff_eq(place, 1e-3));
            assert_eq!(found.colors[vertex.unwrap()], color.extend(1.0));
        }
        assert_eq!(found.normals, [Vec3::Z; 6]);
    }

    #[test]
    fn no_damage_panics() {
        let whole = rectangle();
        let mut refused = 0;
        for at in 0..whole.bytes.len() {
            for change in [1, 0x80, 0xff] {
                let mut document = whole.clone();
                document.bytes[at] ^= change;
                refused += usize::from(read("a.gltf", document.text()).is_err());
            }
        }
        assert!(refused > 100, "{refused}");
    }
}

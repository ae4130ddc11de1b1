//! Models made for each test, as glTF documents with a data URI.

use base64::Engine;
use glam::Vec3;
use kelson_runtime::Source;
use serde_json::{Value, json};

use super::Model;

#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) json: Value,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) const TRIANGLE: [Vec3; 3] = [Vec3::ZERO, Vec3::X, Vec3::Y];

impl Document {
    pub(crate) fn new(nodes: Value) -> Self {
        let json = json!({
            "asset": { "version": "2.0" }, "nodes": nodes, "accessors": [], "bufferViews": [],
        });
        Self { json, bytes: Vec::new() }
    }

    /// With a skin of these joints.
    pub(crate) fn rig(nodes: Value, joints: &[usize]) -> Self {
        let mut document = Self::new(nodes);
        document.json["skins"] = json!([{ "joints": joints }]);
        document
    }

    pub(crate) fn triangle() -> Self {
        let mut document = Self::new(json!([{ "mesh": 0 }]));
        document.mesh(&TRIANGLE);
        document
    }

    pub(crate) fn add<T: bytemuck::NoUninit>(
        &mut self,
        values: &[T],
        kind: &str,
        component: u32,
    ) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": size_of_val(values) });
        self.bytes.extend(bytemuck::cast_slice::<T, u8>(values));
        let views = self.json["bufferViews"].as_array_mut().unwrap();
        let index = views.len();
        views.push(view);
        let accessor = json!({ "bufferView": index, "componentType": component, "type": kind, "count": values.len() });
        self.json["accessors"].as_array_mut().unwrap().push(accessor);
        index
    }

    pub(crate) fn mesh(&mut self, positions: &[Vec3]) {
        let positions = self.add(positions, "VEC3", 5126);
        self.json["meshes"] =
            json!([{ "primitives": [{ "attributes": { "POSITION": positions } }] }]);
    }

    pub(crate) fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    /// Binds each vertex wholly to one joint.
    pub(crate) fn weigh(&mut self, joints: &[u8]) {
        let slots: Vec<_> = joints.iter().map(|&joint| [joint, 99, 0, 0]).collect();
        let weights = self.add(&vec![[255_u8, 0, 0, 0]; joints.len()], "VEC4", 5121);
        let joints = self.add(&slots, "VEC4", 5121);
        self.primitive()["attributes"]["JOINTS_0"] = joints.into();
        self.primitive()["attributes"]["WEIGHTS_0"] = weights.into();
    }

    /// Makes a clip of one channel.
    pub(crate) fn animate<const N: usize>(
        &mut self,
        (node, path, interpolation): (usize, &str, &str),
        times: &[f32],
        values: &[[f32; N]],
    ) where
        [f32; N]: bytemuck::NoUninit,
    {
        let input = self.add(times, "SCALAR", 5126);
        let kind = if N == 1 { "SCALAR".into() } else { format!("VEC{N}") };
        let output = self.add(values, &kind, 5126);
        self.json["animations"] = json!([{
            "samplers": [{ "input": input, "output": output, "interpolation": interpolation }],
            "channels": [{ "sampler": 0, "target": { "node": node, "path": path } }],
        }]);
    }

    pub(crate) fn with_uri(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.bytes.len(), "uri": uri }]);
        json.to_string()
    }

    pub(crate) fn text(&self) -> String {
        let data = base64::engine::general_purpose::STANDARD.encode(&self.bytes);
        self.with_uri(&format!("data:application/octet-stream;base64,{data}"))
    }

    #[track_caller]
    pub(crate) fn load(&self) -> Model {
        read("test.gltf", self.text()).unwrap()
    }
}

pub(crate) fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Model, String> {
    Model::read(&Source::memory(name, bytes.into())).map_err(|error| error.to_string())
}

#[track_caller]
pub(crate) fn assert_near(found: Vec3, wanted: impl Into<Vec3>, tolerance: f32) {
    let wanted = wanted.into();
    assert!(found.abs_diff_eq(wanted, tolerance), "{found} is not {wanted}");
}

//! A humanoid made by code, for samples and tests.

mod body;
mod walk;

use glam::Mat4;
use kelson_runtime::Source;
use serde_json::{Value, json};

use self::body::{Bone, Surface};
use super::Model;

impl Model {
    /// A humanoid 1.8 units tall that faces +Z, with collider extras on its 16 bones and one clip,
    /// in which it walks on the spot.
    pub fn mannequin() -> Self {
        Self::read(&Source::memory("mannequin.glb", Self::mannequin_glb()))
            .expect("the mannequin is valid glTF")
    }

    /// The [`mannequin`](Self::mannequin) as a `.glb` file, to see its extras in another tool.
    pub fn mannequin_glb() -> Vec<u8> {
        let bones = body::bones();
        let surface = Surface::new(&bones);
        let mut data = Data::default();
        let positions = data.add(&surface.positions, "VEC3", FLOAT);
        let bounds: super::Bounds = surface.positions.iter().copied().collect();
        data.limit(positions, &bounds.min.to_array(), &bounds.max.to_array());
        let primitive = json!({
            "attributes": {
                "POSITION": positions,
                "NORMAL": data.add(&surface.normals, "VEC3", FLOAT),
                "JOINTS_0": data.add(&surface.joints, "VEC4", SHORT),
                "WEIGHTS_0": data.add(&surface.weights, "VEC4", FLOAT),
            },
            "indices": data.add(&surface.indices, "SCALAR", SHORT),
            "material": 0,
        });
        let inverse_binds: Vec<Mat4> = bones.iter().map(|bone| bone.world().inverse()).collect();
        let inverse_binds = data.add(&inverse_binds, "MAT4", FLOAT);
        let walk = walk::clip(&bones, &mut data);
        let mut nodes: Vec<_> = (0..bones.len()).map(|index| node(&bones, index)).collect();
        nodes.push(json!({ "name": "mannequin", "mesh": 0, "skin": 0 }));
        let wood = json!({
            "baseColorFactor": [0.62, 0.5, 0.38, 1.0], "metallicFactor": 0.0, "roughnessFactor": 0.6,
        });
        data.into_glb(json!({
            "asset": { "version": "2.0", "generator": "Kelson" },
            "scene": 0,
            "scenes": [{ "nodes": [0, bones.len()] }],
            "nodes": nodes,
            "meshes": [{ "name": "mannequin", "primitives": [primitive] }],
            "materials": [{ "name": "wood", "pbrMetallicRoughness": wood }],
            "skins": [{ "joints": Vec::from_iter(0..bones.len()), "inverseBindMatrices": inverse_binds }],
            "animations": [walk],
        }))
    }
}

fn node(bones: &[Bone], index: usize) -> Value {
    let bone = &bones[index];
    let local = body::local(bones, index);
    let mut node = json!({
        "name": bone.name,
        "translation": local.translation.to_array(),
        "rotation": local.rotation.to_array(),
        "extras": { "physics": bone.physics() },
    });
    let children: Vec<_> = (0..bones.len()).filter(|&it| bones[it].parent == Some(index)).collect();
    if !children.is_empty() {
        node["children"] = children.into();
    }
    node
}

const SHORT: u32 = 5123;
const FLOAT: u32 = 5126;

/// The binary chunk, with a view for each accessor.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Data {
    fn add<T: bytemuck::NoUninit>(&mut self, values: &[T], kind: &str, component: u32) -> usize {
        let index = self.views.len();
        let offset = self.bytes.len();
        let length = size_of_val(values);
        self.bytes.extend(bytemuck::cast_slice::<T, u8>(values));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.views.push(json!({ "buffer": 0, "byteOffset": offset, "byteLength": length }));
        self.accessors.push(json!({
            "bufferView": index, "componentType": component, "type": kind, "count": values.len(),
        }));
        index
    }

    fn limit(&mut self, accessor: usize, min: &[f32], max: &[f32]) {
        self.accessors[accessor]["min"] = min.into();
        self.accessors[accessor]["max"] = max.into();
    }

    fn into_glb(self, mut document: Value) -> Vec<u8> {
        document["buffers"] = json!([{ "byteLength": self.bytes.len() }]);
        document["bufferViews"] = self.views.into();
        document["accessors"] = self.accessors.into();
        let mut text = document.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let [version, total, text_length, data_length] =
            [2, 28 + text.len() + self.bytes.len(), text.len(), self.bytes.len()]
                .map(|word| (word as u32).to_le_bytes());
        let header = [*b"glTF", version, total, text_length, *b"JSON"].concat();
        [header, text, [data_length, *b"BIN\0"].concat(), self.bytes].concat()
    }
}

//! Writes glTF files of squares, each with a material and a transform of its own.

use std::fs;
use std::path::{Path, PathBuf};

use kelson_gfx::decode::encode_png;
use kelson_gfx::glam::{Mat4, Vec3, Vec4};
use kelson_tests::Outcome;
use serde_json::{Value, json};

/// A unit square around the origin that faces +Z, with its texture upright.
#[derive(Clone)]
pub(super) struct Square {
    /// Where glTF has a texture's index, this has the RGBA of its one texel, or a row of them.
    pub(super) material: Value,
    pub(super) normal: Vec3,
    pub(super) color: Vec4,
    pub(super) has_tangents: bool,
    /// A rotation that is applied to the vertices in the file.
    pub(super) baked: Mat4,
    /// That of its node or, if it is skinned, of its joint.
    pub(super) transform: Mat4,
    pub(super) is_skinned: bool,
    /// Changes its primitive and its node before they are written.
    pub(super) edit: fn(&mut Writer, &mut Value, &mut Value),
}

impl Square {
    pub(super) fn new(material: Value) -> Self {
        Self {
            material,
            normal: Vec3::Z,
            color: Vec4::ONE,
            has_tangents: false,
            baked: Mat4::IDENTITY,
            transform: Mat4::IDENTITY,
            is_skinned: false,
            edit: |_, _, _| (),
        }
    }
}

pub(super) struct Writer {
    path: PathBuf,
    document: Value,
    bytes: Vec<u8>,
}

impl Writer {
    pub(super) fn push(&mut self, list: &str, value: Value) -> usize {
        let list = self.document.as_object_mut().unwrap().entry(list).or_insert(json!([]));
        let list = list.as_array_mut().unwrap();
        list.push(value);
        list.len() - 1
    }

    /// Of four values.
    fn accessor(&mut self, kind: &str, component: u32, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len()});
        self.bytes.extend(bytes);
        let view = self.push("bufferViews", view);
        let accessor = json!({"bufferView": view, "componentType": component, "count": 4,
            "type": kind, "min": [-1, -1, -1], "max": [1, 1, 1]});
        self.push("accessors", accessor)
    }

    pub(super) fn floats<const N: usize>(&mut self, values: [[f32; N]; 4]) -> usize {
        let kind = if N == 1 { "SCALAR".into() } else { format!("VEC{N}") };
        self.accessor(&kind, 5126, bytemuck::cast_slice(values.as_flattened()))
    }

    fn write_textures(&mut self, value: &mut Value) -> Outcome {
        for (key, value) in value.as_object_mut().into_iter().flatten() {
            if key != "index" {
                self.write_textures(value)?;
                continue;
            }
            let row = if value[0].is_array() { value.take() } else { json!([value.take()]) };
            let row: Vec<[u8; 4]> = serde_json::from_value(row)?;
            let name = String::from_iter(row.as_flattened().iter().map(|it| format!("{it:02x}")));
            let name = name + ".png";
            let png = encode_png([row.len() as u32, 1], row.as_flattened())?;
            fs::write(self.path.with_file_name(&name), png)?;
            let image = self.push("images", json!({"uri": name}));
            *value = self.push("textures", json!({"source": image})).into();
        }
        Ok(())
    }

    fn square(&mut self, mut square: Square) -> Outcome {
        let corners = [[-0.5, 0.5], [-0.5, -0.5], [0.5, 0.5], [0.5, -0.5]];
        let bake = |vector| square.baked.transform_vector3(vector);
        let mut attributes = json!({
            "POSITION": self.floats(corners.map(|[x, y]| bake(Vec3::new(x, y, 0.0)).into())),
            "NORMAL": self.floats([bake(square.normal).into(); 4]),
            "TEXCOORD_0": self.floats(corners.map(|[x, y]| [0.5 + x, 0.5 - y])),
            "COLOR_0": self.floats([square.color.into(); 4]),
        });
        if square.has_tangents {
            attributes["TANGENT"] = self.floats([bake(Vec3::X).extend(1.0).into(); 4]).into();
        }
        let mut node = json!({"matrix": square.transform.to_cols_array()});
        if square.is_skinned {
            attributes["JOINTS_0"] = self.accessor("VEC4", 5121, &[0; 16]).into();
            attributes["WEIGHTS_0"] = self.floats([Vec4::X.into(); 4]).into();
            let joint = self.push("nodes", node);
            node = json!({"skin": self.push("skins", json!({"joints": [joint]}))});
        }
        self.write_textures(&mut square.material)?;
        let material = self.push("materials", square.material);
        let mut strip = json!({"attributes": attributes, "mode": 5, "material": material});
        (square.edit)(self, &mut strip, &mut node);
        node["mesh"] = self.push("meshes", json!({"primitives": [strip]})).into();
        self.push("nodes", node);
        Ok(())
    }
}

pub(super) fn write(path: &Path, squares: impl IntoIterator<Item = Square>) -> Outcome {
    let document = json!({"asset": {"version": "2.0"}});
    let mut writer = Writer { path: path.into(), document, bytes: Vec::new() };
    squares.into_iter().try_for_each(|square| writer.square(square))?;
    let buffer = path.with_extension("bin");
    let name = buffer.file_name().and_then(|it| it.to_str());
    writer.push("buffers", json!({"uri": name, "byteLength": writer.bytes.len()}));
    fs::write(&buffer, &writer.bytes)?;
    Ok(fs::write(path, writer.document.to_string())?)
}

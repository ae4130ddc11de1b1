//! glTF 2.0, as text or binary.
//!
//! The gltf crate parses the document and checks its indices. Its readers of binary data panic on
//! ranges that do not fit, so [`data`] and [`accessor`] do that part.

mod accessor;
mod buffers;
mod clips;
mod data;
mod document;
#[cfg(feature = "draco")]
mod draco;
mod geometry;
mod materials;
mod meshes;
#[cfg(feature = "meshopt")]
mod meshopt;
mod nodes;

use std::sync::Arc;

use gltf::json;
use kelson_runtime::Bytes;

use self::data::Data;
use self::materials::Images;
use super::error::Parsed;
use super::import::Import;
use super::node::Hierarchy;
use super::{Mesh, Model, text};

const DRACO: &str = "KHR_draco_mesh_compression";
const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];

pub(super) fn read_binary(bytes: &Bytes, import: &Import) -> Parsed<Model> {
    let (json, blob) = document::split_binary(bytes)?;
    read_text(text::decode(&json).trim_end_matches('\0'), blob, import)
}

pub(super) fn read_text(text: &str, blob: Option<Bytes>, import: &Import) -> Parsed<Model> {
    let root = document::parse(text, &import.warnings)?;
    let (buffers, data_files) = buffers::read(&root, blob, import)?;
    let data = Data::new(&root, buffers, import);
    let mut model = Model { data_files, ..Model::default() };

    let images = Images::read(&data)?;
    let default = json::Material::default();
    let materials = root.materials.iter().chain([&default]);
    let mappings: Vec<_>;
    (model.materials, mappings) = materials.map(|it| materials::read(it, &root, &images)).unzip();
    model.images = images.all;
    model.meshes = meshes::read(&data, &mappings)?;
    let default = root.materials.len();
    if !model.meshes.iter().flat_map(Mesh::all_primitives).any(|it| it.material == default) {
        model.materials.pop();
    }
    model.nodes = nodes::read(&data, &model.meshes)?;
    model.hierarchy = Arc::new(Hierarchy::new(&model.nodes)?);
    model.skins = each("skin", &root.skins, |_, skin| nodes::read_skin(skin, &data))?;
    model.clips = clips::read(&data, &model.nodes)?;

    nodes::check_skinning(&mut model, &data)?;
    nodes::mark_scene(&root, &mut model);
    nodes::check_parts(&model)?;
    model.read_colliders();
    Ok(model)
}

/// Converts each item, and names the one that fails.
fn each<T, U>(
    kind: &str,
    items: &[T],
    mut read: impl FnMut(usize, &T) -> Parsed<U>,
) -> Parsed<Vec<U>> {
    let read = |(index, item)| read(index, item).map_err(|it| format!("{kind} {index}: {it}"));
    items.iter().enumerate().map(read).collect()
}

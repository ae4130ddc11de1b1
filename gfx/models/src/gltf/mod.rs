//! glTF 2.0, as text or binary.
//!
//! The gltf crate parses the document and checks its indices. Its readers of binary data panic on
//! ranges that do not fit, so [`data`] reads the accessors.

mod clips;
mod data;
mod document;
mod materials;
mod meshes;

use std::path::Path;
use std::sync::Arc;

use glam::{Mat4, Vec3, Vec4};
use gltf::json;
use kelson_runtime::Bytes;

use self::data::Data;
use super::clip::unit_rotation;
use super::error::Parsed;
use super::node::Hierarchy;
use super::{Model, Node, Skin, Transform, text};

pub(super) fn read_binary(bytes: &Bytes, folder: &Path) -> Parsed<Model> {
    let (json, blob) = document::split_binary(bytes)?;
    read_text(text::decode(&json).trim_end_matches('\0'), blob, folder)
}

pub(super) fn read_text(text: &str, blob: Option<Bytes>, folder: &Path) -> Parsed<Model> {
    let root = document::parse(text)?;
    let data = Data::new(&root, blob, folder)?;
    let mut model = Model::default();
    let warnings = &mut model.warnings;

    model.nodes = read_nodes(&root, warnings)?;
    model.hierarchy = Arc::new(Hierarchy::new(&model.nodes)?);
    model.images = each("image", &root.images, |_, it| materials::read_image(it, &data, warnings))?;
    let (materials, mappings): (Vec<_>, Vec<_>) =
        root.materials.iter().map(|it| materials::read(it, &root, warnings)).unzip();
    model.materials = materials;
    model.meshes = each("mesh", &root.meshes, |index, mesh| {
        meshes::read(index, mesh, &data, &mappings, warnings)
    })?;
    if model.meshes.iter().flat_map(|it| &it.primitives).any(|it| it.material == mappings.len()) {
        model.materials.push(materials::read(&json::Material::default(), &root, warnings).0);
    }
    model.skins = each("skin", &root.skins, |_, skin| read_skin(skin, &data))?;
    model.clips = each("animation", &root.animations, |_, clip| clips::read(clip, &data))?;

    model.data_files = data.files;
    check_skinning(&mut model)?;
    mark_scene(&root, &mut model);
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

fn read_nodes(root: &json::Root, warnings: &mut Vec<String>) -> Parsed<Vec<Node>> {
    let mut nodes = each("node", &root.nodes, |index, node| {
        let matrix = node.matrix.as_ref().map(Mat4::from_cols_array);
        let transform = matrix.map_or_else(|| read_transform(node), Transform::from_matrix);
        if !transform.matrix().is_finite() {
            return Err("its transform is not finite".into());
        }
        let tolerance = transform.scale.abs().max_element() * 1e-3;
        if matrix.is_some_and(|it| !it.abs_diff_eq(transform.matrix(), tolerance)) {
            warnings.push(format!("node {index}: the shear in its matrix is ignored"));
        }
        Ok(Node {
            name: node.name.clone().filter(|name| !name.is_empty()),
            transform,
            mesh: node.mesh.map(|it| it.value()),
            skin: node.skin.map(|it| it.value()),
            extras: node.extras.as_ref().map(|it| it.get().to_owned()),
            ..Node::default()
        })
    })?;
    for (parent, node) in root.nodes.iter().enumerate() {
        for child in node.children.iter().flatten().map(|it| it.value()) {
            if let Some(other) = nodes[child].parent.replace(parent).filter(|&it| it != parent) {
                return Err(format!(
                    "the nodes form a cycle or share a child: node {child} is a child of both \
                     node {other} and node {parent}"
                ));
            }
        }
    }
    Ok(nodes)
}

fn read_transform(node: &json::Node) -> Transform {
    Transform {
        translation: node.translation.map_or(Vec3::ZERO, Vec3::from),
        rotation: unit_rotation(node.rotation.map_or(Vec4::W, |it| it.0.into())),
        scale: node.scale.map_or(Vec3::ONE, Vec3::from),
    }
}

fn read_skin(skin: &json::Skin, data: &Data) -> Parsed<Skin> {
    let joints: Vec<_> = skin.joints.iter().map(|it| it.value()).collect();
    if joints.is_empty() {
        return Err("it has no joints".into());
    }
    let mut inverse_binds = match skin.inverse_bind_matrices {
        Some(accessor) => data.finite(accessor)?.iter().map(Mat4::from_cols_array).collect(),
        None => vec![Mat4::IDENTITY; joints.len()],
    };
    if inverse_binds.len() < joints.len() {
        let (joints, matrices) = (joints.len(), inverse_binds.len());
        return Err(format!("it has {joints} joints but {matrices} inverse bind matrices"));
    }
    inverse_binds.truncate(joints.len());
    Ok(Skin { name: skin.name.clone(), joints, inverse_binds })
}

fn check_skinning(model: &mut Model) -> Parsed<()> {
    for (index, node) in model.nodes.iter_mut().enumerate() {
        let (Some(mesh), Some(skin)) = (node.mesh, node.skin) else { continue };
        let used = model.meshes[mesh].joint_bounds.len();
        let joints = model.skins[skin].joints.len();
        if used > joints {
            return Err(format!(
                "node {index}: mesh {mesh} names joint {}, which is out of range: skin {skin} has \
                 {joints}",
                used - 1
            ));
        }
        if model.meshes[mesh].primitives.iter().all(|it| it.joints.is_empty()) {
            model
                .warnings
                .push(format!("node {index}: its skin is unused: the mesh has no weights"));
            node.skin = None;
        }
    }
    Ok(())
}

fn mark_scene(root: &json::Root, model: &mut Model) {
    let scene = root.scenes.get(root.scene.map_or(0, |it| it.value()));
    for node in scene.iter().flat_map(|scene| &scene.nodes) {
        model.nodes[node.value()].in_scene = true;
    }
    for &node in &model.hierarchy.order {
        let parent = model.nodes[node].parent;
        model.nodes[node].in_scene |= parent.map_or(scene.is_none(), |it| model.nodes[it].in_scene);
    }
}

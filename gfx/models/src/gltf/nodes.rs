//! Nodes, with their instances and skins.

use glam::{Mat4, Vec3, Vec4};
use gltf::json::{self, Value};

use super::accessor::{Accessor, Selection};
use super::data::Data;
use super::document::whole;
use crate::clip::unit_rotation;
use crate::error::Parsed;
use crate::{Mesh, Model, Node, Skin, Transform};

/// In all nodes together. A frame sorts and culls each of them.
const MOST_INSTANCES: usize = 1 << 22;
/// Of the primitives, morph targets and joints of all parts together, which a pose or a frame visits.
const MOST_IN_PARTS: usize = 1 << 24;

pub(super) fn read(data: &Data, meshes: &[Mesh]) -> Parsed<Vec<Node>> {
    let root = data.root;
    let instancings = super::each("node", &root.nodes, |index, it| instancing(index, it, data))?;
    let counts = instancings.iter().filter_map(|it| it.iter().flatten().next()).map(|it| it.count);
    let count = counts.fold(0, usize::saturating_add);
    if count > MOST_INSTANCES {
        return Err(format!("it has {count} instances, and the limit is {MOST_INSTANCES}"));
    }
    data.import.budget.make(count, size_of::<Mat4>())?;

    let mut nodes = super::each("node", &root.nodes, |index, node| {
        let matrix = node.matrix.as_ref().map(Mat4::from_cols_array);
        let transform = matrix.map_or_else(|| read_transform(node), Transform::from_matrix);
        if !transform.matrix().is_finite() {
            return Err("its transform is not finite".into());
        }
        let tolerance = transform.scale.abs().max_element() * 1e-3;
        if matrix.is_some_and(|it| !it.abs_diff_eq(transform.matrix(), tolerance)) {
            data.import.warnings.push(format!("node {index}: the shear in its matrix is ignored"));
        }
        let mesh = node.mesh.map(|it| it.value());
        let defaults = mesh.map_or(&[][..], |it| &meshes[it].weights);
        data.import.budget.make(defaults.len(), size_of::<f32>())?;
        let own = |at: usize| node.weights.as_ref()?.get(at).copied().filter(|it| it.is_finite());
        Ok(Node {
            name: node.name.clone().filter(|name| !name.is_empty()),
            transform,
            mesh,
            skin: node.skin.map(|it| it.value()),
            weights: defaults.iter().enumerate().map(|(at, &it)| own(at).unwrap_or(it)).collect(),
            instances: read_instances(&instancings[index])?,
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

fn extension<'a>(node: &'a json::Node, name: &str) -> Option<&'a Value> {
    node.extensions.as_ref()?.others.get(name)
}

fn read_transform(node: &json::Node) -> Transform {
    Transform {
        translation: node.translation.map_or(Vec3::ZERO, Vec3::from),
        rotation: unit_rotation(node.rotation.map_or(Vec4::W, |it| it.0.into())),
        scale: node.scale.map_or(Vec3::ONE, Vec3::from),
    }
}

/// The translations, rotations and scales of a node's instances, of one count.
type Instancing = [Option<Accessor>; 3];

fn instancing(index: usize, node: &json::Node, data: &Data) -> Parsed<Instancing> {
    let found = extension(node, "EXT_mesh_gpu_instancing").filter(|_| node.mesh.is_some());
    let Some(found) = found else { return Ok(Instancing::default()) };
    if node.skin.is_some() {
        let warning = format!("node {index}: it has a skin, so its instances are ignored");
        data.import.warnings.push(warning);
        return Ok(Instancing::default());
    }
    let read = |name| whole(&found["attributes"][name]).map(|it| data.accessor(it)).transpose();
    let all = [read("TRANSLATION")?, read("ROTATION")?, read("SCALE")?];
    let counts = all.iter().flatten().map(|it| it.count);
    match counts.clone().min() == counts.max() {
        true => Ok(all),
        false => Err("the attributes of its instances differ in their counts".into()),
    }
}

fn read_instances(attributes: &Instancing) -> Parsed<Vec<Mat4>> {
    fn read<const N: usize>(from: &Option<Accessor>, all: &Selection) -> Parsed<Vec<[f32; N]>> {
        from.as_ref().map_or(Ok(Vec::new()), |it| it.finite(all))
    }
    let all = Selection::first(attributes.iter().flatten().next().map_or(0, |it| it.count));
    let [translations, rotations, scales] = attributes;
    let translations = read(translations, &all)?;
    let rotations = read(rotations, &all)?;
    let scales = read(scales, &all)?;
    let matrix = |index: usize| {
        Mat4::from_scale_rotation_translation(
            scales.get(index).copied().map_or(Vec3::ONE, Vec3::from_array),
            unit_rotation(rotations.get(index).copied().map_or(Vec4::W, Vec4::from_array)),
            translations.get(index).copied().map_or(Vec3::ZERO, Vec3::from_array),
        )
    };
    Ok((0..all.len()).map(matrix).collect())
}

pub(super) fn read_skin(skin: &json::Skin, data: &Data) -> Parsed<Skin> {
    let joints: Vec<_> = skin.joints.iter().map(|it| it.value()).collect();
    let count = joints.len();
    if count == 0 {
        return Err("it has no joints".into());
    }
    let inverse_binds = match skin.inverse_bind_matrices.map(|it| data.accessor(it.value())) {
        None => vec![Mat4::IDENTITY; count],
        Some(accessor) => match accessor? {
            it if it.count < count => {
                return Err(format!(
                    "it has {count} joints but {} inverse bind matrices",
                    it.count
                ));
            }
            it => it.finite(&Selection::first(count))?.iter().map(Mat4::from_cols_array).collect(),
        },
    };
    Ok(Skin { name: skin.name.clone(), joints, inverse_binds })
}

pub(super) fn check_skinning(model: &mut Model, data: &Data) -> Parsed<()> {
    for (index, node) in model.nodes.iter_mut().enumerate() {
        let (Some(mesh), Some(skin)) = (node.mesh, node.skin) else { continue };
        let used = model.meshes[mesh].reach.joints.len();
        let joints = model.skins[skin].joints.len();
        if used > joints {
            return Err(format!(
                "node {index}: mesh {mesh} names joint {}, which is out of range: skin {skin} has \
                 {joints}",
                used - 1
            ));
        }
        if !model.meshes[mesh].has_weights() {
            let warning = format!("node {index}: its skin is unused: the mesh has no weights");
            data.import.warnings.push(warning);
            node.skin = None;
        }
    }
    Ok(())
}

pub(super) fn mark_scene(root: &json::Root, model: &mut Model) {
    let scene = root.scenes.get(root.scene.map_or(0, |it| it.value()));
    for node in scene.iter().flat_map(|scene| &scene.nodes) {
        model.nodes[node.value()].in_scene = true;
    }
    for &node in &model.hierarchy.order {
        let parent = model.nodes[node].parent;
        model.nodes[node].in_scene |= parent.map_or(scene.is_none(), |it| model.nodes[it].in_scene);
    }
}

/// A file stores a mesh and a skin once, so its size does not bound what its nodes make of them.
pub(super) fn check_parts(model: &Model) -> Parsed<()> {
    let of_mesh = |mesh: &Mesh| mesh.all_primitives().map(|it| 1 + it.targets.len()).sum::<usize>();
    let of_meshes = Vec::from_iter(model.meshes.iter().map(of_mesh));
    let of_nodes = model.nodes.iter().filter(|node| node.in_scene).filter_map(|node| {
        let joints = node.skin.map_or(0, |skin| model.skins[skin].joints.len());
        Some((of_meshes[node.mesh?] + joints).saturating_mul(node.instances.len().max(1)))
    });
    let count = of_nodes.fold(0, usize::saturating_add);
    if count > MOST_IN_PARTS {
        return Err(format!(
            "its nodes and their instances show {count} primitives, morph targets and joints, and \
             the limit is {MOST_IN_PARTS}"
        ));
    }
    Ok(())
}

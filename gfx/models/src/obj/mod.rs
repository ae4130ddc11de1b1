//! Wavefront OBJ and MTL.
//!
//! The whole file is parsed before any name or index is resolved, so a statement may come before
//! what it refers to. Each pair of an object and a material becomes one node with one mesh.

mod document;
mod faces;
mod library;
mod material;
mod statements;
mod sweep;
mod triangulate;

use std::collections::HashMap;
use std::sync::Arc;

use self::document::Document;
use self::faces::Builder;
use self::library::Libraries;
use super::error::Parsed;
use super::import::Import;
use super::material::Mappings;
use super::node::Hierarchy;
use super::{Material, Mesh, Model, Node};

pub(super) fn read(text: &str, import: &Import) -> Parsed<Model> {
    let document = Document::parse(text, import)?;
    let mut model = Model { pictures_have_metadata: true, ..Model::default() };
    let mut libraries = Libraries::read(&document, import, &mut model);
    let builder = Builder::new(&document, import)?;
    model.origin = builder.origin;

    let mut materials = HashMap::new();
    let mut default_material = None;
    for group in &document.groups {
        let named = group.material.and_then(|name| {
            *materials.entry(name).or_insert_with(|| libraries.find(&document.materials[name]))
        });
        let material = named.unwrap_or_else(|| {
            *default_material.get_or_insert_with(|| {
                libraries.mappings.push(Mappings::default());
                model.materials.push(Material::default());
                model.materials.len() - 1
            })
        });
        let Some(geometry) = builder.build(group, &libraries.mappings[material])? else { continue };
        let name = group.object.map(|it| &document.objects[it]);
        import.budget.make(2, name.map_or(0, |it| it.len()))?;
        let name = name.map(|it| it.to_string());
        let mesh = Some(model.meshes.len());
        model.nodes.push(Node { name: name.clone(), mesh, in_scene: true, ..Node::default() });
        model.meshes.push(Mesh::of(name, geometry, material));
    }
    if model.meshes.is_empty() {
        let why = import.warnings.last().map(|it| format!("it has nothing to show: {it}"));
        return Err(why.unwrap_or_else(|| "it is neither glTF nor an OBJ file with faces".into()));
    }
    model.hierarchy = Arc::new(Hierarchy::new(&model.nodes)?);
    Ok(model)
}

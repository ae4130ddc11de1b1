//! A model from a file, at rest, with one part for each of its materials.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use kelson_gfx::LoadOptions;
use kelson_gfx::glam::{Mat4, Vec3, Vec4};
use kelson_gfx::model::{Material, Model};

use super::geometry::Vertex;
use super::materials::{Map, Materials};
use super::scene::{Content, Shape};

/// They fit into the 128 MiB that every device can bind.
const MOST_VERTICES: usize = 2_500_000;

/// It stands on the origin, and its longest side is about as long as a tower is high.
pub(super) fn shape(model: &Model, content: &mut Content) -> Result<Shape> {
    let name = model.path().display();
    model.warnings().iter().for_each(|warning| log::warn!("{name}: {warning}"));
    let primitives = model.parts().flat_map(|part| &model.meshes()[part.mesh].primitives);
    let count: usize = primitives.map(|primitive| primitive.positions.len()).sum();
    ensure!(
        count <= MOST_VERTICES,
        "{name} has {count} vertices, and this sample takes {MOST_VERTICES}"
    );
    let mut pose = model.rest_pose();
    let bounds = model.bounds(&pose);
    let scale = 1.1 / bounds.size().max_element();
    ensure!(count > 0 && scale.is_normal(), "{name} has no triangles to show");
    let foot = bounds.center().with_y(bounds.min.y);
    pose.set_root(Mat4::from_scale(Vec3::splat(scale)) * Mat4::from_translation(-foot));

    let mut by_material = BTreeMap::<usize, (Vec<Vertex>, Vec<u32>)>::new();
    for primitive in model.baked(&pose) {
        let (vertices, indices) = by_material.entry(primitive.material).or_default();
        indices.extend(primitive.indices.iter().map(|index| vertices.len() as u32 + index));
        vertices.extend(primitive.positions.iter().enumerate().map(|(index, position)| {
            let color = primitive.colors.get(index).copied().unwrap_or(Vec4::ONE);
            let uvs =
                [0, 1].map(|set| primitive.uv_set(set).get(index).copied().unwrap_or_default());
            Vertex::new(*position, primitive.normals[index], color, uvs)
        }));
    }
    let part = |(material, (vertices, indices)): (usize, (Vec<Vertex>, _))| {
        let material = add_material(model, &model.materials()[material], &mut content.materials)?;
        Ok((content.arrays.add(&vertices, indices)?, vec![material]))
    };
    by_material.into_iter().map(part).collect()
}

fn add_material(model: &Model, material: &Material, materials: &mut Materials) -> Result<u32> {
    let mut maps = Map::NO_MAPS;
    for (map, (reference, space)) in maps.iter_mut().zip(material.maps()) {
        // A vertex has room for two sets of coordinates.
        let Some(reference) = reference.filter(|it| it.uv_set < 2) else { continue };
        let options = model.texture_options(LoadOptions::texture().color_space(space));
        let texture = materials.textures.load(model.texture_source(reference), options);
        *map = materials.map(&texture, reference.sampler())?;
        map.uv_set = reference.uv_set as u32;
    }
    Ok(materials.add(material, maps))
}

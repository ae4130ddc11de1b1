//! Meshes.

use glam::{Vec2, Vec3, Vec4};
use gltf::json::mesh::{self, Mode, Semantic};
use gltf::json::validation::Checked::{Invalid, Valid};
use smallvec::SmallVec;

use super::data::Data;
use super::materials::Mapping;
use crate::error::Parsed;
use crate::{Mesh, Primitive};

/// `mappings` has an entry for each material. The default material comes after those.
pub(super) fn read(
    index: usize,
    mesh: &mesh::Mesh,
    data: &Data,
    mappings: &[Mapping],
    warnings: &mut Vec<String>,
) -> Parsed<Mesh> {
    let primitives =
        super::each("primitive", &mesh.primitives, |_, it| read_primitive(it, data, mappings))?;
    if primitives.iter().any(Option::is_none) {
        warnings.push(format!("mesh {index}: primitives without triangles are left out"));
    }
    if mesh.primitives.iter().any(|it| it.targets.is_some()) {
        warnings.push(format!("mesh {index}: its morph targets are ignored"));
    }
    Ok(Mesh::new(mesh.name.clone(), primitives.into_iter().flatten().collect()))
}

fn read_primitive(
    from: &mesh::Primitive,
    data: &Data,
    mappings: &[Mapping],
) -> Parsed<Option<Primitive>> {
    let attribute = |semantic| from.attributes.get(&Valid(semantic)).copied();
    let Some(positions) = attribute(Semantic::Positions) else { return Ok(None) };
    let positions = convert(data.finite(positions)?, Vec3::from_array);
    let count = positions.len();
    let indices = read_triangles(from, data, count)?;
    if indices.is_empty() {
        return Ok(None);
    }
    let material = from.material.map_or(mappings.len(), |it| it.value());
    let mapping = mappings.get(material).copied().unwrap_or_default();
    let mut primitive = Primitive { positions, indices, material, ..Primitive::default() };

    if let Some(normals) = attribute(Semantic::Normals) {
        primitive.normals =
            convert(sized("NORMAL", data.floats(normals)?, count)?, Vec3::from_array);
        if let Some(tangents) = attribute(Semantic::Tangents) {
            let tangents = sized("TANGENT", data.floats(tangents)?, count)?;
            primitive.tangents = convert(tangents, Vec4::from_array);
        }
    }
    if let Some(uvs) = attribute(Semantic::TexCoords(mapping.set)) {
        let place = |uv| mapping.transform.transform_point2(Vec2::from_array(uv));
        primitive.uvs = convert(sized("TEXCOORD", data.floats(uvs)?, count)?, place);
    }
    if let Some(colors) = attribute(Semantic::Colors(0)) {
        let colors = match data.width(colors) {
            3 => convert(data.fractions(colors)?, |it| Vec3::from_array(it).extend(1.0)),
            _ => convert(data.fractions(colors)?, Vec4::from_array),
        };
        primitive.colors = sized("COLOR_0", colors, count)?;
    }
    let mut sets = Vec::new();
    while let set = sets.len() as u32
        && let Some(joints) = attribute(Semantic::Joints(set))
        && let Some(weights) = attribute(Semantic::Weights(set))
    {
        let joints = sized("JOINTS", data.integers::<4>(joints)?, count)?;
        sets.push((joints, sized("WEIGHTS", data.fractions::<4>(weights)?, count)?));
    }
    if !sets.is_empty() {
        let influences = |vertex: usize| {
            heaviest(sets.iter().flat_map(|set| set.0[vertex].into_iter().zip(set.1[vertex])))
        };
        (primitive.joints, primitive.weights) = (0..count).map(influences).unzip();
    }
    primitive.complete_normals();
    Ok(Some(primitive))
}

fn convert<T, U>(values: Vec<T>, convert: impl Fn(T) -> U) -> Vec<U> {
    values.into_iter().map(convert).collect()
}

fn sized<T>(name: &str, values: Vec<T>, count: usize) -> Parsed<Vec<T>> {
    if values.len() == count {
        Ok(values)
    } else {
        Err(format!("{name} has {} values for {count} positions", values.len()))
    }
}

/// Unused slots name joint 0, since files leave anything there and a shader reads all four.
fn heaviest(influences: impl Iterator<Item = (u32, f32)>) -> ([u16; 4], Vec4) {
    let mut used: SmallVec<[_; 8]> =
        influences.filter(|it| it.1 > 0.0 && it.1.is_finite()).collect();
    used.sort_by(|a, b| b.1.total_cmp(&a.1));
    let slots: [_; 4] = std::array::from_fn(|slot| used.get(slot).copied().unwrap_or_default());
    let weights = Vec4::from(slots.map(|it| it.1));
    let weights = Some(weights / weights.element_sum()).filter(|it| it.x > 0.0);
    (slots.map(|it| it.0.try_into().unwrap_or(u16::MAX)), weights.unwrap_or(Vec4::X))
}

fn read_triangles(from: &mesh::Primitive, data: &Data, vertices: usize) -> Parsed<Vec<u32>> {
    let mut indices = match from.indices {
        Some(indices) => data.integers::<1>(indices)?.into_flattened(),
        None => (0..vertices as u32).collect(),
    };
    if let Some(index) = indices.iter().find(|&&index| index as usize >= vertices) {
        return Err(format!("the index {index} is out of range: there are {vertices} vertices"));
    }
    let runs = indices.windows(3);
    Ok(match from.mode {
        Valid(Mode::Triangles) => {
            indices.truncate(indices.len() / 3 * 3);
            indices
        }
        Valid(Mode::TriangleStrip) => {
            runs.zip(0..).flat_map(|(run, n)| [run[0], run[1 + n % 2], run[2 - n % 2]]).collect()
        }
        Valid(Mode::TriangleFan) => runs.flat_map(|run| [run[1], run[2], indices[0]]).collect(),
        Valid(_) => Vec::new(),
        Invalid => return Err("its mode is unknown".into()),
    })
}

//! Wavefront OBJ and MTL.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, Vec2, Vec3};
use kelson_runtime::Source;
use tobj::LoadError;

use super::error::Parsed;
use super::node::Hierarchy;
use super::{AlphaMode, ImageData, Material, Mesh, Model, Node, Primitive, TextureRef, Wrap, text};

pub(super) fn read(text: &str, folder: &Path) -> Parsed<Model> {
    let model = RefCell::new(Model::default());
    let text = tidy(text);
    let mut unread = text.as_bytes();
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..<_>::default() };
    let loaded = tobj::load_obj_buf(&mut unread, &options, |names| {
        Ok(read_libraries(folder, &names.to_string_lossy(), &mut model.borrow_mut()))
    });
    let (objects, materials) = loaded.map_err(|error| explain(error, &text, unread))?;

    let mut model = model.into_inner();
    let materials = materials.unwrap_or_default();
    check_material_names(&text, &materials, &mut model.warnings);
    for material in materials {
        let material = convert_material(&material, folder, &mut model);
        model.materials.push(material);
    }
    let fallback = model.materials.len();
    for object in objects {
        let primitive = convert_faces(&object.mesh, fallback)
            .map_err(|problem| format!("object {}: {problem}", object.name))?;
        if primitive.indices.is_empty() {
            continue;
        }
        if primitive.material == model.materials.len() {
            model.materials.push(Material::default());
        }
        let name = Some(object.name);
        let mesh = Some(model.meshes.len());
        model.nodes.push(Node { name: name.clone(), mesh, in_scene: true, ..Node::default() });
        model.meshes.push(Mesh::new(name, vec![primitive]));
    }
    if model.meshes.is_empty() {
        return Err("it is neither glTF nor an OBJ file with faces".into());
    }
    model.hierarchy = Arc::new(Hierarchy::new(&model.nodes)?);
    Ok(model)
}

/// Names that did not decode still serve, as long as each leads to one material.
fn check_material_names(text: &str, materials: &[tobj::Material], warnings: &mut Vec<String>) {
    let mut counts = HashMap::<&str, usize>::new();
    materials.iter().for_each(|material| *counts.entry(&material.name).or_default() += 1);
    let any_stray = counts.keys().any(|name| text::has_stray_bytes(name));
    let mut used = text.lines().filter_map(|line| line.strip_prefix("usemtl "));
    let unclear = used.find(|name| match counts.get(name) {
        Some(&count) => count > 1 && text::has_stray_bytes(name),
        None => text::has_stray_bytes(name) || any_stray && !name.is_ascii(),
    });
    if let Some(name) = unclear {
        warnings.push(format!("materials cannot be told apart: {}", text::not_utf8(name)));
    }
}

/// Rewrites the forms that are legal or common but that tobj rejects, keeping line numbers.
fn tidy(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut tidied = String::with_capacity(text.len() + 1);
    let mut lines = text.lines();
    let numbers =
        |line: &str| line.split_whitespace().skip(1).map_while(|it| it.parse::<f32>().ok()).count();
    let has_colors = lines.clone().any(|it| {
        it.starts_with("v ") && it.split_whitespace().nth(6).is_some() && numbers(it) >= 6
    });
    let mut joined = String::new();
    while let Some(line) = lines.next() {
        joined.clear();
        joined.push_str(line.trim());
        let mut breaks = 1;
        while joined.ends_with('\\') && !joined.starts_with('#') {
            joined.pop();
            joined.extend([" ", lines.next().unwrap_or_default().trim()]);
            breaks += 1;
        }
        let (keyword, rest) = joined.split_once(char::is_whitespace).unwrap_or((&joined, ""));
        let mut words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
        match keyword {
            "usemtl" if rest.is_empty() => {}
            // Green and blue are optional.
            "Ka" | "Kd" | "Ks" | "Ke" => {
                let red = words.next().unwrap_or_default();
                if red.parse::<f32>().is_ok() {
                    let [green, blue] = [(); 2].map(|()| words.next().unwrap_or(red));
                    tidied.extend([keyword, " ", red, " ", green, " ", blue]);
                }
            }
            "v" | "vn" | "vt" | "f" | "l" => {
                tidied.push_str(keyword);
                // A seventh number of a vertex is alpha, and the second of a `vt` is optional.
                let most = if keyword == "v" { 6 } else { usize::MAX };
                words.take(most).for_each(|word| tidied.extend([" ", word]));
                tidied.push_str(match keyword {
                    "vt" => " 0",
                    // Merged files have colours on only some of their vertices.
                    "v" if has_colors && numbers(&joined) == 3 => " 1 1 1",
                    _ => "",
                });
            }
            _ => tidied.extend([keyword, " ", rest.trim_start()]),
        }
        tidied.extend(std::iter::repeat_n('\n', breaks));
    }
    tidied
}

fn explain(error: LoadError, text: &str, unread: &[u8]) -> String {
    use LoadError::*;
    if let FaceVertexOutOfBounds
    | FaceTexCoordOutOfBounds
    | FaceNormalOutOfBounds
    | FaceColorOutOfBounds
    | InvalidPolygon = error
    {
        // These are found at the end of the object, and not at their line.
        return error.to_string();
    }
    let (line, text) = text[..text.len() - unread.len()].lines().enumerate().last().unzip();
    let text = text.unwrap_or_default();
    let cause =
        if text::has_stray_bytes(text) { ", which has bytes that are not UTF-8" } else { "" };
    format!("line {}: {error} in `{text:.80}`{cause}", line.unwrap_or(0) + 1)
}

/// Reads one library whose name may have spaces, or else several.
fn read_libraries(
    folder: &Path,
    names: &str,
    model: &mut Model,
) -> (Vec<tobj::Material>, HashMap<String, usize>) {
    let names = names.trim_matches('"');
    let is_file = |name| text::locate(folder, name).is_ok_and(|path| path.is_file());
    let is_list = !is_file(names) && names.split_whitespace().any(is_file);
    let mut materials = Vec::new();
    for name in names.split(|it: char| is_list && it.is_whitespace()).filter(|it| !it.is_empty()) {
        let library = text::locate(folder, name).and_then(|path| {
            model.data_files.push(path.clone());
            let bytes = Source::file(path).read().map_err(|it| it.to_string())?;
            let text = tidy(&text::decode(&bytes));
            let mut unread = text.as_bytes();
            tobj::load_mtl_buf(&mut unread).map_err(|error| explain(error, &text, unread))
        });
        match library {
            Ok((library, _)) => materials.extend(library),
            Err(problem) => {
                model.warnings.push(format!("the materials of {name} are not used: {problem}"))
            }
        }
    }
    let indices =
        materials.iter().enumerate().map(|(index, it)| (it.name.clone(), index)).collect();
    (materials, indices)
}

fn convert_material(from: &tobj::Material, folder: &Path, model: &mut Model) -> Material {
    let other = |key: &str| from.unknown_param.get(key);
    let number = |key| other(key)?.parse::<f32>().ok();
    let mut texture = |statement: Option<&String>| {
        let image = match text::locate(folder, texture_name(statement?)) {
            Ok(path) => ImageData::File(path),
            Err(problem) => {
                model.warnings.push(format!("a picture is left out: {problem}"));
                return None;
            }
        };
        let images = &mut model.images;
        let index = images.iter().position(|it| *it == image).unwrap_or_else(|| {
            images.push(image);
            images.len() - 1
        });
        Some(TextureRef { image: index, wrap: [Wrap::Repeat; 2], nearest: false })
    };
    let default = Material::default();
    let base_color_texture = texture(from.diffuse_texture.as_ref());
    let color = match (from.diffuse.map(Vec3::from), base_color_texture) {
        // Exporters write black beside a texture when they mean "the texture alone".
        (None | Some(Vec3::ZERO), Some(_)) => Vec3::ONE,
        (color, _) => color.unwrap_or(default.base_color.truncate()),
    };
    let alpha = from.dissolve.or(number("Tr").map(|it| 1.0 - it)).filter(|&it| it > 0.0);
    let alpha = alpha.unwrap_or(1.0).min(1.0);
    // The GGX roughness whose highlight is as wide as that of this Blinn-Phong exponent.
    let from_exponent = from.shininess.map(|it| (2.0 / (it.max(0.0) + 2.0)).powf(0.25));
    Material {
        name: Some(from.name.clone()),
        base_color: color.extend(alpha),
        base_color_texture,
        metallic: number("Pm").unwrap_or(0.0),
        roughness: number("Pr").or(from_exponent).unwrap_or(default.roughness),
        // `bump` is a height map as often as not, so only `norm` is taken for normals.
        normal_texture: texture(other("norm")),
        emissive: from.emissive.map_or(Vec3::ZERO, Vec3::from),
        emissive_texture: texture(other("map_Ke")),
        alpha_mode: match from.dissolve_texture {
            _ if alpha < 1.0 => AlphaMode::Blend,
            Some(_) => AlphaMode::Mask(0.5),
            None => AlphaMode::Opaque,
        },
        ..default
    }
}

/// The file name after any options, as in `-s 2 2 1 -clamp on old wood.png`.
fn texture_name(mut statement: &str) -> &str {
    let mut wants_value = false;
    while let Some((word, rest)) = statement.split_once(char::is_whitespace) {
        let is_number = word.parse::<f32>().is_ok();
        if !wants_value && !word.starts_with('-') {
            break;
        }
        statement = rest.trim_start();
        let next_is_number =
            statement.split(' ').next().is_some_and(|it| it.parse::<f32>().is_ok());
        wants_value = (word.starts_with('-') && !is_number) || (is_number && next_is_number);
    }
    statement.trim_matches('"')
}

fn convert_faces(mesh: &tobj::Mesh, fallback_material: usize) -> Parsed<Primitive> {
    let material = mesh.material_id.unwrap_or(fallback_material);
    let mut primitive = Primitive { material, ..Primitive::default() };
    let vector = |values: &[f32], index: u32| {
        values.as_chunks().0.get(index as usize).copied().map(Vec3::from_array)
    };
    let mut vertices = HashMap::new();
    let mut corners = Vec::with_capacity(mesh.indices.len());
    for (corner, &position) in mesh.indices.iter().enumerate() {
        let [normal, uv] =
            [&mesh.normal_indices, &mesh.texcoord_indices].map(|it| it.get(corner).copied());
        let next = primitive.positions.len() as u32;
        corners.push(*vertices.entry((position, normal, uv)).or_insert(next));
        if corners[corner] != next {
            continue;
        }
        let point = vector(&mesh.positions, position).filter(|it| it.is_finite());
        primitive.positions.push(point.ok_or("a position is not finite")?);
        if mesh.vertex_color.len() == mesh.positions.len() {
            let color = vector(&mesh.vertex_color, position).unwrap_or(Vec3::ONE);
            let color = if color.max_element() > 1.0 { color / 255.0 } else { color };
            primitive.colors.push(color.map(srgb_to_linear).extend(1.0));
        }
        if !mesh.normals.is_empty() {
            let normal = normal.and_then(|index| vector(&mesh.normals, index));
            primitive.normals.push(normal.unwrap_or_default());
        }
        if !mesh.texcoords.is_empty() {
            let uv = uv.and_then(|index| mesh.texcoords.as_chunks().0.get(index as usize));
            primitive.uvs.push(uv.map_or(Vec2::ZERO, |&[u, v]| Vec2::new(u, 1.0 - v)));
        }
    }
    if mesh.face_arities.is_empty() {
        primitive.indices = corners;
    } else {
        let mut rest = &corners[..];
        for &arity in &mesh.face_arities {
            let face = rest.split_off(..arity as usize).unwrap_or_default();
            triangulate(face, &primitive.positions, &mut primitive.indices);
        }
    }
    wind_by_normals(&mut primitive);
    primitive.complete_normals();
    Ok(primitive)
}

/// OBJ files wind their faces either way, so where there are normals, those say what is in front.
fn wind_by_normals(Primitive { positions, normals, indices, .. }: &mut Primitive) {
    for triangle in indices.as_chunks_mut::<3>().0 {
        let [a, b, c] = triangle.map(|it| positions[it as usize].as_dvec3());
        let normal: Vec3 = triangle.iter().filter_map(|&it| normals.get(it as usize)).sum();
        if (b - a).cross(c - a).dot(normal.as_dvec3()) < 0.0 {
            triangle.swap(1, 2);
        }
    }
}

fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Cuts a face, which may be concave, into triangles that keep its winding.
fn triangulate(face: &[u32], positions: &[Vec3], indices: &mut Vec<u32>) {
    if face.len() < 3 {
        return;
    }
    let point = |corner: usize| positions[face[corner % face.len()] as usize].as_dvec3();
    let turn = |a, b, c| (point(b) - point(a)).cross(point(c) - point(a));
    let normal = (1..face.len() - 1).map(|it| turn(0, it, it + 1)).sum::<DVec3>();
    if (0..face.len()).all(|it| turn(it, it + 1, it + 2).dot(normal) >= 0.0) {
        indices.extend(face[1..].windows(2).flat_map(|edge| [face[0], edge[0], edge[1]]));
        return;
    }
    let (u, v) = normal.normalize_or(DVec3::Z).any_orthonormal_pair();
    let flat = (0..face.len()).map(|it| [point(it).dot(u), point(it).dot(v)]);
    let mut cut: Vec<usize> = Vec::new();
    earcut::Earcut::new().earcut(flat, &[], &mut cut);
    for &[a, b, c] in cut.as_chunks().0 {
        let corners = if turn(a, b, c).dot(normal) < 0.0 { [a, c, b] } else { [a, b, c] };
        indices.extend(corners.map(|corner| face[corner]));
    }
}

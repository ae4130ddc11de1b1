//! The container and the JSON document.

use gltf::json::validation::{Error, Validate};
use gltf::json::{self, Value};
use kelson_runtime::Bytes;

use super::{DRACO, MESHOPT};
use crate::error::Parsed;
use crate::import::Warnings;

/// What a file may require, besides compression and extensions of materials.
const EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_texture_avif",
    "EXT_texture_webp",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_texture_dds",
];
/// Any other extension of materials is approximated, at worst by the core material alone.
const EXACT_MATERIALS: [&str; 2] = ["KHR_materials_emissive_strength", "KHR_materials_unlit"];

/// The JSON chunk and the binary one.
pub(super) fn split_binary(bytes: &Bytes) -> Parsed<(Bytes, Option<Bytes>)> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let cut_short = || format!("it is cut short after {} bytes", bytes.len());
    let (version, length) = word(4).zip(word(8)).ok_or_else(cut_short)?;
    if version != 2 {
        return Err(format!("it is glTF {version}, and only glTF 2 is supported"));
    }
    let (mut json, mut blob, mut at) = (None, None, 12);
    while at + 8 <= length {
        let end = word(at).and_then(|size| size.checked_add(at + 8));
        let end = end.filter(|&end| end <= bytes.len()).ok_or_else(cut_short)?;
        match &bytes[at + 4..at + 8] {
            b"JSON" => json = json.or(Some(bytes.slice(at + 8..end))),
            b"BIN\0" => blob = blob.or(Some(bytes.slice(at + 8..end))),
            _ => {}
        }
        at = end;
    }
    Ok((json.ok_or("it has no JSON chunk")?, blob))
}

/// A document whose indices are all in range.
pub(super) fn parse(text: &str, warnings: &Warnings) -> Parsed<json::Root> {
    let root = serde_json::from_str::<json::Root>(text).or_else(|error| {
        let damaged = |error| format!("its JSON is damaged: {error}");
        let mut document: Value = serde_json::from_str(text).map_err(damaged)?;
        check_support(&document["asset"]["version"], &document["extensionsRequired"])?;
        fill_in(&mut document);
        drop_zero_fractions(&mut document);
        // The first error has a line number.
        serde_json::from_value(document).map_err(|_| damaged(error))
    })?;
    check_support(&root.asset.version.as_str().into(), &root.extensions_required.clone().into())?;
    if let Some(least) = root.asset.min_version.as_ref().filter(|it| *it != "2.0") {
        return Err(format!("it needs glTF {least}, and only 2.0 is supported"));
    }
    check_indices(&root)?;
    for name in root.extensions_required.iter().filter(|it| is_of_materials(it)) {
        if !EXACT_MATERIALS.contains(&name.as_str()) {
            warnings.push(format!("it requires {name:.100}, which is only approximated"));
        }
    }
    Ok(root)
}

fn check_support(version: &Value, required: &Value) -> Parsed<()> {
    if let Some(version) = version.as_str().filter(|it| it.split('.').next() != Some("2")) {
        return Err(format!("it is glTF {version}, and only glTF 2 is supported"));
    }
    for name in required.as_array().into_iter().flatten().filter_map(Value::as_str) {
        let (is_read, feature) = match name {
            DRACO => (cfg!(feature = "draco"), "draco"),
            _ if MESHOPT.contains(&name) => (cfg!(feature = "meshopt"), "meshopt"),
            _ if EXTENSIONS.contains(&name) || is_of_materials(name) => continue,
            _ => {
                return Err(format!(
                    "it requires the unsupported extension {name:.100}: export it without"
                ));
            }
        };
        if !is_read {
            return Err(format!(
                "it requires {name}, and this program was built without the feature `{feature}` of \
                 kelson-gfx"
            ));
        }
    }
    Ok(())
}

fn is_of_materials(extension: &str) -> bool {
    extension.split('_').nth(1) == Some("materials")
}

/// Mends what is legal glTF but fails to parse: empty scenes, and channels that move no node.
fn fill_in(document: &mut Value) {
    fn list<'a>(value: &'a mut Value, key: &str) -> Option<&'a mut Vec<Value>> {
        value.get_mut(key)?.as_array_mut()
    }
    for scene in list(document, "scenes").into_iter().flatten().filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    for clip in list(document, "animations").into_iter().flatten() {
        if let Some(channels) = list(clip, "channels") {
            channels.retain(|channel| !channel["target"]["node"].is_null());
        }
    }
}

/// An integer may be written as `1.0`, as exporters do whose language has one type of number.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        other => {
            if let Some(integer) = whole(other) {
                *other = integer.into();
            }
        }
    }
}

/// An index or a size, with or without a zero fraction.
pub(super) fn whole(value: &Value) -> Option<usize> {
    let is_whole = |it: &f64| it.fract() == 0.0 && (0.0..1e15).contains(it);
    value.as_u64().or_else(|| Some(value.as_f64().filter(is_whole)? as u64))?.try_into().ok()
}

fn check_indices(root: &json::Root) -> Parsed<()> {
    let out_of_range = |path: String| Err(format!("the index at {path} is out of range"));
    // The crate's own check panics on the first of these, and skips the second.
    for (index, mesh) in root.meshes.iter().enumerate() {
        let mut accessors = mesh.primitives.iter().flat_map(|it| it.attributes.values());
        if accessors.any(|it| root.get(*it).is_none()) {
            return out_of_range(format!("meshes[{index}].primitives.attributes"));
        }
    }
    for (index, clip) in root.animations.iter().enumerate() {
        if let Some(channel) =
            clip.channels.iter().position(|it| root.get(it.target.node).is_none())
        {
            return out_of_range(format!("animations[{index}].channels[{channel}].target.node"));
        }
    }
    // Other findings, such as a missing `min`, either do no harm or are met when the data is read.
    let mut first = None;
    root.validate(root, json::Path::new, &mut |path, error| {
        if error == Error::IndexOutOfBounds {
            first.get_or_insert_with(|| path().to_string());
        }
    });
    first.map_or(Ok(()), out_of_range)
}

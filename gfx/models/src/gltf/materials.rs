//! Materials, textures and images.

use std::collections::HashMap;

use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::json::material::AlphaMode::{Blend, Mask, Opaque};
use gltf::json::texture::{MagFilter, WrappingMode};
use gltf::json::validation::Checked::{self, Valid};
use gltf::json::{self, Value};
use kelson_runtime::Bytes;

use super::buffers::{self, Target};
use super::data::Data;
use super::document::whole;
use crate::error::Parsed;
use crate::material::{Mapping, Mappings};
use crate::{AlphaMode, ImageData, Material, TextureRef, Wrap};

pub(super) struct Images {
    pub(super) all: Vec<ImageData>,
    /// For each, the first with the same bytes of a buffer. Textures name that, so it loads once.
    first: Vec<usize>,
}

impl Images {
    pub(super) fn read(data: &Data) -> Parsed<Self> {
        let mut all: Vec<ImageData> = Vec::new();
        let mut by_range = HashMap::new();
        let first = super::each("image", &data.root.images, |index, image| {
            let Some(view) = image.buffer_view else {
                let uri = image.uri.as_ref().ok_or("it has no URI and no buffer view")?;
                all.push(resolve_image(uri, data));
                return Ok(index);
            };
            let bytes = data.view(view.value())?;
            let first = *by_range.entry(bytes.as_ptr_range()).or_insert(index);
            all.push(match all.get(first) {
                Some(known) => known.clone(),
                None => {
                    data.import.budget.make(1, bytes.len())?;
                    // A slice would keep the whole file in memory.
                    ImageData::Embedded(Bytes::copy_from_slice(&bytes))
                }
            });
            Ok(first)
        })?;
        Ok(Self { all, first })
    }
}

fn resolve_image(uri: &str, data: &Data) -> ImageData {
    let warnings = &data.import.warnings;
    match buffers::resolve(uri, data.import) {
        Ok(Target::File(path)) => {
            if !path.is_file() {
                warnings.push(format!("the image {} is missing", path.display()));
            }
            ImageData::File(path)
        }
        Ok(Target::Inline(bytes)) => ImageData::Embedded(bytes),
        Err(problem) => {
            warnings.push(format!("an image is left empty: {problem}"));
            ImageData::Embedded(Bytes::new())
        }
    }
}

pub(super) fn read(
    from: &json::Material,
    root: &json::Root,
    images: &Images,
) -> (Material, Mappings) {
    // As plain JSON, every kind of texture reference and every extension is read in one way.
    let all = serde_json::to_value(json::Material { alpha_mode: Valid(Opaque), ..from.clone() });
    let all = all.unwrap_or_default();
    let extension = |name: &str| &all["extensions"][name];
    let mut mappings = Mappings::default();
    let mut texture = |info: &Value| {
        let texture = read_texture(root.textures.get(whole(&info["index"])?)?, root, images)?;
        Some(TextureRef { uv_set: mappings.add(read_mapping(info)), ..texture })
    };
    let glass = extension("KHR_materials_transmission");
    let pbr = &from.pbr_metallic_roughness;
    let glossy = extension("KHR_materials_pbrSpecularGlossiness");
    let strength = number(&extension("KHR_materials_emissive_strength")["emissiveStrength"], 1.0);
    let mut material = Material {
        name: from.name.clone(),
        base_color: Vec4::from(pbr.base_color_factor.0),
        base_color_texture: texture(&all["pbrMetallicRoughness"]["baseColorTexture"])
            .or_else(|| texture(&glossy["diffuseTexture"])),
        metallic: pbr.metallic_factor.0,
        roughness: pbr.roughness_factor.0,
        metallic_roughness_texture: texture(
            &all["pbrMetallicRoughness"]["metallicRoughnessTexture"],
        ),
        normal_texture: texture(&all["normalTexture"]),
        normal_scale: from.normal_texture.as_ref().map_or(1.0, |it| it.scale),
        emissive: Vec3::from(from.emissive_factor.0) * strength,
        emissive_texture: texture(&all["emissiveTexture"]),
        occlusion_texture: texture(&all["occlusionTexture"]),
        occlusion_strength: from.occlusion_texture.as_ref().map_or(1.0, |it| it.strength.0),
        transmission: number(&glass["transmissionFactor"], 0.0).clamp(0.0, 1.0),
        transmission_texture: texture(&glass["transmissionTexture"]),
        transmission_color: attenuation(extension("KHR_materials_volume")),
        alpha_mode: match from.alpha_mode {
            Valid(Mask) => AlphaMode::Mask(from.alpha_cutoff.unwrap_or_default().0),
            Valid(Blend) => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: from.double_sided,
        unlit: !extension("KHR_materials_unlit").is_null(),
        ..Material::default()
    };
    if glossy.is_object() {
        let diffuse = std::array::from_fn(|it| number(&glossy["diffuseFactor"][it], 1.0));
        material.base_color = Vec4::from_array(diffuse);
        material.metallic = 0.0;
        material.roughness = 1.0 - number(&glossy["glossinessFactor"], 1.0);
    }
    (material, mappings)
}

/// What light keeps when it crosses the volume once, at its full thickness.
fn attenuation(volume: &Value) -> Vec3 {
    let color = Vec3::from(std::array::from_fn(|it| number(&volume["attenuationColor"][it], 1.0)));
    let distance = number(&volume["attenuationDistance"], f32::INFINITY);
    // Much of a body is thinner than its thickest part, so it must not turn black as a whole.
    let crossings = (number(&volume["thicknessFactor"], 0.0) / distance).clamp(0.0, 2.0);
    color.clamp(Vec3::ZERO, Vec3::ONE).powf(if crossings.is_nan() { 0.0 } else { crossings })
}

fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |it| it as f32)
}

fn read_mapping(info: &Value) -> Mapping {
    let transform = &info["extensions"]["KHR_texture_transform"];
    let pair = |key, default| Vec2::from([0, 1].map(|it| number(&transform[key][it], default)));
    Mapping {
        set: whole(&transform["texCoord"]).or(whole(&info["texCoord"])).unwrap_or(0) as u32,
        // The angle is counter-clockwise with V pointing down.
        transform: Affine2::from_scale_angle_translation(
            pair("scale", 1.0),
            -number(&transform["rotation"], 0.0),
            pair("offset", 0.0),
        ),
    }
}

fn read_texture(texture: &json::Texture, root: &json::Root, images: &Images) -> Option<TextureRef> {
    let extensions = texture.extensions.iter().flat_map(|it| it.others.values());
    let others = extensions.filter_map(|it| whole(&it["source"]));
    let mut sources = [texture.source.value()].into_iter().chain(others);
    let sampler = texture.sampler.and_then(|it| root.get(it)).cloned().unwrap_or_default();
    let wrap = |mode: Checked<WrappingMode>| match mode {
        Valid(WrappingMode::ClampToEdge) => Wrap::Clamp,
        Valid(WrappingMode::MirroredRepeat) => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    Some(TextureRef {
        image: *sources.find_map(|it| images.first.get(it))?,
        wrap: [sampler.wrap_s, sampler.wrap_t].map(wrap),
        nearest: sampler.mag_filter == Some(Valid(MagFilter::Nearest)),
        uv_set: 0,
    })
}

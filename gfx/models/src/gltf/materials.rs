//! Materials, textures and images.

use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::json::material::AlphaMode::{Blend, Mask, Opaque};
use gltf::json::texture::{MagFilter, WrappingMode};
use gltf::json::validation::Checked::{self, Valid};
use gltf::json::{self, Value};
use kelson_runtime::Bytes;

use super::data::{Data, Target};
use crate::error::Parsed;
use crate::{AlphaMode, ImageData, Material, TextureRef, Wrap};

/// How a material finds its texture coordinates.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Mapping {
    pub(super) set: u32,
    pub(super) transform: Affine2,
}

pub(super) fn read_image(
    image: &json::Image,
    data: &Data,
    warnings: &mut Vec<String>,
) -> Parsed<ImageData> {
    if let Some(view) = image.buffer_view {
        return data.copy(view).map(ImageData::Embedded);
    }
    Ok(match data.resolve(image.uri.as_ref().ok_or("it has no URI and no buffer view")?) {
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
    })
}

pub(super) fn read(
    from: &json::Material,
    root: &json::Root,
    warnings: &mut Vec<String>,
) -> (Material, Mapping) {
    // As plain JSON, every kind of texture reference and every extension is read in one way.
    let all = serde_json::to_value(json::Material { alpha_mode: Valid(Opaque), ..from.clone() });
    let all = all.unwrap_or_default();
    let extension = |name: &str| &all["extensions"][name];
    let mut mappings = Vec::new();
    let mut texture = |info: &Value| {
        let texture = root.textures.get(usize::try_from(info["index"].as_u64()?).ok()?)?;
        mappings.push(read_mapping(info));
        read_texture(texture, root)
    };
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
        alpha_mode: match from.alpha_mode {
            Valid(Mask) => AlphaMode::Mask(from.alpha_cutoff.unwrap_or_default().0),
            Valid(Blend) => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: from.double_sided,
        unlit: !extension("KHR_materials_unlit").is_null(),
    };
    if glossy.is_object() {
        let diffuse = std::array::from_fn(|it| number(&glossy["diffuseFactor"][it], 1.0));
        material.base_color = Vec4::from_array(diffuse);
        material.metallic = 0.0;
        material.roughness = 1.0 - number(&glossy["glossinessFactor"], 1.0);
    }
    let mapping = mappings.first().copied().unwrap_or_default();
    if mappings.iter().any(|it| *it != mapping) {
        let name = from.name.as_deref().unwrap_or("without a name");
        warnings
            .push(format!("material {name}: all its textures get the coordinates of the first"));
    }
    (material, mapping)
}

fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |it| it as f32)
}

fn read_mapping(info: &Value) -> Mapping {
    let transform = &info["extensions"]["KHR_texture_transform"];
    let pair = |key, default| Vec2::from([0, 1].map(|it| number(&transform[key][it], default)));
    Mapping {
        set: transform["texCoord"].as_u64().or(info["texCoord"].as_u64()).unwrap_or(0) as u32,
        // The angle is counter-clockwise with V pointing down.
        transform: Affine2::from_scale_angle_translation(
            pair("scale", 1.0),
            -number(&transform["rotation"], 0.0),
            pair("offset", 0.0),
        ),
    }
}

fn read_texture(texture: &json::Texture, root: &json::Root) -> Option<TextureRef> {
    let extensions = texture.extensions.iter().flat_map(|it| it.others.values());
    let others = extensions.filter_map(|it| usize::try_from(it["source"].as_u64()?).ok());
    let mut sources = [texture.source.value()].into_iter().chain(others);
    let sampler = texture.sampler.and_then(|it| root.get(it)).cloned().unwrap_or_default();
    let wrap = |mode: Checked<WrappingMode>| match mode {
        Valid(WrappingMode::ClampToEdge) => Wrap::Clamp,
        Valid(WrappingMode::MirroredRepeat) => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    Some(TextureRef {
        image: sources.find(|&it| it < root.images.len())?,
        wrap: [sampler.wrap_s, sampler.wrap_t].map(wrap),
        nearest: sampler.mag_filter == Some(Valid(MagFilter::Nearest)),
    })
}

//! A model's materials and their textures, with stand-ins for those that have not arrived.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use kelson_decode::ColorSpace;
use kelson_gfx_core::TextureCache;
use kelson_gfx_core::textures::{LoadOptions, Texture};
use kelson_gfx_models::{AlphaMode, Material, Model, TextureRef, Wrap};
use kelson_rhi::vk;
use kelson_rhi::{Binding, Image, ImageDesc, Pass, Queue, Result, Sampler};
use kelson_runtime::Handle;

use crate::Step;

/// The push constants of `scene/material.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    base_color: [f32; 4],
    emissive: Vec3,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    opacity: f32,
    cutoff: f32,
    unlit: u32,
}

/// The textures of a material in the order of their bindings, and what each holds.
fn slots(material: &Material) -> [(Option<TextureRef>, ColorSpace); 5] {
    [
        (material.base_color_texture, ColorSpace::Srgb),
        (material.metallic_roughness_texture, ColorSpace::Linear),
        (material.normal_texture, ColorSpace::Linear),
        (material.occlusion_texture, ColorSpace::Linear),
        (material.emissive_texture, ColorSpace::Srgb),
    ]
}

pub(super) fn is_textured(material: &Material) -> bool {
    slots(material).iter().any(|(texture, _)| texture.is_some())
}

/// What the materials of all models share.
pub(super) struct Palette {
    textures: TextureCache,
    /// White changes nothing in any slot but that of normals.
    white: Image,
    samplers: HashMap<([Wrap; 2], bool), Sampler>,
}

impl Palette {
    pub(super) fn new(textures: &TextureCache) -> Result<Self> {
        let device = textures.gpu().device();
        let desc = ImageDesc::d2(vk::Format::R8G8B8A8_UNORM, [1, 1]);
        let white = device.create_image("white", &desc)?;
        let mut encoder = device.encoder(Queue::Graphics)?;
        encoder.write_image(&white, &[u8::MAX; 4])?;
        encoder.submit()?;
        let wraps = [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp];
        let mut samplers = HashMap::new();
        for wrap in wraps.into_iter().flat_map(|u| wraps.map(|v| [u, v])) {
            for (nearest, anisotropy) in [(false, 8.0), (true, 1.0)] {
                let desc = TextureRef { image: 0, wrap, nearest }.sampler().anisotropy(anisotropy);
                samplers.insert((wrap, nearest), device.create_sampler(&desc)?);
            }
        }
        Ok(Self { textures: textures.clone(), white, samplers })
    }

    /// Starts to load every texture that the model's materials name.
    pub(super) fn request(&self, model: &Model) -> Pictures {
        let mut pictures = HashMap::new();
        for (texture, space) in model.materials().iter().flat_map(slots) {
            let Some(texture) = texture else { continue };
            pictures.entry((texture.image, space)).or_insert_with(|| {
                let source = model.texture_source(texture);
                let handle = self.textures.load(source, LoadOptions::texture().color_space(space));
                Picture { handle, image: None, reported: false }
            });
        }
        Pictures(pictures)
    }

    fn can_sample(&self, image: &Image) -> bool {
        let features = self.textures.gpu().device().format_features(image.format());
        (image.kind(), image.layer_count()) == (vk::ImageType::TYPE_2D, 1)
            && features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR)
    }

    /// Gives the material to the pass's pipeline.
    pub(super) fn bind(
        &self,
        pass: &mut Pass<'_>,
        material: &Material,
        from: &Pictures,
    ) -> Result<()> {
        let maps = slots(material).map(|(texture, space)| {
            let TextureRef { image, wrap, nearest } = texture?;
            Some((&from.0[&(image, space)], &self.samplers[&(wrap, nearest)]))
        });
        let mut bindings = maps.map(|map| match map {
            Some((Picture { image: Some(image), .. }, sampler)) => Binding::texture(image, sampler),
            _ => Binding::texture(&self.white, &self.samplers[&([Wrap::Repeat; 2], true)]),
        });
        // Only the colour shows a placeholder. Other maps have no effect until they arrive.
        let [color, _, normal, _, emissive] = maps;
        let missing = color.filter(|(it, _)| it.image.is_none());
        let placeholder = missing
            .map(|(it, sampler)| (self.textures.image_or_placeholder(&it.handle), sampler))
            .filter(|(image, _)| self.can_sample(image));
        if let Some((image, sampler)) = &placeholder {
            bindings[0] = Binding::texture(image, sampler);
        }
        let has_normals = normal.is_some_and(|(it, _)| it.image.is_some());
        let emits = emissive.is_none_or(|(it, _)| it.image.is_some());
        pass.push(1, &bindings)?;
        pass.constants(&Constants {
            base_color: material.base_color.to_array(),
            emissive: if emits { material.emissive } else { Vec3::ZERO },
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: if has_normals { material.normal_scale } else { 0.0 },
            occlusion_strength: material.occlusion_strength,
            opacity: f32::from(material.alpha_mode != AlphaMode::Blend),
            cutoff: if let AlphaMode::Mask(cutoff) = material.alpha_mode { cutoff } else { 0.5 },
            unlit: material.unlit.into(),
        })
    }
}

/// The textures of one model, by image and colour space.
pub(super) struct Pictures(HashMap<(usize, ColorSpace), Picture>);

struct Picture {
    handle: Handle<Texture>,
    /// As of the last update.
    image: Option<Image>,
    reported: bool,
}

impl Pictures {
    /// Takes the images that have arrived or been reloaded, and logs each failure once.
    pub(super) fn poll(&mut self, model: &Model, palette: &Palette, step: &mut Step<'_>) {
        for picture in self.0.values_mut() {
            let loaded = picture.handle.try_get().map(Texture::image);
            if let Some(image) = loaded.filter(|image| !palette.can_sample(image)) {
                picture.handle =
                    Handle::failed(format!("{}: it is no plain 2D picture", image.name()));
            }
            picture.image = match step.poll(&picture.handle) {
                Some(Ok(texture)) => {
                    Some(texture.image()).filter(|image| palette.can_sample(image))
                }
                Some(Err(error)) if !std::mem::replace(&mut picture.reported, true) => {
                    log::error!("a texture of {} is not shown: {error}", model.path().display());
                    None
                }
                _ => None,
            };
        }
    }
}

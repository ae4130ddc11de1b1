//! A model's materials as a draw takes them, with whatever textures have arrived.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use kelson_gfx_core::{LoadOptions, Texture, TextureCache};
use kelson_rhi::{Image, Result, Sampler, vk};
use kelson_runtime::{Error, Handle};

use super::shading::{Features, Shading};
use crate::{AlphaMode, Model, TextureRef, Wrap};

const MAPS: usize = 5;
const BASE_COLOR: usize = 0;
const EMISSIVE: usize = 4;

/// The push constants of `model/material.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Constants {
    base_color: Vec4,
    emissive: Vec3,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    least_alpha: f32,
    cutoff: f32,
    unlit: u32,
    maps: u32,
    mirrored: u32,
}

/// What stands in for a colour texture that is pending or has failed. Other maps have no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// Nothing: the material's factor shows alone.
    LeftOut,
    /// The texture cache's placeholders.
    Placeholder,
}

/// The materials that a model shows, and the loads of their textures.
#[derive(Debug)]
pub struct Materials {
    pub(super) model: Arc<Model>,
    pub(super) features: HashSet<Features>,
    cache: TextureCache,
    missing: Missing,
    textures: Vec<Handle<Texture>>,
    /// For each material, its maps: an index into `textures`, and a sampler.
    maps: Vec<[Option<(usize, Sampler)>; MAPS]>,
    /// Fills the bindings of absent maps, which shaders do not read.
    filler: (Image, Sampler),
}

impl Materials {
    /// Starts to load the textures with `options`, each in the colour space that its use gives it.
    ///
    /// # Errors
    /// If the device cannot make a sampler.
    pub fn load(
        model: &Arc<Model>,
        shading: &Shading,
        (cache, options): (&TextureCache, LoadOptions),
        missing: Missing,
    ) -> Result<Self> {
        let meshes: HashSet<_> = model.parts().map(|it| (it.mesh, model.is_skinned(it))).collect();
        let mut features = HashSet::new();
        let mut shown = BTreeMap::new();
        for (mesh, skinned) in meshes {
            for primitive in &model.meshes()[mesh].primitives {
                let material = &model.materials()[primitive.material];
                features.insert(Features::new(material, skinned));
                shown.insert(primitive.material, material.maps());
            }
        }
        let mut textures = Vec::new();
        let mut indices = HashMap::new();
        let mut maps = vec![[const { None }; MAPS]; model.materials().len()];
        for (material, wanted) in shown {
            for (map, (texture, space)) in maps[material].iter_mut().zip(wanted) {
                let Some(texture) = texture else { continue };
                let index = *indices.entry((texture.image, space)).or_insert_with(|| {
                    let source = model.texture_source(texture);
                    textures.push(cache.load(source, options.color_space(space)));
                    textures.len() - 1
                });
                *map = Some((index, shading.sampler(texture)?));
            }
        }
        let filler = (
            cache.image_or_placeholder(&Handle::failed("there is no such map")),
            shading.sampler(TextureRef { image: 0, wrap: [Wrap::Repeat; 2], nearest: true })?,
        );
        let model = model.clone();
        Ok(Self { model, features, cache: cache.clone(), missing, textures, maps, filler })
    }

    /// The loads of its textures.
    pub fn textures(&self) -> &[Handle<Texture>] {
        &self.textures
    }

    /// Why each texture that cannot be shown is not, with its index in [`Self::textures`].
    pub fn failures(&self) -> impl Iterator<Item = (usize, Error)> {
        (0..self.textures.len()).filter_map(|index| Some((index, self.image(index)?.err()?)))
    }

    /// `None` while it loads.
    fn image(&self, index: usize) -> Option<Result<Image, Error>> {
        let loaded = self.textures[index].try_result()?;
        Some(loaded.and_then(|texture| self.plain(texture.image())))
    }

    fn plain(&self, image: Image) -> Result<Image, Error> {
        let features = self.cache.gpu().device().format_features(image.format());
        let is_plain = image.kind() == vk::ImageType::TYPE_2D
            && image.layer_count() == 1
            && features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR);
        match is_plain {
            true => Ok(image),
            false => Err(Error::new(format!("{}: it is no plain 2D picture", image.name()))),
        }
    }

    /// What a draw in this material binds and pushes now.
    pub(super) fn resolve(
        &self,
        index: usize,
        mirrored: bool,
    ) -> ([(Image, &Sampler); MAPS], Constants) {
        let found: [_; MAPS] = std::array::from_fn(|map| {
            let (texture, sampler) = self.maps[index][map].as_ref()?;
            let image = match self.image(*texture) {
                Some(Ok(image)) => image,
                _ if map != BASE_COLOR || self.missing == Missing::LeftOut => return None,
                Some(Err(_)) => self.filler.0.clone(),
                // It may have arrived meanwhile.
                None => {
                    self.plain(self.cache.image_or_placeholder(&self.textures[*texture])).ok()?
                }
            };
            Some((image, sampler))
        });
        let material = &self.model.materials()[index];
        // Without its map, the factor would light all of the surface.
        let emits = material.emissive_texture.is_none() || found[EMISSIVE].is_some();
        let (least_alpha, cutoff) = match material.alpha_mode {
            AlphaMode::Opaque => (1.0, 0.0),
            AlphaMode::Mask(cutoff) => (1.0, cutoff),
            // The cut-off is for its shadow.
            AlphaMode::Blend => (0.0, 0.5),
        };
        let constants = Constants {
            base_color: material.base_color,
            emissive: if emits { material.emissive } else { Vec3::ZERO },
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            least_alpha,
            cutoff,
            unlit: material.unlit.into(),
            maps: (0..MAPS).map(|map| u32::from(found[map].is_some()) << map).sum(),
            mirrored: mirrored.into(),
        };
        let filler = || (self.filler.0.clone(), &self.filler.1);
        (found.map(|map| map.unwrap_or_else(filler)), constants)
    }
}

//! A model's materials as a draw takes them, with whatever textures have arrived.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use kelson_gfx_core::textures::streaming::Streamer;
use kelson_gfx_core::{LoadOptions, Texture, TextureCache};
use kelson_rhi::{Image, Result, Sampler, vk};
use kelson_runtime::{Error, Handle};

use super::shading::Shading;
use super::streamed::Streamed;
use super::variant::Features;
use crate::gpu::Extras;
use crate::material::MAPS;
use crate::{AlphaMode, Geometry, GpuPrimitive, Model, TextureRef, Topology, Wrap};

const BASE_COLOR: usize = 0;
const EMISSIVE: usize = 4;

/// The push constants of `model/constants.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Constants {
    base_color: Vec4,
    emissive: Vec3,
    metallic: f32,
    transmission_color: Vec3,
    transmission: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    least_alpha: f32,
    cutoff: f32,
    unlit: u32,
    normal_may_be_height: u32,
    maps: u32,
    map_uv_sets: u32,
    mirrored: u32,
    normals: u32,
    pub(super) point_size: f32,
    extras: Extras,
    pub(super) shift: [f32; 2],
    absent_mips: u32,
    padding: u32,
}

/// Where the shader gets normals from, by the numbers of `model/constants.glsl`.
enum Normals {
    OfVertices,
    OfFaces,
    None,
}

impl Normals {
    fn of(geometry: &Geometry) -> Self {
        if geometry.normals.is_empty() {
            Self::None
        } else if geometry.faceted && !geometry.targets.is_empty() {
            Self::OfFaces
        } else {
            Self::OfVertices
        }
    }
}

/// What stands in for a colour texture that is pending or has failed. Other maps have no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// Nothing: the material's factor shows alone.
    LeftOut,
    /// The texture cache's placeholders.
    Placeholder,
}

/// How a model's textures reach the GPU.
#[derive(Clone, Debug)]
pub enum Textures {
    /// With all their mips.
    Whole(TextureCache),
    /// With those that [`DrawList::want_textures`](super::DrawList::want_textures) asks for.
    Streamed(Streamer),
}

impl Textures {
    /// The cache, or that of the streamer.
    pub fn cache(&self) -> &TextureCache {
        match self {
            Self::Whole(cache) => cache,
            Self::Streamed(streamer) => streamer.cache(),
        }
    }
}

/// The materials that a model shows, and the loads of their textures.
#[derive(Debug)]
pub struct Materials {
    pub(super) model: Arc<Model>,
    pub(super) features: HashSet<Features>,
    pub(super) has_extras: bool,
    cache: TextureCache,
    missing: Missing,
    textures: Vec<Handle<Texture>>,
    /// In place of `textures`.
    pub(super) streamed: Option<Streamed>,
    /// For each material, its maps: the index of a texture, and a sampler.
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
        (route, options): (&Textures, LoadOptions),
        missing: Missing,
    ) -> Result<Self> {
        let meshes: HashSet<_> = model.parts().map(|it| (it.mesh, model.is_skinned(it))).collect();
        let mut features = HashSet::new();
        let mut has_extras = false;
        let mut shown = BTreeMap::new();
        for (mesh, skinned) in meshes {
            for primitive in model.meshes()[mesh].all_primitives() {
                let material = &model.materials()[primitive.material];
                features.insert(Features::new(material, primitive, skinned));
                has_extras |= primitive.has_extras();
                shown.insert(primitive.material, material.maps());
            }
        }
        let cache = route.cache();
        let mut textures = Vec::new();
        let mut streamed = Vec::new();
        let mut uv_sets = vec![Vec::new(); model.materials().len()];
        let mut indices = HashMap::new();
        let mut maps = vec![[const { None }; MAPS]; model.materials().len()];
        for (material, wanted) in shown {
            for (map, (texture, space)) in maps[material].iter_mut().zip(wanted) {
                let Some(texture) = texture else { continue };
                let next = indices.len();
                let index = *indices.entry((texture.image, space)).or_insert_with(|| {
                    let source = model.texture_source(texture);
                    let options = model.texture_options(options).color_space(space);
                    match route {
                        Textures::Whole(cache) => textures.push(cache.load(source, options)),
                        Textures::Streamed(from) => streamed.push(from.load(source, options)),
                    }
                    next
                });
                *map = Some((index, shading.sampler(texture, 0.0)?));
                uv_sets[material].push((index, texture.uv_set));
            }
        }
        let streamed = match route {
            Textures::Whole(_) => None,
            Textures::Streamed(from) => Some(Streamed::new(from, model, streamed, uv_sets)),
        };
        let filler = (
            cache.image_or_placeholder(&Handle::failed("there is no such map")),
            shading.sampler(
                TextureRef { image: 0, wrap: [Wrap::Repeat; 2], nearest: true, uv_set: 0 },
                0.0,
            )?,
        );
        let model = model.clone();
        Ok(Self {
            model,
            features,
            has_extras,
            cache: cache.clone(),
            missing,
            textures,
            streamed,
            maps,
            filler,
        })
    }

    /// The work on a worker without which streamed textures are not asked for.
    pub fn measuring(&self) -> Option<&Handle<impl Send + Sync + 'static>> {
        self.streamed.as_ref().map(|streamed| &streamed.uses)
    }

    /// The loads of its whole textures.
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

    /// What a draw of this primitive binds and pushes now.
    pub(super) fn resolve(
        &self,
        shading: &Shading,
        (primitive, geometry): (&GpuPrimitive, &Geometry),
        mirrored: bool,
    ) -> ([(Image, Cow<'_, Sampler>); MAPS], Constants) {
        let index = primitive.material;
        let material = &self.model.materials()[index];
        let mut absent_mips = 0;
        let found: [_; MAPS] = std::array::from_fn(|map| {
            let (texture, sampler) = self.maps[index][map].as_ref()?;
            let has_stand_in = map == BASE_COLOR && self.missing == Missing::Placeholder;
            if let Some(streamed) = &self.streamed {
                let texture = &streamed.textures[*texture];
                let resident = texture.residency().and_then(|it| it.resident);
                absent_mips |= resident.map_or(15, |mip| mip.min(14)) << (4 * map);
                let (image, min_lod) =
                    (has_stand_in || resident.is_some()).then(|| texture.view())?;
                let used = material.maps()[map].0.filter(|_| min_lod > 0.0);
                // With no sampler to be had, the mip shows at once.
                let fading = used.and_then(|used| shading.sampler(used, min_lod).ok());
                return Some((image, fading.map_or(Cow::Borrowed(sampler), Cow::Owned)));
            }
            let image = match self.image(*texture) {
                Some(Ok(image)) => image,
                _ if !has_stand_in => return None,
                Some(Err(_)) => self.filler.0.clone(),
                // It may have arrived meanwhile.
                None => {
                    self.plain(self.cache.image_or_placeholder(&self.textures[*texture])).ok()?
                }
            };
            Some((image, Cow::Borrowed(sampler)))
        });
        // Without its map, the factor would light all of the surface.
        let emits = material.emissive_texture.is_none() || found[EMISSIVE].is_some();
        let (least_alpha, cutoff) = match material.alpha_mode {
            AlphaMode::Opaque => (1.0, 0.0),
            AlphaMode::Mask(cutoff) => (1.0, cutoff),
            // The cut-off is for its shadow.
            AlphaMode::Blend => (0.0, 0.5),
        };
        let is_triangles = geometry.topology == Topology::Triangles;
        let is_glass = is_triangles && !material.unlit;
        let uv_sets = material.maps().map(|(it, _)| it.map_or(0, |it| it.uv_set as u32));
        let constants = Constants {
            base_color: material.base_color,
            emissive: if emits { material.emissive } else { Vec3::ZERO },
            metallic: material.metallic,
            transmission_color: material.transmission_color,
            transmission: if is_glass { material.transmission } else { 0.0 },
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            least_alpha,
            cutoff,
            unlit: material.unlit.into(),
            maps: (0..MAPS).map(|map| u32::from(found[map].is_some()) << map).sum(),
            normal_may_be_height: material.normal_may_be_height.into(),
            map_uv_sets: (0..MAPS).map(|map| uv_sets[map] << (4 * map)).sum(),
            mirrored: (mirrored && is_triangles).into(),
            normals: Normals::of(geometry) as u32,
            extras: primitive.extras,
            absent_mips,
            ..Constants::zeroed()
        };
        let filler = || (self.filler.0.clone(), Cow::Borrowed(&self.filler.1));
        (found.map(|map| map.unwrap_or_else(filler)), constants)
    }
}

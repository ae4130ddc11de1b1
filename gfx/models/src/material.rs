//! Metallic-roughness materials.

use std::path::PathBuf;

use glam::{Affine2, Vec3, Vec4};
use kelson_decode::ColorSpace;
use kelson_runtime::Bytes;

/// How many textures a material can have.
pub(crate) const MAPS: usize = 7;

/// A surface in glTF's metallic-roughness model. Colours are linear, and multiply their textures.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// The name in the file.
    pub name: Option<String>,
    /// Colour and alpha.
    pub base_color: Vec4,
    /// Colour in sRGB, and alpha.
    pub base_color_texture: Option<TextureRef>,
    /// From 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// Perceptual roughness, from 0 to 1.
    pub roughness: f32,
    /// Linear data: roughness in green and metalness in blue.
    pub metallic_roughness_texture: Option<TextureRef>,
    /// Linear data: a normal in tangent space.
    pub normal_texture: Option<TextureRef>,
    /// Whether that texture may hold heights instead, as an OBJ's `bump` may. Its mean colour tells.
    pub normal_may_be_height: bool,
    /// Scales the X and Y of the normal texture.
    pub normal_scale: f32,
    /// Linear data: ambient occlusion in red.
    pub occlusion_texture: Option<TextureRef>,
    /// How much of the occlusion applies, from 0 to 1.
    pub occlusion_strength: f32,
    /// Emitted light, which may exceed 1.
    pub emissive: Vec3,
    /// Emitted colour in sRGB.
    pub emissive_texture: Option<TextureRef>,
    /// The share of light that passes through the surface, as through glass, from 0 to 1.
    pub transmission: f32,
    /// Linear data: transmission in red.
    pub transmission_texture: Option<TextureRef>,
    /// What that light keeps on its way through the body, besides the base colour.
    pub transmission_color: Vec3,
    /// Linear data that multiplies alpha: its own alpha if it has any, and else its brightness.
    pub alpha_texture: Option<TextureRef>,
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether the base colour is shown without lighting.
    pub unlit: bool,
}

impl Material {
    /// Its textures and the colour space of each: base colour, metalness and roughness, normals,
    /// occlusion, emission, transmission, alpha. Shaders bind them in this order.
    pub fn maps(&self) -> [(Option<TextureRef>, ColorSpace); MAPS] {
        [
            (self.base_color_texture, ColorSpace::Srgb),
            (self.metallic_roughness_texture, ColorSpace::Linear),
            (self.normal_texture, ColorSpace::Linear),
            (self.occlusion_texture, ColorSpace::Linear),
            (self.emissive_texture, ColorSpace::Srgb),
            (self.transmission_texture, ColorSpace::Linear),
            (self.alpha_texture, ColorSpace::Linear),
        ]
    }
}

impl Default for Material {
    /// Matte light grey.
    fn default() -> Self {
        Self {
            name: None,
            base_color: Vec4::new(0.8, 0.8, 0.8, 1.0),
            base_color_texture: None,
            metallic: 0.0,
            roughness: 0.8,
            metallic_roughness_texture: None,
            normal_texture: None,
            normal_may_be_height: false,
            normal_scale: 1.0,
            occlusion_texture: None,
            occlusion_strength: 1.0,
            emissive: Vec3::ZERO,
            emissive_texture: None,
            transmission: 0.0,
            transmission_texture: None,
            transmission_color: Vec3::ONE,
            alpha_texture: None,
            alpha_mode: AlphaMode::Opaque,
            double_sided: true,
            unlit: false,
        }
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// The surface is absent where alpha is below this value.
    Mask(f32),
    /// The surface is blended over what is behind it.
    Blend,
}

/// An image, and how a material samples it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureRef {
    /// An index into [`Model::images`](super::Model::images).
    pub image: usize,
    /// What lies beyond the edge, in U and in V.
    pub wrap: [Wrap; 2],
    /// Whether texels are magnified as squares, without filtering.
    pub nearest: bool,
    /// Which coordinates it takes, by [`Geometry::uv_set`](super::Geometry::uv_set). The material's
    /// first texture takes set 0.
    pub uv_set: usize,
}

/// How a texture's coordinates come from those in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Mapping {
    /// The number of the file's set.
    pub(crate) set: u32,
    pub(crate) transform: Affine2,
}

/// The distinct mappings of a material's textures. Each becomes a set of its primitives' coordinates.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mappings(Vec<Mapping>);

impl Mappings {
    /// The [`TextureRef::uv_set`] for a texture with this mapping.
    pub(crate) fn add(&mut self, mapping: Mapping) -> usize {
        self.0.iter().position(|it| *it == mapping).unwrap_or_else(|| {
            self.0.push(mapping);
            self.0.len() - 1
        })
    }

    /// A material without textures keeps the file's first set as it is.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Mapping> {
        self.0.iter().copied().chain(self.0.is_empty().then(Mapping::default))
    }
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The texture again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The edge's colour.
    Clamp,
}

/// Where an encoded picture is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageData {
    /// In a file, which has not been opened and may be missing.
    File(PathBuf),
    /// In the model's own file.
    Embedded(Bytes),
}

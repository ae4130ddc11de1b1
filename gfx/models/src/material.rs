//! Metallic-roughness materials.

use std::path::PathBuf;

use glam::{Vec3, Vec4};
use kelson_decode::ColorSpace;
use kelson_runtime::Bytes;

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
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether the base colour is shown without lighting.
    pub unlit: bool,
}

impl Material {
    /// Its textures and the colour space of each: base colour, metalness and roughness, normals,
    /// occlusion, emission. Shaders bind them in this order.
    #[doc(hidden)]
    pub fn maps(&self) -> [(Option<TextureRef>, ColorSpace); 5] {
        [
            (self.base_color_texture, ColorSpace::Srgb),
            (self.metallic_roughness_texture, ColorSpace::Linear),
            (self.normal_texture, ColorSpace::Linear),
            (self.occlusion_texture, ColorSpace::Linear),
            (self.emissive_texture, ColorSpace::Srgb),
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
            normal_scale: 1.0,
            occlusion_texture: None,
            occlusion_strength: 1.0,
            emissive: Vec3::ZERO,
            emissive_texture: None,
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

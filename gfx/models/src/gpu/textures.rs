//! A material's textures as the texture cache and the device want them.

use kelson_gfx_core::TextureSource;
use kelson_rhi::SamplerDesc;
use kelson_rhi::vk::SamplerAddressMode as Address;

use crate::{ImageData, Model, TextureRef, Wrap};

impl Model {
    /// What to ask a [`TextureCache`](kelson_gfx_core::TextureCache) for.
    ///
    /// # Panics
    /// If `texture` belongs to a model with more images.
    pub(crate) fn texture_source(&self, texture: TextureRef) -> TextureSource<'_> {
        match &self.images[texture.image] {
            ImageData::File(path) => path.into(),
            ImageData::Embedded(bytes) => {
                let name = format!("image {} of {}", texture.image, self.path.display());
                TextureSource::bytes(name, bytes.clone())
            }
        }
    }
}

impl TextureRef {
    /// The sampler that the material asks for.
    pub fn sampler(self) -> SamplerDesc {
        let [u, v] = self.wrap.map(|wrap| match wrap {
            Wrap::Repeat => Address::REPEAT,
            Wrap::Mirror => Address::MIRRORED_REPEAT,
            Wrap::Clamp => Address::CLAMP_TO_EDGE,
        });
        if self.nearest { SamplerDesc::NEAREST } else { SamplerDesc::LINEAR }.address([u, v, u])
    }
}

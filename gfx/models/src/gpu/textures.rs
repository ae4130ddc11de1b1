//! A material's textures as the texture cache and the device want them.

use kelson_gfx_core::{LoadOptions, TextureSource};
use kelson_rhi::SamplerDesc;
use kelson_rhi::vk::SamplerAddressMode as Address;

use crate::{ImageData, Model, TextureRef, Wrap};

impl Model {
    /// What to ask a [`TextureCache`](kelson_gfx_core::TextureCache) for.
    ///
    /// # Panics
    /// If `texture` belongs to a model with more images.
    pub fn texture_source(&self, texture: TextureRef) -> TextureSource<'_> {
        match &self.images[texture.image] {
            ImageData::File(path) => path.into(),
            ImageData::Embedded(bytes) => {
                let name = format!("image {} of {}", texture.image, self.path.display());
                TextureSource::bytes(name, bytes.clone())
            }
        }
    }

    /// `options` as the model's format wants them: glTF ignores what a picture says about its
    /// colours and its orientation.
    pub fn texture_options(&self, options: LoadOptions) -> LoadOptions {
        if self.pictures_have_metadata { options } else { options.ignore_metadata() }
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

//! The textures that egui makes and frees itself, such as the font atlas.

use std::collections::{HashMap, hash_map::Entry};

use egui::{
    ImageData, TextureFilter, TextureId, TextureOptions, TextureWrapMode, epaint::ImageDelta,
};
use kelson_rhi::{Device, Encoder, Image, ImageDesc, Queue, Result, Sampler, SamplerDesc, vk};

use super::Fill;

#[derive(Default)]
pub(super) struct Managed {
    textures: HashMap<TextureId, (Image, Sampler)>,
    samplers: HashMap<TextureOptions, Sampler>,
}

impl Managed {
    /// Applies every change that it can, and returns the first error. The changes get a submission
    /// of their own because egui sends each only once, and a frame may be dropped.
    pub(super) fn update(
        &mut self,
        device: &Device,
        changes: impl IntoIterator<Item = (TextureId, impl IntoIterator<Item = ImageDelta>)>,
    ) -> Result<()> {
        let mut changes = changes.into_iter().peekable();
        if changes.peek().is_none() {
            return Ok(());
        }
        let mut cmd = device.encoder(Queue::Graphics)?;
        let mut result = Ok(());
        for (id, deltas) in changes {
            for delta in deltas {
                result = result.and(self.apply(&mut cmd, id, &delta));
            }
        }
        cmd.submit()?;
        result
    }

    fn apply(&mut self, cmd: &mut Encoder, id: TextureId, delta: &ImageDelta) -> Result<()> {
        let ImageData::Color(pixels) = &delta.image;
        let [width, height] = pixels.size.map(|side| side as u32);
        if width == 0 || height == 0 {
            if delta.is_whole() {
                self.free(id);
            }
            return Ok(());
        }
        if delta.is_whole() {
            // Filtered as stored, in sRGB space, as egui expects.
            let desc = ImageDesc::d2(vk::Format::R8G8B8A8_UNORM, [width, height]);
            let desc = if delta.options.mipmap_mode.is_some() { desc.all_mips() } else { desc };
            let name = if id == TextureId::default() { "egui fonts" } else { "egui texture" };
            let sampler = self.sampler(cmd.device(), delta.options)?;
            self.textures.insert(id, (cmd.device().create_image(name, &desc)?, sampler));
        }
        let Some((image, _)) = self.textures.get(&id) else { return Ok(()) };
        let [x, y] = delta.pos.unwrap_or_default().map(|side| side as u32);
        cmd.write_image(image.mip(0).region([x, y, 0], [width, height, 1]), pixels.as_raw())?;
        if image.mip_count() > 1 {
            cmd.generate_mips([image])?;
        }
        Ok(())
    }

    fn sampler(&mut self, device: &Device, options: TextureOptions) -> Result<Sampler> {
        let place = match self.samplers.entry(options) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(place) => place,
        };
        let linear = |filter| filter == TextureFilter::Linear;
        let address = match options.wrap_mode {
            TextureWrapMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            TextureWrapMode::Repeat => vk::SamplerAddressMode::REPEAT,
            TextureWrapMode::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
        };
        let desc = SamplerDesc::LINEAR
            .linear(linear(options.magnification), linear(options.minification))
            .linear_mips(options.mipmap_mode.is_some_and(linear))
            .address([address; 3]);
        Ok(place.insert(device.create_sampler(&desc)?).clone())
    }

    pub(super) fn get(&self, id: TextureId) -> Option<Fill> {
        self.textures.get(&id).cloned().map(|(image, sampler)| Fill::Managed(image, sampler))
    }

    pub(super) fn free(&mut self, id: TextureId) {
        self.textures.remove(&id);
    }
}

//! The one mesh pass, as thumbnails, `ModelRenderer` and the scene show it.

mod agreement;
mod crowds;
mod extensions;
mod field;
mod squares;

use std::path::Path;
use std::sync::Arc;

use kelson_gfx::model::{Model, ModelRenderer};
use kelson_gfx::previews::Previews;
use kelson_gfx::scene::{ModelInstance, Scene, Sun};
use kelson_gfx::{Camera, DepthOrder, Gpu, TextureCache, glam::Vec3};
use kelson_rhi::vk::{self, ImageUsageFlags as Usage};
use kelson_rhi::{Attachment, Encoder, Image, ImageDesc, PassDesc, Queue};
use kelson_tests::{Outcome, Picture, Rig};

const SIDE: u32 = 192;
const SRGB: vk::Format = vk::Format::R8G8B8A8_SRGB;

/// Takes a picture of a model in each of the three ways.
struct Renderers {
    gpu: Gpu,
    textures: TextureCache,
    previews: Previews,
}

impl Renderers {
    fn new(rig: &Rig) -> Outcome<Self> {
        let gpu = Gpu::builder().device(rig.builder()).workers(2).build()?;
        let textures = TextureCache::new(&gpu)?;
        Ok(Self { previews: Previews::new(&textures), gpu, textures })
    }

    fn thumbnail(&self, path: &Path) -> Outcome<Picture> {
        let thumbnail = self.previews.thumbnail(path, SIDE).ok_or("it has no preview")?;
        let image = thumbnail.wait()?.image();
        read(self.gpu.device().encoder(Queue::Graphics)?, &image)
    }

    fn viewer(&self, path: &Path, camera: &Camera, format: vk::Format) -> Outcome<Picture> {
        let color = self.target(format, Usage::COLOR_ATTACHMENT)?;
        let depth = self.target(vk::Format::D32_SFLOAT, Usage::DEPTH_STENCIL_ATTACHMENT)?;
        let far = f32::from(camera.depth_order == DepthOrder::Normal);
        let desc = PassDesc::new("model")
            .color(Attachment::clear(&color, [0.0_f32; 4]))
            .depth(Attachment::clear(&depth, far));
        let model = Arc::new(Model::load(path)?);
        let mut renderer = ModelRenderer::new(&self.textures, model.clone())?;
        assert!(renderer.wait(desc.targets(), camera.depth_order)?.is_empty());
        let mut encoder = self.gpu.device().encoder(Queue::Graphics)?;
        renderer.prepare(&mut encoder, &model.rest_pose())?;
        encoder.render(&desc, |pass| renderer.draw(pass, camera))?;
        read(encoder, &color)
    }

    fn scene(&self, path: &Path, camera: &Camera) -> Outcome<Picture> {
        let mut scene = Scene::new(&self.textures)?;
        let sun = Sun::default().with_direction(Vec3::new(0.4, 0.5, 1.0)).with_intensity(1.5);
        scene.world.spawn((sun.with_shadow_distance(0.0),));
        scene.world.spawn((ModelInstance::from(Arc::new(Model::load(path)?)),));
        self.shoot(&mut scene, camera)
    }

    fn shoot(&self, scene: &mut Scene, camera: &Camera) -> Outcome<Picture> {
        scene.finish_loading(SRGB)?;
        let color = self.target(SRGB, Usage::COLOR_ATTACHMENT)?;
        let mut encoder = self.gpu.device().encoder(Queue::Graphics)?;
        scene.render(&mut encoder, &color, camera)?;
        read(encoder, &color)
    }

    fn target(&self, format: vk::Format, usage: Usage) -> Outcome<Image> {
        let desc = ImageDesc::d2(format, [SIDE; 2]).usage(usage | Usage::TRANSFER_SRC);
        Ok(self.gpu.device().create_image("target", &desc)?)
    }
}

fn read(mut encoder: Encoder, image: &Image) -> Outcome<Picture> {
    let pixels = encoder.read_image(image.mip(0))?;
    encoder.submit()?;
    Ok(Picture { size: image.size(), pixels: pixels.wait()? })
}

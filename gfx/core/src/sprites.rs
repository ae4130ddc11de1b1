//! Images drawn as rectangles.
//!
//! ```no_run
//! use kelson_gfx::sprites::{Sprite, SpriteRenderer};
//! use kelson_gfx::{Gpu, Rect, rhi};
//! # fn f(gpu: &Gpu, pass: &mut rhi::Pass, image: &rhi::Image) -> rhi::Result<()> {
//! let sprites = SpriteRenderer::new(gpu)?;
//! let cell = Rect::new([16.0, 16.0], [128.0, 128.0]);
//! sprites.draw(pass, Sprite::new(image, cell.fit(image.size())))
//! # }
//! ```

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2};
use kelson_rhi::{Binding, Blend, Image, Pass, Result, Sampler, SamplerDesc, Targets, vk};
use kelson_runtime::Handle;

use crate::pipelines::PipelineVariants;
use crate::shaders::{SPRITE_FRAG, SPRITE_VERT};
use crate::{Color, Gpu, Rect, SetCache, painting};

/// An image with straight alpha, and where and how to draw it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Sprite<'a> {
    image: &'a Image,
    rect: Rect,
    region: Rect,
    layer: u32,
    tint: Color,
    nearest: bool,
    checkerboard: bool,
}

impl<'a> Sprite<'a> {
    /// All of a 2D image, in a rectangle of pixels from the pass's top left corner.
    pub fn new(image: &'a Image, rect: Rect) -> Self {
        let region = Rect::new(Vec2::ZERO, Vec2::ONE);
        let tint = Color::WHITE;
        Self { image, rect, region, layer: 0, tint, nearest: false, checkerboard: false }
    }

    /// Only this part of the image, in coordinates from 0 to 1. A negative size mirrors it.
    pub fn region(self, region: Rect) -> Self {
        Self { region, ..self }
    }

    /// This layer of an array or face of a cube, in place of the first.
    pub fn layer(self, layer: u32) -> Self {
        Self { layer, ..self }
    }

    /// Multiplies it by a colour and an opacity.
    pub fn tint(self, tint: impl Into<Color>) -> Self {
        Self { tint: tint.into(), ..self }
    }

    /// Shows texels as sharp squares.
    pub fn nearest(self) -> Self {
        Self { nearest: true, ..self }
    }

    /// Shows a dark checkerboard where the image is transparent.
    pub fn checkerboard(self) -> Self {
        Self { checkerboard: true, ..self }
    }

    /// An image without mips needs several samples in each pixel to shrink without flicker.
    fn taps(&self) -> u32 {
        if self.nearest || self.image.mip_count() > 1 {
            return 1;
        }
        let texels = UVec2::from(self.image.size()).as_vec2() * self.region.size;
        ((texels / self.rect.size).abs().max_element().ceil() as u32).clamp(1, 4)
    }
}

/// The push constants of `sprite/sprite.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    corners: [Vec2; 2],
    region: [Vec2; 2],
    tint: [f32; 4],
    taps: u32,
    flags: u32,
}

const ENCODE_SRGB: u32 = 1;
const CHECKERBOARD: u32 = 2;

/// Draws [`Sprite`]s into any pass that has one colour attachment, from any number of threads.
#[derive(Debug)]
pub struct SpriteRenderer {
    pipelines: PipelineVariants,
    linear: Sampler,
    nearest: Sampler,
    /// By the image, its layer, and whether the sampler is the nearest.
    sets: SetCache<(u64, u32, bool)>,
}

impl SpriteRenderer {
    /// A renderer whose pipelines are built on workers when they are first needed.
    ///
    /// # Errors
    /// If the device is out of memory.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let pipelines = PipelineVariants::new(gpu, "sprites", (SPRITE_VERT, SPRITE_FRAG), |desc| {
            let strip = vk::PrimitiveTopology::TRIANGLE_STRIP;
            desc.topology(strip).blend(Blend::PREMULTIPLIED)
        });
        let linear = gpu.device().create_sampler(&SamplerDesc::LINEAR)?;
        let nearest = gpu.device().create_sampler(&SamplerDesc::NEAREST)?;
        Ok(Self { pipelines, linear, nearest, sets: SetCache::new(gpu.device()) })
    }

    /// Starts to build the pipeline for such passes. Wait for it before a picture that must be
    /// complete.
    pub fn warm_up(&self, targets: Targets) -> Handle<()> {
        self.pipelines.get(targets).handle().map(|_| ())
    }

    /// Blends a sprite over what is there, or does nothing while its [pipeline](Self::warm_up) is
    /// being built. It sets the viewport to the whole pass, and obeys the scissor.
    ///
    /// sRGB and float attachments get linear light, and `UNORM` ones get sRGB values.
    ///
    /// # Errors
    /// If the image is not 2D, lacks that layer, cannot be sampled, or is one of the attachments.
    pub fn draw(&self, pass: &mut Pass<'_>, sprite: Sprite<'_>) -> Result<()> {
        let targets = pass.targets();
        let Some(pipeline) = self.pipelines.get(targets).try_get() else { return Ok(()) };
        let size = UVec2::from(pass.size()).as_vec2();
        let linear = targets.color_formats().first().is_some_and(|&f| painting::is_linear(f));
        let flag = |set: bool, flag: u32| if set { flag } else { 0 };
        let sampler = if sprite.nearest { &self.nearest } else { &self.linear };

        pass.viewport([0.0; 2], size.into())?;
        pass.pipeline(&pipeline)?;
        let texture = Binding::texture(sprite.image.layer(sprite.layer), sampler);
        let key = (sprite.image.id(), sprite.layer, sprite.nearest);
        self.sets.bind(pass, (&pipeline, 0), key, &[texture])?;
        pass.constants(&Constants {
            corners: [sprite.rect.min, sprite.rect.max()].map(|at| at / size * 2.0 - 1.0),
            region: [sprite.region.min, sprite.region.max()],
            tint: sprite.tint.to_linear(),
            taps: sprite.taps(),
            flags: flag(!linear, ENCODE_SRGB) | flag(sprite.checkerboard, CHECKERBOARD),
        })?;
        pass.draw(painting::QUAD, 0..1)
    }
}

//! The render thread: a grid of textures, with the users' debug lines over it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use kelson_gfx::Rect;
use kelson_gfx::debug::{DebugRenderer, DebugView};
use kelson_gfx::rhi::{self, Attachment, Frames, Image, ImageDesc, PassDesc, Targets, vk};
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_tests::Outcome;

use super::{World, unless_out_of_memory};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;

pub(super) struct Screen {
    frames: Frames,
    target: Image,
    sprites: SpriteRenderer,
    overlay: DebugRenderer,
}

impl Screen {
    pub(super) fn new(world: &World) -> Outcome<Self> {
        let gpu = world.cache.gpu();
        let device = world.cache.gpu().device();
        let desc = ImageDesc::d2(FORMAT, [128; 2]).usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let sprites = SpriteRenderer::new(gpu)?;
        sprites.warm_up(Targets::new(&[FORMAT])).wait()?;
        Ok(Self {
            frames: Frames::new(device, 2),
            target: device.create_image("screen", &desc)?,
            sprites,
            overlay: DebugRenderer::new(device, &world.debug),
        })
    }

    /// A frame that runs out of memory is dropped, wherever it has got to.
    pub(super) fn render(&mut self, world: &World) -> Outcome {
        let rendered = unless_out_of_memory(self.frame(world))?.is_some();
        world.counts.frames.fetch_add(rendered.into(), Relaxed);
        Ok(())
    }

    fn frame(&mut self, world: &World) -> rhi::Result<()> {
        let mut frame = self.frames.begin()?;
        world.streams.streamer.update(Duration::from_millis(16))?;
        self.overlay.prepare(Duration::from_millis(16))?;
        let desc = PassDesc::new("soak").color(Attachment::clear(&self.target, [0.0; 4]));
        frame.render(&desc, |pass| {
            for (index, cell) in (0_u8..).zip(&world.cells) {
                let whole = cell.lock().clone().map(|it| world.cache.image_or_placeholder(&it));
                let streamed = &world.streams.cells[usize::from(index)];
                let streamed = streamed.lock().as_ref().map(|(slot, _)| slot.texture().view().0);
                let corner = [index % 4, index / 4].map(|n| f32::from(n) * 32.0);
                for image in whole.iter().chain(&streamed) {
                    self.sprites.draw(pass, Sprite::new(image, Rect::new(corner, [32.0; 2])))?;
                }
            }
            self.overlay.draw(pass, DebugView::default())
        })?;
        frame.end().map(drop)
    }
}

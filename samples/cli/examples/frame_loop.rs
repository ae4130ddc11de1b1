//! Shows pictures as they arrive, from a frame loop that never waits for a load.
//!
//! `cargo run --example frame_loop -- photos/*.jpg`

use kelson_gfx::runtime::NonBlocking;
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::viewer::Viewer;
use kelson_gfx::{Color, Gpu, Rect, TextureCache};

const CELL: u32 = 140;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::builder().build()?;
    let textures = TextureCache::builder(&gpu).watch(true).build()?;
    let sprites = SpriteRenderer::new(&gpu)?;

    // Each request returns at once. Workers decode, and the upload queue copies.
    let paths = std::env::args_os().skip(1);
    let thumbnails: Vec<_> = paths.map(|path| textures.thumbnail(&path, 128)).collect();

    // The proof: from here on, a wait for any handle would panic.
    let _guard = NonBlocking::with(|site| panic!("the frame loop blocked at {site}"));

    Viewer::new(gpu.device(), "Thumbnails").show(|frame| {
        frame.render(Color::hex(0x12141a), |pass, _| {
            let columns = (pass.size()[0] / CELL).max(1);
            for (index, thumbnail) in (0..).zip(&thumbnails) {
                let corner = [index % columns, index / columns].map(|n| (n * CELL + 12) as f32);
                // The picture if its upload has finished, and a placeholder until then.
                let image = textures.image_or_placeholder(thumbnail);
                let rect = Rect::new(corner, [128.0; 2]).fit(image.size());
                sprites.draw(pass, Sprite::new(&image, rect))?;
            }
            Ok(())
        })?;
        Ok(())
    })?;
    Ok(())
}

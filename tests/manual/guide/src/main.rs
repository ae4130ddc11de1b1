mod cube;
mod gallery;
mod swarm;

use std::{env, fs};

use kelson_gfx::debug::{DebugRenderer, Depth, Drawer};
use kelson_gfx::glam::{Vec2, Vec3, Vec4};
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Color, Gpu, Orbit, TextureCache};
use kelson_gfx::{rhi::Source, runtime::BoxError, streaming::Streamer, text::Anchor};

use crate::{cube::Cube, gallery::Gallery, swarm::Swarm};

fn main() -> Result<(), BoxError> {
    env_logger::init();
    let folder = env::args_os().nth(1).ok_or("name a folder of pictures")?;
    let mut pictures = Vec::from_iter(fs::read_dir(folder)?.flatten().map(|entry| entry.path()));
    pictures.sort();

    let gpu = Gpu::builder().build()?;
    let textures = TextureCache::new(&gpu)?;
    let cube = Cube::new(&textures, pictures.first().ok_or("the folder is empty")?)?;
    let swarm = Swarm::new(&gpu)?;
    let streamer = Streamer::new(&textures, 32 << 20);
    let gallery = Gallery::new(&streamer, &pictures)?;
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::with_gpu(&gpu, &debug);

    let draw = |frame: &mut ViewerFrame| {
        let places = swarm.step(frame.index, frame.time.as_secs_f32())?;
        streamer.update(frame.elapsed)?;

        debug.grid(Vec3::NEG_Y, Vec3::Y, 10, 1.0).color(Color::hex(0x607080)).depth(Depth::Tested);
        debug.aabb(Vec3::splat(-1.1), Vec3::splat(1.1)).color(Color::YELLOW).depth(Depth::Dimmed);
        let label = format!("{} KiB of streamed mips", streamer.stats().used >> 10);
        debug.screen().text(Vec2::splat(12.0), label).anchor(Anchor::TOP_LEFT);
        overlay.prepare(frame.elapsed)?;

        frame.render(Color::hex(0x203040), |pass, camera| {
            cube.draw(pass, camera, Source::value(&Vec4::W), 1)?;
            if let Some(places) = places {
                cube.draw(pass, camera, places.into(), Swarm::COUNT)?;
            }
            gallery.draw(pass, camera)?;
            overlay.draw(pass, camera)
        })?;
        Ok(())
    };

    let orbit = Orbit::new(Vec3::ZERO, 10.0).with_angles(0.3, 0.3);
    let viewer = Viewer::new(gpu.device(), "Guide").orbit(orbit);
    match env::args_os().nth(2) {
        None => viewer.show(draw)?,
        Some(out) => viewer.save_settled(out, draw, || {
            gpu.pipelines_ready().wait()?;
            cube.texture.wait()?;
            Ok(streamer.settle()?)
        })?,
    }
    Ok(())
}

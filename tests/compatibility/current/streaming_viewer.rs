//! A wall of a folder's pictures, of which only the mips that are seen take memory.
//!
//! `streaming-viewer FOLDER BUDGET_KIB [PICTURE.png]`. In the window, `+` and `-` change the budget.

use std::{env, fs, path::PathBuf};

use kelson_gfx::debug::{DebugRenderer, Drawer};
use kelson_gfx::glam::{Vec2, Vec3, Vec4, vec2};
use kelson_gfx::pipelines::{PipelineVariants, ShaderSource};
use kelson_gfx::rhi::{Binding, SamplerDesc, vk};
use kelson_gfx::streaming::{StreamedSlot, Streamer};
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Color, Gpu, Orbit, TextureCache};
use kelson_gfx::{runtime::BoxError, shaders::include_spirv, text::Anchor};

const USAGE: &str = "usage: streaming-viewer FOLDER BUDGET_KIB [PICTURE.png]";

/// The centre and the size of each picture, in a square grid whose cells have a side of 1.
fn lay_out(slots: &[StreamedSlot], columns: usize) -> Vec<Vec4> {
    let places = slots.iter().enumerate().map(|(number, slot)| {
        let cell = vec2((number % columns) as f32, (number / columns) as f32);
        let center = (cell - (columns - 1) as f32 / 2.0) * vec2(1.0, -1.0);
        // The size is known once the file has been read.
        let size = slot.texture().residency().map_or([1, 1], |it| it.size);
        let size = Vec2::from(size.map(|side| side as f32));
        Vec4::from((center, 0.9 * size / size.max_element()))
    });
    places.collect()
}

fn main() -> Result<(), BoxError> {
    let mut arguments = env::args_os().skip(1);
    let folder = arguments.next().ok_or(USAGE)?;
    let mut budget = arguments.next().ok_or(USAGE)?.to_string_lossy().parse::<u64>()? << 10;
    let out = arguments.next();
    let mut files: Vec<PathBuf> = fs::read_dir(folder)?.flatten().map(|it| it.path()).collect();
    files.sort();
    if files.is_empty() {
        return Err("the folder is empty".into());
    }

    let gpu = Gpu::builder().build()?;
    let device = gpu.device();
    let streamer = Streamer::new(&TextureCache::builder(&gpu).watch(true).build()?, budget);
    let _report = streamer.on_progress(|event| {
        if let Some(error) = event.error {
            eprintln!("{error}");
        }
    });
    let sampler = device.create_sampler(&SamplerDesc::LINEAR.anisotropy(8.0))?;
    let table = device.create_texture_table()?;
    let streamed = streamer.table(&table)?;
    let slots = files.iter().map(|file| streamed.insert(&streamer.texture(file), &sampler));
    let slots = slots.collect::<Result<Vec<_>, _>>()?;
    let indices = Vec::from_iter(slots.iter().map(StreamedSlot::index));
    let columns = (slots.len() - 1).isqrt() + 1;

    // SAFETY: both shaders are valid, and `indices` has only those of `slots`, which outlive them.
    let shader = |name, spirv| unsafe { ShaderSource::from_spirv(name, spirv) };
    let vertex = shader("wall.vert", include_spirv!("shaders/wall.vert.spv"));
    let fragment = shader("wall.frag", include_spirv!("shaders/wall.frag.spv"));
    let pipelines = PipelineVariants::new(&gpu, "wall", (vertex, fragment), |desc| {
        desc.topology(vk::PrimitiveTopology::TRIANGLE_STRIP)
    });
    let debug = Drawer::new();
    let mut overlay = DebugRenderer::with_gpu(&gpu, &debug);

    let draw = |frame: &mut ViewerFrame<'_>| {
        for key in frame.typed.chars() {
            match key {
                '+' => budget = budget.saturating_mul(2).max(1 << 10),
                '-' => budget /= 2,
                _ => continue,
            }
            streamer.set_budget(budget);
        }
        streamer.update(frame.elapsed)?;
        let stats = streamer.stats();
        let [used, full] = [stats.used >> 10, stats.full_bytes >> 10];
        let caption = format!("{used} KiB\nof {full}");
        debug.screen().text(Vec2::splat(8.0), caption).anchor(Anchor::TOP_LEFT);
        overlay.prepare(frame.elapsed)?;

        frame.render(Color::BLACK, |pass, camera| {
            if let Some(pipeline) = pipelines.get(pass.targets()).try_get() {
                pass.pipeline(&pipeline)?;
                pass.push(0, &streamed.buffers().each_ref().map(Binding::buffer))?;
                pass.bind_table(1, &table)?;
                let view_projection = camera.view_projection();
                let places = lay_out(&slots, columns);
                let wall = [
                    Binding::value(&view_projection),
                    Binding::buffer(&places),
                    Binding::buffer(&indices),
                ];
                pass.push(2, &wall)?;
                pass.draw(0..4, 0..slots.len() as u32)?;
            }
            overlay.draw(pass, camera)
        })?;
        Ok(())
    };

    let orbit = Orbit::framing(Vec3::ZERO, columns as f32 / 2.0).with_angles(0.0, 0.0);
    let viewer = Viewer::new(device, "Streaming viewer").size([640, 360]).orbit(orbit);
    match out {
        None => viewer.show(draw)?,
        Some(out) => viewer.save_settled(out, draw, || {
            gpu.pipelines_ready().wait()?;
            Ok(streamer.settle()?)
        })?,
    }
    let stats = streamer.stats();
    println!("peak {} of {}", stats.peak, stats.full_bytes);
    Ok(())
}

//! The 99th-percentile frame time while textures stream in, against the same loop with none.
//!
//! A frame is about 4 ms of compute, and then one draw for each texture that has just arrived.
//! Two frames are in flight, and one core is left to the loop.

use std::{
    collections::VecDeque,
    num::NonZero,
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

use anyhow::Result;
use kelson_gfx::{
    Gpu, TextureCache,
    decode::{self, ImageFile},
    rhi::{Attachment, Binding, Frames, PassDesc, Queue},
    shaders::include_spirv,
    textures::LoadOptions,
};
use rayon::prelude::*;

use super::{
    fixtures,
    web::Web,
    work::{TARGET, UPLOAD_SIDE},
};
use crate::{
    frames::{calibrate, frame_times},
    harness::{Bench, percentile},
};

const IDLE_FRAMES: usize = 500;

pub(super) fn run(bench: &mut Bench, web: &Web, on_gpu: bool) -> Result<()> {
    if !["streaming", "streaming_on_graphics", "streaming_wgpu"]
        .iter()
        .any(|name| bench.wants(name))
    {
        return Ok(());
    }
    // A software device shares its cores with the decoders, and would take minutes.
    let (textures, groups) = if on_gpu { (1000, 2048) } else { (20, 16) };
    let folder = tempfile::tempdir()?;
    let files = &pictures(folder.path(), textures)?;
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get).max(2) - 1;
    let gpu = &Gpu::builder().workers(workers).build()?;

    let rounds = calibrate(|rounds| ours(gpu, [rounds, groups], Queue::Upload, &[], 12))?;
    // Memory is allocated in the first run, which the rows leave out as a warm-up.
    for name in ["first", "second"] {
        let times = ours(gpu, [rounds, groups], Queue::Upload, files, 0)?;
        let [p50, p99, worst] = [50, 99, 100].map(|percent| percentile(&times, percent));
        bench.note(&format!("{name} run: median {p50:.2?}, 99% {p99:.2?}, worst {worst:.2?}"));
    }
    for (name, queue) in [("streaming", Queue::Upload), ("streaming_on_graphics", Queue::Graphics)]
    {
        let run = |files, frames| {
            ours(gpu, [rounds, groups], queue, files, frames).map(|times| percentile(&times, 99))
        };
        let case = bench.case(name, "not loading").runs(3);
        let case = if on_gpu && queue == Queue::Upload { case.at_most(1.1) } else { case };
        case.run(|| run(files, 0), || run(&[], IDLE_FRAMES))?;
    }
    let rounds = calibrate(|rounds| theirs(web, [rounds, groups], workers, &[], 12, drop))?;
    let run = |files, frames| {
        theirs(web, [rounds, groups], workers, files, frames, drop)
            .map(|times| percentile(&times, 99))
    };
    bench
        .case("streaming_wgpu", "not loading")
        .runs(3)
        .run(|| run(files, 0), || run(&[], IDLE_FRAMES))
}

/// Many names for one noisy picture.
pub(super) fn pictures(folder: &Path, count: usize) -> Result<Vec<PathBuf>> {
    let mut noise = fastrand::Rng::with_seed(1);
    let pixel = |index: u32| [(index / 8) as u8, (index >> 14) as u8, noise.u8(0..16), 255];
    let pixels: Vec<_> = (0..UPLOAD_SIDE * UPLOAD_SIDE).flat_map(pixel).collect();
    let files: Vec<_> = (0..count).map(|index| folder.join(format!("{index}.png"))).collect();
    std::fs::write(&files[0], decode::encode_png([UPLOAD_SIDE; 2], &pixels)?)?;
    files[1..].iter().try_for_each(|file| std::fs::hard_link(&files[0], file))?;
    Ok(files)
}

fn ours(
    gpu: &Gpu,
    [rounds, groups]: [u32; 2],
    queue: Queue,
    files: &[PathBuf],
    frames: usize,
) -> Result<Vec<Duration>> {
    let device = gpu.device();
    let busy = fixtures::compute_pipeline(device, include_spirv!("../../shaders/busy.comp.spv"))?;
    let pixel = device.create_graphics_pipeline("pixel", &fixtures::pixel_desc()?.push_set(0))?;
    let buffers = [fixtures::word_buffer(device, rounds)?, fixtures::word_buffer(device, 0)?];
    let set = device.create_binding_set(&busy, 0, &buffers.each_ref().map(Binding::buffer))?;
    let target = fixtures::target(device)?;
    let mut pacing = Frames::new(device, 2);

    let cache = TextureCache::new(gpu)?;
    let mut loading: Vec<_> =
        files.iter().map(|file| cache.load(file, LoadOptions::texture().queue(queue))).collect();
    let times = frame_times(files.len(), frames, || {
        let mut frame = pacing.begin()?;
        let arrived: Vec<_> = loading.extract_if(.., |load| load.is_finished()).collect();
        let textures = arrived.iter().map(|load| load.wait()).collect::<Result<Vec<_>, _>>()?;
        frame.dispatch(&busy, &[&set], [groups, 1, 1])?;
        frame.render(
            &PassDesc::new("arrivals").color(Attachment::clear(&target, [0.0; 4])),
            |pass| {
                pass.pipeline(&pixel)?;
                (0..).zip(&textures).try_for_each(|(index, texture)| {
                    pass.push(0, &[Binding::image(&texture.image())])?;
                    pass.draw(0..3, index..index + 1)
                })
            },
        )?;
        frame.end()?;
        Ok(arrived.len())
    });
    device.drain()?;
    times
}

/// The same decoder, on as many threads, each of which writes its textures.
pub(super) fn theirs(
    web: &Web,
    [rounds, groups]: [u32; 2],
    workers: usize,
    files: &[PathBuf],
    frames: usize,
    mut after_drawing: impl FnMut(Vec<wgpu::BindGroup>),
) -> Result<Vec<Duration>> {
    let busy = web.compute_pipeline("busy");
    let pixel = web.pixel_pipeline();
    let buffers = [web.word_buffer(rounds), web.word_buffer(0)];
    let group = web.group(
        &busy.get_bind_group_layout(0),
        &buffers.each_ref().map(wgpu::Buffer::as_entire_binding),
    );
    let target =
        web.texture(TARGET, 1, wgpu::TextureUsages::RENDER_ATTACHMENT).create_view(&<_>::default());
    let layout = pixel.get_bind_group_layout(0);
    let (sender, loaded) = mpsc::channel();

    let load = |file: &PathBuf| -> Result<wgpu::BindGroup> {
        let data = ImageFile::open(file)?
            .texture(decode::TextureOptions::default().generate_mips(true), |_| true)?;
        let levels = data.levels();
        let texture = web.texture(
            [UPLOAD_SIDE; 2],
            levels.len() as u32,
            wgpu::TextureUsages::TEXTURE_BINDING,
        );
        (0..)
            .zip(levels)
            .for_each(|(mip, level)| web.write(&texture, mip, UPLOAD_SIDE >> mip, level.bytes()));
        Ok(web.texture_group(&layout, &texture))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).build()?;
    let times = pool.in_place_scope(|scope| {
        scope.spawn(|_| files.par_iter().for_each(|file| _ = sender.send(load(file))));
        let mut in_flight = VecDeque::new();
        frame_times(files.len(), frames, || {
            if in_flight.len() == 2 {
                web.wait(in_flight.pop_front().flatten())?;
            }
            let arrived = loaded.try_iter().collect::<Result<Vec<_>>>()?;
            in_flight.push_back(web.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&<_>::default());
                pass.set_pipeline(&busy);
                pass.set_bind_group(0, &group, &[]);
                pass.dispatch_workgroups(groups, 1, 1);
                drop(pass);
                Web::record_draws(encoder, (&pixel, &target), arrived.iter());
            }));
            let count = arrived.len();
            after_drawing(arrived);
            Ok(count)
        })
    });
    web.wait(None)?;
    times
}

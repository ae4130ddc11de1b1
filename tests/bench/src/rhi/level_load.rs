//! Frame times while a level's textures load and stay, on a fresh device with default settings.
//!
//! A frame is about 4 ms of compute, and then one draw for each texture that has just arrived. Two
//! frames are in flight. Nothing is warmed up, so each run is this executable, started again.

use std::{
    num::NonZero,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use kelson_gfx::{
    Gpu, TextureCache,
    rhi::{
        Attachment, Binding, Device, Encoder, Frames, GraphicsDesc, PassDesc, Queue, Targets, vk,
    },
    shaders::include_spirv,
    textures::CachedSlot,
};

use super::{
    fixtures::{self, FORMAT},
    streaming,
    web::Web,
    work::UPLOAD_SIDE,
};
use crate::{
    frames::{calibrate, frame_times},
    fresh::Fresh,
    harness::{Bench, percentile},
};

const LOAD: Fresh<(Side, Vec<PathBuf>), Run> =
    Fresh { variable: "KELSON_BENCH_LEVEL_LOAD", measure };
const RUNS: usize = 3;
const IDLE_FRAMES: usize = 250;
const LATE: Duration = Duration::from_millis(8);

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
enum Side {
    Kelson,
    NoFrames,
    Wgpu,
}

/// What a child process prints.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Run {
    idle: Vec<Duration>,
    loading: Vec<Duration>,
    /// From the first request until the last texture has arrived.
    load: Duration,
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let rows = ["level_load", "level_load_worst", "level_load_time"];
    if !rows.iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    let device = Device::builder().build()?;
    if device.create_texture_table().is_err() {
        bench.note("level_load: skipped, since this device has no tables");
        return Ok(());
    }
    let on_gpu = is_gpu(&device);
    drop(device);
    // A software device shares its cores with the decoders, and would take minutes.
    let folder = tempfile::tempdir()?;
    let files = streaming::pictures(folder.path(), if on_gpu { 500 } else { 20 })?;

    let mut sides = [Side::Kelson, Side::NoFrames, Side::Wgpu].map(|side| (side, Vec::new()));
    for _ in 0..bench.options.runs.map_or(RUNS, NonZero::get) {
        for (side, runs) in &mut sides {
            let run = LOAD
                .run(&(*side, files.clone()))
                .with_context(|| format!("level_load on {side:?}"))?;
            if !run.loading.is_empty() {
                bench.note(&format!("level_load, {side:?}: {}", run.summary()));
            }
            runs.push(run);
        }
    }
    let [ours, no_frames, web] = sides.map(|(_, runs)| runs);
    let each = |runs: &[Run], figure: fn(&Run) -> Duration| runs.iter().map(figure).collect();
    let idle: fn(&Run) -> Duration = |run| percentile(&run.idle, 99);
    let p99: fn(&Run) -> Duration = |run| percentile(&run.loading, 99);
    let worst: fn(&Run) -> Duration = |run| percentile(&run.loading, 100);
    let load: fn(&Run) -> Duration = |run| run.load;
    let figures = [
        (p99, "not loading", each(&ours, idle), 1.15),
        (worst, "not loading", each(&ours, idle), 2.0),
        (load, "no frames", each(&no_frames, load), 1.25),
    ];
    for (name, (figure, peer, theirs, target)) in rows.into_iter().zip(figures) {
        let case = bench.case(name, peer);
        let case = if on_gpu { case.at_most(target) } else { case };
        case.report([each(&ours, figure), theirs])?;
        bench.case(name, "wgpu").report([each(&ours, figure), each(&web, figure)])?;
    }
    Ok(())
}

impl Run {
    fn summary(&self) -> String {
        let [median, p99, worst] = [50, 99, 100].map(|it| percentile(&self.loading, it));
        let late = self.loading.iter().filter(|time| **time > LATE).count();
        format!(
            "median {median:.2?}, 99% {p99:.2?} (idle {:.2?}), worst {worst:.2?}, \
             {late} of {} over {LATE:?}, load {:.2?}",
            percentile(&self.idle, 99),
            self.loading.len(),
            self.load,
        )
    }
}

fn is_gpu(device: &Device) -> bool {
    device.adapter().properties.device_type != vk::PhysicalDeviceType::CPU
}

/// If this process was started as one side of `level_load`, is that side.
pub fn as_child() -> Option<ExitCode> {
    LOAD.as_child()
}

fn measure((side, files): (Side, Vec<PathBuf>)) -> Result<Run> {
    let gpu = Gpu::builder().build()?;
    let groups = if is_gpu(gpu.device()) { 2048 } else { 16 };
    match side {
        Side::Kelson => ours(&gpu, groups, &files),
        Side::NoFrames => without_frames(&gpu, &files),
        Side::Wgpu => theirs(&gpu, groups, &files),
    }
}

fn ours(gpu: &Gpu, groups: u32, files: &[PathBuf]) -> Result<Run> {
    let device = gpu.device();
    let busy = fixtures::compute_pipeline(device, include_spirv!("../../shaders/busy.comp.spv"))?;
    let vertex = fixtures::shader(include_spirv!("../../shaders/pixel.vert.spv"))?;
    let fragment = fixtures::shader(include_spirv!("../../shaders/table.frag.spv"))?;
    let desc = GraphicsDesc::new(&vertex, &fragment, Targets::new(&[FORMAT]));
    let pixel = device.create_graphics_pipeline("table", &desc)?;
    let target = fixtures::target(device)?;
    let table = device.create_texture_table()?;
    let cache = TextureCache::new(gpu)?;
    let mut pacing = Frames::new(device, 2);

    let draw = |encoder: &mut Encoder, slots: &[(u32, &CachedSlot)]| {
        encoder.render(&PassDesc::new("arrivals").color(Attachment::load(&target)), |pass| {
            pass.pipeline(&pixel)?;
            pass.bind_table(0, &table)?;
            slots.iter().try_for_each(|&(place, slot)| {
                pass.constants(&slot.index())?;
                pass.draw(0..3, place..place + 1)
            })
        })
    };
    let mut play = |rounds: u32, files: &[PathBuf], frames: usize| {
        let buffers = [fixtures::word_buffer(device, rounds)?, fixtures::word_buffer(device, 0)?];
        let set = device.create_binding_set(&busy, 0, &buffers.each_ref().map(Binding::buffer))?;
        let start = Instant::now();
        let ask = |file| cache.insert_image(&table, &cache.texture(file));
        let slots = files.iter().map(ask).collect::<Result<Vec<_>, _>>()?;
        let mut loading = Vec::from_iter((0..).zip(&slots));
        let times = frame_times(files.len(), frames, || {
            let mut frame = pacing.begin()?;
            let arrived =
                Vec::from_iter(loading.extract_if(.., |(_, slot)| slot.handle().is_finished()));
            frame.dispatch(&busy, &[&set], [groups, 1, 1])?;
            draw(&mut frame, &arrived)?;
            frame.end()?;
            Ok(arrived.len())
        })?;
        anyhow::Ok((times, start.elapsed(), slots))
    };
    let rounds = calibrate(|rounds| Ok(play(rounds, &[], 12)?.0))?;
    let (idle, ..) = play(rounds, &[], IDLE_FRAMES)?;
    let (loading, load, slots) = play(rounds, files, 0)?;

    for slot in &slots {
        ensure!(slot.wait()?.size() == [UPLOAD_SIDE; 2], "a texture has the wrong size");
    }
    let all = Vec::from_iter((0..).zip(&slots));
    fixtures::finish(device, Queue::Graphics, |encoder| Ok(draw(encoder, &all)?))?;
    // The first texel of each picture is nearly black, unlike a placeholder's.
    let drawn = fixtures::read(device, Queue::Graphics, [target.slice()].into_iter())?;
    let is_right = |texel: &u32| texel & 0xfff0_ffff == 0xff00_0000;
    ensure!(
        drawn.get(..files.len()).context("too many files")?.iter().all(is_right),
        "wrong texels"
    );
    Ok(Run { idle, loading, load })
}

/// The same load with nothing to give way to.
fn without_frames(gpu: &Gpu, files: &[PathBuf]) -> Result<Run> {
    let cache = TextureCache::new(gpu)?;
    let start = Instant::now();
    let handles = Vec::from_iter(files.iter().map(|file| cache.texture(file)));
    handles.iter().try_for_each(|handle| handle.wait().map(drop))?;
    Ok(Run { load: start.elapsed(), ..Run::default() })
}

/// With the same decoder on as many threads, and a bind group for each texture.
fn theirs(gpu: &Gpu, groups: u32, files: &[PathBuf]) -> Result<Run> {
    let web = Web::new(gpu.device().adapter())?;
    let workers = gpu.scheduler().workers();
    let mut kept = Vec::new();
    let mut play = |rounds, files: &[PathBuf], frames| {
        streaming::theirs(&web, [rounds, groups], workers, files, frames, |new| kept.extend(new))
    };
    let rounds = calibrate(|rounds| play(rounds, &[], 12))?;
    let idle = play(rounds, &[], IDLE_FRAMES)?;
    let start = Instant::now();
    let loading = play(rounds, files, 0)?;
    Ok(Run { idle, loading, load: start.elapsed() })
}

//! The flight of `kelson stream` through textures of 20 times the budget, against the same flight
//! with every mip resident, no feedback in its shader, and no updates.
//!
//! A frame is the gallery, and as much compute as makes the peer's take 4 ms. Two are in flight.
//! Each timed lap is the first thing that a new process draws.

#[path = "../../../../samples/cli/src/commands/stream/gallery.rs"]
mod gallery;

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kelson_gfx::decode::{DiskCache, encode_png};
use kelson_gfx::rhi::{
    Attachment, Binding, Buffer, BufferDesc, ComputeDesc, Frames, Image, ImageDesc, PassDesc,
    Pipeline, Queue, Readback, Shader, Targets, vk,
};
use kelson_gfx::shaders::include_spirv;
use kelson_gfx::streaming::Streamer;
use kelson_gfx::{Gpu, TextureCache};
use serde::{Deserialize, Serialize};

use self::gallery::{BACKGROUND, Gallery};
use crate::frames;
use crate::fresh::Fresh;
use crate::harness::{Bench, percentile};

const ROWS: [&str; 4] = ["flight_cold", "flight_warm", "rest", "cut"];
const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
/// What a frame counts as, for fades.
const STEP: Duration = Duration::from_nanos(16_666_667);
const SHARP_DB: f64 = 40.0;
const FRAMES_AT_REST: usize = 60;
const CUTS: u32 = 7;
const RUNS: usize = 3;
const CALIBRATE: Fresh<Plan, Calibration> =
    Fresh { variable: "KELSON_BENCH_CALIBRATE", measure: calibrate };
const FLY: Fresh<Plan, Lap> = Fresh { variable: "KELSON_BENCH_FLIGHT", measure: fly };

/// The size of the test.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Scale {
    pictures: usize,
    side: u32,
    screen: [u32; 2],
    /// For one lap.
    frames: u32,
    groups: u32,
}

const GPU: Scale =
    Scale { pictures: 120, side: 2048, screen: [1920, 1080], frames: 1200, groups: 2048 };
/// A software device shares its cores with the decoders, and would take hours.
const SOFTWARE: Scale =
    Scale { pictures: 60, side: 512, screen: [240, 135], frames: 120, groups: 16 };

#[derive(Clone, Serialize, Deserialize)]
struct Plan {
    scale: Scale,
    files: Vec<PathBuf>,
    cache: PathBuf,
    /// With none, every mip is resident before the first frame.
    budget: Option<u64>,
    /// Of the busy shader.
    rounds: u32,
}

#[derive(Serialize, Deserialize)]
struct Calibration {
    rounds: u32,
    /// Of all mips.
    bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Lap {
    times: Vec<Duration>,
    peak: u64,
    decodes: u64,
    bytes_read: u64,
}

struct Flight {
    scale: Scale,
    streamer: Streamer,
    is_streamed: bool,
    gallery: Gallery,
    pipeline: Pipeline,
    target: Image,
    busy: Pipeline,
    /// The rounds of the busy shader, and its output.
    words: [Buffer; 2],
    frames: Frames,
}

pub(super) fn run(bench: &mut Bench, gpu: &Gpu) -> Result<()> {
    if !ROWS.iter().any(|row| bench.wants(row)) {
        return Ok(());
    }
    let on_gpu = gpu.device().adapter().properties.device_type != vk::PhysicalDeviceType::CPU;
    let scale = if on_gpu { GPU } else { SOFTWARE };
    let folder = tempfile::tempdir()?;
    let files = pictures(folder.path(), &scale)?;
    let cache = folder.path().join("warm");
    let mut resident = Plan { scale, files, cache, budget: None, rounds: 1000 };
    // This also fills the cache.
    let Calibration { rounds, bytes } = CALIBRATE.run(&resident)?;
    resident.rounds = rounds;
    let budget = bytes / 20;
    let warm = Plan { budget: Some(budget), ..resident.clone() };

    for (row, is_cold) in [("flight_cold", true), ("flight_warm", false)] {
        if !bench.wants(row) {
            continue;
        }
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        for _ in 0..bench.options.runs.map_or(RUNS, NonZero::get) {
            let empty = tempfile::tempdir_in(folder.path())?;
            let cold = Plan { cache: empty.path().into(), ..warm.clone() };
            let lap = FLY.run(if is_cold { &cold } else { &warm })?;
            ensure!(lap.peak <= budget, "the peak of {} is over {budget}", lap.peak);
            ensure!(is_cold == (lap.decodes > 0), "there were {} decodes", lap.decodes);
            bench.note(&format!("{row}: {}", lap.summary(budget)));
            ours.push(percentile(&lap.times, 99));
            theirs.push(percentile(&FLY.run(&resident)?.times, 99));
        }
        let case = bench.case(row, "all resident");
        let case = if on_gpu { case.at_most(1.15) } else { case };
        case.report([ours, theirs])?;
    }
    if bench.wants("rest") || bench.wants("cut") {
        sharpness(bench, Flight::new(&warm)?, Flight::new(&resident)?)?;
    }
    Ok(())
}

/// If this process was started for one flight, flies it.
pub fn as_child() -> Option<ExitCode> {
    CALIBRATE.as_child().or_else(|| FLY.as_child())
}

/// Finds the rounds of the busy shader that make a frame as long as it should be.
fn calibrate(plan: Plan) -> Result<Calibration> {
    let mut flight = Flight::new(&plan)?;
    let rounds = frames::calibrate(|rounds| {
        flight.set_rounds(rounds)?;
        flight.fly(24)
    })?;
    Ok(Calibration { rounds, bytes: flight.streamer.stats().full_bytes })
}

fn fly(plan: Plan) -> Result<Lap> {
    let mut flight = Flight::new(&plan)?;
    let times = flight.lap()?;
    let stats = flight.streamer.stats();
    let decodes = flight.streamer.cache().stats().decodes;
    Ok(Lap { times, peak: stats.peak, decodes, bytes_read: stats.bytes_read })
}

impl Lap {
    fn summary(&self, budget: u64) -> String {
        let [median, p99, worst] = [50, 99, 100].map(|percent| percentile(&self.times, percent));
        let [peak, budget, read] =
            [self.peak, budget, self.bytes_read].map(|it| it as f64 / f64::from(1 << 20));
        format!(
            "median {median:.2?}, 99% {p99:.2?}, worst {worst:.2?}; peak {peak:.1} of \
             {budget:.1} MiB; {} decodes, {read:.0} MiB read",
            self.decodes
        )
    }
}

/// The rows `rest` and `cut`.
fn sharpness(bench: &mut Bench, mut flight: Flight, mut resident: Flight) -> Result<()> {
    flight.lap()?;
    // The camera rests where the lap ended, and then at places far apart.
    let lap = flight.gallery.lap();
    let mut least = f64::INFINITY;
    let mut frames = Vec::new();
    for cut in 0..=CUTS {
        let time = lap * (1.0 - (cut as f32 * 0.382).fract());
        let sharp = resident.frame(time, true)?.expect("it was asked for").wait::<u8>()?;
        let decibels = flight.rest(time, &sharp)?;
        least = least.min(decibels[FRAMES_AT_REST - 1]);
        let blurred = decibels.iter().rposition(|&it| it < SHARP_DB);
        frames.extend((cut > 0).then_some(blurred.map_or(1, |last| last + 2)));
    }
    bench.note(&format!("rest: at least {least:.1} dB against all resident (target {SHARP_DB})"));
    bench.note(&format!("cut: {SHARP_DB} dB from frame {frames:?} on, at 60 Hz (target 30)"));
    Ok(())
}

fn decibels(a: &[u8], b: &[u8]) -> f64 {
    let squares: u64 = a.iter().zip(b).map(|(a, b)| u64::from(a.abs_diff(*b)).pow(2)).sum();
    // Alpha is always equal, and does not count.
    10.0 * (255.0 * 255.0 * 0.75 * a.len() as f64 / squares as f64).log10()
}

/// Many names for a few pictures, which have strong detail at every size.
fn pictures(folder: &Path, scale: &Scale) -> Result<Vec<PathBuf>> {
    const DISTINCT: usize = 5;
    let files: Vec<_> = (0..scale.pictures).map(|n| folder.join(format!("{n}.png"))).collect();
    for (seed, file) in (1_u32..).zip(&files[..DISTINCT]) {
        let pixel = |index: u32| {
            let [x, y] = [index % scale.side, index / scale.side];
            let octave = |n: u32| {
                let cell = (x >> n) ^ (y >> n) << 12 ^ (n + 8 * seed) << 24;
                let mixed = cell.wrapping_mul(0x9e37_79b9);
                (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 3 & 0x1f1f_1f1f
            };
            let [_, red, green, blue] = (0..8).map(octave).sum::<u32>().to_le_bytes();
            [red, green, blue, 255]
        };
        let pixels: Vec<_> = (0..scale.side * scale.side).flat_map(pixel).collect();
        fs::write(file, encode_png([scale.side; 2], &pixels)?)?;
    }
    (DISTINCT..files.len()).try_for_each(|n| fs::hard_link(&files[n % DISTINCT], &files[n]))?;
    Ok(files)
}

impl Flight {
    fn new(plan: &Plan) -> Result<Self> {
        let &Plan { scale, ref files, ref cache, budget, rounds } = plan;
        let gpu = Gpu::builder().build()?;
        let device = gpu.device();
        // SAFETY: it is valid, and uses one word of each buffer.
        let busy = unsafe { Shader::new("busy", include_spirv!("../../shaders/busy.comp.spv")) }?;
        let busy = device.create_compute_pipeline("busy", &ComputeDesc::new(&busy))?;
        let word = BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER);
        let words = [device.create_buffer("rounds", &word)?, device.create_buffer("sink", &word)?];
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let target =
            device.create_image("screen", &ImageDesc::d2(FORMAT, scale.screen).usage(usage))?;

        let cache = TextureCache::builder(&gpu).disk_cache(DiskCache::new(cache)).build()?;
        let streamer = Streamer::new(&cache, budget.unwrap_or(u64::MAX));
        let textures: Vec<_> = files.iter().map(|file| streamer.texture(file)).collect();
        let gallery = Gallery::new(&streamer, &textures)?;
        let is_streamed = budget.is_some();
        let pipeline = gallery.pipeline(Targets::new(&[FORMAT]), is_streamed)?;
        if !is_streamed {
            textures.iter().for_each(|texture| texture.want(f32::INFINITY));
            streamer.settle()?;
            let mut mips = textures.iter().map(|texture| texture.residency()?.resident);
            ensure!(mips.all(|first| first == Some(0)), "the peer's textures do not fit");
        }
        let frames = Frames::new(device, 2);
        let flight =
            Self { scale, streamer, is_streamed, gallery, pipeline, target, busy, words, frames };
        flight.set_rounds(rounds)?;
        Ok(flight)
    }

    fn set_rounds(&self, rounds: u32) -> Result<()> {
        let mut encoder = self.streamer.cache().gpu().device().encoder(Queue::Graphics)?;
        encoder.fill_buffer(&self.words[0], rounds)?;
        Ok(encoder.submit()?.wait()?)
    }

    fn lap(&mut self) -> Result<Vec<Duration>> {
        self.fly(self.scale.frames)
    }

    /// The frame times of one lap in so many frames.
    fn fly(&mut self, frames: u32) -> Result<Vec<Duration>> {
        let mut frame = 0;
        // Two more are drawn than are timed.
        frames::frame_times(0, frames as usize - 2, || {
            frame += 1;
            self.frame(self.gallery.lap() * frame as f32 / frames as f32, false)?;
            Ok(0)
        })
    }

    /// How near each frame at one place comes to the sharp picture, with frames at 60 Hz.
    fn rest(&mut self, time: f32, sharp: &[u8]) -> Result<Vec<f64>> {
        let mut pictures = Vec::new();
        for _ in 0..FRAMES_AT_REST {
            let start = Instant::now();
            pictures.extend(self.frame(time, true)?);
            std::thread::sleep(STEP.saturating_sub(start.elapsed()));
        }
        pictures.iter().map(|picture| Ok(decibels(&picture.wait()?, sharp))).collect()
    }

    fn frame(&mut self, time: f32, read: bool) -> Result<Option<Readback>> {
        let [width, height] = self.scale.screen;
        let camera = self.gallery.orbit(time).camera(width as f32 / height as f32);
        let mut frame = self.frames.begin()?;
        if self.is_streamed {
            self.streamer.update(STEP)?;
        }
        let words = self.words.each_ref().map(Binding::buffer);
        frame.compute(&self.busy).push(0, &words).dispatch([self.scale.groups, 1, 1])?;
        let color = Attachment::clear(&self.target, BACKGROUND.to_linear());
        frame.render(&PassDesc::new("gallery").color(color), |pass| {
            self.gallery.draw(pass, &self.pipeline, &camera)
        })?;
        let picture = read.then(|| frame.read_image(&self.target)).transpose()?;
        frame.end()?;
        Ok(picture)
    }
}

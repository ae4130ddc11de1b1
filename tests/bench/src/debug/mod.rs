//! Debug drawing: the CPU's time from the first call to ready-to-submit, and the GPU's time.

#[cfg(feature = "bevy")]
mod bevy;
mod forces;
mod vec_copy;

use std::hint::black_box;
use std::num::NonZero;
use std::ops::Range;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kelson_gfx::debug::{DebugFrame, DebugRenderer, DebugView, Depth, Drawer};
use kelson_gfx::glam::{Vec3, vec3};
use kelson_gfx::rhi::{
    self, Attachment, Device, Encoder, Image, ImageDesc, Memory, Pass, PassDesc, Queue, vk,
};
use kelson_gfx::{Camera, Color, Orbit};

use self::vec_copy::VecCopy;
use crate::harness::Bench;

const LINES: u32 = 1_000_000;
const SPHERES: u32 = 20_000;
const RADIUS: f32 = 6.0;

/// Lines of about 10 pixels, each of its own colour, that fill the view. Making one is cheap, so
/// that it does not hide the difference between the two sides.
#[inline(always)]
fn line(index: u32) -> (Vec3, Vec3, Color) {
    let from = vec3((index & 1023) as f32, (index >> 10) as f32, 0.0);
    (from, from + vec3(8.0, 6.0, 1.0), Color::hex(index))
}

#[inline(always)]
fn sphere(index: u32) -> (Vec3, Color) {
    let (center, _, color) = line(index * (LINES / SPHERES));
    (center, color)
}

#[inline(never)]
fn lines(debug: &Drawer, indices: Range<u32>) {
    for (from, to, color) in black_box(indices).map(line) {
        debug.line(from, to).color(color);
    }
}

#[inline(never)]
fn spheres(debug: &Drawer, count: u32) {
    for (center, color) in (0..black_box(count)).map(sphere) {
        debug.sphere(center, RADIUS).color(color);
    }
}

#[inline(never)]
fn peer_lines(peer: &mut VecCopy, count: u32) {
    peer.clear();
    (0..black_box(count)).map(line).for_each(|(from, to, color)| peer.line(from, to, color));
}

#[inline(never)]
fn peer_spheres(peer: &mut VecCopy, count: u32) {
    peer.clear();
    (0..black_box(count))
        .map(sphere)
        .for_each(|(center, color)| peer.sphere(center, RADIUS, color));
}

struct Stage {
    device: Device,
    image: Image,
    /// Only for the rows with a depth test.
    depth: Option<Image>,
    camera: Camera,
}

impl Stage {
    fn pass(&self) -> PassDesc<'_> {
        let desc = PassDesc::new("lines").color(Attachment::clear(&self.image, [0.0; 4]));
        self.depth.iter().fold(desc, |desc, depth| desc.depth(Attachment::clear(depth, 0.0)))
    }

    fn record(&self, draw: impl FnOnce(&mut Pass<'_>) -> rhi::Result<()>) -> Result<Encoder> {
        let mut encoder = self.device.encoder(Queue::Graphics)?;
        encoder.render(&self.pass(), draw)?;
        Ok(encoder)
    }

    fn gpu_time(&self, encoder: Encoder) -> Result<Duration> {
        encoder.submit()?;
        self.device.drain()?;
        // The pass, and the compute work that its draw has put ahead of it.
        let timings = self.device.take_timings().into_iter().filter(|timing| timing.depth == 0);
        let durations = timings.map(|timing| timing.duration);
        durations.reduce(|sum, next| sum + next).context("the graphics queue has no timestamps")
    }
}

fn cpu_time(frame: impl FnOnce() -> Result<Encoder>) -> Result<Duration> {
    let start = Instant::now();
    let _recording = frame()?.finish()?;
    Ok(start.elapsed())
}

struct Ours {
    debug: Drawer,
    renderer: DebugRenderer,
}

impl Ours {
    fn record(&mut self, stage: &Stage, native: bool, draw: impl Fn(&Drawer)) -> Result<Encoder> {
        draw(&self.debug);
        self.renderer.prepare(Duration::ZERO)?;
        ensure!(self.debug.dropped() == 0, "shapes were dropped");
        let view = DebugView::new(&stage.camera).native_lines(native);
        stage.record(|pass| self.renderer.draw(pass, view))
    }

    fn cpu_time(&mut self, stage: &Stage, draw: impl Fn(&Drawer)) -> Result<Duration> {
        cpu_time(|| self.record(stage, false, draw))
    }
}

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let device = Device::builder().build()?;
    eprintln!("Device: {}", device.adapter().name);
    let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [1920, 1080]);
    let image =
        device.create_image("target", &desc.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT))?;
    let orbit = Orbit::new(vec3(512.0, 490.0, 0.0), 1400.0).with_angles(0.0, 0.0);
    let stage = &Stage { device, image, depth: None, camera: orbit.camera(16.0 / 9.0) };
    let debug = Drawer::new();
    let ours = &mut Ours { renderer: DebugRenderer::new(&stage.device, &debug), debug };
    let peer = &mut VecCopy::new(stage, Memory::Upload)?;

    let mut peer_frame = |fill: fn(&mut VecCopy, u32), count| {
        cpu_time(|| {
            fill(peer, count);
            peer.copy()?;
            peer.record(stage)
        })
    };
    bench.case("lines", "vec_copy").per(LINES.into()).runs(41).at_most(1.0).run(
        || ours.cpu_time(stage, |debug| lines(debug, 0..LINES)),
        || peer_frame(peer_lines, LINES),
    )?;
    bench.case("spheres", "vec_copy").per(SPHERES.into()).runs(41).at_most(0.05).run(
        || ours.cpu_time(stage, |debug| spheres(debug, SPHERES)),
        || peer_frame(peer_spheres, SPHERES),
    )?;
    #[cfg(feature = "bevy")]
    bevy::run(bench, stage, ours)?;
    threads(bench)?;
    forces::run(bench)?;
    gpu(bench, stage, ours, peer)
}

/// Recording alone, with the lines shared among threads.
fn threads(bench: &mut Bench) -> Result<()> {
    let side = |threads: u32| {
        let debug = Drawer::new();
        let mut frame = DebugFrame::new(&debug);
        move || {
            let barrier = &Barrier::new(threads as usize);
            let share = LINES / threads;
            let spans = thread::scope(|scope| {
                let debug = &debug;
                let work = |index: u32| {
                    scope.spawn(move || {
                        barrier.wait();
                        let start = Instant::now();
                        lines(debug, index * share..(index + 1) * share);
                        (start, Instant::now())
                    })
                };
                let running: Vec<_> = (0..threads).map(work).collect();
                Vec::from_iter(running.into_iter().map(|thread| thread.join().expect("no panic")))
            });
            // Twice, so that the pages are back in the pool for the next run.
            (0..2).for_each(|_| frame.advance(Duration::ZERO));
            let (starts, ends): (Vec<_>, Vec<_>) = spans.into_iter().unzip();
            Ok(*ends.iter().max().context("no thread")?
                - *starts.iter().min().context("no thread")?)
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    for threads in [2, 4, 8, 16].into_iter().filter(|&threads| threads as usize <= cores) {
        let name = format!("record/{threads}-threads");
        bench.case(&name, "one_thread").per(LINES.into()).runs(21).run(side(threads), side(1))?;
    }
    Ok(())
}

/// Timestamps around all the work for one pass of 1920×1080.
fn gpu(bench: &mut Bench, stage: &Stage, ours: &mut Ours, peer: &mut VecCopy) -> Result<()> {
    // A software device would take minutes over the whole load.
    let software = stage.device.adapter().properties.device_type == vk::PhysicalDeviceType::CPU;
    let [line_count, sphere_count] = [LINES, SPHERES].map(|n| if software { n / 100 } else { n });
    stage.device.set_timing(true);
    let depth = ImageDesc::d2(vk::Format::D32_SFLOAT, stage.image.size());
    let depth = depth.usage(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
    let with_depth = &Stage {
        device: stage.device.clone(),
        image: stage.image.clone(),
        depth: Some(stage.device.create_image("depth", &depth)?),
        camera: stage.camera,
    };
    let mut compare = |name: &str, count: u32, target, draw: &dyn Fn(&Drawer), peer: &VecCopy| {
        let mut row =
            |name: &str, target: Option<f64>, own_stage, native, draw: &dyn Fn(&Drawer)| {
                let case = bench.case(name, "line_list").per(count.into());
                target.into_iter().fold(case, |case, ratio| case.at_most(ratio)).run(
                    || stage.gpu_time(ours.record(own_stage, native, draw)?),
                    || stage.gpu_time(peer.record(stage)?),
                )
            };
        // The targets are for a GPU.
        row(name, Option::filter(target, |_| !software), stage, false, draw)?;
        row(&format!("{name}-native"), None, stage, true, draw)?;
        if target.is_some() {
            // With a depth test they are quads.
            let tested = |debug: &Drawer| draw(&debug.with_depth(Depth::Tested));
            row(&format!("{name}-tested"), None, with_depth, false, &tested)?;
        }
        anyhow::Ok(())
    };

    peer_lines(peer, line_count);
    peer.copy()?;
    compare("gpu/lines", line_count, Some(1.0), &|debug| lines(debug, 0..line_count), peer)?;

    peer_spheres(peer, sphere_count);
    peer.copy()?;
    compare("gpu/spheres", sphere_count, Some(1.5), &|debug| spheres(debug, sphere_count), peer)?;

    // Both sides read device memory, so the bus does not hide the cost of the shaders.
    let mut peer = VecCopy::new(stage, Memory::Device)?;
    peer_lines(&mut peer, line_count);
    peer.upload(stage)?;
    let retained = std::cell::OnceCell::new();
    let draw = |debug: &Drawer| {
        retained.get_or_init(|| debug.retain(|debug| lines(debug, 0..line_count)));
    };
    compare("gpu/retained", line_count, None, &draw, &peer)
}

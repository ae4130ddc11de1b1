//! A whole deferred frame: its CPU time, its GPU time and the memory of its targets.

mod kelson;
mod raw;
mod shape;
mod web;

use std::time::Duration;

use anyhow::Result;
use kelson_gfx::{rhi::*, shaders::include_spirv};

use self::shape::{Kind, MATERIALS, Shape, Target};
use super::{fixtures, web::Web};
use crate::harness::Bench;

const FORMAT: vk::Format = vk::Format::R32_UINT;
const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
/// In one run. Each is waited for, which is not timed.
const FRAMES: u32 = 5;

/// Runs and checks a frame of some round. Returns the time to record and submit it, or its GPU time.
type Frame<'a> = Box<dyn FnMut(u32, Clock) -> Result<Duration> + 'a>;

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    Cpu,
    Gpu,
}

pub(super) fn run(bench: &mut Bench, device: &Device, web: &Web, on_gpu: bool) -> Result<()> {
    if !["frame", "frame_gpu", "frame_gpu_unshared"].iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    let fixture = &Fixture::new(device, Shape::new(if on_gpu { 1920 } else { 240 }))?;
    bench.note(&kelson::memory(device, fixture)?);
    let mut shared = kelson::frames(device, fixture, true)?;
    let mut unshared = kelson::frames(device, fixture, false)?;
    let mut by_hand = raw::frames(device, fixture)?;
    let mut row =
        |name, peer, target: Option<f64>, clock, ours: &mut Frame<'_>, theirs: &mut Frame<'_>| {
            let case = bench.case(name, peer).per(FRAMES.into()).runs(21);
            let case = target.into_iter().fold(case, |case, ratio| case.at_most(ratio));
            let run = |frame: &mut Frame<'_>| (0..FRAMES).map(|round| frame(round, clock)).sum();
            case.run(|| run(ours), || run(theirs))
        };
    row("frame", "ash", Some(1.25), Clock::Cpu, &mut shared, &mut by_hand)?;
    row(
        "frame",
        "wgpu",
        Some(0.4),
        Clock::Cpu,
        &mut shared,
        &mut web::frames(web, &fixture.shape),
    )?;
    row("frame_gpu", "ash", Some(1.02), Clock::Gpu, &mut shared, &mut by_hand)?;
    row("frame_gpu_unshared", "ash", None, Clock::Gpu, &mut unshared, &mut by_hand)
}

/// What Kelson's side and the hand-written one share.
struct Fixture {
    shape: Shape,
    draw: Pipeline,
    screen: Pipeline,
    filter: Pipeline,
    textures: Vec<Image>,
    materials: Vec<BindingSet>,
    timestamps: vk::QueryPool,
    device: Device,
}

impl Fixture {
    fn new(device: &Device, shape: Shape) -> Result<Self> {
        let shader = fixtures::shader;
        let draw = GraphicsDesc::new(
            &shader(include_spirv!("../../../shaders/frame_draw.vert.spv"))?,
            &shader(include_spirv!("../../../shaders/frame_draw.frag.spv"))?,
            Targets::new(&[FORMAT]).depth(DEPTH),
        );
        let draw = device.create_graphics_pipeline("draw", &draw.depth(vk::CompareOp::LESS))?;
        let screen = GraphicsDesc::new(
            &shader(include_spirv!("../../../shaders/frame_screen.vert.spv"))?,
            &shader(include_spirv!("../../../shaders/frame_screen.frag.spv"))?,
            Targets::new(&[FORMAT]),
        );
        let textures = fixtures::images(device, MATERIALS, ImageDesc::d2(FORMAT, [1, 1]))?;
        fixtures::finish(device, Queue::Graphics, |encoder| {
            Ok((1_u32..)
                .zip(&textures)
                .try_for_each(|(word, it)| encoder.write_image(it, &[word]))?)
        })?;
        let material = |texture| device.create_binding_set(&draw, 0, &[Binding::image(texture)]);
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        Ok(Self {
            shape,
            screen: device.create_graphics_pipeline("screen", &screen)?,
            filter: fixtures::compute_pipeline(
                device,
                include_spirv!("../../../shaders/frame_filter.comp.spv"),
            )?,
            materials: textures.iter().map(material).collect::<Result<_, _>>()?,
            textures,
            draw,
            // SAFETY: plain creation.
            timestamps: unsafe { device.raw().create_query_pool(&info, None) }?,
            device: device.clone(),
        })
    }

    /// The set of a pass that is no draws, with these targets.
    fn set<'a>(
        &self,
        pass: &shape::Pass,
        image: impl Fn(usize) -> &'a Image,
    ) -> Result<Option<BindingSet>> {
        let (pipeline, targets) = match *pass {
            shape::Pass::Draws { .. } => return Ok(None),
            shape::Pass::Screen { inputs, .. } => (&self.screen, inputs.to_vec()),
            shape::Pass::Compute { inputs: [a, b], output } => (&self.filter, vec![a, b, output]),
        };
        let bindings =
            Vec::from_iter(targets.into_iter().map(|target| Binding::image(image(target))));
        Ok(Some(self.device.create_binding_set(pipeline, 0, &bindings)?))
    }

    /// Writes the first or the second timestamp of a frame.
    ///
    /// # Safety
    /// `commands` is open outside a pass, and the frame before has finished.
    unsafe fn stamp(&self, commands: vk::CommandBuffer, which: u32) {
        let raw = self.device.raw();
        // SAFETY: the caller's promise.
        unsafe { raw.reset_query_pool(self.timestamps, which, 1) };
        // SAFETY: as above, and it was just reset.
        unsafe {
            raw.cmd_write_timestamp2(
                commands,
                vk::PipelineStageFlags2::ALL_COMMANDS,
                self.timestamps,
                which,
            )
        };
    }

    /// Checks a frame that has been submitted, and returns the time that counts.
    fn finish(&self, last: &Image, round: u32, clock: Clock, cpu: Duration) -> Result<Duration> {
        let corner = last.slice().region([0; 3], [1; 3]);
        self.shape.check(
            fixtures::read(&self.device, Queue::Graphics, [corner].into_iter())?[0],
            round,
        )?;
        if clock == Clock::Cpu {
            return Ok(cpu);
        }
        let mut ticks = [0_u64; 2];
        // SAFETY: the frame wrote both, and has finished.
        unsafe {
            self.device.raw().get_query_pool_results(
                self.timestamps,
                0,
                &mut ticks,
                vk::QueryResultFlags::TYPE_64,
            )
        }?;
        let period = f64::from(self.device.limits().timestamp_period);
        Ok(Duration::from_nanos(((ticks[1] - ticks[0]) as f64 * period) as u64))
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        // SAFETY: each frame was waited for.
        unsafe { self.device.raw().destroy_query_pool(self.timestamps, None) };
    }
}

fn desc(Target { kind, size }: Target) -> ImageDesc {
    use vk::ImageUsageFlags as Usage;
    match kind {
        Kind::Color => ImageDesc::d2(FORMAT, size)
            .usage(Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::TRANSFER_SRC),
        Kind::Depth => ImageDesc::d2(DEPTH, size).usage(Usage::DEPTH_STENCIL_ATTACHMENT),
        Kind::Storage => ImageDesc::d2(FORMAT, size).usage(Usage::STORAGE | Usage::SAMPLED),
    }
}

fn own_images(device: &Device, shape: &Shape) -> Result<Vec<Image>> {
    shape.targets.iter().map(|target| Ok(device.create_image("target", &desc(*target))?)).collect()
}

fn groups(target: Target) -> [u32; 3] {
    [target.size[0].div_ceil(8), target.size[1].div_ceil(8), 1]
}

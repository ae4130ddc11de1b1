//! Times the step of a million live particles, and their drawing.
//!
//! `cargo run --example particles [COUNT]`. The times are the GPU's own, so any build will do.

use std::time::Duration;

use anyhow::{Context, Result};
use kelson_gfx::glam::Vec3;
use kelson_gfx::rhi::{Frames, ImageDesc, vk};
use kelson_gfx::scene::{Emitter, ParticleRenderer, Scene};
use kelson_gfx::{Gpu, Orbit, TextureCache};

/// A step reads 8 bytes of each particle to count it, then reads and writes all 32.
const BYTES: u64 = 72;
const TICK: Duration = Duration::from_millis(20);
const ROUNDS: usize = 101;

fn main() -> Result<()> {
    let count = std::env::args().nth(1).map_or(Ok(1_000_000), |text| text.parse::<u32>())?;
    let gpu = Gpu::builder().build()?;
    let device = gpu.device();
    let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [1920, 1080]);
    let target =
        device.create_image("target", &desc.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT))?;
    let camera = Orbit::new(Vec3::ZERO, 14.0).camera(16.0 / 9.0);

    let mut scene = Scene::new(&TextureCache::new(&gpu)?)?;
    let rate = count as f32;
    let lifetime = [0.5, 1.5];
    let fountain = Emitter::default()
        .with_rate(rate)
        .with_lifetime(lifetime)
        .with_spread(6.0)
        .with_sizes([0.01; 3])
        .with_stretch(0.0);
    let fountain = scene.world.spawn((fountain,));
    scene.finish_loading(target.format())?;
    (0..100).try_for_each(|_| scene.update(TICK))?;
    let particles = scene.renderer::<ParticleRenderer>().context("it is built in")?;
    let alive = particles.read(fountain)?.wait()?.len() as u64;

    device.set_timing(true);
    let mut frames = Frames::new(device, 2);
    // Steps run by themselves, so that none is timed while a frame has the memory.
    for _ in 0..ROUNDS {
        scene.update(TICK)?;
        device.drain()?;
    }
    for _ in 0..11 {
        let mut frame = frames.begin()?;
        scene.render(&mut frame, &target, &camera)?;
        frame.end()?;
    }
    device.drain()?;

    let timings = device.take_timings();
    let median = |name: &str| {
        let mut times =
            Vec::from_iter(timings.iter().filter(|it| it.name == name).map(|it| it.duration));
        times.sort();
        times.get(times.len() / 2).copied().context("the queue has no timestamps")
    };
    println!("{alive} particles on {}", device.adapter().name);
    let step = median("particle step")?;
    println!("step: {step:.1?}, {:.0} GB/s", (alive * BYTES) as f64 / step.as_secs_f64() / 1e9);
    println!("drawing at 1920×1080: {:.1?}", median("scene transparent")?);
    Ok(())
}

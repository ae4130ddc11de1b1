//! The texture cache and the sprite renderer.

mod bad_input;
mod bounds;
mod budget;
mod compression;
mod corpus;
mod encoders;
mod lifetimes;
mod pictures;
mod progress;
mod routes;
mod sharing;
#[cfg(target_os = "linux")]
mod slow_files;
mod sprites;
mod streaming;
mod tables;
mod watching;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::{Attachment, Image, ImageDesc, PassDesc, Queue, Targets, vk};
use kelson_gfx::runtime::Handle;
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::textures::Loader;
use kelson_gfx::{Gpu, LoadOptions, Rect, Texture, TextureCache, TextureSource};
use kelson_tests::{Outcome, Rig, on_each_topology, on_one_topology};

type Pixel = [u8; 4];

const RED: Pixel = [255, 0, 0, 255];
const GREEN: Pixel = [0, 255, 0, 255];

fn open(rig: &Rig, workers: usize) -> Outcome<Gpu> {
    Ok(Gpu::builder().device(rig.builder()).workers(workers).build()?)
}

fn cache(rig: &Rig) -> Outcome<TextureCache> {
    Ok(TextureCache::new(&open(rig, 2)?)?)
}

fn png([width, height]: [u32; 2], pixel: impl Fn(u32, u32) -> Pixel) -> Vec<u8> {
    let pixels: Vec<_> = (0..width * height).map(|n| pixel(n % width, n / width)).collect();
    encode_png([width, height], pixels.as_flattened()).unwrap()
}

fn flat(color: Pixel) -> Vec<u8> {
    png([8, 8], |_, _| color)
}

/// No two pixels within 256 of each other are alike.
fn ramp(x: u32, y: u32) -> Pixel {
    [x as u8, y as u8, (x ^ y) as u8, 255]
}

fn in_memory(bytes: Vec<u8>) -> TextureSource<'static> {
    TextureSource::bytes("in memory", bytes)
}

fn put(dir: &tempfile::TempDir, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.path().join(name);
    fs::write(&path, bytes).unwrap();
    path
}

/// Every mip and layer, packed.
fn bytes_of(gpu: &Gpu, image: &Image) -> Outcome<Vec<u8>> {
    // Validation wrongly refuses arrays on a queue that copies only whole mips.
    let queue = if image.layer_count() > 1 { Queue::Compute } else { Queue::Download };
    let mut encoder = gpu.device().encoder(queue)?;
    let bytes = encoder.read_image(image)?;
    encoder.submit()?;
    Ok(bytes.wait()?)
}

fn pixels_of(cache: &TextureCache, texture: &Handle<Texture>) -> Outcome<Vec<Pixel>> {
    Ok(bytes_of(cache.gpu(), &texture.wait()?.image())?.as_chunks().0.to_vec())
}

/// A pass on the graphics queue, to see what sampling gives.
struct Canvas {
    gpu: Gpu,
    sprites: SpriteRenderer,
    format: vk::Format,
}

impl Canvas {
    fn new(gpu: &Gpu) -> Outcome<Self> {
        Self::with_format(gpu, vk::Format::R8G8B8A8_SRGB)
    }

    fn with_format(gpu: &Gpu, format: vk::Format) -> Outcome<Self> {
        let sprites = SpriteRenderer::new(gpu)?;
        sprites.warm_up(Targets::new(&[format])).wait()?;
        Ok(Self { gpu: gpu.clone(), sprites, format })
    }

    /// Over transparent black.
    fn draw(&self, size: [u32; 2], sprites: &[Sprite<'_>]) -> Outcome<Vec<Pixel>> {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let device = self.gpu.device();
        let target =
            device.create_image("canvas", &ImageDesc::d2(self.format, size).usage(usage))?;
        let mut encoder = device.encoder(Queue::Graphics)?;
        let desc = PassDesc::new("canvas").color(Attachment::clear(&target, [0.0; 4]));
        encoder
            .render(&desc, |pass| sprites.iter().try_for_each(|s| self.sprites.draw(pass, *s)))?;
        let pixels = encoder.read_image(&target)?;
        encoder.submit()?;
        Ok(pixels.wait()?)
    }

    /// Texel for pixel.
    fn show(&self, image: &Image) -> Outcome<Vec<Pixel>> {
        let rect = Rect::new([0.0; 2], image.size().map(|side| side as f32));
        self.draw(image.size(), &[Sprite::new(image, rect).nearest()])
    }
}

fn near(a: Pixel, b: Pixel, tolerance: u8) -> bool {
    a.into_iter().zip(b).all(|(a, b)| a.abs_diff(b) <= tolerance)
}

fn psnr(a: &[Pixel], b: &[Pixel]) -> f64 {
    assert_eq!(a.len(), b.len());
    let pairs = a.as_flattened().iter().zip(b.as_flattened());
    let squares: f64 = pairs.map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * 4.0 * a.len() as f64 / squares).log10()
}

/// Polls, which unlike a wait for a handle flushes no batch.
#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never came to hold");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Occupies every worker until the result is dropped.
fn stall(gpu: &Gpu) -> Vec<(mpsc::Sender<()>, Handle<()>)> {
    let occupy = |_| {
        let ((release, released), (start, started)) = (mpsc::channel(), mpsc::channel());
        let task = gpu.scheduler().spawn(move || {
            start.send(()).unwrap();
            _ = released.recv();
        });
        started.recv().unwrap();
        (release, task)
    };
    (0..gpu.scheduler().workers()).map(occupy).collect()
}

//! The scene: its pictures, its particles, and what it holds.

mod clouds;
mod frames;
mod models;
mod particles;
mod streamed;

use std::sync::Once;
use std::time::Duration;

use kelson_gfx::glam::{Vec2, Vec3};
use kelson_gfx::scene::{Entity, ModelInstance, Scene, Transform, shapes};
use kelson_gfx::{Camera, Gpu, Orbit, TextureCache};
use kelson_rhi::inspect::Object;
use kelson_rhi::{Image, ImageDesc, Queue, vk};
use kelson_tests::{Outcome, Rig};
use parking_lot::Mutex;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const SIZE: [u32; 2] = [96, 64];
const TICK: Duration = Duration::from_millis(20);

/// A scene, an image to draw it into, and a camera at Z = 5 that looks at the origin.
struct Stage {
    gpu: Gpu,
    textures: TextureCache,
    scene: Scene,
    target: Image,
    camera: Camera,
}

struct Picture {
    pixels: Vec<[u8; 4]>,
    camera: Camera,
}

impl Stage {
    fn new(rig: &Rig) -> Outcome<Self> {
        let gpu = Gpu::builder().device(rig.builder()).workers(2).build()?;
        // With no budget, a texture goes when its last holder does.
        let textures = TextureCache::builder(&gpu).budget(0).build()?;
        let scene = Scene::new(&textures)?;
        let target = target(&gpu, FORMAT, SIZE)?;
        Ok(Self { gpu, textures, scene, target, camera: orbit(Vec3::ZERO, 0.0) })
    }

    fn spawn(&mut self, translation: Vec3, instance: ModelInstance) -> Entity {
        self.scene.world.spawn((Transform { translation, ..Transform::IDENTITY }, instance))
    }

    /// Draws whatever is ready, and does not wait.
    fn frame(&mut self) -> Outcome {
        let mut encoder = self.gpu.device().encoder(Queue::Graphics)?;
        self.scene.render(&mut encoder, &self.target, &self.camera)?;
        encoder.submit()?;
        Ok(())
    }

    /// What the last frame drew.
    fn read(&self) -> Outcome<Picture> {
        let mut encoder = self.gpu.device().encoder(Queue::Graphics)?;
        let pixels = encoder.read_image(&self.target)?;
        encoder.submit()?;
        Ok(Picture { pixels: pixels.wait()?, camera: self.camera })
    }

    fn picture(&mut self) -> Outcome<Picture> {
        self.scene.finish_loading(self.target.format())?;
        self.frame()?;
        self.read()
    }

    /// The names of the live buffers and images.
    fn resources(&self) -> Outcome<Vec<String>> {
        self.gpu.device().drain()?;
        let names = self.gpu.device().objects().into_iter().filter_map(|object| match object {
            Object::Buffer(buffer) => Some(buffer.name().to_owned()),
            Object::Image(image) => Some(image.name().to_owned()),
            _ => None,
        });
        Ok(names.collect())
    }
}

impl Picture {
    /// The pixel at which a point of the world shows.
    fn at(&self, point: Vec3) -> [u8; 3] {
        let size = Vec2::new(SIZE[0] as f32, SIZE[1] as f32);
        let pixel = self.camera.project(point, size).expect("it is in front").as_uvec2();
        let [r, g, b, _] = self.pixels[(pixel.y * SIZE[0] + pixel.x) as usize];
        [r, g, b]
    }

    /// The share of pixels that differ clearly from those of `other`.
    fn changed_from(&self, other: &Self) -> f32 {
        let differ = |(a, b): &(&[u8; 4], &[u8; 4])| (0..3).any(|i| a[i].abs_diff(b[i]) > 12);
        self.pixels.iter().zip(&other.pixels).filter(differ).count() as f32
            / self.pixels.len() as f32
    }
}

fn target(gpu: &Gpu, format: vk::Format, size: [u32; 2]) -> Outcome<Image> {
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    Ok(gpu.device().create_image("target", &ImageDesc::d2(format, size).usage(usage))?)
}

fn orbit(target: Vec3, pitch: f32) -> Camera {
    Orbit::new(target, 5.0).with_angles(0.0, pitch).camera(1.5)
}

fn cube(color: Vec3) -> ModelInstance {
    ModelInstance::from(shapes::cube()).with_tint(color.extend(1.0))
}

/// Which of red, green and blue are bright, if the others are clearly darker.
fn hue(pixel: [u8; 3]) -> &'static str {
    let brightest = pixel.into_iter().max().unwrap_or(0);
    match pixel.map(|value| brightest - value < 40) {
        [true, false, false] => "red",
        [false, true, false] => "green",
        [false, false, true] => "blue",
        [true, false, true] => "magenta",
        [true, true, true] => "grey",
        _ => "mixed",
    }
}

/// The errors logged by any test since the first call, that mention `text`.
fn errors_about(text: &str) -> usize {
    static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    struct Listener;
    impl log::Log for Listener {
        fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
            metadata.level() == log::Level::Error
        }
        fn log(&self, record: &log::Record<'_>) {
            ERRORS.lock().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Listener).expect("no other test installs a logger");
        log::set_max_level(log::LevelFilter::Error);
    });
    ERRORS.lock().iter().filter(|error| error.contains(text)).count()
}

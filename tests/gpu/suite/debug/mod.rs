//! Debug drawing and text on a device.

mod frames;
mod from_shaders;
mod host;
mod lines;
mod pictures;
mod pipelines;
mod styles;
mod tiles;

use std::time::Duration;

use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer};
use kelson_gfx::glam::{Mat4, Vec2, camera::rh::proj::vulkan, vec2};
use kelson_gfx::{Camera, DepthOrder};
use kelson_rhi::vk::{Format, ImageUsageFlags as Usage};
use kelson_rhi::{Attachment, Device, Encoder, Image, ImageDesc, Pass, PassDesc, Queue, Readback};
use kelson_tests::{Outcome, Rig};

const SIZE: [u32; 2] = [160, 120];
const NEAR: f32 = 0.1;

/// At the origin, looking along -Z with a right angle from top to bottom.
fn camera(order: DepthOrder) -> Camera {
    let angle = std::f32::consts::FRAC_PI_2;
    let aspect = SIZE[0] as f32 / SIZE[1] as f32;
    let projection = match order {
        DepthOrder::Normal => vulkan::perspective_infinite(angle, aspect, NEAR),
        DepthOrder::Reversed => vulkan::perspective_infinite_reverse(angle, aspect, NEAR),
    };
    Camera::new(Mat4::IDENTITY, projection, order)
}

fn target(device: &Device, format: Format) -> kelson_rhi::Result<Image> {
    let desc = ImageDesc::d2(format, SIZE).usage(Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC);
    device.create_image("target", &desc)
}

/// A renderer, and a float target that starts transparent, so that alpha is coverage.
struct Canvas {
    device: Device,
    debug: Drawer,
    renderer: DebugRenderer,
    image: Image,
    view: DebugView,
    /// What a depth buffer is cleared to, if there is to be one.
    wall: Option<f32>,
}

impl Canvas {
    fn new(rig: &Rig) -> Outcome<Self> {
        Self::on(rig.device()?)
    }

    fn on(device: Device) -> Outcome<Self> {
        let debug = Drawer::new();
        let image = target(&device, Format::R32G32B32A32_SFLOAT)?;
        let view = DebugView::new(&camera(DepthOrder::Reversed));
        let mut renderer = DebugRenderer::new(&device, &debug);
        renderer.choose_as_for_a_gpu();
        Ok(Self { renderer, device, debug, image, view, wall: None })
    }

    fn pass(
        &self,
        draw: impl FnOnce(&mut Pass<'_>) -> kelson_rhi::Result<()>,
    ) -> Outcome<(Encoder, Readback)> {
        let mut encoder = self.device.encoder(Queue::Graphics)?;
        let depth = ImageDesc::d2(Format::D32_SFLOAT, SIZE).usage(Usage::DEPTH_STENCIL_ATTACHMENT);
        let depth = self.wall.map(|_| self.device.create_image("depth", &depth)).transpose()?;
        let mut desc = PassDesc::new("test").color(Attachment::clear(&self.image, [0.0; 4]));
        if let Some((depth, wall)) = depth.as_ref().zip(self.wall) {
            desc = desc.depth(Attachment::clear(depth, wall));
        }
        encoder.render(&desc, draw)?;
        let pixels = encoder.read_image(&self.image)?;
        Ok((encoder, pixels))
    }

    /// One frame, recorded and not yet submitted.
    fn record(&mut self, draw: impl FnOnce(&Drawer)) -> Outcome<(Encoder, Readback)> {
        draw(&self.debug);
        self.renderer.prepare(Duration::from_millis(10))?;
        self.pass(|pass| self.renderer.draw(pass, self.view))
    }

    fn frame(&mut self, draw: impl FnOnce(&Drawer)) -> Outcome<Pixels> {
        Pixels::of(self.record(draw)?)
    }
}

#[derive(PartialEq)]
struct Pixels(Vec<[f32; 4]>);

impl Pixels {
    fn of((encoder, pixels): (Encoder, Readback)) -> Outcome<Self> {
        encoder.submit()?;
        Ok(Self(pixels.wait()?))
    }

    fn at(&self, x: u32, y: u32) -> [f32; 4] {
        self.0[(y * SIZE[0] + x) as usize]
    }

    fn alpha(&self, x: u32, y: u32) -> f32 {
        self.at(x, y)[3]
    }

    /// Each pixel's centre and alpha.
    fn coverage(&self) -> impl Iterator<Item = (Vec2, f32)> {
        let center = |i: u32| vec2((i % SIZE[0]) as f32, (i / SIZE[0]) as f32) + 0.5;
        (0..).zip(&self.0).map(move |(i, pixel)| (center(i), pixel[3]))
    }

    #[track_caller]
    fn assert_like(&self, other: &Self, tolerance: f32) {
        for ((at, _), (a, b)) in self.coverage().zip(self.0.iter().zip(&other.0)) {
            let alike = a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance);
            assert!(alike, "{a:?} is not {b:?} at {at}");
        }
    }

    fn area(&self) -> f32 {
        self.coverage().map(|(_, alpha)| alpha).sum()
    }

    fn centroid(&self) -> Vec2 {
        self.coverage().map(|(at, alpha)| at * alpha).sum::<Vec2>() / self.area()
    }
}

#[track_caller]
fn assert_near(value: f32, expected: f32, tolerance: f32) {
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected} ± {tolerance}");
}

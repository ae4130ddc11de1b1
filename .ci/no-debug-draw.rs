//! Uses every part of debug drawing, and reports what that cost. See the script of the same name.

use std::hint::black_box;
use std::time::Duration;

use kelson_gfx::debug::{self, DebugRenderer, DebugView, Drawer, Handles, Placement, Pointer, Replay};
use kelson_gfx::glam::{Affine3A, Mat4, Vec2, Vec3};
use kelson_gfx::rhi::{Attachment, Device, ImageDesc, PassDesc, Queue, vk};
use kelson_gfx::{Color, Orbit, debug_draw};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::builder().build()?;
    let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [8, 8]);
    let image =
        device.create_image("target", &desc.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT))?;
    let before = device.objects().len();

    let debug = debug::global();
    let at = black_box(Vec3::ONE);
    let mut renderer = DebugRenderer::new(&device, debug);
    debug.set_channel("ai", black_box(true));
    debug.channel("ai").line(Vec3::ZERO, at).color(Color::RED).seconds(1.0);
    debug.transformed(Affine3A::from_translation(at), |debug| {
        debug.capsule(Vec3::ZERO, at, 0.5).solid(0.5);
        debug.frustum(black_box(Mat4::IDENTITY));
    });
    debug.screen().text(Vec2::ZERO, at);
    let _retained = debug.retain(|debug| drop(debug.grid(at, at, 4, 1.0)));
    let mut step = debug.fixed_step();
    step.arrow(Vec3::ZERO, at);
    step.end_tick();
    debug.spline(&[Vec3::ZERO, at, Vec3::X]);
    let camera = Orbit::new(at, 5.0).camera(1.0);
    let mut placement = Placement::IDENTITY;
    Handles::default().update(debug, &camera, Vec2::splat(8.0), Pointer::default(), &mut placement);
    let path = std::env::args().nth(1).ok_or("name a file to record into")?;
    let recorder = debug.record(&path)?;
    let mut evaluated = false;
    debug_draw!(debug.point({
        evaluated = true;
        at
    }));

    renderer.prepare(Duration::ZERO)?;
    let mut encoder = device.encoder(Queue::Graphics)?;
    let pass = PassDesc::new("overlay").color(Attachment::clear(&image, [0.0; 4]));
    encoder.render(&pass, |pass| renderer.draw(pass, DebugView::default()))?;
    encoder.submit()?.wait()?;

    let sized = size_of::<(Drawer, DebugRenderer)>() > 0;
    println!("sized={sized} evaluated={evaluated} objects={}", device.objects().len() > before);

    recorder.finish()?;
    let replayed = Replay::open(&path).and_then(|mut replay| replay.seek(0)).is_ok();
    println!("recorded={} replayed={replayed}", std::path::Path::new(&path).exists());
    // A shader that has kept its calls needs something to bind, in any build.
    println!("room={}", debug.for_shaders(&device, 100)?.buffer().size() > 128);
    Ok(())
}

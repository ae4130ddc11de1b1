//! Reference pictures.

use std::time::Duration;

use kelson_gfx::debug::{DebugRenderer, Drawer};
use kelson_gfx::glam::{Affine3A, Quat, Vec3, vec2, vec3};
use kelson_gfx::{Color, Orbit};
use kelson_rhi::vk::{Format, ImageUsageFlags as Usage};
use kelson_rhi::{Attachment, ImageDesc, PassDesc, Queue};
use kelson_tests::{Picture, Tolerance, on_one_topology};

fn assert_looks_like(name: &str, draw: impl FnOnce(&Drawer)) {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let debug = Drawer::new();
        let size = [400, 240];
        let mut renderer = DebugRenderer::new(&device, &debug);
        draw(&debug);
        renderer.prepare(Duration::ZERO)?;
        let usage = Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC;
        let image =
            device.create_image(name, &ImageDesc::d2(Format::R8G8B8A8_SRGB, size).usage(usage))?;
        let desc = PassDesc::new(name).color(Attachment::clear(&image, [0.02, 0.02, 0.03, 1.0]));
        let camera = Orbit::new(Vec3::ZERO, 7.0).camera(400.0 / 240.0);
        let mut encoder = device.encoder(Queue::Graphics)?;
        encoder.render(&desc, |pass| renderer.draw(pass, &camera))?;
        let pixels = encoder.read_image(&image)?;
        encoder.submit()?;
        let mut tolerance = Tolerance::default();
        if device.limits().sub_pixel_precision_bits < 8 {
            // With the 4 bits that Vulkan promises, an edge is off by up to 1/32 of a pixel. Beside
            // black, that is 49 in sRGB.
            tolerance.channel = 49;
        }
        Picture { size, pixels: pixels.wait()? }.assert_like(name, tolerance);
        Ok(())
    });
}

#[test]
fn shapes() {
    assert_looks_like("debug-shapes", |debug| {
        debug.grid(Vec3::NEG_Y, Vec3::Y, 8, 1.0).color(Color::hex(0x506070)).width(1.0);
        debug.sphere(vec3(-2.6, 0.0, 0.0), 0.8).color(Color::RED).solid(0.2);
        debug
            .capsule(vec3(-1.0, -0.5, 0.0), vec3(-0.8, 0.9, 0.0), 0.4)
            .color(Color::ORANGE)
            .width(3.0);
        debug
            .cylinder(vec3(0.4, -1.0, 0.0), vec3(0.4, 0.2, 0.0), 0.5)
            .color(Color::YELLOW)
            .solid(0.2);
        debug.cone(vec3(0.4, 0.6, 0.0), vec3(0.4, 1.8, 0.0), 0.5).color(Color::GREEN);
        debug
            .obb(vec3(2.2, 0.0, 0.0), Quat::from_rotation_z(0.5), Vec3::splat(0.5))
            .dashed(6.0, 4.0);
        debug.bone(vec3(1.5, 1.2, 0.0), vec3(3.2, 1.8, 0.0)).color(Color::CYAN);
        debug
            .arc(vec3(-2.4, 1.3, 0.0), Vec3::Z, Vec3::X * 0.7, 2.5)
            .color(Color::MAGENTA)
            .solid(0.3);
        debug.axes(Affine3A::from_translation(vec3(0.0, -1.0, 1.6)), 1.0);
    });
}

#[test]
fn text() {
    assert_looks_like("debug-text", |debug| {
        let screen = debug.screen();
        screen.aabb(vec2(250.0, 0.0), vec2(400.0, 240.0)).solid(0.7).width(0.0);
        for (y, size) in [(4.0, 9.0), (18.0, 12.0), (36.0, 16.0), (58.0, 24.0)] {
            screen
                .text(vec2(6.0, y), "Sphinx of black quartz, judge my vow: 0123456789 {Ωжß}")
                .size(size);
        }
        screen.text(vec2(6.0, 84.0), "@Rg").size(130.0).color(Color::ORANGE).halo(false);
        screen.text(vec2(215.0, 100.0), "dark on\nany ground").size(20.0).color(Color::BLACK);
    });
}

#[test]
fn the_comparison_allows_small_or_few_differences_and_no_others() {
    let grey = Picture { size: [50, 40], pixels: vec![[100; 4]; 2000] };
    let changed = |count: usize, value: u8| {
        let mut picture = grey.clone();
        picture.pixels[..count].fill([100, 100, 100, value]);
        picture.compare(&grey, Tolerance::default())
    };
    assert_eq!((changed(2000, 112), changed(2, 0)), (Ok(()), Ok(())));
    assert_eq!(changed(3, 113), Err("3 pixels differ, and 2 may".to_owned()));
    let turned = Picture { size: [40, 50], ..grey.clone() };
    assert!(turned.compare(&grey, Tolerance::default()).is_err());
}

//! Depth modes, formats, dashes, fills, views and text.

use std::time::Duration;

use kelson_gfx::debug::{DebugView, Depth, Drawer};
use kelson_gfx::glam::{Vec2, Vec3, vec2, vec3};
use kelson_gfx::runtime::Scheduler;
use kelson_gfx::text::{Anchor, TextBatch, TextRenderer, TextStyle};
use kelson_gfx::{Camera2d, Color, DepthOrder, Gpu};
use kelson_rhi::vk::{Format, FormatFeatureFlags, ImageUsageFlags as Usage};
use kelson_rhi::{Attachment, ImageDesc, PassDesc, Queue, Targets};
use kelson_tests::on_one_topology;

use super::{Canvas, Pixels, SIZE, assert_near, camera, target};

#[test]
fn depth_modes_work_in_either_order_with_any_depth_format_and_sample_count() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let device = canvas.device.clone();
        let modes = [(Depth::OnTop, 255), (Depth::Tested, 0), (Depth::Dimmed, 51)];
        // A wall at 2 units. Each row has a line in front of it, one on it and one behind it.
        for (row, (mode, _)) in modes.into_iter().enumerate() {
            for (column, distance) in [1.0, 2.0, 4.0].into_iter().enumerate() {
                let at = vec3(column as f32 - 1.0, 0.5 - row as f32 / 2.0, -1.0) * distance;
                canvas.debug.line(at - Vec3::X * 0.1, at + Vec3::X * 0.1).width(4.0).depth(mode);
            }
        }
        canvas.renderer.prepare(Duration::ZERO)?;

        let stencil =
            [Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT].into_iter().find(|&format| {
                device
                    .format_features(format)
                    .contains(FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT)
            });
        let stencil = stencil.expect("Vulkan promises one of them");
        for (format, samples) in [(Format::D16_UNORM, 1), (Format::D32_SFLOAT, 4), (stencil, 1)] {
            let image = |format, usage| {
                device.create_image(
                    "attachment",
                    &ImageDesc::d2(format, SIZE).samples(samples).usage(usage),
                )
            };
            let result = target(&device, Format::R8G8B8A8_UNORM)?;
            let many = image(result.format(), Usage::COLOR_ATTACHMENT)?;
            let depth = image(format, Usage::DEPTH_STENCIL_ATTACHMENT)?;
            for camera in [DepthOrder::Normal, DepthOrder::Reversed].map(camera) {
                let wall = camera.projection.project_point3(Vec3::Z * -2.0).z;
                let color = match samples {
                    1 => Attachment::clear(&result, [0.0; 4]),
                    _ => Attachment::clear(&many, [0.0; 4]).resolve(&result),
                };
                let desc =
                    PassDesc::new("test").color(color).depth(Attachment::clear(&depth, wall));
                let mut encoder = device.encoder(Queue::Graphics)?;
                encoder.render(&desc, |pass| canvas.renderer.draw(pass, &camera))?;
                let pixels = encoder.read_image(&result)?;
                encoder.submit()?;
                let pixels = pixels.wait::<[u8; 4]>()?;
                for (y, (mode, behind)) in [30, 60, 90].into_iter().zip(modes) {
                    let alphas = [20, 80, 140].map(|x| pixels[y * SIZE[0] as usize + x][3]);
                    assert_eq!(alphas, [255, 255, behind], "{mode:?}, {format:?}, {camera:?}");
                }
            }
        }
        let without_depth =
            Pixels::of(canvas.pass(|pass| canvas.renderer.draw(pass, canvas.view))?)?;
        assert_eq!([30, 60, 90].map(|y| without_depth.alpha(140, y)), [1.0; 3]);
        Ok(())
    });
}

#[test]
fn a_colour_looks_the_same_in_any_format_and_other_attachments_are_left_alone() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let color = Color::rgb(200, 100, 30);
        let float = canvas.frame(|debug| drop(debug.screen().point(Vec2::ZERO).color(color)))?;
        (0..4).for_each(|i| assert_near(float.at(0, 0)[i], color.to_linear()[i], 1e-3));

        let other = target(&canvas.device, Format::R8G8B8A8_UNORM)?;
        for (format, expected) in [
            (Format::R8G8B8A8_UNORM, [200, 100, 30, 255]),
            (Format::R8G8B8A8_SRGB, [200, 100, 30, 255]),
            (Format::B8G8R8A8_SRGB, [30, 100, 200, 255]),
        ] {
            let image = target(&canvas.device, format)?;
            let [first, second] = [&image, &other].map(|image| Attachment::clear(image, [0.0; 4]));
            let mut encoder = canvas.device.encoder(Queue::Graphics)?;
            let desc = PassDesc::new("test").color(first).color(second);
            encoder.render(&desc, |pass| canvas.renderer.draw(pass, canvas.view))?;
            let (first, second) = (encoder.read_image(&image)?, encoder.read_image(&other)?);
            encoder.submit()?;
            let pixel = first.wait::<[u8; 4]>()?[0];
            assert!(
                pixel.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1),
                "{format:?}: {pixel:?}"
            );
            assert_eq!(second.wait::<u32>()?[0], 0);
        }

        let integers = target(&canvas.device, Format::R32_UINT)?;
        let desc = PassDesc::new("test").color(Attachment::overwrite(&integers));
        let mut encoder = canvas.device.encoder(Queue::Graphics)?;
        let error =
            encoder.render(&desc, |pass| canvas.renderer.draw(pass, canvas.view)).unwrap_err();
        assert!(error.to_string().contains("R32_UINT"), "{error}");
        Ok(())
    });
}

#[test]
fn dashes_have_their_length_and_carry_on_round_a_curve() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let (from, to) = (vec2(10.0, 20.5), vec2(150.0, 20.5));
        let line = canvas.frame(|debug| drop(debug.screen().line(from, to).dashed(6.0, 4.0)))?;
        (10..150).for_each(|x| assert_near(line.alpha(x, 20), f32::from(x % 10 < 6), 0.02));

        let mut circle = |dash| {
            canvas.frame(|debug| {
                drop(debug.screen().circle(vec2(80.0, 60.0), 50.0).dashed(dash, 8.0))
            })
        };
        assert_near(circle(8.0)?.area() / circle(0.0)?.area(), 0.5, 0.06);
        Ok(())
    });
}

#[test]
fn every_solid_has_the_opacity_asked_for_and_no_cracks() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        const A: Vec3 = vec3(-0.4, -0.3, -2.5);
        const B: Vec3 = vec3(0.9, 0.7, -1.8);
        let shapes: [fn(&Drawer); 9] = [
            |debug| drop(debug.sphere(A, 0.7).solid(0.4)),
            |debug| drop(debug.capsule(A, B, 0.4).solid(0.4)),
            |debug| drop(debug.cylinder(A, B, 0.4).solid(0.4)),
            |debug| drop(debug.cone(A, B, 0.4).solid(0.4)),
            |debug| drop(debug.aabb(A, B).solid(0.4)),
            |debug| drop(debug.bone(A, B).solid(0.4)),
            |debug| drop(debug.arrow(A, B).solid(0.4)),
            |debug| drop(debug.circle(A, Vec3::ONE, 0.7).solid(0.4)),
            |debug| drop(debug.triangle(A, B, vec3(0.5, -0.5, -1.0)).solid(0.4)),
        ];
        for (index, shape) in shapes.into_iter().enumerate() {
            let pixels = canvas.frame(|debug| shape(&debug.with_width(0.0)))?;
            let wrong =
                pixels.coverage().filter(|&(_, alpha)| alpha > 0.0 && (alpha - 0.4).abs() > 0.01);
            // Rounding may fold a sliver over at the silhouette.
            assert!(pixels.area() > 10.0 && wrong.count() <= 1, "shape {index}");
        }
        let ball =
            canvas.frame(|debug| drop(debug.sphere(Vec3::Z * -2.0, 1.0).solid(1.0).width(0.0)))?;
        let radius = 60.0 / 3f32.sqrt();
        assert_near(ball.area() / (std::f32::consts::PI * radius * radius), 0.99, 0.015);
        Ok(())
    });
}

#[test]
fn one_frame_is_drawn_into_several_views_each_with_its_cameras() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        canvas.debug.world_2d().point(vec2(11.0, 21.0)).color(Color::RED);
        canvas.debug.screen().point(vec2(10.0, 100.0)).color(Color::GREEN);
        canvas.debug.screen().line(vec2(70.0, 5.0), vec2(200.0, 5.0)).color(Color::BLUE).width(2.0);
        canvas.renderer.prepare(Duration::ZERO)?;
        let view = |x, zoom| {
            let camera = Camera2d::new(vec2(10.0, 20.0), zoom);
            DebugView::default().viewport([x, 0], [80, 120]).camera_2d(camera)
        };
        let views =
            [view(0, 10.0), view(80, 30.0), view(500, 1.0), view(0, 1.0).viewport([0; 2], [0; 2])];
        let draw = |pass: &mut kelson_rhi::Pass<'_>| {
            views.into_iter().try_for_each(|view| canvas.renderer.draw(pass, view))
        };
        let pixels = Pixels::of(canvas.pass(draw)?)?;
        assert_eq!([pixels.at(50, 50), pixels.at(150, 30)], [Color::RED.to_linear(); 2]);
        assert_eq!([pixels.at(10, 100), pixels.at(90, 100)], [Color::GREEN.to_linear(); 2]);
        assert_eq!([79, 80, 159].map(|x| pixels.alpha(x, 5).round()), [1.0, 0.0, 1.0]);
        Ok(())
    });
}

#[test]
fn text_is_sharp_and_in_proportion_at_any_size() {
    on_one_topology(|rig| {
        let canvas = Canvas::new(rig)?;
        let renderer = TextRenderer::new(&Gpu::new(canvas.device.clone(), Scheduler::new()))?;
        renderer.warm_up(Targets::new(&[canvas.image.format()])).wait()?;
        let draw = |text: &str, size: f32| {
            let mut batch = TextBatch::new();
            batch.add(vec2(80.0, 60.0), text, TextStyle::new(size).anchor(Anchor::CENTER));
            Pixels::of(canvas.pass(|pass| renderer.draw(pass, &batch))?)
        };
        let (small, large) = (draw("O&", 16.0)?, draw("O&", 112.0)?);
        assert_near(large.area() / small.area() / 49.0, 1.0, 0.08);
        assert!(large.centroid().abs_diff_eq(vec2(80.0, 60.0), 6.0));
        // Across the middle of the O: two strokes around a hole, with edges at most two pixels soft.
        let row: Vec<_> = (0..80).map(|x| large.alpha(x, 60)).collect();
        assert_eq!(row.chunk_by(|a, b| (*a > 0.5) == (*b > 0.5)).count(), 5);
        assert!(row.iter().filter(|&&alpha| alpha > 0.0 && alpha < 1.0).count() <= 8);

        assert!(draw("漢", 40.0)?.area() > 50.0, "a missing character should show as a box");
        assert_eq!(draw(" \n", 40.0)?.area(), 0.0);
        assert!(draw("ü", 80.0)? == draw("u\u{308}", 80.0)?);
        Ok(())
    });
}

#[test]
fn a_label_follows_its_point_and_keeps_its_size() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let near = canvas.frame(|debug| drop(debug.text(vec3(0.0, 0.0, -1.0), 42)))?;
        let far = canvas.frame(|debug| drop(debug.text(vec3(50.0, 25.0, -100.0), 42)))?;
        assert!(near.centroid().abs_diff_eq(vec2(80.0, 60.0), 1.5));
        assert!((far.centroid() - near.centroid()).abs_diff_eq(vec2(30.0, -15.0), 0.05));
        assert_near(far.area(), near.area(), 0.5);
        Ok(())
    });
}

//! The egui renderer, judged by its pixels.

use egui::{
    Color32, ColorImage, Context, RawInput, Rect, TextureId, TextureOptions, Ui, pos2, vec2,
};
use kelson_gfx::{
    Gpu,
    egui::{Picture, UiRenderer, callback},
};
use kelson_rhi::{Attachment, Image, ImageDesc, PassDesc, Queue, inspect::Object, vk};
use kelson_tests::{Outcome, Rig, on_each_topology, on_one_topology};
use vk::{Format, ImageUsageFlags as Usage};

const SIDE: u32 = 64;
const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];
const BLACK: [u8; 4] = [0, 0, 0, 255];

struct Screen {
    gpu: Gpu,
    ctx: Context,
    renderer: UiRenderer,
    format: Format,
    scale: f32,
}

struct Pixels(Vec<[u8; 4]>);

impl Pixels {
    #[track_caller]
    fn expect(&self, [x, y]: [u32; 2], wanted: [u8; 4]) {
        let found = self.0[(y * SIDE + x) as usize];
        let near = found.iter().zip(wanted).all(|(found, wanted)| found.abs_diff(wanted) <= 1);
        assert!(near, "pixel {x},{y} is {found:?}, not {wanted:?}");
    }

    fn count(&self, color: [u8; 4]) -> usize {
        self.0.iter().filter(|pixel| **pixel == color).count()
    }
}

impl Screen {
    fn new(rig: &Rig) -> Outcome<Self> {
        let gpu = Gpu::builder().device(rig.builder()).workers(2).build()?;
        let ctx = Context::default();
        let renderer = UiRenderer::new(&gpu);
        Ok(Self { gpu, ctx, renderer, format: Format::R8G8B8A8_UNORM, scale: 1.0 })
    }

    /// One frame of egui, over black.
    fn show(&mut self, build: impl FnMut(&mut Ui)) -> Outcome<Pixels> {
        let mut input = RawInput {
            screen_rect: Some(square(0.0, SIDE as f32 / self.scale)),
            ..Default::default()
        };
        input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point =
            Some(self.scale);
        let mut output = self.ctx.run_ui(input, build);
        let painting = self.renderer.prepare(&self.ctx, &mut output)?;

        let device = self.gpu.device();
        let usage = Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC;
        let target =
            device.create_image("screen", &ImageDesc::d2(self.format, [SIDE; 2]).usage(usage))?;
        let desc = PassDesc::new("ui").color(Attachment::clear(&target, [0.0, 0.0, 0.0, 1.0]));
        // A recording that is dropped asks for the pipelines, and must lose no texture.
        device.encoder(Queue::Graphics)?.render(&desc, |pass| painting.draw(pass))?;
        self.gpu.pipelines_ready().wait()?;
        let mut cmd = device.encoder(Queue::Graphics)?;
        cmd.render(&desc, |pass| painting.draw(pass))?;
        let pixels = cmd.read_image(&target)?;
        cmd.submit()?;
        Ok(Pixels(pixels.wait()?))
    }

    fn picture(&mut self, picture: &Picture) -> Outcome<Pixels> {
        self.show(|ui| picture.paint_at(ui, square(0.0, 64.0)))
    }

    fn texture(&mut self, id: TextureId) -> Outcome<Pixels> {
        self.show(|ui| {
            _ = ui.painter().image(id, square(0.0, 64.0), square(0.0, 1.0), Color32::WHITE)
        })
    }

    fn upload<T: bytemuck::Pod>(&self, desc: ImageDesc, texels: &[T]) -> Outcome<Image> {
        let image = self.gpu.device().create_image("picture", &desc)?;
        let mut cmd = self.gpu.device().encoder(Queue::Upload)?;
        cmd.write_image(&image, texels)?;
        cmd.submit()?;
        Ok(image)
    }

    fn dot(&self, color: [u8; 4]) -> Outcome<Image> {
        self.upload(ImageDesc::d2(Format::R8G8B8A8_SRGB, [1, 1]), &color)
    }

    fn images_named(&self, name: &str) -> Outcome<usize> {
        self.gpu.device().drain()?;
        let named =
            |object: &&Object| matches!(object, Object::Image(image) if image.name() == name);
        Ok(self.gpu.device().objects().iter().filter(named).count())
    }
}

fn square(min: f32, max: f32) -> Rect {
    Rect::from_min_max(pos2(min, min), pos2(max, max))
}

#[test]
fn colours_are_the_same_in_unorm_and_srgb_targets() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let srgb = screen.dot([200, 100, 30, 255])?;
        let light = ImageDesc::d2(Format::R32G32B32A32_SFLOAT, [1, 1]);
        let light = screen.upload(light, &[0.5_f32, 9.0, f32::NAN, 1.0])?;
        let data = screen.upload(ImageDesc::d2(Format::R8_UNORM, [1, 1]), &[128_u8])?;
        for (format, half_white) in [(Format::R8G8B8A8_UNORM, 128), (Format::R8G8B8A8_SRGB, 188)] {
            screen.format = format;
            let pixels = screen.show(|ui| {
                ui.painter().rect_filled(square(0.0, 10.0), 0.0, Color32::from_rgb(200, 100, 30));
                ui.painter().rect_filled(square(10.0, 20.0), 0.0, Color32::from_white_alpha(128));
                Picture::new(&srgb).paint_at(ui, square(20.0, 30.0));
                Picture::new(&light).paint_at(ui, square(30.0, 40.0));
                Picture::new(&data).paint_at(ui, square(40.0, 50.0));
            })?;
            pixels.expect([5, 5], [200, 100, 30, 255]);
            pixels.expect([15, 15], [half_white, half_white, half_white, 255]);
            pixels.expect([25, 25], [200, 100, 30, 255]);
            pixels.expect([35, 35], [188, 255, 0, 255]);
            pixels.expect([45, 45], [128, 0, 0, 255]);
        }
        Ok(())
    });
}

/// A 16-bit file used to be shown darker than its own thumbnail.
#[test]
fn sixteen_bit_colour_is_light_unless_it_is_said_to_be_data() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let desc = ImageDesc::d2(Format::R16G16B16A16_UNORM, [1, 1]);
        let half = Picture::new(&screen.upload(desc, &[0x8000_u16, 0, 0, 0xffff])?);
        screen.picture(&half)?.expect([9, 9], [188, 0, 0, 255]);
        screen.picture(&half.linear(false))?.expect([9, 9], [128, 0, 0, 255]);
        Ok(())
    });
}

#[test]
fn clipping_is_exact_at_every_scale() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        for scale in [1.0, 1.5, 2.0] {
            screen.scale = scale;
            let pixels = screen.show(|ui| {
                let fill = |clip, color| {
                    let mut painter = ui.painter().clone();
                    painter.set_clip_rect(clip);
                    painter.rect_filled(square(-500.0, 500.0), 0.0, color);
                };
                fill(square(10.0, 20.0), Color32::RED);
                fill(square(-50.0, 4.0), Color32::GREEN);
                fill(square(100.0, 200.0), Color32::BLUE);
            })?;
            let px = |points: f32| (points * scale) as u32;
            assert_eq!(pixels.count(RED) as u32, px(10.0).pow(2));
            assert_eq!(pixels.count(GREEN) as u32, px(4.0).pow(2));
            assert_eq!(pixels.count(BLUE), 0);
            pixels.expect([px(10.0); 2], RED);
        }
        Ok(())
    });
}

#[test]
fn a_partial_update_changes_its_region_alone_and_freeing_frees() {
    on_each_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let options = TextureOptions::NEAREST.with_mipmap_mode(Some(egui::TextureFilter::Linear));
        let mut texture =
            screen.ctx.load_texture("patched", ColorImage::filled([4, 4], Color32::RED), options);
        let id = texture.id();
        assert_eq!(screen.texture(id)?.count(RED), 64 * 64);

        texture.set_partial([1, 2], ColorImage::filled([2, 1], Color32::GREEN), options);
        let pixels = screen.texture(id)?;
        assert_eq!((pixels.count(GREEN), pixels.count(RED)), (2 * 256, 14 * 256));
        pixels.expect([16, 32], GREEN);
        let tiny = |ui: &mut Ui| {
            _ = ui.painter().image(id, square(0.0, 1.0), square(0.0, 1.0), Color32::WHITE)
        };
        screen.show(tiny)?.expect([0, 0], [223, 32, 0, 255]);

        assert_eq!(screen.images_named("egui texture")?, 1);
        drop(texture);
        assert_eq!(screen.texture(id)?.count(RED), 14 * 256, "it is freed after its last frame");
        assert_eq!(screen.images_named("egui texture")?, 0);
        Ok(())
    });
}

#[test]
fn a_handle_shows_its_placeholder_and_then_its_image() {
    on_each_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let icon = screen.dot(BLUE)?;
        let (promise, handle) = screen.gpu.scheduler().promise::<Image>();
        screen.picture(&Picture::loading(&handle).placeholder(&icon))?.expect([9, 9], BLUE);
        assert!(screen.picture(&Picture::loading(&handle))?.count(BLACK) < 64 * 64, "a spinner");
        promise.resolve(screen.dot(GREEN)?);
        screen.picture(&Picture::loading(&handle).placeholder(&icon))?.expect([9, 9], GREEN);

        let failed = kelson_gfx::runtime::Handle::<Image>::failed("no such file");
        screen.picture(&Picture::loading(&failed).placeholder(&icon))?.expect([9, 9], BLUE);
        Ok(())
    });
}

#[test]
fn an_id_is_never_reused_and_holds_no_image() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let red = Picture::new(&screen.dot(RED)?).texture(&screen.ctx).unwrap().id;
        screen.texture(red)?.expect([9, 9], RED);
        assert_eq!(screen.images_named("picture")?, 0);

        let green = Picture::new(&screen.dot(GREEN)?).texture(&screen.ctx).unwrap().id;
        assert_ne!(red, green);
        screen.texture(red)?.expect([9, 9], BLACK);
        Ok(())
    });
}

#[test]
fn transparent_texels_lend_no_colour() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let texels = [RED, [0, 255, 0, 0]];
        let image = screen.upload(ImageDesc::d2(Format::R8G8B8A8_SRGB, [2, 1]), &texels)?;
        let pixels = screen.picture(&Picture::new(&image))?;
        assert!(pixels.0.iter().all(|pixel| pixel[1] == 0));
        pixels.expect([31, 32], [131, 0, 0, 255]);
        assert_eq!(screen.picture(&Picture::new(&image).nearest())?.count(RED), 32 * 32);
        Ok(())
    });
}

#[test]
fn mips_layers_and_channels_can_be_chosen() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let desc = ImageDesc::d2(Format::R8G8B8A8_SRGB, [2, 2]).mips(2).layers(2);
        let texels = [&[RED; 4][..], &[GREEN; 4], &[BLUE, [200, 100, 30, 60]]].concat();
        let all = Picture::new(&screen.upload(desc, &texels)?);
        let last = || all.clone().mip(9).layer(9);
        for (picture, wanted) in [
            (all.clone(), RED),
            (all.clone().layer(1), GREEN),
            (all.clone().mip(1), BLUE),
            (last(), [47, 24, 7, 255]),
            (last().channels([true, false, true, false]), [200, 0, 30, 255]),
            (last().channels([false, true, false, false]), [100, 100, 100, 255]),
            (last().channels([false, false, false, true]), [60, 60, 60, 255]),
        ] {
            screen.picture(&picture)?.expect([9, 9], wanted);
        }
        screen.show(|ui| all.paint_at(ui, square(0.0, 1.0)))?.expect([0, 0], BLUE);
        Ok(())
    });
}

#[test]
fn every_type_of_image_is_shown() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let device = screen.gpu.device().clone();
        let drawn = |desc: ImageDesc, usage| device.create_image("drawn", &desc.usage(usage));
        let depth = ImageDesc::d2(Format::D32_SFLOAT, [4, 4]);
        let depth = drawn(depth, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED)?;
        let color = ImageDesc::d2(Format::R8G8B8A8_UNORM, [4, 4]);
        let samples = drawn(color.samples(4), Usage::COLOR_ATTACHMENT | Usage::SAMPLED)?;
        let mut cmd = device.encoder(Queue::Graphics)?;
        cmd.render(&PassDesc::new("depth").depth(Attachment::clear(&depth, 0.1)), |_| Ok(()))?;
        let blue = Attachment::clear(&samples, [0.0, 0.0, 1.0, 1.0]);
        cmd.render(&PassDesc::new("samples").color(blue), |_| Ok(()))?;
        cmd.submit()?;

        let upload =
            |desc, texels: &[[u8; 4]]| screen.upload(desc, texels).map(|i| Picture::new(&i));
        let rgba = Format::R8G8B8A8_UNORM;
        for (picture, wanted) in [
            (upload(ImageDesc::d1(rgba, 1), &[RED])?, RED),
            (upload(ImageDesc::d3(rgba, [1, 1, 3]), &[RED, GREEN, BLUE])?.layer(1), GREEN),
            (upload(ImageDesc::cube(rgba, 1), &[RED, RED, RED, RED, BLUE, RED])?.layer(4), BLUE),
            (upload(ImageDesc::d2(Format::R32_UINT, [1, 1]), &[[77, 0, 0, 0]])?, [77, 0, 0, 255]),
            (upload(ImageDesc::d2(Format::R8G8B8A8_SINT, [1, 1]), &[[0, 127, 0, 0]])?, GREEN),
            (Picture::new(&depth).gain(2.0), [51, 0, 0, 255]),
            (Picture::new(&samples), BLUE),
        ] {
            screen.picture(&picture)?.expect([9, 9], wanted);
        }

        let unsampled = drawn(ImageDesc::d2(rgba, [4, 4]), Usage::COLOR_ATTACHMENT)?;
        assert!(Picture::new(&unsampled).texture(&screen.ctx).is_none());
        Ok(())
    });
}

#[test]
fn a_callback_runs_in_order_and_egui_goes_on_after_it() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        // The callback draws another context's frame, which fills the whole pass.
        let inner = Context::default();
        let mut renderer = UiRenderer::new(&screen.gpu);
        let mut output = inner.run_ui(RawInput::default(), |ui| {
            ui.painter().rect_filled(square(0.0, 32.0), 0.0, Color32::GREEN);
        });
        let painting = std::sync::Arc::new(renderer.prepare(&inner, &mut output)?);
        let pixels = screen.show(|ui| {
            let painting = painting.clone();
            ui.painter().rect_filled(square(0.0, 64.0), 0.0, Color32::RED);
            ui.painter().add(callback(square(8.0, 24.0), move |pass, info| {
                assert_eq!(info.viewport.size(), vec2(16.0, 16.0));
                painting.draw(pass)
            }));
            ui.painter().rect_filled(square(28.0, 48.0), 0.0, Color32::BLUE);
        })?;
        pixels.expect([9, 9], GREEN);
        pixels.expect([30, 30], BLUE);
        pixels.expect([60, 60], RED);
        Ok(())
    });
}

#[test]
fn a_picture_takes_a_range_and_marks_what_is_not_finite() {
    on_one_topology(|rig| {
        let mut screen = Screen::new(rig)?;
        let device = screen.gpu.device().clone();
        let image = device.create_image("values", &ImageDesc::d2(Format::R32_SFLOAT, [2, 2]))?;
        let mut cmd = device.encoder(Queue::Graphics)?;
        cmd.write_image(&image, &[-3.0, -2.75, f32::NAN, f32::NEG_INFINITY])?;
        cmd.submit()?;
        let picture = Picture::new(&image).channels([true, false, false, false]).nearest();
        let picture = picture.linear(false).range(-3.0, -2.0);
        let magenta = [255, 0, 255, 255];
        let cyan = [0, 255, 255, 255];
        let marked = picture.clone().mark_non_finite();
        for (picture, nan, infinite) in [(picture, BLACK, BLACK), (marked, magenta, cyan)] {
            let pixels = screen.show(|ui| picture.paint_at(ui, square(0.0, SIDE as f32)))?;
            pixels.expect([16, 16], BLACK);
            pixels.expect([48, 16], [64, 64, 64, 255]);
            pixels.expect([16, 48], nan);
            pixels.expect([48, 48], infinite);
        }
        Ok(())
    });
}

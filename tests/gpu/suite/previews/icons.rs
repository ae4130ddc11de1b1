//! Baking and sharing icons.

use std::collections::HashSet;

use kelson_gfx::previews::{Figure, Icon, IconCache, Previews};
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::text::{TextBatch, TextRenderer};
use kelson_gfx::{Color, Rect, TextureCache};
use kelson_rhi::{Attachment, ImageDesc, PassDesc, Queue, Targets, vk};
use kelson_tests::strict::Queues;
use kelson_tests::{Tolerance, on_each_topology, on_one_topology};

use super::{frames_until, is_alive, occupy, open, read, until};

#[test]
fn the_hue_colours_the_paper_and_leaves_the_ink() {
    on_each_topology(|rig| {
        let gpu = open(rig)?;
        let icons = IconCache::new(&gpu);
        for (channel, hue) in [0, 120, 240].into_iter().enumerate() {
            let picture = read(&gpu, &icons.wait(&Icon::new("", hue, Figure::Blank))?)?;
            // The sheet, the dog-ear and the backing.
            let parts = [[200, 200], [350, 100], [256, 384]].map(|[x, y]| picture.at(x, y));
            for pixel in parts {
                let mut others = (0..3).filter(|&other| other != channel);
                assert!(others.all(|other| pixel[other] < pixel[channel]), "{hue}: {pixel:?}");
            }
            assert!(parts.is_sorted_by_key(|pixel| 255 - pixel[(channel + 1) % 3]), "{parts:?}");
            for [x, y] in [[84, 200], [256, 324], [332, 80]] {
                assert_eq!(picture.at(x, y), [36, 36, 36, 255]);
            }
            assert_eq!(picture.at(10, 10), [36, 36, 36, 0]);
        }
        Ok(())
    });
}

#[test]
fn pictures_are_shared_by_hue_and_figure_whatever_the_label() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let icons = IconCache::new(&gpu);
        let id = |label, hue, figure| icons.wait(&Icon::new(label, hue, figure)).map(|it| it.id());
        let first = id("PNG", 10, Figure::Lines)?;
        assert_eq!(id("JPG", 370, Figure::Lines)?, first);
        assert_ne!(id("PNG", 11, Figure::Lines)?, first);
        assert_ne!(id("PNG", 10, Figure::Box)?, first);
        assert_eq!(icons.bakes(), 3);

        let previews = Previews::new(&TextureCache::new(&gpu)?);
        let unknown = (0..1000).map(|n| previews.icon(&format!("file.x{n}")));
        assert_eq!(unknown.map(|icon| (icon.hue, icon.figure)).collect::<HashSet<_>>().len(), 12);

        drop(icons);
        until("the picture was freed", || (!is_alive(&gpu, first)).then_some(()));
        Ok(())
    });
}

#[test]
fn a_frame_bakes_at_most_one_icon() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let icons = IconCache::new(&gpu);
        let all = [0, 60, 120, 180, 240].map(|hue| Icon::new("", hue, Figure::Blank));
        let ready = || all.iter().filter_map(|icon| icons.get(icon)).count();
        for frame in 1..=all.len() {
            until("one more was baked", || (ready() >= frame).then_some(()));
            assert_eq!((ready(), icons.bakes()), (frame, frame as u64));
            gpu.device().host_frame().retire();
        }
        assert_eq!((ready(), icons.bakes()), (5, 5));
        Ok(())
    });
}

#[test]
fn asking_never_waits_and_bakes_do_not_pile_up_behind_a_slow_one() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let icons = IconCache::new(&gpu);
        icons.wait(&Icon::new("", 0, Figure::Wave))?;
        let all = [60, 120, 180].map(|hue| Icon::new("", hue, Figure::Blank));
        let stalled = (occupy(&gpu), rig.layer().close_gate(Queues::All));
        for _ in 0..5 {
            gpu.device().host_frame().retire();
            assert!(all.iter().all(|icon| icons.get(icon).is_none()));
        }
        assert_eq!(icons.bakes(), 2);
        drop(stalled);
        frames_until(&gpu, &icons, &all[2], |_| true);
        Ok(())
    });
}

#[test]
fn the_built_in_icons_look_as_they_should() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let device = gpu.device();
        let format = vk::Format::R8G8B8A8_SRGB;
        let previews = Previews::new(&TextureCache::new(&gpu)?);
        let icons = IconCache::new(&gpu);
        let sprites = SpriteRenderer::new(&gpu)?;
        let text = TextRenderer::new(&gpu)?;
        sprites.warm_up(Targets::new(&[format])).wait()?;
        text.warm_up(Targets::new(&[format])).wait()?;

        let extensions =
            "png exr ktx2 psd mp4 glb fbx blend prefab wav md frag rs json mtl xyz pak";
        let files = extensions.split(' ').map(|extension| previews.icon(&format!("a.{extension}")));
        let folder = previews.icon(kelson_gfx::previews::Entry::new("textures", true));
        let mut labels = TextBatch::new();
        let mut pictures = Vec::new();
        for (index, icon) in (0_u16..).zip([folder].into_iter().chain(files)) {
            let large = [index % 6, index / 6].map(|n| f32::from(16 + n * 144));
            for (corner, side) in [(large, 128.0), ([f32::from(16 + index * 47), 448.0], 48.0)] {
                pictures.push((icons.wait(&icon)?, Rect::new(corner, [side; 2])));
                icon.label_at(corner, side).inspect(|label| label.add_to(&mut labels));
            }
        }

        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let page = device.create_image("page", &ImageDesc::d2(format, [880, 512]).usage(usage))?;
        let mut encoder = device.encoder(Queue::Graphics)?;
        let cleared = Attachment::clear(&page, Color::hex(0x1c1f27).to_linear());
        encoder.render(&PassDesc::new("icons").color(cleared), |pass| {
            pictures
                .iter()
                .try_for_each(|(image, at)| sprites.draw(pass, Sprite::new(image, *at)))?;
            text.draw(pass, &labels)
        })?;
        encoder.submit()?;
        read(&gpu, &page)?.assert_like("icons", Tolerance::default());
        Ok(())
    });
}

//! Views, and slices of a volume.

use kelson_rhi::{
    Attachment, Query,
    Queue::{Graphics, Upload},
};
use kelson_tests::{Config, Rig, on_one_topology, usual_topology};

use super::*;

fn layered(device: &Device, layers: u32) -> Result<Image> {
    let desc = ImageDesc::d2(RGBA, [2, 1]).layers(layers).usage(COPIED | Usage::COLOR_ATTACHMENT);
    device.create_image("layered", &desc)
}

pub(super) fn lacks_multiview(device: &Device) -> Result<bool> {
    let image = layered(device, 2)?;
    let desc = PassDesc::new("views").color(Attachment::load(&image)).view_mask(0b11);
    Ok(lacks(device, "multiview", || device.encoder(Graphics)?.render(&desc, |_| Ok(())))
        && lacks(device, "multiview", || flat(device, &desc)))
}

#[test]
fn each_view_is_drawn_into_its_layer_and_the_others_are_kept() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_multiview(&device)? {
            return Ok(());
        }
        let image = layered(&device, 4)?;
        let counts = device.buffer("counts", 8)?;
        let desc = PassDesc::new("views").color(Attachment::clear(&image, color(BLUE)));
        let one_view = flat(&device, &desc)?;
        let desc = desc.view_mask(0b101);
        let by_view = graphics("plain.vert", "view.frag", desc.targets())?.vertices(positions());
        // Lavapipe 22.3 draws a triangle that it clips into the first view alone.
        let left_half = [column(0), column(1)];
        let by_view = device.create_graphics_pipeline("by view", &by_view)?;
        for route in ROUTES {
            device.run(Upload, |cmd| cmd.write_image(&image, &words(9, 8)))?;
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    refused(pass.pipeline(&one_view), "in the views 0b101");
                    pass.pipeline(&by_view)?;
                    pass.vertices(0, &left_half)?;
                    refused(pass.draw_indexed(0..3, 0, 0..1), "was not given indices");
                    pass.draw(0..12, 0..1)
                })
            })?;
            let mut expected = words(9, 8);
            expected[..2].copy_from_slice(&[1, BLUE]);
            expected[4..6].copy_from_slice(&[3, BLUE]);
            assert_eq!(device.texels(Graphics, &image)?, expected, "{route:?}");
        }

        let read = device.run(Graphics, |cmd| {
            cmd.fill_buffer(&counts, 7)?;
            cmd.render(&desc, |pass| {
                pass.pipeline(&by_view)?;
                pass.vertices(0, &left_half)?;
                let short = pass.query(Query::AnySamples, counts.slice(..8), |_| Ok(()));
                refused(short, "gives 16 bytes");
                pass.query(Query::AnySamples, counts.slice(..16), |_| Ok(()))?;
                pass.query(Query::AnySamples, counts.slice(16..), |pass| pass.draw(0..12, 0..1))
            })?;
            cmd.read_buffer(&counts)
        })?;
        let read = read.wait::<u64>()?;
        assert!(read[0] + read[1] == 0 && read[2] + read[3] > 0, "{read:?}");

        let mut cmd = device.encoder(Graphics)?;
        let mut begin = |desc: PassDesc<'_>| cmd.render(&desc, |_| Ok(()));
        refused(begin(desc.clone().view_mask(0b1_0000)), "4 layers, but the pass has a view 4");
        refused(begin(desc.layers(2)), "both a view mask and a number of layers");
        Ok(())
    });
}

#[test]
fn slices_of_a_volume_are_drawn_into_and_the_others_are_kept() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d3(RGBA, [4, 2, 8]).mips(2).usage(COPIED | Usage::COLOR_ATTACHMENT);
        let volume = device.create_image("volume", &desc)?;
        let clear = |texel| Attachment::clear(volume.mip(1), color(texel));
        let run = |desc: PassDesc<'_>, draw: &dyn Fn(&mut Pass<'_>) -> Result<()>| {
            device.run(Upload, |cmd| cmd.write_image(volume.mip(1), &[1, 2, 3, 4, 5, 6, 7, 8]))?;
            device.run(Graphics, |cmd| cmd.render(&desc, draw))?;
            device.texels(Graphics, volume.mip(1))
        };
        let one = PassDesc::new("one").color(clear(BLUE).slices(2..3));
        let flat = flat(&device, &one)?;
        let texels = run(one, &|pass| paint(pass, &flat, [1, 2], RED))?;
        assert_eq!(texels, [1, 2, 3, 4, BLUE, RED, 7, 8]);
        let some = PassDesc::new("some").color(clear(BLUE).slices(1..3));
        assert_eq!(run(some, &|_| Ok(()))?, [1, 2, BLUE, BLUE, BLUE, BLUE, 7, 8]);
        let two =
            PassDesc::new("two").color(clear(RED).slices(0..1)).color(clear(BLUE).slices(3..4));
        assert_eq!(run(two, &|_| Ok(()))?, [RED, RED, 3, 4, 5, 6, BLUE, BLUE]);
        assert_eq!(run(PassDesc::new("all").color(clear(GREEN)), &|_| Ok(()))?, [GREEN; 8]);

        let mut cmd = device.encoder(Graphics)?;
        let mut begin =
            |attachment| cmd.render(&PassDesc::new("bad").color(attachment), |_| Ok(()));
        refused(begin(clear(RED).slices(3..5)), "reach past the 4 of that mip");
        refused(begin(Attachment::load(volume.mip(1).layer(2))), "`Attachment::slices`");
        refused(begin(Attachment::load(&volume)), "attached with 2 mips");
        Ok(())
    });
}

#[test]
fn a_portability_device_makes_a_volume_but_may_not_draw_into_it() {
    Rig::new(Config::new(usual_topology()).portability(true)).run(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d3(RGBA, [2; 3]).usage(Usage::COLOR_ATTACHMENT);
        let volume = device.create_image("volume", &desc)?;
        let desc = PassDesc::new("volume").color(Attachment::load(&volume));
        refused(device.encoder(Graphics)?.render(&desc, |_| Ok(())), "cannot draw into a volume");
        Ok(())
    });
}

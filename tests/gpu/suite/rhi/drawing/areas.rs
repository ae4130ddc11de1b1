//! Render areas, clears inside a pass, and attachments of different sizes or none.

use kelson_rhi::{
    Attachment, Binding, Clear,
    Queue::{Download, Graphics, Upload},
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::*;

/// The images come from another queue and layout, so a discard would show as a missing transfer.
#[test]
fn a_clear_or_an_overwrite_of_an_area_keeps_the_rest() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [4, 3])?;
        let old = words(9, 12);
        for (route, clears) in
            [(Route::Direct, true), (Route::Direct, false), (Route::Bundle, true)]
        {
            let attachment = match clears {
                true => Attachment::clear(&image, color(BLUE)),
                false => Attachment::overwrite(&image),
            };
            let desc = PassDesc::new("area").color(attachment).area([1, 1], [3, 1]);
            let flat = flat(&device, &desc)?;
            device.run(Upload, |cmd| cmd.write_image(&image, &old))?;
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    assert_eq!(pass.size(), [3, 1]);
                    if !clears {
                        paint(pass, &flat, [0, 1], BLUE)?;
                    }
                    paint(pass, &flat, [1, 100], RED)?;
                    pass.viewport([2.0, 0.0], [1.0, 1.0])?;
                    paint(pass, &flat, [0, 100], GREEN)
                })
            })?;
            let mut expected = old.clone();
            expected[5..8].copy_from_slice(&[BLUE, RED, GREEN]);
            assert_eq!(device.texels(Download, &image)?, expected, "{route:?}");
        }
        Ok(())
    });
}

#[test]
fn attachments_of_different_sizes_share_their_corner() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let wide = device.target("wide", RGBA, [3, 1])?;
        let tall = device.target("tall", RGBA, [2, 2])?;
        let depth = depth_image(&device, Format::D32_SFLOAT, [8, 8])?;
        let desc = PassDesc::new("sizes")
            .color(Attachment::clear(&wide, color(GREEN)))
            .color(Attachment::clear(&tall, color(GREEN)))
            .depth(Attachment::clear(&depth, 1.0).transient());
        let two = graphics("cover.vert", "two.frag", desc.targets())?.depth(vk::CompareOp::LESS);
        let two = device.create_graphics_pipeline("two", &two)?;
        device.run(Upload, |cmd| {
            cmd.write_image(&wide, &[1, 2, 3])?;
            cmd.write_image(&tall, &[4, 5, 6, 7])
        })?;
        device.run(Graphics, |cmd| cmd.render(&desc, |pass| paint(pass, &two, [1, 9], RED)))?;
        assert_eq!(device.texels(Graphics, &wide)?, [GREEN, RED, 3]);
        assert_eq!(device.texels(Graphics, &tall)?, [GREEN, BLUE, 6, 7]);
        Ok(())
    });
}

#[test]
fn a_pass_with_no_attachments_runs_a_fragment_for_each_pixel_of_its_area() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let counts = device.buffer("counts", 3)?;
        let desc = PassDesc::new("none").area([2, 1], [5, 3]);
        let count = graphics("cover.vert", "count.frag", desc.targets())?;
        let count = device.create_graphics_pipeline("count", &count)?;
        for route in ROUTES {
            device.run(Upload, |cmd| cmd.write_buffer(&counts, &[0; 3]))?;
            device.run(Graphics, |cmd| {
                route.render(cmd, &desc, |pass| {
                    pass.pipeline(&count)?;
                    pass.push(0, &[Binding::buffer(&counts)])?;
                    pass.draw(0..3, 0..1)
                })
            })?;
            assert_eq!(device.words(Download, &counts)?, [15, 6, 3], "{route:?}");
        }
        Ok(())
    });
}

#[test]
fn rectangles_of_colour_depth_and_stencil_are_cleared_in_every_layer() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let layered = |format, usage| {
            let desc = ImageDesc::d2(format, [4, 1]).layers(2).usage(COPIED | usage);
            device.create_image("layered", &desc)
        };
        let colour = layered(RGBA, Usage::COLOR_ATTACHMENT)?;
        let integers = layered(WORD, Usage::COLOR_ATTACHMENT)?;
        let both = layered(DEPTH_STENCIL, Usage::DEPTH_STENCIL_ATTACHMENT)?;
        let desc = PassDesc::new("clears")
            .color(Attachment::load(&colour))
            .color(Attachment::load(&integers))
            .depth(Attachment::load(&both))
            .area([1, 0], [3, 1]);
        for route in ROUTES {
            let stencil = device.run(Graphics, |cmd| {
                cmd.clear_image(&colour, color(BLUE))?;
                cmd.clear_image(&integers, Clear::Unsigned([1; 4]))?;
                cmd.clear_image(&both, Clear::DepthStencil(1.0, 2))?;
                route.render(cmd, &desc, |pass| {
                    pass.scissor([0; 2], [0; 2]);
                    pass.clear_color(0, [1, 0], [u32::MAX; 2], color(RED))?;
                    pass.clear_color(0, [3, 0], [1, 1], color(GREEN))?;
                    pass.clear_color(1, [0, 0], [1, 1], Clear::Unsigned([7; 4]))?;
                    pass.clear_depth([0, 0], [2, 1], 0.25)?;
                    pass.clear_stencil([1, 0], [2, 1], 9)
                })?;
                cmd.read_image(both.slice().aspect(vk::ImageAspectFlags::STENCIL))
            })?;
            assert_eq!(device.texels(Graphics, &colour)?, [BLUE, BLUE, RED, RED].repeat(2));
            assert_eq!(device.texels(Graphics, &integers)?, [1, 7, 1, 1].repeat(2));
            let depths =
                device.texels(Graphics, both.slice().aspect(vk::ImageAspectFlags::DEPTH))?;
            assert_eq!(depths, [1.0, 0.25, 0.25, 1.0].map(f32::to_bits).repeat(2));
            assert_eq!(stencil.wait::<u8>()?, [2, 2, 9, 9].repeat(2));
        }

        let desc = PassDesc::new("two layers").color(Attachment::load(&colour));
        let clear = |pass: &mut Pass<'_>| pass.clear_color(0, [0; 2], [1; 2], color(RED));
        let bundle = device.bundle(desc.targets(), [4, 1], clear)?;
        let result = device.encoder(Graphics)?.render_bundles(&desc, [bundle]);
        refused(result, "bundle 0 of pass \"two layers\": it clears 1 layers, but the pass has 2");
        Ok(())
    });
}

#[test]
fn areas_and_clears_that_cannot_be_are_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("a", RGBA, [4, 2])?;
        let depth = depth_image(&device, Format::D32_SFLOAT, [4, 2])?;
        let desc = PassDesc::new("pass").color(Attachment::load(&image));
        let mut cmd = device.encoder(Graphics)?;
        let mut begin = |desc: PassDesc<'_>| cmd.render(&desc, |_| Ok(()));
        refused(
            begin(desc.clone().area([1, 0], [4, 2])),
            "image \"a\": it is 4×2, which does not hold the pass's area of 4×2 at (1, 0)",
        );
        refused(begin(desc.clone().area([0; 2], [0, 1])), "0×1 at (0, 0) is empty");
        refused(begin(desc.clone().area([u32::MAX; 2], [2; 2])), "this device's limit");
        refused(begin(desc.clone().samples(4)), "it has 1 samples, but the pass has 4");
        refused(begin(desc.clone().layers(2)), "with 1 layers, but the pass has 2");
        let none = PassDesc::new("none").area([0; 2], [1; 2]);
        refused(begin(none.clone().layers(0)), "it has no layers");
        refused(begin(none.clone().layers(u32::MAX)), "layers are over");
        refused(begin(none.clone().samples(3)), "not 3 samples");
        begin(none.samples(4).layers(2))?;

        cmd.render(&desc.depth(Attachment::read_only(&depth)), |pass| {
            let all = u32::MAX;
            refused(pass.clear_color(1, [0; 2], [all; 2], [0.0; 4]), "the pass has only 1");
            refused(pass.clear_color(0, [0; 2], [all; 2], 0.5), "use `Clear::Color`");
            refused(pass.clear_depth([0; 2], [all; 2], 0.5), "depth, which it only reads");
            refused(pass.clear_stencil([0; 2], [all; 2], 0), "it has no stencil");
            Ok(())
        })?;
        let writable = PassDesc::new("depth").depth(Attachment::load(&depth));
        refused(cmd.render(&writable, |pass| pass.clear_depth([0; 2], [1; 2], 2.0)), "from 0 to 1");
        let bundle = device.bundle_for(&writable, |pass| pass.clear_depth([0; 2], [1; 2], 0.0))?;
        let read_only = PassDesc::new("depth").depth(Attachment::read_only(&depth));
        refused(
            cmd.render_bundles(&read_only, [bundle]),
            "writes depth, which the pass only reads",
        );
        cmd.submit()?;
        Ok(())
    });
}

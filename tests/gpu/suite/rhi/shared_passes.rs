//! Passes that follow each other on the same attachments, and share a render pass.

use kelson_rhi::{
    Access, Attachment, Binding, Encoder, Error, ImageDesc, PassDesc,
    Queue::Graphics,
    Result, SamplerDesc,
    vk::{CompareOp, Format, ImageUsageFlags as Usage},
};
use kelson_tests::{Rig, on_one_topology};

use super::{kit::*, passes::paint};

/// How many render passes the last submission began, and whether there was a barrier among them.
fn render_passes(rig: &Rig) -> (usize, bool) {
    let submits = rig.layer().take_submits();
    let names = ["BeginRendering", "EndRendering", "PipelineBarrier2"];
    let stream = commands(submits.last().expect("something was submitted"), &names);
    let first = stream.iter().position(|name| *name == names[0]).unwrap();
    let last = stream.iter().rposition(|name| *name == names[1]).unwrap();
    let count = |name| stream[first..=last].iter().filter(|it| **it == name).count();
    assert_eq!(count(names[0]), count(names[1]));
    (count(names[0]), count(names[2]) > 0)
}

#[test]
fn passes_that_load_what_the_last_stored_keep_their_order_and_their_own_state() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("color", RGBA, [4, 1])?;
        let depth =
            ImageDesc::d2(Format::D32_SFLOAT, [4, 1]).usage(Usage::DEPTH_STENCIL_ATTACHMENT);
        let depth = device.create_image("depth", &depth)?;
        let first = PassDesc::new("first")
            .color(Attachment::clear(&image, color(BLUE)))
            .depth(Attachment::clear(&depth, 1.0));
        let later = PassDesc::new("later").color(Attachment::load(&image));
        let at = |z: f32| {
            let desc = cover("flat.frag", first.targets())?.constant(1, z).depth(CompareOp::LESS);
            device.create_graphics_pipeline("flat", &desc)
        };
        let [near, middle, far] = [at(0.2)?, at(0.4)?, at(0.6)?];
        device.run(Graphics, |cmd| {
            cmd.render(&first, |pass| paint(pass, &middle, [0, 2], RED))?;
            let loaded = later.clone().depth(Attachment::load(&depth));
            cmd.render(&loaded, |pass| paint(pass, &near, [0, 1], GREEN))?;
            // It has the whole scissor, whatever the last pass left.
            cmd.render(&later.clone().depth(Attachment::load(&depth).transient()), |pass| {
                pass.pipeline(&far)?;
                pass.constants(&color(BLUE | GREEN))?;
                pass.draw(0..3, 0..1)
            })
        })?;
        assert_eq!(render_passes(rig), (1, false));
        assert_eq!(device.texels(Graphics, &image)?, [GREEN, RED, BLUE | GREEN, BLUE | GREEN]);
        Ok(())
    });
}

#[test]
fn whatever_needs_a_barrier_or_other_attachments_begins_a_render_pass() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("color", RGBA, [4, 1])?;
        let other = device.target("other", RGBA, [4, 1])?;
        let load = PassDesc::new("load").color(Attachment::load(&image));
        let clear =
            |image, texel| PassDesc::new("clear").color(Attachment::clear(image, color(texel)));
        let flat = device.create_graphics_pipeline("flat", &cover("flat.frag", load.targets())?)?;
        let show =
            device.create_graphics_pipeline("show", &cover("sample.frag", load.targets())?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let green = |cmd: &mut Encoder, desc: &PassDesc<'_>, draws: usize| {
            cmd.render(desc, |pass| (0..draws).try_for_each(|_| paint(pass, &flat, [0, 1], GREEN)))
        };
        let check = |then: &dyn Fn(&mut Encoder) -> Result<()>, passes, texels: [u32; 4]| {
            device.run(Graphics, |cmd| {
                cmd.render(&clear(&other, BLUE), |_| Ok(()))?;
                cmd.render(&clear(&image, RED), |_| Ok(()))?;
                then(cmd)
            })?;
            assert_eq!(render_passes(rig).0, passes);
            assert_eq!(device.texels(Graphics, &image)?, texels);
            Ok::<_, Error>(())
        };
        check(&|cmd| green(cmd, &load, 1), 2, [GREEN, RED, RED, RED])?;
        check(&|cmd| green(cmd, &clear(&image, BLUE), 1), 3, [GREEN, BLUE, BLUE, BLUE])?;
        check(&|cmd| green(cmd, &load.clone().area([1, 0], [2, 1]), 1), 3, [RED, GREEN, RED, RED])?;
        let elsewhere = PassDesc::new("other").color(Attachment::load(&other));
        check(&|cmd| green(cmd, &elsewhere, 1), 3, [RED; 4])?;
        // A long pass has a command buffer of its own, in which the next one can go on.
        let long_then_short = |cmd: &mut Encoder| {
            green(cmd, &load, 200)?;
            cmd.render(&load, |pass| paint(pass, &flat, [3, 4], BLUE))
        };
        check(&long_then_short, 3, [GREEN, RED, RED, BLUE])?;
        let after_a_copy = |cmd: &mut Encoder| {
            cmd.write_image(&other, &[GREEN; 4])?;
            green(cmd, &load, 1)
        };
        check(&after_a_copy, 3, [GREEN, RED, RED, RED])?;
        let after_a_transition = |cmd: &mut Encoder| {
            cmd.transition(&other, Access::COLOR_ATTACHMENT)?;
            green(cmd, &load, 1)?;
            green(cmd, &elsewhere, 1)
        };
        check(&after_a_transition, 4, [GREEN, RED, RED, RED])?;
        let sampling = |cmd: &mut Encoder| {
            cmd.render(&load, |pass| {
                pass.pipeline(&show)?;
                pass.push(0, &[Binding::texture(&other, &sampler)])?;
                pass.draw(0..3, 0..1)
            })
        };
        check(&sampling, 3, [BLUE; 4])?;
        device.set_timing(true);
        Ok(check(&|cmd| green(cmd, &load, 1), 3, [GREEN, RED, RED, RED])?)
    });
}

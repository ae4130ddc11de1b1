//! The exact barriers that reach the driver on one queue.

use kelson_rhi::{
    Access, Attachment, Binding, ImageDesc, PassDesc,
    Queue::Graphics,
    Result, SamplerDesc, Targets,
    vk::{AccessFlags2 as Mask, ImageUsageFlags as Usage, PipelineStageFlags2 as Stages},
};
use kelson_tests::{on_one_topology, strict::Target};

use super::kit::*;

const BARRIER: &str = "PipelineBarrier2";

#[test]
fn a_hundred_transitions_make_one_call_grouped_by_stage_pair() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc =
            ImageDesc::d2(RGBA, [1, 1]).usage(COPIED | Usage::SAMPLED | Usage::COLOR_ATTACHMENT);
        let images = (0..60).map(|_| device.create_image("image", &desc));
        let images = images.collect::<Result<Vec<_>>>()?;
        let buffers = (0..41).map(|_| device.buffer("buffer", 1)).collect::<Result<Vec<_>>>()?;
        let (last, buffers) = buffers.split_last().unwrap();
        device.run(Graphics, |cmd| {
            images.iter().try_for_each(|image| cmd.clear_image(image, color(RED)))?;
            buffers.iter().try_for_each(|buffer| cmd.fill_buffer(buffer, 0))?;
            for (image, index) in images.iter().zip(0..) {
                let accesses = [Access::SAMPLED, Access::TRANSFER_READ, Access::COLOR_ATTACHMENT];
                cmd.transition(image, accesses[index % 3])?;
            }
            for (buffer, index) in buffers.iter().zip(0..) {
                cmd.transition(buffer, [Access::UNIFORM, Access::INDIRECT][index % 2])?;
            }
            cmd.fill_buffer(last, 0)
        })?;
        let submit = rig.layer().take_submits().remove(0);
        let [.., before, call, after] = Vec::from_iter(submit.commands())[..] else { panic!() };
        assert_eq!([before.name, after.name], ["vkCmdFillBuffer"; 2]);
        assert_eq!(commands(&submit, &[BARRIER]).len(), 2, "the prologue and this one");

        let groups = call.barriers.chunk_by(|a, b| {
            (a.src_stages, a.dst_stages, a.object().is_some())
                == (b.src_stages, b.dst_stages, b.object().is_some())
        });
        let sizes = groups.map(|group| (matches!(group[0].target, Target::Memory), group.len()));
        assert_eq!(
            Vec::from_iter(sizes),
            [(true, 1), (true, 1), (false, 20), (false, 20), (false, 20)]
        );
        Ok(())
    });
}

#[test]
fn each_hazard_gets_its_barrier_and_a_repeated_read_gets_none() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let mix = device.kernel("mix.comp")?;
        let source = device.buffer("source", 1)?;
        let outputs = [device.buffer("first", 1)?, device.buffer("second", 1)?];
        device.run(Graphics, |cmd| {
            cmd.fill_buffer(&source, 1)?;
            for output in &outputs {
                let bindings = [&source, output].map(Binding::buffer);
                cmd.compute(&mix).push(0, &bindings).constants(&0).dispatch([1; 3])?;
            }
            cmd.fill_buffer(&source, 2)?;
            cmd.fill_buffer(&source, 3)
        })?;
        let submit = rig.layer().take_submits().remove(0);
        let (fill, run) = ("FillBuffer", "Dispatch");
        let stream = commands(&submit, &[BARRIER, fill, run]);
        assert_eq!(stream, [fill, BARRIER, run, run, BARRIER, fill, BARRIER, fill]);
        let scopes = submit.barriers().map(|b| (b.src_stages, b.src_access, b.dst_stages));
        assert_eq!(
            Vec::from_iter(scopes),
            [
                (Stages::ALL_TRANSFER, Mask::TRANSFER_WRITE, Stages::COMPUTE_SHADER),
                (Stages::COMPUTE_SHADER, Mask::NONE, Stages::ALL_TRANSFER),
                (Stages::ALL_TRANSFER, Mask::TRANSFER_WRITE, Stages::ALL_TRANSFER),
            ],
        );
        Ok(())
    });
}

/// Validation used to see a hazard between the write and the layout change.
#[test]
fn a_hint_that_does_not_come_true_is_clean() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [1, 1]))?;
        let read = device.run(Graphics, |cmd| {
            cmd.write_image(&image, &[RED])?;
            cmd.transition(&image, Access::TRANSFER_WRITE)?;
            cmd.fill_buffer(&device.buffer("other", 1)?, 0)?;
            cmd.read_image(&image)
        })?;
        assert_eq!(read.wait::<u32>()?, [RED]);
        Ok(())
    });
}

#[test]
fn a_settled_texture_needs_no_barrier_until_it_is_written_again() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.create_image("texture", &ImageDesc::d2(RGBA, [1, 1]))?;
        for texel in [RED, GREEN] {
            device.run(Graphics, |cmd| cmd.write_image(&image, &[texel]))?;
            rig.layer().take_submits();
            for barriers in [1, 0, 0] {
                assert_eq!(device.sampled(&image)?, [texel]);
                let submit = rig.layer().take_submits().remove(0);
                let objects = submit.barriers().filter_map(|barrier| barrier.object());
                assert_eq!(objects.filter(|object| object.is_named("texture")).count(), barriers);
            }
        }
        Ok(())
    });
}

#[test]
fn dispatches_of_sets_get_the_same_barriers_whether_logged_or_not() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let count = device.kernel("sized.comp")?;
        let (a, b) = (device.buffer("a", 1)?, device.buffer("b", 1)?);
        let set = |buffer| device.create_binding_set(&count, 0, &[Binding::buffer(buffer)]);
        let (first, second) = (set(&a)?, set(&b)?);
        for logged in [false, true] {
            device.set_logging(logged);
            device.run(Graphics, |cmd| [&a, &b].iter().try_for_each(|b| cmd.fill_buffer(*b, 0)))?;
            device.run(Graphics, |cmd| {
                let sets = [&first, &second, &first, &first, &second];
                sets.iter().try_for_each(|set| cmd.dispatch(&count, &[set], [1; 3]))
            })?;
            let submit = rig.layer().take_submits().pop().unwrap();
            let run = "Dispatch";
            assert_eq!(
                commands(&submit, &[BARRIER, run]),
                [BARRIER, run, run, BARRIER, run, BARRIER, run, BARRIER, run]
            );
            assert_eq!([device.words(Graphics, &a)?, device.words(Graphics, &b)?], [[6], [4]]);
        }
        Ok(())
    });
}

#[test]
fn short_passes_share_a_command_buffer_and_a_long_one_still_follows_its_barriers() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let images = [device.target("a", RGBA, [1, 1])?, device.target("b", RGBA, [1, 1])?];
        let show = cover("sample.frag", Targets::new(&[RGBA]))?;
        let show = device.create_graphics_pipeline("show", &show)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        for (draws, texel, buffers) in [(1, RED, 1), (300, GREEN, 5)] {
            let before = rig.layer().calls("vkBeginCommandBuffer");
            let mut cmd = device.encoder(Graphics)?;
            cmd.clear_image(&images[0], color(texel))?;
            for pass in 0..4 {
                let desc =
                    PassDesc::new("copy").color(Attachment::overwrite(&images[1 - pass % 2]));
                let source = Binding::texture(&images[pass % 2], &sampler);
                let source = device.create_binding_set(&show, 0, &[source])?;
                cmd.render(&desc, |pass| {
                    pass.pipeline(&show)?;
                    pass.bind(0, &source)?;
                    (0..draws).try_for_each(|_| pass.draw(0..3, 0..1))
                })?;
            }
            let read = cmd.read_image(&images[1])?;
            let recording = cmd.finish()?;
            assert_eq!(rig.layer().calls("vkBeginCommandBuffer") - before, buffers);
            device.submit(Graphics, [recording])?;
            assert_eq!(read.wait::<u32>()?, [texel]);
        }
        Ok(())
    });
}

#[test]
fn the_barriers_ahead_of_a_frame_like_the_last_are_not_recorded_again() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        // A new image may get the handle of one that has gone, and must not get its barriers.
        for _ in 0..2 {
            let image = device.target("image", RGBA, [1, 1])?;
            let mut recorded = Vec::new();
            for texel in [RED, GREEN, BLUE, RED] {
                let mut cmd = device.encoder(Graphics)?;
                cmd.clear_image(&image, color(texel))?;
                let read = cmd.read_image(&image)?;
                let recording = cmd.finish()?;
                let before = rig.layer().calls("vkBeginCommandBuffer");
                device.submit(Graphics, [recording])?;
                recorded.push(rig.layer().calls("vkBeginCommandBuffer") - before);
                assert_eq!(read.wait::<u32>()?, [texel]);
                device.drain()?;
            }
            assert_eq!(recorded, [1, 1, 0, 0]);
        }
        Ok(())
    });
}

#[test]
fn a_pass_sets_only_the_state_that_the_last_one_did_not_leave() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let source = device.target("source", RGBA, [2, 1])?;
        let screen = device.target("screen", RGBA, [2, 1])?;
        let show = cover("sample.frag", Targets::new(&[RGBA]))?;
        let show = device.create_graphics_pipeline("show", &show)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let set = device.create_binding_set(&show, 0, &[Binding::texture(&source, &sampler)])?;
        let desc = PassDesc::new("show").color(Attachment::clear(&screen, color(BLUE)));
        let reads = device.run(Graphics, |cmd| {
            cmd.clear_image(&source, color(RED))?;
            let passes = [2, 2, 1, 2, 2].into_iter().enumerate().map(|(index, width)| {
                if index == 4 {
                    // SAFETY: it records nothing.
                    unsafe { cmd.raw(&[], |_, _| ()) }?;
                }
                cmd.render(&desc, |pass| {
                    pass.pipeline(&show)?;
                    pass.bind(0, &set)?;
                    pass.scissor([0; 2], [width, 1]);
                    pass.draw(0..3, 0..1)
                })?;
                Ok((width, cmd.read_image(&screen)?))
            });
            passes.collect::<Result<Vec<_>>>()
        })?;
        for (width, read) in reads {
            assert_eq!(read.wait::<u32>()?, [RED, if width == 2 { RED } else { BLUE }]);
        }
        assert_eq!(rig.layer().calls("vkCmdBindPipeline"), 2);
        Ok(())
    });
}

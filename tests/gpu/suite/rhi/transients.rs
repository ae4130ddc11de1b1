//! Transient images and buffers.

use kelson_rhi::{
    Attachment, Binding, Buffer, BufferDesc, Device, Encoder, Image, ImageDesc, Memory, PassDesc,
    Pipeline,
    Queue::{self, Compute, Download, Graphics, Upload},
    Readback, Result, SamplerDesc, Targets, TransientFrame,
    vk::{self, ImageUsageFlags as Usage},
};
use kelson_tests::{on_each_topology, on_one_topology, strict::Queues};

use super::kit::*;

fn target(side: u32) -> ImageDesc {
    ImageDesc::d2(RGBA, [side; 2]).usage(COPIED | Usage::SAMPLED | Usage::COLOR_ATTACHMENT)
}

fn show(device: &Device) -> Result<Pipeline> {
    device.create_graphics_pipeline("show", &cover("sample.frag", Targets::new(&[RGBA]))?)
}

/// Draws a colour from each image into the next. Returns the last one's texel, and the ids of all.
fn chain(
    cmd: &mut Encoder,
    frame: &TransientFrame,
    show: &Pipeline,
    sides: &[u32],
    texel: u32,
) -> Result<(Readback, Vec<u64>)> {
    let sampler = cmd.device().create_sampler(&SamplerDesc::NEAREST)?;
    let mut last = frame.image("first", &target(64))?;
    let mut ids = vec![last.id()];
    cmd.clear_image(&last, color(texel))?;
    for side in sides {
        let next = frame.image("next", &target(*side))?;
        cmd.render(&PassDesc::new("copy").color(Attachment::clear(&next, [0.0; 4])), |pass| {
            pass.pipeline(show)?;
            pass.push(0, &[Binding::texture(&last, &sampler)])?;
            pass.draw(0..3, 0..1)
        })?;
        ids.push(next.id());
        last = next;
    }
    Ok((cmd.read_image(last.slice().region([0; 3], [1; 3]))?, ids))
}

#[test]
fn a_kept_recording_writes_and_reads_the_transient_of_each_frame() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let mut transients = device.create_transients();
        // The pool has found its size after a few frames.
        let mut take = || transients.frame().image("lit", &target(1)).map(|it| Image::clone(&it));
        (0..3).try_for_each(|_| take().map(drop))?;
        let lit = take()?;
        let copy = device.target("copy", RGBA, [1, 1])?;
        let [written, read, kept_copy] = [lit.clone(), lit.clone(), copy.clone()];
        let clear =
            device.keep_recording(Graphics, move |cmd| cmd.clear_image(&written, color(RED)))?;
        let save = device.keep_recording(Graphics, move |cmd| cmd.copy_image(&read, &kept_copy))?;
        for texel in [GREEN, BLUE, GREEN] {
            assert_eq!(take()?.id(), lit.id());
            refused(save.submit(), "read with no contents");
            clear.submit()?;
            assert_eq!(device.texels(Compute, &lit)?, [RED]);
            device.run(Graphics, |cmd| cmd.clear_image(&lit, color(texel)))?;
            save.submit()?;
            assert_eq!(device.texels(Download, &copy)?, [texel]);
        }
        Ok(())
    });
}

#[test]
fn frames_in_flight_share_the_memory_of_what_is_live_at_once_and_make_nothing_new() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let show = show(&device)?;
        let mut transients = device.create_transients();
        let gate = rig.layer().close_gate(Queues::All);
        let mut frames = Vec::new();
        for texel in [RED, GREEN, BLUE, RED] {
            let frame = transients.frame();
            let sides = [32, 128, 16, 64, 64, 128];
            frames.push((
                texel,
                device.run(Graphics, |cmd| chain(cmd, frame, &show, &sides, texel))?,
            ));
        }
        drop(gate);
        for (texel, (read, _)) in &frames {
            assert_eq!(read.wait::<u32>()?, [*texel]);
        }
        assert_eq!(frames[1].1.1, frames[3].1.1);
        let live =
            device.image_footprint(&target(64))?.size + device.image_footprint(&target(128))?.size;
        assert!(transients.memory_size() <= live + live / 10, "{transients:?} for {live}");
        Ok(())
    });
}

#[test]
fn frames_that_differ_stay_right_and_memory_that_is_no_longer_needed_goes() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let show = show(&device)?;
        let mut transients = device.create_transients();
        let mut allocations = Vec::new();
        let shapes: [&[u32]; 3] = [&[16, 16], &[256, 8, 200], &[64]];
        for (texel, sides) in (0..18).map(|index| RED + (index << 8)).zip(shapes.iter().cycle()) {
            let frame = transients.frame();
            let (read, _) = device.run(Graphics, |cmd| chain(cmd, frame, &show, sides, texel))?;
            assert_eq!(read.wait::<u32>()?, [texel]);
            allocations.push(rig.layer().calls("vkAllocateMemory"));
        }
        assert_eq!(allocations[9], allocations[17], "{allocations:?}");
        let large = transients.memory_size();
        for _ in 0..130 {
            drop(transients.frame().image("small", &target(4))?);
        }
        assert!(transients.memory_size() < large / 8);
        (0..300).for_each(|_| _ = transients.frame());
        assert_eq!(transients.memory_size(), 0);
        Ok(())
    });
}

#[test]
fn memory_passes_between_queues_and_between_buffers_and_images() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let mut transients = device.create_transients();
        let gate = rig.layer().close_gate(Queues::All);
        let buffer = BufferDesc::new(1024, vk::BufferUsageFlags::STORAGE_BUFFER);
        let mut reads = Vec::new();
        for round in 0..3 {
            let frame = transients.frame();
            let queues: [Queue; 4] = [Graphics, Upload, Compute, Download];
            for (seed, (writer, reader)) in
                (4 * round..).zip(queues.into_iter().zip(queues.into_iter().rev()))
            {
                let words = words(seed, 256);
                let read = if seed % 2 == 0 {
                    let image = frame.image("image", &target(16))?;
                    device.run(writer, |cmd| cmd.write_image(&image, &words))?;
                    device.run(reader, |cmd| cmd.read_image(&image))?
                } else {
                    let buffer = frame.buffer("buffer", &buffer)?;
                    device.run(writer, |cmd| cmd.write_buffer(&buffer, &words))?;
                    device.run(reader, |cmd| cmd.read_buffer(&buffer))?
                };
                reads.push((words, read));
            }
        }
        drop(gate);
        for (words, read) in reads {
            assert_eq!(read.wait::<u32>()?, words);
        }
        let largest =
            device.image_footprint(&target(16))?.size.max(device.buffer_footprint(&buffer)?.size);
        assert!(transients.memory_size() <= largest);
        Ok(())
    });
}

#[test]
fn a_transient_cannot_be_read_before_it_is_written_in_its_frame() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let mut transients = device.create_transients();
        for _ in 0..3 {
            let frame = transients.frame();
            let image = frame.image("history", &target(4).mips(2))?;
            refused(device.texels(Graphics, &image), "it is read with no contents");
            let over = PassDesc::new("over").color(Attachment::load(image.mip(0)));
            refused(device.run(Graphics, |cmd| cmd.render(&over, |_| Ok(()))), "\"history\"");
            device.run(Graphics, |cmd| cmd.clear_image(image.mip(0), color(RED)))?;
            refused(device.texels(Download, image.mip(1)), "no contents");
            device.run(Graphics, |cmd| cmd.render(&over, |_| Ok(())))?;
            assert_eq!(device.texels(Download, image.mip(0))?, [RED; 16]);
            device.run(Graphics, |cmd| cmd.clear_image(image.mip(1), color(RED)))?;
        }
        Ok(())
    });
}

#[test]
fn a_transient_that_was_dropped_too_early_is_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let mut transients = device.create_transients();
        let frame = transients.frame();
        let early = Image::clone(&*frame.image("early", &target(4))?);
        let late = frame.image("late", &target(4))?;
        let stale = device.run(Graphics, |cmd| {
            cmd.clear_image(&early, color(RED))?;
            cmd.clear_image(&late, color(GREEN))?;
            cmd.read_image(&early)
        });
        refused(stale, "another resource has used its memory");
        drop(late);
        let words = BufferDesc::new(64, vk::BufferUsageFlags::STORAGE_BUFFER);
        let early = Buffer::clone(&*frame.buffer("early", &words)?);
        let late = frame.buffer("late", &words)?;
        let mix = device.kernel("mix.comp")?;
        let both = [Binding::buffer(&early), Binding::buffer(&late)];
        let clash = device
            .run(Graphics, |cmd| cmd.compute(&mix).push(0, &both).constants(&0).dispatch([1; 3]));
        refused(clash, "in the same memory");
        let mapped = BufferDesc::new(4, vk::BufferUsageFlags::empty()).memory(Memory::Upload);
        refused(frame.buffer("mapped", &mapped), "it is mapped");
        Ok(())
    });
}

#[test]
fn a_lazily_allocated_attachment_is_resolved_and_a_stencil_that_is_left_out_needs_no_contents() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let screen = device.target("screen", RGBA, [4, 4])?;
        let lazy =
            target(4).samples(4).usage(Usage::COLOR_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT);
        let depth = ImageDesc::d2(vk::Format::D32_SFLOAT_S8_UINT, [4, 4]).samples(4);
        let mut transients = device.create_transients();
        let frame = transients.frame();
        let depth = frame.image("depth", &depth.usage(Usage::DEPTH_STENCIL_ATTACHMENT))?;
        let shared = frame.image("samples", &lazy)?;
        for (samples, texel) in [(&device.create_image("samples", &lazy)?, RED), (&shared, GREEN)] {
            let only_depth = depth.slice().aspect(vk::ImageAspectFlags::DEPTH);
            let desc = PassDesc::new("resolve")
                .color(Attachment::clear(samples, color(texel)).transient().resolve(&screen))
                .depth(Attachment::overwrite(only_depth));
            device.run(Graphics, |cmd| cmd.render(&desc, |_| Ok(())))?;
            assert_eq!(device.texels(Graphics, &screen)?, [texel; 16]);
        }
        let sampled =
            lazy.usage(Usage::COLOR_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT | Usage::SAMPLED);
        refused(device.create_image("sampled", &sampled), "no memory outside a pass");
        Ok(())
    });
}

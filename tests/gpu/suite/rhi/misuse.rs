//! Wrong calls are errors that name their cause, and none of them reaches the driver.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kelson_rhi::{
    Access, Attachment, Binding, Blend, BufferDesc, Clear, ComputeDesc, Error, GraphicsDesc,
    ImageDesc, PassDesc,
    Queue::{Compute, Graphics, Upload},
    Result, SamplerDesc, Shader, Targets, VertexLayout,
    vk::{self, Filter, Format, ImageUsageFlags as Usage},
};
use kelson_tests::on_one_topology;

use super::{kit::*, passes::paint};

#[test]
fn descriptions() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = |desc| device.create_image("bad", &desc);
        let square = ImageDesc::d2(RGBA, [4, 4]);
        refused(image(ImageDesc::d2(RGBA, [0, 4])), "image \"bad\": its extent");
        refused(image(ImageDesc::d2(RGBA, [u32::MAX, 1])), "over this device's limit");
        refused(image(ImageDesc::d2(Format::UNDEFINED, [1, 1])), "does not know");
        refused(image(ImageDesc::cube(RGBA, 4).layers(7)), "7 layers");
        refused(image(ImageDesc::d3(RGBA, [2; 3]).layers(2)), "2 layers");
        refused(image(square.mips(4)), "1 to 3 mips");
        refused(image(square.samples(3)), "3 samples");
        refused(image(square.samples(4).mips(2)), "4 samples");
        refused(image(square.usage(Usage::DEPTH_STENCIL_ATTACHMENT)), "has no");
        refused(image(square.view_format(Format::R8_UNORM)), "cannot be viewed");
        refused(device.buffer("bad", 0), "buffer \"bad\": its size is 0");
        let usage = vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT;
        refused(device.create_buffer("bad", &BufferDesc::new(4, usage)), "not enabled");
        refused(device.create_sampler(&SamplerDesc::LINEAR.lod(f32::NAN, 1.0)), "not valid");
        assert!(matches!(rig.builder().select("abacus").build(), Err(Error::NoDevice(_))));
        assert!(matches!(rig.builder().layer("VK_LAYER_none").build(), Err(Error::NoDevice(_))));
        Ok(())
    });
}

#[test]
fn pipelines() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let targets = Targets::new(&[RGBA]);
        // SAFETY: it is never used.
        refused(unsafe { Shader::new("text", &[1; 8]) }, "not SPIR-V");
        let wrong_stage = ComputeDesc::new(&shader("flat.frag")?);
        refused(device.create_compute_pipeline("bad", &wrong_stage), "needs a compute shader");
        let graphics = |desc: GraphicsDesc| device.create_graphics_pipeline("bad", &desc);
        refused(graphics(cover("flat.frag", targets.samples(3))?), "3 samples");
        refused(graphics(cover("flat.frag", targets.depth(RGBA))?), "cannot be a");
        refused(graphics(cover("flat.frag", Targets::new(&[RGBA; 9]))?), "9 colour");
        refused(graphics(cover("sum.frag", Targets::new(&[WORD]))?.blend(Blend::ADD)), "blend");

        let mesh = GraphicsDesc::new(&shader("mesh.vert")?, &shader("flat.frag")?, targets);
        let pair = Format::R32G32_SFLOAT;
        let second = |format, offset, stride| {
            let layout = VertexLayout::per_vertex::<()>().stride(stride).attribute(0, pair, 0);
            graphics(mesh.clone().vertices(layout.attribute(1, format, offset)))
        };
        refused(graphics(mesh.clone()), "reads location");
        refused(second(Format::R32G32_UINT, 8, 16), "reads Float numbers there");
        refused(second(pair, 12, 16), "location 1 has 8 bytes at offset 12");
        refused(second(pair, 6, 16), "location 1 needs an alignment of 4");
        refused(second(pair, 8, 18), "in a stride of 18");
        second(Format::R8G8_UNORM, 9, 12)?;
        Ok(())
    });
}

#[test]
fn transfers_and_the_encoder_works_on() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let buffer = device.buffer("buffer", 16)?;
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [4, 4]).mips(2).layers(2))?;
        let volume = device.create_image("volume", &ImageDesc::d3(RGBA, [4; 3]))?;
        let blocks = ImageDesc::d2(Format::BC1_RGB_UNORM_BLOCK, [8, 8]);
        let blocks = device.create_image("blocks", &blocks)?;
        let sealed = ImageDesc::d2(RGBA, [1, 1]).usage(Usage::SAMPLED);
        let sealed = device.create_image("sealed", &sealed)?;
        let level = || image.mip(1).layer(0);
        let integers = device.target("words", WORD, [2, 2])?;

        let mut cmd = device.encoder(Graphics)?;
        cmd.fill_buffer(&buffer, 1)?;
        refused(cmd.write_buffer(&buffer, &[0; 17]), "68 bytes do not fit");
        refused(cmd.write_buffer(buffer.slice(4..), buffer.slice(..8)), "overlap");
        refused(cmd.read_buffer(buffer.slice(60..=u64::MAX)), "reaches past");
        refused(cmd.fill_buffer(buffer.slice(2..6), 0), "whole words");
        refused(cmd.write_image(level(), &[0; 5]), "takes 16 bytes");
        refused(cmd.write_image(level(), buffer.slice(2..18)), "multiple of 4");
        refused(cmd.write_image(&sealed, &[0]), "lacks the usage");
        refused(cmd.read_image(image.mip(2)), "2 mips");
        refused(cmd.read_image(image.layer(u32::MAX)), "2 layers");
        refused(cmd.read_image(level().region([1, 0, 0], [u32::MAX, 1, 1])), "not inside");
        refused(cmd.read_image(blocks.slice().region([2, 0, 0], [4, 4, 1])), "in units of");
        refused(cmd.copy_image(level(), image.mip(0).layer(0)), "4×4×1 texels of it");
        refused(cmd.copy_image(level(), level()), "both source and destination");
        refused(cmd.blit(level(), &integers, Filter::NEAREST), "cannot be blitted");
        refused(cmd.blit(&volume, image.mip(0).layer(1), Filter::NEAREST), "first layer");
        refused(cmd.resolve(level(), image.mip(1).layer(1)), "cannot be resolved");
        refused(cmd.clear_image(&image, Clear::Unsigned([0; 4])), "cannot be cleared");
        refused(cmd.clear_image(&blocks, [0.0; 4]), "cannot be cleared");
        refused(cmd.transition(&image, Access::PRESENT), "no swapchain image");
        refused(cmd.hand_over(&image, Compute, Access::COLOR_ATTACHMENT), "lacks the usage");
        let read = cmd.read_buffer(&buffer)?;
        refused(read.wait::<u32>(), "has not been submitted");
        cmd.submit()?;
        refused(read.wait::<[u8; 3]>(), "no whole number");
        assert_eq!(read.wait::<u32>()?, [1; 16]);
        refused(buffer.slice(..).read::<u8>(), "not mapped");
        Ok(())
    });
}

#[test]
fn queues_and_devices() {
    on_one_topology(|rig| {
        let (device, other) = (rig.device()?, rig.device()?);
        let image = device.target("image", RGBA, [1, 1])?;
        let mix = device.kernel("mix.comp")?;
        let desc = PassDesc::new("pass").color(Attachment::load(&image));
        let mut upload = device.encoder(Upload)?;
        refused(upload.clear_image(&image, [0.0; 4]), "cannot clear");
        refused(upload.dispatch(&mix, &[], [1; 3]), "cannot dispatch");
        refused(upload.transition(&image, Access::SAMPLED), "has no");
        refused(device.encoder(Compute)?.render(&desc, |_| Ok(())), "cannot render");
        refused(
            device.submit(Graphics, [upload.finish()?]),
            "cannot be submitted to the graphics queue",
        );
        let secondary = || device.secondary_encoder(Graphics)?.finish();
        refused(device.submit(Graphics, [secondary()?]), "it is secondary");
        refused(device.encoder(Upload)?.execute([secondary()?]), "cannot execute");

        let mut foreign = other.encoder(Graphics)?;
        refused(foreign.read_image(&image), "another device");
        refused(foreign.render(&desc, |_| Ok(())), "another device");
        refused(foreign.dispatch(&mix, &[], [1; 3]), "another device");
        refused(foreign.execute([secondary()?]), "another device");
        refused(device.submit(Graphics, [foreign.finish()?]), "another device");

        let blank = device.create_image("blank", &ImageDesc::d2(RGBA, [1, 1]).must_be_written())?;
        refused(device.sampled(&blank), "before anything has written it");
        Ok(())
    });
}

#[test]
fn dispatches() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (mix, fetch) = (device.kernel("mix.comp")?, device.kernel("fetch.comp")?);
        let (a, b) = (device.buffer("a", 4)?, device.buffer("b", 4)?);
        let image = device.target("image", RGBA, [1, 1])?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let set = device.create_binding_set(&mix, 0, &[&a, &b].map(Binding::buffer))?;
        let mut cmd = device.encoder(Compute)?;
        cmd.fill_buffer(&a, 1)?;
        refused(cmd.dispatch(&mix, &[&set], [1; 3]), "was not given");
        refused(cmd.dispatch(&fetch, &[&set], [1; 3]), "was given buffer \"a\"");
        let twice = device.create_binding_set(&mix, 0, &[&a, &a].map(Binding::buffer))?;
        refused(cmd.dispatch(&mix, &[&twice], [1; 3]), "the same part");
        refused(cmd.compute(&mix).bind(1, &set).constants(&0).dispatch([1; 3]), "not given set 0");
        refused(cmd.compute(&mix).bind(0, &set).constants(&0_u8).dispatch([1; 3]), "4 bytes");
        refused(cmd.compute(&mix).bind(0, &set).constants(&0).dispatch([1, u32::MAX, 1]), "limit");
        let float = [Binding::texture(&image, &sampler), Binding::buffer(&b)];
        refused(cmd.compute(&fetch).push(0, &float).dispatch([1; 3]), "does not suit");
        let mut run = |to| {
            cmd.compute(&mix).push(0, &[Binding::buffer(&a), to]).constants(&1).dispatch([1; 3])
        };
        refused(run(Binding::NONE), "binding 1");
        refused(run(Binding::image(&image)), "binding 1");
        refused(run(Binding::buffer(&a)), "the same part");
        refused(run(Binding::buffer(b.slice(1..))), "multiple of");
        refused(run(Binding::buffer(&[0_u32])), "may write it");
        run(Binding::buffer(&b))?;
        cmd.submit()?;
        assert_eq!(device.words(Compute, &b)?, [4; 4]);
        Ok(())
    });
}

#[test]
fn passes() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("a", RGBA, [2, 1])?;
        let other = device.target("b", RGBA, [1, 1])?;
        let desc = PassDesc::new("pass").color(Attachment::clear(&image, color(BLUE)));
        let pipeline =
            |fragment, targets| device.create_graphics_pipeline("p", &cover(fragment, targets)?);
        let flat = pipeline("flat.frag", desc.targets())?;
        let show = pipeline("sample.frag", desc.targets())?;
        let smooth = pipeline("flat.frag", desc.targets().samples(4))?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;

        let mut cmd = device.encoder(Graphics)?;
        let mut begin = |desc: PassDesc<'_>| cmd.render(&desc, |_| Ok(()));
        refused(begin(PassDesc::new("empty")), "no attachment");
        refused(begin(desc.clone().color(Attachment::load(&image))), "attached twice");
        refused(begin(desc.clone().depth(Attachment::load(&other))), "lacks the usage");
        let small = device.bundle(desc.targets(), [1, 1], |_| Ok(()))?;
        refused(cmd.render_bundles(&desc, [small]), "recorded for an area of");
        let failed = cmd.render(&desc, |pass| {
            refused(pass.draw(0..3, 0..1), "no pipeline");
            refused(pass.pipeline(&smooth), "with 4 samples, but the pass has");
            refused(pass.viewport([0.0; 2], [f32::NAN, 1.0]), "viewport");
            pass.pipeline(&show)?;
            refused(pass.push(0, &[Binding::texture(&image, &sampler)]), "the same part");
            refused(pass.draw(0..3, 0..1), "was not given");
            paint(pass, &flat, [1, 2], RED)?;
            refused(pass.draw_indexed(0..3, 0, 0..1), "was not given");
            pass.indices(&[0_u16, 1, 2], vk::IndexType::UINT16)?;
            pass.draw_indexed(1..4, 0, 0..1)
        });
        refused(failed, "3 are bound");
        cmd.submit()?;
        assert_eq!(device.texels(Graphics, &image)?, [BLUE, RED]);

        let mut cmd = device.encoder(Graphics)?;
        let panics = || cmd.render(&desc, |_| -> Result<()> { panic!("this panic is planted") });
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        refused(cmd.clear_image(&image, [0.0; 4]), "panicked");
        refused(cmd.submit(), "panicked");
        Ok(())
    });
}

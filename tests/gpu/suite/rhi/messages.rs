//! A refusal names its object and the one cause that applies, in words and numbers.

use kelson_rhi::{
    Access, Attachment, Binding, BufferDesc, ImageDesc, Memory, PassDesc,
    Queue::Graphics,
    Result, SamplerDesc,
    vk::{self, Filter, Format, ImageAspectFlags as Aspects, ImageUsageFlags as Usage},
};
use kelson_tests::on_one_topology;

use super::kit::*;

/// Asserts all of a refusal's text up to its remedy.
#[track_caller]
fn says<T>(result: Result<T>, expected: &str) {
    let text = result.map(drop).expect_err(expected).to_string();
    let remedy = text.strip_prefix(expected).and_then(|rest| rest.strip_prefix("; "));
    assert!(remedy.is_some_and(|remedy| !remedy.is_empty()), "{text}");
}

#[test]
fn descriptions() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let square = ImageDesc::d2(RGBA, [4, 4]);
        for (desc, problem) in [
            (ImageDesc::d2(RGBA, [0, 4]), "its extent of 0×4×1 is empty"),
            (square.layers(0), "it has no layers"),
            (square.usage(Usage::empty()), "it has no usage"),
            (square.samples(3), "3 samples are no power of two"),
            (square.samples(4).mips(2), "it cannot have both 4 samples and 2 mips"),
            (ImageDesc::cube(RGBA, 4).samples(4), "a cube image cannot have 4 samples"),
            (ImageDesc::cube(RGBA, 4).layers(7), "a cube cannot have 7 layers"),
            (ImageDesc::d3(RGBA, [2; 3]).layers(2), "a volume cannot have 2 layers"),
        ] {
            says(device.create_image("a", &desc), &format!("image \"a\": {problem}"));
        }
        refused(device.create_image("a", &square.layers(1 << 20)), "1048576 layers are over");
        refused(device.create_image("a", &square.samples(64)), "this device offers 1, ");
        says(
            device.create_sampler(&SamplerDesc::LINEAR.lod(2.0, 1.0)),
            "a sampler: its levels of detail, from 2 to 1, are not valid",
        );
        Ok(())
    });
}

#[test]
fn copies_blits_and_resolves() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let square = ImageDesc::d2(RGBA, [4, 4]);
        let a = device.create_image("a", &square.mips(2).layers(2))?;
        let one = || a.mip(0).layer(0);
        let b = |desc: ImageDesc| device.create_image("b", &desc);
        let mut cmd = device.encoder(Graphics)?;
        let plain = b(square)?;
        for (from, given, taken) in [
            (a.layer(0), "2 mips", "1 mips"),
            (a.mip(0), "2 layers", "1 layers"),
            (a.mip(1).layer(0), "2×2×1 texels", "4×4×1 texels"),
        ] {
            let text =
                format!("image \"b\": {given} of image \"a\" cannot be copied into {taken} of it");
            says(cmd.copy_image(from, &plain), &text);
        }
        says(
            cmd.copy_image(one(), &b(ImageDesc::d2(Format::R8_UNORM, [4, 4]))?),
            "image \"b\": its R8_UNORM cannot take the bits of image \"a\", which is R8G8B8A8_UNORM",
        );
        let smooth = b(square.samples(4))?;
        says(
            cmd.copy_image(one(), &smooth),
            "image \"b\": it has 4 samples, but image \"a\" has 1",
        );
        says(
            cmd.read_image(&smooth),
            "image \"b\": it has 4 samples, and a copy from or to bytes takes one",
        );
        says(
            cmd.blit(&a, &plain, Filter::NEAREST),
            "image \"a\": a blit takes one mip of it, not 2",
        );
        says(
            cmd.blit(a.mip(0), &plain, Filter::NEAREST),
            "image \"b\": 2 layers of image \"a\" cannot be blitted into 1 of it",
        );
        says(
            cmd.resolve(one(), &plain),
            "image \"a\": it cannot be resolved, since it has one sample",
        );
        says(
            cmd.resolve(&smooth, a.mip(1).layer(0)),
            "image \"a\": 4×4×1 texels of image \"b\" cannot be resolved into 2×2×1 texels of it",
        );

        says(cmd.read_image(a.mip(2)), "image \"a\": it has 2 mips, so not the mips 2..3");
        says(cmd.read_image(a.slice().layers(1..1)), "image \"a\": the layers 1..1 are none");
        says(
            cmd.read_image(one().aspect(Aspects::DEPTH)),
            "image \"a\": it has colour, but the slice names depth",
        );
        says(
            cmd.read_image(a.slice().region([0; 3], [1; 3])),
            "image \"a\": a region lies in one mip, not in 2",
        );
        says(
            cmd.read_image(one().region([3, 0, 0], [2, 1, 1])),
            "image \"a\": the region of 2×1×1 at [3, 0, 0] is not inside mip 0, of 4×4×1",
        );
        Ok(())
    });
}

#[test]
fn ranges_guards_and_exports() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = BufferDesc::new(1024, vk::BufferUsageFlags::empty()).memory(Memory::Upload);
        let buffer = device.create_buffer("a", &desc)?;
        let mut cmd = device.encoder(Graphics)?;
        says(cmd.fill_buffer(buffer.slice(8..8), 0), "buffer \"a\": the range 8..8 is empty");
        says(
            cmd.fill_buffer(buffer.slice(..2048), 0),
            "buffer \"a\": the range 0..2048 reaches past its 1024 bytes",
        );
        says(
            cmd.write_buffer(buffer.slice(4..), buffer.slice(..8)),
            "buffer \"a\": the copy's source 0..8 and its destination 4..12 overlap",
        );
        says(
            buffer.slice(..6).read::<u32>(),
            "buffer \"a\": 6 bytes are no whole number of u32, of 4 bytes each",
        );
        says(
            buffer.slice(2..6).read::<u32>(),
            "buffer \"a\": byte 2 is not aligned to the 4 bytes of u32",
        );

        let guard = buffer.slice(..512).write::<u8>()?;
        says(
            buffer.slice(256..).read::<u8>(),
            "buffer \"a\": a guard holds 0..512, which meets 256..1024",
        );
        says(
            device.export(&buffer, Graphics, Access::VERTEX),
            "buffer \"a\": a host guard holds some of its bytes",
        );
        drop(guard);
        let _export = device.export(&buffer, Graphics, Access::VERTEX)?;
        says(buffer.slice(..).read::<u8>(), "buffer \"a\": it is exported");
        says(
            device.export(&buffer, Graphics, Access::ANY),
            "buffer \"a\": it is exported for another use, VERTEX_ATTRIBUTE_READ on the graphics queue",
        );
        Ok(())
    });
}

#[test]
fn passes() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("a", RGBA, [1, 1])?;
        let desc = PassDesc::new("pass").color(Attachment::load(&image));
        let show =
            device.create_graphics_pipeline("show", &cover("sample.frag", desc.targets())?)?;
        let deep = cover("flat.frag", desc.targets().depth(Format::D16_UNORM))?;
        let deep = device.create_graphics_pipeline("deep", &deep)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        device.encoder(Graphics)?.render(&desc, |pass| {
            says(
                pass.pipeline(&deep),
                "pipeline \"deep\": it was made for colour [R8G8B8A8_UNORM] and depth D16_UNORM, \
                 but the pass has colour [R8G8B8A8_UNORM] and no depth",
            );
            pass.pipeline(&show)?;
            says(
                pass.push(0, &[Binding::texture(&image, &sampler)]),
                "image \"a\": one command or pass uses the same part as a colour attachment and for sampling",
            );
            Ok(())
        })?;
        Ok(())
    });
}

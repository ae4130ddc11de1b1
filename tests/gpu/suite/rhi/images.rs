//! Kinds and formats of images, and the transfer commands.

use kelson_rhi::{
    Binding, Block, Clear, Image, ImageDesc,
    Queue::{Compute, Download, Graphics, Upload},
    SamplerDesc,
    vk::{self, Format, FormatFeatureFlags as Can, ImageUsageFlags as Usage},
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::kit::*;

fn noise(seed: u64, len: u64) -> Vec<u8> {
    let mut bytes = vec![0; len as usize];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn size_in_bytes(image: &Image) -> u64 {
    let block = Block::of(image.format()).unwrap();
    let mips = (0..image.mip_count()).map(|mip| block.size_of(image.extent(mip)));
    mips.sum::<u64>() * u64::from(image.layer_count())
}

#[test]
fn each_kind_of_image_keeps_its_bytes_in_every_mip() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let descs = [
            ImageDesc::d1(RGBA, 13),
            ImageDesc::d1(Format::R8_UNORM, 7).layers(3),
            ImageDesc::d2(Format::R16_SFLOAT, [9, 5]).layers(3),
            ImageDesc::d3(Format::R8G8_UNORM, [5, 3, 7]),
            ImageDesc::cube(RGBA, 5),
            ImageDesc::cube(Format::R32G32B32A32_UINT, 2).layers(12),
            ImageDesc::d2(Format::BC1_RGBA_SRGB_BLOCK, [63, 27]),
            ImageDesc::cube(Format::BC3_UNORM_BLOCK, 5),
            ImageDesc::d2(Format::BC7_UNORM_BLOCK, [1, 9]),
        ];
        for (seed, desc) in (0..).zip(descs) {
            let [image, copy] = ["image", "copy"].map(|n| device.create_image(n, &desc.all_mips()));
            let (image, copy) = (image?, copy?);
            let data = noise(seed, size_in_bytes(&image));
            device.run(Upload, |cmd| cmd.write_image(&image, &data))?;
            device.run(Compute, |cmd| cmd.copy_image(&image, &copy))?;
            let read = device.run(Download, |cmd| cmd.read_image(&copy))?;
            assert!(read.wait::<u8>()? == data, "{image:?}");
        }
        Ok(())
    });
}

#[test]
fn shaders_see_each_kind_of_image_and_binding() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let filled = |seed, desc: ImageDesc| {
            let image = device.create_image("image", &desc)?;
            let data = words(seed, size_in_bytes(&image) as usize / 4);
            device.run(Upload, |cmd| cmd.write_image(&image, &data)).map(|()| image)
        };
        use vk::ComponentSwizzle as From;
        let row = filled(1, ImageDesc::d1(RGBA, 4))?;
        let volume = ImageDesc::d3(RGBA, [2; 3]);
        let volume = filled(2, volume)?;
        let cube = filled(3, ImageDesc::cube(RGBA, 1))?;
        let array = filled(4, ImageDesc::d2(RGBA, [4, 2]).mips(2).layers(2))?;
        let swizzle = [From::B, From::ZERO, From::R, From::ONE];
        let swizzled = filled(5, ImageDesc::d2(RGBA, [2, 1]).swizzle(swizzle))?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let repeating = device.create_sampler(&SamplerDesc::NEAREST.repeat())?;
        let kinds = device.kernel("kinds.comp")?;
        let out = device.buffer("out", 5)?;

        let pair = [Binding::image(array.mip(1).layer(1)), Binding::image(&swizzled)];
        let images = [
            Binding::texture(&row, &sampler),
            Binding::texture(&volume, &sampler),
            Binding::texture(&cube, &sampler),
            Binding::NONE,
            Binding::array(&pair),
            Binding::sampler(&repeating),
        ];
        let images = device.create_binding_set(&kinds, 0, &images)?;
        let rest = [Binding::value(&[-0.25_f32, 0.5, 0.0, 0.0]), Binding::buffer(&out)];
        let rest = device.create_binding_set(&kinds, 1, &rest)?;
        device.run(Compute, |cmd| cmd.dispatch(&kinds, &[&images, &rest], [1; 3]))?;
        assert_eq!(device.words(Compute, &out)?, [0x10002, 0x20005, 0x30003, 0x40013, 0xff01_0005]);
        Ok(())
    });
}

#[test]
fn the_mips_of_a_flat_array_keep_each_layers_colour() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d2(RGBA, [300, 17]).layers(3).all_mips();
        let image = device.create_image("image", &desc)?;
        let colors = [RED, GREEN, BLUE];
        let flat = |texels: u32| colors.map(|color| vec![color; texels as usize]).concat();
        let levels = device.run(Graphics, |cmd| {
            cmd.write_image(image.mip(0), &flat(300 * 17))?;
            cmd.generate_mips([&image])?;
            (0..9).map(|mip| cmd.read_image(image.mip(mip))).collect::<Result<Vec<_>, _>>()
        })?;
        assert_eq!((image.mip_count(), image.extent(8)), (9, [1; 3]));
        for (level, texels) in levels.iter().zip([5100, 1200, 300, 74, 18, 9, 4, 2, 1]) {
            assert!(level.wait::<u32>()? == flat(texels), "the level of {texels} texels");
        }
        Ok(())
    });
}

#[test]
fn mips_of_many_images_take_one_barrier_for_each_level() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = |(format, side)| {
            device.create_image("image", &ImageDesc::d2(format, [side; 2]).all_mips())
        };
        let images = [(RGBA, 8), (Format::R8G8B8A8_SRGB, 8), (RGBA, 2), (RGBA, 1)].map(image);
        let images = images.into_iter().collect::<Result<Vec<_>, _>>()?;
        device.run(Graphics, |cmd| {
            images.iter().try_for_each(|image| {
                let side = image.size()[0];
                let check = (0..side * side).map(|i| (i + i / side) % 2 * u32::MAX);
                cmd.write_image(image.mip(0), &Vec::from_iter(check))
            })
        })?;
        rig.layer().take_submits();
        device.run(Graphics, |cmd| cmd.generate_mips(images.iter().chain(&images[..1])))?;
        let (barrier, blit) = ("PipelineBarrier2", "BlitImage");
        assert_eq!(
            commands(&rig.layer().take_submits()[0], &[barrier, blit]),
            [barrier, blit, blit, blit, barrier, blit, blit, barrier, blit, blit],
        );
        for (image, grey) in images.iter().zip([128, 188, 128]) {
            let last = device.texels(Graphics, image.mip(image.mip_count() - 1))?[0];
            assert!((last as u8).abs_diff(grey) <= 2, "{image:?} ends in {last:#x}");
        }
        Ok(())
    });
}

/// Validation checks each offset against the block size, and against 4 on a transfer queue.
#[test]
fn one_batch_aligns_every_block_size_in_either_order() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let formats = [
            (Format::R8_UNORM, 1),
            (Format::R8G8B8_UNORM, 3),
            (Format::BC1_RGB_UNORM_BLOCK, 4),
            (Format::BC7_UNORM_BLOCK, 4),
            (Format::R32G32B32_SFLOAT, 1),
            (Format::R32G32B32A32_SFLOAT, 1),
        ];
        let offered = |format| device.format_features(format).contains(Can::TRANSFER_DST);
        let mut formats = Vec::from_iter(formats.into_iter().filter(|(f, _)| offered(*f)));
        if !formats.iter().any(|(f, _)| Block::of(*f).unwrap().bytes.is_multiple_of(3)) {
            kelson_tests::skip(
                "this device has no images of three channels, so those are left out",
            );
        }
        for seed in 0..2 {
            let mut cmd = device.encoder(Upload)?;
            let mut reads = Vec::new();
            for &(format, side) in &formats {
                let desc = ImageDesc::d2(format, [side; 2]).usage(COPIED).all_mips();
                let image = device.create_image("image", &desc)?;
                let data = noise(seed, size_in_bytes(&image));
                cmd.write_image(&image, &data)?;
                reads.push((cmd.read_image(&image)?, data, format));
            }
            cmd.submit()?;
            for (read, data, format) in reads {
                assert_eq!(read.wait::<u8>()?, data, "{format:?}");
            }
            formats.reverse();
        }
        Ok(())
    });
}

#[test]
fn regions_follow_the_granularity_of_each_queue() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [20, 20]))?;
        let mut expected = vec![0; 400];
        let granularity = device.queue_info(Upload).granularity;
        let mut cmd = device.encoder(Upload)?;
        cmd.write_image(&image, &expected)?;
        for (at, side, texel) in [(0, 16, RED), (16, 4, GREEN), (3, 2, BLUE)] {
            let region = image.slice().region([at, at, 0], [side, side, 1]);
            let written = cmd.write_image(region, &vec![texel; (side * side) as usize]);
            if granularity[0] == 1 || (granularity[0] == 16 && at != 3) {
                written?;
                for y in at..at + side {
                    expected[(20 * y + at) as usize..][..side as usize].fill(texel);
                }
            } else {
                refused(written, "encoder copies");
            }
        }
        cmd.submit()?;
        assert_eq!(device.texels(Graphics, &image)?, expected);
        Ok(())
    });
}

#[test]
fn clears_and_blits_reach_only_their_slices() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let small = device.create_image("small", &ImageDesc::d2(RGBA, [1, 1]).layers(2))?;
        let wide = device.create_image("wide", &ImageDesc::d2(Format::B8G8R8A8_UNORM, [4, 1]))?;
        let signed = device.create_image("signed", &ImageDesc::d2(Format::R32_SINT, [1, 1]))?;
        device.run(Compute, |cmd| {
            cmd.clear_image(&small, color(GREEN))?;
            cmd.clear_image(small.layer(1), color(RED))?;
            cmd.clear_image(&signed, Clear::Signed([-1; 4]))
        })?;
        device.run(Graphics, |cmd| {
            cmd.blit(small.layer(0), &wide, vk::Filter::LINEAR)?;
            cmd.blit(small.layer(1), wide.slice().region([1, 0, 0], [2, 1, 1]), vk::Filter::NEAREST)
        })?;
        assert_eq!(device.texels(Download, &wide)?, [GREEN, BLUE, BLUE, GREEN]);
        assert_eq!(device.texels(Download, &signed)?, [u32::MAX]);
        Ok(())
    });
}

#[test]
fn an_srgb_image_is_written_by_compute_through_its_second_format() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ImageDesc::d2(Format::R8G8B8A8_SRGB, [1, 1]).view_format(WORD);
        let image = device.create_image("image", &desc.usage(COPIED | Usage::STORAGE))?;
        let bump = device.kernel("bump.comp")?;
        device.run(Compute, |cmd| {
            cmd.write_image(&image, &[RED])?;
            let words = [Binding::image(image.slice().format(WORD))];
            cmd.compute(&bump).push(0, &words).constants(&0x8000).dispatch([1; 3])
        })?;
        assert_eq!(device.texels(Compute, &image)?, [RED + 0x8000]);
        Ok(())
    });
}

//! Preparing textures for an encoder, their mips, and the KTX2 files that they are written to.

use super::files::{dds, png};
use super::*;
use crate::vk::Format;
use crate::{Compression, Prepared, Unencoded};

fn with_mips() -> TextureOptions {
    TextureOptions::default().generate_mips(true)
}

fn unencoded(file: &[u8], options: TextureOptions) -> Option<Unencoded> {
    match open(file).prepare(options, &|_| true).unwrap() {
        Prepared::Unencoded(texels) => Some(texels),
        Prepared::Finished(_) => None,
    }
}

fn noise(x: u32, y: u32) -> fastrand::Rng {
    fastrand::Rng::with_seed(u64::from(x << 16 | y).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn floats(texel: [f32; 4]) -> Vec<u8> {
    [dds(2, [1; 3], 1, 1, false), texel.map(f32::to_le_bytes).concat()].concat()
}

fn coverages(texture: &TextureData, cutoff: u8) -> Vec<f32> {
    let large = texture.levels().iter().filter(|level| level.extent()[0] >= 8);
    let share = |texels: &[[u8; 4]]| {
        texels.iter().filter(|texel| texel[3] >= cutoff).count() as f32 / texels.len() as f32
    };
    large.map(|level| share(rgba(level.bytes()))).collect()
}

#[test]
fn the_format_suits_the_picture() {
    let mut grey = Vec::new();
    let mut writer = ::png::Encoder::new(&mut grey, 1, 1).write_header().unwrap();
    writer.write_image_data(&[77]).unwrap();
    writer.finish().unwrap();
    let color = png([4, 4], |_, _| [9, 9, 9, 255]);
    let holes = png([4, 4], |x, _| [9, 9, 9, if x < 2 { 0 } else { 255 }]);
    let auto = with_mips().compress(Compression::Auto);
    let data = auto.color_space(ColorSpace::Linear);
    for (file, options, format) in [
        (&color, auto, Some(Format::BC7_SRGB_BLOCK)),
        (&color, data, Some(Format::BC7_UNORM_BLOCK)),
        (&grey, auto, Some(Format::BC7_SRGB_BLOCK)),
        (&grey, data, Some(Format::BC4_UNORM_BLOCK)),
        (&color, auto.normal_map(), Some(Format::BC5_UNORM_BLOCK)),
        (&holes, auto.normal_map(), Some(Format::BC7_UNORM_BLOCK)),
        (&color, auto.compress(Compression::Bc1), Some(Format::BC1_RGB_SRGB_BLOCK)),
        (&holes, auto.compress(Compression::Bc1), Some(Format::BC1_RGBA_SRGB_BLOCK)),
        (&floats([9.0, -0.1, 0.0, 1.0]), auto, Some(Format::BC6H_UFLOAT_BLOCK)),
        (&floats([9.0, -0.1, 0.0, 1.0]), data, None),
        (&floats([9.0, 0.1, 0.0, 0.5]), auto, None),
        (&color, auto.unencoded(), None),
        (&[dds(71, [4, 4, 1], 1, 1, false), vec![0; 8]].concat(), auto, None),
    ] {
        assert_eq!(unencoded(file, options).map(|it| it.format()), format, "{options:?}");
    }
}

#[test]
fn floats_become_bytes_as_colour_or_as_signed_data() {
    let bc7 = TextureOptions::default().compress(Compression::Bc7);
    let cases =
        [(bc7, [0, 188, 255, 255]), (bc7.color_space(ColorSpace::Linear), [0, 191, 255, 255])];
    for (options, expected) in cases {
        let mut strip = [0; 64];
        unencoded(&floats([-1.0, 0.5, 7.0, 1.0]), options).unwrap().gather(0..1, &mut strip);
        assert_eq!(rgba(&strip), [expected; 16]);
    }
}

#[test]
fn any_range_of_blocks_of_any_texture_makes_a_strip() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (depth, layers) = *rng.choice(&[(1, 1), (1, 3), (5, 1)]).unwrap();
        let extent = [rng.u32(1..23), rng.u32(1..23), depth];
        let mut file = dds(29, extent, layers, 1, false);
        file.extend((0..4 * layers * extent.iter().product::<u32>()).map(|_| rng.u8(..)));
        let options = with_mips().compress(Compression::Bc7);

        let mut expected = Vec::new();
        for level in plain_texture(&open(&file), options).levels() {
            let [width, height, _] = level.extent().map(|side| side as usize);
            for picture in rgba(level.bytes()).chunks(width * height) {
                for top in (0..height).step_by(4) {
                    expected.extend((0..width).step_by(4).map(|left| {
                        std::array::from_fn::<_, 16, _>(|n| {
                            let y = (top + n / 4).min(height - 1);
                            picture[y * width + (left + n % 4).min(width - 1)]
                        })
                    }));
                }
            }
        }
        let texels = unencoded(&file, options).unwrap();
        assert_eq!(texels.block_count(), expected.len());
        let start = rng.usize(..expected.len());
        let blocks = start..rng.usize(start + 1..=expected.len());
        let mut strip = vec![0; blocks.len() * 64];
        texels.gather(blocks.clone(), &mut strip);
        for (n, block) in expected[blocks.clone()].iter().enumerate() {
            let texel = |at: usize| rgba(&strip)[at / 4 * blocks.len() * 4 + n * 4 + at % 4];
            assert_eq!(&std::array::from_fn(texel), block, "seed {seed}");
        }

        let encoded = Vec::from_iter((0..16 * expected.len()).map(|_| rng.u8(..4)));
        let texture = texels.finish(encoded.clone());
        assert_eq!(
            Vec::from_iter(texture.levels().iter().flat_map(|it| it.bytes().to_vec())),
            encoded
        );
        for zstd in [false, true] {
            let mut ktx2 = Vec::new();
            texture.write_ktx2(&mut ktx2, zstd).unwrap();
            assert_eq!(open(&ktx2).texture(TextureOptions::default(), |_| true).unwrap(), texture);
        }
    }
}

#[test]
fn a_chain_that_stops_short_is_completed() {
    let file = [dds(29, [8, 8, 1], 1, 2, false), vec![255; 256], vec![77; 64]].concat();
    let texture = plain_texture(&open(&file), with_mips().compress(Compression::Bc7));
    assert_eq!(texture.levels().len(), 4);
    assert_eq!(texture.levels()[3].bytes(), [77; 4]);
}

#[test]
fn cut_out_alpha_keeps_its_coverage() {
    let solid = |is: bool| [40, 160, 40, if is { 255 } else { 0 }];
    let leaves = png([256, 256], |x, y| solid(noise(x / 2, y / 2).f32() < 0.3));
    let fence = png([250, 250], |x, _| solid(x % 4 == 0));
    for file in [leaves, fence] {
        let file = open(&file);
        assert!(coverages(&plain_texture(&file, with_mips()), 128)[4] < 0.05);
        let cases =
            [(with_mips().compress(Compression::Bc7), 128), (with_mips().alpha_cutoff(0.8), 204)];
        for (options, cutoff) in cases {
            let shares = coverages(&plain_texture(&file, options), cutoff);
            assert!(shares.iter().all(|share| (share - shares[0]).abs() < 0.01), "{shares:?}");
        }
        let averaged = with_mips().compress(Compression::Bc7).alpha_cutoff(0.0);
        assert_eq!(plain_texture(&file, averaged), plain_texture(&file, with_mips()));
    }

    let smoke = open(&png([64, 64], |x, y| [99, 99, 99, noise(x, y).u8(..)]));
    let compressed = plain_texture(&smoke, with_mips().compress(Compression::Bc7));
    assert_eq!(compressed, plain_texture(&smoke, with_mips()));
}

#[test]
fn normals_stay_of_unit_length() {
    let bumps = |has_z: bool| {
        png([64, 40], move |x, y| {
            let mut rng = noise(x, y);
            let [x, y] = [(); 2].map(|()| rng.f32() * 1.2 - 0.5);
            let z = if has_z { (1.0 - x * x - y * y).sqrt() } else { -1.0 };
            [x, y, z, 1.0].map(|it| (it * 127.5 + 128.0) as u8)
        })
    };
    let normal = |texel: &[u8; 4]| [0, 1, 2].map(|axis| f32::from(texel[axis]) / 127.5 - 1.0);
    let length = |texel| normal(texel).iter().map(|it| it * it).sum::<f32>().sqrt();
    let averaged = plain_texture(&open(&bumps(true)), with_mips().color_space(ColorSpace::Linear));
    assert!(length(&rgba(averaged.levels()[3].bytes())[0]) < 0.9);

    let textures = [true, false].map(|z| plain_texture(&open(&bumps(z)), with_mips().normal_map()));
    for texture in &textures {
        assert_eq!(texture.format(), Format::R8G8B8A8_UNORM);
        for texel in texture.levels().iter().flat_map(|level| rgba(level.bytes())) {
            assert!((length(texel) - 1.0).abs() < 0.01 && normal(texel)[2] > 0.0, "{texel:?}");
        }
        assert!(psnr(texture.levels()[0].bytes(), averaged.levels()[0].bytes()) > 45.0);
    }
}

#[test]
fn floats_that_fit_no_format_stay_whole_unless_one_is_named_which_is_warned_of() {
    let heights = |values: [f32; 2]| {
        let texels = values.into_iter().flat_map(|it| [it, it, it, 1.0]);
        [dds(2, [2, 1, 1], 1, 1, false), texels.flat_map(f32::to_le_bytes).collect()].concat()
    };
    let auto = with_mips().compress(Compression::Auto);
    let misfits = [[-4001.5, -20.0], [-0.5, 4000.0], [70_000.0, 1e6]].map(heights);
    for file in misfits.iter().chain([&floats([0.6, -0.8, 0.0, 1.0])]) {
        for options in [auto, auto.color_space(ColorSpace::Linear)] {
            let prepared = open(file).prepare(options, &|_| true).unwrap();
            let Prepared::Finished(kept) = prepared else { panic!("{prepared:?}") };
            assert_eq!(kept.levels()[0].bytes(), &file[148..]);
        }
    }
    let warning = |values, compression| {
        let texels = unencoded(&heights(values), auto.compress(compression)).unwrap();
        texels.warning().map(str::to_owned)
    };
    for (values, compression, words) in [
        ([1200.0, 2100.0], Compression::Bc4, "from 1200 to 2100, are clamped to 0 to 1 in bc4"),
        ([-30.0, 0.5], Compression::Bc5, "to -1 to 1 in bc5"),
        ([-0.5, 0.5], Compression::Bc7, "to 0 to 1 in bc7"),
        ([-0.5, 0.5], Compression::Bc6h, "to 0 to 65504 in bc6h"),
        ([0.0, 1e6], Compression::Bc6h, "from 0 to 1000000"),
    ] {
        assert!(warning(values, compression).unwrap().contains(words), "{words}");
    }
    assert_eq!(warning([-1.0, 1.0], Compression::Bc4), None);
    assert_eq!(warning([0.0, 1.0], Compression::Bc7), None);
    assert_eq!(warning([1200.0, 2100.0], Compression::Auto), None);
}

#[test]
fn one_channel_of_blocks_is_grey_as_colour_and_stays_as_data() {
    let bc4 = [90, 90, 0, 0, 0, 0, 0, 0];
    let ktx2 = |format, block: [u8; 8]| {
        let header = files::Ktx2 { format, extent: [4, 4, 0], ..<_>::default() };
        header.write(&[block.to_vec()])
    };
    let r8 = [dds(61, [4, 4, 1], 1, 1, false), vec![90; 16]].concat();
    let color = with_mips().color_space(ColorSpace::Srgb);
    let expected = open(&r8).texture(color, |_| true).unwrap();
    assert_eq!(rgba(expected.levels()[0].bytes()), [[90, 90, 90, 255]; 16]);
    for (file, format) in [
        ([dds(80, [4, 4, 1], 1, 1, false), bc4.to_vec()].concat(), Format::BC4_UNORM_BLOCK),
        (ktx2(Format::BC4_UNORM_BLOCK, bc4), Format::BC4_UNORM_BLOCK),
        (ktx2(Format::EAC_R11_UNORM_BLOCK, [90, 0, 0, 0, 0, 0, 0, 0]), Format::EAC_R11_UNORM_BLOCK),
    ] {
        assert_eq!(open(&file).texture(color, |_| true).unwrap(), expected, "{format:?}");
        assert_eq!(thumbnail(&file, 4).pixels(), expected.levels()[0].bytes());
        assert_eq!(open(&file).texture(with_mips(), |_| true).unwrap().format(), format);
    }
    let compressed = unencoded(&r8, with_mips().compress(Compression::Auto));
    assert_eq!(compressed.unwrap().format(), Format::BC4_UNORM_BLOCK);
}

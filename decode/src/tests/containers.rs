//! DDS, KTX2 and Basis.

use ash::vk::Format;
use half::f16;

use super::files::{self, Ktx2};
use super::*;
use crate::container::Texels;
use crate::{Cause, Shape, mips};

#[test]
fn any_shape_comes_back_byte_for_byte_from_both_containers() {
    let formats = [
        (29, Format::R8G8B8A8_SRGB, 1, 4),
        (61, Format::R8_UNORM, 1, 1),
        (10, Format::R16G16B16A16_SFLOAT, 1, 8),
        (72, Format::BC1_RGBA_SRGB_BLOCK, 4, 8),
        (83, Format::BC5_UNORM_BLOCK, 4, 16),
        (95, Format::BC6H_UFLOAT_BLOCK, 4, 16),
        (99, Format::BC7_SRGB_BLOCK, 4, 16),
    ];
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (dxgi, format, block, bytes) = formats[rng.usize(..formats.len())];
        let width = rng.u32(1..20);
        let height = rng.u32(1..20);
        let count = rng.u32(2..5);
        let (shape, extent, layers) = [
            (Shape::Flat, [width, height, 1], 1),
            (Shape::Array, [width, height, 1], count),
            (Shape::Cube, [width, width, 1], 6),
            (Shape::CubeArray, [width, width, 1], 6 * count),
            (Shape::Volume, [width, height, count], 1),
        ][rng.usize(..5)];
        let levels: Vec<Vec<u8>> = (0..rng.u32(1..=mips::count(extent)))
            .map(|level| {
                let [x, y, z] = extent.map(|side| (side >> level).max(1));
                (0..x.div_ceil(block) * y.div_ceil(block) * z * bytes * layers)
                    .map(|_| rng.u8(..))
                    .collect()
            })
            .collect();

        let cube = matches!(shape, Shape::Cube | Shape::CubeArray);
        let items = if cube { layers / 6 } else { layers };
        let mut dds = files::dds(dxgi, extent, items, levels.len() as u32, cube);
        for layer in 0..layers as usize {
            dds.extend(
                levels.iter().flat_map(|l| l.chunks(l.len() / layers as usize).nth(layer).unwrap()),
            );
        }
        let ktx2 = Ktx2 {
            format,
            extent: [extent[0], extent[1], if shape == Shape::Volume { count } else { 0 }],
            layers: if items > 1 { items } else { 0 },
            cube,
            scheme: [0, 2, 3][rng.usize(..3)],
            ..Ktx2::default()
        };
        let [dds, ktx2] = [open(&dds), open(&ktx2.write(&levels))];
        let options = TextureOptions::default();
        for file in [&dds, &ktx2] {
            let texture = file.texture(options, |_| true).unwrap();
            assert_eq!(
                (texture.format(), texture.shape(), texture.layers()),
                (format, shape, layers)
            );
            assert_eq!(texture.extent(), extent);
            assert!(texture.levels().iter().map(|level| level.bytes()).eq(&levels), "seed {seed}");
        }
        let options = options.generate_mips(rng.bool()).max_side(rng.u32(1..40));
        let unpacked = plain_texture(&dds, options);
        assert_eq!(unpacked, plain_texture(&ktx2, options), "seed {seed}");
        let len = unpacked.levels().iter().map(|level| level.bytes().len() as u64).sum::<u64>();
        assert_eq!(len, dds.texture_cost(options, |_| false).unwrap().output, "seed {seed}");
        assert_eq!(dds.thumbnail(5, ColorSpace::Srgb), ktx2.thumbnail(5, ColorSpace::Srgb));
    }
}

#[test]
fn a_thumbnail_reads_only_the_smallest_mip_that_is_large_enough() {
    let levels: Vec<_> = (0..5).map(|n| [n as u8, 0, 0, 255].repeat(256 >> (2 * n))).collect();
    let ktx2 =
        Ktx2 { format: Format::R8G8B8A8_SRGB, extent: [16, 16, 0], scheme: 3, ..Ktx2::default() };
    let mut file = ktx2.write(&levels);
    // Spoil the first level, which comes right after the descriptor.
    file[80 + 24 * 5 + 44] = 0;
    assert_eq!([8, 5, 4, 1].map(|size| thumbnail(&file, size).pixels()[0]), [1, 1, 2, 4]);
    assert!(matches!(
        open(&file).thumbnail(9, ColorSpace::Srgb).unwrap_err().cause(),
        Cause::Damaged(_)
    ));
    assert_eq!(
        plain_texture(&open(&file), TextureOptions::default().max_side(7)).extent(),
        [4, 4, 1]
    );
}

fn texel(format: Format, pair: &[u8], bytes: &[u8]) -> ImageFile {
    open(&Ktx2 { format, extent: [1, 1, 0], pair, ..Ktx2::default() }.write(&[bytes.to_vec()]))
}

#[test]
fn texels_unpack_to_what_a_sampler_gives() {
    let bc4 = [0x81, 0x81, 0, 0, 0, 0, 0, 0];
    let floats: [(Format, &[u8], [f32; 4]); 7] = [
        (Format::R8G8_SNORM, &[0x80, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
        (Format::R16_UNORM, &[0, 0x80], [0.5, 0.0, 0.0, 1.0]),
        (Format::A2B10G10R10_UNORM_PACK32, &[0xff, 3, 0, 0xc0], [1.0, 0.0, 0.0, 1.0]),
        (Format::R16G16B16_SFLOAT, &[0, 0x40, 0, 0xbc, 0, 0], [2.0, -1.0, 0.0, 1.0]),
        (Format::B10G11R11_UFLOAT_PACK32, &[0xc0, 0x03, 0x20, 0x70], [1.0, 2.0, 0.5, 1.0]),
        (Format::E5B9G9R9_UFLOAT_PACK32, &[0x01, 0x04, 0x0c, 0xc0], [1.0, 2.0, 3.0, 1.0]),
        (Format::BC4_SNORM_BLOCK, &bc4, [-1.0, 0.0, 0.0, 1.0]),
    ];
    for (format, bytes, expected) in floats {
        let texture = plain_texture(&texel(format, b"", bytes), TextureOptions::default());
        let halves: Vec<u8> =
            expected.iter().flat_map(|&v| f16::from_f32(v).to_ne_bytes()).collect();
        assert_eq!(texture.levels()[0].bytes(), halves, "{format:?}");
    }
    let bytes: [(_, &[u8], &[u8], _); _] = [
        (Format::R5G6B5_UNORM_PACK16, b"", &[0x10, 0xf8], [255, 0, 132, 255]),
        (Format::B8G8R8_SRGB, b"", &[1, 2, 3], [3, 2, 1, 255]),
        (Format::R8_UNORM, b"", &[9], [9, 0, 0, 255]),
        (Format::R8G8_UNORM, b"KTXswizzle\0rr1g\0", &[9, 8], [9, 9, 255, 8]),
    ];
    for (format, pair, bytes, expected) in bytes {
        let texture = plain_texture(&texel(format, pair, bytes), TextureOptions::default());
        assert_eq!(texture.levels()[0].bytes(), expected, "{format:?}");
    }
    let shown = |format, bytes| texel(format, b"", bytes).thumbnail(1, ColorSpace::Srgb).unwrap();
    assert_eq!(shown(Format::R8_UNORM, &[9]).pixels(), [9, 9, 9, 255]);
    assert_eq!(shown(Format::R8G8_SNORM, &[0x80, 0x7f]).pixels(), [0, 255, 128, 255]);
}

#[test]
fn a_volume_is_mirrored_on_each_axis_that_its_orientation_names() {
    for (pair, expected) in [
        (b"KTXorientation\0ldi\0", [1, 0, 3, 2, 5, 4, 7, 6]),
        (b"KTXorientation\0rui\0", [2, 3, 0, 1, 6, 7, 4, 5]),
        (b"KTXorientation\0rdo\0", [4, 5, 6, 7, 0, 1, 2, 3]),
    ] {
        let ktx2 = Ktx2 { format: Format::R8_UNORM, extent: [2; 3], pair, ..Ktx2::default() };
        let texture =
            open(&ktx2.write(&[(0..8).collect()])).texture(TextureOptions::default(), |_| true);
        assert!(texture.unwrap().levels()[0].bytes().iter().step_by(4).eq(&expected));
    }
}

#[test]
fn etc2_and_astc_are_kept_for_a_device_that_has_them_and_unpacked_for_others() {
    // The base colour is 0x88, 0x44, 0x22, and each texel adds 2 to it.
    let etc = [0x88, 0x44, 0x22, 0, 0, 0, 0, 0];
    // The base is 100 and the multiplier 2, and the first texel's index picks 14.
    let eac = [100, 0x20, 0xe0, 0, 0, 0, 0, 0];
    let void_extent = [0xfc, 0xfd, 255, 255, 255, 255, 255, 255, 9, 9, 8, 8, 7, 7, 6, 6];
    for (format, bytes, expected) in [
        (Format::ETC2_R8G8B8_SRGB_BLOCK, etc.to_vec(), [0x8a, 0x46, 0x24, 255]),
        (Format::ETC2_R8G8B8A8_UNORM_BLOCK, [eac, etc].concat(), [0x8a, 0x46, 0x24, 128]),
        (
            Format::EAC_R11G11_UNORM_BLOCK,
            [eac, [7, 0, 0, 0, 0, 0, 0, 0]].concat(),
            [128, 7, 0, 255],
        ),
        (Format::ASTC_6X5_SRGB_BLOCK, void_extent.to_vec(), [9, 8, 7, 6]),
    ] {
        let file = texel(format, b"", &bytes);
        let options = TextureOptions::default();
        assert_eq!(file.texture(options, |_| true).unwrap().format(), format);
        assert_eq!(plain_texture(&file, options).levels()[0].bytes(), expected, "{format:?}");
        assert_eq!(file.thumbnail(1, ColorSpace::Linear).unwrap().pixels(), expected, "{format:?}");
    }
    let lowest = texel(Format::EAC_R11_SNORM_BLOCK, b"", &[0x81, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(lowest.thumbnail(1, ColorSpace::Srgb).unwrap().pixels(), [0, 0, 0, 255]);
}

#[test]
fn no_block_of_etc2_or_astc_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    for number in Format::ETC2_R8G8B8_UNORM_BLOCK.as_raw()..=Format::ASTC_12X12_SRGB_BLOCK.as_raw()
    {
        let format = Format::from_raw(number);
        let len = Texels::named(format).unwrap().0.coding.bytes([120, 120, 1]);
        let level = (0..len).map(|_| rng.u8(..)).collect();
        let file = open(&Ktx2 { format, extent: [120, 120, 0], ..Ktx2::default() }.write(&[level]));
        assert_eq!(
            file.thumbnail(8, ColorSpace::Srgb).map(|it| it.size()),
            Ok([8, 8]),
            "{format:?}"
        );
    }
}

#[test]
fn basis_is_transcoded_for_the_device_or_names_the_feature() {
    let colour = [200, 100, 50, 255];
    let ktx2 = Ktx2 { model: 166, extent: [4, 4, 0], ..Ktx2::default() };
    for file in [open(&ktx2.write(&[files::uastc(colour)])), open(&files::basis(colour))] {
        let shown = file.thumbnail(1, ColorSpace::Srgb);
        if !cfg!(feature = "basis") {
            assert!(shown.unwrap_err().to_string().contains("`basis` feature"));
            continue;
        }
        assert_eq!(shown.unwrap().pixels(), colour);
        for format in [Format::BC7_SRGB_BLOCK, Format::ASTC_4X4_SRGB_BLOCK, Format::R8G8B8A8_SRGB] {
            let texture = file.texture(TextureOptions::default(), |has| has == format).unwrap();
            assert_eq!(texture.format(), format);
            if format == Format::BC7_SRGB_BLOCK {
                let again =
                    texel(format, b"", texture.levels()[0].bytes()).thumbnail(1, ColorSpace::Srgb);
                assert!(psnr(again.unwrap().pixels(), &colour) > 45.0);
            }
        }
    }
}

//! One file has one look, as a thumbnail and as a texture.

use ash::vk::Format;
use half::f16;
use moxcms::ColorProfile;

use super::files::{self, Ktx2, png, with_chunk, with_profile};
use super::*;

fn is_near(got: &[u8], expected: [u8; 4]) -> bool {
    got.iter().zip(expected).all(|(got, expected)| got.abs_diff(expected) <= 1)
}

/// Checks the first pixel of the thumbnail, of the texture and of its last mip.
#[track_caller]
fn assert_looks(file: &[u8], expected: [u8; 4]) {
    let texture = plain_texture(&open(file), TextureOptions::default().generate_mips(true));
    assert_eq!(texture.format(), Format::R8G8B8A8_SRGB);
    let levels = [texture.levels().first(), texture.levels().last()].map(|it| it.unwrap().bytes());
    for got in levels.into_iter().chain([thumbnail(file, 2).pixels()]) {
        assert!(is_near(got, expected), "{:?} is not {expected:?}", &got[..4]);
    }
}

fn gamma(png: &[u8], gamma: u32) -> Vec<u8> {
    with_chunk(png, b"gAMA", &gamma.to_be_bytes(), true)
}

fn cicp(png: &[u8], primaries: u8, transfer: u8, full_range: u8) -> Vec<u8> {
    with_chunk(png, b"cICP", &[primaries, transfer, 0, full_range], true)
}

fn p3_chromaticities(png: &[u8]) -> Vec<u8> {
    let points = [31270u32, 32900, 68000, 32000, 26500, 69000, 15000, 6000];
    with_chunk(png, b"cHRM", points.map(u32::to_be_bytes).as_flattened(), true)
}

const STORED: [u8; 4] = [200, 100, 50, 128];
/// [`STORED`] by the matrix from Display P3 to sRGB, and as linear light.
const FROM_P3: [u8; 4] = [215, 93, 31, 128];
const FROM_LINEAR: [u8; 4] = [229, 168, 122, 128];

#[test]
fn a_profile_converts_colour_but_not_data_nor_what_gltf_loads() {
    let plain = png([4, 4], |_, _| STORED);
    let p3 = with_profile(&plain, &ColorProfile::new_display_p3().encode().unwrap());
    assert_looks(&p3, FROM_P3);
    assert_looks(&with_profile(&plain, &[7; 300]), STORED);
    let options = TextureOptions::default();
    for file in [p3, gamma(&plain, 100_000), cicp(&plain, 9, 16, 1)].map(|it| open(&it)) {
        assert_eq!(file.thumbnail(1, ColorSpace::Linear).unwrap().pixels(), STORED);
        for options in [options.color_space(ColorSpace::Linear), options.ignore_metadata()] {
            assert_eq!(plain_texture(&file, options), plain_texture(&open(&plain), options));
        }
    }
}

#[test]
fn the_chunks_of_a_png_count_in_the_order_of_its_specification() {
    let plain = png([4, 4], |_, _| STORED);
    let linear = gamma(&plain, 100_000);
    assert_looks(&linear, FROM_LINEAR);
    assert_looks(&p3_chromaticities(&plain), FROM_P3);
    let srgb = with_chunk(&linear, b"sRGB", &[0], true);
    assert_looks(&srgb, STORED);
    let p3 = with_profile(&srgb, &ColorProfile::new_display_p3().encode().unwrap());
    assert_looks(&p3, FROM_P3);
    assert_looks(&cicp(&p3, 1, 13, 1), STORED);
    assert_looks(&cicp(&p3, 1, 8, 1), FROM_LINEAR);
    assert_looks(&cicp(&linear, 12, 13, 1), FROM_P3);
    assert_looks(&cicp(&plain, 1, 13, 0), [214, 98, 40, 128]);

    // One that cannot be used gives way to the next.
    assert_looks(&cicp(&p3, 200, 13, 1), FROM_P3);
    assert_looks(&with_profile(&linear, &[7; 300]), FROM_LINEAR);
    assert_looks(&with_chunk(&linear, b"cHRM", &[0; 32], true), FROM_LINEAR);
    assert_looks(&gamma(&plain, 0), STORED);
}

#[test]
fn what_only_says_srgb_changes_no_byte() {
    let plain = png([256, 2], |x, y| [x as u8, (x * y) as u8, !x as u8, 255]);
    let profile = with_profile(&plain, &ColorProfile::new_srgb().encode().unwrap());
    for file in [profile, gamma(&plain, 45_455), cicp(&plain, 1, 13, 1), cicp(&plain, 2, 2, 1)] {
        assert_eq!(thumbnail(&file, 256), thumbnail(&plain, 256));
        let options = TextureOptions::default();
        assert_eq!(plain_texture(&open(&file), options), plain_texture(&open(&plain), options));
    }
}

#[test]
fn another_curve_is_undone_before_pixels_are_averaged() {
    let check = png([64; 2], |x, y| if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] });
    assert!(is_near(thumbnail(&gamma(&check, 100_000), 4).pixels(), [188, 188, 188, 255]));
}

fn grey16(value: u16) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut file, 1, 1);
    encoder.set_depth(::png::BitDepth::Sixteen);
    encoder.write_header().unwrap().write_image_data(&value.to_be_bytes()).unwrap();
    file
}

/// Of the first texel, on a device that has only half floats.
fn light(file: &[u8]) -> f32 {
    let texture = plain_texture(&open(file), TextureOptions::default());
    assert_eq!(texture.format(), Format::R16G16B16A16_SFLOAT);
    f16::from_ne_bytes(texture.levels()[0].bytes().as_chunks().0[1]).to_f32()
}

#[test]
fn sixteen_bits_and_grey_are_converted_too() {
    let plain = grey16(0x4000);
    let profile = ColorProfile::new_gray_with_gamma(1.0).encode().unwrap();
    for file in [gamma(&plain, 100_000), with_profile(&plain, &profile)] {
        assert!(is_near(thumbnail(&file, 1).pixels(), [137, 137, 137, 255]));
        assert!((light(&file) - 0.25).abs() < 0.001);
    }
}

#[test]
fn hdr_becomes_light_with_paper_white_at_one() {
    // By ITU-R BT.2408, 203 nits are 58% of PQ and 75% of HLG. 75.2% of PQ are 1,000 nits.
    for (transfer, value, expected) in [(16, 0.5807, 1.0), (16, 0.7518, 4.926), (18, 0.75, 1.0)] {
        let file = cicp(&grey16((value * 65535.0) as u16), 9, transfer, 1);
        assert!((light(&file) / expected - 1.0).abs() < 0.01, "{}", light(&file));
        assert!(is_near(thumbnail(&file, 1).pixels(), [255; 4]));
    }
}

fn dds(format: u32, alpha_mode: u8, texels: &[u8]) -> Vec<u8> {
    let mut header = files::dds(format, [4, 4, 1], 1, 1, false);
    header[144] = alpha_mode;
    [&header, texels].concat()
}

#[test]
fn a_dds_marked_unorm_is_colour_unless_it_cannot_be() {
    assert_looks(&dds(28, 0, &STORED.repeat(16)), STORED);
    let format = |number, options| {
        open(&dds(number, 0, &[0; 64])).texture(options, |_| true).unwrap().format()
    };
    let options = TextureOptions::default();
    assert_eq!(format(98, options), Format::BC7_SRGB_BLOCK);
    assert_eq!(format(98, options.color_space(ColorSpace::Linear)), Format::BC7_UNORM_BLOCK);
    assert_eq!(
        [61, 56, 49].map(|n| format(n, options)),
        [Format::R8_UNORM, Format::R16_UNORM, Format::R8G8_UNORM]
    );

    let grey =
        open(&dds(61, 0, &[90; 16])).texture(options.color_space(ColorSpace::Srgb), |_| true);
    assert_eq!(grey.unwrap().levels()[0].bytes()[..4], [90, 90, 90, 255]);
}

#[test]
fn premultiplied_alpha_is_made_straight() {
    // In an sRGB format it is light that was multiplied.
    let as_light = [146, 71, 34, 128].repeat(16);
    let ktx2 = Ktx2 { format: Format::R8G8B8A8_SRGB, extent: [4, 4, 0], ..Ktx2::default() };
    let mut ktx2 = ktx2.write(std::slice::from_ref(&as_light));
    // The flags of the descriptor.
    ktx2[80 + 24 + 15] = 1;
    for file in [dds(29, 2, &as_light), ktx2, dds(28, 2, &[100, 50, 25, 128].repeat(16))] {
        assert_looks(&file, STORED);
        let texture = |options| open(&file).texture(options, |_| true).unwrap();
        assert!(is_near(texture(TextureOptions::default()).levels()[0].bytes(), STORED));
        assert!(
            file.ends_with(
                texture(TextureOptions::default().ignore_metadata()).levels()[0].bytes()
            )
        );
    }
}

#[test]
fn what_is_marked_opaque_is_opaque_and_stays_compressed() {
    let mut rng = fastrand::Rng::with_seed(1);
    let formats = [(28, 64), (24, 64), (31, 64), (10, 128), (74, 16), (77, 16)];
    for (format, len) in formats.into_iter().chain([(98, 16); 200]) {
        let mut texels: Vec<u8> = (0..len).map(|_| rng.u8(..)).collect();
        // Every mode of BC7.
        texels[0] = (texels[0] | 1) << rng.u8(..8);
        let shown =
            |file: &[u8]| open(file).thumbnail(4, ColorSpace::Linear).unwrap().into_pixels();
        let marked = dds(format, 3, &texels);
        let expected = shown(&marked);
        assert!(rgba(&expected).iter().all(|pixel| pixel[3] == 255));
        let options = TextureOptions::default().color_space(ColorSpace::Linear);
        let texture = open(&marked).texture(options, |_| true).unwrap();
        let kept = texture.levels()[0].bytes();
        assert_eq!(kept.len(), len);
        for (got, expected) in rgba(&shown(&dds(format, 0, kept))).iter().zip(rgba(&expected)) {
            assert!(got[..3] == expected[..3] && got[3] >= 251, "format {format}: {got:?}");
        }
        let as_stored = open(&marked).texture(options.ignore_metadata(), |_| true).unwrap();
        assert_eq!(as_stored.levels()[0].bytes(), texels);
    }
    assert_looks(&dds(29, 3, &[9, 8, 7, 0].repeat(16)), [9, 8, 7, 255]);
    let bc1 = open(&dds(72, 3, &[0; 8])).texture(TextureOptions::default(), |_| true);
    assert_eq!(bc1.unwrap().format(), Format::BC1_RGB_SRGB_BLOCK);
}

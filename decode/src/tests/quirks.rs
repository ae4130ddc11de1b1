//! Files as programs really write them.

use ash::vk::Format;

use super::files::{self, SIZE, flag, tga, words};
use super::*;
use crate::Cause;

fn cause(file: &[u8], size: u32) -> Cause {
    let file = ImageFile::from_bytes(file.to_vec());
    file.and_then(|it| it.thumbnail(size, ColorSpace::Srgb)).unwrap_err().cause().clone()
}

/// The thumbnail of a TIFF file of two pixels.
fn tiff(tags: &[(u16, &[u16])], strip: &[u8]) -> Vec<u8> {
    thumbnail(&files::tiff(&[tags, &[(256, &[2]), (257, &[1])]].concat(), strip), 2).into_pixels()
}

#[test]
fn spare_channels_of_a_tiff_are_left_out() {
    let spare = |photometric, extras: &[u16], strip: &[u8]| {
        let samples = [strip.len() as u16 / 2];
        tiff(
            &[(258, &[8]), (262, &[photometric]), (277, &samples), (317, &[2]), (338, extras)],
            strip,
        )
    };
    assert_eq!(spare(2, &[0], &[10, 20, 30, 7, 1, 2, 3, 9]), [10, 20, 30, 255, 11, 22, 33, 255]);
    assert_eq!(
        spare(2, &[2, 0], &[10, 20, 30, 40, 7, 1, 2, 3, 4, 9]),
        [10, 20, 30, 40, 11, 22, 33, 44]
    );
    assert_eq!(spare(1, &[0, 2], &[10, 7, 40, 1, 9, 4]), [10, 10, 10, 40, 11, 11, 11, 44]);
    assert_eq!(spare(1, &[0], &[10, 7, 1, 9]), [10, 10, 10, 255, 11, 11, 11, 255]);
    assert_eq!(
        spare(5, &[0], &[255, 0, 0, 0, 7, 1, 0, 0, 0, 9]),
        [0, 255, 255, 255, 255, 255, 255, 255]
    );
}

#[test]
fn a_tiff_may_fill_bytes_from_the_lowest_bit_or_be_packed_with_zstd() {
    let grey = [17, 17, 17, 255, 51, 51, 51, 255];
    assert_eq!(tiff(&[(258, &[4]), (262, &[1]), (266, &[2])], &[0x13u8.reverse_bits()]), grey);
    let deflated: Vec<u8> = files::zlib(&[17, 51]).into_iter().map(u8::reverse_bits).collect();
    assert_eq!(tiff(&[(258, &[8]), (259, &[8]), (262, &[1]), (266, &[2])], &deflated), grey);
    assert_eq!(
        tiff(&[(258, &[8]), (259, &[50_000]), (262, &[1]), (317, &[2])], &files::zstd(&[17, 34])),
        grey
    );
}

#[test]
fn tiles_of_lzw_in_planes_may_be_larger_than_the_picture() {
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let planes = [(); 3].map(|()| (0..256).map(|_| rng.u8(..4)).collect::<Vec<_>>());
        let tiles = planes.each_ref().map(|plane| {
            weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8)
                .encode(plane)
                .unwrap()
        });
        let counts = tiles.each_ref().map(|tile| tile.len() as u16);
        let offsets = [8, 8 + counts[0], 8 + counts[0] + counts[1]];
        let tags: [(_, &[_]); _] = [
            (256, &[13]),
            (257, &[9]),
            (258, &[8]),
            (259, &[5]),
            (262, &[2]),
            (277, &[3]),
            (284, &[2]),
            (322, &[16]),
            (323, &[16]),
            (324, &offsets),
            (325, &counts),
        ];
        let expected = files::pixels([13, 9], |x, y| {
            let [r, g, b] = planes.each_ref().map(|plane| plane[(16 * y + x) as usize]);
            [r, g, b, 255]
        });
        assert_eq!(thumbnail(&files::tiff(&tags, &tiles.concat()), 13).pixels(), expected);
    }
}

#[test]
fn heights_show_as_relief_and_keep_their_numbers_in_a_texture() {
    let heights = [-400.0, 0.0, 800.0];
    let strips = [
        (2, 16, heights.map(|v| (v as i16).to_le_bytes()).concat()),
        (2, 32, heights.map(|v| (v as i32).to_le_bytes()).concat()),
        (3, 32, heights.map(f32::to_le_bytes).concat()),
        (3, 64, heights.map(|v| f64::from(v).to_le_bytes()).concat()),
    ];
    let tiffs = strips.map(|(format, bits, strip)| {
        files::tiff(
            &[(256, &[3]), (257, &[1]), (258, &[bits]), (262, &[1]), (339, &[format])],
            &strip,
        )
    });
    let dds = [files::dds(41, [3, 1, 1], 1, 1, false), heights.map(f32::to_le_bytes).concat()];
    for file in tiffs.iter().chain([&files::exr(&[("R", &heights)]), &dds.concat()]) {
        let shown = [[0, 0, 0, 255], [85, 85, 85, 255], [255; 4]];
        assert_eq!(rgba(thumbnail(file, 3).pixels()), shown);
        let texture =
            open(file).texture(TextureOptions::default(), |it| it == Format::R32G32B32A32_SFLOAT);
        let texels: Vec<[f32; 4]> =
            bytemuck::pod_collect_to_vec(texture.unwrap().levels()[0].bytes());
        assert!(texels.iter().map(|texel| texel[0]).eq(heights));
    }
    let signed_rgb = [i16::MAX, 0x4000, -5, 0, 0, 0].map(i16::to_le_bytes).concat();
    let tags: [(_, &[_]); _] = [(258, &[16]), (262, &[2]), (277, &[3]), (339, &[2])];
    assert_eq!(tiff(&tags, &signed_rgb)[..4], [255, 128, 0, 255]);
}

#[test]
fn the_channels_of_an_exr_are_found_however_they_are_spelled() {
    for names in
        ["R G B A", "red green blue alpha", "rgba.red rgba.green rgba.blue rgba.alpha", "r g b a"]
    {
        let values: [&[f32]; 4] = [&[0.5], &[0.25], &[0.0], &[0.5]];
        let channels: Vec<_> =
            names.split(' ').zip(values).chain([("depth.Z", &[9.0][..])]).collect();
        assert_eq!(thumbnail(&files::exr(&channels), 1).pixels(), [255, 188, 0, 128], "{names}");
    }
    for name in ["R", "G", "red", "Y", "height"] {
        assert_eq!(thumbnail(&files::exr(&[(name, &[0.5])]), 1).pixels(), [188, 188, 188, 255]);
    }
}

#[test]
fn the_fourth_byte_of_a_tga_is_alpha_only_where_it_means_something() {
    let shown = |file: Vec<u8>| {
        let texture = plain_texture(&open(&file), TextureOptions::default());
        assert_eq!(texture.levels()[0].bytes()[3], thumbnail(&file, 1).pixels()[3]);
        thumbnail(&file, 1).into_pixels()
    };
    for bits in [0, 8] {
        assert_eq!(shown(tga(bits, [1, 2, 3, 0], None)), [1, 2, 3, 255]);
        assert_eq!(shown(tga(bits, [1, 2, 3, 9], None)), [1, 2, 3, 9]);
    }
    let by_type = [0, 1, 2, 3].map(|kind| shown(tga(8, [1, 2, 3, 9], Some(kind)))[3]);
    assert_eq!(by_type, [255, 255, 9, 9]);
    assert_eq!(shown(tga(8, [51, 10, 0, 51], Some(4))), [255, 50, 0, 51]);
    assert_eq!(shown(tga(8, [0; 4], None)), [0; 4]);
    let data = open(&tga(8, [1, 2, 3, 0], None)).thumbnail(1, ColorSpace::Linear);
    assert_eq!(data.unwrap().pixels(), [1, 2, 3, 0]);
}

#[test]
fn a_whole_jpeg_needs_no_end_marker_but_one_that_lacks_pixels_is_truncated() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pixels: Vec<u8> = (0..96 * 64 * 4).map(|_| rng.u8(..)).collect();
    for (progressive, restarts) in [(false, 0), (false, 3), (true, 0), (true, 3)] {
        let mut file = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, 80);
        encoder.set_progressive(progressive);
        encoder.set_restart_interval(restarts);
        encoder.encode(&pixels, 96, 64, jpeg_encoder::ColorType::Rgba).unwrap();
        let unmarked = &file[..file.len() - 2];
        let noise: Vec<u8> = (0..3000).map(|_| rng.u8(..)).collect();
        let picture = [&file[..], b"SEFT"].concat();
        for size in [4, 12, 24, 96] {
            for trailer in [&b""[..], b"\xff", b"\0\0\x01\x0aImage_UTC_Data", &noise, &picture] {
                assert_eq!(thumbnail(&[unmarked, trailer].concat(), size), thumbnail(&file, size));
            }
            let last_scan = memchr::memmem::rfind(&file, b"\xff\xda").unwrap();
            for len in [last_scan, file.len() / 2, unmarked.len() - 9, unmarked.len() - 1] {
                assert_eq!(cause(&file[..len], size), Cause::Truncated, "cut at {len}");
                // As a download that was given its full length at the start.
                let zeros = vec![0; 2 * file.len() - len];
                if len < unmarked.len() - 9 && len > last_scan {
                    assert_eq!(cause(&[&file[..len], &zeros].concat(), size), Cause::Truncated);
                }
            }
        }
    }
}

#[test]
fn a_whole_png_needs_no_end_marker() {
    let plain = files::png(SIZE, flag);
    // Of two by two pixels, the first, sixth and seventh passes have any.
    let passes = [[0, 1, 2, 3].as_slice(), &[0, 4, 5, 6], &[0, 7, 8, 9, 10, 11, 12]].concat();
    let head = [&2u32.to_be_bytes()[..], &2u32.to_be_bytes(), &[8, 2, 0, 0, 1]].concat();
    let mut interlaced = [&plain[..8], &plain[plain.len() - 12..]].concat();
    for (name, data) in [(b"IHDR", head), (b"IDAT", files::zlib(&passes))] {
        interlaced = files::with_chunk(&interlaced, name, &data, false);
    }
    assert_eq!(
        thumbnail(&interlaced, 2).pixels(),
        [1, 2, 3, 255, 4, 5, 6, 255, 7, 8, 9, 255, 10, 11, 12, 255]
    );
    for file in [plain, interlaced] {
        for lost in [1, 8, 12, 16] {
            assert_eq!(thumbnail(&file[..file.len() - lost], 37), thumbnail(&file, 37), "{lost}");
        }
        assert_eq!(cause(&file[..file.len() - 26], 37), Cause::Truncated);
    }
}

#[test]
fn a_dds_has_the_mips_that_are_there_whatever_it_claims() {
    let level = |n: u8, layer: u8| [n, layer, 0, 255].repeat(64 >> (2 * n));
    for (layers, claimed, stored) in
        [(1, 12, 4), (1, 4, 2), (1, 900, 1), (6, 12, 4), (6, 4, 2), (6, 1, 4)]
    {
        let mut file = files::dds(29, [8, 8, 1], 1, claimed, layers == 6);
        file.extend((0..layers).flat_map(|layer| (0..stored).flat_map(move |n| level(n, layer))));
        let texture = plain_texture(&open(&file), TextureOptions::default());
        let expected =
            (0..stored).map(|n| (0..layers).flat_map(|it| level(n, it)).collect::<Vec<_>>());
        assert!(
            expected.eq(texture.levels().iter().map(|it| it.bytes())),
            "{claimed} and {stored}"
        );
        assert_eq!(thumbnail(&file, 1).pixels()[0], stored - 1);
        assert_eq!(cause(&file[..148 + 256 * usize::from(layers) - 1], 1), Cause::Truncated);
    }
}

#[test]
fn the_luminance_masks_that_pillow_writes_are_understood() {
    let shown = |format: [u32; 7], texel: &[u8]| {
        let mut file = files::dds(0, [1; 3], 1, 1, false);
        file.splice(80..108, words(&format));
        thumbnail(&[&file[..128], texel].concat(), 1).into_pixels()
    };
    let high = 0xff00_0000;
    assert_eq!(shown([0x2_0000, 0, 8, high, high, high, 0], &[90]), [90, 90, 90, 255]);
    assert_eq!(shown([0x2_0001, 0, 16, 0xff, 0xff, 0xff, high], &[90, 40]), [90, 90, 90, 40]);
}

#[test]
fn a_format_that_cannot_be_decoded_is_named() {
    for (head, name) in [
        (&b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"[..], "HEIC"),
        (b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x0cjP  \r\n\x87\n", "JPEG 2000"),
        (b"gimp xcf v011\0", "XCF"),
    ] {
        let error = cause(&[head, &[0; 99]].concat(), 1);
        assert!(matches!(error, Cause::NoDecoder { feature: None, .. }));
        assert!(error.to_string().contains(name), "{error}");
    }
    for (file, feature, is_on) in [
        (files::FLAG_AVIF, "`avif`", cfg!(feature = "avif")),
        (files::FLAG_JXL, "`jxl`", cfg!(feature = "jxl")),
        (files::FLAG_SVG, "`svg`", cfg!(feature = "svg")),
    ] {
        match ImageFile::from_bytes(file) {
            Ok(_) => assert!(is_on),
            Err(error) => assert!(!is_on && error.to_string().contains(feature), "{error}"),
        }
    }
    assert_eq!(cause(b"\0\0\0\x14ftypisom\0\0\0\0mp41", 1), Cause::UnknownType);
    assert_eq!(cause(b"<!-- <svg> --><html><svg></svg></html>", 1), Cause::UnknownType);
}

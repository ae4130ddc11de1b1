//! What comes out of ordinary pictures.

use ash::vk::Format;

use super::files::{self, SIZE, flag, png, with_chunk};
use super::*;
use crate::{Cause, Kind};

#[test]
fn every_kind_gives_the_same_picture_whatever_it_is_called() {
    let dir = tempfile::tempdir().unwrap();
    let expected = [37, 10].map(|size| thumbnail(&png(SIZE, flag), size));
    assert_eq!(expected[0].pixels(), files::pixels(SIZE, flag));
    for (kind, bytes) in files::every_kind() {
        let names: &[_] = if kind == Kind::Tga { &["a.TGA"] } else { &["é b.jpg", "a.PNG", "a"] };
        for name in names {
            let path = dir.path().join(name);
            std::fs::write(&path, &bytes).unwrap();
            let file = ImageFile::open(&path).unwrap();
            assert_eq!((file.kind(), file.size()), (kind, SIZE));
            for expected in &expected {
                let got = file.thumbnail(expected.size()[0], ColorSpace::Srgb).unwrap();
                let least = match kind {
                    Kind::Jpeg => 40.0,
                    // It is drawn at each size, and so has other edges.
                    Kind::Svg if got.size() != SIZE => 18.0,
                    _ => f64::INFINITY,
                };
                assert!(psnr(got.pixels(), expected.pixels()) >= least, "{kind}");
            }
        }
    }
    let text = dir.path().join("notes.png");
    std::fs::write(&text, "BM is how this long line of text begins").unwrap();
    let error = ImageFile::open(&text).unwrap_err();
    assert_eq!(*error.cause(), Cause::UnknownType);
    assert!(error.to_string().contains("notes.png"));
}

#[test]
fn exif_in_a_png_turns_it_from_before_or_after_the_pixels() {
    let exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let stored = png([22, 37], |x, y| flag(36 - y, x));
    for early in [true, false] {
        let file = with_chunk(&stored, b"eXIf", exif, early);
        assert_eq!(thumbnail(&file, 128).pixels(), files::pixels(SIZE, flag));
        let texture = plain_texture(&open(&file), TextureOptions::default());
        assert_eq!(texture.extent(), [37, 22, 1]);
        assert_eq!(texture.levels()[0].bytes(), files::pixels(SIZE, flag));
        let as_stored = plain_texture(&open(&file), TextureOptions::default().ignore_metadata());
        assert_eq!(as_stored, plain_texture(&open(&stored), TextureOptions::default()));
    }
}

#[test]
fn invisible_colour_does_not_reach_thumbnails_or_mips() {
    for side in [256, 201] {
        let inside = |x: u32, y: u32| x.abs_diff(100).pow(2) + y.abs_diff(100).pow(2) < 70 * 70;
        let file =
            png([side; 2], |x, y| if inside(x, y) { [255, 0, 0, 255] } else { [0, 255, 0, 0] });
        let texture = plain_texture(&open(&file), TextureOptions::default().generate_mips(true));
        let small = thumbnail(&file, 31);
        for level in texture.levels()[1..].iter().map(|level| level.bytes()).chain([small.pixels()])
        {
            assert!(rgba(level).iter().any(|pixel| (1..255).contains(&pixel[3])));
            assert!(rgba(level).iter().all(|&[r, g, _, a]| g == 0 && (a == 0 || r == 255)));
        }
    }
}

#[test]
fn a_check_averages_as_light_or_as_numbers() {
    let file =
        open(&png([512; 2], |x, y| if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] }));
    for (space, grey) in [(ColorSpace::Srgb, 188), (ColorSpace::Linear, 128)] {
        let texture =
            plain_texture(&file, TextureOptions::default().color_space(space).generate_mips(true));
        for pixels in [file.thumbnail(32, space).unwrap().pixels(), texture.levels()[4].bytes()] {
            assert_eq!(pixels.len(), 32 * 32 * 4);
            assert!(rgba(pixels).iter().all(|pixel| pixel[0].abs_diff(grey) <= 1));
        }
    }
}

#[test]
fn thin_pictures_keep_a_side_of_one() {
    let cases =
        [([1, 150], [1, 128]), ([4096, 1], [128, 1]), ([1, 1], [1, 1]), ([30_000, 20], [128, 1])];
    for (size, fitted) in cases {
        let pixels = files::pixels(size, |_, _| [90, 90, 90, 255]);
        for file in [crate::encode_png(size, &pixels).unwrap(), files::jpeg(size, &pixels, false)] {
            let got = thumbnail(&file, 128);
            assert_eq!(got.size(), fitted);
            assert!(rgba(got.pixels()).iter().all(|&pixel| pixel == [90, 90, 90, 255]));
        }
    }
}

#[test]
fn mips_of_an_odd_picture_go_down_to_one_texel_from_the_largest_side_allowed() {
    let file = open(&png([300, 17], |_, _| [10, 120, 250, 255]));
    let options = TextureOptions::default().generate_mips(true);
    let texture = plain_texture(&file, options);
    assert_eq!((texture.levels().len(), texture.format()), (9, Format::R8G8B8A8_SRGB));
    assert_eq!(texture.levels()[8].bytes(), [10, 120, 250, 255]);
    assert_eq!(plain_texture(&file, options.max_side(100)).extent(), [100, 6, 1]);
}

#[test]
fn tiff_palettes_inks_and_premultiplied_alpha_are_understood() {
    let read = |tags: &[(u16, &[u16])], strip: &[u8]| {
        let file = files::tiff(&[tags, &[(256, &[2]), (257, &[1])]].concat(), strip);
        thumbnail(&file, 2).into_pixels()
    };
    let palette = [0xffff, 0, 0, 0x8080, 0, 0xffff];
    assert_eq!(
        read(&[(258, &[1]), (262, &[3]), (320, &palette)], &[0x80]),
        [0, 128, 255, 255, 255, 0, 0, 255]
    );
    assert_eq!(read(&[(258, &[4]), (262, &[1])], &[0x1f]), [17, 17, 17, 255, 255, 255, 255, 255]);
    let cmyk = read(&[(258, &[8; 4]), (262, &[5]), (277, &[4])], &[255, 0, 0, 0, 0, 0, 0, 255]);
    assert_eq!(cmyk, [0, 255, 255, 255, 0, 0, 0, 255]);
    let grey = read(&[(258, &[8; 2]), (262, &[1]), (277, &[2]), (338, &[1])], &[51, 51, 9, 255]);
    assert_eq!(grey, [255, 255, 255, 51, 9, 9, 9, 255]);
    let tags: [(u16, &[u16]); 6] =
        [(258, &[8; 2]), (262, &[1]), (277, &[2]), (338, &[1]), (256, &[1]), (257, &[1])];
    let file = open(&files::tiff(&tags, &[51, 51]));
    let as_stored = plain_texture(&file, TextureOptions::default().ignore_metadata());
    assert_eq!(as_stored.levels()[0].bytes(), [51; 4]);
}

#[test]
#[cfg(feature = "jxl")]
fn a_lossy_jpeg_xl_of_linear_light_keeps_its_sixteen_bits_and_its_alpha() {
    let file = include_bytes!("encoded/orange.jxl");
    assert!(psnr(thumbnail(file, 64).pixels(), &[200, 100, 50, 128].repeat(64 * 64)) > 45.0);
    let texture = open(file).texture(TextureOptions::default(), |_| true).unwrap();
    assert_eq!(texture.format(), Format::R16G16B16A16_UNORM);
}

#[test]
fn a_jpeg_may_have_more_after_its_end() {
    let file = files::jpeg(SIZE, &files::pixels(SIZE, flag), true);
    assert_eq!(thumbnail(&[&file[..], b"a film"].concat(), 2), thumbnail(&file, 2));
}

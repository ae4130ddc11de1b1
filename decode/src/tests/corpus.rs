//! Files that other programs wrote.

use std::fs;
use std::path::PathBuf;

use ash::vk::Format;

use super::memory::peak;
use super::*;
use crate::{Kind, Shape};

fn root() -> PathBuf {
    std::env::var_os("KELSON_CORPUS").expect("KELSON_CORPUS names the corpus").into()
}

fn list(folder: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn file(name: &str) -> ImageFile {
    ImageFile::open(root().join("images").join(name)).unwrap()
}

fn small(file: &ImageFile) -> Thumbnail {
    file.thumbnail(128, ColorSpace::Srgb).unwrap()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn every_file_loads_within_its_estimate() {
    let folders = list(root().join("images")).into_iter().chain([root().join("photos")]);
    let paths: Vec<_> = folders.flat_map(list).collect();
    assert!(paths.len() > 190);
    for path in paths {
        if path.ends_with("alpha_simple_basis.ktx2") && !cfg!(feature = "basis") {
            continue;
        }
        let file = ImageFile::open(&path).unwrap();
        let (got, held) = peak(|| small(&file));
        let cost = file.thumbnail_cost(128);
        assert_eq!(got.pixels().len() as u64, cost.output, "{path:?}");
        assert!(held <= cost.total(), "{path:?}: {held} held, {cost:?}");
        let options = TextureOptions::default().generate_mips(true);
        let (texture, held) = peak(|| plain_texture(&file, options));
        let cost = file.texture_cost(options, |_| false).unwrap();
        assert_eq!(texture.extent()[..2], file.size(), "{path:?}");
        assert_eq!(texture.levels().last().unwrap().extent(), [1; 3], "{path:?}");
        assert!(held <= cost.total(), "{path:?}: {held} held, {cost:?}");
    }
}

/// Of sRGB values, weighted by alpha.
fn mean(pixels: &[u8]) -> [f64; 4] {
    let sum =
        |c: usize| rgba(pixels).iter().map(|p| f64::from(p[c]) * f64::from(p[3])).sum::<f64>();
    [0, 1, 2, 3].map(|c| sum(c) / 255.0 / rgba(pixels).len() as f64)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn files_from_the_field_look_as_other_readers_show_them() {
    let folders = list(root().join("field")).into_iter().filter(|path| path.is_dir());
    let is_picture = |path: &PathBuf| Kind::from_extension(path).is_some();
    let mut compared = 0;
    for path in folders.flat_map(list).filter(is_picture) {
        let Ok(reference) = ImageFile::open(path.with_extension("ref.png")) else { continue };
        let file = match ImageFile::open(&path) {
            Err(error) if error.to_string().contains("with HTJ2K") => continue,
            file => file.unwrap(),
        };
        let (got, held) = peak(|| small(&file));
        assert!(held <= file.thumbnail_cost(128).total(), "{path:?}: {held} held");
        let expected = reference.thumbnail(128, ColorSpace::Linear).unwrap();
        let means = mean(got.pixels()).into_iter().zip(mean(expected.pixels()));
        assert!(means.clone().all(|(a, b)| (a - b).abs() <= 3.0), "{path:?}: {means:?}");
        assert!(psnr(got.pixels(), expected.pixels()) > 25.0, "{path:?}");
        compared += 1;
    }
    assert_eq!(compared, 15 + u32::from(cfg!(feature = "avif")));
    let heic = ImageFile::open(root().join("field/other-formats/bricks_hevc.heic"));
    assert!(heic.unwrap_err().cause().to_string().contains("HEIC"));

    for (name, expected) in [
        ("adobergb.png", [27, 191, 55, 255]),
        ("unorm.dds", [128, 128, 128, 255]),
        ("premul.dds", [255, 255, 255, 128]),
        ("opaque.dds", [128, 128, 128, 255]),
    ] {
        let file = ImageFile::open(root().join("field/colour").join(name)).unwrap();
        let texture = file.texture(TextureOptions::default(), |_| true).unwrap();
        assert_eq!(texture.format(), Format::R8G8B8A8_SRGB, "{name}");
        assert_eq!(texture.levels()[0].bytes(), small(&file).pixels(), "{name}");
        assert_eq!(texture.levels()[0].bytes()[..4], expected, "{name}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn scaled_jpeg_stays_above_35_db_of_a_full_decode() {
    let others = ["jpeg/tower_progressive.jpg", "jpeg/fox410.jpg", "exif/Landscape_1.jpg"];
    let paths = list(root().join("photos"))
        .into_iter()
        .chain(others.map(|n| root().join("images").join(n)));
    for file in paths.map(|path| ImageFile::open(path).unwrap()).filter(|f| f.kind() == Kind::Jpeg)
    {
        let full = file.thumbnail(u32::MAX, ColorSpace::Srgb).unwrap();
        for size in [32, 128, 256] {
            let got = file.thumbnail(size, ColorSpace::Srgb).unwrap();
            let db = psnr(got.pixels(), full.clone().refit(size).unwrap().pixels());
            assert!(db > 35.0, "{file:?} at {size}: {db:.1} dB");
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn pictures_are_upright_however_they_are_stored() {
    let alike = |a: &str, b: &str| {
        let [a, b] = [a, b].map(|name| small(&file(name)));
        assert_eq!(a.size(), b.size());
        // A mirrored one scores under 15.
        psnr(a.pixels(), b.pixels()) > 25.0
    };
    assert_eq!(small(&file("exif/Landscape_1.jpg")).size(), [128, 85]);
    assert!((2..=8).all(|n| alike("exif/Landscape_1.jpg", &format!("exif/Landscape_{n}.jpg"))));
    assert!(alike("exif/hopper_orientation_6.webp", "qoi/hopper.qoi"));
    assert!(alike("ktx2/orient-up-metadata-u.ktx2", "ktx2/orient-down-metadata-u.ktx2"));
    assert!(alike("tga/200x32_rgb_bl_raw.tga", "tga/200x32_rgb_tl_rle.tga"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn grey_and_16_bit_png_show_as_the_same_values_in_8_bits() {
    for path in list(root().join("images/pngsuite")) {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(fs::read(&path).unwrap()));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let mut reader = decoder.read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let channels = reader.next_frame(&mut bytes).unwrap().color_type.samples();
        // As data, since most of these files name a gamma.
        let got = ImageFile::open(&path).unwrap().thumbnail(128, ColorSpace::Linear).unwrap();
        for (got, stored) in rgba(got.pixels()).iter().zip(bytes.chunks(channels)) {
            let expected =
                if channels == 2 { [0, 0, 0, 1] } else { [0, 1, 2, 3] }.map(|c| stored[c]);
            let visible = if got[3] == 0 { 3..4 } else { 0..4 };
            assert!(visible.into_iter().all(|c| got[c].abs_diff(expected[c]) <= 1), "{path:?}");
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn block_formats_round_bytes_up_and_extents_not() {
    let levels = |name, format, shape| {
        let texture = file(name).texture(TextureOptions::default(), |_| true).unwrap();
        assert_eq!((texture.format(), texture.shape()), (format, shape));
        texture
            .levels()
            .iter()
            .map(|level| (level.extent(), level.bytes().len()))
            .collect::<Vec<_>>()
    };
    let bc1 = Format::BC1_RGBA_SRGB_BLOCK;
    assert_eq!(
        levels("dds/dxt3-incomplete-blocks.dds", Format::BC2_SRGB_BLOCK, Shape::Flat),
        [([63, 27, 1], 1792)]
    );
    assert_eq!(
        levels("dds/dxt1-cube-mips.dds", bc1, Shape::Cube),
        [([5, 5, 1], 192), ([2, 2, 1], 48), ([1; 3], 48)]
    );
    assert_eq!(
        levels("dds/kueken7_rgba_dxt1_srgb.dds", bc1, Shape::Flat)[7..],
        [([2, 2, 1], 8), ([1; 3], 8)]
    );
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn three_byte_formats_are_widened() {
    let texture = |name| file(name).texture(TextureOptions::default(), |_| true).unwrap();
    let stored = |name| fs::read(root().join("images").join(name)).unwrap();
    let texels = |texture: TextureData| -> Vec<[u8; 4]> {
        assert_eq!(texture.format(), Format::R8G8B8A8_SRGB);
        texture.levels().iter().flat_map(|level| rgba(level.bytes())).copied().collect()
    };
    let widen = |rgb: &[u8]| -> Vec<_> { rgb.chunks(3).map(|p| [p[0], p[1], p[2], 255]).collect() };

    let name = "dds/bgr8unorm-mips.dds";
    let swapped = widen(&stored(name)[128..]).into_iter().map(|[b, g, r, a]| [r, g, b, a]);
    assert!(swapped.eq(texels(texture(name))));
    let name = "ktx2/rgb-mipmap-reference-u.ktx2";
    assert_eq!(texels(texture(name))[..4096], widen(&stored(name)[16812 - 3 * 4096..]));
    let name = "jpeg/jpg-size-17x17.jpg";
    let expected = widen(&jpeg_decoder::Decoder::new(&stored(name)[..]).decode().unwrap());
    assert!(psnr(texels(texture(name)).as_flattened(), expected.as_flattened()) > 45.0);
}

//! Files that other programs wrote, through the cache and onto the GPU.

use kelson_gfx::decode::{ColorSpace, ImageFile, TextureOptions};
use kelson_tests::corpus;

use super::*;

fn list(folder: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn image(name: &str) -> PathBuf {
    corpus(&format!("images/{name}"))
}

/// The image holds what the decoder gives for its format, in every mip and layer.
fn assert_holds(gpu: &Gpu, image: &Image, path: &Path) -> Outcome {
    let options = TextureOptions::default().generate_mips(true);
    let data = ImageFile::open(path)?.texture(options, |format| format == image.format())?;
    let shape = (image.format(), image.extent(0), image.layer_count());
    assert_eq!(shape, (data.format(), data.extent(), data.layers()), "{path:?}");
    let levels: Vec<_> = data.levels().iter().map(|level| level.bytes()).collect();
    assert!(bytes_of(gpu, image)? == levels.concat(), "{path:?} differs on the GPU");
    Ok(())
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn a_file_is_drawn_alike_as_a_thumbnail_and_as_a_texture() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let canvas = Canvas::with_format(cache.gpu(), vk::Format::R8G8B8A8_SRGB)?;
        let drawn = |name: &str, options| -> Outcome<Pixel> {
            let image =
                cache.load(corpus(&format!("field/colour/{name}")), options).wait()?.image();
            Ok(canvas.draw([16; 2], &[Sprite::new(&image, Rect::new([0.0; 2], [16.0; 2]))])?[0])
        };
        for (name, expected) in [
            ("adobergb.png", [27, 191, 55, 255]),
            ("unorm.dds", [128, 128, 128, 255]),
            ("premul.dds", [188, 188, 188, 128]),
            ("opaque.dds", [128, 128, 128, 255]),
        ] {
            for options in [LoadOptions::thumbnail(16), LoadOptions::texture()] {
                let got = drawn(name, options)?;
                assert!(near(got, expected, 1), "{name}, {options:?}: {got:?}");
            }
        }
        let as_stored = drawn("adobergb.png", LoadOptions::texture().ignore_metadata())?;
        assert!(near(as_stored, [110, 190, 70, 255], 1), "{as_stored:?}");
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn every_file_reaches_the_gpu_as_a_thumbnail_and_as_a_texture() {
    let folders = list(corpus("images")).into_iter().chain([corpus("photos")]);
    let paths: Vec<_> = folders.flat_map(list).collect();
    assert!(paths.len() > 190);
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let cache = TextureCache::builder(&gpu).budget(0).build()?;
        for path in &paths {
            let thumbnail = cache.thumbnail(path, 128);
            let texture = cache.texture(path);
            let expected = ImageFile::open(path)?.thumbnail(128, ColorSpace::Srgb)?;
            assert!(pixels_of(&cache, &thumbnail)?.as_flattened() == expected.pixels(), "{path:?}");
            assert_holds(&gpu, &texture.wait()?.image(), path)?;
        }
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn blocks_cubes_arrays_and_three_byte_formats_load_on_every_topology() {
    use vk::Format as F;
    let files = [
        ("dds/dxt3-incomplete-blocks.dds", F::BC2_SRGB_BLOCK, false),
        ("dds/dxt1-cube-mips.dds", F::BC1_RGBA_SRGB_BLOCK, true),
        ("dds/kueken7_rgba_dxt1_srgb.dds", F::BC1_RGBA_SRGB_BLOCK, false),
        ("dds/bgr8unorm-mips.dds", F::R8G8B8A8_SRGB, false),
        ("ktx2/rgb-mipmap-reference-u.ktx2", F::R8G8B8A8_SRGB, false),
        ("ktx2/arraytex_7_mipmap_reference_u.ktx2", F::R8G8B8A8_SRGB, false),
        ("jpeg/jpg-size-17x17.jpg", F::R8G8B8A8_SRGB, false),
    ];
    on_each_topology(|rig| {
        let cache = cache(rig)?;
        let canvas = Canvas::new(cache.gpu())?;
        for (name, format, is_cube) in files {
            let texture = cache.texture(image(name)).wait()?.image();
            assert_eq!((texture.format(), texture.is_cube()), (format, is_cube), "{name}");
            // The GPU's own decoding of blocks, against ours.
            let thumbnail = cache.thumbnail(image(name), u32::MAX).wait()?.image();
            assert!(psnr(&canvas.show(&texture)?, &canvas.show(&thumbnail)?) > 38.0, "{name}");
            assert_holds(cache.gpu(), &texture, &image(name))?;
        }
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn photographs_are_upright_however_they_are_stored() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let load = |name: &str| -> Outcome<_> {
            let handle = cache.thumbnail(image(name), 128);
            Ok((handle.wait()?.size(), pixels_of(&cache, &handle)?))
        };
        let (_, upright) = load("exif/Landscape_1.jpg")?;
        for n in 1..=8 {
            let (size, pixels) = load(&format!("exif/Landscape_{n}.jpg"))?;
            // A mirrored one scores under 17.
            assert!(size == [128, 85] && psnr(&pixels, &upright) > 25.0, "orientation {n}");
        }
        assert!(
            psnr(&load("exif/hopper_orientation_6.webp")?.1, &load("qoi/hopper.qoi")?.1) > 25.0
        );
        Ok(())
    });
}

/// A PNG file without its `gAMA` chunk.
fn without_gamma(mut file: Vec<u8>) -> Vec<u8> {
    if let Some(at) = file.windows(8).position(|bytes| bytes == b"\0\0\0\x04gAMA") {
        file.drain(at..at + 16);
    }
    file
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn grey_and_16_bit_files_draw_as_the_same_values_in_8_bits() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let mut count = 0;
        let canvas = Canvas::new(cache.gpu())?;
        for path in list(image("pngsuite")) {
            let mut decoder = png::Decoder::new(std::io::Cursor::new(fs::read(&path)?));
            decoder
                .set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
            let mut reader = decoder.read_info()?;
            let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
            let frame = reader.next_frame(&mut bytes)?;
            let channels = frame.color_type.samples();
            if channels != 2 && reader.info().bit_depth != png::BitDepth::Sixteen {
                continue;
            }
            let order = if channels == 2 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
            let plain = png([frame.width, frame.height], |x, y| {
                order.map(|channel| bytes[(y * frame.width + x) as usize * channels + channel])
            });
            let expected = canvas.show(&cache.texture(in_memory(plain)).wait()?.image())?;
            let file = in_memory(without_gamma(fs::read(&path)?));
            for handle in [cache.thumbnail(file.clone(), 128), cache.texture(file)] {
                let drawn = canvas.show(&handle.wait()?.image())?;
                assert!(
                    psnr(&drawn, &expected) > 42.0,
                    "{path:?}: {:.1} dB",
                    psnr(&drawn, &expected)
                );
            }
            count += 1;
        }
        assert!(count > 40);
        Ok(())
    });
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]
fn content_decides_and_not_the_extension() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        for (original, name) in [
            ("pngsuite/basn2c08.png", "a.jpg"),
            ("jpeg/restarts.jpg", "b.PNG"),
            ("jpeg/restarts.jpg", "c"),
            ("tga/200x32_rgb_tl_rle.tga", "d.TGA"),
        ] {
            let renamed = cache.thumbnail(put(&dir, name, fs::read(image(original))?), 128);
            assert!(
                pixels_of(&cache, &renamed)?
                    == pixels_of(&cache, &cache.thumbnail(image(original), 128))?
            );
        }
        Ok(())
    });
}

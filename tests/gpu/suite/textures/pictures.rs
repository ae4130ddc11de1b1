//! What thumbnails and mips of made-up pictures look like on the GPU.

use kelson_gfx::decode::ColorSpace;

use super::*;

#[test]
fn transparent_pixels_lend_no_colour_and_rims_are_not_darkened() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let inside = |x: u32, y: u32| (x as f32 - 127.5).hypot(y as f32 - 127.5) < 90.0;
        let disc =
            in_memory(png([256, 256], |x, y| if inside(x, y) { RED } else { [0, 255, 0, 0] }));
        for handle in [cache.thumbnail(disc.clone(), 23), cache.texture(disc.clone())] {
            let pixels = pixels_of(&cache, &handle)?;
            assert!(pixels.iter().any(|pixel| (1..255).contains(&pixel[3])));
            assert!(pixels.iter().all(|pixel| pixel[3] == 0 || pixel[..3] == RED[..3]));
        }
        // Enlarged by a sampler, which knows nothing of alpha.
        let image = cache.thumbnail(disc, 23).wait()?.image();
        let sprite = Sprite::new(&image, Rect::new([0.0; 2], [100.0; 2]));
        let drawn = Canvas::with_format(cache.gpu(), vk::Format::R8G8B8A8_UNORM)?
            .draw([100; 2], &[sprite])?;
        assert!(drawn.iter().all(|&pixel| near(pixel, [pixel[3], 0, 0, pixel[3]], 2)));
        Ok(())
    });
}

#[test]
fn colour_is_averaged_as_light_and_data_as_numbers() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let check =
            in_memory(png(
                [512, 512],
                |x, y| if (x ^ y) & 1 == 0 { [255; 4] } else { [0, 0, 0, 255] },
            ));
        for (space, grey, format) in [
            (ColorSpace::Srgb, 188, vk::Format::R8G8B8A8_SRGB),
            (ColorSpace::Linear, 128, vk::Format::R8G8B8A8_UNORM),
        ] {
            for options in [LoadOptions::thumbnail(32), LoadOptions::texture()] {
                let handle = cache.load(check.clone(), options.color_space(space));
                let pixels = pixels_of(&cache, &handle)?;
                assert_eq!(handle.wait()?.image().format(), format);
                assert!(pixels.iter().rev().take(1024).all(|&p| near(
                    p,
                    [grey, grey, grey, 255],
                    1
                )));
            }
        }
        Ok(())
    });
}

#[test]
fn thin_pictures_keep_a_side_of_one() {
    on_each_topology(|rig| {
        let cache = cache(rig)?;
        for (size, expected) in [([1, 150], [1, 128]), ([4096, 1], [128, 1]), ([1, 1], [1, 1])] {
            let source = in_memory(png(size, |_, _| GREEN));
            let handles = [cache.thumbnail(source.clone(), 128), cache.texture(source)];
            for (handle, expected) in handles.iter().zip([expected, size]) {
                assert_eq!(handle.wait()?.size(), expected);
                assert!(pixels_of(&cache, handle)?.iter().all(|&pixel| pixel == GREEN));
            }
        }
        Ok(())
    });
}

#[test]
fn a_png_is_turned_as_its_exif_chunk_says() {
    on_one_topology(|rig| {
        let mut info = png::Info::with_size(2, 1);
        info.color_type = png::ColorType::Rgba;
        // One entry, little-endian: orientation 6, a quarter turn clockwise.
        let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
        info.exif_metadata = Some(exif[..].into());
        let mut file = Vec::new();
        let encoder = png::Encoder::with_info(&mut file, info)?;
        encoder.write_header()?.write_image_data([RED, GREEN].as_flattened())?;

        let cache = cache(rig)?;
        let handle = cache.thumbnail(in_memory(file), 128);
        assert_eq!(
            (handle.wait()?.size(), pixels_of(&cache, &handle)?),
            ([1, 2], vec![RED, GREEN])
        );
        Ok(())
    });
}

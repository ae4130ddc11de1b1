//! The block encoders, judged by a decoder that shares nothing with them.

use kelson_gfx::decode::{Compression, ImageFile, Prepared, TextureData, TextureOptions};
use kelson_gfx::textures::Compressor;

use super::*;

/// Gradients, edges between three colours, and noise. No side is a multiple of four.
pub(super) const SIZE: [u32; 2] = [70, 45];

pub(super) fn varied(x: u32, y: u32) -> Pixel {
    let mut rng = fastrand::Rng::with_seed(u64::from(x << 16 | y).wrapping_mul(0x9e37_79b9));
    let base = match (x * 3 + y * y / 9) / 23 % 3 {
        0 => [x * 3, y * 5, 40],
        1 => [200, 30 + x, 240 - y * 2],
        _ => [20 + y, 180, x * 2],
    };
    let [r, g, b] = base.map(|value| value as u8 + rng.u8(..4));
    [r, g, b, 255]
}

fn translucent(x: u32, y: u32) -> Pixel {
    let [r, g, b, _] = varied(x, y);
    [r, g, b, if x < 24 { 255 } else { (x * 2 + y * 2) as u8 }]
}

/// The shaders, and whatever this device uses by default.
fn compressors(gpu: &Gpu) -> [Compressor; 2] {
    [Compressor::new(gpu).always_in_shaders(), Compressor::new(gpu).unpaced()]
}

/// The same for BC6H and BC7, whose shaders SwiftShader must refuse.
fn for_complex_formats(gpu: &Gpu) -> Vec<Compressor> {
    let [shaders, default] = compressors(gpu);
    if !gpu.device().adapter().name.contains("(Subzero)") {
        return vec![shaders, default];
    }
    let refusal = round_trip(&shaders, &png(SIZE, varied), Compression::Bc7).err().unwrap();
    assert!(refusal.to_string().contains("`cpu-encoder`"), "{refusal}");
    kelson_tests::skip("this driver cannot compile these shaders, so only its refusal is checked");
    vec![default]
}

/// Without mips, and decoded again.
fn round_trip(compressor: &Compressor, file: &[u8], to: Compression) -> Outcome<TextureData> {
    let options = TextureOptions::default();
    let prepared =
        ImageFile::from_bytes(file.to_vec())?.prepare(options.compress(to), &|_| true)?;
    let Prepared::Unencoded(texels) = prepared else { panic!("nothing is to be encoded") };
    let mut ktx2 = Vec::new();
    compressor.compress("test", texels).wait()?.write_ktx2(&mut ktx2, false)?;
    Ok(ImageFile::from_bytes(ktx2)?.texture(options, |_| false)?)
}

fn compare(
    compressor: &Compressor,
    size: [u32; 2],
    pixel: impl Fn(u32, u32) -> Pixel,
    to: Compression,
) -> Outcome<[Vec<Pixel>; 2]> {
    let decoded = round_trip(compressor, &png(size, &pixel), to)?;
    let original = (0..size[0] * size[1]).map(|n| pixel(n % size[0], n / size[0])).collect();
    Ok([original, decoded.levels()[0].bytes().as_chunks().0.to_vec()])
}

#[test]
fn bc7_is_close_and_what_is_opaque_stays_so() {
    on_one_topology(|rig| {
        for compressor in &for_complex_formats(&open(rig, 2)?) {
            for pixel in [varied, translucent] {
                let [original, decoded] = compare(compressor, SIZE, pixel, Compression::Bc7)?;
                let quality = psnr(&original, &decoded);
                assert!(quality > 39.0, "{quality} dB");
                assert!(original.iter().zip(&decoded).all(|(a, b)| a[3] < 255 || b[3] == 255));
            }
        }
        Ok(())
    });
}

#[test]
fn a_block_of_one_colour_is_exact_in_bc7() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let [shaders, _] = &for_complex_formats(&gpu)[..] else { return Ok(()) };
        let flat = |x: u32, _| [x / 4, x / 4 * 7, 255 - x / 4, x / 4 * 3].map(|value| value as u8);
        let [original, decoded] = compare(shaders, [1024, 4], flat, Compression::Bc7)?;
        assert!(original == decoded);
        Ok(())
    });
}

#[test]
fn bc1_bc4_and_bc5_keep_their_channels() {
    let channels = |count: usize| {
        move |x, y| std::array::from_fn(|c| if c < count || c == 3 { varied(x, y)[c] } else { 0 })
    };
    on_one_topology(|rig| {
        for compressor in &compressors(&open(rig, 2)?) {
            let formats = [
                (Compression::Bc1, 3, 31.0),
                (Compression::Bc4, 1, 42.0),
                (Compression::Bc5, 2, 39.0),
            ];
            for (to, count, least) in formats {
                let [original, decoded] = compare(compressor, SIZE, channels(count), to)?;
                let quality = psnr(&original, &decoded);
                assert!(quality > least, "{to:?}: {quality} dB");
            }

            let holes = |x, y| if (x / 3 + y) % 5 < 2 || y < 4 { [0; 4] } else { varied(x, y) };
            let [original, decoded] = compare(compressor, SIZE, holes, Compression::Bc1)?;
            assert!(original.iter().zip(&decoded).all(|(a, b)| a[3] == b[3]));
            assert!(psnr(&original, &decoded) > 31.0);
        }
        Ok(())
    });
}

#[test]
fn bc6h_keeps_light_of_every_strength() {
    // Each band has more contrast than the one above, which takes the encoder through its modes.
    let light = |x: u32, y: u32| {
        let contrast = 2f32.powi((y / 6) as i32 - 12);
        let [r, g, b, _] = varied(x, y).map(|value| (f32::from(value) * contrast).exp2());
        [r, g, b].map(|value| value * 2f32.powi((x / 4) as i32 - 10))
    };
    let original = Vec::from_iter((0..SIZE[0] * SIZE[1]).map(|n| light(n % SIZE[0], n / SIZE[0])));
    let mut dds = [0_u32; 32];
    dds[..5].copy_from_slice(&[u32::from_le_bytes(*b"DDS "), 124, 0x1007, SIZE[1], SIZE[0]]);
    // The code of four floats.
    dds[19..22].copy_from_slice(&[32, 4, 116]);
    let texels = original.iter().flat_map(|&[r, g, b]| [r, g, b, 1.0].map(f32::to_bits));
    let dds = Vec::from_iter(dds.into_iter().chain(texels).flat_map(u32::to_le_bytes));
    let stops = |half: &[u8]| {
        f32::from(half[1] >> 2) - 15.0
            + (1.0 + f32::from(u16::from_le_bytes([half[0], half[1] & 3])) / 1024.0).log2()
    };

    on_one_topology(|rig| {
        for compressor in &for_complex_formats(&open(rig, 2)?) {
            let decoded = round_trip(compressor, &dds, Compression::Auto)?;
            let texels = decoded.levels()[0].bytes().chunks(8).zip(&original);
            let errors = Vec::from_iter(texels.flat_map(|(texel, light)| {
                [0, 1, 2].map(|c| (stops(&texel[2 * c..]) - light[c].log2()).powi(2))
            }));
            for (band, errors) in errors.chunks(3 * 12 * SIZE[0] as usize).enumerate() {
                let error = (errors.iter().sum::<f32>() / errors.len() as f32).sqrt();
                assert!(error < 0.008 * 4f32.powi(band as i32), "band {band}: {error} stops");
            }
        }
        Ok(())
    });
}

#[test]
fn a_large_picture_goes_to_the_gpu_in_slices_that_join_up() {
    on_each_topology(|rig| {
        let gpu = open(rig, 2)?;
        let compressor = Compressor::new(&gpu).always_in_shaders();
        let number = |x: u32, y: u32| [((y / 4 * 301 + x / 4) % 251) as u8, 0, 0, 255];
        let [original, decoded] = compare(&compressor, [1201, 441], number, Compression::Bc4)?;
        assert!(original == decoded);
        assert!(rig.layer().calls("vkCmdDispatch") >= 2);
        Ok(())
    });
}

//! Pictures for the demo: Julia sets of several shapes, some with transparency.

use std::f32::consts::TAU;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

const COUNT: usize = 24;
const SIZES: [(u32, u32); 5] = [(480, 320), (384, 384), (320, 480), (512, 288), (400, 300)];

/// Fills `dir` with those of the pictures that it lacks, and returns it.
pub(crate) fn generate(dir: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
    for index in 0..COUNT {
        let path = dir.join(format!("julia-{:02}.png", index + 1));
        if !path.exists() {
            let partial = path.with_extension("partial");
            fs::write(&partial, picture(index)?)
                .and_then(|()| fs::rename(&partial, &path))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(dir)
}

fn picture(index: usize) -> Result<Vec<u8>> {
    let (width, height) = SIZES[index % SIZES.len()];
    let fraction = (index as f32 + 0.5) / COUNT as f32;
    // Just outside the Mandelbrot set's cardioid, where Julia sets have the most detail.
    let angle = TAU * (0.06 + 0.88 * fraction);
    let radius = 1.06;
    let c = [
        radius * angle.cos() / 2.0 - radius * radius * (2.0 * angle).cos() / 4.0,
        radius * angle.sin() / 2.0 - radius * radius * (2.0 * angle).sin() / 4.0,
    ];
    let palette: [[u8; 4]; 256] = std::array::from_fn(|i| {
        let t = i as f32 / 255.0;
        let wave = |phase: f32| 0.5 + 0.5 * (TAU * (fraction + 0.9 * t + phase)).cos();
        let [r, g, b] =
            [0.0, 0.15, 0.3].map(|p| (255.0 * wave(p) * (0.2 + 3.0 * t).min(1.0)) as u8);
        [r, g, b, if index % 4 == 1 { (t * 1500.0 - 200.0) as u8 } else { 255 }]
    });
    let scale = 2.8 / width.min(height) as f32;
    let mut pixels = Vec::new();
    for y in 0..height {
        for x in 0..width {
            let z =
                [(x as f32 - width as f32 / 2.0) * scale, (y as f32 - height as f32 / 2.0) * scale];
            pixels.extend_from_slice(&palette[usize::from(escape(z, c))]);
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file)
}

/// How slowly `z` leaves under z² + c, from 0 to 255 and without steps.
fn escape([mut x, mut y]: [f32; 2], c: [f32; 2]) -> u8 {
    for step in 0..64 {
        let size = x * x + y * y;
        if size > 64.0 {
            return ((step as f32 + 3.0 - size.log2().log2()) * 4.0) as u8;
        }
        (x, y) = (x * x - y * y + c[0], 2.0 * x * y + c[1]);
    }
    255
}

//! The 4096² files that are measured, and the check of their thumbnails.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Rgb, RgbImage};
use rayon::prelude::*;

use super::SIZE;

const SIDE: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    Baseline,
    Progressive,
    Png,
}

impl Coding {
    pub(super) fn name(self) -> &'static str {
        ["baseline", "progressive", "png"][self as usize]
    }
}

/// One of the files, and its thumbnail by a full decode and a box filter in linear light.
struct Master {
    path: PathBuf,
    expected: RgbImage,
}

pub(super) struct Photos {
    sources: Vec<PathBuf>,
    dir: PathBuf,
    masters: [OnceLock<Result<Vec<Master>>>; 3],
}

impl Photos {
    /// Takes the JPEG files among `inputs`, or else among the corpus's photographs.
    pub(super) fn new(inputs: &[PathBuf], dir: &Path) -> Self {
        let corpus = std::env::var_os("KELSON_CORPUS").map(|root| Path::new(&root).join("photos"));
        let places = if inputs.is_empty() { corpus.as_slice() } else { inputs };
        let files = |place: &PathBuf| match fs::read_dir(place) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![place.clone()],
        };
        let is_jpeg = |path: &PathBuf| {
            image::ImageFormat::from_path(path).is_ok_and(|kind| kind == image::ImageFormat::Jpeg)
        };
        let mut sources: Vec<_> = places.iter().flat_map(files).filter(is_jpeg).collect();
        sources.sort();
        sources.truncate(8);
        if sources.is_empty() {
            eprintln!("No photographs were given after `--`, so a generated picture stands in.");
        }
        Self { sources, dir: dir.to_owned(), masters: Default::default() }
    }

    /// Fills the new folder `dir` with `count` files. They are hard links, which no side can tell.
    pub(super) fn fill(&self, dir: &Path, coding: Coding, count: usize) -> Result<Vec<PathBuf>> {
        fs::create_dir(dir)?;
        let link = |(index, master): (usize, &Master)| {
            let extension = master.path.extension().unwrap_or_default();
            let path = dir.join(format!("{index:05}")).with_extension(extension);
            fs::hard_link(&master.path, &path)?;
            Ok(path)
        };
        (0..count).zip(self.masters(coding)?.iter().cycle()).map(link).collect()
    }

    /// The lowest PSNR among the `count` thumbnails in `dir`, whose names sort as their sources'.
    pub(super) fn quality(&self, dir: &Path, coding: Coding, count: usize) -> Result<f64> {
        let mut files: Vec<_> = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).collect();
        files.sort();
        ensure!(files.len() == count, "{} thumbnails were written of {count}", files.len());
        let mut lowest = f64::INFINITY;
        for (file, master) in files.iter().zip(self.masters(coding)?.iter().cycle()) {
            let got = image::open(file)?.into_rgb8();
            ensure!(got.dimensions() == (SIZE, SIZE), "{} has the wrong size", file.display());
            let squares =
                got.iter().zip(&*master.expected).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2));
            lowest = lowest
                .min(10.0 * (255.0 * 255.0 * got.len() as f64 / squares.sum::<f64>()).log10());
        }
        Ok(lowest)
    }

    fn masters(&self, coding: Coding) -> Result<&[Master]> {
        let make = || {
            (0..self.sources.len().max(1)).into_par_iter().map(|n| self.master(n, coding)).collect()
        };
        self.masters[coding as usize]
            .get_or_init(make)
            .as_deref()
            .map_err(|error| anyhow!("{error:#}"))
    }

    fn master(&self, index: usize, coding: Coding) -> Result<Master> {
        let picture = match self.sources.get(index) {
            Some(path) => {
                tiled(&image::open(path).with_context(|| path.display().to_string())?.into_rgb8())
            }
            None => generated(),
        };
        let mut bytes = Vec::new();
        if coding == Coding::Png {
            let level = CompressionType::Default;
            let filter = FilterType::Adaptive;
            picture.write_with_encoder(PngEncoder::new_with_quality(&mut bytes, level, filter))?;
        } else {
            let mut encoder = turbojpeg::Compressor::new()?;
            encoder.set_quality(90)?;
            encoder.set_subsamp(turbojpeg::Subsamp::Sub2x2)?;
            encoder.set_progressive(coding == Coding::Progressive)?;
            let side = SIDE as usize;
            let format = turbojpeg::PixelFormat::RGB;
            let pixels = &picture.as_raw()[..];
            let image =
                turbojpeg::Image { pixels, width: side, pitch: 3 * side, height: side, format };
            bytes = encoder.compress_to_vec(image)?;
        }
        let extension = if coding == Coding::Png { "png" } else { "jpg" };
        let path = self.dir.join(format!("{}-{index}.{extension}", coding.name()));
        fs::write(&path, &bytes)?;
        Ok(Master { path, expected: shrunk(&image::load_from_memory(&bytes)?.into_rgb8()) })
    }
}

/// Mirrored to fill the square, since enlarging would take away the detail that costs time.
fn tiled(photo: &RgbImage) -> RgbImage {
    let mirror = |at: u32, len: u32| (at % (2 * len)).min(2 * len - 1 - at % (2 * len));
    RgbImage::from_fn(SIDE, SIDE, |x, y| {
        photo[(mirror(x, photo.width()), mirror(y, photo.height()))]
    })
}

fn generated() -> RgbImage {
    let mut rng = fastrand::Rng::with_seed(1);
    RgbImage::from_fn(SIDE, SIDE, |x, y| {
        let wave = |period: f32| (x as f32 / period).sin() * (y as f32 / period / 1.3).cos();
        let grain = 12.0 * rng.f32() + 16.0 * wave(5.0);
        Rgb([190.0, 310.0, 470.0].map(|period| (120.0 + 80.0 * wave(period) + grain) as u8))
    })
}

fn shrunk(picture: &RgbImage) -> RgbImage {
    let light: [f32; 256] = std::array::from_fn(|byte| match byte as f32 / 255.0 {
        value @ ..0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    });
    let encode = |light: f32| match light {
        ..0.0031308 => light * 12.92,
        _ => 1.055 * light.powf(1.0 / 2.4) - 0.055,
    };
    let step = SIDE / SIZE;
    RgbImage::from_fn(SIZE, SIZE, |x, y| {
        Rgb([0, 1, 2].map(|channel| {
            let texel = |n: u32| picture[(x * step + n % step, y * step + n / step)][channel];
            let sum: f32 = (0..step * step).map(|n| light[usize::from(texel(n))]).sum();
            (encode(sum / (step * step) as f32) * 255.0).round() as u8
        }))
    })
}

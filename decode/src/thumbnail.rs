//! Small RGBA8 pictures.

use std::fmt;

use ash::vk;

use crate::canvas::Canvas;
use crate::formats::Header;
use crate::input::Input;
use crate::limits::zeroed;
use crate::pixel::{self, Layout, Raster, Sample, Sink, area};
use crate::{ColorSpace, Cost, Result, icc};

/// An upright RGBA8 picture with straight alpha.
#[derive(Clone, PartialEq, Eq)]
pub struct Thumbnail {
    pub(crate) size: [u32; 2],
    pub(crate) source_size: [u32; 2],
    pub(crate) space: ColorSpace,
    pub(crate) pixels: Vec<u8>,
}

impl Thumbnail {
    /// Width and height, each at least 1.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Width and height of the picture that this was made from, upright.
    pub fn source_size(&self) -> [u32; 2] {
        self.source_size
    }

    /// `R8G8B8A8_SRGB` for colour and `R8G8B8A8_UNORM` for data.
    pub fn format(&self) -> vk::Format {
        pixel::rgba_format(Sample::U8, self.space)
    }

    /// Rows from the top, with no padding.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// Takes the [`pixels`](Self::pixels).
    pub fn into_pixels(self) -> Vec<u8> {
        self.pixels
    }

    /// The thumbnail of the same source at a size no larger than this one was asked for.
    pub(crate) fn refit(self, size: u32) -> Result<Self> {
        let size = fit(self.source_size, size);
        if size == self.size {
            return Ok(self);
        }
        let mut canvas = Canvas::new(size, Sample::U8, self.space);
        canvas.picture(Raster::whole(self.size, Layout::rgba(Sample::U8)), &self.pixels)?;
        Ok(Self { size, pixels: canvas.finish()?, ..self })
    }
}

impl fmt::Debug for Thumbnail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thumbnail")
            .field("size", &self.size)
            .field("source_size", &self.source_size)
            .field("space", &self.space)
            .finish_non_exhaustive()
    }
}

/// Fits a size inside a square: rounded to nearest, never enlarged, no side under 1.
pub(crate) fn fit(size: [u32; 2], side: u32) -> [u32; 2] {
    let longest = u64::from(size[0].max(size[1]));
    let side = u64::from(side).min(longest);
    size.map(|n| ((u64::from(n) * side + longest / 2) / longest).max(1) as u32)
}

pub(crate) fn cost(header: &Header, side: u32) -> Cost {
    let size = fit(header.size, side);
    let output = area(size) * 4;
    // Floats are held until they are tone-mapped; turning and colour conversion each make a copy.
    let copies = if header.layout.sample.is_float() { 4 } else { 2 };
    let profile = if header.profile.is_some() { icc::MEMORY } else { 0 };
    Cost { working: header.working_memory(size) + profile + copies * output, output }
}

pub(crate) fn decode(
    input: &mut Input,
    header: &Header,
    side: u32,
    space: ColorSpace,
) -> Result<Thumbnail> {
    let size = fit(header.size, side);
    let color = space == ColorSpace::Srgb;
    let tone_mapped = color && header.layout.sample.is_float();
    let mut canvas = Canvas::new(size, if tone_mapped { Sample::F32 } else { Sample::U8 }, space);
    header.decode(input, size, &mut canvas)?;
    let mut pixels = canvas.finish()?;
    if tone_mapped {
        pixels = tone_map(&pixels)?;
    }
    if color
        && !tone_mapped
        && let Some(profile) = &header.profile
    {
        icc::to_srgb(profile, header.layout.channels < 3, &mut pixels);
    }
    if color && header.layout.has_alpha() {
        pixel::bleed(&mut pixels, size[0] as usize, Sample::U8);
    }
    Ok(Thumbnail {
        size: header.orientation.size(size),
        source_size: header.upright_size(),
        space,
        pixels: header.orientation.apply(pixels, size, 4)?,
    })
}

/// Brings RGBA floats into sRGB bytes. Light below a knee stays as it is, and the rest is bent
/// smoothly so that the brightest value becomes white. A picture within 0 to 1 is not changed.
fn tone_map(floats: &[u8]) -> Result<Vec<u8>> {
    const KNEE: f32 = 0.5;
    let pixels =
        floats.as_chunks().0.iter().map(|&bytes| bytemuck::cast::<[u8; 16], [f32; 4]>(bytes));
    let peak = pixels.clone().fold(1.0, |peak: f32, [r, g, b, _]| peak.max(r).max(g).max(b));
    let above = |value: f32| (value - KNEE) / (1.0 - KNEE);
    let white = above(peak);
    let bend = |value: f32| match above(value) {
        t if t > 0.0 => KNEE + (1.0 - KNEE) * (t / (1.0 + t)) * (1.0 + t / white / white),
        _ => value,
    };
    let mut bytes = zeroed(floats.len() as u64 / 4)?;
    for (out, [r, g, b, a]) in bytes.chunks_exact_mut(4).zip(pixels) {
        pixel::pack(&[[bend(r), bend(g), bend(b), a]], Sample::U8, ColorSpace::Srgb, out);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitting_rounds_to_nearest_and_never_enlarges_or_vanishes() {
        assert_eq!(fit([1800, 1200], 128), [128, 85]);
        assert_eq!(fit([7, 9], 0), [1, 1]);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let mut length = || {
                let bits = rng.u32(..17);
                rng.u32(1..=1 << bits)
            };
            let size = [length(), length()];
            let side = length();
            let scale = (f64::from(side) / f64::from(size[0].max(size[1]))).min(1.0);
            for (got, source) in fit(size, side).into_iter().zip(size) {
                let exact = (f64::from(source) * scale).max(1.0);
                assert!((f64::from(got) - exact).abs() <= 0.500_001, "{size:?} in {side}");
            }
        }
    }

    #[test]
    fn tone_mapping_keeps_ordinary_pictures_and_the_order_of_bright_ones() {
        let grey = |values: &[f32]| -> Vec<u8> {
            let pixels: Vec<_> = values.iter().map(|&v| [v, v, v, 1.0]).collect();
            tone_map(bytemuck::cast_slice(&pixels)).unwrap().into_iter().step_by(4).collect()
        };
        assert_eq!(grey(&[-1.0, 0.18, 0.5, 0.8, 1.0]), [0, 118, 188, 231, 255]);
        let bright = grey(&[0.18, 0.8, 1.0, 2.0, 8.0, 100.0]);
        assert!(bright.is_sorted_by(|a, b| a < b), "{bright:?}");
        assert_eq!([bright[0], bright[5]], [118, 255]);
    }
}

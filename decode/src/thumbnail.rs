//! Small RGBA8 pictures.

use std::fmt;

use ash::vk;

use crate::canvas::Canvas;
use crate::formats::Header;
use crate::input::Input;
use crate::pixel::{self, Layout, Raster, Sample, Sink, area};
use crate::{ColorSpace, Cost, Result, tone};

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
    let copies = if header.sample(ColorSpace::Srgb).is_float() { 6 } else { 2 };
    Cost { working: header.working_memory(size) + copies * output, output }
}

pub(crate) fn decode(
    input: &mut Input,
    header: &Header,
    side: u32,
    space: ColorSpace,
) -> Result<Thumbnail> {
    let size = fit(header.size, side);
    let color = space == ColorSpace::Srgb;
    let tone_mapped = color && header.sample(space).is_float();
    let (before, after) = match header.profile(space) {
        Some(profile) if !tone_mapped && profile.averages_as_srgb() => (None, Some(profile)),
        profile => (profile, None),
    };
    let mut canvas = Canvas::new(size, if tone_mapped { Sample::F32 } else { Sample::U8 }, space);
    header.decode(input, size, space, before, &mut canvas)?;
    let mut pixels = canvas.finish()?;
    if tone_mapped {
        pixels = tone::show(&pixels, header.layout.sample.is_float())?;
    }
    if let Some(conversion) = after.and_then(|profile| profile.conversion(Sample::U8)) {
        conversion.apply(&pixels.clone(), &mut pixels);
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

/// Whether the rules may now give other pixels than those `stored` in version 1 of the disk cache.
pub(crate) fn outdates_version_1(header: &Header, stored: &Thumbnail) -> bool {
    if header.misread_in_version_1 || stored.space == ColorSpace::Linear {
        return header.misread_in_version_1;
    }
    let pixels = || stored.pixels.as_chunks::<4>().0.iter();
    let floats = header.layout.sample.is_float();
    let was_invisible = header.is_tga() && pixels().all(|pixel| pixel[3] == 0);
    let may_be_heights = floats && pixels().all(|&[r, g, b, _]| r == g && r == b);
    // Only ICC profiles counted, only for integers, and always after shrinking.
    let profile = header.profile(stored.space);
    let is_only_icc = header.color.cicp.is_none() && header.color.icc.is_some();
    let converts_otherwise = match profile {
        Some(profile) => !is_only_icc || floats || !profile.averages_as_srgb(),
        None => header.color.cicp.is_some() && header.color.icc.is_some(),
    };
    was_invisible || may_be_heights || converts_otherwise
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
}

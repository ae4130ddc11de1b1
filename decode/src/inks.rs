//! Amounts of cyan, magenta, yellow and black ink to sRGB.

use std::sync::Arc;

use moxcms::{ColorProfile, DataColorSpace, Transform8BitExecutor};

use crate::color;
use crate::error::contain;
use crate::pixel::Sample;

pub(crate) struct Inks(Option<Arc<Transform8BitExecutor>>);

impl Inks {
    /// A printer's profile is a table in four dimensions.
    pub(crate) const MEMORY: u64 = 4 * color::MEMORY;

    /// A profile that cannot be used is passed over.
    pub(crate) fn new(profile: Option<&[u8]>) -> Self {
        use moxcms::Layout::{Rgb, Rgba};
        let create = || {
            let profile = ColorProfile::new_from_slice(profile?).ok()?;
            let srgb =
                (profile.color_space == DataColorSpace::Cmyk).then(ColorProfile::new_srgb)?;
            profile.create_transform_8bit(Rgba, &srgb, Rgb, Default::default()).ok()
        };
        Self(contain(|| Ok(create())).ok().flatten())
    }

    pub(crate) fn to_rgb(&self, cmyk: &[u8], rgb: &mut [u8]) {
        if self.0.as_ref().is_some_and(|transform| transform.transform(cmyk, rgb).is_ok()) {
            return;
        }
        // With no profile, each ink is taken to be a perfect filter.
        for (out, &[c, m, y, k]) in rgb.as_chunks_mut().0.iter_mut().zip(cmyk.as_chunks().0) {
            *out = [c, m, y].map(|ink| ((u32::from(!ink) * u32::from(!k) + 127) / 255) as u8);
        }
    }

    /// Turns a row of four inks of 8 or 16 bits into 8-bit colour. If that has four `channels`,
    /// alpha follows the inks.
    pub(crate) fn print(&self, row: &[u8], sample: Sample, channels: usize, out: &mut [u8]) {
        let narrow = |&v: &[u8; 2]| (u16::from_ne_bytes(v) >> 8) as u8;
        let row = match sample {
            Sample::U8 => row.to_vec(),
            _ => row.as_chunks().0.iter().map(narrow).collect(),
        };
        let pixels = row.chunks_exact(channels + 1);
        let cmyk: Vec<u8> = pixels.clone().flat_map(|pixel| &pixel[..4]).copied().collect();
        let mut rgb = vec![0; cmyk.len() / 4 * 3];
        self.to_rgb(&cmyk, &mut rgb);
        for ((out, rgb), pixel) in out.chunks_exact_mut(channels).zip(rgb.chunks(3)).zip(pixels) {
            out[..3].copy_from_slice(rgb);
            out[3..].copy_from_slice(&pixel[4..]);
        }
    }
}

//! Colour profiles. One that cannot be used does not cost the picture: it is passed over.

use std::sync::Arc;

use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor};

use crate::error::contain;

/// What a profile and its transform hold at most.
pub(crate) const MEMORY: u64 = 4 << 20;

type Transform = Arc<Transform8BitExecutor>;

/// A transform to sRGB, if the profile is readable and describes the `space` given.
fn transform(profile: &[u8], space: DataColorSpace, [from, to]: [Layout; 2]) -> Option<Transform> {
    let create = || {
        let profile = ColorProfile::new_from_slice(profile).ok()?;
        let srgb = (profile.color_space == space).then(ColorProfile::new_srgb)?;
        profile.create_transform_8bit(from, &srgb, to, Default::default()).ok()
    };
    contain(|| Ok(create())).ok()?
}

/// Converts RGBA8 pixels from an RGB profile, or from a grey one if they are `grey`.
pub(crate) fn to_srgb(profile: &[u8], grey: bool, pixels: &mut [u8]) {
    let mut converted = vec![0; pixels.len()];
    let run =
        |transform: Transform, source: &[u8], out: &mut [u8]| transform.transform(source, out);
    let done = if let Some(rgb) = transform(profile, DataColorSpace::Rgb, [Layout::Rgba; 2]) {
        run(rgb, pixels, &mut converted).is_ok()
    } else if grey
        && let Some(grey) =
            transform(profile, DataColorSpace::Gray, [Layout::GrayAlpha, Layout::Rgba])
    {
        let source: Vec<u8> =
            pixels.as_chunks().0.iter().flat_map(|&[v, _, _, a]| [v, a]).collect();
        run(grey, &source, &mut converted).is_ok()
    } else {
        false
    };
    if done {
        pixels.copy_from_slice(&converted);
    }
}

/// Turns amounts of cyan, magenta, yellow and black ink into sRGB.
pub(crate) struct Inks(Option<Transform>);

impl Inks {
    /// A printer's profile is a table in four dimensions.
    pub(crate) const MEMORY: u64 = 4 * MEMORY;

    pub(crate) fn new(profile: Option<&[u8]>) -> Self {
        Self(profile.and_then(|p| transform(p, DataColorSpace::Cmyk, [Layout::Rgba, Layout::Rgb])))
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
}

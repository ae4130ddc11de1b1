//! What a file says of its colours, and how they become sRGB.
//!
//! Thumbnails and textures both come through here, which is why they agree. A decoder only notes
//! the file's [`ColorTags`]. Those choose a [`Profile`], or none if they mean sRGB, as most do: such
//! pixels are left exactly as stored. A tag that cannot be used does not cost the picture. It is
//! passed over for the next.

mod convert;

use moxcms::{
    Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, DataColorSpace, MatrixCoefficients,
    ToneReprCurve, TransferCharacteristics,
};

use crate::error::contain;
use crate::pixel::Layout;
use crate::srgb;

/// What a profile and its conversion hold at most.
pub(crate) const MEMORY: u64 = 4 << 20;

/// In the order in which they count, which is that of the PNG specification.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct ColorTags {
    pub(crate) cicp: Option<Cicp>,
    pub(crate) icc: Option<Vec<u8>>,
    /// The power that turns a value into light.
    pub(crate) gamma: Option<f32>,
    /// The x and y of white, red, green and blue.
    pub(crate) chromaticities: Option<[[f32; 2]; 4]>,
}

/// Code points of ITU-T H.273.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cicp {
    pub(crate) primaries: u8,
    pub(crate) transfer: u8,
    pub(crate) full_range: bool,
}

/// The transfer functions that go beyond white.
#[derive(Clone, Copy, PartialEq)]
enum Hdr {
    Pq,
    Hlg,
}

impl Cicp {
    const UNSPECIFIED: u8 = 2;

    fn hdr(self) -> Option<Hdr> {
        match self.transfer {
            16 => Some(Hdr::Pq),
            18 => Some(Hdr::Hlg),
            _ => None,
        }
    }

    /// A stored value from 0 to 1, with video's room below black and above white taken away.
    fn expand(self, value: f32) -> f32 {
        if self.full_range { value } else { ((255.0 * value - 16.0) / 219.0).clamp(0.0, 1.0) }
    }

    fn profile(self) -> Option<ColorProfile> {
        let primaries = if self.primaries == Self::UNSPECIFIED { 1 } else { self.primaries };
        let profile = ColorProfile::new_from_cicp(CicpProfile {
            color_primaries: primaries.try_into().ok()?,
            transfer_characteristics: TransferCharacteristics::Srgb,
            matrix_coefficients: MatrixCoefficients::Identity,
            full_range: true,
        });
        let transfer = match self.transfer {
            // Video's curve is that of a camera. Stills that name it are made to be shown as sRGB.
            Self::UNSPECIFIED | 1 | 6 | 14 | 15 => TransferCharacteristics::Srgb,
            transfer => transfer.try_into().ok()?,
        };
        let mut curve = ToneReprCurve::try_from(transfer).ok()?;
        if !self.full_range {
            let full = curve.make_linear_evaluator().ok()?;
            let light = |n: u16| full.evaluate_value(self.expand(f32::from(n) / 1020.0));
            curve = ToneReprCurve::Lut((0..=1020).map(|n| (light(n) * 65535.0) as u16).collect());
        }
        profile.is_matrix_shaper().then(|| with_curve(profile, curve))
    }
}

fn with_curve(mut profile: ColorProfile, curve: ToneReprCurve) -> ColorProfile {
    // It would take the place of the curves.
    profile.cicp = None;
    profile.red_trc = Some(curve.clone());
    profile.green_trc = Some(curve.clone());
    profile.blue_trc = Some(curve);
    profile
}

impl ColorTags {
    pub(crate) fn icc(icc: Option<Vec<u8>>) -> Self {
        Self { icc, ..Self::default() }
    }

    /// Whether the picture's integers stand for light that goes beyond white.
    pub(crate) fn is_hdr(&self) -> bool {
        self.cicp.is_some_and(|cicp| cicp.hdr().is_some() && cicp.profile().is_some())
    }

    /// The profile of pixels of this layout, unless they are sRGB already.
    pub(crate) fn profile(&self, layout: Layout) -> Option<Profile> {
        let choose = || {
            let coded = self.cicp.and_then(Cicp::profile);
            let hdr = self.cicp.filter(|cicp| coded.is_some() && cicp.hdr().is_some());
            let source = coded.or_else(|| self.embedded(layout)).or_else(|| self.described())?;
            let profile = Profile { source, hdr };
            // Floats are light, whatever curve is named.
            let has_curve = !layout.sample.is_float() && profile.distance_from_srgb() > 0.001;
            (hdr.is_some() || has_curve || !profile.has_srgb_primaries()).then_some(profile)
        };
        contain(|| Ok(choose())).ok()?
    }

    fn embedded(&self, layout: Layout) -> Option<ColorProfile> {
        let profile = ColorProfile::new_from_slice(self.icc.as_ref()?).ok()?;
        match profile.color_space {
            DataColorSpace::Rgb => Some(profile),
            DataColorSpace::Gray if layout.channels < 3 => {
                Some(with_curve(ColorProfile::new_srgb(), profile.gray_trc?))
            }
            _ => None,
        }
    }

    fn described(&self) -> Option<ColorProfile> {
        let mut profile =
            (self.gamma.is_some() || self.chromaticities.is_some()).then(ColorProfile::new_srgb)?;
        if let Some(points) = self.chromaticities {
            let [white, red, green, blue] = points.map(|[x, y]| Chromaticity::new(x, y));
            profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
            // Points in a line, or all at zero, span no colours.
            let keeps_white =
                to_srgb(&profile).iter().all(|[r, g, b]| (r + g + b - 1.0).abs() < 0.01);
            if !keeps_white || !profile.is_matrix_shaper() {
                profile = ColorProfile::new_srgb();
            }
        }
        Some(match self.gamma {
            Some(gamma) => with_curve(profile, ToneReprCurve::Parametric(vec![gamma])),
            None => profile,
        })
    }
}

/// The matrix from the profile's light to that of sRGB.
fn to_srgb(profile: &ColorProfile) -> [[f32; 3]; 3] {
    profile.transform_matrix(&ColorProfile::new_srgb()).v.map(|row| row.map(|factor| factor as f32))
}

/// RGB that is not sRGB.
pub(crate) struct Profile {
    source: ColorProfile,
    /// It takes the place of the source's curves.
    hdr: Option<Cicp>,
}

impl Profile {
    /// Whether its pixels may be averaged as if they were sRGB, and converted afterwards. That is
    /// far less work, and holds for Display P3 and Adobe RGB, in which cameras save.
    pub(crate) fn averages_as_srgb(&self) -> bool {
        self.hdr.is_none() && self.distance_from_srgb() < 0.015
    }

    /// How far its curves stray from that of sRGB, in light. One made of tables has none to stray.
    fn distance_from_srgb(&self) -> f32 {
        let curves = [&self.source.red_trc, &self.source.green_trc, &self.source.blue_trc];
        let curves = curves.into_iter().flatten().filter_map(|it| it.make_linear_evaluator().ok());
        let distances = curves.flat_map(|curve| {
            [0.0, 0.05, 0.15, 0.3, 0.5, 0.75, 1.0]
                .map(|value| (curve.evaluate_value(value) - srgb::decode(value)).abs())
        });
        distances.fold(0.0, f32::max)
    }

    fn has_srgb_primaries(&self) -> bool {
        let matrix = to_srgb(&self.source);
        let is_near = |n: usize| (matrix[n / 3][n % 3] - f32::from(n / 3 == n % 3)).abs() < 0.002;
        self.source.is_matrix_shaper() && (0..9).all(is_near)
    }
}

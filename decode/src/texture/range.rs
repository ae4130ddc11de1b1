//! The range of a picture's floats, and whether a block format holds it.
//!
//! No format of ours goes below zero. Light does not either, but photographs have slightly negative
//! values from noise, sharpening and colours outside sRGB, which are no loss. In data, and in a single
//! channel, which may be heights whatever it is loaded as, every negative value counts.

use std::ops::RangeInclusive;

/// What BC6H holds.
pub(super) const LIGHT: RangeInclusive<f32> = 0.0..=65504.0;
/// In colour, values that are no further below zero than this share of the greatest count as zero.
const NOISE: f32 = 0.02;

/// The least and the greatest of red, green and blue.
#[derive(Clone, Copy)]
pub(super) struct ValueRange {
    pub(super) least: f32,
    pub(super) greatest: f32,
}

impl ValueRange {
    /// Of the first `channels` of each texel, which are at most three.
    pub(super) fn of(
        texels: impl Iterator<Item = [f32; 4]>,
        channels: usize,
        is_data: bool,
    ) -> Self {
        let mut least = f32::INFINITY;
        let mut greatest = f32::NEG_INFINITY;
        let mut is_grey = true;
        for texel in texels {
            for &value in &texel[..channels] {
                least = least.min(value);
                greatest = greatest.max(value);
                is_grey &= value == texel[0];
            }
        }
        if !is_data && !is_grey && least >= -NOISE * greatest {
            least = least.max(0.0);
        }
        Self { least, greatest }
    }

    pub(super) fn is_within(self, held: &RangeInclusive<f32>) -> bool {
        // Half a step of a byte is lost to rounding anyway.
        self.least >= *held.start() && self.greatest <= held.end() + 0.002
    }
}

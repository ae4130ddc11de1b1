//! The inverse DCT of a block's lowest frequencies, for a block shrunk to `N` by `N` pixels.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

/// How many coefficients, in the order that they are coded, hold the lowest 4 by 4 frequencies.
pub(super) const LOW: usize = 25;
/// Where each of those frequencies comes in that order, by row.
const ORDER: [[usize; 4]; 4] = [[0, 1, 5, 6], [2, 4, 7, 13], [3, 8, 12, 17], [9, 11, 18, 24]];

/// Adding this leaves a float's nearest integer in its low bits. Unlike a cast, that vectorises.
const ROUND: f32 = (3 << 22) as f32;

pub(super) struct Transform<const N: usize> {
    quantisers: [[f32; N]; N],
    /// For each frequency, its mean over the pixels that each output stands for.
    waves: [[f32; N]; N],
}

impl<const N: usize> Transform<N> {
    /// How many coefficients must be read.
    pub(super) const NEEDS: usize = ORDER[N - 1][N - 1] + 1;

    pub(super) fn new(quantisers: &[u16; LOW]) -> Self {
        let wave = |frequency: usize, out: usize| {
            let at = |x: usize| ((2 * x + 1) as f32 * frequency as f32 * PI / 16.0).cos();
            let mean = (out * 8 / N..(out + 1) * 8 / N).map(at).sum::<f32>() * N as f32 / 8.0;
            if frequency == 0 { 1.0 } else { mean / FRAC_1_SQRT_2 }
        };
        Self { quantisers: square(|v, u| quantisers[ORDER[v][u]].into()), waves: square(wave) }
    }

    /// Writes rows `pitch` apart, on the scale of a dequantised DC coefficient.
    #[inline(always)]
    pub(super) fn apply(&self, coefficients: &[i16; LOW], out: &mut [i16], pitch: usize) {
        let mix = |weights: [f32; N], rows: &[[f32; N]; N]| -> [f32; N] {
            std::array::from_fn(|x| {
                (1..N).fold(weights[0] * rows[0][x], |sum, n| sum + weights[n] * rows[n][x])
            })
        };
        let values = square(|v, u| f32::from(coefficients[ORDER[v][u]]) * self.quantisers[v][u]);
        let across = values.map(|row| mix(row, &self.waves));
        for y in 0..N {
            let row = mix(self.waves.map(|wave| wave[y]), &across);
            out[y * pitch..][..N]
                .copy_from_slice(&row.map(|value| (value + ROUND).to_bits() as i16));
        }
    }
}

#[inline(always)]
fn square<const N: usize>(at: impl Fn(usize, usize) -> f32) -> [[f32; N]; N] {
    std::array::from_fn(|row| std::array::from_fn(|column| at(row, column)))
}

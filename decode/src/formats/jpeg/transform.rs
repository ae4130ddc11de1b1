//! The inverse DCT of a block's lowest frequencies, for a block shrunk to `N` by `N` pixels.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

/// Where each frequency comes in the order of coding, by row.
const ORDER: [[usize; 8]; 8] = [
    [0, 1, 5, 6, 14, 15, 27, 28],
    [2, 4, 7, 13, 16, 26, 29, 42],
    [3, 8, 12, 17, 25, 30, 41, 43],
    [9, 11, 18, 24, 31, 40, 44, 53],
    [10, 19, 23, 32, 39, 45, 52, 54],
    [20, 22, 33, 38, 46, 51, 55, 60],
    [21, 34, 37, 47, 50, 56, 59, 61],
    [35, 36, 48, 49, 57, 58, 62, 63],
];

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

    pub(super) fn new(quantisers: &[u16; 64]) -> Self {
        let wave = |frequency: usize, out: usize| {
            let at = |x: usize| ((2 * x + 1) as f32 * frequency as f32 * PI / 16.0).cos();
            let mean = (out * 8 / N..(out + 1) * 8 / N).map(at).sum::<f32>() * N as f32 / 8.0;
            if frequency == 0 { 1.0 } else { mean / FRAC_1_SQRT_2 }
        };
        Self { quantisers: square(|v, u| quantisers[ORDER[v][u]].into()), waves: square(wave) }
    }

    /// Writes rows `pitch` apart, on the scale of a dequantised DC coefficient.
    #[inline(always)]
    pub(super) fn apply(&self, coefficients: &[i16; 64], out: &mut [i16], pitch: usize) {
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

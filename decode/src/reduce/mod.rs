//! Shrinks a picture as its rows stream past.
//!
//! Each output pixel is the exact average of the area it covers. That filter has no negative
//! lobes, so it rings neither in colour nor in alpha, and a source row touches at most two output
//! rows. Rows are summed down the columns first: that is the only work done for every source
//! pixel, and it is one straight vector loop. Sums across are taken once for each output row.

mod accumulate;
#[cfg(test)]
mod tests;

use crate::ColorSpace;
use crate::pixel::{Layout, Raster};

/// How values are averaged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter {
    /// Colour channels of integer type are sRGB-encoded.
    pub(crate) srgb: bool,
    /// Colour counts in proportion to its alpha.
    pub(crate) premultiply: bool,
}

impl Filter {
    pub(crate) fn of(space: ColorSpace) -> Self {
        Self { srgb: space == ColorSpace::Srgb, premultiply: space == ColorSpace::Srgb }
    }
}

/// How one source pixel is shared between output pixel `first` and the next.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub(crate) first: u32,
    pub(crate) weights: [f32; 2],
    /// No later source pixel adds to `first`.
    pub(crate) completes: bool,
}

/// The shares of the cells along a side of `from` pixels that becomes `to`. Lengths are counted in
/// units of 1 / `to` pixel, which makes every boundary a whole number.
pub(crate) fn shares(from: u32, cell: u32, to: u32) -> Vec<Share> {
    let (from, cell, to) = (u64::from(from), u64::from(cell), u64::from(to));
    assert!(to >= 1 && cell.min(from) * to <= from, "the reducer does not enlarge");
    let share = |index: u64| {
        let start = index * cell * to;
        let end = ((index + 1) * cell).min(from) * to;
        let first = start / from;
        let boundary = (first + 1) * from;
        let parts = [end.min(boundary) - start, end.saturating_sub(boundary)];
        let weights = parts.map(|part| part as f32 / from as f32);
        Share { first: first as u32, weights, completes: end >= boundary }
    };
    (0..from.div_ceil(cell)).map(share).collect()
}

pub(crate) struct Reducer {
    layout: Layout,
    filter: Filter,
    columns: Vec<Share>,
    rows: std::vec::IntoIter<Share>,
    /// The weighted sum of the source rows so far: interleaved as they are, or one plane for each
    /// channel when alpha weights the others.
    sums: Vec<f32>,
    out: Vec<[f32; 4]>,
    emitted: usize,
    height: usize,
}

impl Reducer {
    pub(crate) fn new(raster: Raster, [width, height]: [u32; 2], mut filter: Filter) -> Self {
        let layout = raster.layout;
        filter.srgb &= !layout.sample.is_float();
        filter.premultiply &= layout.has_alpha();
        Self {
            layout,
            filter,
            columns: shares(raster.size[0], raster.cell, width),
            rows: shares(raster.size[1], raster.cell, height).into_iter(),
            sums: vec![0.0; raster.cells()[0] * layout.channels],
            out: vec![[0.0; 4]; width as usize],
            emitted: 0,
            height: height as usize,
        }
    }

    /// What a reducer holds, at most, for a picture of this size.
    pub(crate) fn memory([width, height]: [u32; 2]) -> u64 {
        48 * u64::from(width) + 16 * u64::from(height)
    }

    /// Adds the next row. `emit` gets each output row that this completes, with its index, as
    /// linear RGBA with straight alpha.
    pub(crate) fn push(&mut self, row: &[u8], emit: &mut dyn FnMut(usize, &[[f32; 4]])) {
        let Some(share) = self.rows.next() else { return };
        accumulate::add(&mut self.sums, row, share.weights[0], self.layout, self.filter);
        if share.completes {
            self.finish_row(emit);
        }
        if share.weights[1] > 0.0 {
            accumulate::add(&mut self.sums, row, share.weights[1], self.layout, self.filter);
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.emitted == self.height
    }

    fn finish_row(&mut self, emit: &mut dyn FnMut(usize, &[[f32; 4]])) {
        let sums = &self.sums;
        let n = self.columns.len();
        let columns = &self.columns;
        let out = &mut self.out;
        match (self.layout.channels, self.filter.premultiply) {
            (1, _) => across(columns, out, sums.iter().map(|&v| [v, v, v, 1.0])),
            (2, false) => {
                across(columns, out, sums.as_chunks().0.iter().map(|&[v, a]| [v, v, v, a]))
            }
            (2, true) => {
                across(columns, out, sums.iter().zip(&sums[n..]).map(|(&v, &a)| [v, v, v, a]))
            }
            (3, _) => {
                across(columns, out, sums.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 1.0]))
            }
            (_, false) => across(columns, out, sums.as_chunks().0.iter().copied()),
            (_, true) => {
                let planes = sums.iter().zip(&sums[n..]).zip(&sums[2 * n..]).zip(&sums[3 * n..]);
                across(columns, out, planes.map(|(((&r, &g), &b), &a)| [r, g, b, a]));
            }
        }
        let row = &mut self.out[..];
        if self.filter.premultiply {
            unpremultiply(row);
        } else if !self.layout.has_alpha() {
            // The weights sum to 1 only to within rounding.
            row.iter_mut().for_each(|pixel| pixel[3] = 1.0);
        }
        emit(self.emitted, row);
        self.emitted += 1;
        self.sums.fill(0.0);
    }
}

fn across(columns: &[Share], out: &mut [[f32; 4]], pixels: impl Iterator<Item = [f32; 4]>) {
    let mut sum = [0.0; 4];
    for (share, pixel) in columns.iter().zip(pixels) {
        sum = std::array::from_fn(|c| sum[c] + pixel[c] * share.weights[0]);
        if share.completes {
            out[share.first as usize] = sum;
            sum = pixel.map(|value| value * share.weights[1]);
        }
    }
}

pub(crate) fn unpremultiply(pixels: &mut [[f32; 4]]) {
    for pixel in pixels {
        let [r, g, b, a] = *pixel;
        let scale = if a > 1e-20 { 1.0 / a } else { 0.0 };
        *pixel = [r * scale, g * scale, b * scale, a];
    }
}

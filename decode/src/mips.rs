//! Making each mip level from the one before.

use crate::limits::zeroed;
use crate::pixel::{self, Layout, Raster, Sample, area};
use crate::reduce::{self, Filter, Reducer};
use crate::{ColorSpace, Result, srgb};

/// The extent of level `level`.
pub(crate) fn extent(base: [u32; 3], level: u32) -> [u32; 3] {
    base.map(|side| (side >> level).max(1))
}

/// The number of levels down to one texel.
pub(crate) fn count(base: [u32; 3]) -> u32 {
    base.into_iter().fold(1, u32::max).ilog2() + 1
}

/// Shrinks every layer of an RGBA level, as [`pixel::pack`] stores it, from one extent to another.
pub(crate) fn shrink(
    level: &[u8],
    from: [u32; 3],
    to: [u32; 3],
    sample: Sample,
    space: ColorSpace,
) -> Result<Vec<u8>> {
    let layout = Layout::rgba(sample);
    let color = space == ColorSpace::Srgb;
    let filter = Filter { srgb: color && sample == Sample::U8, premultiply: color };
    let raster = Raster::whole([from[0], from[1]], layout);
    let size = [to[0], to[1]];
    let (pitch, out_pitch) = (from[0] as usize * layout.bytes(), to[0] as usize * layout.bytes());
    let slice = pitch * from[1] as usize;
    let out_slice = out_pitch * to[1] as usize;
    let layers = level.len() / (slice * from[2] as usize);
    let reduce_slice = |pixels: &[u8], emit: &mut dyn FnMut(usize, &[[f32; 4]])| {
        let mut reducer = Reducer::new(raster, size, filter);
        pixels.chunks_exact(pitch).for_each(|row| reducer.push(row, emit));
    };

    let mut shrunk = zeroed((layers * to[2] as usize * out_slice) as u64)?;
    if sample == Sample::U8 && from == [2 * to[0], 2 * to[1], to[2]] {
        for (rows, out) in level.chunks_exact(2 * pitch).zip(shrunk.chunks_exact_mut(out_pitch)) {
            halve(rows, color, out);
        }
    } else if from[2] == to[2] {
        for (pixels, out) in level.chunks_exact(slice).zip(shrunk.chunks_exact_mut(out_slice)) {
            reduce_slice(pixels, &mut |y, row| {
                pixel::pack(row, sample, space, &mut out[y * out_pitch..])
            });
        }
    } else {
        let mut outs = shrunk.chunks_exact_mut(out_slice);
        let shares = reduce::shares(from[2], 1, to[2]);
        let mut sums: [Vec<[f32; 4]>; 2] = [zeroed(area(size))?, zeroed(area(size))?];
        for (pixels, share) in level.chunks_exact(slice).zip(shares.iter().cycle()) {
            reduce_slice(pixels, &mut |y, row| {
                for (sums, weight) in sums.iter_mut().zip(share.weights) {
                    for (sum, pixel) in sums[y * row.len()..].iter_mut().zip(row) {
                        let colour_weight = if color { weight * pixel[3] } else { weight };
                        (0..3).for_each(|c| sum[c] += pixel[c] * colour_weight);
                        sum[3] += pixel[3] * weight;
                    }
                }
            });
            if share.completes
                && let Some(out) = outs.next()
            {
                if color {
                    reduce::unpremultiply(&mut sums[0]);
                }
                pixel::pack(&sums[0], sample, space, out);
                sums[0].fill([0.0; 4]);
                sums.swap(0, 1);
            }
        }
    }
    if color {
        shrunk
            .chunks_exact_mut(out_slice)
            .for_each(|out| pixel::bleed(out, to[0] as usize, sample));
    }
    Ok(shrunk)
}

/// Averages two RGBA8 rows in squares of four: what the reducer gives, faster.
fn halve(rows: &[u8], color: bool, out: &mut [u8]) {
    let (upper, lower) = rows.split_at(rows.len() / 2);
    let [upper, lower] = [upper, lower].map(bytemuck::cast_slice::<u8, [[u8; 4]; 2]>);
    let squares = upper.iter().zip(lower).zip(out.as_chunks_mut::<4>().0);
    let sum = |square: &[[u8; 4]; 4], c: usize| square.iter().map(|p| u16::from(p[c])).sum::<u16>();
    if !color {
        for ((&[a, b], &[c, d]), out) in squares {
            *out = std::array::from_fn(|n| ((sum(&[a, b, c, d], n) + 2) / 4) as u8);
        }
        return;
    }
    let (decode, encode, average) = (srgb::decoder8(), srgb::encoder(), srgb::averager());
    for ((&[a, b], &[c, d]), out) in squares {
        let square = [a, b, c, d];
        let alpha = sum(&square, 3);
        if alpha == 4 * 255 {
            let channel = |n: usize| average([a[n], b[n], c[n], d[n]]);
            *out = [channel(0), channel(1), channel(2), 255];
            continue;
        }
        let weights = square.map(|pixel| f32::from(pixel[3]) / f32::from(alpha.max(1)));
        for n in 0..3 {
            let [a, b, c, d] = std::array::from_fn(|p| decode(square[p][n]) * weights[p]);
            out[n] = encode((a + b) + (c + d));
        }
        out[3] = ((alpha + 2) / 4) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_gives_what_the_reducer_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for space in [ColorSpace::Srgb, ColorSpace::Linear] {
            let rows: Vec<u8> =
                (0..80_000).map(|_| if rng.bool() { 255 } else { rng.u8(1..) }).collect();
            let (mut fast, mut general) = (vec![0; 20_000], vec![0; 20_000]);
            halve(&rows, space == ColorSpace::Srgb, &mut fast);
            let raster = Raster::whole([10_000, 2], Layout::rgba(Sample::U8));
            let mut reducer = Reducer::new(raster, [5000, 1], Filter::of(space));
            for row in rows.chunks(40_000) {
                reducer.push(row, &mut |_, row| pixel::pack(row, Sample::U8, space, &mut general));
            }
            assert!(fast.iter().zip(general).all(|(a, b)| a.abs_diff(b) <= 1));
        }
    }

    #[test]
    fn layers_keep_their_mean_through_every_level_of_any_extent() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let base = [rng.u32(1..20), rng.u32(1..20), rng.u32(1..8)];
            let texels = base.iter().product::<u32>() as usize;
            let space = if rng.bool() { ColorSpace::Srgb } else { ColorSpace::Linear };
            let pixels: Vec<[f32; 4]> =
                (0..texels * 3).map(|_| [(); 4].map(|()| rng.f32())).collect();
            let weigh = |p: &[f32; 4], c| {
                p[c] * if c < 3 && space == ColorSpace::Srgb { p[3] } else { 1.0 }
            };

            let mut level = bytemuck::cast_slice(&pixels).to_vec();
            for n in 1..count(base) {
                level = shrink(&level, extent(base, n - 1), extent(base, n), Sample::F32, space)
                    .unwrap();
            }
            let last: Vec<[f32; 4]> = bytemuck::pod_collect_to_vec(&level);
            assert_eq!(last.len(), 3);
            for (got, layer) in last.iter().zip(pixels.chunks(texels)) {
                for c in 0..4 {
                    let mean = layer.iter().map(|p| weigh(p, c)).sum::<f32>() / texels as f32;
                    assert!((weigh(got, c) - mean).abs() < 1e-4, "seed {seed}");
                }
            }
        }
    }
}

use half::f16;

use super::*;
use crate::pixel::Sample;
use crate::srgb;

/// Random samples as stored, and the values that they stand for.
fn noise(rng: &mut fastrand::Rng, sample: Sample, count: usize) -> (Vec<u8>, Vec<f32>) {
    let mut bytes = Vec::new();
    let mut next = |_| {
        let byte = if rng.u8(..8) == 0 { 0 } else { rng.u8(..) };
        let value = f32::from(byte) / 255.0;
        match sample {
            Sample::U8 => bytes.push(byte),
            Sample::U16 => bytes.extend([byte; 2]),
            Sample::F16 => bytes.extend(f16::from_f32(value).to_ne_bytes()),
            Sample::F32 => bytes.extend(value.to_ne_bytes()),
        }
        if sample == Sample::F16 { f16::from_f32(value).to_f32() } else { value }
    };
    let values = (0..count).map(&mut next).collect();
    (bytes, values)
}

fn any_layout(rng: &mut fastrand::Rng) -> Layout {
    let samples = [Sample::U8, Sample::U16, Sample::F16, Sample::F32];
    Layout::new(samples[rng.usize(..4)], rng.usize(1..=4))
}

#[test]
fn equals_a_plain_average_over_the_covered_area() {
    for seed in 0..1000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let layout = any_layout(&mut rng);
        let cell = 1 << rng.u32(..4);
        let raster = Raster { size: [rng.u32(1..70), rng.u32(1..30)], cell, layout };
        let to = raster.size.map(|side| rng.u32(1..=(side / cell).max(1)));
        let color = rng.bool();
        let [width, height] = raster.cells();
        let (bytes, values) = noise(&mut rng, layout.sample, width * height * layout.channels);

        let mut reducer = Reducer::new(raster, to, Filter { srgb: color, premultiply: color });
        let mut got = Vec::new();
        for row in bytes.chunks(width * layout.bytes()) {
            assert!(!reducer.is_complete());
            reducer.push(row, &mut |_, row| got.extend_from_slice(row));
        }
        assert!(reducer.is_complete());
        assert_eq!(got.len() as u32, to[0] * to[1]);

        let overlap = |axis: usize, source: u32, out: u32| {
            let step = f64::from(raster.size[axis]) / f64::from(to[axis]);
            let start = f64::from(out) * step;
            let source = f64::from(source);
            (((start + step).min(source + 1.0) - start.max(source)).max(0.0) / step) as f32
        };
        for (index, got) in (0..).zip(got) {
            let mut sum = [0.0; 4];
            for y in (0..raster.size[1]).filter(|&y| overlap(1, y, index / to[0]) > 0.0) {
                for x in 0..raster.size[0] {
                    let at = (y / cell) as usize * width + (x / cell) as usize;
                    let pixel = &values[at * layout.channels..][..layout.channels];
                    let alpha = if layout.has_alpha() { pixel[layout.channels - 1] } else { 1.0 };
                    let weight = overlap(0, x, index % to[0]) * overlap(1, y, index / to[0]);
                    for c in 0..3 {
                        let v = pixel[if layout.channels < 3 { 0 } else { c }];
                        let v =
                            if color && !layout.sample.is_float() { srgb::decode(v) } else { v };
                        sum[c] += weight * v * if color { alpha } else { 1.0 };
                    }
                    sum[3] += weight * alpha;
                }
            }
            for c in 0..4 {
                let got = got[c] * if color && c < 3 { got[3] } else { 1.0 };
                assert!((got - sum[c]).abs() < 4e-4, "seed {seed}: {got} is not {}", sum[c]);
            }
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_sums() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let layout = any_layout(&mut rng);
        let filter = Filter { srgb: rng.bool(), premultiply: layout.has_alpha() && rng.bool() };
        let count = rng.usize(1..300) * layout.channels;
        let (row, _) = noise(&mut rng, layout.sample, count);
        let sums = |add: accumulate::Add| {
            let mut sums = vec![0.25; count];
            add(&mut sums, &row, 0.5, layout, filter);
            sums
        };
        let expected = sums(accumulate::baseline);
        for add in accumulate::variants().chain([accumulate::add as accumulate::Add]) {
            assert!(
                sums(add).iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-6),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn nan_and_infinity_do_not_spread() {
    let row = [f32::NAN, 1.0, f32::INFINITY, f32::NEG_INFINITY];
    let raster = Raster::whole([4, 1], Layout::new(Sample::F32, 1));
    let mut got = Vec::new();
    Reducer::new(raster, [2, 1], Filter::of(ColorSpace::Srgb))
        .push(bytemuck::cast_slice(&row), &mut |_, row| got.extend_from_slice(row));
    assert_eq!(got, [[0.5, 0.5, 0.5, 1.0], [0.0, 0.0, 0.0, 1.0]]);
}

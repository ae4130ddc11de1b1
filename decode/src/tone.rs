//! Showing floats in bytes.
//!
//! Floats are usually light, of which only the brightest is out of range. But they may be heights
//! or depths in any unit, and no format says which. So the values decide: light is never negative,
//! and is not mostly brighter than white.

use crate::limits::zeroed;
use crate::pixel::{self, Sample};
use crate::{ColorSpace, Result};

/// Maps mark the places that were not measured with this value, or a lower one.
const NO_DATA: f32 = -9999.0;

/// Brings RGBA floats into sRGB bytes. They may be `heights` if the file stored them as floats.
pub(crate) fn show(floats: &[u8], heights: bool) -> Result<Vec<u8>> {
    let pixels =
        floats.as_chunks().0.iter().map(|&bytes| bytemuck::cast::<[u8; 16], [f32; 4]>(bytes));
    let mut bytes = zeroed(floats.len() as u64 / 4)?;
    let outs = bytes.chunks_exact_mut(4).zip(pixels.clone());
    if heights && let Some([low, high]) = height_range(pixels.clone()) {
        for (out, [height, _, _, a]) in outs {
            let grey = (height - low) / (high - low);
            pixel::pack(&[[grey, grey, grey, a]], Sample::U8, ColorSpace::Linear, out);
        }
    } else {
        let peak = pixels.fold(1.0, |peak: f32, [r, g, b, _]| peak.max(r).max(g).max(b));
        for (out, [r, g, b, a]) in outs {
            let [r, g, b] = [r, g, b].map(|light| bend(light, peak));
            pixel::pack(&[[r, g, b, a]], Sample::U8, ColorSpace::Srgb, out);
        }
    }
    Ok(bytes)
}

/// Light below a knee stays as it is, and the rest is bent smoothly so that `peak` becomes white.
/// A peak of 1 changes nothing.
fn bend(light: f32, peak: f32) -> f32 {
    const KNEE: f32 = 0.5;
    let above = |value: f32| (value - KNEE) / (1.0 - KNEE);
    let white = above(peak);
    match above(light) {
        t if t > 0.0 => KNEE + (1.0 - KNEE) * (t / (1.0 + t)) * (1.0 + t / white / white),
        _ => light,
    }
}

/// The values to show as black and white, if the picture is grey and cannot be light.
fn height_range(pixels: impl Iterator<Item = [f32; 4]> + Clone) -> Option<[f32; 2]> {
    if pixels.clone().any(|[r, g, b, _]| r != g || r != b) {
        return None;
    }
    let mut values: Vec<f32> = pixels.map(|pixel| pixel[0]).filter(|&v| v > NO_DATA).collect();
    let count = |test: fn(f32) -> bool| values.iter().filter(|&&value| test(value)).count();
    let is_signed = 20 * count(|v| v < -0.001) > values.len();
    // The sea around an island is at 0, and may be most of the map.
    if !is_signed && 2 * count(|v| v > 1.0) <= count(|v| v != 0.0) {
        return None;
    }
    values.sort_unstable_by(f32::total_cmp);
    // A few values far from the rest, as where shrinking has mixed in the mark of no data, would
    // leave the rest one grey.
    let low = values[values.len() / 20];
    let high = values[values.len() - 1 - values.len() / 20];
    if low < high {
        values.retain(|value| (2.0 * low - high..=2.0 * high - low).contains(value));
    }
    Some([*values.first()?, *values.last()?]).filter(|[low, high]| low < high)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(values: &[f32], heights: bool) -> Vec<u8> {
        let pixels: Vec<_> = values.iter().map(|&v| [v, v, v, 1.0]).collect();
        show(bytemuck::cast_slice(&pixels), heights).unwrap().into_iter().step_by(4).collect()
    }

    #[test]
    fn light_is_kept_up_to_the_knee_and_in_order_above_it() {
        assert_eq!(grey(&[-1.0, 0.18, 0.5, 0.8, 1.0], false), [0, 118, 188, 231, 255]);
        let bright = grey(&[0.18, 0.8, 1.0, 2.0, 8.0, 100.0], true);
        assert!(bright.is_sorted_by(|a, b| a < b), "{bright:?}");
        assert_eq!([bright[0], bright[5]], [118, 255]);
    }

    #[test]
    fn heights_are_stretched_from_the_least_to_the_greatest() {
        assert_eq!(grey(&[1200.0, 1500.0, 2100.0], true), [0, 85, 255]);
        assert_eq!(grey(&[-0.2, 0.0, 0.4], true), [0, 85, 255]);
        assert_eq!(grey(&[0.0, 0.0, 0.0, 10.0, 30.0], true), [0, 0, 0, 85, 255]);
        assert_eq!(grey(&[7.0; 2], true), [255; 2]);
        let land = (0..=85).map(|n| 500.0 + n as f32);
        let map: Vec<_> = [-32768.0; 50].into_iter().chain([-8000.0]).chain(land).collect();
        assert!(grey(&map, true)[51..].iter().copied().eq((0..=255).step_by(3)));
    }
}

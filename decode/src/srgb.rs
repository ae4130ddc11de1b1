//! The sRGB transfer function.

use std::sync::LazyLock;

/// A fit to the curved part, highest power first, with its error weighted by the curve's slope.
const CURVE: [f32; 7] = [
    -0.087_624_24,
    0.323_240_85,
    -0.540_933_6,
    0.771_756_23,
    0.498_159_44,
    0.034_497_596,
    0.000_871_731_84,
];

/// Decodes a value in 0 to 1, to within a twentieth of an 8-bit step.
///
/// A polynomial fills every lane of a vector, where a table would be read one lane at a time.
/// `FMA` says that fused multiply-add is an instruction, not a slow library call.
#[inline(always)]
pub(crate) fn decode_fast<const FMA: bool>(v: f32) -> f32 {
    let step = |sum: f32, term: f32| if FMA { sum.mul_add(v, term) } else { sum * v + term };
    let [a, b, c, d, e, f, g] = CURVE;
    let curve = step(step(step(step(step(step(a, b), c), d), e), f), g);
    if v > 0.04045 { curve } else { v * (1.0 / 12.92) }
}

pub(crate) fn decode(v: f32) -> f32 {
    if v > 0.04045 { ((v + 0.055) / 1.055).powf(2.4) } else { v / 12.92 }
}

/// Decodes bytes exactly.
pub(crate) fn decoder8() -> impl Fn(u8) -> f32 {
    static TABLE: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|v| decode(v as f32 / 255.0)));
    let table = &*TABLE;
    move |v| table[usize::from(v)]
}

/// Decodes 16-bit values exactly.
pub(crate) fn decoder16() -> impl Fn(u16) -> f32 {
    static TABLE: LazyLock<Vec<f32>> =
        LazyLock::new(|| (0..=u16::MAX).map(|v| decode(f32::from(v) / 65535.0)).collect());
    let table = TABLE.as_slice();
    move |v| table[usize::from(v)]
}

/// Five entries to a step where the curve is steepest.
const LAST: usize = 16383;
static ENCODED: LazyLock<[u8; LAST + 1]> = LazyLock::new(|| {
    let mut table = [0; LAST + 1];
    for byte in 1..=u8::MAX {
        let threshold = decode((f32::from(byte) - 0.5) / 255.0);
        table[(threshold * LAST as f32).ceil() as usize..].fill(byte);
    }
    table
});

/// Encodes linear light to the nearest byte, clamping it to 0 to 1.
pub(crate) fn encoder() -> impl Fn(f32) -> u8 {
    let table = &*ENCODED;
    move |v| table[usize::from((v * LAST as f32 + 0.5) as u16).min(LAST)]
}

/// Averages four encoded bytes as light, in integers.
pub(crate) fn averager() -> impl Fn([u8; 4]) -> u8 {
    static LIGHT: LazyLock<[u16; 256]> = LazyLock::new(|| {
        std::array::from_fn(|v| (decode(v as f32 / 255.0) * (4 * LAST) as f32).round() as u16)
    });
    let (light, encoded) = (&*LIGHT, &*ENCODED);
    let light = move |v: u8| usize::from(light[usize::from(v)]);
    move |[a, b, c, d]| encoded[(light(a) + light(b) + light(c) + light(d) + 8) / 16 % (LAST + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_survives_decoding_and_encoding() {
        let encode = encoder();
        for byte in 0..=u8::MAX {
            let v = f32::from(byte) / 255.0;
            assert_eq!(averager()([byte; 4]), byte);
            for fast in [decode_fast::<true>(v), decode_fast::<false>(v)] {
                assert_eq!(encode(fast), byte);
                assert!((decode(v - 0.05 / 255.0)..decode(v + 0.05 / 255.0)).contains(&fast));
            }
        }
        assert_eq!([f32::NAN, -1.0, 1e30].map(encode), [0, 0, 255]);
    }
}

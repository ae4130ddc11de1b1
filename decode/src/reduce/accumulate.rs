//! The inner loop: decode a row to linear light, weight it and add it to the sums.
//!
//! It is written once, as loops with no branch and no table that the compiler vectorises, and is
//! compiled for each instruction set. The processor picks at run time.

use half::f16;

use super::Filter;
use crate::pixel::{Layout, Sample, finite};
use crate::srgb;

pub(super) type Add = fn(&mut [f32], &[u8], f32, Layout, Filter);

pub(super) fn add(sums: &mut [f32], row: &[u8], weight: f32, layout: Layout, filter: Filter) {
    variants().next().unwrap_or(baseline)(sums, row, weight, layout, filter);
}

/// The forms of [`add`] that this processor can run besides the [`baseline`], fastest first.
#[cfg(target_arch = "x86_64")]
pub(super) fn variants() -> impl Iterator<Item = Add> {
    macro_rules! variant {
        ($($feature:tt),+) => {{
            $(#[target_feature(enable = $feature)])+
            fn compiled(sums: &mut [f32], row: &[u8], weight: f32, layout: Layout, filter: Filter) {
                any_sample::<true>(sums, row, weight, layout, filter);
            }
            let call: Add = |sums, row, weight, layout, filter| {
                // SAFETY: this pointer is handed out only when every feature was detected.
                unsafe { compiled(sums, row, weight, layout, filter) }
            };
            ($(is_x86_feature_detected!($feature))&&+).then_some(call)
        }};
    }
    [variant!("avx512bw", "avx512vl", "fma"), variant!("avx2", "fma")].into_iter().flatten()
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn variants() -> impl Iterator<Item = Add> {
    std::iter::empty()
}

/// SSE2 on x86-64, and NEON with fused multiply-add on AArch64.
pub(super) fn baseline(sums: &mut [f32], row: &[u8], weight: f32, layout: Layout, filter: Filter) {
    any_sample::<{ cfg!(target_arch = "aarch64") }>(sums, row, weight, layout, filter);
}

/// A stored channel. This is a trait because closures cannot be forced inline, and one that is
/// left out of line is compiled without the vector instructions.
trait Stored: bytemuck::Pod {
    fn value(self) -> f32;

    #[inline(always)]
    fn alpha(self) -> f32 {
        self.value()
    }
}

impl Stored for u8 {
    #[inline(always)]
    fn value(self) -> f32 {
        f32::from(self) * (1.0 / 255.0)
    }
}

impl Stored for [u8; 2] {
    #[inline(always)]
    fn value(self) -> f32 {
        f32::from(u16::from_ne_bytes(self)) * (1.0 / 65535.0)
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Half([u8; 2]);

impl Stored for Half {
    #[inline(always)]
    fn value(self) -> f32 {
        finite(f16::from_ne_bytes(self.0).to_f32_const())
    }

    #[inline(always)]
    fn alpha(self) -> f32 {
        self.value().clamp(0.0, 1.0)
    }
}

impl Stored for [u8; 4] {
    #[inline(always)]
    fn value(self) -> f32 {
        finite(f32::from_ne_bytes(self))
    }

    #[inline(always)]
    fn alpha(self) -> f32 {
        self.value().clamp(0.0, 1.0)
    }
}

#[inline(always)]
fn any_sample<const FMA: bool>(
    sums: &mut [f32],
    row: &[u8],
    weight: f32,
    layout: Layout,
    filter: Filter,
) {
    let planes = if filter.premultiply { layout.channels } else { 1 };
    match (layout.sample, filter.srgb) {
        (Sample::U8, true) => any_planes::<u8, true, FMA>(sums, row, weight, planes),
        (Sample::U8, false) => any_planes::<u8, false, FMA>(sums, row, weight, planes),
        (Sample::U16, true) => any_planes::<[u8; 2], true, FMA>(sums, row, weight, planes),
        (Sample::U16, false) => any_planes::<[u8; 2], false, FMA>(sums, row, weight, planes),
        (Sample::F16, _) => any_planes::<Half, false, FMA>(sums, row, weight, planes),
        (Sample::F32, _) => any_planes::<[u8; 4], false, FMA>(sums, row, weight, planes),
    }
}

#[inline(always)]
fn light<T: Stored, const SRGB: bool, const FMA: bool>(stored: T) -> f32 {
    if SRGB { srgb::decode_fast::<FMA>(stored.value()) } else { stored.value() }
}

#[inline(always)]
fn any_planes<T: Stored, const SRGB: bool, const FMA: bool>(
    sums: &mut [f32],
    row: &[u8],
    weight: f32,
    planes: usize,
) {
    let row: &[T] = bytemuck::cast_slice(row);
    let n = sums.len() / planes;
    match planes {
        1 => {
            let sums = &mut sums[..n];
            let row = &row[..n];
            for x in 0..n {
                sums[x] += weight * light::<T, SRGB, FMA>(row[x]);
            }
        }
        2 => {
            let (grey, alpha) = sums.split_at_mut(n);
            let alpha = &mut alpha[..n];
            let row = &row.as_chunks::<2>().0[..n];
            for x in 0..n {
                let share = weight * row[x][1].alpha();
                grey[x] += share * light::<T, SRGB, FMA>(row[x][0]);
                alpha[x] += share;
            }
        }
        _ => {
            let (red, rest) = sums.split_at_mut(n);
            let (green, rest) = rest.split_at_mut(n);
            let (blue, alpha) = rest.split_at_mut(n);
            let alpha = &mut alpha[..n];
            let row = &row.as_chunks::<4>().0[..n];
            for x in 0..n {
                let [r, g, b, a] = row[x];
                let share = weight * a.alpha();
                red[x] += share * light::<T, SRGB, FMA>(r);
                green[x] += share * light::<T, SRGB, FMA>(g);
                blue[x] += share * light::<T, SRGB, FMA>(b);
                alpha[x] += share;
            }
        }
    }
}

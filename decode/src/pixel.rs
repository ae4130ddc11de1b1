//! How decoders describe and hand over rows of pixels.

use ash::vk;
use half::f16;

use crate::{Result, srgb};

/// What the values of a picture mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorSpace {
    /// Colour. It is filtered in linear light and weighted by alpha.
    #[default]
    Srgb,
    /// Data, such as normals or roughness. Each channel is filtered by itself, as stored.
    Linear,
}

/// The type of one channel, in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sample {
    U8,
    U16,
    F16,
    F32,
}

impl Sample {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }

    /// Floats always hold linear light.
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }
}

/// A pixel of 1 to 4 channels: grey, grey and alpha, RGB or RGBA. Alpha is straight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) sample: Sample,
    pub(crate) channels: usize,
}

impl Layout {
    pub(crate) const fn new(sample: Sample, channels: usize) -> Self {
        Self { sample, channels }
    }

    pub(crate) const fn rgba(sample: Sample) -> Self {
        Self::new(sample, 4)
    }

    pub(crate) fn bytes(self) -> usize {
        self.sample.bytes() * self.channels
    }

    pub(crate) fn has_alpha(self) -> bool {
        self.channels.is_multiple_of(2)
    }
}

/// The rows that a decoder is about to deliver.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Raster {
    /// The size of the picture before any shrinking by the decoder.
    pub(crate) size: [u32; 2],
    /// Each delivered pixel stands for this many of the picture's, each way. Those of the last
    /// row and column may stand for fewer.
    pub(crate) cell: u32,
    pub(crate) layout: Layout,
}

impl Raster {
    pub(crate) fn whole(size: [u32; 2], layout: Layout) -> Self {
        Self { size, cell: 1, layout }
    }

    /// The width and height that are delivered.
    pub(crate) fn cells(&self) -> [usize; 2] {
        self.size.map(|side| side.div_ceil(self.cell) as usize)
    }
}

/// Takes a picture row by row, from the top.
pub(crate) trait Sink {
    /// Comes before the first row. A second call starts the picture afresh.
    fn begin(&mut self, raster: Raster) -> Result<()>;

    fn row(&mut self, row: &[u8]);

    /// In place of rows, the whole RGBA8 picture to fill, if nothing needs to be done to them.
    fn lend(&mut self) -> Option<&mut [u8]>;

    /// Whether it wants premultiplied colour divided by alpha, or as it is stored.
    fn wants_straight_alpha(&self) -> bool {
        true
    }

    fn picture(&mut self, raster: Raster, pixels: &[u8]) -> Result<()> {
        self.begin(raster)?;
        let [width, height] = raster.cells();
        let rows = pixels.chunks_exact(width * raster.layout.bytes());
        rows.take(height).for_each(|row| self.row(row));
        Ok(())
    }
}

pub(crate) fn rgba_format(sample: Sample, space: ColorSpace) -> vk::Format {
    match (sample, space) {
        (Sample::U8, ColorSpace::Srgb) => vk::Format::R8G8B8A8_SRGB,
        (Sample::U8, ColorSpace::Linear) => vk::Format::R8G8B8A8_UNORM,
        (Sample::U16, _) => vk::Format::R16G16B16A16_UNORM,
        (Sample::F16, _) => vk::Format::R16G16B16A16_SFLOAT,
        (Sample::F32, _) => vk::Format::R32G32B32A32_SFLOAT,
    }
}

pub(crate) fn area([width, height]: [u32; 2]) -> u64 {
    u64::from(width) * u64::from(height)
}

/// The largest finite half float, which stands in for infinity.
const BRIGHTEST: f32 = 65504.0;

/// One NaN or infinity would spread through every average that it is part of.
#[inline(always)]
pub(crate) fn finite(value: f32) -> f32 {
    match value {
        _ if value.is_finite() => value,
        _ if value.is_nan() => 0.0,
        _ => BRIGHTEST.copysign(value),
    }
}

/// Copies a row to RGBA of the same sample type, losing nothing.
pub(crate) fn widen(row: &[u8], layout: Layout, out: &mut [u8]) {
    match layout.sample {
        Sample::U8 if layout.channels == 3 => widen_rgb8(row, out),
        Sample::U8 => widen_as(row, layout.channels, [u8::MAX], out),
        Sample::U16 => widen_as(row, layout.channels, u16::MAX.to_ne_bytes(), out),
        Sample::F16 => widen_as(row, layout.channels, f16::ONE.to_ne_bytes(), out),
        Sample::F32 => widen_as(row, layout.channels, 1f32.to_ne_bytes(), out),
    }
}

/// The commonest case, with one load and one store for each pixel but the last.
fn widen_rgb8(row: &[u8], out: &mut [u8]) {
    let count = (row.len() / 3).min(out.len() / 4).saturating_sub(1);
    for (out, rgb) in out.as_chunks_mut().0[..count].iter_mut().zip(row.windows(4).step_by(3)) {
        *out = (u32::from_le_bytes([rgb[0], rgb[1], rgb[2], rgb[3]]) | 0xff << 24).to_le_bytes();
    }
    widen_as(&row[3 * count..], 3, [u8::MAX], &mut out[4 * count..]);
}

fn widen_as<const N: usize>(row: &[u8], channels: usize, one: [u8; N], out: &mut [u8]) {
    let row = row.as_chunks::<N>().0;
    let out = out.as_chunks_mut::<N>().0.as_chunks_mut::<4>().0.iter_mut();
    match channels {
        1 => out.zip(row).for_each(|(out, &v)| *out = [v, v, v, one]),
        2 => out.zip(row.as_chunks().0).for_each(|(out, &[v, a])| *out = [v, v, v, a]),
        3 => out.zip(row.as_chunks().0).for_each(|(out, &[r, g, b])| *out = [r, g, b, one]),
        _ => out.zip(row.as_chunks().0).for_each(|(out, &pixel)| *out = pixel),
    }
}

/// Stores linear values as RGBA. Only 8-bit colour is sRGB-encoded: Vulkan has no wider sRGB format.
pub(crate) fn pack(row: &[[f32; 4]], sample: Sample, space: ColorSpace, out: &mut [u8]) {
    fn store<const N: usize>(row: &[[f32; 4]], out: &mut [u8], to: impl Fn(f32) -> [u8; N]) {
        let out = out.as_chunks_mut().0.iter_mut();
        out.zip(row.as_flattened()).for_each(|(out, &value)| *out = to(value));
    }
    let byte = |value: f32| (value * 255.0 + 0.5) as u8;
    match sample {
        Sample::U8 if space == ColorSpace::Srgb => {
            let encode = srgb::encoder();
            for (out, &[r, g, b, a]) in out.as_chunks_mut().0.iter_mut().zip(row) {
                *out = [encode(r), encode(g), encode(b), byte(a)];
            }
        }
        Sample::U8 => store(row, out, |v| [byte(v)]),
        Sample::U16 => store(row, out, |v| ((v * 65535.0 + 0.5) as u16).to_ne_bytes()),
        Sample::F16 => {
            store(row, out, |v| f16::from_f32(v.clamp(-BRIGHTEST, BRIGHTEST)).to_ne_bytes())
        }
        Sample::F32 => store(row, out, |v| finite(v).to_ne_bytes()),
    }
}

/// The values of RGBA texels as they are stored: integers from 0 to 1, with no transfer function.
pub(crate) fn stored_values(bytes: &[u8], sample: Sample) -> impl Iterator<Item = [f32; 4]> {
    fn each<const N: usize>(texel: &[u8], value: impl Fn([u8; N]) -> f32) -> [f32; 4] {
        std::array::from_fn(|channel| value(texel.as_chunks().0[channel]))
    }
    bytes.chunks_exact(Layout::rgba(sample).bytes()).map(move |texel| match sample {
        Sample::U8 => each(texel, |[v]| f32::from(v) / 255.0),
        Sample::U16 => each(texel, |v| f32::from(u16::from_ne_bytes(v)) / 65535.0),
        Sample::F16 => each(texel, |v| finite(f16::from_ne_bytes(v).to_f32_const())),
        Sample::F32 => each(texel, |v| finite(f32::from_ne_bytes(v))),
    })
}

/// Divides colour by alpha. Where alpha is 0, colour stays as it is.
pub(crate) fn unpremultiply(pixels: &mut [u8], layout: Layout) {
    fn each<const N: usize>(
        pixels: &mut [u8],
        channels: usize,
        one: f32,
        load: impl Fn([u8; N]) -> f32,
        store: impl Fn(f32) -> [u8; N],
    ) {
        for pixel in pixels.as_chunks_mut().0.chunks_exact_mut(channels) {
            let (colour, alpha) = pixel.split_at_mut(channels - 1);
            let alpha = load(alpha[0]) / one;
            if alpha > 0.0 && alpha < 1.0 {
                colour.iter_mut().for_each(|value| *value = store(load(*value) / alpha));
            }
        }
    }
    let n = layout.channels;
    match layout.sample {
        _ if !layout.has_alpha() => {}
        Sample::U8 => each(pixels, n, 255.0, |[v]| v.into(), |v| [(v + 0.5) as u8]),
        Sample::U16 => {
            let store = |v: f32| ((v + 0.5) as u16).to_ne_bytes();
            each(pixels, n, 65535.0, |v| u16::from_ne_bytes(v).into(), store);
        }
        Sample::F16 => {
            let store = |v| f16::from_f32(v).to_ne_bytes();
            each(pixels, n, 1.0, |v| f16::from_ne_bytes(v).to_f32(), store);
        }
        Sample::F32 => each(pixels, n, 1.0, f32::from_ne_bytes, f32::to_ne_bytes),
    }
}

/// Replaces the colour of each invisible RGBA pixel by that of its most opaque neighbour, or by
/// black. A sampler blends that colour into the rim, so it must be neither a stranger nor dark.
pub(crate) fn bleed(pixels: &mut [u8], width: usize, sample: Sample) {
    match sample {
        Sample::U8 => bleed_as(pixels, width, |[a]| a.into()),
        // Positive floats order as their bits do.
        Sample::U16 | Sample::F16 => bleed_as(pixels, width, |a| u16::from_ne_bytes(a).into()),
        Sample::F32 => bleed_as(pixels, width, u32::from_ne_bytes),
    }
}

fn bleed_as<const N: usize>(pixels: &mut [u8], width: usize, alpha: impl Fn([u8; N]) -> u32) {
    let pixels = pixels.as_chunks_mut::<N>().0.as_chunks_mut::<4>().0;
    let height = pixels.len() / width;
    for y in 0..height {
        for x in 0..width {
            if alpha(pixels[y * width + x][3]) != 0 {
                continue;
            }
            let mut best = [[0; N]; 4];
            for row in y.saturating_sub(1)..height.min(y + 2) {
                for &near in &pixels[row * width..][x.saturating_sub(1)..width.min(x + 2)] {
                    if alpha(near[3]) > alpha(best[3]) {
                        best = near;
                    }
                }
            }
            pixels[y * width + x] = [best[0], best[1], best[2], [0; N]];
        }
    }
}

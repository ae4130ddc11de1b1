//! Converting pixels from a profile to sRGB.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use moxcms::Layout::Rgba;
use moxcms::{ColorProfile, Transform8BitExecutor, Transform16BitExecutor};

use super::{Hdr, Profile, to_srgb};
use crate::Result;
use crate::error::contain;
use crate::pixel::{self, Layout, Raster, Sample, Sink};

/// The brightness of a sheet of paper in an HDR picture, in nits, by ITU-R BT.2408. It becomes 1.
const WHITE: f32 = 203.0;

/// From RGBA of one sample type. Integers keep their type, but HDR and floats give floats of light.
pub(crate) enum Conversion {
    Bytes(Arc<Transform8BitExecutor>),
    Words(Arc<Transform16BitExecutor>),
    Light(Light),
}

pub(crate) struct Light {
    sample: Sample,
    /// For integers, the light of each 16-bit value.
    table: Vec<f32>,
    hdr: Option<Hdr>,
    matrix: [[f32; 3]; 3],
}

impl Profile {
    pub(crate) fn conversion(&self, sample: Sample) -> Option<Conversion> {
        let srgb = ColorProfile::new_srgb();
        let options = Default::default();
        let create = || match (sample, self.hdr) {
            (Sample::U8, None) => {
                let transform = self.source.create_transform_8bit(Rgba, &srgb, Rgba, options);
                transform.ok().map(Conversion::Bytes)
            }
            (Sample::U16, None) => {
                let transform = self.source.create_transform_16bit(Rgba, &srgb, Rgba, options);
                transform.ok().map(Conversion::Words)
            }
            _ => self.source.is_matrix_shaper().then(|| Conversion::Light(self.light(sample))),
        };
        contain(|| Ok(create())).ok()?
    }

    fn light(&self, sample: Sample) -> Light {
        let hdr = self.hdr.and_then(|cicp| cicp.hdr());
        let table = self.hdr.zip(hdr).map(|(cicp, hdr)| {
            (0..=u16::MAX).map(|n| hdr.decode(cicp.expand(f32::from(n) / 65535.0))).collect()
        });
        Light { sample, table: table.unwrap_or_default(), hdr, matrix: to_srgb(&self.source) }
    }
}

impl Hdr {
    /// By ITU-R BT.2100: the light of the display for PQ, and that of the scene for HLG.
    fn decode(self, value: f32) -> f32 {
        match self {
            Self::Pq => {
                let root = value.powf(32.0 / 2523.0);
                let ratio = (root - 107.0 / 128.0).max(0.0) / (2413.0 - 2392.0 * root) * 128.0;
                ratio.powf(8192.0 / 1305.0) * 10_000.0 / WHITE
            }
            Self::Hlg if value <= 0.5 => value * value / 3.0,
            Self::Hlg => (((value - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0,
        }
    }
}

impl Light {
    fn apply(&self, pixels: &[u8], out: &mut [[f32; 4]]) {
        let integer = |n: usize, value: u16| match n % 4 {
            3 => f32::from(value) / 65535.0,
            _ => self.table[usize::from(value)],
        };
        let twos = pixels.as_chunks().0;
        let fours = pixels.as_chunks().0;
        for (n, value) in out.as_flattened_mut().iter_mut().enumerate() {
            *value = match self.sample {
                Sample::U8 => integer(n, u16::from(pixels[n]) * 257),
                Sample::U16 => integer(n, u16::from_ne_bytes(twos[n])),
                Sample::F16 => pixel::finite(f16::from_ne_bytes(twos[n]).to_f32()),
                Sample::F32 => pixel::finite(f32::from_ne_bytes(fours[n])),
            };
        }
        for pixel in out {
            let [r, g, b, a] = *pixel;
            let gain = match self.hdr {
                // As a display of 1,000 nits shows the scene.
                Some(Hdr::Hlg) => (0.2627 * r + 0.678 * g + 0.0593 * b).powf(0.2) * 1000.0 / WHITE,
                Some(Hdr::Pq) | None => 1.0,
            };
            let [r, g, b] = self.matrix.map(|[x, y, z]| (gain * (x * r + y * g + z * b)).max(0.0));
            *pixel = [r, g, b, a];
        }
    }
}

impl Conversion {
    fn output(&self) -> Layout {
        Layout::rgba(match self {
            Self::Bytes(_) => Sample::U8,
            Self::Words(_) => Sample::U16,
            Self::Light(_) => Sample::F32,
        })
    }

    /// Both slices hold as many RGBA pixels, and are aligned for their samples.
    pub(crate) fn apply(&self, pixels: &[u8], out: &mut [u8]) {
        let done = match self {
            Self::Bytes(transform) => transform.transform(pixels, out),
            Self::Words(transform) => transform.transform(cast_slice(pixels), cast_slice_mut(out)),
            Self::Light(light) => return light.apply(pixels, cast_slice_mut(out)),
        };
        if done.is_err() {
            out.copy_from_slice(pixels);
        }
    }

    /// A sink that converts rows on their way to `sink`.
    pub(crate) fn before(self, sink: &mut dyn Sink) -> impl Sink {
        Converter { source: self.output(), conversion: self, sink, rows: Default::default() }
    }
}

struct Converter<'a> {
    conversion: Conversion,
    sink: &'a mut dyn Sink,
    source: Layout,
    /// A row as RGBA, before and after. They are of floats to be aligned for any sample.
    rows: [Vec<f32>; 2],
}

impl Sink for Converter<'_> {
    fn begin(&mut self, raster: Raster) -> Result<()> {
        let layout = self.conversion.output();
        self.source = raster.layout;
        self.rows =
            [raster.layout, layout].map(|it| vec![0.0; raster.cells()[0] * it.sample.bytes()]);
        self.sink.begin(Raster { layout, ..raster })
    }

    fn row(&mut self, row: &[u8]) {
        let [before, after] = self.rows.each_mut().map(|row| cast_slice_mut(row));
        pixel::widen(row, self.source, before);
        self.conversion.apply(before, after);
        self.sink.row(after);
    }

    fn lend(&mut self) -> Option<&mut [u8]> {
        None
    }
}

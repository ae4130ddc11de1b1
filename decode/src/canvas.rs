//! Where decoded rows end up: an RGBA picture of a chosen size and sample type.

use half::f16;

use crate::limits::zeroed;
use crate::pixel::{self, Layout, Raster, Sample, Sink, area};
use crate::reduce::{Filter, Reducer};
use crate::{Cause, ColorSpace, Result, TextureOptions, srgb};

pub(crate) struct Canvas {
    size: [u32; 2],
    sample: Sample,
    space: ColorSpace,
    pixels: Vec<u8>,
    source: Layout,
    /// Present when the rows arrive larger than `size`.
    reducer: Option<Reducer>,
    /// Rows taken without a reducer.
    rows: usize,
    keeps_non_finite: bool,
    keeps_premultiplied: bool,
}

impl Canvas {
    pub(crate) fn new(size: [u32; 2], sample: Sample, space: ColorSpace) -> Self {
        let source = Layout::rgba(sample);
        Self {
            size,
            sample,
            space,
            pixels: Vec::new(),
            source,
            reducer: None,
            rows: 0,
            keeps_non_finite: false,
            keeps_premultiplied: false,
        }
    }

    /// Leaves in the rows what a texture's options say to keep.
    pub(crate) fn under(self, options: TextureOptions) -> Self {
        Self {
            keeps_non_finite: options.keep_non_finite,
            keeps_premultiplied: options.ignore_metadata,
            ..self
        }
    }

    pub(crate) fn finish(mut self) -> Result<Vec<u8>> {
        if !self.reducer.as_ref().map_or(self.rows == self.size[1] as usize, Reducer::is_complete) {
            return Err(Cause::Truncated);
        }
        if self.reducer.is_some() && self.source.has_alpha() && self.space == ColorSpace::Srgb {
            pixel::bleed(&mut self.pixels, self.size[0] as usize, self.sample);
        }
        Ok(self.pixels)
    }
}

impl Sink for Canvas {
    fn begin(&mut self, raster: Raster) -> Result<()> {
        if self.pixels.is_empty() {
            self.pixels = zeroed(area(self.size) * Layout::rgba(self.sample).bytes() as u64)?;
        }
        let shrinks = raster.size != self.size;
        self.reducer = shrinks.then(|| Reducer::new(raster, self.size, Filter::of(self.space)));
        (self.source, self.rows) = (raster.layout, 0);
        Ok(())
    }

    fn row(&mut self, row: &[u8]) {
        let Self { sample, space, source, .. } = *self;
        let pitch = self.size[0] as usize * Layout::rgba(sample).bytes();
        let pixels = &mut self.pixels;
        if let Some(reducer) = &mut self.reducer {
            reducer
                .push(row, &mut |y, row| pixel::pack(row, sample, space, &mut pixels[y * pitch..]));
        } else {
            let out = &mut pixels[self.rows * pitch..][..pitch];
            if self.keeps_non_finite && sample.is_float() && sample == source.sample {
                pixel::widen(row, source, out);
            } else {
                convert(row, source, sample, space, out);
            }
            self.rows += 1;
        }
    }

    fn wants_straight_alpha(&self) -> bool {
        !self.keeps_premultiplied
    }

    fn lend(&mut self) -> Option<&mut [u8]> {
        if self.reducer.is_some() || self.sample != Sample::U8 {
            return None;
        }
        self.rows = self.size[1] as usize;
        Some(&mut self.pixels)
    }
}

/// Converts pixels one for one, so the colour under zero alpha is kept.
fn convert(row: &[u8], from: Layout, to: Sample, space: ColorSpace, out: &mut [u8]) {
    let encoded = space == ColorSpace::Srgb && !from.sample.is_float();
    if from.sample == to && (to == Sample::U8 || to == Sample::U16 && !encoded) {
        return pixel::widen(row, from, out);
    }
    const RUN: usize = 64;
    let mut wide = [0; RUN * 16];
    let mut values = [[0.0; 4]; RUN];
    let decode = encoded.then(srgb::decoder16);
    let integer = |index: usize, value: u16| match &decode {
        Some(decode) if index % 4 < 3 => decode(value),
        _ => f32::from(value) / 65535.0,
    };
    for (row, out) in row.chunks(RUN * from.bytes()).zip(out.chunks_mut(RUN * 4 * to.bytes())) {
        pixel::widen(row, from, &mut wide);
        let (twos, fours) = (wide.as_chunks().0, wide.as_chunks().0);
        for (i, value) in values.as_flattened_mut().iter_mut().enumerate() {
            *value = match from.sample {
                Sample::U8 => integer(i, u16::from(wide[i]) * 257),
                Sample::U16 => integer(i, u16::from_ne_bytes(twos[i])),
                Sample::F16 => pixel::finite(f16::from_ne_bytes(twos[i]).to_f32_const()),
                Sample::F32 => pixel::finite(f32::from_ne_bytes(fours[i])),
            };
        }
        pixel::pack(&values, to, space, out);
    }
}

//! AV1 frames to rows of RGB and alpha.

use gamut_isobmff::{Item, NclxColr};
use rusty_av1d::pixel::YUVRange;
use rusty_av1d::{Decoder, Picture, PixelLayout, PlanarImageComponent, Rav1dError, Settings};

use super::{Grid, invalid};
use crate::error::contain;
use crate::pixel::area;
use crate::{Cause, Result};

fn decode(item: &Item, size: [u32; 2]) -> Result<Picture> {
    let mut settings = Settings::new();
    // The caller has a thread for each file, and a panic on another could not be caught.
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(area(size).try_into().unwrap_or(u32::MAX));
    let run = || {
        let mut decoder = Decoder::with_settings(&settings)?;
        match decoder.send_data(item.payload.as_slice().into(), None, None, None) {
            Ok(()) | Err(Rav1dError::TryAgain) => decoder.get_picture(),
            Err(error) => Err(error),
        }
    };
    // Version 1.2 panics while it cleans up after bad data.
    match contain(|| Ok(run())) {
        Ok(Ok(frame)) if [frame.width(), frame.height()] == size => Ok(frame),
        Ok(Ok(_)) => Err(Cause::unsupported("AVIF that is coded at another size than it is shown")),
        Ok(Err(Rav1dError::OutOfMemory)) => Err(Cause::OutOfMemory),
        Ok(Err(_)) | Err(_) => Err(invalid("coded data")),
    }
}

/// Gives the rows of a grid from the top, and holds one row of its tiles.
pub(super) struct Tiles<'a> {
    grid: &'a Grid<'a>,
    /// The container's, which count before those of a frame.
    code_points: Option<NclxColr>,
    frames: Vec<Picture>,
    /// Which row of tiles `frames` is.
    row: Option<u32>,
    /// A line of each plane.
    lines: [Vec<f32>; 3],
}

impl<'a> Tiles<'a> {
    pub(super) fn new(grid: &'a Grid<'a>, code_points: Option<NclxColr>) -> Self {
        Self { grid, code_points, frames: Vec::new(), row: None, lines: Default::default() }
    }

    /// Decodes the tiles that row `y` lies in, and gives its place in them.
    fn seek(&mut self, y: u32) -> Result<usize> {
        let Grid { tile, columns, ref tiles, .. } = *self.grid;
        let row = y / tile[1];
        if self.row.replace(row) != Some(row) {
            self.frames.clear();
            for item in &tiles[row as usize * columns..][..columns] {
                self.frames.push(decode(item, tile)?);
            }
        }
        Ok((y % tile[1]) as usize)
    }

    pub(super) fn alpha(&mut self, y: u32, out: &mut [[f32; 4]]) -> Result<()> {
        let y = self.seek(y)?;
        for (frame, out) in self.frames.iter().zip(out.chunks_mut(self.grid.tile[0] as usize)) {
            let range = Range::of(frame, None);
            let line = &mut self.lines[0];
            blend(frame, PlanarImageComponent::Y, out.len(), [y, y], line);
            out.iter_mut().zip(line).for_each(|(out, value)| out[3] = range.luma(*value));
        }
        Ok(())
    }

    pub(super) fn rgb(&mut self, y: u32, out: &mut [[f32; 4]]) -> Result<()> {
        let y = self.seek(y)?;
        for (frame, out) in self.frames.iter().zip(out.chunks_mut(self.grid.tile[0] as usize)) {
            let range = Range::of(frame, self.code_points);
            let [luma, blue, red] = &mut self.lines;
            blend(frame, PlanarImageComponent::Y, out.len(), [y, y], luma);
            let [across, down] = match frame.pixel_layout() {
                PixelLayout::I400 => {
                    out.iter_mut().zip(luma).for_each(|(out, y)| out[..3].fill(range.luma(*y)));
                    continue;
                }
                PixelLayout::I420 => [true, true],
                PixelLayout::I422 => [true, false],
                PixelLayout::I444 => [false, false],
            };
            let [width, height] = [frame.width(), frame.height()].map(|side| side as usize);
            let len = if across { width.div_ceil(2) } else { width };
            let rows = nearest(y, height, down);
            blend(frame, PlanarImageComponent::U, len, rows, blue);
            blend(frame, PlanarImageComponent::V, len, rows, red);
            let code = self.code_points.map(|it| it.matrix_coefficients);
            let matrix = Matrix::of(code.unwrap_or_else(|| frame.matrix_coefficients() as u16))?;
            for (x, (out, &luma)) in out.iter_mut().zip(&*luma).enumerate() {
                let [near, far] = nearest(x, width, across);
                let [u, v] = [&*blue, &*red].map(|line| 0.75 * line[near] + 0.25 * line[far]);
                let [r, g, b] = matrix.rgb(range, [luma, u, v]);
                *out = [r, g, b, out[3]];
            }
        }
        Ok(())
    }
}

/// The nearest and next nearest samples of chroma, which may be `halved`, to a pixel of `len`.
fn nearest(at: usize, len: usize, halved: bool) -> [usize; 2] {
    match halved {
        false => [at, at],
        true if at.is_multiple_of(2) => [at / 2, (at / 2).saturating_sub(1)],
        true => [at / 2, (at + 1).min(len - 1) / 2],
    }
}

/// The first `len` samples of a plane, three parts from one row and one from another.
fn blend(
    frame: &Picture,
    plane: PlanarImageComponent,
    len: usize,
    rows: [usize; 2],
    out: &mut Vec<f32>,
) {
    let [near, far] = rows.map(|y| &frame.plane(plane)[y * frame.stride(plane) as usize..]);
    let mix = |near: u16, far: u16| 0.75 * f32::from(near) + 0.25 * f32::from(far);
    out.clear();
    if frame.bit_depth() == 8 {
        out.extend(near[..len].iter().zip(far).map(|(&near, &far)| mix(near.into(), far.into())));
    } else {
        let pairs = near.as_chunks().0[..len].iter().zip(far.as_chunks().0);
        out.extend(
            pairs.map(|(&near, &far)| mix(u16::from_ne_bytes(near), u16::from_ne_bytes(far))),
        );
    }
}

/// Which samples stand for black, for no chroma, and for the most of each.
#[derive(Clone, Copy)]
struct Range {
    black: f32,
    neutral: f32,
    luma_scale: f32,
    chroma_scale: f32,
}

impl Range {
    fn of(frame: &Picture, code_points: Option<NclxColr>) -> Self {
        let step = (1 << (frame.bit_depth() - 8)) as f32;
        let full =
            code_points.map_or_else(|| frame.color_range() == YUVRange::Full, |it| it.full_range);
        let [black, luma, chroma] = match full {
            true => [0.0, 256.0 * step - 1.0, 256.0 * step - 1.0],
            false => [16.0, 219.0, 224.0].map(|value| value * step),
        };
        Self { black, neutral: 128.0 * step, luma_scale: 1.0 / luma, chroma_scale: 1.0 / chroma }
    }

    fn luma(self, value: f32) -> f32 {
        (value - self.black) * self.luma_scale
    }

    fn chroma(self, value: f32) -> f32 {
        (value - self.neutral) * self.chroma_scale
    }
}

#[derive(Clone, Copy)]
enum Matrix {
    /// Green, blue and red, as lossless files have them.
    Identity,
    YCgCo,
    /// The shares of red and blue in luma.
    YCbCr([f32; 2]),
}

impl Matrix {
    /// From its code point in ITU-T H.273.
    fn of(code: u16) -> Result<Self> {
        Ok(match code {
            0 => Self::Identity,
            1 => Self::YCbCr([0.2126, 0.0722]),
            2 | 5 | 6 => Self::YCbCr([0.299, 0.114]),
            4 => Self::YCbCr([0.3, 0.11]),
            7 => Self::YCbCr([0.212, 0.087]),
            8 => Self::YCgCo,
            9 => Self::YCbCr([0.2627, 0.0593]),
            _ => return Err(Cause::unsupported(format!("AVIF with colour matrix {code}"))),
        })
    }

    #[inline]
    fn rgb(self, range: Range, [y, u, v]: [f32; 3]) -> [f32; 3] {
        let luma = range.luma(y);
        let [first, second] = [u, v].map(|value| range.chroma(value));
        match self {
            Self::Identity => [range.luma(v), luma, range.luma(u)],
            Self::YCgCo => [luma - first + second, luma + first, luma - first - second],
            Self::YCbCr([of_red, of_blue]) => {
                let red = luma + 2.0 * (1.0 - of_red) * second;
                let blue = luma + 2.0 * (1.0 - of_blue) * first;
                [red, (luma - of_red * red - of_blue * blue) / (1.0 - of_red - of_blue), blue]
            }
        }
    }
}

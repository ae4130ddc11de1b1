//! JPEG, decoded at the smallest scale that the wanted size allows.

mod markers;
mod portable;

use super::{Codec, Header};
use crate::Result;
use crate::input::Input;
use crate::pixel::{Layout, Raster, Sample, Sink};
pub(crate) use markers::Frame;

pub(super) fn header(input: &mut Input) -> Result<Header> {
    let (frame, orientation) = markers::read_header(input)?;
    Ok(Header { size: frame.size, layout: frame.layout(), orientation, codec: Codec::Jpeg(frame) })
}

impl Frame {
    fn layout(&self) -> Layout {
        Layout::new(Sample::U8, if self.components.len() == 1 { 1 } else { 3 })
    }

    /// By how much the decoder may shrink. It averages encoded values, not light, and its cells
    /// straddle the output's pixels, so the last factor of two is left to the reducer.
    fn cell(&self, wanted: [u32; 2]) -> u32 {
        let fits = |cell: &u32| (0..2).all(|axis| wanted[axis] * cell * 2 <= self.size[axis]);
        [8, 4, 2].into_iter().find(fits).unwrap_or(1)
    }

    pub(super) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        let padded =
            crate::pixel::area(self.size.map(|side| side + 32)) * self.components.len() as u64;
        let coefficients = if self.progressive { 2 * padded } else { 0 };
        coefficients + 2 * padded / u64::from(self.cell(wanted).pow(2))
    }
}

pub(super) fn decode(
    input: &mut Input,
    frame: &Frame,
    wanted: [u32; 2],
    sink: &mut dyn Sink,
) -> Result<()> {
    let raster = Raster { size: frame.size, cell: frame.cell(wanted), layout: frame.layout() };
    let mut pixels = portable::decode(input, raster)?;
    if frame.components.len() == 4 {
        let rgb = |&[c, m, y, k]: &[u8; 4]| {
            [c, m, y].map(|ink| ((u32::from(!ink) * u32::from(!k) + 127) / 255) as u8)
        };
        pixels = pixels.as_chunks().0.iter().flat_map(rgb).collect();
    }
    sink.picture(raster, &pixels)
}

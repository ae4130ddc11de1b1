//! Decoding at one eighth of the size, where each block is one pixel.
//!
//! A block's mean is its DC coefficient, so no transform is needed and no other coefficient is
//! built. In a baseline file the others are skipped. A progressive file has its DC coefficients
//! first, and is read no further.

use super::entropy::{Stream, Table};
use super::markers::{self, Frame};
use super::ycbcr_to_rgb;
use crate::input::Input;
use crate::limits::zeroed;
use crate::{Cause, Result};

/// A DC coefficient is eight times the mean, so steps of this size leave an error of 2 in 255 at
/// most. Coarser ones are worth reading on for the scans that refine them.
const FINE_ENOUGH: u32 = 32;

/// The DC coefficients of one component.
struct Plane {
    values: Vec<i16>,
    pitch: usize,
    quantiser: u16,
    /// How many low bits are still to come. `None` before the first scan.
    missing: Option<u8>,
}

impl Plane {
    fn is_done(&self) -> bool {
        self.missing.is_some_and(|n| n == 0 || u32::from(self.quantiser) << n <= FINE_ENOUGH)
    }
}

/// What the segments before a scan have defined.
#[derive(Default)]
struct Tables {
    /// DC tables, then AC tables.
    huffman: [[Option<Box<Table>>; 4]; 2],
    quantisers: [Option<u16>; 4],
    restart_interval: usize,
}

fn invalid() -> Cause {
    Cause::damaged("a JPEG table or scan header is not valid")
}

impl Tables {
    fn define(&mut self, marker: u8, mut body: &[u8], progressive: bool) -> Result<()> {
        while let [id, rest @ ..] = body {
            let (class, index) = (usize::from(id >> 4 & 1), usize::from(id & 3));
            let len = match marker {
                markers::HUFFMAN_TABLES => {
                    let (counts, rest) = rest.split_first_chunk().ok_or_else(invalid)?;
                    let len = counts.iter().map(|&n| usize::from(n)).sum();
                    let symbols = rest.get(..len).ok_or_else(invalid)?;
                    let table = Table::new(counts, symbols, class == 1 && !progressive)?;
                    self.huffman[class][index] = Some(table);
                    16 + len
                }
                markers::QUANTISATION_TABLES => {
                    let &[high, low] = rest.first_chunk().ok_or_else(invalid)?;
                    let first = if class == 0 { [0, high] } else { [high, low] };
                    self.quantisers[index] = Some(u16::from_be_bytes(first));
                    64 << class
                }
                markers::RESTART_INTERVAL => {
                    let &interval = body.first_chunk().ok_or_else(invalid)?;
                    self.restart_interval = u16::from_be_bytes(interval).into();
                    1
                }
                _ => break,
            };
            body = rest.get(len..).ok_or_else(invalid)?;
        }
        Ok(())
    }
}

/// One block of a coding unit.
struct Block<'a> {
    component: usize,
    /// Its index in the plane in the first unit, and how that moves with a unit across and down.
    start: usize,
    steps: [usize; 2],
    /// Absent in a scan that refines.
    dc: Option<&'a Table>,
    /// Absent in a progressive scan.
    ac: Option<&'a Table>,
}

pub(super) struct Means<'a> {
    frame: &'a Frame,
    /// Coding units across and down, in a scan of several components.
    units: [usize; 2],
    planes: Vec<Plane>,
}

impl<'a> Means<'a> {
    pub(super) fn read(input: &mut Input, frame: &'a Frame) -> Result<Self> {
        let units =
            [0, 1].map(|axis| frame.size[axis].div_ceil(8 * frame.most_sampled(axis)) as usize);
        let planes = frame.components.iter().map(|component| {
            let [pitch, rows] = [0, 1].map(|axis| units[axis] * component.sampling[axis] as usize);
            Ok(Plane { values: zeroed((pitch * rows) as u64)?, pitch, quantiser: 0, missing: None })
        });
        let mut means = Self { frame, units, planes: planes.collect::<Result<_>>()? };
        let (mut tables, mut stream, mut body) = (Tables::default(), Stream::new(), Vec::new());
        while !means.planes.iter().all(Plane::is_done) {
            let marker = stream.finish(input)?;
            markers::read_segment(input, marker, &mut body)?;
            match marker {
                markers::START_OF_SCAN => means.scan(&body, &tables, &mut stream, input)?,
                markers::END_OF_IMAGE if means.planes.iter().all(|p| p.missing.is_some()) => break,
                markers::END_OF_IMAGE => {
                    return Err(Cause::damaged("a JPEG component has no scan"));
                }
                _ => tables.define(marker, &body, frame.progressive)?,
            }
        }
        Ok(means)
    }

    fn scan(
        &mut self,
        header: &[u8],
        tables: &Tables,
        stream: &mut Stream,
        input: &mut Input,
    ) -> Result<()> {
        let &[count @ 1..=4, ref members @ .., first, _, bits] = header else {
            return Err(invalid());
        };
        let progressive = self.frame.progressive;
        if progressive && first != 0 {
            return Ok(());
        }
        let (refines, shift) = if progressive { (bits >> 4 != 0, bits & 15) } else { (false, 0) };
        let (mut units, mut blocks) = (self.units, Vec::new());
        for &[id, selectors] in members.as_chunks().0.get(..count.into()).ok_or_else(invalid)? {
            let component = self.frame.components.iter().position(|c| c.id == id);
            let component = component.ok_or_else(invalid)?;
            let (declared, plane) =
                (&self.frame.components[component], &mut self.planes[component]);
            // Each scan must add something, which also bounds their number.
            if plane.missing.replace(shift) != refines.then_some(shift + 1) {
                return Err(invalid());
            }
            if !refines {
                plane.quantiser = tables.quantisers[declared.quantisation].ok_or_else(invalid)?;
            }
            let table = |class: usize, index: u8| {
                tables.huffman[class][usize::from(index & 3)].as_deref().ok_or_else(invalid)
            };
            let dc = (!refines).then(|| table(0, selectors >> 4)).transpose()?;
            let ac = (!progressive).then(|| table(1, selectors)).transpose()?;
            let mut sampling = declared.sampling.map(|n| n as usize);
            if count == 1 {
                (units, sampling) = (self.frame.extent(declared), [1, 1]);
            }
            let ([across, down], pitch) = (sampling, plane.pitch);
            blocks.extend((0..across * down).map(|n| {
                let start = n / across * pitch + n % across;
                Block { component, start, steps: [across, down * pitch], dc, ac }
            }));
        }

        let interval = Some(tables.restart_interval).filter(|&n| n > 0).unwrap_or(usize::MAX);
        let (mut last, mut left) = ([0i16; 4], interval);
        for y in 0..units[1] {
            for x in 0..units[0] {
                if left == 0 {
                    stream.restart(input)?;
                    (last, left) = ([0; 4], interval);
                }
                left -= 1;
                stream.unit(input, |bits| {
                    for block in &blocks {
                        let at = block.start + x * block.steps[0] + y * block.steps[1];
                        let value = &mut self.planes[block.component].values[at];
                        let Some(dc) = block.dc else {
                            *value |= bits.bit() << shift;
                            continue;
                        };
                        let last = &mut last[block.component % 4];
                        *last = last.wrapping_add(bits.difference(dc)?);
                        *value = *last << shift;
                        if let Some(ac) = block.ac {
                            bits.skip_ac(ac)?;
                        }
                    }
                    Some(())
                })?;
            }
        }
        Ok(())
    }

    /// Gives grey, RGB, or CMYK as amounts of ink.
    pub(super) fn rows(&self, deliver: &mut dyn FnMut(&[u8])) {
        let frame = self.frame;
        let [width, height] = frame.size.map(|side| side.div_ceil(8));
        let source = |c: usize, axis: usize, at: u32| {
            (at * frame.components[c].sampling[axis] / frame.most_sampled(axis)) as usize
        };
        let count = self.planes.len();
        let columns: Vec<Vec<usize>> =
            (0..count).map(|c| (0..width).map(|x| source(c, 0, x)).collect()).collect();
        let (mut row, mut levels) = (vec![0; width as usize * count], Vec::new());
        for y in 0..height {
            for (c, plane) in self.planes.iter().enumerate() {
                // Bits that were never read are taken to be halfway.
                let unread = f32::from((1u16 << plane.missing.unwrap_or(0)) - 1) / 2.0;
                let scale = f32::from(plane.quantiser) / 8.0;
                let values = &plane.values[source(c, 1, y) * plane.pitch..][..plane.pitch];
                levels.clear();
                levels.extend(
                    values.iter().map(|&v| ((f32::from(v) + unread) * scale + 128.5) as u8),
                );
                for (pixel, &column) in row.chunks_exact_mut(count).zip(&columns[c]) {
                    pixel[c] = levels[column];
                }
            }
            match (count, frame.ycbcr) {
                (3, true) => row.as_chunks_mut().0.iter_mut().for_each(|p| *p = ycbcr_to_rgb(*p)),
                (4, true) => {
                    for pixel in row.as_chunks_mut().0 {
                        let [luma, cb, cr, k] = *pixel;
                        let [c, m, y] = ycbcr_to_rgb([luma, cb, cr]);
                        *pixel = [c, m, y, !k];
                    }
                }
                (4, false) => row.iter_mut().for_each(|value| *value = !*value),
                _ => {}
            }
            deliver(&row);
        }
    }
}

//! Decoding straight to the means of squares of 8, 4 or 2 pixels, which make `N` by `N` a block.
//!
//! Only a block's lowest frequencies are built. In a baseline file the others are skipped, several
//! at a step. The mean of a whole block is its DC coefficient; a progressive file has those first,
//! and is read no further, so it can be shrunk here only to an `N` of 1.
//!
//! An `N` of 8 is the full size. It is slow, and is for the one layout that the general decoder
//! refuses. Until a progressive file has ended, each block's place then holds its coefficients.

use std::io::Seek;

use super::entropy::{Stream, Table};
use super::markers::{self, Frame};
use super::transform::Transform;
use super::{MOST_SCANS, ycbcr_to_rgb};
use crate::input::Input;
use crate::limits::zeroed;
use crate::{Cause, Result};

/// A DC coefficient is eight times the mean, so steps of this size leave an error of 2 in 255 at
/// most. Coarser ones are worth reading on for the scans that refine them.
const FINE_ENOUGH: u32 = 32;

/// The means of one component, on the scale of DC coefficients.
struct Plane {
    values: Vec<i16>,
    pitch: usize,
    /// What `values` are still to be multiplied by.
    quantiser: u16,
    /// How many low bits are still to come. `None` before the first scan.
    missing: Option<u8>,
    /// A bit for each coefficient, in the order of coding, that a progressive scan has finished.
    finished: u64,
}

impl Plane {
    /// Row `y` as values from 0 to 255. Bits that were never read are taken to be halfway.
    fn levels(&self, y: usize, out: &mut Vec<u8>) {
        let unread = (1 << self.missing.unwrap_or(0)) - 1;
        let quantiser = i32::from(self.quantiser);
        out.clear();
        out.extend(self.values[y * self.pitch..][..self.pitch].iter().map(|&value| {
            let sixteenths = (2 * i32::from(value) + unread).wrapping_mul(quantiser);
            ((sixteenths.wrapping_add(8) >> 4) + 128).clamp(0, 255) as u8
        }));
    }

    /// Where the coefficients of the block at `at` are kept, in the order of coding.
    fn places(&self, at: usize) -> [usize; 64] {
        std::array::from_fn(|n| at + n / 8 * self.pitch + n % 8)
    }

    /// Turns the kept coefficients of every block into its pixels.
    fn transform<const N: usize>(&mut self, transform: &Transform<N>) {
        for row in (0..self.values.len()).step_by(8 * self.pitch) {
            for at in (row..row + self.pitch).step_by(8) {
                let coefficients = self.places(at).map(|place| self.values[place]);
                transform.apply(&coefficients, &mut self.values[at..], self.pitch);
            }
        }
    }

    fn is_done(&self) -> bool {
        self.missing.is_some_and(|n| n == 0 || u32::from(self.quantiser) << n <= FINE_ENOUGH)
    }
}

/// What the segments before a scan have defined.
#[derive(Default)]
struct Tables {
    /// DC tables, then AC tables.
    huffman: [[Option<Box<Table>>; 4]; 2],
    quantisers: [Option<[u16; 64]>; 4],
    restart_interval: usize,
}

fn invalid() -> Cause {
    Cause::damaged("a JPEG table or scan header is not valid")
}

impl Tables {
    fn define(&mut self, marker: u8, mut body: &[u8], progressive: bool) -> Result<()> {
        while let [id, rest @ ..] = body {
            let class = usize::from(id >> 4 & 1);
            let index = usize::from(id & 3);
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
                    let table = rest.get(..64 << class).ok_or_else(invalid)?;
                    self.quantisers[index] = Some(std::array::from_fn(|n| match class {
                        0 => table[n].into(),
                        _ => u16::from_be_bytes(table.as_chunks().0[n]),
                    }));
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
struct Block<'a, const N: usize> {
    component: usize,
    /// Its index in the plane in the row's first unit, and how that moves with a unit across and down.
    start: usize,
    steps: [usize; 2],
    /// Absent in a scan that refines, or that is of AC coefficients.
    dc: Option<&'a Table>,
    /// Absent in a progressive scan of DC coefficients.
    ac: Option<&'a Table>,
    transform: Transform<N>,
}

/// Gives rows of grey, RGB, or CMYK as stored, at one `cell`th of the size.
pub(super) fn decode(
    input: &mut Input,
    frame: &Frame,
    cell: u32,
    deliver: &mut dyn FnMut(&mut [u8]),
) -> Result<()> {
    let stream = &mut Stream::new(false);
    match cell {
        8 => Means::<1>::read(input, frame, stream)?.rows(deliver),
        4 => Means::<2>::read(input, frame, stream)?.rows(deliver),
        2 => Means::<4>::read(input, frame, stream)?.rows(deliver),
        _ => Means::<8>::read(input, frame, stream)?.rows(deliver),
    }
    Ok(())
}

/// Where the picture in a file with no end marker ends. Only decoding can tell whether all of it is
/// there: the last scan of a progressive file depends on every coefficient before it.
pub(super) fn find_end(input: &mut Input, frame: &Frame) -> Result<u64> {
    let mut stream = Stream::new(true);
    input.rewind()?;
    let is_whole = match (frame.arithmetic, frame.progressive) {
        (true, _) => Ok(false),
        (_, true) => Means::<8>::read(input, frame, &mut stream).map(|it| it.is_finished()),
        (_, false) => Means::<1>::read(input, frame, &mut stream).map(|_| true),
    };
    match is_whole {
        Ok(true) => stream.end(input),
        Ok(false) | Err(Cause::Damaged(_)) => Err(Cause::Truncated),
        Err(cause) => Err(cause),
    }
}

struct Means<'a, const N: usize> {
    frame: &'a Frame,
    /// Coding units across and down, in a scan of several components.
    units: [usize; 2],
    planes: Vec<Plane>,
}

impl<'a, const N: usize> Means<'a, N> {
    fn is_finished(&self) -> bool {
        self.planes.iter().all(|plane| plane.finished == u64::MAX)
    }

    fn read(input: &mut Input, frame: &'a Frame, stream: &mut Stream) -> Result<Self> {
        let units =
            [0, 1].map(|axis| frame.size[axis].div_ceil(8 * frame.most_sampled(axis)) as usize);
        let planes = frame.components.iter().map(|component| {
            let [pitch, rows] =
                [0, 1].map(|axis| N * units[axis] * component.sampling[axis] as usize);
            Ok(Plane {
                values: zeroed((pitch * rows) as u64)?,
                pitch,
                quantiser: 0,
                missing: None,
                finished: 0,
            })
        });
        let mut means = Self { frame, units, planes: planes.collect::<Result<_>>()? };
        let mut tables = Tables::default();
        let mut body = Vec::new();
        let keeps_coefficients = N == 8 && frame.progressive;
        let mut scans = 0;
        let is_done = |means: &Self| match keeps_coefficients {
            true => means.is_finished(),
            false => means.planes.iter().all(Plane::is_done),
        };
        while !is_done(&means) {
            let marker = stream.finish(input)?;
            markers::read_segment(input, marker, &mut body)?;
            match marker {
                markers::START_OF_SCAN if scans == MOST_SCANS => {
                    return Err(Cause::unsupported(format!("JPEG with over {MOST_SCANS} scans")));
                }
                markers::START_OF_SCAN => {
                    scans += 1;
                    means.scan(&body, &tables, stream, input)?;
                }
                markers::END_OF_IMAGE if means.planes.iter().all(|p| p.missing.is_some()) => break,
                markers::END_OF_IMAGE => {
                    return Err(Cause::damaged("a JPEG component has no scan"));
                }
                _ => tables.define(marker, &body, frame.progressive)?,
            }
        }
        if keeps_coefficients {
            for (plane, component) in means.planes.iter_mut().zip(&frame.components) {
                let quantisers = tables.quantisers[component.quantisation].ok_or_else(invalid)?;
                plane.transform(&Transform::<N>::new(&quantisers));
            }
        }
        Ok(means)
    }

    /// Out of line, so that its loop has the registers to itself.
    #[inline(never)]
    fn scan(
        &mut self,
        header: &[u8],
        tables: &Tables,
        stream: &mut Stream,
        input: &mut Input,
    ) -> Result<()> {
        let &[count @ 1..=4, ref members @ .., first, end, bits] = header else {
            return Err(invalid());
        };
        let progressive = self.frame.progressive;
        let is_band = progressive && first != 0;
        if is_band && N < 8 {
            return Ok(());
        }
        let (refines, shift) = if progressive { (bits >> 4 != 0, bits & 15) } else { (false, 0) };
        let mut units = self.units;
        let mut blocks = Vec::new();
        for &[id, selectors] in members.as_chunks().0.get(..count.into()).ok_or_else(invalid)? {
            let component = self.frame.components.iter().position(|c| c.id == id);
            let component = component.ok_or_else(invalid)?;
            let declared = &self.frame.components[component];
            let plane = &mut self.planes[component];
            if !is_band && plane.missing.replace(shift) != refines.then_some(shift + 1) {
                return Err(invalid());
            }
            if shift == 0 {
                plane.finished |= (first..=end.min(63)).fold(0, |bits, n| bits | 1 << n);
            }
            let quantisers = tables.quantisers[declared.quantisation].ok_or_else(invalid)?;
            if !refines {
                plane.quantiser = if N == 1 { quantisers[0] } else { 1 };
            }
            let table = |class: usize, index: u8| {
                tables.huffman[class][usize::from(index & 3)].as_deref().ok_or_else(invalid)
            };
            let dc = (!refines && !is_band).then(|| table(0, selectors >> 4)).transpose()?;
            let ac = (!progressive || is_band).then(|| table(1, selectors)).transpose()?;
            let mut sampling = declared.sampling.map(|n| n as usize);
            if count == 1 {
                (units, sampling) = (self.frame.extent(declared), [1, 1]);
            }
            let [across, down] = sampling;
            let pitch = plane.pitch;
            blocks.extend((0..across * down).map(|n| {
                let start = N * (n / across * pitch + n % across);
                let transform = Transform::<N>::new(&quantisers);
                Block { component, start, steps: [N * across, N * down * pitch], dc, ac, transform }
            }));
        }

        let interval = Some(tables.restart_interval).filter(|&n| n > 0).unwrap_or(usize::MAX);
        let mut last = [0i16; 4];
        let mut empty = 0;
        let mut left = interval;
        for _ in 0..units[1] {
            for x in 0..units[0] {
                if left == 0 {
                    stream.restart(input)?;
                    last = [0; 4];
                    empty = 0;
                    left = interval;
                }
                left -= 1;
                stream.unit(input, |bits| {
                    for block in &blocks {
                        let at = block.start + x * block.steps[0];
                        let plane = &mut self.planes[block.component];
                        if N == 8 && is_band {
                            let places = plane.places(at);
                            let mut known = places.map(|place| plane.values[place]);
                            let band = known.get_mut(first.into()..=end.into())?;
                            bits.band(block.ac?, band, shift, &mut empty)?;
                            (0..64).for_each(|n| plane.values[places[n]] = known[n]);
                            continue;
                        }
                        let Plane { values, pitch, .. } = plane;
                        let Some(dc) = block.dc else {
                            values[at] |= bits.bit() << shift;
                            continue;
                        };
                        let last = &mut last[block.component % 4];
                        *last = last.wrapping_add(bits.difference(dc)?);
                        let mut low = [0; 64];
                        low[0] = *last << shift;
                        if let Some(ac) = block.ac {
                            bits.ac(ac, &mut low[..Transform::<N>::NEEDS])?;
                        }
                        match N {
                            1 => values[at] = low[0],
                            8 if progressive => values[at] = low[0],
                            _ => block.transform.apply(&low, &mut values[at..], *pitch),
                        }
                    }
                    Some(())
                })?;
            }
            blocks.iter_mut().for_each(|block| block.start += block.steps[1]);
        }
        Ok(())
    }

    fn rows(&self, deliver: &mut dyn FnMut(&mut [u8])) {
        let frame = self.frame;
        let [width, height] = frame.size.map(|side| side.div_ceil(8 / N as u32) as usize);
        // Each step runs along one component's line, so that it is vectorised.
        let mut lines = vec![vec![0; width]; self.planes.len()];
        let mut row = vec![0; width * lines.len()];
        let mut levels = Vec::new();
        for y in 0..height {
            for ((plane, component), line) in
                self.planes.iter().zip(&frame.components).zip(&mut lines)
            {
                let [across, down] = [0, 1].map(|axis| {
                    [component.sampling[axis], frame.most_sampled(axis)].map(|n| n as usize)
                });
                plane.levels(y * down[0] / down[1], &mut levels);
                if across[0] == across[1] {
                    line.copy_from_slice(&levels[..width]);
                } else if 2 * across[0] == across[1] {
                    line[width - 1] = levels[(width - 1) / 2];
                    line.as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(&levels)
                        .for_each(|(out, &v)| *out = [v; 2]);
                } else {
                    (0..width).for_each(|x| line[x] = levels[x * across[0] / across[1]]);
                }
            }
            if let ([a, b, c, ..], true) = (&mut lines[..], frame.ycbcr) {
                for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
                    [*a, *b, *c] = ycbcr_to_rgb([*a, *b, *c]);
                }
            }
            match &lines[..] {
                [r, g, b] => {
                    for (((out, &r), &g), &b) in
                        row.as_chunks_mut().0.iter_mut().zip(r).zip(g).zip(b)
                    {
                        *out = [r, g, b];
                    }
                }
                [c, m, y, k] => {
                    for (x, out) in row.as_chunks_mut().0.iter_mut().enumerate() {
                        *out = [c[x], m[x], y[x], k[x]];
                    }
                }
                grey => row.copy_from_slice(&grey[0]),
            }
            deliver(&mut row);
        }
    }
}

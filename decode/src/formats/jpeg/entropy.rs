//! The Huffman-coded data of a scan, read no further than the wanted frequencies.

use std::io::{BufRead, Seek};

use super::markers::{END_OF_IMAGE, is_restart, marker_code, next_marker};
use crate::input::Input;
use crate::{Cause, Result};

/// How many bits index the tables.
const WINDOW: u32 = 12;
/// Added to [`Leap::advance`] by an end-of-block code.
const ENDS: u8 = 128;

/// What all the AC codes that start within one window come to, with the values that follow them.
#[derive(Clone, Copy)]
struct Leap {
    /// At most 27.
    bits: u8,
    /// The coefficients passed: under 64, or exactly 64 if the first code is longer than the window.
    advance: u8,
}

pub(super) struct Table {
    /// The length and symbol of the code that starts each window, or a length of 0.
    short: [(u8, u8); 1 << WINDOW],
    /// The other codes in rising order, as their first 16-bit pattern, length and symbol.
    long: Vec<(u32, u8, u8)>,
    /// The first 16-bit pattern that starts with no code.
    end: u32,
    leaps: [Leap; 1 << WINDOW],
}

/// The coefficients that an AC symbol passes, or `None` if it ends the block.
fn advance(symbol: u8) -> Option<u8> {
    (symbol & 15 != 0 || symbol == 0xf0).then_some((symbol >> 4) + 1)
}

impl Table {
    /// From the number of codes of each length and their symbols. Only `ac` tables get leaps.
    pub(super) fn new(counts: &[u8; 16], symbols: &[u8], ac: bool) -> Result<Box<Self>> {
        let mut table = Box::new(Self {
            short: [(0, 0); _],
            long: Vec::new(),
            end: 0,
            leaps: [Leap { bits: 0, advance: 64 }; _],
        });
        let lengths = (1..).zip(counts).flat_map(|(len, &n)| std::iter::repeat_n(len, n.into()));
        for (len, &symbol) in lengths.zip(symbols) {
            let start = table.end;
            table.end += 1 << (16 - len);
            if table.end > 1 << 16 {
                return Err(Cause::damaged("a Huffman table has too many codes"));
            }
            if u32::from(len) > WINDOW {
                table.long.push((start, len, symbol));
            } else {
                let [start, end] = [start, table.end].map(|at| at as usize >> (16 - WINDOW));
                table.short[start..end].fill((len, symbol));
            }
        }
        if ac {
            table.leaps = std::array::from_fn(|window| table.leap(window));
        }
        Ok(table)
    }

    fn leap(&self, window: usize) -> Leap {
        let (mut bits, mut passed) = (0, 0);
        loop {
            let (len, symbol) = self.short[(window << bits) % (1 << WINDOW)];
            if len == 0 || u32::from(bits + len) > WINDOW || passed >= 48 {
                return Leap { bits, advance: if bits == 0 { 64 } else { passed } };
            }
            bits += len + (symbol & 15);
            match advance(symbol) {
                Some(count) => passed += count,
                None => return Leap { bits, advance: passed + ENDS },
            }
        }
    }

    /// The length and symbol of the code at the top of `bits`.
    #[inline(always)]
    fn code(&self, bits: u64) -> Option<(u8, u8)> {
        let (mut len, mut symbol) = self.short[(bits >> (64 - WINDOW)) as usize];
        if len == 0 {
            (len, symbol) = self.long_code((bits >> 48) as u32)?;
        }
        Some((len, symbol))
    }

    #[cold]
    fn long_code(&self, pattern: u32) -> Option<(u8, u8)> {
        let index = self.long.partition_point(|&(start, ..)| start <= pattern).checked_sub(1)?;
        let (_, len, symbol) = self.long[index];
        (pattern < self.end).then_some((len, symbol))
    }
}

const CAPACITY: usize = 1 << 16;
/// More than a coding unit can take: 64 blocks of 64 codes and values of 31 bits together.
const LARGEST_UNIT: usize = 1 << 14;

/// A scan's bytes with their stuffing removed, so that reading bits needs no test for it.
pub(super) struct Stream {
    bytes: Box<[u8; CAPACITY + 8]>,
    len: usize,
    /// In bits.
    position: usize,
    /// The marker that follows `bytes`, once it has been met.
    marker: Option<u8>,
    /// The file ended where `marker` should be.
    unmarked: bool,
    /// Data that ends too early is an error.
    strict: bool,
}

impl Stream {
    pub(super) fn new(strict: bool) -> Self {
        Self { bytes: Box::new([0; _]), len: 0, position: 0, marker: None, unmarked: false, strict }
    }

    /// Reads one coding unit, which gives `None` if it meets a pattern that is no code. Where the
    /// data has ended too early, as some cameras end it, the units that are left stay grey.
    #[inline(always)]
    pub(super) fn unit(
        &mut self,
        input: &mut Input,
        read: impl FnOnce(&mut Bits) -> Option<()>,
    ) -> Result<()> {
        if self.marker.is_none() && self.len < self.position / 8 + LARGEST_UNIT {
            self.fill(input)?;
        }
        if self.position >= 8 * self.len {
            if !self.strict {
                return Ok(());
            }
            // A unit of a progressive scan may need no bits.
            self.check_position()?;
        }
        let mut bits = Bits { bytes: &self.bytes, position: self.position };
        let valid = read(&mut bits).is_some();
        self.position = bits.position;
        // The padding of the last byte, and whatever follows it, need be no code.
        if valid || !self.strict && self.position + 16 > 8 * self.len {
            return Ok(());
        }
        Err(Cause::damaged("the JPEG's coded data is not valid"))
    }

    fn check_position(&self) -> Result<()> {
        if self.strict && self.position > 8 * self.len { Err(Cause::Truncated) } else { Ok(()) }
    }

    /// After the last unit of the last scan: a place in the file that is past it, and before any marker.
    pub(super) fn end(&self, input: &mut Input) -> Result<u64> {
        self.check_position()?;
        // Zeros are valid codes, but a file that was given its length before its data is full of them.
        let last = self.position.saturating_sub(1) / 8;
        if self.bytes[last..self.len].starts_with(&[0, 0]) {
            return Err(Cause::Truncated);
        }
        let marker = if self.marker.is_some() && !self.unmarked { 2 } else { 0 };
        Ok(input.stream_position()? - marker)
    }

    fn fill(&mut self, input: &mut Input) -> Result<()> {
        let used = self.position / 8;
        self.bytes.copy_within(used..self.len, 0);
        (self.len, self.position) = (self.len - used, self.position % 8);
        while self.marker.is_none() && self.len < CAPACITY {
            let ahead = input.fill_buf()?;
            let ahead = &ahead[..ahead.len().min(CAPACITY - self.len)];
            if ahead.is_empty() {
                self.marker = Some(END_OF_IMAGE);
                self.unmarked = true;
                break;
            }
            let escape = memchr::memchr(0xff, ahead);
            let count = escape.map_or(ahead.len(), |at| at + 1);
            self.bytes[self.len..][..count].copy_from_slice(&ahead[..count]);
            self.len += count;
            input.consume(count);
            if escape.is_some() {
                self.marker = match marker_code(input) {
                    Ok(0) => None,
                    Ok(marker) => Some(marker),
                    // Half of a marker is the last thing in the file.
                    Err(Cause::Truncated) => {
                        self.unmarked = true;
                        Some(END_OF_IMAGE)
                    }
                    Err(cause) => return Err(cause),
                };
                self.len -= usize::from(self.marker.is_some());
            }
        }
        Ok(())
    }

    /// Drops what is left before the next marker, and gives that marker.
    fn next_marker(&mut self, input: &mut Input) -> Result<u8> {
        self.check_position()?;
        (self.len, self.position) = (0, 0);
        self.marker.take().map_or_else(|| next_marker(input), Ok)
    }

    pub(super) fn restart(&mut self, input: &mut Input) -> Result<()> {
        let found = is_restart(self.next_marker(input)?);
        found.then_some(()).ok_or_else(|| Cause::damaged("a JPEG restart marker is missing"))
    }

    /// Leaves the scan, read or not, and gives the marker of the next segment.
    pub(super) fn finish(&mut self, input: &mut Input) -> Result<u8> {
        loop {
            let marker = self.next_marker(input)?;
            if !is_restart(marker) {
                return Ok(marker);
            }
        }
    }
}

/// Reads past the end give stale bytes. [`Stream::unit`] notices afterwards.
pub(super) struct Bits<'a> {
    bytes: &'a [u8; CAPACITY + 8],
    position: usize,
}

impl Bits<'_> {
    /// The next 57 bits or more, from the top.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let at = self.position / 8 % CAPACITY;
        let word = self.bytes[at..].first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes));
        word << (self.position % 8)
    }

    #[inline(always)]
    pub(super) fn bit(&mut self) -> i16 {
        let bit = self.peek() >> 63;
        self.position += 1;
        bit as i16
    }

    /// By how much a block's DC coefficient differs from the last one.
    #[inline(always)]
    pub(super) fn difference(&mut self, table: &Table) -> Option<i16> {
        let bits = self.peek();
        let (len, size) = table.code(bits).filter(|&(_, size)| size < 16)?;
        Some(self.value(bits, len, size))
    }

    /// Passes a code of `len` bits at the top of `bits`, and the value of `size` bits after it.
    #[inline(always)]
    fn value(&mut self, bits: u64, len: u8, size: u8) -> i16 {
        self.position += usize::from(len + size);
        let bits = bits << len;
        let value = (bits >> 1 >> (63 - size)) as i32;
        // Values with a leading 0 are the negative ones.
        let negative = (!bits.cast_signed() >> 63) as i32;
        (value + (negative & (1 - (1 << size)))) as i16
    }

    /// Reads AC coefficients into all but the first place of `low`, and passes the rest.
    #[inline(always)]
    pub(super) fn ac(&mut self, table: &Table, low: &mut [i16]) -> Option<()> {
        let mut next = 1;
        while next < low.len() {
            let bits = self.peek();
            let (len, symbol) = table.code(bits)?;
            let value = self.value(bits, len, symbol & 15);
            let Some(count) = advance(symbol) else { return Some(()) };
            next += usize::from(count);
            if let Some(place) = low.get_mut(next - 1) {
                *place = value;
            }
        }
        // A full block has no end code.
        if low.len() == 64 { Some(()) } else { self.skip_ac(table, next as u32) }
    }

    /// Adds to a `band` of one block's AC coefficients what a progressive scan has for it. `empty`
    /// counts the coming blocks that get no new coefficient, but only more bits for those they have.
    pub(super) fn band(
        &mut self,
        table: &Table,
        band: &mut [i16],
        shift: u8,
        empty: &mut u32,
    ) -> Option<()> {
        let refine = |bits: &mut Self, known: &mut i16| {
            *known = known.wrapping_add(known.signum().wrapping_mul(bits.bit() << shift));
        };
        let mut rest = band.iter_mut();
        while *empty == 0 && rest.len() > 0 {
            let bits = self.peek();
            let (len, symbol) = table.code(bits)?;
            let value = self.value(bits, len, symbol & 15) << shift;
            let Some(mut zeros) = advance(symbol) else {
                *empty = (0..symbol >> 4).fold(1, |count, _| count << 1 | self.bit() as u32);
                break;
            };
            for coefficient in &mut rest {
                if *coefficient != 0 {
                    refine(self, coefficient);
                    continue;
                }
                zeros -= 1;
                if zeros == 0 {
                    *coefficient = value;
                    break;
                }
            }
        }
        rest.filter(|known| **known != 0).for_each(|known| refine(self, known));
        *empty = empty.saturating_sub(1);
        Some(())
    }

    /// Passes a block's coefficients from the `next` one on, several at a step.
    #[inline(always)]
    fn skip_ac(&mut self, table: &Table, mut next: u32) -> Option<()> {
        let mut ahead = self.peek();
        loop {
            // The table is indexed by what the last step left over, so that it does not wait for
            // this load. A step leaves 26 bits or more.
            let leap = table.leaps[(ahead >> (64 - WINDOW)) as usize];
            let bits = self.peek();
            let reached = next + u32::from(leap.advance);
            if reached < 64 {
                self.position += usize::from(leap.bits);
                (ahead, next) = (bits << leap.bits, reached);
                continue;
            }
            if (u32::from(ENDS)..u32::from(ENDS) + 64).contains(&reached) {
                self.position += usize::from(leap.bits);
                return Some(());
            }
            // A long code, or a full block, which has no end code: the leap could run past it.
            let (len, symbol) = table.code(bits)?;
            self.position += usize::from(len + (symbol & 15));
            ahead = bits << (len + (symbol & 15));
            next += advance(symbol).map_or(64, u32::from);
            if next >= 64 {
                return Some(());
            }
        }
    }
}

//! The file as the `tiff` crate is to see it.
//!
//! The crate (0.11) refuses palettes, scrambles RGB that has a spare channel and a predictor, ignores
//! `FillOrder`, needs a C library for zstd, and takes some tiles of LZW for truncated. But it reads
//! any number of grey channels well. So this reader calls every picture grey, and leaves the meaning
//! of the channels to us. A strip or tile that the crate cannot read from the file is prepared
//! here, and given in its place.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use crate::input::{Input, unzstd};
use crate::limits::zeroed;
use crate::{Cause, Result};

pub(super) const BLACK_IS_ZERO: u16 = 1;
pub(super) const RGB: u16 = 2;
pub(super) const PALETTE: u16 = 3;
pub(super) const CMYK: u16 = 5;
const UNCOMPRESSED: u16 = 1;
const LZW: u16 = 5;
const JPEG: u16 = 7;
const ZSTD: u16 = 50_000;

/// What strips or tiles are packed with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    /// Nothing, or something that is left to the crate.
    Other,
    Lzw,
    Zstd,
}

pub(super) struct Source<'a, 'b> {
    input: &'a mut Input<'b>,
    /// As the file has it.
    pub(super) photometric: u16,
    pub(super) packing: Packing,
    /// The bits of each stored byte are in reverse order.
    pub(super) reversed: bool,
    /// Bytes of the directory that read otherwise, and where they are.
    patches: Vec<(u64, u8)>,
    /// While there is one, it is all that is read.
    chunk: Option<Cursor<Vec<u8>>>,
}

impl<'a, 'b> Source<'a, 'b> {
    pub(super) fn new(input: &'a mut Input<'b>) -> Result<Self> {
        let head = input.range(0, 16)?;
        let big_endian = head[0] == b'M';
        let number = |bytes: &[u8]| {
            let shift_in = |n: u64, &byte: &u8| n << 8 | u64::from(byte);
            if big_endian {
                bytes.iter().fold(0, shift_in)
            } else {
                bytes.iter().rfold(0, shift_in)
            }
        };
        // BigTIFF has wider offsets and counts.
        let (word, count_len) = if number(&head[2..4]) == 43 { (8, 8) } else { (4, 2) };
        let directory = number(&head[word..2 * word]);
        let entry_len = 4 + 2 * word;
        let count = number(&input.range(directory, count_len)?).min(1 << 16);
        let entries = input.range(directory + count_len, count * entry_len as u64)?;
        // The value of a tag, and where its 16 bits are.
        let find = |tag: u64| {
            let index = entries.chunks_exact(entry_len).position(|it| number(&it[..2]) == tag)?;
            let entry = index * entry_len;
            let is_long = number(&entries[entry + 2..][..2]) == 4;
            let at = entry + 4 + word + if is_long && big_endian { 2 } else { 0 };
            Some((number(&entries[at..][..2]) as u16, directory + count_len + at as u64))
        };
        let mut patches = Vec::new();
        let mut patch = |at: u64, value: u16| {
            patches.extend((at..).zip(if big_endian {
                value.to_be_bytes()
            } else {
                value.to_le_bytes()
            }));
        };
        let (photometric, at) = find(262).unwrap_or((BLACK_IS_ZERO, 0));
        if matches!(photometric, RGB | PALETTE | CMYK) {
            patch(at, BLACK_IS_ZERO);
        }
        let (compression, at) = find(259).unwrap_or((UNCOMPRESSED, 0));
        let packing = match compression {
            LZW if find(322).is_some() => Packing::Lzw,
            ZSTD => Packing::Zstd,
            _ => Packing::Other,
        };
        if packing != Packing::Other {
            patch(at, UNCOMPRESSED);
        }
        let reversed = matches!(find(266), Some((2, _))) && compression != JPEG;
        input.rewind()?;
        Ok(Self { input, photometric, packing, reversed, patches, chunk: None })
    }

    pub(super) fn len(&self) -> u64 {
        self.input.len()
    }

    /// Whether strips and tiles must be [prepared](Self::prepare).
    pub(super) fn prepares(&self) -> bool {
        self.packing != Packing::Other || self.reversed
    }

    /// Makes the strip or tile at this range of the file the next thing read. It unpacks to `most`
    /// bytes at the most.
    pub(super) fn prepare(&mut self, [offset, len]: [u64; 2], most: u64) -> Result<()> {
        self.chunk = None;
        let mut bytes = self.input.range(offset, len)?.into_owned();
        if self.reversed {
            bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        self.chunk = Some(Cursor::new(match self.packing {
            Packing::Other => bytes,
            Packing::Lzw => unpack_lzw(&bytes, most)?,
            Packing::Zstd => {
                let mut unpacked = Vec::with_capacity(most as usize);
                let decoder = unzstd(&bytes[..], most)?;
                decoder.take(most).read_to_end(&mut unpacked).map_err(Cause::damaged)?;
                unpacked
            }
        }));
        Ok(())
    }
}

fn unpack_lzw(mut packed: &[u8], most: u64) -> Result<Vec<u8>> {
    let mut decoder = weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
    let mut unpacked = zeroed(most)?;
    let mut len = 0;
    while len < unpacked.len() {
        let step = decoder.decode_bytes(packed, &mut unpacked[len..]);
        packed = &packed[step.consumed_in..];
        len += step.consumed_out;
        match step.status {
            Ok(weezl::LzwStatus::Ok) => {}
            Err(error) if len < unpacked.len() => return Err(Cause::damaged(error)),
            _ => break,
        }
    }
    unpacked.truncate(len);
    Ok(unpacked)
}

impl Read for Source<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(chunk) = &mut self.chunk {
            return chunk.read(buffer);
        }
        if self.patches.is_empty() {
            return self.input.read(buffer);
        }
        let start = self.input.stream_position()?;
        let len = self.input.read(buffer)?;
        for &(at, byte) in &self.patches {
            if (start..start + len as u64).contains(&at) {
                buffer[(at - start) as usize] = byte;
            }
        }
        Ok(len)
    }
}

impl Seek for Source<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.input.seek(to)
    }
}

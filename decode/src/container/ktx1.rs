//! The header of a KTX 1 file, which names its format as OpenGL does.
//!
//! The ktx crate (0.3) cannot stand in for this. It only hands over those numbers, and panics on a
//! file that is cut short.

use std::io::{self, Read, Seek, SeekFrom};

use ash::vk::Format;

use super::texels::{Coding, Texels};
use super::unpack::IDENTITY;
use super::{Alpha, Compression, Container, Storage};
use crate::input::Input;
use crate::orient::Orientation;
use crate::pixel::Sample;
use crate::{Cause, ColorSpace, Limits, Result, Shape, mips};

/// Keys past this are not looked at.
const MOST_METADATA: u32 = 1 << 19;

pub(crate) fn header(input: &mut Input, limits: &Limits) -> Result<Container> {
    let swapped = input.array::<16>()?[12] == 4;
    let word = |input: &mut Input| {
        input.array().map(if swapped { u32::from_be_bytes } else { u32::from_le_bytes })
    };
    let mut fields = [0; 12];
    for field in &mut fields {
        *field = word(input)?;
    }
    let [kind, kind_len, channels, internal, _, width, height, depth, count, faces, levels, pairs] =
        fields;
    if !matches!(faces, 1 | 6) {
        return Err(Cause::damaged(format!("a KTX file cannot have {faces} faces")));
    }
    let unknown = || Cause::unsupported(format!("KTX in OpenGL format {internal:#x}"));
    let texels = if kind == 0 { compressed(internal) } else { plain(channels, kind) };
    let texels = texels.ok_or_else(unknown)?;
    let metadata = input.range(64, pairs.min(MOST_METADATA).into())?;
    let names = |direction: &[u8]| {
        let key = memchr::memmem::find(&metadata, b"KTXorientation\0").filter(|_| faces == 1);
        let value = key.and_then(|at| metadata[at..].split(|&byte| byte == 0).nth(1));
        value.is_some_and(|value| memchr::memmem::find(value, direction).is_some())
    };
    let mut container = Container {
        texels,
        space: if is_srgb(internal) { Some(ColorSpace::Srgb) } else { texels.implied_space() },
        shape: Shape::of(faces == 6, count > 0, depth > 0)?,
        extent: [width, height.max(1), depth.max(1)],
        layers: count.max(1).saturating_mul(faces),
        levels: levels.max(1),
        mirror_z: names(b"R=o") && depth > 1,
        orientation: Orientation {
            mirror_x: names(b"S=l"),
            mirror_y: names(b"T=u"),
            transpose: false,
        },
        swizzle: IDENTITY,
        alpha: Alpha::Straight,
        storage: Storage::Rows { ranges: Vec::new(), word: 1 },
    };
    container.check(limits)?;

    let mut ranges = Vec::new();
    let mut at = 64 + u64::from(pairs);
    for level in 0..container.levels {
        input.seek(SeekFrom::Start(at))?;
        // A lone cube gives the length of one face.
        let len = u64::from(word(input)?) * if container.shape == Shape::Cube { 6 } else { 1 };
        input.require(at + 4, len)?;
        let tight = container.level_bytes(level);
        let row = row_bytes(&container, level);
        // Rows should be padded to four bytes, but some writers pack them.
        if len != tight && len != tight / row * row.next_multiple_of(4) {
            return Err(Cause::damaged(format!(
                "mip level {level} is not of the size it should be"
            )));
        }
        ranges.push([at + 4, len]);
        at += 4 + len.next_multiple_of(4);
    }
    let word = if swapped { kind_len.clamp(1, 4) as usize } else { 1 };
    let is_tight =
        (0..).zip(&ranges).all(|(level, range)| range[1] == container.level_bytes(level));
    container.storage = match word {
        1 if is_tight => Storage::Levels { ranges, compression: Compression::None },
        _ => Storage::Rows { ranges, word },
    };
    Ok(container)
}

fn row_bytes(container: &Container, level: u32) -> u64 {
    container.texels.coding.bytes([mips::extent(container.extent, level)[0], 1, 1])
}

/// Reads a level without the padding of its rows, and in little-endian words.
pub(super) struct Rows<R> {
    from: R,
    /// With its padding.
    row: Vec<u8>,
    /// What is left to give of the row, which ends before the padding.
    left: std::ops::Range<usize>,
    /// The bytes of a word that is stored big-endian, or 1.
    word: usize,
}

impl<R> Rows<R> {
    /// `from` is at the start of a level that takes `len` bytes.
    pub(super) fn new(from: R, container: &Container, level: u32, len: u64, word: usize) -> Self {
        let row = row_bytes(container, level);
        let pitch = len / (container.level_bytes(level) / row);
        Self { from, row: vec![0; pitch as usize], left: row as usize..row as usize, word }
    }
}

impl<R: Read> Read for Rows<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.is_empty() {
            self.from.read_exact(&mut self.row)?;
            if self.word > 1 {
                self.row.chunks_exact_mut(self.word).for_each(<[u8]>::reverse);
            }
            self.left.start = 0;
        }
        let len = (&self.row[self.left.clone()]).read(buffer)?;
        self.left.start += len;
        Ok(len)
    }
}

fn is_srgb(internal: u32) -> bool {
    matches!(
        internal,
        0x8c40..=0x8c4f | 0x8e8d | 0x8fbd | 0x8fbe | 0x9275 | 0x9277 | 0x9279 | 0x93d0..=0x93dd
    )
}

fn compressed(internal: u32) -> Option<Texels> {
    Some(Texels::coded(match internal {
        0x83f0 | 0x8c4c => Coding::Bc1 { alpha: false },
        0x83f1 | 0x8c4d => Coding::Bc1 { alpha: true },
        0x83f2 | 0x8c4e => Coding::Bc2,
        0x83f3 | 0x8c4f => Coding::Bc3,
        0x8dbb | 0x8dbc => Coding::Bc4 { signed: internal == 0x8dbc },
        0x8dbd | 0x8dbe => Coding::Bc5 { signed: internal == 0x8dbe },
        0x8e8c | 0x8e8d => Coding::Bc7,
        0x8e8e | 0x8e8f => Coding::Bc6 { signed: internal == 0x8e8e },
        // The first is ETC1, of which ETC2 is a superset.
        0x8d64 | 0x9274 | 0x9275 => Coding::Etc2 { alpha_bits: 0 },
        0x9276 | 0x9277 => Coding::Etc2 { alpha_bits: 1 },
        0x9278 | 0x9279 => Coding::Etc2 { alpha_bits: 8 },
        0x9270 | 0x9271 => Coding::Eac { channels: 1, signed: internal == 0x9271 },
        0x9272 | 0x9273 => Coding::Eac { channels: 2, signed: internal == 0x9273 },
        // The sizes of ASTC blocks come in the same order as in Vulkan.
        0x93b0..=0x93bd | 0x93d0..=0x93dd => {
            let number = Format::ASTC_4X4_UNORM_BLOCK.as_raw() + 2 * (internal & 15) as i32;
            return Some(Texels::named(Format::from_raw(number))?.0);
        }
        _ => return None,
    }))
}

/// From OpenGL's format and type.
fn plain(channels: u32, kind: u32) -> Option<Texels> {
    const RGB: u32 = 0x1907;
    const RGBA: u32 = 0x1908;
    // Which of the stored channels gives red, green, blue and alpha.
    let (count, sources): (u8, _) = match channels {
        0x1903 => (1, [Some(0), None, None, None]),
        0x1906 => (1, [None, None, None, Some(0)]),
        0x1909 => (1, [Some(0), Some(0), Some(0), None]),
        0x190a => (2, [Some(0), Some(0), Some(0), Some(1)]),
        0x8227 => (2, [Some(0), Some(1), None, None]),
        RGB | 0x8c40 => (3, [Some(0), Some(1), Some(2), None]),
        0x80e0 => (3, [Some(2), Some(1), Some(0), None]),
        RGBA | 0x8c42 => (4, [Some(0), Some(1), Some(2), Some(3)]),
        0x80e1 => (4, [Some(2), Some(1), Some(0), Some(3)]),
        _ => return None,
    };
    let fields = |bits: u8, signed| {
        let masks = sources.map(|at| at.map_or(0, |at: u8| ((1 << bits) - 1) << (at * bits)));
        Some(Texels::coded(Coding::Fields { bytes: count * bits / 8, masks, signed }))
    };
    let floats = |sample| {
        let in_order = (0..count).all(|channel| sources[usize::from(channel)] == Some(channel));
        in_order.then(|| Texels::coded(Coding::Floats { sample, channels: count }))
    };
    let format = match (kind, channels) {
        (0x1400, _) => return fields(8, true),
        (0x1401, _) => return fields(8, false),
        (0x1402, _) => return fields(16, true),
        (0x1403, _) => return fields(16, false),
        (0x1406, _) => return floats(Sample::F32),
        (0x140b | 0x8d61, _) => return floats(Sample::F16),
        (0x8033, RGBA) => Format::R4G4B4A4_UNORM_PACK16,
        (0x8034, RGBA) => Format::R5G5B5A1_UNORM_PACK16,
        (0x8363, RGB) => Format::R5G6B5_UNORM_PACK16,
        (0x8368, RGBA) => Format::A2B10G10R10_UNORM_PACK32,
        (0x8c3b, RGB) => Format::B10G11R11_UFLOAT_PACK32,
        (0x8c3e, RGB) => Format::E5B9G9R9_UFLOAT_PACK32,
        _ => return None,
    };
    Some(Texels::named(format)?.0)
}

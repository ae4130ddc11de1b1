//! The segments of a JPEG file.

use std::io::{BufRead, Read, Seek};

use crate::input::Input;
use crate::orient::Orientation;
use crate::{Cause, Result};

pub(super) const HUFFMAN_TABLES: u8 = 0xc4;
pub(super) const END_OF_IMAGE: u8 = 0xd9;
pub(super) const START_OF_SCAN: u8 = 0xda;
pub(super) const QUANTISATION_TABLES: u8 = 0xdb;
pub(super) const RESTART_INTERVAL: u8 = 0xdd;

#[derive(Clone)]
pub(crate) struct Frame {
    pub(super) size: [u32; 2],
    pub(super) progressive: bool,
    pub(super) arithmetic: bool,
    /// One scan holds everything, so no decoder has to keep coefficients.
    pub(super) single_scan: bool,
    /// It is progressive and does not end with the end marker, so it may have to be read twice.
    pub(super) may_lack_end: bool,
    /// Frames of Motion JPEG leave out their Huffman tables, and mean the standard's examples.
    pub(super) has_tables: bool,
    /// libjpeg-turbo is in the build, and can decode this.
    #[cfg(feature = "turbojpeg")]
    pub(super) turbo: bool,
    /// The first three components are luma and chroma.
    pub(super) ycbcr: bool,
    /// One, three or four.
    pub(super) components: Vec<Component>,
    pub(super) file_len: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Component {
    pub(super) id: u8,
    /// Blocks in each coding unit, across and down: 1 to 4.
    pub(super) sampling: [u32; 2],
    pub(super) quantisation: usize,
}

impl Frame {
    fn parse(marker: u8, body: &[u8], file_len: u64) -> Result<Self> {
        let damaged = || Cause::damaged("the JPEG frame header is not valid");
        let &[bits, h1, h0, w1, w0, count, ref rest @ ..] = body else { return Err(damaged()) };
        if !matches!(marker, 0xc0..=0xc2 | 0xc9 | 0xca) {
            return Err(Cause::unsupported("lossless or hierarchical JPEG"));
        }
        if bits != 8 || !matches!(count, 1 | 3 | 4) {
            return Err(Cause::unsupported(format!("JPEG with {count} components of {bits} bits")));
        }
        let component = |&[id, sampling, table]: &[u8; 3]| {
            let sampling = [sampling >> 4, sampling & 15].map(u32::from);
            let valid = table < 4 && sampling.iter().all(|n| (1..=4).contains(n));
            // A lone component is never interleaved, so what it declares has no effect.
            let sampling = if count == 1 { [1, 1] } else { sampling };
            valid.then_some(Component { id, sampling, quantisation: table.into() })
        };
        let fields = rest.as_chunks().0.get(..count.into()).ok_or_else(damaged)?;
        Ok(Self {
            size: [[w1, w0], [h1, h0]].map(|side| u16::from_be_bytes(side).into()),
            progressive: marker & 3 == 2,
            arithmetic: marker > 0xc8,
            single_scan: false,
            may_lack_end: false,
            has_tables: false,
            #[cfg(feature = "turbojpeg")]
            turbo: false,
            ycbcr: false,
            components: fields.iter().map(component).collect::<Option<_>>().ok_or_else(damaged)?,
            file_len,
        })
    }

    pub(super) fn most_sampled(&self, axis: usize) -> u32 {
        self.components.iter().map(|component| component.sampling[axis]).fold(1, u32::max)
    }

    /// The blocks across and down that a component needs to cover the picture.
    pub(super) fn extent(&self, component: &Component) -> [usize; 2] {
        [0, 1].map(|axis| {
            (self.size[axis] * component.sampling[axis]).div_ceil(8 * self.most_sampled(axis))
                as usize
        })
    }

    pub(super) fn blocks(&self) -> u64 {
        self.components.iter().map(|c| self.extent(c).iter().product::<usize>() as u64).sum()
    }
}

/// Skips to the next marker that is not a restart, and reads its segment into `body`.
pub(super) fn next_segment(input: &mut Input, body: &mut Vec<u8>) -> Result<u8> {
    loop {
        let marker = next_marker(input)?;
        if !is_restart(marker) {
            return read_segment(input, marker, body).map(|()| marker);
        }
    }
}

pub(super) fn is_restart(marker: u8) -> bool {
    matches!(marker, 0xd0..=0xd7)
}

pub(super) fn next_marker(input: &mut Input) -> Result<u8> {
    loop {
        input.skip_until(0xff)?;
        match marker_code(input)? {
            0 | 1 | 0xd8 => {}
            marker => return Ok(marker),
        }
    }
}

/// What follows a byte of 0xff and any more that pad it. 0 means that the byte was data.
pub(super) fn marker_code(input: &mut Input) -> Result<u8> {
    loop {
        match input.array()? {
            [0xff] => {}
            [code] => return Ok(code),
        }
    }
}

pub(super) fn read_segment(input: &mut Input, marker: u8, body: &mut Vec<u8>) -> Result<()> {
    body.clear();
    if marker != END_OF_IMAGE {
        let len = u16::from_be_bytes(input.array()?).checked_sub(2);
        body.resize(len.ok_or_else(|| Cause::damaged("a JPEG segment has no length"))?.into(), 0);
        input.read_exact(body)?;
    }
    Ok(())
}

/// Whether the last thing in the file is an end marker.
pub(super) fn is_last(input: &mut Input) -> Result<bool> {
    Ok(*input.tail(2)? == [0xff, END_OF_IMAGE])
}

/// Whether the picture has its end marker. Phones append depth maps and films, so that may be far
/// from the end of the file. And they may leave it out, and what they append may hold any bytes.
pub(super) fn has_end(input: &mut Input) -> Result<bool> {
    if is_last(input)? {
        return Ok(true);
    }
    input.rewind()?;
    let mut body = Vec::new();
    while next_segment(input, &mut body)? != START_OF_SCAN {}
    loop {
        match next_segment(input, &mut body) {
            Ok(END_OF_IMAGE) => return Ok(true),
            // Tables, scans, application data and comments.
            Ok(HUFFMAN_TABLES | 0xcc | START_OF_SCAN..=RESTART_INTERVAL | 0xe0..=0xef | 0xfe) => {}
            Ok(_) | Err(Cause::Truncated | Cause::Damaged(_)) => return Ok(false),
            Err(cause) => return Err(cause),
        }
    }
}

/// Everything before the first scan: the frame, its orientation and its colour profile.
pub(super) fn read_header(input: &mut Input) -> Result<(Frame, Orientation, Option<Vec<u8>>)> {
    let mut frame = None;
    let mut orientation = None;
    let mut body = Vec::new();
    let mut has_tables = false;
    let mut jfif = false;
    let mut adobe = None;
    let mut profile = std::collections::BTreeMap::new();
    loop {
        match (next_segment(input, &mut body)?, body.as_slice()) {
            (marker @ (0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf), body) => {
                // Decoders would go by another frame than the one that was held to the limits.
                if frame.is_some() {
                    return Err(Cause::damaged("the JPEG has two frames"));
                }
                frame = Some(Frame::parse(marker, body, input.len())?);
            }
            (HUFFMAN_TABLES, _) => has_tables = true,
            (0xe0, body) => jfif |= body.starts_with(b"JFIF\0"),
            (0xe1, body) if body.starts_with(b"Exif\0\0") => {
                orientation.get_or_insert_with(|| Orientation::from_exif(body));
            }
            (0xe2, body) => {
                if let Some([number, _, piece @ ..]) = body.strip_prefix(b"ICC_PROFILE\0") {
                    profile.insert(*number, piece.to_vec());
                }
            }
            (0xee, body) if body.starts_with(b"Adobe") => adobe = body.get(11).copied(),
            (START_OF_SCAN | END_OF_IMAGE, _) => break,
            _ => {}
        }
    }
    let mut frame = frame.ok_or_else(|| Cause::damaged("the JPEG has no frame"))?;
    let ids: Vec<u8> = frame.components.iter().map(|component| component.id).collect();
    frame.single_scan = !frame.progressive && body.first() == Some(&(ids.len() as u8));
    frame.has_tables = has_tables;
    frame.ycbcr = match ids.len() {
        3 => jfif || adobe.map_or(ids != b"RGB", |transform| transform != 0),
        4 => adobe == Some(2),
        _ => false,
    };
    let profile = (!profile.is_empty()).then(|| profile.into_values().flatten().collect());
    Ok((frame, orientation.unwrap_or_default(), profile))
}

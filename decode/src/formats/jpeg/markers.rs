//! The segments of a JPEG file.

use std::io::{BufRead, Read};

use crate::input::Input;
use crate::orient::Orientation;
use crate::{Cause, Result};

pub(super) const END_OF_IMAGE: u8 = 0xd9;
pub(super) const START_OF_SCAN: u8 = 0xda;

#[derive(Clone)]
pub(crate) struct Frame {
    pub(super) size: [u32; 2],
    pub(super) progressive: bool,
    pub(super) components: Vec<u8>,
}

/// Skips to the next marker that is not a restart, and reads its segment into `body`.
pub(super) fn next_segment(input: &mut Input, body: &mut Vec<u8>) -> Result<u8> {
    let marker = loop {
        input.skip_until(0xff)?;
        let mut code = 0xff;
        while code == 0xff {
            [code] = input.array()?;
        }
        if !matches!(code, 0 | 1 | 0xd0..=0xd8) {
            break code;
        }
    };
    body.clear();
    if marker != END_OF_IMAGE {
        let len = u16::from_be_bytes(input.array()?).checked_sub(2);
        body.resize(len.ok_or_else(|| Cause::damaged("a JPEG segment has no length"))?.into(), 0);
        input.read_exact(body)?;
    }
    Ok(marker)
}

pub(super) fn read_header(input: &mut Input) -> Result<(Frame, Orientation)> {
    let (mut frame, mut orientation, mut body) = (None, None, Vec::new());
    loop {
        match (next_segment(input, &mut body)?, body.as_slice()) {
            (marker @ 0xc0..=0xc2, &[8, h1, h0, w1, w0, count @ (1 | 3 | 4), ..]) => {
                let size = [[w1, w0], [h1, h0]].map(|side| u16::from_be_bytes(side).into());
                frame = Some(Frame {
                    size,
                    progressive: marker == 0xc2,
                    components: vec![0; count.into()],
                });
            }
            (0xe1, exif) if exif.starts_with(b"Exif\0\0") => {
                orientation.get_or_insert_with(|| Orientation::from_exif(exif));
            }
            (START_OF_SCAN | END_OF_IMAGE, _) => break,
            _ => {}
        }
    }
    Ok((
        frame.ok_or_else(|| Cause::damaged("the JPEG has no frame"))?,
        orientation.unwrap_or_default(),
    ))
}

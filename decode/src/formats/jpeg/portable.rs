//! Decoding at any scale in pure Rust.

use jpeg_decoder::{ColorTransform, Decoder, Error};

use super::Frame;
use crate::input::Input;
use crate::pixel::Raster;
use crate::{Cause, Result};

/// Gives grey, RGB, or CMYK as amounts of ink. Large pictures start a thread for each component.
pub(super) fn decode(input: &mut Input, frame: &Frame, raster: Raster) -> Result<Vec<u8>> {
    let mut decoder = Decoder::new(input);
    decoder.set_color_transform(match (frame.components.len(), frame.ycbcr) {
        (1, _) => ColorTransform::Grayscale,
        (3, true) => ColorTransform::YCbCr,
        (3, false) => ColorTransform::RGB,
        (_, true) => ColorTransform::YCCK,
        (_, false) => ColorTransform::CMYK,
    });
    if raster.cell > 1 {
        let [width, height] = raster.cells().map(|side| side as u16);
        decoder.scale(width, height)?;
    }
    Ok(decoder.decode()?)
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => error.into(),
            Error::Unsupported(feature) => Self::unsupported(format!("JPEG with {feature:?}")),
            error => Self::damaged(error),
        }
    }
}

//! Full decoding in pure Rust.

use crate::input::Input;
use crate::pixel::Raster;
use crate::{Cause, Result};

/// Gives grey, RGB, or CMYK as amounts of ink.
pub(super) fn decode(input: &mut Input, raster: Raster) -> Result<Vec<u8>> {
    let mut decoder = jpeg_decoder::Decoder::new(input);
    if raster.cell > 1 {
        let [width, height] = raster.cells().map(|side| side as u16);
        decoder.scale(width, height).map_err(error)?;
    }
    decoder.decode().map_err(error)
}

fn error(error: jpeg_decoder::Error) -> Cause {
    match error {
        jpeg_decoder::Error::Io(error) => error.into(),
        jpeg_decoder::Error::Unsupported(feature) => {
            Cause::unsupported(format!("JPEG with {feature:?}"))
        }
        error => Cause::damaged(error),
    }
}

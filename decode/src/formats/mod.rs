//! The decoders, behind one header type. Each hands its rows to a [`Sink`].

mod jpeg;
mod png;

use std::io::Seek;

use crate::input::Input;
use crate::orient::Orientation;
use crate::pixel::{Layout, Sink, area};
use crate::reduce::Reducer;
use crate::{Cause, Kind, Limits, Result};

#[derive(Clone)]
pub(crate) struct Header {
    /// As stored, before `orientation` is applied.
    pub(crate) size: [u32; 2],
    /// Of the rows that the decoder delivers.
    pub(crate) layout: Layout,
    pub(crate) orientation: Orientation,
    pub(crate) codec: Codec,
}

#[derive(Clone)]
pub(crate) enum Codec {
    Jpeg(jpeg::Frame),
    Png { interlaced: bool },
}

impl Header {
    pub(crate) fn read(kind: Kind, input: &mut Input, limits: &Limits) -> Result<Self> {
        input.rewind()?;
        let header = match kind {
            Kind::Jpeg => jpeg::header(input)?,
            Kind::Png => png::header(input, limits)?,
            _ => return Err(Cause::unsupported(kind)),
        };
        limits.check_extent([header.size[0], header.size[1], 1], 1)?;
        limits.check_bytes(header.decoded_bytes())?;
        Ok(header)
    }

    pub(crate) fn upright_size(&self) -> [u32; 2] {
        self.orientation.size(self.size)
    }

    fn decoded_bytes(&self) -> u64 {
        area(self.size) * self.layout.bytes() as u64
    }

    /// What [`decode`](Self::decode) and the reducer behind it hold at most.
    pub(crate) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        // Read buffers, tables, metadata and a few rows.
        let fixed = (1 << 20) + 16 * u64::from(self.size[0]) * self.layout.bytes() as u64;
        let decoder = match &self.codec {
            Codec::Jpeg(frame) => frame.working_memory(wanted),
            Codec::Png { interlaced: true } => self.decoded_bytes(),
            Codec::Png { interlaced: false } => 0,
        };
        fixed + decoder + Reducer::memory(self.size)
    }

    /// Delivers the picture as stored, at no less than the `wanted` size.
    pub(crate) fn decode(
        &self,
        input: &mut Input,
        wanted: [u32; 2],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        input.rewind()?;
        match &self.codec {
            Codec::Jpeg(frame) => jpeg::decode(input, frame, wanted, sink),
            Codec::Png { .. } => png::decode(input, sink),
        }
    }
}

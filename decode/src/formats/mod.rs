//! The decoders, behind one header type. Each hands its rows to a [`Sink`].

mod exr;
mod jpeg;
mod png;
mod simple;
mod tiff;

use std::io::Seek;

use crate::container::{self, Container};
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::Orientation;
use crate::pixel::{Layout, Sink, area};
use crate::reduce::Reducer;
use crate::{Kind, Limits, Result, TextureOptions};

#[derive(Clone)]
pub(crate) struct Header {
    /// As stored, before `orientation` is applied.
    pub(crate) size: [u32; 2],
    /// Of the rows that the decoder delivers.
    pub(crate) layout: Layout,
    pub(crate) orientation: Orientation,
    /// The ICC profile, if there is one.
    pub(crate) profile: Option<Vec<u8>>,
    pub(crate) codec: Codec,
}

#[derive(Clone)]
pub(crate) enum Codec {
    Jpeg(jpeg::Frame),
    Png { interlaced: bool },
    Tiff { working: u64 },
    Exr { working: u64 },
    Simple(Kind),
    Container(Container),
}

impl From<Container> for Header {
    fn from(container: Container) -> Self {
        Self {
            size: [container.extent[0], container.extent[1]],
            layout: container.layout(),
            orientation: container.orientation,
            profile: None,
            codec: Codec::Container(container),
        }
    }
}

impl Header {
    pub(crate) fn read(kind: Kind, input: &mut Input, limits: &Limits) -> Result<Self> {
        input.rewind()?;
        let header = match kind {
            Kind::Jpeg => jpeg::header(input, limits)?,
            Kind::Png => png::header(input, limits)?,
            Kind::Tiff => tiff::header(input, limits)?,
            Kind::Exr => exr::header(input, limits)?,
            Kind::Dds => container::dds::header(input, limits)?.into(),
            Kind::Ktx2 => container::ktx2::header(input, limits)?.into(),
            Kind::Basis => container::basis::header(input, limits)?.into(),
            Kind::Tga | Kind::Bmp | Kind::Gif | Kind::WebP | Kind::Qoi | Kind::Hdr => {
                simple::header(kind, input, limits)?
            }
        };
        limits.check_extent([header.size[0], header.size[1], 1], 1)?;
        limits.check_bytes(header.decoded_bytes())?;
        Ok(header)
    }

    /// Without what the `options` say to ignore.
    pub(crate) fn under(mut self, options: TextureOptions) -> Self {
        if options.ignore_metadata {
            self.orientation = Orientation::default();
        }
        self
    }

    pub(crate) fn upright_size(&self) -> [u32; 2] {
        self.orientation.size(self.size)
    }

    fn decoded_bytes(&self) -> u64 {
        area(self.size) * self.layout.bytes() as u64
    }

    /// Read buffers, tables, metadata, a few rows and the reducer.
    pub(crate) fn streaming_memory(&self) -> u64 {
        let rows = 16 * u64::from(self.size[0]) * self.layout.bytes() as u64;
        (1 << 20) + rows + Reducer::memory(self.size)
    }

    /// What [`decode`](Self::decode) and the reducer behind it hold at most.
    pub(crate) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        let decoder = match &self.codec {
            Codec::Jpeg(frame) => frame.working_memory(wanted),
            Codec::Png { interlaced: true } => self.decoded_bytes(),
            Codec::Png { interlaced: false } => 0,
            Codec::Tiff { working } | Codec::Exr { working } => *working,
            Codec::Simple(kind) => simple::working_memory(*kind, self.decoded_bytes()),
            Codec::Container(container) => container.working_memory(container.level_for(wanted)),
        };
        self.streaming_memory() + decoder
    }

    /// Delivers the picture as stored, at no less than the `wanted` size.
    pub(crate) fn decode(
        &self,
        input: &mut Input,
        wanted: [u32; 2],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        // Other crates abort the process when they are refused memory, so a large need is tried
        // here first. The pages are never touched.
        let working = self.working_memory(wanted);
        if working > 64 << 20 {
            std::hint::black_box(zeroed::<u8>(working)?);
        }
        input.rewind()?;
        let profile = self.profile.as_deref();
        match &self.codec {
            Codec::Jpeg(frame) => jpeg::decode(input, frame, profile, wanted, sink),
            Codec::Png { .. } => png::decode(input, sink),
            Codec::Tiff { .. } => tiff::decode(input, profile, sink),
            Codec::Exr { .. } => exr::decode(input, sink),
            Codec::Simple(kind) => simple::decode(*kind, input, sink),
            Codec::Container(container) => container.show(input, wanted, sink),
        }
    }
}

//! The decoders, behind one header type. Each hands its rows to a [`Sink`].

#[cfg(feature = "avif")]
mod avif;
mod exr;
mod jpeg;
#[cfg(feature = "jxl")]
mod jxl;
mod png;
mod psd;
mod simple;
#[cfg(feature = "svg")]
mod svg;
mod tga;
mod tiff;

use std::io::Seek;

use crate::color::{self, ColorTags, Profile};
use crate::container::{self, Container};
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::Orientation;
use crate::pixel::{Layout, Sample, Sink, area};
use crate::reduce::Reducer;
use crate::{ColorSpace, Kind, Limits, Result, TextureOptions};

#[derive(Clone)]
pub(crate) struct Header {
    /// As stored, before `orientation` is applied.
    pub(crate) size: [u32; 2],
    /// Of the rows that the decoder delivers. It may add an alpha of 1.
    pub(crate) layout: Layout,
    pub(crate) orientation: Orientation,
    pub(crate) color: ColorTags,
    /// Its thumbnails in version 1 of the disk cache have other pixels than the decoder gives.
    pub(crate) misread_in_version_1: bool,
    pub(crate) codec: Codec,
}

#[derive(Clone)]
pub(crate) enum Codec {
    Jpeg(jpeg::Frame),
    Png {
        interlaced: bool,
    },
    Tiff {
        working: u64,
    },
    Exr {
        working: u64,
    },
    Psd(psd::Merged),
    Tga(tga::Alpha),
    Simple(Kind),
    Container(Container),
    #[cfg(feature = "avif")]
    Avif {
        working: u64,
    },
    #[cfg(feature = "jxl")]
    Jxl {
        working: u64,
    },
    #[cfg(feature = "svg")]
    Svg(svg::Drawing),
}

impl From<Container> for Header {
    fn from(container: Container) -> Self {
        let [width, height, _] = container.extent;
        Self {
            orientation: container.orientation,
            misread_in_version_1: container.was_misread_in_version_1(),
            ..Self::new([width, height], container.layout(), Codec::Container(container))
        }
    }
}

impl Header {
    /// Of an upright picture in sRGB.
    fn new(size: [u32; 2], layout: Layout, codec: Codec) -> Self {
        Self {
            size,
            layout,
            orientation: Orientation::default(),
            color: ColorTags::default(),
            misread_in_version_1: false,
            codec,
        }
    }

    pub(crate) fn read(kind: Kind, input: &mut Input, limits: &Limits) -> Result<Self> {
        input.rewind()?;
        let header = match kind {
            Kind::Jpeg => jpeg::header(input, limits)?,
            Kind::Png => png::header(input, limits)?,
            Kind::Tiff => tiff::header(input, limits)?,
            Kind::Exr => exr::header(input, limits)?,
            Kind::Psd => psd::header(input, limits)?,
            Kind::Ktx => container::ktx1::header(input, limits)?.into(),
            Kind::Dds => container::dds::header(input, limits)?.into(),
            Kind::Ktx2 => container::ktx2::header(input, limits)?.into(),
            Kind::Basis => container::basis::header(input, limits)?.into(),
            Kind::Tga => tga::header(input, limits)?,
            Kind::Bmp | Kind::Gif | Kind::WebP | Kind::Qoi | Kind::Hdr => {
                simple::header(kind, input, limits)?
            }
            #[cfg(feature = "avif")]
            Kind::Avif => avif::header(input, limits)?,
            #[cfg(feature = "jxl")]
            Kind::Jxl => jxl::header(input, limits)?,
            #[cfg(feature = "svg")]
            Kind::Svg => svg::header(input, limits)?,
            #[allow(unreachable_patterns, reason = "it is for builds that lack a feature")]
            Kind::Avif | Kind::Jxl | Kind::Svg => return Err(kind.no_decoder()),
        };
        limits.check_extent([header.size[0], header.size[1], 1], 1)?;
        limits.check_bytes(header.decoded_bytes())?;
        Ok(header)
    }

    /// Without what the `options` say to ignore.
    pub(crate) fn under(mut self, options: TextureOptions) -> Self {
        if options.ignore_metadata {
            self.orientation = Orientation::default();
            self.color = ColorTags::default();
            if let Codec::Container(container) = &mut self.codec {
                container.ignore_metadata();
            }
        }
        self
    }

    /// What its pixels are to be converted from, if they are to be.
    pub(crate) fn profile(&self, space: ColorSpace) -> Option<Profile> {
        (space == ColorSpace::Srgb).then(|| self.color.profile(self.layout))?
    }

    /// The narrowest type that holds its pixels once they are converted.
    pub(crate) fn sample(&self, space: ColorSpace) -> Sample {
        let is_hdr = space == ColorSpace::Srgb && self.color.is_hdr();
        if is_hdr { Sample::F16 } else { self.layout.sample }
    }

    /// Those of the file, but four for a container of more than one.
    pub(crate) fn channels(&self) -> usize {
        match &self.codec {
            Codec::Container(container) if container.is_red_alone() => 1,
            _ => self.layout.channels,
        }
    }

    pub(crate) fn is_tga(&self) -> bool {
        matches!(self.codec, Codec::Tga(_))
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
        let conversion = if self.color == ColorTags::default() { 0 } else { color::MEMORY };
        (1 << 20) + rows + conversion + Reducer::memory(self.size)
    }

    /// What [`decode`](Self::decode) and the reducer behind it hold at most.
    pub(crate) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        let decoder = match &self.codec {
            Codec::Jpeg(frame) => frame.working_memory(wanted),
            Codec::Png { interlaced: true } => self.decoded_bytes(),
            Codec::Png { interlaced: false } => 0,
            Codec::Tiff { working } | Codec::Exr { working } => *working,
            Codec::Psd(merged) => merged.working_memory(self.size),
            #[cfg(feature = "avif")]
            Codec::Avif { working } => *working,
            #[cfg(feature = "jxl")]
            Codec::Jxl { working } => *working,
            #[cfg(feature = "svg")]
            Codec::Svg(drawing) => drawing.working_memory(wanted),
            Codec::Tga(_) => simple::working_memory(Kind::Tga, self.decoded_bytes()),
            Codec::Simple(kind) => simple::working_memory(*kind, self.decoded_bytes()),
            Codec::Container(container) => container.working_memory(container.level_for(wanted)),
        };
        self.streaming_memory() + decoder
    }

    /// Delivers the picture as it lies, at no less than the `wanted` size, and converted from
    /// `profile` if there is one.
    pub(crate) fn decode(
        &self,
        input: &mut Input,
        wanted: [u32; 2],
        space: ColorSpace,
        profile: Option<Profile>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        // Other crates abort the process when they are refused memory, so a large need is tried
        // here first. The pages are never touched.
        let working = self.working_memory(wanted);
        if working > 64 << 20 {
            std::hint::black_box(zeroed::<u8>(working)?);
        }
        input.rewind()?;
        let mut converter;
        let sink = match profile.and_then(|profile| profile.conversion(self.layout.sample)) {
            Some(conversion) => {
                converter = conversion.before(sink);
                &mut converter as &mut dyn Sink
            }
            None => sink,
        };
        let icc = self.color.icc.as_deref();
        match &self.codec {
            Codec::Jpeg(frame) => jpeg::decode(input, frame, icc, wanted, sink),
            Codec::Png { .. } => png::decode(input, sink),
            Codec::Tiff { .. } => tiff::decode(input, icc, sink),
            Codec::Exr { .. } => exr::decode(input, sink),
            Codec::Psd(merged) => merged.decode(input, self, sink),
            Codec::Tga(alpha) => tga::decode(input, *alpha, space, sink),
            Codec::Simple(kind) => {
                let (raster, pixels) = simple::decode(*kind, input)?;
                sink.picture(raster, &pixels)
            }
            Codec::Container(container) => container.show(input, wanted, sink),
            #[cfg(feature = "avif")]
            Codec::Avif { .. } => avif::decode(input, sink),
            #[cfg(feature = "jxl")]
            Codec::Jxl { working } => jxl::decode(input, *working, sink),
            #[cfg(feature = "svg")]
            Codec::Svg(drawing) => drawing.decode(input, wanted, sink),
        }
    }
}

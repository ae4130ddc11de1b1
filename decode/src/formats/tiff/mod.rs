//! The first picture of a TIFF file, a strip or a row of tiles at a time.

mod channels;
mod source;

use tiff::TiffError;
use tiff::decoder::{ChunkType, Decoder};
use tiff::tags::Tag;

use super::{Codec, Header};
use crate::color::ColorTags;
use crate::inks::Inks;
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::Orientation;
use crate::pixel::{Raster, Sink};
use crate::{Cause, Limits, Result};
use channels::Channels;
use source::{Packing, Source};

struct Picture<'a, 'b> {
    decoder: Decoder<Source<'a, 'b>>,
    size: [u32; 2],
    channels: Channels,
    planes: usize,
    /// The offset and length of each strip or tile. All lie inside the file.
    ranges: Vec<[u64; 2]>,
}

impl<'a, 'b> Picture<'a, 'b> {
    fn open(input: &'a mut Input<'b>) -> Result<Self> {
        let source = Source::new(input)?;
        let len = source.len();
        let photometric = source.photometric;
        let mut most = tiff::decoder::Limits::default();
        most.intermediate_buffer_size = most.intermediate_buffer_size.max(len as usize);
        let mut decoder = Decoder::new(source)?.with_limits(most);
        let size: [u32; 2] = decoder.dimensions()?.into();
        let channels = Channels::read(&mut decoder, photometric)?;
        let is_planar = decoder.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2);
        let planes = if is_planar { channels.samples } else { 1 };
        let [offsets, counts] = match decoder.get_chunk_type() {
            ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
            ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
        };
        let offsets = decoder.get_tag_u64_vec(offsets)?.into_iter();
        let ranges: Vec<[u64; 2]> =
            offsets.zip(decoder.get_tag_u64_vec(counts)?).map(Into::into).collect();
        if ranges.iter().any(|[offset, count]| offset.saturating_add(*count) > len) {
            return Err(Cause::Truncated);
        }
        Ok(Self { decoder, size, channels, planes, ranges })
    }

    /// The bytes of a row of `width` pixels with all their samples.
    fn pitch(&self, width: u32) -> usize {
        (width as usize * self.channels.samples * self.channels.bits).div_ceil(8)
    }

    /// The size of a strip or tile. A strip may claim more rows than the picture has.
    fn chunk(&self) -> [u32; 2] {
        let (width, height) = self.decoder.chunk_dimensions();
        match self.decoder.get_chunk_type() {
            ChunkType::Strip => [width, height.min(self.size[1])],
            ChunkType::Tile => [width, height],
        }
    }

    /// Reads the strip or the row of tiles with this index into `band`, with samples interleaved.
    fn read_band(&mut self, index: u32, band: &mut [u8], scratch: &mut [u8]) -> Result<()> {
        let [width, height] = self.size;
        let chunk = self.chunk();
        let across = width.div_ceil(chunk[0]);
        let down = height.div_ceil(chunk[1]);
        let pitch = self.pitch(width);
        let sample = self.channels.bits / 8;
        for (plane, column) in (0..self.planes).flat_map(|p| (0..across).map(move |c| (p, c))) {
            let number = (plane as u32 * down + index) * across + column;
            let source = self.decoder.inner();
            if source.prepares() {
                source.prepare(self.ranges[number as usize], scratch.len() as u64)?;
            }
            self.decoder.read_chunk_bytes(number, scratch)?;
            let len = self.pitch(chunk[0].min(width - column * chunk[0])) / self.planes;
            let left = self.pitch(column * chunk[0]);
            for (out, row) in band.chunks_exact_mut(pitch).zip(scratch.chunks_exact(len)) {
                if self.planes == 1 {
                    out[left..][..len].copy_from_slice(row);
                    continue;
                }
                let outs = out[left + plane * sample..].chunks_mut(self.planes * sample);
                for (out, value) in outs.zip(row.chunks_exact(sample)) {
                    out[..sample].copy_from_slice(value);
                }
            }
        }
        Ok(())
    }
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let mut picture = Picture::open(input)?;
    let chunk = picture.chunk();
    limits.check_extent([picture.size[0], picture.size[1], 1], 1)?;
    limits.check_extent([chunk[0], chunk[1], 1], 1)?;
    let band = picture.pitch(picture.size[0].max(chunk[0])) as u64 * u64::from(chunk[1]);
    limits.check_bytes(band)?;
    let Picture { decoder, size, channels, ranges, .. } = &mut picture;
    let tag = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten();
    let profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
    let source = decoder.inner();
    // Tag values take 32 bytes each.
    let tags = 64 * (profile.as_ref().map_or(0, Vec::len) + 2 * ranges.len()) as u64;
    let inks = if channels.is_inked() { Inks::MEMORY } else { 0 };
    let packed = ranges.iter().map(|range| range[1]).filter(|_| source.prepares()).max();
    let window = if source.packing == Packing::Zstd { 3 * band + (8 << 20) } else { 0 };
    // The band, a chunk, and that chunk inside its decompressor.
    let working = 3 * band + packed.unwrap_or(0) + window + tags + inks + (1 << 20);
    Ok(Header {
        orientation: Orientation::from_tag(tag.unwrap_or(1)),
        color: ColorTags::icc(profile),
        misread_in_version_1: source.reversed || channels.has_spare(),
        ..Header::new(*size, channels.layout, Codec::Tiff { working })
    })
}

pub(super) fn decode(input: &mut Input, profile: Option<&[u8]>, sink: &mut dyn Sink) -> Result<()> {
    let mut picture = Picture::open(input)?;
    picture.channels.premultiplied &= sink.wants_straight_alpha();
    let [width, height] = picture.size;
    let layout = picture.channels.layout;
    let chunk = picture.chunk();
    let pitch = picture.pitch(width);
    let mut band = zeroed(pitch as u64 * u64::from(chunk[1]))?;
    let mut scratch = zeroed(picture.pitch(chunk[0]) as u64 * u64::from(chunk[1]))?;
    let mut out = vec![0; width as usize * layout.bytes()];
    let inks = Inks::new(profile.filter(|_| picture.channels.is_inked()));
    sink.begin(Raster::whole(picture.size, layout))?;
    for index in 0..height.div_ceil(chunk[1]) {
        let band = &mut band[..pitch * chunk[1].min(height - index * chunk[1]) as usize];
        picture.read_band(index, band, &mut scratch)?;
        for row in band.chunks_exact_mut(pitch) {
            picture.channels.convert(row, &inks, &mut out);
            sink.row(&out);
        }
    }
    Ok(())
}

impl From<TiffError> for Cause {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(what) => Self::unsupported(format!("TIFF: {what}")),
            error => Self::damaged(error),
        }
    }
}

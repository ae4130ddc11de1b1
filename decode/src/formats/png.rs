//! PNG, row by row.

use super::{Codec, Header};
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::Orientation;
use crate::pixel::{Layout, Raster, Sample, Sink, area};
use crate::{Cause, Limits, Result};

type Reader<'a, 'b> = png::Reader<&'a mut Input<'b>>;

fn decoder<'a, 'b>(input: &'a mut Input<'b>) -> png::Decoder<&'a mut Input<'b>> {
    let mut decoder = png::Decoder::new(input);
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder
}

fn raster(reader: &Reader) -> Raster {
    let (color, depth) = reader.output_color_type();
    let sample = if depth == png::BitDepth::Sixteen { Sample::U16 } else { Sample::U8 };
    Raster::whole(reader.info().size().into(), Layout::new(sample, color.samples()))
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let mut decoder = decoder(input);
    let (width, height) = decoder.read_header_info().map_err(error)?.size();
    limits.check_extent([width, height, 1], 1)?;
    let reader = decoder.read_info().map_err(error)?;
    let Raster { size, layout, .. } = raster(&reader);
    let codec = Codec::Png { interlaced: reader.info().interlaced };
    let profile = reader.info().icc_profile.as_deref().map(<[u8]>::to_vec);
    let orientation = match reader.info().exif_metadata.as_deref() {
        Some(exif) => Orientation::from_exif(exif),
        None => trailing_orientation(input)?,
    };
    Ok(Header { size, layout, orientation, profile, codec })
}

/// Some writers put `eXIf` after the pixels. Walking there would read the whole file, so the chunk
/// is looked for near the end, by its name and the signature of its content.
fn trailing_orientation(input: &mut Input) -> Result<Orientation> {
    let tail = input.tail(68 << 10)?;
    let exif = memchr::memmem::find_iter(&tail, b"eXIf").map(|at| &tail[at + 4..]).find(|exif| {
        [b"II*\0", b"MM\0*", b"Exif"].iter().any(|signature| exif.starts_with(*signature))
    });
    Ok(exif.map(Orientation::from_exif).unwrap_or_default())
}

pub(super) fn decode(input: &mut Input, sink: &mut dyn Sink) -> Result<()> {
    let mut reader = decoder(input).read_info().map_err(error)?;
    let raster = raster(&reader);
    let to_native = |bytes: &mut [u8]| {
        if raster.layout.sample == Sample::U16 {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|v| *v = u16::from_be_bytes(*v).to_ne_bytes());
        }
    };
    if reader.info().interlaced {
        let mut pixels = zeroed(area(raster.size) * raster.layout.bytes() as u64)?;
        reader.next_frame(&mut pixels).map_err(error)?;
        to_native(&mut pixels);
        return sink.picture(raster, &pixels);
    }
    sink.begin(raster)?;
    let mut row = vec![0; raster.size[0] as usize * raster.layout.bytes()];
    while reader.read_row(&mut row).map_err(error)?.is_some() {
        to_native(&mut row);
        sink.row(&row);
    }
    Ok(())
}

fn error(error: png::DecodingError) -> Cause {
    match error {
        png::DecodingError::IoError(error) => error.into(),
        png::DecodingError::LimitsExceeded => Cause::unsupported("PNG metadata of over 64 MiB"),
        error => Cause::damaged(error),
    }
}

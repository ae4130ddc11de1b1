//! PNG, row by row.

use super::{Codec, Header};
use crate::color::{Cicp, ColorTags};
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
    let color = color_tags(reader.info());
    let orientation = match reader.info().exif_metadata.as_deref() {
        Some(exif) => Orientation::from_exif(exif),
        None => trailing_orientation(input)?,
    };
    Ok(Header { orientation, color, ..Header::new(size, layout, codec) })
}

fn color_tags(info: &png::Info) -> ColorTags {
    const SRGB: [[f32; 2]; 4] = [[0.3127, 0.329], [0.64, 0.33], [0.3, 0.6], [0.15, 0.06]];
    let cicp = info.coding_independent_code_points.map(|it| Cicp {
        primaries: it.color_primaries,
        transfer: it.transfer_function,
        full_range: it.is_video_full_range_image,
    });
    let mut tags =
        ColorTags { cicp, ..ColorTags::icc(info.icc_profile.as_deref().map(<[u8]>::to_vec)) };
    if info.srgb.is_none() {
        // A power of 2.2 is how these chunks spell sRGB, and most writers mean no more by it.
        let gamma = info.gama_chunk.map(|it| 1.0 / it.into_value());
        tags.gamma = gamma.filter(|it| (0.1..10.0).contains(it) && (it - 2.2).abs() > 0.05);
        let points = info.chrm_chunk.map(|it| [it.white, it.red, it.green, it.blue]);
        let points = points.map(|it| it.map(|(x, y)| [x.into_value(), y.into_value()]));
        tags.chromaticities = points.filter(|points| {
            points
                .as_flattened()
                .iter()
                .zip(SRGB.as_flattened())
                .any(|(a, b)| (a - b).abs() > 0.002)
        });
    }
    tags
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
    let pitch = raster.size[0] as usize * raster.layout.bytes();
    let mut missing = area(raster.size) * raster.layout.bytes() as u64;
    let ended;
    if reader.info().interlaced {
        let mut pixels = zeroed(missing)?;
        let bits = 8 * raster.layout.bytes() as u8;
        ended = loop {
            let row = match reader.next_interlaced_row() {
                Ok(Some(row)) => row,
                ended => break ended.map(|_| ()),
            };
            if let png::InterlaceInfo::Adam7(place) = row.interlace() {
                png::expand_interlaced_row(&mut pixels, pitch, row.data(), place, bits);
                missing -= row.data().len() as u64;
            }
        };
        if missing == 0 {
            to_native(&mut pixels);
            sink.picture(raster, &pixels)?;
        }
    } else {
        sink.begin(raster)?;
        let mut row = vec![0; pitch];
        ended = loop {
            match reader.read_row(&mut row) {
                Ok(Some(_)) => missing -= pitch as u64,
                ended => break ended.map(|_| ()),
            }
            to_native(&mut row);
            sink.row(&row);
        };
    }
    match ended.map_err(error) {
        // Every pixel is there, and only the end marker is not.
        Err(Cause::Truncated) if missing == 0 => Ok(()),
        ended => ended,
    }
}

fn error(error: png::DecodingError) -> Cause {
    match error {
        png::DecodingError::IoError(error) => error.into(),
        png::DecodingError::LimitsExceeded => Cause::unsupported("PNG metadata of over 64 MiB"),
        error => Cause::damaged(error),
    }
}

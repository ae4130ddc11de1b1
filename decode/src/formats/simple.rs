//! The formats that the `image` crate decodes in one piece: BMP, GIF, HDR, QOI, TGA and WebP.

use std::error::Error;
use std::io::{self, Read, Seek};

use image::codecs::{bmp, gif, hdr, qoi, tga, webp};
use image::{ImageDecoder, ImageError};

use super::{Codec, Header};
use crate::color::ColorTags;
use crate::input::Input;
use crate::limits::zeroed;
use crate::orient::Orientation;
use crate::pixel::{Layout, Raster, Sample};
use crate::{Cause, Kind, Limits, Result};

fn decoder<'a>(kind: Kind, input: &'a mut Input) -> Result<Box<dyn ImageDecoder + 'a>> {
    Ok(match kind {
        Kind::Bmp => Box::new(bmp::BmpDecoder::new(input)?),
        Kind::Gif => Box::new(gif::GifDecoder::new(input)?),
        Kind::Hdr => {
            // Only the lenient parser takes `#?RGBE`, and it expects the signature to be gone.
            io::BufRead::skip_until(input, b'\n')?;
            Box::new(hdr::HdrDecoder::new_nonstrict(input)?)
        }
        Kind::Qoi => Box::new(qoi::QoiDecoder::new(input)?),
        Kind::Tga => {
            // Writers often miscount the bits of alpha, which the depth settles anyway.
            let mut head = input.array::<18>()?;
            let grey_and_alpha = head[2] & 3 == 3 && head[16] == 16;
            head[17] = head[17] & 0xf0 | if grey_and_alpha { 8 } else { 0 };
            Box::new(tga::TgaDecoder::new(io::Cursor::new(head).chain(input))?)
        }
        Kind::WebP => Box::new(webp::WebPDecoder::new(input)?),
        _ => return Err(Cause::UnknownType),
    })
}

fn raster(decoder: &dyn ImageDecoder) -> Raster {
    let color = decoder.color_type();
    let sample = match color.bytes_per_pixel() / color.channel_count() {
        1 => Sample::U8,
        2 => Sample::U16,
        _ => Sample::F32,
    };
    Raster::whole(decoder.dimensions().into(), Layout::new(sample, color.channel_count().into()))
}

pub(super) fn header(kind: Kind, input: &mut Input, limits: &Limits) -> Result<Header> {
    match kind {
        // These two refuse huge sizes themselves, but do not say which limit was passed.
        Kind::Bmp if input.array::<18>()?[14] >= 16 => {
            let mut side = || input.array().map(|side| i32::from_le_bytes(side).unsigned_abs());
            limits.check_extent([side()?, side()?, 1], 1)?;
        }
        Kind::Qoi => {
            let mut word = || input.array().map(u32::from_be_bytes);
            let [_, width, height] = [word()?, word()?, word()?];
            limits.check_extent([width, height, 1], 1)?;
        }
        // The decoder would take half a line of text for a whole one. The size is the last line.
        Kind::Hdr if input.len() < 1 << 16 => {
            let file = input.range(0, input.len())?;
            let end = memchr::memmem::find(&file, b"\n\n").ok_or(Cause::Truncated)?;
            memchr::memchr(b'\n', &file[end + 2..]).ok_or(Cause::Truncated)?;
        }
        Kind::WebP => {
            input.array::<4>()?;
            let len = u32::from_le_bytes(input.array()?);
            input.require(8, u64::from(len & !1))?;
        }
        _ => {}
    }
    input.rewind()?;
    let len = input.len();
    let mut decoder = decoder(kind, input)?;
    let Raster { size, layout, .. } = raster(&*decoder);
    // Metadata cannot be larger than the file, whatever its own header claims.
    decoder.set_limits(allocating(len + (1 << 16)))?;
    let exif = decoder.exif_metadata().ok().flatten();
    let orientation = exif.as_deref().map(Orientation::from_exif).unwrap_or_default();
    let color = ColorTags::icc(decoder.icc_profile().ok().flatten());
    Ok(Header { orientation, color, ..Header::new(size, layout, Codec::Simple(kind)) })
}

fn allocating(most: u64) -> image::Limits {
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(most);
    limits
}

pub(super) fn working_memory(kind: Kind, decoded: u64) -> u64 {
    match kind {
        // The canvas, a frame and the frame's planes.
        Kind::WebP => 4 * decoded,
        // A frame or palette indices beside the result.
        Kind::Gif | Kind::Tga => 2 * decoded,
        _ => decoded,
    }
}

pub(super) fn decode(kind: Kind, input: &mut Input) -> Result<(Raster, Vec<u8>)> {
    let mut decoder = decoder(kind, input)?;
    let raster = raster(&*decoder);
    decoder.set_limits(allocating(decoder.total_bytes() + (16 << 20)))?;
    let mut pixels = zeroed(decoder.total_bytes())?;
    decoder.read_image_boxed(&mut pixels)?;
    Ok((raster, pixels))
}

impl From<ImageError> for Cause {
    fn from(error: ImageError) -> Self {
        let mut sources = std::iter::successors(error.source(), |&error| error.source());
        // Some decoders wrap the end of the file in an error of their own, or only mention it.
        let text = error.to_string().to_lowercase();
        let ended = sources.any(|source| {
            source.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::UnexpectedEof)
        }) || ["end of file", "eof", "fill whole buffer", "truncated"]
            .iter()
            .any(|words| text.contains(words));
        match error {
            ImageError::IoError(error) => error.into(),
            ImageError::Unsupported(error) => Self::unsupported(error),
            ImageError::Limits(_) => Self::damaged("a part of it is larger than the whole"),
            _ if ended => Self::Truncated,
            error => Self::damaged(error),
        }
    }
}

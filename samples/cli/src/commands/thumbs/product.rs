//! The PNG files that the command writes. Each says so in a text chunk, by which a later run tells
//! it from a user's picture, whatever has become of its name or its source.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Product {
    Thumbnail,
    Sheet,
    /// In the layout of the disk cache, by Kelson or by another program.
    CacheEntry,
}

const KEYWORD: &str = "Software";
const THUMBNAIL: &str = "kelson thumbs --out";
const SHEET: &str = "kelson thumbs --sheet";

impl Product {
    /// `None` for any other file.
    pub(super) fn of(path: &Path) -> Option<Self> {
        // Opening a named pipe would block.
        let file = BufReader::new(path.is_file().then(|| File::open(path))?.ok()?);
        let mut decoder = png::Decoder::new(file);
        decoder.set_ignore_iccp_chunk(true);
        let reader = decoder.read_info().ok()?;
        reader.info().uncompressed_latin1_text.iter().find_map(|chunk| {
            match (chunk.keyword.as_str(), chunk.text.as_str()) {
                (KEYWORD, THUMBNAIL) => Some(Self::Thumbnail),
                (KEYWORD, SHEET) => Some(Self::Sheet),
                ("Thumb::URI", _) => Some(Self::CacheEntry),
                _ => None,
            }
        })
    }
}

/// A whole file, from rows of RGBA.
pub(super) fn thumbnail(size: [u32; 2], pixels: &[u8]) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = encoder(&mut file, size, THUMBNAIL)?;
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}

/// A writer that takes rows of RGB.
pub(super) fn sheet<W: Write>(to: W, size: [u32; 2]) -> Result<png::Writer<W>, png::EncodingError> {
    let mut encoder = encoder(to, size, SHEET)?;
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()
}

fn encoder<W: Write>(
    to: W,
    [width, height]: [u32; 2],
    software: &str,
) -> Result<png::Encoder<'static, W>, png::EncodingError> {
    let mut encoder = png::Encoder::new(to, width, height);
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk(KEYWORD.into(), software.into())?;
    Ok(encoder)
}

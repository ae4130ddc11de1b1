//! Writing PNG.

use std::io;

use crate::pixel::area;

/// Encodes RGBA8 rows (sRGB, straight alpha, from the top, no padding) as a PNG file.
///
/// # Errors
/// If a side is 0, or `pixels` is not four bytes for each pixel of `size`.
pub fn encode_png(size: [u32; 2], pixels: &[u8]) -> io::Result<Vec<u8>> {
    encode_with_text(size, pixels, true, &[])
}

pub(crate) fn encode_with_text(
    size: [u32; 2],
    pixels: &[u8],
    srgb: bool,
    text: &[(&str, String)],
) -> io::Result<Vec<u8>> {
    let [width, height] = size;
    if pixels.is_empty() || area(size).checked_mul(4) != Some(pixels.len() as u64) {
        let problem = format!("{} bytes are no RGBA8 picture of {width}x{height}", pixels.len());
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    // This filter is undone with whole vectors, so a cache hit costs little more than inflating.
    encoder.set_filter(png::Filter::Up);
    if srgb {
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    }
    for (key, value) in text {
        encoder.add_text_chunk((*key).to_owned(), value.clone())?;
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}

//! Decoding with zune-jpeg, which works at full size only.

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;

use super::{Frame, MOST_SCANS, ycbcr_to_rgb};
use crate::limits::zeroed;
use crate::pixel::{Raster, area};
use crate::{Cause, Result};

/// The decoder refuses a component that is three blocks wide in each coding unit.
pub(super) fn takes(frame: &Frame) -> bool {
    frame.components.iter().all(|component| component.sampling[0] != 3)
}

pub(super) fn decode(
    file: &[u8],
    frame: &Frame,
    raster: Raster,
    rows: &mut super::Rows,
) -> Result<()> {
    // Strict mode refuses what cameras write, such as stray bytes between segments.
    let options = DecoderOptions::new_fast()
        .set_strict_mode(false)
        .jpeg_set_max_scans(MOST_SCANS as usize)
        .set_max_width(frame.size[0] as usize)
        .set_max_height(frame.size[1] as usize);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().map_err(Cause::damaged)?;
    let channels = frame.components.len();
    let stored = decoder.input_colorspace().filter(|space| space.num_components() == channels);
    let stored = stored.ok_or_else(|| Cause::damaged("the JPEG's colour space is not valid"))?;
    let mut run = |space, out: &mut [u8]| {
        decoder.set_options(options.jpeg_set_out_colorspace(space));
        decoder.decode_into(out).map_err(Cause::damaged)
    };
    // Only the usual colours are left to the decoder, so that a file has the same at every size.
    let is_usual = frame.ycbcr && stored == ColorSpace::YCbCr;
    if is_usual && let Some(rgba) = rows.sink.lend() {
        return run(ColorSpace::RGBA, rgba);
    }
    let mut pixels = zeroed(area(frame.size) * channels as u64)?;
    run(if is_usual { ColorSpace::RGB } else { stored }, &mut pixels)?;

    let pitch = frame.size[0] as usize * channels;
    let cell = raster.cell as usize;
    let mut sums = vec![0; pitch];
    for band in pixels.chunks_mut(pitch * cell) {
        match (cell, channels) {
            (1, _) => {}
            (_, 1) => shrink::<1>(band, cell, &mut sums),
            (_, 3) => shrink::<3>(band, cell, &mut sums),
            _ => shrink::<4>(band, cell, &mut sums),
        }
        let row = &mut band[..raster.cells()[0] * channels];
        if frame.ycbcr && !is_usual {
            for pixel in row.chunks_exact_mut(channels) {
                let rgb = ycbcr_to_rgb([pixel[0], pixel[1], pixel[2]]);
                pixel[..3].copy_from_slice(&rgb);
            }
        }
        rows.push(row);
    }
    Ok(())
}

/// Writes the means of the band's squares of `cell` pixels over its start. This is far cheaper than
/// to give every pixel to the reducer. `sums` is as long as a row.
fn shrink<const N: usize>(band: &mut [u8], cell: usize, sums: &mut [u16]) {
    let height = band.len() / sums.len();
    sums.fill(0);
    for row in band.chunks_exact(sums.len()) {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += u16::from(value));
    }
    let whole = (cell * cell) as u16;
    for (out, columns) in
        band.as_chunks_mut::<N>().0.iter_mut().zip(sums.as_chunks().0.chunks(cell))
    {
        let count = (columns.len() * height) as u16;
        let mut total = [count / 2; N];
        for column in columns {
            let column: &[u16; N] = column;
            (0..N).for_each(|channel| total[channel] += column[channel]);
        }
        *out =
            total.map(|sum| if count == whole { sum >> whole.ilog2() } else { sum / count } as u8);
    }
}

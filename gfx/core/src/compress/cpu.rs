//! Encoding on the workers, with Intel's ISPC texture compressor. A software device would run the
//! shaders on the threads that draw its frames, where no priority reaches them.

use std::sync::Arc;

use intel_tex_2::{RgbaSurface, Surface, bc1, bc4, bc5, bc6h, bc7};
use kelson_decode::{TextureData, Unencoded};
use kelson_rhi::vk::Format;
use kelson_runtime::{Handle, Scheduler};

use super::slices;

/// The blocks of one task, which takes some milliseconds.
const SLICE: usize = 2 << 10;

/// From a strip to its blocks.
type Encoder = fn(&[u8]) -> Vec<u8>;

/// There is none for BC1 with alpha.
pub(super) fn encoder_for(format: Format) -> Option<Encoder> {
    Some(match format {
        Format::BC1_RGB_UNORM_BLOCK | Format::BC1_RGB_SRGB_BLOCK => {
            |strip| bc1::compress_blocks(&surface(strip, 4))
        }
        Format::BC4_UNORM_BLOCK => |strip| bc4::compress_blocks(&surface(&narrow::<1>(strip), 1)),
        Format::BC5_UNORM_BLOCK => |strip| bc5::compress_blocks(&surface(&narrow::<2>(strip), 2)),
        Format::BC6H_UFLOAT_BLOCK => {
            |strip| bc6h::compress_blocks(&bc6h::basic_settings(), &surface(strip, 8))
        }
        Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => encode_bc7,
        _ => return None,
    })
}

pub(super) fn compress(
    scheduler: &Scheduler,
    encoder: Encoder,
    texels: Unencoded,
) -> Handle<TextureData> {
    let texels = Arc::new(texels);
    let tasks = Vec::from_iter(slices(&texels, SLICE).map(|slice| {
        let texels = texels.clone();
        scheduler.task().name("compress blocks").spawn(move || {
            let mut strip = vec![0; slice.len() * 16 * texels.texel_bytes()];
            texels.gather(slice, &mut strip);
            encoder(&strip)
        })
    }));
    scheduler.task().name("join blocks").after_all(&tasks).spawn(move || {
        let slices = tasks.iter().map(|task| &task.try_get().expect("this comes after it")[..]);
        texels.finish(Vec::from_iter(slices).concat())
    })
}

fn surface<const CHANNELS: usize>(strip: &[u8], texel_bytes: u32) -> Surface<'_, CHANNELS> {
    let stride = strip.len() as u32 / 4;
    Surface { data: strip, width: stride / texel_bytes, height: 4, stride }
}

/// The first channels of RGBA8 texels.
fn narrow<const CHANNELS: usize>(strip: &[u8]) -> Vec<u8> {
    let mut narrowed = Vec::with_capacity(strip.len() / 4 * CHANNELS);
    for texel in strip.as_chunks::<4>().0 {
        narrowed.extend_from_slice(&texel[..CHANNELS]);
    }
    narrowed
}

/// In modes 6 and 7 the lowest bit of an end is shared by all its channels, and the encoder gives up
/// an alpha of 255 where the colour gains. Opaque blocks that lost it are done again in other modes.
fn encode_bc7(strip: &[u8]) -> Vec<u8> {
    let whole: RgbaSurface<'_> = surface(strip, 4);
    let mut blocks = bc7::compress_blocks(&bc7::alpha_fast_settings(), &whole);
    let rows = strip.as_chunks::<16>().0;
    let count = rows.len() / 4;
    let is_spoilt = |&index: &usize| {
        let bits = u128::from_le_bytes(blocks.as_chunks().0[index]);
        let may_be_translucent = match bits.trailing_zeros() {
            6 => bits >> 63 & 0b11 != 0b11,
            mode => mode == 7,
        };
        may_be_translucent && (0..16).all(|n| rows[n / 4 * count + index][n % 4 * 4 + 3] == 255)
    };
    let spoilt = Vec::from_iter((0..count).filter(is_spoilt));
    if spoilt.is_empty() {
        return blocks;
    }
    let again = (0..4).flat_map(|y| spoilt.iter().map(move |index| rows[y * count + index]));
    let again = Vec::from_iter(again);
    // The groups of modes are 0 and 2; 1, 3 and 7; 4 and 5; and 6.
    let mode_selection = [false, true, true, false];
    let settings = bc7::EncodeSettings { mode_selection, ..bc7::opaque_fast_settings() };
    let mended = bc7::compress_blocks(&settings, &surface(again.as_flattened(), 4));
    for (&index, block) in spoilt.iter().zip(mended.as_chunks::<16>().0) {
        blocks.as_chunks_mut().0[index] = *block;
    }
    blocks
}

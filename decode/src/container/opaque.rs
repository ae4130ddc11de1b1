//! Making stored texels opaque without unpacking them.
//!
//! Compressors mark most of their files as opaque, so those must stay compressed. But the mark
//! holds whatever the alpha channel says.

use super::texels::Coding;
use crate::ColorSpace;
use crate::pixel;

/// Sets the alpha of every texel to 1. BC1 has a format of its own for that.
pub(super) fn fill_alpha(coding: Coding, texels: &mut [u8]) {
    let blocks = texels.chunks_exact_mut(coding.block().1);
    match coding {
        Coding::Fields { masks: [.., mask], signed, .. } if mask != 0 => {
            let one = if signed { mask & (mask >> 1) } else { mask };
            let bytes = mask.to_le_bytes().into_iter().zip(one.to_le_bytes());
            for texel in blocks {
                for (byte, (mask, one)) in texel.iter_mut().zip(bytes.clone()) {
                    *byte = *byte & !mask | one;
                }
            }
        }
        Coding::Floats { sample, channels: 4 } => {
            let mut white = [0; 16];
            pixel::pack(&[[1.0; 4]], sample, ColorSpace::Linear, &mut white);
            let len = sample.bytes();
            blocks.for_each(|texel| texel[3 * len..].copy_from_slice(&white[..len]));
        }
        Coding::Bc2 => blocks.for_each(|block| block[..8].fill(u8::MAX)),
        Coding::Bc3 => {
            blocks.for_each(|block| block[..8].copy_from_slice(&[255, 255, 0, 0, 0, 0, 0, 0]));
        }
        Coding::Bc7 => texels.as_chunks_mut().0.iter_mut().for_each(fill_bc7),
        // DDS, which alone has the mark, has no other format with alpha.
        _ => {}
    }
}

/// Raises the endpoints of alpha to the top. Modes 6 and 7 share their lowest bit with the colour,
/// which leaves 254 or 251 at the least.
fn fill_bc7(block: &mut [u8; 16]) {
    let bits = u128::from_le_bytes(*block);
    // Modes 4 and 5 may swap alpha with red, green or blue.
    let rotated = |rotation: u128, colour: u32, alpha: u32| match rotation as u32 & 3 {
        0 => [8 + 3 * colour, alpha],
        channel => [8 + (channel - 1) * colour, colour],
    };
    let [start, len] = match bits.trailing_zeros() {
        4 => rotated(bits >> 5, 10, 12),
        5 => rotated(bits >> 6, 14, 16),
        6 => [49, 14],
        7 => [74, 20],
        _ => return,
    };
    *block = (bits | ((1 << len) - 1) << start).to_le_bytes();
}

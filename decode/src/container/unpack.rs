//! Stored texels to RGBA rows.

use std::io::Read;

use half::f16;
use texture2ddecoder as mobile;

use super::astc;
use super::texels::Coding;
use crate::pixel::{self, Layout, Raster, Sample, Sink};
use crate::{ColorSpace, Result, srgb};

/// For each channel, the stored one that it takes: 0 to 3, or [`ZERO`] or [`ONE`].
pub(crate) type Swizzle = [u8; 4];
pub(crate) const IDENTITY: Swizzle = [0, 1, 2, 3];
pub(crate) const ZERO: u8 = 4;
pub(crate) const ONE: u8 = 5;
const MAGENTA: u32 = 0xffff_00ff;

/// What has been multiplied by alpha.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Premultiplied {
    No,
    Values,
    /// The light that the bytes of an sRGB format stand for.
    Light,
}

/// Gives what a sampler would, with straight alpha.
#[derive(Clone, Copy)]
pub(crate) struct Unpacker {
    pub(crate) coding: Coding,
    pub(crate) swizzle: Swizzle,
    /// Show −1 to 1 as bytes from 0 to 255.
    pub(crate) bias: bool,
    pub(crate) premultiplied: Premultiplied,
}

impl Unpacker {
    pub(crate) fn layout(&self) -> Layout {
        Layout::rgba(if self.bias { Sample::U8 } else { self.coding.sample() })
    }

    /// Reads one slice, a row of blocks at a time.
    pub(crate) fn slice(
        &self,
        from: &mut dyn Read,
        size: [u32; 2],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let ([across, down], bytes) = self.coding.block();
        let layout = self.layout();
        let blocks = size[0].div_ceil(across) as usize;
        let pitch = blocks * across as usize * layout.bytes();
        let mut stored = vec![0; blocks * bytes];
        let mut band = vec![0; pitch * down as usize];
        sink.begin(Raster::whole(size, layout))?;
        for top in (0..size[1]).step_by(down as usize) {
            from.read_exact(&mut stored)?;
            self.band(&stored, &mut band);
            if self.swizzle != IDENTITY {
                swizzle(&mut band, layout.sample, self.swizzle);
            }
            match self.premultiplied {
                Premultiplied::No => {}
                Premultiplied::Values => pixel::unpremultiply(&mut band, layout),
                Premultiplied::Light => unpremultiply_light(&mut band),
            }
            for row in band.chunks_exact(pitch).take((size[1] - top) as usize) {
                sink.row(&row[..size[0] as usize * layout.bytes()]);
            }
        }
        Ok(())
    }

    fn band(&self, stored: &[u8], band: &mut [u8]) {
        let layout = self.layout();
        let ([across, down], bytes) = self.coding.block();
        let pitch = band.len() / down as usize;
        let step = across as usize * layout.bytes();
        let mut each = |unpack: &dyn Fn(&[u8], &mut [u8])| {
            for (index, block) in stored.chunks_exact(bytes).enumerate() {
                unpack(block, &mut band[index * step..]);
            }
        };
        let store = |texels: &[[f32; 4]], out: &mut [u8]| {
            for (&[r, g, b, a], out) in texels.iter().zip(out.chunks_mut(layout.bytes())) {
                let [r, g, b] = [r, g, b].map(|v| if self.bias { v * 0.5 + 0.5 } else { v });
                pixel::pack(&[[r, g, b, a]], layout.sample, ColorSpace::Linear, out);
            }
        };
        let store_block = |texels: [[f32; 4]; 16], out: &mut [u8]| {
            texels.chunks(4).zip(out.chunks_mut(pitch)).for_each(|(row, out)| store(row, out));
        };
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |n, &byte| n << 8 | u64::from(byte));
        match self.coding {
            Coding::Fields { masks, signed: false, .. } if masks.iter().all(is_byte) => {
                let at = masks.map(|mask| mask.trailing_zeros() as usize / 8);
                for (out, texel) in band.as_chunks_mut::<4>().0.iter_mut().zip(stored.chunks(bytes))
                {
                    *out = std::array::from_fn(|c| *texel.get(at[c]).unwrap_or(&[0, 0, 0, 255][c]));
                }
            }
            Coding::Fields { masks, signed, .. } => each(&|texel, out| {
                let value = |c: usize| field(word(texel), masks[c], signed);
                store(&[std::array::from_fn(|c| value(c).unwrap_or(f32::from(c == 3)))], out);
            }),
            Coding::Floats { sample, .. } => {
                let mut blank = [0; 16];
                pixel::pack(&[[0.0, 0.0, 0.0, 1.0]], sample, ColorSpace::Linear, &mut blank);
                each(&|texel, out| {
                    out[..step].copy_from_slice(&blank[..step]);
                    out[..bytes].copy_from_slice(texel);
                });
            }
            Coding::Rg11B10 => each(&|texel, out| {
                // These are half floats with no sign and fewer low bits.
                let [r, g, b] = [(0, 11), (11, 11), (22, 10)].map(|(low, bits)| {
                    let value = word(texel) >> low & ((1 << bits) - 1);
                    f16::from_bits((value << (15 - bits)) as u16).to_f32()
                });
                store(&[[r, g, b, 1.0]], out);
            }),
            Coding::Rgb9E5 => each(&|texel, out| {
                let scale = 2f32.powi((word(texel) >> 27) as i32 - 24);
                let [r, g, b] = [0, 9, 18].map(|low| (word(texel) >> low & 511) as f32 * scale);
                store(&[[r, g, b, 1.0]], out);
            }),
            Coding::Bc1 { alpha } => {
                each(&|block, out| bcdec_rs::bc1(block, out, pitch));
                if !alpha {
                    band.as_chunks_mut::<4>().0.iter_mut().for_each(|texel| texel[3] = 255);
                }
            }
            Coding::Bc2 => each(&|block, out| bcdec_rs::bc2(block, out, pitch)),
            Coding::Bc3 => each(&|block, out| bcdec_rs::bc3(block, out, pitch)),
            Coding::Bc7 => each(&|block, out| bcdec_rs::bc7(block, out, pitch)),
            Coding::Bc4 { signed: false } | Coding::Bc5 { signed: false } => each(&|block, out| {
                let mut planes = [[0; 16]; 2];
                for (half, plane) in block.chunks(8).zip(&mut planes) {
                    bcdec_rs::bc4(half, plane, 4, false);
                }
                for n in 0..16 {
                    let texel = [planes[0][n], planes[1][n], 0, 255];
                    out[n / 4 * pitch + n % 4 * 4..][..4].copy_from_slice(&texel);
                }
            }),
            Coding::Bc4 { signed: true } | Coding::Bc5 { signed: true } => each(&|block, out| {
                let mut planes = [[0.0; 16]; 2];
                for (half, plane) in block.chunks(8).zip(&mut planes) {
                    bcdec_rs::bc4_float(half, plane, 4, true);
                }
                store_block(std::array::from_fn(|n| [planes[0][n], planes[1][n], 0.0, 1.0]), out);
            }),
            Coding::Bc6 { signed } => each(&|block, out| {
                let mut halves = [0; 48];
                bcdec_rs::bc6h_half(block, &mut halves, 12, signed);
                for (row, out) in halves.chunks(12).zip(out.chunks_mut(pitch)) {
                    pixel::widen(bytemuck::cast_slice(row), Layout::new(Sample::F16, 3), out);
                }
            }),
            Coding::Etc2 { alpha_bits } => each(&|block, out| {
                let mut texels = [0; 16];
                match alpha_bits {
                    0 => mobile::decode_etc2_rgb_block(block, &mut texels),
                    1 => mobile::decode_etc2_rgba1_block(block, &mut texels),
                    _ => mobile::decode_etc2_rgba8_block(block, &mut texels),
                }
                store_bgra(&texels, 4, out, pitch);
            }),
            Coding::Eac { signed, .. } => each(&|block, out| {
                let mut planes = [[0.0; 16]; 2];
                for (half, plane) in block.as_chunks().0.iter().zip(&mut planes) {
                    *plane = eac(*half, signed);
                }
                store_block(std::array::from_fn(|n| [planes[0][n], planes[1][n], 0.0, 1.0]), out);
            }),
            Coding::Astc { .. } => each(&|block, out| {
                let legal = astc::is_legal(block, [across, down]);
                let mut texels = [MAGENTA; 144];
                let across = across as usize;
                let down = down as usize;
                if legal {
                    mobile::decode_astc_block(block, across, down, &mut texels);
                }
                store_bgra(&texels[..across * down], across, out, pitch);
            }),
        }
    }
}

fn unpremultiply_light(pixels: &mut [u8]) {
    let decode = srgb::decoder8();
    let encode = srgb::encoder();
    for [colour @ .., alpha] in pixels.as_chunks_mut::<4>().0 {
        if *alpha != 0 {
            *colour = colour.map(|value| encode(decode(value) * 255.0 / f32::from(*alpha)));
        }
    }
}

fn store_bgra(texels: &[u32], across: usize, out: &mut [u8], pitch: usize) {
    for (row, out) in texels.chunks(across).zip(out.chunks_mut(pitch)) {
        for (texel, out) in row.iter().zip(out.as_chunks_mut().0) {
            let [b, g, r, a] = texel.to_le_bytes();
            *out = [r, g, b, a];
        }
    }
}

/// The upper 8 of the 11 bits, which are coded as ETC2's alpha is. The EAC functions of
/// texture2ddecoder 0.1.2 read the indices in the wrong byte order.
fn eac(mut block: [u8; 8], signed: bool) -> [f32; 16] {
    block[0] ^= u8::from(signed) << 7;
    let mut texels = [0; 16];
    mobile::decode_etc2_a8_block(&block, &mut texels);
    let values = texels.map(|texel| f32::from(texel.to_le_bytes()[3]));
    values.map(|value| if signed { ((value - 128.0) / 127.0).max(-1.0) } else { value / 255.0 })
}

/// Whether a mask is one whole byte, or nothing.
fn is_byte(&mask: &u64) -> bool {
    mask == 0 || mask == 0xff << (mask.trailing_zeros() / 8 * 8)
}

fn field(word: u64, mask: u64, signed: bool) -> Option<f32> {
    let low = Some(mask.trailing_zeros()).filter(|_| mask != 0)?;
    let value = ((word & mask) >> low) as f32;
    let most = (mask >> low) as f32;
    Some(match (most - 1.0) / 2.0 {
        _ if !signed => value / most,
        positive if value > positive => ((value - most - 1.0) / positive).max(-1.0),
        positive => value / positive,
    })
}

fn swizzle(pixels: &mut [u8], sample: Sample, swizzle: Swizzle) {
    fn each<const N: usize>(pixels: &mut [u8], swizzle: Swizzle, one: [u8; N]) {
        for pixel in pixels.as_chunks_mut::<N>().0.as_chunks_mut::<4>().0 {
            let [r, g, b, a] = *pixel;
            *pixel = swizzle.map(|source| [r, g, b, a, [0; N], one][usize::from(source)]);
        }
    }
    match sample {
        Sample::U8 => each(pixels, swizzle, [u8::MAX]),
        Sample::U16 => each(pixels, swizzle, u16::MAX.to_ne_bytes()),
        Sample::F16 => each(pixels, swizzle, f16::ONE.to_ne_bytes()),
        Sample::F32 => each(pixels, swizzle, 1f32.to_ne_bytes()),
    }
}

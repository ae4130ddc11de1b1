//! Turning a picture upright.

use crate::Result;
use crate::limits::zeroed;

/// What turns the stored picture upright: first the mirrorings, then the swap of x and y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Orientation {
    pub(crate) mirror_x: bool,
    pub(crate) mirror_y: bool,
    pub(crate) transpose: bool,
}

impl Orientation {
    /// From the value of the EXIF and TIFF tag. Values that it does not define mean upright.
    pub(crate) fn from_tag(value: u32) -> Self {
        Self {
            mirror_x: matches!(value, 2 | 3 | 7 | 8),
            mirror_y: matches!(value, 3 | 4 | 6 | 7),
            transpose: matches!(value, 5..=8),
        }
    }

    /// From an EXIF block. Metadata that cannot be read does not cost the picture.
    pub(crate) fn from_exif(exif: &[u8]) -> Self {
        let tiff = exif.strip_prefix(b"Exif\0\0").unwrap_or(exif);
        let number = |at: usize, len: usize| {
            let bytes = tiff.get(at..)?.get(..len)?.iter();
            let shift_in = |n: u32, &byte: &u8| n << 8 | u32::from(byte);
            Some(if tiff[0] == b'I' { bytes.rfold(0, shift_in) } else { bytes.fold(0, shift_in) })
        };
        let find = || {
            let directory = number(4, 4)? as usize;
            let entries = (0..number(directory, 2)? as usize).map(|n| directory + 2 + 12 * n);
            let entry = entries.into_iter().find(|&entry| number(entry, 2) == Some(0x112))?;
            // The type should be SHORT, but some writers use LONG.
            number(entry + 8, if number(entry + 2, 2)? == 4 { 4 } else { 2 })
        };
        Self::from_tag(find().unwrap_or(1))
    }

    /// Stored size to upright size, and the reverse.
    pub(crate) fn size(self, [width, height]: [u32; 2]) -> [u32; 2] {
        if self.transpose { [height, width] } else { [width, height] }
    }

    /// Turns RGBA pixels of `bytes` each. Only a transposition needs a second buffer.
    pub(crate) fn apply(self, pixels: Vec<u8>, size: [u32; 2], bytes: usize) -> Result<Vec<u8>> {
        let mut pixels = pixels;
        let [width, height] = size.map(|side| side as usize);
        self.mirror(&mut pixels, width, bytes);
        if !self.transpose {
            return Ok(pixels);
        }
        let mut turned = zeroed(pixels.len() as u64)?;
        // Bands of rows keep both sides of the copy in the cache.
        for band in (0..height).step_by(32) {
            for x in 0..width {
                for y in band..height.min(band + 32) {
                    let pixel = &pixels[(y * width + x) * bytes..][..bytes];
                    turned[(x * height + y) * bytes..][..bytes].copy_from_slice(pixel);
                }
            }
        }
        Ok(turned)
    }

    pub(crate) fn mirror(self, pixels: &mut [u8], width: usize, bytes: usize) {
        if self.mirror_x {
            pixels.chunks_exact_mut(width * bytes).for_each(|row| reverse(row, bytes));
        }
        if self.mirror_y {
            reverse(pixels, width * bytes);
        }
    }
}

/// Reverses the order of the items, each `len` bytes long.
pub(crate) fn reverse(items: &mut [u8], len: usize) {
    let (front, back) = items.split_at_mut(items.len() / len / 2 * len);
    let pairs = front.chunks_exact_mut(len).zip(back.rchunks_exact_mut(len));
    pairs.for_each(|(a, b)| a.swap_with_slice(b));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_eight_tags_turn_as_exif_defines() {
        let upright =
            ["abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead"];
        for (tag, expected) in (1..).zip(upright) {
            let turned = Orientation::from_tag(tag).apply(b"abcdef".to_vec(), [3, 2], 1).unwrap();
            assert_eq!(turned, expected.as_bytes(), "tag {tag}");
        }
    }

    #[test]
    fn the_tag_is_found_in_any_directory_and_damage_is_harmless() {
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let little = rng.bool();
            let tag = rng.u32(1..=8);
            let gap = rng.u32(..9);
            let before = rng.u32(..9);
            let mut exif = if little { b"II*\0" } else { b"MM\0*" }.to_vec();
            let mut put = |value: u32, len: usize| {
                let bytes = value.to_le_bytes();
                exif.extend((0..len).map(|i| bytes[if little { i } else { len - 1 - i }]));
            };
            put(8 + gap, 4);
            (0..gap).for_each(|_| put(0xff, 1));
            put(before + 1, 2);
            for (id, value) in (0..before).map(|n| (0x100 + n, 3)).chain([(0x112, tag)]) {
                [(id, 2), (3, 2), (1, 4), (value, 2), (0, 2)]
                    .into_iter()
                    .for_each(|(v, n)| put(v, n));
            }
            assert_eq!(Orientation::from_exif(&exif), Orientation::from_tag(tag), "seed {seed}");
            let cut = &exif[..rng.usize(..exif.len() - 2)];
            assert_eq!(Orientation::from_exif(cut), Orientation::default(), "seed {seed}");
            let at = rng.usize(..exif.len());
            exif[at] = rng.u8(..);
            Orientation::from_exif(&exif);
        }
    }
}

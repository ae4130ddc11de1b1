//! KTX 1.

use ash::vk::Format;

use super::*;
use crate::Shape;

/// The `fields` are those of the header from the type to the number of faces.
pub(super) fn write(
    fields: [u32; 10],
    pair: &[u8],
    levels: &[Vec<u8>],
    big_endian: bool,
) -> Vec<u8> {
    let word = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
    let padded = |bytes: &[u8], len: usize| {
        [&word(len as u32), bytes, &vec![0; bytes.len().wrapping_neg() % 4]].concat()
    };
    let pair = padded(pair, pair.len());
    let [.., layers, faces] = fields;
    let counts = [levels.len() as u32, pair.len() as u32];
    let mut file = b"\xabKTX 11\xbb\r\n\x1a\n".to_vec();
    file.extend([0x0403_0201].into_iter().chain(fields).chain(counts).flat_map(word));
    file.extend(pair);
    for level in levels {
        file.extend(padded(level, level.len() / if layers == 0 { faces as usize } else { 1 }));
    }
    file
}

#[test]
fn rows_may_be_padded_swapped_or_upside_down() {
    let shown = |kind, len, pair: &[u8], level: &[u8], big_endian| {
        let fields = [kind, len, 0x1907, 0x8051, 0x1907, 1, 2, 0, 0, 1];
        thumbnail(&write(fields, pair, &[level.to_vec()], big_endian), 2).into_pixels()
    };
    let expected = [1, 2, 3, 255, 4, 5, 6, 255];
    assert_eq!(shown(0x1401, 1, b"", &[1, 2, 3, 0, 4, 5, 6, 0], false), expected);
    assert_eq!(shown(0x1401, 1, b"", &[1, 2, 3, 4, 5, 6], true), expected);
    assert_eq!(
        shown(0x1401, 1, b"KTXorientation\0S=r,T=u\0", &[4, 5, 6, 1, 2, 3], false),
        expected
    );
    assert_eq!(
        shown(0x1403, 2, b"", &[1, 0, 2, 0, 3, 0, 0, 0, 4, 0, 5, 0, 6, 0, 0, 0], true),
        expected
    );
}

#[test]
fn compressed_cubes_and_arrays_come_back_byte_for_byte() {
    for (internal, format, bytes) in [
        (0x83f0, Format::BC1_RGB_SRGB_BLOCK, 8),
        (0x8dbd, Format::BC5_UNORM_BLOCK, 16),
        (0x8e8f, Format::BC6H_UFLOAT_BLOCK, 16),
        (0x8d64, Format::ETC2_R8G8B8_SRGB_BLOCK, 8),
        (0x93d7, Format::ASTC_8X8_SRGB_BLOCK, 16),
    ] {
        for (shape, layers, faces) in
            [(Shape::Cube, 0, 6), (Shape::Array, 3, 1), (Shape::CubeArray, 2, 6)]
        {
            let level =
                |n: u32| (0..bytes * faces * layers.max(1)).map(|at| (at + n) as u8).collect();
            let levels: Vec<Vec<u8>> = (0..3).map(level).collect();
            let file = write([0, 1, 0, internal, 0, 4, 4, 0, layers, faces], b"", &levels, false);
            let texture = open(&file).texture(TextureOptions::default(), |_| true).unwrap();
            assert_eq!((texture.format(), texture.shape()), (format, shape));
            assert!(texture.levels().iter().map(|level| level.bytes()).eq(&levels));
        }
    }
}

//! Writes the files that the tests read.

use std::io::{Cursor, Write};

use ash::vk::Format;
use image::ImageFormat;

use super::ktx1;
use super::psd::Psd;
use crate::Kind;
use crate::encode::encode_with_text;

pub(super) fn pixels([width, height]: [u32; 2], at: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    (0..width * height).flat_map(|n| at(n % width, n / width)).collect()
}

pub(super) fn png(size: [u32; 2], at: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    encode_with_text(size, &pixels(size, at), false, &[]).unwrap()
}

/// Puts a chunk into a PNG file, after its header or before its end.
pub(super) fn with_chunk(png: &[u8], name: &[u8; 4], data: &[u8], early: bool) -> Vec<u8> {
    let (before, after) = png.split_at(if early { 33 } else { png.len() - 12 });
    let mut crc = flate2::Crc::new();
    crc.update(&[name, data].concat());
    let [len, crc] = [data.len() as u32, crc.sum()].map(u32::to_be_bytes);
    [before, &len, name, data, &crc, after].concat()
}

pub(super) fn with_profile(png: &[u8], profile: &[u8]) -> Vec<u8> {
    with_chunk(png, b"iCCP", &[b"p\0\0", &zlib(profile)[..]].concat(), true)
}

/// A TGA file of one pixel, with a footer if it is to say what its alpha is.
pub(super) fn tga(alpha_bits: u8, [r, g, b, a]: [u8; 4], attributes_type: Option<u8>) -> Vec<u8> {
    let mut file = [&[0, 0, 2][..], &[0; 9], &[1, 0, 1, 0, 32, alpha_bits, b, g, r, a]].concat();
    if let Some(kind) = attributes_type {
        let area = [&495u16.to_le_bytes()[..], &[0; 492], &[kind]].concat();
        file.extend([&area[..], &words(&[22, 0]), b"TRUEVISION-XFILE.\0"].concat());
    }
    file
}

/// An EXR file of one row, with the name and values of each channel.
pub(super) fn exr(channels: &[(&str, &[f32])]) -> Vec<u8> {
    use exr::prelude::*;
    let list =
        channels.iter().map(|&(name, row)| AnyChannel::new(name, FlatSamples::F32(row.to_vec())));
    let image = Image::from_channels((channels[0].1.len(), 1), AnyChannels::sort(list.collect()));
    let mut file = Cursor::new(Vec::new());
    image.write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

pub(super) fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

pub(super) fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub(super) fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The header of a DDS file of a DXGI format.
pub(super) fn dds(format: u32, extent: [u32; 3], layers: u32, levels: u32, cube: bool) -> Vec<u8> {
    let mut header = [0; 37];
    let [width, height, depth] = extent;
    header[..8].copy_from_slice(&[
        u32::from_le_bytes(*b"DDS "),
        124,
        0,
        height,
        width,
        0,
        depth,
        levels,
    ]);
    header[19..22].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DX10")]);
    header[32..36].copy_from_slice(&[
        format,
        if depth > 1 { 4 } else { 3 },
        4 * u32::from(cube),
        layers,
    ]);
    words(&header)
}

#[derive(Default)]
pub(super) struct Ktx2<'a> {
    pub(super) format: Format,
    pub(super) model: u8,
    /// The depth is 0 in all but a volume, and `layers` in all but an array.
    pub(super) extent: [u32; 3],
    pub(super) layers: u32,
    pub(super) cube: bool,
    pub(super) scheme: u32,
    pub(super) pair: &'a [u8],
}

impl Ktx2<'_> {
    pub(super) fn write(&self, levels: &[Vec<u8>]) -> Vec<u8> {
        let [width, height, depth] = self.extent;
        let count = levels.len() as u32;
        let faces = if self.cube { 6 } else { 1 };
        let at = 80 + 24 * count;
        let descriptor =
            [44, 0, 40 << 16 | 2, u32::from(self.model) | 2 << 16, 0x303, 16, 0, 0, 0, 0, 0];
        let mut pairs = [&words(&[self.pair.len() as u32]), self.pair].concat();
        pairs.resize(if self.pair.is_empty() { 0 } else { pairs.len().next_multiple_of(4) }, 0);
        let mut file = b"\xabKTX 20\xbb\r\n\x1a\n".to_vec();
        file.extend(words(&[
            self.format.as_raw() as u32,
            1,
            width,
            height,
            depth,
            self.layers,
            faces,
        ]));
        file.extend(words(&[count, self.scheme, at, 44, at + 44, pairs.len() as u32, 0, 0, 0, 0]));
        let mut rest = [words(&descriptor), pairs].concat();
        for level in levels {
            let stored = match self.scheme {
                2 => zstd(level),
                3 => zlib(level),
                _ => level.clone(),
            };
            file.extend(words(&[
                at + rest.len() as u32,
                0,
                stored.len() as u32,
                0,
                level.len() as u32,
                0,
            ]));
            rest.extend(stored);
        }
        [file, rest].concat()
    }
}

/// A UASTC block of one colour.
pub(super) fn uastc(colour: [u8; 4]) -> Vec<u8> {
    (0x17 | u128::from(u32::from_le_bytes(colour)) << 5).to_le_bytes().to_vec()
}

/// A `.basis` file of one UASTC block.
pub(super) fn basis(colour: [u8; 4]) -> Vec<u8> {
    let mut file = [vec![0; 100], uastc(colour)].concat();
    file[..6].copy_from_slice(b"sB\x13\0\x4d\0");
    let header = [(8, 39), (14, 1), (17, 1), (20, 1), (21, 4), (65, 77)];
    let slice = [(81, 1), (82, 4), (84, 4), (86, 1), (88, 1), (90, 100), (94, 16)];
    header.into_iter().chain(slice).for_each(|(at, value)| file[at] = value);
    file
}

pub(super) fn jpeg(size: [u32; 2], pixels: &[u8], progressive: bool) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 95);
    encoder.set_progressive(progressive);
    encoder.encode(pixels, size[0] as u16, size[1] as u16, jpeg_encoder::ColorType::Rgba).unwrap();
    file
}

pub(super) const SIZE: [u32; 2] = [37, 22];

/// Red on the left, blue at the top right and white below that.
pub(super) fn flag(x: u32, y: u32) -> [u8; 4] {
    match (x < 16, y < 8) {
        (true, _) => [255, 0, 0, 255],
        (false, true) => [0, 0, 255, 255],
        (false, false) => [255; 4],
    }
}

// The flag as libavif and libjxl code it without loss.
pub(super) const FLAG_AVIF: &[u8] = include_bytes!("encoded/flag.avif");
pub(super) const FLAG_JXL: &[u8] = include_bytes!("encoded/flag.jxl");
pub(super) const FLAG_SVG: &[u8] =
    b"<svg xmlns='http://www.w3.org/2000/svg' width='37' height='22'>\
    <path d='M0 0h37v22H0z' fill='#fff'/><path d='M0 0h16v22H0z' fill='red'/>\
    <rect x='16' width='21' height='8' fill='blue'/></svg>";

/// The [`flag`] in every kind of file that this build decodes, but Basis.
pub(super) fn every_kind() -> Vec<(Kind, Vec<u8>)> {
    let [width, height] = SIZE;
    let bytes = pixels(SIZE, flag);
    let picture = image::DynamicImage::from(
        image::RgbaImage::from_raw(width, height, bytes.clone()).unwrap(),
    );
    let written = |write: &dyn Fn(&mut Cursor<Vec<u8>>)| {
        let mut file = Cursor::new(Vec::new());
        write(&mut file);
        file.into_inner()
    };
    let encode = |format| written(&|file| picture.write_to(file, format).unwrap());
    let floats = image::DynamicImage::from(picture.to_rgb32f());
    let tiff = written(&|file| {
        let mut encoder = tiff::encoder::TiffEncoder::new(file).unwrap();
        encoder.write_image::<tiff::encoder::colortype::RGBA8>(width, height, &bytes).unwrap();
    });
    let exr = written(&|file| {
        use exr::prelude::*;
        let channels = SpecificChannels::rgba(|Vec2(x, y)| {
            <(f32, f32, f32, f32)>::from(flag(x as u32, y as u32).map(|v| f32::from(v) / 255.0))
        });
        let image = Image::from_channels((width as usize, height as usize), channels);
        image.write().to_buffered(file).unwrap();
    });
    let ktx2 = Ktx2 {
        format: Format::R8G8B8A8_SRGB,
        extent: [width, height, 0],
        scheme: 2,
        ..Ktx2::default()
    };
    let planes = [0, 1, 2].map(|c| bytes[c..].iter().step_by(4).copied().collect::<Vec<_>>());
    let psd = Psd { size: SIZE, packed: true, layers: 1, ..Psd::RGB };
    let ktx = [0x1401, 1, 0x1908, 0x8058, 0x1908, width, height, 0, 0, 1];
    let [width16, height16] = SIZE.map(|side| [side as u16]);
    let tags: [(_, &[_]); _] = [
        (256, &width16),
        (257, &height16),
        (258, &[8]),
        (259, &[50_000]),
        (262, &[2]),
        (277, &[4]),
    ];
    let mut all = vec![
        (Kind::Avif, FLAG_AVIF.to_vec()),
        (Kind::Jxl, FLAG_JXL.to_vec()),
        (Kind::Svg, FLAG_SVG.to_vec()),
        (Kind::Psd, psd.write(&planes.each_ref().map(Vec::as_slice))),
        (Kind::Ktx, ktx1::write(ktx, b"", std::slice::from_ref(&bytes), false)),
        (Kind::Tiff, self::tiff(&tags, &zstd(&bytes))),
        (Kind::Png, png(SIZE, flag)),
        (Kind::Jpeg, jpeg(SIZE, &bytes, false)),
        (Kind::Jpeg, jpeg(SIZE, &bytes, true)),
        (Kind::Tga, encode(ImageFormat::Tga)),
        (Kind::Bmp, encode(ImageFormat::Bmp)),
        (Kind::WebP, encode(ImageFormat::WebP)),
        (Kind::Gif, encode(ImageFormat::Gif)),
        (Kind::Qoi, encode(ImageFormat::Qoi)),
        (Kind::Hdr, written(&|file| floats.write_to(file, ImageFormat::Hdr).unwrap())),
        (Kind::Tiff, tiff),
        (Kind::Exr, exr),
        (Kind::Dds, [dds(29, [width, height, 1], 1, 1, false), bytes.clone()].concat()),
        (Kind::Ktx2, ktx2.write(&[bytes])),
    ];
    all.retain(|(kind, _)| kind.lacking_feature().is_none());
    all
}

/// A little-endian TIFF file of one strip, with these tags besides those that locate it. If the
/// tags locate tiles, the strip is their data, from offset 8 on.
pub(super) fn tiff(tags: &[(u16, &[u16])], strip: &[u8]) -> Vec<u8> {
    let len = [strip.len() as u16];
    let mut tags = tags.to_vec();
    if !tags.iter().any(|&(tag, _)| tag == 324) {
        tags.extend([(273, &[8][..]), (279, &len)]);
    }
    tags.sort();
    let mut data = strip.to_vec();
    let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
    for (tag, values) in tags {
        let mut bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        if bytes.len() > 4 {
            let at = words(&[8 + data.len() as u32]);
            data.extend(std::mem::replace(&mut bytes, at));
        }
        bytes.resize(4, 0);
        directory.extend([words(&[u32::from(tag) | 3 << 16, values.len() as u32]), bytes].concat());
    }
    [b"II*\0".to_vec(), words(&[8 + data.len() as u32]), data, directory, vec![0; 4]].concat()
}

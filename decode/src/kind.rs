//! Telling what a file is.

use std::fmt;
use std::path::Path;

/// A file format that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// JPEG.
    Jpeg,
    /// Portable Network Graphics.
    Png,
    /// Truevision TGA.
    Tga,
    /// Windows bitmap.
    Bmp,
    /// WebP.
    WebP,
    /// Graphics Interchange Format.
    Gif,
    /// TIFF and BigTIFF.
    Tiff,
    /// The Quite OK Image format.
    Qoi,
    /// Radiance RGBE.
    Hdr,
    /// OpenEXR.
    Exr,
    /// DirectDraw Surface.
    Dds,
    /// Khronos texture, version 2.
    Ktx2,
    /// Basis Universal's own container. Its pixels need the `basis` feature.
    Basis,
}

impl Kind {
    /// How many leading bytes tell the kind.
    pub(crate) const HEAD_LEN: usize = 32;

    /// What the extension of `name` claims, in any case. A file that claims a kind and is of
    /// [no known type](crate::Cause::UnknownType) is a broken picture, rather than some other document.
    pub fn from_extension(name: impl AsRef<Path>) -> Option<Self> {
        Some(match name.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "jpg" | "jpeg" | "jpe" | "jfif" => Self::Jpeg,
            "png" | "apng" => Self::Png,
            "tga" | "tpic" => Self::Tga,
            "bmp" => Self::Bmp,
            "webp" => Self::WebP,
            "gif" => Self::Gif,
            "tif" | "tiff" => Self::Tiff,
            "qoi" => Self::Qoi,
            "hdr" | "rgbe" => Self::Hdr,
            "exr" => Self::Exr,
            "dds" => Self::Dds,
            "ktx2" => Self::Ktx2,
            "basis" => Self::Basis,
            _ => return None,
        })
    }

    pub(crate) fn from_signature(head: &[u8]) -> Option<Self> {
        let at =
            |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|h| h.starts_with(magic));
        // Text can begin with "BM", so the size of the second header must be a known one too.
        let bmp_header =
            || [12, 16, 40, 52, 56, 64, 108, 124].iter().any(|&n| at(14, &[n, 0, 0, 0]));
        Some(match head {
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            _ if at(0, b"\x89PNG") => Self::Png,
            _ if at(0, b"BM") && bmp_header() => Self::Bmp,
            _ if at(0, b"RIFF") && at(8, b"WEBP") => Self::WebP,
            _ if at(0, b"GIF87a") || at(0, b"GIF89a") => Self::Gif,
            _ if at(0, b"qoif") => Self::Qoi,
            _ if at(0, b"#?RADIANCE") || at(0, b"#?RGBE") => Self::Hdr,
            _ if at(0, b"\x76\x2f\x31\x01") => Self::Exr,
            _ if at(0, b"DDS \x7c") => Self::Dds,
            _ if at(0, b"\xabKTX 20\xbb\r\n\x1a\n") => Self::Ktx2,
            _ if at(0, b"sB") && at(3, b"\0\x4d\0") => Self::Basis,
            _ => return None,
        })
    }
}

/// Whether the colour map flag, image type and pixel depth are values that TGA defines.
pub(crate) fn could_be_tga(head: &[u8]) -> bool {
    matches!(head, [_, 0 | 1, 1..=3 | 9..=11, ..])
        && matches!(head.get(16), Some(8 | 15 | 16 | 24 | 32))
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Tga => "TGA",
            Self::Bmp => "BMP",
            Self::WebP => "WebP",
            Self::Gif => "GIF",
            Self::Tiff => "TIFF",
            Self::Qoi => "QOI",
            Self::Hdr => "HDR",
            Self::Exr => "EXR",
            Self::Dds => "DDS",
            Self::Ktx2 => "KTX2",
            Self::Basis => "Basis",
        })
    }
}

//! Telling what a file is.

use std::fmt;
use std::path::Path;

use crate::Cause;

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
    /// Khronos texture, version 1.
    Ktx,
    /// Photoshop's PSD and PSB.
    Psd,
    /// AVIF. It needs the `avif` feature.
    Avif,
    /// JPEG XL. It needs the `jxl` feature.
    Jxl,
    /// Scalable Vector Graphics. It needs the `svg` feature.
    Svg,
}

fn has(head: &[u8], offset: usize, magic: &[u8]) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(magic))
}

/// Whether an ISO media file claims one of these brands.
fn has_brand(head: &[u8], wanted: &[&[u8; 4]]) -> bool {
    let [len, name, brands @ ..] = head.as_chunks::<4>().0 else { return false };
    let count = (u32::from_be_bytes(*len) as usize / 4).saturating_sub(2);
    name == b"ftyp" && brands.iter().take(count).any(|brand| wanted.contains(&brand))
}

impl Kind {
    /// How many leading bytes tell the kind.
    pub(crate) const HEAD_LEN: usize = 64;

    /// What the extension of `name` claims, in any case. A file that claims a kind and is of
    /// [no known type](crate::Cause::UnknownType) is a broken picture, rather than some other document.
    ///
    /// AVIF, JPEG XL and SVG count only with their features.
    pub fn from_extension(name: impl AsRef<Path>) -> Option<Self> {
        Self::claimed_by(name.as_ref()).filter(|kind| kind.lacking_feature().is_none())
    }

    pub(crate) fn claimed_by(name: &Path) -> Option<Self> {
        Some(match name.extension()?.to_str()?.to_ascii_lowercase().as_str() {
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
            "ktx" => Self::Ktx,
            "psd" | "psb" => Self::Psd,
            "avif" => Self::Avif,
            "jxl" => Self::Jxl,
            "svg" | "svgz" => Self::Svg,
            _ => return None,
        })
    }

    pub(crate) fn from_signature(head: &[u8]) -> Option<Self> {
        let at = |offset: usize, magic: &[u8]| has(head, offset, magic);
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
            _ if at(0, b"\xabKTX 11\xbb\r\n\x1a\n") => Self::Ktx,
            _ if at(0, b"sB") && at(3, b"\0\x4d\0") => Self::Basis,
            _ if at(0, b"8BPS\0\x01") || at(0, b"8BPS\0\x02") => Self::Psd,
            _ if at(0, b"\xff\x0a") || at(0, b"\0\0\0\x0cJXL \r\n\x87\n") => Self::Jxl,
            _ if has_brand(head, &[b"avif", b"avis"]) => Self::Avif,
            _ => return None,
        })
    }

    /// The cargo feature that it needs to be recognised, if this build lacks that.
    pub(crate) fn lacking_feature(self) -> Option<&'static str> {
        match self {
            Self::Avif if !cfg!(feature = "avif") => Some("avif"),
            Self::Jxl if !cfg!(feature = "jxl") => Some("jxl"),
            Self::Svg if !cfg!(feature = "svg") => Some("svg"),
            _ => None,
        }
    }

    /// Why it cannot be decoded in a build without its feature.
    pub(crate) fn no_decoder(self) -> Cause {
        Cause::NoDecoder { format: self.name(), feature: self.lacking_feature() }
    }

    fn name(self) -> &'static str {
        match self {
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
            Self::Ktx => "KTX",
            Self::Psd => "PSD",
            Self::Avif => "AVIF",
            Self::Jxl => "JPEG XL",
            Self::Svg => "SVG",
        }
    }
}

/// The name of a picture format that there is no decoder for.
pub(crate) fn foreign_format(head: &[u8]) -> Option<&'static str> {
    const SIGNATURES: &[(usize, &[u8], &str)] = &[
        (0, b"\0\0\0\x0cjP  \r\n", "JPEG 2000"),
        (0, b"\xff\x4f\xff\x51", "JPEG 2000"),
        (0, b"II\xbc\x01", "JPEG XR"),
        (0, b"gimp xcf", "GIMP's XCF"),
        (30, b"mimetypeapplication/x-krita", "Krita"),
        (30, b"mimetypeimage/openraster", "OpenRaster"),
        (0, b"CSFCHUNK", "Clip Studio"),
        (0, b"PVR\x03", "PVR"),
        (0, b"\x13\xab\xa1\x5c", "raw ASTC"),
        (0, b"PKM 10", "PKM"),
        (0, b"PKM 20", "PKM"),
        (0, b"VTF\0", "VTF"),
        (0, b"SDPX\0", "DPX"),
        (0, b"XPDS\0", "DPX"),
        (0, b"\x80\x2a\x5f\xd7", "Cineon"),
        (0, b"icns\0", "ICNS"),
        (0, b"FUJIFILMCCD-RAW", "Fujifilm raw"),
        (0, b"IIRO\x08", "Olympus raw"),
        (0, b"IIU\0", "Panasonic raw"),
        (8, b"crx \0", "Canon raw"),
    ];
    match head {
        _ if has_brand(head, &[b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx"]) => {
            Some("HEIC")
        }
        _ if has_brand(head, &[b"mif1", b"msf1"]) => Some("HEIF"),
        [b'P', b'1'..=b'6' | b'F' | b'f', b'\n' | b' ', b'1'..=b'9' | b'#', ..] => Some("Netpbm"),
        [0, 0, 1, 0, 1..=255, 0, _, _, _, 0, 0 | 1, 0, ..] => Some("ICO"),
        _ => SIGNATURES.iter().find(|(at, magic, _)| has(head, *at, magic)).map(|it| it.2),
    }
}

/// How a TGA file of version 2 ends.
pub(crate) const TGA_FOOTER: &[u8] = b"TRUEVISION-XFILE.\0";

/// Whether the colour map flag, image type and pixel depth are values that TGA defines.
pub(crate) fn could_be_tga(head: &[u8]) -> bool {
    matches!(head, [_, 0 | 1, 1..=3 | 9..=11, ..])
        && matches!(head.get(16), Some(8 | 15 | 16 | 24 | 32))
}

pub(crate) fn is_markup(head: &[u8]) -> bool {
    head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start().starts_with(b"<")
}

/// Whether the first element, after any declarations and comments, is `svg`.
pub(crate) fn is_svg(mut markup: &[u8]) -> bool {
    while let Some(at) = memchr::memchr(b'<', markup) {
        markup = &markup[at + 1..];
        if markup.starts_with(b"!--") {
            markup = memchr::memmem::find(markup, b"-->").map_or(&[], |end| &markup[end..]);
        } else if !matches!(markup.first(), Some(b'?' | b'!')) {
            let name = markup.split(|byte| b"/> \t\r\n".contains(byte)).next().unwrap_or_default();
            return name == b"svg" || name.ends_with(b":svg");
        }
    }
    false
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

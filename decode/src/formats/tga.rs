//! What the fourth byte of a TGA file means. It is alpha in some files and padding in others.

use super::{Codec, Header, simple};
use crate::input::Input;
use crate::kind::TGA_FOOTER;
use crate::pixel::{self, Layout, Sink};
use crate::{ColorSpace, Kind, Limits, Result};

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let header = simple::header(Kind::Tga, input, limits)?;
    let alpha = Alpha::read(input)?;
    let is_declared = matches!(alpha, Alpha::Unused | Alpha::Premultiplied);
    let misread_in_version_1 = is_declared && header.layout.has_alpha();
    Ok(Header { codec: Codec::Tga(alpha), misread_in_version_1, ..header })
}

pub(super) fn decode(
    input: &mut Input,
    alpha: Alpha,
    space: ColorSpace,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (raster, mut pixels) = simple::decode(Kind::Tga, input)?;
    if alpha != Alpha::Premultiplied || sink.wants_straight_alpha() {
        alpha.apply(&mut pixels, raster.layout, space);
    }
    sink.picture(raster, &pixels)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alpha {
    /// The footer says that it means nothing.
    Unused,
    /// The header counts no bits of alpha, as many writers of real alpha leave it.
    Uncounted,
    Straight,
    Premultiplied,
}

impl Alpha {
    fn read(input: &mut Input) -> Result<Self> {
        let counted = input.range(17, 1)?[0] & 15 != 0;
        Ok(match attributes_type(input) {
            Some(0 | 1) => Self::Unused,
            Some(4) => Self::Premultiplied,
            _ if counted => Self::Straight,
            _ => Self::Uncounted,
        })
    }

    /// Makes the alpha of decoded pixels straight.
    fn apply(self, pixels: &mut [u8], layout: Layout, space: ColorSpace) {
        if !layout.has_alpha() {
            return;
        }
        let alphas = layout.channels - 1..;
        let is_invisible =
            || pixels[alphas.clone()].iter().step_by(layout.channels).all(|&a| a == 0);
        let is_padding = match self {
            Self::Unused => true,
            Self::Uncounted => is_invisible(),
            // Nobody paints a picture to hide all of it. But a blank is meant, and so are the zeros of data.
            Self::Straight => {
                space == ColorSpace::Srgb && is_invisible() && pixels.iter().any(|&v| v != 0)
            }
            Self::Premultiplied => return pixel::unpremultiply(pixels, layout),
        };
        if is_padding {
            pixels[alphas].iter_mut().step_by(layout.channels).for_each(|a| *a = u8::MAX);
        }
    }
}

/// The last field of the extension area, which only files of version 2 can have.
fn attributes_type(input: &mut Input) -> Option<u8> {
    const LEN: u16 = 495;
    let footer = input.tail(26).ok()?;
    let offset = u32::from_le_bytes(*footer.strip_suffix(TGA_FOOTER)?.first_chunk()?);
    let area = input.range(offset.into(), LEN.into()).ok()?;
    (offset != 0 && area.starts_with(&LEN.to_le_bytes())).then(|| area[area.len() - 1])
}

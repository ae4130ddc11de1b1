//! The built-in font.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

pub(super) static FONT: LazyLock<Font> = LazyLock::new(Font::new);

/// Lengths are fractions of the font's size.
pub(super) struct Font {
    pub(super) face: Face<'static>,
    ascii: [u16; 128],
    pub(super) advance: f32,
    pub(super) ascent: f32,
    pub(super) line_height: f32,
}

impl Font {
    fn new() -> Self {
        let face = Face::parse(epaint_default_fonts::HACK_REGULAR, 0).expect("the font is valid");
        let ascii = std::array::from_fn(|code| lookup(&face, char::from(code as u8)));
        let advance = face.glyph_hor_advance(GlyphId(lookup(&face, 'M'))).unwrap_or_default();
        let em = f32::from(face.units_per_em());
        Self {
            ascii,
            advance: f32::from(advance) / em,
            ascent: f32::from(face.ascender()) / em,
            line_height: f32::from(face.height()) / em,
            face,
        }
    }

    pub(super) fn glyph(&self, character: char) -> u16 {
        let known = self.ascii.get(character as usize).copied();
        known.unwrap_or_else(|| lookup(&self.face, character))
    }
}

/// Glyph 0 is the box that stands for a missing character.
fn lookup(face: &Face<'_>, character: char) -> u16 {
    face.glyph_index(character).map_or(0, |id| id.0)
}

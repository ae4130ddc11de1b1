//! From a string to placed glyphs.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use unicode_normalization::UnicodeNormalization;

use super::font::FONT;
use crate::Color;

/// The point of a text's box that lies at the text's position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Anchor(Vec2);

macro_rules! anchors {
    ($($name:ident = $x:literal, $y:literal, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub const $name: Self = Self(Vec2::new($x, $y));
    )*};
}

impl Anchor {
    anchors! {
        TOP_LEFT = 0.0, 0.0, "The top left corner.";
        TOP = 0.5, 0.0, "The middle of the top edge.";
        TOP_RIGHT = 1.0, 0.0, "The top right corner.";
        LEFT = 0.0, 0.5, "The middle of the left edge.";
        CENTER = 0.5, 0.5, "The middle of the box.";
        RIGHT = 1.0, 0.5, "The middle of the right edge.";
        BOTTOM_LEFT = 0.0, 1.0, "The bottom left corner.";
        BOTTOM = 0.5, 1.0, "The middle of the bottom edge.";
        BOTTOM_RIGHT = 1.0, 1.0, "The bottom right corner.";
    }
}

/// How a text looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextStyle {
    size: f32,
    color: Color,
    anchor: Anchor,
    halo: bool,
}

/// One glyph, as the vertex shader reads it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[doc(hidden)]
pub struct Glyph {
    pub position: Vec3,
    pub color: Color,
    /// Pixels from where `position` shows to the start of the glyph's baseline.
    pub offset: Vec2,
    /// The glyph's index in the font, and above bit 16 its size in sixteenths of a pixel.
    pub index_and_size: u32,
    /// Bit 0 asks for a halo. The top byte is the debug channel.
    pub flags: u32,
}

const MAX_SIZE: f32 = 4095.0;

impl TextStyle {
    /// White text of this size in pixels, anchored at its top left corner. Sizes are clamped to
    /// 4095; one that is not above 0 draws nothing.
    pub const fn new(size: f32) -> Self {
        let size = if size > 0.0 { size.min(MAX_SIZE) } else { 0.0 };
        Self { size, color: Color::WHITE, anchor: Anchor::TOP_LEFT, halo: false }
    }

    /// Sets the size, as [`new`](Self::new) does.
    #[must_use]
    pub const fn size(self, pixels: f32) -> Self {
        Self { size: Self::new(pixels).size, ..self }
    }

    /// Sets the colour.
    #[must_use]
    pub fn color(self, color: impl Into<Color>) -> Self {
        Self { color: color.into(), ..self }
    }

    /// Sets the point that lies at the text's position. Lines are aligned to the same side.
    #[must_use]
    pub const fn anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    /// Sets whether a dark rim keeps the text readable on any background.
    #[must_use]
    pub const fn halo(self, halo: bool) -> Self {
        Self { halo, ..self }
    }

    /// The width and height of `text` in pixels. A line feed starts a new line.
    pub fn measure(&self, text: &str) -> Vec2 {
        let columns = text.lines().map(columns).max().unwrap_or(0);
        Vec2::new(columns as f32, text.lines().count() as f32) * self.cell()
    }

    fn cell(&self) -> Vec2 {
        Vec2::new(FONT.advance, FONT.line_height) * self.size
    }

    /// Hands over each visible glyph of `text`, moved by `offset` pixels from `position`.
    #[doc(hidden)]
    pub fn lay_out(&self, text: &str, position: Vec3, offset: Vec2, mut place: impl FnMut(Glyph)) {
        if self.size == 0.0 || !position.is_finite() || !offset.is_finite() {
            return;
        }
        let cell = self.cell();
        let Anchor(anchor) = self.anchor;
        let top = offset.y - anchor.y * cell.y * text.lines().count() as f32;
        for (row, line) in text.lines().enumerate() {
            let left = offset.x - anchor.x * cell.x * columns(line) as f32;
            // On whole pixels, horizontal strokes stay crisp.
            let baseline = (top + FONT.ascent * self.size + row as f32 * cell.y).round();
            for (column, character) in cells(line).filter(|(_, c)| !c.is_whitespace()) {
                place(Glyph {
                    position,
                    color: self.color,
                    offset: Vec2::new(left.round() + column as f32 * cell.x, baseline),
                    index_and_size: u32::from(FONT.glyph(character))
                        | ((self.size * 16.0) as u32) << 16,
                    flags: self.halo.into(),
                });
            }
        }
    }
}

/// Each character with its column. An accent that follows its letter, as in file names from macOS,
/// is joined to it, or left out if Unicode has no such letter.
fn cells(line: &str) -> impl Iterator<Item = (usize, char)> {
    line.nfc().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).scan(0usize, |next, character| {
        *next = (*next + 1).next_multiple_of(if character == '\t' { 4 } else { 1 });
        Some((*next - 1, character))
    })
}

fn columns(line: &str) -> usize {
    cells(line).last().map_or(0, |(column, _)| column + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_measured_in_cells() {
        let style = TextStyle::new(20.0);
        let cell = style.measure("x");
        assert!((11.0..13.0).contains(&cell.x) && (20.0..26.0).contains(&cell.y), "{cell}");
        assert_eq!(style.measure("a\tb\r\nЖe\u{301}"), cell * Vec2::new(5.0, 2.0));
        assert_eq!(style.measure(""), Vec2::ZERO);
        assert_eq!(TextStyle::new(f32::NAN).measure("x"), Vec2::ZERO);
    }
}

//! What a type's icon shows, and where its label goes.

use glam::{Vec2, Vec4, Vec4Swizzles};
use kelson_gfx_core::Color;
use kelson_gfx_core::text::{Anchor, TextBatch, TextStyle};

use super::paper::{PARTS, SIDE};

/// In pixels. Smaller text is only a smudge.
const SMALLEST_LABEL: f32 = 5.0;

/// The icon of a type of file. An [`IconCache`](super::IconCache) has its picture, without the
/// label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Icon {
    /// A few letters, such as `PNG`. May be empty.
    pub label: String,
    /// Degrees round the colour wheel: 0 is red, 120 green and 240 blue.
    pub hue: u16,
    /// What is drawn on it.
    pub figure: Figure,
}

/// The emblem on an [`Icon`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Figure {
    // `previews/icon.comp` has the same numbers.
    /// None.
    Blank = 0,
    /// Ruled lines.
    Lines = 1,
    /// Mountains and a sun.
    Landscape = 2,
    /// A wireframe box.
    Box = 3,
    /// A sound wave.
    Wave = 4,
    /// A folder, in place of the sheet of paper.
    Folder = 5,
}

/// Where and how to write an icon's label, with any text renderer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Label<'a> {
    /// What to write.
    pub text: &'a str,
    /// Where the middle of the text goes.
    pub center: Vec2,
    /// The size at which it fits, in a monospaced font.
    pub size: f32,
    /// A colour that stands out from the backing.
    pub color: Color,
}

impl Icon {
    /// The hue wraps round at 360.
    pub fn new(label: impl Into<String>, hue: u16, figure: Figure) -> Self {
        Self { label: label.into(), hue: hue % 360, figure }
    }

    /// The label for a picture that is drawn in a square with this top left corner and side.
    /// `None` if it is empty, or would be too small to read.
    pub fn label_at(&self, corner: impl Into<Vec2>, side: f32) -> Option<Label<'_>> {
        let area = Vec4::from(PARTS.label) * (side / SIDE as f32);
        let room = area.zw() - area.xy();
        let width_at_one_pixel = TextStyle::new(1.0).measure(&self.label).x;
        let size = room.y.min(room.x / width_at_one_pixel);
        let center = corner.into() + area.xy() + room / 2.0;
        let label = Label { text: &self.label, center, size, color: Color::WHITE };
        (!self.label.is_empty() && size >= SMALLEST_LABEL).then_some(label)
    }
}

impl Label<'_> {
    /// Writes it with Kelson's own text renderer.
    pub fn add_to(self, batch: &mut TextBatch) {
        let style = TextStyle::new(self.size).color(self.color).anchor(Anchor::CENTER);
        batch.add(self.center, self.text, style);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_in_its_area_at_any_length_and_size() {
        for (letters, side) in (1..12).flat_map(|n| [128.0, 300.0, 2048.0].map(|side| (n, side))) {
            let icon = Icon::new("W".repeat(letters), 0, Figure::Lines);
            let label = icon.label_at([10.0, 20.0], side).unwrap();
            let area = Vec4::from(PARTS.label) * side / 512.0 + Vec4::new(10.0, 20.0, 10.0, 20.0);
            let half =
                Vec2::new(TextStyle::new(label.size).measure(label.text).x, label.size) / 2.0;
            assert!((label.center - half).cmpge(area.xy() - 0.5).all(), "{label:?}");
            assert!((label.center + half).cmple(area.zw() + 0.5).all(), "{label:?}");
        }
    }

    #[test]
    fn empty_and_tiny_labels_are_left_out() {
        assert_eq!(Icon::new("", 0, Figure::Folder).label_at([0.0; 2], 128.0), None);
        for side in [16.0, 0.0, -64.0, f32::NAN] {
            assert_eq!(Icon::new("PNG", 0, Figure::Lines).label_at([0.0; 2], side), None);
        }
    }
}

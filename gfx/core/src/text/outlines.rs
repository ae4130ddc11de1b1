//! Packs the outlines of all glyphs for the shaders, which read them through `text/font.glsl`.

use glam::Vec2;
use ttf_parser::{GlyphId, OutlineBuilder};

use super::font::FONT;

/// A header for each glyph, then all curves.
pub(super) fn pack() -> Vec<[u32; 4]> {
    let count = FONT.face.number_of_glyphs();
    let scale = f32::from(i16::MAX) / (2.0 * f32::from(FONT.face.units_per_em()));
    let mut packer = Packer { rows: vec![[0; 4]; count.into()], scale, pen: Vec2::ZERO };
    for index in 0..count {
        let first = packer.rows.len() as u32;
        if let Some(bounds) = FONT.face.outline_glyph(GlyphId(index), &mut packer) {
            let [min, max] = [(bounds.x_min, bounds.y_min), (bounds.x_max, bounds.y_max)]
                .map(|(x, y)| packer.word(Vec2::new(x.into(), y.into())));
            packer.rows[usize::from(index)] = [min, max, first, packer.rows.len() as u32];
        }
    }
    packer.rows
}

struct Packer {
    rows: Vec<[u32; 4]>,
    scale: f32,
    pen: Vec2,
}

impl Packer {
    fn word(&self, point: Vec2) -> u32 {
        let half = |value: f32| u32::from(((value * self.scale).round() as i16).cast_unsigned());
        half(point.x) | half(point.y) << 16
    }

    fn add(&mut self, control: Vec2, end: Vec2) {
        if end != self.pen {
            self.rows.push([self.word(self.pen), self.word(control), self.word(end), 0]);
            self.pen = end;
        }
    }
}

/// The parser closes each contour with a line of its own.
impl OutlineBuilder for Packer {
    fn move_to(&mut self, x: f32, y: f32) {
        self.pen = Vec2::new(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.add(self.pen.midpoint(Vec2::new(x, y)), Vec2::new(x, y));
    }

    /// Splits the curve where it turns in y, so that a ray crosses each part at most once.
    fn quad_to(&mut self, control_x: f32, control_y: f32, x: f32, y: f32) {
        let start = self.pen;
        let control = Vec2::new(control_x, control_y);
        let end = Vec2::new(x, y);
        if (control.y - start.y) * (end.y - control.y) < 0.0 {
            let extremum = (start.y - control.y) / (start.y - 2.0 * control.y + end.y);
            let first = start.lerp(control, extremum);
            let second = control.lerp(end, extremum);
            self.add(first, first.lerp(second, extremum));
            self.add(second, end);
        } else {
            self.add(control, end);
        }
    }

    fn curve_to(&mut self, _: f32, _: f32, _: f32, _: f32, _: f32, _: f32) {
        unreachable!("a TrueType font has no cubic curves");
    }

    fn close(&mut self) {}
}

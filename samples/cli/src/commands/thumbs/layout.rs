//! Where things go on the contact sheet.

use kelson_gfx::Rect;
use kelson_gfx::glam::Vec2;

/// Cells shrink to keep a sheet within this on both sides, where every viewer can open it.
const LONGEST_SIDE: u32 = 8192;
pub(super) const MARGIN: u32 = 24;
pub(super) const HEADER: u32 = 60;
pub(super) const FOOTER: u32 = 36;
const NARROWEST: u32 = 560;

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) columns: u32,
    rows: u32,
    /// The side of the square that holds a picture.
    side: u32,
}

/// The parts of one cell, within its row.
pub(super) struct Cell {
    pub(super) frame: Rect,
    pub(super) picture: Rect,
    /// Empty where the cells are too small for text.
    pub(super) caption: Rect,
}

impl Layout {
    pub(super) fn new(count: usize, size: u32) -> Self {
        let count = count.max(1) as u32;
        let fitting = |side| {
            let cell = Self { columns: 1, rows: 1, side };
            let most = (LONGEST_SIDE - 2 * MARGIN) / cell.pitch();
            let shape = cell.row_height() as f32 / cell.pitch() as f32;
            let ideal = (count as f32 * shape * 16.0 / 9.0).sqrt().round() as u32;
            // Near the shape of a screen, with the last row as full as can be.
            let near = ideal.saturating_sub(1).clamp(1, most)..=(ideal + 1).min(most);
            let columns = near.rev().min_by_key(|&n| count.next_multiple_of(n)).unwrap_or(1);
            let columns = if count <= 6 { count.min(most) } else { columns };
            Self { columns, rows: count.div_ceil(columns), side }
        };
        let mut shrinking = (4..=size.clamp(96, 1024)).rev().map(fitting);
        shrinking.find(|layout| layout.size()[1] <= LONGEST_SIDE).unwrap_or_else(|| fitting(4))
    }

    pub(super) fn size(self) -> [u32; 2] {
        let width = self.columns * self.pitch() - self.gap() + 2 * MARGIN;
        [width.max(NARROWEST), HEADER + self.rows * self.row_height() + FOOTER]
    }

    pub(super) fn row_height(self) -> u32 {
        self.pitch() + self.caption_height()
    }

    pub(super) fn cell(self, column: u32) -> Cell {
        let [side, padding, caption] =
            [self.side, self.padding(), self.caption_height()].map(|n| n as f32);
        let corner = Vec2::new((MARGIN + column * self.pitch()) as f32, 0.0);
        let outer = side + 2.0 * padding;
        Cell {
            frame: Rect::new(corner, [outer, outer + caption]),
            picture: Rect::new(corner + padding, [side; 2]),
            caption: Rect::new(corner + Vec2::new(padding, side + padding), [side, caption]),
        }
    }

    fn pitch(self) -> u32 {
        self.side + 2 * self.padding() + self.gap()
    }

    fn padding(self) -> u32 {
        (self.side / 16).clamp(1, 8)
    }

    fn gap(self) -> u32 {
        (self.side / 12).clamp(1, 12)
    }

    /// Two lines of text, one, or none.
    fn caption_height(self) -> u32 {
        match self.side {
            96.. => 36,
            48.. => 18,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_has_a_cell_on_a_sheet_that_viewers_can_open() {
        for count in (0..300).chain([2_000, 10_000, 100_000, 1_000_000]) {
            for size in [1, 128, 500, 65_536] {
                let layout = Layout::new(count, size);
                assert!((layout.columns * layout.rows) as usize >= count, "{layout:?}");
                assert!(layout.size().iter().all(|&side| side <= LONGEST_SIDE), "{layout:?}");
                let last = layout.cell(layout.columns - 1).frame.max();
                assert!(last.x < layout.size()[0] as f32 && last.y < layout.row_height() as f32);
            }
        }
        assert_eq!(Layout::new(1_000, 128).side, 128);
    }
}

//! A list with columns, of which only the visible rows are laid out.

use egui::{
    Color32, Rect, ScrollArea, Sense, TextStyle, Ui,
    text::{LayoutJob, TextWrapping},
    vec2,
};

const ROW: f32 = 21.0;

pub(crate) struct Table<'a, const N: usize> {
    /// Each with its title and its share of the width.
    pub(crate) columns: [(&'a str, f32); N],
    pub(crate) rows: usize,
    pub(crate) selected: Option<usize>,
}

impl<const N: usize> Table<'_, N> {
    /// Fills the rest of `ui`, and returns the row that was clicked.
    pub(crate) fn show(&self, ui: &mut Ui, cells: impl Fn(usize) -> [String; N]) -> Option<usize> {
        let mut clicked = None;
        let (text, weak) = (ui.visuals().text_color(), ui.visuals().weak_text_color());
        ui.spacing_mut().item_spacing.y = 0.0;
        let size = vec2(ui.available_width() - ui.spacing().scroll.allocated_width(), ROW);
        let (_, header) = ui.allocate_space(size);
        self.paint(ui, header, self.columns.map(|(title, _)| title.into()), [weak; 2]);
        ui.painter().hline(header.x_range(), header.bottom() - 0.5, ui.visuals().window_stroke);

        let scroll = ScrollArea::vertical().id_salt(self.columns[0].0).min_scrolled_height(0.0);
        scroll.auto_shrink(false).show_rows(ui, ROW, self.rows, |ui, rows| {
            for row in rows {
                let (rect, response) = ui.allocate_exact_size(size, Sense::CLICK);
                if self.selected == Some(row) {
                    ui.painter().rect_filled(rect, 3, ui.visuals().selection.bg_fill);
                } else if response.hovered() {
                    ui.painter().rect_filled(rect, 3, ui.visuals().faint_bg_color);
                }
                clicked = response.clicked().then_some(row).or(clicked);
                if self.paint(ui, rect, cells(row), [text, weak.lerp_to_gamma(text, 0.3)]) {
                    response.on_hover_text_at_pointer(cells(row).join("\n"));
                }
            }
        });
        clicked
    }

    /// `colors` are for the first cell and for the rest. True if a cell was cut short.
    fn paint(&self, ui: &Ui, row: Rect, cells: [String; N], colors: [Color32; 2]) -> bool {
        let unit = row.width() / self.columns.iter().map(|(_, share)| share).sum::<f32>();
        let mut left = row.left() + 4.0;
        let mut cut = false;
        for (column, (text, (_, share))) in cells.into_iter().zip(self.columns).enumerate() {
            let font = TextStyle::Body.resolve(ui.style());
            let color = colors[column.min(1)];
            let mut job = LayoutJob::simple_singleline(text, font, color);
            job.wrap = TextWrapping::truncate_at_width(share * unit - 8.0);
            let galley = ui.painter().layout_job(job);
            cut |= galley.elided;
            ui.painter().galley(
                egui::pos2(left, row.center().y - galley.size().y / 2.0),
                galley,
                color,
            );
            left += share * unit;
        }
        cut
    }
}

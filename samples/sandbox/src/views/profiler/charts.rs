//! Bars.

use egui::{Align2, Color32, Mesh, Rect, Sense, TextStyle, Ui, pos2, vec2};

/// A series that scrolls in from the right.
pub(super) struct History {
    pub(super) slots: usize,
    /// The value of a full bar.
    pub(super) top: f32,
    pub(super) height: f32,
    pub(super) color: Color32,
}

impl History {
    /// Takes the values newest first. Returns how many back the one under the pointer is.
    pub(super) fn show(
        &self,
        ui: &mut Ui,
        values: impl Iterator<Item = f32>,
        caption: &str,
    ) -> Option<usize> {
        let (rect, response) =
            ui.allocate_exact_size(vec2(ui.available_width(), self.height), Sense::hover());
        ui.painter().rect_filled(rect, 3, ui.visuals().panel_fill);
        let width = rect.width() / self.slots as f32;
        let hovered =
            response.hover_pos().map(|pointer| ((rect.right() - pointer.x) / width) as usize);
        // Only a low strip has its caption over its bars.
        let tallest = if self.height > 40.0 { self.height - 18.0 } else { self.height };
        let mut bars = Mesh::default();
        for (age, value) in values.enumerate().take(self.slots) {
            let corner = pos2(rect.right() - age as f32 * width, rect.bottom());
            let size = vec2(width, (value / self.top).min(1.0) * tallest);
            let color = if hovered == Some(age) {
                ui.visuals().text_color()
            } else {
                self.color.gamma_multiply(0.6)
            };
            bars.add_colored_rect(Rect::from_min_max(corner - size, corner), color);
        }
        ui.painter().add(bars);
        let font = TextStyle::Small.resolve(ui.style());
        let color = ui.visuals().text_color();
        ui.painter().text(rect.min + vec2(5.0, 3.0), Align2::LEFT_TOP, caption, font, color);
        hovered
    }
}

/// A name and a figure, over a bar that is filled to `share`.
pub(super) fn meter(ui: &mut Ui, name: &str, figure: &str, share: f32, color: Color32) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 18.0));
    let filled = rect.with_max_x(rect.left() + rect.width() * share.min(1.0));
    if share > 0.0 {
        ui.painter().rect_filled(filled, 3, color.gamma_multiply(0.3));
    }
    let font = TextStyle::Body.resolve(ui.style());
    let text = ui.visuals().text_color();
    let figure = ui.painter().layout_no_wrap(figure.into(), font.clone(), text);
    let right =
        Align2::RIGHT_CENTER.anchor_size(rect.right_center() - vec2(5.0, 0.0), figure.size());
    let painter = ui.painter_at(rect.with_max_x(right.left() - 4.0));
    painter.text(rect.left_center() + vec2(5.0, 0.0), Align2::LEFT_CENTER, name, font, text);
    ui.painter().galley(right.min, figure, text);
}

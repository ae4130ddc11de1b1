//! Where a picture lies in its area, and the mouse that moves it.

use egui::{Rect, Response, Ui, Vec2};

#[derive(Default)]
pub(super) struct Zoom {
    /// Pixels for each texel of the first mip, or `None` to fit.
    scale: Option<f32>,
    /// From the middle of the area to that of the picture.
    offset: Vec2,
    /// The scale of the last frame.
    shown: f32,
    /// A place to bring to the middle, as a share of the picture's sides.
    target: Option<Vec2>,
}

impl Zoom {
    pub(super) fn buttons(&mut self, ui: &mut Ui) {
        for (name, scale) in [("Fit", None), ("1:1", Some(1.0))] {
            if ui.selectable_label(self.scale == scale, name).clicked() {
                self.scale = scale;
                self.offset = Vec2::ZERO;
            }
        }
        let percent = egui::Label::new(format!("{:.0}%", self.shown * 100.0));
        ui.add_sized([40.0, ui.spacing().interact_size.y], percent);
    }

    /// Shows a place in the middle, at no less than this scale.
    pub(super) fn go_to(&mut self, share: Vec2, scale: f32) {
        self.target = Some(share);
        self.scale = Some(scale.max(self.shown));
    }

    /// Follows the mouse, and returns the rectangle of a picture of this many texels.
    pub(super) fn place(&mut self, ui: &Ui, area: &Response, texels: Vec2) -> Rect {
        let size = texels / ui.pixels_per_point();
        let middle = area.rect.center();
        let mut scale = self.scale.unwrap_or((area.rect.size() / size).min_elem().max(1e-3));
        let factor = ui.input(|i| i.zoom_delta() * (i.smooth_scroll_delta.y / 200.0).exp());
        if let Some(pointer) = area.hover_pos().filter(|_| factor != 1.0) {
            // The texel under the pointer stays there.
            let anchor = pointer - middle;
            let new = (scale * factor).clamp(0.01, 1024.0);
            self.offset = anchor + (self.offset - anchor) * (new / scale);
            scale = new;
            self.scale = Some(new);
        }
        if let Some(share) = self.target.take() {
            self.offset = (Vec2::splat(0.5) - share) * size * scale;
        }
        let reach = ((size * scale + area.rect.size()) / 2.0 - Vec2::splat(16.0)).max(Vec2::ZERO);
        self.offset = (self.offset + area.drag_delta()).clamp(-reach, reach);
        if area.double_clicked() {
            self.scale = None;
            self.offset = Vec2::ZERO;
        }
        if std::mem::replace(&mut self.shown, scale) != scale {
            ui.ctx().request_repaint();
        }

        // On whole pixels, so that 1:1 is exact.
        let corner = middle + self.offset - size * scale / 2.0;
        let corner = (corner * ui.pixels_per_point()).round() / ui.pixels_per_point();
        Rect::from_min_size(corner, size * scale)
    }
}

//! How often each value in the range occurs.

use egui::{Color32, Mesh, Rect, Sense, Shape, Ui, pos2, vec2};

use super::probe::{BINS, Survey};
use crate::theme::Palette;

const HEIGHT: f32 = 64.0;

/// Heights are logarithmic, so that a few texels show beside a background of one value.
pub(super) fn show(ui: &mut Ui, survey: Option<&Survey>, channels: [bool; 4], colors: &Palette) {
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::hover());
    ui.painter().rect_filled(rect, 5, colors.well);
    let Some(survey) = survey else { return };
    let rect = rect.shrink(4.0);
    let shown = Vec::from_iter((0..4).filter(|&channel| channels[channel]));
    let most = shown.iter().flat_map(|&channel| survey.bins[channel]).max().unwrap_or(0).max(1);
    let edge = |bin: usize| rect.left() + rect.width() * bin as f32 / BINS as f32;
    for &channel in &shown {
        let hues = [colors.red, colors.green, colors.blue, colors.weak];
        let color: Color32 = if shown.len() == 1 { colors.text } else { hues[channel] };
        let mut bars = Mesh::default();
        for (bin, &count) in survey.bins[channel].iter().enumerate().filter(|(_, n)| **n > 0) {
            let top =
                rect.bottom() - rect.height() * (count as f32).ln_1p() / (most as f32).ln_1p();
            let bar = Rect::from_min_max(pos2(edge(bin), top), pos2(edge(bin + 1), rect.bottom()));
            bars.add_colored_rect(bar, color.gamma_multiply(0.25));
            bars.add_colored_rect(bar.with_max_y(top + 1.5), color);
        }
        ui.painter().add(Shape::mesh(bars));
    }
    if let Some(pointer) = response.hover_pos() {
        let bin = (((pointer.x - rect.left()) / rect.width() * BINS as f32) as usize).min(BINS - 1);
        let counts = shown.iter().map(|&channel| survey.bins[channel][bin].to_string());
        let counts = Vec::from_iter(counts).join(", ");
        response.on_hover_text_at_pointer(format!("Bin {} of {BINS}: {counts}", bin + 1));
    }
}

//! One file in the grid.

use egui::{
    Align, Align2, Color32, FontId, Rect, Response, Role, Sense, TextStyle, Ui, Vec2, WidgetInfo,
    text::{LayoutJob, TextWrapping},
    vec2,
};
use kelson_gfx::{egui::Picture, previews::Label};

use super::thumbnails::Thumbnail;
use crate::{DraggedFile, folder::Entry, widgets::bytes};

const PADDING: f32 = 6.0;
const CAPTION: f32 = 18.0;

/// The least room for a cell whose picture has this side.
pub(super) fn size(side: f32) -> Vec2 {
    vec2(side, side + CAPTION) + Vec2::splat(2.0 * PADDING)
}

pub(super) fn show(
    ui: &Ui,
    (rect, side): (Rect, f32),
    (entry, whereabouts): (&Entry, &str),
    thumbnail: &Thumbnail,
    selected: bool,
) -> Response {
    let response =
        ui.interact(rect, ui.make_persistent_id(&entry.path), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::selected(Role::GridCell, true, selected, &entry.name));
    let visuals = ui.visuals();
    if selected || response.hovered() {
        let fill = if selected { visuals.selection.bg_fill } else { visuals.faint_bg_color };
        ui.painter().rect_filled(rect.shrink(1.0), 5, fill);
    }

    let middle = (rect.center_top() + vec2(0.0, PADDING + side / 2.0)).round();
    let frame = Rect::from_center_size(middle, Vec2::splat(side));
    if let Some(image) = &thumbnail.image {
        // Pixel art stays crisp.
        let small = image.size().iter().all(|&texels| texels as f32 <= side / 2.0);
        let picture = Picture::new(image);
        if small { picture.nearest() } else { picture }.paint_at(ui, frame);

        let label = thumbnail
            .icon
            .as_ref()
            .and_then(|icon| icon.label_at((frame.left(), frame.top()), side));
        if let Some(Label { text, center, size, color, .. }) = label {
            let font = FontId::monospace(size.floor());
            let color = Color32::from_rgb(color.r, color.g, color.b);
            ui.painter().text(center.to_array().into(), Align2::CENTER_CENTER, text, font, color);
        }
    }
    if thumbnail.error.is_some() {
        let badge = frame.right_bottom() - Vec2::splat(10.0);
        ui.painter().circle_filled(badge, 8.0, visuals.error_fg_color);
        let font = FontId::monospace(12.0);
        ui.painter().text(badge, Align2::CENTER_CENTER, "!", font, visuals.extreme_bg_color);
    }

    let font = TextStyle::Small.resolve(ui.style());
    let mut caption = LayoutJob::simple_singleline(entry.name.clone(), font, visuals.text_color());
    caption.wrap = TextWrapping::truncate_at_width(rect.width() - 8.0);
    caption.halign = Align::Center;
    let caption = ui.painter().layout_job(caption);
    ui.painter().galley(frame.center_bottom() + vec2(0.0, 4.0), caption, Color32::PLACEHOLDER);

    if !entry.is_folder {
        response.dnd_set_drag_payload(DraggedFile(entry.path.clone()));
    }
    response.on_hover_ui(|ui| {
        ui.label(whereabouts);
        if let Some(stamp) = entry.stamp {
            let pixels = thumbnail.source_size.map(|[x, y]| format!("{x} × {y} · "));
            ui.weak(pixels.unwrap_or_default() + &bytes(stamp.size()));
        }
        if let Some(error) = &thumbnail.error {
            ui.colored_label(ui.visuals().error_fg_color, error);
        }
    })
}

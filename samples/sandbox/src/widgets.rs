//! Small parts that several views use.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use egui::{
    Align, Area, Color32, Context, Frame, Id, InnerResponse, Label, Layout, Margin, Order, Rect,
    RichText, Sense, TextEdit, Ui, Vec2,
    text::{CCursor, CCursorRange},
};
use log::Level;

/// The payload of a file that is dragged from the assets. Take it with
/// [`egui::Response::dnd_release_payload`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DraggedFile(pub PathBuf);

/// A size in bytes, to three figures or so.
pub(crate) fn bytes(count: u64) -> String {
    let step = (count.max(1).ilog2() / 10).min(4);
    let value = count as f64 / f64::from(1024_u16).powi(step as i32);
    let decimals = usize::from(step > 0 && value < 100.0);
    format!("{value:.decimals$} {}", ["B", "KiB", "MiB", "GiB", "TiB"][step as usize])
}

pub(crate) fn millis(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

/// "1 file", "2 files".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The last part of a path, for showing.
pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// A loaded texture is named by its path, or by its number in a model and the path of that.
pub(crate) fn texture_name(name: &Path) -> String {
    let whole = name.to_string_lossy();
    match whole.split_once(" of ").filter(|(image, _)| image.starts_with("image ")) {
        Some((image, model)) => format!("{}, {image}", file_name(model.as_ref())),
        None => file_name(name),
    }
}

pub(crate) fn level_color(ui: &Ui, level: Level) -> Color32 {
    match level {
        Level::Error => ui.visuals().error_fg_color,
        Level::Warn => ui.visuals().warn_fg_color,
        Level::Info => ui.visuals().hyperlink_color,
        Level::Debug | Level::Trace => ui.visuals().weak_text_color(),
    }
}

/// A one-line text box as tall as a button.
pub(crate) fn text_box<'a>(text: &'a mut String, hint: &'static str) -> TextEdit<'a> {
    TextEdit::singleline(text).hint_text(hint).margin(Margin::symmetric(6, 3))
}

/// Gives a text box the keyboard, with all of its text selected.
pub(crate) fn focus_text_box(ctx: &Context, id: Id, text: &str) {
    ctx.memory_mut(|memory| memory.request_focus(id));
    let mut state = TextEdit::load_state(ctx, id).unwrap_or_default();
    let all = CCursorRange::two(CCursor::new(0), CCursor::end_of_str(text));
    state.cursor.set_char_range(Some(all));
    state.store(ctx, id);
}

/// Lays out from the right end of a row.
pub(crate) fn from_right<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), add).inner
}

/// In a wrapping row, controls that stay together. They start a new line unless `width` is left.
pub(crate) fn unbroken(ui: &mut Ui, width: f32, add: impl FnOnce(&mut Ui)) {
    let size = egui::vec2(width.min(ui.max_rect().width()), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), add);
}

/// A row of controls in two parts. The right one is laid out from its right end.
/// In a view narrower than `width` each has a row to itself.
pub(crate) fn toolbar(ui: &mut Ui, width: f32, mut add: impl FnMut(&mut Ui, Side)) {
    if ui.available_width() < width {
        ui.horizontal_wrapped(|ui| add(ui, Side::Left));
        ui.horizontal(|ui| from_right(ui, |ui| add(ui, Side::Right)));
    } else {
        ui.horizontal(|ui| {
            add(ui, Side::Left);
            from_right(ui, |ui| add(ui, Side::Right));
        });
    }
}

pub(crate) enum Side {
    Left,
    Right,
}

/// The file that has just been dropped anywhere on a view.
pub(crate) fn dropped_file(ui: &Ui) -> Option<PathBuf> {
    let zone = ui.interact(ui.max_rect(), ui.make_persistent_id("drop zone"), Sense::hover());
    zone.dnd_release_payload::<DraggedFile>().map(|file| file.0.clone())
}

/// Names what is being dragged, beside the pointer.
pub(crate) fn drag_label(ctx: &Context, text: &str) {
    let Some(pointer) = ctx.pointer_latest_pos() else { return };
    let label = Area::new(Id::unique("drag label")).order(Order::Tooltip).interactable(false);
    label.fixed_pos(pointer + Vec2::splat(14.0)).show(ctx, |ui| {
        Frame::popup(ui.style()).show(ui, |ui| ui.add(Label::new(text).extend()));
    });
}

/// A sunken area that fills the rest of a view.
pub(crate) fn well<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> InnerResponse<R> {
    let frame = Frame::new().fill(ui.visuals().extreme_bg_color).corner_radius(5).inner_margin(4);
    frame.show(ui, |ui| {
        ui.take_available_space();
        add(ui)
    })
}

/// A strip along the bottom of a view. Add it before what fills the rest.
pub(crate) fn footer<R>(ui: &mut Ui, name: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new().inner_margin(Margin { top: 6, ..Margin::ZERO });
    let panel = egui::Panel::bottom(name).resizable(false).show_separator_line(false);
    panel.frame(frame).show(ui, add).inner
}

/// What a view says when it has nothing to show.
pub(crate) fn empty(ui: &mut Ui, heading: &str, advice: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space((ui.available_height() * 0.4 - 30.0).max(0.0));
        ui.label(RichText::new(heading).heading().weak());
        ui.weak(advice);
    });
}

/// The pattern that shows through transparent pictures.
pub(crate) fn checkerboard(ui: &Ui, rect: Rect) {
    const SIDE: f32 = 12.0;
    let rect = rect.intersect(ui.clip_rect());
    let mut mesh = egui::Mesh::default();
    let [columns, rows] = [rect.width(), rect.height()].map(|side| (side / SIDE).ceil() as u32);
    for (column, row) in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
        let corner = rect.min + egui::vec2(column as f32, row as f32) * SIDE;
        let grey = Color32::from_gray(if (column + row) % 2 == 0 { 108 } else { 132 });
        mesh.add_colored_rect(Rect::from_min_size(corner, Vec2::splat(SIDE)).intersect(rect), grey);
    }
    ui.painter().add(mesh);
}

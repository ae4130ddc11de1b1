//! Rows of a label and its values. Showing a value never changes it, even one out of range.

use std::ops::RangeInclusive;

use egui::{DragValue, Label, RichText, Ui, vec2};
use kelson_gfx::glam::{EulerRot, Quat, Vec3, Vec4};

const LABEL: f32 = 86.0;
/// A row grows with its view up to this width.
const WIDEST: f32 = 420.0;

/// The values that a field takes, and its change for each point dragged.
#[derive(Clone)]
pub(super) struct Scale(pub(super) RangeInclusive<f32>, pub(super) f32);

pub(super) const SHARE: Scale = Scale(0.0..=1.0, 0.005);
pub(super) const SIGNED: Scale = Scale(-1e6..=1e6, 0.02);
pub(super) const POSITIVE: Scale = Scale(0.0..=1e6, 0.01);
pub(super) const DISTANCE: Scale = Scale(0.0..=1e6, 5.0);

pub(super) fn row<R>(ui: &mut Ui, label: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let row = ui.horizontal(|ui| {
        ui.set_max_width(ui.available_width().min(WIDEST));
        ui.spacing_mut().item_spacing.x = 3.0;
        ui.spacing_mut().button_padding = vec2(4.0, 1.0);
        let text = ui.add(Label::new(RichText::new(label).weak()).selectable(false));
        ui.add_space((LABEL - text.rect.width()).max(0.0));
        ui.push_id(label, add).inner
    });
    row.inner
}

/// Numbers that share the rest of a row. True if one was changed.
pub(super) fn cells(ui: &mut Ui, values: &mut [f32], Scale(range, speed): Scale) -> bool {
    let count = values.len() as f32;
    let gap = ui.spacing().item_spacing.x;
    let size = vec2(((ui.available_width() + gap) / count - gap).floor().max(24.0), 20.0);
    let mut changed = false;
    for value in values {
        let mut edited = *value;
        let cell = DragValue::new(&mut edited).range(range.clone()).clamp_existing_to_range(false);
        // A half-typed number, such as a rate of 5 on the way to 500, is not meant.
        let cell = cell.speed(speed).update_while_editing(false).clip_text(true);
        let cell = cell.custom_formatter(|value, _| short(value));
        if ui.add_sized(size, cell).changed() && edited.is_finite() {
            (*value, changed) = (edited, true);
        }
    }
    changed
}

/// About four figures, with no zeros at the end.
fn short(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize;
    let rounded = format!("{value:.decimals$}").parse().unwrap_or(value);
    (rounded + 0.0).to_string()
}

pub(super) fn numbers(ui: &mut Ui, label: &str, values: &mut [f32], scale: Scale) -> bool {
    row(ui, label, |ui| cells(ui, values, scale))
}

pub(super) fn number(ui: &mut Ui, label: &str, value: &mut f32, scale: Scale) -> bool {
    numbers(ui, label, std::slice::from_mut(value), scale)
}

pub(super) fn vector(ui: &mut Ui, label: &str, value: &mut Vec3, scale: Scale) {
    numbers(ui, label, value.as_mut(), scale);
}

pub(super) fn switch(ui: &mut Ui, label: &str, value: &mut bool) {
    row(ui, label, |ui| ui.checkbox(value, ""));
}

/// A share that replaces the model's own while it is switched on.
pub(super) fn optional(ui: &mut Ui, label: &str, value: &mut Option<f32>) {
    row(ui, label, |ui| {
        if ui.checkbox(&mut value.is_some(), "").changed() {
            *value = value.xor(Some(0.5));
        }
        match value {
            Some(value) => _ = cells(ui, std::slice::from_mut(value), SHARE),
            None => _ = ui.weak("as in the model"),
        }
    });
}

/// Degrees about X, Y and Z.
pub(super) fn rotation(ui: &mut Ui, label: &str, value: &mut Quat) {
    let rotation = |[x, y, z]: [f32; 3]| {
        Quat::from_euler(EulerRot::YXZ, y.to_radians(), x.to_radians(), z.to_radians())
    };
    // Several sets of angles give one rotation, so those that were entered are kept.
    let id = ui.make_persistent_id(label);
    let kept = ui.data(|data| data.get_temp(id)).filter(|&angles| rotation(angles) == *value);
    let (y, x, z) = value.to_euler(EulerRot::YXZ);
    let mut angles = kept.unwrap_or([x, y, z].map(f32::to_degrees));
    if numbers(ui, label, &mut angles, Scale(-360.0..=360.0, 0.5)) {
        *value = rotation(angles);
        ui.data_mut(|data| _ = data.insert_temp(id, angles));
    }
}

/// A linear colour as a swatch, and a factor for what is brighter than white.
fn light(ui: &mut Ui, value: &mut Vec3, alpha: Option<&mut f32>) {
    let mut factor = value.max_element().max(1.0);
    let mut hue = (*value / factor).to_array();
    let mut changed = ui.color_edit_button_rgb(&mut hue).changed();
    let width = ui.available_width() / if alpha.is_some() { 2.0 } else { 1.0 };
    ui.horizontal(|ui| {
        ui.set_max_width(width);
        ui.weak("×").on_hover_text("Brightness");
        changed |= cells(ui, std::slice::from_mut(&mut factor), Scale(0.05..=1e3, 0.02));
    });
    if changed {
        *value = Vec3::from(hue) * factor;
    }
    if let Some(alpha) = alpha {
        ui.weak("A").on_hover_text("Opacity");
        cells(ui, std::slice::from_mut(alpha), SHARE);
    }
}

pub(super) fn color(ui: &mut Ui, label: &str, value: &mut Vec3) {
    row(ui, label, |ui| light(ui, value, None));
}

pub(super) fn color_with_alpha(ui: &mut Ui, label: &str, value: &mut Vec4) {
    let mut color = value.truncate();
    let mut alpha = value.w;
    row(ui, label, |ui| light(ui, &mut color, Some(&mut alpha)));
    *value = color.extend(alpha);
}

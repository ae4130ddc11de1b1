//! The three arrows that move the selected entity.

use egui::{Color32, CursorIcon, Id, Rect, Sense, Shape, Stroke, Ui, Vec2};
use kelson_gfx::{glam::Vec3, scene::Transform};

use super::Window;
use crate::{Engine, engine::stage::places};

/// The length in points of an arrow that is seen from the side.
const LENGTH: f32 = 72.0;
/// One that points nearly at the camera is too short to drag along.
const SHORTEST: f32 = 14.0;
const AXES: [(&str, Vec3, Color32); 3] = [
    ("X", Vec3::X, Color32::from_rgb(0xff, 0x5a, 0x5f)),
    ("Y", Vec3::Y, Color32::from_rgb(0x6f, 0xe0, 0x6a)),
    ("Z", Vec3::Z, Color32::from_rgb(0x5a, 0xa2, 0xff)),
];

/// True while one is being dragged.
pub(super) fn show(ui: &Ui, engine: &Engine, window: Window) -> bool {
    let world = &engine.scene.world;
    let Some(entity) = engine.selection().filter(|&it| world.satisfies::<&Transform>(it)) else {
        return false;
    };
    let origin = places::place(world, entity).w_axis.truncate();
    let Some(foot) = window.project(origin) else { return false };
    let depth = -window.camera.view.transform_point3(origin).z;
    let length =
        depth * 2.0 / window.camera.projection.y_axis.y.abs() * LENGTH / window.rect.height();

    let mut is_dragged = false;
    for (name, axis, color) in AXES {
        let Some(tip) = window.project(origin + axis * length) else { continue };
        let along = tip - foot;
        if along.length() < SHORTEST {
            continue;
        }
        let grip = Rect::from_center_size(tip, Vec2::splat(22.0));
        let grip = ui.interact(grip, Id::unique(("arrow", name)), Sense::DRAG);
        let moved = grip.drag_delta().dot(along) / along.length_sq();
        if moved != 0.0 {
            places::shift(world, entity, axis * length * moved);
            ui.ctx().request_repaint();
        }
        is_dragged |= grip.dragged();

        let radius = if grip.hovered() || grip.dragged() { 10.0 } else { 8.0 };
        let font = egui::FontId::monospace(11.0);
        let dark = Color32::from_gray(16);
        ui.painter().add(Shape::line_segment([foot, tip], Stroke::new(2.0, color)));
        ui.painter().circle_filled(tip, radius, color);
        ui.painter().text(tip, egui::Align2::CENTER_CENTER, name, font, dark);
        grip.on_hover_cursor(CursorIcon::Grab);
    }
    is_dragged
}

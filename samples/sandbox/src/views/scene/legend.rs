//! What the colours of the overlays mean.

use std::collections::BTreeSet;

use egui::{Color32, FontId, Rect, Ui, vec2};
use kelson_gfx::{Color, overlay::ForceOverlay, scene::InstanceRenderer};

use super::overlays::BOUNDS;
use crate::Engine;

const ROW: f32 = 16.0;
const MARGIN: f32 = 8.0;
const SWATCH: f32 = 14.0;

/// What `scene/missing_detail.frag` paints, as it shows after tone mapping.
const MISSING_DETAIL: [(u32, &str); 5] = [
    (0x1aac2c, "No mip is missing"),
    (0xd4cc26, "1 mip is missing"),
    (0xda7a20, "2 mips"),
    (0xcc1414, "3 mips or more"),
    (0x707070, "No texture"),
];

/// Those of the overlays that are on.
fn entries(engine: &Engine) -> Vec<(Color, String)> {
    let on = &engine.settings.scene;
    let all = [
        (on.bounds, BOUNDS, "Bounding box"),
        (on.skeletons, Color::ORANGE, "Joint"),
        (on.skeletons, Color::YELLOW, "Bone"),
        (on.colliders, Color::GREEN, "Collider that follows a clip"),
        (on.colliders, Color::RED, "Collider that the physics moves"),
        (on.colliders, Color::GRAY, "Fixed collider"),
        (on.constraints, Color::MAGENTA, "A constraint's axis and limits"),
        (on.constraints, Color::WHITE, "Its present angle"),
        (on.constraints, Color::BLUE, "Its gap: long where it fails"),
    ];
    let shown = all.into_iter().filter(|&(is_on, ..)| is_on);
    let mut entries = Vec::from_iter(shown.map(|(_, color, text)| (color, text.into())));
    if engine.scene.renderer().is_some_and(InstanceRenderer::shows_missing_detail) {
        entries.extend(MISSING_DETAIL.map(|(color, text)| (Color::hex(color), text.into())));
    }
    if on.forces {
        let report = engine.physics.forces.report();
        let recorded = report.bodies.iter().flat_map(|body| &body.forces).map(|force| force.label);
        // The usual ones are always there, or the legend would jump with each contact.
        let labels =
            BTreeSet::from_iter(recorded.chain(["contact", "friction", "gravity", "joint"]));
        entries.extend(labels.iter().map(|it| (ForceOverlay::color(it), format!("Force: {it}"))));
    }
    entries
}

/// Paints it in the lower left corner of `picture`, and takes no input.
pub(super) fn show(ui: &Ui, engine: &Engine, picture: Rect) {
    let painter = ui.painter_at(picture);
    let white = Color32::from_gray(235);
    let lay_out = |text| painter.layout_no_wrap(text, FontId::proportional(12.0), white);
    let rows = entries(engine).into_iter().map(|(color, text)| (color, lay_out(text)));
    let rows = Vec::from_iter(rows);
    let Some(width) = rows.iter().map(|(_, text)| text.size().x).reduce(f32::max) else { return };

    let size = vec2(SWATCH + width + 3.0 * MARGIN, rows.len() as f32 * ROW + MARGIN);
    let card = Rect::from_min_size(picture.left_bottom() + vec2(MARGIN, -MARGIN - size.y), size);
    painter.rect_filled(card, 5, Color32::from_black_alpha(190));
    for (place, (color, text)) in rows.into_iter().enumerate() {
        let left = card.min + vec2(MARGIN, MARGIN / 2.0 + (place as f32 + 0.5) * ROW);
        let color = Color32::from_rgb(color.r, color.g, color.b);
        painter.line_segment([left, left + vec2(SWATCH, 0.0)], (3.0, color));
        painter.galley(left + vec2(SWATCH + MARGIN, -text.size().y / 2.0), text, white);
    }
}

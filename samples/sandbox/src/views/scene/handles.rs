//! The handles that move, rotate and scale the selected entity.

use egui::{CursorIcon, DragValue, EventFilter, Key, Modifiers, Response, Ui};
use kelson_gfx::{
    debug::{HandleMode, Handles, Placement, Pointer},
    glam::{Mat4, Quat, UVec2, Vec3},
    scene::{Entity, Transform},
};
use serde::{Deserialize, Serialize};

use super::glam;
use crate::{Engine, engine::stage::places};

/// The length of an axis, in points.
const LENGTH: f32 = 84.0;
const MODES: [(HandleMode, &str, Key); 3] = [
    (HandleMode::Move, "Move", Key::W),
    (HandleMode::Rotate, "Rotate", Key::E),
    (HandleMode::Scale, "Scale", Key::R),
];

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub(super) struct HandleOptions {
    #[serde(skip)]
    mode: HandleMode,
    local: bool,
    snaps: bool,
    metres: f32,
    degrees: f32,
    factor: f32,
}

impl Default for HandleOptions {
    fn default() -> Self {
        let mode = HandleMode::Move;
        Self { mode, local: false, snaps: false, metres: 0.25, degrees: 15.0, factor: 0.1 }
    }
}

impl HandleOptions {
    /// Laid out from the right.
    pub(super) fn ui(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.x = 3.0;
        ui.spacing_mut().button_padding.x = 6.0;
        let (step, range, unit) = match self.mode {
            HandleMode::Move => (&mut self.metres, 0.001..=100.0, " m"),
            HandleMode::Rotate => (&mut self.degrees, 0.1..=180.0, "°"),
            HandleMode::Scale => (&mut self.factor, 0.01..=10.0, " ×"),
        };
        let speed = *step * 0.02;
        let step = DragValue::new(step).range(range).speed(speed).max_decimals(3).suffix(unit);
        ui.add(step).on_hover_text("The step to snap by");
        ui.toggle_value(&mut self.snaps, "Snap").on_hover_text("Ctrl does the opposite in a drag");
        ui.toggle_value(&mut self.local, "Local").on_hover_text("Along the entity's own axes");
        ui.separator();
        for (mode, name, key) in MODES.into_iter().rev() {
            ui.selectable_value(&mut self.mode, mode, name).on_hover_text(key.name());
        }
    }
}

#[derive(Default)]
pub(super) struct SelectionHandles {
    handles: Handles,
    /// The entity, and its transform when the last drag began or else in the last frame.
    start: Option<(Entity, Transform)>,
    /// The button that is down was pressed on a handle. It lasts through a cancelled drag.
    is_held: bool,
}

impl SelectionHandles {
    /// Whether the pointer's drags and clicks are not for the camera or for picking.
    pub(super) fn has_pointer(&self) -> bool {
        self.is_held || self.handles.wants_pointer()
    }

    /// Follows the pointer over `area`, whose picture has `size` pixels, and draws the handles.
    pub(super) fn update(
        &mut self,
        ui: &Ui,
        engine: &mut Engine,
        area: &Response,
        size: [u32; 2],
        options: &mut HandleOptions,
    ) {
        for (mode, _, key) in MODES {
            if area.has_focus() && ui.input(|it| it.key_pressed(key) && !it.modifiers.command) {
                options.mode = mode;
            }
        }
        let size = UVec2::from(size).as_vec2();
        let scale = size.y / area.rect.height();
        let pointer = pointer(ui, area, scale);
        self.is_held &= pointer.down || area.drag_stopped();

        let world = &engine.scene.world;
        let local = |entity| Some((entity, *world.get::<&Transform>(entity).ok()?));
        let selected = engine.selection().and_then(local);
        if selected.map(|it| it.0) != self.start.map(|it| it.0) {
            self.handles = Handles::default();
        }
        if self.handles.drag_start().is_none() {
            self.start = selected;
        }
        let Some(((entity, local), (_, start))) = selected.zip(self.start) else { return };

        let snaps = options.snaps != ui.input(|input| input.modifiers.command);
        let step = |step: f32| if snaps { step } else { 0.0 };
        let handles = &mut self.handles;
        handles.mode = options.mode;
        handles.local = options.local;
        handles.size = LENGTH * scale;
        handles.snap_distance = step(options.metres);
        handles.snap_angle = step(options.degrees.to_radians());
        handles.snap_scale = step(options.factor);

        let space = ParentSpace::new(places::parent_place(world, entity));
        let mut placement = space.placement(local);
        let from = handles.drag_start();
        if from.is_some() && ui.input_mut(|it| it.consume_key(Modifiers::NONE, Key::Escape)) {
            handles.cancel(&mut placement);
        }
        let camera = engine.stage.orbit.camera(area.rect.aspect_ratio());
        handles.update(&engine.debug, &camera, size, pointer, &mut placement);
        if handles.drag_start().is_some() {
            self.is_held = true;
            let keep = EventFilter { escape: true, ..EventFilter::default() };
            ui.memory_mut(|memory| memory.set_focus_lock_filter(area.id, keep));
            ui.set_cursor_icon(CursorIcon::Grabbing);
        } else if handles.wants_pointer() {
            ui.set_cursor_icon(CursorIcon::Grab);
        }

        if let Some(moved) = from.and_then(|from| space.moved(start, from, placement)) {
            let verb = format!("{:?}", options.mode).to_lowercase();
            engine.edit_entity(&verb, entity, |it| _ = it.scene.world.insert_one(entity, moved));
        }
    }
}

/// `scale` is the picture's pixels for each point.
fn pointer(ui: &Ui, area: &Response, scale: f32) -> Pointer {
    let is_ours = area.is_pointer_button_down_on();
    let is_seen = is_ours || area.hovered() || area.drag_stopped();
    ui.input(|input| {
        let pointer = &input.pointer;
        // In a slow frame, it has moved on since the press.
        let pressed_at = pointer.press_origin().filter(|_| pointer.primary_pressed());
        let at = pressed_at.or(pointer.latest_pos()).filter(|_| is_seen);
        let position = at.map(|at| glam(at - area.rect.min) * scale);
        Pointer { position, down: is_ours && pointer.primary_down() }
    })
}

/// Between a transform, which is relative to a parent, and a placement in the world.
struct ParentSpace {
    matrix: Mat4,
    rotation: Quat,
    /// Negative along the axes that the parent mirrors.
    signs: Vec3,
}

impl ParentSpace {
    fn new(matrix: Mat4) -> Self {
        let Transform { rotation, scale, .. } = Transform::from_matrix(matrix);
        Self { matrix, rotation, signs: scale.signum() }
    }

    /// A rotation as the parent's mirror shows it.
    fn mirrored(&self, rotation: Quat) -> Quat {
        let axis = rotation.xyz() * self.signs * self.signs.element_product();
        Quat::from_vec4(axis.extend(rotation.w))
    }

    /// The scale stays the entity's own, since the handles only multiply it.
    fn placement(&self, local: Transform) -> Placement {
        let translation = self.matrix.transform_point3(local.translation);
        Placement {
            translation,
            rotation: self.rotation * self.mirrored(local.rotation),
            scale: local.scale,
        }
    }

    /// `start` after a drag between two placements. What that has not changed stays exact.
    fn moved(&self, start: Transform, from: Placement, to: Placement) -> Option<Transform> {
        let mut local = Transform { scale: to.scale, ..start };
        if to.translation != from.translation {
            let by = to.translation - from.translation;
            local.translation += self.matrix.inverse().transform_vector3(by);
        }
        if to.rotation != from.rotation {
            local.rotation = self.mirrored(self.rotation.inverse() * to.rotation).normalize();
        }
        local.matrix().is_finite().then_some(local)
    }
}

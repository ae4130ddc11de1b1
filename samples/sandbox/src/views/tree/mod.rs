//! The entities, and the components of the one that is selected.

mod details;
mod rows;

use std::{any::TypeId, collections::HashSet, mem, sync::Arc};

use egui::{
    Align2, DragAndDrop, EventFilter, Frame, Id, IdSalt, Key, Margin, Panel, PanelState,
    PointerButton, Rect, Response, ScrollArea, Sense, StrokeKind, TextStyle, Ui, Vec2,
    collapsing_header::paint_default_icon, style::ScrollAnimation, vec2,
};
use kelson_gfx::{
    glam::Vec3,
    scene::{Entity, Parent, Transform},
};
use serde::{Deserialize, Serialize};

use crate::{
    DraggedFile, Engine, View,
    engine::stage::{Preset, Thing, is_model, name_of, places},
    widgets::{drag_label, empty, text_box, well},
};
use rows::Row;

const ROW: f32 = 21.0;
const INDENT: f32 = 14.0;
/// A view that is wider has the components beside the list, not below it.
const NARROW: f32 = 620.0;

#[derive(Default)]
pub(super) struct Tree {
    filter: String,
    open: HashSet<Entity>,
    /// The selection that was last scrolled to.
    revealed: Option<Entity>,
    /// The view's size in the last frame.
    room: Vec2,
    wants_focus: bool,
}

/// The payload of a row that is dragged.
struct DraggedEntity(Entity);

/// The list's share of the view, as the settings keep it.
#[derive(Serialize, Deserialize)]
struct Shares {
    above: f32,
    beside: f32,
}

impl Tree {
    /// Only a drag of its edge changes its share, so it grows again with the view.
    fn list_panel(&mut self, ui: &mut Ui, engine: &mut Engine) {
        const GAP: i8 = 8;
        let room = ui.available_size();
        let mut shares =
            engine.settings.state("tree").unwrap_or(Shares { above: 0.4, beside: 0.3 });
        let (panel, margin, share, axis) = match room.x > NARROW {
            true => {
                (Panel::left("list"), Margin { right: GAP, ..Margin::ZERO }, &mut shares.beside, 0)
            }
            false => {
                (Panel::top("list"), Margin { bottom: GAP, ..Margin::ZERO }, &mut shares.above, 1)
            }
        };
        let id = ui.scope_id().with_salt(IdSalt::new("list"));
        if mem::replace(&mut self.room, room) != room {
            ui.data_mut(|data| data.remove::<PanelState>(id));
        }
        let size = |ui: &Ui| PanelState::load(ui, id).map(|state| state.outer_rect.size()[axis]);
        let before = size(ui);
        let panel = panel.default_size(room[axis] * *share).resizable(true);
        let panel = panel.size_range(70.0..=(room[axis] - 60.0).max(70.0));
        panel.show_separator_line(false).frame(Frame::new().inner_margin(margin)).show(ui, |ui| {
            ui.add(text_box(&mut self.filter, "Filter entities").desired_width(f32::INFINITY));
            well(ui, |ui| self.list(ui, engine));
        });
        if let Some((_, now)) = before.zip(size(ui)).filter(|(before, now)| before != now) {
            *share = now / room[axis];
            engine.settings.set_state("tree", &shares);
        }
    }

    fn list(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let area = ui.interact(ui.available_rect_before_wrap(), Id::unique("tree"), Sense::click());
        let world = &engine.scene.world;
        let selected = engine.selection();
        let reveal = selected.filter(|_| mem::replace(&mut self.revealed, selected) != selected);
        self.open.retain(|&entity| world.contains(entity));
        self.open.extend(reveal.iter().flat_map(|&entity| places::ancestors(world, entity)));
        let rows = match self.filter.trim() {
            "" => rows::unfolded(world, &self.open),
            filter => rows::matching(world, &filter.to_lowercase()),
        };

        let revealed = rows.iter().position(|row| Some(row.entity) == reveal);
        let scroll = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        scroll.show_rows(ui, ROW, rows.len(), |ui, range| {
            if let Some(place) = revealed {
                let down = (place as f32 - range.start as f32) * ROW;
                let row = Rect::from_min_size(ui.max_rect().min + Vec2::Y * down, Vec2::splat(ROW));
                ui.scroll_to_rect_animation(row, None, ScrollAnimation::none());
                ui.ctx().request_repaint();
            }
            rows[range].iter().for_each(|row| self.row(ui, engine, row));
        });

        if area.has_focus() {
            let keep = EventFilter {
                horizontal_arrows: true,
                vertical_arrows: true,
                ..Default::default()
            };
            ui.memory_mut(|memory| memory.set_focus_lock_filter(area.id, keep));
            self.keys(ui, engine, &rows);
        }
        if area.clicked_by(PointerButton::Primary) {
            engine.selected = None;
        }
        self.take_drops(engine, &area, None);
        if mem::take(&mut self.wants_focus) {
            area.request_focus();
        }
    }

    fn keys(&mut self, ui: &Ui, engine: &mut Engine, rows: &[Row]) {
        let presses = |key| ui.input(|input| input.num_presses(key));
        let (down, up) = (presses(Key::ArrowDown), presses(Key::ArrowUp));
        let place = rows.iter().position(|row| Some(row.entity) == engine.selected);
        if down != up {
            let place = place.map_or(0, |place| (place + down).saturating_sub(up));
            engine.selected = rows.get(place).or(rows.last()).map(|row| row.entity);
        }
        let Some(entity) = engine.selection() else { return };
        if presses(Key::ArrowRight) > 0 {
            self.open.insert(entity);
        } else if presses(Key::ArrowLeft) > 0 && !self.open.remove(&entity) {
            engine.selected = places::parent(&engine.scene.world, entity).or(Some(entity));
        } else if presses(Key::F) > 0 {
            engine.look_at(entity);
        } else if presses(Key::Delete) > 0 {
            engine.delete(entity);
        }
    }

    fn row(&mut self, ui: &mut Ui, engine: &mut Engine, row: &Row) {
        let entity = row.entity;
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW));
        let response =
            ui.interact(rect, Id::unique(("entity", entity)), Sense::CLICK | Sense::DRAG);
        let visuals = ui.visuals().clone();
        if engine.selected == Some(entity) {
            ui.painter().rect_filled(rect, 3, visuals.selection.bg_fill);
        } else if response.hovered() {
            ui.painter().rect_filled(rect, 3, visuals.faint_bg_color);
        }
        if response.dnd_hover_payload::<DraggedEntity>().is_some_and(|it| it.0 != entity) {
            ui.painter().rect_stroke(rect, 3, (1.0, visuals.hyperlink_color), StrokeKind::Inside);
        }

        let indent = (row.depth as f32 * INDENT).min(rect.width() / 2.0);
        let fold = Rect::from_min_size(rect.min + vec2(indent, 0.0), vec2(18.0, ROW));
        if row.has_children {
            let fold = ui.interact(fold, response.id.with("fold"), Sense::CLICK);
            if fold.clicked() && !self.open.remove(&entity) {
                self.open.insert(entity);
            }
            let icon = Rect::from_center_size(fold.rect.center(), Vec2::splat(11.0));
            paint_default_icon(ui, self.open.contains(&entity).into(), &fold.with_new_rect(icon));
        }
        let world = &engine.scene.world;
        let [body, small] = [TextStyle::Body, TextStyle::Small].map(|it| it.resolve(ui.style()));
        let painter = ui.painter_at(rect);
        let name = name_of(world, entity);
        let name = painter.text(
            fold.right_center(),
            Align2::LEFT_CENTER,
            name,
            body,
            visuals.text_color(),
        );
        let kinds = engine.components.all().iter().filter(|it| it.id != TypeId::of::<Transform>());
        let kinds = kinds.filter(|kind| world.entity(entity).is_ok_and(kind.is_on));
        let kinds = Vec::from_iter(kinds.map(|kind| kind.name.to_lowercase())).join(", ");
        let kinds = painter.layout_no_wrap(kinds, small, visuals.weak_text_color());
        let corner = rect.right_center() - vec2(kinds.size().x + 8.0, kinds.size().y / 2.0);
        if corner.x > name.right() + 8.0 {
            painter.galley(corner, kinds, visuals.weak_text_color());
        }

        if response.clicked() || response.secondary_clicked() {
            (engine.selected, self.wants_focus) = (Some(entity), true);
        }
        if response.double_clicked() {
            engine.look_at(entity);
            engine.show("scene");
        }
        response.dnd_set_drag_payload(DraggedEntity(entity));
        response.context_menu(|ui| {
            if ui.button("Look at it").clicked() {
                engine.look_at(entity);
            }
            let is_child = places::parent(&engine.scene.world, entity).is_some();
            if is_child && ui.button("Take it out of its parent").clicked() {
                engine.reparent(entity, None);
            }
            if ui.button("Delete it").clicked() {
                engine.delete(entity);
            }
        });
        self.take_drops(engine, &response, Some(entity));
    }

    /// What is dropped on a row becomes its child, and what is dropped below them a root.
    fn take_drops(&mut self, engine: &mut Engine, zone: &Response, parent: Option<Entity>) {
        let at = parent.map(|_| Vec3::ZERO);
        let thing = if let Some(child) = released::<DraggedEntity>(zone) {
            if engine.reparent(child.0, parent) {
                self.open.extend(parent);
            }
            return;
        } else if let Some(preset) = released::<Preset>(zone) {
            Thing::Preset(*preset)
        } else if let Some(file) = released::<DraggedFile>(zone) {
            if !is_model(&file.0) {
                return engine.open(&file.0);
            }
            Thing::Model(file.0.clone())
        } else {
            return;
        };
        let before = engine.scene.world.len();
        let child = engine.spawn(thing, at);
        if let Some(parent) = parent.filter(|_| engine.scene.world.len() > before) {
            _ = engine.scene.world.insert_one(child, Parent(parent));
        }
    }
}

/// As `dnd_release_payload`, which would take a payload of another type too.
fn released<T: Send + Sync + 'static>(zone: &Response) -> Option<Arc<T>> {
    zone.dnd_hover_payload::<T>().and_then(|_| zone.dnd_release_payload())
}

impl View for Tree {
    fn name(&self) -> &'static str {
        "tree"
    }

    fn focus(&mut self) {
        self.wants_focus = true;
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        if let Some(dragged) = DragAndDrop::payload::<DraggedEntity>(ui.ctx()) {
            drag_label(ui.ctx(), &name_of(&engine.scene.world, dragged.0));
        }
        self.list_panel(ui, engine);
        match engine.selection() {
            // What is being typed into a field must not pass to the next entity.
            Some(entity) => _ = ui.push_id(entity, |ui| details::show(ui, engine, entity)),
            None => empty(ui, "Nothing is selected", "Click an entity here or in the scene."),
        }
    }
}

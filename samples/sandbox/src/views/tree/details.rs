//! The components of the selected entity.

use egui::{Button, RichText, ScrollArea, Ui, collapsing_header::CollapsingState};
use kelson_gfx::scene::{Entity, Name};

use crate::{
    Engine,
    engine::format::Unknown,
    widgets::{counted, from_right, text_box},
};

pub(super) fn show(ui: &mut Ui, engine: &mut Engine, entity: Entity) {
    ui.horizontal(|ui| from_right(ui, |ui| heading(ui, engine, entity)));
    let scroll = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
    let show = |engine: &mut Engine| scroll.show(ui, |ui| components(ui, engine, entity)).inner;
    if let Some(place) = engine.edit_entity("change", entity, show) {
        engine.remove_component(entity, place);
    }
}

fn heading(ui: &mut Ui, engine: &mut Engine, entity: Entity) {
    if ui.button("Delete").on_hover_text("With all its children").clicked() {
        engine.delete(entity);
    }
    let mut chosen = None;
    if let Ok(parts) = engine.scene.world.entity(entity) {
        let kinds = engine.components.all().iter();
        ui.menu_button("Add", |ui| {
            for kind in kinds.filter(|kind| !(kind.is_on)(parts) && (kind.suits)(parts)) {
                if ui.button(&kind.name).clicked() {
                    chosen = Some((format!("add {} to", kind.name), kind.add));
                }
            }
        });
    }
    if let Some((verb, add)) = chosen {
        engine.edit_entity(&verb, entity, |engine| add(&mut engine.scene.world, entity));
    }
    let name = engine.scene.world.get::<&Name>(entity).map(|name| name.0.clone());
    let mut name = name.unwrap_or_default();
    if ui.add(text_box(&mut name, "Name").desired_width(f32::INFINITY)).changed() {
        engine
            .edit_entity("rename", entity, |it| _ = it.scene.world.insert_one(entity, Name(name)));
    }
}

/// Returns the place among the kinds of one that is to be removed.
fn components(ui: &mut Ui, engine: &Engine, entity: Entity) -> Option<usize> {
    let parts = engine.scene.world.entity(entity).ok()?;
    let kinds = engine.components.all();
    let mut removed = None;
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.spacing_mut().interact_size.y = 20.0;
    for (place, kind) in kinds.iter().enumerate().filter(|(_, kind)| (kind.is_on)(parts)) {
        let id = egui::Id::unique(("component", kind.id));
        let header =
            CollapsingState::load_with_default_open(ui.ctx(), id, true).show_header(ui, |ui| {
                ui.label(RichText::new(&kind.name).color(ui.visuals().hyperlink_color));
                if !engine.components.is_kept(kind.id) {
                    let why = "Its edits cannot be undone either. It needs `register_saved`.";
                    ui.label(RichText::new("not saved").small().weak()).on_hover_text(why);
                }
                let remove = from_right(ui, |ui| {
                    ui.add(Button::new("×").frame_when_inactive(false).small())
                });
                if remove.on_hover_text("Remove this component").clicked() {
                    removed = Some(place);
                }
            });
        header.body_unindented(|ui| ui.push_id(id, |ui| (kind.edit)(ui, parts)));
        ui.add_space(3.0);
    }
    for name in parts.get::<&Unknown>().iter().flat_map(|unknown| unknown.components.keys()) {
        ui.weak(format!("{name}: unknown, and kept as it is"));
    }
    let is_known = |&id: &_| engine.components.is_kept(id) || kinds.iter().any(|it| it.id == id);
    let others = parts.component_types().filter(|id| !is_known(id)).count();
    if others > 0 {
        ui.weak(format!("{} with no editor", counted(others, "component")));
    }
    removed
}

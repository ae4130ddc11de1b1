//! The components of the selected entity.

use std::any::TypeId;

use egui::{Button, RichText, ScrollArea, Ui, collapsing_header::CollapsingState};
use kelson_gfx::{
    model::Pose,
    scene::{Entity, Name, Parent, World, WorldTransform},
};

use crate::{
    Engine,
    widgets::{counted, from_right, text_box},
};

type Change = fn(&mut World, Entity);

pub(super) fn show(ui: &mut Ui, engine: &mut Engine, entity: Entity) {
    ui.horizontal(|ui| from_right(ui, |ui| heading(ui, engine, entity)));
    let scroll = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
    if let Some(change) = scroll.show(ui, |ui| components(ui, engine, entity)).inner {
        change(&mut engine.scene.world, entity);
    }
}

fn heading(ui: &mut Ui, engine: &mut Engine, entity: Entity) {
    if ui.button("Delete").on_hover_text("With all its children").clicked() {
        engine.scene.despawn(entity);
    }
    let world = &mut engine.scene.world;
    let mut change = None;
    if let Ok(parts) = world.entity(entity) {
        let kinds = engine.components.all().iter();
        ui.menu_button("Add", |ui| {
            for kind in kinds.filter(|kind| !(kind.is_on)(parts) && (kind.suits)(parts)) {
                change = ui.button(&kind.name).clicked().then_some(kind.add).or(change);
            }
        });
    }
    change.inspect(|add| add(world, entity));
    let mut name = world.get::<&Name>(entity).map(|name| name.0.clone()).unwrap_or_default();
    if ui.add(text_box(&mut name, "Name").desired_width(f32::INFINITY)).changed() {
        _ = world.insert_one(entity, Name(name));
    }
}

fn components(ui: &mut Ui, engine: &Engine, entity: Entity) -> Option<Change> {
    let parts = engine.scene.world.entity(entity).ok()?;
    let kinds = engine.components.all();
    let mut change = None;
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.spacing_mut().interact_size.y = 20.0;
    for kind in kinds.iter().filter(|kind| (kind.is_on)(parts)) {
        let id = egui::Id::unique(("component", kind.id));
        let header =
            CollapsingState::load_with_default_open(ui.ctx(), id, true).show_header(ui, |ui| {
                ui.label(RichText::new(&kind.name).color(ui.visuals().hyperlink_color));
                let remove = from_right(ui, |ui| {
                    ui.add(Button::new("×").frame_when_inactive(false).small())
                });
                if remove.on_hover_text("Remove this component").clicked() {
                    change = Some(kind.remove);
                }
            });
        header.body_unindented(|ui| ui.push_id(id, |ui| (kind.edit)(ui, parts)));
        ui.add_space(3.0);
    }
    let implied = [
        TypeId::of::<Name>(),
        TypeId::of::<Parent>(),
        TypeId::of::<WorldTransform>(),
        TypeId::of::<Pose>(),
    ];
    let is_known = |id: &TypeId| implied.contains(id) || kinds.iter().any(|kind| kind.id == *id);
    let unknown = parts.component_types().filter(|id| !is_known(id)).count();
    if unknown > 0 {
        ui.weak(format!("{} with no editor", counted(unknown, "component")));
    }
    change
}

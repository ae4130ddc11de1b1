//! Buttons that add things to the scene.

use egui::{
    Align2, Button, DragAndDrop, Label, RichText, ScrollArea, Sense, StrokeKind, TextStyle, Ui,
    vec2,
};
use log::Level;

use crate::{
    DraggedFile, Engine, View,
    engine::stage::{Preset, Thing, is_model},
    view::title,
    widgets::{drag_label, file_name},
};

const HEADING: f32 = 58.0;

pub(super) struct Spawner;

impl Spawner {
    pub(super) fn new(engine: &mut Engine) -> Self {
        let names = || Vec::from_iter(Preset::all().map(Preset::name));
        let help = "Adds a preset or a model file to the scene; `spawn ragdoll FILE` drops one";
        let command = engine.commands.register("spawn", help, move |engine, what| {
            let path = |name: &str| engine.settings.folder.join(name.trim().trim_matches('"'));
            let thing = match (Preset::all().find(|it| it.name() == what), what.split_once(' ')) {
                (Some(preset), _) => Thing::Preset(preset),
                (_, Some(("ragdoll", file))) => Thing::Ragdoll(path(file)),
                _ if is_model(&path(what)) => Thing::Model(path(what)),
                _ => anyhow::bail!("name a glTF or OBJ file, or one of: {}", names().join(", ")),
            };
            let entity = engine.spawn(thing, None);
            Ok(crate::engine::stage::name_of(&engine.scene.world, entity))
        });
        command.completing(move |_| names());
        Self
    }
}

fn presets(ui: &mut Ui, engine: &mut Engine, presets: &[Preset]) {
    ui.spacing_mut().item_spacing.x = 4.0;
    ui.spacing_mut().button_padding.x = 7.0;
    for &preset in presets {
        let button = ui.add(Button::new(title(&preset.name())).sense(Sense::click_and_drag()));
        button.dnd_set_drag_payload(preset);
        if button.on_hover_text(preset.help()).clicked() {
            engine.spawn(Thing::Preset(preset), None);
        }
    }
}

/// A place to drop a model file on.
fn tray(ui: &mut Ui, engine: &mut Engine, text: &str, thing: fn(std::path::PathBuf) -> Thing) {
    let (rect, tray) = ui.allocate_exact_size(vec2(ui.available_width(), 40.0), Sense::hover());
    let visuals = ui.visuals();
    let is_wanted = DragAndDrop::payload::<DraggedFile>(ui.ctx()).is_some_and(|it| is_model(&it.0));
    let (line, color) = match is_wanted {
        true => (visuals.hyperlink_color, visuals.text_color()),
        false => (visuals.window_stroke.color, visuals.weak_text_color()),
    };
    let is_under = is_wanted && tray.contains_pointer();
    let fill = if is_under { visuals.selection.bg_fill } else { visuals.extreme_bg_color };
    ui.painter().rect(rect, 5, fill, (1.0, line), StrokeKind::Inside);
    let font = TextStyle::Body.resolve(ui.style());
    ui.painter_at(rect).text(rect.center(), Align2::CENTER_CENTER, text, font, color);
    match tray.dnd_release_payload::<DraggedFile>() {
        Some(file) if is_model(&file.0) => _ = engine.spawn(thing(file.0.clone()), None),
        Some(file) => {
            let text = format!("{} is not a glTF or OBJ file.", file_name(&file.0));
            engine.notify(Level::Warn, text);
        }
        None => {}
    }
}

impl View for Spawner {
    fn name(&self) -> &'static str {
        "spawner"
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        if let Some(preset) = DragAndDrop::payload::<Preset>(ui.ctx()) {
            drag_label(ui.ctx(), &preset.name());
        }
        ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
            for (heading, group) in Preset::GROUPS {
                ui.horizontal_wrapped(|ui| {
                    let text = ui.add(Label::new(RichText::new(heading).weak()).selectable(false));
                    ui.add_space((HEADING - text.rect.width()).max(0.0));
                    presets(ui, engine, group);
                });
            }
            let advice = "Click one, or drag it into the scene. Drop a file here:";
            ui.label(RichText::new(advice).small().weak());
            ui.columns_const(|[left, right]| {
                tray(left, engine, "As a model", Thing::Model);
                tray(right, engine, "As a ragdoll", Thing::Ragdoll);
            });
        });
    }
}

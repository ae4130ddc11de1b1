//! One picture file, with the mips and layers that it has.

use std::path::{Path, PathBuf};

use egui::{Label, RichText, Ui};
use kelson_gfx::{
    LoadOptions, Texture,
    decode::{ColorSpace, Kind},
    runtime::{Handle, Priority},
};

use crate::{
    Engine, View,
    canvas::{Canvas, describe},
    readback::Contents,
    widgets::{bytes, dropped_file, empty, file_name, footer, from_right},
};

#[derive(Default)]
pub(super) struct Preview {
    path: Option<PathBuf>,
    /// Asked for when it is first shown.
    texture: Option<Handle<Texture>>,
    /// The file's numbers are wanted, and not its colours.
    raw: bool,
    canvas: Canvas,
}

impl Preview {
    /// With the picture of the last run.
    pub(super) fn new(engine: &Engine) -> Self {
        Self { path: engine.settings.state("preview"), ..Self::default() }
    }

    fn load(&self, path: &Path, engine: &Engine) -> Handle<Texture> {
        let mut options = LoadOptions::texture().generate_mips(false).keep_non_finite();
        if self.raw {
            options = options.color_space(ColorSpace::Linear).ignore_metadata();
        }
        engine.textures.load(path, options).with_priority(Priority::High)
    }

    fn facts(&mut self, ui: &mut Ui, path: &Path, texture: &Texture) {
        let help = "The file's own numbers, with no conversion of colour, alpha or orientation";
        if ui.toggle_value(&mut self.raw, "Raw").on_hover_text(help).changed() {
            self.texture = None;
            ui.ctx().request_repaint();
        }
        let image = texture.image();
        let mut facts = describe(&image);
        if image.mip_count() == 1 {
            facts += " · no mips";
        }
        let [width, height] = texture.source_size();
        if width.max(height) > image.size()[0].max(image.size()[1]) {
            facts += &format!(" · shrunk from {width} × {height}");
        }
        facts += &format!(" · {}", bytes(image.memory_size()));
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            ui.add(Label::new(file_name(path)).truncate());
            ui.add(Label::new(RichText::new(facts).weak()).truncate());
        });
    }
}

impl View for Preview {
    fn name(&self) -> &'static str {
        "preview"
    }

    fn open(&mut self, path: &Path, engine: &mut Engine) -> bool {
        let takes = Kind::from_extension(path).is_some();
        if takes {
            self.path = Some(path.into());
            self.texture = Some(self.load(path, engine));
            self.canvas.reset();
            engine.settings.set_state(self.name(), &path.to_str());
        }
        takes
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        dropped_file(ui).into_iter().for_each(|file| engine.open(file));
        let Some(path) = self.path.clone() else {
            return empty(
                ui,
                "No picture is open",
                "Double-click one in the assets, or drag it here.",
            );
        };
        let handle = self.texture.take().unwrap_or_else(|| self.load(&path, engine));
        self.texture = Some(handle.clone());
        match handle.try_result() {
            None => {
                engine.mark_busy();
                empty(ui, &file_name(&path), "Loading…");
            }
            Some(Err(error)) => {
                empty(ui, "This picture cannot be shown", &error.to_string());
                if ui.vertical_centered(|ui| ui.button("Try again")).inner.clicked() {
                    engine.textures.invalidate_failures();
                    self.texture = Some(self.load(&path, engine));
                }
            }
            Some(Ok(texture)) => {
                self.canvas.show_as_data(self.raw);
                footer(ui, "facts", |ui| {
                    ui.horizontal(|ui| from_right(ui, |ui| self.facts(ui, &path, texture)));
                });
                self.canvas.show(ui, &texture.image(), Contents::Fixed, engine);
            }
        }
    }
}

//! One picture file, with all its mips and layers.

use std::path::{Path, PathBuf};

use egui::Ui;
use kelson_gfx::{
    Texture,
    decode::Kind,
    runtime::{Handle, Priority},
};

use crate::{
    Engine, View,
    canvas::{Canvas, describe},
    widgets::{bytes, dropped_file, empty, file_name, footer},
};

#[derive(Default)]
pub(super) struct Preview {
    file: Option<(PathBuf, Handle<Texture>)>,
    canvas: Canvas,
}

impl View for Preview {
    fn name(&self) -> &'static str {
        "preview"
    }

    fn open(&mut self, path: &Path, engine: &mut Engine) -> bool {
        let takes = Kind::from_extension(path).is_some();
        if takes {
            let texture = engine.textures.texture(path).with_priority(Priority::High);
            *self = Self { file: Some((path.into(), texture)), canvas: Canvas::default() };
        }
        takes
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        dropped_file(ui).into_iter().for_each(|file| engine.open(file));
        let Some((path, texture)) = &mut self.file else {
            return empty(
                ui,
                "No picture is open",
                "Double-click one in the assets, or drag it here.",
            );
        };
        match texture.try_result() {
            None => {
                engine.mark_busy();
                empty(ui, &file_name(path), "Loading…");
            }
            Some(Err(error)) => {
                empty(ui, "This picture cannot be shown", &error.to_string());
                if ui.vertical_centered(|ui| ui.button("Try again")).inner.clicked() {
                    engine.textures.invalidate_failures();
                    *texture = engine.textures.texture(&*path);
                }
            }
            Some(Ok(texture)) => {
                let image = texture.image();
                footer(ui, "facts", |ui| {
                    ui.horizontal(|ui| {
                        ui.label(file_name(path));
                        let facts =
                            format!("{} · {}", describe(&image), bytes(image.memory_size()));
                        ui.add(egui::Label::new(egui::RichText::new(facts).weak()).truncate());
                    });
                });
                self.canvas.show(ui, &image);
            }
        }
    }
}

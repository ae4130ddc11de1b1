//! Tabs of text files, with shader checking and hot reload.

mod check;
mod completion;
mod document;
mod drafts;
mod file;
mod find;
mod glsl;
mod history;
mod page;
mod tab;
mod words;

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use egui::{Button, Context, Id, Key, Modal, Modifiers, ScrollArea, Ui};
use kelson_gfx::{
    decode::Kind,
    runtime::{Handle, Priority},
};
use log::Level;

use crate::{
    Engine, View,
    settings::unused_name,
    widgets::{counted, dropped_file, empty, file_name, from_right},
};
use document::DocumentEvent;
use drafts::Drafts;
use file::TextFile;
use tab::Tab;

/// A file's canonical path, and its text.
type Opened = (PathBuf, Arc<TextFile>);

#[derive(Default)]
pub(super) struct Editor {
    tabs: Vec<Tab>,
    front: usize,
    opening: VecDeque<(PathBuf, Handle<Opened>)>,
    /// Gives each tab its own cursor and undo history.
    opened: u64,
    closing: Option<Closing>,
    /// The pipelines as they were before the last save, and the reload after it.
    pipelines: Vec<u64>,
    reloading: Option<Handle<()>>,
    drafts: Option<Drafts>,
}

/// A wish to close that waits for an answer, or for saves.
#[derive(Clone, Copy)]
struct Closing {
    /// `None` for the whole sandbox.
    tab: Option<usize>,
}

impl Closing {
    fn covers(self, tab: usize) -> bool {
        self.tab.is_none_or(|closing| closing == tab)
    }
}

impl Editor {
    pub(super) fn new(engine: &Engine) -> Self {
        let mut editor = Self::default();
        editor.drafts = engine.drafts.as_ref().map(|root| Drafts::new(root, engine));
        editor
    }

    fn follow_drafts(&mut self, engine: &mut Engine) {
        let Some(drafts) = &mut self.drafts else { return };
        drafts.update(self.tabs.iter().map(|tab| &tab.document), engine);
        for copy in drafts.take_abandoned(engine) {
            let text = format!("An earlier run left unsaved changes in {}.", copy.display());
            engine.notify(Level::Warn, text);
            self.open(&copy, engine);
            engine.show("editor");
        }
    }

    fn bring_forward(&mut self, tab: usize) {
        self.front = tab.min(self.tabs.len().saturating_sub(1));
        self.focus();
    }

    fn finish_opening(&mut self, engine: &mut Engine) {
        while let Some((name, read)) = self.opening.pop_front_if(|(_, read)| read.is_finished()) {
            if let Some(error) = read.error() {
                engine.notify(Level::Warn, format!("Cannot open {}: {error}.", file_name(&name)));
            }
            let Some((path, file)) = read.try_get().cloned() else { continue };
            let known = self.tabs.iter().position(|tab| tab.document.path == path);
            if known.is_none() {
                self.opened += 1;
                self.tabs.push(Tab::new(Id::unique(("page", self.opened)), path, file));
            }
            self.bring_forward(known.unwrap_or(usize::MAX));
        }
        if !self.opening.is_empty() {
            engine.mark_busy();
        }
    }

    fn follow_saves(&mut self, engine: &mut Engine) {
        if self.reloading.is_none() && !self.tabs.iter().any(|tab| tab.document.is_saving()) {
            self.pipelines = pipeline_ids(engine);
        }
        for place in 0..self.tabs.len() {
            match self.tabs[place].update(engine) {
                Some(DocumentEvent::Saved) if glsl::is_glsl(&self.tabs[place].document.path) => {
                    self.reloading = Some(engine.hot_reload.check());
                    self.tabs.iter_mut().for_each(Tab::check_again);
                }
                Some(DocumentEvent::NotSaved) => {
                    let tab = &self.tabs[place];
                    let why = tab.document.save_error.as_deref().unwrap_or("it changed on disk");
                    engine.notify(Level::Error, format!("{} was not saved: {why}.", tab.name()));
                    self.closing = None;
                    self.bring_forward(place);
                    engine.show("editor");
                }
                _ => {}
            }
        }
        if engine.take_finished(&mut self.reloading).is_some() {
            let new = pipeline_ids(engine).into_iter().filter(|id| !self.pipelines.contains(id));
            let broken = engine.gpu.pipelines().iter().filter(|p| p.error().is_some()).count();
            let (level, text) = match (new.count(), broken) {
                (0, 0) => return,
                (new, 0) => (Level::Info, format!("Reloaded {}.", counted(new, "pipeline"))),
                _ => (
                    Level::Warn,
                    format!("Could not reload {}; see the log.", counted(broken, "pipeline")),
                ),
            };
            engine.notify(level, text);
        }
    }

    /// Closes what is safe to close, and else asks.
    fn follow_closing(&mut self, ctx: &Context, engine: &mut Engine) {
        let Some(closing) = self.closing else { return };
        let covered = self.tabs.iter_mut().enumerate().filter(|(place, _)| closing.covers(*place));
        let mut at_risk: Vec<_> =
            covered.map(|(_, tab)| tab).filter(|tab| is_at_risk(tab)).collect();
        if at_risk.is_empty() {
            return self.close(ctx, engine, closing);
        }
        let saving = at_risk.iter().any(|tab| tab.document.is_saving());
        let (mut discard, mut cancel) = (false, false);
        let dialog = Modal::new(Id::unique("unsaved")).show(ctx, |ui| {
            ui.set_width(320.0);
            egui::Frame::new().inner_margin(10).show(ui, |ui| {
                ui.heading("Save your changes?");
                ui.add_space(4.0);
                at_risk.iter().for_each(|tab| _ = ui.weak(tab.name()));
                ui.add_space(10.0);
                ui.horizontal(|ui| {
                    discard = ui.add_enabled(!saving, Button::new("Discard")).clicked();
                    from_right(ui, |ui| {
                        let save = ui.add_enabled(!saving, Button::new("Save").selected(true));
                        if save.clicked()
                            || ui.input(|input| input.key_pressed(Key::Enter))
                                && ui.memory(|m| m.focused().is_none())
                        {
                            at_risk.iter_mut().for_each(|tab| tab.document.save(engine, false));
                        }
                        cancel = ui.button("Cancel").clicked();
                    });
                });
            });
        });
        if discard {
            self.close(ctx, engine, closing);
        } else if cancel || dialog.should_close() {
            self.closing = None;
            self.focus();
        }
    }

    fn close(&mut self, ctx: &Context, engine: &mut Engine, closing: Closing) {
        let places = closing.tab.map_or(0..self.tabs.len(), |place| place..place + 1);
        let before = usize::from(places.start < self.front);
        for tab in self.tabs.drain(places) {
            ctx.data_mut(|data| data.remove::<egui::text_edit::TextEditState>(tab.page.id()));
        }
        self.bring_forward(self.front - before);
        self.closing = None;
        if closing.tab.is_none() {
            engine.quit();
        }
    }

    fn tab_bar(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.x = 2.0;
        for place in 0..self.tabs.len() {
            let tab = &self.tabs[place];
            let front = place == self.front;
            let mark = if tab.document.is_unsaved() { " •" } else { "" };
            let button = ui.add(Button::selectable(front, tab.name() + mark).right_text("  "));
            let button = button.on_hover_text(tab.document.path.display().to_string());
            let corner = button.rect.with_min_x(button.rect.right() - 20.0);
            let cross = ui.interact(corner, button.id.with("close"), egui::Sense::CLICK);
            let visuals = ui.visuals();
            let color =
                if cross.hovered() { visuals.error_fg_color } else { visuals.weak_text_color() };
            let font = egui::FontId::proportional(15.0);
            ui.painter().text(corner.center(), egui::Align2::CENTER_CENTER, "×", font, color);
            if front && tab.page.wants_focus {
                button.scroll_to_me(None);
            }
            if cross.clicked() || button.middle_clicked() {
                self.closing = Some(Closing { tab: Some(place) });
            } else if button.clicked() {
                self.bring_forward(place);
            }
        }
    }
}

fn is_at_risk(tab: &Tab) -> bool {
    tab.document.is_unsaved() || tab.document.is_saving()
}

fn pipeline_ids(engine: &Engine) -> Vec<u64> {
    engine.gpu.pipelines().iter().filter_map(|live| Some(live.try_get()?.id())).collect()
}

impl View for Editor {
    fn name(&self) -> &'static str {
        "editor"
    }

    fn focus(&mut self) {
        self.tabs.get_mut(self.front).into_iter().for_each(|tab| tab.page.wants_focus = true);
    }

    fn open(&mut self, path: &Path, engine: &mut Engine) -> bool {
        let task = engine.gpu.scheduler().task();
        let file = path.to_owned();
        let read = task.name("open file").priority(Priority::Urgent).try_spawn(move || {
            anyhow::Ok((fs::canonicalize(&file)?, Arc::new(TextFile::open(&file)?)))
        });
        self.opening.push_back((path.into(), read));
        engine.mark_busy();
        true
    }

    fn may_quit(&mut self, engine: &mut Engine) -> bool {
        let at_risk = self.tabs.iter().any(is_at_risk);
        if at_risk {
            self.closing = Some(Closing { tab: None });
            engine.mark_busy();
        }
        !at_risk
    }

    fn update(&mut self, ctx: &Context, engine: &mut Engine) {
        self.finish_opening(engine);
        self.follow_saves(engine);
        self.follow_drafts(engine);
        self.follow_closing(ctx, engine);
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        match dropped_file(ui) {
            Some(picture) if Kind::from_extension(&picture).is_some() => engine.open(picture),
            Some(file) => _ = self.open(&file, engine),
            None => {}
        }
        if self.tabs.is_empty() {
            empty(
                ui,
                "No file is open",
                "Double-click a text file in the assets, or drag it here.",
            );
            if ui.vertical_centered(|ui| ui.link("Browse the built-in shaders")).inner.clicked() {
                engine.browse(engine.shaders.clone());
                engine.show("assets");
            }
            return;
        }
        let asking = self.closing.is_some();
        let pressed = |key| !asking && ui.input_mut(|i| i.consume_key(Modifiers::COMMAND, key));
        let (mut save, close, next) = (pressed(Key::S), pressed(Key::W), pressed(Key::Tab));
        if close {
            self.closing = Some(Closing { tab: Some(self.front) });
        } else if next {
            self.bring_forward((self.front + 1) % self.tabs.len());
        }
        ui.horizontal(|ui| {
            from_right(ui, |ui| {
                let unsaved = self.tabs[self.front].document.is_unsaved();
                save |=
                    ui.add_enabled(unsaved, Button::new("Save")).on_hover_text("Ctrl+S").clicked();
                ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                    ScrollArea::horizontal().show(ui, |ui| self.tab_bar(ui));
                });
            });
        });
        let tab = &mut self.tabs[self.front];
        tab.ui(ui, engine);
        if save {
            tab.document.save(engine, false);
            tab.page.wants_focus |= ui.input(|input| input.pointer.any_click());
        }
        if save || self.closing.is_some() && !asking {
            engine.mark_busy();
        }
    }
}

/// The sandbox can end without asking: after a panic, a lost device or its last `--frames`.
impl Drop for Editor {
    fn drop(&mut self) {
        for document in self.tabs.iter().map(|tab| &tab.document).filter(|d| d.is_unsaved()) {
            let elsewhere = std::env::temp_dir().join(file_name(&document.path));
            let places = [&document.path, &elsewhere].map(|path| unused_name(path, "unsaved"));
            match places.iter().find(|place| fs::write(place, &document.text).is_ok()) {
                Some(place) => log::warn!("unsaved changes were kept in {}", place.display()),
                None => {
                    log::error!("no place for the unsaved {:?}:\n{}", document.path, document.text)
                }
            }
        }
    }
}

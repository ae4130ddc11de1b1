//! Tabs of text files, with shader checking and hot reload.

mod check;
mod closing;
mod completion;
mod document;
mod file;
mod find;
mod glsl;
mod history;
mod indent;
mod page;
mod session;
mod tab;
mod words;

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use egui::{Button, Context, Event, Id, Key, Modifiers, ScrollArea, Ui};
use kelson_gfx::{
    decode::Kind,
    runtime::{Handle, Priority},
};
use log::Level;

use crate::{
    Engine, View,
    drafts::{DraftKind, Drafts},
    file_dialog::{Answer, FileDialog},
    widgets::{counted, dropped_file, empty, file_name, from_right},
};
use closing::Closing;
use document::{Document, DocumentEvent};
use file::TextFile;
use tab::Tab;

/// A file's canonical path, and its text.
type Opened = (PathBuf, Arc<TextFile>);

pub(super) struct Editor {
    tabs: Vec<Tab>,
    front: usize,
    opening: VecDeque<Opening>,
    /// Gives each tab its own cursor and undo history.
    opened: u64,
    closing: Option<Closing>,
    /// Save As, for the tab whose page has this id.
    naming: Option<(Id, FileDialog)>,
    /// The pipelines as they were before the last save, and the reload after it.
    pipelines: Vec<u64>,
    reloading: Option<Handle<()>>,
    drafts: Drafts,
}

struct Opening {
    path: PathBuf,
    purpose: Purpose,
    read: Handle<Opened>,
}

#[derive(Clone, Copy)]
enum Purpose {
    /// The user has asked for it.
    Show,
    /// It was open when the last run ended.
    Reopen { cursor: usize, front: bool },
}

impl Editor {
    pub(super) fn new(engine: &mut Engine) -> Self {
        let mut editor = Self {
            tabs: Vec::new(),
            front: 0,
            opening: VecDeque::new(),
            opened: 0,
            closing: None,
            naming: None,
            pipelines: Vec::new(),
            reloading: None,
            drafts: Drafts::new(DraftKind::Text, engine),
        };
        editor.reopen(engine);
        editor
    }

    fn bring_forward(&mut self, tab: usize) {
        self.front = tab.min(self.tabs.len().saturating_sub(1));
        self.focus();
    }

    fn place_of(&self, path: &Path) -> Option<usize> {
        self.tabs.iter().position(|tab| tab.document.file() == Some(path))
    }

    fn add(&mut self, document: Document) -> &mut Tab {
        self.opened += 1;
        self.tabs.push_mut(Tab::new(Id::unique(("page", self.opened)), document))
    }

    fn remove(&mut self, place: usize, engine: &Engine) {
        let id = self.tabs.remove(place).page.id();
        engine.ctx.data_mut(|data| data.remove::<egui::text_edit::TextEditState>(id));
        let front = self.front - usize::from(place < self.front);
        self.front = front.min(self.tabs.len().saturating_sub(1));
    }

    fn start_opening(&mut self, path: &Path, purpose: Purpose, engine: &mut Engine) {
        let task = engine.gpu.scheduler().task();
        let file = path.to_owned();
        let read = task.name("open file").priority(Priority::Urgent).try_spawn(move || {
            anyhow::Ok((fs::canonicalize(&file)?, Arc::new(TextFile::open(&file)?)))
        });
        self.opening.push_back(Opening { path: path.into(), purpose, read });
        engine.mark_busy();
    }

    fn finish_opening(&mut self, engine: &mut Engine) {
        while let Some(opening) = self.opening.pop_front_if(|it| it.read.is_finished()) {
            if let Some(error) = opening.read.error() {
                let text = format!("Cannot open {}: {error}.", file_name(&opening.path));
                match opening.purpose {
                    Purpose::Show => engine.notify(Level::Warn, text),
                    Purpose::Reopen { .. } => log::info!("{text}"),
                }
            }
            let Some((path, file)) = opening.read.try_get().cloned() else { continue };
            match (opening.purpose, self.place_of(&path)) {
                (Purpose::Show, Some(place)) => self.bring_forward(place),
                (Purpose::Show, None) => {
                    self.add(Document::new(path, file));
                    self.bring_forward(usize::MAX);
                }
                (Purpose::Reopen { .. }, Some(_)) => {}
                (Purpose::Reopen { cursor, front }, None) => {
                    let cursor = cursor.min(file.text.chars().count());
                    self.add(Document::new(path, file)).page.select(&engine.ctx, cursor..cursor);
                    if front {
                        self.front = self.tabs.len() - 1;
                    }
                }
            }
        }
        if !self.opening.is_empty() {
            engine.mark_busy();
        }
    }

    /// Asks for a name first if the tab has no file.
    fn save(&mut self, place: usize, engine: &mut Engine) {
        let document = &mut self.tabs[place].document;
        match document.file() {
            Some(_) => document.save(engine, false),
            None => self.save_as(place),
        }
        engine.mark_busy();
    }

    fn save_as(&mut self, place: usize) {
        let tab = &self.tabs[place];
        if tab.document.why_read_only().is_none() {
            self.naming = Some((tab.page.id(), FileDialog::save("Save as", &tab.document.path)));
        }
    }

    fn follow_naming(&mut self, ctx: &Context, engine: &mut Engine) {
        let Some((id, dialog)) = &mut self.naming else { return };
        let tab = self.tabs.iter_mut().find(|tab| tab.page.id() == *id);
        let Some(tab) = tab else { return self.naming = None };
        // The save under way may still change what the new file is written from.
        if tab.document.is_saving() {
            return;
        }
        match dialog.show(ctx, engine) {
            None => return,
            Some(Answer::Chosen(path)) => tab.document.save_as(path, engine),
            Some(Answer::Cancelled) => self.closing = None,
        }
        self.naming = None;
        self.focus();
        engine.mark_busy();
    }

    fn follow_saves(&mut self, engine: &mut Engine) {
        if self.reloading.is_none() && !self.tabs.iter().any(|tab| tab.document.is_saving()) {
            self.pipelines = pipeline_ids(engine);
        }
        let mut saved = Vec::new();
        for place in 0..self.tabs.len() {
            match self.tabs[place].update(engine) {
                Some(DocumentEvent::Saved) => {
                    saved
                        .push((self.tabs[place].page.id(), self.tabs[place].document.path.clone()));
                }
                Some(DocumentEvent::NotSaved(why)) => {
                    let name = self.tabs[place].name();
                    engine.notify(Level::Error, format!("{name} was not saved: {why}."));
                    self.closing = None;
                    self.bring_forward(place);
                    engine.show("editor");
                }
                Some(DocumentEvent::Outdated) | None => {}
            }
        }
        for (id, path) in saved {
            if glsl::is_glsl(&path) {
                self.reloading = Some(engine.hot_reload.check());
                self.tabs.iter_mut().for_each(Tab::check_again);
            }
            // Save As has replaced the file of another tab. One with edits stays, under a banner.
            let is_replaced = |tab: &Tab| {
                tab.page.id() != id && tab.document.file() == Some(&path) && !tab.is_at_risk()
            };
            if let Some(place) = self.tabs.iter().position(is_replaced) {
                self.remove(place, engine);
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
                self.closing = Some(Closing::Tab(tab.page.id()));
            } else if button.clicked() {
                self.bring_forward(place);
            }
        }
    }
}

/// egui's text boxes delete a letter, a word or part of a line on these keys, as Emacs does. Nothing
/// on the screen says so, and in most editors they do something else.
fn drop_deleting_keys(ui: &Ui) {
    let deletes = |event: &Event| {
        matches!(event, Event::Key { key: Key::H | Key::K | Key::U | Key::W, modifiers, .. }
            if modifiers.ctrl)
    };
    ui.input_mut(|input| input.events.retain(|event| !deletes(event)));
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
        self.start_opening(path, Purpose::Show, engine);
        true
    }

    fn may_quit(&mut self, engine: &mut Engine) -> bool {
        let at_risk = self.tabs.iter().any(Tab::is_at_risk);
        if at_risk {
            self.closing = Some(Closing::Sandbox);
            engine.mark_busy();
        }
        !at_risk
    }

    fn update(&mut self, ctx: &Context, engine: &mut Engine) {
        self.finish_opening(engine);
        self.follow_saves(engine);
        self.follow_drafts(ctx, engine);
        self.follow_naming(ctx, engine);
        self.follow_closing(ctx, engine);
        self.keep_open_files(engine);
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
        let asking = ui.memory(|memory| memory.top_modal_layer().is_some());
        let pressed = |modifiers, key| !asking && ui.input_mut(|i| i.consume_key(modifiers, key));
        let mut save_as = pressed(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
        let mut save = pressed(Modifiers::COMMAND, Key::S);
        if pressed(Modifiers::COMMAND, Key::W) {
            self.closing = Some(Closing::Tab(self.tabs[self.front].page.id()));
        } else if pressed(Modifiers::COMMAND, Key::Tab) {
            self.bring_forward((self.front + 1) % self.tabs.len());
        }
        let tab = &mut self.tabs[self.front];
        for (key, mode) in [(Key::F, find::Mode::Find), (Key::H, find::Mode::Replace)] {
            if pressed(Modifiers::COMMAND, key) {
                tab.open_find_bar(mode);
            }
        }
        drop_deleting_keys(ui);
        ui.horizontal(|ui| {
            from_right(ui, |ui| {
                let document = &self.tabs[self.front].document;
                let button = ui.add_enabled(document.is_unsaved(), Button::new("Save"));
                save |= button.on_hover_text("Ctrl+S").clicked();
                let writable = document.why_read_only().is_none();
                let button = ui.add_enabled(writable, Button::new("Save as…"));
                save_as |= button.on_hover_text("Ctrl+Shift+S").clicked();
                ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                    ScrollArea::horizontal().show(ui, |ui| self.tab_bar(ui));
                });
            });
        });
        let tab = &mut self.tabs[self.front];
        tab.ui(ui, engine);
        if save {
            tab.page.wants_focus |= ui.input(|input| input.pointer.any_click());
            self.save(self.front, engine);
        } else if save_as {
            self.save_as(self.front);
        }
        if !asking && (self.closing.is_some() || self.naming.is_some()) {
            engine.mark_busy();
        }
    }
}

//! One tab of the editor: a document with its page, its find bar and its messages.

use std::ops::Range;

use egui::{
    Color32, Frame, Id, Key, Label, RichText, ScrollArea, Sense, TextBuffer, Ui, text::CharIndex,
};
use kelson_gfx::shaders::compile::Diagnostic;
use log::Level;

use super::{
    check::Check,
    document::{Document, DocumentEvent},
    file::{LARGEST, OnDisk},
    find::{Action, Find, Mode},
    glsl::is_glsl,
    page::{Marks, Page, color_of},
};
use crate::{
    Engine,
    widgets::{bytes, counted, file_name, footer, from_right, well},
};

pub(super) struct Tab {
    pub(super) document: Document,
    pub(super) page: Page,
    check: Option<Check>,
    find: Find,
    finding: bool,
}

impl Tab {
    pub(super) fn new(id: Id, document: Document) -> Self {
        let page = Page::new(id, is_glsl(&document.path), &document.text);
        let check = Check::new(&document.path);
        Self { document, page, check, find: Find::default(), finding: false }
    }

    pub(super) fn name(&self) -> String {
        file_name(&self.document.path)
    }

    /// Whether closing it now could lose text.
    pub(super) fn is_at_risk(&self) -> bool {
        self.document.is_unsaved() || self.document.is_saving()
    }

    /// Sets the text, as one step that can be undone.
    pub(super) fn replace_text(&mut self, text: String, engine: &Engine) {
        self.document.text = text;
        self.page.replaced(&self.document.text);
        self.edited(engine);
    }

    /// Goes back to the text on disk. False if there is none.
    pub(super) fn discard_edits(&mut self, engine: &Engine) -> bool {
        self.reload(engine);
        self.replace_text(self.document.base.text.clone(), engine);
        !self.is_at_risk()
    }

    pub(super) fn update(&mut self, engine: &mut Engine) -> Option<DocumentEvent> {
        let path = self.document.is_saving().then(|| self.document.path.clone());
        let news = self.document.update(engine);
        if path.is_some_and(|path| path != self.document.path) {
            self.page.set_glsl(is_glsl(&self.document.path));
            self.check = Check::new(&self.document.path);
        }
        if matches!(news, Some(DocumentEvent::Outdated)) {
            self.reload(engine);
        }
        self.check.iter_mut().for_each(|check| check.update(&self.document, engine));
        news
    }

    /// For when a file that it may include has been saved.
    pub(super) fn check_again(&mut self) {
        self.check.iter_mut().for_each(|check| check.edited(f64::NEG_INFINITY));
    }

    fn reload(&mut self, engine: &Engine) {
        if self.document.reload() {
            self.page.replaced(&self.document.text);
            self.edited(engine);
        }
    }

    fn edited(&mut self, engine: &Engine) {
        self.check.iter_mut().for_each(|check| check.edited(engine.now()));
        if self.finding {
            self.find.search(&self.document.text, self.page.selection.start);
        }
        engine.ctx.request_repaint();
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        self.banner(ui, engine);
        self.find_bar(ui, engine);
        footer(ui, "editor status", |ui| ui.horizontal(|ui| self.status(ui, engine)));
        self.problems(ui, engine);

        let messages = self.check.iter().flat_map(|check| check.messages.iter().flatten());
        let marks = Marks {
            theme: engine.settings.theme,
            messages: messages.filter(|message| message.file == self.document.path).collect(),
            find: self.finding.then_some(&self.find),
            read_only: self.document.why_read_only().is_some(),
        };
        if well(ui, |ui| self.page.show(ui, &mut self.document.text, &marks)).inner {
            self.edited(engine);
        }
        if ui.input(|input| input.key_pressed(Key::F7)) {
            self.check.iter_mut().for_each(|check| check.start(&self.document, engine));
        }
    }

    pub(super) fn open_find_bar(&mut self, mode: Mode) {
        let text = &self.document.text;
        let selection = self.page.selection.clone();
        let selected = text.char_range(CharIndex(selection.start)..CharIndex(selection.end));
        self.find.open(mode, selected, text, selection.start);
        self.finding = true;
    }

    fn find_bar(&mut self, ui: &mut Ui, engine: &mut Engine) {
        if !self.finding {
            return;
        }
        let writable = self.document.why_read_only().is_none();
        match self.find.show(ui, &self.document.text, writable) {
            Some(Action::Select(found)) => self.page.select(ui.ctx(), found),
            Some(Action::Replace(matches)) => self.replace(&matches, engine),
            Some(Action::Undo) => {
                self.page.undo(ui.ctx(), &mut self.document.text);
                self.edited(engine);
            }
            Some(Action::Close(found)) => {
                found.into_iter().for_each(|found| self.page.select(ui.ctx(), found));
                self.finding = false;
                self.page.wants_focus = true;
            }
            None => {}
        }
    }

    /// Replaces matches, and goes on to the one after them.
    fn replace(&mut self, matches: &[Range<usize>], engine: &mut Engine) {
        let Some((text, end)) = self.find.replaced(&self.document.text, matches) else {
            let text = format!("Nothing was replaced: the text would pass {}.", bytes(LARGEST));
            return engine.notify(Level::Warn, text);
        };
        self.page.select(&engine.ctx, end..end);
        self.replace_text(text, engine);
        if matches.len() > 1 {
            engine.notify(Level::Info, format!("Replaced {} matches.", matches.len()));
        } else if let Some(next) = self.find.matches.get(self.find.current) {
            self.page.select(&engine.ctx, next.clone());
        }
    }

    /// Says why the text is at risk, and offers the ways out.
    fn banner(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let colors = engine.settings.theme.palette();
        let frame = |color: Color32| {
            Frame::new().fill(color.gamma_multiply(0.16)).corner_radius(5).inner_margin(6)
        };
        if let Some(why) = self.document.why_read_only() {
            frame(colors.yellow).show(ui, |ui| {
                ui.take_available_width();
                let text = format!("Read-only: {why}. Convert the file to UTF-8 to edit it.");
                ui.colored_label(colors.yellow, text);
            });
            return;
        }
        let (text, remedy) = match (&self.document.save_error, &self.document.on_disk) {
            (Some(error), OnDisk::Same | OnDisk::Deleted) => {
                (format!("Not saved: {error}."), "Try again")
            }
            (Some(error), _) => (format!("Not saved: {error}."), "Overwrite"),
            (None, OnDisk::Same | OnDisk::NoFile) => return,
            (None, OnDisk::Changed(_)) => {
                ("The file changed on disk, and you have unsaved changes.".into(), "Overwrite")
            }
            (None, OnDisk::Deleted) => ("The file was deleted.".into(), "Save it again"),
            (None, OnDisk::Unreadable(why)) => {
                (format!("The file changed on disk: {why}."), "Overwrite")
            }
        };
        let color = if self.document.save_error.is_some() { colors.red } else { colors.yellow };
        frame(color).show(ui, |ui| {
            ui.take_available_width();
            ui.horizontal_wrapped(|ui| {
                ui.colored_label(color, text);
                if ui.button(remedy).clicked() {
                    self.document.save(engine, remedy == "Overwrite");
                    self.page.wants_focus = true;
                }
                if matches!(self.document.on_disk, OnDisk::Changed(_))
                    && ui.button("Reload").on_hover_text("Undo brings your text back").clicked()
                {
                    self.reload(engine);
                    self.page.wants_focus = true;
                }
            });
        });
    }

    fn status(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let colors = engine.settings.theme.palette();
        if let Some(check) = &mut self.check {
            let (text, color) = match check.messages.as_deref() {
                Some([]) if check.is_current() => ("No problems".into(), colors.green),
                Some(all @ [first, ..]) if check.is_current() => {
                    (counted(all.len(), "problem"), color_of(first, &colors))
                }
                _ => ("Not checked yet".into(), colors.weak),
            };
            if ui.button("Check").on_hover_text("F7").clicked() {
                check.start(&self.document, engine);
                self.page.wants_focus = true;
            }
            let automatic = ui.checkbox(&mut engine.settings.check_while_typing, "while typing");
            self.page.wants_focus |= automatic.clicked();
            ui.add_space(6.0);
            ui.colored_label(color, text);
        }
        let [line, column] = self.page.place.map(|place| place + 1);
        let facts = format!("Line {line}, column {column} · {}", self.document.base.format());
        from_right(ui, |ui| ui.add(Label::new(RichText::new(facts).weak()).truncate()));
    }

    fn problems(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let messages = self.check.as_ref().and_then(|check| check.messages.as_deref());
        let Some(messages @ [_, ..]) = messages else { return };
        let colors = engine.settings.theme.palette();
        let mut clicked = None::<&Diagnostic>;
        footer(ui, "problems", |ui| {
            let scroll = ScrollArea::vertical().max_height(76.0).min_scrolled_height(76.0);
            scroll.auto_shrink([false, true]).show(ui, |ui| {
                for message in messages {
                    let line = message.line.map(|line| format!(":{line}")).unwrap_or_default();
                    let text = format!("{}{line}  {}", file_name(&message.file), message.text);
                    let text = RichText::new(text).monospace().color(color_of(message, &colors));
                    let row =
                        ui.add(Label::new(text).truncate().selectable(false).sense(Sense::CLICK));
                    if row.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
                        clicked = Some(message);
                    }
                }
            });
        });
        match clicked {
            Some(message) if message.file != self.document.path => engine.open(&message.file),
            Some(message) => {
                let above = (message.line.unwrap_or(1) as usize).saturating_sub(1);
                let lines = self.document.text.split_inclusive('\n').take(above);
                let start: usize = lines.map(|line| line.chars().count()).sum();
                let letter = message.column.map(|column| start + column as usize);
                self.page.select(ui.ctx(), letter.map_or(start..start, |end| end - 1..end));
                self.page.wants_focus = true;
            }
            None => {}
        }
    }
}

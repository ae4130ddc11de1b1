//! One tab of the editor: a document with its page, its find bar and its messages.

use std::{path::PathBuf, sync::Arc};

use egui::{
    Color32, Frame, Id, Key, Label, Modifiers, RichText, ScrollArea, Sense, TextBuffer, Ui,
    text::CharIndex,
};
use kelson_gfx::shaders::compile::Diagnostic;

use super::{
    check::Check,
    document::{Document, DocumentEvent},
    file::{OnDisk, TextFile},
    find::{Action, Find},
    glsl::is_glsl,
    page::{Marks, Page, color_of},
};
use crate::{
    Engine,
    widgets::{counted, file_name, footer, from_right, well},
};

pub(super) struct Tab {
    pub(super) document: Document,
    pub(super) page: Page,
    check: Option<Check>,
    find: Find,
    finding: bool,
}

impl Tab {
    pub(super) fn new(id: Id, path: PathBuf, file: Arc<TextFile>) -> Self {
        let page = Page::new(id, is_glsl(&path), &file.text);
        let check = Check::new(&path);
        Self {
            document: Document::new(path, file),
            page,
            check,
            find: Find::default(),
            finding: false,
        }
    }

    pub(super) fn name(&self) -> String {
        file_name(&self.document.path)
    }

    pub(super) fn update(&mut self, engine: &mut Engine) -> Option<DocumentEvent> {
        let news = self.document.update(engine);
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
        self.find_bar(ui);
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

    fn find_bar(&mut self, ui: &mut Ui) {
        let text = &self.document.text;
        let selection = self.page.selection.clone();
        if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F)) {
            let selected = text.char_range(CharIndex(selection.start)..CharIndex(selection.end));
            self.find.open(selected, text, selection.start);
            self.finding = true;
        }
        if self.finding {
            match ui.horizontal(|ui| self.find.show(ui, text)).inner {
                Some(Action::Select(found)) => self.page.select(ui.ctx(), found),
                Some(Action::Close(found)) => {
                    found.into_iter().for_each(|found| self.page.select(ui.ctx(), found));
                    (self.finding, self.page.wants_focus) = (false, true);
                }
                None => {}
            }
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
            (None, OnDisk::Same) => return,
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
                let start = lines.map(|line| line.chars().count()).sum();
                self.page.select(ui.ctx(), start..start);
                self.page.wants_focus = true;
            }
            None => {}
        }
    }
}

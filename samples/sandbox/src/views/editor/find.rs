//! The bar that finds and replaces.

use std::ops::Range;

use egui::{Button, EventFilter, Id, Key, Modifiers, Ui};

use super::file::LARGEST;
use crate::widgets::{focus_text_box, from_right, text_box};

const BOX_WIDTH: f32 = 220.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Find,
    Replace,
}

#[derive(Default)]
pub(super) struct Find {
    mode: Mode,
    query: String,
    replacement: String,
    /// How many replacements Ctrl+Z takes back while the keyboard is still in the bar.
    undoable: usize,
    match_case: bool,
    /// In characters.
    pub(super) matches: Vec<Range<usize>>,
    pub(super) current: usize,
    /// Where the search starts, so that a longer query can still match there.
    origin: usize,
    wants_focus: bool,
}

/// What the user did in the bar.
pub(super) enum Action {
    Select(Range<usize>),
    /// These matches, in order.
    Replace(Vec<Range<usize>>),
    Undo,
    /// With the match to leave selected.
    Close(Option<Range<usize>>),
}

impl Find {
    /// Takes the keyboard, and looks for `selection` if it is part of one line.
    pub(super) fn open(&mut self, mode: Mode, selection: &str, text: &str, cursor: usize) {
        if !selection.is_empty() && !selection.contains('\n') {
            self.query = selection.into();
        }
        self.mode = mode;
        self.undoable = 0;
        self.wants_focus = true;
        self.search(text, cursor);
    }

    /// Finds all matches, and makes the first from character `cursor` on the current one.
    pub(super) fn search(&mut self, text: &str, cursor: usize) {
        // One character for each, so that places agree with those in the text.
        let fold = |text: &str| -> String {
            let lower = |letter: char| letter.to_lowercase().next().unwrap_or(letter);
            if self.match_case { text.into() } else { text.chars().map(lower).collect() }
        };
        let text = fold(text);
        let query = fold(&self.query);
        let length = query.chars().count();
        let mut bytes = 0;
        let mut characters = 0;
        self.matches.clear();
        self.origin = cursor;
        for (at, _) in text.match_indices(&query).take_while(|_| length > 0) {
            characters += text[std::mem::replace(&mut bytes, at)..at].chars().count();
            self.matches.push(characters..characters + length);
        }
        self.current = self.matches.iter().position(|found| found.start >= cursor).unwrap_or(0);
    }

    /// The text with these matches replaced, and the character at which the last replacement ends.
    /// `None` if it would be too large to save.
    pub(super) fn replaced(&self, text: &str, matches: &[Range<usize>]) -> Option<(String, usize)> {
        let mut new = String::with_capacity(text.len());
        let mut letters = text.chars();
        let mut taken = 0;
        for found in matches {
            new.extend(letters.by_ref().take(found.start - taken));
            letters.nth(found.len() - 1);
            taken = found.end;
            new += &self.replacement;
            if (new.len() + letters.as_str().len()) as u64 > LARGEST.max(text.len() as u64) {
                return None;
            }
        }
        let end = new.chars().count();
        Some((new + letters.as_str(), end))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, text: &str, writable: bool) -> Option<Action> {
        let boxes = [Id::unique("find"), Id::unique("replace")];
        let replacing = self.mode == Mode::Replace && writable;
        if std::mem::take(&mut self.wants_focus) {
            focus_text_box(ui.ctx(), boxes[0], &self.query);
        }
        let focused =
            boxes.map(|id| ui.memory(|it| it.has_focus(id) || it.had_focus_last_frame(id)));
        let in_bar = focused.contains(&true);
        let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        if !in_bar {
            self.undoable = 0;
        }
        let undo = self.undoable > 0 && pressed(Modifiers::COMMAND, Key::Z);
        self.undoable -= usize::from(undo);
        if in_bar && replacing && pressed(Modifiers::NONE, Key::Tab) {
            match focused[0] {
                true => focus_text_box(ui.ctx(), boxes[1], &self.replacement),
                false => focus_text_box(ui.ctx(), boxes[0], &self.query),
            }
        }
        let found = ui.horizontal(|ui| self.find_row(ui, text, boxes[0], focused, writable)).inner;
        let replaced = replacing.then(|| ui.horizontal(|ui| self.replace_row(ui, boxes[1])).inner);
        found.or(replaced.flatten()).or(undo.then_some(Action::Undo))
    }

    /// True if the text has changed. Tab and Enter are left to the bar.
    fn edit(ui: &mut Ui, id: Id, text: &mut String, hint: &'static str) -> bool {
        let keys =
            EventFilter { tab: true, horizontal_arrows: true, vertical_arrows: true, escape: true };
        let edit = text_box(text, hint).id(id).event_filter(keys).return_key(None);
        ui.add(edit.desired_width(BOX_WIDTH)).changed()
    }

    fn find_row(
        &mut self,
        ui: &mut Ui,
        text: &str,
        id: Id,
        focused: [bool; 2],
        writable: bool,
    ) -> Option<Action> {
        let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        let step =
            |modifiers| pressed(modifiers, Key::F3) || focused[0] && pressed(modifiers, Key::Enter);
        let mut back = step(Modifiers::SHIFT);
        let mut forth = step(Modifiers::NONE);
        let mut close = ui.input(|input| input.key_pressed(Key::Escape));

        let mut changed = Self::edit(ui, id, &mut self.query, "Find");
        changed |=
            ui.toggle_value(&mut self.match_case, "Aa").on_hover_text("Match case").changed();
        back |= ui.button("⬆").on_hover_text("Previous (Shift+Enter)").clicked();
        forth |= ui.button("⬇").on_hover_text("Next (Enter)").clicked();
        if changed {
            self.undoable = 0;
            self.search(text, self.origin);
        }
        let count = self.matches.len();
        if count > 0 {
            self.current = (self.current + count + usize::from(forth) - usize::from(back)) % count;
            ui.weak(format!("{} of {count}", self.current + 1));
        } else if !self.query.is_empty() {
            ui.colored_label(ui.visuals().error_fg_color, "No matches");
        }
        from_right(ui, |ui| {
            close |= ui.button("Done").clicked();
            if writable
                && self.mode == Mode::Find
                && ui.button("Replace…").on_hover_text("Ctrl+H").clicked()
            {
                self.mode = Mode::Replace;
                self.wants_focus = true;
            }
        });

        let found = self.matches.get(self.current).cloned();
        if close {
            return Some(Action::Close(found.filter(|_| focused.contains(&true))));
        }
        let found = found.filter(|_| changed || back || forth)?;
        self.origin = found.start;
        Some(Action::Select(found))
    }

    fn replace_row(&mut self, ui: &mut Ui, id: Id) -> Option<Action> {
        let focused = ui.memory(|memory| memory.has_focus(id));
        let entered = |modifiers| focused && ui.input_mut(|i| i.consume_key(modifiers, Key::Enter));
        let mut all = entered(Modifiers::COMMAND);
        let mut one = entered(Modifiers::NONE);
        if Self::edit(ui, id, &mut self.replacement, "Replace with") {
            self.undoable = 0;
        }
        let any = !self.matches.is_empty();
        one |= ui.add_enabled(any, Button::new("Replace")).on_hover_text("Enter").clicked();
        all |=
            ui.add_enabled(any, Button::new("Replace all")).on_hover_text("Ctrl+Enter").clicked();
        if !(any && (one || all)) {
            return None;
        }
        ui.memory_mut(|memory| memory.request_focus(id));
        self.undoable += 1;
        let matches = if all { &self.matches } else { &self.matches[self.current..=self.current] };
        Some(Action::Replace(matches.to_vec()))
    }
}

//! The find bar.

use std::ops::Range;

use egui::{
    Id, Key, Modifiers, TextEdit, Ui,
    text::{CCursor, CCursorRange},
};

use crate::widgets::text_box;

#[derive(Default)]
pub(super) struct Find {
    query: String,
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
    /// With the match to leave selected.
    Close(Option<Range<usize>>),
}

impl Find {
    /// Takes the keyboard, and looks for `selection` if it is part of one line.
    pub(super) fn open(&mut self, selection: &str, text: &str, cursor: usize) {
        if !selection.is_empty() && !selection.contains('\n') {
            self.query = selection.into();
        }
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

    pub(super) fn show(&mut self, ui: &mut Ui, text: &str) -> Option<Action> {
        let id = Id::unique("find");
        if std::mem::take(&mut self.wants_focus) {
            ui.memory_mut(|memory| memory.request_focus(id));
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            let all = CCursorRange::two(CCursor::new(0), CCursor::end_of_str(&self.query));
            state.cursor.set_char_range(Some(all));
            state.store(ui.ctx(), id);
        }
        let focused = ui.memory(|memory| memory.has_focus(id) || memory.had_focus_last_frame(id));
        let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        let step =
            |modifiers| pressed(modifiers, Key::F3) || focused && pressed(modifiers, Key::Enter);
        let (mut back, mut forth) = (step(Modifiers::SHIFT), step(Modifiers::NONE));
        let mut close = ui.input(|input| input.key_pressed(Key::Escape));

        let mut changed =
            ui.add(text_box(&mut self.query, "Find").id(id).desired_width(220.0)).changed();
        changed |=
            ui.toggle_value(&mut self.match_case, "Aa").on_hover_text("Match case").changed();
        back |= ui.button("⬆").on_hover_text("Previous (Shift+Enter)").clicked();
        forth |= ui.button("⬇").on_hover_text("Next (Enter)").clicked();
        if changed {
            self.search(text, self.origin);
        }
        let count = self.matches.len();
        if count > 0 {
            self.current = (self.current + count + usize::from(forth) - usize::from(back)) % count;
            ui.weak(format!("{} of {count}", self.current + 1));
        } else if !self.query.is_empty() {
            ui.colored_label(ui.visuals().error_fg_color, "No matches");
        }
        close |= crate::widgets::from_right(ui, |ui| ui.button("Done")).clicked();

        let found = self.matches.get(self.current).cloned();
        if close {
            return Some(Action::Close(found.filter(|_| focused)));
        }
        let found = found.filter(|_| changed || back || forth)?;
        self.origin = found.start;
        Some(Action::Select(found))
    }
}

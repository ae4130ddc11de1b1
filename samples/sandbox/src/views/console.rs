//! A command line with history and completion.

use std::{cell::Cell, collections::VecDeque, rc::Rc};

use egui::{
    CompletionPopup, CompletionQuery, EventFilter, Id, Key, Modifiers, RichText, ScrollArea,
    Suggestion, TextEdit, TextStyle, Ui,
    text::{CCursor, CCursorRange},
};

use crate::{
    Engine, View,
    widgets::{footer, text_box, well},
};

const MOST_LINES: usize = 2000;
const MOST_HISTORY: usize = 200;

pub(super) struct Console {
    lines: VecDeque<(LineKind, String)>,
    input: String,
    /// While the history is browsed: the place in it, and what had been typed before.
    recalled: Option<(usize, String)>,
    suggesting: bool,
    wants_focus: bool,
    wants_clearing: Rc<Cell<bool>>,
}

#[derive(Clone, Copy)]
enum LineKind {
    User,
    Answer,
    Error,
    Hint,
}

impl Console {
    pub(super) fn new(engine: &mut Engine) -> Self {
        let wants_clearing = Rc::new(Cell::new(false));
        let flag = wants_clearing.clone();
        engine.commands.register("clear", "Empties the console", move |_, _| {
            flag.set(true);
            Ok(String::new())
        });
        let hint = "Type `help` for the commands. Tab completes, and Up recalls.";
        Self {
            lines: [(LineKind::Hint, hint.into())].into(),
            input: String::new(),
            recalled: None,
            suggesting: false,
            wants_focus: false,
            wants_clearing,
        }
    }

    fn print(&mut self, kind: LineKind, text: &str) {
        self.lines.extend(text.lines().map(|line| (kind, line.into())));
        self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
    }

    fn submit(&mut self, engine: &mut Engine) {
        let line = std::mem::take(&mut self.input).trim().to_owned();
        self.recalled = None;
        if line.is_empty() {
            return;
        }
        let history = &mut engine.settings.history;
        history.retain(|old| *old != line);
        history.push(line.clone());
        history.drain(..history.len().saturating_sub(MOST_HISTORY));

        self.print(LineKind::User, &format!("> {line}"));
        match engine.run(&line) {
            Ok(answer) => self.print(LineKind::Answer, &answer),
            Err(error) => self.print(LineKind::Error, &format!("{error:#}")),
        }
        if self.wants_clearing.take() {
            self.lines.clear();
        }
    }

    fn recall(&mut self, history: &[String], steps: isize) {
        let (place, draft) = self.recalled.take().unwrap_or((history.len(), self.input.clone()));
        let place = place.saturating_add_signed(steps);
        self.input = history.get(place).unwrap_or(&draft).clone();
        self.recalled = (place < history.len()).then_some((place, draft));
    }

    /// True if a line was submitted.
    fn prompt(&mut self, ui: &mut Ui, engine: &mut Engine) -> bool {
        let id = Id::unique("console prompt");
        let focused = ui.memory(|memory| memory.has_focus(id));
        let presses =
            |key| ui.input_mut(|i| i.count_and_consume_key(Modifiers::NONE, key)) as isize;
        if focused && !self.suggesting {
            let steps = presses(Key::ArrowDown) - presses(Key::ArrowUp);
            if steps != 0 {
                self.recall(&engine.settings.history, steps);
                let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
                let end = CCursor::end_of_str(&self.input);
                state.cursor.set_char_range(Some(CCursorRange::one(end)));
                state.store(ui.ctx(), id);
            }
        }
        let entered = focused && presses(Key::Enter) > 0;

        let quiet = entered || self.recalled.is_some();
        let keys = EventFilter {
            tab: true,
            horizontal_arrows: true,
            vertical_arrows: true,
            escape: false,
        };
        let edit = text_box(&mut self.input, "Command").font(TextStyle::Monospace);
        let edit = edit.desired_width(f32::INFINITY).event_filter(keys);
        let output = CompletionPopup::new(id)
            .accept_keys([Key::Tab])
            .show(ui, edit, |query| if quiet { Vec::new() } else { suggest(query, engine) });
        self.input.retain(|letter| letter != '\t');
        self.suggesting = output.is_open;
        let response = &output.text_edit.response.response;
        if response.changed() {
            self.recalled = None;
        }
        if std::mem::take(&mut self.wants_focus) {
            response.request_focus();
        }
        if entered {
            self.submit(engine);
        }
        entered
    }
}

fn suggest(query: &CompletionQuery<'_>, engine: &Engine) -> Vec<Suggestion> {
    let commands = engine.commands.all();
    let fits = |word: &str| word.starts_with(query.word) && word != query.word;
    if query.is_at_start() {
        let named = commands.iter().filter(|(name, _)| !query.word.is_empty() && fits(name));
        return named
            .map(|(name, command)| {
                let word = RichText::new(format!("{name:9}"));
                let help = RichText::new(&command.help);
                Suggestion::new(format!("{name} ")).content((word.monospace(), help.weak()))
            })
            .collect();
    }
    let command = query.text.split_whitespace().next().and_then(|name| commands.get(name));
    let words = command.map(|command| command.words(engine)).unwrap_or_default();
    words.into_iter().filter(|word| fits(word)).map(Suggestion::new).collect()
}

impl View for Console {
    fn name(&self) -> &'static str {
        "console"
    }

    fn focus(&mut self) {
        self.wants_focus = true;
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let entered = footer(ui, "prompt", |ui| self.prompt(ui, engine));
        let colors = engine.settings.theme.palette();
        well(ui, |ui| {
            let transcript =
                ui.interact(ui.max_rect(), Id::unique("transcript"), egui::Sense::CLICK);
            self.wants_focus |= transcript.clicked();
            ui.spacing_mut().item_spacing.y = 2.0;
            let height = ui.text_style_height(&TextStyle::Monospace);
            let mut scroll = ScrollArea::both().auto_shrink(false).min_scrolled_height(0.0);
            if entered {
                let end = (height + 2.0) * self.lines.len() as f32 - ui.available_height();
                scroll = scroll.vertical_scroll_offset(end.max(0.0));
            }
            scroll.stick_to_bottom(true).show_rows(ui, height, self.lines.len(), |ui, rows| {
                for (kind, line) in self.lines.range(rows) {
                    let color = match kind {
                        LineKind::User => colors.accent,
                        LineKind::Answer => colors.text,
                        LineKind::Error => colors.red,
                        LineKind::Hint => colors.weak,
                    };
                    ui.add(egui::Label::new(RichText::new(line).monospace().color(color)).extend());
                }
            });
        });
    }
}

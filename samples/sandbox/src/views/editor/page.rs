//! The text area: typing, line numbers, and the marks on lines.

use std::{ops::Range, sync::Arc};

use egui::{
    Align, Align2, Color32, Event, EventFilter, Frame, Galley, Id, Key, Modifiers, Pos2, Rect,
    ScrollArea, Shape, TextBuffer, TextEdit, TextStyle, Ui, pos2,
    text::{CCursor, CCursorRange, CharIndex, LayoutJob},
    vec2,
};
use kelson_gfx::shaders::compile::{Diagnostic, Severity};

use super::{
    completion::Completion,
    find::Find,
    glsl::{highlight, is_word},
    history::History,
    indent::{self, Direction},
};
use crate::{Theme, theme::Palette};

pub(super) struct Page {
    id: Id,
    is_glsl: bool,
    /// In characters. The cursor is at one end.
    pub(super) selection: Range<usize>,
    /// The cursor's line and column, from 0.
    pub(super) place: [usize; 2],
    pub(super) wants_focus: bool,
    reveal: Option<usize>,
    /// The height of the last frame.
    height: f32,
    completion: Option<Completion>,
    history: History,
    coloured: Option<(Theme, LayoutJob)>,
}

/// What is drawn around the text.
pub(super) struct Marks<'a> {
    pub(super) theme: Theme,
    /// About this file.
    pub(super) messages: Vec<&'a Diagnostic>,
    pub(super) find: Option<&'a Find>,
    /// The text can be selected and copied, and a reload undone, but nothing typed.
    pub(super) read_only: bool,
}

impl Page {
    pub(super) fn new(id: Id, is_glsl: bool, text: &str) -> Self {
        Self {
            id,
            is_glsl,
            selection: 0..0,
            place: [0; 2],
            wants_focus: false,
            reveal: None,
            height: 0.0,
            completion: None,
            history: History::new(text),
            coloured: None,
        }
    }

    pub(super) fn id(&self) -> Id {
        self.id
    }

    pub(super) fn set_glsl(&mut self, is_glsl: bool) {
        self.is_glsl = is_glsl;
        self.coloured = None;
    }

    fn edit_state(
        &self,
        ctx: &egui::Context,
        edit: impl FnOnce(&mut egui::text_edit::TextEditState),
    ) {
        let mut state = TextEdit::load_state(ctx, self.id).unwrap_or_default();
        edit(&mut state);
        state.store(ctx, self.id);
    }

    fn place_cursor(&mut self, ctx: &egui::Context, range: Range<usize>) {
        let cursors = CCursorRange::two(CCursor::new(range.start), CCursor::new(range.end));
        self.edit_state(ctx, |state| state.cursor.set_char_range(Some(cursors)));
        (self.selection, self.completion) = (range, None);
    }

    /// Selects characters, and scrolls to them.
    pub(super) fn select(&mut self, ctx: &egui::Context, range: Range<usize>) {
        self.reveal = Some(range.start);
        self.place_cursor(ctx, range);
    }

    /// Takes note of a change that was made to the text from outside, which can then be undone.
    pub(super) fn replaced(&mut self, text: &str) {
        self.history.record(text, None);
        self.completion = None;
    }

    pub(super) fn undo(&mut self, ctx: &egui::Context, text: &mut String) {
        self.history.undo(text).inspect(|&at| self.select(ctx, at..at));
    }

    /// True if a step was undone or redone.
    fn undo_keys(&mut self, ui: &Ui, text: &mut String) -> bool {
        let presses = |modifiers, key| ui.input_mut(|i| i.count_and_consume_key(modifiers, key));
        let redos = presses(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z)
            + presses(Modifiers::COMMAND, Key::Y);
        let mut cursor = None;
        for _ in 0..presses(Modifiers::COMMAND, Key::Z) {
            cursor = self.history.undo(text).or(cursor);
        }
        for _ in 0..redos {
            cursor = self.history.redo(text).or(cursor);
        }
        cursor.inspect(|&at| self.select(ui.ctx(), at..at)).is_some()
    }

    fn accept(&mut self, ctx: &egui::Context, text: &mut String, offer: &str) {
        let Some(Completion { word, .. }) = self.completion.take() else { return };
        text.replace_range(word.clone(), offer);
        self.history.record(text, None);
        let end = text[..word.start + offer.len()].chars().count();
        self.place_cursor(ctx, end..end);
        self.wants_focus = true;
    }

    /// Takes Shift+Tab, and Tab over a selection, where egui would delete the selection. True if
    /// the text has changed.
    fn shift_lines(&mut self, ui: &Ui, text: &mut String) -> bool {
        let mut directions = Vec::new();
        ui.input_mut(|input| {
            input.events.retain(|event| match *event {
                Event::Key { key: Key::Tab, pressed: true, modifiers, .. } => {
                    if modifiers.shift_only() {
                        directions.push(Direction::Out);
                    } else if modifiers.is_none() && !self.selection.is_empty() {
                        directions.push(Direction::In);
                    }
                    modifiers.is_none() && self.selection.is_empty()
                }
                _ => true,
            });
        });
        let mut changed = false;
        for direction in directions {
            let length = text.len();
            let selection = indent::shift(text, self.selection.clone(), direction);
            self.history.record(text, None);
            // The cursor stays at its end of the selection.
            let cursors =
                TextEdit::load_state(ui.ctx(), self.id).and_then(|it| it.cursor.char_range());
            self.place_cursor(ui.ctx(), selection.clone());
            if cursors.is_some_and(|it| it.primary.index < it.secondary.index) {
                let back =
                    CCursorRange::two(CCursor::new(selection.end), CCursor::new(selection.start));
                self.edit_state(ui.ctx(), |state| state.cursor.set_char_range(Some(back)));
            }
            changed |= text.len() != length;
        }
        changed
    }

    /// Makes Enter keep the indentation, and Tab indent as the file does.
    fn indent(&self, ui: &Ui, text: &str) {
        let before = &text[..text.byte_index_from_char_index(CharIndex(self.selection.start)).0];
        let line = before.rsplit('\n').next().unwrap_or_default();
        let margin = &line[..line.len() - line.trim_start().len()];
        let step = indent::step(text);
        let deeper = if self.is_glsl && line.ends_with('{') { step } else { "" };
        ui.input_mut(|input| {
            for event in &mut input.events {
                match *event {
                    Event::Key { key, pressed: true, modifiers, .. } if modifiers.is_none() => {
                        if key == Key::Enter {
                            *event = Event::Paste(format!("\n{margin}{deeper}"));
                        } else if key == Key::Tab {
                            *event = Event::Paste(step.into());
                        }
                    }
                    Event::Paste(ref mut pasted) => {
                        *pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
                    }
                    _ => {}
                }
            }
        });
    }

    /// Fills the rest of `ui`. True if the text has changed.
    pub(super) fn show(&mut self, ui: &mut Ui, text: &mut String, marks: &Marks<'_>) -> bool {
        let (mut changed, mut asked) = (false, false);
        if ui.memory(|memory| memory.has_focus(self.id)) {
            let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
            changed = self.undo_keys(ui, text);
            changed |= !marks.read_only && self.shift_lines(ui, text);
            asked = !marks.read_only && pressed(Modifiers::CTRL, Key::Space);
            self.completion.take_if(|_| pressed(Modifiers::NONE, Key::Escape));
            if let Some(offer) = self.completion.as_mut().and_then(|list| list.keys(ui, text)) {
                self.accept(ui.ctx(), text, &offer);
                changed = true;
            }
            if ui.input(|input| input.events.iter().any(is_typing)) {
                self.indent(ui, text);
            }
        }

        // A dialog keeps the keyboard until it has closed.
        let takes_focus = self.wants_focus && ui.memory(|it| it.top_modal_layer().is_none());
        if takes_focus {
            // Without the focus, the text would lose its selection.
            ui.memory_mut(|memory| memory.request_focus(self.id));
        }

        let selection = self.selection.clone();
        let mut gutter = ui.available_rect_before_wrap();
        let digits = (text.bytes().filter(|&byte| byte == b'\n').count() + 1).ilog10().max(2) + 1;
        gutter.set_width(7.6 * digits as f32 + 22.0);
        let area = ui.available_rect_before_wrap().with_min_x(gutter.right());
        let mut inner = ui.new_child(egui::UiBuilder::new().max_rect(area));
        let scroll = ScrollArea::both().id_salt(self.id).auto_shrink(false).animated(false);
        let output =
            scroll.show(&mut inner, |ui| self.text_area(ui, text, marks, area.size())).inner;
        let galley = &output.galley;
        let origin = output.galley_pos;
        self.paint_gutter(&ui.painter_at(gutter), galley, origin, marks);

        let response = &output.response.response;
        if takes_focus {
            self.wants_focus = false;
            // Again, since a click elsewhere in this frame has taken it away, with the selection.
            response.request_focus();
            if ui.input(|input| input.pointer.any_click()) && !response.contains_pointer() {
                self.place_cursor(ui.ctx(), selection);
            }
        }
        if response.changed() && !marks.read_only {
            changed = true;
            self.history.record(text, Some(ui.input(|input| input.time)));
            self.edit_state(ui.ctx(), |state| state.clear_undoer());
        }
        let cursor = text.byte_index_from_char_index(CharIndex(self.selection.end)).0;
        let typed_word = ui.input(|input| {
            input.events.iter().any(|e| matches!(e, Event::Text(typed) if typed.ends_with(is_word)))
        });
        let erased =
            self.completion.is_some() && ui.input(|input| input.key_pressed(Key::Backspace));
        if asked || changed && response.changed() && (typed_word || erased) {
            self.completion = Completion::at(text, cursor, self.is_glsl, asked);
        } else {
            self.completion.take_if(|list| response.changed() || list.word.end != cursor);
        }
        if let Some(list) = &self.completion {
            let start = CCursor::new(text[..list.word.start].chars().count());
            match list.show(ui, galley.pos_from_cursor(start).translate(origin.to_vec2())) {
                Some(offer) => {
                    self.accept(ui.ctx(), text, &offer);
                    changed = true;
                }
                None if !response.has_focus() => self.completion = None,
                None => {}
            }
        }
        changed
    }

    fn text_area(
        &mut self,
        ui: &mut Ui,
        text: &mut String,
        marks: &Marks<'_>,
        size: egui::Vec2,
    ) -> egui::text_edit::TextEditOutput {
        if TextEdit::load_state(ui.ctx(), self.id).is_none() {
            self.place_cursor(ui.ctx(), 0..0);
        }
        let font = TextStyle::Monospace.resolve(ui.style());
        let colors = marks.theme.palette();
        let coloured = &mut self.coloured;
        let is_glsl = self.is_glsl;
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, _| -> Arc<Galley> {
            let text = text.as_str();
            coloured.take_if(|(theme, job)| *theme != marks.theme || job.text != text);
            let (_, job) = coloured.get_or_insert_with(|| {
                let mut job = match is_glsl && !text.is_empty() {
                    true => highlight(text, &font, &colors),
                    false => {
                        LayoutJob::simple(text.into(), font.clone(), colors.text, f32::INFINITY)
                    }
                };
                job.sections.iter_mut().for_each(|section| section.format.line_height = Some(17.0));
                (marks.theme, job)
            });
            ui.painter().layout_job(job.clone())
        };
        let behind = ui.painter().add(Shape::Noop);
        let keys =
            EventFilter { tab: true, horizontal_arrows: true, vertical_arrows: true, escape: true };
        let mut fixed;
        let buffer: &mut dyn TextBuffer = if marks.read_only {
            fixed = text.as_str();
            &mut fixed
        } else {
            text
        };
        let output = TextEdit::multiline(buffer)
            .id(self.id)
            .code_editor()
            .event_filter(keys)
            .frame(Frame::new().inner_margin(2))
            .desired_width(f32::INFINITY)
            .min_size(size - vec2(12.0, 12.0))
            .layouter(&mut layouter)
            .show(ui);

        let galley = &output.galley;
        let origin = output.galley_pos.to_vec2();
        if let Some(cursors) = output.state.cursor.range(galley) {
            let range = cursors.as_sorted_char_range();
            let place = galley.layout_from_cursor(cursors.primary);
            (self.selection, self.place) =
                (range.start.0..range.end.0, [place.row, place.column.0]);
        }
        // A list of problems that appears must not hide the line that is being typed.
        let lost = std::mem::replace(&mut self.height, size.y) - size.y;
        let cursor = galley.pos_from_cursor(CCursor::new(self.selection.end)).translate(origin);
        if (0.0..lost).contains(&(cursor.bottom() - ui.clip_rect().bottom())) {
            ui.scroll_to_rect(cursor, None);
        }
        if let Some(at) = self.reveal.take() {
            let rect = galley.pos_from_cursor(CCursor::new(at)).translate(origin);
            if !ui.clip_rect().contains_rect(rect.expand2(vec2(0.0, 2.0))) {
                ui.scroll_to_rect(rect, Some(Align::Center));
            }
        }
        ui.painter().set(behind, self.backdrop(ui, galley, output.galley_pos, marks));
        output
    }

    /// The cursor's line, the lines with messages, and the matches.
    fn backdrop(&self, ui: &Ui, galley: &Galley, origin: Pos2, marks: &Marks<'_>) -> Vec<Shape> {
        let colors = marks.theme.palette();
        let clip = ui.clip_rect();
        let row = |line: usize| Some(galley.rows.get(line)?.rect().translate(origin.to_vec2()));
        let band = |row: Rect, color| {
            Shape::rect_filled(Rect::from_x_y_ranges(clip.x_range(), row.y_range()), 0, color)
        };
        let mut shapes = Vec::from_iter(row(self.place[0]).map(|row| band(row, colors.panel)));

        let mut marked = Vec::new();
        for message in &marks.messages {
            let Some(row) = line_of(message, galley).and_then(row) else { continue };
            if let Some((line, column)) = line_of(message, galley).zip(message.column) {
                let [left, right] = [column - 1, column]
                    .map(|at| row.left() + galley.rows[line].x_offset(CharIndex(at as usize)));
                let letter = Rect::from_x_y_ranges(left..=right.max(left + 2.0), row.y_range());
                shapes.push(Shape::rect_filled(letter, 2, colors.red.gamma_multiply(0.55)));
            }
            if !marked.contains(&row) {
                marked.push(row);
                let color = color_of(message, &colors);
                let font = TextStyle::Small.resolve(ui.style());
                let note = ui.painter().layout_no_wrap(message.text.clone(), font, color);
                shapes.push(band(row, color.gamma_multiply(0.14)));
                shapes.push(Shape::galley(row.right_top() + vec2(24.0, 1.0), note, color));
            }
        }

        let Some(find) = marks.find else { return shapes };
        let [first, last] =
            [clip.min, clip.max].map(|corner| galley.cursor_from_pos(corner - origin).index.0);
        let visible =
            |(_, found): &(usize, &Range<usize>)| found.end >= first && found.start <= last;
        for (number, found) in find.matches.iter().enumerate().filter(visible) {
            let [from, to] =
                [found.start, found.end].map(|at| galley.pos_from_cursor(CCursor::new(at)));
            let color =
                colors.yellow.gamma_multiply(if number == find.current { 0.5 } else { 0.2 });
            shapes.push(Shape::rect_filled(from.union(to).translate(origin.to_vec2()), 2, color));
        }
        shapes
    }

    fn paint_gutter(
        &self,
        painter: &egui::Painter,
        galley: &Galley,
        origin: Pos2,
        marks: &Marks<'_>,
    ) {
        let colors = marks.theme.palette();
        let gutter = painter.clip_rect();
        let font = TextStyle::Monospace.resolve(&painter.ctx().global_style());
        let first = galley.rows.partition_point(|row| origin.y + row.max_y() < gutter.top());
        let rows = galley.rows.iter().enumerate().skip(first);
        for (line, row) in rows.take_while(|(_, row)| origin.y + row.min_y() < gutter.bottom()) {
            let top = origin.y + row.min_y();
            let color =
                if line == self.place[0] { colors.text } else { colors.weak.gamma_multiply(0.7) };
            painter.text(
                pos2(gutter.right() - 8.0, top),
                Align2::RIGHT_TOP,
                line + 1,
                font.clone(),
                color,
            );
            if let Some(message) = marks.messages.iter().find(|m| line_of(m, galley) == Some(line))
            {
                let middle = pos2(gutter.left() + 7.0, top + row.height() / 2.0);
                painter.circle_filled(middle, 3.5, color_of(message, &colors));
            }
        }
    }
}

fn is_typing(event: &Event) -> bool {
    matches!(event, Event::Paste(_) | Event::Key { key: Key::Enter | Key::Tab, pressed: true, .. })
}

/// From 0. A message about the end of the file is put on its last line.
fn line_of(message: &Diagnostic, galley: &Galley) -> Option<usize> {
    (message.line? as usize).min(galley.rows.len()).checked_sub(1)
}

pub(super) fn color_of(message: &Diagnostic, colors: &Palette) -> Color32 {
    if message.severity == Severity::Error { colors.red } else { colors.yellow }
}

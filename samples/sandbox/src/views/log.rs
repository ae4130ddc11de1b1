//! The log, filtered by level and by text.

use std::{collections::VecDeque, sync::Arc};

use egui::{Button, RichText, ScrollArea, Sense, TextFormat, TextStyle, Ui, text::LayoutJob};
use log::Level;

use crate::{
    Engine, View,
    logbook::Entry,
    widgets::{Side, footer, level_color, text_box, toolbar, well},
};

const LEVELS: [&str; 4] = ["Errors", "Warnings", "Info", "Debug"];

#[derive(Default)]
pub(super) struct Log {
    /// For each of [`LEVELS`].
    hidden: [bool; 4],
    filter: String,
    /// The entries that pass the filters, among those numbered below `seen`.
    rows: VecDeque<Arc<Entry>>,
    seen: u64,
    selected: Option<Arc<Entry>>,
}

impl Log {
    fn catch_up(&mut self, engine: &Engine) {
        let pages = engine.log.pages();
        let first = pages.added - pages.entries.len() as u64;
        let new = Vec::from_iter(
            pages.entries.range(self.seen.saturating_sub(first) as usize..).cloned(),
        );
        self.seen = pages.added;
        drop(pages);

        self.rows.drain(..self.rows.partition_point(|entry| entry.number < first));
        let filter = self.filter.to_lowercase();
        let contains = |text: &str| filter.is_empty() || text.to_lowercase().contains(&filter);
        self.rows.extend(new.into_iter().filter(|entry| {
            !self.hidden[entry.level.min(Level::Debug) as usize - 1]
                && (contains(&entry.text) || contains(&entry.target))
        }));
    }

    fn levels(&mut self, ui: &mut Ui, engine: &Engine) {
        let [errors, warnings, info, debug, trace] = engine.log.pages().counts;
        let counts = [errors, warnings, info, debug + trace];
        for ((name, count), hidden) in LEVELS.into_iter().zip(counts).zip(&mut self.hidden) {
            *hidden ^= ui.add(Button::selectable(!*hidden, format!("{name} {count}"))).clicked();
        }
    }

    fn actions(&mut self, ui: &mut Ui, engine: &Engine) {
        if ui.button("Clear").clicked() {
            let mut pages = engine.log.pages();
            while pages.drop_oldest() {}
            self.selected = None;
        }
        if ui.button("Copy").on_hover_text("Copies the lines that pass the filters").clicked() {
            let line = |e: &Arc<Entry>| format!("{} {}: {}\n", e.level, e.target, e.text);
            ui.ctx().copy_text(self.rows.iter().map(line).collect());
        }
        ui.add(text_box(&mut self.filter, "Filter messages").desired_width(f32::INFINITY));
    }
}

/// One line: the time, the level, the crate and the start of the message.
fn summary(ui: &Ui, entry: &Entry) -> LayoutJob {
    let mut job = LayoutJob::default();
    let mut append = |text: &str, color| {
        job.append(text, 0.0, TextFormat::simple(TextStyle::Monospace.resolve(ui.style()), color));
    };
    let weak = ui.visuals().weak_text_color();
    append(&format!("{:8.2} ", entry.time.as_secs_f32()), weak);
    append(&format!("{:5} ", entry.level), level_color(ui, entry.level));
    if ui.available_width() > 520.0 {
        append(&format!("{:11} ", entry.target.split("::").next().unwrap_or_default()), weak);
    }
    let line = entry.text.lines().next().unwrap_or_default();
    append(&line[..line.floor_char_boundary(400)], ui.visuals().text_color());
    job.wrap = egui::text::TextWrapping::truncate_at_width(ui.available_width());
    job
}

impl View for Log {
    fn name(&self) -> &'static str {
        "log"
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let before = (self.hidden, self.filter.clone());
        toolbar(ui, 600.0, |ui, side| match side {
            Side::Left => self.levels(ui, engine),
            Side::Right => self.actions(ui, engine),
        });
        if before != (self.hidden, self.filter.clone()) {
            (self.rows, self.seen) = Default::default();
        }
        self.catch_up(engine);
        if let Some(entry) = &self.selected {
            let scroll = ScrollArea::vertical().max_height(ui.available_height() * 0.5);
            footer(ui, "whole message", |ui| {
                scroll.auto_shrink([false, true]).show(ui, |ui| {
                    ui.label(RichText::new(&entry.text).monospace());
                });
            });
        }
        well(ui, |ui| {
            if self.rows.is_empty() {
                ui.weak("No messages to show.");
            }
            ui.spacing_mut().item_spacing.y = 0.0;
            let height = ui.text_style_height(&TextStyle::Monospace) + 3.0;
            let scroll = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
            scroll.stick_to_bottom(true).show_rows(ui, height, self.rows.len(), |ui, rows| {
                for entry in self.rows.range(rows) {
                    let galley = ui.painter().layout_job(summary(ui, entry));
                    let size = egui::vec2(ui.available_width(), height);
                    let (rect, row) = ui.allocate_exact_size(size, Sense::CLICK);
                    let selected = self.selected.as_ref().is_some_and(|s| s.number == entry.number);
                    if selected || row.hovered() {
                        ui.painter().rect_filled(rect, 3, ui.visuals().widgets.inactive.bg_fill);
                    }
                    ui.painter().galley(
                        rect.min + egui::vec2(0.0, 1.5),
                        galley,
                        Default::default(),
                    );
                    if row.clicked() {
                        self.selected = (!selected).then(|| entry.clone());
                    }
                }
            });
        });
    }
}

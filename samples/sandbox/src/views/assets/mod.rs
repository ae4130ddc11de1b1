//! A folder as a grid of thumbnails.

mod cell;
mod search;
mod thumbnails;

use std::{mem, path::PathBuf};

use egui::{
    DragAndDrop, Event, EventFilter, Id, Key, Rect, RichText, ScrollArea, Sense, Slider,
    StrokeKind, Ui, vec2,
};

use crate::{
    DraggedFile, Engine, View,
    folder::{Entry, Folder, breadcrumbs},
    widgets::{counted, drag_label, empty, file_name, footer, from_right, text_box, well},
};
use search::Search;
use thumbnails::Thumbnails;

const SIDES: std::ops::RangeInclusive<f32> = 40.0..=256.0;

#[derive(Default)]
pub(super) struct Assets {
    folder: Folder,
    filter: String,
    /// The places in the folder's entries of those that pass the filter.
    shown: Vec<usize>,
    /// By path, so that it outlasts changes to the folder.
    selected: Option<PathBuf>,
    /// The place of the selection in `shown`.
    cursor: Option<usize>,
    search: Search,
    thumbnails: Thumbnails,
    /// Where the top of the grid is scrolled to, in cells, and the size of the grid then.
    anchor: (f32, usize, f32),
    reveal_cursor: bool,
    wants_focus: bool,
}

impl Assets {
    fn entry(&self, place: usize) -> &Entry {
        &self.folder.entries[self.shown[place]]
    }

    fn select(&mut self, place: Option<usize>) {
        self.selected = place.map(|place| self.entry(place).path.clone());
        self.cursor = place;
    }

    fn apply_filter(&mut self) {
        let filter = self.filter.trim().to_lowercase();
        let entries = &self.folder.entries;
        self.shown = (0..entries.len()).filter(|&at| entries[at].key.contains(&filter)).collect();
        let is_selected = |&at: &usize| Some(&entries[at].path) == self.selected.as_ref();
        self.cursor = self.shown.iter().position(is_selected);
    }

    fn follow_folder(&mut self, engine: &mut Engine) {
        if self.folder.path != engine.settings.folder {
            let folder = Folder::new(engine.settings.folder.clone());
            // On the way up, the folder that was left is selected.
            let left =
                self.folder.path.ancestors().find(|left| left.parent() == Some(&folder.path));
            let selected = left.map(Into::into);
            let wants_focus = self.wants_focus;
            *self = Self { folder, selected, wants_focus, reveal_cursor: true, ..Self::default() };
        }
        if self.folder.update(engine) {
            self.apply_filter();
        }
    }

    fn activate(&self, place: usize, engine: &mut Engine) {
        let entry = self.entry(place);
        if entry.is_folder { engine.browse(&entry.path) } else { engine.open(&entry.path) }
    }

    fn found(&self) -> Option<usize> {
        self.search.find(self.shown.iter().map(|&at| self.folder.entries[at].key.as_str()))
    }

    /// Acts on what was typed into the grid, which shows this many columns and rows.
    fn keys(&mut self, ui: &Ui, engine: &mut Engine, [columns, rows]: [isize; 2]) {
        for event in ui.input(|input| input.events.clone()) {
            let (key, repeat) = match event {
                Event::Text(text) => {
                    self.search.push(&text, engine.now());
                    self.jump(self.found());
                    continue;
                }
                Event::Key { key, pressed: true, repeat, .. } => (key, repeat),
                _ => continue,
            };
            let step = match key {
                Key::Backspace => {
                    if self.search.pop(engine.now()) {
                        self.jump(self.found());
                    } else if !repeat {
                        // Holding the key to erase a search must not climb to the root.
                        engine.browse("..");
                    }
                    continue;
                }
                Key::Enter => {
                    self.cursor.inspect(|&place| self.activate(place, engine));
                    0
                }
                Key::Escape => 0,
                Key::ArrowLeft => -1,
                Key::ArrowRight => 1,
                Key::ArrowUp => -columns,
                Key::ArrowDown => columns,
                Key::PageUp => -columns * rows,
                Key::PageDown => columns * rows,
                Key::Home => isize::MIN,
                Key::End => isize::MAX,
                _ => continue,
            };
            self.search.text.clear();
            if let Some(last) = self.shown.len().checked_sub(1).filter(|_| step != 0) {
                let first = if key == Key::End { last } else { 0 };
                let moved = self.cursor.map(|place| place.saturating_add_signed(step).min(last));
                self.jump(moved.or(Some(first)));
            }
        }
    }

    fn jump(&mut self, place: Option<usize>) {
        if place.is_some() {
            self.select(place);
            self.reveal_cursor = true;
        }
    }

    fn grid(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let area = ui.available_rect_before_wrap();
        let grid = ui.interact(area, Id::unique("asset grid"), Sense::click());
        let side = engine.settings.thumbnail_size.clamp(*SIDES.start(), *SIDES.end());
        let width = area.width() - ui.spacing().scroll.allocated_width();
        let columns = ((width / cell::size(side).x) as usize).max(1);
        let pitch = vec2((width / columns as f32).floor(), cell::size(side).y.round());

        if grid.has_focus() {
            let keep = EventFilter {
                horizontal_arrows: true,
                vertical_arrows: true,
                escape: true,
                tab: false,
            };
            ui.memory_mut(|memory| memory.set_focus_lock_filter(grid.id, keep));
            self.keys(ui, engine, [columns as isize, (area.height() / pitch.y).max(1.0) as isize]);
            let stroke = (1.0, ui.visuals().selection.bg_fill);
            ui.painter().rect_stroke(area.expand(4.0), 5, stroke, StrokeKind::Inside);
        } else {
            self.search.text.clear();
        }
        // Not `clicked`, which Enter and Space are too.
        if grid.clicked_by(egui::PointerButton::Primary) {
            self.select(None);
            self.wants_focus = true;
        }

        if let Some(error) = &self.folder.error {
            empty(ui, "This folder cannot be read", error);
        } else if self.folder.is_read && self.shown.is_empty() {
            match self.folder.entries.is_empty() {
                true => empty(ui, "This folder is empty", "Backspace goes up."),
                false => empty(ui, "Nothing matches", "Clear the filter to see all files."),
            }
        } else if self.folder.is_read {
            self.cells(ui, engine, (columns, pitch, side));
        }
        if mem::take(&mut self.wants_focus) {
            grid.request_focus();
        }
    }

    fn cells(&mut self, ui: &mut Ui, engine: &mut Engine, layout: (usize, egui::Vec2, f32)) {
        let (columns, pitch, side) = layout;
        let mut scroll = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
        // The same files stay on top when the cells or the view change size.
        let mut top = self.anchor.0 / columns as f32 * pitch.y;
        let reveal = self.cursor.filter(|_| mem::take(&mut self.reveal_cursor));
        if let Some(place) = reveal {
            let row = (place / columns) as f32 * pitch.y;
            top = top.max(row + pitch.y - ui.available_height()).min(row);
        }
        if reveal.is_some() || (self.anchor.1, self.anchor.2) != (columns, pitch.y) {
            scroll = scroll.vertical_scroll_offset(top);
        }
        scroll.show_viewport(ui, |ui, viewport| {
            ui.set_height(self.shown.len().div_ceil(columns) as f32 * pitch.y);
            self.anchor = (viewport.top() / pitch.y * columns as f32, columns, pitch.y);
            let first = (viewport.top() / pitch.y) as usize * columns;
            let end = (viewport.bottom() / pitch.y).ceil() as usize * columns;
            for place in first..end.min(self.shown.len()) {
                let corner = vec2((place % columns) as f32, (place / columns) as f32) * pitch;
                let rect = Rect::from_min_size(ui.max_rect().min + corner, pitch);
                let entry = &self.folder.entries[self.shown[place]];
                let thumbnail = self.thumbnails.get(entry, side * ui.pixels_per_point(), engine);
                let cell =
                    cell::show(ui, (rect, side), entry, &thumbnail, self.cursor == Some(place));
                cell.context_menu(|ui| {
                    if ui.button("Open").clicked() {
                        self.activate(place, engine);
                    }
                    if ui.button("Copy the path").clicked() {
                        ui.ctx().copy_text(entry.path.display().to_string());
                    }
                });
                if cell.clicked() || cell.secondary_clicked() || cell.drag_started() {
                    self.select(Some(place));
                    self.search.text.clear();
                    self.wants_focus = true;
                }
                if cell.double_clicked() {
                    self.activate(place, engine);
                }
            }
        });
    }

    fn status(&self, ui: &mut Ui) {
        let total = counted(self.folder.entries.len(), "item");
        let text = if !self.search.text.is_empty() {
            let visuals = ui.visuals();
            let color = self.found().map_or(visuals.error_fg_color, |_| visuals.hyperlink_color);
            RichText::new(format!("Search: {}", self.search.text)).color(color)
        } else if self.shown.len() < self.folder.entries.len() {
            RichText::new(format!("{} of {total}", self.shown.len())).weak()
        } else if let Some(place) = self.cursor {
            RichText::new(format!("{total} · {}", self.entry(place).name)).weak()
        } else {
            RichText::new(total).weak()
        };
        ui.add(egui::Label::new(text).truncate());
    }
}

impl View for Assets {
    fn name(&self) -> &'static str {
        "assets"
    }

    fn focus(&mut self) {
        self.wants_focus = true;
    }

    fn update(&mut self, ctx: &egui::Context, engine: &mut Engine) {
        self.thumbnails.sweep(engine);
        self.search.expire(ctx);
        if let Some(file) = DragAndDrop::payload::<DraggedFile>(ctx) {
            drag_label(ctx, &file_name(&file.0));
        }
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        self.follow_folder(engine);
        if let Some(folder) = ui.horizontal(|ui| breadcrumbs(ui, &self.folder.path)).inner {
            engine.browse(folder);
            self.wants_focus = true;
        }
        let filter =
            ui.add(text_box(&mut self.filter, "Filter by name").desired_width(f32::INFINITY));
        if filter.changed() {
            self.anchor = Default::default();
            self.apply_filter();
        }
        if filter.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            self.jump((!self.shown.is_empty()).then_some(0));
            self.wants_focus = true;
        }
        footer(ui, "assets status", |ui| {
            ui.horizontal(|ui| {
                from_right(ui, |ui| {
                    ui.spacing_mut().slider_width = 84.0;
                    let size = Slider::new(&mut engine.settings.thumbnail_size, SIDES);
                    ui.add(size.show_value(false).step_by(4.0));
                    ui.weak("Size");
                    ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                        self.status(ui)
                    });
                });
            });
        });
        well(ui, |ui| self.grid(ui, engine));
    }
}

//! A folder as a grid of thumbnails.

mod cell;
mod search;
mod subfolders;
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
use subfolders::Subfolders;
use thumbnails::Thumbnails;

const SIDES: std::ops::RangeInclusive<f32> = 40.0..=256.0;

#[derive(Default)]
pub(super) struct Assets {
    folder: Folder,
    filter: String,
    /// The filter does not look into subfolders.
    stays_in_folder: bool,
    subfolders: Option<Subfolders>,
    /// The places in the folder's entries of those that pass the filter. What was found in
    /// subfolders is shown after them.
    shown: Vec<usize>,
    /// By path, so that it outlasts changes to the folder.
    selected: Option<PathBuf>,
    /// The place of the selection among all that are shown.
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
        match self.shown.get(place) {
            Some(&at) => &self.folder.entries[at],
            None => &self.deeper()[place - self.shown.len()],
        }
    }

    fn deeper(&self) -> &[Entry] {
        self.subfolders.as_ref().map_or(&[], |subfolders| &subfolders.found)
    }

    fn count(&self) -> usize {
        self.shown.len() + self.deeper().len()
    }

    /// The path from the folder that is shown.
    fn whereabouts(&self, place: usize) -> String {
        let path = &self.entry(place).path;
        path.strip_prefix(&self.folder.path).unwrap_or(path).display().to_string()
    }

    fn select(&mut self, place: Option<usize>) {
        self.selected = place.map(|place| self.entry(place).path.clone());
        self.cursor = place;
    }

    fn apply_filter(&mut self) {
        let filter = self.filter.trim().to_lowercase();
        let entries = &self.folder.entries;
        self.shown = (0..entries.len()).filter(|&at| entries[at].key.contains(&filter)).collect();
        let is_selected = |&place: &usize| Some(&self.entry(place).path) == self.selected.as_ref();
        self.cursor = (0..self.count()).find(is_selected);
    }

    fn filter_row(&mut self, ui: &mut Ui) {
        let mut deep = !self.stays_in_folder;
        let switch = ui.toggle_value(&mut deep, "Subfolders");
        let switch = switch.on_hover_text("The filter finds files in all folders below, too");
        self.stays_in_folder = !deep;
        let filter =
            ui.add(text_box(&mut self.filter, "Filter by name").desired_width(f32::INFINITY));
        if filter.changed() || switch.changed() {
            let part = self.filter.trim().to_lowercase();
            self.subfolders =
                (deep && !part.is_empty()).then(|| Subfolders::new(&self.folder.path, part));
            self.anchor = Default::default();
            self.apply_filter();
        }
        if filter.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            self.jump((self.count() > 0).then_some(0));
            self.wants_focus = true;
        }
    }

    fn follow_folder(&mut self, engine: &mut Engine) {
        if self.folder.path != engine.settings.folder {
            let folder = Folder::new(engine.settings.folder.clone());
            // On the way up, the folder that was left is selected.
            let left =
                self.folder.path.ancestors().find(|left| left.parent() == Some(&folder.path));
            // So is a file that was found from above.
            let found = self.selected.take().filter(|file| file.parent() == Some(&folder.path));
            *self = Self {
                selected: left.map(Into::into).or(found),
                folder,
                stays_in_folder: self.stays_in_folder,
                wants_focus: self.wants_focus,
                reveal_cursor: true,
                ..Self::default()
            };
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
        self.search.find((0..self.count()).map(|place| self.entry(place).key.as_str()))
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
            if let Some(last) = self.count().checked_sub(1).filter(|_| step != 0) {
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
        } else if self.folder.is_read && self.count() == 0 {
            let is_searching = self.subfolders.as_ref().is_some_and(|it| !it.progress.has_ended);
            match self.folder.entries.is_empty() {
                _ if is_searching => empty(ui, "Searching…", "Nothing matches so far."),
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
            ui.set_height(self.count().div_ceil(columns) as f32 * pitch.y);
            self.anchor = (viewport.top() / pitch.y * columns as f32, columns, pitch.y);
            let first = (viewport.top() / pitch.y) as usize * columns;
            let end = (viewport.bottom() / pitch.y).ceil() as usize * columns;
            for place in first..end.min(self.count()) {
                let corner = vec2((place % columns) as f32, (place / columns) as f32) * pitch;
                let rect = Rect::from_min_size(ui.max_rect().min + corner, pitch);
                let entry = &self.entry(place).clone();
                let thumbnail = self.thumbnails.get(entry, side * ui.pixels_per_point(), engine);
                let selected = self.cursor == Some(place);
                let named = (entry, &*self.whereabouts(place));
                let cell = cell::show(ui, (rect, side), named, &thumbnail, selected);
                cell.context_menu(|ui| {
                    if ui.button("Open").clicked() {
                        self.activate(place, engine);
                    }
                    if place >= self.shown.len() && ui.button("Show in its folder").clicked() {
                        engine.browse(entry.path.parent().unwrap_or(&entry.path));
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
        } else if let Some(place) = self.cursor.filter(|&place| place >= self.shown.len()) {
            RichText::new(self.whereabouts(place)).weak()
        } else if let Some(subfolders) = &self.subfolders {
            RichText::new(subfolders.summary(self.shown.len())).weak()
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
        ui.horizontal(|ui| from_right(ui, |ui| self.filter_row(ui)));
        self.subfolders.iter_mut().for_each(|subfolders| subfolders.update(engine));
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

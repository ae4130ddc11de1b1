//! A folder's contents, read on workers and kept up to date.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use egui::{Button, RichText, Ui};
use kelson_gfx::{
    TextureCache,
    decode::Stamp,
    runtime::{Handle, Priority},
};

use crate::{Engine, changes::Changes, widgets::file_name};

#[derive(Clone, PartialEq)]
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) name: String,
    /// The name in lower case.
    pub(crate) key: String,
    pub(crate) is_folder: bool,
    /// `None` for a folder.
    pub(crate) stamp: Option<Stamp>,
}

impl Entry {
    /// `None` for a hidden file. Links are followed, and a broken one is listed as a file.
    pub(crate) fn of(item: &fs::DirEntry) -> Option<Self> {
        let path = item.path();
        let name = item.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            return None;
        }
        let file = fs::metadata(&path).or_else(|_| item.metadata()).ok()?;
        let is_folder = file.is_dir();
        let stamp = (!is_folder).then(|| Stamp::of(&file));
        Some(Self { path, key: name.to_lowercase(), name, is_folder, stamp })
    }

    /// Folders first, and then by name.
    pub(crate) fn order(&self) -> impl Ord + use<> {
        (!self.is_folder, order(&self.key), self.name.clone())
    }
}

#[derive(Default)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    pub(crate) entries: Arc<Vec<Entry>>,
    pub(crate) error: Option<String>,
    pub(crate) is_read: bool,
    scan: Option<Handle<Arc<Vec<Entry>>>>,
    changes: Changes,
}

impl Folder {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    /// True if the entries have changed.
    pub(crate) fn update(&mut self, engine: &mut Engine) -> bool {
        let before = self.entries.clone();
        if let Some(scan) = engine.take_finished(&mut self.scan) {
            self.entries = scan.try_get().cloned().unwrap_or_default();
            self.error = scan.error().map(|error| error.to_string());
            self.is_read = true;
        } else if self.scan.is_none() && self.changes.take(&engine.gpu, &self.path) {
            let path = self.path.clone();
            let known = before.clone();
            let textures = engine.textures.clone();
            let task = engine.gpu.scheduler().task().name("read folder").priority(Priority::High);
            self.scan = Some(
                task.try_spawn(move || read(&path).map(|new| reconcile(known, new, &textures))),
            );
        }
        if !self.is_read || self.scan.is_some() {
            engine.mark_busy();
        }
        !Arc::ptr_eq(&before, &self.entries)
    }
}

fn read(path: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for item in fs::read_dir(path)? {
        entries.extend(Entry::of(&item?));
    }
    entries.sort_by_cached_key(Entry::order);
    Ok(entries)
}

/// A key that puts `2` before `10`: each run of digits comes after its length.
fn order(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for mut run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            run = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            key.extend([b'0', run.len() as u8]);
        }
        key.extend(run);
    }
    key
}

/// Gives back `known` itself if nothing has changed, and else forgets the changed files' pictures.
fn reconcile(known: Arc<Vec<Entry>>, new: Vec<Entry>, textures: &TextureCache) -> Arc<Vec<Entry>> {
    if *known == new {
        return known;
    }
    let stamps: HashMap<_, _> = new.iter().map(|entry| (&entry.path, entry.stamp)).collect();
    for old in known.iter().filter(|old| stamps.get(&old.path) != Some(&old.stamp)) {
        textures.invalidate(&old.path);
    }
    Arc::new(new)
}

/// The way to a folder, as a row of buttons. Returns the folder that was clicked.
pub(crate) fn breadcrumbs(ui: &mut Ui, folder: &Path) -> Option<PathBuf> {
    let up = ui.add_enabled(folder.parent().is_some(), Button::new("⬆"));
    let mut chosen = folder.parent().filter(|_| up.clicked());
    up.on_hover_text("The parent folder");

    ui.spacing_mut().item_spacing.x = 0.0;
    ui.spacing_mut().button_padding.x = 4.0;
    let font = egui::TextStyle::Button.resolve(ui.style());
    let mut room = ui.available_width() - 22.0;
    let mut crumbs = Vec::from_iter(folder.ancestors());
    let fitting = crumbs.iter().take_while(|path| {
        let name = ui.painter().layout_no_wrap(file_name(path), font.clone(), Default::default());
        room -= name.size().x + 14.0;
        room > 0.0
    });
    let hidden = crumbs.split_off(fitting.count().clamp(1, crumbs.len()));
    if !hidden.is_empty() {
        let more = ui.add(Button::new("…").frame_when_inactive(false));
        egui::Popup::menu(&more).show(|ui| {
            for &path in &hidden {
                chosen = ui.button(file_name(path)).clicked().then_some(path).or(chosen);
            }
        });
    }
    for (place, &path) in crumbs.iter().rev().enumerate() {
        if place > 0 || !hidden.is_empty() {
            ui.weak("›");
        }
        let name = RichText::new(file_name(path));
        let name = if path == folder { name } else { name.weak() };
        let crumb = ui.add(Button::new(name).frame_when_inactive(false).truncate());
        chosen = crumb.clicked().then_some(path).or(chosen);
    }
    chosen.map(Into::into)
}

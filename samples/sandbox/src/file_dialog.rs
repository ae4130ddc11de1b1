//! Asks for a file to open, or for a name to save under.
//!
//! It is drawn by egui, so it needs nothing of the desktop and takes the same input as the rest.
//! Workers list the folder and look at the name that was given.

use std::{
    fs, io, mem,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use egui::{Button, Context, Id, Key, Modal, PointerButton, Ui, vec2};
use kelson_gfx::runtime::{Handle, Priority};

use crate::{
    Engine,
    folder::{Entry, Folder, breadcrumbs},
    table::Table,
    widgets::{bytes, empty, file_name, focus_text_box, from_right, text_box, well},
};

/// Of the list, where the window has room for it.
const SIZE: egui::Vec2 = vec2(520.0, 280.0);

pub(crate) struct FileDialog {
    title: String,
    purpose: Purpose,
    suffix: &'static str,
    folder: Folder,
    /// A name in the folder, or a path from there.
    name: String,
    selected: Option<PathBuf>,
    looking: Option<Handle<Found>>,
    /// The file that a save would replace, while the user is asked about that.
    replacing: Option<PathBuf>,
    problem: Option<String>,
    wants_focus: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Open,
    Save,
}

pub(crate) enum Answer {
    /// Absolute. To open, it exists. To save, its folder exists, and it may be replaced.
    Chosen(PathBuf),
    Cancelled,
}

/// What a name stands for.
#[derive(Clone)]
enum Found {
    Folder(PathBuf),
    File(PathBuf),
    Unused(PathBuf),
}

impl FileDialog {
    pub(crate) fn open(title: &str, folder: &Path) -> Self {
        Self {
            title: title.into(),
            purpose: Purpose::Open,
            suffix: "",
            folder: Folder::new(folder.into()),
            name: String::new(),
            selected: None,
            looking: None,
            replacing: None,
            problem: None,
            wants_focus: true,
        }
    }

    /// `suggested` is absolute, and gives the folder and the name to start with.
    pub(crate) fn save(title: &str, suggested: &Path) -> Self {
        let dialog = Self::open(title, suggested.parent().unwrap_or(suggested));
        Self { purpose: Purpose::Save, name: file_name(suggested), ..dialog }
    }

    /// Lists only the files whose names end so, and adds it to a name that lacks it. In lower case.
    pub(crate) fn suffix(self, suffix: &'static str) -> Self {
        Self { suffix, ..self }
    }

    /// Call it in each frame, until it answers.
    pub(crate) fn show(&mut self, ctx: &Context, engine: &mut Engine) -> Option<Answer> {
        self.folder.update(engine);
        if let Some(path) = self.follow_look(engine) {
            return Some(Answer::Chosen(path));
        }
        let room = (ctx.content_rect().size() - vec2(60.0, 200.0)).clamp(vec2(200.0, 60.0), SIZE);
        let dialog = Modal::new(Id::unique(("file dialog", &self.title))).show(ctx, |ui| {
            ui.set_width(room.x);
            ui.heading(&self.title);
            if let Some(folder) = ui.horizontal(|ui| breadcrumbs(ui, &self.folder.path)).inner {
                self.browse(folder);
            }
            ui.allocate_ui(room, |ui| well(ui, |ui| self.list(ui, engine)));
            self.name_box(ui, engine);
            ui.horizontal(|ui| from_right(ui, |ui| self.buttons(ui, engine))).inner
        });
        let cancelled = dialog.should_close().then_some(Answer::Cancelled);
        dialog.inner.or(cancelled)
    }

    fn browse(&mut self, folder: PathBuf) {
        self.folder = Folder::new(folder);
        self.selected = None;
        self.replacing = None;
        self.problem = None;
        self.wants_focus = true;
    }

    fn submit(&mut self, path: PathBuf, engine: &mut Engine) {
        let purpose = self.purpose;
        let suffix = self.suffix;
        let task = engine.gpu.scheduler().task().name("look at name").priority(Priority::Urgent);
        self.looking = Some(task.try_spawn(move || look(path, purpose, suffix)));
        self.replacing = None;
        self.problem = None;
        engine.mark_busy();
    }

    fn submit_name(&mut self, engine: &mut Engine) {
        // A name that is not UTF-8 does not survive the text box.
        let selected = self.selected.clone().filter(|path| file_name(path) == self.name);
        self.submit(selected.unwrap_or_else(|| self.folder.path.join(&self.name)), engine);
    }

    /// Returns the file, if it is chosen with no further question.
    fn follow_look(&mut self, engine: &mut Engine) -> Option<PathBuf> {
        let look = engine.take_finished(&mut self.looking)?;
        self.wants_focus = true;
        match (look.try_result()?.cloned(), self.purpose) {
            (Ok(Found::Folder(folder)), _) => {
                self.name.clear();
                self.browse(folder);
            }
            (Ok(Found::File(path)), Purpose::Open) | (Ok(Found::Unused(path)), Purpose::Save) => {
                return Some(path);
            }
            (Ok(Found::File(path)), Purpose::Save) => self.replacing = Some(path),
            (Ok(Found::Unused(path)), Purpose::Open) => {
                self.problem = Some(format!("There is no {}.", file_name(&path)));
            }
            (Err(error), _) => self.problem = Some(format!("Cannot use that name: {error}.")),
        }
        None
    }

    fn list(&mut self, ui: &mut Ui, engine: &mut Engine) {
        if let Some(error) = &self.folder.error {
            return empty(ui, "This folder cannot be read", error);
        }
        let entries = self.folder.entries.clone();
        let is_listed = |entry: &&Entry| entry.is_folder || entry.key.ends_with(self.suffix);
        let listed = Vec::from_iter(entries.iter().filter(is_listed));
        let selected = listed.iter().position(|entry| Some(&entry.path) == self.selected.as_ref());
        let table = Table { columns: [("Name", 4.0), ("Size", 1.0)], rows: listed.len(), selected };
        let cells = |row: usize| match listed[row].stamp {
            Some(stamp) => [listed[row].name.clone(), bytes(stamp.size())],
            None => [format!("{}/", listed[row].name), String::new()],
        };
        let Some(row) = table.show(ui, cells) else { return };
        let entry = listed[row];
        self.selected = Some(entry.path.clone());
        self.replacing = None;
        self.wants_focus = true;
        if !entry.is_folder || self.purpose == Purpose::Open {
            self.name.clone_from(&entry.name);
        }
        if ui.input(|input| input.pointer.button_double_clicked(PointerButton::Primary)) {
            match (entry.is_folder, self.purpose) {
                // The name to save under stays.
                (true, Purpose::Save) => self.browse(entry.path.clone()),
                _ => self.submit(entry.path.clone(), engine),
            }
        }
    }

    fn name_box(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let id = Id::unique("file name");
        // In its first frame the dialog is only measured, and a click would take the focus again.
        // So would a question that was on top in the last frame.
        let is_covered = ui.memory(|memory| !memory.is_above_modal_layer(ui.layer_id()));
        let is_clicked = ui.input(|input| input.pointer.any_click());
        if ui.is_sizing_pass() || is_clicked || is_covered && self.wants_focus {
            engine.mark_busy();
        } else if mem::take(&mut self.wants_focus) {
            focus_text_box(ui.ctx(), id, &self.name);
        }
        let edit = text_box(&mut self.name, "A name or a path").id(id).return_key(None);
        let edit = ui.add(edit.desired_width(f32::INFINITY));
        if edit.changed() {
            self.looking = None;
            self.replacing = None;
            self.problem = None;
        }
        if edit.has_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            self.submit_name(engine);
        }
    }

    fn buttons(&mut self, ui: &mut Ui, engine: &mut Engine) -> Option<Answer> {
        let verb = match (self.purpose, &self.replacing) {
            (Purpose::Open, _) => "Open",
            (Purpose::Save, None) => "Save",
            (Purpose::Save, Some(_)) => "Replace",
        };
        if ui.add_enabled(!self.name.is_empty(), Button::new(verb).selected(true)).clicked() {
            match self.replacing.take() {
                Some(path) => return Some(Answer::Chosen(path)),
                None => self.submit_name(engine),
            }
        }
        let cancel = ui.button("Cancel").clicked();
        let exists = self.replacing.as_ref().map(|path| format!("{} exists.", file_name(path)));
        if let Some(text) = exists.or_else(|| self.problem.clone()) {
            let text = egui::RichText::new(text).color(ui.visuals().warn_fg_color);
            ui.add(egui::Label::new(text).truncate());
        }
        cancel.then_some(Answer::Cancelled)
    }
}

fn look(mut path: PathBuf, purpose: Purpose, suffix: &str) -> Result<Found> {
    if path.is_dir() {
        return Ok(Found::Folder(path.canonicalize()?));
    }
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    ensure!(!names_folder, "there is no such folder");
    let as_given = purpose == Purpose::Open && path.exists();
    if !as_given && !file_name(&path).to_lowercase().ends_with(suffix) {
        path.as_mut_os_string().push(suffix);
    }
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    let folder = folder.context("there is no such folder")?;
    let path = folder.join(path.file_name().context("it names no file")?);
    match fs::metadata(&path) {
        Ok(file) => {
            ensure!(file.is_file(), "it is not a regular file");
            Ok(Found::File(path))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Found::Unused(path)),
        Err(error) => Err(error.into()),
    }
}

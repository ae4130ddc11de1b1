//! An open file: its text, and how that stands to the disk.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use kelson_gfx::runtime::{Handle, Priority};

use super::file::{OnDisk, TextFile};
use crate::{Engine, changes::Changes};

pub(super) struct Document {
    /// Canonical. With [`OnDisk::NoFile`], it is only the name that Save As suggests.
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// The file as it was last read or written.
    pub(super) base: Arc<TextFile>,
    pub(super) on_disk: OnDisk,
    pub(super) save_error: Option<String>,
    /// At most one of these two runs, so that a look never takes our own save for a change.
    looking: Option<Handle<OnDisk>>,
    saving: Option<Handle<SaveOutcome>>,
    save_again: bool,
    changes: Changes,
}

enum SaveOutcome {
    Written(Arc<TextFile>),
    /// Under a new name, which is canonical.
    WrittenAs(PathBuf, Arc<TextFile>),
    /// Someone else's change is in the way.
    Refused(OnDisk),
    /// Save As has failed, which says nothing about the document's own file.
    NotWrittenAs(String),
}

/// What has happened to a document by itself.
pub(super) enum DocumentEvent {
    Saved,
    /// With the reason.
    NotSaved(String),
    /// The file changed, and the document had no changes of its own.
    Outdated,
}

impl Document {
    pub(super) fn new(path: PathBuf, base: Arc<TextFile>) -> Self {
        Self {
            path,
            text: base.text.clone(),
            base,
            on_disk: OnDisk::Same,
            save_error: None,
            looking: None,
            saving: None,
            save_again: false,
            changes: Changes::default(),
        }
    }

    /// One that Save As must give a file.
    pub(super) fn without_file(suggested: PathBuf, base: Arc<TextFile>) -> Self {
        Self { on_disk: OnDisk::NoFile, ..Self::new(suggested, base) }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        (!matches!(self.on_disk, OnDisk::NoFile)).then_some(&self.path)
    }

    /// Whether closing it would lose text.
    pub(super) fn is_unsaved(&self) -> bool {
        let differs = self.text != self.base.text || !matches!(self.on_disk, OnDisk::Same);
        differs && self.why_read_only().is_none()
    }

    /// It goes by the text, so that edits which Undo brings back after a reload can be saved.
    pub(super) fn why_read_only(&self) -> Option<String> {
        self.base.why_read_only(&self.text)
    }

    pub(super) fn is_saving(&self) -> bool {
        self.saving.is_some()
    }

    /// Saves on a worker. Unless `overwrite` is set, it refuses to replace someone else's change.
    pub(super) fn save(&mut self, engine: &Engine, overwrite: bool) {
        if self.why_read_only().is_some() {
            return;
        }
        if self.is_saving() {
            self.save_again = true;
            return;
        }
        self.stop_looking();
        self.save_error = None;
        let (path, base, text) = (self.path.clone(), self.base.clone(), self.text.clone());
        let task = engine.gpu.scheduler().task().name("save file").priority(Priority::Urgent);
        self.saving = Some(task.try_spawn(move || match OnDisk::compare(&path, &base) {
            found @ (OnDisk::Changed(_) | OnDisk::Unreadable(_)) if !overwrite => {
                Ok(SaveOutcome::Refused(found))
            }
            _ => base.write_edited(&path, &text).map(|file| SaveOutcome::Written(file.into())),
        }));
    }

    /// Writes it to another file on a worker, and from then on stands for that file.
    pub(super) fn save_as(&mut self, path: PathBuf, engine: &Engine) {
        self.stop_looking();
        let base = self.base.clone();
        let text = self.text.clone();
        let write = move || {
            // A text that knows no file takes the encoding and line ends of the one it replaces.
            let replaced = base.raw.is_empty().then(|| TextFile::read(&path).ok()).flatten();
            let file = replaced.as_ref().unwrap_or(&base).write_edited(&path, &text)?;
            anyhow::Ok(SaveOutcome::WrittenAs(path.canonicalize()?, file.into()))
        };
        let task = engine.gpu.scheduler().task().name("save file").priority(Priority::Urgent);
        self.saving = Some(task.spawn(move || {
            write().unwrap_or_else(|error| SaveOutcome::NotWrittenAs(error.to_string()))
        }));
    }

    /// Takes the text that is on disk. False if it has not changed.
    pub(super) fn reload(&mut self) -> bool {
        let OnDisk::Changed(file) = &self.on_disk else { return false };
        (self.base, self.on_disk) = (file.clone(), OnDisk::Same);
        self.stop_looking();
        self.save_error = None;
        self.text.clone_from(&self.base.text);
        true
    }

    fn stop_looking(&mut self) {
        if self.looking.take().is_some() {
            self.changes.put_back();
        }
    }

    pub(super) fn update(&mut self, engine: &mut Engine) -> Option<DocumentEvent> {
        if let Some(saving) = engine.take_finished(&mut self.saving) {
            let again = std::mem::take(&mut self.save_again);
            let file = match saving.try_result()? {
                Ok(SaveOutcome::Written(file)) => file,
                Ok(SaveOutcome::WrittenAs(path, file)) => {
                    self.path.clone_from(path);
                    self.changes = Changes::default();
                    self.save_error = None;
                    file
                }
                Ok(SaveOutcome::Refused(found)) => {
                    self.on_disk = found.clone();
                    return Some(DocumentEvent::NotSaved("it changed on disk".into()));
                }
                Ok(SaveOutcome::NotWrittenAs(why)) => {
                    return Some(DocumentEvent::NotSaved(why.clone()));
                }
                Err(error) => {
                    self.save_error = Some(error.to_string());
                    return Some(DocumentEvent::NotSaved(error.to_string()));
                }
            };
            self.base = file.clone();
            self.on_disk = OnDisk::Same;
            if again {
                self.save(engine, false);
            }
            return Some(DocumentEvent::Saved);
        }

        if let Some(look) = self.looking.take_if(|look| look.is_finished()) {
            self.on_disk = look.try_get()?.clone();
            if let OnDisk::Changed(file) = &self.on_disk
                && (self.text == self.base.text || self.text == file.text || !self.is_unsaved())
            {
                return Some(DocumentEvent::Outdated);
            }
        } else if self.looking.is_none()
            && !self.is_saving()
            && self.file().is_some()
            && self.changes.take(&engine.gpu, &self.path)
        {
            let (path, base) = (self.path.clone(), self.base.clone());
            let task = engine.gpu.scheduler().task().name("look at file");
            self.looking = Some(task.spawn(move || OnDisk::compare(&path, &base)));
        }
        None
    }
}

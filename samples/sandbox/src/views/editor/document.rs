//! An open file: its text, and how that stands to the disk.

use std::{path::PathBuf, sync::Arc};

use kelson_gfx::runtime::{Handle, Priority};

use super::file::{OnDisk, TextFile};
use crate::{Engine, changes::Changes};

pub(super) struct Document {
    /// Canonical.
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// The file as it was last read or written.
    pub(super) base: Arc<TextFile>,
    pub(super) on_disk: OnDisk,
    pub(super) save_error: Option<String>,
    /// At most one of these two runs, so that a look never takes our own save for a change.
    looking: Option<Handle<OnDisk>>,
    saving: Option<Handle<Result<Arc<TextFile>, OnDisk>>>,
    save_again: bool,
    changes: Changes,
}

/// What has happened to a document by itself.
pub(super) enum DocumentEvent {
    Saved,
    NotSaved,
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
            found @ (OnDisk::Changed(_) | OnDisk::Unreadable(_)) if !overwrite => Ok(Err(found)),
            _ => base.write_edited(&path, &text).map(|file| Ok(file.into())),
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
            match saving.try_result()? {
                Ok(Ok(file)) => {
                    (self.base, self.on_disk) = (file.clone(), OnDisk::Same);
                    if again {
                        self.save(engine, false);
                    }
                    return Some(DocumentEvent::Saved);
                }
                Ok(Err(found)) => self.on_disk = found.clone(),
                Err(error) => self.save_error = Some(error.to_string()),
            }
            return Some(DocumentEvent::NotSaved);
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
            && self.changes.take(&engine.gpu, &self.path)
        {
            let (path, base) = (self.path.clone(), self.base.clone());
            let task = engine.gpu.scheduler().task().name("look at file");
            self.looking = Some(task.spawn(move || OnDisk::compare(&path, &base)));
        }
        None
    }
}

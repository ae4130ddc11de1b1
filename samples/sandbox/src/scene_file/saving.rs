//! Saving, and noticing what other programs do to the file.

use log::Level;

use super::{
    Purpose, Reason, SceneFile,
    disk::{self, Job, OnDisk, Target, Written},
    list,
};
use crate::{
    Engine,
    engine::{format::Format, stage::is_fitting},
};

impl SceneFile {
    pub(super) fn is_saving(&self) -> bool {
        self.to_save.is_some() || self.saving.is_running()
    }

    /// Asks for a name if it has none.
    pub(super) fn save(&mut self, engine: &Engine) {
        if self.file.is_some() || self.is_saving() {
            self.to_save.get_or_insert(Destination::Own);
        } else {
            self.choose_file(Purpose::Save, engine);
        }
    }

    pub(super) fn follow_saving(&mut self, engine: &mut Engine) {
        if let Some(result) = self.saving.finish(engine) {
            self.finish_saving(result, engine);
        }
        if self.to_save.is_none() || self.saving.is_running() {
            return;
        }
        engine.mark_busy();
        // A model that has just been added gets its size and its clip when it has loaded.
        if is_fitting(&engine.scene.world) {
            return;
        }
        let target = match (self.to_save.take(), &self.file) {
            (Some(Destination::Chosen(path)), _) => Target::Any(path),
            (Some(Destination::Own), Some(file)) => Target::Unchanged(file.clone()),
            (Some(Destination::Own), None) | (None, _) => return,
        };
        self.looking = Job::default();
        self.changes.put_back();
        self.reading
            .take_if(|(reason, _)| matches!(reason, Reason::Reload { .. } | Reason::Reopen));
        engine.history.close_step();
        let state = engine.history.state();
        let contents = self.contents(engine);
        let left_out = engine.components.not_kept(&engine.scene.world);
        let format = Format::new(engine);
        let write = move || Ok((disk::write(&target, &format, &contents, left_out)?, state));
        self.saving = Job::start(engine, "save scene", write);
    }

    fn finish_saving(&mut self, result: anyhow::Result<(Written, u64)>, engine: &mut Engine) {
        let why = match result {
            Ok((Written::Saved(file, left_out), state)) => {
                self.set_file(Some(file), state, engine);
                if !left_out.is_empty() {
                    let text = format!("{} was saved without {}.", self.name(), list(&left_out));
                    engine.notify(Level::Warn, text);
                }
                return;
            }
            Ok((Written::Conflict, _)) => {
                self.on_disk = OnDisk::Changed;
                "it changed on disk".into()
            }
            Err(error) => format!("{error:#}"),
        };
        let text = format!("The scene was not saved: {why}.");
        engine.log.add(Level::Error, "sandbox", &text);
        self.problem = Some(text);
        self.next = None;
        self.to_save = None;
    }

    /// Reloads a file that has changed, unless the scene has too.
    pub(super) fn follow_disk(&mut self, engine: &mut Engine) {
        if let Some(Ok(on_disk)) = self.looking.finish(engine) {
            if std::mem::replace(&mut self.on_disk, on_disk) != on_disk {
                self.problem = None;
            }
            if on_disk == OnDisk::Changed && !self.is_edited(engine) {
                self.reload(false, engine);
            }
        }
        let is_idle = !self.looking.is_running() && !self.is_saving() && self.reading.is_none();
        if let Some(file) = self.file.as_ref().filter(|_| is_idle)
            && self.changes.take(&engine.gpu, &file.path)
        {
            let file = file.clone();
            self.looking = Job::start(engine, "look at scene", move || Ok(file.compare()));
        }
    }

    pub(super) fn reload(&mut self, was_asked: bool, engine: &mut Engine) {
        if let Some(file) = self.file.as_ref().filter(|_| self.reading.is_none()) {
            self.read(file.path.clone(), Reason::Reload { was_asked }, engine);
        }
    }
}

/// Where the user wants the scene saved.
pub(super) enum Destination {
    /// Whichever file is the scene's when the save begins.
    Own,
    /// One that may be replaced.
    Chosen(std::path::PathBuf),
}

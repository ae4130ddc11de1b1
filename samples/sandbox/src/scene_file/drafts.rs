//! The copy of an unsaved scene that outlasts a kill.
//!
//! It is the scene's text with absolute paths, so it does not depend on where it is kept.

use std::{collections::BTreeSet, path::Path};

use anyhow::Context as _;
use egui::Context;
use log::Level;

use super::{
    Reason, SceneFile,
    disk::{Job, Loaded, Stored},
};
use crate::{
    Engine,
    drafts::{Abandoned, Draft},
    engine::{format::Format, stage::is_fitting},
};

/// The scene's latest text.
#[derive(Default)]
pub(super) struct DraftText {
    text: Option<String>,
    /// What that or the job stands for: a revision, and whether models were still to be placed.
    of: Option<(u64, bool)>,
    writing: Job<String>,
}

impl SceneFile {
    pub(super) fn follow_drafts(&mut self, ctx: &Context, engine: &mut Engine) {
        let is_asking = self.next.is_some() || self.dialog.is_some() || self.reading.is_some();
        if !is_asking && let Some(abandoned) = self.drafts.offer(ctx, engine) {
            self.restore(abandoned, engine);
        }

        if !self.is_unsaved(engine) {
            self.draft = DraftText::default();
        }
        let finished = self.draft.writing.finish(engine);
        let is_fresh = finished.is_some();
        match finished {
            Some(Ok(text)) => self.draft.text = Some(text),
            Some(Err(error)) => {
                let text = format!("The scene's latest edits will not outlast a crash: {error:#}.");
                engine.notify(Level::Warn, text);
            }
            None => {}
        }
        if self.draft.writing.is_running() || !self.drafts.is_due(engine) {
            return;
        }
        let now = Some((engine.history.revision(), is_fitting(&engine.scene.world)));
        if !is_fresh && self.is_unsaved(engine) && self.draft.of != now {
            self.draft.of = now;
            let contents = self.contents(engine);
            let format = Format::new(engine);
            let write = move || format.write(&contents, None, &mut BTreeSet::new());
            self.draft.writing = Job::start(engine, "copy scene", write);
        } else {
            let drafts = self.draft_of(self.draft.text.clone());
            self.drafts.write(drafts, engine);
        }
    }

    fn draft_of(&self, text: Option<String>) -> Vec<Draft> {
        let path = self.file.as_ref().map(|file| file.path.clone());
        let base = self.file.as_ref().map(|file| file.bytes.clone());
        Vec::from_iter(text.map(|text| Draft { name: self.name(), path, text, base }))
    }

    fn restore(&mut self, abandoned: Abandoned, engine: &mut Engine) {
        let Draft { name, path, text, base } = abandoned.draft.clone();
        let mut format = Format::new(engine);
        let read = move || {
            let contents = format.read(text.as_bytes(), Path::new(""));
            let contents = contents.with_context(|| format!("Cannot restore {name}"))?;
            let file = path.map(|path| Stored { path, bytes: base.unwrap_or_default() });
            Ok(Loaded { file, contents, models: format.models })
        };
        self.reading =
            Some((Reason::Restore(abandoned), Job::start(engine, "restore scene", read)));
    }

    /// Makes the scene that has just come from a draft unsaved work of this run.
    pub(super) fn take_over(&mut self, abandoned: Abandoned, engine: &Engine) {
        self.saved = None;
        self.draft = DraftText {
            text: Some(abandoned.draft.text.clone()),
            of: Some((engine.history.revision(), false)),
            writing: Job::default(),
        };
        self.drafts.adopt(abandoned);
    }

    /// Leaves a draft if the sandbox ends without having asked, as after a panic or a lost device.
    /// It blocks.
    pub(crate) fn close(&mut self, engine: &mut Engine) {
        let mut text = None;
        if self.is_unsaved(engine) && !self.is_given_up {
            let contents = self.contents(engine);
            let now = Format::new(engine).write(&contents, None, &mut BTreeSet::new());
            let now = now.inspect_err(|error| log::error!("the last edits are lost: {error:#}"));
            text = now.ok().or(self.draft.text.take());
        }
        let drafts = self.draft_of(text);
        self.drafts.close(drafts);
    }
}

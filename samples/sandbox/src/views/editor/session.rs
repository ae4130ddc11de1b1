//! What outlasts a run: which files are open, and the text that was not saved.

use std::{fs, sync::Arc};

use egui::Context;
use serde::{Deserialize, Serialize};

use super::{Editor, Purpose, document::Document, file::TextFile};
use crate::{Engine, View, drafts::Draft, settings::unused_name, widgets::file_name};

/// A tab as the settings hold it.
#[derive(Serialize, Deserialize)]
struct KeptTab {
    path: String,
    /// In characters.
    cursor: usize,
    front: bool,
}

impl Editor {
    /// Opens the files of the last run.
    pub(super) fn reopen(&mut self, engine: &mut Engine) {
        let kept: Vec<KeptTab> = engine.settings.state(self.name()).unwrap_or_default();
        for KeptTab { path, cursor, front } in kept {
            self.start_opening(path.as_ref(), Purpose::Reopen { cursor, front }, engine);
        }
    }

    pub(super) fn keep_open_files(&self, engine: &mut Engine) {
        if !self.opening.is_empty() {
            return;
        }
        let kept = self.tabs.iter().enumerate().filter_map(|(place, tab)| {
            let path = tab.document.file()?.to_str()?.into();
            Some(KeptTab { path, cursor: tab.page.selection.end, front: place == self.front })
        });
        engine.settings.set_state(self.name(), &Vec::from_iter(kept));
    }

    fn unsaved(&self) -> impl Iterator<Item = &Document> {
        self.tabs.iter().map(|tab| &tab.document).filter(|document| document.is_unsaved())
    }

    pub(super) fn follow_drafts(&mut self, ctx: &Context, engine: &mut Engine) {
        if let Some(abandoned) = self.drafts.offer(ctx, engine) {
            self.restore(&abandoned.draft, engine);
            self.drafts.adopt(abandoned);
            engine.show(self.name());
        }
        if self.drafts.is_due(engine) {
            self.drafts.write(self.unsaved().map(draft_of).collect(), engine);
        }
    }

    /// The tab starts from the file as the earlier run knew it. So it is saved in that encoding and
    /// with those line ends, and a change on disk since then is noticed like any other.
    fn restore(&mut self, draft: &Draft, engine: &Engine) {
        let base = Arc::new(draft.base.as_deref().and_then(TextFile::decode).unwrap_or_default());
        let open = draft.path.as_ref().and_then(|path| self.place_of(path));
        let document = match &draft.path {
            Some(path) if open.is_none_or(|place| !self.tabs[place].is_at_risk()) => {
                open.into_iter().for_each(|place| self.remove(place, engine));
                Document::new(path.clone(), base)
            }
            // The file's tab has edits of its own, which must not be lost either.
            Some(path) => Document::without_file(path.clone(), base),
            None => Document::without_file(engine.settings.folder.join(&draft.name), base),
        };
        self.add(document).replace_text(draft.text.clone(), engine);
        self.bring_forward(usize::MAX);
    }
}

fn draft_of(document: &Document) -> Draft {
    Draft {
        name: file_name(&document.path),
        path: document.file().map(Into::into),
        text: document.text.clone(),
        base: Some(document.base.raw.clone()),
    }
}

/// The sandbox can end without asking: after a panic, a lost device or its last `--frames`.
impl Drop for Editor {
    fn drop(&mut self) {
        self.drafts.close(self.unsaved().map(draft_of).collect());
        for document in self.unsaved() {
            let bytes = document.base.encode(&document.text);
            let elsewhere = std::env::temp_dir().join(file_name(&document.path));
            let places = [&document.path, &elsewhere].map(|path| unused_name(path, "unsaved"));
            match places.iter().find(|place| fs::write(place, &bytes).is_ok()) {
                Some(place) => log::warn!("unsaved changes were kept in {}", place.display()),
                None => {
                    log::error!("no place for the unsaved {:?}:\n{}", document.path, document.text)
                }
            }
        }
    }
}

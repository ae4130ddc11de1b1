//! Copies of unsaved work, for a process that is killed or crashes.
//!
//! A view hands over all that it has not saved, about once a second, and a worker brings the copies
//! up to date. What a dead run left is offered at every start. A copy goes only when the user
//! discards it, or when it has been restored and the new run has written a copy of its own.

mod store;

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use egui::{Context, Id, Label, Modal, RichText, ScrollArea, Ui};
use kelson_gfx::runtime::Handle;
use log::Level;
use parking_lot::Mutex;

use crate::{
    Engine,
    widgets::{counted, from_right},
};
use store::RunFolder;

/// Seconds between looks for a change to copy.
const INTERVAL: f64 = 1.0;

/// Whose drafts they are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DraftKind {
    Text,
    Scene,
}

/// One piece of unsaved work.
#[derive(Clone, PartialEq)]
pub(crate) struct Draft {
    /// What the user knows it by.
    pub(crate) name: String,
    /// `None` if it has never been saved.
    pub(crate) path: Option<PathBuf>,
    pub(crate) text: String,
    /// The file as it was last read or written.
    pub(crate) base: Option<Arc<[u8]>>,
}

/// A draft that an earlier run left.
#[derive(Clone)]
pub(crate) struct Abandoned {
    pub(crate) draft: Draft,
    copy: PathBuf,
    written: SystemTime,
}

/// One view's drafts. If the settings are not saved, it keeps and offers none.
pub(crate) struct Drafts {
    kind: DraftKind,
    /// `None` once it is closed, for a task that starts after that.
    folder: Arc<Mutex<Option<RunFolder>>>,
    is_kept: bool,
    /// What the folder holds, or will when the task is done. `None` if that is not known.
    copied: Option<Arc<[Draft]>>,
    copying: Option<Handle<()>>,
    next_look: f64,
    searching: Option<Handle<Vec<Abandoned>>>,
    offered: Vec<Abandoned>,
    /// Copies of earlier runs, which each write that succeeds removes.
    adopted: Vec<PathBuf>,
}

impl Drafts {
    /// Starts to look for those of earlier runs.
    pub(crate) fn new(kind: DraftKind, engine: &Engine) -> Self {
        let folder = engine.drafts.as_deref().map(|root| RunFolder::new(root, kind));
        let searching = engine.drafts.clone().map(|root| {
            let task = engine.gpu.scheduler().task().name("find drafts");
            task.spawn(move || store::abandoned(&root, kind))
        });
        Self {
            kind,
            is_kept: folder.is_some(),
            folder: Arc::new(Mutex::new(folder)),
            copied: Some(Arc::default()),
            copying: None,
            next_look: 0.0,
            searching,
            offered: Vec::new(),
            adopted: Vec::new(),
        }
    }

    /// Whether it is time to [`write`](Self::write). Call it in each frame.
    pub(crate) fn is_due(&mut self, engine: &mut Engine) -> bool {
        if let Some(copying) = self.copying.take_if(|copying| copying.is_finished())
            && let Some(error) = copying.error()
        {
            engine.notify(Level::Warn, format!("Unsaved work will not outlast a crash: {error}"));
            self.copied = None;
            self.next_look = engine.now() + 30.0 * INTERVAL;
        }
        self.is_kept && self.copying.is_none() && engine.now() >= self.next_look
    }

    /// Has a worker make these the only copies, unless they are already.
    pub(crate) fn write(&mut self, drafts: Vec<Draft>, engine: &Engine) {
        self.next_look = engine.now() + INTERVAL;
        if self.copied.as_deref() == Some(&drafts) {
            return;
        }
        let drafts = self.copied.insert(drafts.into()).clone();
        let adopted = self.adopted.clone();
        let folder = self.folder.clone();
        let task = engine.gpu.scheduler().task().name("copy unsaved work");
        self.copying = Some(task.try_spawn(move || {
            folder.lock().as_mut().map_or(Ok(()), |folder| folder.write(&drafts, &adopted))
        }));
    }

    /// Asks about what earlier runs left, and returns a draft when the user wants it back. Call it
    /// in each frame. A draft that is then dropped, and not [adopted](Self::adopt), is offered at
    /// the next start.
    pub(crate) fn offer(&mut self, ctx: &Context, engine: &mut Engine) -> Option<Abandoned> {
        if let Some(search) = engine.take_finished(&mut self.searching) {
            self.offered = search.try_get().cloned().unwrap_or_default();
        }
        if self.offered.is_empty() {
            return None;
        }
        let mut choice = None;
        let dialog = Modal::new(Id::unique(("drafts", self.kind as u8))).show(ctx, |ui| {
            ui.set_width(440.0_f32.min(ctx.content_rect().width() - 40.0));
            ui.heading("Restore unsaved changes?");
            ui.weak("An earlier run ended before these were saved.");
            ui.add_space(6.0);
            ScrollArea::vertical().max_height(300.0).show(ui, |ui| {
                for (place, abandoned) in self.offered.iter().enumerate() {
                    let chosen = ui.horizontal(|ui| from_right(ui, |ui| row(ui, abandoned))).inner;
                    choice = chosen.map(|chosen| (place, chosen)).or(choice);
                }
            });
            ui.add_space(6.0);
            ui.button("Later").on_hover_text("They are offered again at the next start.").clicked()
        });
        if dialog.inner || dialog.should_close() {
            self.offered.clear();
        }
        let (place, choice) = choice.filter(|_| !self.offered.is_empty())?;
        let abandoned = self.offered.remove(place);
        match choice {
            Choice::Restore => return Some(abandoned),
            Choice::Discard => self.adopt(abandoned),
        }
        None
    }

    /// Says that the view now has this draft among its unsaved work.
    pub(crate) fn adopt(&mut self, abandoned: Abandoned) {
        self.adopted.push(abandoned.copy);
        self.copied = None;
        self.next_look = 0.0;
    }

    /// Leaves these for the next run to offer, and no others. It blocks.
    pub(crate) fn close(&mut self, drafts: Vec<Draft>) {
        let Some(mut folder) = self.folder.lock().take() else { return };
        if let Err(error) = folder.write(&drafts, &self.adopted) {
            log::error!("unsaved work was not kept for the next run: {error}");
        }
        folder.release();
    }
}

#[derive(Clone, Copy)]
enum Choice {
    Restore,
    Discard,
}

/// Laid out from the right.
fn row(ui: &mut Ui, abandoned: &Abandoned) -> Option<Choice> {
    let restore = ui.add(egui::Button::new("Restore").selected(true)).clicked();
    // The second click of a double click would meet the next row's button.
    let discard = ui.button("Discard");
    let discard = discard.clicked() && !discard.double_clicked();
    ui.with_layout(egui::Layout::top_down(egui::Align::Min), |ui| {
        let Draft { name, path, .. } = &abandoned.draft;
        let age = match abandoned.written.elapsed().unwrap_or_default().as_secs() as usize / 60 {
            0 => "under a minute".into(),
            minutes @ 1..120 => counted(minutes, "minute"),
            minutes @ 120..2880 => counted(minutes / 60, "hour"),
            minutes => counted(minutes / 1440, "day"),
        };
        let folder = path.as_ref().and_then(|path| path.parent());
        let folder = folder.map_or("no file".into(), |folder| folder.display().to_string());
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.add(Label::new(name).truncate());
        ui.add(
            Label::new(RichText::new(format!("{age} ago · {folder}")).small().weak()).truncate(),
        );
    });
    restore.then_some(Choice::Restore).or(discard.then_some(Choice::Discard))
}

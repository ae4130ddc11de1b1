//! The scene as a document: its file, and whether that holds the latest edits.
//!
//! Whatever would end the scene (New, Open, a restored draft, Quit) is first made ready, and then
//! waits in `next` until nothing is unsaved or the user has given that up. So a file that cannot be
//! read costs nothing, and neither does a save that fails.

mod disk;
mod drafts;
mod menus;
mod saving;

use std::{
    collections::BTreeSet,
    mem,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use egui::Context;
use kelson_gfx::scene::World;
use log::Level;
use serde_json::{Map, Value};

use crate::{
    Engine,
    changes::Changes,
    drafts::{Abandoned, DraftKind, Drafts},
    engine::format::{Contents, Format, SUFFIX, Unknown, Viewpoint},
    file_dialog::{Answer, FileDialog},
    widgets::file_name,
};
use disk::{Job, Loaded, OnDisk, Stored, Written};
use drafts::DraftText;
use saving::Destination;

/// The key in the settings of the file that was open last.
const LAST_FILE: &str = "scene file";

pub(crate) struct SceneFile {
    /// `None` until the scene is first saved.
    file: Option<Stored>,
    on_disk: OnDisk,
    /// The state of the history that the file holds, if it holds any.
    saved: Option<u64>,
    /// What the file has besides its entities, to be written back.
    camera: Viewpoint,
    unknown: Map<String, Value>,
    /// Why the last save or reload failed.
    problem: Option<String>,

    next: Option<Next>,
    dialog: Option<(Purpose, FileDialog)>,
    reading: Option<(Reason, Job<Loaded>)>,
    /// A save that has been asked for, and has not begun.
    to_save: Option<Destination>,
    /// With the state that it saves.
    saving: Job<(Written, u64)>,
    /// It never runs beside a save, which it would take for another program's change.
    looking: Job<OnDisk>,
    changes: Changes,

    drafts: Drafts,
    draft: DraftText,
    has_begun: bool,
    /// The last id in the scene that the sandbox starts with.
    sample_last_id: u64,
    /// The user has given up the unsaved edits, in order to quit.
    is_given_up: bool,
}

/// What takes the scene's place.
enum Next {
    Empty,
    File(Box<Loaded>),
    Draft(Box<Loaded>, Abandoned),
    Quit,
}

#[derive(Clone, Copy)]
enum Purpose {
    Open,
    Save,
}

/// Why a scene is being read.
enum Reason {
    Open,
    /// It was open in the last run.
    Reopen,
    /// Its file has changed. Unless the user asked for it, an edit made meanwhile calls it off.
    Reload {
        was_asked: bool,
    },
    Restore(Abandoned),
}

impl SceneFile {
    pub(crate) fn new(engine: &Engine) -> Self {
        Self {
            file: None,
            on_disk: OnDisk::Same,
            saved: Some(engine.history.state()),
            camera: Viewpoint::default(),
            unknown: Map::new(),
            problem: None,
            next: None,
            dialog: None,
            reading: None,
            to_save: None,
            saving: Job::default(),
            looking: Job::default(),
            changes: Changes::default(),
            drafts: Drafts::new(DraftKind::Scene, engine),
            draft: DraftText::default(),
            has_begun: false,
            sample_last_id: engine.history.last_id(),
            is_given_up: false,
        }
    }

    fn name(&self) -> String {
        self.file.as_ref().map_or("Untitled scene".into(), |file| file_name(&file.path))
    }

    /// Its name, with a mark while it is unsaved.
    pub(crate) fn title(&self, engine: &Engine) -> String {
        self.name() + if self.is_unsaved(engine) { " •" } else { "" }
    }

    fn is_edited(&self, engine: &Engine) -> bool {
        self.saved != Some(engine.history.state())
    }

    /// Whether it is still the scene that the sandbox starts with, and no application has added to it.
    fn is_untouched(&self, engine: &Engine) -> bool {
        let has_grown = engine.history.last_id() != self.sample_last_id;
        !has_grown && !self.is_edited(engine) && self.file.is_none()
    }

    /// Whether ending it would lose anything.
    fn is_unsaved(&self, engine: &Engine) -> bool {
        self.has_begun && (self.is_edited(engine) || self.on_disk != OnDisk::Same)
    }

    pub(crate) fn open(&mut self, path: &Path, engine: &mut Engine) {
        self.read(path.into(), Reason::Open, engine);
    }

    /// As [`open`](Self::open), before the first frame. It blocks.
    pub(crate) fn open_now(&mut self, path: &Path, engine: &mut Engine) -> Result<()> {
        let loaded = disk::read(path, Format::new(engine));
        self.begin(loaded.with_context(|| format!("cannot open {}", path.display()))?, engine);
        Ok(())
    }

    fn read(&mut self, path: PathBuf, reason: Reason, engine: &mut Engine) {
        // Opening a scene again is the way to see models that have been exported anew.
        let none = World::new();
        let kept = if matches!(reason, Reason::Open) { &none } else { &engine.scene.world };
        engine.stage.models.forget_unused(&engine.models, kept);
        let format = Format::new(engine);
        let read = move || {
            disk::read(&path, format).with_context(|| format!("Cannot open {}", file_name(&path)))
        };
        self.reading = Some((reason, Job::start(engine, "open scene", read)));
    }

    /// Whether the sandbox may end. If not, it asks the user, and then asks to quit again.
    pub(crate) fn may_quit(&mut self, engine: &mut Engine) -> bool {
        let may = self.is_given_up || !(self.is_unsaved(engine) || self.is_saving());
        if !may {
            self.next = Some(Next::Quit);
        }
        may
    }

    /// Another view has kept the sandbox from ending.
    pub(crate) fn stay(&mut self) {
        self.is_given_up = false;
    }

    /// Call it in each frame, after the views.
    pub(crate) fn update(&mut self, ctx: &Context, engine: &mut Engine) {
        engine.number_entities();
        engine.history.end_frame(ctx);
        if !mem::replace(&mut self.has_begun, true) {
            self.first_frame(engine);
        }
        self.follow_dialog(ctx, engine);
        self.follow_saving(engine);
        self.follow_disk(engine);
        self.follow_reading(engine);
        self.follow_next(ctx, engine);
        self.follow_drafts(ctx, engine);
    }

    /// What the application and the command line have put into the scene is where it starts, and
    /// no edit. If that is nothing, the scene of the last run comes back.
    fn first_frame(&mut self, engine: &mut Engine) {
        let is_fresh = self.is_untouched(engine);
        engine.history.clear();
        self.saved = Some(engine.history.state());
        let last = engine.settings.state(LAST_FILE).filter(|_| is_fresh && self.reading.is_none());
        if let Some(path) = last {
            self.read(path, Reason::Reopen, engine);
        }
    }

    fn follow_dialog(&mut self, ctx: &Context, engine: &mut Engine) {
        let Some((purpose, dialog)) = &mut self.dialog else { return };
        let Some(answer) = dialog.show(ctx, engine) else { return };
        match (answer, *purpose) {
            (Answer::Chosen(path), Purpose::Open) => self.open(&path, engine),
            (Answer::Chosen(path), Purpose::Save) => self.to_save = Some(Destination::Chosen(path)),
            (Answer::Cancelled, Purpose::Open | Purpose::Save) => self.next = None,
        }
        self.dialog = None;
        ctx.request_repaint();
    }

    fn choose_file(&mut self, purpose: Purpose, engine: &Engine) {
        let untitled = || engine.settings.folder.join(format!("untitled{SUFFIX}"));
        let path = self.file.as_ref().map_or_else(untitled, |file| file.path.clone());
        let dialog = match purpose {
            Purpose::Open => FileDialog::open("Open a scene", path.parent().unwrap_or(&path)),
            Purpose::Save => FileDialog::save("Save the scene as", &path),
        };
        self.dialog = Some((purpose, dialog.suffix(SUFFIX)));
    }

    fn follow_reading(&mut self, engine: &mut Engine) {
        let Some(result) = self.reading.as_mut().and_then(|(_, job)| job.finish(engine)) else {
            return;
        };
        let Some((reason, _)) = self.reading.take() else { return };
        match (reason, result) {
            (Reason::Reload { was_asked: false }, Ok(_)) if self.is_edited(engine) => {}
            (Reason::Reopen, Ok(_)) if !self.is_untouched(engine) => {}
            (Reason::Open, Ok(loaded)) => self.next = Some(Next::File(loaded.into())),
            (Reason::Restore(draft), Ok(it)) => self.next = Some(Next::Draft(it.into(), draft)),
            (Reason::Reopen, Ok(loaded)) => {
                let orbit = engine.stage.orbit;
                self.begin(loaded, engine);
                engine.stage.orbit = orbit;
            }
            (Reason::Reload { .. }, Ok(Loaded { file, contents, models })) => {
                let Contents { entities, exposure, camera, unknown } = contents;
                engine.stage.models.extend(models);
                engine.replace_scene("reload the scene", entities, exposure);
                self.camera = camera;
                self.unknown = unknown;
                self.set_file(file, engine.history.state(), engine);
            }
            (Reason::Reload { .. }, Err(error)) => self.problem = Some(format!("{error:#}.")),
            (Reason::Reopen, Err(error)) => {
                engine.notify(Level::Warn, format!("{error:#}."));
                engine.settings.set_state(LAST_FILE, &None::<PathBuf>);
            }
            (Reason::Open | Reason::Restore(_), Err(error)) => {
                engine.notify(Level::Error, format!("{error:#}."));
            }
        }
        engine.mark_busy();
    }

    fn follow_next(&mut self, ctx: &Context, engine: &mut Engine) {
        if self.next.is_none() || self.dialog.is_some() || self.is_saving() {
            return;
        }
        if self.is_unsaved(engine) && !self.ask_to_discard(ctx, engine) {
            return;
        }
        match self.next.take() {
            Some(Next::Empty) => {
                let contents = Contents::default();
                let models = engine.stage.models.clone();
                self.begin(Loaded { file: None, contents, models }, engine);
            }
            Some(Next::File(loaded)) => {
                self.begin(*loaded, engine);
                engine.show("scene");
            }
            Some(Next::Draft(loaded, abandoned)) => {
                self.begin(*loaded, engine);
                self.take_over(abandoned, engine);
                engine.show("scene");
            }
            Some(Next::Quit) => {
                self.is_given_up = true;
                engine.quit();
            }
            None => {}
        }
    }

    /// Puts another scene in place of this one.
    fn begin(&mut self, loaded: Loaded, engine: &mut Engine) {
        let Contents { entities, exposure, camera, unknown } = loaded.contents;
        let strange = entities.iter().filter_map(|entity| entity.parts.get::<&Unknown>());
        let strange = BTreeSet::from_iter(strange.flat_map(|it| it.components.keys().cloned()));
        if !strange.is_empty() {
            let text = format!("Unknown components are kept as they are: {}.", list(&strange));
            engine.notify(Level::Warn, text);
        }
        engine.stage.models.extend(loaded.models);
        engine.begin_scene(entities, exposure);
        engine.stage.orbit = camera.orbit();
        self.camera = camera;
        self.unknown = unknown;
        self.set_file(loaded.file, engine.history.state(), engine);
    }

    /// Notes that `file` holds this state of the history.
    fn set_file(&mut self, file: Option<Stored>, state: u64, engine: &mut Engine) {
        engine.settings.set_state(LAST_FILE, &file.as_ref().and_then(|file| file.path.to_str()));
        self.file = file;
        self.saved = Some(state);
        self.on_disk = OnDisk::Same;
        self.problem = None;
        self.looking = Job::default();
        self.changes = Changes::default();
        self.reading
            .take_if(|(reason, _)| matches!(reason, Reason::Reload { .. } | Reason::Reopen));
    }

    /// A copy of the scene as it is now.
    fn contents(&self, engine: &mut Engine) -> Contents {
        let mut camera = self.camera.clone();
        camera.set(engine.stage.orbit);
        Contents {
            entities: engine.copy_entities(&engine.entities()),
            exposure: engine.scene.exposure,
            camera,
            unknown: self.unknown.clone(),
        }
    }
}

/// The first few, for a message.
fn list(names: &BTreeSet<String>) -> String {
    const MOST: usize = 4;
    let first = Vec::from_iter(names.iter().take(MOST).map(String::as_str)).join(", ");
    if names.len() > MOST { format!("{first} and {} more", names.len() - MOST) } else { first }
}

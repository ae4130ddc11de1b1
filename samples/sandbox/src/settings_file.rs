//! Keeping the settings in their file.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use kelson_gfx::runtime::Handle;
use log::Level;

use crate::{Engine, Settings, settings::unused_name};

/// Seconds between looks for a change to save.
const INTERVAL: f64 = 2.0;

/// Keeps a file up to date with the settings.
#[derive(Default)]
pub(crate) struct SettingsFile {
    /// `None` if nothing is to be saved.
    pub(crate) path: Option<PathBuf>,
    saved: Option<Settings>,
    saving: Option<Handle<()>>,
    next_look: f64,
}

impl SettingsFile {
    /// Reads the file, and says what was wrong with it, if anything was.
    pub(crate) fn open(path: &Path) -> (Self, Settings, Option<String>) {
        let name = path.display();
        let (writable, settings, problem) = match fs::read(path).map(|b| Settings::parse(&b)) {
            Ok(Ok(Some(settings))) => (true, Some(settings), None),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (true, None, None),
            Err(error) => (false, None, Some(format!("Cannot read {name}: {error}."))),
            Ok(Ok(None)) => {
                (false, None, Some(format!("{name} is from a newer sandbox, and is left alone.")))
            }
            Ok(Err(error)) => {
                let aside = unused_name(path, "damaged");
                let moved = fs::rename(path, &aside);
                let outcome = match &moved {
                    Ok(()) => format!("It was set aside as {}", aside.display()),
                    Err(error) => format!("It could not be set aside: {error}"),
                };
                (moved.is_ok(), None, Some(format!("{name} is damaged: {error}. {outcome}.")))
            }
        };
        let file = Self { path: writable.then(|| path.into()), ..Self::default() };
        let problem = problem.map(|problem| format!("{problem} The default settings are used."));
        (file, settings.unwrap_or_default(), problem)
    }

    /// Saves on a worker now and then, so that a crash loses little.
    pub(crate) fn update(&mut self, engine: &mut Engine) {
        let Some(path) = &self.path else { return };
        if let Some(error) = self.saving.take_if(|s| s.is_finished()).and_then(|s| s.error()) {
            engine.notify(Level::Warn, format!("The settings were not saved: {error}"));
        }
        let due = self.saving.is_none() && engine.now() >= self.next_look;
        if due && self.saved.as_ref() != Some(&engine.settings) {
            self.next_look = engine.now() + INTERVAL;
            let settings = self.saved.insert(engine.settings.clone()).clone();
            let path = path.clone();
            let task = engine.gpu.scheduler().task().name("save settings");
            self.saving = Some(task.try_spawn(move || settings.write(&path)));
        }
    }

    /// Saves now, and blocks.
    pub(crate) fn finish(&mut self, settings: &Settings) -> io::Result<()> {
        // An earlier save must not land after this one.
        _ = self.saving.take().map(|saving| saving.wait().is_ok());
        self.path.as_ref().map_or(Ok(()), |path| settings.write(path))
    }
}

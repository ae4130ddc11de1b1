//! What is kept from run to run, and its file.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use kelson_gfx::runtime::{Handle, write_atomically};
use log::Level;
use serde::{Deserialize, Serialize};

use crate::{Engine, Theme, dock::Layout};

const VERSION: u64 = 1;
/// Seconds between looks for a change to save.
const INTERVAL: f64 = 2.0;

/// The user's choices. A field that the file lacks has its default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    version: u64,
    /// The colours.
    pub theme: Theme,
    /// The size of everything, on top of the display's own scale.
    pub(crate) zoom: f32,
    /// The size of the window, in logical pixels.
    pub(crate) window: [f32; 2],
    /// The folder that the assets show. It is absolute.
    #[serde(serialize_with = "lossy")]
    pub folder: PathBuf,
    /// The side of a thumbnail in the assets, in points.
    pub(crate) thumbnail_size: f32,
    /// Whether shaders are checked after each pause in typing, or only with F7.
    pub(crate) check_while_typing: bool,
    /// The lines given to the console, oldest first.
    pub(crate) history: Vec<String>,
    pub(crate) scene: SceneSettings,
    pub(crate) layout: Layout,
}

/// The switches of the scene view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SceneSettings {
    pub(crate) playing: bool,
    pub(crate) half_size: bool,
    pub(crate) grid: bool,
    pub(crate) names: bool,
    pub(crate) bounds: bool,
    pub(crate) skeletons: bool,
    pub(crate) colliders: bool,
    pub(crate) constraints: bool,
    pub(crate) forces: bool,
}

impl Default for SceneSettings {
    fn default() -> Self {
        Self {
            playing: true,
            half_size: false,
            grid: true,
            names: false,
            bounds: false,
            skeletons: false,
            colliders: false,
            constraints: false,
            forces: false,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            theme: Theme::default(),
            zoom: 1.0,
            window: [1440.0, 900.0],
            folder: std::env::current_dir().unwrap_or_default(),
            thumbnail_size: 80.0,
            check_while_typing: true,
            history: Vec::new(),
            scene: SceneSettings::default(),
            layout: Layout::default(),
        }
    }
}

/// JSON cannot hold every path, and one that it cannot must not stop the rest from being saved.
fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Settings {
    /// `None` for a file of a newer sandbox.
    fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let value: serde_json::Value = serde_json::from_slice(bytes)?;
        let version = value["version"].as_u64().unwrap_or(0);
        ensure!(version > 0, "it has no version");
        if version > VERSION {
            return Ok(None);
        }
        let mut settings: Self = serde_json::from_value(value)?;
        settings.zoom = settings.zoom.clamp(0.5, 3.0);
        settings.window = settings.window.map(|side| side.clamp(320.0, 8192.0));
        if !(settings.folder.is_absolute() && settings.folder.is_dir()) {
            settings.folder = Self::default().folder;
        }
        Ok(Some(settings))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        write_atomically(path, |file| Ok(serde_json::to_writer_pretty(file, self)?))
    }
}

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

/// `path.suffix`, or with a number after that if it exists.
pub(crate) fn unused_name(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.with_added_extension(suffix);
    for number in 2.. {
        if name.symlink_metadata().is_err() {
            break;
        }
        name = path.with_added_extension(format!("{suffix}-{number}"));
    }
    name
}

//! What is kept from run to run.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use kelson_gfx::runtime::write_atomically;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Theme, layout::Layout};

const VERSION: u64 = 1;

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
    /// What each view keeps. That of a view that this program lacks is kept too.
    views: BTreeMap<String, serde_json::Value>,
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
            views: BTreeMap::new(),
        }
    }
}

/// JSON cannot hold every path, and one that it cannot must not stop the rest from being saved.
fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Settings {
    /// What the view of this name kept, unless that is nothing or has another shape.
    pub fn state<T: DeserializeOwned>(&self, view: &str) -> Option<T> {
        T::deserialize(self.views.get(view)?).ok()
    }

    /// Keeps a small value for the view of this name, from run to run. One that JSON cannot hold,
    /// such as a path that is not UTF-8, changes nothing.
    pub fn set_state(&mut self, view: &str, state: &impl Serialize) {
        if let Ok(state) = serde_json::to_value(state) {
            self.views.insert(view.into(), state);
        }
    }

    /// `None` for a file of a newer sandbox.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Option<Self>> {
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

    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        write_atomically(path, |file| Ok(serde_json::to_writer_pretty(file, self)?))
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

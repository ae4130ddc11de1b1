//! How the sandbox starts.

use std::path::PathBuf;

use crate::LogBook;

/// How a [`Sandbox`](crate::Sandbox) starts. Change the fields of the default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The folder to show, in place of that of the last run.
    pub folder: Option<PathBuf>,
    /// The settings file. With none, the defaults are used.
    pub settings: Option<PathBuf>,
    /// Whether changes to the settings are written to that file, and copies of the editor's unsaved
    /// text to a folder beside it.
    pub save_settings: bool,
    /// The sources of the built-in shaders. What is saved there is compiled and run on the device,
    /// so trust it as you do the program's own code.
    pub shaders: PathBuf,
    /// What the log view shows.
    pub log: LogBook,
    /// Whether the scene starts with a sky, a floor and a few things on it, or empty.
    pub sample_scene: bool,
}

impl Default for Options {
    fn default() -> Self {
        let shaders = kelson_gfx::shaders::GLSL_DIR.into();
        let log = LogBook::default();
        Self { folder: None, settings: None, save_settings: true, shaders, log, sample_scene: true }
    }
}

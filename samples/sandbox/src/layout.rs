//! The saved form of the dock's arrangement.

use serde::{Deserialize, Serialize};

/// The views that share a pane by default.
pub(crate) const LEFT: &[&str] = &["assets"];
pub(crate) const MIDDLE: &[&str] =
    &["scene", "editor", "preview", "inspector", "profiler", "trace", "replay"];
pub(crate) const UPPER_RIGHT: &[&str] = &["tree"];
pub(crate) const LOWER_RIGHT: &[&str] = &["spawner"];
pub(crate) const BOTTOM: &[&str] = &["console", "streaming", "log"];

/// An arrangement as it is saved. Any value of it gives a working dock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) main: Pane,
    /// Each with its left, top, width and height.
    pub(crate) floating: Vec<(Pane, [f32; 4])>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pane {
    Tabs { views: Vec<String>, front: usize },
    Split { stacked: bool, fraction: f32, parts: Box<[Pane; 2]> },
}

impl Default for Layout {
    fn default() -> Self {
        let tabs = |views: &[&str]| Pane::Tabs {
            views: views.iter().map(|&name| name.into()).collect(),
            front: 0,
        };
        let split =
            |stacked, fraction, parts| Pane::Split { stacked, fraction, parts: Box::new(parts) };
        let middle = split(true, 0.76, [tabs(MIDDLE), tabs(BOTTOM)]);
        let right = split(true, 0.66, [tabs(UPPER_RIGHT), tabs(LOWER_RIGHT)]);
        let main = split(false, 0.25, [tabs(LEFT), split(false, 0.715, [middle, right])]);
        Self { main, floating: Vec::new() }
    }
}

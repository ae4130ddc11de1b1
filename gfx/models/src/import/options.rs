//! What a model may ask of the machine that reads it.

use std::path::PathBuf;

/// Bounds on what a model's file can make Kelson read and allocate.
///
/// ```no_run
/// use kelson_gfx::model::{ModelCache, ReadOptions};
/// # let scheduler = kelson_runtime::Scheduler::new();
///
/// // The project's models share buffers in `assets/geometry`.
/// let models = ModelCache::with_options(&scheduler, ReadOptions::new().root("assets"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReadOptions {
    pub(crate) root: Option<PathBuf>,
    pub(super) memory_limit: u64,
}

impl ReadOptions {
    /// Buffers come from the model's folder and below, and a model may take 4 GiB.
    pub const fn new() -> Self {
        Self { root: None, memory_limit: 4 << 30 }
    }

    /// Lets glTF buffers also come from this folder and below. Links are resolved first.
    pub fn root(self, folder: impl Into<PathBuf>) -> Self {
        Self { root: Some(folder.into()), ..self }
    }

    /// The most bytes that a model's files, and the vertices and keys made from them, may take.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self::new()
    }
}

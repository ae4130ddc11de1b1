//! Shader files, each compiled once for all the stages and pipelines that use it.
//!
//! A compilation remembers the stamps of what it read, and serves until one of them changes.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use kelson_decode::Stamp;
use kelson_shaders::compile::{CompileError, Compiler};
use parking_lot::Mutex;

/// How far a file's time can lag behind the clock.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// The last attempt at a file. Its lock is held while the file compiles.
type Latest = Arc<Mutex<Option<Arc<Compilation>>>>;

/// By the file and the folder of includes.
#[derive(Default)]
pub(super) struct ShaderFiles(Mutex<HashMap<(PathBuf, PathBuf), Latest>>);

/// One attempt at a shader file.
pub(super) struct Compilation {
    pub result: Result<Vec<u32>, CompileError>,
    /// The files that the result depends on, missing ones too, as they were then.
    inputs: Vec<(PathBuf, Option<Stamp>)>,
    /// An input changed or went while it was being read.
    raced: bool,
}

impl ShaderFiles {
    /// A failure is tried again each time, since its cause may be no file, as with a missing compiler.
    pub(super) fn compile(&self, path: &Path, includes: &Path) -> Arc<Compilation> {
        let latest = self.0.lock().entry((path.into(), includes.into())).or_default().clone();
        let mut latest =
            latest.try_lock().unwrap_or_else(|| kelson_runtime::block_in_place(|| latest.lock()));
        if let Some(good) = latest.as_ref().filter(|it| it.result.is_ok() && !it.is_outdated()) {
            return good.clone();
        }
        let new = Compilation::new(path, includes, latest.as_deref());
        latest.insert(Arc::new(new)).clone()
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().as_ref().map(Stamp::of)
}

impl Compilation {
    fn new(path: &Path, includes: &Path, previous: Option<&Self>) -> Self {
        let started = SystemTime::now() - CLOCK_SLACK;
        let result = Compiler::new().include_dir(includes).compile_file(path);
        let mut paths = vec![path.to_owned()];
        let read = match &result {
            Ok(compiled) => {
                compiled.warnings.iter().for_each(|warning| log::warn!("{warning}"));
                &compiled.files
            }
            Err(error) => {
                paths.extend(error.missing.iter().cloned());
                // A compiler that fails need not name all that it read.
                paths.extend(previous.into_iter().flat_map(Self::inputs).map(PathBuf::from));
                &error.files
            }
        };
        paths.extend(read.iter().cloned());
        paths.sort_unstable();
        paths.dedup();
        let inputs = Vec::from_iter(paths.into_iter().map(|path| (path.clone(), stamp(&path))));
        let meanwhile = started..=SystemTime::now();
        let raced = inputs.iter().any(|(path, stamp)| match stamp {
            Some(stamp) => meanwhile.contains(&stamp.changed()),
            None => read.contains(path),
        });
        Self { result: result.map(|compiled| compiled.spirv), inputs, raced }
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(|(path, _)| path.as_path())
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.raced || self.inputs.iter().any(|(path, then)| stamp(path) != *then)
    }
}

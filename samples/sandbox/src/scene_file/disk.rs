//! Reading and writing scene files, on workers.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use kelson_gfx::runtime::{Handle, Priority, write_atomically};
use parking_lot::Mutex;

use crate::{
    Engine,
    engine::{
        format::{Contents, Format},
        stage::Models,
    },
    widgets::bytes,
};

const LARGEST: u64 = 256 << 20;

/// Work whose result is moved out, which a [`Handle`] only lends.
pub(super) struct Job<T>(Option<Handle<Mutex<Option<Result<T>>>>>);

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Job<T> {
    pub(super) fn start(
        engine: &Engine,
        name: &'static str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self {
        let task = engine.gpu.scheduler().task().name(name).priority(Priority::Urgent);
        Self(Some(task.spawn(|| Mutex::new(Some(work())))))
    }

    pub(super) fn is_running(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn finish(&mut self, engine: &mut Engine) -> Option<Result<T>> {
        match engine.take_finished(&mut self.0)?.try_result()? {
            Ok(result) => result.lock().take(),
            Err(error) => Some(Err(anyhow!("{error}"))),
        }
    }
}

/// A file as it was read or written.
#[derive(Clone)]
pub(super) struct Stored {
    /// Canonical.
    pub(super) path: PathBuf,
    pub(super) bytes: Arc<[u8]>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum OnDisk {
    #[default]
    Same,
    /// Or it can no longer be read.
    Changed,
    Deleted,
}

impl Stored {
    /// By contents, since times and sizes can miss a change.
    pub(super) fn compare(&self) -> OnDisk {
        let missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
        match read_bytes(&self.path) {
            Ok(bytes) if *bytes == *self.bytes => OnDisk::Same,
            Err(error) if error.downcast_ref().is_some_and(missing) => OnDisk::Deleted,
            Ok(_) | Err(_) => OnDisk::Changed,
        }
    }
}

/// A scene that is ready to be shown.
pub(super) struct Loaded {
    pub(super) file: Option<Stored>,
    pub(super) contents: Contents,
    pub(super) models: Models,
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    // Opening a named pipe would block.
    let file = fs::metadata(path)?;
    ensure!(file.is_file(), "it is not a regular file");
    check_size(file.len())?;
    Ok(fs::read(path)?)
}

fn check_size(size: u64) -> Result<()> {
    ensure!(size <= LARGEST, "it is {}, and a scene may be up to {}", bytes(size), bytes(LARGEST));
    Ok(())
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(super) fn read(path: &Path, mut format: Format) -> Result<Loaded> {
    let path = path.canonicalize()?;
    let bytes = read_bytes(&path)?;
    let contents = format.read(&bytes, folder(&path))?;
    Ok(Loaded { file: Some(Stored { path, bytes: bytes.into() }), contents, models: format.models })
}

/// Where a save goes.
#[derive(Clone)]
pub(super) enum Target {
    /// To this file, unless another program has changed it.
    Unchanged(Stored),
    /// To this one, whatever it holds.
    Any(PathBuf),
}

pub(super) enum Written {
    /// With what was left out of it.
    Saved(Stored, BTreeSet<String>),
    Conflict,
}

pub(super) fn write(
    target: &Target,
    format: &Format,
    contents: &Contents,
    mut left_out: BTreeSet<String>,
) -> Result<Written> {
    let (Target::Unchanged(Stored { path, .. }) | Target::Any(path)) = target;
    let path = match path.canonicalize() {
        Ok(path) => path,
        Err(_) => {
            let name = path.file_name().context("it has no name")?;
            folder(path).canonicalize().context("its folder")?.join(name)
        }
    };
    let text = format.write(contents, Some(folder(&path)), &mut left_out)?;
    check_size(text.len() as u64)?;
    if matches!(target, Target::Unchanged(file) if file.compare() == OnDisk::Changed) {
        return Ok(Written::Conflict);
    }
    // Replacing a file needs only the right to its folder.
    let is_locked = fs::metadata(&path).is_ok_and(|file| file.permissions().readonly());
    ensure!(!is_locked, "the file is read-only");
    write_atomically(&path, |file| file.write_all(text.as_bytes()))?;
    Ok(Written::Saved(Stored { path, bytes: text.into_bytes().into() }, left_out))
}

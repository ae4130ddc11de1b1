//! Telling whether an output would replace an input, however the two paths are spelled.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use kelson_gfx::model::{Model, ReadOptions};
use kelson_gfx::runtime::Source;

use crate::output::{printable, spell};
use crate::status::CannotRun;

/// Equal for all paths that lead to one file or folder: through links, `..`, mounts or letter case.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileId(#[cfg(unix)] [u64; 2], #[cfg(not(unix))] std::path::PathBuf);

impl FileId {
    /// `None` if nothing is there. The file is not opened, which would block on a named pipe.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        let id = fs::metadata(path).map(|file| {
            use std::os::unix::fs::MetadataExt;
            [file.dev(), file.ino()]
        });
        #[cfg(not(unix))]
        let id = fs::canonicalize(path);
        id.ok().map(Self)
    }
}

/// Wrong usage, where `option` would have the command write over `input`.
pub(crate) fn overwrite_error(option: &str, input: &Path) -> CannotRun {
    let input = printable(&spell(input));
    CannotRun::new(format!(
        "{option} would overwrite the input {input}; give {option} another path"
    ))
}

/// Refuses an `out` that is the model at `path`, or a file that the model refers to.
pub(crate) fn protect_model(option: &str, out: &Path, path: &Path) -> Result<()> {
    let Some(out) = FileId::of(out) else { return Ok(()) };
    // A buffer is an input even where the command will refuse to read it.
    let anywhere = ReadOptions::new().root("/");
    let model = Model::read_with(&Source::file(path), &anywhere).unwrap_or_default();
    let mut files = model.files().chain([path]);
    if let Some(file) = files.find(|file| FileId::of(file).as_ref() == Some(&out)) {
        bail!(overwrite_error(option, file));
    }
    Ok(())
}

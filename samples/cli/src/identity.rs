//! Telling whether an output would replace an input, however the two paths are spelled.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kelson_gfx::model::{ImageData, Model};

use crate::output::{printable, spell};
use crate::status::CannotRun;

/// Equal for all paths that lead to one file or folder: through links, `..`, mounts or letter case.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileId(#[cfg(unix)] [u64; 2], #[cfg(not(unix))] PathBuf);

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
    let mut files: Vec<PathBuf> = vec![path.to_owned()];
    if let Ok(model) = Model::load(path) {
        for image in model.images() {
            if let ImageData::File(file) = image {
                files.push(file.clone());
            }
        }
    }
    if let Some(file) = files.iter().find(|file| FileId::of(file).as_ref() == Some(&out)) {
        bail!(overwrite_error(option, file));
    }
    Ok(())
}

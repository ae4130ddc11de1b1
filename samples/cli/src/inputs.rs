//! From the paths on the command line to a list of files.

use std::collections::HashSet;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kelson_gfx::decode::{self, Cause, Kind};
use kelson_gfx::previews::NoThumbnail;
use kelson_gfx::runtime::Error;

use crate::identity::FileId;

pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// It was found in a folder, not named by itself.
    pub(crate) found: bool,
    pub(crate) id: Option<FileId>,
    /// Why this folder could not be listed.
    pub(crate) problem: Option<String>,
}

impl Input {
    /// Whether it lies in a folder, and neither its name nor its content says it has a thumbnail.
    pub(crate) fn is_excused(&self, error: &Error) -> bool {
        use Cause::{
            Empty, Forbidden, Io, LfsPointer, Missing, NamedPipe, NoDecoder, SpecialFile,
            UnknownType,
        };
        let unrecognised = matches!(
            error.downcast_ref().map(decode::Error::cause),
            Some(
                UnknownType
                    | NoDecoder { .. }
                    | Empty
                    | LfsPointer
                    | NamedPipe
                    | SpecialFile
                    | Missing
                    | Forbidden
                    | Io(_)
            )
        );
        let no_picture = unrecognised && Kind::from_extension(&self.path).is_none();
        self.found && (no_picture || error.downcast_ref::<NoThumbnail>().is_some())
    }
}

/// The files in the order given, and within each folder by name. Links are followed, but each
/// folder is entered once. Files are passed over if `admits` turns them down, given the folder that
/// really holds them.
///
/// # Errors
/// Those of `admits`.
pub(crate) fn find(
    paths: &[PathBuf],
    admits: impl Fn(&Input, Option<&FileId>) -> Result<bool>,
) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    let mut entered = HashSet::new();
    let mut stack: Vec<_> = paths.iter().rev().map(|path| Entry::resolve(path, false)).collect();
    while let Some(Entry { path, is_folder, found, parent }) = stack.pop() {
        let input = Input { id: FileId::of(&path), path, found, problem: None };
        if !is_folder {
            if admits(&input, parent.as_ref())? {
                inputs.push(input);
            }
            continue;
        }
        if let Some(id) = &input.id
            && !entered.insert(id.clone())
        {
            continue;
        }
        match list(&input.path) {
            Ok(entries) => stack.extend(entries.into_iter().rev().map(|(path, kind)| {
                match kind.filter(|kind| !kind.is_symlink()) {
                    Some(kind) => {
                        let parent = input.id.clone();
                        Entry { path, is_folder: kind.is_dir(), found: true, parent }
                    }
                    None => Entry::resolve(&path, true),
                }
            })),
            Err(error) => {
                let problem = format!("{}: cannot list the folder: {error}", input.path.display());
                inputs.push(Input { problem: Some(problem), ..input });
            }
        }
    }
    Ok(inputs)
}

/// A path that is still to be visited.
struct Entry {
    path: PathBuf,
    is_folder: bool,
    found: bool,
    /// The folder that holds it, once links are followed.
    parent: Option<FileId>,
}

impl Entry {
    fn resolve(path: &Path, found: bool) -> Self {
        // Finding the real path asks about each of its parts, and only a link needs that.
        let (is_folder, real) = match path.symlink_metadata() {
            Ok(metadata) if !metadata.is_symlink() => {
                (metadata.is_dir(), Some(Path::new(".").join(path)))
            }
            _ => (path.is_dir(), path.canonicalize().ok()),
        };
        let parent = real.and_then(|real| FileId::of(real.parent()?));
        Self { path: path.to_owned(), is_folder, found, parent }
    }
}

/// A folder's entries by name.
fn list(folder: &Path) -> io::Result<Vec<(PathBuf, Option<FileType>)>> {
    let entries =
        fs::read_dir(folder)?.map(|entry| entry.map(|it| (it.path(), it.file_type().ok())));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    Ok(entries)
}

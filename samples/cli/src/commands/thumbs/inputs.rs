//! From the paths on the command line to a list of files.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use kelson_gfx::decode::{self, Cause, Kind};
use kelson_gfx::previews::NoThumbnail;
use kelson_gfx::runtime::Error;

pub(super) struct Input {
    pub(super) path: PathBuf,
    /// It was found in a folder, not named by itself.
    found: bool,
    /// Why this folder could not be listed.
    pub(super) problem: Option<String>,
}

impl Input {
    /// Whether it lies in a folder, and neither its name nor its content says it has a thumbnail.
    pub(super) fn is_excused(&self, error: &Error) -> bool {
        use Cause::{
            Empty, Forbidden, Io, LfsPointer, Missing, NamedPipe, SpecialFile, UnknownType,
        };
        let unrecognised = matches!(
            error.downcast_ref().map(decode::Error::cause),
            Some(
                UnknownType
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
/// folder is entered once. What this run writes, `own_files`, is passed over inside folders.
pub(super) fn find<'a>(
    paths: &[PathBuf],
    own_files: impl Iterator<Item = &'a PathBuf>,
) -> Vec<Input> {
    let own: Vec<_> = own_files.filter_map(|path| path.canonicalize().ok()).collect();
    let mut inputs = Vec::new();
    let mut entered = HashSet::new();
    let named = |path: &PathBuf| (path.clone(), path.is_dir(), false);
    let mut stack: Vec<_> = paths.iter().rev().map(named).collect();
    while let Some((path, is_folder, found)) = stack.pop() {
        if found && is_among(&path, &own) {
            continue;
        }
        if !is_folder {
            inputs.push(Input { path, found, problem: None });
        } else if entered.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            match list(&path) {
                Ok(entries) => {
                    stack.extend(
                        entries.into_iter().rev().map(|(path, folder)| (path, folder, true)),
                    );
                }
                Err(error) => {
                    let problem = format!("{}: cannot list the folder: {error}", path.display());
                    inputs.push(Input { path, found, problem: Some(problem) });
                }
            }
        }
    }
    inputs
}

fn is_among(path: &Path, real_paths: &[PathBuf]) -> bool {
    let mut namesakes = real_paths.iter().filter(|real| real.file_name() == path.file_name());
    namesakes.any(|real| path.canonicalize().is_ok_and(|path| path == *real))
}

/// A folder's entries by name, and whether each is a folder.
fn list(folder: &Path) -> io::Result<Vec<(PathBuf, bool)>> {
    let examine = |entry: DirEntry| {
        let (path, kind) = (entry.path(), entry.file_type());
        let is_folder = kind.is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && path.is_dir());
        (path, is_folder)
    };
    let entries = fs::read_dir(folder)?.map(|entry| entry.map(examine));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    Ok(entries)
}

//! Replaces a file in one step. Every file that Kelson stores is written here.
//!
//! The bytes go to a temporary file beside it, which is synced and renamed into place. So a reader,
//! a full disk and a power cut all find the whole old file or the whole new one. `tempfile` names
//! and renames that file, and removes it after an error or a panic. Only a process that is killed
//! meanwhile leaves it, as `.kelson-*`.
//!
//! The atomic-write-file crate (0.3) would not do: it syncs two or three times for each file,
//! replaces symbolic links, fails on names of over 247 bytes, and leaves its temporary file when
//! the rename is refused.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

const PREFIX: &str = ".kelson-";

/// Replaces a user's file. It keeps its permissions, and a symbolic link keeps pointing to it.
///
/// # Errors
/// If `write` fails, the folder cannot be written, or `path` is not a regular file.
pub fn file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let target = behind_links(path)?;
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let temporary = temporary_beside(&target)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    commit(temporary, &target, write)
}

/// Makes a file in one step where there is none. It is not synced, so it must be one that can be made
/// again after a power cut.
///
/// # Errors
/// If `write` fails, the folder cannot be written, or the name is taken.
pub fn new_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut temporary = temporary_beside(&std::path::absolute(path)?)?;
    fill(&mut temporary, write)?;
    temporary.persist_noclobber(path)?;
    Ok(())
}

/// Replaces a file whose name we made up, such as a cache's entry. Only its owner may read it, and
/// a link of that name is not followed, since it could lead to any file of the user's.
///
/// # Errors
/// If `write` fails, or the folder cannot be written.
pub fn private_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    commit(Builder::new().prefix(PREFIX).tempfile_in(folder(path)?)?, path, write)
}

/// Whether this is the name of a temporary file, as a process that is killed may leave one.
pub fn is_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// Opened as any new file is, so that it gets the usual permissions and not a temporary's.
fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    Builder::new().prefix(PREFIX).make_in(folder(target)?, |path| File::create_new(path))
}

fn fill(
    temporary: &mut NamedTempFile,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffered = BufWriter::new(temporary.as_file_mut());
    write(&mut buffered)?;
    buffered.flush()
}

fn commit(
    mut temporary: NamedTempFile,
    target: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    fill(&mut temporary, write)?;
    temporary.as_file().sync_all()?;
    temporary.persist(target)?;
    Ok(())
}

fn folder(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(ErrorKind::InvalidInput)?)
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.set_file_name(next);
    }
    Err(io::Error::new(ErrorKind::InvalidInput, "its symbolic links form a loop"))
}

/// The runtime's tests of `write_atomically` cover links, permissions and failed writes.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_can_be_written_and_a_refused_rename_leaves_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let long = dir.path().join("n".repeat(255));
        file(&long, |to| to.write_all(b"new")).unwrap();
        assert_eq!(fs::read(long).unwrap(), b"new");
        let taken = dir.path().join("folder");
        fs::create_dir(&taken).unwrap();
        assert!(private_file(&taken, |to| to.write_all(b"new")).is_err());
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    }

    #[test]
    fn a_new_file_appears_only_when_whole_and_replaces_none() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("new");
        assert!(new_file(&path, |_| Err(ErrorKind::StorageFull.into())).is_err());
        let write = |to: &mut dyn Write| {
            assert!(!path.exists());
            to.write_all(b"first")
        };
        new_file(&path, write).unwrap();
        let refused = new_file(&path, |to| to.write_all(b"second"));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn a_private_file_takes_the_place_of_a_link() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let dir = tempfile::tempdir().unwrap();
        let [photo, entry] = ["photo", "entry"].map(|name| dir.path().join(name));
        fs::write(&photo, "old").unwrap();
        symlink(&photo, &entry).unwrap();
        private_file(&entry, |to| to.write_all(b"new")).unwrap();
        assert_eq!([&photo, &entry].map(|path| fs::read(path).unwrap()), [b"old", b"new"]);
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

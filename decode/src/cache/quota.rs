//! Keeping one kind of entry within its limit.
//!
//! Other processes share the folders, so what they hold is known only by listing them. That is done
//! at the first store, and again before the estimate passes the limit or an eighth of the limit has
//! been added. Pruning frees an eighth too, so listings cost a fixed share of the writing.
//!
//! Room is made before an entry is written. Entries that are [in use](super::in_use) stay, and where
//! those leave no room the store is refused.
//!
//! Other programs keep files of the same names here. A file counts, and is removed, only if it has
//! an entry's name and Kelson's mark inside. Marks are not read while all files together fit.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::in_use;
use crate::input::open_regular;

/// A mark lies this near the start of its file, behind a URI at most.
const MARK_WITHIN: u64 = 16 << 10;
/// How exactly an entry's time of modification tells its last use.
const USE_RESOLUTION: Duration = Duration::from_secs(600);
/// A temporary file this old was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// How entries of one kind are told from other files.
#[derive(Clone, Copy, Debug)]
pub(super) struct EntryKind {
    /// For messages, in the plural.
    pub(super) name: &'static str,
    pub(super) extension: &'static str,
    pub(super) mark: &'static [u8],
}

#[derive(Debug)]
pub(super) struct Quota {
    kind: EntryKind,
    folders: Vec<PathBuf>,
    limit: u64,
    room: Mutex<Room>,
    /// The bytes of entries that have been given room, and that a listing may not show yet.
    writing: AtomicU64,
    warned_of_writing: AtomicBool,
}

/// What the last listing found.
#[derive(Debug, Default)]
struct Room {
    /// The bytes that may still be stored before the folders are listed again.
    allowance: u64,
    /// The bytes of entries in use, which cannot have fallen while `releases` is current.
    in_use: u64,
    releases: u64,
}

struct Listed {
    used: SystemTime,
    len: u64,
    path: PathBuf,
}

impl Quota {
    pub(super) fn new(kind: EntryKind, folders: Vec<PathBuf>, limit: u64) -> Self {
        Self {
            kind,
            folders,
            limit,
            room: Mutex::default(),
            writing: AtomicU64::new(0),
            warned_of_writing: AtomicBool::new(false),
        }
    }

    pub(super) fn with_limit(&self, limit: u64) -> Self {
        Self::new(self.kind, self.folders.clone(), limit)
    }

    /// Writes an entry of `len` bytes, in place of the least recently used ones if need be.
    pub(super) fn store(
        &self,
        path: &Path,
        len: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        if len > self.limit {
            let limit = self.limit;
            return Err(io::Error::other(format!("{len} bytes are over its limit of {limit}")));
        }
        self.reserve(path, len)?;
        let mut builder = fs::DirBuilder::new();
        // The thumbnail standard asks that only their owner may read them.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let folder = builder.recursive(true).create(path.parent().unwrap_or(path));
        let written = folder.and_then(|()| kelson_replace::private_file(path, write));
        self.writing.fetch_sub(len, Relaxed);
        written
    }

    fn reserve(&self, path: &Path, len: u64) -> io::Result<()> {
        let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        let is_hopeless =
            room.releases == in_use::lock().releases && room.in_use + len > self.limit;
        if room.allowance < len && !is_hopeless {
            *room = self.prune(path, len);
        }
        room.allowance = room.allowance.checked_sub(len).ok_or_else(|| {
            io::Error::other(format!("entries in use fill its limit of {} bytes", self.limit))
        })?;
        self.writing.fetch_add(len, Relaxed);
        Ok(())
    }

    /// Whether `path` is an entry that Kelson wrote here, or the temporary file of one.
    pub(super) fn holds(&self, path: &Path) -> bool {
        let is_here = || {
            let folder = path.with_file_name(".").canonicalize();
            folder
                .is_ok_and(|it| self.folders.iter().flat_map(fs::canonicalize).any(|own| own == it))
        };
        (kelson_replace::is_temporary(path) || self.is_named_as_entry(path) && self.has_mark(path))
            && is_here()
    }

    /// Logs the first failure to store.
    pub(super) fn warn(&self, root: &Path, error: &io::Error) {
        if !self.warned_of_writing.swap(true, Relaxed) {
            log::warn!("cannot store {} in {}: {error}", self.kind.name, root.display());
        }
    }

    /// Makes room for `len` bytes at `path`, or else removes nothing.
    fn prune(&self, path: &Path, len: u64) -> Room {
        let total = |entries: &[Listed]| entries.iter().map(|entry| entry.len).sum::<u64>();
        let writing = self.writing.load(Relaxed);
        let releases = in_use::lock().releases;
        let others = self.list().into_iter().filter(|entry| entry.path != path);
        let (used, mut unused): (Vec<_>, Vec<_>) =
            others.partition(|entry| in_use::lock().contains(&entry.path));
        let in_use = total(&used);
        let staying = in_use + writing + len;
        let is_over = |unused: &[Listed]| staying + total(unused) > self.limit;
        if staying > self.limit {
            return Room { allowance: 0, in_use, releases };
        }
        if is_over(&unused) {
            unused.retain(|entry| self.has_mark(&entry.path));
        }
        let mut taken = staying + total(&unused);
        if is_over(&unused) {
            unused.sort_unstable_by_key(|entry| entry.used);
            for entry in &unused {
                if taken <= self.limit - self.limit / 8 {
                    break;
                }
                if remove_unused(&entry.path) {
                    taken -= entry.len;
                }
            }
        }
        let free = self.limit.checked_sub(taken);
        Room { allowance: free.map_or(0, |free| len + free.min(self.limit / 8)), in_use, releases }
    }

    /// The files that are named as entries. Abandoned temporary files are removed on the way.
    fn list(&self) -> Vec<Listed> {
        let mut entries = Vec::new();
        for file in self.folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            // This does not follow a link, and Kelson writes none.
            let Some(metadata) = file.metadata().ok().filter(Metadata::is_file) else { continue };
            let Ok(used) = metadata.modified() else { continue };
            let path = file.path();
            if self.is_named_as_entry(&path) {
                entries.push(Listed { used, len: metadata.len(), path });
            } else if kelson_replace::is_temporary(&path) && is_older(used, ABANDONED_AFTER) {
                _ = fs::remove_file(path);
            }
        }
        entries
    }

    fn is_named_as_entry(&self, path: &Path) -> bool {
        let hash = path.file_stem().unwrap_or_default().as_encoded_bytes();
        path.extension().is_some_and(|extension| extension == self.kind.extension)
            && hash.len() == 32
            && hash.iter().all(u8::is_ascii_hexdigit)
    }

    fn has_mark(&self, path: &Path) -> bool {
        let Ok((file, _)) = open_regular(path) else { return false };
        let mut head = Vec::with_capacity(MARK_WITHIN as usize);
        file.take(MARK_WITHIN).read_to_end(&mut head).is_ok()
            && memchr::memmem::find(&head, self.kind.mark).is_some()
    }
}

/// Says whether it is gone. It may have come into use since it was listed.
fn remove_unused(entry: &Path) -> bool {
    let uses = in_use::lock();
    !uses.contains(entry)
        && fs::remove_file(entry).err().is_none_or(|error| error.kind() == io::ErrorKind::NotFound)
}

/// Notes a hit, so that the entry is among the last to be removed.
pub(super) fn note_use(entry: &File, metadata: &Metadata) {
    if metadata.modified().is_ok_and(|used| is_older(used, USE_RESOLUTION)) {
        // A cache that may only be read still serves.
        _ = entry.set_modified(SystemTime::now());
    }
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed > age)
}

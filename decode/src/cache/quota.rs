//! Keeping one kind of entry within its limit.
//!
//! Other processes share the folders, so what they hold is known only by listing them. That is done
//! at the first store, and again once the estimate passes the limit or an eighth of the limit has
//! been added. Pruning frees an eighth too, so listings cost a fixed share of the writing.
//!
//! Other programs keep files of the same names here. A file counts, and is removed, only if it has
//! an entry's name and Kelson's mark inside. Marks are not read while all files together fit.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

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
    /// The bytes that may still be stored before the folders are listed again.
    allowance: AtomicI64,
    pruning: Mutex<()>,
    warned_of_writing: AtomicBool,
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
            allowance: AtomicI64::new(0),
            pruning: Mutex::new(()),
            warned_of_writing: AtomicBool::new(false),
        }
    }

    pub(super) fn with_limit(&self, limit: u64) -> Self {
        Self::new(self.kind, self.folders.clone(), limit)
    }

    /// Writes an entry of `len` bytes, and removes the least recently used ones to make up for it.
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
        let mut builder = fs::DirBuilder::new();
        // The thumbnail standard asks that only their owner may read them.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path.parent().unwrap_or(path))?;
        kelson_replace::private_file(path, write)?;

        self.allowance.fetch_sub(len as i64, Relaxed);
        // Whoever prunes looks again afterwards, so others need not wait for it.
        while self.allowance.load(Relaxed) < 0 {
            let Ok(_pruning) = self.pruning.try_lock() else { break };
            self.allowance.store(0, Relaxed);
            let room = self.limit.saturating_sub(self.prune(path));
            self.allowance.fetch_add(room.min(self.limit / 8) as i64, Relaxed);
        }
        Ok(())
    }

    /// Logs the first failure to store.
    pub(super) fn warn(&self, root: &Path, error: &io::Error) {
        if !self.warned_of_writing.swap(true, Relaxed) {
            log::warn!("cannot store {} in {}: {error}", self.kind.name, root.display());
        }
    }

    /// Gives the bytes that are left, or more.
    fn prune(&self, newest: &Path) -> u64 {
        let total = |entries: &[Listed]| entries.iter().map(|entry| entry.len).sum::<u64>();
        let mut entries = self.list();
        if total(&entries) > self.limit {
            entries.retain(|entry| self.has_mark(&entry.path));
        }
        let mut left = total(&entries);
        if left <= self.limit {
            return left;
        }
        let target = self.limit - self.limit / 8;
        entries.sort_unstable_by_key(|entry| entry.used);
        for entry in entries.iter().filter(|entry| entry.path != newest) {
            if left <= target {
                break;
            }
            let removed = fs::remove_file(&entry.path);
            if removed.err().is_none_or(|error| error.kind() == io::ErrorKind::NotFound) {
                left -= entry.len;
            }
        }
        left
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

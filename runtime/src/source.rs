//! Bytes from a file, from memory or from the executable.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::{Bound, Range, RangeBounds};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;

use crate::execution::pool::may_block;

/// A named run of bytes that a loader reads without knowing where it lies. Clones share it.
///
/// Reading blocks, so it belongs in a task, where a slow file [holds up no other](may_block). Every
/// error names the source.
///
/// ```
/// use kelson_runtime::Source;
///
/// let source = Source::embedded("icon.png", b"\x89PNG\r\n");
/// assert_eq!(source.read_range(1..4)?, "PNG");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Source(Arc<Inner>);

struct Inner {
    name: PathBuf,
    store: Store,
}

enum Store {
    File,
    Memory(RwLock<Bytes>),
    ReadOnly(Bytes),
}

impl Source {
    /// The file at `path`, which is opened anew for each read.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(path.into(), Store::File)
    }

    /// Bytes in memory. `name` is for messages, and for loaders that go by the extension.
    pub fn memory(name: impl Into<PathBuf>, bytes: impl Into<Bytes>) -> Self {
        Self::new(name.into(), Store::Memory(RwLock::new(bytes.into())))
    }

    /// Read-only bytes in the executable, as from `include_bytes!`.
    pub fn embedded(name: impl Into<PathBuf>, bytes: &'static [u8]) -> Self {
        Self::new(name.into(), Store::ReadOnly(Bytes::from_static(bytes)))
    }

    /// The file at `path`, mapped into memory read-only, so that reads copy nothing.
    ///
    /// # Safety
    /// Nothing may write to or truncate the file while this source or any bytes read from it are
    /// alive. An art tool that saves in place would kill the process. Replacing the file, as
    /// [`write_atomically`] does, is safe.
    ///
    /// # Errors
    /// If the file cannot be opened or mapped.
    pub unsafe fn mapped(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        // SAFETY: the caller vouches that the file does not change.
        let map = open(&path).and_then(|(file, _)| unsafe { memmap2::Mmap::map(&file) });
        let map = map.map_err(|error| explain("map", &path, &error))?;
        Ok(Self::new(path, Store::ReadOnly(Bytes::from_owner(map))))
    }

    fn new(name: PathBuf, store: Store) -> Self {
        Self(Arc::new(Inner { name, store }))
    }

    /// The file's path, or the name that was given.
    pub fn name(&self) -> &Path {
        &self.0.name
    }

    /// The number of bytes.
    ///
    /// # Errors
    /// If a file cannot be opened, or is not a regular file.
    pub fn size(&self) -> io::Result<u64> {
        match self.in_memory() {
            Some(bytes) => Ok(bytes.len() as u64),
            None => Ok(may_block(|| open(self.name()))
                .map_err(|error| explain("read", self.name(), &error))?
                .1),
        }
    }

    /// All the bytes.
    ///
    /// # Errors
    /// If a file cannot be read, is not a regular file, or does not fit in memory.
    pub fn read(&self) -> io::Result<Bytes> {
        self.read_range(..)
    }

    /// Exactly the bytes in `range`. Only a plain file's are copied.
    ///
    /// # Errors
    /// As for [`read`](Self::read), and [`ErrorKind::UnexpectedEof`] if the range passes the end.
    pub fn read_range(&self, range: impl RangeBounds<u64>) -> io::Result<Bytes> {
        let bytes = match self.in_memory() {
            Some(bytes) => within(&range, bytes.len() as u64)
                .map(|range| bytes.slice(range.start as usize..range.end as usize)),
            None => may_block(|| read_file(self.name(), &range)),
        };
        bytes.map_err(|error| explain("read", self.name(), &error))
    }

    /// Replaces all the bytes at once: a reader gets either the old ones or the new.
    ///
    /// # Errors
    /// As for [`write_atomically`], and if the source is embedded or mapped.
    pub fn write(&self, bytes: impl Into<Bytes>) -> io::Result<()> {
        let bytes = bytes.into();
        match &self.0.store {
            Store::File => write_atomically(self.name(), |file| file.write_all(&bytes)),
            Store::Memory(stored) => {
                *stored.write() = bytes;
                Ok(())
            }
            Store::ReadOnly(_) => {
                let error = io::Error::new(ErrorKind::PermissionDenied, "the source is read-only");
                Err(explain("write", self.name(), &error))
            }
        }
    }

    fn in_memory(&self) -> Option<Bytes> {
        match &self.0.store {
            Store::File => None,
            Store::Memory(bytes) => Some(bytes.read().clone()),
            Store::ReadOnly(bytes) => Some(bytes.clone()),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// Replaces the file at `path` with what `write` produces, or leaves it as it was.
///
/// The bytes go to a temporary file beside it, are flushed to disk, and are renamed into place.
/// An existing file keeps its permissions, and a symbolic link keeps pointing to it.
///
/// ```no_run
/// kelson_runtime::write_atomically("scores.txt", |file| writeln!(file, "{}", 42))?;
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// If `write` fails, the folder cannot be written, or `path` is not a regular file.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let path = path.as_ref();
    kelson_replace::file(path, write).map_err(|error| explain("write", path, &error))
}

/// Like [`write_atomically`], for a file that does not exist yet and can be made again, such as a
/// thumbnail. It does not wait for the disk, so a power cut may leave the file short.
///
/// # Errors
/// If `write` fails, the folder cannot be written, or the name is taken.
pub fn create_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let path = path.as_ref();
    kelson_replace::new_file(path, write).map_err(|error| explain("create", path, &error))
}

fn explain(verb: &str, name: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", name.display()))
}

fn regular(metadata: fs::Metadata) -> io::Result<fs::Metadata> {
    let error = || io::Error::new(ErrorKind::InvalidInput, "it is not a regular file");
    metadata.is_file().then_some(metadata).ok_or_else(error)
}

/// The file and its size.
fn open(path: &Path) -> io::Result<(File, u64)> {
    // Checked first, since opening a named pipe would block.
    regular(fs::metadata(path)?)?;
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    Ok((file, size))
}

fn within(range: &impl RangeBounds<u64>, size: u64) -> io::Result<Range<u64>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => size.max(start),
    };
    if start > end {
        let message = format!("the range {start}..{end} runs backwards");
        return Err(io::Error::new(ErrorKind::InvalidInput, message));
    }
    if end > size {
        let message = format!("bytes {start}..{end} were asked for, but there are only {size}");
        return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
    }
    Ok(start..end)
}

fn read_file(path: &Path, range: &impl RangeBounds<u64>) -> io::Result<Bytes> {
    let (mut file, size) = open(path)?;
    let range = within(range, size)?;
    let length = range.end - range.start;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))?;
    file.seek(SeekFrom::Start(range.start))?;
    if (file.take(length).read_to_end(&mut bytes)? as u64) < length {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "it shrank while it was being read"));
    }
    Ok(bytes.into())
}

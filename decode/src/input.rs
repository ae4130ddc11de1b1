//! A file or a block of memory, read the same way.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use crate::limits::zeroed;
use crate::{Cause, Result};

/// Opens a regular file. Anything else is refused without waiting on it.
pub(crate) fn open_regular(path: &Path) -> Result<(File, Metadata)> {
    // Even opening a device or a pipe has effects, so look first.
    refuse_irregular(&fs::metadata(path)?)?;
    let mut options = File::options();
    // A pipe may have taken the file's place since. The flag means nothing to a regular file.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    refuse_irregular(&metadata)?;
    Ok((file, metadata))
}

fn refuse_irregular(metadata: &Metadata) -> Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(Cause::Folder),
        #[cfg(unix)]
        kind if std::os::unix::fs::FileTypeExt::is_fifo(&kind) => Err(Cause::NamedPipe),
        _ => Err(Cause::SpecialFile),
    }
}

/// Unpacks zstd data that holds `len` bytes.
pub(crate) fn unzstd(packed: impl Read, len: u64) -> Result<impl Read> {
    // Writers that stream do not know the length, and may name a far larger window.
    let window = len.max(128 << 20);
    ruzstd::decoding::StreamingDecoder::new_with_max_window_size(packed, window)
        .map_err(Cause::damaged)
}

/// Files are read, not mapped: a mapped file that another program shortens kills the process.
pub(crate) struct Input<'a> {
    reader: Reader<'a>,
    len: u64,
}

enum Reader<'a> {
    File(BufReader<File>),
    Memory(Cursor<&'a [u8]>),
}

impl<'a> Input<'a> {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let (file, metadata) = open_regular(path)?;
        let reader = Reader::File(BufReader::with_capacity(32 << 10, file));
        Ok(Self { reader, len: metadata.len() })
    }

    pub(crate) fn memory(bytes: &'a [u8]) -> Self {
        Self { reader: Reader::Memory(Cursor::new(bytes)), len: bytes.len() as u64 }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// Checks that a range lies inside the file.
    pub(crate) fn require(&self, offset: u64, len: u64) -> Result<()> {
        if offset.saturating_add(len) > self.len { Err(Cause::Truncated) } else { Ok(()) }
    }

    /// A range of the file. It is checked first, so a header cannot ask for memory with no data.
    pub(crate) fn range(&mut self, offset: u64, len: u64) -> Result<Cow<'a, [u8]>> {
        self.require(offset, len)?;
        self.seek(SeekFrom::Start(offset))?;
        if let Reader::Memory(cursor) = &self.reader {
            return Ok(Cow::Borrowed(&cursor.get_ref()[offset as usize..][..len as usize]));
        }
        let mut bytes = zeroed(len)?;
        self.read_exact(&mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    /// The last bytes of the file, `most` of them if it has as many.
    pub(crate) fn tail(&mut self, most: u64) -> Result<Cow<'a, [u8]>> {
        let len = most.min(self.len);
        self.range(self.len - len, len)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Input<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.reader {
            Reader::File(file) => file.read(buffer),
            Reader::Memory(cursor) => cursor.read(buffer),
        }
    }

    #[inline]
    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        match &mut self.reader {
            Reader::File(file) => file.read_exact(buffer),
            Reader::Memory(cursor) => cursor.read_exact(buffer),
        }
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match &mut self.reader {
            Reader::File(file) => file.fill_buf(),
            Reader::Memory(cursor) => cursor.fill_buf(),
        }
    }

    fn consume(&mut self, amount: usize) {
        match &mut self.reader {
            Reader::File(file) => file.consume(amount),
            Reader::Memory(cursor) => cursor.consume(amount),
        }
    }
}

impl Seek for Input<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.reader {
            Reader::Memory(cursor) => cursor.seek(to),
            // A relative seek keeps the buffer, and headers are read in many short hops.
            Reader::File(file) => {
                let here = file.stream_position()?;
                let target = match to {
                    SeekFrom::Start(offset) => Some(offset),
                    SeekFrom::Current(step) => here.checked_add_signed(step),
                    SeekFrom::End(step) => self.len.checked_add_signed(step),
                };
                let target = target.and_then(|target| i64::try_from(target).ok());
                let target = target.ok_or(io::ErrorKind::UnexpectedEof)?;
                file.seek_relative(target - here as i64)?;
                Ok(target as u64)
            }
        }
    }
}

//! Why a file did not load.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{fmt, io};

pub(crate) type Result<T, E = Cause> = std::result::Result<T, E>;

/// A file that did not load. The message names the file and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    path: Option<PathBuf>,
    cause: Cause,
}

impl Error {
    pub(crate) fn new(path: Option<&Path>, cause: Cause) -> Self {
        Self { path: path.map(Path::to_owned), cause }
    }

    /// The same error about the file at `path`, such as the one that some bytes came from.
    #[must_use]
    pub fn with_path(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// The file, unless the picture was given as bytes.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What went wrong. Its message leaves the file's name out.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{}: {}", path.display(), self.cause),
            None => write!(f, "picture in memory: {}", self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// Why a file did not load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// Nothing exists at the path.
    #[error("the file is missing (not found)")]
    Missing,
    /// The file may not be read.
    #[error("reading the file is forbidden (permission denied)")]
    Forbidden,
    /// The path names a folder.
    #[error("it is a folder, not a file")]
    Folder,
    /// The path names a pipe, which could block a reader for ever.
    #[error("it is a named pipe, not a file")]
    NamedPipe,
    /// The path names a device or a socket.
    #[error("it is a device or a socket, not a file")]
    SpecialFile,
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file is the short text that Git LFS leaves in place of one it has not fetched.
    #[error("it is a Git LFS pointer, not the picture; run `git lfs pull`")]
    LfsPointer,
    /// The content is none of the [kinds](crate::Kind) that can be decoded.
    #[error("it is not a picture of a known type")]
    UnknownType,
    /// The content is a picture in a format that is known, but that this build cannot decode.
    #[error("it is a picture in the {format} format, which {}", remedy(*feature))]
    #[non_exhaustive]
    NoDecoder {
        /// The name of the format, such as `HEIC`.
        format: &'static str,
        /// The cargo feature that adds a decoder, if there is one.
        feature: Option<&'static str>,
    },
    /// The file ends before the picture does. It may still be being written.
    #[error("the file is truncated")]
    Truncated,
    /// The file is not as it was when some of its mips were read.
    #[error("the file has changed since it was opened")]
    Changed,
    /// The header asks for more than the [`Limits`](crate::Limits) allow.
    #[error("the picture is over the limit on {limit}: {found}, where {allowed} is allowed")]
    #[non_exhaustive]
    TooLarge {
        /// Which limit was passed.
        limit: Limit,
        /// What the file needs.
        found: u64,
        /// The value of the limit.
        allowed: u64,
    },
    /// The file may be valid, but uses something that cannot be decoded.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The file breaks the rules of its format.
    #[error("the file is damaged: {0}")]
    Damaged(String),
    /// The system refused memory for the pixels.
    #[error("out of memory for the pixels")]
    OutOfMemory,
    /// A decoder panicked. Nothing but this call is affected.
    #[error("the decoder panicked: {0}")]
    Panicked(String),
    /// Any other failure to read, such as a loop of symbolic links.
    #[error("the file cannot be read: {0}")]
    Io(String),
}

fn remedy(feature: Option<&str>) -> String {
    match feature {
        Some(feature) => format!("needs the `{feature}` feature"),
        None => "cannot be decoded; save it in another, such as PNG".to_owned(),
    }
}

/// One of the [`Limits`](crate::Limits).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::side`](crate::Limits::side).
    Side,
    /// [`Limits::pixels`](crate::Limits::pixels).
    Pixels,
    /// [`Limits::bytes`](crate::Limits::bytes).
    Bytes,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Side => "the length of a side",
            Self::Pixels => "pixel count",
            Self::Bytes => "decoded bytes",
        })
    }
}

impl Cause {
    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::Unsupported(what.to_string())
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            io::ErrorKind::PermissionDenied => Self::Forbidden,
            io::ErrorKind::IsADirectory => Self::Folder,
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            io::ErrorKind::OutOfMemory => Self::OutOfMemory,
            // Decoders report bad content this way; the system never does.
            io::ErrorKind::InvalidData => Self::damaged(error),
            _ => Self::Io(error.to_string()),
        }
    }
}

/// Runs a decoder and turns its panic into an error. All that it changes is dropped with it.
pub(crate) fn contain<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Cause::Panicked(text.unwrap_or("no message").to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let row = 7;
        let result: Result<()> = contain(|| panic!("row {row} is short"));
        assert_eq!(result, Err(Cause::Panicked("row 7 is short".into())));
    }
}

//! Why a model did not load.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a model did not load. The message names the file and the part of it that is at fault.
#[derive(Debug)]
#[non_exhaustive]
pub enum ModelError {
    /// The file itself could not be read.
    Unreadable(io::Error),
    /// The file is damaged, refers to something that is missing, or needs what Kelson lacks.
    #[non_exhaustive]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl ModelError {
    pub(super) fn unreadable(error: io::Error) -> Self {
        Self::Unreadable(error)
    }

    pub(super) fn invalid(path: &Path, problem: String) -> Self {
        Self::Invalid { path: path.to_owned(), problem }
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => error.fmt(f),
            Self::Invalid { path, problem } => {
                write!(f, "cannot load {}: {problem}", path.display())
            }
        }
    }
}

impl std::error::Error for ModelError {}

/// The result of reading part of a file. The error is a [`ModelError::Invalid`]'s problem.
pub(super) type Parsed<T> = Result<T, String>;

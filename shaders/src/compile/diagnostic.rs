//! A compiler's messages.

use std::fmt;
use std::path::{Path, PathBuf};

/// Whether a diagnostic stops the compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The shader still compiles.
    Warning,
    /// The shader does not compile.
    Error,
}

/// One message of the compiler. Displays as `file:line: severity: text`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file it is about, which may be an included one.
    pub file: PathBuf,
    /// Counted from 1. `None` for a message about the whole file.
    pub line: Option<u32>,
    /// In characters, counted from 1, for a message about one character.
    pub column: Option<u32>,
    /// Error or warning.
    pub severity: Severity,
    /// The message.
    pub text: String,
}

impl Diagnostic {
    pub(super) fn error(file: &Path, text: impl fmt::Display) -> Self {
        let text = text.to_string().trim().to_owned();
        Self { file: file.to_owned(), line: None, column: None, severity: Severity::Error, text }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        let severity = match self.severity {
            Severity::Warning => "warning",
            Severity::Error => "error",
        };
        write!(f, ": {severity}: {}", self.text)
    }
}

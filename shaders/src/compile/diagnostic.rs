//! shaderc's log as values.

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

/// Parses lines of the form `name[:line]: severity: text`. Other lines continue the one before.
pub(super) fn parse(
    log: &str,
    main: &Path,
    path_of: impl Fn(&str) -> Option<PathBuf>,
) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    for row in log.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let marks = [(": error: ", Severity::Error), (": warning: ", Severity::Warning)];
        let split = marks
            .into_iter()
            .filter_map(|(mark, severity)| Some((row.split_once(mark)?, severity)))
            .min_by_key(|((place, _), _)| place.len());
        if let Some(((place, text), severity)) = split {
            let (name, line) = place.split_once(':').unwrap_or((place, ""));
            found.push(Diagnostic {
                file: path_of(name).unwrap_or_else(|| main.to_owned()),
                line: line.parse().ok().filter(|&line| line > 0),
                column: None,
                severity,
                text: text.trim_start_matches("'' : ").trim().to_owned(),
            });
        } else if let Some(last) = found.last_mut() {
            last.text = format!("{}\n{row}", last.text);
        }
    }
    found
}

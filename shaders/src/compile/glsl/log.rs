//! shaderc's log as values.

use std::path::{Path, PathBuf};

use crate::compile::{Diagnostic, Severity};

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

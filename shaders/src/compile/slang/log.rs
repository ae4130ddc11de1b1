//! slangc's log as values.
//!
//! It has two forms of message. Older versions write only the first, and version 2026.14 both.
//!
//! ```text
//! water.slang(3): error 30015: undefined identifier 'tide'.
//!
//! error[E30015]: undefined identifier
//!  --> water.slang:3:9
//!   |
//! 3 |     sea += tide;
//!   |            ^^^^ undefined identifier 'tide'.
//! ```

use std::path::{Path, PathBuf};

use crate::compile::{Diagnostic, Severity};

const NO_ENTRY_POINT: &str = "E57004";
const MARK_ONE: &str = "it has no entry point: give each an attribute such as [shader(\"vertex\")]";

#[derive(Default)]
pub(super) struct Log {
    pub(super) diagnostics: Vec<Diagnostic>,
    /// What `-output-includes` lists: all that was read, but for the files of `__include`.
    pub(super) includes: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
enum Kind {
    Diagnostic(Severity),
    /// It adds to the diagnostic before it.
    Note,
}

/// The first row of a message.
struct Heading<'a> {
    place: Option<(&'a str, u32)>,
    kind: Kind,
    code: &'a str,
    text: &'a str,
}

impl Log {
    /// `main` stands in where a message names no file.
    pub(super) fn parse(log: &str, main: &Path) -> Self {
        let mut found = Self::default();
        // Whether the rows of the second form are about the last diagnostic, and not about a note.
        let mut is_open = false;
        for row in log.lines() {
            if let Some(heading) = Heading::parse(row) {
                is_open = matches!(heading.kind, Kind::Diagnostic(_)) && heading.place.is_none();
                found.add(&heading, main);
            } else if let Some(last) = found.diagnostics.last_mut().filter(|_| is_open) {
                if let Some((file, line)) = arrow(row).filter(|_| last.line.is_none()) {
                    last.file = file.into();
                    last.line = Some(line);
                } else if let Some(label) = label(row) {
                    last.text = join(&last.text, label);
                }
            }
        }
        found
    }

    fn add(&mut self, heading: &Heading<'_>, main: &Path) {
        let included = heading.text.strip_prefix("include").map(str::trim_start).and_then(quoted);
        match (heading.kind, included) {
            (Kind::Note, Some(file)) => self.includes.push(file.into()),
            (Kind::Note, None) => {
                if let Some(last) = self.diagnostics.last_mut() {
                    last.text = format!("{}\nnote: {}", last.text, heading.text);
                }
            }
            (Kind::Diagnostic(severity), _) => self.diagnostics.push(Diagnostic {
                file: heading.place.map_or(main, |(file, _)| Path::new(file)).to_owned(),
                line: heading.place.map(|(_, line)| line),
                column: None,
                severity,
                text: if heading.code == NO_ENTRY_POINT { MARK_ONE } else { heading.text }.into(),
            }),
        }
    }
}

impl<'a> Heading<'a> {
    fn parse(row: &'a str) -> Option<Self> {
        let placed = row.match_indices("): ").find_map(|(at, mark)| {
            let (file, line) = row[..at].rsplit_once('(')?;
            let place = Some((file, line.parse().ok()?)).filter(|(_, line)| *line > 0);
            Some(Self { place, ..Self::unplaced(&row[at + mark.len()..])? })
        });
        Self::unplaced(row).or(placed)
    }

    /// `error[E1]: text`, `fatal error 1: text` or `note: text`.
    fn unplaced(row: &'a str) -> Option<Self> {
        let (title, text) = row.split_once(": ")?;
        let kinds = [
            ("error", Kind::Diagnostic(Severity::Error)),
            ("fatal error", Kind::Diagnostic(Severity::Error)),
            ("internal error", Kind::Diagnostic(Severity::Error)),
            ("warning", Kind::Diagnostic(Severity::Warning)),
            ("note", Kind::Note),
        ];
        kinds.into_iter().find_map(|(name, kind)| {
            let code = title.strip_prefix(name)?.trim_matches([' ', '[', ']']);
            let is_code = code.trim_start_matches('E').bytes().all(|byte| byte.is_ascii_digit());
            is_code.then_some(Self { place: None, kind, code, text })
        })
    }
}

/// The file and the line of ` --> file:line:column`.
fn arrow(row: &str) -> Option<(&str, u32)> {
    let (place, _column) = row.trim_start().strip_prefix("--> ")?.rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// The text of `  |    ^^^ text`.
fn label(row: &str) -> Option<&str> {
    let marked = row.trim_start().strip_prefix('|')?.trim_start().strip_prefix('^')?;
    Some(marked.trim_start_matches('^').trim()).filter(|label| !label.is_empty())
}

/// A label often repeats the heading, and says more.
fn join(heading: &str, label: &str) -> String {
    if label.contains(heading) { label.to_owned() } else { format!("{heading}: {label}") }
}

fn quoted(text: &str) -> Option<&str> {
    text.strip_prefix('\'')?.rsplit_once('\'').map(|(inside, _)| inside)
}

/// The file that asks for one which is missing, and the name that it asks for.
pub(super) fn missing_file(diagnostic: &Diagnostic) -> Option<(&Path, &str)> {
    let marks = ["cannot open file ", "failed to find include file "];
    let wanted = marks.into_iter().find_map(|mark| quoted(diagnostic.text.rsplit_once(mark)?.1))?;
    Some((&diagnostic.file, wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(log: &str) -> Vec<String> {
        let log = Log::parse(log, Path::new("main.slang"));
        log.diagnostics.iter().map(Diagnostic::to_string).collect()
    }

    #[test]
    fn messages_of_the_first_form_are_read_without_their_source_rows() {
        let log = "(0): note: include 'C:\\a (1)\\b.slang'\r\n\
            C:\\a (1)\\b.slang(12): warning 30081: not recommended\r\n\
            error_count = f(1): 2;\r\n      ^\r\n\
            b.slang(3): error 39999: no overload\r\n\
            core(9): note 39999: candidate: func f(int)\r\n\
            (0): fatal error 39999: compilation ceased\r\n";
        let expected = [
            "C:\\a (1)\\b.slang:12: warning: not recommended",
            "b.slang:3: error: no overload\nnote: candidate: func f(int)",
            "main.slang: error: compilation ceased",
        ];
        assert_eq!(shown(log), expected);
        assert_eq!(Log::parse(log, Path::new("")).includes, [Path::new("C:\\a (1)\\b.slang")]);
    }

    #[test]
    fn a_note_of_the_second_form_leaves_the_place_of_its_error() {
        let log = "error[E39999]: no overload\n --> a:b.slang:2:34\n  |\n2 | f(r);\n  | ^ for 'f'\n\
            --'\nnote[E40011]: candidate\n --> c.slang:1:34\n  |\n1 | void f()\n  |  ^ here\n--'\n";
        assert_eq!(shown(log), ["a:b.slang:2: error: no overload: for 'f'\nnote: candidate"]);
    }
}

//! Messages about characters that GLSL does not have.
//!
//! glslang reads bytes. Of a letter such as `ü` it quotes one byte, which is not text, and then it
//! reports what follows from skipping it. So the letter is looked up in the source.

use std::path::{Path, PathBuf};

use crate::compile::{Diagnostic, Severity};

/// How shaderc ends a log at its first byte that is not UTF-8.
const CUT: &str = "(followed by invalid UTF-8 characters)";

/// Puts one message about the character in place of the errors that it caused.
pub(super) fn explain(diagnostics: &mut Vec<Diagnostic>, sources: &[(PathBuf, String)]) {
    let strays = Vec::from_iter(sources.iter().flat_map(|(path, text)| strays(path, text)));
    for message in diagnostics.iter_mut().filter(|message| message.severity == Severity::Error) {
        let on_line = strays.iter().find(|it| it.file == message.file && it.line == message.line);
        // It may have come in through a macro.
        let elsewhere = strays.first().filter(|_| message.text.contains(CUT));
        if let Some(stray) = on_line.or(elsewhere) {
            message.clone_from(stray);
        }
    }
    diagnostics.dedup_by(|a, b| a == b && a.column.is_some());
}

/// An error for each character past ASCII that is not in a comment, a string or an `#error`.
fn strays(path: &Path, text: &str) -> Vec<Diagnostic> {
    let skipped = [("//", "\n"), ("/*", "*/"), ("\"", "\""), ("#error", "\n")];
    let mut found = Vec::new();
    let mut line = 1;
    let mut column = 1;
    let mut skip_to = 0;
    for (at, letter) in text.char_indices() {
        let rest = &text[at..];
        if at >= skip_to {
            if let Some((open, close)) = skipped.iter().find(|(open, _)| rest.starts_with(open)) {
                let inside = rest[open.len()..].find(close);
                skip_to = inside.map_or(text.len(), |end| at + open.len() + end + close.len());
            } else if !letter.is_ascii() {
                let what = match letter {
                    char::REPLACEMENT_CHARACTER => "a byte that is not UTF-8".into(),
                    _ => format!("{letter:?} (U+{:04X})", u32::from(letter)),
                };
                let text = format!("{what} in column {column}: outside comments, GLSL is ASCII");
                let error = Diagnostic::error(path, text);
                found.push(Diagnostic { line: Some(line), column: Some(column), ..error });
            }
        }
        column += 1;
        if letter == '\n' {
            line += 1;
            column = 1;
        }
    }
    found
}

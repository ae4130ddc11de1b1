//! Splits GLSL into tokens, and colours them.

use std::{ops::Range, path::Path};

use egui::{FontId, TextFormat, text::LayoutJob};
use kelson_gfx::shaders::compile::Stage;

use super::words::WORDS;
use crate::theme::Palette;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Name,
    Keyword,
    Type,
    Builtin,
    Number,
    Directive,
    Quote,
    Comment,
    Other,
}

pub(super) fn is_glsl(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let others = ["glsl", "rgen", "rchit", "rahit", "rmiss", "rint", "vs", "fs"];
    Stage::from_path(path).is_some() || others.iter().any(|e| extension.eq_ignore_ascii_case(e))
}

pub(super) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Ranges of bytes that cover all of the text.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = (Range<usize>, Class)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &text[at..];
        let first = rest.chars().next()?;
        let second = rest.chars().nth(1).unwrap_or(' ');
        let run = |from: usize, more: fn(char) -> bool| {
            rest[from..].find(|letter| !more(letter)).map_or(rest.len(), |end| from + end)
        };
        let (length, class) = match (first, second) {
            ('/', '/') => (run(2, |letter| letter != '\n'), Class::Comment),
            ('/', '*') => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), Class::Comment),
            ('"', _) => {
                let end = run(1, |letter| !matches!(letter, '"' | '\n'));
                (end + usize::from(rest[end..].starts_with('"')), Class::Quote)
            }
            ('#', _) => (run(1, is_word), Class::Directive),
            ('0'..='9', _) | ('.', '0'..='9') => {
                (run(1, |letter| is_word(letter) || letter == '.'), Class::Number)
            }
            _ if is_word(first) => {
                let end = run(0, is_word);
                (end, WORDS.get(&rest[..end]).copied().unwrap_or(Class::Name))
            }
            _ => (run(first.len_utf8(), char::is_whitespace), Class::Other),
        };
        at += length;
        Some((at - length..at, class))
    })
}

pub(super) fn highlight(text: &str, font: &FontId, colors: &Palette) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (range, class) in tokens(text) {
        let color = match class {
            Class::Name if text[range.end..].starts_with('(') => colors.yellow,
            Class::Name | Class::Other => colors.text,
            Class::Keyword => colors.violet,
            Class::Type => colors.cyan,
            Class::Builtin => colors.blue,
            Class::Number => colors.orange,
            Class::Directive => colors.red,
            Class::Quote => colors.green,
            Class::Comment => colors.weak,
        };
        job.append(&text[range], 0.0, TextFormat::simple(font.clone(), color));
    }
    job
}

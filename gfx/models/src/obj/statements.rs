//! The lines and numbers of OBJ and MTL files.

use std::borrow::Cow;

/// A line that is no comment, joined with those that continue it.
pub(super) struct Statement<'a> {
    /// Of its first line, from 1.
    pub(super) line: usize,
    pub(super) text: Cow<'a, str>,
}

pub(super) fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    // Old Macs end a line with CR alone.
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    // Joined files have a byte order mark at the start of each part.
    let mut lines = lines.map(|line| line.trim_start_matches('\u{feff}').trim()).zip(1..);
    std::iter::from_fn(move || {
        let (first, line) = lines.find(|(it, _)| !it.is_empty() && !it.starts_with('#'))?;
        let mut text = Cow::Borrowed(first);
        while continues(&text) {
            let joined = text.to_mut();
            joined.pop();
            joined.extend([" ", lines.next().unwrap_or_default().0]);
        }
        Some(Statement { line, text })
    })
}

/// After a letter or a colon, a backslash ends the path of a folder.
fn continues(line: &str) -> bool {
    let before = line.strip_suffix('\\');
    before.is_some_and(|it| !it.ends_with(|last: char| last.is_alphabetic() || last == ':'))
}

impl Statement<'_> {
    /// The keyword in lower case, and all that follows it.
    pub(super) fn split(&self) -> (Cow<'_, str>, &str) {
        let (keyword, rest) = self.text.split_once(char::is_whitespace).unwrap_or((&self.text, ""));
        let keyword = match keyword.bytes().any(|it| it.is_ascii_uppercase()) {
            true => keyword.to_ascii_lowercase().into(),
            false => keyword.into(),
        };
        (keyword, rest.trim())
    }
}

/// The words before any comment. Names are not split with this, since they may hold a `#`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().take_while(|word| !word.starts_with('#'))
}

/// What is not finite may be spelled as by Microsoft's C library, or by others: `-1.#IND00`,
/// `1.#QNAN`, `1.#INF`, `-nan(ind)`, `NaNQ`.
pub(super) fn number(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| {
        let word = word.trim_start_matches(['+', '-']).to_ascii_lowercase();
        (word.starts_with("1.#") || word.starts_with("nan")).then_some(f64::NAN)
    })
}

//! All printing.
//!
//! File names and the names inside files are not ours, and a terminal obeys the control characters
//! in them, so those are spelled out here. A closed pipe, on which `println!` panics, drops the
//! line; a command with much left to do asks [`is_closed`], and stops.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Prints text on standard output, and ends its last line.
///
/// # Errors
/// If writing fails for another reason than a closed pipe, such as a full disk.
pub(crate) fn line(text: impl Display) -> Result<()> {
    text.to_string().split('\n').try_for_each(|line| print(&printable(line)))
}

/// Prints one row of `--json` output.
///
/// # Errors
/// As for [`line()`], and if the row cannot be written as JSON.
pub(crate) fn json(row: &impl serde::Serialize) -> Result<()> {
    // JSON itself escapes only the first 32 control characters.
    print(&escape(&serde_json::to_string(row)?, |c| format!("\\u{:04x}", u32::from(c))))
}

fn print(line: &str) -> Result<()> {
    match writeln!(io::stdout().lock(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => CLOSED.store(true, Relaxed),
        result => result.context("cannot write to standard output")?,
    }
    Ok(())
}

/// Prints one line on standard error. A line break in the text is spelled out.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report a failure of standard error.
    _ = writeln!(io::stderr().lock(), "{}", printable(&text.to_string()));
}

/// Whether the reader of standard output has gone, as in `kelson thumbs --json | head -1`.
pub(crate) fn is_closed() -> bool {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        // This tells even when there is nothing to print.
        let stdout = io::stdout();
        let mut polled = [PollFd::new(&stdout, PollFlags::empty())];
        if poll(&mut polled, Some(&Timespec::default())).is_ok()
            && polled[0].revents().contains(PollFlags::ERR)
        {
            return true;
        }
    }
    CLOSED.load(Relaxed)
}

/// The path as text, with `\xFF` for each byte that is not UTF-8.
pub(crate) fn spell(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
    text
}

/// The bytes of a path that JSON cannot hold as text.
pub(crate) fn raw_bytes(path: &Path) -> Option<&[u8]> {
    path.to_str().is_none().then_some(path.as_os_str().as_encoded_bytes())
}

/// As in "1 file" and "2 files".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The text with its control characters as `\n` or `\u{1b}`.
pub(crate) fn printable(text: &str) -> String {
    escape(text, |c| c.escape_default().to_string())
}

fn escape(text: &str, spelling: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        // These separate lines, or reorder the text that follows them.
        let is_layout = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || is_layout {
            escaped.push_str(&spelling(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

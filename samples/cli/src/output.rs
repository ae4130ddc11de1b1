//! Printing that survives a closed pipe, on which `println!` panics.
//!
//! When the reader has gone, as in `kelson thumbs --json | head -1`, lines are dropped and the
//! command goes on, since it may still have files to write.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};

/// Prints one line on standard output.
///
/// # Errors
/// If writing fails for another reason than a closed pipe, such as a full disk.
pub fn line(text: impl Display) -> Result<()> {
    write_line(io::stdout().lock(), text).context("cannot write to standard output")
}

/// Prints one row of `--json` output.
///
/// # Errors
/// As for [`line()`], and if the row cannot be written as JSON.
pub fn json(row: &impl serde::Serialize) -> Result<()> {
    line(serde_json::to_string(row)?)
}

/// Prints one line on standard error.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure of standard error.
    let _ = write_line(io::stderr().lock(), text);
}

fn write_line(mut to: impl Write, text: impl Display) -> io::Result<()> {
    match writeln!(to, "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_pipe_is_no_error_but_a_full_target_is() {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        assert!(write_line(writer, "row").is_ok());
        assert!(write_line(&mut [0; 2][..], "row").is_err());
    }
}

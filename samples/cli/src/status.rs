//! The exit status: 0 on success, 1 if an input failed, 2 for wrong usage or no usable device.

use std::fmt;
use std::process::ExitCode;

use crate::output;

pub(crate) const HELP: &str = "Exit status: 0 on success, 1 if an input failed (the rest are \
    still done), 2 for wrong usage or no usable device.";

/// How a command that ran to its end went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// Status 0.
    Success,
    /// Status 1. The command has already said which inputs failed.
    InputFailed,
}

/// Wrong usage or no usable device: an error that gives status 2. Any other error gives 1.
///
/// Raise it as `bail!(CannotRun::new("..."))`, or mark a result with [`OrCannotRun`]. The message
/// may have several lines, so a name in it must be made [`printable`](output::printable).
#[derive(Debug)]
pub(crate) struct CannotRun(String);

impl CannotRun {
    /// An error with this message.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for CannotRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for CannotRun {}

/// Marks a result's error as wrong usage or no usable device.
pub(crate) trait OrCannotRun<T> {
    /// Keeps the message and its causes, and makes the exit status 2.
    ///
    /// # Errors
    /// If `self` is an error.
    fn or_cannot_run(self) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrCannotRun<T> for Result<T, E> {
    fn or_cannot_run(self) -> anyhow::Result<T> {
        self.map_err(|error| CannotRun(format!("{:#}", error.into())).into())
    }
}

/// Prints the error, if there is one, and gives the exit status.
pub(crate) fn report(result: anyhow::Result<Outcome>) -> ExitCode {
    match &result {
        Err(error) if error.is::<CannotRun>() => {
            format!("error: {error:#}").lines().for_each(output::note);
        }
        Err(error) => output::note(format_args!("error: {error:#}")),
        Ok(_) => {}
    }
    ExitCode::from(code(&result))
}

fn code(result: &anyhow::Result<Outcome>) -> u8 {
    match result {
        Ok(Outcome::Success) => 0,
        Err(error) if error.is::<CannotRun>() => 2,
        Ok(Outcome::InputFailed) | Err(_) => 1,
    }
}

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};

    use super::*;

    #[test]
    fn each_ending_has_its_status() {
        assert_eq!(code(&Ok(Outcome::Success)), 0);
        assert_eq!(code(&Ok(Outcome::InputFailed)), 1);
        assert_eq!(code(&Err(anyhow!("bad file"))), 1);
        let no_device = Err(anyhow!("no device")).or_cannot_run().context("starting");
        assert_eq!(code(&no_device), 2);
    }
}

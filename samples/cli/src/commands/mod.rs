//! One module for each command. Each has an `Args` struct and `fn run(Args) -> Result<Outcome>`.

use anyhow::Result;

use crate::status::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> Result<Outcome> {
        match self {}
    }
}

//! One module for each command. Each has an `Args` struct and `fn run(Args) -> Result<Outcome>`.

mod cholesky;
mod lines;

use anyhow::Result;

use crate::status::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Factorise a matrix as a graph of tasks, and print what its trace says
    Cholesky(cholesky::Args),
    /// Show a gallery of every debug shape and style
    Lines(lines::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Outcome> {
        match self {
            Self::Cholesky(args) => cholesky::run(args),
            Self::Lines(args) => lines::run(args),
        }
    }
}

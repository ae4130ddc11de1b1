//! The kelson command: Kelson's samples, and the parts that other sample programs share with it.

mod commands;
pub mod logger;
pub mod output;
pub mod status;
mod view;

use std::process::ExitCode;

use clap::Parser;

/// Samples of the Kelson renderer core. Every command works without a display.
#[derive(Parser)]
#[command(name = "kelson", version, after_help = status::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command named on the command line.
pub fn main() -> ExitCode {
    logger::install();
    status::report(Cli::try_parse().map_or_else(|error| error.exit(), |cli| cli.command.run()))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn arguments_do_not_conflict() {
        super::Cli::command().debug_assert();
    }
}

//! The kelson command: Kelson's samples.

mod commands;
mod identity;
mod inputs;
mod logger;
mod model_args;
mod output;
#[cfg(feature = "samples")]
mod record;
mod status;
#[cfg(feature = "samples")]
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
    match Cli::try_parse() {
        Ok(cli) => status::report(cli.command.run()),
        // The message quotes an argument, which may be a file's name that a shell has put there.
        Err(error) => {
            let spelled =
                std::env::args_os().map(|it| output::printable(&output::spell(it.as_ref())));
            Cli::try_parse_from(spelled).err().unwrap_or(error).exit()
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn arguments_do_not_conflict() {
        super::Cli::command().debug_assert();
    }
}

//! `cargo xtask bench`: runs suites of the benchmark workspace.

use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::cargo::Cargo;
use crate::setup::{Need, Setup};
use crate::{build, process};

/// Each is a cargo feature of the benchmarks, so that only its own peers are built.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Suite {
    Rhi,
    Runtime,
    Thumbs,
    Textures,
    Debug,
}

impl Suite {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rhi => "rhi",
            Self::Runtime => "runtime",
            Self::Thumbs => "thumbs",
            Self::Textures => "textures",
            Self::Debug => "debug",
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite to run [default: all of them]
    suite: Option<Suite>,
    /// Print one JSON object a row
    #[arg(long)]
    json: bool,
    /// Further arguments for the suite
    #[arg(last = true)]
    rest: Vec<String>,
}

pub(crate) fn run(args: &Args, setup: &Setup) -> Result<()> {
    let suites = args.suite.as_ref().map_or(Suite::value_variants(), std::slice::from_ref);
    if suites != [Suite::Runtime] {
        let tools = if suites.contains(&Suite::Thumbs) { Need::BUILD } else { &[Need::Cxx] };
        setup.ensure(&[tools, &build::needs_to_run(setup)].concat())?;
    }
    for &suite in suites {
        let mut run = cargo("run", &[suite]);
        run.args(["--", suite.name()]).args(args.json.then_some("--json"));
        process::run(run.args(&args.rest))?;
    }
    Ok(())
}

/// A cargo command on the benchmark workspace.
pub(crate) fn cargo(subcommand: &str, suites: &[Suite]) -> Command {
    let features: Vec<_> = suites.iter().map(|suite| suite.name()).collect();
    let mut command = Cargo::default().command(subcommand);
    command.args(["--release", "--manifest-path", "tests/bench/Cargo.toml"]);
    command.args(["--features", &features.join(",")]);
    command
}

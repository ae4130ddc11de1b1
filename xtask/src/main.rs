//! Set-up, demo, tests and benchmarks. Each task first installs what it needs.
//!
//! The tasks' own messages go to standard error, so that standard output is the programs' alone.

mod bench;
mod build;
mod bundle;
mod cargo;
mod chart;
mod demo;
mod pictures;
mod process;
mod setup;
mod soak;
mod strict;
mod test;
mod weston;
mod windows;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::cargo::Cargo;
use crate::setup::{Host, Need, Setup};

/// Kelson's tasks. Each finds what is missing, says what it is about to install, and installs it.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Cli {
    #[command(subcommand)]
    task: Task,
    /// Install nothing; if something is missing, print the command that would
    #[arg(long, global = true)]
    no_install: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Turn a folder of pictures into a contact sheet on the GPU
    Demo(demo::Args),
    /// Run the tests on lavapipe, with every feature on
    Test(test::Args),
    /// Load, drop and rewrite textures from 16 threads while frames render and allocations fail
    Soak(soak::Args),
    /// Run any Vulkan program under the strict layer on each topology, and fail on a finding
    Strict(strict::Args),
    /// Type-check and lint the libraries and programs for Windows, on Linux
    Windows,
    /// Build the sample programs into target/release
    Build,
    /// Measure Kelson against its peers
    Bench(bench::Args),
    /// Turn rows of `bench --json` on standard input into an SVG chart on standard output
    Chart,
    /// Compile the shaders whose committed SPIR-V is stale
    Shaders {
        /// Compile every shader
        #[arg(long)]
        all: bool,
    },
    /// Pack the GPU tests and benchmarks for a Linux machine without Rust
    Bundle(bundle::Args),
    /// Run cargo with the native libraries that `--all-features` needs
    Cargo {
        /// A cargo command, such as `clippy`
        command: String,
        /// Its arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    match run(cli.task, &Setup::new(Host::current(), !cli.no_install)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(if error.is::<setup::Missing>() { 2 } else { 1 })
        }
    }
}

fn run(task: Task, setup: &Setup) -> Result<()> {
    match task {
        Task::Demo(args) => demo::run(args, setup),
        Task::Test(args) => test::run(&args, setup),
        Task::Soak(args) => soak::run(&args, setup),
        Task::Strict(args) => strict::run(&args, setup),
        Task::Windows => windows::run(setup),
        Task::Build => build::run(setup),
        Task::Bench(args) => bench::run(&args, setup),
        Task::Chart => chart::run(),
        Task::Bundle(args) => bundle::run(&args, setup),
        Task::Shaders { all } => {
            setup.ensure(&[Need::Cxx])?;
            let mut renew = Cargo::with(setup.shaderc()?).command("run");
            renew.args(["--quiet", "-p", "kelson-renew-shaders", "--features", "compile"]);
            process::run(renew.arg("--").args(all.then_some("--all")))
        }
        Task::Cargo { command, arguments } => {
            setup.ensure(Need::BUILD)?;
            process::run(Cargo::with(setup.shaderc()?).command(&command).args(arguments))
        }
    }
}

//! `kelson-bench SUITE [--json]`, which `cargo xtask bench` builds and runs.

use std::process::ExitCode;

use clap::Parser;
use kelson_bench::SUITES;
use kelson_bench::harness::{Bench, Options};

/// Measures Kelson against its peers. Each row gives the medians of interleaved runs.
#[derive(Parser)]
struct Cli {
    /// rhi, runtime, thumbs, textures or debug
    suite: String,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    #[cfg(feature = "rhi")]
    if let Some(status) = kelson_bench::rhi::as_child() {
        return status;
    }
    #[cfg(feature = "textures")]
    if let Some(status) = kelson_bench::textures::as_child() {
        return status;
    }
    #[cfg(feature = "thumbs")]
    if let Some(status) = kelson_bench::thumbs::as_child() {
        return status;
    }
    let Cli { suite, options } = Cli::parse();
    let Some((_, run)) = SUITES.iter().find(|(name, _)| *name == suite) else {
        let built: Vec<_> = SUITES.iter().map(|(name, _)| name).collect();
        eprintln!("error: no suite `{suite}` among {built:?}; each needs its cargo feature");
        return ExitCode::from(2);
    };
    let mut bench = Bench::new(options);
    match run(&mut bench).and_then(|()| bench.finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

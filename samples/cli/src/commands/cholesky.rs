//! `kelson cholesky`: runs a task graph, checks its result and prints what the trace says.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use kelson_cholesky::{Matrix, factorise};
use kelson_gfx::runtime::{Scheduler, write_atomically};

use crate::output;
use crate::status::{CannotRun, OrCannotRun, Outcome};

/// Rounding alone gives about 1e-15.
const LARGEST_RESIDUAL: f64 = 1e-12;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Blocks along each side of the matrix, up to 200
    #[arg(long, default_value_t = 18, value_parser = up_to(200))]
    blocks: usize,
    /// Rows and columns in each block, up to 1024
    #[arg(long, default_value_t = 128, value_parser = up_to(1024))]
    block_size: usize,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = up_to(4096))]
    threads: Option<usize>,
    /// Write a Chrome trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    (1..=most).into()
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let Args { blocks, block_size, .. } = args;
    let order = blocks * block_size;
    let too_large = || CannotRun::new(format!("a {order}x{order} matrix does not fit in memory"));
    let matrix = Matrix::new(blocks, block_size).ok_or_else(too_large)?;
    let builder = args.threads.into_iter().fold(Scheduler::builder(), |b, count| b.workers(count));
    let scheduler = builder.build().or_cannot_run()?;

    let recorder = scheduler.record();
    let factor = factorise(&scheduler, matrix)?;
    let trace = recorder.finish();

    let summary = trace.summary();
    let residual = factor.residual();
    if args.json {
        output::json(&serde_json::json!({
            "order": order,
            "tasks": summary.tasks,
            "edges": summary.edges,
            "workers": summary.workers,
            "elapsed_ns": summary.elapsed.as_nanos(),
            "work_ns": summary.work.as_nanos(),
            "critical_path_ns": summary.critical_path.as_nanos(),
            "speedup_ceiling": summary.speedup_ceiling,
            "parallelism": summary.parallelism,
            "occupancy": summary.occupancy,
            "residual": residual,
        }))?;
    } else {
        output::line(format_args!(
            "matrix            {order}x{order} in {blocks}x{blocks} blocks"
        ))?;
        output::line(format_args!("{summary}\nresidual          {residual:.1e}"))?;
    }
    if let Some(path) = args.trace {
        write_atomically(path, |file| trace.write_chrome(file))?;
    }
    ensure!(residual <= LARGEST_RESIDUAL, "the factor is wrong: its residual is {residual:e}");
    Ok(Outcome::Success)
}

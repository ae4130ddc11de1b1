//! The scheduler and the cache against rayon, tokio, quick_cache, moka and OpenMP.

mod cache;
mod cholesky;
mod tasks;

use anyhow::Result;
use kelson_runtime::Scheduler;

use crate::harness::Bench;

/// Measures every row, with one thread for each core on both sides.
pub fn run(bench: &mut Bench) -> Result<()> {
    let scheduler = Scheduler::builder().build()?;
    tasks::run(bench, &scheduler)?;
    cache::run(bench, &scheduler)?;
    cholesky::run(bench, &scheduler)
}

//! A graph of 1,140 tasks against OpenMP's `task depend`. Building the graph is timed.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kelson_cholesky::{Matrix, factorise};
use kelson_runtime::Scheduler;

use crate::harness::Bench;

const BLOCKS: usize = 18;
/// Longer than either side's idle threads spin, so that they are not in the other's way.
const SETTLE: Duration = Duration::from_millis(40);

type Update = extern "C" fn(matrix: *const c_void, row: c_int, column: c_int, k: c_int);

unsafe extern "C" {
    fn cholesky_openmp(matrix: *const c_void, blocks: c_int, threads: c_int, update: Update);
}

extern "C" fn update(matrix: *const c_void, row: c_int, column: c_int, k: c_int) {
    // SAFETY: it is the matrix that was given to `cholesky_openmp`, which has not returned.
    let matrix = unsafe { &*matrix.cast::<Matrix>() };
    // SAFETY: the `depend` clauses keep the accesses to each block apart.
    unsafe { matrix.update(row as usize, column as usize, k as usize) }
}

pub(super) fn run(bench: &mut Bench, scheduler: &Scheduler) -> Result<()> {
    let threads = scheduler.workers() as c_int;
    for (size, repeats, target) in [(16, 15, 0.5), (64, 5, 1.0), (128, 3, 1.02)] {
        let ours = |matrix| Ok(factorise(scheduler, matrix)?);
        let openmp = |matrix: Box<Matrix>| {
            // SAFETY: the matrix has this many blocks, and outlives the call.
            unsafe {
                cholesky_openmp((&raw const *matrix).cast(), BLOCKS as c_int, threads, update)
            };
            Ok(matrix)
        };
        let name = format!("cholesky_{size}");
        let case = bench.case(&name, "openmp").at_most(target);
        let matrix = Cell::new(Matrix::new(BLOCKS, size));
        case.run(|| measure(&matrix, repeats, ours), || measure(&matrix, repeats, openmp))?;
    }
    Ok(())
}

/// The median of `repeats` factorisations, after one that warms the threads up.
fn measure(
    shared: &Cell<Option<Box<Matrix>>>,
    repeats: usize,
    factorise: impl Fn(Box<Matrix>) -> Result<Box<Matrix>>,
) -> Result<Duration> {
    std::thread::sleep(SETTLE);
    let mut matrix = shared.take().context("out of memory")?;
    let mut times = Vec::new();
    for _ in 0..=repeats {
        matrix.reset();
        let start = Instant::now();
        matrix = factorise(matrix)?;
        times.push(start.elapsed());
    }
    let residual = matrix.residual();
    ensure!(residual < 1e-12, "the factor is wrong: its residual is {residual:e}");
    shared.set(Some(matrix));
    times.remove(0);
    times.sort();
    Ok(times[repeats / 2])
}

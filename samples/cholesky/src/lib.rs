//! A blocked Cholesky factorisation, `A = L·Lᵀ`, as a graph of tasks.
//!
//! Step `k` factorises the diagonal block `(k, k)`, solves the blocks below it, and subtracts their
//! products from every block to the right. Each of those is one task, which follows the last
//! writers of the blocks that it touches.

mod kernels;
mod matrix;

use kelson_runtime::{Error, Handle, Scheduler};

pub use crate::matrix::Matrix;

/// Replaces `matrix` with its factor `L`.
///
/// # Errors
/// If the scheduler shuts down first.
pub fn factorise(scheduler: &Scheduler, matrix: Box<Matrix>) -> Result<Box<Matrix>, Error> {
    // Tasks share it without counting references. After a failure some may still be running, so
    // only success takes it back.
    let owned = Box::into_raw(matrix);
    // SAFETY: it came from a `Box`, and is freed only once every task has finished.
    let last = spawn_graph(scheduler, unsafe { &*owned });
    last.as_ref().map(Handle::wait).transpose()?;
    // SAFETY: the last task depends on all the others, so nothing uses the matrix any more.
    Ok(unsafe { Box::from_raw(owned) })
}

/// Spawns every task, and gives the last.
fn spawn_graph(scheduler: &Scheduler, matrix: &'static Matrix) -> Option<Handle<()>> {
    let blocks = matrix.blocks();
    let mut last_writers: Vec<Option<Handle<()>>> = vec![None; blocks * blocks];
    for k in 0..blocks {
        for column in k..blocks {
            for row in column..blocks {
                let (name, reads): (_, &[usize]) = match (row == column, column == k) {
                    (true, true) => ("potrf", &[]),
                    (false, true) => ("trsm", &[k]),
                    (true, false) => ("syrk", &[row]),
                    (false, false) => ("gemm", &[row, column]),
                };
                let written = row * blocks + column;
                let touched = reads.iter().map(|row| row * blocks + k).chain([written]);
                let writers = touched.filter_map(|block| last_writers[block].as_ref());
                let task = scheduler.task().name(name).after_all(writers);
                // SAFETY: it follows the last writer of each block that it touches, and no block
                // is written again once another task has read it.
                let work = move || unsafe { matrix.update(row, column, k) };
                last_writers[written] = Some(task.spawn(work));
            }
        }
    }
    last_writers.pop().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_graph_has_its_known_size() {
        let scheduler = Scheduler::builder().workers(3).build().unwrap();
        let recorder = scheduler.record();
        let factor = factorise(&scheduler, Matrix::new(18, 8).unwrap()).unwrap();
        let summary = recorder.finish().summary();
        assert_eq!((summary.tasks, summary.edges), (1140, 2907));
        assert!(factor.residual() < 1e-14);
    }

    #[test]
    fn any_block_size_works_and_the_residual_notices_a_wrong_factor() {
        let scheduler = Scheduler::builder().workers(2).build().unwrap();
        for (blocks, size) in [(1, 1), (1, 20), (5, 1), (3, 13), (4, 32)] {
            let matrix = Matrix::new(blocks, size).unwrap();
            assert!(matrix.residual() > 0.1);
            let residual = factorise(&scheduler, matrix).unwrap().residual();
            assert!(residual < 1e-14, "{blocks} blocks of {size}: {residual}");
        }
    }

    #[test]
    fn a_matrix_too_large_for_memory_is_refused() {
        assert!(Matrix::new(usize::MAX / 2, 128).is_none());
        assert!(Matrix::new(1 << 20, 1 << 10).is_none());
    }
}

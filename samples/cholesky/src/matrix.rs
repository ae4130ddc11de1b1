//! The test matrix, stored as the blocks of its lower triangle.

use std::cell::UnsafeCell;
use std::slice;

use crate::kernels::{self, Kernel, LANES, Strip};

/// A symmetric positive definite matrix, or its factor.
pub struct Matrix {
    blocks: usize,
    block_size: usize,
    /// The block size, padded with the identity to whole strips.
    side: usize,
    strips: Vec<UnsafeCell<Strip>>,
}

// SAFETY: only `update` writes through a shared reference, and its callers keep the accesses apart.
unsafe impl Sync for Matrix {}

impl Matrix {
    /// A matrix of `blocks` by `blocks` square blocks. `None` if it does not fit in memory.
    pub fn new(blocks: usize, block_size: usize) -> Option<Box<Self>> {
        let side = block_size.checked_next_multiple_of(LANES)?;
        let stored = blocks.checked_mul(blocks.checked_add(1)?)? / 2;
        let length = stored.checked_mul(side)?.checked_mul(side / LANES)?;
        let mut strips = Vec::new();
        strips.try_reserve_exact(length).ok()?;
        strips.resize_with(length, UnsafeCell::default);
        let mut matrix = Box::new(Self { blocks, block_size, side, strips });
        matrix.reset();
        Some(matrix)
    }

    /// The number of blocks along a side.
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    /// Makes it the test matrix again.
    pub fn reset(&mut self) {
        let size = self.block_size;
        let side = self.side;
        let order = self.blocks * self.block_size;
        let places = (0..self.blocks).flat_map(|row| (0..=row).map(move |column| (row, column)));
        let mut strips = self.strips.iter_mut();
        for (row, column) in places {
            for (first, j) in (0..side).step_by(LANES).flat_map(|i| (0..side).map(move |j| (i, j)))
            {
                let value = |i: usize| match i < size && j < size {
                    true => element(order, row * size + i, column * size + j),
                    false => f64::from(row == column && i == j),
                };
                let strip = strips.next().expect("there is a strip for each place");
                strip.get_mut().0 = std::array::from_fn(|lane| value(first + lane));
            }
        }
    }

    /// Applies step `k` to one block, where `k <= column <= row`.
    ///
    /// # Safety
    /// Meanwhile nothing else may use that block, nor write the blocks `(row, k)` and `(column, k)`.
    #[inline(never)]
    pub unsafe fn update(&self, row: usize, column: usize, k: usize) {
        let block = |row: usize, column: usize| &self.strips[self.block_range(row, column)];
        let read = |row| {
            let cells = block(row, k);
            // SAFETY: nobody writes it, and no arm below reads the block that it writes.
            unsafe { slice::from_raw_parts(cells.as_ptr().cast::<Strip>(), cells.len()) }
        };
        let kernel = match (row == column, column == k) {
            (true, true) => Kernel::Factorise,
            (false, true) => Kernel::Solve(read(k)),
            (true, false) => Kernel::SubtractSquare(read(row)),
            (false, false) => Kernel::SubtractProduct(read(row), read(column)),
        };
        let cells = block(row, column);
        // SAFETY: the caller has this block to itself.
        let target =
            unsafe { slice::from_raw_parts_mut(UnsafeCell::raw_get(cells.as_ptr()), cells.len()) };
        kernels::run(kernel, target, self.side);
    }

    /// Taking this as the factor `L`: `‖A·x − L·Lᵀ·x‖ / ‖A·x‖` for a fixed, irregular `x`.
    pub fn residual(&self) -> f64 {
        let order = self.blocks * self.block_size;
        let x: Vec<f64> = (0..order).map(|i| 1.0 + noise(i, order)).collect();
        let mut half = vec![0.0; order];
        for (i, x) in x.iter().enumerate() {
            half[..=i].iter_mut().enumerate().for_each(|(j, sum)| *sum += self.get(i, j) * x);
        }
        let (mut error, mut norm) = (0.0, 0.0);
        for i in 0..order {
            let expected: f64 = (0..order).map(|j| element(order, i, j) * x[j]).sum();
            let found: f64 = (0..=i).map(|j| self.get(i, j) * half[j]).sum();
            error += (expected - found).powi(2);
            norm += expected.powi(2);
        }
        (error / norm).sqrt()
    }

    fn get(&self, i: usize, j: usize) -> f64 {
        let size = self.block_size;
        let block = &self.strips[self.block_range(i / size, j / size)];
        let strip = &block[i % size / LANES * self.side + j % size];
        // SAFETY: the callers of `update` rule out a write at the same time.
        unsafe { *strip.get() }.0[i % size % LANES]
    }

    fn block_range(&self, row: usize, column: usize) -> std::ops::Range<usize> {
        let length = self.side * self.side / LANES;
        let start = (row * (row + 1) / 2 + column) * length;
        start..start + length
    }
}

/// Symmetric, and positive definite because the diagonal dominates.
fn element(order: usize, i: usize, j: usize) -> f64 {
    noise(i.max(j), i.min(j)) + if i == j { order as f64 + 1.0 } else { 0.0 }
}

/// From -0.5 to 0.5.
fn noise(i: usize, j: usize) -> f64 {
    let mixed = (i as u32).wrapping_mul(0x9e37_79b1) ^ (j as u32).wrapping_mul(0x85eb_ca6b);
    f64::from(mixed.wrapping_mul(0xc2b2_ae35) as i32) / 2f64.powi(32)
}

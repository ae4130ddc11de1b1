//! The arithmetic on one block.
//!
//! A block is a stack of *panels* of eight rows, and a panel is one [`Strip`] for each column. The
//! inner loop therefore reads both operands in order, and the compiler vectorises it.

pub(crate) const LANES: usize = 8;
/// The columns that the inner loop keeps in registers.
const COLUMNS: usize = 4;

/// Eight rows of one column.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Strip(pub(crate) [f64; LANES]);

/// What to do to a block `C`. LAPACK calls these potrf, trsm, syrk and gemm.
pub(crate) enum Kernel<'a> {
    /// `C = L`, where `L·Lᵀ = C`.
    Factorise,
    /// `C = C·L⁻ᵀ`.
    Solve(&'a [Strip]),
    /// `C -= A·Aᵀ`, in the lower triangle.
    SubtractSquare(&'a [Strip]),
    /// `C -= A·Bᵀ`.
    SubtractProduct(&'a [Strip], &'a [Strip]),
}

pub(crate) fn run(kernel: Kernel<'_>, block: &mut [Strip], side: usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn run_avx2(kernel: Kernel<'_>, block: &mut [Strip], side: usize) {
            run_with::<true>(kernel, block, side);
        }
        // SAFETY: the processor has both features.
        return unsafe { run_avx2(kernel, block, side) };
    }
    run_with::<{ cfg!(target_arch = "aarch64") }>(kernel, block, side);
}

#[inline(always)]
fn run_with<const FMA: bool>(kernel: Kernel<'_>, block: &mut [Strip], side: usize) {
    for index in 0..side / LANES {
        let rows = index * side..(index + 1) * side;
        let (above, rest) = block.split_at_mut(rows.start);
        let panel = &mut rest[..side];
        let diagonal = index * LANES;
        match kernel {
            Kernel::Factorise => {
                solve::<FMA>(&mut panel[..diagonal], above, side);
                factorise_corner(&mut panel[..diagonal + LANES]);
            }
            Kernel::Solve(factor) => solve::<FMA>(panel, factor, side),
            Kernel::SubtractSquare(a) => {
                subtract::<FMA>(&mut panel[..diagonal + LANES], &a[rows], a)
            }
            Kernel::SubtractProduct(a, b) => subtract::<FMA>(panel, &a[rows], b),
        }
    }
}

/// `target -= a·bᵀ`, for the rows of the panel `b` from `first` on.
#[inline(always)]
fn subtract_tile<const FMA: bool>(
    target: &mut [Strip; COLUMNS],
    a: &[Strip],
    b: &[Strip],
    first: usize,
) {
    let mut sums = *target;
    let first = first & COLUMNS;
    for (a, b) in a.iter().zip(b) {
        for (column, sum) in sums.iter_mut().enumerate() {
            subtract_scaled::<FMA>(sum, a, b.0[first + column]);
        }
    }
    *target = sums;
}

#[inline(always)]
fn subtract_scaled<const FMA: bool>(sum: &mut Strip, strip: &Strip, factor: f64) {
    for (sum, value) in sum.0.iter_mut().zip(strip.0) {
        *sum = if FMA { (-value).mul_add(factor, *sum) } else { *sum - value * factor };
    }
}

#[inline(always)]
fn subtract<const FMA: bool>(panel: &mut [Strip], a: &[Strip], b: &[Strip]) {
    for (index, tile) in panel.as_chunks_mut().0.iter_mut().enumerate() {
        let first = index * COLUMNS;
        subtract_tile::<FMA>(tile, a, &b[first / LANES * a.len()..], first);
    }
}

#[inline(always)]
fn solve<const FMA: bool>(panel: &mut [Strip], factor: &[Strip], side: usize) {
    for first in (0..panel.len()).step_by(COLUMNS) {
        let factor = &factor[first / LANES * side..];
        let (solved, rest) = panel.split_at_mut(first);
        let tile = rest.first_chunk_mut().expect("a panel is whole tiles");
        subtract_tile::<FMA>(tile, solved, factor, first);
        for column in 0..COLUMNS {
            let element = |j: usize| factor[first + j].0[(first + column) % LANES];
            let mut strip = tile[column];
            for (j, solved) in tile[..column].iter().enumerate() {
                subtract_scaled::<FMA>(&mut strip, solved, element(j));
            }
            let scale = element(column).recip();
            tile[column].0 = strip.0.map(|value| value * scale);
        }
    }
}

/// Factorises the last eight columns of a panel, which lie on the diagonal.
#[inline(always)]
fn factorise_corner(panel: &mut [Strip]) {
    for column in panel.len() - LANES..panel.len() {
        let lane = column % LANES;
        let mut strip = panel[column];
        for solved in &panel[..column] {
            subtract_scaled::<false>(&mut strip, solved, solved.0[lane]);
        }
        let scale = strip.0[lane].sqrt().recip();
        panel[column].0 =
            std::array::from_fn(|row| if row < lane { 0.0 } else { strip.0[row] * scale });
    }
}

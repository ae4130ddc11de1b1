//! How large blocks are.
//!
//! They are as small as the limit on their number allows, which may be 4,096. Once a quarter of that
//! is used, the size doubles with each further eighth.

const DEVICE_BLOCK: u64 = 16 << 20;
/// A byte of mapped memory takes the driver about fifteen times as long, since it pins the pages.
pub(crate) const MAPPED_BLOCK: u64 = 2 << 20;
/// Drivers that state no real limit still pay for each block, some of them at every submit.
const SENSIBLE_COUNT: u32 = 16_384;
const PAGE: u64 = 64 << 10;

pub(super) fn are_few(count: u32, most: u32) -> bool {
    count < most.min(SENSIBLE_COUNT) / 4
}

/// The size of a block that small resources share, when `count` of `most` blocks exist.
pub(super) fn shared(mapped: bool, heap_size: u64, count: u32, most: u32) -> u64 {
    let eighths = count / (most.min(SENSIBLE_COUNT) / 8).max(1);
    let smallest = if mapped { MAPPED_BLOCK } else { DEVICE_BLOCK };
    (smallest << eighths.saturating_sub(1).min(6)).min(heap_size / 8)
}

/// The size of a resource's own block, if it would waste too much of a shared one.
pub(super) fn whole(len: u64, shared: u64) -> Option<u64> {
    (len > shared / 4).then(|| len.next_multiple_of(PAGE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heap_fills_with_the_worst_sizes_before_the_blocks_run_out() {
        const HEAP: u64 = 48 << 30;
        const MOST: u32 = 4096;
        let mut filled = 0;
        let mut count = 0;
        while filled < HEAP {
            let shared = shared(false, HEAP, count, MOST);
            assert_eq!(whole(shared / 4, shared), None);
            filled += whole(shared / 4 + 1, shared).unwrap();
            count += 1;
        }
        assert!(count <= MOST * 3 / 4, "{count} blocks");
        assert_eq!(shared(false, HEAP, MOST / 4 - 1, MOST), DEVICE_BLOCK);
    }
}

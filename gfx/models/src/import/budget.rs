//! The memory that one model may take.
//!
//! Ranges of a file may overlap, be compressed or have no data at all, so a small file can describe
//! any amount. Two rules bound that, and both are checked before the memory is taken. All of it must
//! fit the application's limit, and what is made must be in proportion to the bytes that are stored.

use std::cell::Cell;

use crate::error::Parsed;

/// What any model may make, however small its files are.
const FREE: u64 = 32 << 20;
/// Above the most that sound data takes: a 16-bit index of a strip without normals becomes three
/// vertices of its own.
const MADE_PER_BYTE: u64 = 128;
/// The most that meshopt's format can reach.
const UNPACKED_PER_BYTE: u64 = 1024;
/// Unpacked bytes are vertices and indices already.
const MADE_PER_UNPACKED_BYTE: u64 = 32;

pub(crate) struct Budget {
    limit: u64,
    stored: Cell<u64>,
    unpacked: Cell<u64>,
    made: Cell<u64>,
}

impl Budget {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, stored: Cell::new(0), unpacked: Cell::new(0), made: Cell::new(0) }
    }

    /// Counts a file that is about to be read.
    pub(crate) fn store(&self, bytes: u64) -> Parsed<()> {
        self.add(&self.stored, bytes, u64::MAX)
    }

    /// Counts the output of a decompressor.
    #[cfg(any(feature = "draco", feature = "meshopt"))]
    pub(crate) fn unpack(&self, bytes: u64) -> Parsed<()> {
        self.add(&self.unpacked, bytes, self.most_unpacked())
    }

    /// The most that [`unpack`](Self::unpack) would accept now.
    #[cfg(feature = "draco")]
    pub(crate) fn room_to_unpack(&self) -> u64 {
        (self.most_unpacked() - self.unpacked.get()).min(self.limit - self.total())
    }

    /// Counts `count` values of `size` bytes that are about to be made.
    pub(crate) fn make(&self, count: usize, size: usize) -> Parsed<()> {
        let unpacked = self.unpacked.get().min(self.most_unpacked());
        let most = FREE
            .saturating_add(self.stored.get().saturating_mul(MADE_PER_BYTE))
            .saturating_add(unpacked.saturating_mul(MADE_PER_UNPACKED_BYTE));
        self.add(&self.made, (count as u64).saturating_mul(size as u64), most)
    }

    fn most_unpacked(&self) -> u64 {
        self.stored.get().saturating_mul(UNPACKED_PER_BYTE).saturating_add(FREE)
    }

    fn total(&self) -> u64 {
        self.stored.get() + self.unpacked.get() + self.made.get()
    }

    /// A refusal leaves the budget as it was.
    fn add(&self, counter: &Cell<u64>, bytes: u64, most: u64) -> Parsed<()> {
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        let sum = counter.get().saturating_add(bytes);
        if sum > most {
            return Err(format!(
                "it describes {} MiB or more, which is far more than the file holds: {} bytes",
                mebibytes(sum),
                self.stored.get()
            ));
        }
        if bytes > self.limit - self.total() {
            return Err(format!(
                "it needs {} MiB or more, and the limit for a model is {} MiB; split it, or raise \
                 `ReadOptions::memory_limit`",
                mebibytes(self.total().saturating_add(bytes)),
                self.limit >> 20
            ));
        }
        counter.set(sum);
        Ok(())
    }
}

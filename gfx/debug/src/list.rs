//! Collected records, sorted by bucket.

use parking_lot::Mutex;

use super::record::{BUCKETS, Bucket, MAX_RECORD};

/// Bytes in a page. A thread takes a lock once for this many.
pub(super) const PAGE: usize = 32 << 10;
const _: () = assert!(PAGE.is_multiple_of(MAX_RECORD));

/// Aligned so that no record straddles a cache line.
#[repr(C, align(64))]
pub(super) struct Page(pub(super) [u8; PAGE]);

/// Pages go round through this, so that a steady load allocates nothing.
#[derive(Default)]
pub(super) struct PagePool(Mutex<Vec<Box<Page>>>);

impl PagePool {
    pub(super) fn take(&self) -> Box<Page> {
        let spare = self.0.lock().pop();
        spare.unwrap_or_else(|| Box::new(Page([0; PAGE])))
    }
}

/// A full page, whose records before `start` were collected earlier.
pub(super) struct Block {
    pub(super) page: Box<Page>,
    pub(super) start: usize,
}

/// Full pages are moved here; only the rest is copied.
#[derive(Default)]
struct Records {
    blocks: Vec<Block>,
    rest: Vec<u8>,
}

pub(super) struct List([Records; BUCKETS]);

impl Default for List {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Records::default()))
    }
}

impl List {
    pub(super) fn add_block(&mut self, bucket: Bucket, block: Block) {
        self.0[bucket.index()].blocks.push(block);
    }

    pub(super) fn add(&mut self, bucket: Bucket, records: &[u8]) {
        self.0[bucket.index()].rest.extend_from_slice(records);
    }

    /// Runs of whole records. Those of one thread are in the order of its calls.
    pub(super) fn runs(&self, bucket: Bucket) -> impl Iterator<Item = &[u8]> {
        let Records { blocks, rest } = &self.0[bucket.index()];
        blocks.iter().map(|block| &block.page.0[block.start..]).chain([&rest[..]])
    }

    pub(super) fn clear(&mut self, pool: &PagePool) {
        let mut pool = pool.0.lock();
        for Records { blocks, rest } in &mut self.0 {
            pool.extend(blocks.drain(..).map(|block| block.page));
            rest.clear();
        }
    }
}

//! Collected records, sorted by bucket.

use parking_lot::Mutex;

use super::record::{BUCKETS, Bucket, MAX_RECORD};

/// Bytes in a page. A thread takes a lock once for this many.
pub(super) const PAGE: usize = 32 << 10;
const _: () = assert!(PAGE.is_multiple_of(MAX_RECORD));

/// Aligned so that no record straddles a cache line.
#[repr(C, align(64))]
pub(super) struct Page(pub(super) [u8; PAGE]);

/// Memory that this many frames have not needed is given back, within as many again.
pub(super) const IDLE_FRAMES: u32 = 120;

/// Pages go round through this, so that a steady load allocates nothing.
#[derive(Default)]
pub(super) struct PagePool(Mutex<Spare>);

#[derive(Default)]
struct Spare {
    pages: Vec<Box<Page>>,
    /// The fewest that there have been since the last trim.
    fewest: usize,
}

impl PagePool {
    pub(super) fn take(&self) -> Box<Page> {
        let mut spare = self.0.lock();
        let page = spare.pages.pop();
        spare.fewest = spare.fewest.min(spare.pages.len());
        drop(spare);
        page.unwrap_or_else(|| Box::new(Page([0; PAGE])))
    }

    #[cfg(test)]
    pub(super) fn spare_pages(&self) -> usize {
        self.0.lock().pages.len()
    }

    /// Frees as many pages as have not been needed since the last call.
    pub(super) fn trim(&self) {
        let mut spare = self.0.lock();
        let needed = spare.pages.len() - spare.fewest;
        let unused = spare.pages.split_off(needed);
        spare.fewest = needed;
        drop(spare);
        drop(unused);
    }
}

/// Shrinks a vector that is large and mostly empty.
pub(super) fn trim<T>(vector: &mut Vec<T>) {
    if vector.capacity() > (4 * vector.len()).max(2 * PAGE / size_of::<T>()) {
        vector.shrink_to(2 * vector.len());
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
    pub(super) fn runs(&self, bucket: Bucket) -> impl Iterator<Item = &[u8]> + Clone {
        let Records { blocks, rest } = &self.0[bucket.index()];
        blocks.iter().map(|block| &block.page.0[block.start..]).chain([&rest[..]])
    }

    /// In bytes.
    pub(super) fn size(&self) -> usize {
        Bucket::all().flat_map(|bucket| self.runs(bucket)).map(<[u8]>::len).sum()
    }

    pub(super) fn trim(&mut self) {
        self.0.iter_mut().for_each(|records| trim(&mut records.rest));
    }

    pub(super) fn clear(&mut self, pool: &PagePool) {
        let mut spare = pool.0.lock();
        for Records { blocks, rest } in &mut self.0 {
            spare.pages.extend(blocks.drain(..).map(|block| block.page));
            rest.clear();
        }
    }
}

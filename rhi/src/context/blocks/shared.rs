//! The blocks that small resources share. Pure.
//!
//! Blocks are ordered by their *room*, a length that no free range of theirs exceeds. A request goes
//! to the block with the least room that may do, so the fullest fill up and the emptiest drain. A
//! block that turns out to be too fragmented has its room lowered, and is not asked again in vain.

use std::collections::BTreeSet;

use range_alloc::RangeAllocator;
use rustc_hash::FxHashMap;

use crate::track::Span;

pub(super) struct SharedBlocks<K, B> {
    blocks: FxHashMap<u64, Entry<K, B>>,
    /// Each block's kind, room and id.
    by_room: BTreeSet<(K, u64, u64)>,
}

struct Entry<K, B> {
    kind: K,
    block: B,
    ranges: RangeAllocator<u64>,
    free: u64,
    room: u64,
}

impl<K, B> Default for SharedBlocks<K, B> {
    fn default() -> Self {
        Self { blocks: FxHashMap::default(), by_room: BTreeSet::new() }
    }
}

impl<K: Copy + Ord, B: Copy> SharedBlocks<K, B> {
    /// Adds a block whose first `taken` bytes are in use.
    pub(super) fn add(&mut self, id: u64, kind: K, block: B, size: u64, taken: u64) {
        let mut ranges = RangeAllocator::new(0..size);
        ranges.allocate_range(taken).expect("the block was chosen to fit");
        let free = size - taken;
        self.blocks.insert(id, Entry { kind, block, ranges, free, room: free });
        self.by_room.insert((kind, free, id));
    }

    pub(super) fn take(&mut self, kind: K, len: u64, alignment: u64) -> Option<(B, Span)> {
        loop {
            let candidates = (kind, len, 0)..=(kind, u64::MAX, u64::MAX);
            let (_, room, id) = *self.by_room.range(candidates).next()?;
            let entry = self.blocks.get_mut(&id).expect("both hold every block");
            let span = entry.ranges.allocate_range_aligned(len, alignment).ok();
            if span.is_some() {
                entry.free -= len;
                entry.room = room.min(entry.free);
            } else {
                entry.room = len - 1;
            }
            self.by_room.remove(&(kind, room, id));
            self.by_room.insert((kind, entry.room, id));
            if let Some(span) = span {
                return Some((entry.block, span));
            }
        }
    }

    /// True if that emptied the block, which is then no longer here.
    pub(super) fn give_back(&mut self, id: u64, span: &Span) -> bool {
        let entry = self.blocks.get_mut(&id).expect("a block stays while it is in use");
        self.by_room.remove(&(entry.kind, entry.room, id));
        entry.ranges.free_range(span.clone());
        entry.free += span.end - span.start;
        entry.room = entry.free;
        let is_empty = entry.ranges.is_empty();
        if is_empty {
            self.blocks.remove(&id);
        } else {
            self.by_room.insert((entry.kind, entry.room, id));
        }
        is_empty
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_aligned_apart_and_dense_and_every_block_empties() {
        const SIZE: u64 = 4096;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut blocks = SharedBlocks::<bool, (u64, bool)>::default();
        let mut live: Vec<(u64, Span)> = Vec::new();
        for step in 0..20_000 {
            if live.len() > rng.usize(..1000) {
                let (id, span) = live.swap_remove(rng.usize(..live.len()));
                assert_eq!(blocks.give_back(id, &span), live.iter().all(|it| it.0 != id));
                continue;
            }
            let kind = rng.bool();
            let alignment = 1 << rng.u32(..8);
            let len = rng.u64(1..=SIZE / 4).next_multiple_of(alignment);
            let ((id, its_kind), span) = blocks.take(kind, len, alignment).unwrap_or_else(|| {
                blocks.add(step, kind, (step, kind), SIZE, len);
                ((step, kind), 0..len)
            });
            assert!(its_kind == kind && span.start.is_multiple_of(alignment));
            assert!(span.end - span.start == len && span.end <= SIZE);
            let overlaps = |other: &Span| other.start < span.end && span.start < other.end;
            assert!(!live.iter().any(|(its_id, other)| *its_id == id && overlaps(other)));
            live.push((id, span));
        }
        let used: u64 = live.iter().map(|(_, span)| span.end - span.start).sum();
        assert!(used > blocks.blocks.len() as u64 * SIZE * 3 / 4, "{used} bytes are spread thin");
        live.iter().for_each(|(id, span)| _ = blocks.give_back(*id, span));
        assert!(blocks.blocks.is_empty() && blocks.by_room.is_empty());
    }
}

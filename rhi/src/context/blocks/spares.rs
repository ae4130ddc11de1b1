//! Empty blocks, and the sizes of which some are wanted ahead of need.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::{Block, Kind, LINGER};

/// For each size, in bytes and in blocks. Workers tend to finish their loads together.
const MOST_AHEAD: u64 = 256 << 20;
const MOST_BLOCKS_AHEAD: u64 = 12;
/// A size that grows less often than this has only one block ahead.
const BURST: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Spares {
    /// The newest last.
    list: Vec<Spare>,
    /// The latest last.
    grown: VecDeque<Growth>,
}

/// A size that has lately needed a new block.
struct Growth {
    kind: Kind,
    size: u64,
    time: Instant,
    /// How many spares it should have.
    ahead: usize,
    /// It may have fewer.
    is_wished: bool,
}

pub(super) struct Spare {
    pub block: Block,
    /// No resource has been in it yet.
    pub made_ahead: bool,
    /// False for dedicated memory, which only waits to be freed.
    reusable: bool,
    until: Instant,
}

impl Spare {
    fn suits(&self, kind: Kind, size: u64) -> bool {
        self.reusable
            && self.block.kind == kind
            && (size..=size + size / 8).contains(&self.block.size)
    }
}

impl Spares {
    pub(super) fn add(&mut self, block: Block, reusable: bool, until: Instant) {
        self.list.push(Spare { block, made_ahead: false, reusable, until });
    }

    pub(super) fn add_ahead(&mut self, block: Block, until: Instant) {
        self.list.push(Spare { block, made_ahead: true, reusable: true, until });
        let growth =
            self.grown.iter_mut().find(|it| (it.kind, it.size) == (block.kind, block.size));
        growth.into_iter().for_each(|growth| growth.is_wished = true);
    }

    /// The newest that suits, so that those which a steady load does not need can expire.
    pub(super) fn take(&mut self, kind: Kind, size: u64) -> Option<Spare> {
        let index = self.list.iter().rposition(|spare| spare.suits(kind, size))?;
        Some(self.list.remove(index))
    }

    pub(super) fn take_all(&mut self) -> Vec<Block> {
        self.list.drain(..).map(|spare| spare.block).collect()
    }

    pub(super) fn take_expired(&mut self, now: Instant) -> Option<Block> {
        let index = self.list.iter().position(|spare| spare.until <= now)?;
        Some(self.list.remove(index).block)
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        self.list.iter().map(|spare| spare.until).min()
    }

    /// Without those that only wait to be freed.
    pub(super) fn lingering_bytes(&self, heap: usize, now: Instant) -> u64 {
        let lingers = |spare: &&Spare| spare.block.kind.heap == heap && spare.until > now;
        self.list.iter().filter(lingers).map(|spare| spare.block.size).sum()
    }

    /// A size that keeps needing new blocks will probably need more.
    pub(super) fn note_growth(&mut self, kind: Kind, size: u64, now: Instant) {
        while self.grown.pop_front_if(|growth| now - growth.time > LINGER).is_some() {}
        let earlier = self.grown.iter().position(|it| (it.kind, it.size) == (kind, size));
        let earlier = earlier.and_then(|index| self.grown.remove(index));
        let most = (MOST_AHEAD / size).clamp(1, MOST_BLOCKS_AHEAD) as usize;
        let ahead = match earlier {
            None => 0,
            Some(growth) if now - growth.time < BURST => most.min(growth.ahead + 1),
            Some(_) => 1,
        };
        self.grown.push_back(Growth { kind, size, time: now, ahead, is_wished: ahead > 0 });
    }

    pub(super) fn has_wishes(&self) -> bool {
        self.grown.iter().any(|growth| growth.is_wished)
    }

    pub(super) fn wishes_mapped(&self) -> bool {
        self.grown.iter().any(|growth| growth.is_wished && growth.kind.mapped)
    }

    /// A size that has too few spares. It is not given again until it is [met](Self::add_ahead).
    pub(super) fn take_wish(&mut self, mapped: bool) -> Option<(Kind, u64)> {
        let ready = |it: &Growth| self.list.iter().filter(|s| s.suits(it.kind, it.size)).count();
        let wished = self.grown.iter_mut().filter(|it| it.is_wished && (mapped || !it.kind.mapped));
        let growth = wished.min_by_key(|growth| ready(growth))?;
        growth.is_wished = false;
        (ready(growth) < growth.ahead).then_some((growth.kind, growth.size))
    }
}

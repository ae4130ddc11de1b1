//! One word that says a read needs no planning.

use super::{AccessSummary, Cells, MAX_QUEUES};

const QUEUE_BITS: u64 = (1 << MAX_QUEUES) - 1;
/// The layouts of Vulkan 1.0, one bit each.
const LAYOUTS: u32 = 9;
const PLACE_BITS: u64 = (1 << (MAX_QUEUES as u32 + LAYOUTS)) - 1;
/// The core stages and accesses lie in bits 0 to 16 and 32 to 39 of their masks.
const LOW: u64 = (1 << 17) - 1;
const HIGH: u64 = 0xff << 32;
const MASK_WIDTH: u32 = 25;

/// A queue, a layout, and the stages and accesses in which that queue can read the whole resource
/// with no barrier, wait or change of state. The empty word allows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settled(pub u64);

impl Settled {
    /// The word of a summary that only reads, still without its queue.
    pub(super) fn read(summary: &AccessSummary) -> Option<Self> {
        if summary.changes {
            return None;
        }
        let pack =
            |bits: u64| (bits & !(LOW | HIGH) == 0).then_some(bits & LOW | (bits & HIGH) >> 15);
        let layout = u32::try_from(summary.layout.as_raw()).ok().filter(|raw| *raw < LAYOUTS)?;
        let (stages, mask) = (summary.first.stages().as_raw(), summary.first.mask().as_raw());
        let scope = pack(stages)? << MASK_WIDTH | pack(mask)?;
        Some(Self((scope << LAYOUTS | 1 << layout) << MAX_QUEUES))
    }

    #[inline]
    pub(super) fn on(self, queue: usize) -> Self {
        Self(self.0 | 1 << queue)
    }

    #[inline]
    pub(crate) fn allows(self, read: Self) -> bool {
        self.0 & read.0 == read.0
    }

    pub(crate) fn queue(self) -> Option<usize> {
        (self.0 & QUEUE_BITS != 0).then(|| self.0.trailing_zeros() as usize)
    }

    /// The word after the planner has seen a recording with these cells.
    pub(crate) fn after(self, cells: Cells<'_>, queue: usize) -> Self {
        match cells.settled(queue) {
            Some(read) if (self.0 ^ read.0) & PLACE_BITS == 0 => Self(self.0 | read.0),
            read => read.unwrap_or_default(),
        }
    }
}

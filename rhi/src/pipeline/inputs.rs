//! What a draw or dispatch must have been given, one bit each.

use std::{
    fmt,
    ops::{BitOr, BitOrAssign},
};

pub(super) const MAX_SETS: u32 = 8;
/// What every device has.
pub(crate) const MAX_VERTEX_BUFFERS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inputs(u32);

impl Inputs {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const CONSTANTS: Self = Self(1 << MAX_SETS);
    pub(crate) const INDICES: Self = Self(1 << 9);
    /// Needed until a pipeline is chosen, and never given.
    pub(crate) const PIPELINE: Self = Self(1 << 10);
    /// Needed by a mesh pipeline, and given only by the draws that suit one.
    pub(crate) const MESH_DRAW: Self = Self(1 << 11);
    /// Given while a pass's commands can go straight to the driver.
    pub(crate) const SHORTCUTS: Self = Self(1 << 12);

    pub(crate) fn set(index: u32) -> Self {
        Self(1 << index)
    }

    pub(crate) fn vertices(slot: u32) -> Self {
        Self(1 << (16 + slot))
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The part that stays bound when the pipeline changes.
    pub(crate) fn across_pipelines(self) -> Self {
        Self(self.0 & !(Self::INDICES.0 - 1))
    }
}

impl BitOr for Inputs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Inputs {
    /// Stores only a change. The compiler narrows that store to one byte, and the next draw's load
    /// of the whole word then waits for every earlier store, the driver's included.
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        if other.without(*self) != Self::NONE {
            std::hint::cold_path();
            self.0 |= other.0;
        }
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sets = (0..MAX_SETS).map(|index| (Self::set(index), format!("set {index}")));
        let slots = (0..MAX_VERTEX_BUFFERS)
            .map(|slot| (Self::vertices(slot), format!("vertices for slot {slot}")));
        let others = [(Self::CONSTANTS, "constants".into()), (Self::INDICES, "indices".into())];
        let held = sets.chain(slots).chain(others).filter(|(input, _)| self.0 & input.0 != 0);
        f.write_str(&held.map(|(_, name)| name).collect::<Vec<_>>().join(", "))
    }
}

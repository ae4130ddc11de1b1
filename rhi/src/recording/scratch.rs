//! The staging memory for the host data of one recording.

use std::sync::Arc;

use ash::vk;

use crate::{
    Result,
    memory::{Region, StagingPool},
};

/// Small writes share a block of this size, and a recorder keeps one from use to use.
const BLOCK: u64 = 64 << 10;

pub(crate) struct Scratch {
    staging: Arc<StagingPool>,
    /// The shared block, and how much of it is taken.
    open: Option<(Region, u64)>,
    full: Vec<Region>,
}

impl Scratch {
    pub(super) fn new(staging: &Arc<StagingPool>) -> Self {
        Self { staging: staging.clone(), open: None, full: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.full.clear();
        if let Some((_, taken)) = &mut self.open {
            *taken = 0;
        }
    }

    /// Without the block that it keeps.
    pub(super) fn bytes(&self) -> u64 {
        self.full.iter().map(Region::len).sum()
    }

    pub(crate) fn write(&mut self, bytes: &[u8], alignment: u64) -> Result<(vk::Buffer, u64)> {
        let len = bytes.len() as u64;
        if len > BLOCK / 2 {
            let region = self.full.push_mut(self.staging.allocate(len)?);
            return region.write(0, bytes).map(|()| region.locate(0));
        }
        let is_full = |(block, taken): &mut (Region, u64)| {
            taken.next_multiple_of(alignment) + len > block.len()
        };
        self.full.extend(self.open.take_if(is_full).map(|(block, _)| block));
        let (block, taken) = match &mut self.open {
            Some(open) => open,
            none => none.insert((self.staging.allocate(BLOCK)?, 0)),
        };
        let offset = taken.next_multiple_of(alignment);
        *taken = offset + len;
        block.write(offset, bytes).map(|()| block.locate(offset))
    }
}

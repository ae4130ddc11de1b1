//! Where a command finds the bytes of a [`Source`], and the staging memory for host data.

use std::sync::Arc;

use ash::vk;

use super::Pool;
use crate::{
    Access, Result, Source,
    error::require,
    resource::{Origin, Region, StagingPool},
    track::CommandAccess,
};

/// Small writes share a block of this size, and a pool keeps one from use to use.
const BLOCK: u64 = 64 << 10;

pub(super) struct Scratch {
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

    fn write(&mut self, bytes: &[u8], alignment: u64) -> Result<(vk::Buffer, u64)> {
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

impl Source<'_> {
    #[inline]
    pub(crate) fn check(&self, usage: vk::BufferUsageFlags, alignment: u64) -> Result<()> {
        match &self.0 {
            Origin::Buffer(slice) => {
                slice.check(usage).and_then(|()| slice.check_alignment(alignment))?
            }
            Origin::Staged(staged, span) => {
                require!(
                    span.start < span.end
                        && span.end <= staged.len
                        && span.start.is_multiple_of(alignment),
                    self,
                    (
                        "{span:?} is no range of its {} bytes that starts at a multiple of {alignment}",
                        staged.len
                    ),
                    "name an aligned range inside it",
                );
            }
            Origin::Host(bytes) => {
                require!(
                    !bytes.is_empty(),
                    self,
                    ("it is empty"),
                    "skip the command when there is none"
                );
            }
        }
        Ok(())
    }
}

impl Pool {
    /// Checks a source, declares or keeps it, and returns its buffer and offset.
    #[inline]
    pub(super) fn source(
        &mut self,
        source: &Source<'_>,
        (usage, alignment): (vk::BufferUsageFlags, u64),
        access: Access,
    ) -> Result<(vk::Buffer, u64)> {
        source.check(usage, alignment)?;
        require!(
            matches!(source.0, Origin::Buffer(_)) || !access.scope.writes(),
            source,
            ("the shader may write it"),
            "bind a buffer, or declare the block `readonly`",
        );
        match &source.0 {
            Origin::Buffer(slice) => {
                self.declare(&slice.clone().into(), CommandAccess::of(access))?;
                Ok((slice.buffer.raw(), slice.span.start))
            }
            Origin::Staged(staged, span) => {
                self.context.require_same(staged.region.context(), source)?;
                self.keep_alive.keep(staged.region.id, &staged.region);
                Ok(staged.region.locate(span.start))
            }
            Origin::Host(bytes) => self.scratch.write(bytes, alignment),
        }
    }
}

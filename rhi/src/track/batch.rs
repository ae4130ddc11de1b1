//! The barriers that go into one `vkCmdPipelineBarrier2`.

use super::{Span, hazards::Dependency};

/// Why a barrier was placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The last write was not yet visible to this reader.
    ReadAfterWrite,
    /// A write follows reads.
    WriteAfterRead,
    /// A write follows a write.
    WriteAfterWrite,
    /// The image is needed in another layout.
    LayoutChange,
    /// The first half of an ownership transfer.
    Release,
    /// The second half of an ownership transfer.
    Acquire,
    /// The host may read what the GPU wrote.
    HostRead,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Barrier {
    /// An index into the resources of the tracker or the plan that made it.
    pub resource: usize,
    pub span: Span,
    pub dependency: Dependency,
    /// The source and destination families of an ownership transfer.
    pub transfer: Option<(u32, u32)>,
}

/// Barriers with no order among them: no two change the layout or owner of the same cell.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    barriers: Vec<Barrier>,
}

impl Batch {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { barriers: Vec::with_capacity(capacity) }
    }

    #[inline]
    pub(crate) fn push(&mut self, resource: usize, span: Span, dependency: Dependency) {
        self.barriers.push(Barrier { resource, span, dependency, transfer: None });
    }

    pub(crate) fn extend(&mut self, barriers: impl IntoIterator<Item = Barrier>) {
        self.barriers.extend(barriers);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Barrier> {
        self.barriers.iter()
    }

    pub(crate) fn len(&self) -> usize {
        self.barriers.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.barriers.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.barriers.clear();
    }

    /// The barriers, grouped by stage pair, with neighbouring spans merged. Transfers keep their
    /// spans, since the other half must name the same.
    pub(crate) fn grouped(&mut self) -> &[Barrier] {
        self.barriers.sort_unstable_by_key(|barrier| {
            let Dependency { src, dst, .. } = barrier.dependency;
            (src.stages, dst.stages, barrier.resource, barrier.span.start)
        });
        self.barriers.dedup_by(|next, kept| {
            let joins = kept.resource == next.resource
                && kept.span.end == next.span.start
                && kept.dependency == next.dependency
                && kept.transfer.or(next.transfer).is_none();
            if joins {
                kept.span.end = next.span.end;
            }
            joins
        });
        &self.barriers
    }
}

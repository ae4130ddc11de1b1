//! What submitted work has done with a cell.

use ash::vk::{AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};

use super::{MAX_QUEUES, Span, hazards::Hazards};
use crate::{Access, Scope};

/// A submission: a value on one queue's timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Point {
    pub queue: usize,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Owner {
    /// Never used.
    #[default]
    Nobody,
    /// The last queue to use it. For an exclusive resource, its family is the owner.
    Queue(usize),
    /// Released and not yet acquired.
    Released(Release),
    /// Another API or process has it, until it is acquired by name.
    External,
}

/// All that an acquire has to repeat; the new layout is the state's. As it holds its own span,
/// it never merges with a neighbour, and it is acquired whole before any part is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Release {
    pub start: u64,
    pub end: u64,
    pub from: Point,
    pub to: usize,
    pub old_layout: Layout,
}

impl Release {
    pub(crate) fn span(&self) -> Span {
        self.start..self.end
    }
}

/// The reads of one queue since the last write. A value of 0 means none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Reads {
    pub value: u64,
    pub stages: Stages,
}

impl Reads {
    pub(super) fn merge(&mut self, other: Self) {
        self.value = self.value.max(other.value);
        self.stages |= other.stages;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct State {
    /// Always `UNDEFINED` for a buffer.
    pub layout: Layout,
    pub owner: Owner,
    /// The last write, layout change, release or acquire.
    pub written: Option<Point>,
    /// As in [`Hazards`], and of meaning only on the queue of `written`.
    write: Scope,
    visible: Scope,
    reads: [Reads; MAX_QUEUES],
    /// The next use waits for a semaphore that is none of the timelines.
    pub foreign: bool,
    /// `reads` stands for what other resources did in its memory, writes included.
    aliased: bool,
    /// It is placed, and has not been written since it took its memory.
    pub undefined: bool,
}

impl State {
    /// Just changed by the submission at `point`.
    pub(crate) fn changed(point: Point, layout: Layout, hazards: Hazards) -> Self {
        let mut state = Self { layout, written: Some(point), ..Self::default() };
        state.write = hazards.write;
        state.read(point, hazards);
        state
    }

    /// Used by someone else in `scope`, on the queue of `point` and before it.
    pub(crate) fn imported(point: Point, layout: Layout, scope: Scope) -> Self {
        Self::changed(point, layout, Hazards { write: scope.written(), ..Hazards::default() })
    }

    /// Without contents, and free once a foreign semaphore has signalled.
    pub(crate) fn behind_foreign_semaphore() -> Self {
        Self { foreign: true, ..Self::default() }
    }

    /// Without contents, in memory that other resources have used.
    pub(super) fn in_used_memory(uses: [Reads; MAX_QUEUES]) -> Self {
        Self { reads: uses, aliased: true, undefined: true, ..Self::default() }
    }

    pub(super) fn undefined_if(self, undefined: bool) -> Self {
        Self { undefined, ..self }
    }

    pub(crate) fn released(release: Release, layout: Layout) -> Self {
        let owner = Owner::Released(release);
        let written = Some(release.from);
        Self { layout, owner, written, ..Self::default() }
    }

    /// With another API or process, by the submission at `released` or from the start.
    pub(crate) fn external(released: Option<Point>, layout: Layout) -> Self {
        Self { layout, owner: Owner::External, written: released, ..Self::default() }
    }

    /// Notes that the submission at `point` left `hazards`, with no write after the last one.
    pub(crate) fn read(&mut self, point: Point, hazards: Hazards) {
        self.owner = Owner::Queue(point.queue);
        if !hazards.reads.is_empty() {
            self.reads[point.queue] = Reads { value: point.value, stages: hazards.reads };
        }
        if self.written_on(point.queue) {
            self.visible = hazards.visible;
        }
    }

    /// Notes that a queue has repeated reads which the state already holds.
    pub(crate) fn read_again(&mut self, point: Point) {
        let reads = &mut self.reads[point.queue];
        reads.value = reads.value.max(point.value);
    }

    /// Whether `queue` has made this read since the last change, and so can again for nothing.
    pub(crate) fn is_read_as(&self, queue: usize, access: Access) -> bool {
        let Hazards { write, visible, reads } = self.hazards_on(queue, false);
        self.layout == access.layout
            && reads.contains(access.stages())
            && (write.stages.is_empty() || visible.covers(access.scope))
    }

    fn written_on(&self, queue: usize) -> bool {
        self.written.is_some_and(|point| point.queue == queue)
    }

    pub(crate) fn readers(&self) -> impl Iterator<Item = Point> {
        let points = self.reads.iter().enumerate();
        points.map(|(queue, reads)| Point { queue, value: reads.value }).filter(|p| p.value > 0)
    }

    /// The submissions that must finish before the cell is read, or else changed.
    pub(crate) fn blockers(&self, change: bool) -> impl Iterator<Item = Point> {
        let change = change || self.aliased;
        self.written.into_iter().chain(self.readers().filter(move |_| change))
    }

    /// What `queue` has to order by barriers, given that it waits for the other blockers.
    pub(crate) fn hazards_on(&self, queue: usize, change: bool) -> Hazards {
        let reads = self.reads[queue].stages;
        if self.aliased && !reads.is_empty() {
            return Hazards {
                write: Scope { stages: reads, mask: Mask::MEMORY_WRITE },
                ..Hazards::default()
            };
        }
        // A reader on another queue waited for the write, so waiting for the reader covers it.
        let covered = change && self.readers().any(|reader| reader.queue != queue);
        if self.written_on(queue) && !covered {
            Hazards { write: self.write, visible: self.visible, reads }
        } else {
            Hazards { reads, ..Hazards::default() }
        }
    }

    /// Moves a finished write up to the last finished submission. Waiting for that is just as
    /// free, and cells that were written at different times can then merge again.
    pub(crate) fn forget_when(&mut self, completed: &[u64; MAX_QUEUES]) {
        if let Some(point) = &mut self.written {
            point.value = point.value.max(completed[point.queue]);
        }
    }
}

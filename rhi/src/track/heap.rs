//! What submitted work has done with the bytes of a heap.
//!
//! The states of a placed resource's cells are true for as long as it occupies all its bytes.
//! Otherwise they are replaced, at its next use, by a state that has no contents and waits for all
//! that has used those bytes. From there on it is planned like any other resource.

use super::{Cells, MAX_QUEUES, Point, Runs, Span, State, state::Reads};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct HeapState {
    /// That of the occupant, or 0.
    generation: u64,
    /// Its last uses on each queue, whether they read or wrote.
    uses: [Reads; MAX_QUEUES],
}

/// What one recording does with a placed resource.
pub(crate) struct PlacedUse<'a> {
    /// Indices into the plan's subjects and heaps.
    pub subject: usize,
    pub heap: usize,
    pub bytes: Span,
    pub first_generation: u64,
    pub last_generation: u64,
    pub cells: Cells<'a>,
}

impl HeapState {
    pub(crate) fn add_use(&mut self, point: Point, stages: ash::vk::PipelineStageFlags2) {
        self.uses[point.queue].merge(Reads { value: point.value, stages });
    }
}

impl PlacedUse<'_> {
    /// The state that all its cells start from, unless it still has its bytes.
    pub(super) fn displaced(&self, heap: &Runs<HeapState>) -> Option<State> {
        let mut uses = [Reads::default(); MAX_QUEUES];
        let mut displaced = false;
        for (_, state) in heap.within(self.bytes.clone()) {
            displaced |= state.generation != self.first_generation;
            uses.iter_mut().zip(state.uses).for_each(|(all, one)| all.merge(one));
        }
        displaced.then(|| State::in_used_memory(uses))
    }

    /// Notes that the submission at `point` leaves it the occupant of its bytes.
    pub(super) fn occupy(&self, heap: &mut Runs<HeapState>, point: Point) {
        let stages = self.cells.last_stages();
        heap.update(self.bytes.clone(), |_, state| {
            // A new occupant has waited for the old one.
            if state.generation != self.last_generation {
                *state = HeapState { generation: self.last_generation, ..HeapState::default() };
            }
            state.add_use(point, stages);
        });
    }
}

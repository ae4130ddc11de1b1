//! The heaps of a submission's placed resources.

use ash::vk::PipelineStageFlags2 as Stages;

use crate::{
    lock::Guard,
    recording::Finished,
    track::{HeapState, PlacedUse, Plan, Point, Runs},
    tracked::{AnyResource, Tracked},
};

/// Their locked states, by rising id.
pub(super) struct Heaps<'a>(Vec<(u64, Guard<'a, Runs<HeapState>>)>);

impl<'a> Heaps<'a> {
    pub(super) fn lock(resources: &[&'a AnyResource]) -> Self {
        let placed = resources.iter().filter_map(|resource| resource.tracked.placed.as_ref());
        let mut heaps = Vec::from_iter(placed.map(|placed| &placed.heap));
        heaps.sort_unstable_by_key(|heap| heap.id);
        heaps.dedup_by_key(|heap| heap.id);
        Self(heaps.into_iter().map(|heap| (heap.id, heap.states.lock())).collect())
    }

    fn index(&self, id: u64) -> usize {
        self.0.partition_point(|(other, _)| *other < id)
    }

    pub(super) fn states(&self) -> Vec<&Runs<HeapState>> {
        self.0.iter().map(|(_, states)| &**states).collect()
    }

    /// `ids` are those of the plan's subjects, among which every placed resource is.
    pub(super) fn uses_of<'r>(&self, recording: &'r Finished, ids: &[u64]) -> Vec<PlacedUse<'r>> {
        if recording.aliases.is_empty() {
            return Vec::new();
        }
        let uses =
            recording.aliases.occupants().into_iter().enumerate().map(|(place, occupant)| {
                let generation = recording.generation(place);
                let id = recording.tracker.resource(occupant.index).tracked.id;
                PlacedUse {
                    subject: ids.partition_point(|other| *other < id),
                    heap: self.index(occupant.placement.heap),
                    bytes: occupant.placement.bytes.clone(),
                    first_generation: generation.unwrap_or(occupant.placement.generation),
                    last_generation: generation.unwrap_or(occupant.last_generation),
                    cells: recording.tracker.cells(occupant.index),
                }
            });
        uses.collect()
    }

    /// A release may change a layout, which the next occupant must wait for even if no acquire follows.
    pub(super) fn note_release(&mut self, resource: &Tracked, point: Point) {
        if let Some(placed) = &resource.placed {
            let heap = self.index(placed.heap.id);
            self.0[heap].1.update(placed.bytes.clone(), |_, state| {
                state.add_use(point, Stages::ALL_COMMANDS)
            });
        }
    }

    pub(super) fn commit(&mut self, plan: &mut Plan) {
        for ((_, states), draft) in self.0.iter_mut().zip(plan.heaps.drain(..)) {
            draft.apply(states);
        }
    }
}

//! Resources that share memory, within one recording.
//!
//! A heap is one more line of cells, its bytes, and each has an *occupant*: the placed resource
//! that last used it. To use a resource is to occupy all its bytes. If any had another occupant,
//! the resource has lost its contents, and its next barrier waits for that occupant's last uses.
//!
//! A recording knows only the occupants that it has made itself. The [planner](super::heap) does
//! the same with those that earlier submissions left.

use ash::vk::PipelineStageFlags2 as Stages;

use super::{IdMap, Runs, Span, Tracker};

/// Some bytes of a heap, with the contents that they are meant to have.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub heap: u64,
    pub bytes: Span,
    /// No two resources have the same, and a transient gets a new one each time that it is taken.
    pub generation: u64,
}

/// What is known of a resource's memory.
pub(crate) enum Sharing {
    None,
    Placed(Placement),
    /// It is the user's, and any other resource may lie in it.
    Unknown,
}

/// A placed resource of a recording.
#[derive(Debug)]
pub(crate) struct Occupant {
    /// In the tracker.
    pub index: usize,
    /// As it was first used.
    pub placement: Placement,
    pub last_generation: u64,
    /// The last command that used it, and the last for which it took its bytes.
    used: u64,
    taken: u64,
}

#[derive(Default)]
pub(crate) struct Aliases {
    /// Whether any resource of the recording may share its memory.
    pub active: bool,
    /// By the index in the tracker.
    occupants: IdMap<Occupant>,
    /// For each heap, each byte's occupant by its place among those. Past the last is spare memory.
    heaps: IdMap<()>,
    bytes: Vec<Runs<Option<usize>>>,
    commands: u64,
    /// Two resources that one command uses and that share bytes, by their index in the tracker.
    pub clash: Option<[usize; 2]>,
}

impl Aliases {
    pub(crate) fn clear(&mut self) {
        self.active = false;
        self.occupants.clear();
        self.heaps.clear();
        self.clash = None;
    }

    /// In the order in which they last took their bytes.
    pub(crate) fn occupants(&self) -> Vec<&Occupant> {
        let mut all = Vec::from_iter(self.occupants.entries().iter().map(|(_, it)| it));
        all.sort_by_key(|occupant| occupant.taken);
        all
    }

    /// Follows [`Tracker::retain`], which must have kept the placed resources.
    pub(crate) fn renumber(&mut self, indices: &[Option<usize>]) {
        for place in 0..self.occupants.entries().len() {
            let occupant = self.occupants.value_mut(place);
            occupant.index = indices[occupant.index].expect("a placed resource is always planned");
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.occupants.entries().is_empty()
    }

    /// Lets the resources of the next command take their memory.
    #[inline(never)]
    pub(crate) fn before_flush<R: Clone>(
        &mut self,
        tracker: &mut Tracker<R>,
        sharing: impl Fn(&R) -> Sharing,
    ) {
        self.commands += 1;
        for place in 0..tracker.declared().len() {
            let (index, span) = tracker.declared()[place].clone();
            match sharing(tracker.resource(index)) {
                Sharing::None => {}
                Sharing::Unknown => tracker.overwrite_discarded(index, span),
                Sharing::Placed(placement) => {
                    let (occupant, stays) = self.enter(tracker, index, &placement);
                    self.occupants.value_mut(occupant).used = self.commands;
                    if !stays {
                        self.occupy(occupant, placement.generation);
                    }
                }
            }
        }
    }

    /// To be called before a secondary recording's uses are appended.
    pub(crate) fn before_append<R: Clone>(
        &mut self,
        tracker: &mut Tracker<R>,
        child: &Self,
        child_tracker: &Tracker<R>,
    ) {
        self.active = true;
        self.commands += 1;
        // All meet what came before it. Among themselves, it has ordered them.
        let entered = child.occupants().into_iter().map(|theirs| {
            let index = tracker.index_from(child_tracker, theirs.index);
            (self.enter(tracker, index, &theirs.placement).0, theirs.last_generation)
        });
        for (occupant, generation) in Vec::from_iter(entered) {
            self.commands += 1;
            self.occupy(occupant, generation);
        }
    }

    fn heap(&mut self, id: u64) -> usize {
        let count = self.heaps.entries().len();
        let heap = self.heaps.index(id, || ());
        match self.bytes.get_mut(heap) {
            Some(bytes) if heap == count => bytes.reset(u64::MAX, None),
            Some(_) => {}
            None => self.bytes.push(Runs::new(u64::MAX, None)),
        }
        heap
    }

    /// Orders a resource after the other occupants of its bytes. Returns its place among the
    /// occupants, and whether it has them all already.
    fn enter<R: Clone>(
        &mut self,
        tracker: &mut Tracker<R>,
        index: usize,
        placement: &Placement,
    ) -> (usize, bool) {
        let own = self.occupants.index(index as u64, || Occupant {
            index,
            placement: placement.clone(),
            last_generation: placement.generation,
            used: 0,
            taken: 0,
        });
        let heap = self.heap(placement.heap);
        let mut stages = Stages::NONE;
        let mut stays = true;
        for (_, place) in self.bytes[heap].within(placement.bytes.clone()) {
            let Some(other) = place.map(|place| &self.occupants.entries()[place].1) else {
                stays = false;
                continue;
            };
            if other.index != index && other.used == self.commands {
                self.clash = Some([other.index, index]);
            }
            if other.last_generation != placement.generation {
                stays = false;
                stages |= tracker.cells(other.index).last_stages();
            }
        }
        if !stages.is_empty() {
            tracker.overwrite(index, stages);
        }
        (own, stays)
    }

    fn occupy(&mut self, place: usize, generation: u64) {
        let occupant = self.occupants.value_mut(place);
        occupant.last_generation = generation;
        occupant.taken = self.commands;
        let Placement { heap, bytes, .. } = occupant.placement.clone();
        let heap = self.heap(heap);
        self.bytes[heap].fill(bytes, Some(place));
    }
}

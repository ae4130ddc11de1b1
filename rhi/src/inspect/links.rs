//! Which commands a barrier stands between.
//!
//! The planner never knows that: it keeps stages, not commands. So the links are found afterwards,
//! from the parts that each logged command used. One walk backwards through the log finds what needs
//! each barrier, and one forwards finds what it waits for. Both keep a value for each run of cells,
//! so they cost what the log does.

use std::collections::BTreeMap;

use ash::vk;
use rustc_hash::FxHashMap;

use super::{Barrier, Extent, Reason, Step, Submission, Uses};
use crate::{
    Queue,
    journal::PartUse,
    track::{Placement, Runs},
};

/// A step of a [`Capture`](super::Capture).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// An index into its submissions.
    pub submission: usize,
    /// An index into the steps of that.
    pub step: usize,
}

/// What a barrier stands between. A pass counts as one command, the one that begins it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Links {
    /// For each part, the last write or, if it has to follow reads, the last read on each queue.
    /// Empty if they came before the capture, or if there was no earlier use.
    pub waits_for: Vec<Place>,
    /// The first command that needs it. `None` if that is the host, or comes after the capture.
    pub needed_by: Option<Place>,
    /// The step with the acquire of a release, or with the release of an acquire.
    pub other_half: Option<Place>,
    /// The ids of the resources whose memory it takes over. It then waits for their last uses.
    pub aliases: Vec<u64>,
}

pub(super) enum Event<'a> {
    Command(Queue, Vec<&'a Uses>),
    Barriers(&'a [Barrier]),
}

/// The commands with their uses, and the barriers, in order.
pub(super) fn events(log: &[Submission]) -> Vec<(Place, Event<'_>)> {
    let mut events = Vec::new();
    for (submission, Submission { queue, steps, .. }) in log.iter().enumerate() {
        let mut uses = Vec::new();
        for (step, entry) in steps.iter().enumerate() {
            let place = Place { submission, step };
            match entry {
                Step::Uses(more) => uses.push(more),
                Step::Command(_) => {
                    events.push((place, Event::Command(*queue, std::mem::take(&mut uses))));
                }
                Step::Barriers(barriers) => events.push((place, Event::Barriers(barriers))),
                Step::BeginScope(_) | Step::EndScope => {}
            }
        }
    }
    events
}

/// A value for each cell of each resource, or for each byte of each heap, by its id.
#[derive(Default)]
pub(super) struct Lines<T>(FxHashMap<u64, Runs<T>>);

impl<T: Copy + PartialEq + Default> Lines<T> {
    pub(super) fn of(&mut self, id: u64) -> &mut Runs<T> {
        self.0.entry(id).or_insert_with(|| Runs::new(u64::MAX, T::default()))
    }

    /// The values of the cells of a barrier, as they were before `change`.
    fn pass(&mut self, barrier: &Barrier, mut change: impl FnMut(&mut T)) -> Vec<T> {
        let mut values = Vec::new();
        for cells in &barrier.cells {
            self.of(barrier.id).update(cells.clone(), |_, value| {
                values.push(*value);
                change(value);
            });
        }
        values
    }
}

/// One place for each queue.
type Last = [Option<Place>; 4];

/// What comes next to a cell.
#[derive(Clone, Copy, Default, PartialEq)]
struct Future {
    any_use: Option<Place>,
    write: Option<Place>,
    acquire: Option<Place>,
}

/// What came last to a cell.
#[derive(Clone, Copy, Default, PartialEq)]
struct Past {
    write: Option<Place>,
    reads: Last,
    /// A barrier has waited for these reads, so the next use replaces them.
    reads_are_over: bool,
    release: Option<Place>,
}

/// Who last used a byte of a heap.
#[derive(Clone, Copy, Default, PartialEq)]
struct Occupant {
    id: u64,
    generation: u64,
    uses: Last,
}

/// The links of each step of barriers, in the order of its barriers.
pub(super) fn find(events: &[(Place, Event<'_>)]) -> BTreeMap<Place, Vec<Links>> {
    let mut later = Later::default();
    let mut steps = Vec::new();
    for (place, event) in events.iter().rev() {
        match event {
            Event::Command(_, uses) => uses.iter().for_each(|uses| later.note(*place, uses)),
            Event::Barriers(barriers) => {
                steps.push(Vec::from_iter(barriers.iter().map(|it| later.link(*place, it))));
            }
        }
    }
    let mut earlier = Earlier::default();
    let mut all = BTreeMap::new();
    for (place, event) in events {
        match event {
            Event::Command(queue, uses) => {
                uses.iter().for_each(|uses| earlier.note(*place, *queue, uses));
            }
            Event::Barriers(barriers) => {
                let halves = barriers.iter().zip(steps.pop().unwrap_or_default());
                let links = halves.map(|(it, (links, at))| earlier.link(*place, it, links, at));
                all.insert(*place, links.collect());
            }
        }
    }
    all
}

#[derive(Default)]
struct Later<'a> {
    cells: Lines<Future>,
    /// The next read of each group.
    groups: FxHashMap<usize, Place>,
    /// Where each placed resource lies at its next use.
    placements: FxHashMap<u64, &'a Placement>,
}

impl<'a> Later<'a> {
    fn note(&mut self, place: Place, uses: &'a Uses) {
        self.groups.extend(uses.groups.iter().map(|group| (*group, place)));
        for PartUse { id, cells, writes, placement } in &uses.parts {
            self.placements.extend(placement.as_ref().map(|placement| (*id, placement)));
            self.cells.of(*id).update(cells.clone(), |_, future| {
                future.any_use = Some(place);
                future.write = writes.then_some(place).or(future.write);
            });
        }
    }

    fn link(&mut self, place: Place, barrier: &Barrier) -> (Links, Option<&'a Placement>) {
        let acquire = (barrier.reason == Reason::Acquire).then_some(place);
        let futures = self.cells.pass(barrier, |it| it.acquire = acquire.or(it.acquire));
        let first = |which: fn(&Future) -> Option<Place>| futures.iter().filter_map(which).min();
        let group_reads = barrier.groups.iter().filter_map(|group| self.groups.get(group).copied());
        let any_use = group_reads.chain(first(|it| it.any_use)).min();
        let needed_by = match barrier.reason {
            Reason::HostRead => None,
            Reason::WriteAfterRead | Reason::WriteAfterWrite => first(|it| it.write).or(any_use),
            Reason::LayoutChange if barrier.dst.writes() => first(|it| it.any_use),
            Reason::LayoutChange | Reason::ReadAfterWrite | Reason::Release | Reason::Acquire => {
                any_use
            }
        };
        let other_half = first(|it| it.acquire).filter(|_| barrier.reason == Reason::Release);
        let placement = self.placements.get(&barrier.id).copied().filter(|_| needed_by.is_some());
        (Links { needed_by, other_half, ..Links::default() }, placement)
    }
}

#[derive(Default)]
struct Earlier {
    cells: Lines<Past>,
    /// The last reads of each group.
    groups: FxHashMap<usize, Last>,
    heaps: Lines<Occupant>,
}

impl Earlier {
    fn note(&mut self, place: Place, queue: Queue, uses: &Uses) {
        let queue = queue as usize;
        for group in &uses.groups {
            self.groups.entry(*group).or_default()[queue] = Some(place);
        }
        for PartUse { id, cells, writes, placement } in &uses.parts {
            self.cells.of(*id).update(cells.clone(), |_, past| {
                if *writes || past.reads_are_over {
                    *past = Past { write: past.write, ..Past::default() };
                }
                *if *writes { &mut past.write } else { &mut past.reads[queue] } = Some(place);
            });
            let Some(Placement { heap, bytes, generation }) = placement else { continue };
            self.heaps.of(*heap).update(bytes.clone(), |_, occupant| {
                if occupant.generation != *generation {
                    *occupant =
                        Occupant { id: *id, generation: *generation, uses: Last::default() };
                }
                occupant.uses[queue] = Some(place);
            });
        }
    }

    /// Completes `links`. `placement` is where the resource lies at its next use.
    fn link(
        &mut self,
        place: Place,
        barrier: &Barrier,
        mut links: Links,
        placement: Option<&Placement>,
    ) -> Links {
        let follows_reads = match barrier.reason {
            Reason::ReadAfterWrite | Reason::WriteAfterWrite | Reason::HostRead => false,
            Reason::WriteAfterRead | Reason::LayoutChange | Reason::Release | Reason::Acquire => {
                true
            }
        };
        let release = (barrier.reason == Reason::Release).then_some(place);
        let pasts = self.cells.pass(barrier, |past| {
            past.reads_are_over |= follows_reads;
            past.release = release.or(past.release);
        });
        if barrier.reason == Reason::Acquire {
            links.other_half = pasts.iter().filter_map(|past| past.release).max();
        }
        if let Some(Placement { heap, bytes, generation }) = placement {
            let occupants = self.heaps.of(*heap).within(bytes.clone()).map(|(_, it)| it);
            for other in occupants.filter(|it| ![0, *generation].contains(&it.generation)) {
                links.waits_for.extend(other.uses.iter().flatten());
                links.aliases.extend((other.id != barrier.id).then_some(other.id));
            }
        }
        if links.waits_for.is_empty() {
            // An image that has no layout yet has joined its groups after they were last read.
            let is_new = barrier.layouts.0 == vk::ImageLayout::UNDEFINED
                && !matches!(barrier.extent, Extent::Bytes(_))
                && barrier.src.stages.is_empty();
            let groups = barrier.groups.iter().filter(|_| !is_new);
            let group_reads = groups.filter_map(|group| self.groups.get(group)).flatten();
            for past in &pasts {
                let reads = group_reads.clone().chain(&past.reads).copied();
                let reads = reads.filter(|read| follows_reads && *read > past.write).flatten();
                let mut reads = reads.peekable();
                links.waits_for.extend(past.write.filter(|_| reads.peek().is_none()));
                links.waits_for.extend(reads);
            }
        }
        links.waits_for.sort_unstable();
        links.waits_for.dedup();
        links.aliases.sort_unstable();
        links.aliases.dedup();
        links
    }
}

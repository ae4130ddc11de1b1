//! A device without Vulkan: it records and submits as the real one does, and writes down what
//! each queue would be told.

use ash::vk::{ImageLayout as Layout, QueueFlags};

use crate::{
    Access,
    track::{
        Barrier, Batch, CommandAccess, Destination, MAX_QUEUES, Point, Prologue, Queues, Runs,
        Settled, Span, State, Subject, Tracker, Work, plan,
    },
};

#[derive(Clone, Debug)]
pub(super) enum Op {
    /// One command, with all its uses.
    Command(Vec<(usize, Span, CommandAccess)>),
    Discard(usize, Span),
    HandOver(usize, Span, usize, Access),
    Secondary(Vec<Op>),
    /// Each of these two is a recording of its own.
    ReleaseExternal(usize, Span, Access),
    AcquireExternal(usize, Span, Access),
}

#[derive(Clone, Debug)]
pub(super) enum Event {
    Barriers(Vec<Barrier>),
    Command(Vec<(usize, Span, CommandAccess)>),
    Discard(usize, Span),
}

#[derive(Debug)]
pub(super) struct Submission {
    pub point: Point,
    pub waits: [u64; MAX_QUEUES],
    pub events: Vec<Event>,
}

pub(super) struct Resource {
    pub len: u64,
    pub image: bool,
    pub exclusive: bool,
    pub states: Runs<State>,
    settled: Settled,
    reread: u64,
}

pub(super) struct Recording {
    pub tracker: Tracker<usize>,
    events: Vec<Event>,
}

#[derive(Default)]
pub(super) struct Machine {
    pub queues: Queues,
    pub resources: Vec<Resource>,
    pub submissions: Vec<Submission>,
    /// How many uses of a resource needed no planning.
    pub settled_reads: usize,
}

/// Family 0 can do everything, 1 can compute, and 2 can only transfer.
pub(super) fn abilities(family: u32) -> QueueFlags {
    [QueueFlags::GRAPHICS | QueueFlags::COMPUTE, QueueFlags::COMPUTE, QueueFlags::TRANSFER]
        [family as usize]
}

fn emit(batch: &mut Batch, resource: impl Fn(usize) -> usize, events: &mut Vec<Event>) {
    if !batch.is_empty() {
        let global =
            |barrier: &Barrier| Barrier { resource: resource(barrier.resource), ..barrier.clone() };
        events.push(Event::Barriers(batch.grouped().iter().map(global).collect()));
        batch.clear();
    }
}

impl Machine {
    pub(super) fn new(families: [u32; MAX_QUEUES]) -> Self {
        Self { queues: Queues { families, ..Queues::default() }, ..Self::default() }
    }

    pub(super) fn create(&mut self, len: u64, image: bool, exclusive: bool) -> usize {
        let states = Runs::new(len, State::default());
        let settled = Settled::default();
        self.resources.push(Resource { len, image, exclusive, states, settled, reread: 0 });
        self.resources.len() - 1
    }

    fn laid_out(&self, resource: usize, access: Access) -> Access {
        if self.resources[resource].image {
            access
        } else {
            Access { layout: Layout::UNDEFINED, ..access }
        }
    }

    pub(super) fn record(&self, queue: usize, ops: &[Op]) -> Recording {
        let families = &self.queues.families;
        let mut batch = Batch::default();
        let Recording { mut tracker, mut events } = self.record_part(queue, ops);
        tracker.finish(families[queue], families, &mut batch);
        emit(&mut batch, |index| *tracker.resource(index), &mut events);
        // A hand-over within the family is a hint at the very end. The last for a cell counts.
        let mut hints = Vec::new();
        for (resource, span, to) in self.hand_overs(queue, ops) {
            hints.retain(|(other, cell, _): &(usize, Span, CommandAccess)| {
                *other != resource || !span.contains(&cell.start)
            });
            if let Destination::Here(access) = to {
                hints.extend(
                    span.map(|cell| (resource, cell..cell + 1, CommandAccess::hint(access))),
                );
            }
        }
        events.push(Event::Command(hints));
        Recording { tracker, events }
    }

    fn hand_overs(&self, queue: usize, ops: &[Op]) -> Vec<(usize, Span, Destination)> {
        let of = |op: &Op| match op {
            Op::HandOver(resource, span, to, access) => {
                vec![(*resource, span.clone(), self.destination(queue, *resource, *to, *access))]
            }
            Op::Secondary(ops) => self.hand_overs(queue, ops),
            _ => Vec::new(),
        };
        ops.iter().flat_map(of).collect()
    }

    fn destination(&self, queue: usize, resource: usize, to: usize, access: Access) -> Destination {
        let families = &self.queues.families;
        let access = self.laid_out(resource, access);
        if self.resources[resource].exclusive && families[to] != families[queue] {
            Destination::Queue(to as u8, access)
        } else {
            Destination::Here(
                access.on_queue(abilities(families[queue])).unwrap_or(Access::idle(access.layout)),
            )
        }
    }

    fn record_part(&self, queue: usize, ops: &[Op]) -> Recording {
        let mut tracker = Tracker::default();
        let mut batch = Batch::default();
        let mut events = Vec::new();
        let index = |tracker: &mut Tracker<usize>, id: usize| {
            tracker.index(id as u64, self.resources[id].len, || id)
        };
        for op in ops {
            let then = match op.clone() {
                Op::Command(mut uses) => {
                    // Some commands take the short way, as copies and most dispatches do.
                    let resources = Vec::from_iter(uses.iter().map(|(resource, ..)| *resource));
                    let short = events.len() % 2 == 0;
                    for (at, (resource, span, next)) in uses.iter_mut().enumerate() {
                        next.access = self.laid_out(*resource, next.access);
                        let index = index(&mut tracker, *resource);
                        if !short || resources[at + 1..].contains(resource) {
                            tracker.declare(index, span.clone(), next).unwrap();
                        } else if let Some(barrier) =
                            tracker.declare_last(index, span.clone(), next).unwrap()
                        {
                            batch.push(index, span.clone(), *barrier);
                        }
                    }
                    tracker.flush(&mut batch);
                    vec![Event::Command(uses)]
                }
                Op::Discard(resource, span) => {
                    let index = index(&mut tracker, resource);
                    tracker.discard(index, span.clone());
                    vec![Event::Discard(resource, span)]
                }
                Op::HandOver(resource, span, to, access) => {
                    let index = index(&mut tracker, resource);
                    tracker.hand_over(index, span, self.destination(queue, resource, to, access));
                    Vec::new()
                }
                Op::ReleaseExternal(resource, span, access) => {
                    let index = index(&mut tracker, resource);
                    let layout = self.laid_out(resource, access).layout;
                    tracker.hand_over(index, span, Destination::External(layout));
                    Vec::new()
                }
                Op::AcquireExternal(resource, span, access) => {
                    let index = index(&mut tracker, resource);
                    tracker.acquire_external(index, span, self.laid_out(resource, access).layout);
                    Vec::new()
                }
                Op::Secondary(ops) => {
                    let secondary = self.record_part(queue, &ops);
                    tracker.append(&secondary.tracker, &mut batch);
                    secondary.events
                }
            };
            emit(&mut batch, |index| *tracker.resource(index), &mut events);
            events.extend(then);
        }
        Recording { tracker, events }
    }

    fn push(&mut self, queue: usize, waits: [u64; MAX_QUEUES], events: Vec<Event>) {
        self.queues.submitted[queue] += 1;
        let point = Point { queue, value: self.queues.submitted[queue] };
        self.submissions.push(Submission { point, waits, events });
    }

    /// Takes the fast path where it can, and returns the resources that need planning.
    fn unsettled(&mut self, queue: usize, recordings: &[Recording]) -> Vec<usize> {
        let mut unsettled = Vec::new();
        for (&id, cells) in recordings.iter().flat_map(|recording| recording.tracker.iter()) {
            let resource = &mut self.resources[id];
            if cells.settled(queue).is_some_and(|read| resource.settled.allows(read)) {
                resource.reread = self.queues.submitted[queue] + 1;
                self.settled_reads += 1;
            } else if !unsettled.contains(&id) {
                unsettled.push(id);
            }
        }
        for &id in &unsettled {
            let Resource { len, states, settled, reread, .. } = &mut self.resources[id];
            if let Some(queue) = settled.queue() {
                let value = std::mem::take(reread).min(self.queues.submitted[queue]);
                states.update(0..*len, |_, state| state.read_again(Point { queue, value }));
            }
        }
        unsettled
    }

    /// With `fails`, the driver accepts the work for other queues and then refuses the rest.
    pub(super) fn submit(&mut self, queue: usize, recordings: Vec<Recording>, fails: bool) {
        let ids = self.unsettled(queue, &recordings);
        let uses = recordings.iter().map(|recording| {
            let used = recording.tracker.iter();
            Vec::from_iter(
                used.filter_map(|(id, cells)| Some((ids.iter().position(|i| i == id)?, cells))),
            )
        });
        let works = Vec::from_iter(uses.map(|uses| Work { uses, placed: Vec::new() }));
        let subject = |id: &usize| Subject {
            state: &self.resources[*id].states,
            exclusive: self.resources[*id].exclusive,
        };
        let plan = plan(&self.queues, queue, &Vec::from_iter(ids.iter().map(subject)), &[], &works);
        assert_eq!([&plan.used_while_external[..], &plan.never_released[..]].concat(), []);
        let events_of = |mut prologue: Prologue| {
            let mut events = Vec::new();
            emit(&mut prologue.early, |index| ids[index], &mut events);
            emit(&mut prologue.main, |index| ids[index], &mut events);
            events
        };

        for (other, submission) in
            plan.releases.into_iter().enumerate().filter(|(_, d)| !d.changes.is_empty())
        {
            self.push(other, submission.waits, events_of(submission.barriers));
            for (index, span, state) in submission.changes {
                self.resources[ids[index]].states.fill(span, state);
                self.resources[ids[index]].settled = Settled::default();
            }
        }
        if fails {
            return;
        }
        let parts = plan.prologues.into_iter().zip(&recordings);
        let events =
            parts.flat_map(|(prologue, recording)| [events_of(prologue), recording.events.clone()]);
        self.push(queue, plan.waits, events.flatten().collect());
        for (id, states) in ids.iter().zip(plan.states) {
            states.apply(&mut self.resources[*id].states);
        }
        for &(index, cells) in works.iter().flat_map(|work| &work.uses) {
            let settled = &mut self.resources[ids[index]].settled;
            *settled = settled.after(cells, queue);
        }
    }

    pub(super) fn run(&mut self, queue: usize, ops: &[Op]) {
        self.submit(queue, vec![self.record(queue, ops)], false);
    }
}

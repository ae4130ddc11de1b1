//! Joins recordings to the states that earlier submissions left.

use ash::vk::{self, AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};
use smallvec::SmallVec;

use super::{
    AccessSummary, Barrier, Batch, Cells, HeapState, MAX_QUEUES, Owner, PlacedUse, Point, Reason,
    Runs, Span, State,
    draft::Draft,
    hazards::{Dependency, Hazards, Receiver},
    state::Release,
};
use crate::{Access, Scope};

/// The queues, by index.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Queues {
    pub families: [u32; MAX_QUEUES],
    /// The last value submitted. The plan's own submissions take the next.
    pub submitted: [u64; MAX_QUEUES],
    /// A value known to have been reached.
    pub completed: [u64; MAX_QUEUES],
}

/// A resource as the planner sees it.
pub(crate) struct Subject<'a> {
    pub state: &'a Runs<State>,
    pub exclusive: bool,
}

/// What one recording does.
#[derive(Default)]
pub(crate) struct Work<'a> {
    /// Subjects by their index, each with its cells.
    pub uses: Vec<(usize, Cells<'a>)>,
    /// The placed ones among them, in the order in which they last took their bytes.
    pub placed: Vec<PlacedUse<'a>>,
}

/// The barriers ahead of a recording, in two calls because a cell cannot be acquired and then
/// changed again in one.
#[derive(Debug, Default)]
pub(crate) struct Prologue {
    pub early: Batch,
    pub main: Batch,
}

impl Prologue {
    pub(crate) fn is_empty(&self) -> bool {
        self.early.is_empty() && self.main.is_empty()
    }
}

/// Work for another queue, to be submitted first: it gives up what the recordings need.
#[derive(Debug, Default)]
pub(crate) struct ReleaseSubmission {
    pub waits: [u64; MAX_QUEUES],
    pub barriers: Prologue,
    /// To be applied in order once it is submitted, whatever becomes of the rest.
    pub changes: Vec<(usize, Span, State)>,
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// By queue. Those without changes are not submitted.
    pub releases: [ReleaseSubmission; MAX_QUEUES],
    /// The value to wait for on each other queue, or 0.
    pub waits: [u64; MAX_QUEUES],
    /// One for each recording.
    pub prologues: SmallVec<[Prologue; 2]>,
    /// One for each subject, true once everything is submitted.
    pub states: Vec<Draft<State>>,
    /// Subjects of which a cell is read that nothing has written.
    pub read_unwritten: Vec<usize>,
    /// One for each heap, as for `states`.
    pub heaps: Vec<Draft<HeapState>>,
    /// Subjects of which a cell is read that has no contents since it took its memory.
    pub read_undefined: Vec<usize>,
    /// Subjects of which a cell is used that another API or process has.
    pub used_while_external: Vec<usize>,
    /// Subjects of which a cell is acquired from another API or process, and is still ours.
    pub never_released: Vec<usize>,
}

/// Plans one submission to `queue`. No recording may use what an earlier one of it releases.
pub(crate) fn plan(
    queues: &Queues,
    queue: usize,
    subjects: &[Subject<'_>],
    heaps: &[&Runs<HeapState>],
    recordings: &[Work<'_>],
) -> Plan {
    let mut planner = Planner { queues, queue, plan: Plan::unchanged(subjects, heaps, recordings) };
    for recording in recordings {
        let Plan { states, heaps, .. } = &mut planner.plan;
        for placed in &recording.placed {
            if let Some(state) = placed.displaced(&heaps[placed.heap].runs) {
                states[placed.subject].fill(state);
            }
        }
        for placed in &recording.placed {
            placed.occupy(&mut heaps[placed.heap].runs, queues.next(queue));
        }
        let main = Batch::with_capacity(recording.uses.len());
        let mut prologue = Prologue { main, ..Prologue::default() };
        for &(subject, cells) in &recording.uses {
            let exclusive = subjects[subject].exclusive;
            let acquires = match exclusive && !planner.is_at_home(subject) {
                true => planner.take_over(subject, cells),
                false => SmallVec::new(),
            };
            let before = prologue.main.len();
            for (span, summary) in cells.summaries() {
                if summary.acquires_external {
                    planner.acquire_external(subject, span, summary.layout, &mut prologue.main);
                } else {
                    planner.order(subject, exclusive, span, summary, &mut prologue.main);
                }
            }
            let alone = prologue.main.len() == before;
            if alone { &mut prologue.main } else { &mut prologue.early }.extend(acquires);
        }
        planner.plan.prologues.push(prologue);
    }
    planner.plan
}

impl Plan {
    /// Has a copy of each state that the recordings meet.
    fn unchanged(
        subjects: &[Subject<'_>],
        heaps: &[&Runs<HeapState>],
        recordings: &[Work<'_>],
    ) -> Self {
        let mut plan = Self {
            states: subjects.iter().map(|subject| Draft::of(subject.state)).collect(),
            heaps: heaps.iter().map(|heap| Draft::of(heap)).collect(),
            ..Self::default()
        };
        for recording in recordings {
            for &(subject, cells) in &recording.uses {
                let draft = &mut plan.states[subject];
                if draft.is_partial() {
                    cells
                        .summaries()
                        .for_each(|(span, _)| draft.include(subjects[subject].state, &span));
                }
            }
            for placed in &recording.placed {
                plan.heaps[placed.heap].include(heaps[placed.heap], &placed.bytes);
            }
        }
        plan
    }
}

struct Planner<'a> {
    queues: &'a Queues,
    queue: usize,
    plan: Plan,
}

impl Queues {
    fn next(&self, queue: usize) -> Point {
        Point { queue, value: self.submitted[queue] + 1 }
    }

    fn differ(&self, a: usize, b: usize) -> bool {
        self.families[a] != self.families[b]
    }

    fn transfer(&self, resource: usize, release: &Release, dependency: Dependency) -> Barrier {
        let transfer = Some((self.families[release.from.queue], self.families[release.to]));
        Barrier { resource, span: release.span(), dependency, transfer }
    }
}

/// Makes `queue` wait for those of `points` that are on other queues; true if there are any.
fn wait(waits: &mut [u64; MAX_QUEUES], queue: usize, points: impl Iterator<Item = Point>) -> bool {
    let others = points.filter(|point| point.queue != queue);
    others.map(|point| waits[point.queue] = waits[point.queue].max(point.value)).count() > 0
}

impl Planner<'_> {
    /// Whether no cell has to be released or acquired.
    fn is_at_home(&self, subject: usize) -> bool {
        self.plan.states[subject].runs.iter().all(|(_, state)| match state.owner {
            Owner::Nobody | Owner::External => true,
            Owner::Queue(owner) => !self.queues.differ(owner, self.queue),
            Owner::Released(_) => false,
        })
    }

    /// Brings every used cell whose contents matter to our family. Returns our acquires.
    fn take_over(&mut self, subject: usize, cells: Cells<'_>) -> SmallVec<[Barrier; 1]> {
        for (span, summary) in cells.summaries() {
            for (release, layout) in self.releases(subject, span.clone()) {
                if self.queues.differ(release.to, self.queue) {
                    let all = Scope::execution(Stages::ALL_COMMANDS);
                    let (barrier, state) = self.acquire(subject, &release, layout, release.to, all);
                    let submission = &mut self.plan.releases[release.to];
                    wait(&mut submission.waits, release.to, [release.from].into_iter());
                    submission.barriers.early.extend([barrier]);
                    submission.changes.push((subject, release.span(), state));
                }
            }
            if !summary.discard {
                self.release_elsewhere(subject, span, summary.first.layout);
            }
        }

        let mut acquires = SmallVec::new();
        for (span, _) in cells.summaries() {
            for (release, layout) in self.releases(subject, span) {
                let uses = cells.summaries_within(release.span());
                let dst =
                    uses.fold(Scope::NONE, |dst, (_, summary)| dst.union(summary.first.scope));
                acquires.push(self.acquire(subject, &release, layout, self.queue, dst).0);
                wait(&mut self.plan.waits, self.queue, [release.from].into_iter());
            }
        }
        acquires
    }

    /// The open releases that meet `span`, each with its new layout.
    fn releases(&self, subject: usize, span: Span) -> SmallVec<[(Release, Layout); 1]> {
        let states = self.plan.states[subject].runs.within(span);
        let releases = states.filter_map(|(_, state)| match state.owner {
            Owner::Released(release) => Some((release, state.layout)),
            _ => None,
        });
        releases.collect()
    }

    fn acquire(
        &mut self,
        subject: usize,
        release: &Release,
        new_layout: Layout,
        queue: usize,
        dst: Scope,
    ) -> (Barrier, State) {
        let state = State::changed(self.queues.next(queue), new_layout, Hazards::behind(dst));
        self.plan.states[subject].runs.fill(release.span(), state);
        let src = Scope::NONE;
        let old_layout = release.old_layout;
        let reason = Reason::Acquire;
        let dependency = Dependency { src, dst, old_layout, new_layout, reason };
        (self.queues.transfer(subject, release, dependency), state)
    }

    /// The other side's release is not seen, so one barrier covers the span as it was named.
    fn acquire_external(&mut self, subject: usize, span: Span, layout: Layout, out: &mut Batch) {
        let Self { queues, queue, plan } = self;
        let dst = Access::ANY.scope;
        let acquired = State::changed(queues.next(*queue), layout, Hazards::behind(dst));
        plan.states[subject].runs.update(span.clone(), |_, state| {
            match state.owner {
                Owner::Nobody | Owner::External => {}
                Owner::Queue(_) | Owner::Released(_) => plan.never_released.push(subject),
            }
            // The other side has waited for our release, but no tool in this process can tell.
            wait(&mut plan.waits, *queue, state.blockers(true));
            *state = acquired;
        });
        let dependency = Dependency {
            src: Scope::execution(Stages::ALL_COMMANDS),
            dst,
            old_layout: layout,
            new_layout: layout,
            reason: Reason::Acquire,
        };
        let transfer = Some((vk::QUEUE_FAMILY_EXTERNAL, queues.families[*queue]));
        out.extend([Barrier { resource: subject, span, dependency, transfer }]);
    }

    /// Has other families release their part of `span` to us, straight into `new_layout`.
    fn release_elsewhere(&mut self, subject: usize, span: Span, new_layout: Layout) {
        let Self { queues, queue: to, plan } = self;
        let owner = |state: &State| match state.owner {
            Owner::Queue(owner) if queues.differ(owner, *to) && !state.undefined => Some(owner),
            _ => None,
        };
        if plan.states[subject].runs.within(span.clone()).all(|(_, state)| owner(state).is_none()) {
            return;
        }
        plan.states[subject].runs.update(span, |piece, state| {
            let Some(owner) = owner(state) else { return };
            let submission = &mut plan.releases[owner];
            let mut src = state.hazards_on(owner, true).source_of_transition();
            if wait(&mut submission.waits, owner, state.blockers(true)) {
                src.stages |= Stages::ALL_COMMANDS;
            }
            let from = queues.next(owner);
            let old_layout = state.layout;
            let release = Release { start: piece.start, end: piece.end, from, to: *to, old_layout };
            let dst = Scope::NONE;
            let reason = Reason::Release;
            let dependency = Dependency { src, dst, old_layout, new_layout, reason };
            submission.barriers.main.extend([queues.transfer(subject, &release, dependency)]);
            *state = State::released(release, new_layout);
            submission.changes.push((subject, piece, *state));
        });
    }

    /// Orders `summary` after whatever came before, and moves the state past it.
    fn order(
        &mut self,
        subject: usize,
        exclusive: bool,
        span: Span,
        summary: &AccessSummary,
        out: &mut Batch,
    ) {
        let Self { queues, queue, plan } = self;
        let queue = *queue;
        let here = queues.next(queue);
        let split = plan.states[subject].runs.uniform().is_none();
        plan.states[subject].runs.update(span.clone(), |piece, state| {
            if state.written.is_none() && summary.reads_contents() {
                plan.read_unwritten.push(subject);
            }
            if matches!(state.owner, Owner::External) {
                plan.used_while_external.push(subject);
            }
            let contents = summary.contents;
            if contents.reads_lost || (contents.needs_old && state.undefined) {
                plan.read_undefined.push(subject);
            }
            let undefined = contents.defined.map_or(state.undefined, |defined| !defined);
            // Only cells with no contents are still with another family, and their layout is lost too.
            let taken =
                exclusive && matches!(state.owner, Owner::Queue(o) if queues.differ(o, queue));
            let layout = if taken { Layout::UNDEFINED } else { state.layout };
            let transition = layout != summary.first.layout;
            let change = transition || summary.changes;

            let waited = wait(&mut plan.waits, queue, state.blockers(change)) || state.foreign;
            let mut hazards = state.hazards_on(queue, change);
            if let Some(mut dependency) = hazards.enter(layout, summary) {
                if transition && waited {
                    // A layout change follows a semaphore wait only if it has a source stage.
                    dependency.src.stages |= summary.first.stages();
                }
                out.push(subject, piece, dependency);
            }

            if let Some((receiver, new_layout)) = summary.release {
                *state = match receiver {
                    Receiver::Queue(to) => {
                        let Span { start, end } = span;
                        let old_layout = summary.layout;
                        let release = Release { start, end, from: here, to: to.into(), old_layout };
                        State::released(release, new_layout)
                    }
                    Receiver::External => State::external(Some(here), new_layout),
                };
            } else if change {
                *state = State::changed(here, summary.layout, hazards).undefined_if(undefined);
            } else {
                state.read(here, hazards);
                if split {
                    state.forget_when(&queues.completed);
                }
            }
        });
    }
}

impl AccessSummary {
    fn reads_contents(&self) -> bool {
        // A refit writes an acceleration structure, and has no meaning without what it held.
        let refits = self.first.mask().contains(Mask::ACCELERATION_STRUCTURE_READ_KHR);
        refits || (!self.first.scope.writes() && !self.first.mask().is_empty())
    }
}

//! One attempt at a submission, under the locks of some queues: plans it and carries the plan out.

use std::{
    slice,
    sync::{Arc, atomic::Ordering},
};

use ash::vk;
use smallvec::SmallVec;

use super::{
    DeviceQueue, Foreign,
    device_queue::{InFlight, RawQueue},
    group_reads,
    heaps::Heaps,
    top_levels,
};
use crate::{
    Result,
    context::Context,
    error::{refusal, require},
    journal::{Step, Submission},
    lock::Guard,
    recording::Finished,
    track::{
        self, Cells, MAX_QUEUES, Plan, Point, Prologue, Queues, Settled, Subject, Tracker, Work,
    },
    tracked::{AnyResource, Member, Status},
};

pub(super) struct Attempt<'a, 'lock> {
    pub context: &'a Arc<Context>,
    pub device_queues: &'a [Arc<DeviceQueue>],
    pub locked: &'a mut [Option<Guard<'lock, RawQueue>>; MAX_QUEUES],
    pub queue: usize,
    pub recordings: &'a [Finished],
}

pub(super) enum Outcome {
    Submitted(u64),
    /// Nothing was done: these queues, one bit each, must be locked as well, for another attempt.
    Needs(u8),
}

/// The resources that need planning, by rising id, and their locks.
struct Unsettled<'a> {
    resources: &'a [&'a AnyResource],
    statuses: Vec<Guard<'a, Status>>,
    heaps: Heaps<'a>,
    /// Two for each recording: what it reads through groups, and what it names.
    works: SmallVec<[Work<'a>; 2]>,
}

/// Resources by their index, each with what one recording does to it.
type Uses<'a> = Vec<(usize, Cells<'a>)>;

impl<'a> Attempt<'a, '_> {
    pub(super) fn run(mut self, foreign: Foreign<'_>) -> Result<Outcome> {
        let queues = self.snapshot();
        let reads = group_reads::resolve(self.recordings)?;
        let restless = group_reads::restless(&reads, self.queue);
        let (ids, resources) = self.unsettled(queues.submitted[self.queue] + 1, &restless);
        // What one recording unsettles is planned for all of them.
        let direct: SmallVec<[Uses<'_>; 1]> =
            self.recordings.iter().map(|recording| uses_among(recording, &ids)).collect();
        let statuses = resources.iter().map(|resource| resource.tracked.status.lock()).collect();
        // Another thread may have submitted a build of a top level before it was locked.
        if reads.iter().any(|(group, ..)| group.current.is_some()) {
            let windows = group_reads::resolve(self.recordings)?.into_iter().map(|read| read.1);
            if !windows.eq(reads.iter().map(|read| read.1)) {
                return Ok(Outcome::Needs(0));
            }
        }
        let index = |resource: &AnyResource| ids.partition_point(|id| *id < resource.tracked.id);
        let members = group_reads::affected(&resources, direct.iter().flatten(), &restless, index);

        // A settled word, and a member's rest, change only under the lock of the queue concerned.
        let settled = resources.iter().filter_map(|resource| resource.tracked.settled().queue());
        let resting = members.iter().flat_map(|(_, member)| member.resting_queues());
        if let Some(more) = self.unlocked(settled.chain(resting)) {
            return Ok(Outcome::Needs(more));
        }
        let mut spare = self.raw_queue(self.queue).implied.take();
        let mut implied: SmallVec<[_; 1]> = self
            .recordings
            .iter()
            .enumerate()
            .map(|it| group_reads::implied(it, &reads, &members, &mut spare))
            .collect();
        let heaps = Heaps::lock(&resources);
        let mut works = SmallVec::new();
        for ((recording, implied), uses) in self.recordings.iter().zip(&implied).zip(direct) {
            let implied = implied.iter().flat_map(Tracker::iter);
            works.push(Work {
                uses: implied.map(|(index, cells)| (*index, cells)).collect(),
                placed: Vec::new(),
            });
            works.push(Work { uses, placed: heaps.uses_of(recording, &ids) });
        }
        let mut unsettled = Unsettled { resources: &resources, statuses, heaps, works };
        for (resource, status) in resources.iter().zip(&mut unsettled.statuses) {
            resource.tracked.fold_reads(status);
        }
        for (index, member) in &members {
            member.fold_reads(&mut unsettled.statuses[*index]);
        }
        // Releases can have changed states even if the submission itself fails.
        let outcome = self.plan_and_submit(&queues, &mut unsettled, foreign);
        for (index, member) in &members {
            member.update(&unsettled.statuses[*index], self.queue);
        }
        drop(unsettled);
        let spare =
            implied.iter_mut().find_map(Option::take).or(spare).filter(|it| it.len() <= 1024);
        self.raw_queue(self.queue).implied = spare.map(|mut tracker| {
            tracker.clear();
            tracker
        });
        outcome
    }

    fn plan_and_submit(
        &mut self,
        queues: &Queues,
        unsettled: &mut Unsettled<'_>,
        foreign: Foreign<'_>,
    ) -> Result<Outcome> {
        for (recording, works) in self.recordings.iter().zip(unsettled.works.chunks(2)) {
            for &(index, cells) in works.iter().flat_map(|work| &work.uses) {
                recording.admit(
                    &unsettled.resources[index].tracked,
                    &unsettled.statuses[index],
                    cells,
                )?;
            }
        }
        let mut plan = unsettled.plan(queues, self.queue)?;
        let releases = (0..MAX_QUEUES).filter(|queue| !plan.releases[*queue].changes.is_empty());
        if let Some(more) = self.unlocked(releases) {
            return Ok(Outcome::Needs(more));
        }
        for queue in 0..MAX_QUEUES {
            self.submit_releases(queue, &mut plan, unsettled)?;
        }
        let value = self.submit(&mut plan, unsettled, foreign)?;
        unsettled.commit(plan, self.queue);
        for (group, _) in self.recordings.iter().flat_map(|recording| recording.groups().iter()) {
            group.read_by(Point { queue: self.queue, value });
        }
        self.recordings
            .iter()
            .for_each(|recording| recording.submitted(Point { queue: self.queue, value }));
        for event in self.recordings.iter().flat_map(|recording| &recording.groups().events) {
            top_levels::commit(self.context, event, Point { queue: self.queue, value });
        }
        Ok(Outcome::Submitted(value))
    }

    fn snapshot(&self) -> Queues {
        let mut queues = Queues { families: self.context.families, ..Queues::default() };
        for (queue, timeline) in self.context.timelines.iter().enumerate() {
            queues.submitted[queue] = timeline.submitted.load(Ordering::Acquire);
            queues.completed[queue] = timeline.completed.load(Ordering::Acquire);
        }
        queues
    }

    fn unlocked(&self, queues: impl Iterator<Item = usize>) -> Option<u8> {
        let unlocked = queues.filter(|queue| self.locked[*queue].is_none());
        unlocked.map(|queue| 1 << queue).reduce(|a, b| a | b)
    }

    /// Notes the reads that need no planning, and lists the other resources by rising id.
    fn unsettled<'b>(
        &self,
        value: u64,
        restless: &'b [Arc<Member>],
    ) -> (Vec<u64>, Vec<&'b AnyResource>)
    where
        'a: 'b,
    {
        let most = self.recordings.iter().map(|recording| recording.tracker.len()).sum();
        let mut unsettled = Vec::with_capacity(most);
        for recording in self.recordings {
            for (id, (resource, cells)) in recording.tracker.ids().zip(recording.tracker.iter()) {
                let read = cells.settled(self.queue);
                if !read.is_some_and(|read| resource.tracked.reread(read, value)) {
                    unsettled.push((id, &**resource));
                }
            }
        }
        unsettled
            .extend(restless.iter().map(|member| (member.resource.tracked.id, &member.resource)));
        unsettled.sort_unstable_by_key(|(id, _)| *id);
        unsettled.dedup_by_key(|(id, _)| *id);
        unsettled.into_iter().unzip()
    }

    fn raw_queue(&mut self, queue: usize) -> &mut RawQueue {
        self.locked[queue].as_mut().expect("`run` has checked that the queue is locked")
    }

    fn begin_log(&mut self, queue: usize, waits: [u64; MAX_QUEUES]) -> Option<Submission> {
        let context = self.context;
        context.journal.is_logging().then(|| {
            let waits = self.raw_queue(queue).news(waits);
            let waits = waits.map(|point| (context.role(point.queue), point.value)).collect();
            Submission::new(context.role(queue), waits)
        })
    }

    /// Submits the plan's work for another queue, and commits it whatever becomes of the rest.
    fn submit_releases(
        &mut self,
        queue: usize,
        plan: &mut Plan,
        unsettled: &mut Unsettled<'_>,
    ) -> Result<()> {
        let submission = &mut plan.releases[queue];
        let resources = unsettled.resources;
        if submission.changes.is_empty() {
            return Ok(());
        }
        let mut log = self.begin_log(queue, submission.waits);
        let raw = self.raw_queue(queue);
        let steps = log.as_mut().map(|log| &mut log.steps);
        let commands = raw.prologues.get(
            slice::from_mut(&mut submission.barriers),
            |index| &resources[index].tracked,
            steps,
        )?;
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
        // SAFETY: the planner ordered these barriers, and their resources are kept alive below.
        let value = unsafe { raw.submit(&commands, submission.waits, Foreign::default()) }?;
        let after = raw.waited;

        let kept = submission.changes.iter().map(|(index, ..)| resources[*index].clone()).collect();
        self.device_queues[queue].push(InFlight {
            value,
            recordings: SmallVec::new(),
            _resources: kept,
            after,
            call: None,
        });
        for (index, span, state) in submission.changes.drain(..) {
            unsettled.statuses[index].states.fill(span, state);
            resources[index].tracked.settle(Settled::default());
            unsettled.heaps.note_release(&resources[index].tracked, Point { queue, value });
        }
        self.context.journal.log(log, value);
        Ok(())
    }

    fn submit(
        &mut self,
        plan: &mut Plan,
        unsettled: &Unsettled<'_>,
        foreign: Foreign<'_>,
    ) -> Result<u64> {
        let recordings = self.recordings;
        let mut log = self.begin_log(self.queue, plan.waits);
        let raw = self.raw_queue(self.queue);
        let mut commands = SmallVec::<[_; 8]>::new();
        let info = |commands| vk::CommandBufferSubmitInfo::default().command_buffer(commands);
        for (recording, prologues) in recordings.iter().zip(plan.prologues.chunks_mut(2)) {
            if !prologues.iter().all(Prologue::is_empty) {
                let steps: Option<&mut Vec<Step>> = log.as_mut().map(|log| &mut log.steps);
                let resource = |index: usize| &unsettled.resources[index].tracked;
                commands.push(info(raw.prologues.get(prologues, resource, steps)?));
            }
            commands.extend(recording.command_buffers.iter().copied().map(info));
            if let Some(log) = &mut log {
                recording.describe(log);
            }
        }
        let waits: SmallVec<[_; 2]> =
            foreign.waits.iter().copied().chain(unsettled.gates()).collect();
        // SAFETY: the planner ordered the recordings, which go into the in-flight list.
        let value =
            unsafe { raw.submit(&commands, plan.waits, Foreign { waits: &waits, ..foreign }) }?;
        self.context.journal.log(log, value);
        Ok(value)
    }
}

/// What a recording does with the resources that have these ids.
fn uses_among<'a>(recording: &'a Finished, ids: &[u64]) -> Uses<'a> {
    let used = recording.tracker.ids().zip(recording.tracker.iter());
    let find = |(id, (_, cells))| Some((ids.binary_search(&id).ok()?, cells));
    let mut uses = Vec::with_capacity(ids.len().min(recording.tracker.len()));
    uses.extend(used.filter_map(find).take(ids.len()));
    uses
}

impl Unsettled<'_> {
    fn plan(&self, queues: &Queues, queue: usize) -> Result<Plan> {
        let subjects = self.resources.iter().zip(&self.statuses).map(|(resource, status)| {
            Subject { state: &status.states, exclusive: resource.tracked.exclusive }
        });
        let subjects: Vec<_> = subjects.collect();
        let plan = track::plan(queues, queue, &subjects, &self.heaps.states(), &self.works);
        if let Some(&index) = plan.used_while_external.first() {
            return Err(refusal!(
                Misuse,
                self.resources[index].tracked,
                ("another API or process owns it"),
                "take it with `Device::acquire_external` first",
            ));
        }
        if let Some(&index) = plan.never_released.first() {
            return Err(refusal!(
                Misuse,
                self.resources[index].tracked,
                ("it is acquired from another API or process, but this device owns it"),
                "give it away with `Device::release_external` first, and acquire it once",
            ));
        }
        for &index in &plan.read_unwritten {
            require!(
                !self.statuses[index].must_be_written,
                self.resources[index].tracked,
                ("it is read before anything has written it"),
                "submit the recording that uploads or builds it first",
            );
        }
        for &index in &plan.read_undefined {
            let tracked = &self.resources[index].tracked;
            require!(
                tracked.placed.is_none(),
                tracked,
                ("it is read with no contents: they were not written in this frame, or another resource has used its memory since"),
                "write it first, and keep a transient until its last use is recorded",
            );
        }
        Ok(plan)
    }

    /// The waits for swapchain images, each at the stages of the image's first use.
    fn gates<'any>(&self) -> impl Iterator<Item = vk::SemaphoreSubmitInfo<'any>> {
        self.statuses.iter().enumerate().filter_map(|(index, status)| {
            let gate = vk::SemaphoreSubmitInfo::default().semaphore(status.gate?);
            let mut uses =
                self.works.iter().flat_map(|work| &work.uses).filter(|(used, _)| *used == index);
            let (_, first) = uses.find_map(|(_, cells)| cells.summaries().next())?;
            Some(gate.stage_mask(first.first.stages()))
        })
    }

    fn commit(&mut self, mut plan: Plan, queue: usize) {
        self.heaps.commit(&mut plan);
        for (status, states) in self.statuses.iter_mut().zip(plan.states) {
            states.apply(&mut status.states);
        }
        for &(index, cells) in self.works.iter().flat_map(|work| &work.uses) {
            let tracked = &self.resources[index].tracked;
            tracked.settle(tracked.settled().after(cells, queue));
            if cells.summaries().next().is_some() {
                self.statuses[index].gate = None;
            }
        }
    }
}

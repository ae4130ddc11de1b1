//! What one recording does with its resources.

use ash::vk::{self, ImageLayout as Layout, PipelineStageFlags2 as Stages};

use super::{
    AccessSummary, Barrier, Batch, Cells, CommandAccess, Conflict, IdMap, Reason, Runs, Span,
    cells::{Cell, CellId, Table},
    hazards::{Dependency, Receiver},
    id_map::Gap,
};
use crate::{Access, Scope};

/// Where a span goes when the recording ends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination {
    /// It needs no transfer, and is only made ready for this access.
    Here(Access),
    /// It is released to a queue of another family, into the layout of this access.
    Queue(u8, Access),
    /// It is released to another API or process, in this layout.
    External(Layout),
}

/// Commands [`declare`](Self::declare) their uses and then [`flush`](Self::flush) once. `R` is
/// whatever keeps a resource alive.
#[derive(Debug)]
pub(crate) struct Tracker<R> {
    resources: IdMap<R>,
    /// One for each resource. Those past the last resource are spare memory.
    runs: Vec<Runs<CellId>>,
    table: Table,
    /// Covers every cell with a pending use.
    declared: Vec<(usize, Span)>,
    hand_overs: Vec<(usize, Span, Destination)>,
}

impl<R> Default for Tracker<R> {
    fn default() -> Self {
        Self {
            resources: IdMap::default(),
            runs: Vec::new(),
            table: Table::default(),
            declared: Vec::new(),
            hand_overs: Vec::new(),
        }
    }
}

impl<R: Clone> Tracker<R> {
    /// Forgets everything, and keeps the memory.
    pub(crate) fn clear(&mut self) {
        self.resources.clear();
        self.declared.clear();
        self.hand_overs.clear();
        self.table.trim();
    }

    /// The index of the resource with this id, which has `len` cells.
    #[inline(always)]
    pub(crate) fn index(&mut self, id: u64, len: u64, resource: impl FnOnce() -> R) -> usize {
        match self.resources.find(id) {
            Ok(index) => index,
            Err(gap) => self.add(gap, len, resource),
        }
    }

    #[inline(never)]
    fn add(&mut self, gap: Gap, len: u64, resource: impl FnOnce() -> R) -> usize {
        let index = self.resources.add(gap, resource());
        match self.runs.get_mut(index) {
            Some(runs) => runs.reset(len, CellId::default()),
            None => self.runs.push(Runs::new(len, CellId::default())),
        }
        index
    }

    /// Forgets some resources of a finished recording. Returns the new index of each.
    pub(crate) fn retain(
        &mut self,
        mut stays: impl FnMut(&R, Cells<'_>) -> bool,
    ) -> Vec<Option<usize>> {
        let all = std::mem::take(&mut self.resources).into_entries().into_iter().enumerate();
        let indices = Vec::from_iter(all.map(|(old, (id, resource))| {
            stays(&resource, self.cells(old)).then(|| {
                let new = self.resources.index(id, || resource);
                self.runs.swap(old, new);
                new
            })
        }));
        self.hand_overs.retain_mut(|(index, ..)| indices[*index].map(|new| *index = new).is_some());
        indices
    }

    /// How many resources it has.
    pub(crate) fn len(&self) -> usize {
        self.resources.entries().len()
    }

    /// In the order of [`iter`](Self::iter).
    pub(crate) fn ids(&self) -> impl Iterator<Item = u64> {
        self.resources.entries().iter().map(|(id, _)| *id)
    }

    #[inline]
    pub(crate) fn resource(&self, index: usize) -> &R {
        &self.resources.entries()[index].1
    }

    pub(crate) fn cells(&self, index: usize) -> Cells<'_> {
        Cells { runs: &self.runs[index], table: &self.table }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&R, Cells<'_>)> {
        let all = self.resources.entries().iter().zip(&self.runs);
        all.map(|((_, resource), runs)| (resource, Cells { runs, table: &self.table }))
    }

    /// The resources that are given to another queue at the end.
    pub(crate) fn released(&self) -> impl Iterator<Item = u64> {
        let released =
            self.hand_overs.iter().filter(|(.., to)| matches!(to, Destination::Queue(..)));
        released.map(|(index, ..)| self.resources.entries()[*index].0)
    }

    /// Notes a use by the next command.
    #[inline(always)]
    pub(crate) fn declare(
        &mut self,
        index: usize,
        span: Span,
        new: &CommandAccess,
    ) -> Result<(), Conflict> {
        let Some(id) = self.runs[index].direct(&span) else {
            return self.declare_runs(index, span, new);
        };
        let next = self.table.declare(*id, new)?;
        if std::mem::replace(id, next) != next {
            self.declared.push((index, span));
        }
        Ok(())
    }

    /// The same for a use that no later one of its command overlaps. That can mostly be taken as
    /// made at once, and then its barrier is returned and not left to the flush.
    #[inline(always)]
    pub(crate) fn declare_last(
        &mut self,
        index: usize,
        span: Span,
        new: &CommandAccess,
    ) -> Result<Option<&Dependency>, Conflict> {
        let Some(id) = self.runs[index].direct(&span) else {
            return self.declare_runs(index, span, new).map(|()| None);
        };
        *id = self.table.declare(*id, new)?;
        Ok(self.table.flush(id))
    }

    #[inline(never)]
    fn declare_runs(
        &mut self,
        index: usize,
        span: Span,
        new: &CommandAccess,
    ) -> Result<(), Conflict> {
        if self.runs[index].spread(&span) {
            return self.declare(index, span, new);
        }
        let mut outcome = Ok(());
        let mut changed = false;
        self.runs[index].update(span.clone(), |_, id| match self.table.declare(*id, new) {
            Ok(next) => changed |= std::mem::replace(id, next) != next,
            Err(conflict) => outcome = Err(conflict),
        });
        if changed {
            self.declared.push((index, span));
        }
        outcome
    }

    #[inline]
    pub(crate) fn has_declared(&self) -> bool {
        !self.declared.is_empty()
    }

    /// The index of the resource with this id, if it has one.
    pub(crate) fn find(&self, id: u64) -> Option<usize> {
        self.resources.find(id).ok()
    }

    /// What was declared since the last flush, by index and in order.
    pub(crate) fn declared(&self) -> &[(usize, Span)] {
        &self.declared
    }

    /// The uses that the next command was declared to make, by index. Hints are left out.
    pub(crate) fn pending(&self) -> impl Iterator<Item = (usize, Span, Access)> {
        self.declared.iter().flat_map(|(index, span)| {
            self.runs[*index].within(span.clone()).filter_map(|(span, id)| {
                let next = self.table.cell(*id).pending.filter(|next| !next.hint)?;
                Some((*index, span, next.access))
            })
        })
    }

    /// What is handed over at the end, by index.
    pub(crate) fn handed_over(&self) -> impl Iterator<Item = (usize, Span)> {
        self.hand_overs.iter().map(|(index, span, _)| (*index, span.clone()))
    }

    /// Notes that earlier commands made a read, in those cells that none of them named.
    pub(crate) fn assume_read(&mut self, index: usize, span: Span, read: Access) {
        let read = CommandAccess::of(read).into();
        self.runs[index].update(span, |_, id| {
            if self.table.cell(*id).summary.is_none() {
                self.table.change(id, |cell| cell.summary = Some(read));
            }
        });
    }

    /// Notes a read by the next command, in those cells that the command does not write.
    pub(crate) fn declare_unless_written(
        &mut self,
        index: usize,
        span: Span,
        read: Access,
    ) -> Result<(), Conflict> {
        let mut outcome = Ok(());
        self.runs[index].update(span.clone(), |_, id| {
            let pending = self.table.cell(*id).pending;
            if !pending.is_some_and(|next| !next.hint && next.access.scope.writes()) {
                match self.table.declare(*id, &CommandAccess::of(read)) {
                    Ok(next) => *id = next,
                    Err(conflict) => outcome = Err(conflict),
                }
            }
        });
        self.declared.push((index, span));
        outcome
    }

    /// Lets the next use, if it writes, do without the contents.
    pub(crate) fn discard(&mut self, index: usize, span: Span) {
        self.runs[index].update(span, |_, id| self.table.change(id, |cell| cell.discarded = true));
    }

    /// Notes that commands so far have used a resource's memory for something else, in `stages`.
    pub(super) fn overwrite(&mut self, index: usize, stages: Stages) {
        let all = self.runs[index].all();
        self.runs[index].update(all, |_, id| {
            self.table.change(id, |cell| {
                cell.summary = Some(AccessSummary::overwritten(cell.summary, stages))
            });
        });
    }

    /// The same for any stage, in those cells whose contents the next command does without.
    pub(super) fn overwrite_discarded(&mut self, index: usize, span: Span) {
        self.runs[index].update(span, |_, id| {
            self.table.change(id, |cell| {
                let discards = |next: CommandAccess| {
                    next.access.scope.writes() && (next.discard || cell.discarded)
                };
                if cell.pending.is_some_and(discards) {
                    cell.summary =
                        Some(AccessSummary::overwritten(cell.summary, Stages::ALL_COMMANDS));
                }
            });
        });
    }

    /// Takes back what the next command was declared to read, but for indirect arguments.
    pub(crate) fn retract_reads(&mut self, index: usize, span: Span) {
        let is_plain_read = |next: &mut CommandAccess| {
            !next.access.scope.writes() && !next.access.mask().intersects(Access::INDIRECT.mask())
        };
        self.runs[index].update(span, |_, id| {
            self.table.change(id, |cell| _ = cell.pending.take_if(is_plain_read));
        });
    }

    pub(crate) fn hand_over(&mut self, index: usize, span: Span, to: Destination) {
        self.hand_overs.push((index, span, to));
    }

    /// Takes a span from another API or process, which left it in `layout`. The recording must do
    /// nothing else with it.
    pub(crate) fn acquire_external(&mut self, index: usize, span: Span, layout: Layout) {
        let idle = AccessSummary::from(CommandAccess::hint(Access::idle(layout)));
        let summary = Some(AccessSummary { changes: true, acquires_external: true, ..idle });
        self.runs[index].update(span, |_, id| self.table.change(id, |cell| cell.summary = summary));
    }

    /// Takes the declared uses as made, and adds the barriers that they need to `batch`.
    pub(crate) fn flush(&mut self, batch: &mut Batch) {
        self.flush_unless(batch, |_| false);
    }

    /// The same, but leaves out each barrier that `taken` deals with by itself.
    #[inline(always)]
    pub(crate) fn flush_unless(
        &mut self,
        batch: &mut Batch,
        mut taken: impl FnMut(&Dependency) -> bool,
    ) {
        for (index, span) in &self.declared {
            let runs = &mut self.runs[*index];
            match runs.direct(span) {
                Some(id) => {
                    if let Some(barrier) = self.table.flush(id).filter(|barrier| !taken(barrier)) {
                        batch.push(*index, span.clone(), *barrier);
                    }
                }
                None => flush_runs(&self.table, runs, (*index, span.clone()), batch),
            }
        }
        self.declared.clear();
    }

    pub(super) fn index_from(&mut self, other: &Self, index: usize) -> usize {
        let (id, resource) = &other.resources.entries()[index];
        self.index(*id, other.runs[index].all().end, || resource.clone())
    }

    /// Adds a whole flushed recording at the end, with the barriers before it in `batch`.
    pub(crate) fn append(&mut self, other: &Self, batch: &mut Batch) {
        for (theirs, (_, cells)) in other.iter().enumerate() {
            let index = self.index_from(other, theirs);
            for (span, next) in cells.summaries() {
                self.runs[index].update(span, |piece, id| {
                    if let Some(dependency) = self.table.change(id, |cell| cell.append(next)) {
                        batch.push(index, piece, dependency);
                    }
                });
            }
        }
        for (theirs, span, to) in &other.hand_overs {
            let index = self.index_from(other, *theirs);
            self.hand_overs.push((index, span.clone(), *to));
        }
    }

    /// Declares all that `other` has declared. A conflict comes with the resource's index.
    pub(crate) fn declare_all(&mut self, other: &Self) -> Result<(), (usize, Conflict)> {
        for (theirs, (_, cells)) in other.iter().enumerate() {
            let index = self.index_from(other, theirs);
            for (span, id) in cells.runs.iter() {
                if let Some(pending) = &other.table.cell(*id).pending {
                    self.declare(index, span, pending).map_err(|conflict| (index, conflict))?;
                }
            }
        }
        Ok(())
    }

    /// Ends a flushed recording: adds its hand-overs to `batch`. `families` maps queue indices
    /// to families, and `family` is the recording's own.
    pub(crate) fn finish(&mut self, family: u32, families: &[u32], batch: &mut Batch) {
        // The last hand-over of a cell counts, and the earlier ones leave no trace.
        for (index, span, to) in self.hand_overs.iter().rev() {
            self.runs[*index]
                .update(span.clone(), |_, id| self.table.change(id, |cell| send(cell, *to)));
            self.declared.push((*index, span.clone()));
        }
        self.flush(batch);
        self.runs[..self.resources.entries().len()].iter_mut().for_each(Runs::tidy);

        // The runs are final now, so the planner will see the very spans released here.
        self.hand_overs.sort_unstable_by_key(|(index, ..)| *index);
        for group in self.hand_overs.chunk_by(|a, b| a.0 == b.0) {
            let resource = group[0].0;
            batch.extend(self.cells(resource).summaries().filter_map(|(span, summary)| {
                let (receiver, new_layout) = summary.release?;
                let dependency = Dependency {
                    src: summary.hazards.source_of_transition(),
                    dst: Scope::NONE,
                    old_layout: summary.layout,
                    new_layout,
                    reason: Reason::Release,
                };
                let to = match receiver {
                    Receiver::Queue(queue) => families[usize::from(queue)],
                    Receiver::External => vk::QUEUE_FAMILY_EXTERNAL,
                };
                Some(Barrier { resource, span, dependency, transfer: Some((family, to)) })
            }));
        }
    }

    /// Adds a barrier to the host for what was written in the resources that `mapped` picks.
    pub(crate) fn show_host(&self, mapped: impl Fn(&R) -> bool, batch: &mut Batch) {
        for (index, (_, cells)) in self.iter().enumerate().filter(|(_, (r, _))| mapped(r)) {
            for (span, summary) in cells.summaries().filter(|(_, summary)| summary.changes) {
                let src = summary.hazards.write;
                let old_layout = summary.layout;
                let new_layout = summary.layout;
                if !src.stages.is_empty() {
                    let dst = Scope::HOST_READ;
                    let reason = Reason::HostRead;
                    batch.push(
                        index,
                        span,
                        Dependency { src, dst, old_layout, new_layout, reason },
                    );
                }
            }
        }
    }
}

#[inline(never)]
fn flush_runs(
    table: &Table,
    runs: &mut Runs<CellId>,
    (index, span): (usize, Span),
    batch: &mut Batch,
) {
    runs.update(span, |piece, id| {
        if let Some(barrier) = table.flush(id) {
            batch.push(index, piece, *barrier);
        }
    });
}

/// Gives a cell its destination, unless it has one.
fn send(cell: &mut Cell, to: Destination) {
    if cell.pending.is_some() || cell.summary.is_some_and(|summary| summary.release.is_some()) {
        return;
    }
    let (receiver, layout) = match to {
        Destination::Here(access) => return cell.pending = Some(CommandAccess::hint(access)),
        Destination::Queue(queue, access) => (Receiver::Queue(queue), access.layout),
        Destination::External(layout) => (Receiver::External, layout),
    };
    let summary = cell.summary.unwrap_or(CommandAccess::hint(Access::idle(layout)).into());
    let summary = AccessSummary { changes: true, release: Some((receiver, layout)), ..summary };
    *cell = Cell { summary: Some(summary), ..Cell::default() };
}

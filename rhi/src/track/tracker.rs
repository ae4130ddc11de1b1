//! What one recording does with its resources.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Barrier, Batch, Reason, Runs, Span, Usage, Use, hazards::Dependency};
use crate::{Access, Scope};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cell {
    /// What the commands recorded so far do.
    pub usage: Option<Usage>,
    /// What the next command does.
    pending: Option<Use>,
    /// The contents were given up, and nothing has used the cell since.
    discarded: bool,
}

/// Where a span goes when the recording ends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination {
    /// It needs no transfer, and is only made ready for this access.
    Here(Access),
    /// It is released to a queue of another family, into the layout of this access.
    Queue(u8, Access),
}

/// Two accesses that one command or pass cannot make together.
#[derive(Debug)]
pub(crate) struct Conflict(pub Access, pub Access);

/// Commands [`declare`](Self::declare) their uses and then [`flush`](Self::flush) once. `R` is
/// whatever keeps a resource alive.
#[derive(Debug)]
pub(crate) struct Tracker<R> {
    indices: FxHashMap<u64, usize>,
    resources: Vec<(u64, R)>,
    /// One for each resource. Those past the last resource are spare memory.
    cells: Vec<Runs<Cell>>,
    /// Covers every cell with a pending use.
    declared: Vec<(usize, Span)>,
    hand_overs: Vec<(usize, Span, Destination)>,
}

impl<R> Default for Tracker<R> {
    fn default() -> Self {
        Self {
            indices: FxHashMap::default(),
            resources: Vec::new(),
            cells: Vec::new(),
            declared: Vec::new(),
            hand_overs: Vec::new(),
        }
    }
}

impl<R: Clone> Tracker<R> {
    /// Forgets everything, and keeps the memory.
    pub(crate) fn clear(&mut self) {
        self.indices.clear();
        self.resources.clear();
        self.declared.clear();
        self.hand_overs.clear();
    }

    /// The index of the resource with this id, which has `len` cells.
    #[inline]
    pub(crate) fn index(&mut self, id: u64, len: u64, resource: impl FnOnce() -> R) -> usize {
        match self.indices.entry(id) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let index = self.resources.len();
                self.resources.push((id, resource()));
                match self.cells.get_mut(index) {
                    Some(cells) => cells.reset(len, Cell::default()),
                    None => self.cells.push(Runs::new(len, Cell::default())),
                }
                *entry.insert(index)
            }
        }
    }

    /// In the order of [`iter`](Self::iter).
    pub(crate) fn ids(&self) -> impl Iterator<Item = u64> {
        self.resources.iter().map(|(id, _)| *id)
    }

    pub(crate) fn resource(&self, index: usize) -> &R {
        &self.resources[index].1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&R, &Runs<Cell>)> {
        self.resources.iter().map(|(_, resource)| resource).zip(&self.cells)
    }

    /// The resources that are given to another queue at the end.
    pub(crate) fn released(&self) -> impl Iterator<Item = u64> {
        let released =
            self.hand_overs.iter().filter(|(.., to)| matches!(to, Destination::Queue(..)));
        released.map(|(index, ..)| self.resources[*index].0)
    }

    /// Notes a use by the next command. No barrier can come between the uses of one command, so
    /// they must share a layout, and a write goes only with the same kind of write.
    #[inline]
    pub(crate) fn declare(&mut self, index: usize, span: Span, new: Use) -> Result<(), Conflict> {
        let (mut outcome, mut first) = (Ok(()), false);
        self.cells[index].update(span.clone(), |_, cell| {
            first |= cell.pending.is_none();
            match &mut cell.pending {
                Some(old) if !old.hint && !new.hint => {
                    let (a, b) = (old.access, new.access);
                    let writes = a.scope.writes() || b.scope.writes();
                    if a.layout != b.layout || (writes && a.mask() != b.mask()) {
                        outcome = Err(Conflict(a, b));
                    } else {
                        old.access.scope = a.scope.union(b.scope);
                        old.discard &= new.discard;
                    }
                }
                pending => *pending = Some(new),
            }
        });
        if first {
            self.declared.push((index, span));
        }
        outcome
    }

    /// Lets the next use, if it writes, do without the contents.
    pub(crate) fn discard(&mut self, index: usize, span: Span) {
        self.cells[index].update(span, |_, cell| cell.discarded = true);
    }

    pub(crate) fn hand_over(&mut self, index: usize, span: Span, to: Destination) {
        self.hand_overs.push((index, span, to));
    }

    /// Takes the declared uses as made, and adds the barriers that they need to `batch`.
    #[inline]
    pub(crate) fn flush(&mut self, batch: &mut Batch) {
        for (index, span) in self.declared.drain(..) {
            self.cells[index].update(span, |piece, cell| {
                if let Some(mut next) = cell.pending.take() {
                    next.discard |= cell.discarded;
                    if let Some(dependency) = cell.append(&next.into()) {
                        batch.push(index, piece, dependency);
                    }
                }
            });
        }
    }

    fn index_from(&mut self, other: &Self, index: usize) -> usize {
        let (id, resource) = &other.resources[index];
        self.index(*id, other.cells[index].all().end, || resource.clone())
    }

    /// Adds a whole flushed recording at the end, with the barriers before it in `batch`.
    pub(crate) fn append(&mut self, other: &Self, batch: &mut Batch) {
        for (theirs, cells) in other.cells[..other.resources.len()].iter().enumerate() {
            let index = self.index_from(other, theirs);
            for (span, next) in cells.usages() {
                self.cells[index].update(span, |piece, cell| {
                    let discard = next.discard || (cell.discarded && next.first.scope.writes());
                    if let Some(dependency) = cell.append(&Usage { discard, ..*next }) {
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
        for (theirs, cells) in other.cells[..other.resources.len()].iter().enumerate() {
            let index = self.index_from(other, theirs);
            for (span, pending) in cells.iter().filter_map(|(s, cell)| Some((s, cell.pending?))) {
                self.declare(index, span, pending).map_err(|conflict| (index, conflict))?;
            }
        }
        Ok(())
    }

    /// Ends a flushed recording: adds its hand-overs to `batch`. `families` maps queue indices
    /// to families, and `family` is the recording's own.
    pub(crate) fn finish(&mut self, family: u32, families: &[u32], batch: &mut Batch) {
        // The last hand-over of a cell counts, and the earlier ones leave no trace.
        let decided =
            |cell: &Cell| cell.pending.is_some() || cell.usage.is_some_and(|u| u.release.is_some());
        for (index, span, to) in self.hand_overs.iter().rev() {
            self.cells[*index].update(span.clone(), |_, cell| match *to {
                _ if decided(cell) => {}
                Destination::Here(access) => cell.pending = Some(Use::hint(access)),
                Destination::Queue(queue, Access { layout, .. }) => {
                    let usage = cell.usage.unwrap_or(Use::hint(Access::idle(layout)).into());
                    let release = Some((queue, layout));
                    *cell = Cell::default();
                    cell.usage = Some(Usage { changes: true, release, ..usage });
                }
            });
            self.declared.push((*index, span.clone()));
        }
        self.flush(batch);

        // The runs are final now, so the planner will see the very spans released here.
        self.hand_overs.sort_unstable_by_key(|(index, ..)| *index);
        for group in self.hand_overs.chunk_by(|a, b| a.0 == b.0) {
            let resource = group[0].0;
            batch.extend(self.cells[resource].usages().filter_map(|(span, usage)| {
                let (queue, new_layout) = usage.release?;
                let dependency = Dependency {
                    src: usage.hazards.source_of_transition(),
                    dst: Scope::NONE,
                    old_layout: usage.layout,
                    new_layout,
                    reason: Reason::Release,
                };
                let transfer = Some((family, families[usize::from(queue)]));
                Some(Barrier { resource, span, dependency, transfer })
            }));
        }
    }

    /// Adds a barrier to the host for what was written in the resources that `mapped` picks.
    pub(crate) fn show_host(&self, mapped: impl Fn(&R) -> bool, batch: &mut Batch) {
        for (index, (_, cells)) in self.iter().enumerate().filter(|(_, (r, _))| mapped(r)) {
            for (span, usage) in cells.usages().filter(|(_, usage)| usage.changes) {
                let (src, layout) = (usage.hazards.write, usage.layout);
                if !src.stages.is_empty() {
                    let (dst, reason) = (Scope::HOST_READ, Reason::HostRead);
                    let (old_layout, new_layout) = (layout, layout);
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

impl Cell {
    #[inline]
    fn append(&mut self, next: &Usage) -> Option<Dependency> {
        self.discarded = false;
        match &mut self.usage {
            Some(usage) => usage.append(next),
            None => {
                self.usage = Some(*next);
                None
            }
        }
    }
}

impl Runs<Cell> {
    pub(crate) fn usages(&self) -> impl Iterator<Item = (Span, &Usage)> {
        self.usages_within(self.all())
    }

    pub(crate) fn usages_within(&self, span: Span) -> impl Iterator<Item = (Span, &Usage)> {
        self.within(span).filter_map(|(span, cell)| Some((span, cell.usage.as_ref()?)))
    }
}

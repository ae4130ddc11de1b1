//! The states that a recording's cells go through, each stored once.
//!
//! However many resources a recording uses, its cells take only a few dozen distinct values. So a
//! cell is a number, which makes runs cheap to split and merge, and each step from one value to
//! the next is worked out once and then looked up.

use ash::vk::PipelineStageFlags2 as Stages;
use rustc_hash::FxHashMap;

use super::{AccessSummary, CommandAccess, Runs, Settled, Span, hazards::Dependency};
use crate::Access;

/// A table that has grown past this starts afresh with the next recording.
const MOST_VALUES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    /// What the commands recorded so far do.
    pub summary: Option<AccessSummary>,
    /// What the next command does.
    pub pending: Option<CommandAccess>,
    /// The contents were given up, and nothing has used the cell since.
    pub discarded: bool,
}

/// Two accesses that one command or pass cannot make together. Boxed, so that the result
/// of every declaration fits in a register.
#[derive(Debug)]
pub(crate) struct Conflict(pub Box<[Access; 2]>);

impl Cell {
    /// No barrier can come between the uses of one command, so they must share a layout, and a
    /// write goes only with the same kind of write.
    fn declare(&mut self, new: CommandAccess) -> Result<(), Conflict> {
        match &mut self.pending {
            Some(old) if !old.hint && !new.hint => {
                let (a, b) = (old.access, new.access);
                let writes = a.scope.writes() || b.scope.writes();
                if a.layout != b.layout || (writes && a.mask() != b.mask()) {
                    return Err(Conflict(Box::new([a, b])));
                }
                old.access.scope = a.scope.union(b.scope);
                old.discard &= new.discard;
                if old.loads != new.loads {
                    old.loads = old.loads.max(new.loads).filter(|loads| *loads);
                }
            }
            pending => *pending = Some(new),
        }
        Ok(())
    }

    fn flush(&mut self) -> Option<Dependency> {
        let next = self.pending.take()?;
        self.append(&next.into())
    }

    /// Adds `next` at the end, and returns the barrier before it.
    pub(super) fn append(&mut self, next: &AccessSummary) -> Option<Dependency> {
        let discarded = std::mem::take(&mut self.discarded) && next.first.scope.writes();
        let next = AccessSummary { discard: next.discard || discarded, ..*next };
        match &mut self.summary {
            Some(summary) => summary.append(&next),
            None => {
                self.summary = Some(next);
                None
            }
        }
    }
}

/// A [`Cell`] in a [`Table`]. Equal ids mean equal cells, and the default is an unused cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CellId(u32);

#[derive(Debug)]
pub(super) struct Table {
    nodes: Vec<Node>,
    ids: FxHashMap<Cell, CellId>,
}

#[derive(Debug)]
struct Node {
    /// Where each use that was ever declared here leads.
    declared: Vec<(CommandAccess, CellId)>,
    /// Where a flush leads, and its barrier.
    flushed: (CellId, Option<Dependency>),
    read: Option<Settled>,
    cell: Cell,
}

impl Default for Table {
    fn default() -> Self {
        let mut table = Self { nodes: Vec::new(), ids: FxHashMap::default() };
        table.id(Cell::default());
        table
    }
}

impl Table {
    /// To be called while no id is in use.
    pub(super) fn trim(&mut self) {
        if self.nodes.len() > MOST_VALUES {
            *self = Self::default();
        }
    }

    fn id(&mut self, cell: Cell) -> CellId {
        if let Some(id) = self.ids.get(&cell) {
            return *id;
        }
        let mut after = cell;
        let read = cell.summary.as_ref().and_then(Settled::read);
        let barrier = after.flush();
        let after = (after != cell).then(|| self.id(after));
        let id = CellId(self.nodes.len() as u32);
        let flushed = (after.unwrap_or(id), barrier);
        self.nodes.push(Node { declared: Vec::new(), flushed, read, cell });
        self.ids.insert(cell, id);
        id
    }

    #[inline]
    fn node(&self, id: CellId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    pub(super) fn cell(&self, id: CellId) -> &Cell {
        &self.node(id).cell
    }

    /// Takes a step that is not worth remembering.
    pub(super) fn change<T>(&mut self, id: &mut CellId, change: impl FnOnce(&mut Cell) -> T) -> T {
        let mut cell = *self.cell(*id);
        let result = change(&mut cell);
        *id = self.id(cell);
        result
    }

    #[inline(always)]
    pub(super) fn declare(&mut self, id: CellId, new: &CommandAccess) -> Result<CellId, Conflict> {
        match self.node(id).declared.iter().find(|(known, _)| known == new) {
            Some((_, next)) => Ok(*next),
            None => self.learn_declare(id, new),
        }
    }

    #[cold]
    fn learn_declare(&mut self, id: CellId, &new: &CommandAccess) -> Result<CellId, Conflict> {
        let mut next = id;
        self.change(&mut next, |cell| cell.declare(new))?;
        self.nodes[id.0 as usize].declared.push((new, next));
        Ok(next)
    }

    /// Moves a cell past its pending use, and returns the barrier before that.
    #[inline(always)]
    pub(super) fn flush(&self, id: &mut CellId) -> Option<&Dependency> {
        let (next, barrier) = &self.node(*id).flushed;
        *id = *next;
        barrier.as_ref()
    }
}

/// What a recording does with each cell of one resource.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cells<'a> {
    pub(super) runs: &'a Runs<CellId>,
    pub(super) table: &'a Table,
}

impl<'a> Cells<'a> {
    pub(crate) fn summaries(self) -> impl Iterator<Item = (Span, &'a AccessSummary)> {
        self.summaries_within(self.runs.all())
    }

    pub(crate) fn summaries_within(
        self,
        span: Span,
    ) -> impl Iterator<Item = (Span, &'a AccessSummary)> {
        self.runs
            .within(span)
            .filter_map(|(span, id)| Some((span, self.table.cell(*id).summary.as_ref()?)))
    }

    /// The stages in which any cell was last used.
    pub(super) fn last_stages(self) -> Stages {
        let stages = self.summaries().fold(Stages::NONE, |all, (_, it)| all | it.last_stages());
        if stages.is_empty() { Stages::ALL_COMMANDS } else { stages }
    }

    /// The word of a recording for `queue` that reads every cell in one way, and does nothing else.
    #[inline]
    pub(crate) fn settled(self, queue: usize) -> Option<Settled> {
        Some(self.table.node(*self.runs.uniform()?).read?.on(queue))
    }
}

//! A recording that is submitted many times.
//!
//! Its command buffers do not change, and each [`Replay`] shares them. What does depend on the
//! moment is the replay's own: the entries that it sees of each table, and which frame its transients are of.
//!
//! All that the recording only reads becomes a [`Group`], so that a submission plans only those of
//! them which other work has disturbed.

use std::{ops::Deref, sync::Arc};

use rustc_hash::FxHashSet;

use super::{GroupReads, Lease, Recorded};
use crate::{
    Result,
    track::Cells,
    tracked::{Group, Handle, Tracked, Window},
};

/// A finished recording that any number of submissions can run at once.
pub(crate) struct Kept {
    lease: Lease,
    /// The ids of all resources that its commands name, if it has tables.
    named: FxHashSet<u64>,
}

// SAFETY: a shared `Kept` gives only a shared `Recorded`, through which nothing reaches the values
// that are merely `Send`.
unsafe impl Sync for Kept {}

pub(crate) struct Replay {
    pub kept: Arc<Kept>,
    /// In place of the recording's own.
    pub groups: GroupReads,
    /// The generation of each placed resource, in the order of the occupants. A transient has a new
    /// one in each frame. It is empty for the first replay, which has those that were recorded.
    pub generations: Vec<u64>,
}

impl Kept {
    pub(super) fn first_replay(mut lease: Lease) -> Replay {
        let recorded = &mut lease.recorded;
        let has_tables = !recorded.groups.tables.is_empty();
        let named = recorded.tracker.ids().filter(|_| has_tables).collect();
        // A bundle's pass declares its uses one by one, and the log lists them.
        if !recorded.secondary && recorded.log.is_none() {
            group_reads(recorded);
        }
        let mut groups = GroupReads::default();
        groups.add_all(&recorded.groups);
        groups.tables.clone_from(&recorded.groups.tables);
        recorded.groups.tables.iter_mut().for_each(|table| table.snapshot = None);
        Replay { kept: Arc::new(Self { lease, named }), groups, generations: Vec::new() }
    }

    /// Binds its tables as they are now.
    pub(crate) fn bind_tables(&self) -> Result<GroupReads> {
        let mut reads = GroupReads::default();
        for bound in &self.groups.tables {
            bound.table.clone().bind(&mut reads, &bound.layout)?;
        }
        Ok(reads)
    }

    /// Whether its commands bind the very sets of `reads`.
    pub(crate) fn has_sets_of(&self, reads: &GroupReads) -> bool {
        let theirs = reads.tables.iter().map(|table| table.set.0);
        self.groups.tables.len() == theirs.len()
            && self.groups.tables.iter().all(|own| theirs.clone().any(|set| set == own.set.0))
    }

    /// Whether a resource that it names has joined a table of `reads` after the time that `since`
    /// gives for that table's id. The barriers between its commands would then have to be others.
    pub(crate) fn names_a_new_entry(&self, reads: &GroupReads, since: impl Fn(u64) -> u64) -> bool {
        let mut members = Vec::new();
        for table in reads.tables.iter().filter(|table| since(table.id) < table.window.last) {
            table
                .groups
                .iter()
                .for_each(|group| group.joined(since(table.id), table.window, &mut members));
        }
        members.iter().any(|member| self.named.contains(&member.resource.tracked.id))
    }

    /// Whether it writes queries, and so can be in only one submission at a time.
    pub(crate) fn has_queries(&self) -> bool {
        !self.timestamps.is_empty() || !self.queries.is_empty()
    }

    pub(crate) fn reset_queries(&mut self) {
        // SAFETY: each replay holds a share of this until it has retired, and there is none.
        unsafe { self.timestamps.reset(self.context()) };
        // SAFETY: as above.
        unsafe { self.queries.reset(self.context()) };
    }

    /// `reads` has its tables, with its sets.
    pub(crate) fn replay(self: &Arc<Self>, mut reads: GroupReads) -> Replay {
        let of_table = |group| {
            self.groups.tables.iter().flat_map(|it| &it.groups).any(|it| Arc::ptr_eq(it, group))
        };
        for (group, window) in self.groups.iter().filter(|(group, _)| !of_table(group)) {
            reads.add(group, window);
        }
        reads.events.clone_from(&self.groups.events);
        let placed = self.aliases.occupants().into_iter();
        let placed = placed.flat_map(|it| &self.tracker.resource(it.index).tracked.placed);
        let generations = placed.map(|placed| placed.placement().generation).collect();
        Replay { kept: self.clone(), groups: reads, generations }
    }
}

/// Moves the resources that are only read from the tracker into a group.
fn group_reads(recorded: &mut Recorded) {
    let group = Arc::<Group>::default();
    let mut memberships = Vec::new();
    let indices = recorded.tracker.retain(|resource, cells| {
        let stays = !is_plain_read(&resource.tracked, cells);
        if !stays {
            let reads = cells
                .summaries()
                .map(|(span, summary)| group.join_as(resource, span, summary.first));
            memberships.extend(reads);
        }
        stays
    });
    recorded.aliases.renumber(&indices);
    if !memberships.is_empty() {
        recorded.groups.add(&group, Window::at(Group::FIRST));
        recorded.keep_alive.values.push(Box::new(memberships));
    }
}

/// What a table or a top level may read as well stays in the tracker, which has joined the two uses.
fn is_plain_read(resource: &Tracked, cells: Cells<'_>) -> bool {
    resource.settles
        && !matches!(resource.handle, Handle::Structure(..))
        && resource.members.layout().is_none()
        && cells.summaries().all(|(_, it)| !it.changes && !it.first.mask().is_empty())
}

impl Deref for Kept {
    type Target = Recorded;

    #[inline]
    fn deref(&self) -> &Recorded {
        &self.lease.recorded
    }
}

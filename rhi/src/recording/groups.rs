//! The groups that a recording reads, and their members that it also uses directly.
//!
//! A command that reads a [`Group`] reads all its members, but the tracker hears of a read only in
//! the cells that the recording names itself. Those may need barriers between its own commands:
//!
//! - When a cell is first named, the reads that earlier commands made of it are put before that.
//! - When a command reads a group, it reads the members that were named since the last such command.
//!
//! So a cell that the tracker has a summary of is wholly accounted for. Any other was only read,
//! which the submission sees to. The cost follows the direct uses, whatever the group's size.

use std::sync::Arc;

use ash::vk;

use super::{BoundTable, ResourceRef};
use crate::{
    Result,
    error::refusal,
    track::{Span, Tracker, common},
    tracked::{Event, Group, Member, Window},
};

#[derive(Default)]
pub(crate) struct GroupReads {
    groups: Vec<GroupRead>,
    pub tables: Vec<BoundTable>,
    /// What it does with top-level structures and their children, in order.
    pub events: Vec<Event>,
    /// The direct uses of members, in order, by the tracker's index.
    named: Vec<(usize, Span)>,
    /// How many of the tracker's declared uses have been seen.
    seen: usize,
    /// Spare memory, which is left empty.
    members: Vec<Arc<Member>>,
    spans: Vec<(usize, Span)>,
}

struct GroupRead {
    group: Arc<Group>,
    /// What the commands so far have read.
    earlier: Option<Window>,
    /// The same with the next command, if that reads the group.
    next: Option<Window>,
    /// The direct uses from here on came after the last read, or with it.
    unread: usize,
}

impl GroupReads {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.groups.clear();
        self.tables.clear();
        self.events.clear();
        self.named.clear();
        self.seen = 0;
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Arc<Group>, Window)> {
        self.groups.iter().filter_map(|read| Some((&read.group, read.next.or(read.earlier)?)))
    }

    /// Those that the next command reads.
    pub(super) fn read_next(&self) -> impl Iterator<Item = &Arc<Group>> {
        self.groups.iter().filter(|read| read.next.is_some()).map(|read| &read.group)
    }

    /// Whether a command so far has used a top-level structure in a shader.
    pub(crate) fn has_traced(&self) -> bool {
        self.groups.iter().any(|read| read.earlier == Some(Window::CURRENT))
    }

    /// Notes that the next command reads a group.
    pub(crate) fn add(&mut self, group: &Arc<Group>, window: Window) {
        Self::add_to(&mut self.groups, group, window);
    }

    /// Notes that the next command reads one of the [`tables`](Self::tables).
    pub(super) fn read_table(&mut self, place: usize) -> vk::DescriptorSet {
        let BoundTable { groups, window, set: (_, set), .. } = &self.tables[place];
        groups.iter().for_each(|group| Self::add_to(&mut self.groups, group, *window));
        *set
    }

    fn add_to(reads: &mut Vec<GroupRead>, group: &Arc<Group>, window: Window) {
        // Between two builds of a top level lie those of other recordings, so its windows stay apart.
        let merges = |read: &&mut GroupRead| {
            Arc::ptr_eq(&read.group, group)
                && (group.current.is_none()
                    || read.next.or(read.earlier).is_none_or(|own| own == window))
        };
        let Some(read) = reads.iter_mut().find(merges) else {
            let read =
                GroupRead { group: group.clone(), earlier: None, next: Some(window), unread: 0 };
            return reads.push(read);
        };
        let known = read.next.or(read.earlier).unwrap_or(window);
        read.next = Some(Window {
            first: known.first.min(window.first),
            last: known.last.max(window.last),
        });
    }

    /// Notes that the next command uses the top level that has these children.
    pub(crate) fn trace(&mut self, children: &Arc<Group>) {
        self.add(children, Window::CURRENT);
        if !matches!(self.events.last(), Some(Event::Trace(last)) if Arc::ptr_eq(last, children)) {
            self.events.push(Event::Trace(children.clone()));
        }
    }

    /// Notes that the next command reads all that a secondary recording does.
    pub(crate) fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(group, window)| self.add(group, window));
        self.events.extend_from_slice(&other.events);
    }

    /// Forgets the reads of a command that did not come about.
    pub(super) fn abandon(&mut self) {
        self.groups.iter_mut().for_each(|read| read.next = None);
    }

    /// Puts the reads of earlier commands before a direct use of a span.
    fn precede(
        &mut self,
        tracker: &mut Tracker<ResourceRef>,
        queue: usize,
        (index, span): (usize, Span),
    ) {
        tracker.resource(index).tracked.members.meeting(&span, &mut self.members);
        if !self.members.is_empty() {
            self.named.push((index, span.clone()));
        }
        for member in self.members.drain(..) {
            // What a trace reads is not known yet. A change of a bottom level waits for them all.
            let was_read = |read: &GroupRead| {
                let known = read.earlier.filter(|window| *window != Window::CURRENT);
                known.is_some_and(|window| member.is_in(&read.group, window))
            };
            if self.groups.iter().any(was_read) {
                tracker.assume_read(index, common(&span, &member.span), member.access(queue));
            }
        }
    }

    fn see_declared(&mut self, tracker: &mut Tracker<ResourceRef>, queue: usize) {
        while let Some((index, span)) = tracker.declared().get(self.seen) {
            if !tracker.resource(*index).tracked.members.is_empty() {
                self.precede(tracker, queue, (*index, span.clone()));
            }
            self.seen += 1;
        }
    }

    pub(super) fn before_flush(&mut self, tracker: &mut Tracker<ResourceRef>, queue: usize) {
        self.see_declared(tracker, queue);
        self.seen = 0;
    }

    pub(super) fn before_hand_overs(&mut self, tracker: &mut Tracker<ResourceRef>, queue: usize) {
        let mut spans = std::mem::take(&mut self.spans);
        spans.extend(tracker.handed_over());
        spans.drain(..).for_each(|span| self.precede(tracker, queue, span));
        self.spans = spans;
    }

    /// To be called with the uses of a secondary recording, before they are appended.
    pub(super) fn before_append(
        &mut self,
        tracker: &mut Tracker<ResourceRef>,
        queue: usize,
        other: &Tracker<ResourceRef>,
    ) {
        let mut spans = std::mem::take(&mut self.spans);
        members_of(other, tracker, &mut spans);
        let named = self.named.len();
        spans.drain(..).for_each(|span| self.precede(tracker, queue, span));
        // `name_all` adds them later, so that they are not read before the secondary writes them.
        self.named.truncate(named);
        self.spans = spans;
    }

    /// Notes the direct uses of a secondary recording, which may come after its own reads.
    pub(super) fn name_all(
        &mut self,
        tracker: &mut Tracker<ResourceRef>,
        other: &Tracker<ResourceRef>,
    ) {
        members_of(other, tracker, &mut self.named);
    }

    /// Declares the next command's reads of groups, after all its direct uses. A member that the
    /// command writes is left out.
    pub(super) fn declare(
        &mut self,
        tracker: &mut Tracker<ResourceRef>,
        queue: usize,
    ) -> Result<()> {
        let before_command = self.named.len();
        self.see_declared(tracker, queue);
        let mut outcome = Ok(());
        for read in &mut self.groups {
            let Some(window) = read.next.take() else { continue };
            if read.earlier == Some(window) && read.unread == self.named.len() {
                continue;
            }
            match read.earlier {
                Some(earlier) if earlier.first == window.first => {
                    self.spans.extend_from_slice(&self.named[read.unread..before_command]);
                    if earlier.last < window.last {
                        read.group.joined(earlier.last, window, &mut self.members);
                    }
                    for member in self.members.drain(..) {
                        let index = tracker.find(member.resource.tracked.id);
                        self.spans.extend(
                            index.into_iter().flat_map(|index| {
                                named_within(tracker, index, member.span.clone())
                            }),
                        );
                    }
                }
                _ => {
                    let members = (0..tracker.len())
                        .filter(|index| !tracker.resource(*index).tracked.members.is_empty());
                    self.spans.extend(members.flat_map(|index| {
                        named_within(tracker, index, 0..tracker.resource(index).tracked.len)
                    }));
                }
            }
            self.spans.extend_from_slice(&self.named[before_command..]);
            read.earlier = Some(window);
            read.unread = before_command;
            for (index, span) in self.spans.drain(..) {
                tracker.resource(index).tracked.members.meeting(&span, &mut self.members);
                for member in self.members.drain(..).filter(|it| it.is_in(&read.group, window)) {
                    let span = common(&span, &member.span);
                    if let Err(conflict) =
                        tracker.declare_unless_written(index, span, member.access(queue))
                    {
                        outcome = Err(refusal!(
                            Misuse,
                            member.resource.tracked,
                            (
                                "one command or pass reads it in the layout {:?}, and through a table in {:?}",
                                conflict.0[0].layout(),
                                member.layout
                            ),
                            "read it through the table alone, or in a pass of its own",
                        ));
                    }
                }
            }
        }
        self.seen = tracker.declared().len();
        outcome
    }
}

/// Lists the spans of members that `other` uses, by their index in `tracker`.
fn members_of(
    other: &Tracker<ResourceRef>,
    tracker: &mut Tracker<ResourceRef>,
    out: &mut Vec<(usize, Span)>,
) {
    for (resource, cells) in other.iter().filter(|(it, _)| !it.tracked.members.is_empty()) {
        let index = tracker.index(resource.tracked.id, resource.tracked.len, || resource.clone());
        out.extend(cells.summaries().map(|(span, _)| (index, span)));
    }
}

/// The parts of a span that earlier commands have named.
fn named_within(
    tracker: &Tracker<ResourceRef>,
    index: usize,
    span: Span,
) -> impl Iterator<Item = (usize, Span)> {
    tracker.cells(index).summaries_within(span).map(move |(span, _)| (index, span))
}

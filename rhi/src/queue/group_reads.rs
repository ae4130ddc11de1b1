//! What a submission has to plan for the groups that it reads, and for the members that it uses.

use std::sync::Arc;

use smallvec::SmallVec;

use super::top_levels::Forecast;
use crate::{
    Result,
    recording::Finished,
    track::{Cells, Span, Tracker},
    tracked::{AnyResource, Group, Member, Window},
};

/// A group, what a recording reads of it, and that recording's index.
pub(super) type Read<'a> = (&'a Arc<Group>, Window, usize);

/// The reads of all recordings, with the build that each trace will find in a top level. That holds
/// for as long as the top level is locked, or settled on a queue that is.
pub(super) fn resolve(recordings: &[Finished]) -> Result<SmallVec<[Read<'_>; 4]>> {
    let mut reads = SmallVec::new();
    let mut forecast = Forecast::default();
    for (index, recording) in recordings.iter().enumerate() {
        // A trace after a build in its own recording needs no more, since that build reads as much.
        reads.extend(recording.groups().iter().map(|(group, window)| match window {
            Window::CURRENT => (group, Window::at(forecast.current(group).tick), index),
            _ => (group, window, index),
        }));
        recording.groups().events.iter().try_for_each(|event| forecast.play(event))?;
    }
    Ok(reads)
}

/// The members that are read and do not rest on `queue`.
pub(super) fn restless(reads: &[Read<'_>], queue: usize) -> Vec<Arc<Member>> {
    let mut members = Vec::new();
    for (group, window, _) in reads {
        group.restless(queue, *window, &mut members);
    }
    members
}

/// Every member whose state the plan can touch, with the index of its resource, sorted by group. `direct` has the
/// recordings' own uses, and `index` finds a restless member's resource.
pub(super) fn affected<'a>(
    resources: &[&AnyResource],
    direct: impl Iterator<Item = &'a (usize, Cells<'a>)>,
    restless: &[Arc<Member>],
    index: impl Fn(&AnyResource) -> usize,
) -> Vec<(usize, Arc<Member>)> {
    let direct = direct.filter(|(index, _)| !resources[*index].tracked.members.is_empty());
    let direct =
        direct.flat_map(|&(index, cells)| cells.summaries().map(move |(span, _)| (index, span)));
    let read = restless.iter().map(|member| (index(&member.resource), member.span.clone()));
    // Many kept recordings may read one buffer, each through a member of its own.
    let mut spans: SmallVec<[_; 4]> = direct.chain(read).collect();
    spans.sort_unstable_by_key(|(index, span)| (*index, span.start, span.end));
    spans.dedup();
    let mut affected = Vec::new();
    let mut found = Vec::new();
    for (index, span) in spans {
        resources[index].tracked.members.meeting(&span, &mut found);
        affected.extend(found.drain(..).map(|member| (index, member)));
    }
    affected.sort_unstable_by_key(|(index, it)| {
        (Arc::as_ptr(&it.group), *index, it.span.start, Arc::as_ptr(it))
    });
    affected.dedup_by_key(|(_, member)| Arc::as_ptr(member));
    affected
}

/// The reads that a recording makes of these members and does not know of, if there are any. The
/// result holds the index of each resource, and is planned like a recording that comes first.
pub(super) fn implied(
    (place, recording): (usize, &Finished),
    groups: &[Read<'_>],
    members: &[(usize, Arc<Member>)],
    spare: &mut Option<Tracker<usize>>,
) -> Option<Tracker<usize>> {
    let mut reads = None;
    let own = groups[groups.partition_point(|(.., reader)| *reader < place)..].iter();
    let own = own.take_while(|(.., reader)| *reader == place).flat_map(|&(group, window, _)| {
        let first = members.partition_point(|(_, it)| Arc::as_ptr(&it.group) < Arc::as_ptr(group));
        let members = members[first..].iter().take_while(|(_, it)| Arc::ptr_eq(&it.group, group));
        members.filter(move |(_, member)| member.is_in(group, window))
    });
    for (index, member) in own {
        let tracked = &member.resource.tracked;
        let mut read = |span: Span| {
            if !span.is_empty() {
                let reads = reads.get_or_insert_with(|| spare.take().unwrap_or_default());
                let own = reads.index(tracked.id, tracked.len, || *index);
                reads.assume_read(own, span, member.access(recording.queue));
            }
        };
        let cells = recording.tracker.find(tracked.id).map(|own| recording.tracker.cells(own));
        let mut start = member.span.start;
        for (known, _) in cells.into_iter().flat_map(|it| it.summaries_within(member.span.clone()))
        {
            read(start..known.start);
            start = known.end;
        }
        read(start..member.span.end);
    }
    reads
}

//! Many resources that are read together and seldom change, tracked at the cost of what changed.
//!
//! A *member* is a span of a resource. It *rests* on a queue if that queue can read it in any
//! shader with no barrier and no wait. For each queue, a [`Group`] lists the members that do not.
//!
//! - A submission that reads the group plans only that list, and notes one timeline value for all
//!   the rest.
//! - A resource knows its members. Before anything else is planned for it, the group's last reads
//!   are folded into its state. Afterwards, members that no longer rest go back on the lists.
//!
//! Whether a member rests on a queue changes only under that queue's lock and the resource's. So
//! whoever holds a queue can trust its list.
//!
//! Members come and go while recordings that read the group are under way. The group's owner
//! therefore counts its changes as a time, and a recording reads the members of a [`Window`] of it.
//! The owner keeps each [`Membership`] until no such recording is left.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{
        Arc, Weak,
        atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use ash::vk::{AccessFlags2 as Mask, ImageLayout as Layout};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{AnyResource, Handle, Status, span_index::SpanIndex};
use crate::{
    Access,
    context::{Context, new_id},
    track::{MAX_QUEUES, Point, Span},
};

/// Locks order every access to the atomics here that matters, so they are all relaxed.
#[derive(Default)]
pub(crate) struct Group {
    /// For each queue, the last submission that read it. Used only under that queue's lock.
    reads: [AtomicU64; MAX_QUEUES],
    roster: Mutex<Roster>,
    /// Only for the [children](super::Children) of a top-level structure.
    pub current: Option<Mutex<Current>>,
}

/// The build of a top level that was last submitted. Its tick is 0 if there is none.
#[derive(Clone)]
pub(crate) struct Current {
    /// The top level's.
    pub name: Arc<str>,
    pub tick: u64,
    pub instances: u32,
    /// The name of a child that has changed since, so that its bounds in the top level are wrong.
    pub changed_child: Option<Arc<str>>,
}

/// When a member joined, and its id.
type Key = (u64, u64);

#[derive(Default)]
struct Roster {
    members: BTreeMap<Key, Arc<Member>>,
    /// Those that have not left, by resource and span, each with how often it has joined. A
    /// placeholder that fills many entries of a table is one member.
    present: FxHashMap<(u64, Span), (Weak<Membership>, usize)>,
    /// For each queue, the members that joined after this time do not count as listed yet.
    listed_until: [u64; MAX_QUEUES],
    /// For each queue, every other member that does not rest on it.
    lists: [BTreeSet<Key>; MAX_QUEUES],
}

pub(crate) struct Member {
    pub group: Arc<Group>,
    pub resource: AnyResource,
    pub span: Span,
    pub layout: Layout,
    /// How a kept recording reads it. Shaders may read the members of other groups in any way.
    read: Option<Access>,
    key: Key,
    /// When it left, or `u64::MAX`.
    left: AtomicU64,
    /// The queues on which it rests, one bit each.
    resting: AtomicU8,
}

/// Keeps a member known to its group and to its resource.
pub(crate) struct Membership(Arc<Member>);

/// The times of the first and the last look that a recording took at a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub first: u64,
    pub last: u64,
}

impl Window {
    /// Stands for the tick of the [`Current`] build, until the recording is submitted.
    pub(crate) const CURRENT: Self = Self { first: 0, last: u64::MAX };

    pub(crate) fn at(time: u64) -> Self {
        Self { first: time, last: time }
    }
}

/// The members of one resource, in all groups.
#[derive(Default)]
pub(crate) struct Members {
    count: AtomicUsize,
    spans: Mutex<SpanIndex<Arc<Member>>>,
}

/// The resource is in a group in another layout.
pub(crate) struct OtherLayout;

impl Group {
    pub(super) fn of_children(name: &str) -> Self {
        let current = Current { name: name.into(), tick: 0, instances: 0, changed_child: None };
        Self { current: Some(Mutex::new(current)), ..Self::default() }
    }

    /// What the log knows it by. No other live group has the same.
    pub(crate) fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(crate) fn with_current<T>(&self, work: impl FnOnce(&mut Current) -> T) -> T {
        work(&mut self.current.as_ref().expect("it is of a top level's children").lock())
    }

    /// Adds a span at `time`, which is later than every window so far. All such members of a resource
    /// have one layout: nothing would change it between two commands that read different groups.
    pub(crate) fn join(
        self: &Arc<Self>,
        resource: &AnyResource,
        span: Span,
        layout: Layout,
        time: u64,
    ) -> Result<Arc<Membership>, OtherLayout> {
        let mut roster = self.roster.lock();
        let mut spans = resource.tracked.members.spans.lock();
        if shared_layout(&spans).is_some_and(|known| known != layout) {
            return Err(OtherLayout);
        }
        let part = (resource.tracked.id, span.clone());
        if let Some((membership, joins)) = roster.present.get_mut(&part)
            && let Some(membership) = membership.upgrade()
        {
            *joins += 1;
            return Ok(membership);
        }
        let member = Member::new(self, resource, span, layout, time);
        let membership = Arc::new(member.enter(&mut roster, &mut spans));
        roster.present.insert(part, (Arc::downgrade(&membership), 1));
        Ok(membership)
    }

    /// The time at which a kept recording's members join.
    pub(crate) const FIRST: u64 = 1;

    /// Adds a span that a kept recording reads, in any layout. It never leaves, and no recording
    /// that is still taking commands reads its group.
    pub(crate) fn join_as(
        self: &Arc<Self>,
        resource: &AnyResource,
        span: Span,
        read: Access,
    ) -> Membership {
        let member = Member {
            read: Some(read),
            ..Member::new(self, resource, span, read.layout, Self::FIRST)
        };
        member.enter(&mut self.roster.lock(), &mut resource.tracked.members.spans.lock())
    }

    /// The members that joined after `since`, within `window`.
    pub(crate) fn joined(&self, since: u64, window: Window, out: &mut Vec<Arc<Member>>) {
        let roster = self.roster.lock();
        let members = roster.members.range(times(since, window.last)).map(|(_, member)| member);
        out.extend(members.filter(|member| member.is_within(window)).cloned());
    }

    /// The members within `window` that do not rest on `queue`. Needs that queue's lock.
    pub(crate) fn restless(&self, queue: usize, window: Window, out: &mut Vec<Arc<Member>>) {
        let Roster { members, listed_until, lists, .. } = &mut *self.roster.lock();
        let since = listed_until[queue];
        if since < window.last {
            let new = members.range(times(since, window.last));
            lists[queue].extend(new.filter(|(_, it)| !it.rests_on(queue)).map(|(key, _)| key));
            listed_until[queue] = window.last;
        }
        let listed = lists[queue].range(..=(window.last, u64::MAX)).map(|key| &members[key]);
        out.extend(listed.filter(|member| member.is_within(window)).cloned());
    }

    /// Notes a submission that reads it. Needs the lock of that queue.
    pub(crate) fn read_by(&self, point: Point) {
        self.reads[point.queue].store(point.value, Relaxed);
    }
}

fn shared_layout(spans: &SpanIndex<Arc<Member>>) -> Option<Layout> {
    spans.values().find(|member| member.read.is_none()).map(|member| member.layout)
}

fn times(after: u64, until: u64) -> (Bound<Key>, Bound<Key>) {
    (Bound::Excluded((after, u64::MAX)), Bound::Included((until, u64::MAX)))
}

impl Membership {
    /// Takes back one join, at `time`.
    pub(crate) fn leave(&self, time: u64) {
        let Member { group, resource, span, left, .. } = &*self.0;
        let part = (resource.tracked.id, span.clone());
        let mut roster = group.roster.lock();
        let (_, joins) = roster.present.get_mut(&part).expect("it has joined and not left");
        *joins -= 1;
        if *joins == 0 {
            roster.present.remove(&part);
            left.store(time, Relaxed);
        }
    }
}

impl Drop for Membership {
    /// The work that read it has finished, so its last reads need not be folded into its state.
    fn drop(&mut self) {
        let member = &*self.0;
        let mut roster = member.group.roster.lock();
        roster.members.remove(&member.key);
        roster.lists.iter_mut().for_each(|list| _ = list.remove(&member.key));
        let Members { count, spans } = &member.resource.tracked.members;
        let mut spans = spans.lock();
        spans.remove(&member.span, member.key.1);
        count.store(spans.len(), Relaxed);
    }
}

impl Member {
    fn new(
        group: &Arc<Group>,
        resource: &AnyResource,
        span: Span,
        layout: Layout,
        time: u64,
    ) -> Self {
        Self {
            group: group.clone(),
            resource: resource.clone(),
            span,
            layout,
            read: None,
            key: (time, new_id()),
            left: u64::MAX.into(),
            resting: 0.into(),
        }
    }

    /// Takes the roster of its group and the spans of its resource.
    fn enter(self, roster: &mut Roster, spans: &mut SpanIndex<Arc<Self>>) -> Membership {
        let member = Arc::new(self);
        spans.insert(member.span.clone(), member.key.1, member.clone());
        member.resource.tracked.members.count.store(spans.len(), Relaxed);
        roster.members.insert(member.key, member.clone());
        Membership(member)
    }

    pub(crate) fn is_in(&self, group: &Arc<Group>, window: Window) -> bool {
        Arc::ptr_eq(&self.group, group) && self.is_within(window)
    }

    /// Notes a change of this child, if it is one of that build.
    pub(crate) fn outdate(&self, current: &mut Current) {
        if self.is_within(Window::at(current.tick)) {
            current.changed_child.get_or_insert_with(|| Arc::from(&*self.resource.tracked.name));
        }
    }

    fn is_within(&self, window: Window) -> bool {
        self.key.0 <= window.last && self.left.load(Relaxed) > window.first
    }

    fn rests_on(&self, queue: usize) -> bool {
        self.resting.load(Relaxed) & 1 << queue != 0
    }

    /// The queues whose locks it takes to plan another use of it.
    pub(crate) fn resting_queues(&self) -> impl Iterator<Item = usize> + '_ {
        (0..MAX_QUEUES).filter(|queue| self.rests_on(*queue))
    }

    /// How `queue` reads it.
    pub(crate) fn access(&self, queue: usize) -> Access {
        if let Some(read) = self.read {
            return read;
        }
        let context: &Context = &self.resource.tracked.context;
        if let Handle::Structure(..) = self.resource.tracked.handle {
            return context.structure_read(queue);
        }
        let mask = match self.layout {
            Layout::UNDEFINED | Layout::GENERAL => {
                Mask::SHADER_SAMPLED_READ | Mask::SHADER_STORAGE_READ
            }
            _ => Mask::SHADER_SAMPLED_READ,
        };
        let access = Access::of(context.enabled.shader_stages, mask, self.layout);
        access.on_queue(context.queues[queue].abilities).unwrap_or(access)
    }

    /// Brings the state up to date with its group's reads. Needs its resting queues' locks.
    pub(crate) fn fold_reads(&self, status: &mut Status) {
        for queue in self.resting_queues() {
            let point = Point { queue, value: self.group.reads[queue].load(Relaxed) };
            status.states.update(self.span.clone(), |_, state| state.read_again(point));
        }
    }

    /// Notes where it rests after a submission to `queue`. Needs the same locks, and that queue's.
    pub(crate) fn update(&self, status: &Status, queue: usize) {
        // The host asks the state alone whether it may touch a mapped buffer.
        let can_rest = self.resource.tracked.settles;
        for queue in (0..MAX_QUEUES).filter(|other| *other == queue || self.rests_on(*other)) {
            let access = self.access(queue);
            let mut states = status.states.within(self.span.clone());
            let rests = can_rest && states.all(|(_, state)| state.is_read_as(queue, access));
            if rests == self.rests_on(queue) {
                continue;
            }
            let mut roster = self.group.roster.lock();
            self.resting.fetch_xor(1 << queue, Relaxed);
            if rests {
                roster.lists[queue].remove(&self.key);
            } else if roster.members.contains_key(&self.key) {
                roster.lists[queue].insert(self.key);
            }
        }
    }
}

impl Members {
    /// A member that is joining right now may be missed. It is in no window yet, and rests nowhere.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }

    /// The layout of those that shaders may read in any way, if there are any.
    pub(crate) fn layout(&self) -> Option<Layout> {
        shared_layout(&self.spans.lock())
    }

    /// Those that meet `span`.
    pub(crate) fn meeting(&self, span: &Span, out: &mut Vec<Arc<Member>>) {
        if !self.is_empty() {
            self.spans.lock().meeting(span, |member| out.push(member.clone()));
        }
    }
}

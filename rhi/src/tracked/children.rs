//! The bottom-level structures that a top-level one stands for.
//!
//! They are the members of a [`Group`]. Each recorded build of the top level is one tick of its
//! clock, at which the children that differ from the build before join or leave. A build reads the
//! members of its own tick.
//!
//! A trace reads those of the build that was last *submitted* before it, which may not even have
//! been recorded when the trace is. So it reads [`Window::CURRENT`](super::Window::CURRENT), and
//! its submission puts the group's [`Current`] build in that place.
//!
//! A tick is held by the recording of its build, and for as long as it is current. The build that
//! replaces it waits for all its traces, so that hold ends when the new build retires. A child that
//! has left is dropped once none of its ticks is held.

use std::{
    collections::{BTreeMap, hash_map::Entry},
    ops::Range,
    sync::Arc,
};

use ash::vk::ImageLayout;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{AnyResource, Current, Group, Membership};
use crate::{Result, context::new_id, error::require};

/// Resources, each with how often it was added, and a log of those that came or went. With the log,
/// a top level that is built from one set again and again looks only at the changes.
pub(crate) struct ChildSet {
    id: u64,
    members: FxHashMap<u64, (AnyResource, usize)>,
    /// The ids of the last changes. It is cut once it is no cheaper to read than `members`.
    log: Vec<u64>,
    /// How many changes came before the log.
    forgotten: usize,
}

impl Default for ChildSet {
    fn default() -> Self {
        Self { id: new_id(), members: FxHashMap::default(), log: Vec::new(), forgotten: 0 }
    }
}

impl Clone for ChildSet {
    fn clone(&self) -> Self {
        Self { members: self.members.clone(), ..Self::default() }
    }
}

impl ChildSet {
    pub(crate) fn len(&self) -> usize {
        self.members.len()
    }

    /// One of them. All are of the same device.
    pub(crate) fn any(&self) -> Option<&AnyResource> {
        self.members.values().next().map(|(resource, _)| resource)
    }

    pub(crate) fn contains(&self, id: u64) -> bool {
        self.members.contains_key(&id)
    }

    #[inline]
    pub(crate) fn add(&mut self, id: u64, resource: impl FnOnce() -> AnyResource) -> Result<()> {
        if let Some((_, count)) = self.members.get_mut(&id) {
            *count += 1;
            return Ok(());
        }
        let resource = resource();
        if let Some(other) = self.any() {
            other.tracked.context.require_same(&resource.tracked.context, &resource.tracked)?;
        }
        self.members.insert(id, (resource, 1));
        self.note(id);
        Ok(())
    }

    /// Takes back one `add`.
    pub(crate) fn remove(&mut self, id: u64) {
        let Entry::Occupied(mut entry) = self.members.entry(id) else { return };
        entry.get_mut().1 -= 1;
        if entry.get().1 == 0 {
            entry.remove();
            self.note(id);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.members.clear();
        self.log.clear();
        self.id = new_id();
    }

    fn note(&mut self, id: u64) {
        if self.log.len() > 2 * self.members.len() + 16 {
            let half = self.log.len() / 2;
            self.log.drain(..half);
            self.forgotten += half;
        }
        self.log.push(id);
    }

    fn version(&self) -> (u64, usize) {
        (self.id, self.forgotten + self.log.len())
    }

    /// The ids that may have come or gone since an earlier version, if the log reaches back to it.
    fn changes_since(&self, (id, changes): (u64, usize)) -> Option<&[u64]> {
        self.log.get(changes.checked_sub(self.forgotten).filter(|_| id == self.id)?..)
    }
}

pub(crate) struct Children {
    pub group: Arc<Group>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The tick of the last recorded build. They count from 1.
    now: u64,
    /// The version of the set that `present` equals.
    version: (u64, usize),
    /// By resource id, each with the tick at which it joined.
    present: FxHashMap<u64, (Arc<Membership>, u64)>,
    /// Each with the ticks that it is part of.
    departed: Vec<(Arc<Membership>, Range<u64>)>,
    /// How often each tick is held.
    holds: BTreeMap<u64, usize>,
}

/// Keeps the children of a tick.
pub(crate) struct Hold {
    children: Arc<Children>,
    tick: u64,
}

/// A recorded build or refit of a top level.
pub(crate) struct Build {
    hold: Hold,
    top_level: AnyResource,
    instances: u32,
    refits: bool,
}

/// What a recording does that bears on the current builds.
#[derive(Clone)]
pub(crate) enum Event {
    Build(Arc<Build>),
    /// A refit or a rebuild of a bottom level.
    Change(AnyResource),
    /// A use of the top level that has these children.
    Trace(Arc<Group>),
}

impl Children {
    pub(crate) fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { group: Arc::new(Group::of_children(name)), state: Mutex::default() })
    }

    /// Notes that a build of `top_level`, whose children these are, is being recorded.
    pub(crate) fn record(
        self: &Arc<Self>,
        top_level: AnyResource,
        set: &ChildSet,
        instances: u32,
        refits: bool,
    ) -> Build {
        let state = &mut *self.state.lock();
        state.now += 1;
        match set.changes_since(std::mem::replace(&mut state.version, set.version())) {
            Some(changes) => changes.iter().for_each(|id| state.follow(&self.group, set, *id)),
            None => {
                let gone =
                    Vec::from_iter(state.present.keys().copied().filter(|id| !set.contains(*id)));
                gone.iter()
                    .chain(set.members.keys())
                    .for_each(|id| state.follow(&self.group, set, *id));
            }
        }
        state.holds.insert(state.now, 1);
        Build {
            hold: Hold { children: self.clone(), tick: state.now },
            top_level,
            instances,
            refits,
        }
    }

    /// How many the last recorded build has.
    pub(crate) fn len(&self) -> usize {
        self.state.lock().present.len()
    }
}

impl State {
    /// Lets one resource join or leave, so that it is present if the set has it.
    fn follow(&mut self, group: &Arc<Group>, set: &ChildSet, id: u64) {
        match (self.present.entry(id), set.members.get(&id)) {
            (Entry::Vacant(entry), Some((child, _))) => {
                let joined =
                    group.join(child, 0..child.tracked.len, ImageLayout::UNDEFINED, self.now);
                entry.insert((joined.ok().expect("a structure has no other layout"), self.now));
            }
            (Entry::Occupied(entry), None) => {
                let (membership, joined) = entry.remove();
                membership.leave(self.now);
                self.departed.push((membership, joined..self.now));
            }
            (Entry::Vacant(_), None) | (Entry::Occupied(_), Some(_)) => {}
        }
    }
}

impl Build {
    pub(crate) fn group(&self) -> &Arc<Group> {
        &self.hold.children.group
    }

    pub(crate) fn tick(&self) -> u64 {
        self.hold.tick
    }

    /// Makes it the current one, and returns the tick of the one before.
    pub(crate) fn replace(&self, current: &mut Current) -> u64 {
        current.instances = self.instances;
        current.changed_child = None;
        std::mem::replace(&mut current.tick, self.tick())
    }

    /// Checks that it can follow `current`.
    pub(crate) fn check(&self, current: &Current) -> Result<()> {
        require!(
            !self.refits || current.tick > 0,
            self.top_level.tracked,
            ("it is refitted before it has been built"),
            "submit a build first",
        );
        require!(
            !self.refits || current.instances == self.instances,
            self.top_level.tracked,
            (
                "it is refitted with {} instances, and was built with {}",
                self.instances,
                current.instances
            ),
            "build it anew when their number changes",
        );
        Ok(())
    }

    /// To be called when it is submitted, under the top level's lock. The result keeps the children
    /// of the build before, and must be held until this one has retired.
    pub(crate) fn make_current(&self) -> Option<Hold> {
        let Hold { children, tick } = &self.hold;
        *children.state.lock().holds.entry(*tick).or_default() += 1;
        let earlier = children.group.with_current(|current| self.replace(current));
        (earlier > 0).then(|| Hold { children: children.clone(), tick: earlier })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.children.state.lock();
        let State { holds, departed, .. } = &mut *state;
        let count = holds.get_mut(&self.tick).expect("it was counted when it was made");
        *count -= 1;
        if *count == 0 {
            holds.remove(&self.tick);
        }
        let unheld =
            departed.extract_if(.., |(_, ticks)| holds.range(ticks.clone()).next().is_none());
        // The children go after the lock has.
        let unheld = Vec::from_iter(unheld);
        drop(state);
        drop(unheld);
    }
}

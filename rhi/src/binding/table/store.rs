//! A table's entries over time.
//!
//! Each change is one tick of the table's clock. A recording takes a [`Snapshot`] when it first
//! binds the table, and holds it until its work has retired. An entry that is removed or replaced
//! stays, with its resource and its index, while there is a snapshot from before then. So no
//! recording holds entries one by one.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use ash::vk;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    entry::{Checked, Descriptor},
    sets::Sets,
};
use crate::{
    Result,
    context::{Context, SetLayout, new_id},
    error::{refusal, require, require_support},
    kinds::DescriptorKind as Kind,
    recording::{self, BoundTable, GroupReads, Table},
    track::Point,
    tracked::{Group, Membership, OtherLayout, Window},
};

pub(crate) struct Store {
    id: u64,
    state: Mutex<State>,
    /// The history's time, for those who would take the lock only to find it unchanged.
    now: AtomicU64,
    context: Arc<Context>,
}

#[derive(Default)]
struct State {
    history: History,
    arrays: FxHashMap<Kind, Array>,
    /// The entries that are no longer current, in the order in which they left.
    departed: VecDeque<Departure>,
    sets: Sets,
}

#[derive(Default)]
pub(super) struct History {
    /// The time of the last change.
    pub now: u64,
    /// The time of the last replacement. Recordings of one generation can share a set.
    pub generation: u64,
    /// By the time at which each was added.
    pub entries: BTreeMap<u64, Entry>,
    /// By the time at which each was taken, and an id: its generation, and its submission if it has one.
    snapshots: BTreeMap<(u64, u64), (u64, Option<Point>)>,
}

pub(super) struct Entry {
    pub kind: Kind,
    pub index: u32,
    pub descriptor: Descriptor,
    /// It took the place of another.
    pub replaces: bool,
    memberships: Memberships,
    _sampler: Option<Arc<dyn Send + Sync>>,
}

type Memberships = SmallVec<[Arc<Membership>; 1]>;

/// The entries of one kind.
#[derive(Default)]
struct Array {
    /// For each index that was ever used: when its last entry was added, and that entry's
    /// memberships until it leaves. To find those in the history would take several cache misses.
    added: Vec<(u64, Memberships)>,
    free: Vec<u32>,
    /// Index 0 has an entry, which a binding that is no run-time array needs.
    has_first: bool,
    group: Arc<Group>,
}

struct Departure {
    added: u64,
    left: u64,
    frees_index: bool,
}

/// Keeps the entries that a recording can see.
struct Snapshot {
    store: Arc<Store>,
    key: (u64, u64),
}

impl History {
    /// Whether a recording of this generation has yet to finish.
    pub(super) fn is_in_use(&self, context: &Context, generation: u64) -> bool {
        let later = self.snapshots.range((generation, 0)..).map(|(_, snapshot)| snapshot);
        let mut own = later.take_while(|(known, _)| *known == generation);
        own.any(|(_, point)| point.is_none_or(|point| !context.has_reached(point)))
    }

    /// That of the snapshots which were taken at `time`.
    fn generation_at(&self, time: u64) -> u64 {
        self.snapshots.range((time, 0)..).next().map_or(self.generation, |(_, (known, _))| *known)
    }
}

impl State {
    fn array(&mut self, kind: Kind) -> &mut Array {
        self.arrays.entry(kind).or_default()
    }

    /// Makes an entry, as of the next tick, which the caller must then enter in the history.
    fn join(&mut self, checked: &Checked, index: u32, replaces: bool) -> Result<Entry> {
        let Checked { kind, descriptor, .. } = *checked;
        let time = self.history.now + 1;
        let group = &self.array(kind).group;
        let mut memberships = SmallVec::new();
        for (bound, span) in
            checked.resource.iter().flat_map(|it| it.spans.iter().map(move |span| (it, span)))
        {
            // Only the first span can be refused, since it fixes the layout.
            let joined = group.join(&bound.resource, span.clone(), bound.layout, time);
            memberships.push(joined.map_err(|OtherLayout| {
                refusal!(
                    Misuse,
                    bound.resource.tracked,
                    ("it is in a table with its sampler, in a layout that a storage image cannot have"),
                    "add it as a storage image first, or sample it through `TableEntry::image`",
                )
            })?);
        }
        Ok(Entry {
            kind,
            index,
            descriptor,
            replaces,
            memberships,
            _sampler: checked.sampler.clone(),
        })
    }

    /// Lets the current entry at an index leave, at the present time.
    fn depart(&mut self, kind: Kind, index: u32, frees_index: bool) {
        let (added, memberships) = std::mem::take(&mut self.array(kind).added[index as usize]);
        let left = self.history.now;
        memberships.iter().for_each(|member| member.leave(left));
        self.departed.push_back(Departure { added, left, frees_index });
    }
}

/// Frees the entries that no recording can see. Their resources go after the lock has.
fn release(mut state: MutexGuard<'_, State>) {
    let oldest = state.history.snapshots.first_key_value().map_or(u64::MAX, |((time, _), _)| *time);
    let mut unseen = SmallVec::<[Entry; 4]>::new();
    while let Some(departure) = state.departed.pop_front_if(|it| it.left <= oldest) {
        let entry = state.history.entries.remove(&departure.added).expect("it leaves once");
        if departure.frees_index {
            state.array(entry.kind).free.push(entry.index);
        }
        unseen.push(entry);
    }
    drop(state);
}

impl Store {
    pub(super) fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            id: new_id(),
            state: Mutex::default(),
            now: 0.into(),
            context: context.clone(),
        })
    }

    fn tick(&self, state: &mut State) -> u64 {
        state.history.now += 1;
        self.now.store(state.history.now, Relaxed);
        state.history.now
    }

    pub(super) fn len(&self) -> usize {
        let state = self.state.lock();
        state.history.entries.len() - state.departed.len()
    }

    pub(super) fn add(&self, checked: Checked) -> Result<u32> {
        let kind = checked.kind;
        let capacity = self.context.table_capacity(kind);
        let mut state = self.state.lock();
        let array = state.array(kind);
        let index = array.free.last().copied().unwrap_or(array.added.len() as u32);
        require_support!(
            index < capacity,
            "a texture table",
            ("its {capacity} places for a {kind} are full"),
            "drop some slots, or use a second table",
        );
        let entry = state.join(&checked, index, false)?;
        let now = self.tick(&mut state);
        let current = (now, entry.memberships.clone());
        state.history.entries.insert(now, entry);
        let array = state.array(kind);
        array.has_first |= index == 0;
        match array.free.pop() {
            Some(_) => array.added[index as usize] = current,
            None => array.added.push(current),
        }
        Ok(index)
    }

    pub(super) fn replace(&self, index: u32, checked: Checked) -> Result<()> {
        let mut state = self.state.lock();
        let entry = state.join(&checked, index, true)?;
        let now = self.tick(&mut state);
        state.history.generation = now;
        let current = (now, entry.memberships.clone());
        state.history.entries.insert(now, entry);
        state.depart(checked.kind, index, false);
        state.array(checked.kind).added[index as usize] = current;
        release(state);
        Ok(())
    }

    pub(super) fn remove(&self, kind: Kind, index: u32) {
        let mut state = self.state.lock();
        self.tick(&mut state);
        state.array(kind).has_first &= index != 0;
        state.depart(kind, index, true);
        release(state);
    }

    /// As [`Table::bind`], and with no lock if `reads` has it as it is.
    pub(crate) fn bind_in(
        self: &Arc<Self>,
        reads: &mut GroupReads,
        layout: &Arc<SetLayout>,
    ) -> Result<vk::DescriptorSet> {
        let known = reads.bind_again(self.id, layout, self.now.load(Relaxed));
        known.map_or_else(|| self.clone().bind(reads, layout), Ok)
    }
}

impl Table for Store {
    fn bind(
        self: Arc<Self>,
        reads: &mut GroupReads,
        layout: &Arc<SetLayout>,
    ) -> Result<vk::DescriptorSet> {
        self.context.require_same(layout.context(), &"a texture table")?;
        let mut state = self.state.lock();
        for slot in layout.slots().iter().filter(|slot| slot.count > 0) {
            require!(
                state.array(slot.kind).has_first,
                "a texture table",
                ("binding {} of its set is {slot}, and it has no sampler at index 0", slot.binding),
                "add one with `TableEntry::sampler`, and keep its slot",
            );
        }
        let State { history, sets, .. } = &mut *state;
        let earlier = reads.tables.iter().find(|bound| bound.id == self.id);
        let window =
            Window { first: earlier.map_or(history.now, |it| it.window.first), last: history.now };
        let generation = history.generation_at(window.first);
        let snapshot = earlier.map_or_else(
            || {
                let key = (window.first, new_id());
                history.snapshots.insert(key, (generation, None));
                Some(Arc::new(Snapshot { store: self.clone(), key }) as _)
            },
            |earlier| earlier.snapshot.clone(),
        );
        let set = sets.get(layout, history, generation);
        let kinds =
            layout.slots().iter().map(|slot| slot.kind).filter(|kind| *kind != Kind::Sampler);
        let groups = kinds.map(|kind| state.array(kind).group.clone()).collect();
        // The snapshot takes the lock when it is dropped.
        drop(state);
        let set = set?;
        let id = self.id;
        Ok(reads.bind(BoundTable {
            table: self,
            id,
            layout: layout.clone(),
            set,
            groups,
            window,
            snapshot,
        }))
    }
}

impl recording::Snapshot for Snapshot {
    fn submitted(&self, point: Point) {
        let mut state = self.store.state.lock();
        state
            .history
            .snapshots
            .entry(self.key)
            .and_modify(|(_, submission)| *submission = Some(point));
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let mut state = self.store.state.lock();
        state.history.snapshots.remove(&self.key);
        release(state);
    }
}

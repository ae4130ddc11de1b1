//! One round of planning: what has ended, what is needed, the [plan](super::plan), and its changes.
//!
//! A round runs on a worker, at most once a frame. It takes each texture's lock only for a moment.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use kelson_runtime::Priority;

use super::faults::Faults;
use super::mips::Mips;
use super::need::Feedback;
use super::plan::{self, Item};
use super::table::Slot;
use super::texture::{Entry, State};
use super::{Shared, change};

/// The driver is asked for its budget once in so many rounds.
const ROUNDS_PER_QUERY: u64 = 16;

#[derive(Default)]
pub(super) struct Planner {
    /// In the order in which they were asked for, which settles ties.
    entries: Vec<Weak<Entry>>,
    rounds: u64,
    pub(super) faults: Faults,
}

/// A texture whose mips are known, as the round found it.
struct Found {
    entry: Arc<Entry>,
    mips: Arc<Mips>,
    /// Without its sizes, which it would have to borrow.
    item: Item<'static>,
}

impl Planner {
    /// `unfinished_frame` is the one that may still say what it wants.
    pub(super) fn round(&mut self, shared: &Shared, unfinished_frame: Option<u64>) {
        self.entries.append(&mut shared.added.lock());
        self.entries.retain(|entry| entry.strong_count() > 0);
        if self.rounds.is_multiple_of(ROUNDS_PER_QUERY) || unfinished_frame.is_none() {
            shared.budget.follow(shared.device());
        }
        self.rounds += 1;
        shared.tables().iter().for_each(|table| table.read_feedback());

        self.faults.begin_round(shared);
        let mut found = Vec::new();
        for entry in self.entries.iter().filter_map(Weak::upgrade) {
            let mut state = entry.state.lock();
            self.faults.end_opening(&entry, &mut state);
            self.faults.end_failed_change(&entry, &mut state);
            if !self.faults.is_pausing() {
                start_reload(&entry, &mut state);
            }
            let seen = look(shared, &mut state, unfinished_frame);
            drop(state);
            found.extend(seen.map(|(mips, item)| Found { entry, mips, item }));
        }

        let items: Vec<_> =
            found.iter().map(|it| Item { bytes: &it.mips.bytes, ..it.item }).collect();
        let sum = |bytes: fn(&Item<'_>) -> u64| items.iter().map(bytes).sum::<u64>();
        let readable = items.iter().filter(|item| item.finest <= item.tail());
        let tails = readable.map(|item| item.cost(item.tail())).sum();
        let mut room = shared.budget.room();
        let budget = room.budget;
        room.budget = self.faults.limit(room.budget, tails, sum(|it| it.cost(it.resident)));
        let targets = plan::targets(&items, room.budget);
        shared.full_bytes.store(sum(|item| item.bytes[0]), Relaxed);
        shared.wanted_bytes.store(sum(|item| item.cost(item.wanted())), Relaxed);

        for ((it, item), &target) in found.iter().zip(&items).zip(&targets) {
            note_plan(it, item, target);
        }
        shared.planned_budget.store(budget, Relaxed);
        let mut has_started = false;
        for (index, to) in plan::changes(&items, &targets, room) {
            let Found { entry, mips, .. } = &found[index];
            let allocates = to < mips.tail() || to < items[index].resident;
            if !allocates || !self.faults.is_pausing() {
                let mut state = entry.state.lock();
                if change::start(entry, &mut state, mips.clone(), to) {
                    has_started = true;
                    state.ticket.iter().for_each(|ticket| ticket.start());
                }
            }
        }
        let is_at_rest = !has_started && items.iter().all(|item| !item.is_busy);
        self.faults.end_round(is_at_rest);
    }
}

/// Replaces the images with those of a newer source, at about the same size if there is room.
fn start_reload(entry: &Arc<Entry>, state: &mut State) {
    let Some(next) = state.next.clone().filter(|_| state.change.is_none()) else { return };
    let Some((old, image)) = state.mips.clone().zip(state.image()) else {
        state.mips = state.next.take();
        return entry.shared.changed.lock().push_back(Arc::downgrade(entry));
    };
    let [width, height] = image.size();
    let alike = next.first_within(width.max(height)).min(next.tail());
    let ways = [(&next, alike), (&next, next.tail()), (&old, old.tail() + 1)];
    // The last way makes nothing, and so always has room.
    _ = ways.into_iter().any(|(mips, to)| change::start(entry, state, mips.clone(), to));
}

fn feedback(state: &State) -> Feedback {
    state.slots.iter().map(Slot::feedback).fold(Feedback::default(), Feedback::merge)
}

fn wanted(lod: f32, mips: &Mips) -> Option<usize> {
    lod.is_finite().then(|| (lod as usize).min(mips.count - 1))
}

/// Whether the last plan knew its need, and has been carried out or has failed.
pub(super) fn is_idle(state: &State) -> bool {
    let is_planned = state.mips.as_ref().is_some_and(|mips| {
        let (lod, _) = state.need.weigh(mips.size, state.need.asked(None), feedback(state));
        state.wanted == wanted(lod, mips) && state.planned == state.resident()
    });
    let is_changing = state.opening.is_some() || state.change.is_some() || state.fade.mips > 0.0;
    !is_changing && (is_planned && state.next.is_none() || state.error.is_some())
}

/// `None` while its mips are not known.
fn look(
    shared: &Shared,
    state: &mut State,
    unfinished_frame: Option<u64>,
) -> Option<(Arc<Mips>, Item<'static>)> {
    let seen = feedback(state);
    let asked = state.need.asked(unfinished_frame);
    if let Some((opening, _)) = &state.opening {
        let priority =
            if seen.sharpness > 0 || asked > 0.0 { Priority::High } else { Priority::Low };
        if opening.priority() != priority {
            opening.set_priority(priority);
        }
    }
    let (mips, resident) = match &state.change {
        Some(change) => (change.mips.clone(), change.to),
        None => {
            let mips = state.mips.clone()?;
            let resident = state.resident().unwrap_or(mips.tail() + 1);
            (mips, resident)
        }
    };
    let (lod, weight) = state.need.weigh(mips.size, asked, seen);
    let frame = shared.frame.load(Relaxed);
    if lod < (resident + 1) as f32 {
        state.need.last_needed = frame;
    }
    let item = Item {
        bytes: &[],
        resident,
        is_busy: state.change.is_some(),
        finest: if mips.is_unreadable.load(Relaxed) { resident } else { 0 },
        lod,
        weight,
        idle: frame - state.need.last_needed,
    };
    Some((mips, item))
}

/// For tools, and for the count of what is pending.
fn note_plan(Found { entry, mips, .. }: &Found, item: &Item<'_>, target: usize) {
    let mut state = entry.state.lock();
    state.wanted = wanted(item.lod, mips);
    state.planned = (target <= mips.tail()).then_some(target);
    if item.is_busy {
        return;
    }
    if target >= item.resident {
        state.ticket = None;
        return;
    }
    let missing = target..if item.resident > mips.tail() { mips.count } else { item.resident };
    let bytes = mips.len(missing);
    state.ticket.get_or_insert_with(|| entry.shared.progress.ticket(bytes)).set_bytes(bytes);
}

//! How far a set of loads has come.
//!
//! Each load has a [`ProgressTicket`], which keeps it and its bytes in exactly one [`Tally`] of its
//! [`ProgressCounter`]. So reading the progress costs the same however many loads there are, and a
//! load that is cancelled, at whichever step, leaves the count when its ticket is dropped.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;
use kelson_runtime::Error;
use parking_lot::Mutex;

/// Some loads, and the size of their sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many there are.
    pub count: u64,
    /// The bytes that they read. A file counts from when a worker has looked up its size.
    pub bytes: u64,
}

/// The loads at each stage, at one moment. Cancelled ones are in none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Waiting for a worker or for memory.
    pub pending: Tally,
    /// Being read, decoded or uploaded.
    pub loading: Tally,
    /// All that have become ready so far.
    pub done: Tally,
    /// All that have failed so far.
    pub failed: Tally,
}

/// A load that has just ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ProgressEvent<'a> {
    /// The path as it was given, or the name of the bytes.
    pub name: &'a Path,
    /// Why it failed, if it did.
    pub error: Option<&'a Error>,
    /// With this load counted. Events on different threads may overtake each other.
    pub progress: Progress,
}

type Callback = dyn Fn(&ProgressEvent<'_>) + Send + Sync;

/// Keeps a callback for [`ProgressEvent`]s registered.
#[must_use = "the callback is called only while this lives"]
pub struct ProgressHook {
    _callback: Arc<Callback>,
}

/// Counts the loads that have its tickets. Clones share the counts.
#[derive(Clone, Default)]
pub struct ProgressCounter(Arc<Shared>);

/// In two parts, so that a thread that asks for loads shares no lock with the workers.
#[derive(Default)]
struct Shared {
    /// All tickets so far, as they were issued. Locked after `counts`.
    issued: Mutex<Tally>,
    counts: CachePadded<Mutex<Counts>>,
}

#[derive(Default)]
struct Counts {
    /// What has become of the tickets since. It lacks `issued` in `pending`, which so wraps.
    progress: Progress,
    callbacks: Vec<Weak<Callback>>,
}

/// One load's place in a [`ProgressCounter`]. Dropping it before it has finished cancels it.
pub struct ProgressTicket {
    counter: ProgressCounter,
    /// Locked before the counter.
    place: Mutex<Place>,
}

#[derive(Clone, Copy, PartialEq)]
struct Place {
    stage: Stage,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Pending,
    Loading,
    Done,
    Failed,
}

impl Progress {
    /// Whether no load is pending or loading.
    pub fn is_idle(&self) -> bool {
        self.pending.count + self.loading.count == 0
    }

    /// The part of the loads that is done or has failed: 1 when idle, and otherwise less.
    pub fn fraction(&self) -> f32 {
        if self.is_idle() {
            return 1.0;
        }
        let ended = self.done.count + self.failed.count;
        let all = ended + self.pending.count + self.loading.count;
        (ended as f32 / all as f32).min(1.0_f32.next_down())
    }

    /// Without the loads that had already ended at `earlier`, as for the bar of a second level.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let less = |now: Tally, then: Tally| Tally {
            count: now.count.saturating_sub(then.count),
            bytes: now.bytes.saturating_sub(then.bytes),
        };
        let done = less(self.done, earlier.done);
        let failed = less(self.failed, earlier.failed);
        Self { done, failed, ..*self }
    }

    fn tally(&mut self, stage: Stage) -> &mut Tally {
        match stage {
            Stage::Pending => &mut self.pending,
            Stage::Loading => &mut self.loading,
            Stage::Done => &mut self.done,
            Stage::Failed => &mut self.failed,
        }
    }

    fn add(&mut self, place: Place) {
        self.tally(place.stage).add(Tally { count: 1, bytes: place.bytes });
    }

    fn remove(&mut self, place: Place) {
        let tally = self.tally(place.stage);
        tally.count = tally.count.wrapping_sub(1);
        tally.bytes = tally.bytes.wrapping_sub(place.bytes);
    }
}

impl Tally {
    // Bytes wrap too, since a sparse file can claim any size.
    fn add(&mut self, other: Self) {
        self.count = self.count.wrapping_add(other.count);
        self.bytes = self.bytes.wrapping_add(other.bytes);
    }
}

impl ProgressCounter {
    /// The counts now.
    pub fn get(&self) -> Progress {
        self.read(&self.0.counts.lock())
    }

    fn read(&self, counts: &Counts) -> Progress {
        let mut progress = counts.progress;
        progress.pending.add(*self.0.issued.lock());
        progress
    }

    /// Counts a new load as pending.
    pub fn ticket(&self, bytes: u64) -> ProgressTicket {
        let place = Place { stage: Stage::Pending, bytes };
        self.0.issued.lock().add(Tally { count: 1, bytes });
        ProgressTicket { counter: self.clone(), place: Mutex::new(place) }
    }

    /// Calls `callback`, under no lock, for each ticket that finishes.
    pub fn subscribe(
        &self,
        callback: impl Fn(&ProgressEvent<'_>) + Send + Sync + 'static,
    ) -> ProgressHook {
        let callback: Arc<Callback> = Arc::new(callback);
        let mut counts = self.0.counts.lock();
        counts.callbacks.retain(|known| known.strong_count() > 0);
        counts.callbacks.push(Arc::downgrade(&callback));
        ProgressHook { _callback: callback }
    }
}

/// After [`finish`](Self::finish), nothing changes it.
impl ProgressTicket {
    /// Says how many bytes it reads.
    pub fn set_bytes(&self, bytes: u64) {
        self.update(|place| Place { bytes, ..place }, |_| ());
    }

    /// Counts it as loading.
    pub fn start(&self) {
        self.update(|place| Place { stage: Stage::Loading, ..place }, |_| ());
    }

    /// Counts it as pending again.
    pub fn pause(&self) {
        self.update(|place| Place { stage: Stage::Pending, ..place }, |_| ());
    }

    /// Counts it as done or as failed, and calls the callbacks.
    pub fn finish(&self, name: &Path, error: Option<&Error>) {
        let stage = if error.is_some() { Stage::Failed } else { Stage::Done };
        let read = |counts: &Counts| {
            let is_heard = !counts.callbacks.is_empty();
            is_heard.then(|| (self.counter.read(counts), counts.callbacks.clone()))
        };
        let heard = self.update(|place| Place { stage, ..place }, read);
        if let Some((progress, callbacks)) = heard.flatten() {
            let event = ProgressEvent { name, error, progress };
            callbacks.iter().filter_map(Weak::upgrade).for_each(|callback| callback(&event));
        }
    }

    /// Gives what `read` finds just after the change, if there was one.
    fn update<T>(
        &self,
        change: impl FnOnce(Place) -> Place,
        read: impl FnOnce(&Counts) -> T,
    ) -> Option<T> {
        let mut place = self.place.lock();
        let next = change(*place);
        if place.has_ended() || next == *place {
            return None;
        }
        let mut counts = self.counter.0.counts.lock();
        counts.progress.remove(*place);
        counts.progress.add(next);
        *place = next;
        Some(read(&counts))
    }
}

impl Place {
    fn has_ended(self) -> bool {
        matches!(self.stage, Stage::Done | Stage::Failed)
    }
}

impl Drop for ProgressTicket {
    fn drop(&mut self) {
        let place = *self.place.get_mut();
        if !place.has_ended() {
            self.counter.0.counts.lock().progress.remove(place);
        }
    }
}

impl fmt::Debug for ProgressHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ProgressHook")
    }
}

//! The thread that turns notifications into looks, and looks into calls.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::event::{Event, EventKind, ModifyKind};

use super::folders::{Backend, Folders};
use super::path::{Fingerprint, Route, inside};

/// How long a file must stay as it is before its change is reported.
const REST: Duration = Duration::from_millis(100);
/// A sweep stops after this many paths, so that it holds up no notification.
const SWEEP_STEP: usize = 256;

pub(super) type Callback = dyn Fn() + Send + Sync;

pub(super) enum Message {
    Add { id: u64, path: PathBuf, route: Route, state: Fingerprint, callback: Weak<Callback> },
    Remove(u64),
    Event(notify::Result<Event>),
    Stop,
}

struct Entry {
    path: PathBuf,
    callback: Weak<Callback>,
    route: Route,
    /// The state that the owner knows. `None` once the file is known to have been written, which a
    /// file system with coarse times may not show.
    reported: Option<Fingerprint>,
    /// The new state at the last look, while it is not yet known to be at rest.
    seen: Option<Fingerprint>,
    /// Whether it is in [`Watcher::looks`].
    queued: bool,
}

pub(super) struct Watcher {
    entries: HashMap<u64, Entry>,
    /// The entries that have each place on their route.
    by_place: BTreeMap<PathBuf, Vec<u64>>,
    folders: Folders,
    /// When to look at which entry.
    looks: BTreeSet<(Instant, u64)>,
    /// Entries that may have changed before their folders were watched. They are looked at when
    /// there is no message, so that thousands of them hold up no notification.
    new: Vec<u64>,
    sweep: Sweep,
}

struct Sweep {
    /// The entries that this round has yet to visit.
    left: Vec<u64>,
    pause: Duration,
    /// When the last step ended, and how long it took.
    ended: Instant,
    took: Duration,
}

impl Watcher {
    pub(super) fn new(backend: Backend, pause: Duration) -> Self {
        Self {
            entries: HashMap::new(),
            by_place: BTreeMap::new(),
            folders: Folders::new(backend),
            looks: BTreeSet::new(),
            new: Vec::new(),
            sweep: Sweep { left: Vec::new(), pause, ended: Instant::now(), took: Duration::ZERO },
        }
    }

    pub(super) fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let sweep_at = self.next_sweep();
            let wake_at = self.looks.first().map_or(sweep_at, |&(at, _)| at.min(sweep_at));
            let idle = wake_at.saturating_duration_since(Instant::now());
            match messages.recv_timeout(if self.new.is_empty() { idle } else { Duration::ZERO }) {
                Ok(Message::Add { id, path, route, state, callback }) => {
                    let entry = Entry {
                        path,
                        callback,
                        route: Route::default(),
                        reported: Some(state),
                        seen: None,
                        queued: false,
                    };
                    self.entries.insert(id, entry);
                    self.set_route(id, route);
                    self.watch_folders(id);
                    self.new.push(id);
                }
                Ok(Message::Remove(id)) => {
                    self.set_route(id, Route::default());
                    self.entries.remove(&id);
                }
                Ok(Message::Event(Ok(event))) if !event.need_rescan() => {
                    event.paths.iter().for_each(|path| self.notice(path, event.kind));
                }
                // Notifications were lost, so anything may have happened anywhere.
                Ok(Message::Event(_)) => self.notice(Path::new(""), EventKind::Any),
                Err(RecvTimeoutError::Timeout) => {
                    if let Some(id) = self.new.pop() {
                        self.queue(id, Duration::ZERO);
                    }
                }
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
            let now = Instant::now();
            if let Some(&(at, id)) = self.looks.first().filter(|(at, _)| *at <= now) {
                self.looks.remove(&(at, id));
                self.look(id);
            } else if sweep_at <= now {
                self.sweep();
            }
        }
    }

    /// Queues a look at each entry that an event at `path` may concern.
    fn notice(&mut self, path: &Path, kind: EventKind) {
        let mut ids = Vec::new();
        if matches!(kind, EventKind::Modify(how) if !matches!(how, ModifyKind::Name(_))) {
            ids.extend(self.by_place.get(path).into_iter().flatten());
        } else {
            self.folders.forget(path);
            ids.extend(inside(&mut self.by_place, path).flat_map(|(_, ids)| &*ids));
        }
        if matches!(kind, EventKind::Modify(ModifyKind::Data(_))) {
            for id in &ids {
                self.entries.entry(*id).and_modify(|entry| entry.reported = None);
            }
        }
        ids.extend(path.parent().and_then(|it| self.by_place.get(it)).into_iter().flatten());
        ids.into_iter().for_each(|id| self.queue(id, Duration::ZERO));
    }

    fn queue(&mut self, id: u64, delay: Duration) {
        if let Some(entry) = self.entries.get_mut(&id).filter(|entry| !entry.queued) {
            entry.queued = true;
            self.looks.insert((Instant::now() + delay, id));
        }
    }

    fn look(&mut self, id: u64) {
        let Some(entry) = self.entries.get(&id) else { return };
        let start = Instant::now();
        let route = Route::of(&entry.path);
        if route != entry.route {
            self.set_route(id, route);
        }
        let mut again = self.watch_folders(id);
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.queued = false;

        let state = Some(Fingerprint::of(&entry.path));
        let took = start.elapsed();
        let seen = entry.seen.take();
        if state != entry.reported {
            // A folder in which some file is always being written would never be at rest.
            if seen == state || seen.is_some() && entry.route.ends_in_folder {
                entry.reported = state;
                if let Some(callback) = entry.callback.upgrade() {
                    // The panic has been printed, and the other watches go on.
                    _ = catch_unwind(AssertUnwindSafe(|| callback()));
                }
            } else {
                entry.seen = state;
                again = true;
            }
        }
        if again {
            // A large folder takes long to look at, and must leave time for the others.
            let delay = if entry.route.ends_in_folder { REST.max(took * 4) } else { REST };
            self.queue(id, delay);
        }
    }

    /// True if any folder was new, since it may have changed just before.
    fn watch_folders(&mut self, id: u64) -> bool {
        let folders = self.entries.get(&id).into_iter().flat_map(|entry| entry.route.folders());
        folders.filter(|folder| self.folders.watch(folder)).count() > 0
    }

    fn set_route(&mut self, id: u64, route: Route) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        let old = std::mem::replace(&mut entry.route, route);
        // New users first, so that a folder on both routes stays watched.
        entry.route.folders().for_each(|folder| self.folders.add_user(folder));
        old.folders().for_each(|folder| self.folders.remove_user(folder));
        for place in old.places {
            let ids = self.by_place.entry(place.clone()).or_default();
            ids.retain(|&other| other != id);
            if ids.is_empty() {
                self.by_place.remove(&place);
            }
        }
        for place in &entry.route.places {
            self.by_place.entry(place.clone()).or_default().push(id);
        }
    }

    /// Sweeping takes a hundredth of a core, or a twentieth while it stands in for notifications.
    fn next_sweep(&self) -> Instant {
        let Sweep { left, pause, ended, took } = &self.sweep;
        let (pause, idle) =
            if self.folders.need_polling() { (REST, *took * 20) } else { (*pause, *took * 100) };
        *ended + if left.is_empty() { pause.max(idle) } else { idle }
    }

    fn sweep(&mut self) {
        let start = Instant::now();
        if self.sweep.left.is_empty() {
            self.folders.retry();
            self.sweep.left.extend(self.entries.keys());
        }
        let rest = self.sweep.left.len().saturating_sub(SWEEP_STEP);
        for id in self.sweep.left.split_off(rest) {
            let has_changed = |entry: &Entry| entry.reported != Some(Fingerprint::of(&entry.path));
            if self.entries.get(&id).is_some_and(has_changed) {
                self.queue(id, Duration::ZERO);
            }
        }
        self.sweep.ended = Instant::now();
        self.sweep.took = start.elapsed();
    }
}

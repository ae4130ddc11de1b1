//! From a source as it was spelled to the texture that it turns out to be.
//!
//! Asking must not wait for the file system, so a request begins with an [`Entry`] of its own that
//! has read nothing. A worker then finds the source's [`Identity`]. If another entry has that, the
//! request moves there with its slots and its need, before its own has taken any of the budget. Each
//! reload looks again, since a link may lead elsewhere by then.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use kelson_runtime::{Bytes, Handle};
use parking_lot::Mutex;

use super::Shared;
use super::texture::{Entry, State};
use crate::textures::key::real_path;
use crate::{LoadOptions, TextureSource, Watch};

/// Paths compare as they are spelled, and bytes by their address.
#[derive(Clone)]
pub(super) struct Key {
    pub(super) source: TextureSource<'static>,
    pub(super) options: LoadOptions,
}

/// A key with its path resolved, or its bytes compared by value.
#[derive(PartialEq, Eq)]
pub(super) struct Identity {
    /// Of the rest, so that no lock is held while a file's bytes are hashed.
    hash: u64,
    path: PathBuf,
    bytes: Option<Bytes>,
    options: LoadOptions,
}

/// One spelling of a texture.
pub(super) struct Request {
    pub(super) key: Key,
    entry: Mutex<Arc<Entry>>,
    /// The latest look at the file system.
    pub(super) lookup: Mutex<Handle<()>>,
    /// Held for the whole of a lookup, so that an earlier one cannot undo a later one.
    is_resolved: Mutex<bool>,
    watch: OnceLock<Watch>,
    pub(super) shared: Arc<Shared>,
}

impl Request {
    pub(super) fn new(shared: &Arc<Shared>, key: Key) -> Arc<Self> {
        let entry = Entry::new(shared, key.clone());
        entry.state.lock().keys.push(key.clone());
        Arc::new(Self {
            key,
            entry: Mutex::new(entry),
            lookup: Mutex::new(Handle::ready(())),
            is_resolved: Mutex::new(false),
            watch: OnceLock::new(),
            shared: shared.clone(),
        })
    }

    /// Tells it from all others that are alive.
    pub(super) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(super) fn entry(&self) -> Arc<Entry> {
        self.entry.lock().clone()
    }

    /// The request stays with this entry meanwhile.
    pub(super) fn with_state<T>(&self, action: impl FnOnce(&Entry, &mut State) -> T) -> T {
        let entry = self.entry.lock();
        action(&entry, &mut entry.state.lock())
    }

    /// Has a worker find out what the source is now, and read it.
    pub(super) fn look_up(self: &Arc<Self>) {
        let weak = Arc::downgrade(self);
        let pending = self.shared.progress.ticket(0);
        let task = self.shared.scheduler().task().name("find streamed texture").may_block();
        let mut latest = self.lookup.lock();
        let lookup = task.spawn(move || {
            if let Some(request) = weak.upgrade() {
                request.watch();
                request.resolve();
            }
            drop(pending);
        });
        let _earlier = std::mem::replace(&mut *latest, lookup);
        drop(latest);
    }

    /// Comes before the file is read, so that any change from then on is noticed.
    fn watch(self: &Arc<Self>) {
        let Some(path) = self.key.source.path() else { return };
        if self.shared.cache.shared.watching {
            let weak = Arc::downgrade(self);
            let changed = move || weak.upgrade().iter().for_each(Self::look_up);
            self.watch.get_or_init(|| Watch::new(path, changed));
        }
    }

    fn resolve(&self) {
        let mut is_resolved = self.is_resolved.lock();
        let is_reload = std::mem::replace(&mut *is_resolved, true);
        let own = self.entry();
        // A file that is gone keeps its picture.
        let is_gone = is_reload && self.key.source.path().is_some_and(|path| !path.exists());
        let entry = if is_gone { own.clone() } else { self.enter(&own, Identity::of(&self.key)) };
        if is_reload || Arc::ptr_eq(&entry, &own) {
            let mut state = entry.state.lock();
            // It is read by the spelling that is known to lead there.
            self.key.remove_from(&mut state);
            state.keys.insert(0, self.key.clone());
            entry.open(&mut state, false);
        }
    }

    /// Gives the entry of `identity`, which is the request's from then on.
    fn enter(&self, own: &Arc<Entry>, identity: Identity) -> Arc<Entry> {
        let identity = Arc::new(identity);
        let mut entries = self.shared.entries.lock();
        let entry = entries.get(&identity).and_then(Weak::upgrade).unwrap_or_else(|| {
            let is_shared = own.state.lock().keys.len() > 1;
            let entry =
                if is_shared { Entry::new(&self.shared, self.key.clone()) } else { own.clone() };
            if let Some(former) = entry.state.lock().identity.replace(identity.clone()) {
                entries.remove(&former);
            }
            entries.remove(&identity);
            entries.insert(identity, Arc::downgrade(&entry));
            entry
        });
        if !Arc::ptr_eq(&entry, own) {
            self.move_to(&entry);
        }
        entry
    }

    fn move_to(&self, entry: &Arc<Entry>) {
        let mut own = self.entry.lock();
        let mut state = own.state.lock();
        self.key.remove_from(&mut state);
        let slots = Vec::from_iter(state.slots.extract_if(.., |slot| slot.request == self.id()));
        let need = state.need.clone();
        drop(state);

        let mut state = entry.state.lock();
        state.keys.push(self.key.clone());
        state.slots.extend(slots);
        state.need.include(&need, self.shared.frame.load(Relaxed));
        drop(state);
        *own = entry.clone();
        self.shared.changed.lock().push_back(Arc::downgrade(entry));
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.with_state(|_, state| self.key.remove_from(state));
        let mut requests = self.shared.requests.lock();
        // The same source may have been asked for again meanwhile.
        if requests.get(&self.key).is_some_and(|known| known.strong_count() == 0) {
            requests.remove(&self.key);
        }
    }
}

impl Identity {
    /// It asks the file system.
    fn of(Key { source, options }: &Key) -> Self {
        let path = source.path().map_or_else(|| source.name().to_owned(), real_path);
        let bytes = source.bytes.clone();
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((&path, &bytes, options));
        Self { hash, path, bytes, options: *options }
    }
}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

impl Key {
    pub(super) fn new(source: TextureSource<'_>, options: LoadOptions) -> Self {
        let name = source.name.into_owned().into();
        Self { source: TextureSource { name, bytes: source.bytes }, options }
    }

    fn remove_from(&self, state: &mut State) {
        if let Some(at) = state.keys.iter().position(|key| key == self) {
            state.keys.remove(at);
        }
    }

    fn spelling(&self) -> (&Path, Option<(usize, usize)>, LoadOptions) {
        let place = self.source.bytes.as_ref().map(|bytes| (bytes.as_ptr().addr(), bytes.len()));
        (self.source.name(), place, self.options)
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.spelling() == other.spelling()
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.spelling().hash(state);
    }
}

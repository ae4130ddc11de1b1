//! Reloading files that change.
//!
//! It polls. Unlike notifications, that works alike for saves by renaming, links, network shares
//! and any number of files. A change is acted on once two looks in a row agree, and a file that
//! then fails to load is tried again at its next change.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use kelson_runtime::Handle;

use super::key::{Identity, Request, real_path};
use super::{Load, Texture, TextureCache};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Each pause is at least this many times as long as the look before it.
const IDLE_SHARE: u32 = 20;
/// File times move in steps of less than this.
const TICK: Duration = Duration::from_millis(20);

/// What tells one state of a file from the next. A missing file has the default.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// On Unix, the inode and the time of its last change of any kind.
    node: (u64, i64, i64),
}

impl Stamp {
    /// `None` if the file was written so recently that another write could leave the same stamp.
    pub(super) fn settled(path: &Path) -> Option<Self> {
        let Ok(metadata) = path.metadata() else { return Some(Self::default()) };
        #[cfg(unix)]
        let node = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let node = Default::default();
        let modified = metadata.modified().ok();
        let fresh = modified.is_some_and(|time| time.elapsed().is_ok_and(|age| age < TICK));
        (!fresh).then_some(Self { len: metadata.len(), modified, node })
    }
}

/// A watched file's stamp when it was last read, and when it was last looked at.
pub(super) struct Seen {
    read: Option<Stamp>,
    looked_at: Option<Stamp>,
}

impl Seen {
    pub(super) fn new(stamp: Option<Stamp>) -> Self {
        Self { read: stamp, looked_at: stamp }
    }

    /// Whether the file has changed and come to rest. If so, it counts as read.
    fn is_due(&mut self, now: Option<Stamp>) -> bool {
        let at_rest = std::mem::replace(&mut self.looked_at, now) == now && now.is_some();
        at_rest && std::mem::replace(&mut self.read, now) != now
    }
}

/// The thread that looks at the files. Dropping this ends it, and waits for that.
pub(super) struct Watcher(Option<(Sender<()>, JoinHandle<()>)>);

impl Watcher {
    pub(super) fn start(cache: TextureCache) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("kelson-textures".into());
        let thread = thread.spawn(move || watch(&cache, &stopped));
        let report = |error: &_| log::error!("changed textures will not reload: {error}");
        Self(thread.inspect_err(report).ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.0.take() else { return };
        drop(stop);
        // The thread may itself have dropped a loader that held the cache.
        if thread.thread().id() != thread::current().id() {
            _ = thread.join();
        }
    }
}

fn watch(cache: &TextureCache, stopped: &Receiver<()>) {
    // A newer reload takes the place of an older one, which cancels that.
    let mut reloads = HashMap::<Identity, Reload>::new();
    let mut pause = SHORTEST_PAUSE;
    while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let start = Instant::now();
        reloads.retain(|_, reload| !reload.apply());
        for (request, handle) in cache.shared.requests.entries() {
            if let Some(reload) = look(cache, &request, handle) {
                reloads.insert(request.identity(), reload);
            }
        }
        pause = SHORTEST_PAUSE.max(start.elapsed() * IDLE_SHARE);
    }
}

fn look(cache: &TextureCache, request: &Request, old: Handle<Texture>) -> Option<Reload> {
    let path = request.source.path().filter(|_| old.is_finished())?;
    let now = Stamp::settled(path);
    if !request.seen.lock().as_mut()?.is_due(now) {
        return None;
    }
    if !old.is_ready() {
        cache.shared.loads.invalidate(&request.identity());
        cache.shared.requests.invalidate(request);
        return None;
    }
    // A link that leads elsewhere now must not change the texture of its former target.
    if now != Some(Stamp::default()) && request.real_path() != Some(&real_path(path)) {
        cache.shared.requests.invalidate(request);
        return None;
    }
    Some(Reload { old, new: Load::new(cache, request).spawn() })
}

struct Reload {
    old: Handle<Texture>,
    new: Handle<Texture>,
}

impl Reload {
    /// Whether it has ended. Only the watcher's thread replaces images, so no late result can
    /// overwrite a newer one.
    fn apply(&self) -> bool {
        match (self.new.try_result(), self.old.try_get()) {
            (None, _) => return false,
            (Some(Ok(new)), Some(old)) => old.replace(new),
            (Some(Err(error)), _) => log::warn!("keeping the old picture: {error}"),
            (Some(Ok(_)), None) => {}
        }
        true
    }
}

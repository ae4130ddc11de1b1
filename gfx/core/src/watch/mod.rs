//! Noticing that files change.
//!
//! One thread serves every [`Watch`] in the process, and lives while there is one. The system tells
//! it about *folders*: those that hold a watched path, a link on the way to it, or another such
//! folder. So the cost follows the changes and not the number of files, and a file that is replaced,
//! or whose folder is, stays watched.
//!
//! A notification is only a reason to look. A change is reported when the file's stamp differs from
//! the last one reported, and two looks in a row agree. Some changes come with no notification, as
//! on a network share, so the thread also sweeps over all paths: slowly, or faster while the system
//! refuses to watch more folders.

mod folders;
mod path;
#[cfg(test)]
mod tests;
mod watcher;

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use self::folders::Backend;
use self::path::{Fingerprint, Route};
use self::watcher::{Callback, Message, Watcher};

/// The least time between sweeps while every folder gives notifications.
const SWEEP_PAUSE: Duration = Duration::from_secs(2);

/// Reports changes of a file, or of the entries of a folder, for as long as it lives.
///
/// ```no_run
/// let (changed, changes) = std::sync::mpsc::channel();
/// let _watch = kelson_gfx::Watch::new("level.toml", move || _ = changed.send(()));
/// for () in changes {
///     // Read the level again.
/// }
/// ```
#[must_use = "the path is watched only while this lives"]
pub struct Watch {
    id: u64,
    /// The thread has only a weak reference, so that what this holds goes with the watch.
    _callback: Arc<Callback>,
    thread: Arc<Thread>,
}

impl Watch {
    /// Calls `changed` about a tenth of a second after `path` was written, replaced, made or
    /// deleted. The path need not exist. This looks at the disk, so read the file afterwards, and
    /// no change is missed.
    ///
    /// All watches share the thread that calls `changed`, so it should only pass the news on. A call
    /// may still be under way when the watch has been dropped.
    pub fn new(path: impl AsRef<Path>, changed: impl Fn() + Send + Sync + 'static) -> Self {
        Self::on(Thread::shared(), path.as_ref(), Arc::new(changed))
    }

    fn on(thread: Arc<Thread>, path: &Path, callback: Arc<Callback>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let state = Fingerprint::of(&path);
        let route = Route::of(&path);
        thread.send(Message::Add { id, path, route, state, callback: Arc::downgrade(&callback) });
        Self { id, _callback: callback, thread }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.thread.send(Message::Remove(self.id));
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watch").field(&self.id).finish()
    }
}

/// The way to the watcher's thread. Dropping this tells it to end, and does not wait.
struct Thread(Sender<Message>);

impl Thread {
    fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Thread>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock();
        shared.upgrade().unwrap_or_else(|| {
            let thread = Self::start(system_backend, SWEEP_PAUSE);
            *shared = Arc::downgrade(&thread);
            thread
        })
    }

    fn start(backend: fn(Sender<Message>) -> Backend, sweep_pause: Duration) -> Arc<Self> {
        let (sender, messages) = mpsc::channel();
        let events = sender.clone();
        let run = move || {
            kelson_exit::as_own_thread(|| Watcher::new(backend(events), sweep_pause).run(&messages))
        };
        if let Err(error) = std::thread::Builder::new().name("kelson-watch".into()).spawn(run) {
            log::error!("changed files will not be noticed: {error}");
        }
        Arc::new(Self(sender))
    }

    fn send(&self, message: Message) {
        // It fails only if the thread could not be started, which has been logged.
        _ = self.0.send(message);
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.send(Message::Stop);
    }
}

fn system_backend(events: Sender<Message>) -> Backend {
    use notify::{Config, EventKindMask, RecommendedWatcher, Watcher};
    // Reads are left out: loading a folder's files would fill the system's queue with them.
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    let forward = move |event| _ = events.send(Message::Event(event));
    Ok(Box::new(RecommendedWatcher::new(forward, config)?))
}

//! What a node notes about itself while a recorder is on.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::Instant;

use parking_lot::Mutex;

pub(crate) struct Span {
    /// Rises with the time of creation, so an input's is lower than its dependant's.
    pub(crate) id: u64,
    pub(crate) name: &'static str,
    pub(crate) detail: Option<Box<str>>,
    pub(crate) inputs: Box<[u64]>,
    pub(crate) created: Instant,
    pub(crate) events: Mutex<Events>,
}

#[derive(Clone, Default)]
pub(crate) struct Events {
    pub(crate) queued: Option<Instant>,
    pub(crate) started: Option<(Instant, Thread)>,
    /// Pauses and resumptions, alternating.
    pub(crate) pauses: Vec<Instant>,
    /// The pauses that are open. Only the outermost is noted.
    depth: u32,
    pub(crate) ended: Option<Instant>,
    pub(crate) forward: Option<u64>,
}

/// Time in which a task waits, or runs another, and so does no work of its own.
pub(crate) struct Pause(Arc<Span>);

impl Span {
    pub(crate) fn new(
        name: &'static str,
        detail: Option<Box<str>>,
        inputs: impl Iterator<Item = Arc<Self>>,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            name,
            detail,
            inputs: inputs.map(|input| input.id).collect(),
            created: Instant::now(),
            events: Mutex::default(),
        }
    }

    pub(crate) fn queue(&self) {
        self.events.lock().queued.get_or_insert_with(Instant::now);
    }

    pub(crate) fn start(&self) {
        let mut events = self.events.lock();
        let now = Instant::now();
        events.queued.get_or_insert(now);
        events.started = Some((now, thread::current()));
    }

    pub(crate) fn end(&self) {
        self.events.lock().ended = Some(Instant::now());
    }

    pub(crate) fn forward_to(&self, inner: &Self) {
        self.events.lock().forward = Some(inner.id);
    }

    pub(crate) fn pause(self: Arc<Self>) -> Pause {
        let mut events = self.events.lock();
        events.depth += 1;
        if events.depth == 1 {
            events.pauses.push(Instant::now());
        }
        drop(events);
        Pause(self)
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let mut events = self.0.events.lock();
        events.depth -= 1;
        if events.depth == 0 {
            events.pauses.push(Instant::now());
        }
    }
}

//! Collecting spans, and turning them into a [`Trace`].

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{TaskRecord, Trace, Track, ZoneRecord, zone};
use crate::execution::pool::{Pool, Recording, ZoneEvent};
use crate::execution::span::{Events, Span};
use crate::scheduler::Scheduler;

/// Records the tasks that are made while it lives. Made by [`Scheduler::record`].
pub struct Recorder {
    pool: Arc<Pool>,
    recording: Arc<Recording>,
    worker_count: usize,
}

impl Scheduler {
    /// Starts recording the tasks that are made from now on. Several recorders can run at once.
    pub fn record(&self) -> Recorder {
        let recording =
            Recording { began: Instant::now(), spans: Mutex::default(), zones: Mutex::default() };
        let recording = self.pool().probes.recordings.add(recording);
        Recorder { pool: self.pool().clone(), recording, worker_count: self.workers() }
    }
}

impl Recorder {
    /// What has been recorded so far. Recording goes on.
    pub fn snapshot(&self) -> Trace {
        let spans = self.recording.spans.lock().clone();
        let mut spans: Vec<_> =
            spans.iter().map(|span| (&**span, span.events.lock().clone())).collect();
        spans.sort_unstable_by_key(|(span, _)| span.id);
        let now = Instant::now();
        let since = |time: Instant| time.saturating_duration_since(self.recording.began);

        let graph = Graph::new(&spans);
        let mut threads = if self.pool.is_hosted() { Vec::new() } else { self.pool.threads.list() };
        let tasks = spans.iter().filter_map(|(span, events)| {
            let (start, thread) = events.started.as_ref()?;
            let end = events.ended.unwrap_or(now);
            let edges = [&[*start], &events.pauses[..], &[end]].concat();
            Some(TaskRecord {
                name: span.name,
                detail: span.detail.clone(),
                worker: worker_index(&mut threads, thread),
                queued: since(events.queued?),
                start: since(*start),
                end: since(end),
                running: events.ended.is_none(),
                dependencies: graph.tasks_behind(&span.inputs),
                busy: edges.chunks_exact(2).map(|pair| since(pair[0])..since(pair[1])).collect(),
            })
        });
        let tasks = tasks.collect();
        let task_tracks = threads.len();

        let events = self.recording.zones.lock().clone();
        let mut named = BTreeSet::new();
        for event in &events {
            match &event.track {
                Track::Thread(thread) => _ = worker_index(&mut threads, thread),
                Track::Named(name) => _ = named.insert(name.clone()),
            }
        }
        let named = Vec::from_iter(named);
        let mut zones = Vec::from_iter(events.into_iter().map(|event| ZoneRecord {
            name: event.name,
            track: match &event.track {
                Track::Thread(thread) => worker_index(&mut threads, thread),
                Track::Named(name) => threads.len() + named.partition_point(|it| it < name),
            },
            depth: 0,
            start: since(event.time.start),
            end: since(event.time.end),
        }));
        zone::nest(&mut zones);
        let name = |thread: &Thread| thread.name().unwrap_or("unnamed").to_owned();
        let tracks = threads.iter().map(name).chain(named).collect();
        let worker_count = self.worker_count;
        Trace { tasks, zones, tracks, task_tracks, worker_count, duration: since(now) }
    }

    /// Adds a zone that was timed in some other way, unless it ended before the recording began.
    pub fn add_zone(&self, track: Track, name: &str, time: Range<Instant>) {
        if time.end >= self.recording.began {
            self.recording.zones.lock().push(ZoneEvent { track, name: name.into(), time });
        }
    }

    /// How many zones it holds. This is cheap.
    pub fn zone_count(&self) -> usize {
        self.recording.zones.lock().len()
    }

    /// How many tasks, promises and cache entries it holds records of. Unlike a snapshot, this is cheap.
    pub fn handle_count(&self) -> usize {
        self.recording.spans.lock().len()
    }

    /// Takes no new tasks or zones, and goes on following those it has. A render thread calls this, and leaves
    /// [`finish`](Self::finish) to a task, which is then not in the trace.
    pub fn stop(&self) {
        self.pool.probes.recordings.remove(&self.recording);
    }

    /// Stops recording, and gives what was recorded.
    pub fn finish(self) -> Trace {
        self.snapshot()
    }

    /// Forgets tasks and zones that ended more than `age` ago. A live view calls this to bound its memory.
    pub fn forget_older_than(&self, age: Duration) {
        let now = Instant::now();
        self.recording.zones.lock().retain(|it| now.saturating_duration_since(it.time.end) <= age);
        let recorders = self.pool.probes.recordings.count();
        self.recording.spans.lock().retain(|span| {
            let events = span.events.lock();
            // One that has not started may yet do so, for as long as its node holds the span.
            let pending = events.ended.is_none() && Arc::strong_count(span) > recorders;
            pending || now.saturating_duration_since(events.ended.unwrap_or(span.created)) <= age
        });
    }
}

fn worker_index(threads: &mut Vec<Thread>, thread: &Thread) -> usize {
    threads.iter().position(|known| known.id() == thread.id()).unwrap_or_else(|| {
        threads.push(thread.clone());
        threads.len() - 1
    })
}

/// For each span, its index among the tasks if it ran, and the span that it forwards to.
struct Graph(HashMap<u64, (Option<usize>, Option<u64>)>);

impl Graph {
    fn new(spans: &[(&Span, Events)]) -> Self {
        let mut indices = 0..;
        let nodes = spans.iter().map(|(span, events)| {
            (span.id, (events.started.as_ref().and_then(|_| indices.next()), events.forward))
        });
        Self(nodes.collect())
    }

    /// The tasks whose results these inputs are, seen through cache entries and `then`.
    fn tasks_behind(&self, inputs: &[u64]) -> Vec<usize> {
        let chain = |id| {
            let first = self.0.get(id);
            std::iter::successors(first, |(_, forward)| self.0.get(forward.as_ref()?))
                .take(self.0.len())
        };
        let mut tasks: Vec<_> =
            inputs.iter().flat_map(chain).filter_map(|(task, _)| *task).collect();
        tasks.sort_unstable();
        tasks.dedup();
        tasks
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop();
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

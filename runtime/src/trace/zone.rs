//! Named stretches of time, on any thread or on a track of their own.

use std::cmp::Reverse;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::execution::pool::{Pool, Track, ZoneEvent, any_probes};
use crate::execution::profilers::TracyZone;
use crate::scheduler::Scheduler;

/// Ends a zone when it is dropped. Made by [`Scheduler::zone`].
#[must_use = "the zone ends when this is dropped"]
pub struct Zone {
    /// With its name and its start, if something is recording.
    recorded: Option<(Arc<Pool>, Arc<str>, Instant)>,
    _tracy: TracyZone,
    /// It ends on the thread that began it.
    _not_send: PhantomData<*const ()>,
}

/// One zone that has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ZoneRecord {
    /// Its name.
    pub name: Arc<str>,
    /// An index into [`Trace::track_names`](super::Trace::track_names).
    pub track: usize,
    /// How many zones of its track lie around it.
    pub depth: usize,
    /// When it began.
    pub start: Duration,
    /// When it ended.
    pub end: Duration,
}

impl Scheduler {
    /// Shows this thread's time under `name` in the scheduler's traces, until the result is dropped.
    /// Zones nest. The name is turned into text only while something is recording.
    ///
    /// ```
    /// # let scheduler = kelson_runtime::Scheduler::new();
    /// let recorder = scheduler.record();
    /// let frame = scheduler.zone("frame");
    /// drop(scheduler.zone(format_args!("cull view {}", 2)));
    /// drop(frame);
    /// assert_eq!(recorder.finish().zones()[1].depth, 1);
    /// ```
    pub fn zone(&self, name: impl fmt::Display) -> Zone {
        let is_recording = any_probes() && self.pool().probes.recordings.count() > 0;
        Zone {
            _tracy: TracyZone::new(&name, None),
            recorded: is_recording
                .then(|| (self.pool().clone(), name.to_string().into(), Instant::now())),
            _not_send: PhantomData,
        }
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        if let Some((pool, name, start)) = self.recorded.take() {
            let time = start..Instant::now();
            pool.probes.add_zone(&ZoneEvent {
                track: Track::Thread(thread::current()),
                name,
                time,
            });
        }
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone").finish_non_exhaustive()
    }
}

/// Sorts zones by track and start, and gives each its depth. Viewers need zones that nest, so one that
/// would stick out of another is made to start where that ends.
pub(super) fn nest(zones: &mut [ZoneRecord]) {
    zones.sort_by_key(|zone| (zone.track, zone.start, Reverse(zone.end)));
    for track in zones.chunk_by_mut(|a, b| a.track == b.track) {
        let mut open = Vec::new();
        let mut floor = Duration::ZERO;
        for zone in track {
            zone.start = zone.start.max(floor);
            zone.end = zone.end.max(zone.start);
            while let Some(end) = open.pop_if(|end| *end <= zone.start || *end < zone.end) {
                zone.start = zone.start.max(end);
            }
            floor = zone.start;
            zone.depth = open.len();
            open.push(zone.end);
        }
    }
}

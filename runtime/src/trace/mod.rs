//! Recording which task ran where and when, and what the graph of tasks allows.
//!
//! ```
//! # let scheduler = kelson_runtime::Scheduler::new();
//! let recorder = scheduler.record();
//! scheduler.task().name("decode").spawn(|| 1).map(|n| n + 1).wait().unwrap();
//! let trace = recorder.finish();
//!
//! let summary = trace.summary();
//! assert_eq!((summary.tasks, summary.edges), (2, 1));
//! trace.write_chrome(std::io::sink())?; // to a file, for Perfetto
//! # Ok::<(), std::io::Error>(())
//! ```

mod chrome;
mod recorder;
mod summary;
mod zone;

use std::ops::Range;
use std::time::Duration;

pub use self::recorder::Recorder;
pub use self::summary::Summary;
pub use self::zone::{Zone, ZoneRecord};
pub use crate::execution::pool::Track;

/// The tasks and zones of a recording. Times count from its start.
#[derive(Clone, Debug)]
pub struct Trace {
    tasks: Vec<TaskRecord>,
    zones: Vec<ZoneRecord>,
    /// The first `task_tracks` are of the threads that run tasks.
    tracks: Vec<String>,
    task_tracks: usize,
    worker_count: usize,
    duration: Duration,
}

/// One task that started.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskRecord {
    /// From [`TaskBuilder::name`](crate::TaskBuilder::name).
    pub name: &'static str,
    /// From [`TaskBuilder::detail`](crate::TaskBuilder::detail).
    pub detail: Option<Box<str>>,
    /// An index into [`Trace::worker_names`].
    pub worker: usize,
    /// When its dependencies were all ready.
    pub queued: Duration,
    /// When it started.
    pub start: Duration,
    /// When it ended, or the time of the snapshot if it is still running.
    pub end: Duration,
    /// Whether it is still running.
    pub running: bool,
    /// What it came after, as indices into [`Trace::tasks`]. What it only waited for is not among them.
    pub dependencies: Vec<usize>,
    /// From start to end, less the waits.
    busy: Vec<Range<Duration>>,
}

impl TaskRecord {
    /// The time it ran, less the time it waited.
    pub fn work(&self) -> Duration {
        self.work_within(&(Duration::ZERO..Duration::MAX))
    }

    /// The spans in which it ran. In the gaps between them it waited: for a handle, for a scope, or in
    /// [`block_in_place`](crate::block_in_place).
    pub fn busy(&self) -> &[Range<Duration>] {
        &self.busy
    }

    fn work_within(&self, window: &Range<Duration>) -> Duration {
        let overlap = |busy: &Range<Duration>| {
            busy.end.min(window.end).saturating_sub(busy.start.max(window.start))
        };
        self.busy.iter().map(overlap).sum()
    }
}

impl Trace {
    /// The tasks, in the order they were made.
    pub fn tasks(&self) -> &[TaskRecord] {
        &self.tasks
    }

    /// The names of the scheduler's threads, then of any others that ran a task.
    pub fn worker_names(&self) -> &[String] {
        &self.tracks[..self.task_tracks]
    }

    /// The zones by track and then by start, the outer before the inner.
    pub fn zones(&self) -> &[ZoneRecord] {
        &self.zones
    }

    /// The [workers' names](Self::worker_names), then those of other threads that have zones, and then
    /// those of the [named](Track::Named) tracks.
    pub fn track_names(&self) -> &[String] {
        &self.tracks
    }

    /// From the start of the recording to the snapshot.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// For each [worker](Self::worker_names), the share of `window` that it worked, 0 to 1.
    pub fn worker_use(&self, window: Range<Duration>) -> Vec<f64> {
        let mut work = vec![Duration::ZERO; self.task_tracks];
        for task in &self.tasks {
            work[task.worker] += task.work_within(&window);
        }
        work.into_iter().map(|work| ratio(work, window.end.saturating_sub(window.start))).collect()
    }

    /// How many tasks ended in each of `intervals` equal parts of `window`.
    pub fn tasks_per_interval(&self, window: Range<Duration>, intervals: usize) -> Vec<usize> {
        let mut counts = vec![0; intervals];
        for task in self.tasks.iter().filter(|task| !task.running && window.contains(&task.end)) {
            let index = (task.end - window.start).as_nanos() * intervals as u128
                / (window.end - window.start).as_nanos();
            counts.get_mut(index as usize).into_iter().for_each(|count| *count += 1);
        }
        counts
    }
}

/// Zero over zero is zero.
fn ratio(part: Duration, whole: Duration) -> f64 {
    if whole.is_zero() { 0.0 } else { part.div_duration_f64(whole) }
}

//! One trace of the threads and the GPU's queues.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use kelson_rhi::inspect::{TimedSubmission, TimingHook};
use kelson_runtime::trace::{Recorder, Trace, Track};

use super::Gpu;

/// Records tasks, zones, submits and the work of each GPU queue, on the host's clock.
///
/// ```no_run
/// # let gpu = kelson_gfx::Gpu::builder().build()?;
/// let timeline = gpu.record_timeline();
/// // Some frames, each inside `gpu.scheduler().zone("frame")`.
/// gpu.device().drain()?;
/// timeline.finish().write_chrome(std::fs::File::create("timeline.json")?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TimelineRecorder {
    shared: Arc<Shared>,
    hook: Option<TimingHook>,
}

struct Shared {
    recorder: Recorder,
    /// In nanoseconds.
    uncertainty: AtomicU64,
}

impl Gpu {
    /// Starts to record a timeline. Several can be recorded at once.
    pub fn record_timeline(&self) -> TimelineRecorder {
        let shared = Arc::new(Shared { recorder: self.scheduler.record(), uncertainty: 0.into() });
        let listener = shared.clone();
        let hook = self.device.on_timed(move |timed| listener.add(timed));
        TimelineRecorder { shared, hook: Some(hook) }
    }
}

impl Shared {
    fn add(&self, timed: &TimedSubmission) {
        let TimedSubmission { queue, value, .. } = timed;
        self.uncertainty.fetch_max(timed.uncertainty.as_nanos() as u64, Relaxed);
        let thread = Track::Thread(timed.thread.clone());
        self.recorder.add_zone(thread, &format!("submit {queue} {value}"), timed.submit.clone());
        let estimated = if timed.calibrated { "" } else { " (estimated)" };
        let track = Track::Named(format!("GPU {queue}{estimated}"));
        self.recorder.add_zone(track.clone(), &format!("{queue} {value}"), timed.run.clone());
        for (name, time) in &timed.scopes {
            self.recorder.add_zone(track.clone(), name, time.clone());
        }
    }
}

impl TimelineRecorder {
    /// How many tasks and zones it holds, which is what its memory grows with.
    pub fn event_count(&self) -> usize {
        self.shared.recorder.handle_count() + self.shared.recorder.zone_count()
    }

    /// The most by which the GPU's work so far can have been later than the timeline shows it.
    pub fn uncertainty(&self) -> Duration {
        Duration::from_nanos(self.shared.uncertainty.load(Relaxed))
    }

    /// Takes nothing new, so that a render thread can leave [`finish`](Self::finish) to a task.
    pub fn stop(&mut self) {
        self.hook = None;
        self.shared.recorder.stop();
    }

    /// Gives what was recorded. It does not wait for the GPU, whose unfinished work is left out.
    pub fn finish(self) -> Trace {
        self.shared.recorder.snapshot()
    }
}

impl fmt::Debug for TimelineRecorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimelineRecorder").finish_non_exhaustive()
    }
}

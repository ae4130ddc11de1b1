//! How long the render thread and the graphics queue took over the recent frames.

use std::{
    collections::VecDeque,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use kelson_gfx::{
    Gpu,
    rhi::{Queue, inspect::TimingHook},
    runtime::{Scheduler, trace::Zone},
};
use parking_lot::Mutex;

/// How many frames are remembered.
pub(crate) const KEPT: usize = 240;
/// How many of them the status bar's means are of.
const RECENT: usize = 20;

/// The scopes of one frame, in order, each without the time of those inside it.
pub(crate) type Scopes = Vec<(&'static str, Duration)>;

pub(crate) struct FrameTimes {
    pub(crate) frames: VecDeque<Scopes>,
    /// A view is measuring this frame, so the scene is drawn even if it is hidden. Cleared before each.
    pub(crate) needs_scene: bool,
    current: Scopes,
    /// For each recent frame, the time of the graphics queue's work that retired during it.
    gpu: VecDeque<Duration>,
    gpu_current: Arc<Mutex<Duration>>,
    /// `None` if the graphics queue has no timestamps.
    hook: Option<TimingHook>,
    scheduler: Scheduler,
}

/// A scope of the render thread that has not ended.
#[must_use]
pub(crate) struct OpenScope {
    name: &'static str,
    start: Instant,
    /// The sum of the frame's scopes at its start.
    before: Duration,
    _zone: Zone,
}

impl FrameTimes {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        let gpu_current = Arc::<Mutex<Duration>>::default();
        let sum = gpu_current.clone();
        let hook = (gpu.device().queue_info(Queue::Graphics).timestamp_bits > 0).then(|| {
            gpu.device().on_timed(move |timed| {
                if timed.queue == Queue::Graphics {
                    *sum.lock() += timed.run.end - timed.run.start;
                }
            })
        });
        Self {
            frames: VecDeque::new(),
            needs_scene: false,
            current: Scopes::new(),
            gpu: VecDeque::new(),
            gpu_current,
            hook,
            scheduler: gpu.scheduler().unowned(),
        }
    }

    /// Begins a scope of the render thread's own work, for the profiler and for traces.
    pub(crate) fn begin(&self, name: &'static str) -> OpenScope {
        let before = total(&self.current);
        OpenScope { name, before, _zone: self.scheduler.zone(name), start: Instant::now() }
    }

    pub(crate) fn end(&mut self, scope: OpenScope) {
        let inside = total(&self.current).saturating_sub(scope.before);
        let own = scope.start.elapsed().saturating_sub(inside);
        match self.current.iter_mut().find(|(name, _)| *name == scope.name) {
            Some((_, time)) => *time += own,
            None => self.current.push((scope.name, own)),
        }
    }

    pub(crate) fn end_frame(&mut self) {
        self.needs_scene = false;
        if !self.current.is_empty() {
            self.frames.push_back(mem::take(&mut self.current));
            self.frames.drain(..self.frames.len().saturating_sub(KEPT));
            self.gpu.push_back(mem::take(&mut self.gpu_current.lock()));
            self.gpu.drain(..self.gpu.len().saturating_sub(RECENT));
        }
    }

    /// The render thread's mean over the last few frames.
    pub(crate) fn recent_cpu(&self) -> Duration {
        let last = self.frames.iter().rev().take(RECENT);
        last.clone().map(total).sum::<Duration>() / last.len().max(1) as u32
    }

    /// The same for the graphics queue, if it has timestamps.
    pub(crate) fn recent_gpu(&self) -> Option<Duration> {
        let mean = self.gpu.iter().sum::<Duration>() / self.gpu.len().max(1) as u32;
        self.hook.is_some().then_some(mean)
    }
}

pub(crate) fn total(scopes: &Scopes) -> Duration {
    scopes.iter().map(|(_, time)| *time).sum()
}

//! What the profiler gathers from the scheduler and the device while it runs.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use kelson_gfx::{Gpu, rhi::Queue, runtime::trace::Recorder};

/// The length of one column of the monitor.
pub(super) const STEP: Duration = Duration::from_millis(100);
pub(super) const COLUMNS: usize = 100;
/// Seconds for which a GPU scope stays listed after it last ran.
const LINGER: f64 = 20.0;

#[derive(Default)]
pub(super) struct Samples {
    /// For each thread, the share of each step that it worked, oldest first.
    pub(super) workers: BTreeMap<(usize, String), VecDeque<f32>>,
    /// The tasks of each step.
    pub(super) tasks: VecDeque<f32>,
    /// In the order of their first appearance.
    pub(super) scopes: Vec<GpuScope>,
    /// With how far it has been sampled.
    recorder: Option<(Recorder, Duration)>,
}

pub(super) struct GpuScope {
    pub(super) queue: Queue,
    pub(super) name: String,
    pub(super) depth: u32,
    /// A running mean.
    pub(super) time: Duration,
    last_seen: f64,
}

impl Samples {
    pub(super) fn is_running(&self) -> bool {
        self.recorder.is_some()
    }

    pub(super) fn set_running(&mut self, gpu: &Gpu, running: bool) {
        gpu.device().set_timing(running);
        self.recorder = running.then(|| (gpu.scheduler().record(), Duration::ZERO));
    }

    pub(super) fn gather(&mut self, gpu: &Gpu, now: f64) {
        let Some((recorder, sampled)) = &mut self.recorder else { return };
        let trace = recorder.snapshot();
        recorder.forget_older_than(2 * STEP);
        *sampled = trace.duration().saturating_sub(STEP * COLUMNS as u32).max(*sampled);
        while *sampled + STEP <= trace.duration() {
            let step = *sampled..*sampled + STEP;
            *sampled = step.end;
            push(&mut self.tasks, trace.tasks_per_interval(step.clone(), 1)[0] as f32);
            self.workers.values_mut().for_each(|shares| push(shares, 0.0));
            for (name, share) in trace.worker_names().iter().zip(trace.worker_use(step)) {
                // Shorter names first, so that worker 2 comes before worker 10.
                let shares = self.workers.entry((name.len(), name.clone())).or_default();
                shares.pop_back();
                shares.push_back(share as f32);
            }
        }

        for timing in gpu.device().take_timings() {
            let queue = timing.queue;
            let name = timing.name;
            let depth = timing.depth;
            let time = timing.duration;
            match self.scopes.iter_mut().find(|scope| scope.queue == queue && scope.name == name) {
                Some(scope) => (scope.time, scope.last_seen) = ((scope.time * 7 + time) / 8, now),
                None => self.scopes.push(GpuScope { queue, name, depth, time, last_seen: now }),
            }
        }
        self.scopes.retain(|scope| now - scope.last_seen < LINGER);
    }
}

fn push(series: &mut VecDeque<f32>, value: f32) {
    series.drain(..(series.len() + 1).saturating_sub(COLUMNS));
    series.push_back(value);
}

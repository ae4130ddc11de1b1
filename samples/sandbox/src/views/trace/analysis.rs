//! All that the view shows of one trace, worked out once, on a worker.

use std::{
    cmp::Reverse,
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ops::Range,
    path::Path,
    time::Duration,
};

use egui::Color32;
use kelson_gfx::{
    Color,
    graph::{Diagram, Graph, Layout, UnknownNode},
    runtime::trace::{Summary, TaskRecord, Trace},
};

use super::Item;
use crate::widgets::file_name;

/// Its times are seconds since the first task was queued, or the first zone began.
pub(super) struct Analysis {
    pub(super) trace: Trace,
    pub(super) summary: Summary,
    /// Node `i` is task `i`.
    pub(super) diagram: Diagram,
    pub(super) chain: Vec<usize>,
    on_chain: Vec<bool>,
    pub(super) tracks: Vec<Track>,
    /// Each change in the number of tasks that are ready and have no worker, with the new number.
    pub(super) queue: Vec<(f64, u32)>,
    pub(super) longest_queue: u32,
    /// For each name, one of its tasks and how many there are. The commonest is first.
    pub(super) kinds: Vec<(usize, usize)>,
    /// How much later than shown the GPU's work can have been.
    pub(super) uncertainty: Duration,
    /// When the last task or zone ended.
    pub(super) length: f64,
    origin: Duration,
}

/// What one thread or one of the GPU's queues did.
pub(super) struct Track {
    pub(super) worker: usize,
    pub(super) name: String,
    /// Whether it has a row for tasks.
    pub(super) is_worker: bool,
    /// A row for each depth.
    pub(super) zones: Vec<Spans>,
    pub(super) running: Spans,
    /// A task that it ran meanwhile lies over the wait.
    pub(super) waiting: Spans,
    /// The part of `running` that is on the longest chain.
    pub(super) chain: Spans,
}

/// Times with their tasks or zones, in order and apart.
#[derive(Default)]
pub(super) struct Spans(Vec<(Range<f64>, usize)>);

impl Spans {
    /// A span that starts inside an earlier one is the wait of a nested task, and is left out.
    fn sort(&mut self) {
        self.0.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
        self.0.dedup_by(|later, earlier| later.0.start < earlier.0.end);
    }

    /// The first that ends after `time`.
    pub(super) fn after(&self, time: f64) -> Option<&(Range<f64>, usize)> {
        self.0.get(self.0.partition_point(|(span, _)| span.end <= time))
    }

    /// The task or zone at `time`, or else one within `reach` of it.
    pub(super) fn index_at(&self, time: f64, reach: f64) -> Option<usize> {
        let within =
            |reach: f64| self.after(time - reach).filter(|(span, _)| span.start <= time + reach);
        within(0.0).or_else(|| within(reach)).map(|&(_, task)| task)
    }
}

impl Analysis {
    pub(super) fn new(trace: Trace, uncertainty: Duration) -> Result<Self, UnknownNode> {
        let (tasks, summary, chain) = (trace.tasks(), trace.summary(), trace.critical_path());
        let zone_times = trace.zones().iter().map(|zone| zone.start..zone.end);
        let times = tasks.iter().map(|task| task.queued..task.end).chain(zone_times);
        let origin = times.clone().map(|time| time.start).min().unwrap_or_default();
        let end = times.map(|time| time.end).max().unwrap_or_default();
        let seconds = |time: Duration| time.saturating_sub(origin).as_secs_f64();
        let mut on_chain = vec![false; tasks.len()];
        chain.iter().for_each(|&task| on_chain[task] = true);

        let changes = tasks.iter().flat_map(|task| [(task.queued, 1), (task.start, -1)]);
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|&(time, change)| (time, Reverse(change)));
        let queue = Vec::from_iter(changes.into_iter().scan(0_u32, |count, (time, change)| {
            *count = count.saturating_add_signed(change);
            Some((seconds(time), *count))
        }));

        let mut kinds = HashMap::new();
        for (index, task) in tasks.iter().enumerate() {
            kinds.entry(task.name).or_insert((index, 0)).1 += 1;
        }
        let mut kinds = Vec::from_iter(kinds.into_values());
        kinds.sort_by_key(|&(first, count)| (Reverse(count), first));

        Ok(Self {
            diagram: Diagram::new(Graph::from_trace(&trace), Layout::Layered)?,
            tracks: tracks(&trace, summary.workers, &on_chain, seconds),
            length: seconds(end).max(1e-6),
            uncertainty,
            longest_queue: queue.iter().map(|&(_, count)| count).max().unwrap_or(0),
            trace,
            summary,
            chain,
            on_chain,
            queue,
            kinds,
            origin,
        })
    }

    pub(super) fn seconds(&self, time: Duration) -> f64 {
        time.saturating_sub(self.origin).as_secs_f64()
    }

    /// Its track, and its start and end.
    pub(super) fn place(&self, item: Item) -> (usize, Range<f64>) {
        let (track, start, end) = match item {
            Item::Task(index) => {
                let task = &self.trace.tasks()[index];
                (task.worker, task.start, task.end)
            }
            Item::Zone(index) => {
                let zone = &self.trace.zones()[index];
                (zone.track, zone.start, zone.end)
            }
        };
        (track, self.seconds(start)..self.seconds(end))
    }

    /// Zones have the same one if their names differ only by a number at the end.
    pub(super) fn color(&self, item: Item) -> Color32 {
        match item {
            Item::Task(task) => {
                let Color { r, g, b, .. } = self.diagram.graph().nodes()[task].color;
                Color32::from_rgb(r, g, b)
            }
            Item::Zone(zone) => {
                let name = self.trace.zones()[zone].name.trim_end_matches(char::is_numeric);
                let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(name);
                egui::ecolor::HsvaGamma { h: (hash % 64) as f32 / 64.0, s: 0.33, v: 0.84, a: 1.0 }
                    .into()
            }
        }
    }

    /// What its bar says.
    pub(super) fn label(&self, item: Item) -> String {
        match item {
            Item::Task(task) => match &self.trace.tasks()[task] {
                TaskRecord { name, detail: Some(detail), .. } => {
                    format!("{} · {name}", file_name(Path::new(&**detail)))
                }
                task => task.name.into(),
            },
            Item::Zone(zone) => self.trace.zones()[zone].name.to_string(),
        }
    }

    /// In one line.
    pub(super) fn describe(&self, item: Item) -> String {
        match item {
            Item::Task(task) => self.describe_task(task),
            Item::Zone(zone) => {
                let zone = &self.trace.zones()[zone];
                let track = &self.trace.track_names()[zone.track];
                format!("{} on {track} · took {:.1?}", zone.name, zone.end - zone.start)
            }
        }
    }

    fn describe_task(&self, index: usize) -> String {
        let task = &self.trace.tasks()[index];
        let name = task.name;
        let worker = &self.trace.worker_names()[task.worker];
        let queued = task.start - task.queued;
        let work = task.work();
        let mut text =
            format!("{name} #{index} on {worker} · queued {queued:.1?} · ran {work:.1?}");
        let waited = task.end - task.start - work;
        if !waited.is_zero() {
            text += &format!(" · waited {waited:.1?}");
        }
        if task.running {
            text += " · had not ended";
        }
        if self.on_chain[index] {
            text += " · on the longest chain";
        }
        if let Some(detail) = &task.detail {
            text += &format!(" · {detail}");
        }
        text
    }
}

/// One for each thread or queue that did something, and for as many idle workers as make up their
/// number. Other threads come before the workers, and the GPU's queues after them.
fn tracks(
    trace: &Trace,
    workers: usize,
    on_chain: &[bool],
    seconds: impl Fn(Duration) -> f64,
) -> Vec<Track> {
    let track = |(worker, name): (usize, &String)| Track {
        worker,
        name: name.clone(),
        is_worker: worker < trace.worker_names().len(),
        zones: Vec::new(),
        running: Spans::default(),
        waiting: Spans::default(),
        chain: Spans::default(),
    };
    let mut tracks = Vec::from_iter(trace.track_names().iter().enumerate().map(track));
    for (index, zone) in trace.zones().iter().enumerate() {
        let rows = &mut tracks[zone.track].zones;
        rows.resize_with(rows.len().max(zone.depth + 1), Spans::default);
        rows[zone.depth].0.push((seconds(zone.start)..seconds(zone.end), index));
    }
    for (index, task) in trace.tasks().iter().enumerate() {
        let span = |start, end| (seconds(start)..seconds(end), index);
        let Track { running, waiting, .. } = &mut tracks[task.worker];
        let busy = task.busy();
        running.0.extend(busy.iter().map(|busy| span(busy.start, busy.end)));
        let resumptions = busy.iter().skip(1).map(|busy| busy.start).chain([task.end]);
        let waits = busy.iter().zip(resumptions).filter(|(busy, until)| busy.end < *until);
        waiting.0.extend(waits.map(|(busy, until)| span(busy.end, until)));
    }
    let used = |track: &Track| !track.running.0.is_empty();
    let mut idle = 0..workers.saturating_sub(tracks.iter().filter(|track| used(track)).count());
    tracks.retain(|track| used(track) || !track.zones.is_empty() || idle.next().is_some());
    tracks.sort_by_key(|track| (track.name.starts_with("GPU "), track.is_worker));
    for track in &mut tracks {
        track.running.sort();
        track.waiting.sort();
        track.chain.0.extend(track.running.0.iter().filter(|(_, task)| on_chain[*task]).cloned());
    }
    tracks
}

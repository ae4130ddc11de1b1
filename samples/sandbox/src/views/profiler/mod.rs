//! Where the time and the memory go.

mod charts;
mod samples;

use std::time::Duration;

use egui::{Color32, Frame, RichText, ScrollArea, Ui};
use kelson_gfx::rhi::Queue;

use crate::{
    Engine, View,
    frame_times::{KEPT, Scopes, total},
    theme::Palette,
    widgets::{bytes, millis},
};
use charts::{History, meter};
use samples::{COLUMNS, STEP, Samples};

/// It starts when it is first shown, and goes on behind other views, so that they can be measured.
#[derive(Default)]
pub(super) struct Profiler {
    samples: Samples,
    /// The frames as they were when it was paused, newest first.
    paused: Option<Vec<Scopes>>,
    /// How many frames back the one under the pointer is.
    hovered: Option<usize>,
}

fn card(ui: &mut Ui, title: &str, add: impl FnOnce(&mut Ui)) {
    let frame = Frame::new().fill(ui.visuals().extreme_bg_color).corner_radius(5).inner_margin(8);
    frame.show(ui, |ui| {
        ui.take_available_width();
        ui.label(RichText::new(title).color(ui.visuals().hyperlink_color));
        ui.spacing_mut().item_spacing.y = 2.0;
        add(ui);
    });
}

fn share(part: Duration, whole: Duration) -> f32 {
    part.as_secs_f32() / whole.as_secs_f32().max(1e-9)
}

impl Profiler {
    fn frame_times(&mut self, ui: &mut Ui, frames: &[Scopes], colors: &Palette) {
        let mut times = Vec::from_iter(frames.iter().map(total));
        times.sort();
        let rank = |share: usize| times.get(times.len().saturating_sub(1) * share / 100).copied();
        let [median, slow, worst] = [50, 95, 100].map(|share| rank(share).unwrap_or_default());
        let caption =
            format!("median {} · 95% {} · worst {}", millis(median), millis(slow), millis(worst));
        let history = History {
            slots: KEPT,
            top: slow.as_secs_f32() * 1.6,
            height: 84.0,
            color: colors.blue,
        };
        self.hovered =
            history.show(ui, frames.iter().map(|frame| total(frame).as_secs_f32()), &caption);
    }

    fn cpu_scopes(&self, ui: &mut Ui, frames: &[Scopes], colors: &Palette) {
        let one = self.hovered.and_then(|age| frames.get(age..=age));
        let frames = one.unwrap_or(&frames[..frames.len().min(60)]);
        let mut means = Scopes::new();
        for &(name, time) in frames.iter().flatten() {
            match means.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => *sum += time / frames.len() as u32,
                None => means.push((name, time / frames.len() as u32)),
            }
        }
        means.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        let title = if one.is_some() { "CPU scopes of that frame" } else { "CPU scopes" };
        card(ui, title, |ui| {
            for &(name, time) in means.iter().take(7) {
                meter(ui, name, &millis(time), share(time, total(&means)), colors.blue);
            }
        });
    }

    fn gpu_scopes(&self, ui: &mut Ui, engine: &Engine, colors: &Palette) {
        let longest = self.samples.scopes.iter().map(|scope| scope.time).max().unwrap_or_default();
        for queue in Queue::ALL {
            let scopes = Vec::from_iter(self.samples.scopes.iter().filter(|s| s.queue == queue));
            let sum = scopes.iter().filter(|scope| scope.depth == 0).map(|scope| scope.time).sum();
            let figure = match engine.gpu.device().queue_info(queue).timestamp_bits {
                0 => "no timestamps".into(),
                _ if scopes.is_empty() => "no scopes".into(),
                _ => millis(sum),
            };
            meter(ui, &format!("{queue} queue"), &figure, 0.0, Color32::TRANSPARENT);
            for scope in scopes {
                let name = "    ".repeat(scope.depth as usize + 1) + &scope.name;
                meter(ui, &name, &millis(scope.time), share(scope.time, longest), colors.violet);
            }
        }
    }

    fn monitor(&self, ui: &mut Ui, colors: &Palette) {
        let Samples { workers, tasks, .. } = &self.samples;
        let second = (1.0 / STEP.as_secs_f32()).round() as usize;
        let top = tasks.iter().copied().fold(4.0, f32::max);
        let [lately, all] =
            [second, COLUMNS].map(|steps| tasks.iter().rev().take(steps).sum::<f32>());
        let caption = format!("Tasks: {lately} in the last second, {all} in the last ten");
        let history = History { slots: COLUMNS, top, height: 44.0, color: colors.orange };
        history.show(ui, tasks.iter().rev().copied(), &caption);
        let history = History { top: 1.0, height: 22.0, color: colors.green, ..history };
        for ((_, name), shares) in workers {
            let lately = shares.iter().rev().take(second).sum::<f32>() / second as f32;
            history.show(
                ui,
                shares.iter().rev().copied(),
                &format!("{name}  {:.0}%", lately * 100.0),
            );
        }
    }
}

fn cache(ui: &mut Ui, engine: &Engine, colors: &Palette) {
    let stats = engine.textures.stats();
    let requests = stats.requests;
    let asked = requests.hits + requests.misses + requests.coalesced;
    let hits = format!("{} of {asked}", requests.hits);
    meter(ui, "Hits", &hits, requests.hits as f32 / asked.max(1) as f32, colors.cyan);
    for (name, figure) in [
        ("Textures", format!("{} in {}", requests.entries, bytes(stats.gpu_memory))),
        ("Decodes", stats.decodes.to_string()),
        ("Evictions", requests.evictions.to_string()),
        ("Decoding now", bytes(stats.decode_memory)),
    ] {
        meter(ui, name, &figure, 0.0, colors.cyan);
    }
}

fn memory(ui: &mut Ui, engine: &Engine, colors: &Palette) {
    let report = match engine.gpu.device().memory() {
        Ok(report) => report,
        Err(error) => {
            ui.colored_label(colors.red, error.to_string());
            return;
        }
    };
    let mut row = |name: &str, used: u64, most: u64| {
        let figure = format!("{} of {}", bytes(used), bytes(most));
        meter(ui, name, &figure, used as f32 / most.max(1) as f32, colors.yellow);
    };
    for (number, heap) in report.heaps.iter().enumerate() {
        let kind = if heap.device_local { "device" } else { "host" };
        row(&format!("Heap {number}, {kind}"), heap.usage, heap.budget);
        row("    Kelson's resources", heap.allocated, heap.usage);
    }
    row("Staging", report.staging_used, report.staging_reserved);
}

impl View for Profiler {
    fn name(&self) -> &'static str {
        "profiler"
    }

    fn update(&mut self, _: &egui::Context, engine: &mut Engine) {
        self.samples.gather(&engine.gpu, engine.now());
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let live =
            |engine: &Engine| Vec::from_iter(engine.frame_times.frames.iter().rev().cloned());
        ui.horizontal(|ui| {
            if ui.button(if self.paused.is_some() { "Resume" } else { "Pause" }).clicked() {
                self.paused = self.paused.is_none().then(|| live(engine));
            }
            ui.weak("Point at a frame to see its scopes.");
        });
        if self.samples.is_running() != self.paused.is_none() {
            self.samples.set_running(&engine.gpu, self.paused.is_none());
        }
        if self.paused.is_none() {
            engine.measure_scene();
            ui.ctx().request_repaint_after(STEP / 2);
        }

        let frames = self.paused.clone().unwrap_or_else(|| live(engine));
        let colors = &engine.settings.theme.palette();
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            card(ui, "Frame times on the render thread", |ui| {
                self.frame_times(ui, &frames, colors)
            });
            ui.columns(if ui.available_width() > 520.0 { 2 } else { 1 }, |columns| {
                let ui = &mut columns[0];
                self.cpu_scopes(ui, &frames, colors);
                card(ui, "Workers", |ui| self.monitor(ui, colors));
                let ui = &mut columns[columns.len() - 1];
                card(ui, "GPU timestamps", |ui| self.gpu_scopes(ui, engine, colors));
                card(ui, "Memory", |ui| memory(ui, engine, colors));
                card(ui, "Texture cache", |ui| cache(ui, engine, colors));
            });
        });
    }
}

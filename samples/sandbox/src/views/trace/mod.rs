//! Records the threads and the GPU, and shows what ran where, and what held it back.

mod analysis;
mod graph;
mod report;
mod timeline;

use std::{sync::Arc, time::Duration};

use egui::{Button, Color32, DragValue, Response, Ui};
use kelson_cholesky::{Matrix, factorise};
use kelson_gfx::{
    TimelineRecorder,
    graph::GraphRenderer,
    runtime::{BoxError, Handle, Scheduler},
};
use log::Level;

use crate::{
    Engine, View,
    export::Export,
    widgets::{Side, counted, empty, toolbar},
};
use analysis::Analysis;
use report::Report;

/// A recording stops by itself here, which bounds its memory.
const MOST_EVENTS: usize = 100_000;
/// The longest chain. No task has this colour, and it shows on every theme.
const CHAIN: Color32 = Color32::from_rgb(0xf4, 0x5b, 0x1e);

pub(super) struct Trace {
    recorder: Option<TimelineRecorder>,
    /// The sample's residual, and its trace unless a recording was on.
    sample: Option<Handle<(f64, Option<Arc<Analysis>>)>>,
    analysis: Option<Handle<Arc<Analysis>>>,
    report: Option<Report>,
    /// Made for the first report.
    renderer: Option<Arc<GraphRenderer>>,
    export: Export,
    blocks: usize,
    block_size: usize,
}

/// By its index in the trace.
#[derive(Clone, Copy, PartialEq)]
enum Item {
    Task(usize),
    Zone(usize),
}

impl Item {
    fn task(self) -> Option<usize> {
        match self {
            Self::Task(task) => Some(task),
            Self::Zone(_) => None,
        }
    }
}

/// The timeline or the graph, and what the pointer is on there.
struct Pointed {
    response: Response,
    item: Option<Item>,
}

/// The factor by which the wheel or a pinch zooms a widget in this frame.
fn wheel_zoom(response: &Response) -> f32 {
    let factor = |i: &egui::InputState| i.zoom_delta() * (i.smooth_scroll_delta.y / 200.0).exp();
    if response.hovered() { response.ctx.input(factor) } else { 1.0 }
}

impl Default for Trace {
    fn default() -> Self {
        let (recorder, sample, analysis, report, renderer, export) = Default::default();
        Self { recorder, sample, analysis, report, renderer, export, blocks: 18, block_size: 128 }
    }
}

impl Trace {
    fn stop(&mut self, scheduler: &Scheduler) {
        if let Some(mut recorder) = self.recorder.take() {
            recorder.stop();
            let uncertainty = recorder.uncertainty();
            let analysis = move || Analysis::new(recorder.finish(), uncertainty).map(Arc::new);
            self.analysis = Some(scheduler.task().name("trace analysis").try_spawn(analysis));
        }
    }

    fn run_sample(&mut self, scheduler: &Scheduler) {
        let blocks = self.blocks;
        let block_size = self.block_size;
        let alone = self.recorder.is_none();
        let inner = scheduler.unowned();
        self.sample = Some(scheduler.task().name("cholesky").try_spawn(move || {
            let matrix =
                Matrix::new(blocks, block_size).ok_or("its matrix does not fit in memory")?;
            let recorder = alone.then(|| inner.record());
            let factor = factorise(&inner, matrix)?;
            let analysis =
                recorder.map(|it| Analysis::new(it.finish(), Duration::ZERO)).transpose()?;
            Ok::<_, BoxError>((factor.residual(), analysis.map(Arc::new)))
        }));
    }

    fn controls(&mut self, ui: &mut Ui, engine: &Engine) {
        let scheduler = engine.gpu.scheduler();
        if self.recorder.is_some() {
            if ui.add(Button::new("Stop").selected(true)).clicked() {
                self.stop(scheduler);
            }
        } else if ui.button("Record").on_hover_text("Records the threads and the GPU").clicked() {
            self.recorder = Some(engine.gpu.record_timeline());
        }
        let report =
            self.report.as_ref().filter(|_| self.recorder.is_none() && self.export.is_idle());
        let export = ui.add_enabled(report.is_some(), Button::new("Export…"));
        if export.on_hover_text("Saves the trace as JSON for Perfetto").clicked()
            && let Some(analysis) = report.map(|report| report.analysis.clone())
        {
            let write = move |out: &mut dyn std::io::Write| analysis.trace.write_chrome(out);
            self.export.ask(engine, "Export to Perfetto", "timeline.json", write);
        }
        ui.separator();
        let run = ui.add_enabled(self.sample.is_none(), Button::new("Run Cholesky"));
        if run.on_hover_text("Factorises a matrix as a graph of tasks, and records that").clicked()
        {
            self.run_sample(scheduler);
        }
        let blocks = DragValue::new(&mut self.blocks).range(1..=48).speed(0.1).suffix(" blocks");
        ui.add(blocks).on_hover_text("Blocks along each side of the matrix");
        let size = DragValue::new(&mut self.block_size).range(1..=256).prefix("of ");
        ui.add(size).on_hover_text("Rows and columns in each block");
        if self.sample.is_some() || self.analysis.is_some() {
            ui.spinner();
        }
    }

    fn collect(&mut self, engine: &mut Engine) -> Result<(), BoxError> {
        let mut analysis = None;
        if let Some(sample) = engine.take_finished(&mut self.sample) {
            let (residual, own) = sample.wait().map_err(|error| format!("Cholesky: {error}"))?;
            engine.log.add(Level::Info, "trace", &format!("Cholesky's residual is {residual:.1e}"));
            analysis.clone_from(own);
        }
        if let Some(recorded) = engine.take_finished(&mut self.analysis) {
            analysis = Some(recorded.wait()?.clone());
        }
        if let Some(analysis) = analysis {
            if self.renderer.is_none() {
                self.renderer = Some(Arc::new(GraphRenderer::new(&engine.gpu)?));
            }
            self.report = Some(Report::new(analysis));
            engine.mark_busy();
        }
        Ok(())
    }
}

impl View for Trace {
    fn name(&self) -> &'static str {
        "trace"
    }

    fn update(&mut self, ctx: &egui::Context, engine: &mut Engine) {
        if self.recorder.as_ref().is_some_and(|it| it.event_count() >= MOST_EVENTS) {
            self.stop(engine.gpu.scheduler());
            engine.notify(
                Level::Warn,
                format!("The trace is full at {MOST_EVENTS} events, and has stopped."),
            );
        }
        if self.recorder.is_some() {
            engine.measure_scene();
        }
        self.export.update(ctx, engine);
        if let Err(error) = self.collect(engine) {
            engine.notify(Level::Error, error.to_string());
        }
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let shown = self.recorder.is_none();
        toolbar(ui, 660.0, |ui, side| match (side, &mut self.report) {
            (Side::Left, _) => self.controls(ui, engine),
            (Side::Right, Some(report)) if shown && !report.is_empty() => report.controls(ui),
            (Side::Right, _) => {}
        });
        match (&self.recorder, &mut self.report, &self.renderer) {
            (Some(recorder), ..) => {
                let so_far = counted(recorder.event_count(), "event");
                empty(
                    ui,
                    "Recording",
                    &format!("{so_far} so far. Use any view, and then press Stop."),
                );
            }
            (_, Some(report), _) if report.is_empty() => {
                empty(ui, "Nothing ran", "Record for longer, or run the sample.");
            }
            (_, Some(report), Some(renderer)) => {
                report.show(ui, renderer, &engine.settings.theme.palette());
                // The graph appears in the frame after its pipelines are built.
                if engine.gpu.pipelines().iter().any(|it| !it.handle().is_finished()) {
                    engine.mark_busy();
                }
            }
            _ => empty(ui, "No trace yet", "Record some frames, or run the Cholesky sample."),
        }
    }
}

//! Records the scheduler, and shows what ran where, and what held it back.

mod analysis;
mod graph;
mod report;
mod timeline;

use std::sync::Arc;

use egui::{Button, Color32, DragValue, Response, Ui};
use kelson_cholesky::{Matrix, factorise};
use kelson_gfx::{
    graph::GraphRenderer,
    runtime::{BoxError, Handle, Scheduler, trace::Recorder},
};
use log::Level;

use crate::{
    Engine, View,
    widgets::{Side, counted, empty, toolbar},
};
use analysis::Analysis;
use report::Report;

/// A recording stops by itself here, which bounds its memory.
const MOST_HANDLES: usize = 100_000;
/// The longest chain. No task has this colour, and it shows on every theme.
const CHAIN: Color32 = Color32::from_rgb(0xf4, 0x5b, 0x1e);

pub(super) struct Trace {
    recorder: Option<Recorder>,
    /// The sample's residual, and its trace unless a recording was on.
    sample: Option<Handle<(f64, Option<Arc<Analysis>>)>>,
    analysis: Option<Handle<Arc<Analysis>>>,
    report: Option<Report>,
    /// Made for the first report.
    renderer: Option<Arc<GraphRenderer>>,
    blocks: usize,
    block_size: usize,
}

/// The timeline or the graph, and the task that the pointer is on there.
struct Pointed {
    response: Response,
    task: Option<usize>,
}

/// The factor by which the wheel or a pinch zooms a widget in this frame.
fn wheel_zoom(response: &Response) -> f32 {
    let factor = |i: &egui::InputState| i.zoom_delta() * (i.smooth_scroll_delta.y / 200.0).exp();
    if response.hovered() { response.ctx.input(factor) } else { 1.0 }
}

impl Default for Trace {
    fn default() -> Self {
        let (recorder, sample, analysis, report, renderer) = Default::default();
        Self { recorder, sample, analysis, report, renderer, blocks: 18, block_size: 128 }
    }
}

impl Trace {
    fn stop(&mut self, scheduler: &Scheduler) {
        if let Some(recorder) = self.recorder.take() {
            recorder.stop();
            let analysis = move || Analysis::new(recorder.finish()).map(Arc::new);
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
            let analysis = recorder.map(|recorder| Analysis::new(recorder.finish())).transpose()?;
            Ok::<_, BoxError>((factor.residual(), analysis.map(Arc::new)))
        }));
    }

    fn controls(&mut self, ui: &mut Ui, scheduler: &Scheduler) {
        if self.recorder.is_some() {
            if ui.add(Button::new("Stop").selected(true)).clicked() {
                self.stop(scheduler);
            }
        } else if ui.button("Record").on_hover_text("Records every task from now on").clicked() {
            self.recorder = Some(scheduler.record());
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

    fn update(&mut self, _: &egui::Context, engine: &mut Engine) {
        if self.recorder.as_ref().is_some_and(|it| it.handle_count() >= MOST_HANDLES) {
            self.stop(engine.gpu.scheduler());
            engine.notify(
                Level::Warn,
                format!("The trace is full at {MOST_HANDLES} tasks, and has stopped."),
            );
        }
        if let Err(error) = self.collect(engine) {
            engine.notify(Level::Error, error.to_string());
        }
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        let shown = self.recorder.is_none();
        toolbar(ui, 500.0, |ui, side| match (side, &mut self.report) {
            (Side::Left, _) => self.controls(ui, engine.gpu.scheduler()),
            (Side::Right, Some(report)) if shown && !report.is_empty() => report.controls(ui),
            (Side::Right, _) => {}
        });
        match (&self.recorder, &mut self.report, &self.renderer) {
            (Some(recorder), ..) => {
                let so_far = counted(recorder.handle_count(), "task");
                empty(
                    ui,
                    "Recording",
                    &format!("{so_far} so far. Use any view, and then press Stop."),
                );
            }
            (_, Some(report), _) if report.is_empty() => {
                empty(ui, "No task ran", "Record while something loads, or run the sample.");
            }
            (_, Some(report), Some(renderer)) => {
                report.show(ui, renderer, &engine.settings.theme.palette());
                // The graph appears in the frame after its pipelines are built.
                if engine.gpu.pipelines().iter().any(|it| !it.handle().is_finished()) {
                    engine.mark_busy();
                }
            }
            _ => empty(ui, "No trace yet", "Record the scheduler, or run the Cholesky sample."),
        }
    }
}

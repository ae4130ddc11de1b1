//! Capturing a frame.
//!
//! Most barriers at the start of a frame wait for the frame before, so that is logged too. Before
//! both, frames are drawn until the scene has its pipelines, since it may never have been in sight.

mod graph;
mod json;
mod steps;

use std::{collections::HashMap, sync::Arc};

use egui::{Button, Ui};
use kelson_gfx::{
    rhi::inspect::{self, Place, Reason, Step, Submission},
    runtime::Handle,
};

use crate::{
    Engine,
    export::Export,
    widgets::{counted, empty, file_name, footer, from_right},
};
use graph::FrameGraph;
use steps::Steps;

#[derive(Default)]
pub(super) struct Capture {
    /// With the number of the frame that it is for.
    phase: Option<(Phase, u64)>,
    analysing: Option<Handle<Arc<Captured>>>,
    shown: Option<(Arc<Captured>, Steps)>,
    export: Export,
}

enum Phase {
    WarmingUp,
    PreviousFrame,
    /// With the log of the previous one.
    Frame(Vec<Submission>),
}

struct Captured {
    capture: inspect::Capture,
    /// The frame's first submission. Those before it are of the previous frame.
    first: usize,
    graph: FrameGraph,
    /// Of the resources by their id, as they are shown.
    names: HashMap<u64, String>,
    summary: String,
    device: String,
}

/// Where a click leads.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Step(Place),
    Resource(u64),
}

impl Captured {
    fn new(log: Vec<Submission>, first: usize, device: String) -> Self {
        let frame = &log[first..];
        let barriers = || frame.iter().flat_map(Submission::barriers);
        let transfers = barriers().filter(|barrier| barrier.reason == Reason::Acquire).count();
        let counts = [
            (frame.len(), "submission"),
            (barriers().count(), "barrier"),
            (transfers, "ownership transfer"),
        ];
        let summary = counts.map(|(count, noun)| counted(count, noun)).join(" · ");
        let capture = inspect::Capture::new(log);
        let names =
            capture.resources.iter().map(|it| (it.id, file_name(it.name.as_ref()))).collect();
        Self { graph: FrameGraph::new(&capture, first), capture, first, names, summary, device }
    }

    /// Such as "upload 7", or "upload 6 (before)" in the previous frame.
    fn submission_name(&self, index: usize) -> String {
        let Submission { queue, value, .. } = &self.capture.submissions[index];
        let frame = if index < self.first { " (before)" } else { "" };
        format!("{queue} {value}{frame}")
    }

    /// A step in words, for a link in the submission `from`.
    fn step_name(&self, place: Place, from: usize) -> String {
        let submission = self.submission_name(place.submission);
        match self.capture.step(place) {
            Some(Step::Command(text)) if place.submission == from => text.clone(),
            Some(Step::Command(text)) => format!("{submission}: {text}"),
            _ => submission,
        }
    }
}

impl Capture {
    pub(super) fn start(&mut self, engine: &mut Engine) {
        self.phase.get_or_insert((Phase::WarmingUp, engine.ctx.cumulative_frame_nr()));
        engine.measure_scene();
        engine.mark_busy();
    }

    pub(super) fn update(&mut self, ctx: &egui::Context, engine: &mut Engine) {
        let frame = ctx.cumulative_frame_nr();
        if let Some((ended, _)) = self.phase.take_if(|(_, number)| *number < frame) {
            self.phase = self.advance(ended, engine).map(|phase| (phase, frame));
        }
        if self.phase.is_some() {
            engine.measure_scene();
            engine.mark_busy();
        }
        if let Some(analysed) = engine.take_finished(&mut self.analysing) {
            match analysed.wait() {
                Ok(captured) => self.shown = Some((captured.clone(), Steps::new(captured))),
                Err(error) => engine.notify(log::Level::Error, format!("The capture: {error}")),
            }
        }
        self.export.update(ctx, engine);
    }

    /// Gives the phase of the next frame.
    fn advance(&mut self, ended: Phase, engine: &Engine) -> Option<Phase> {
        let device = engine.gpu.device();
        match ended {
            Phase::WarmingUp
                if engine.gpu.pipelines().iter().any(|it| !it.handle().is_finished()) =>
            {
                Some(Phase::WarmingUp)
            }
            Phase::WarmingUp => {
                // Stragglers of the last capture.
                device.take_log();
                device.set_logging(true);
                Some(Phase::PreviousFrame)
            }
            Phase::PreviousFrame => Some(Phase::Frame(device.take_log())),
            Phase::Frame(mut log) => {
                device.set_logging(false);
                let first = log.len();
                log.extend(device.take_log());
                let name = device.adapter().name.clone();
                let task = engine.gpu.scheduler().task().name("analyse capture");
                self.analysing =
                    Some(task.spawn(move || Arc::new(Captured::new(log, first, name))));
                None
            }
        }
    }

    /// Shows the submissions and their steps. Returns the id of a resource that was clicked.
    pub(super) fn steps(&mut self, ui: &mut Ui, engine: &Engine) -> Option<u64> {
        let (captured, steps) = self.frame(ui, engine)?;
        let target = steps.show(ui, captured, &engine.settings.theme.palette())?;
        self.follow(target)
    }

    /// Shows the graph. A step that is clicked there becomes the one that the list shows.
    pub(super) fn graph(&mut self, ui: &mut Ui, engine: &Engine) -> Option<Target> {
        let (captured, _) = self.frame(ui, engine)?;
        let target = captured.graph.show(ui, captured, &engine.settings.theme.palette())?;
        self.follow(target);
        Some(target)
    }

    fn follow(&mut self, target: Target) -> Option<u64> {
        match (target, &mut self.shown) {
            (Target::Resource(id), _) => return Some(id),
            (Target::Step(place), Some((captured, steps))) => steps.go_to(captured, place),
            (Target::Step(_), None) => {}
        }
        None
    }

    /// Shows what both pages have, and gives the capture if there is one to show.
    fn frame(&mut self, ui: &mut Ui, engine: &Engine) -> Option<(&Captured, &mut Steps)> {
        if self.phase.is_some() || self.analysing.is_some() {
            empty(ui, "Capturing", "The scene is drawn for this, even where it is hidden.");
            return None;
        }
        let Some((captured, steps)) =
            self.shown.as_mut().filter(|it| !it.0.capture.submissions.is_empty())
        else {
            empty(ui, "No frame is captured", "A capture shows its passes, commands and barriers.");
            return None;
        };
        footer(ui, "total", |ui| {
            ui.horizontal(|ui| {
                ui.weak(&captured.summary);
                let button = Button::new("Save as JSON…");
                if from_right(ui, |ui| ui.add_enabled(self.export.is_idle(), button)).clicked() {
                    let captured = captured.clone();
                    let write = move |out: &mut dyn std::io::Write| json::write(&captured, out);
                    self.export.ask(engine, "Save the capture", "capture.json", write);
                }
            })
        });
        Some((captured, steps))
    }
}

/// Vulkan's names, without the empty text that stands for no flags.
fn flags(flags: impl std::fmt::Debug) -> String {
    Some(format!("{flags:?}")).filter(|names| !names.is_empty()).unwrap_or("NONE".into())
}

//! The live pipelines. Looking never waits for one.

use egui::Ui;
use kelson_gfx::{
    pipelines::LivePipeline,
    rhi::{Pipeline, inspect::Object},
};

use crate::{
    Engine,
    table::Table,
    widgets::{counted, footer, well},
};

struct Row {
    name: String,
    current: Option<Pipeline>,
    error: Option<String>,
}

impl Row {
    fn of(live: &LivePipeline) -> Self {
        let error = live.error().map(|error| error.to_string());
        Self { name: live.name().into(), current: live.try_get(), error }
    }

    fn cells(&self) -> [String; 4] {
        let state = match (&self.current, &self.error) {
            (None, None) => "pending",
            (None, Some(_)) => "failed",
            (Some(_), Some(_)) => "reload failed",
            (Some(_), None) => "ready",
        };
        let stages = self.current.as_ref().map(|pipeline| {
            let flags = format!("{:?}", pipeline.stages()).to_lowercase();
            flags.replace("_ext", "").replace("_khr", "").replace('_', " ").replace(" |", ",")
        });
        let targets = self.current.as_ref().and_then(Pipeline::targets).map(|targets| {
            let formats = targets.color_formats().iter().copied().chain(targets.depth_format());
            let formats = Vec::from_iter(formats.map(|format| format!("{format:?}")));
            format!(
                "{} · {}",
                formats.join(", "),
                counted(targets.sample_count() as usize, "sample")
            )
        });
        [self.name.clone(), state.into(), stages.unwrap_or_default(), targets.unwrap_or_default()]
    }
}

pub(super) fn show(
    ui: &mut Ui,
    engine: &Engine,
    selected: &mut Option<String>,
    passes: impl Fn(&str) -> bool,
) {
    let mut rows = Vec::from_iter(engine.gpu.pipelines().iter().map(Row::of));
    // Those that were made straight on the device.
    for object in engine.gpu.device().objects() {
        if let Object::Pipeline(pipeline) = object
            && !rows.iter().any(|row| row.current.as_ref() == Some(&pipeline))
        {
            rows.push(Row { name: pipeline.name().into(), current: Some(pipeline), error: None });
        }
    }
    rows.retain(|row| passes(&row.name));

    let place = rows.iter().position(|row| Some(&row.name) == selected.as_ref());
    footer(ui, "total", |ui| match place.and_then(|place| rows[place].error.as_ref()) {
        Some(error) => ui.colored_label(ui.visuals().error_fg_color, error),
        None => ui.weak(counted(rows.len(), "pipeline")),
    });
    let columns = [("Pipeline", 3.0), ("State", 1.3), ("Stages", 2.5), ("Targets", 4.0)];
    let table = Table { columns, rows: rows.len(), selected: place };
    if let Some(row) = well(ui, |ui| table.show(ui, |row| rows[row].cells())).inner {
        *selected = Some(rows[row].name.clone());
    }
}

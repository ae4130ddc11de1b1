//! The live acceleration structures.

use egui::Ui;
use kelson_gfx::rhi::inspect::Object;

use crate::{
    Engine,
    table::Table,
    widgets::{bytes, counted, footer, well},
};

struct Row {
    id: u64,
    name: String,
    level: &'static str,
    contents: String,
    memory: u64,
}

impl Row {
    fn of(object: Object) -> Option<Self> {
        match object {
            Object::Blas(blas) => Some(Self {
                id: blas.id(),
                name: blas.name().into(),
                level: if blas.is_compacted() { "bottom, compacted" } else { "bottom" },
                contents: counted(blas.primitives() as usize, "primitive"),
                memory: blas.memory_size(),
            }),
            Object::Tlas(tlas) => Some(Self {
                id: tlas.id(),
                name: tlas.name().into(),
                level: "top",
                contents: format!(
                    "{}, room for {}",
                    counted(tlas.children(), "bottom level"),
                    counted(tlas.capacity() as usize, "instance"),
                ),
                memory: tlas.memory_size(),
            }),
            _ => None,
        }
    }
}

pub(super) fn show(
    ui: &mut Ui,
    engine: &Engine,
    selected: &mut Option<u64>,
    passes: impl Fn(&str) -> bool,
) {
    let device = engine.gpu.device();
    let rows = device.objects().into_iter().filter_map(Row::of);
    let rows = Vec::from_iter(rows.filter(|row| passes(&row.name)));
    let memory = bytes(rows.iter().map(|row| row.memory).sum());
    let total = if device.features().acceleration_structures {
        format!("{} in {memory}", counted(rows.len(), "acceleration structure"))
    } else {
        "This device has no ray tracing.".into()
    };
    footer(ui, "total", |ui| ui.weak(total));
    let columns = [("Structure", 3.0), ("Level", 2.0), ("Contents", 4.0), ("Memory", 1.5)];
    let place = rows.iter().position(|row| Some(row.id) == *selected);
    let cells = |row: usize| {
        let Row { name, level, contents, memory, .. } = &rows[row];
        [name.clone(), level.to_string(), contents.clone(), bytes(*memory)]
    };
    let table = Table { columns, rows: rows.len(), selected: place };
    if let Some(row) = well(ui, |ui| table.show(ui, cells)).inner {
        *selected = Some(rows[row].id);
    }
}

//! The submissions of one frame.

use egui::{Color32, RichText, ScrollArea, Ui};
use kelson_gfx::rhi::inspect::{Barrier, Reason, Step, Submission};

use super::list;
use crate::{
    Engine,
    table::Table,
    theme::Palette,
    widgets::{counted, empty, file_name, footer, well},
};

#[derive(Default)]
pub(super) struct Capture {
    /// The number of the frame that is being captured.
    frame: Option<u64>,
    submissions: Vec<Submission>,
    selected: usize,
    hide_commands: bool,
}

impl Capture {
    pub(super) fn start(&mut self, engine: &mut Engine) {
        // Stragglers of the last capture.
        engine.gpu.device().take_log();
        engine.gpu.device().set_logging(true);
        self.frame = Some(engine.ctx.cumulative_frame_nr());
        engine.mark_busy();
    }

    pub(super) fn update(&mut self, engine: &Engine) {
        if self.frame.take_if(|frame| *frame < engine.ctx.cumulative_frame_nr()).is_some() {
            engine.gpu.device().set_logging(false);
            self.submissions = engine.gpu.device().take_log();
            self.selected = self.submissions.len().saturating_sub(1);
        }
    }

    /// Returns the id of a resource that was clicked.
    pub(super) fn ui(&mut self, ui: &mut Ui, engine: &Engine) -> Option<u64> {
        let all = &self.submissions;
        if all.is_empty() {
            empty(ui, "No frame is captured", "A capture lists its commands and barriers.");
            return None;
        }
        let barriers = || all.iter().flat_map(Submission::barriers);
        let transfers = barriers().filter(|barrier| barrier.reason == Reason::Acquire).count();
        let counts = [
            (all.len(), "submission"),
            (barriers().count(), "barrier"),
            (transfers, "ownership transfer"),
        ];
        footer(ui, "total", |ui| {
            ui.weak(counts.map(|(count, noun)| counted(count, noun)).join(" · "))
        });

        let columns = [("Submission", 4.0), ("Commands", 3.0), ("Barriers", 2.4)];
        let table = Table { columns, rows: all.len(), selected: Some(self.selected) };
        let cells = |row: usize| {
            let Submission { queue, value, steps, .. } = &all[row];
            let commands = steps.iter().filter(|step| matches!(step, Step::Command(_))).count();
            [
                format!("{queue} {value}"),
                commands.to_string(),
                all[row].barriers().count().to_string(),
            ]
        };
        self.selected = list(ui, |ui| table.show(ui, cells)).unwrap_or(self.selected);

        let submission = &all[self.selected];
        ui.horizontal_wrapped(|ui| {
            ui.checkbox(&mut self.hide_commands, "Barriers only");
            for (queue, value) in &submission.waits {
                ui.weak(format!("Waits for {queue} {value}"));
            }
        });
        let height =
            (21.0 * (submission.resources.len() + 1) as f32 + 8.0).min(ui.available_height() * 0.3);
        let mut clicked = footer(ui, "resources", |ui| {
            let used = &submission.resources;
            let table = Table {
                columns: [("Resource", 3.0), ("Use", 1.0)],
                rows: used.len(),
                selected: None,
            };
            let cells = |row: usize| {
                [
                    file_name(used[row].name.as_ref()),
                    if used[row].changed { "changed" } else { "read" }.into(),
                ]
            };
            ui.set_height(height);
            well(ui, |ui| table.show(ui, cells)).inner.map(|row| used[row].id)
        });
        let colors = engine.settings.theme.palette();
        well(ui, |ui| {
            ScrollArea::both().id_salt(self.selected).auto_shrink(false).show(ui, |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (2.0, 16.0);
                for step in &submission.steps {
                    match step {
                        Step::Command(command) if !self.hide_commands => _ = ui.monospace(command),
                        Step::Barriers(barriers) => {
                            for barrier in barriers {
                                clicked = show_barrier(ui, barrier, &colors).or(clicked);
                            }
                        }
                        _ => {}
                    }
                }
            });
        });
        clicked
    }
}

fn show_barrier(ui: &mut Ui, barrier: &Barrier, colors: &Palette) -> Option<u64> {
    let Barrier { src, dst, layouts: (old, new), .. } = barrier;
    let (reason, color) = reason(barrier.reason, colors);
    let link = ui.horizontal(|ui| {
        ui.colored_label(color, reason);
        let link = ui.link(file_name(barrier.name.as_ref()));
        ui.weak(barrier.extent.to_string());
        link
    });
    let mut lines = vec![
        format!("stages  {} → {}", flags(src.stages), flags(dst.stages)),
        format!("access  {} → {}", flags(src.mask), flags(dst.mask)),
    ];
    lines.extend((old != new).then(|| format!("layout  {old:?} → {new:?}")));
    lines.extend(barrier.transfer.map(|(from, to)| format!("family  {from} → {to}")));
    let text = RichText::new(lines.join("\n")).font(egui::FontId::monospace(11.0)).weak();
    ui.indent(barrier.id, |ui| ui.label(text));
    link.inner.clicked().then_some(barrier.id)
}

fn flags(flags: impl std::fmt::Debug) -> String {
    Some(format!("{flags:?}")).filter(|names| !names.is_empty()).unwrap_or("NONE".into())
}

fn reason(reason: Reason, colors: &Palette) -> (String, Color32) {
    let (words, color) = match reason {
        Reason::ReadAfterWrite => ("Read after write", colors.green),
        Reason::WriteAfterRead => ("Write after read", colors.orange),
        Reason::WriteAfterWrite => ("Write after write", colors.red),
        Reason::LayoutChange => ("Layout change", colors.cyan),
        Reason::Release => ("Ownership release", colors.violet),
        Reason::Acquire => ("Ownership acquire", colors.violet),
        Reason::HostRead => ("Host read", colors.yellow),
        other => return (format!("{other:?}"), colors.text),
    };
    (words.into(), color)
}

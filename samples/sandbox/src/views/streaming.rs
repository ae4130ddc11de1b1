//! The streamed textures: which mips each wants and has, within what budget.

use egui::{Label, Rect, RichText, Sense, Slider, Ui, vec2};
use kelson_gfx::{
    scene::InstanceRenderer,
    streaming::{Residency, StreamedTexture, StreamerStats},
};
use serde::{Deserialize, Serialize};

use crate::{
    Engine, View,
    engine::STREAMING_BUDGET,
    table::Table,
    widgets::{bytes, counted, empty, texture_name, unbroken, well},
};

const MIB: f64 = (1 << 20) as f64;
/// In MiB.
const BUDGETS: std::ops::RangeInclusive<f64> = 0.125..=32_768.0;

pub(super) struct Streaming {
    kept: Kept,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    budget_mib: f64,
}

impl Streaming {
    pub(super) fn new(engine: &Engine) -> Self {
        let kept = engine.settings.state("streaming");
        let mut kept = kept.unwrap_or(Kept { budget_mib: STREAMING_BUDGET as f64 / MIB });
        kept.budget_mib = kept.budget_mib.clamp(*BUDGETS.start(), *BUDGETS.end());
        engine.streamer.set_budget(kept.budget());
        Self { kept }
    }

    fn controls(&mut self, ui: &mut Ui, engine: &mut Engine) {
        unbroken(ui, 300.0, |ui| {
            ui.label("Budget");
            ui.spacing_mut().slider_width = 150.0;
            let slider = Slider::new(&mut self.kept.budget_mib, BUDGETS).logarithmic(true);
            let slider = slider.custom_formatter(|mib, _| match mib {
                ..10.0 => format!("{mib:.2}"),
                _ => format!("{mib:.0}"),
            });
            if ui.add(slider.suffix(" MiB").update_while_editing(false)).changed() {
                engine.streamer.set_budget(self.kept.budget());
                engine.settings.set_state(self.name(), &self.kept);
            }
        });
        if let Some(models) = engine.scene.renderer_mut::<InstanceRenderer>() {
            let mut shown = models.shows_missing_detail();
            let help = "Colours the scene by how many mips each pixel lacks";
            ui.toggle_value(&mut shown, "Missing detail").on_hover_text(help);
            models.show_missing_detail(shown);
        }
    }
}

impl Kept {
    fn budget(&self) -> u64 {
        (self.budget_mib * MIB) as u64
    }
}

/// A bar of the budget in effect, filled as far as it is used, and the figures.
fn totals(ui: &mut Ui, stats: StreamerStats, asked: u64) {
    let (bar, _) = ui.allocate_exact_size(vec2(70.0, 8.0), Sense::hover());
    let share = (stats.used as f32 / stats.budget.max(1) as f32).min(1.0);
    let visuals = ui.visuals();
    let is_short = stats.wanted_bytes > stats.budget;
    let color = if is_short { visuals.warn_fg_color } else { visuals.hyperlink_color };
    ui.painter().rect_filled(bar, 3, visuals.widgets.inactive.bg_fill);
    ui.painter().rect_filled(Rect::from_min_size(bar.min, bar.size() * vec2(share, 1.0)), 3, color);
    let [used, wanted, full] = [stats.used, stats.wanted_bytes, stats.full_bytes].map(bytes);
    let count = counted(stats.textures, "texture");
    let mut text = format!("{used} used · {wanted} wanted · {full} in all mips of {count}");
    if stats.budget < asked {
        text += &format!(" · the driver leaves {}", bytes(stats.budget));
    }
    ui.add(Label::new(RichText::new(text).weak()).truncate());
}

fn cells(texture: &StreamedTexture) -> [String; 6] {
    let name = texture_name(texture.name());
    let error = texture.error().map(|error| error.to_string());
    let Some(Residency { size, wanted, planned, resident, bytes: memory, .. }) =
        texture.residency()
    else {
        let none = String::new;
        return [name, none(), none(), none(), none(), error.unwrap_or("loading".into())];
    };
    let extent = |mip: u32| size.map(|side| (side >> mip).max(1).to_string()).join(" × ");
    let mip = |mip: Option<u32>| mip.map_or("none".into(), |mip| format!("{mip}: {}", extent(mip)));
    let state = match (wanted, resident) {
        _ if resident != planned => "changing".into(),
        (None, _) => "not in view".into(),
        (Some(_), None) => "no room".into(),
        (Some(wanted), Some(resident)) if resident > wanted => {
            format!("lacks {}", counted((resident - wanted) as usize, "mip"))
        }
        (Some(_), Some(_)) => "sharp".into(),
    };
    [name, extent(0), mip(wanted), mip(resident), bytes(memory), error.unwrap_or(state)]
}

impl View for Streaming {
    fn name(&self) -> &'static str {
        "streaming"
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        ui.horizontal_wrapped(|ui| self.controls(ui, engine));
        let mut textures = engine.streamer.textures();
        if textures.is_empty() {
            let advice = "The textures of the scene's models are. Drag one into the scene.";
            return empty(ui, "Nothing is streamed", advice);
        }
        textures.sort_by(|a, b| a.name().cmp(b.name()));
        ui.spacing_mut().interact_size.y = 16.0;
        ui.horizontal(|ui| totals(ui, engine.streamer.stats(), self.kept.budget()));
        let columns = [
            ("Texture", 5.0),
            ("Size", 3.0),
            ("Wanted mip", 3.5),
            ("Resident mip", 3.5),
            ("Memory", 2.4),
            ("State", 3.0),
        ];
        let table = Table { columns, rows: textures.len(), selected: None };
        well(ui, |ui| table.show(ui, |row| cells(&textures[row])));
    }
}

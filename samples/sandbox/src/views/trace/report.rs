//! One trace on the screen: its figures, its timeline and its graph, which share a selection.

use std::sync::Arc;

use egui::{Frame, Label, Margin, Panel, RichText, Sense, Ui, vec2};
use kelson_gfx::graph::GraphRenderer;

use super::{
    CHAIN, Item, Pointed,
    analysis::Analysis,
    graph::TaskGraph,
    timeline::{Timeline, hatch},
};
use crate::{
    theme::Palette,
    widgets::{counted, footer, well},
};

const ADVICE: &str = "The wheel zooms and dragging pans. Click a bar, or double-click to go to it.";

pub(super) struct Report {
    pub(super) analysis: Arc<Analysis>,
    timeline: Timeline,
    graph: TaskGraph,
    shows_graph: bool,
    selected: Option<Item>,
}

impl Report {
    pub(super) fn new(analysis: Arc<Analysis>) -> Self {
        Self {
            timeline: Timeline::default(),
            graph: TaskGraph::new(&analysis),
            shows_graph: analysis.summary.edges > 0,
            selected: None,
            analysis,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.analysis.tracks.iter().all(|track| track.zones.is_empty())
            && self.analysis.chain.is_empty()
    }

    /// From the right.
    pub(super) fn controls(&mut self, ui: &mut Ui) {
        if ui.button("Fit").on_hover_text("Shows the whole timeline and the whole graph").clicked()
        {
            self.timeline.fit();
            self.graph.fit();
        }
        let chain = &self.analysis.chain;
        if chain.is_empty() {
            return;
        }
        ui.toggle_value(&mut self.shows_graph, "Graph")
            .on_hover_text("The tasks and their dependencies");
        let place = chain.iter().position(|&task| Some(Item::Task(task)) == self.selected);
        let next = place.map_or(0, |place| (place + 1) % chain.len());
        let previous = place.unwrap_or(0).checked_sub(1).unwrap_or(chain.len() - 1);
        for (arrow, which, task) in [("⏵", "next", chain[next]), ("⏴", "previous", chain[previous])]
        {
            let hint = format!("Selects the {which} task of the longest chain");
            if ui.button(arrow).on_hover_text(hint).clicked() {
                self.select(Some(Item::Task(task)), false);
            }
        }
        ui.weak("Chain");
    }

    /// Fills the rest of `ui`.
    pub(super) fn show(&mut self, ui: &mut Ui, renderer: &Arc<GraphRenderer>, colors: &Palette) {
        if self.analysis.summary.tasks > 0 {
            ui.horizontal_wrapped(|ui| figures(ui, &self.analysis));
        }
        footer(ui, "trace footer", |ui| {
            ui.horizontal_wrapped(|ui| legend(ui, &self.analysis, colors));
            let line = self.selected.map(|item| RichText::new(self.analysis.describe(item)));
            ui.add(Label::new(line.unwrap_or(RichText::new(ADVICE).weak())).truncate());
        });
        let frame = Frame::new().inner_margin(Margin { bottom: 5, ..Margin::ZERO });
        let height = match self.shows_graph {
            true => (Timeline::height(&self.analysis) + 13.0).min(ui.available_height() * 0.6),
            false => ui.available_height(),
        };
        let panel =
            Panel::top("timeline").exact_size(height).resizable(false).show_separator_line(false);
        let Self { analysis, timeline, graph, selected, shows_graph } = self;
        let above = panel
            .frame(frame)
            .show(ui, |ui| well(ui, |ui| timeline.show(ui, analysis, *selected, colors)).inner)
            .inner;
        let task = selected.and_then(Item::task);
        let below =
            shows_graph.then(|| well(ui, |ui| graph.show(ui, renderer, task, colors)).inner);
        if self.answer(above) {
            self.timeline.fit();
        }
        if below.is_some_and(|below| self.answer(below)) {
            self.graph.fit();
        }
    }

    /// True for a double click on nothing, which asks for a fit.
    fn answer(&mut self, Pointed { response, item }: Pointed) -> bool {
        let closely = response.double_clicked();
        if response.clicked() {
            self.select(item, closely);
            response.ctx.request_repaint();
        }
        if let Some(item) = item.filter(|_| !response.dragged()) {
            response.on_hover_ui_at_pointer(|ui| {
                _ = ui.add(Label::new(self.analysis.describe(item)).extend())
            });
        }
        closely && item.is_none()
    }

    fn select(&mut self, item: Option<Item>, closely: bool) {
        self.selected = item;
        if let Some(item) = item {
            self.timeline.reveal(&self.analysis, item, closely);
        }
        if let Some(Item::Task(task)) = item {
            self.graph.reveal(task, closely);
        }
    }
}

fn figures(ui: &mut Ui, Analysis { summary, chain, .. }: &Analysis) {
    let chain = format!("The work along the longest chain, of {}", counted(chain.len(), "task"));
    let occupancy = format!("Parallelism over {}", counted(summary.workers, "worker"));
    ui.spacing_mut().item_spacing.x = 18.0;
    for (name, figure, meaning) in [
        ("Tasks", summary.tasks.to_string(), "The tasks that started"),
        ("Edges", summary.edges.to_string(), "The dependencies between them"),
        ("Elapsed", format!("{:.1?}", summary.elapsed), "From the first start to the last end"),
        ("Work", format!("{:.1?}", summary.work), "The time that all tasks ran, less their waits"),
        ("Critical path", format!("{:.1?}", summary.critical_path), &*chain),
        ("Speed-up ceiling", format!("{:.1}×", summary.speedup_ceiling), "Work over critical path"),
        ("Parallelism", format!("{:.2}", summary.parallelism), "Work over elapsed time"),
        ("Occupancy", format!("{:.0}%", summary.occupancy * 100.0), &*occupancy),
    ] {
        let [name, figure] = [RichText::new(name).small().weak(), RichText::new(figure).heading()]
            .map(|text| {
                egui::WidgetText::from(text).into_galley(
                    ui,
                    Some(egui::TextWrapMode::Extend),
                    f32::INFINITY,
                    egui::TextStyle::Body,
                )
            });
        let size = vec2(name.size().x.max(figure.size().x), name.size().y + figure.size().y);
        let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
        let below = rect.min + vec2(0.0, name.size().y);
        let color = ui.visuals().text_color();
        ui.painter().galley(rect.min, name, color);
        ui.painter().galley(below, figure, color);
        response.on_hover_text(meaning);
    }
}

fn legend(ui: &mut Ui, analysis: &Analysis, colors: &Palette) {
    const MOST: usize = 7;
    ui.spacing_mut().interact_size.y = 14.0;
    ui.spacing_mut().item_spacing = vec2(12.0, 2.0);
    let mut key = |text: String| {
        let font = egui::TextStyle::Small.resolve(ui.style());
        let text = ui.painter().layout_no_wrap(text, font, colors.weak);
        let (_, rect) = ui.allocate_space(text.size() + vec2(17.0, 0.0));
        ui.painter().galley(rect.min + vec2(17.0, 0.0), text, colors.weak);
        (ui.painter().clone(), rect.with_max_x(rect.left() + 13.0).shrink2(vec2(0.0, 1.0)))
    };
    for &(task, count) in analysis.kinds.iter().take(MOST) {
        let (painter, swatch) = key(format!("{} × {count}", analysis.trace.tasks()[task].name));
        painter.rect_filled(swatch, 2, analysis.color(Item::Task(task)));
    }
    let (painter, swatch) = key("waiting".into());
    hatch(&painter, swatch, colors.weak);
    let (painter, swatch) = key("longest chain".into());
    painter.rect_filled(swatch.shrink2(vec2(0.0, 4.0)), 0, CHAIN);
    if !analysis.uncertainty.is_zero() {
        let text = format!("GPU placed to within {:.0?}", analysis.uncertainty);
        ui.label(RichText::new(text).small().weak()).on_hover_text(
            "How much later than shown the GPU's work can have been. Its lengths are exact.",
        );
    }
}

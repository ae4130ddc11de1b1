//! The tasks as a graph, drawn by the engine's own renderer inside egui's pass.

use std::sync::Arc;

use egui::{Color32, Sense, Ui};
use kelson_gfx::{
    Color, Rect,
    egui::callback,
    glam::Vec2,
    graph::{GraphRenderer, GraphView},
};

use super::{CHAIN, Item, Pointed, analysis::Analysis, wheel_zoom};
use crate::theme::Palette;

pub(super) struct TaskGraph {
    view: GraphView,
    /// It follows the size of its area until the user moves it.
    fitted: bool,
    /// In pixels, in the last frame.
    size: Vec2,
    pixels_per_point: f32,
}

impl TaskGraph {
    pub(super) fn new(analysis: &Analysis) -> Self {
        let mut view = GraphView::new(analysis.diagram.clone());
        view.set_path(analysis.chain.iter().copied());
        Self { view, fitted: true, size: Vec2::ZERO, pixels_per_point: 1.0 }
    }

    pub(super) fn fit(&mut self) {
        self.fitted = true;
    }

    /// Brings a task into sight, and with `closely` near enough to read.
    pub(super) fn reveal(&mut self, task: usize, closely: bool) {
        let center = self.view.diagram().rects()[task].center();
        let pixel = self.view.project(center);
        if closely || pixel != pixel.max(Vec2::ZERO).min(self.size) {
            let zoom =
                self.view.zoom().max(if closely { 0.8 * self.pixels_per_point } else { 0.0 });
            self.view.look_at(center, self.size / 2.0, zoom);
            self.fitted = false;
        }
    }

    /// Fills the rest of `ui`.
    pub(super) fn show(
        &mut self,
        ui: &mut Ui,
        renderer: &Arc<GraphRenderer>,
        selected: Option<usize>,
        colors: &Palette,
    ) -> Pointed {
        let (area, response) =
            ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        let pixels = |points: egui::Vec2| Vec2::new(points.x, points.y) * ui.pixels_per_point();
        let pointer = response.hover_pos().map(|at| pixels(at - area.min));
        let moved = pixels(response.drag_delta());
        let factor = wheel_zoom(&response);
        (self.size, self.pixels_per_point) = (pixels(area.size()), ui.pixels_per_point());
        self.fitted &= moved == Vec2::ZERO && factor == 1.0;
        if self.fitted {
            self.view.fit(self.size);
        }
        self.view.pan(moved);
        // Zooming out ends a little beyond the whole, so that the graph cannot be lost.
        let whole = (self.size / self.view.diagram().bounds().size).min_element().min(1.0);
        let factor = factor.max((whole / 2.0 / self.view.zoom()).min(1.0));
        pointer.inspect(|&pointer| self.view.zoom_at(pointer, factor));

        let color = |color: Color32| Color::rgb(color.r(), color.g(), color.b());
        let style = &mut self.view.style;
        (style.edge, style.path, style.selection) =
            (color(colors.weak), color(CHAIN), color(colors.text));
        self.view.selected = selected;
        let renderer = renderer.clone();
        let view = self.view.clone();
        let viewport = Rect::new(pixels(area.min.to_vec2()), self.size);
        ui.painter_at(area)
            .add(callback(area, move |pass, _| renderer.draw_in(pass, &view, viewport).map(drop)));
        Pointed { item: pointer.and_then(|it| self.view.pick(it)).map(Item::Task), response }
    }
}

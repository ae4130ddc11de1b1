//! What the device holds, and what one frame submits.

mod capture;
mod pipelines;
mod resources;
mod structures;

use egui::{Frame, Margin, Panel, Ui};

use crate::{
    Engine, View,
    widgets::{Side, text_box, toolbar, well},
};
use capture::Capture;
use resources::Resources;

#[derive(Default)]
pub(super) struct Inspector {
    page: Page,
    filter: String,
    resources: Resources,
    selected_pipeline: Option<String>,
    capture: Capture,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Page {
    #[default]
    Textures,
    Buffers,
    Structures,
    Pipelines,
    Frame,
}

/// A list on the left, which leaves the rest of `ui` for what is chosen in it.
fn list<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new().inner_margin(Margin { right: 8, ..Margin::ZERO });
    let panel = Panel::left("list").frame(frame).show_separator_line(false).resizable(false);
    panel.exact_size((ui.available_width() * 0.42).round()).show(ui, |ui| well(ui, add).inner).inner
}

impl View for Inspector {
    fn name(&self) -> &'static str {
        "inspector"
    }

    fn update(&mut self, _: &egui::Context, engine: &mut Engine) {
        self.capture.update(engine);
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        toolbar(ui, 630.0, |ui, side| match side {
            Side::Left => {
                for page in
                    [Page::Textures, Page::Buffers, Page::Structures, Page::Pipelines, Page::Frame]
                {
                    ui.selectable_value(&mut self.page, page, format!("{page:?}"));
                }
            }
            Side::Right => {
                if ui.button("Capture a frame").clicked() {
                    self.capture.start(engine);
                    self.page = Page::Frame;
                }
                if self.page != Page::Frame {
                    ui.add(
                        text_box(&mut self.filter, "Filter objects").desired_width(f32::INFINITY),
                    );
                }
            }
        });
        let filter = self.filter.to_lowercase();
        let passes = |name: &str| filter.is_empty() || name.to_lowercase().contains(&filter);
        match self.page {
            Page::Textures => self.resources.images(ui, engine, passes),
            Page::Buffers => self.resources.buffers(ui, engine, passes),
            Page::Structures => structures::show(ui, engine, &mut self.resources.structure, passes),
            Page::Pipelines => pipelines::show(ui, engine, &mut self.selected_pipeline, passes),
            Page::Frame => {
                let chosen = self.capture.ui(ui, engine);
                if let Some(page) = chosen.and_then(|id| self.resources.select(id, engine)) {
                    (self.page, self.filter) = (page, String::new());
                }
            }
        }
    }
}

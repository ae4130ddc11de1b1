//! What the device holds, and what one frame submits.

mod buffer_table;
mod capture;
mod pipelines;
mod resources;
mod structures;

use egui::{Frame, Margin, Panel, Ui};

use crate::{
    Engine, View,
    widgets::{Side, text_box, toolbar, well},
};
use capture::{Capture, Target};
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
    Graph,
}

/// A list on the left, which leaves the rest of `ui` for what is chosen in it.
fn list<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new().inner_margin(Margin { right: 8, ..Margin::ZERO });
    let panel = Panel::left("list").frame(frame).show_separator_line(false).resizable(false);
    panel.exact_size((ui.available_width() * 0.42).round()).show(ui, |ui| well(ui, add).inner).inner
}

impl Inspector {
    fn show_resource(&mut self, id: u64, engine: &mut Engine) {
        match self.resources.select(id, engine) {
            Some(page) => {
                self.page = page;
                self.filter.clear();
            }
            None => engine.notify(log::Level::Info, "That resource no longer exists."),
        }
    }
}

impl View for Inspector {
    fn name(&self) -> &'static str {
        "inspector"
    }

    fn update(&mut self, ctx: &egui::Context, engine: &mut Engine) {
        self.capture.update(ctx, engine);
    }

    fn ui(&mut self, ui: &mut Ui, engine: &mut Engine) {
        toolbar(ui, 690.0, |ui, side| match side {
            Side::Left => {
                for page in [
                    Page::Textures,
                    Page::Buffers,
                    Page::Structures,
                    Page::Pipelines,
                    Page::Frame,
                    Page::Graph,
                ] {
                    ui.selectable_value(&mut self.page, page, format!("{page:?}"));
                }
            }
            Side::Right => {
                let shows_capture = matches!(self.page, Page::Frame | Page::Graph);
                if ui.button("Capture a frame").clicked() {
                    self.capture.start(engine);
                    self.page = if shows_capture { self.page } else { Page::Frame };
                }
                if !shows_capture {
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
                if let Some(id) = self.capture.steps(ui, engine) {
                    self.show_resource(id, engine);
                }
            }
            Page::Graph => match self.capture.graph(ui, engine) {
                Some(Target::Step(_)) => self.page = Page::Frame,
                Some(Target::Resource(id)) => self.show_resource(id, engine),
                None => {}
            },
        }
    }
}

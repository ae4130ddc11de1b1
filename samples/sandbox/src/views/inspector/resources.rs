//! The live images and buffers. They are known by id, so that listing keeps none alive.

use egui::{Label, RichText, Ui};
use kelson_gfx::rhi::{
    Device, Image, ImageDesc, Queue, Result,
    inspect::{Object, PartState},
    vk,
};
use log::Level;

use super::{Page, buffer_table::BufferTable, list};
use crate::{
    Engine,
    canvas::{Canvas, describe},
    readback::Contents,
    table::Table,
    widgets::{bytes, counted, empty, footer, texture_name, well},
};

#[derive(Default)]
pub(super) struct Resources {
    image: Option<u64>,
    buffer: Option<u64>,
    pub(super) structure: Option<u64>,
    canvas: Canvas,
    hide_picture: bool,
    table: BufferTable,
    hide_contents: bool,
    /// The id of a placed image, and the last contents that it was found with.
    copy: Option<(u64, Image)>,
}

impl Resources {
    /// Selects an object, and returns the page that shows it.
    pub(super) fn select(&mut self, id: u64, engine: &mut Engine) -> Option<Page> {
        let found = engine.gpu.device().objects().into_iter().find_map(|object| match object {
            Object::Image(image) if image.id() == id => Some(Page::Textures),
            Object::Buffer(buffer) if buffer.id() == id => Some(Page::Buffers),
            Object::Blas(blas) if blas.id() == id => Some(Page::Structures),
            Object::Tlas(tlas) if tlas.id() == id => Some(Page::Structures),
            _ => None,
        });
        match found {
            Some(Page::Textures) => self.select_image(id),
            Some(Page::Structures) => self.structure = Some(id),
            Some(_) => self.buffer = Some(id),
            None => engine.notify(Level::Info, "That resource has been freed since."),
        }
        found
    }

    fn select_image(&mut self, id: u64) {
        self.image = Some(id);
        self.canvas.reset();
    }

    pub(super) fn images(
        &mut self,
        ui: &mut Ui,
        engine: &mut Engine,
        passes: impl Fn(&str) -> bool,
    ) {
        let images =
            Vec::from_iter(engine.gpu.device().objects().into_iter().filter_map(|o| match o {
                Object::Image(image) if passes(image.name()) => Some(image),
                _ => None,
            }));
        self.image = self.image.or(images.last().map(Image::id));
        let selected = images.iter().position(|image| Some(image.id()) == self.image);
        total(ui, counted(images.len(), "texture"), images.iter().map(Image::memory_size).sum());
        let columns = [("Texture", 5.0), ("Size", 3.6), ("Memory", 2.8)];
        let clicked = list(ui, |ui| {
            Table { columns, rows: images.len(), selected }.show(ui, |row| {
                let image = &images[row];
                let [width, height] = images[row].size();
                let name = texture_name(image.name().as_ref());
                [name, format!("{width} × {height}"), memory(image)]
            })
        });
        if let Some(row) = clicked {
            self.select_image(images[row].id());
        }
        match selected {
            Some(row) => self.image_details(ui, engine, &images[row]),
            None => empty(ui, "No texture is selected", "Choose one in the list."),
        }
    }

    fn image_details(&mut self, ui: &mut Ui, engine: &mut Engine, image: &Image) {
        let facts = format!("{} · {}", describe(image), memory(image));
        heading(ui, image.name(), &facts, format!("{:?}", image.usage()));
        let states = image.states();
        state_table(ui, &states);

        self.copy.take_if(|(id, _)| *id != image.id());
        let mut shown = !self.hide_picture;
        ui.checkbox(&mut shown, "Picture")
            .on_hover_text("Showing it is a use: it keeps the image alive, on the graphics queue.");
        self.hide_picture = !shown;
        if shown && states.iter().any(|state| state.layout == vk::ImageLayout::UNDEFINED) {
            empty(ui, "No picture", "Not all of it has been written yet.");
        } else if shown && !image.usage().contains(vk::ImageUsageFlags::SAMPLED) {
            empty(ui, "No picture", "It lacks the usage SAMPLED.");
        } else if shown && !image.is_placed() {
            self.canvas.show(ui, image, Contents::Live, engine);
        } else if shown {
            match self.copy_of(engine.gpu.device(), image) {
                Ok(copy) => self.canvas.show(ui, &copy, Contents::Live, engine),
                Err(error) => empty(ui, "No picture", &error.to_string()),
            }
        }
    }

    /// By the time that the interface is drawn, another resource may have a placed image's memory.
    /// A submission of its own is refused by itself if that has happened already.
    fn copy_of(&mut self, device: &Device, image: &Image) -> Result<Image> {
        let copy = match self.copy.take() {
            Some((_, copy)) => copy,
            None => {
                let desc = ImageDesc::d2(image.format(), image.size());
                let desc = desc.mips(image.mip_count()).layers(image.layer_count());
                device.create_image("inspector's copy", &desc)?
            }
        };
        self.copy = Some((image.id(), copy.clone()));
        let mut encoder = device.encoder(Queue::Graphics)?;
        encoder.copy_image(image, &copy)?;
        encoder.submit().map(|_| copy)
    }

    pub(super) fn buffers(
        &mut self,
        ui: &mut Ui,
        engine: &mut Engine,
        passes: impl Fn(&str) -> bool,
    ) {
        let buffers =
            Vec::from_iter(engine.gpu.device().objects().into_iter().filter_map(|o| match o {
                Object::Buffer(buffer) if passes(buffer.name()) => Some(buffer),
                _ => None,
            }));
        let selected = buffers.iter().position(|buffer| Some(buffer.id()) == self.buffer);
        total(ui, counted(buffers.len(), "buffer"), buffers.iter().map(|b| b.memory_size()).sum());
        let table =
            Table { columns: [("Buffer", 3.0), ("Size", 1.0)], rows: buffers.len(), selected };
        let cells = |row: usize| [buffers[row].name().into(), bytes(buffers[row].size())];
        if let Some(row) = list(ui, |ui| table.show(ui, cells)) {
            self.buffer = Some(buffers[row].id());
        }
        let Some(buffer) = selected.map(|row| &buffers[row]) else {
            return empty(ui, "No buffer is selected", "Choose one in the list.");
        };
        let facts = format!("{} bytes in {} of memory", buffer.size(), bytes(buffer.memory_size()));
        heading(ui, buffer.name(), &facts, format!("{:?}", buffer.usage()));
        state_table(ui, &buffer.states());
        let mut shown = !self.hide_contents;
        ui.checkbox(&mut shown, "Contents").on_hover_text(
            "Unless it is mapped, the rows in view are copied on the GPU, which is a use.",
        );
        self.hide_contents = !shown;
        if shown {
            self.table.show(ui, buffer, engine);
        }
    }
}

fn memory(image: &Image) -> String {
    match image.memory_size() {
        0 if image.is_placed() => "shared".into(),
        0 => "imported".into(),
        size => bytes(size),
    }
}

fn total(ui: &mut Ui, count: String, memory: u64) {
    footer(ui, "total", |ui| ui.weak(format!("{count} in {}", bytes(memory))));
}

fn heading(ui: &mut Ui, name: &str, facts: &str, usage: String) {
    ui.add(Label::new(RichText::new(texture_name(name.as_ref())).heading()).truncate())
        .on_hover_text(name);
    ui.label(facts);
    ui.label(RichText::new(usage).small().weak());
}

fn state_table(ui: &mut Ui, states: &[PartState]) {
    let columns = [("Part", 4.0), ("Layout", 5.0), ("Queue", 2.6)];
    let height = (21.0 * (states.len() + 1) as f32 + 8.0).min(ui.available_height() * 0.25);
    let table = |ui: &mut Ui| {
        Table { columns, rows: states.len(), selected: None }.show(ui, |row| {
            let PartState { extent, layout, queue, released_to, .. } = &states[row];
            let owner = queue.map_or("none".into(), |queue| queue.to_string());
            let next = released_to.map(|queue| format!(", released to {queue}"));
            let is_buffer = matches!(extent, kelson_gfx::rhi::inspect::Extent::Bytes(_));
            let layout = if is_buffer { "none".into() } else { format!("{layout:?}") };
            [extent.to_string(), layout, owner + &next.unwrap_or_default()]
        })
    };
    ui.allocate_ui(egui::vec2(ui.available_width(), height), |ui| well(ui, table));
}

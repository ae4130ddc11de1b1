//! An image to look at closely: zoom, channels, mips and layers.

use egui::{DragValue, Rect, Sense, Slider, Ui, Vec2, vec2};
use kelson_gfx::{egui::Picture, rhi::Image};

use crate::widgets::{checkerboard, well};

const FACES: [&str; 6] = ["+X", "-X", "+Y", "-Y", "+Z", "-Z"];

#[derive(Default)]
pub(crate) struct Canvas {
    /// Red, green, blue and alpha.
    hidden: [bool; 4],
    mip: u32,
    layer: u32,
    /// In stops.
    exposure: f32,
    /// Pixels for each texel of the first mip, or `None` to fit.
    zoom: Option<f32>,
    /// From the middle of the canvas to that of the image.
    offset: Vec2,
    /// The zoom of the last frame.
    shown_zoom: f32,
}

impl Canvas {
    /// Fills the rest of `ui`.
    pub(crate) fn show(&mut self, ui: &mut Ui, image: &Image) {
        ui.horizontal_wrapped(|ui| self.controls(ui, image));
        well(ui, |ui| self.picture(ui, image));
    }

    fn controls(&mut self, ui: &mut Ui, image: &Image) {
        for (name, hidden) in ["R", "G", "B", "A"].into_iter().zip(&mut self.hidden) {
            *hidden ^= ui.selectable_label(!*hidden, name).clicked();
        }
        ui.separator();
        for (name, zoom) in [("Fit", None), ("1:1", Some(1.0))] {
            if ui.selectable_label(self.zoom == zoom, name).clicked() {
                (self.zoom, self.offset) = (zoom, Vec2::ZERO);
            }
        }
        let percent = egui::Label::new(format!("{:.0}%", self.shown_zoom * 100.0));
        ui.add_sized([40.0, ui.spacing().interact_size.y], percent);
        ui.separator();
        let exposure = DragValue::new(&mut self.exposure).range(-16.0..=16.0).speed(0.05);
        ui.add(exposure.fixed_decimals(1).suffix(" EV")).on_hover_text("Exposure");

        ui.spacing_mut().slider_width = 72.0;
        let mut choose = |name: &str, value: &mut u32, count: u32| {
            *value = (count - 1).min(*value);
            if count > 1 {
                ui.label(name);
                ui.add(Slider::new(value, 0..=count - 1));
            }
        };
        choose("Mip", &mut self.mip, image.mip_count());
        match image.extent(self.mip)[2] {
            1 => choose("Layer", &mut self.layer, image.layer_count()),
            depth => choose("Slice", &mut self.layer, depth),
        }
        if image.is_cube() {
            ui.weak(FACES[self.layer as usize % 6]);
        }
    }

    fn picture(&mut self, ui: &mut Ui, image: &Image) {
        let (area, response) =
            ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        ui.shrink_clip_rect(area);
        let size = vec2(image.size()[0] as f32, image.size()[1] as f32) / ui.pixels_per_point();
        let mut zoom = self.zoom.unwrap_or((area.size() / size).min_elem().max(1e-3));
        let factor = ui.input(|i| i.zoom_delta() * (i.smooth_scroll_delta.y / 200.0).exp());
        if let Some(pointer) = response.hover_pos().filter(|_| factor != 1.0) {
            // The texel under the pointer stays there.
            let anchor = pointer - area.center();
            let new = (zoom * factor).clamp(0.01, 1024.0);
            self.offset = anchor + (self.offset - anchor) * (new / zoom);
            (zoom, self.zoom) = (new, Some(new));
        }
        let reach = ((size * zoom + area.size()) / 2.0 - Vec2::splat(16.0)).max(Vec2::ZERO);
        self.offset = (self.offset + response.drag_delta()).clamp(-reach, reach);
        if response.double_clicked() {
            (self.zoom, self.offset) = (None, Vec2::ZERO);
        }
        if std::mem::replace(&mut self.shown_zoom, zoom) != zoom {
            ui.ctx().request_repaint();
        }

        // On whole pixels, so that 1:1 is exact.
        let corner = area.center() + self.offset - size * zoom / 2.0;
        let corner = (corner * ui.pixels_per_point()).round() / ui.pixels_per_point();
        let rect = Rect::from_min_size(corner, size * zoom);
        let picture = Picture::new(image).layer(self.layer).gain(self.exposure.exp2()).nearest();
        let picture = picture.channels(self.hidden.map(|hidden| !hidden));
        // With no mip chosen, a shrunken picture is filtered through its mips.
        let picture = if self.mip > 0 { picture.mip(self.mip) } else { picture };
        checkerboard(ui, rect);
        picture.paint_at(ui, rect);
    }
}

/// Its size, format, mips and layers in one line.
pub(crate) fn describe(image: &Image) -> String {
    let [width, height, depth] = image.extent(0);
    let mut text = format!("{width} × {height}");
    if depth > 1 {
        text += &format!(" × {depth}");
    }
    text += &format!(" · {:?}", image.format());
    let counts = [image.mip_count(), image.layer_count(), image.samples()];
    for (count, noun) in counts.into_iter().zip(["mips", "layers", "samples"]) {
        if count > 1 {
            text += &format!(" · {count} {noun}");
        }
    }
    text
}

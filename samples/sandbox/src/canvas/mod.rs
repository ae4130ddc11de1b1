//! An image to look at closely: its channels, mips and layers, and the values in it.

mod format;
mod histogram;
mod probe;
mod zoom;

use egui::{Color32, DragValue, Label, Rect, RichText, Sense, Slider, StrokeKind, Ui, Vec2, vec2};
use kelson_gfx::{egui::Picture, rhi::Image};

use crate::{
    Engine,
    readback::Contents,
    widgets::{checkerboard, footer, unbroken, well},
};
use format::TexelFormat;
use probe::{Plane, Probe, Survey, Texel};
use zoom::Zoom;

const FACES: [&str; 6] = ["+X", "-X", "+Y", "-Y", "+Z", "-Z"];
/// What a survey counts, with the colours that [`Picture::mark_non_finite`] gives them.
const MARKS: [(&str, Color32); 2] = [("NaN", Color32::MAGENTA), ("infinite", Color32::CYAN)];

#[derive(Default)]
pub(crate) struct Canvas {
    choices: Choices,
    shows_histogram: bool,
    hides_marks: bool,
    probe: Probe,
}

/// What starts afresh with each picture.
#[derive(Default)]
struct Choices {
    /// Red, green, blue and alpha.
    hidden: [bool; 4],
    mip: u32,
    layer: u32,
    /// In stops.
    exposure: f32,
    /// The values that are black and white, unless they are the format's usual ones.
    range: Option<[f64; 2]>,
    /// The range is to be that of the values, once they have been surveyed.
    is_fitting: bool,
    /// Its values are shown as they are, even if its format usually holds linear light.
    is_data: bool,
    zoom: Zoom,
    /// The texel under the pointer in the last frame.
    pointed: Option<[u32; 2]>,
    /// How often a click has gone to a marked texel.
    visits: usize,
}

impl Canvas {
    /// Forgets what was chosen for the last picture.
    pub(crate) fn reset(&mut self) {
        self.choices = Choices::default();
    }

    pub(crate) fn show_as_data(&mut self, is_data: bool) {
        self.choices.is_data = is_data;
    }

    /// Fills the rest of `ui`.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        image: &Image,
        contents: Contents,
        engine: &mut Engine,
    ) {
        let format = TexelFormat::of(image.format());
        ui.horizontal_wrapped(|ui| self.controls(ui, image, &format));
        let plane = Plane { image, mip: self.choices.mip, layer: self.choices.layer, contents };
        let survey = self.survey(plane, &format, engine);
        footer(ui, "texel", |ui| {
            if self.shows_histogram {
                let channels = self.measured_channels(&format);
                histogram::show(ui, survey.as_ref(), channels, &engine.settings.theme.palette());
            }
            ui.horizontal(|ui| self.facts(ui, plane, &format, survey.as_ref()));
            self.texel(ui, plane, &format, engine);
        });
        well(ui, |ui| self.picture(ui, plane, &format, survey.as_ref()));
    }

    fn range(&self, format: &TexelFormat) -> [f64; 2] {
        self.choices.range.unwrap_or(format.usual_range())
    }

    fn shown_channels(&self, format: &TexelFormat) -> [bool; 4] {
        std::array::from_fn(|at| format.channels()[at] && !self.choices.hidden[at])
    }

    /// Alpha counts only by itself, since an opaque picture's would be the greatest value.
    fn measured_channels(&self, format: &TexelFormat) -> [bool; 4] {
        let [red, green, blue, alpha] = self.shown_channels(format);
        [red, green, blue, alpha && !(red || green || blue)]
    }

    fn survey(
        &mut self,
        plane: Plane<'_>,
        format: &TexelFormat,
        engine: &mut Engine,
    ) -> Option<Survey> {
        let marks = format.is_float() && !self.hides_marks;
        if !(marks || self.shows_histogram || self.choices.is_fitting) {
            self.probe.forget_survey();
            return None;
        }
        let range = if self.shows_histogram { self.range(format) } else { format.usual_range() };
        // Why it fails is said where the pointer reads a texel.
        let survey = self.probe.survey(plane, range.map(|end| end as f32), engine)?.ok();
        if std::mem::take(&mut self.choices.is_fitting) {
            let extremes = survey?.extremes(format, self.measured_channels(format));
            self.choices.range = extremes.map(ordered).or(self.choices.range);
            self.choices.exposure = 0.0;
            engine.mark_busy();
        }
        survey
    }

    fn controls(&mut self, ui: &mut Ui, image: &Image, format: &TexelFormat) {
        let choices = &mut self.choices;
        for channel in (0..4).filter(|&channel| format.channels()[channel]) {
            let hidden = &mut choices.hidden[channel];
            *hidden ^= ui.selectable_label(!*hidden, format.name(channel)).clicked();
        }
        unbroken(ui, 130.0, |ui| choices.zoom.buttons(ui));

        ui.spacing_mut().slider_width = 72.0;
        let mut choose = |name: &str, value: &mut u32, count: u32| {
            *value = (count - 1).min(*value);
            if count > 1 {
                unbroken(ui, 165.0, |ui| {
                    ui.label(name);
                    ui.add(Slider::new(value, 0..=count - 1));
                });
            }
        };
        choose("Mip", &mut choices.mip, image.mip_count());
        match image.extent(choices.mip)[2] {
            1 => choose("Layer", &mut choices.layer, image.layer_count()),
            depth => choose("Slice", &mut choices.layer, depth),
        }

        unbroken(ui, 64.0, |ui| {
            let exposure = DragValue::new(&mut choices.exposure).range(-16.0..=16.0).speed(0.05);
            ui.add(exposure.fixed_decimals(1).suffix(" EV")).on_hover_text("Exposure");
        });
        unbroken(ui, 300.0, |ui| self.range_controls(ui, format));
        unbroken(ui, 84.0, |ui| _ = ui.toggle_value(&mut self.shows_histogram, "Histogram"));
        if format.is_float() {
            unbroken(ui, 56.0, |ui| {
                let help = "NaN in magenta, and infinity in cyan";
                let marks = ui.selectable_label(!self.hides_marks, "Marks").on_hover_text(help);
                self.hides_marks ^= marks.clicked();
            });
        }
    }

    fn range_controls(&mut self, ui: &mut Ui, format: &TexelFormat) {
        let mut range = self.range(format);
        let speed = (range[1] - range[0]) / 200.0;
        let mut changed = false;
        ui.label("Range");
        for (end, help) in range.iter_mut().zip(["Shown as black", "Shown as white"]) {
            let value = DragValue::new(end).speed(speed).range(f32::MIN..=f32::MAX);
            let value = value.max_decimals(15).custom_formatter(|value, _| short(value));
            changed |= ui.add(value.update_while_editing(false)).on_hover_text(help).changed();
        }
        if changed {
            self.choices.range = Some(ordered(range));
        }
        let help = "From the least value to the greatest";
        self.choices.is_fitting |= ui.button("Fit range").on_hover_text(help).clicked();
        if ui.add_enabled(self.choices.range.is_some(), egui::Button::new("Reset")).clicked() {
            self.choices.range = None;
        }
    }

    /// The size of what is shown, and what a survey has found in it.
    fn facts(&mut self, ui: &mut Ui, plane: Plane<'_>, format: &TexelFormat, all: Option<&Survey>) {
        let [width, height] = plane.size();
        for (kind, (name, color)) in MARKS.into_iter().enumerate() {
            let Some(survey) = all.filter(|survey| survey.counts[kind] > 0) else { continue };
            let color = color.lerp_to_gamma(ui.visuals().text_color(), 0.35);
            let text = RichText::new(format!("{} {name}", survey.counts[kind])).color(color);
            if ui.small_button(text).on_hover_text("Goes to one of them").clicked() {
                let places = Vec::from_iter(survey.places(kind, width));
                let place = places[self.choices.visits % places.len()];
                self.choices.visits += 1;
                let scale = 16.0 * width as f32 / plane.image.size()[0] as f32;
                self.choices
                    .zoom
                    .go_to((pair(place) + Vec2::splat(0.5)) / pair(plane.size()), scale);
            }
        }
        let mut text = format!("Mip {}: {width} × {height}", plane.mip);
        if plane.image.is_cube() {
            text += &format!(" · face {}", FACES[plane.layer as usize % 6]);
        }
        if plane.image.samples() > 1 {
            text += " · first sample";
        }
        if let Some(ends) = all.and_then(|it| it.extremes(format, self.measured_channels(format))) {
            text += &format!(" · values from {} to {}", short(ends[0]), short(ends[1]));
        }
        ui.add(Label::new(RichText::new(text).weak()).truncate());
    }

    fn texel(&mut self, ui: &mut Ui, plane: Plane<'_>, format: &TexelFormat, engine: &mut Engine) {
        let [width, height] = plane.size();
        let pointed = self.choices.pointed.filter(|&[x, y]| x < width && y < height);
        let [stored, read] = match pointed.and_then(|at| self.probe.texel(plane, at, engine)) {
            Some(Ok(Texel { place: [x, y], bits })) => {
                let read = format.read(bits).map(|values| format!("read as {values}"));
                [format!("{x}, {y}: {}", format.stored(bits)), read.unwrap_or_default()]
            }
            Some(Err(error)) => [String::new(), format!("It cannot be read: {error}")],
            None => [String::new(), "Point at a texel for its value.".into()],
        };
        // Its height does not depend on the text, so that the picture does not move under the pointer.
        let mut job = egui::text::LayoutJob::default();
        let space = if stored.is_empty() { "" } else { "  " };
        for text in [RichText::new(stored + space).monospace(), RichText::new(read).weak()] {
            text.append_to(&mut job, ui.style(), Default::default(), egui::Align::Center);
        }
        let rows = if ui.available_width() < 640.0 { 2 } else { 1 };
        job.wrap = egui::text::TextWrapping::wrap_at_width(ui.available_width());
        job.wrap.max_rows = rows;
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 17.0 * rows as f32));
        ui.painter().galley(rect.min, ui.painter().layout_job(job), ui.visuals().text_color());
    }

    fn picture(
        &mut self,
        ui: &mut Ui,
        plane: Plane<'_>,
        format: &TexelFormat,
        survey: Option<&Survey>,
    ) {
        let (_, area) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        ui.shrink_clip_rect(area.rect);
        let rect = self.choices.zoom.place(ui, &area, pair(plane.image.size()));
        let [low, high] = self.range(format).map(|end| end as f32);
        let mut picture = Picture::new(plane.image).mip(plane.mip).layer(plane.layer).nearest();
        picture = picture.range(low, high).gain(self.choices.exposure.exp2());
        picture = picture.channels(self.shown_channels(format));
        if self.choices.is_data && !format.is_float() && !format.is_srgb() {
            picture = picture.linear(false);
        }
        if !self.hides_marks {
            picture = picture.mark_non_finite();
        }
        checkerboard(ui, rect);
        picture.paint_at(ui, rect);

        let pitch = rect.size() / pair(plane.size());
        let outline = |at| Rect::from_min_size(rect.min + pair(at) * pitch, pitch);
        // A texel smaller than a few pixels would go unseen.
        if let Some(survey) = survey.filter(|_| !self.hides_marks && pitch.x < 4.0) {
            for (kind, (_, color)) in MARKS.into_iter().enumerate() {
                for place in survey.places(kind, plane.size()[0]) {
                    ui.painter().circle_stroke(outline(place).center(), 5.0, (1.5, color));
                }
            }
        }
        let half_pixel = Vec2::splat(0.5 / ui.pixels_per_point());
        let pointer = area.hover_pos().map(|pointer| pointer + half_pixel);
        let pointed = pointer.filter(|&pointer| rect.contains(pointer)).map(|pointer| {
            let texel = (pointer - rect.min) / pitch;
            [0, 1].map(|axis| (texel[axis] as u32).min(plane.size()[axis] - 1))
        });
        if let Some(texel) = pointed.filter(|_| pitch.x >= 8.0) {
            ui.painter().rect_stroke(outline(texel), 0, (1.0, Color32::WHITE), StrokeKind::Inside);
            ui.painter().rect_stroke(outline(texel), 0, (1.0, Color32::BLACK), StrokeKind::Outside);
        }
        if std::mem::replace(&mut self.choices.pointed, pointed) != pointed {
            ui.ctx().request_repaint();
        }
    }
}

fn pair([x, y]: [u32; 2]) -> Vec2 {
    vec2(x as f32, y as f32)
}

/// A range whose ends differ as floats, the lower one first.
fn ordered([a, b]: [f64; 2]) -> [f64; 2] {
    match (a.min(b), a.max(b)) {
        (low, high) if (low as f32) < high as f32 => [low, high],
        (_, value) if value > 0.0 => [0.0, value],
        (value, _) => [value, if value < 0.0 { 0.0 } else { 1.0 }],
    }
}

/// To six figures, or all of a whole number.
fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    match value.abs() {
        size if size < 1e10 && value.fract() == 0.0 => value.to_string(),
        1e-4..1e10 => rounded.to_string(),
        _ => format!("{rounded:e}"),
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

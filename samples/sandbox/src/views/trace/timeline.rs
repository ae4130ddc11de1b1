//! A track for each thread and each of the GPU's queues, under the number of queued tasks.

use std::ops::Range;

use egui::{
    Align2, Color32, Painter, Rangef, Rect, Response, Sense, Stroke, StrokeKind, TextStyle, Ui,
    pos2, vec2,
};

use super::{
    Item, Pointed,
    analysis::{Analysis, Spans, Track},
    wheel_zoom,
};
use crate::theme::Palette;

const RULER: f32 = 18.0;
/// The heights of a row of tasks and of a row of zones.
const TRACK: f32 = 26.0;
const ZONE: f32 = 16.0;
/// The least and the most room for the tracks' names.
const GUTTER: Rangef = Rangef { min: 70.0, max: 150.0 };
/// The least time that it shows, in seconds.
const SHORTEST: f64 = 2e-7;

#[derive(Default)]
pub(super) struct Timeline {
    /// The time in sight, or `None` for all.
    window: Option<Range<f64>>,
}

/// Between seconds and points.
#[derive(Clone, Copy)]
struct Scale {
    across: Rangef,
    start: f64,
    /// Seconds for each point.
    step: f64,
}

impl Scale {
    /// Stays near the screen, however far away the time is.
    fn x(self, time: f64) -> f32 {
        self.across.expand(4.0).clamp(self.across.min + ((time - self.start) / self.step) as f32)
    }

    fn time(self, x: f32) -> f64 {
        self.start + f64::from(x - self.across.min) * self.step
    }

    /// At least a point wide.
    fn bar(self, span: &Range<f64>, down: Rangef) -> Rect {
        let left = self.x(span.start);
        Rect::from_x_y_ranges(left..=self.x(span.end).max(left + 1.0), down)
    }

    /// The bars in sight with their indices, but no more than one for each point.
    fn bars(self, spans: &Spans, down: Rangef) -> impl Iterator<Item = (Rect, usize)> {
        let mut time = self.start;
        std::iter::from_fn(move || {
            let end = self.time(self.across.max);
            let (span, task) = spans.after(time).filter(|(span, _)| span.start.max(time) < end)?;
            let start = span.start.max(time);
            time = span.end.max(start + self.step);
            Some((self.bar(&(start..span.end), down), *task))
        })
    }
}

impl Timeline {
    /// The height at which no track is squeezed.
    pub(super) fn height(analysis: &Analysis) -> f32 {
        let height = |track: &Track| {
            TRACK * f32::from(track.is_worker) + ZONE * track.zones.len() as f32 + gap_below(track)
        };
        RULER + TRACK + analysis.tracks.iter().map(height).sum::<f32>()
    }

    pub(super) fn fit(&mut self) {
        self.window = None;
    }

    /// Brings an item into sight. With `closely`, a task gets a fifth of the width and a zone half.
    pub(super) fn reveal(&mut self, analysis: &Analysis, item: Item, closely: bool) {
        let (_, Range { start, end }) = analysis.place(item);
        let widths = if item.task().is_some() { 5.0 } else { 2.0 };
        let window = self.window.clone().unwrap_or(0.0..analysis.length);
        if closely || end < window.start || window.end < start {
            let length = if closely { (end - start) * widths } else { window.end - window.start };
            self.look(analysis, start.midpoint(end), 0.5, length);
        }
    }

    /// Puts `time` at a share of the width, as far as the trace's ends allow.
    fn look(&mut self, analysis: &Analysis, time: f64, share: f64, length: f64) {
        let length = length.max(SHORTEST).min(analysis.length);
        let start = (time - share * length).clamp(0.0, analysis.length - length);
        self.window = Some(start..start + length);
    }

    fn scale(&self, analysis: &Analysis, across: Rangef) -> Scale {
        let Range { start, end } = self.window.clone().unwrap_or(0.0..analysis.length);
        Scale { across, start, step: (end - start) / f64::from(across.span().max(1.0)) }
    }

    fn steer(&mut self, analysis: &Analysis, response: &Response, across: Rangef) {
        let Some(pointer) = response.interact_pointer_pos().or(response.hover_pos()) else {
            return;
        };
        let scale = self.scale(analysis, across);
        let width = f64::from(across.span().max(1.0));
        let moved = response.drag_delta().x + response.ctx.input(|i| i.smooth_scroll_delta.x);
        let factor = f64::from(wheel_zoom(response));
        if moved != 0.0 || factor != 1.0 {
            let share = f64::from(pointer.x - across.min) / width;
            self.look(analysis, scale.time(pointer.x - moved), share, scale.step * width / factor);
        }
    }

    /// Fills the rest of `ui`.
    pub(super) fn show(
        &mut self,
        ui: &mut Ui,
        analysis: &Analysis,
        selected: Option<Item>,
        colors: &Palette,
    ) -> Pointed {
        let (area, response) =
            ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        let letters = analysis.tracks.iter().map(|track| track.name.chars().count()).max();
        let gutter = GUTTER.clamp(12.0 + 5.8 * letters.unwrap_or(0) as f32);
        let plot = area.with_min_x((area.left() + gutter).min(area.right()));
        self.steer(analysis, &response, plot.x_range());
        let scale = self.scale(analysis, plot.x_range());
        let squeeze = ((plot.height() - RULER) / (Self::height(analysis) - RULER)).clamp(0.0, 1.3);
        let mut bottom = plot.top() + RULER;
        let mut next_row = |height: f32| {
            let top = bottom;
            bottom += height * squeeze;
            Rangef::new(top, bottom)
        };

        let font = TextStyle::Small.resolve(ui.style());
        let gutter = ui.painter_at(area.with_max_x(plot.left() - 4.0));
        let mut last_name = f32::NEG_INFINITY;
        let mut name = |text: &str, y: f32| {
            if y - last_name >= 11.0 {
                last_name = y;
                let at = pos2(area.left() + 4.0, y);
                gutter.text(at, Align2::LEFT_CENTER, text, font.clone(), colors.weak);
            }
        };
        let queued = next_row(TRACK).shrink(2.0 * squeeze);
        name("queued", queued.center());
        let mut rows = Vec::new();
        for track in &analysis.tracks {
            let first = rows.len();
            rows.extend(
                track.is_worker.then(|| (track, None, next_row(TRACK).shrink(2.0 * squeeze))),
            );
            for depth in 0..track.zones.len() {
                rows.push((track, Some(depth), next_row(ZONE).shrink(0.5 * squeeze)));
            }
            next_row(gap_below(track));
            rows.get(first).inspect(|(.., down)| name(&track.name, down.center()));
        }

        let canvas = Canvas { painter: ui.painter_at(plot), font, scale, analysis, colors };
        canvas.ruler(plot);
        canvas.queue(queued);
        let mut item = None;
        for (track, depth, down) in rows {
            match depth {
                Some(depth) => canvas.bars(&track.zones[depth], down, Item::Zone),
                None => canvas.tasks(track, down),
            }
            if let Some(pointer) =
                response.hover_pos().filter(|at| plot.contains(*at) && down.contains(at.y))
            {
                let at = |spans: &Spans, reach| spans.index_at(scale.time(pointer.x), reach);
                let reach = 2.0 * scale.step;
                item = match depth {
                    Some(depth) => at(&track.zones[depth], reach).map(Item::Zone),
                    None => at(&track.running, reach)
                        .or_else(|| at(&track.waiting, 0.0))
                        .map(Item::Task),
                };
            }
            let is_here = |item: &Item| {
                let own_depth = match *item {
                    Item::Task(_) => None,
                    Item::Zone(zone) => Some(analysis.trace.zones()[zone].depth),
                };
                (analysis.place(*item).0, own_depth) == (track.worker, depth)
            };
            if let Some(selected) = selected.filter(is_here) {
                canvas.selection(selected, queued, down);
            }
        }
        Pointed { response, item }
    }
}

struct Canvas<'a> {
    painter: Painter,
    font: egui::FontId,
    scale: Scale,
    analysis: &'a Analysis,
    colors: &'a Palette,
}

impl Canvas<'_> {
    fn ruler(&self, plot: Rect) {
        let Scale { start, step, .. } = self.scale;
        let least = step * 90.0;
        let decade = 10_f64.powf(least.log10().floor());
        let gap = [1.0, 2.0, 5.0].map(|n| n * decade).into_iter().find(|&gap| gap >= least);
        let gap = gap.unwrap_or(10.0 * decade);
        let end = self.scale.time(plot.right());
        let units = [(1.0, "s"), (1e-3, "ms")].into_iter().find(|&(unit, _)| end >= unit);
        let (unit, symbol) = units.unwrap_or((1e-6, "µs"));
        let decimals = (-(gap / unit).log10() - 1e-6).ceil() as usize;
        let ticks = ((start / gap) as u64..).map(|tick| tick as f64 * gap);
        for time in ticks.take_while(|&time| time < end) {
            let x = plot.left() + ((time - start) / step) as f32;
            self.painter.vline(x, plot.y_range(), Stroke::new(1.0, self.colors.control));
            let at = pos2(x + 4.0, plot.top());
            let text = format!("{:.decimals$} {symbol}", time / unit);
            self.painter.text(at, Align2::LEFT_TOP, text, self.font.clone(), self.colors.weak);
        }
    }

    /// For each point, the most tasks that were queued in its time.
    fn queue(&self, down: Rangef) {
        let (Analysis { queue, longest_queue, .. }, scale) = (self.analysis, self.scale);
        let changes = |x| queue.partition_point(|&(time, _)| time <= scale.time(x));
        let mut bars = egui::Mesh::default();
        for x in (0..scale.across.span() as u32).map(|x| scale.across.min + x as f32) {
            let within = &queue[changes(x).saturating_sub(1)..changes(x + 1.0)];
            let most = within.iter().map(|&(_, count)| count).max().unwrap_or(0);
            let top = down.max - down.span() * most as f32 / (*longest_queue).max(1) as f32;
            let bar = Rect::from_x_y_ranges(x..=x + 1.0, top..=down.max);
            bars.add_colored_rect(bar, self.colors.weak.gamma_multiply(0.4));
        }
        self.painter.add(bars);
        let (at, text) =
            (pos2(scale.across.max - 4.0, down.center()), format!("at most {longest_queue}"));
        self.painter.text(at, Align2::RIGHT_CENTER, text, self.font.clone(), self.colors.weak);
    }

    fn tasks(&self, track: &Track, down: Rangef) {
        let Self { painter, scale, colors, .. } = self;
        // The longest chain has a strip of its own, so that it shows between any neighbours.
        let strip = Rangef::new(down.max - (down.span() * 0.18).max(1.0), down.max);
        let down = Rangef::new(down.min, strip.min - 1.0);
        for (bar, _) in scale.bars(&track.waiting, down) {
            hatch(painter, bar, colors.weak);
        }
        self.bars(&track.running, down, Item::Task);
        let mut bars = egui::Mesh::default();
        for (bar, _) in scale.bars(&track.chain, strip) {
            bars.add_colored_rect(bar, super::CHAIN);
        }
        painter.add(bars);
    }

    /// Those that are wide enough get their names.
    fn bars(&self, spans: &Spans, down: Rangef, item: fn(usize) -> Item) {
        let Self { painter, analysis, .. } = self;
        let mut bars = egui::Mesh::default();
        let mut named = Vec::new();
        for (bar, index) in self.scale.bars(spans, down) {
            let seam = if bar.width() > 4.0 { 1.0 } else { 0.0 };
            bars.add_colored_rect(bar.with_max_x(bar.right() - seam), analysis.color(item(index)));
            named.extend((bar.width() > 36.0 && bar.height() > 11.0).then_some((bar, item(index))));
        }
        painter.add(bars);
        for (bar, item) in named {
            let at = pos2(bar.left().max(self.scale.across.min) + 4.0, bar.center().y);
            let name = analysis.label(item);
            let ink = Color32::from_gray(16);
            painter.with_clip_rect(bar).text(at, Align2::LEFT_CENTER, name, self.font.clone(), ink);
        }
    }

    /// Outlines it in its row, and underlines a task's time in the queue.
    fn selection(&self, item: Item, queue: Rangef, row: Rangef) {
        let stroke = Stroke::new(2.0, self.colors.text);
        let (_, time) = self.analysis.place(item);
        if let Item::Task(task) = item {
            let queued = self.analysis.seconds(self.analysis.trace.tasks()[task].queued);
            let bar = self.scale.bar(&(queued..time.start), queue);
            self.painter.hline(bar.x_range(), queue.max, stroke);
        }
        self.painter.rect_stroke(self.scale.bar(&time, row), 1, stroke, StrokeKind::Outside);
    }
}

fn gap_below(track: &Track) -> f32 {
    if track.zones.is_empty() { 0.0 } else { 5.0 }
}

/// The pattern of a wait.
pub(super) fn hatch(painter: &Painter, bar: Rect, color: Color32) {
    const PITCH: f32 = 6.0;
    let painter = painter.with_clip_rect(bar);
    painter.rect_filled(bar, 0, color.gamma_multiply(0.15));
    for line in ((bar.left() - bar.height()) / PITCH) as i32..=(bar.right() / PITCH) as i32 {
        let foot = pos2(line as f32 * PITCH, bar.bottom());
        let stroke = Stroke::new(1.0, color.gamma_multiply(0.7));
        painter.line_segment([foot, foot + vec2(1.0, -1.0) * bar.height()], stroke);
    }
}

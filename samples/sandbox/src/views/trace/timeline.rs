//! A track for each worker, under the length of the queue.

use std::ops::Range;

use egui::{
    Align2, Color32, Painter, Rangef, Rect, Response, Sense, Stroke, StrokeKind, TextStyle, Ui,
    pos2, vec2,
};

use super::{
    Pointed,
    analysis::{Analysis, Spans, Track},
    wheel_zoom,
};
use crate::theme::Palette;

const RULER: f32 = 18.0;
const TRACK: f32 = 26.0;
/// The room for the tracks' names.
const GUTTER: f32 = 70.0;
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

    /// The bars in sight with their tasks, but no more than one for each point.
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
        RULER + TRACK * (analysis.tracks.len() + 1) as f32
    }

    pub(super) fn fit(&mut self) {
        self.window = None;
    }

    /// Brings a task into sight, and with `closely` gives it a fifth of the width.
    pub(super) fn reveal(&mut self, analysis: &Analysis, task: usize, closely: bool) {
        let task = &analysis.trace.tasks()[task];
        let [start, end] = [task.start, task.end].map(|time| analysis.seconds(time));
        let window = self.window.clone().unwrap_or(0.0..analysis.length);
        if closely || end < window.start || window.end < start {
            let length = if closely { (end - start) * 5.0 } else { window.end - window.start };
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
        selected: Option<usize>,
        colors: &Palette,
    ) -> Pointed {
        let (area, response) =
            ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        let plot = area.with_min_x((area.left() + GUTTER).min(area.right()));
        self.steer(analysis, &response, plot.x_range());
        let scale = self.scale(analysis, plot.x_range());
        let pitch = (plot.height() - RULER).max(0.0) / (analysis.tracks.len() + 1) as f32;
        let row = |index: usize| {
            let top = plot.top() + RULER + pitch * index as f32;
            Rangef::new(top, top + pitch).shrink((pitch * 0.08).min(2.0))
        };

        let gutter = area.with_max_x(plot.left() - 4.0);
        let font = TextStyle::Small.resolve(ui.style());
        let names =
            std::iter::once("queued").chain(analysis.tracks.iter().map(|track| &*track.name));
        for (index, name) in names.enumerate().step_by((11.0 / pitch.max(0.1)).ceil() as usize) {
            let at = pos2(area.left() + 4.0, row(index).center());
            ui.painter_at(gutter).text(at, Align2::LEFT_CENTER, name, font.clone(), colors.weak);
        }

        let canvas = Canvas { painter: ui.painter_at(plot), font, scale, analysis, colors };
        canvas.ruler(plot);
        canvas.queue(row(0));
        let mut task = None;
        for (index, track) in analysis.tracks.iter().enumerate() {
            let down = row(index + 1);
            canvas.track(track, down);
            if let Some(pointer) =
                response.hover_pos().filter(|at| plot.contains(*at) && down.contains(at.y))
            {
                let at = |spans: &Spans, reach| spans.task_at(scale.time(pointer.x), reach);
                task = at(&track.running, 2.0 * scale.step).or_else(|| at(&track.waiting, 0.0));
            }
            if let Some(task) =
                selected.filter(|&task| analysis.trace.tasks()[task].worker == track.worker)
            {
                canvas.selection(task, row(0), down);
            }
        }
        Pointed { response, task }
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

    fn track(&self, track: &Track, down: Rangef) {
        let Self { painter, analysis, scale, colors, .. } = self;
        // The longest chain has a strip of its own, so that it shows between any neighbours.
        let strip = Rangef::new(down.max - (down.span() * 0.18).max(1.0), down.max);
        let down = Rangef::new(down.min, strip.min - 1.0);
        for (bar, _) in scale.bars(&track.waiting, down) {
            hatch(painter, bar, colors.weak);
        }
        let mut bars = egui::Mesh::default();
        let mut named = Vec::new();
        for (bar, task) in scale.bars(&track.running, down) {
            let seam = if bar.width() > 4.0 { 1.0 } else { 0.0 };
            bars.add_colored_rect(bar.with_max_x(bar.right() - seam), analysis.color(task));
            named.extend((bar.width() > 36.0 && bar.height() > 11.0).then_some((bar, task)));
        }
        for (bar, _) in scale.bars(&track.chain, strip) {
            bars.add_colored_rect(bar, super::CHAIN);
        }
        painter.add(bars);
        for (bar, task) in named {
            let at = bar.left_center() + vec2(4.0, 0.0);
            let name = analysis.trace.tasks()[task].name;
            let ink = Color32::from_gray(16);
            painter.with_clip_rect(bar).text(at, Align2::LEFT_CENTER, name, self.font.clone(), ink);
        }
    }

    /// Outlines a task in its track, and underlines its time in the queue.
    fn selection(&self, task: usize, queue: Rangef, track: Rangef) {
        let task = &self.analysis.trace.tasks()[task];
        let stroke = Stroke::new(2.0, self.colors.text);
        let [queued, start, end] =
            [task.queued, task.start, task.end].map(|it| self.analysis.seconds(it));
        self.painter.hline(self.scale.bar(&(queued..start), queue).x_range(), queue.max, stroke);
        self.painter.rect_stroke(
            self.scale.bar(&(start..end), track),
            1,
            stroke,
            StrokeKind::Outside,
        );
    }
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

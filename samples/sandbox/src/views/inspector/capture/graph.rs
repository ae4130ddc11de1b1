//! A frame as a graph: a row for each pass, and a column for each queue and each resource.
//!
//! A pass is a dot in its queue's column, with a curve from each pass whose results it uses. In a
//! resource's column it is a mark for a read or a write, and a transient's lifetime is a bar behind those.

use std::{cmp::Reverse, collections::HashMap, f32::consts::FRAC_PI_3, ops::Range};

use egui::{
    Color32, CursorIcon, Painter, Pos2, Rect, ScrollArea, Sense, Shape, Stroke, TextStyle, Ui,
    epaint::{CubicBezierShape, TextShape},
    pos2,
    text::{LayoutJob, TextWrapping},
    vec2,
};
use kelson_gfx::rhi::{
    Queue,
    inspect::{Capture, CapturedResource},
};

use super::{Captured, Target};
use crate::{
    theme::Palette,
    widgets::{bytes, empty, footer, well},
};

const ROW: f32 = 20.0;
const COLUMN: f32 = 17.0;
const HEADER: f32 = 116.0;
/// Left of the first queue, for the curves.
const MARGIN: f32 = 34.0;
const NAMES: f32 = 190.0;

pub(super) struct FrameGraph {
    /// The frame's passes, by their index in the capture.
    passes: Range<usize>,
    queues: Vec<Queue>,
    /// By their index in the capture: the transients, then others that are written, then the rest.
    resources: Vec<usize>,
    /// Memory passing from one resource to another, each end as a column and a pass.
    reuses: Vec<[(usize, usize); 2]>,
}

impl FrameGraph {
    pub(super) fn new(capture: &Capture, first_submission: usize) -> Self {
        let first = capture.passes.partition_point(|it| it.start.submission < first_submission);
        let passes = first..capture.passes.len();
        let queue = |pass: usize| capture.submissions[capture.passes[pass].start.submission].queue;
        let queues =
            Queue::ALL.into_iter().filter(|it| passes.clone().any(|pass| queue(pass) == *it));
        let uses = |index: usize| capture.resources[index].uses.iter().filter(|it| it.0 >= first);
        let mut resources =
            Vec::from_iter((0..capture.resources.len()).filter(|it| uses(*it).next().is_some()));
        resources.sort_by_cached_key(|&index| {
            let is_transient = !capture.resources[index].lifetimes.is_empty();
            (Reverse((is_transient, uses(index).any(|it| it.1))), uses(index).next().copied())
        });

        let columns =
            resources.iter().enumerate().map(|(column, it)| (capture.resources[*it].id, column));
        let columns = HashMap::<u64, usize>::from_iter(columns);
        let pass_at = |place| capture.passes.partition_point(|it| it.start <= place).checked_sub(1);
        let mut reuses = Vec::new();
        for (_, barrier, links) in capture.barriers() {
            reuses.extend(links.aliases.iter().filter_map(|earlier| {
                let to = (*columns.get(&barrier.id)?, pass_at(links.needed_by?)?);
                let column = *columns.get(earlier)?;
                let last_use = uses(resources[column]).rfind(|(pass, _)| *pass < to.1)?;
                Some([(column, last_use.0), to])
            }));
        }
        Self { queues: queues.collect(), passes, resources, reuses }
    }

    /// The width of the queues and the passes' names, which stay in place as the resources scroll.
    fn fixed_width(&self) -> f32 {
        MARGIN + COLUMN * self.queues.len() as f32 + NAMES
    }

    pub(super) fn show(
        &self,
        ui: &mut Ui,
        captured: &Captured,
        colors: &Palette,
    ) -> Option<Target> {
        if self.passes.is_empty() {
            empty(ui, "The frame has no passes", "Its commands use no resource.");
            return None;
        }
        footer(ui, "graph legend", |ui| ui.horizontal_wrapped(|ui| legend(ui, colors)));
        // The last name leans to the right.
        let width = self.fixed_width() + COLUMN * self.resources.len() as f32 + HEADER / 2.0;
        let size = vec2(width, HEADER + ROW * self.passes.len() as f32);
        let area = ScrollArea::both().id_salt("frame graph").auto_shrink(false);
        let show = |ui: &mut Ui, viewport: Rect| {
            let (whole, response) = ui.allocate_exact_size(size.max(viewport.size()), Sense::CLICK);
            let sight = viewport.translate(whole.min.to_vec2());
            let painter = ui.painter_at(sight);
            let font = TextStyle::Small.resolve(ui.style());
            let canvas = Canvas { graph: self, captured, colors, painter, font, whole, sight };
            let (pass, column) = response.hover_pos().map(|at| canvas.pick(at)).unwrap_or_default();
            canvas.paint(pass, column);
            let resource = column.map(|column| canvas.resource(column));
            let target = match (pass, resource) {
                (Some(pass), _) => Target::Step(captured.capture.passes[pass].start),
                (None, Some(resource)) => Target::Resource(resource.id),
                (None, None) => return None,
            };
            let response = response.on_hover_cursor(CursorIcon::PointingHand);
            response
                .on_hover_text_at_pointer(hint(captured, pass, resource))
                .clicked()
                .then_some(target)
        };
        well(ui, |ui| area.show_viewport(ui, show).inner).inner
    }
}

fn hint(captured: &Captured, pass: Option<usize>, resource: Option<&CapturedResource>) -> String {
    let passes = &captured.capture.passes;
    let mut lines = Vec::new();
    if let Some(pass) = pass.map(|pass| &passes[pass]) {
        lines.push(format!("{} · {}", pass.name, captured.submission_name(pass.start.submission)));
    }
    if let Some(resource) = resource {
        lines.push(match resource.uses.iter().find(|(used, _)| Some(*used) == pass) {
            Some((_, true)) => format!("writes {}", resource.name),
            Some((_, false)) => format!("reads {}", resource.name),
            None => resource.name.clone(),
        });
        let mut lifetimes = resource.lifetimes.iter();
        if let Some(it) = lifetimes.rfind(|it| pass.is_none_or(|pass| it.passes.contains(&pass))) {
            let size = bytes(it.bytes.end - it.bytes.start);
            lines.push(format!("{size} at offset {} of heap {}", bytes(it.bytes.start), it.heap));
            let [first, last] =
                [it.passes.start(), it.passes.end()].map(|pass| &passes[*pass].name);
            lines.push(format!("lives from {first} to {last}"));
        }
    }
    lines.join("\n")
}

struct Canvas<'a> {
    graph: &'a FrameGraph,
    captured: &'a Captured,
    colors: &'a Palette,
    painter: Painter,
    font: egui::FontId,
    /// On the screen: the whole graph, and the part of it that is in sight.
    whole: Rect,
    sight: Rect,
}

impl Canvas<'_> {
    fn resource(&self, column: usize) -> &CapturedResource {
        &self.captured.capture.resources[self.graph.resources[column]]
    }

    fn y(&self, pass: usize) -> f32 {
        self.whole.top() + HEADER + ROW * (pass as f32 - self.graph.passes.start as f32 + 0.5)
    }

    fn x(&self, column: usize) -> f32 {
        self.whole.left() + self.graph.fixed_width() + COLUMN * (column as f32 + 0.5)
    }

    fn queue_x(&self, queue: Queue) -> f32 {
        let column = self.graph.queues.partition_point(|it| *it < queue);
        self.sight.left() + MARGIN + COLUMN * column as f32
    }

    fn queue(&self, pass: usize) -> Queue {
        let capture = &self.captured.capture;
        capture.submissions[capture.passes[pass].start.submission].queue
    }

    fn node(&self, pass: usize) -> Pos2 {
        pos2(self.queue_x(self.queue(pass)), self.y(pass))
    }

    fn queue_color(&self, queue: Queue) -> Color32 {
        match queue {
            Queue::Graphics => self.colors.blue,
            Queue::Compute => self.colors.violet,
            Queue::Upload => self.colors.cyan,
            Queue::Download => self.colors.yellow,
        }
    }

    /// The part in sight that has the marks.
    fn grid(&self) -> Rect {
        Rect::from_min_max(self.sight.min + vec2(self.graph.fixed_width(), HEADER), self.sight.max)
    }

    fn pass_at(&self, y: f32) -> usize {
        self.graph.passes.start + ((y - self.whole.top() - HEADER) / ROW) as usize
    }

    fn column_at(&self, x: f32) -> usize {
        ((x - self.whole.left() - self.graph.fixed_width()) / COLUMN) as usize
    }

    /// The pass and the column at a point.
    fn pick(&self, at: Pos2) -> (Option<usize>, Option<usize>) {
        let grid = self.grid();
        let x = at.x - (grid.top() - at.y).max(0.0) / FRAC_PI_3.tan();
        let pass =
            Some(self.pass_at(at.y)).filter(|it| at.y >= grid.top() && *it < self.graph.passes.end);
        let column = Some(self.column_at(x))
            .filter(|it| x >= grid.left() && *it < self.graph.resources.len());
        (pass, column.filter(|_| pass.is_some() || at.y < grid.top()))
    }

    fn paint(&self, hovered_pass: Option<usize>, hovered_column: Option<usize>) {
        let grid = self.grid();
        let passes =
            self.pass_at(grid.top())..self.graph.passes.end.min(self.pass_at(grid.bottom()) + 1);
        let columns = self.column_at(grid.left())
            ..self.graph.resources.len().min(self.column_at(grid.right()) + 1);
        let rows = self.painter.with_clip_rect(self.sight.with_min_y(grid.top()));
        let marks = self.painter.with_clip_rect(grid);
        for pass in passes.clone().filter(|pass| pass % 2 == 0 || hovered_pass == Some(*pass)) {
            let row = Rect::from_center_size(
                pos2(self.sight.center().x, self.y(pass)),
                vec2(self.sight.width(), ROW),
            );
            let strength = if hovered_pass == Some(pass) { 0.9 } else { 0.25 };
            rows.rect_filled(row, 0, self.colors.control.gamma_multiply(strength));
        }
        for column in columns {
            self.column(&marks, column, &passes, hovered_column == Some(column));
        }
        for ends in &self.graph.reuses {
            let ends = ends.map(|(column, pass)| pos2(self.x(column), self.y(pass)));
            if Rect::from_two_pos(ends[0], ends[1]).intersects(grid) {
                marks.line_segment(ends, Stroke::new(1.5, self.colors.orange));
            }
        }
        for &queue in &self.graph.queues {
            let color = self.queue_color(queue);
            rows.vline(
                self.queue_x(queue),
                grid.top()..=self.y(self.graph.passes.end - 1),
                (1.0, color.gamma_multiply(0.4)),
            );
            self.heading(self.queue_x(queue), &queue.to_string(), color);
        }
        self.curves(&rows, &passes, hovered_pass);
        for pass in passes {
            rows.circle_filled(self.node(pass), 4.5, self.queue_color(self.queue(pass)));
            let name =
                self.text(&self.captured.capture.passes[pass].name, NAMES - 6.0, self.colors.text);
            let at = pos2(grid.left() - NAMES, self.y(pass) - name.size().y / 2.0);
            rows.galley(at, name, self.colors.text);
        }
    }

    fn text(&self, text: &str, width: f32, color: Color32) -> std::sync::Arc<egui::Galley> {
        let mut job = LayoutJob::simple_singleline(text.into(), self.font.clone(), color);
        job.wrap = TextWrapping::truncate_at_width(width);
        self.painter.layout_job(job)
    }

    fn heading(&self, x: f32, name: &str, color: Color32) {
        let at = pos2(x - 6.0, self.grid().top() - 8.0);
        self.painter.add(
            TextShape::new(at, self.text(name, HEADER + 4.0, color), color).with_angle(-FRAC_PI_3),
        );
    }

    fn column(&self, painter: &Painter, column: usize, passes: &Range<usize>, is_hovered: bool) {
        let colors = self.colors;
        let resource = self.resource(column);
        let x = self.x(column);
        let color = if resource.lifetimes.is_empty() { colors.weak } else { colors.orange };
        self.heading(
            x,
            &self.captured.names[&resource.id],
            if is_hovered { colors.text } else { color },
        );
        let line = if is_hovered { colors.weak } else { colors.control };
        painter.vline(x, self.grid().top()..=self.y(self.graph.passes.end - 1), (1.0, line));
        for lifetime in &resource.lifetimes {
            let ends =
                [lifetime.passes.start(), lifetime.passes.end()].map(|pass| pos2(x, self.y(*pass)));
            lifetime_bar(painter, Rect::from_two_pos(ends[0], ends[1]).expand(7.0), colors);
        }
        let first = resource.uses.partition_point(|(pass, _)| *pass < passes.start);
        for &(pass, writes) in resource.uses[first..].iter().take_while(|it| it.0 < passes.end) {
            mark(painter, pos2(x, self.y(pass)), writes, colors);
        }
    }

    /// Those with an end in sight. The hovered pass's stand out.
    fn curves(&self, painter: &Painter, in_sight: &Range<usize>, hovered: Option<usize>) {
        for to in in_sight.start..self.graph.passes.end {
            let after = self.captured.capture.passes[to].after.iter().copied();
            let is_shown = |from: &usize| in_sight.contains(from) || in_sight.contains(&to);
            for from in after.filter(|from| self.graph.passes.contains(from)).filter(is_shown) {
                let [start, end] = [from, to].map(|pass| self.node(pass));
                let bulge = vec2(-(8.0 + 4.0 * (to - from) as f32).min(MARGIN + 6.0), 0.0);
                let stroke = match hovered == Some(from) || hovered == Some(to) {
                    true => Stroke::new(2.0, self.colors.text),
                    false => Stroke::new(1.0, self.colors.weak),
                };
                let points = [start, start + bulge, end + bulge, end];
                painter.add(Shape::from(CubicBezierShape::from_points_stroke(
                    points,
                    false,
                    Color32::TRANSPARENT,
                    stroke,
                )));
            }
        }
    }
}

fn mark(painter: &Painter, at: Pos2, writes: bool, colors: &Palette) {
    match writes {
        true => painter.rect_filled(Rect::from_center_size(at, vec2(9.0, 9.0)), 1, colors.red),
        false => painter.circle(at, 3.5, colors.well, (1.5, colors.green)),
    };
}

fn lifetime_bar(painter: &Painter, rect: Rect, colors: &Palette) {
    painter.rect_filled(rect, 4, colors.orange.gamma_multiply(0.35));
}

fn legend(ui: &mut Ui, colors: &Palette) {
    ui.spacing_mut().interact_size.y = 14.0;
    let painter = ui.painter().clone();
    let mut key = |text: &str| {
        let (_, rect) = ui.allocate_space(vec2(14.0, 12.0));
        ui.label(egui::RichText::new(text).small().weak());
        rect
    };
    mark(&painter, key("writes").center(), true, colors);
    mark(&painter, key("reads").center(), false, colors);
    lifetime_bar(&painter, key("a transient's lifetime"), colors);
    let reuse = key("its memory is reused");
    painter.line_segment([reuse.left_top(), reuse.right_bottom()], (1.5, colors.orange));
}

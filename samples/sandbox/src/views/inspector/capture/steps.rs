//! The submissions of a capture, and the commands and barriers of the chosen one.

use egui::{Color32, FontId, Frame, Margin, Panel, RichText, ScrollArea, Ui, vec2};
use kelson_gfx::rhi::{
    inspect::{Barrier, Links, Place, Reason, Step, Submission},
    vk,
};

use super::{Captured, Target, flags};
use crate::{
    table::Table,
    theme::Palette,
    widgets::{file_name, footer, well},
};

const ROW: f32 = 17.0;
const INDENT: f32 = 12.0;
/// How many commands or resources a barrier lists. The rest are counted.
const MOST_LINKS: usize = 6;

pub(super) struct Steps {
    selected: usize,
    hide_commands: bool,
    /// Of the selected submission.
    rows: Vec<Row>,
    /// The step that a link has led to.
    marked: Option<usize>,
    scroll: Option<f32>,
    /// Where the list is now, and where it was before each link that was followed.
    offset: f32,
    history: Vec<(usize, f32, Option<usize>)>,
}

struct Row {
    step: usize,
    depth: usize,
    parts: Vec<(String, Look)>,
}

#[derive(Clone, Copy)]
enum Look {
    Command,
    Scope,
    Reason(Reason),
    Detail,
    Link(Target),
}

impl Steps {
    /// Starts at the frame's longest submission.
    pub(super) fn new(captured: &Captured) -> Self {
        let submissions = &captured.capture.submissions;
        let frame = captured.first..submissions.len();
        let mut steps = Self {
            selected: 0,
            hide_commands: false,
            rows: Vec::new(),
            marked: None,
            scroll: None,
            offset: 0.0,
            history: Vec::new(),
        };
        steps.select(
            captured,
            frame.max_by_key(|index| submissions[*index].steps.len()).unwrap_or(0),
        );
        steps
    }

    fn select(&mut self, captured: &Captured, submission: usize) {
        self.selected = submission;
        self.rows = rows(captured, submission, self.hide_commands);
        self.marked = None;
        self.scroll = Some(0.0);
    }

    pub(super) fn go_to(&mut self, captured: &Captured, place: Place) {
        self.history.push((self.selected, self.offset, self.marked));
        self.hide_commands &= !matches!(captured.capture.step(place), Some(Step::Command(_)));
        self.select(captured, place.submission);
        self.marked = Some(place.step);
        let row = self.rows.partition_point(|row| row.step < place.step);
        self.scroll = Some(row.saturating_sub(3) as f32 * ROW);
    }

    pub(super) fn show(
        &mut self,
        ui: &mut Ui,
        captured: &Captured,
        colors: &Palette,
    ) -> Option<Target> {
        let frame = Frame::new().inner_margin(Margin { right: 8, ..Margin::ZERO });
        let panel =
            Panel::left("submissions").frame(frame).show_separator_line(false).resizable(false);
        let width = (ui.available_width() * 0.33).round().min(340.0);
        let resource = panel.exact_size(width).show(ui, |ui| self.left(ui, captured)).inner;
        let awaited = ui.horizontal_wrapped(|ui| self.controls(ui, captured)).inner;
        well(ui, |ui| self.list(ui, colors)).inner.or(awaited).or(resource)
    }

    /// The submissions, above the resources of the selected one.
    fn left(&mut self, ui: &mut Ui, captured: &Captured) -> Option<Target> {
        let all = &captured.capture.submissions;
        let used = &all[self.selected].resources;
        let height = ui.available_height() * 0.6;
        let resource = footer(ui, "resources", |ui| {
            let columns = [("Resource", 5.0), ("Use", 2.0)];
            let table = Table { columns, rows: used.len(), selected: None };
            let cells = |row: usize| {
                let usage = if used[row].changed { "changed" } else { "read" };
                [file_name(used[row].name.as_ref()), usage.into()]
            };
            ui.set_height(height);
            well(ui, |ui| table.show(ui, cells)).inner.map(|row| Target::Resource(used[row].id))
        });
        let columns = [("Submission", 5.0), ("Barriers", 2.0)];
        let table = Table { columns, rows: all.len(), selected: Some(self.selected) };
        let cells =
            |row: usize| [captured.submission_name(row), all[row].barriers().count().to_string()];
        if let Some(row) = well(ui, |ui| table.show(ui, cells)).inner {
            self.select(captured, row);
        }
        resource
    }

    fn controls(&mut self, ui: &mut Ui, captured: &Captured) -> Option<Target> {
        if ui.add_enabled(!self.history.is_empty(), egui::Button::new("⏴ Back")).clicked()
            && let Some((submission, offset, marked)) = self.history.pop()
        {
            self.select(captured, submission);
            self.scroll = Some(offset);
            self.marked = marked;
        }
        if ui.checkbox(&mut self.hide_commands, "Barriers only").changed() {
            self.select(captured, self.selected);
        }
        let all = &captured.capture.submissions;
        let mut clicked = None;
        for &(queue, value) in &all[self.selected].waits {
            let text = format!("Waits for {queue} {value}");
            match all.iter().position(|it| (it.queue, it.value) == (queue, value)) {
                Some(submission) if ui.link(&text).clicked() => {
                    clicked = Some(Target::Step(Place { submission, step: 0 }));
                }
                Some(_) => {}
                None => _ = ui.weak(text),
            }
        }
        clicked
    }

    fn list(&mut self, ui: &mut Ui, colors: &Palette) -> Option<Target> {
        let mut clicked = None;
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = ROW;
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        let mut area = ScrollArea::vertical().id_salt("steps").auto_shrink(false);
        if let Some(offset) = self.scroll.take() {
            area = area.vertical_scroll_offset(offset);
        }
        let output = area.show_rows(ui, ROW, self.rows.len(), |ui, range| {
            for row in &self.rows[range] {
                let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW));
                if self.marked == Some(row.step) {
                    ui.painter().rect_filled(rect, 0, ui.visuals().selection.bg_fill);
                }
                let rect = rect.with_min_x(rect.left() + 2.0 + INDENT * row.depth as f32);
                let layout = egui::Layout::left_to_right(egui::Align::Center);
                let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(rect).layout(layout));
                for (text, look) in &row.parts {
                    clicked = show_part(ui, text, *look, colors).or(clicked);
                }
            }
        });
        self.offset = output.state.clamped_offset().y;
        clicked
    }
}

fn show_part(ui: &mut Ui, text: &str, look: Look, colors: &Palette) -> Option<Target> {
    let small = || RichText::new(text).font(FontId::monospace(11.0));
    match look {
        Look::Command => _ = ui.monospace(text),
        Look::Scope => _ = ui.strong(text),
        Look::Reason(reason) => _ = ui.colored_label(reason_color(reason, colors), text),
        Look::Detail => _ = ui.label(small().weak()),
        Look::Link(target) => {
            return ui.link(small()).on_hover_text(text).clicked().then_some(target);
        }
    }
    None
}

fn rows(captured: &Captured, submission: usize, hide_commands: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut depth = 0_usize;
    let Some(Submission { steps, .. }) = captured.capture.submissions.get(submission) else {
        return rows;
    };
    for (step, entry) in steps.iter().enumerate() {
        match entry {
            Step::Command(text) if !hide_commands => {
                rows.push(Row { step, depth, parts: vec![(text.clone(), Look::Command)] });
            }
            Step::BeginScope(name) => {
                rows.push(Row { step, depth, parts: vec![(name.clone(), Look::Scope)] });
                depth += 1;
            }
            Step::EndScope => depth = depth.saturating_sub(1),
            Step::Barriers(barriers) => {
                let links = captured.capture.links(Place { submission, step });
                for (barrier, links) in barriers.iter().zip(links) {
                    rows.push(Row { step, depth, parts: heading(barrier, links) });
                    let details = details(captured, submission, barrier, links).into_iter();
                    rows.extend(details.map(|parts| Row { step, depth: depth + 1, parts }));
                }
            }
            _ => {}
        }
    }
    rows
}

fn heading(barrier: &Barrier, links: &Links) -> Vec<(String, Look)> {
    let reason = match links.aliases.as_slice() {
        [] => reason_name(barrier.reason),
        _ => "Aliasing".into(),
    };
    vec![
        (reason, Look::Reason(barrier.reason)),
        (file_name(barrier.name.as_ref()), Look::Link(Target::Resource(barrier.id))),
        (barrier.extent.to_string(), Look::Detail),
    ]
}

fn details(
    captured: &Captured,
    submission: usize,
    barrier: &Barrier,
    links: &Links,
) -> Vec<Vec<(String, Look)>> {
    let Barrier { src, dst, layouts: (old, new), reason, .. } = barrier;
    let label = |name: &str| (format!("{name:9}"), Look::Detail);
    let text = |name, value: &str| vec![label(name), (value.into(), Look::Detail)];
    let link = |name, place| {
        vec![label(name), (captured.step_name(place, submission), Look::Link(Target::Step(place)))]
    };

    let mut rows =
        Vec::from_iter(links.waits_for.iter().take(MOST_LINKS).map(|it| link("waits for", *it)));
    match links.waits_for.len() {
        0 if src.stages.is_empty() && barrier.transfer.is_none() => {
            rows.push(text("waits for", "nothing: no earlier use is pending"));
        }
        0 => rows.push(text("waits for", "work before the capture")),
        count if count > MOST_LINKS => {
            rows.push(text("", &format!("and {} more", count - MOST_LINKS)))
        }
        _ => {}
    }
    rows.push(match links.needed_by {
        Some(place) => link("needed by", place),
        None if *reason == Reason::HostRead => text("needed by", "the host"),
        None if *new == vk::ImageLayout::PRESENT_SRC_KHR => text("needed by", "the present"),
        None => text("needed by", "work after the capture"),
    });
    let half = if *reason == Reason::Release { "acquire" } else { "release" };
    rows.extend(links.other_half.map(|place| link(half, place)));
    for id in links.aliases.iter().take(MOST_LINKS) {
        let name = captured.names.get(id).map_or("", String::as_str);
        rows.push(vec![label("memory of"), (name.into(), Look::Link(Target::Resource(*id)))]);
    }
    rows.push(text("stages", &format!("{} → {}", flags(src.stages), flags(dst.stages))));
    rows.push(text("access", &format!("{} → {}", flags(src.mask), flags(dst.mask))));
    rows.extend((old != new).then(|| text("layout", &format!("{old:?} → {new:?}"))));
    let family = |index: u32| match index {
        vk::QUEUE_FAMILY_EXTERNAL => "external".into(),
        index => index.to_string(),
    };
    let families = barrier.transfer.map(|(from, to)| format!("{} → {}", family(from), family(to)));
    rows.extend(families.map(|families| text("family", &families)));
    rows
}

fn reason_name(reason: Reason) -> String {
    match reason {
        Reason::ReadAfterWrite => "Read after write".into(),
        Reason::WriteAfterRead => "Write after read".into(),
        Reason::WriteAfterWrite => "Write after write".into(),
        Reason::LayoutChange => "Layout change".into(),
        Reason::Release => "Ownership release".into(),
        Reason::Acquire => "Ownership acquire".into(),
        Reason::HostRead => "Host read".into(),
        other => format!("{other:?}"),
    }
}

fn reason_color(reason: Reason, colors: &Palette) -> Color32 {
    match reason {
        Reason::ReadAfterWrite => colors.green,
        Reason::WriteAfterRead => colors.orange,
        Reason::WriteAfterWrite => colors.red,
        Reason::LayoutChange => colors.cyan,
        Reason::Release | Reason::Acquire => colors.violet,
        Reason::HostRead => colors.yellow,
        _ => colors.text,
    }
}

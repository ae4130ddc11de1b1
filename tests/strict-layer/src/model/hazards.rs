//! Hazards between an access through a table, or of a build or a trace by address, and any other;
//! and between resources that [share memory](super::aliasing).
//!
//! Each byte or subresource remembers its layout, its last write and the reads since. A new access
//! must come after those that it conflicts with: by a chain of semaphores or host waits, or on one
//! queue by [barriers](super::barrier_log). Pairs of direct accesses are left to
//! synchronization validation, which sees both.

use std::ops::Range;

use ash::vk::{
    self, AccessFlags2 as Mask, Handle, ImageLayout as Layout, PipelineStageFlags2 as Stages,
};

use super::barrier_log::{Action, BarrierLog, Dependency};
use super::clock::{Clock, Point};
use super::scope::{Scope, Side, WRITES};
use super::{Checker, Descriptor, Part, Recorded, Reference, Step, Use, aspects_of};
use crate::{Barrier, FindingKind, QueueId, Target};

#[derive(Clone, PartialEq)]
pub(super) struct Cell {
    /// `None` after a classic render pass, whose layouts are not followed.
    layout: Option<Layout>,
    write: Option<Event>,
    /// Since the write. Of those that are alike but for their time, only the last.
    reads: Vec<Event>,
    /// Another resource has used its memory, and it has had no new contents since.
    lost: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Event {
    action: Action,
    route: Route,
    command: &'static str,
    /// The command's number among those of its queue.
    serial: u64,
    queue: QueueId,
    at: Point,
    /// Of the next call in the queue's log.
    position: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Direct,
    Table,
    Address,
}

/// What one queue has run.
#[derive(Default)]
pub(crate) struct History {
    barriers: BarrierLog,
    commands: u64,
    /// What it has waited for. Unlike a batch's clock, this has the queue's own earlier batches only
    /// if a semaphore or the host came in between.
    pub(crate) awaited: Clock,
}

impl Cell {
    pub(super) const UNUSED: Self =
        Self { layout: Some(Layout::UNDEFINED), write: None, reads: Vec::new(), lost: false };

    /// What `new` must come after. A write that follows reads is ordered through them.
    fn conflicts(&self, new: &Event) -> Vec<Event> {
        let others = |event: &&Event| !event.is_of_command(new);
        let mut earlier = Vec::new();
        if !matches!(new.action, Action::Read(_)) {
            earlier.extend(self.reads.iter().filter(others));
        }
        if earlier.is_empty() {
            earlier.extend(self.write.iter().filter(others));
        }
        earlier
    }

    fn add(&mut self, new: Event) {
        if !matches!(new.action, Action::Read(_)) {
            self.write = Some(new);
            self.reads.clear();
        } else if !self.write.is_some_and(|write| write.is_of_command(&new)) {
            let kind = |event: &Event| (event.queue, event.action, event.route);
            self.reads.retain(|read| kind(read) != kind(&new));
            self.reads.push(new);
        }
    }
}

impl Event {
    fn is_of_command(&self, other: &Self) -> bool {
        self.queue == other.queue && self.serial == other.serial
    }

    fn describe(&self) -> String {
        let what = match self.action {
            Action::Read(_) => "read",
            Action::Write(_) => "write",
            Action::Transition { .. } => "layout change or transfer",
        };
        let route = match self.route {
            Route::Direct | Route::Address => "",
            Route::Table => " through a table",
        };
        format!("the {what}{route} by {} on {}", self.command, self.queue)
    }
}

fn action(usage: Use, stages: Stages, mask: Mask) -> Action {
    match usage {
        Use::Read | Use::ReadSomewhere => Action::Read(Scope::new(stages, mask & !WRITES)),
        Use::Modify | Use::Overwrite => Action::Write(Scope::new(stages, mask)),
    }
}

/// The stages and accesses that a command may have, other than through descriptors.
fn fixed_function(command: &str, part: &Part) -> (Stages, Mask) {
    let is_color = aspects_of(part.resource.shape.format).contains(vk::ImageAspectFlags::COLOR);
    match command {
        "vkCmdBeginRendering" if is_color => (
            Stages::COLOR_ATTACHMENT_OUTPUT,
            Mask::COLOR_ATTACHMENT_READ | Mask::COLOR_ATTACHMENT_WRITE,
        ),
        // Depth and stencil are resolved in the stage of colour.
        "vkCmdBeginRendering" => (
            Stages::EARLY_FRAGMENT_TESTS
                | Stages::LATE_FRAGMENT_TESTS
                | Stages::COLOR_ATTACHMENT_OUTPUT,
            Mask::DEPTH_STENCIL_ATTACHMENT_READ
                | Mask::DEPTH_STENCIL_ATTACHMENT_WRITE
                | Mask::COLOR_ATTACHMENT_WRITE,
        ),
        _ if command.starts_with("vkCmdDraw") || command.starts_with("vkCmdDispatch") => (
            Stages::DRAW_INDIRECT | Stages::VERTEX_INPUT,
            Mask::INDIRECT_COMMAND_READ | Mask::INDEX_READ | Mask::VERTEX_ATTRIBUTE_READ,
        ),
        _ => (Stages::ALL_TRANSFER, Mask::TRANSFER_READ | Mask::TRANSFER_WRITE),
    }
}

/// Whether a layout lets the aspect of a cell be sampled and not written. All that do are the same
/// to a descriptor.
fn is_read_only(layout: Layout, part: &Part, cell: u64) -> bool {
    let stencil = part.resource.is_stencil(cell);
    match layout {
        Layout::READ_ONLY_OPTIMAL
        | Layout::SHADER_READ_ONLY_OPTIMAL
        | Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        | Layout::DEPTH_READ_ONLY_OPTIMAL
        | Layout::STENCIL_READ_ONLY_OPTIMAL => true,
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL => !stencil,
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => stencil,
        _ => false,
    }
}

fn cells(part: &Part) -> Vec<(Range<u64>, Cell)> {
    let cells = part.resource.cells.lock();
    part.spans.iter().flat_map(|span| cells.runs(span.clone())).collect()
}

impl Part {
    pub(super) fn is_written_by_device(&self) -> bool {
        cells(self).iter().any(|(_, cell)| cell.write.is_some())
    }
}

fn change(part: &Part, change: impl Fn(&mut Cell)) {
    for (span, mut cell) in cells(part) {
        change(&mut cell);
        part.resource.cells.lock().set(span, cell);
    }
}

impl Checker<'_> {
    pub(super) fn find_hazards(&self, history: &mut History, recorded: &Recorded) {
        history.commands += 1;
        let command = recorded.command.name;
        if !recorded.command.barriers.is_empty() {
            return self.barriers(history, command, &recorded.command.barriers);
        }
        for step in &recorded.steps {
            match step {
                Step::Use(_, Use::ReadSomewhere) | Step::Handover(_) | Step::Structures(_) => {}
                Step::Addressed(access) => {
                    let event = self.event(
                        history,
                        command,
                        action(access.usage, access.stages, access.mask),
                    );
                    self.share_memory(history, &access.part, event, false);
                    self.access(history, &access.part, Event { route: Route::Address, ..event });
                }
                Step::Use(part, _) if command.starts_with("vkCmdBeginRenderPass") => {
                    change(part, |cell| *cell = Cell { layout: None, ..Cell::UNUSED });
                }
                Step::Use(part, usage) => {
                    let only_tested = cells(part).iter().all(|(span, cell)| {
                        cell.layout.is_some_and(|layout| is_read_only(layout, part, span.start))
                    });
                    let usage = if only_tested { Use::Read } else { *usage };
                    let (stages, mask) = fixed_function(command, part);
                    let event = self.event(history, command, action(usage, stages, mask));
                    self.share_memory(history, part, event, false);
                    self.access(history, part, event);
                }
                Step::Descriptors(reference) => {
                    for descriptor in reference.descriptors() {
                        self.shader_access(history, command, reference, &descriptor);
                    }
                }
            }
        }
    }

    fn event(&self, history: &History, command: &'static str, action: Action) -> Event {
        Event {
            action,
            route: Route::Direct,
            command,
            serial: history.commands,
            queue: self.queue,
            at: self.at,
            position: history.barriers.position(),
        }
    }

    fn shader_access(
        &self,
        history: &History,
        command: &'static str,
        reference: &Reference,
        descriptor: &Descriptor,
    ) {
        let Some(part) = &descriptor.part else { return };
        let through_table = reference.element.is_some();
        if through_table && let Some(named) = descriptor.layout {
            self.check_layout(command, part, named);
        }
        let action = action(reference.usage, reference.stages, descriptor.mask);
        let route = if through_table { Route::Table } else { Route::Direct };
        let event = Event { route, ..self.event(history, command, action) };
        self.share_memory(history, part, event, false);
        self.access(history, part, event);
    }

    fn check_layout(&self, command: &str, part: &Part, named: Layout) {
        for (span, cell) in cells(part) {
            if let Some(layout) = cell.layout
                && layout != named
                && ![layout, named].iter().all(|&one| is_read_only(one, part, span.start))
            {
                let message = format!(
                    "{command} on {} uses {} through a table as {named:?}, but it is in {layout:?}",
                    self.queue,
                    part.resource.describe(&span),
                );
                return self.report(FindingKind::WrongLayout, part, message);
            }
        }
    }

    fn barriers(&self, history: &mut History, command: &'static str, barriers: &[Barrier]) {
        let mut call = Vec::new();
        for barrier in barriers {
            let source = Side::source(barrier.src_stages, barrier.src_access);
            let destination = Side::destination(barrier.dst_stages, barrier.dst_access);
            let (part, layouts) = match barrier.target {
                Target::Memory => (None, None),
                Target::Buffer { ref buffer, offset, size } => {
                    (self.objects.bytes(vk::Buffer::from_raw(buffer.handle), offset, size), None)
                }
                Target::Image { ref image, range, old_layout, new_layout } => (
                    self.objects.subresources(vk::Image::from_raw(image.handle), range),
                    Some((old_layout, new_layout)),
                ),
            };
            let writes = barrier.transfer.is_some() || layouts.is_some_and(|(old, new)| old != new);
            if writes && let Some(part) = &part {
                let action = Action::Transition { source, destination };
                let mut event = self.event(history, command, action);
                event.position += 1;
                let starts_afresh = layouts.is_some_and(|(old, _)| old == Layout::UNDEFINED);
                self.share_memory(history, part, event, starts_afresh);
                self.access(history, part, event);
                if let Some((_, new)) = layouts {
                    change(part, |cell| cell.layout = Some(new));
                }
            }
            call.push(Dependency { source, destination, part });
        }
        history.barriers.push(call);
    }

    /// `starts_afresh` says that it is a change of layout from the undefined one.
    fn share_memory(&self, history: &History, part: &Part, new: Event, starts_afresh: bool) {
        if !self.objects.has_aliases {
            return;
        }
        for takeover in part.take_memory() {
            let old = &takeover.from.resource;
            if let Some((problem, _)) =
                self.unordered(history, &takeover.from, new, |_| true).next()
            {
                let other = self.objects.describe_raw(old.kind, old.handle);
                self.report(
                    FindingKind::Hazard,
                    part,
                    format!("{problem}, of {other} in the same memory"),
                );
            }
            takeover.lost.inspect(|lost| change(lost, |cell| cell.lost = true));
        }
        let is_buffer = part.resource.kind == vk::ObjectType::BUFFER;
        if starts_afresh || is_buffer && matches!(new.action, Action::Write(_)) {
            change(part, |cell| cell.lost = false);
        } else if !(is_buffer && matches!(new.action, Action::Transition { .. }))
            && let Some((span, _)) = cells(part).into_iter().find(|(_, cell)| cell.lost)
        {
            let message = format!(
                "{} needs {}, but another resource has used that memory since",
                new.describe(),
                part.resource.describe(&span),
            );
            self.report(FindingKind::LostContents, part, message);
        }
    }

    fn access(&self, history: &History, part: &Part, new: Event) {
        let is_ours = |old: &Event| [old.route, new.route] != [Route::Direct; 2];
        for (problem, span) in self.unordered(history, part, new, is_ours) {
            self.report(
                FindingKind::Hazard,
                part,
                format!("{problem}, in {}", part.resource.describe(&span)),
            );
        }
        change(part, |cell| cell.add(new));
    }

    /// Describes those accesses of a part that `counts` picks, and that `new` conflicts with and
    /// does not come after.
    fn unordered(
        &self,
        history: &History,
        part: &Part,
        new: Event,
        counts: impl Fn(&Event) -> bool,
    ) -> impl Iterator<Item = (String, Range<u64>)> {
        let conflicts = cells(part).into_iter().flat_map(move |(span, cell)| {
            cell.conflicts(&new).into_iter().map(move |old| (old, span.clone()))
        });
        conflicts.filter_map(move |(old, span)| {
            let same_queue = old.queue == new.queue;
            let ordered = || {
                let earlier = (old.action, old.position);
                history.barriers.orders(earlier, new.action, &part.resource, span.clone())
            };
            if !counts(&old) || history.awaited.covers(old.at) || same_queue && ordered() {
                return None;
            }
            let missing = if same_queue { "barrier" } else { "semaphore" };
            Some((format!("no {missing} puts {} after {}", new.describe(), old.describe()), span))
        })
    }
}

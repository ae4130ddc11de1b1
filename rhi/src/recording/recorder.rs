//! The state of a recording while commands are being added.

use std::{fmt, sync::Arc, time::Instant};

use ash::vk;

use super::{
    BarrierWriter, Recorded, ResourceRef, deferred::Deferred, rendering::OpenRendering,
    timing::OpenScope,
};
use crate::{
    Access, Error, Queue, Result,
    context::{Context, new_id},
    error::{During, refusal, require},
    memory::StagingPool,
    track::{Batch, CommandAccess, Conflict, Dependency, Span},
    tracked::{AnyResource, Tracked},
};

pub(crate) struct Recorder {
    pub(super) id: u64,
    /// When it was first found idle since its last use. Recording itself reads no clock.
    pub(super) idle_since: Option<Instant>,
    pub context: Arc<Context>,
    pub abilities: vk::QueueFlags,
    /// The last command buffer, while it is open and outside a pass.
    pub current: Option<vk::CommandBuffer>,
    pub rendering: OpenRendering,
    /// A pass is open. If that is so outside `render`, it never ended and all is lost.
    pub in_pass: bool,
    /// The id of the compute pipeline that `current` has bound, or 0.
    pub compute_pipeline: u64,
    /// The sets that the driver may make by itself when the last command buffer runs.
    driver_sets: usize,
    /// Rises with each pass and dispatch, and is never reset.
    pub epoch: u64,
    /// The barriers that go before the next command.
    pub batch: Batch,
    writer: BarrierWriter,
    /// The commands of the open pass, while it is short.
    pub deferred: Deferred,
    /// The user's scopes that have begun and not ended, outermost first.
    pub(super) scopes: Vec<OpenScope>,
    /// The scope that times the whole recording, if there is one.
    pub(super) whole: Option<OpenScope>,
    /// Where its queue writes pass markers, if the device has them.
    pub(super) marker_buffer: Option<vk::Buffer>,
    pub recorded: Recorded,
}

/// How the uses that its command declares later relate to this one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LaterUses {
    MayOverlap,
    /// No later one overlaps it. The barriers must then be recorded even if the command fails.
    Disjoint,
}

impl Recorder {
    pub(super) fn new(
        context: &Arc<Context>,
        staging: &Arc<StagingPool>,
        queue: usize,
    ) -> Result<Self> {
        Ok(Self {
            recorded: Recorded::new(context, staging, queue)?,
            id: new_id(),
            idle_since: None,
            context: context.clone(),
            abilities: context.queues[queue].abilities,
            current: None,
            rendering: OpenRendering::default(),
            in_pass: false,
            compute_pipeline: 0,
            driver_sets: 0,
            epoch: 0,
            batch: Batch::default(),
            writer: BarrierWriter::default(),
            deferred: Deferred::default(),
            scopes: Vec::new(),
            whole: None,
            marker_buffer: context.loss.marker_buffers.get().map(|buffers| buffers[queue]),
        })
    }

    /// Starts afresh. What it has recorded must have been reset.
    pub(super) fn open(&mut self, role: Queue, secondary: bool) {
        self.idle_since = None;
        self.current = None;
        self.rendering.commands = None;
        self.in_pass = false;
        self.batch.clear();
        self.deferred.clear();
        self.scopes.clear();
        self.whole = None;
        self.recorded.role = role;
        self.recorded.secondary = secondary;
        self.recorded.log = self.context.journal.is_logging().then(Vec::new);
    }

    /// Begins another command buffer, which the caller puts among the recorded ones.
    pub(crate) fn begin(
        &mut self,
        rendering: Option<&mut vk::CommandBufferInheritanceRenderingInfo<'_>>,
    ) -> Result<vk::CommandBuffer> {
        self.forget_bindings();
        self.driver_sets = 0;
        let usage = match self.recorded.reusable {
            true => vk::CommandBufferUsageFlags::SIMULTANEOUS_USE,
            false => vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
        };
        self.recorded.pool.begin(self.recorded.secondary, usage, rendering)
    }

    /// Notes that nothing is known to be bound, as after raw commands.
    pub(crate) fn forget_bindings(&mut self) {
        self.compute_pipeline = 0;
        self.deferred.forget_state();
    }

    pub(crate) fn end(&mut self, commands: vk::CommandBuffer) -> Result<()> {
        // SAFETY: callers pass what `begin` gave, once, with no pass open in it.
        unsafe { self.context.raw.end_command_buffer(commands) }.during("record commands")
    }

    pub(crate) fn require_intact(&self) -> Result<()> {
        require!(
            !self.in_pass,
            self,
            ("one of its passes panicked or could not be completed"),
            "drop it, and record the work again",
        );
        Ok(())
    }

    /// The open command buffer.
    #[inline]
    pub(crate) fn commands(&mut self) -> Result<vk::CommandBuffer> {
        match self.current {
            Some(commands) => Ok(commands),
            None => self.resume(),
        }
    }

    /// Leaves a render pass that is still open, or else begins a command buffer.
    fn resume(&mut self) -> Result<vk::CommandBuffer> {
        self.require_intact()?;
        self.end_rendering();
        if let Some(commands) = self.current {
            return Ok(commands);
        }
        let commands = self.begin(None)?;
        self.recorded.command_buffers.push(commands);
        Ok(*self.current.insert(commands))
    }

    #[inline]
    pub(crate) fn require(&self, any_of: vk::QueueFlags, what: &str) -> Result<()> {
        require!(
            self.abilities.intersects(any_of),
            self,
            ("its queue cannot {what}"),
            "record this for the graphics queue",
        );
        Ok(())
    }

    /// Notes commands for which the driver may make descriptor sets, such as pushes.
    #[inline]
    pub(crate) fn count_driver_sets(&mut self, count: usize) -> Result<()> {
        self.context.require_sets(self.driver_sets + count)?;
        self.driver_sets += count;
        self.recorded.driver_sets += count;
        Ok(())
    }

    /// Outside a pass, ends a command buffer that has many such sets, which frees them sooner.
    #[inline]
    pub(crate) fn split_if_long(&mut self) -> Result<()> {
        if !self.is_long() {
            return Ok(());
        }
        self.end_rendering();
        self.current.take().map_or(Ok(()), |commands| self.end(commands))
    }

    #[inline]
    fn is_long(&self) -> bool {
        self.driver_sets >= 4096 && self.context.set_limit.is_some()
    }

    pub(super) fn can_do_more_than_transfer(&self) -> bool {
        self.abilities.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
    }

    /// Runs `declare`, and records the barriers for what it declared, even if it then failed.
    /// It must declare a discarding write last, since the command is not recorded after an error.
    #[inline]
    pub(crate) fn prepare<T>(
        &mut self,
        declare: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(vk::CommandBuffer, T)> {
        let commands = self.commands()?;
        let declared = declare(self);
        self.flush(commands);
        Ok((commands, declared?))
    }

    /// Records the barriers for the declared uses into one of our open command buffers.
    #[inline(always)]
    pub(crate) fn flush(&mut self, commands: vk::CommandBuffer) {
        self.before_flush();
        let writer = &mut self.writer;
        let logs = self.recorded.log.is_some();
        self.recorded.tracker.flush_unless(&mut self.batch, |barrier| folds(writer, logs, barrier));
        self.write_batch(commands);
    }

    /// Takes the declared uses as made, and leaves their barriers in the batch.
    pub(crate) fn flush_to_batch(&mut self) {
        self.before_flush();
        self.recorded.tracker.flush(&mut self.batch);
    }

    #[inline(always)]
    fn before_flush(&mut self) {
        if self.recorded.log.is_some() {
            self.recorded.log_parts();
        }
        let Recorded { groups, aliases, tracker, queue, .. } = &mut self.recorded;
        if !groups.is_empty() {
            groups.before_flush(tracker, *queue);
        }
        if aliases.active {
            aliases.before_flush(tracker, ResourceRef::sharing);
        }
    }

    /// Declares the next command's reads of groups. All its other uses must have been declared,
    /// and a flush must follow even after an error.
    #[inline(always)]
    pub(crate) fn declare_groups(&mut self) -> Result<()> {
        if self.recorded.groups.is_empty() {
            return Ok(());
        }
        if self.recorded.log.is_some() {
            self.recorded.log_groups();
        }
        let Recorded { groups, tracker, queue, .. } = &mut self.recorded;
        groups.declare(tracker, *queue)
    }

    /// Ends what was declared for a dispatch, if that never came. It must not clash with the next.
    #[inline]
    pub(crate) fn abandon_command(&mut self) {
        self.recorded.groups.abandon();
        if self.recorded.tracker.has_declared() && !self.in_pass {
            self.end_rendering();
            if let Some(commands) = self.current {
                self.flush(commands);
            }
        }
    }

    /// Adds the uses of a secondary recording, and records the barriers that go before it.
    pub(crate) fn append(&mut self, commands: vk::CommandBuffer, child: &Recorded) -> Result<()> {
        let Recorded { groups, tracker, queue, .. } = &mut self.recorded;
        if !groups.is_empty() {
            groups.before_append(tracker, *queue, &child.tracker);
        }
        if !child.groups.is_empty() || !child.groups.events.is_empty() {
            groups.add_all(&child.groups);
            let declared = self.declare_groups();
            self.flush(commands);
            declared?;
        }
        let Recorded { groups, aliases, tracker, .. } = &mut self.recorded;
        if !groups.is_empty() {
            groups.name_all(tracker, &child.tracker);
        }
        if child.aliases.active {
            aliases.before_append(tracker, &child.aliases, &child.tracker);
        }
        self.recorded.tracker.append(&child.tracker, &mut self.batch);
        self.write_batch(commands);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn write_batch(&mut self, commands: vk::CommandBuffer) {
        let Self { context, batch, writer, recorded: Recorded { tracker, log, .. }, .. } = self;
        let resource = |index| &tracker.resource(index).tracked;
        // SAFETY: the buffer is open and outside a pass, and the tracker holds the resources.
        unsafe { writer.write(context, commands, batch, resource, log.as_mut()) };
    }

    /// The tracker's index for a resource of this device.
    #[inline(always)]
    pub(crate) fn index(
        &mut self,
        tracked: &Tracked,
        keep: impl FnOnce() -> AnyResource,
    ) -> Result<usize> {
        self.context.require_same(&tracked.context, tracked)?;
        let Recorded { tracker, aliases, .. } = &mut self.recorded;
        Ok(tracker.index(tracked.id, tracked.len, || {
            aliases.active |= tracked.may_alias;
            ResourceRef::new(keep())
        }))
    }

    #[inline(always)]
    pub(crate) fn declare_span(
        &mut self,
        index: usize,
        span: Span,
        next: &CommandAccess,
        later: LaterUses,
    ) -> Result<(), Conflict> {
        let Recorded { groups, aliases, log, .. } = &self.recorded;
        if later == LaterUses::MayOverlap || !groups.is_empty() || aliases.active || log.is_some() {
            return self.recorded.tracker.declare(index, span, next);
        }
        if let Some(barrier) = self.recorded.tracker.declare_last(index, span.clone(), next)?
            && !folds(&mut self.writer, false, barrier)
        {
            self.batch.push(index, span, *barrier);
        }
        Ok(())
    }

    /// Declares a use of a whole resource by the next command.
    pub(crate) fn declare_whole(
        &mut self,
        resource: &AnyResource,
        next: CommandAccess,
    ) -> Result<()> {
        let index = self.index(&resource.tracked, || resource.clone())?;
        let declared = self.recorded.tracker.declare(index, 0..resource.tracked.len, &next);
        declared.map_err(|conflict| conflict.explain(&resource.tracked))
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.require_intact()?;
        self.require_no_query("finish")?;
        self.end_rendering();
        self.flush_alone()?;
        if let Some(indices) = self.recorded.aliases.clash {
            let [first, second] =
                indices.map(|index| &self.recorded.tracker.resource(index).tracked);
            return Err(refusal!(
                Misuse,
                first,
                ("one command or pass uses both it and {second}, which lies in the same memory"),
                "place them apart or, if they are transient, keep both until that command is recorded"
            ));
        }
        while self.leave_scope()? {}
        // A secondary leaves the rest to the primary that executes it.
        if !self.recorded.secondary {
            let Recorded { groups, tracker, queue, .. } = &mut self.recorded;
            if !groups.is_empty() {
                groups.before_hand_overs(tracker, *queue);
            }
            let families = &self.context.families;
            // The host first: barriers of one call do not chain, so its own must name the write.
            self.recorded.tracker.show_host(|resource| resource.mapped, &mut self.batch);
            self.recorded.tracker.finish(families[self.recorded.queue], families, &mut self.batch);
            self.write_alone()?;
        }
        if !self.recorded.timestamps.is_empty() {
            self.finish_timing()?;
        }
        self.current.take().map_or(Ok(()), |commands| self.end(commands))
    }

    /// Takes pending transitions as made, with no command to follow.
    fn flush_alone(&mut self) -> Result<()> {
        self.flush_to_batch();
        self.write_alone()
    }

    /// Records the batch, but begins no command buffer for an empty one.
    fn write_alone(&mut self) -> Result<()> {
        if !self.batch.is_empty() {
            let commands = self.commands()?;
            self.write_batch(commands);
        }
        Ok(())
    }
}

/// Whether a barrier went straight to the writer. Only the log needs to know which buffer it is for.
#[inline(always)]
fn folds(writer: &mut BarrierWriter, logs: bool, barrier: &Dependency) -> bool {
    let folds = barrier.has_no_layouts() && !logs;
    if folds {
        writer.fold(barrier);
    }
    folds
}

impl Conflict {
    #[cold]
    pub(crate) fn explain(self, resource: &Tracked) -> Error {
        let [first, second] = self.0.map(purpose);
        refusal!(
            Misuse,
            resource,
            ("one command or pass uses the same part {first} and {second}"),
            "no barrier can come between the two, so use separate commands, passes or parts",
        )
    }
}

/// Completes "uses it …".
fn purpose(access: Access) -> String {
    let named = [
        (Access::COLOR_ATTACHMENT, "as a colour attachment"),
        (Access::DEPTH_ATTACHMENT, "as a depth or stencil attachment that is written"),
        (Access::DEPTH_READ, "as a read-only depth or stencil attachment"),
        (Access::STORAGE_WRITE, "as storage that is written"),
        (Access::STORAGE_READ, "as storage that is read"),
        (Access::SAMPLED, "for sampling"),
        (Access::UNIFORM, "as uniforms"),
        (Access::VERTEX, "as vertices"),
        (Access::INDEX, "as indices"),
        (Access::INDIRECT, "as indirect arguments"),
        (Access::BUILD_INPUT, "as the input of a build"),
    ];
    let found = named.into_iter().find(|(known, _)| access.mask().contains(known.mask()));
    found.map_or_else(|| format!("for {:?}", access.mask()), |(_, words)| words.into())
}

impl fmt::Display for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} encoder", self.recorded.role)
    }
}

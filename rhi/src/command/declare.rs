//! Telling the tracker what a command uses, and recording the barriers that it answers with.

use ash::vk;

use super::{BarrierWriter, Pool, resource_ref::ResourceRef};
use crate::{
    Error, ImageSlice, Part, Result,
    error::refusal,
    resource::{AnyResource, Tracked},
    track::{CommandAccess, Conflict, Dependency, Span},
};

/// How the uses that its command declares later relate to this one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LaterUses {
    MayOverlap,
    /// No later one overlaps it. The barriers must then be recorded even if the command fails.
    Disjoint,
}

impl Pool {
    /// Runs `declare`, and records the barriers for what it declared, even if it then failed.
    /// It must declare a discarding write last, since the command is not recorded after an error.
    #[inline]
    pub(super) fn prepare<T>(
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
    pub(super) fn flush(&mut self, commands: vk::CommandBuffer) {
        let writer = &mut self.writer;
        let logs = self.log.is_some();
        self.tracker.flush_unless(&mut self.batch, |barrier| folds(writer, logs, barrier));
        self.write_batch(commands);
    }

    #[inline(always)]
    pub(super) fn write_batch(&mut self, commands: vk::CommandBuffer) {
        let Self { context, batch, tracker, log, writer, .. } = self;
        let resource = |index| &tracker.resource(index).tracked;
        // SAFETY: the buffer is open and outside a pass, and the tracker holds the resources.
        unsafe { writer.write(context, commands, batch, resource, log.as_mut()) };
    }

    /// The tracker's index for a resource of this device.
    #[inline(always)]
    pub(super) fn index(
        &mut self,
        tracked: &Tracked,
        keep: impl FnOnce() -> AnyResource,
    ) -> Result<usize> {
        self.context.require_same(&tracked.context, tracked)?;
        Ok(self.tracker.index(tracked.id, tracked.len, || ResourceRef::new(keep())))
    }

    /// Declares a use of a checked part by the next command.
    #[inline]
    pub(super) fn declare(&mut self, part: &Part<'_>, mut next: CommandAccess) -> Result<()> {
        next.access.layout = part.layout(next.access.layout);
        match part {
            Part::Image(slice) => self.declare_image(slice, &next, LaterUses::MayOverlap),
            Part::Buffer(slice) => {
                let index = self.index(slice.tracked(), || part.resource())?;
                let declared = self.tracker.declare(index, slice.span.clone(), &next);
                declared.map_err(|conflict| conflict.explain(slice.tracked()))
            }
        }
    }

    /// The same for part of an image, with the layout as the tracker keeps it.
    #[inline(always)]
    pub(super) fn declare_image(
        &mut self,
        slice: &ImageSlice<'_>,
        next: &CommandAccess,
        later: LaterUses,
    ) -> Result<()> {
        let index = self.index(slice.tracked(), || slice.image.0.clone())?;
        let declared = match slice.object().shape.whole_mips(&slice.part) {
            Some(span) => self.declare_span(index, span, next, later),
            None => self.declare_spans(index, slice, next),
        };
        declared.map_err(|conflict| conflict.explain(slice.tracked()))
    }

    #[inline(always)]
    pub(super) fn declare_span(
        &mut self,
        index: usize,
        span: Span,
        next: &CommandAccess,
        later: LaterUses,
    ) -> Result<(), Conflict> {
        if later == LaterUses::MayOverlap {
            return self.tracker.declare(index, span, next);
        }
        if let Some(barrier) = self.tracker.declare_last(index, span.clone(), next)?
            && !folds(&mut self.writer, self.log.is_some(), barrier)
        {
            self.batch.push(index, span, *barrier);
        }
        Ok(())
    }

    fn declare_spans(
        &mut self,
        index: usize,
        slice: &ImageSlice<'_>,
        next: &CommandAccess,
    ) -> Result<(), Conflict> {
        let mut outcome = Ok(());
        slice.object().shape.spans(&slice.part, |span| {
            if let Err(conflict) = self.tracker.declare(index, span, next) {
                outcome = Err(conflict);
            }
        });
        outcome
    }

    /// The same for a whole resource.
    pub(crate) fn declare_whole(
        &mut self,
        resource: &AnyResource,
        next: CommandAccess,
    ) -> Result<()> {
        let index = self.index(&resource.tracked, || resource.clone())?;
        let declared = self.tracker.declare(index, 0..resource.tracked.len, &next);
        declared.map_err(|conflict| conflict.explain(&resource.tracked))
    }
}

/// Whether a barrier went straight to the writer. Only the log needs to know which buffer it is for.
#[inline(always)]
fn folds(writer: &mut BarrierWriter, logs: bool, barrier: &Dependency) -> bool {
    let folds = barrier.is_for_buffer() && !logs;
    if folds {
        writer.fold(barrier);
    }
    folds
}

impl Conflict {
    #[cold]
    pub(super) fn explain(self, resource: &Tracked) -> Error {
        refusal!(
            Misuse,
            resource,
            (
                "one command or pass uses the same part for {:?} and for {:?}",
                self.0[0].mask(),
                self.0[1].mask()
            ),
            "no barrier can come between the two, so use separate commands, passes or parts",
        )
    }
}

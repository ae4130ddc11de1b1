//! Telling the tracker what a command uses.

use ash::vk;

use crate::{
    Access, ImageSlice, Part, Result, Source,
    error::{refusal, require},
    recording::{LaterUses, Recorder},
    resource::Origin,
    track::{CommandAccess, Conflict},
};

impl Recorder {
    /// Declares a use of a checked part by the next command.
    #[inline]
    pub(super) fn declare(&mut self, part: &Part<'_>, mut next: CommandAccess) -> Result<()> {
        next.access.layout = part.layout(next.access.layout);
        match part {
            Part::Image(slice) => self.declare_image(slice, &next, LaterUses::MayOverlap),
            Part::Structure(structure) => {
                self.declare_whole(&structure.resource, next)?;
                structure.children.inspect(|children| self.recorded.groups.trace(children));
                Ok(())
            }
            Part::Buffer(slice) => {
                let index = self.index(slice.tracked(), || part.resource())?;
                let declared = self.recorded.tracker.declare(index, slice.span.clone(), &next);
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

    fn declare_spans(
        &mut self,
        index: usize,
        slice: &ImageSlice<'_>,
        next: &CommandAccess,
    ) -> Result<(), Conflict> {
        let mut outcome = Ok(());
        slice.object().shape.spans(&slice.part, |span| {
            if let Err(conflict) = self.recorded.tracker.declare(index, span, next) {
                outcome = Err(conflict);
            }
        });
        outcome
    }

    /// Checks a source, declares or keeps it, and returns its buffer and offset.
    #[inline]
    pub(super) fn source(
        &mut self,
        source: &Source<'_>,
        (usage, alignment): (vk::BufferUsageFlags, u64),
        access: Access,
    ) -> Result<(vk::Buffer, u64)> {
        source.check(usage, alignment)?;
        require!(
            matches!(source.0, Origin::Buffer(_)) || !access.scope.writes(),
            source,
            ("the shader may write it"),
            "bind a buffer, or declare the block `readonly`",
        );
        match &source.0 {
            Origin::Buffer(slice) => {
                self.declare(&slice.clone().into(), CommandAccess::of(access))?;
                Ok((slice.buffer.raw(), slice.span.start))
            }
            Origin::Staged(staged, span) => {
                self.context.require_same(staged.region.context(), source)?;
                self.recorded.keep_alive.keep(staged.region.id, &staged.region);
                Ok(staged.region.locate(span.start))
            }
            Origin::Host(bytes) => self.recorded.scratch.write(bytes, alignment),
        }
    }

    /// Checks and declares an access that the user named.
    #[inline]
    pub(super) fn declare_named(
        &mut self,
        part: &Part<'_>,
        access: Access,
        kind: impl FnOnce(Access) -> CommandAccess,
    ) -> Result<()> {
        if let Part::Structure(structure) = part {
            if access.scope.writes() {
                return Err(structure.only_read());
            }
            self.require(vk::QueueFlags::COMPUTE, "read acceleration structures")?;
            return self.declare(part, kind(self.context.structure_read(self.recorded.queue)));
        }
        part.check(access)?;
        let access = access.of_shaders(self.context.enabled.shader_stages);
        let access = access.on_queue(self.abilities).ok_or_else(|| {
            let remedy = "record this for a queue that has those stages, or use `hand_over`";
            refusal!(Misuse, part.tracked(), ("{self} has no {:?} stage", access.stages()), remedy)
        })?;
        self.declare(part, kind(access))
    }

    /// Declares `count` indirect commands of type `T`, and returns their place.
    pub(super) fn arguments<T>(
        &mut self,
        source: &Source<'_>,
        count: u32,
    ) -> Result<(vk::Buffer, u64)> {
        let size = size_of::<T>() as u64 * u64::from(count);
        require!(
            size <= source.len(),
            source,
            ("{count} indirect commands take {size} bytes, not {}", source.len()),
            "give a longer range",
        );
        self.source(
            &source.narrow(0..size),
            (vk::BufferUsageFlags::INDIRECT_BUFFER, 4),
            Access::INDIRECT,
        )
    }
}

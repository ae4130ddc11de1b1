//! Telling the tracker more than the commands do.

use ash::vk;
use kelson_exit::guarded;

use super::Encoder;
use crate::{
    Access, Part, Queue, Result,
    track::{CommandAccess, Destination},
};

impl Encoder {
    /// Makes a resource ready for `access` along with the next command, so that many resources
    /// share one barrier call. It is never needed for correctness.
    ///
    /// # Errors
    /// If the resource or the queue cannot serve the access.
    #[inline]
    pub fn transition<'a>(&mut self, resource: impl Into<Part<'a>>, access: Access) -> Result<()> {
        match resource.into() {
            Part::Structure(structure) => Err(structure.only_read()),
            part => self.recorder.declare_named(&part, access, CommandAccess::hint),
        }
    }

    /// Gives up a resource's contents. If its next use here is a write, that needs no ownership
    /// transfer. Clears and writes of whole subresources do this by themselves.
    ///
    /// # Errors
    /// If the slice is not valid.
    pub fn discard<'a>(&mut self, resource: impl Into<Part<'a>>) -> Result<()> {
        let part = resource.into();
        part.check(Access::ANY)?;
        let index = self.recorder.index(part.tracked(), || part.resource())?;
        part.spans(|span| self.recorder.recorded.tracker.discard(index, span));
        Ok(())
    }

    /// Says where a resource goes when this recording ends, so that the release travels in its
    /// command buffer and the next user need not submit to this queue. It is never needed for
    /// correctness, and a wrong guess only costs time. It does nothing for a placed or transient resource.
    ///
    /// # Errors
    /// If the resource cannot serve the access.
    pub fn hand_over<'a>(
        &mut self,
        resource: impl Into<Part<'a>>,
        to: Queue,
        access: Access,
    ) -> Result<()> {
        let part = resource.into();
        let recorder = &mut *self.recorder;
        part.check(access)?;
        // By the end of the recording, another resource may have its memory.
        if part.tracked().placed.is_some() {
            return recorder.context.require_same(&part.tracked().context, part.tracked());
        }
        let access = Access { layout: part.layout(access.layout), ..access };
        let access = access.of_shaders(recorder.context.enabled.shader_stages);
        let to = recorder.context.queue(to);
        let families = &recorder.context.families;
        let destination =
            if part.tracked().exclusive && families[to] != families[recorder.recorded.queue] {
                Destination::Queue(to as u8, access)
            } else {
                Destination::Here(
                    access.on_queue(recorder.abilities).unwrap_or(Access::idle(access.layout)),
                )
            };
        let index = recorder.index(part.tracked(), || part.resource())?;
        part.spans(|span| recorder.recorded.tracker.hand_over(index, span, destination));
        Ok(())
    }

    /// Records your own Vulkan commands, behind the barriers that `uses` call for.
    ///
    /// # Errors
    /// If a resource or the queue cannot serve its access, or two of the uses conflict.
    ///
    /// # Safety
    /// The commands must be valid, reach Kelson's resources only as declared, and leave them in
    /// the declared layouts. They must not end the command buffer, or leave a pass open. Anything
    /// else that they use must outlive the work; see [`keep`](Self::keep).
    pub unsafe fn raw<T>(
        &mut self,
        uses: &[(Part<'_>, Access)],
        record: impl FnOnce(&ash::Device, vk::CommandBuffer) -> T,
    ) -> Result<T> {
        let recorder = &mut *self.recorder;
        let (commands, ()) = recorder.prepare(|recorder| {
            uses.iter().try_for_each(|(part, access)| {
                recorder.declare_named(part, *access, CommandAccess::of)
            })?;
            recorder.declare_groups()
        })?;
        recorder.forget_bindings();
        recorder.note(|| "raw commands".into());
        Ok(guarded(|| record(recorder.context.raw.unguarded(), commands)))
    }
}

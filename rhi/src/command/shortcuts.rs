//! The short way through the commands that a pass repeats most: binds, constants and draws.
//!
//! A long pass has a command buffer of its own, a pipeline, and as a rule no log. All that is found
//! out once for each pipeline, and what the commands need of the pipeline is copied beside the pass.
//! A command then makes one comparison and calls the driver. If the comparison fails, it goes the
//! general way, which is out of line and gives all the errors.

use ash::vk;

use super::{Pass, bind::track_set};
use crate::{BindingSet, Pipeline, Result, context::Context, pipeline::Inputs};

/// As many as every device can bind.
const SETS: usize = 4;

/// Those for one pipeline, which the pass holds. No command matches [`NONE`](Self::NONE).
pub(super) struct Shortcuts {
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
    /// The bytes of push constants, unless there are none.
    constants: usize,
    sets: [SetShortcut; SETS],
}

#[derive(Clone, Copy)]
struct SetShortcut {
    /// The address of its layout.
    layout: usize,
    /// What a set has once this pass has tracked it for this use.
    stamp: u64,
}

impl Shortcuts {
    pub(super) const NONE: Self = Self {
        commands: vk::CommandBuffer::null(),
        layout: vk::PipelineLayout::null(),
        constants: usize::MAX,
        sets: [SetShortcut { layout: usize::MAX, stamp: 0 }; SETS],
    };

    fn fill(&mut self, commands: vk::CommandBuffer, pipeline: &Pipeline, epoch: u64) {
        self.commands = commands;
        self.layout = pipeline.raw_layout();
        if pipeline.0.layout.constants > 0 {
            self.constants = pipeline.0.layout.constants as usize;
        }
        for (index, shortcut) in (0..).zip(&mut self.sets) {
            if let Some(wanted) = pipeline.set(index) {
                *shortcut =
                    SetShortcut { layout: wanted.layout.address(), stamp: wanted.stamp(epoch) };
            }
        }
    }
}

/// Keeps `work` out of the caller's loop, along with the stores that prepare its arguments.
#[cold]
#[inline(never)]
pub(super) fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

impl Pass<'_> {
    /// To be called whenever its pipeline or its sink has changed.
    #[inline]
    pub(super) fn renew_shortcuts(&mut self) {
        self.shortcuts = Shortcuts::NONE;
        self.given = self.given.without(Inputs::SHORTCUTS);
        if let (Some(commands), Some(pipeline)) = (self.sink.direct(), &self.pipeline)
            && self.recorder.recorded.log.is_none()
        {
            self.shortcuts.fill(commands, pipeline, self.recorder.epoch);
            self.given |= Inputs::SHORTCUTS;
        }
    }

    /// Says whether it has bound the set.
    #[inline(always)]
    pub(super) fn bind_by_shortcut(&mut self, index: u32, set: &BindingSet) -> Result<bool> {
        let shortcut = self.shortcuts.sets.get(index as usize);
        let Some(&SetShortcut { stamp, .. }) = shortcut.filter(|it| it.layout == set.layout) else {
            return Ok(false);
        };
        if !self.recorder.recorded.keep_alive.is_recent(set.id, stamp) {
            let wanted = self.pipeline.as_ref().and_then(|pipeline| pipeline.set(index));
            let Some(wanted) = wanted else { return Ok(false) };
            // SAFETY: its layout shows that it is of this device.
            unsafe { track_set(self.recorder, set, wanted, stamp) }?;
        }
        let Shortcuts { commands, layout, .. } = self.shortcuts;
        let point = vk::PipelineBindPoint::GRAPHICS;
        let device = &self.recorder.context.raw;
        // SAFETY: the set has the pipeline's layout, and is kept alive with all that it holds.
        unsafe {
            device.cmd_bind_descriptor_sets(commands, point, layout, index, &[set.raw()], &[])
        };
        self.given |= Inputs::set(index);
        Ok(true)
    }

    /// Says whether it has set them.
    #[inline(always)]
    pub(super) fn constants_by_shortcut(&mut self, bytes: &[u8]) -> bool {
        let Shortcuts { commands, layout, constants, .. } = self.shortcuts;
        let Some(bytes) = bytes.get(..constants) else { return false };
        let stages = vk::ShaderStageFlags::ALL;
        // SAFETY: this is the layout's one range.
        unsafe { self.recorder.context.raw.cmd_push_constants(commands, layout, stages, 0, bytes) };
        self.given |= Inputs::CONSTANTS;
        true
    }

    /// Where a draw can go at once, if it lacks nothing but `own`, which it provides itself, and
    /// `also` has been given.
    #[inline(always)]
    pub(super) fn draw_shortcut(
        &self,
        own: Inputs,
        also: Inputs,
    ) -> Option<(&Context, vk::CommandBuffer)> {
        let missing = (self.needed | also | Inputs::SHORTCUTS).without(self.given);
        (missing == own).then(|| (&*self.recorder.context, self.shortcuts.commands))
    }
}

//! Beginning and ending a pass.
//!
//! Barriers cannot go inside dynamic rendering, and what a pass uses is known only at its end. So
//! a pass starts a new command buffer, and its barriers then go at the end of the one before.

use ash::vk;

use super::{Encoder, Pass, PassDesc, Pool, attachment::Framebuffer};
use crate::Result;

impl Encoder {
    /// Draws into attachments. If `draw` fails, the pass still ends properly, with what was drawn.
    ///
    /// # Errors
    /// Off the graphics queue, if the attachments are not valid together, and those of `draw`.
    pub fn render<T>(
        &mut self,
        desc: &PassDesc<'_>,
        draw: impl FnOnce(&mut Pass<'_>) -> Result<T>,
    ) -> Result<T> {
        let framebuffer = desc.check(&self.pool.context)?;
        self.pool.render(desc.name, &framebuffer, vk::RenderingFlags::empty(), |pool, commands| {
            let Framebuffer { targets, size, read_only_depth, .. } = framebuffer;
            draw(&mut Pass::begin(pool, commands, targets, size, read_only_depth))
        })
    }
}

impl Pool {
    pub(super) fn render<T>(
        &mut self,
        name: &str,
        framebuffer: &Framebuffer<'_>,
        flags: vk::RenderingFlags,
        contents: impl FnOnce(&mut Self, vk::CommandBuffer) -> Result<T>,
    ) -> Result<T> {
        self.require(vk::QueueFlags::GRAPHICS, "render")?;
        self.require_intact()?;
        let scope = self.reserve_scope(name)?;
        let commands = self.begin(None)?;

        // From here on, a panic or an early return leaves the encoder unusable.
        self.in_pass = true;
        self.epoch += 1;
        let before = self.current.take();
        let earlier_steps = self.log.as_mut().map(std::mem::take);
        for (slice, next) in &framebuffer.uses {
            self.declare(&(*slice).clone().into(), *next)?;
        }
        self.note(|| format!("begin pass {name:?}, {:?}", framebuffer.size));
        self.begin_scope(commands, Some(name), &scope);
        // SAFETY: the attachments were checked and declared.
        unsafe { self.context.raw.cmd_begin_rendering(commands, &framebuffer.info(flags)) };
        let result = contents(self, commands);
        // SAFETY: it was begun above.
        unsafe { self.context.raw.cmd_end_rendering(commands) };
        self.end_scope(commands, true, scope);
        self.note(|| "end pass".into());

        let steps = std::mem::replace(&mut self.log, earlier_steps);
        self.close(before)?;
        if let (Some(log), Some(steps)) = (&mut self.log, steps) {
            log.extend(steps);
        }
        self.recorded.push(commands);
        (self.current, self.in_pass) = (Some(commands), false);
        result
    }

    /// Ends the command buffer before a pass with the pass's barriers.
    fn close(&mut self, before: Option<vk::CommandBuffer>) -> Result<()> {
        self.tracker.flush(&mut self.batch);
        let before = match before {
            Some(before) => before,
            None if self.batch.is_empty() => return Ok(()),
            None => {
                let commands = self.begin(None)?;
                *self.recorded.push_mut(commands)
            }
        };
        self.write_batch(before);
        self.end(before)
    }
}

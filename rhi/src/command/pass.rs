//! Beginning and ending a pass.
//!
//! Barriers cannot go inside dynamic rendering, and what a pass uses is known only at its end. So
//! a pass starts a new command buffer, and its barriers then go at the end of the one before.

use ash::vk;

use super::{Encoder, Pass, PassDesc, framebuffer::Framebuffer};
use crate::{Result, recording::Label, recording::Recorder};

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
        let framebuffer = Framebuffer::new(&self.recorder.context, desc)?;
        render(
            &mut self.recorder,
            desc.name,
            &framebuffer,
            vk::RenderingFlags::empty(),
            |recorder, commands| {
                let mut pass = Pass::begin(recorder, commands, framebuffer.rendering);
                let result = draw(&mut pass);
                pass.end();
                result
            },
        )
    }
}

pub(super) fn render<T>(
    recorder: &mut Recorder,
    name: &str,
    framebuffer: &Framebuffer<'_>,
    flags: vk::RenderingFlags,
    contents: impl FnOnce(&mut Recorder, vk::CommandBuffer) -> Result<T>,
) -> Result<T> {
    recorder.require(vk::QueueFlags::GRAPHICS, "render")?;
    recorder.require_intact()?;
    recorder.require_no_query("render")?;
    let commands = recorder.begin(None)?;
    let scope = recorder.begin_scope(commands, name, Label::Shown)?;

    // From here on, a panic or an early return leaves the encoder unusable.
    recorder.in_pass = true;
    recorder.epoch += 1;
    let before = recorder.current.take();
    let earlier_steps = recorder.recorded.log.as_mut().map(std::mem::take);
    for attached in &framebuffer.uses {
        recorder.declare(&attached.slice.clone().into(), attached.access)?;
    }
    recorder.note(|| format!("begin pass {name:?}, {}", framebuffer.rendering.area));
    // SAFETY: the attachments were checked and declared.
    unsafe { recorder.context.raw.cmd_begin_rendering(commands, &framebuffer.info(flags)) };
    let result = contents(recorder, commands);
    // SAFETY: it was begun above.
    unsafe { recorder.context.raw.cmd_end_rendering(commands) };
    recorder.end_scope(commands, scope);
    recorder.note(|| "end pass".into());

    let steps = std::mem::replace(&mut recorder.recorded.log, earlier_steps);
    close(recorder, before)?;
    if let (Some(log), Some(steps)) = (&mut recorder.recorded.log, steps) {
        log.extend(steps);
    }
    recorder.recorded.command_buffers.push(commands);
    recorder.current = Some(commands);
    recorder.copy_query_results()?;
    recorder.in_pass = false;
    result
}

/// Ends the command buffer before a pass with the pass's barriers.
fn close(recorder: &mut Recorder, before: Option<vk::CommandBuffer>) -> Result<()> {
    recorder.declare_groups()?;
    recorder.flush_to_batch();
    let before = match before {
        Some(before) => before,
        None if recorder.batch.is_empty() => return Ok(()),
        None => {
            let commands = recorder.begin(None)?;
            *recorder.recorded.command_buffers.push_mut(commands)
        }
    };
    recorder.write_batch(before);
    recorder.end(before)
}

//! Beginning and ending a pass.
//!
//! Barriers cannot go inside dynamic rendering, and what a pass uses is known only at its end. So
//! its commands are deferred, and written behind its barriers when it ends. That costs a little for
//! each command, where a command buffer costs some microseconds once. A pass that turns out to be
//! long therefore moves to a command buffer of its own, and its barriers then go at the end of the
//! one before.

use ash::vk;

use super::{Encoder, Pass, PassDesc, framebuffer::Framebuffer};
use crate::{
    Result,
    journal::Step,
    recording::{Label, OpenScope, Recorder, Sink},
};

/// A pass with more commands than this gets a command buffer of its own.
pub(super) const MOST_DEFERRED: usize = 256;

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
        let recorder = &mut *self.recorder;
        let framebuffer = Framebuffer::new(&recorder.context, desc)?;
        let open = OpenPass::new(recorder, desc.name, &framebuffer, vk::RenderingFlags::empty())?;
        let mut pass = Pass::begin(recorder, Sink::DEFERRED, Some(&open), framebuffer.rendering);
        let result = draw(&mut pass);
        let sink = pass.end();
        open.end(recorder, sink, |_, _| ())?;
        result
    }
}

/// While there is one, a panic or an early return leaves the encoder unusable.
pub(super) struct OpenPass<'a> {
    name: &'a str,
    info: vk::RenderingInfo<'a>,
    scope: OpenScope,
    /// The command buffer that was open before the pass, if any was.
    before: Option<vk::CommandBuffer>,
    /// The log up to the pass, to which its barriers will be added.
    earlier_steps: Option<Vec<Step>>,
}

impl<'a> OpenPass<'a> {
    pub(super) fn new(
        recorder: &mut Recorder,
        name: &'a str,
        framebuffer: &'a Framebuffer<'_>,
        flags: vk::RenderingFlags,
    ) -> Result<Self> {
        recorder.require(vk::QueueFlags::GRAPHICS, "render")?;
        recorder.require_intact()?;
        recorder.require_no_query("render")?;
        recorder.split_if_long()?;
        let scope = recorder.add_scope(name, Label::Shown)?;
        let before = recorder.current.take();
        recorder.in_pass = true;
        recorder.epoch += 1;
        let earlier_steps = recorder.recorded.log.as_mut().map(std::mem::take);
        for attached in &framebuffer.uses {
            recorder.declare(&attached.slice.clone().into(), attached.access)?;
        }
        recorder.log(|| Step::BeginScope(name.into()));
        recorder.note(|| format!("begin pass {name:?}, {}", framebuffer.rendering.area));
        Ok(Self { name, info: framebuffer.info(flags), scope, before, earlier_steps })
    }

    /// Moves the pass, with what it has deferred, to a command buffer of its own.
    pub(super) fn move_out(&self, recorder: &mut Recorder) -> Result<vk::CommandBuffer> {
        let commands = recorder.begin(None)?;
        self.write_start(recorder, commands);
        Ok(commands)
    }

    /// Returns the command buffer that they went into, which is still open.
    fn write_barriers(&self, recorder: &mut Recorder) -> Result<vk::CommandBuffer> {
        let commands = match self.before {
            Some(before) => before,
            None => {
                let commands = recorder.begin(None)?;
                *recorder.recorded.command_buffers.push_mut(commands)
            }
        };
        recorder.write_batch(commands);
        Ok(commands)
    }

    fn write_start(&self, recorder: &mut Recorder, commands: vk::CommandBuffer) {
        recorder.begin_scope(commands, self.name, &self.scope);
        // SAFETY: the attachments were checked and declared.
        unsafe { recorder.context.raw.cmd_begin_rendering(commands, &self.info) };
        // Multiview leaves all state undefined where its pass begins.
        if self.info.view_mask != 0 {
            recorder.forget_bindings();
        }
        recorder.deferred.write(&recorder.context, commands);
    }

    /// `sink` is where its commands have gone, and `last` can add more.
    pub(super) fn end(
        mut self,
        recorder: &mut Recorder,
        sink: Sink,
        last: impl FnOnce(&mut Recorder, vk::CommandBuffer),
    ) -> Result<()> {
        recorder.note(|| "end pass".into());
        let steps = std::mem::replace(&mut recorder.recorded.log, self.earlier_steps.take());
        recorder.declare_groups()?;
        recorder.flush_to_batch();
        let commands = match sink.direct() {
            Some(own) => {
                if self.before.is_some() || !recorder.batch.is_empty() {
                    let before = self.write_barriers(recorder)?;
                    recorder.end(before)?;
                }
                *recorder.recorded.command_buffers.push_mut(own)
            }
            None => {
                let commands = self.write_barriers(recorder)?;
                self.write_start(recorder, commands);
                commands
            }
        };
        if let (Some(log), Some(steps)) = (&mut recorder.recorded.log, steps) {
            log.extend(steps);
        }
        if sink.direct().is_some() || self.info.view_mask != 0 {
            recorder.forget_bindings();
        }
        last(recorder, commands);
        // SAFETY: it was begun in this buffer.
        unsafe { recorder.context.raw.cmd_end_rendering(commands) };
        recorder.end_scope(commands, self.scope);
        recorder.current = Some(commands);
        recorder.copy_query_results()?;
        recorder.in_pass = false;
        Ok(())
    }
}

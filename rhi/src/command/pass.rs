//! Beginning and ending a pass.
//!
//! Barriers cannot go inside dynamic rendering, and what a pass uses is known only at its end. So
//! its commands are deferred, and written behind its barriers when it ends. That costs a little for
//! each command, where a command buffer costs some microseconds once. A pass that turns out to be
//! long therefore moves to a command buffer of its own, and its barriers then go at the end of the
//! one before.
//!
//! A short pass may also go on in the render pass of the last one: see `recording/rendering.rs`.

use ash::vk;

use super::{Encoder, Pass, PassDesc, framebuffer::Framebuffer};
use crate::{
    Result,
    journal::Step,
    recording::{Attachments, Label, LaterUses, OpenScope, Recorder, Sink},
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
        let mut framebuffer = Framebuffer::empty();
        framebuffer.fill(&recorder.context, desc)?;
        let mut open =
            OpenPass::new(recorder, desc.name, &framebuffer, vk::RenderingFlags::empty())?;
        let (result, sink) = {
            let mut pass = Pass::new(recorder, Sink::DEFERRED, Some(&open), framebuffer.rendering);
            pass.reset_state();
            (draw(&mut pass), pass.end())
        };
        open.end(recorder, sink, |_, _| ())?;
        result
    }
}

/// While there is one, a panic or an early return leaves the encoder unusable.
pub(super) struct OpenPass<'a> {
    name: &'a str,
    info: vk::RenderingInfo<'a>,
    attachments: &'a Attachments,
    scope: OpenScope,
    /// It may share a render pass with its neighbours, so its scope lies inside that.
    may_share: bool,
    /// The command buffer that was open before the pass, if any was.
    before: Option<vk::CommandBuffer>,
    /// That buffer is still in a render pass, which has the same attachments.
    may_continue: bool,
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
        let info = framebuffer.info(flags);
        let attachments = &framebuffer.attachments;
        let may_share = flags.is_empty() && info.view_mask == 0 && !recorder.is_measured(scope);
        let may_continue = may_share && recorder.can_continue(&info, attachments);
        if !may_continue {
            recorder.end_rendering();
        }
        let before = recorder.current.take().or(recorder.rendering.commands);
        recorder.in_pass = true;
        recorder.epoch += 1;
        let earlier_steps = recorder.recorded.log.as_mut().map(std::mem::take);
        for attached in &framebuffer.uses {
            recorder.declare_image(&attached.slice, &attached.access, LaterUses::MayOverlap)?;
        }
        recorder.log(|| Step::BeginScope(name.into()));
        recorder.note(|| format!("begin pass {name:?}, {}", framebuffer.rendering.area));
        Ok(Self { name, info, attachments, scope, may_share, before, may_continue, earlier_steps })
    }

    /// Moves the pass, with what it has deferred, to a command buffer of its own.
    pub(super) fn move_out(&self, recorder: &mut Recorder) -> Result<vk::CommandBuffer> {
        let commands = recorder.begin(None)?;
        self.write_start(recorder, commands);
        Ok(commands)
    }

    /// Returns the command buffer that they went into, which is still open.
    fn write_barriers(&self, recorder: &mut Recorder) -> Result<vk::CommandBuffer> {
        recorder.end_rendering();
        recorder.current = None;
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
        if !self.may_share {
            recorder.begin_scope(commands, self.name, &self.scope);
        }
        // SAFETY: the attachments were checked and declared.
        unsafe { recorder.context.raw.cmd_begin_rendering(commands, &self.info) };
        // Multiview leaves all state undefined where its pass begins.
        if self.info.view_mask != 0 {
            recorder.forget_bindings();
        }
        self.write_deferred(recorder, commands);
    }

    fn write_deferred(&self, recorder: &mut Recorder, commands: vk::CommandBuffer) {
        if self.may_share {
            recorder.begin_scope(commands, self.name, &self.scope);
        }
        recorder.deferred.write(&recorder.context, commands);
    }

    /// `sink` is where its commands have gone, and `last` can add more.
    pub(super) fn end(
        &mut self,
        recorder: &mut Recorder,
        sink: Sink,
        last: impl FnOnce(&mut Recorder, vk::CommandBuffer),
    ) -> Result<()> {
        recorder.note(|| "end pass".into());
        let steps = std::mem::replace(&mut recorder.recorded.log, self.earlier_steps.take());
        recorder.declare_groups()?;
        recorder.flush_to_batch();
        let commands = match (sink.direct(), self.before) {
            (Some(own), _) => {
                if self.before.is_some() || !recorder.batch.is_empty() {
                    let before = self.write_barriers(recorder)?;
                    recorder.end(before)?;
                }
                *recorder.recorded.command_buffers.push_mut(own)
            }
            (None, Some(before)) if self.may_continue && recorder.skip_implied_barriers() => {
                self.write_deferred(recorder, before);
                before
            }
            (None, _) => {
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
        if self.may_share {
            recorder.end_scope(commands, self.scope);
            recorder.leave_rendering(commands, &self.info, self.attachments);
        } else {
            recorder.rendering.commands = Some(commands);
            recorder.end_rendering();
            recorder.end_scope(commands, self.scope);
        }
        recorder.copy_query_results()?;
        recorder.in_pass = false;
        Ok(())
    }
}

//! Beginning and ending scopes: a user's, a pass, or a whole recording that is timed.

use ash::vk;

use super::{Label, Landmark, OpenScope, Recorder};
use crate::{Result, journal::Step};

impl Recorder {
    fn has_timestamps(&self) -> bool {
        self.context.queues[self.recorded.queue].timestamp_bits > 0
    }

    /// Makes room for a scope, which must be begun and ended before the recording is.
    pub(crate) fn add_scope(&mut self, name: &str, label: Label) -> Result<OpenScope> {
        // Some drivers reject labels on queues that can only transfer.
        let is_labelled = self.context.labels && self.can_do_more_than_transfer();
        let label = if is_labelled { label } else { Label::Omitted };
        let context = &self.context;
        let journal = &context.journal;
        let times = (journal.is_timing() || journal.has_listeners()) && self.has_timestamps();
        let timestamps = &mut self.recorded.timestamps;
        let depth = self.scopes.len() as u32;
        let timed = times.then(|| timestamps.add(context, Some(name), depth)).transpose()?;
        Ok(OpenScope { label, timed })
    }

    /// Whether the GPU notes when it passes the ends of this scope, which must then lie outside a
    /// render pass.
    #[inline]
    pub(crate) fn is_measured(&self, scope: OpenScope) -> bool {
        scope.timed.is_some() || self.marker_buffer.is_some()
    }

    pub(crate) fn begin_scope(
        &mut self,
        commands: vk::CommandBuffer,
        name: &str,
        scope: &OpenScope,
    ) {
        self.outline(commands, Landmark::Begin, name);
        // SAFETY: callers pass one of our open buffers, and what `add_scope` gave.
        unsafe { self.recorded.timestamps.begin(&self.context, commands, name, scope) };
    }

    pub(crate) fn end_scope(&mut self, commands: vk::CommandBuffer, scope: OpenScope) {
        // SAFETY: callers pass one of our open buffers, and a scope that has begun.
        unsafe { self.recorded.timestamps.end(&self.context, commands, scope) };
        if self.marker_buffer.is_some() {
            self.outline(commands, Landmark::End, "");
        }
        self.log(|| Step::EndScope);
    }

    /// Begins one of the user's scopes. The recorder knows which are open, because a scope's
    /// closure can panic, or swap its encoder for another.
    pub(crate) fn enter_scope(&mut self, name: &str) -> Result<()> {
        let commands = self.commands()?;
        // A label must end in the secondary command buffer that began it, which a pass would end.
        let label = if self.recorded.secondary { Label::Omitted } else { Label::Shown };
        let scope = self.add_scope(name, label)?;
        self.log(|| Step::BeginScope(name.into()));
        self.begin_scope(commands, name, &scope);
        self.scopes.push(scope);
        Ok(())
    }

    /// Ends the innermost of the user's scopes, if there is one.
    #[inline]
    pub(crate) fn leave_scope(&mut self) -> Result<bool> {
        let Some(scope) = self.scopes.pop() else { return Ok(false) };
        let commands = self.commands()?;
        self.end_scope(commands, scope);
        Ok(true)
    }

    /// Times a primary recording from here to its end, if the queue can.
    #[cold]
    pub(crate) fn time_whole(&mut self) -> Result<()> {
        if self.has_timestamps() {
            let commands = self.commands()?;
            let timed = Some(self.recorded.timestamps.add(&self.context, None, 0)?);
            let scope = self.whole.insert(OpenScope { label: Label::Omitted, timed });
            // SAFETY: the buffer is open, and the queue has timestamps.
            unsafe { self.recorded.timestamps.begin(&self.context, commands, "", scope) };
        }
        Ok(())
    }

    /// To be called last, when all other scopes have ended.
    #[cold]
    pub(super) fn finish_timing(&mut self) -> Result<()> {
        let commands = self.commands()?;
        if let Some(scope) = self.whole.take() {
            // SAFETY: the buffer is open, and the scope has begun.
            unsafe { self.recorded.timestamps.end(&self.context, commands, scope) };
        }
        if self.can_do_more_than_transfer() {
            // SAFETY: it is open, and the passes and scopes have ended.
            unsafe { self.recorded.timestamps.copy(&self.context, commands) };
        }
        Ok(())
    }
}

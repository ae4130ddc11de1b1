//! Commands that wait for their place in a command buffer.
//!
//! The barriers of a pass go before it, and are known only at its end. Until then its commands are
//! kept here, as closures. See `command/pass.rs` for what happens when there are many.

use std::ptr::NonNull;

use ash::vk;
use bumpalo::Bump;
use smallvec::SmallVec;

use super::Recorder;
use crate::context::Context;

/// Where commands go: into an open command buffer or, if that is null, among the deferred ones.
#[derive(Clone, Copy)]
pub(crate) struct Sink(vk::CommandBuffer);

impl Sink {
    pub(crate) const DEFERRED: Self = Self(vk::CommandBuffer::null());

    #[inline(always)]
    pub(crate) fn direct(self) -> Option<vk::CommandBuffer> {
        (self.0 != vk::CommandBuffer::null()).then_some(self.0)
    }
}

impl From<vk::CommandBuffer> for Sink {
    #[inline(always)]
    fn from(commands: vk::CommandBuffer) -> Self {
        Self(commands)
    }
}

/// One call of the driver.
type Command = dyn Fn(&Context, vk::CommandBuffer) + Send;

#[derive(Default)]
pub(crate) struct Deferred {
    /// In order. Each lies in the arena, and is owned by this list.
    commands: Vec<NonNull<Command>>,
    arena: Bump,
}

// SAFETY: the pointers own their commands, which are `Send`.
unsafe impl Send for Deferred {}

impl Deferred {
    pub(crate) fn len(&self) -> usize {
        self.commands.len()
    }

    /// Cold, since few commands are deferred and the others should pay nothing for it.
    #[cold]
    #[inline(never)]
    pub(crate) fn push(&mut self, command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static) {
        self.commands.push(NonNull::from(self.arena.alloc(command) as &mut Command));
    }

    #[cold]
    #[inline(never)]
    fn push_with<T: Copy + Send + 'static>(
        &mut self,
        data: &[T],
        command: impl Fn(&Context, vk::CommandBuffer, &[T]) + Send + 'static,
    ) {
        if data.is_empty() {
            return self.push(move |context, commands| command(context, commands, &[]));
        }
        let data = SmallVec::<[T; 128]>::from_slice(data);
        self.push(move |context, commands| command(context, commands, &data));
    }

    /// Records all the commands, and forgets them.
    pub(crate) fn write(&mut self, context: &Context, commands: vk::CommandBuffer) {
        for command in &self.commands {
            // SAFETY: the arena has not been reset since it was pushed.
            let command = unsafe { command.as_ref() };
            command(context, commands);
        }
        self.clear();
    }

    pub(super) fn clear(&mut self) {
        for command in self.commands.drain(..) {
            // SAFETY: as above, and it has left the list.
            unsafe { command.drop_in_place() };
        }
        self.arena.reset();
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Recorder {
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        sink: Sink,
        command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static,
    ) {
        match sink.direct() {
            Some(commands) => command(&self.context, commands),
            None => self.deferred.push(command),
        }
    }

    /// The same for a command with borrowed data, which is copied only if it is deferred.
    #[inline(always)]
    pub(crate) fn record_with<T: Copy + Send + 'static>(
        &mut self,
        sink: Sink,
        data: &[T],
        command: impl Fn(&Context, vk::CommandBuffer, &[T]) + Send + 'static,
    ) {
        match sink.direct() {
            Some(commands) => command(&self.context, commands, data),
            None => self.deferred.push_with(data, command),
        }
    }
}

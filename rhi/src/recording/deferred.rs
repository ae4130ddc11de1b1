//! Commands that wait for their place in a command buffer.
//!
//! The barriers of a pass go before it, and are known only at its end. Until then its commands are
//! kept here, as closures. See `command/pass.rs` for what happens when there are many.
//!
//! A command buffer keeps its state from one pass to the next. So a command that only sets state
//! names that state, and is left out if the buffer has it by the time that the pass is written.

use std::ptr::NonNull;

use ash::vk;
use bumpalo::Bump;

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

/// What a command sets.
#[derive(Clone, Copy)]
pub(crate) enum Setting {
    /// Nothing that is remembered.
    Other,
    /// `None` unless it is that of a whole area.
    Viewport(Option<vk::Rect2D>),
    Scissor(vk::Rect2D),
    Pipeline(vk::Pipeline),
    /// At this index, for the bound pipeline. `None` if it is pushed or has offsets.
    Set(u32, Option<vk::DescriptorSet>),
}

/// The state for draws that a command buffer is known to have.
#[derive(Default)]
struct Known {
    viewport: Option<vk::Rect2D>,
    scissor: Option<vk::Rect2D>,
    pipeline: Option<vk::Pipeline>,
    sets: [Option<vk::DescriptorSet>; 4],
}

impl Known {
    /// Says whether the command is needed.
    fn set(&mut self, setting: Setting) -> bool {
        fn changes<T: Copy + PartialEq>(old: &mut Option<T>, new: Option<T>) -> bool {
            std::mem::replace(old, new) != new || new.is_none()
        }
        match setting {
            Setting::Other => true,
            Setting::Viewport(area) => changes(&mut self.viewport, area),
            Setting::Scissor(area) => changes(&mut self.scissor, Some(area)),
            Setting::Pipeline(pipeline) if self.pipeline == Some(pipeline) => false,
            Setting::Pipeline(pipeline) => {
                // Its sets may be of another layout, which disturbs those that are bound.
                self.sets = <_>::default();
                self.pipeline = Some(pipeline);
                true
            }
            Setting::Set(index, set) => {
                self.sets.get_mut(index as usize).is_none_or(|old| changes(old, set))
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Deferred {
    /// In order. Each lies in the arena, and is owned by this list.
    commands: Vec<(Setting, NonNull<Command>)>,
    known: Known,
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
    pub(crate) fn push(
        &mut self,
        setting: Setting,
        command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static,
    ) {
        self.commands.push((setting, NonNull::from(self.arena.alloc(command) as &mut Command)));
    }

    #[cold]
    #[inline(never)]
    fn push_with<T: Copy + Send + 'static>(
        &mut self,
        setting: Setting,
        data: &[T],
        command: impl Fn(&Context, vk::CommandBuffer, &[T]) + Send + 'static,
    ) {
        /// A copy in the arena.
        struct Data<T>(NonNull<[T]>);
        // SAFETY: nothing else points to it, and its items are `Send`.
        unsafe impl<T: Send> Send for Data<T> {}

        let data = Data(NonNull::from(self.arena.alloc_slice_copy(data)));
        self.push(setting, move |context, commands| {
            let data: &Data<T> = &data;
            // SAFETY: the arena is reset only once this command has been dropped.
            command(context, commands, unsafe { data.0.as_ref() });
        });
    }

    /// To be called for a new command buffer, and after commands that did not come through here.
    #[inline]
    pub(crate) fn forget_state(&mut self) {
        self.known = Known::default();
    }

    /// Records all the commands, and forgets them.
    pub(crate) fn write(&mut self, context: &Context, commands: vk::CommandBuffer) {
        for (_, command) in self.commands.iter().filter(|(setting, _)| self.known.set(*setting)) {
            // SAFETY: the arena has not been reset since it was pushed.
            let command = unsafe { command.as_ref() };
            command(context, commands);
        }
        self.clear();
    }

    pub(super) fn clear(&mut self) {
        for (_, command) in self.commands.drain(..) {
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
        setting: Setting,
        command: impl Fn(&Context, vk::CommandBuffer) + Send + 'static,
    ) {
        match sink.direct() {
            Some(commands) => command(&self.context, commands),
            None => self.deferred.push(setting, command),
        }
    }

    /// The same for a command with borrowed data, which is copied only if it is deferred.
    #[inline(always)]
    pub(crate) fn record_with<T: Copy + Send + 'static>(
        &mut self,
        sink: Sink,
        setting: Setting,
        data: &[T],
        command: impl Fn(&Context, vk::CommandBuffer, &[T]) + Send + 'static,
    ) {
        match sink.direct() {
            Some(commands) => command(&self.context, commands, data),
            None => self.deferred.push_with(setting, data, command),
        }
    }
}

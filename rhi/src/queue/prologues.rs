//! The command buffers for the barriers that go ahead of a recording.
//!
//! One frame mostly needs the barriers that the last one did, and to begin and end a command buffer
//! can take as long as to submit it. So an idle one that holds the right barriers is submitted again.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering},
};

use ash::vk;

use crate::{
    Result,
    context::{Context, Owned},
    error::During,
    journal::Step,
    recording::{BarrierWriter, allocate_command_buffer},
    track::{Barrier, Batch, Prologue},
    tracked::Tracked,
};

/// How many idle buffers are searched. Only with so many is one of them overwritten.
const REMEMBERED: usize = 16;
/// The most barriers that are remembered of one buffer.
const MOST_BARRIERS: usize = 256;

/// For each barrier: the call that it is in, the id of its resource, and the barrier without that.
type Contents = Vec<(usize, u64, Barrier)>;

pub(super) struct Prologues {
    queue: usize,
    pool: Owned<vk::CommandPool>,
    /// Each with the submission that last used it, oldest first.
    pending: VecDeque<(u64, Buffer)>,
    /// Those whose submission has finished, in the same order.
    idle: VecDeque<Buffer>,
    wanted: Contents,
    writer: BarrierWriter,
}

struct Buffer {
    raw: vk::CommandBuffer,
    /// Empty if they are not known. No id comes back, so nothing matches once a resource has gone.
    contents: Contents,
}

impl Prologues {
    pub(super) fn new(context: &Arc<Context>, queue: usize) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(context.families[queue]);
        // SAFETY: the device has this family.
        let pool = unsafe { context.raw.create_command_pool(&info, None) };
        Ok(Self {
            queue,
            pool: context.own(pool.during("create a command pool")?),
            pending: VecDeque::new(),
            idle: VecDeque::new(),
            wanted: Contents::new(),
            writer: BarrierWriter::default(),
        })
    }

    /// A command buffer with these barriers, for the queue's next submission.
    pub(super) fn get<'a>(
        &mut self,
        prologues: &mut [Prologue],
        resource: impl Fn(usize) -> &'a Tracked,
        log: Option<&mut Vec<Step>>,
    ) -> Result<vk::CommandBuffer> {
        let timeline = &self.pool.context.timelines[self.queue];
        let value = timeline.submitted.load(Ordering::Relaxed) + 1;
        let completed = timeline.completed.load(Ordering::Acquire);
        while let Some((_, buffer)) = self.pending.pop_front_if(|(value, _)| *value <= completed) {
            self.idle.push_back(buffer);
        }

        self.wanted.clear();
        if log.is_none() {
            describe(prologues, &resource, &mut self.wanted);
        }
        let fits = |buffer: &Buffer| !self.wanted.is_empty() && buffer.contents == self.wanted;
        let found = self.idle.iter().enumerate().rev().take(REMEMBERED).find(|(_, it)| fits(it));
        if let Some(buffer) =
            found.map(|(index, _)| index).and_then(|index| self.idle.remove(index))
        {
            return Ok(self.pending.push_back_mut((value, buffer)).1.raw);
        }

        let unwanted = self.idle.len().checked_sub(REMEMBERED);
        let mut buffer = match unwanted.and_then(|index| self.idle.remove(index)) {
            Some(buffer) => buffer,
            None => {
                let raw = allocate_command_buffer(&self.pool, vk::CommandBufferLevel::PRIMARY)?;
                Buffer { raw, contents: Contents::new() }
            }
        };
        buffer.contents.clear();
        let written = self.write(buffer.raw, prologues, resource, log);
        if written.is_ok() {
            std::mem::swap(&mut buffer.contents, &mut self.wanted);
        }
        let raw = self.pending.push_back_mut((value, buffer)).1.raw;
        written.map(|()| raw)
    }

    fn write<'a>(
        &mut self,
        commands: vk::CommandBuffer,
        prologues: &mut [Prologue],
        resource: impl Fn(usize) -> &'a Tracked,
        mut log: Option<&mut Vec<Step>>,
    ) -> Result<()> {
        let context = &self.pool.context;
        // SAFETY: the buffer is not pending, and `&mut self` guards its pool.
        unsafe { context.raw.begin_command_buffer(commands, &<_>::default()) }
            .during("begin a command buffer")?;
        for batch in prologues.iter_mut().flat_map(|it| [&mut it.early, &mut it.main]) {
            // SAFETY: it is recording, and each submission of it keeps the resources alive.
            unsafe { self.writer.write(context, commands, batch, &resource, log.as_deref_mut()) };
        }
        // SAFETY: it was begun above.
        unsafe { context.raw.end_command_buffer(commands) }.during("record barriers")
    }
}

/// Leaves `out` empty if there are too many.
fn describe<'a>(
    prologues: &[Prologue],
    resource: impl Fn(usize) -> &'a Tracked,
    out: &mut Contents,
) {
    let batches = prologues.iter().flat_map(|it| [&it.early, &it.main]);
    if batches.clone().map(Batch::len).sum::<usize>() <= MOST_BARRIERS {
        for (call, batch) in batches.enumerate() {
            out.extend(batch.iter().map(|barrier| {
                (call, resource(barrier.resource).id, Barrier { resource: 0, ..barrier.clone() })
            }));
        }
    }
}

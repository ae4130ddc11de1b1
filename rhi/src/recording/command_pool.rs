//! A `VkCommandPool` whose buffers are all reset together.

use std::sync::Arc;

use ash::vk;

use crate::{
    Result,
    context::{Context, Owned},
    error::During,
};

pub(super) struct CommandPool {
    /// For each level, all its command buffers and how many of them are taken.
    buffers: [(Vec<vk::CommandBuffer>, usize); 2],
    raw: Owned<vk::CommandPool>,
}

impl CommandPool {
    pub(super) fn new(context: &Arc<Context>, queue: usize) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(context.families[queue]);
        // SAFETY: the device has this family.
        let raw = unsafe { context.raw.create_command_pool(&info, None) };
        Ok(Self { raw: context.own(raw.during("create a command pool")?), buffers: <_>::default() })
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        &self.raw.context
    }

    /// Begins another command buffer. Only a secondary one can have `rendering`.
    pub(super) fn begin(
        &mut self,
        secondary: bool,
        mut flags: vk::CommandBufferUsageFlags,
        rendering: Option<&mut vk::CommandBufferInheritanceRenderingInfo<'_>>,
    ) -> Result<vk::CommandBuffer> {
        let (buffers, taken) = &mut self.buffers[usize::from(secondary)];
        if *taken == buffers.len() {
            let level = vk::CommandBufferLevel::from_raw(secondary.into());
            buffers.push(allocate_command_buffer(&self.raw, level)?);
        }
        let commands = buffers[*taken];
        *taken += 1;
        let mut inheritance = vk::CommandBufferInheritanceInfo::default();
        if let Some(rendering) = rendering {
            flags |= vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
            inheritance = inheritance.push_next(rendering);
        }
        let info =
            vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance);
        // SAFETY: it is new or was reset, and the pool is borrowed uniquely. A primary buffer
        // ignores the inheritance.
        unsafe { self.raw.context.raw.begin_command_buffer(commands, &info) }
            .during("begin a command buffer")?;
        Ok(commands)
    }

    /// # Safety
    /// None of its command buffers is pending.
    pub(super) unsafe fn reset(&mut self) -> Result<()> {
        if self.buffers.iter().any(|(_, taken)| *taken > 0) {
            // SAFETY: the caller's promise.
            unsafe { self.raw.context.raw.reset_command_pool(self.raw.raw, <_>::default()) }
                .during("reset a command pool")?;
        }
        self.buffers.iter_mut().for_each(|(_, taken)| *taken = 0);
        Ok(())
    }
}

/// The caller must have the pool to itself.
pub(crate) fn allocate_command_buffer(
    pool: &Owned<vk::CommandPool>,
    level: vk::CommandBufferLevel,
) -> Result<vk::CommandBuffer> {
    let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.raw).level(level);
    // SAFETY: each pool has one user at a time, through a lease or a queue's lock.
    let buffers =
        unsafe { pool.context.raw.allocate_command_buffers(&info.command_buffer_count(1)) };
    Ok(buffers.during("allocate a command buffer")?[0])
}

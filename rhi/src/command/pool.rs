//! A command pool with all that one recording accumulates. Its memory is reused.

use std::{fmt, sync::Arc};

use ash::vk;

use super::{
    BarrierWriter, Lease, keep_alive::KeepAlive, resource_ref::ResourceRef, scratch::Scratch,
    timing::Scopes,
};
use crate::{
    Device, Queue, Result,
    context::{Context, new_id},
    error::{During, require},
    inspect::Step,
    owned::Owned,
    pipeline::RawSet,
    track::{Batch, Tracker},
};

pub(crate) struct Pool {
    pub(super) id: u64,
    pub context: Arc<Context>,
    pub queue: usize,
    pub role: Queue,
    pub abilities: vk::QueueFlags,
    pub secondary: bool,
    /// It begins or ends an export, and so is not refused because of one.
    pub for_export: bool,
    /// The id of the swapchain image that it takes to the screen, or 0.
    pub presents: u64,
    pub tracker: Tracker<ResourceRef>,
    /// The command buffers, in the order in which they run.
    pub recorded: Vec<vk::CommandBuffer>,
    /// The last of those, while it is open and outside a pass.
    pub(super) current: Option<vk::CommandBuffer>,
    /// A pass is open. If that is so outside `render`, it never ended and all is lost.
    pub(super) in_pass: bool,
    /// The id of the compute pipeline that `current` has bound, or 0.
    pub(super) compute_pipeline: u64,
    /// Rises with each pass and dispatch, and is never reset.
    pub(super) epoch: u64,
    pub(super) batch: Batch,
    pub(super) scratch: Scratch,
    pub(super) scopes: Scopes,
    pub log: Option<Vec<Step>>,
    pub(super) keep_alive: KeepAlive,
    pub(super) extras: Vec<Box<dyn Send>>,
    /// The sets that stand in for push descriptors.
    pub(super) pushed: Vec<RawSet>,
    /// The secondary recordings that it executes.
    pub(super) children: Vec<Lease>,
    /// For each level, all its command buffers and how many of them are taken.
    buffers: [(Vec<vk::CommandBuffer>, usize); 2],
    pub(super) writer: BarrierWriter,
    /// It comes last, so that the device outlives all that the user had kept.
    raw: Owned<vk::CommandPool>,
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

/// # Safety
/// `commands` can be begun, and the caller has its pool to itself. With `rendering` it is secondary.
pub(crate) unsafe fn begin_command_buffer(
    context: &Context,
    commands: vk::CommandBuffer,
    rendering: Option<&mut vk::CommandBufferInheritanceRenderingInfo<'_>>,
) -> Result<()> {
    let mut flags = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
    let mut inheritance = vk::CommandBufferInheritanceInfo::default();
    if let Some(rendering) = rendering {
        flags |= vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
        inheritance = inheritance.push_next(rendering);
    }
    let info = vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance);
    // SAFETY: the caller's promise. A primary buffer ignores the inheritance.
    unsafe { context.raw.begin_command_buffer(commands, &info) }.during("begin a command buffer")
}

impl Pool {
    pub(super) fn new(device: &Device, queue: usize) -> Result<Self> {
        let context = device.context();
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(context.families[queue]);
        // SAFETY: the device has this family.
        let raw = unsafe { context.raw.create_command_pool(&info, None) };
        Ok(Self {
            raw: context.own(raw.during("create a command pool")?),
            id: new_id(),
            context: context.clone(),
            queue,
            role: context.role(queue),
            abilities: context.queues[queue].abilities,
            secondary: false,
            for_export: false,
            presents: 0,
            tracker: Tracker::default(),
            recorded: Vec::new(),
            current: None,
            in_pass: false,
            compute_pipeline: 0,
            epoch: 0,
            batch: Batch::default(),
            scratch: Scratch::new(&device.0.staging),
            scopes: Scopes::default(),
            log: None,
            keep_alive: KeepAlive::default(),
            extras: Vec::new(),
            pushed: Vec::new(),
            children: Vec::new(),
            buffers: <_>::default(),
            writer: BarrierWriter::default(),
        })
    }

    pub(super) fn open(&mut self, role: Queue, secondary: bool) {
        (self.role, self.secondary) = (role, secondary);
        (self.for_export, self.presents, self.in_pass, self.current) = (false, 0, false, None);
        self.log = self.context.journal.is_logging().then(Vec::new);
    }

    /// Lets go of everything. `None` if the pool is of no more use.
    ///
    /// # Safety
    /// None of its command buffers is pending.
    pub(super) unsafe fn reset(mut self: Box<Self>) -> Option<Box<Self>> {
        if self.buffers.iter().any(|(_, taken)| *taken > 0) {
            // SAFETY: the caller's promise.
            unsafe { self.context.raw.reset_command_pool(self.raw.raw, <_>::default()) }.ok()?;
        }
        self.buffers.iter_mut().for_each(|(_, taken)| *taken = 0);
        self.recorded.clear();
        self.children.clear();
        self.pushed.clear();
        self.tracker.clear();
        self.keep_alive.clear();
        self.batch.clear();
        self.extras.clear();
        self.scratch.clear();
        self.scopes.clear();
        Some(self)
    }

    /// Begins another command buffer, which the caller puts into `recorded`.
    pub(super) fn begin(
        &mut self,
        rendering: Option<&mut vk::CommandBufferInheritanceRenderingInfo<'_>>,
    ) -> Result<vk::CommandBuffer> {
        let (buffers, taken) = &mut self.buffers[usize::from(self.secondary)];
        if *taken == buffers.len() {
            let level = vk::CommandBufferLevel::from_raw(self.secondary.into());
            buffers.push(allocate_command_buffer(&self.raw, level)?);
        }
        let commands = buffers[*taken];
        *taken += 1;
        self.compute_pipeline = 0;
        // SAFETY: it is new or was reset, and the pool is leased to us.
        unsafe { begin_command_buffer(&self.context, commands, rendering) }?;
        Ok(commands)
    }

    pub(super) fn end(&mut self, commands: vk::CommandBuffer) -> Result<()> {
        // SAFETY: callers pass what `begin` gave, once, with no pass open in it.
        unsafe { self.context.raw.end_command_buffer(commands) }.during("record commands")
    }

    pub(super) fn require_intact(&self) -> Result<()> {
        require!(
            !self.in_pass,
            self,
            ("one of its passes panicked or could not be completed"),
            "drop it, and record the work again",
        );
        Ok(())
    }

    /// The open command buffer.
    #[inline]
    pub(super) fn commands(&mut self) -> Result<vk::CommandBuffer> {
        if let Some(commands) = self.current {
            return Ok(commands);
        }
        self.require_intact()?;
        let commands = self.begin(None)?;
        self.recorded.push(commands);
        Ok(*self.current.insert(commands))
    }

    #[inline]
    pub(super) fn require(&self, any_of: vk::QueueFlags, what: &str) -> Result<()> {
        require!(
            self.abilities.intersects(any_of),
            self,
            ("its queue cannot {what}, which takes {any_of:?}"),
            "record this for the graphics queue",
        );
        Ok(())
    }

    /// Describes a command for the log, if that is on.
    #[inline]
    pub(super) fn note(&mut self, describe: impl FnOnce() -> String) {
        #[cold]
        #[inline(never)]
        fn add(log: &mut Vec<Step>, describe: impl FnOnce() -> String) {
            log.push(Step::Command(describe()));
        }
        if let Some(log) = &mut self.log {
            add(log, describe);
        }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} encoder", self.role)
    }
}

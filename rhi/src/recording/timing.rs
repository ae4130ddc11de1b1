//! Named scopes: labels for debuggers, and timestamps.
//!
//! Lavapipe's `vkGetQueryPoolResults` waits until the whole device is idle, which would make each
//! submission retire later than the one before. So the GPU copies the timestamps into a buffer.
//! Only a queue that can do nothing but transfers has no command for that.

use std::sync::Arc;

use ash::vk::{self, QueryResultFlags as Flags};
use kelson_exit::guarded;
use smallvec::SmallVec;

use crate::{
    Memory, Queue, Result,
    context::{Context, Owned},
    error::During,
    memory::RawBuffer,
};

/// Scopes in each query pool. A scope takes two queries.
const PER_POOL: usize = 32;
const POOL_BYTES: u64 = size_of::<[[u64; 2]; PER_POOL]>() as u64;

#[derive(Default)]
pub(super) struct Timestamps {
    /// Each with the buffer that its results are copied to.
    pools: Vec<(Owned<vk::QueryPool>, RawBuffer)>,
    /// Both queries of each are written before the recording is finished.
    scopes: Vec<TimedScope>,
    copied: bool,
}

struct TimedScope {
    name: Option<String>,
    depth: u32,
    is_kept: bool,
}

/// A scope that has run.
pub(crate) struct Measured<'a> {
    /// `None` stands for a whole recording.
    pub name: Option<&'a str>,
    pub role: Queue,
    pub depth: u32,
    /// It is for the journal, and not only for listeners.
    pub is_kept: bool,
    pub begun: u64,
    pub ended: u64,
}

/// Whether a scope has a label for debuggers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Label {
    Shown,
    Omitted,
}

/// A scope that has not ended.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct OpenScope {
    pub(super) label: Label,
    /// Its index, if it is timed.
    pub(super) timed: Option<usize>,
}

impl Timestamps {
    pub(super) fn clear(&mut self) {
        self.scopes.clear();
        self.copied = false;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.scopes.is_empty()
    }

    fn queries(&self, scope: usize) -> (vk::QueryPool, u32) {
        (self.pools[scope / PER_POOL].0.raw, 2 * (scope % PER_POOL) as u32)
    }

    /// # Safety
    /// No pending work writes them.
    pub(super) unsafe fn reset(&self, context: &Context) {
        for (scopes, (pool, _)) in self.scopes.chunks(PER_POOL).zip(&self.pools) {
            // SAFETY: the caller's promise.
            unsafe { context.raw.reset_query_pool(pool.raw, 0, 2 * scopes.len() as u32) };
        }
    }

    /// Makes room for one more scope, and returns its index.
    pub(super) fn add(
        &mut self,
        context: &Arc<Context>,
        name: Option<&str>,
        depth: u32,
    ) -> Result<usize> {
        let index = self.scopes.len();
        if index == self.pools.len() * PER_POOL {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: the description is valid on every device.
            let pool = unsafe {
                context.raw.create_query_pool(&info.query_count(2 * PER_POOL as u32), None)
            };
            let pool = context.own(pool.during("create a query pool")?);
            let desc = (POOL_BYTES, vk::BufferUsageFlags::TRANSFER_DST);
            let place = Memory::Readback.into();
            self.pools.push((pool, RawBuffer::new(context, "timestamps", desc, place, false)?));
        }
        let (pool, first) = self.queries(index);
        // SAFETY: the work that last used them has retired. Transfer queues cannot reset queries.
        unsafe { context.raw.reset_query_pool(pool, first, 2) };
        let is_kept = name.is_some() && context.journal.is_timing();
        self.scopes.push(TimedScope { name: name.map(Into::into), depth, is_kept });
        Ok(index)
    }

    /// # Safety
    /// `commands` is open, on a queue that has timestamps if the scope is timed.
    pub(super) unsafe fn begin(
        &self,
        context: &Context,
        commands: vk::CommandBuffer,
        name: &str,
        scope: &OpenScope,
    ) {
        if let (Some(debug), Label::Shown) = (&context.debug, scope.label) {
            let name: SmallVec<[u8; 64]> = name.bytes().chain([0]).collect();
            let label =
                vk::DebugUtilsLabelEXT { p_label_name: name.as_ptr().cast(), ..Default::default() };
            // SAFETY: the buffer is open, and the name is terminated.
            guarded(|| unsafe { debug.cmd_begin_debug_utils_label(commands, &label) });
        }
        self.write(context, commands, scope.timed, 0);
    }

    /// # Safety
    /// `commands` is open, and is of the recording that began the scope.
    pub(super) unsafe fn end(
        &self,
        context: &Context,
        commands: vk::CommandBuffer,
        scope: OpenScope,
    ) {
        self.write(context, commands, scope.timed, 1);
        if let (Some(debug), Label::Shown) = (&context.debug, scope.label) {
            // SAFETY: the caller's promise.
            guarded(|| unsafe { debug.cmd_end_debug_utils_label(commands) });
        }
    }

    fn write(
        &self,
        context: &Context,
        commands: vk::CommandBuffer,
        scope: Option<usize>,
        which: u32,
    ) {
        if let Some((pool, first)) = scope.map(|index| self.queries(index)) {
            let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
            // SAFETY: the buffer is open, and the query was reset and is written once.
            unsafe { context.raw.cmd_write_timestamp2(commands, stage, pool, first + which) };
        }
    }

    /// Copies the results for the host.
    ///
    /// # Safety
    /// `commands` is open outside a pass, on a graphics or compute queue, and every scope has ended.
    pub(super) unsafe fn copy(&mut self, context: &Context, commands: vk::CommandBuffer) {
        for (scopes, (pool, results)) in self.scopes.chunks(PER_POOL).zip(&self.pools) {
            let count = 2 * scopes.len() as u32;
            let flags = Flags::TYPE_64 | Flags::WAIT;
            // SAFETY: the caller's promise, and the buffer has room for the whole pool.
            unsafe {
                context.raw.cmd_copy_query_pool_results(
                    commands,
                    pool.raw,
                    0,
                    count,
                    results.raw,
                    0,
                    8,
                    flags,
                )
            };
        }
        let barrier = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_TRANSFER)
            .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::HOST_READ)];
        let info = vk::DependencyInfo::default().memory_barriers(&barrier);
        // SAFETY: the caller's promise.
        unsafe { context.raw.cmd_pipeline_barrier2(commands, &info) };
        self.copied = true;
    }

    /// To be called once the work has finished.
    pub(super) fn measure<'a>(
        &'a self,
        context: &Context,
        role: Queue,
        out: &mut Vec<Measured<'a>>,
    ) {
        for (pool, scopes) in self.scopes.chunks(PER_POOL).enumerate() {
            let Ok(ticks) = self.read(context, pool, scopes.len()) else { continue };
            out.extend(scopes.iter().zip(ticks).map(|(scope, [begun, ended])| Measured {
                name: scope.name.as_deref(),
                role,
                depth: scope.depth,
                is_kept: scope.is_kept,
                begun,
                ended,
            }));
        }
    }

    fn read(&self, context: &Context, pool: usize, scopes: usize) -> Result<[[u64; 2]; PER_POOL]> {
        let (pool, results) = &self.pools[pool];
        let mut ticks = [[0; 2]; PER_POOL];
        let used = ticks[..scopes].as_flattened_mut();
        if self.copied {
            let span = 0..size_of_val(used) as u64;
            results.invalidate(span.clone())?;
            // SAFETY: the buffer is mapped, and the work that wrote it has finished.
            bytemuck::cast_slice_mut(used).copy_from_slice(unsafe { &*results.bytes(&span) });
        } else {
            // SAFETY: the queries are ours, and the call does not wait for them.
            unsafe { context.raw.get_query_pool_results(pool.raw, 0, used, Flags::TYPE_64) }
                .during("read timestamps")?;
        }
        Ok(ticks)
    }
}

//! The queries of a recording.
//!
//! A query in Vulkan has a state of its own: it must be reset before it begins, and a wait for one
//! that never ran does not end. None of that is left to the user. A recording takes slots from its
//! own pools and resets them on the host, and the GPU copies each result into the user's buffer as
//! soon as it may, which is after the pass. From there on it is ordinary data with derived barriers.
//! The host never reads a pool, which on lavapipe would wait for the whole device.

use std::sync::Arc;

use ash::vk::{self, QueryResultFlags as Flags};
use kelson_exit::guarded;

use super::{LaterUses, Recorded, Recorder};
use crate::{
    Access, Result,
    context::{Context, Owned},
    error::{During, require},
    track::{CommandAccess, Span},
    tracked::AnyResource,
};

/// Slots in each pool.
const POOL_SIZE: u32 = 256;
/// How many pools an idle recorder keeps.
const IDLE_POOLS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum QueryKind {
    Occlusion,
    Statistics(vk::QueryPipelineStatisticFlags),
    CompactedSize,
}

/// Where the results of some slots go. It has exactly their size.
#[derive(Clone)]
pub(crate) struct QueryResults {
    pub buffer: AnyResource,
    pub raw: vk::Buffer,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Queries {
    pools: Vec<Pool>,
    /// Those that have begun and not ended, outermost first, each with its command buffer.
    open: Vec<(vk::CommandBuffer, Slots)>,
    /// Those whose results have yet to be copied, in order.
    ended: Vec<Slots>,
}

struct Pool {
    raw: Owned<vk::QueryPool>,
    kind: QueryKind,
    used: u32,
}

#[derive(Clone)]
struct Slots {
    pool: vk::QueryPool,
    kind: QueryKind,
    first: u32,
    count: u32,
    /// Whether some are for the further views of a pass.
    has_views: bool,
    results: QueryResults,
}

impl QueryKind {
    /// The size of one slot's results.
    pub(crate) fn bytes(self) -> u64 {
        match self {
            Self::Occlusion | Self::CompactedSize => 8,
            Self::Statistics(flags) => 8 * u64::from(flags.as_raw().count_ones()),
        }
    }

    fn info(self) -> vk::QueryPoolCreateInfo<'static> {
        let info = vk::QueryPoolCreateInfo::default().query_count(POOL_SIZE);
        match self {
            Self::Occlusion => info.query_type(vk::QueryType::OCCLUSION),
            Self::CompactedSize => {
                info.query_type(vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR)
            }
            Self::Statistics(flags) => {
                info.query_type(vk::QueryType::PIPELINE_STATISTICS).pipeline_statistics(flags)
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Occlusion => "an occlusion query",
            Self::Statistics(_) => "a query of statistics",
            Self::CompactedSize => "a query of sizes",
        }
    }
}

impl Queries {
    pub(super) fn clear(&mut self) {
        self.open.clear();
        self.ended.clear();
        self.pools.drain(..self.pools.len().saturating_sub(IDLE_POOLS));
        self.pools.iter_mut().for_each(|pool| pool.used = 0);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pools.iter().all(|pool| pool.used == 0)
    }

    /// # Safety
    /// No pending work uses them.
    pub(super) unsafe fn reset(&self, context: &Context) {
        for pool in self.pools.iter().filter(|pool| pool.used > 0) {
            // SAFETY: the caller's promise.
            unsafe { context.raw.reset_query_pool(pool.raw.raw, 0, pool.used) };
        }
    }

    /// `count` neighbouring slots that are reset: their pool, and the first.
    fn take(
        &mut self,
        context: &Arc<Context>,
        kind: QueryKind,
        count: u32,
    ) -> Result<(vk::QueryPool, u32)> {
        let has_room = |pool: &Pool| pool.kind == kind && pool.used + count <= POOL_SIZE;
        let pool = match self.pools.iter().rposition(has_room) {
            Some(index) => &mut self.pools[index],
            None => {
                // SAFETY: the caller has checked that the device has this kind.
                let raw = unsafe { context.raw.create_query_pool(&kind.info(), None) };
                let raw = context.own(raw.during("create a query pool")?);
                self.pools.push_mut(Pool { raw, kind, used: 0 })
            }
        };
        let first = pool.used;
        pool.used += count;
        // SAFETY: the work that last used them has retired.
        unsafe { context.raw.reset_query_pool(pool.raw.raw, first, count) };
        Ok((pool.raw.raw, first))
    }

    /// Slots that follow the last ones, in their pool and in their buffer, share one copy.
    fn add_ended(&mut self, next: Slots) {
        match self.ended.last_mut() {
            Some(last)
                if (last.pool, last.first + last.count) == (next.pool, next.first)
                    && last.results.buffer.tracked.id == next.results.buffer.tracked.id
                    && last.results.span.end == next.results.span.start =>
            {
                last.count += next.count;
                last.has_views |= next.has_views;
                last.results.span.end = next.results.span.end;
            }
            _ => self.ended.push(next),
        }
    }
}

impl Recorder {
    /// # Safety
    /// `commands` is open, and stays so until the query is ended. Its queue and the device can
    /// count this, and `views` is that of the open pass, or 1.
    pub(crate) unsafe fn begin_query(
        &mut self,
        commands: vk::CommandBuffer,
        kind: QueryKind,
        control: vk::QueryControlFlags,
        views: u32,
        results: QueryResults,
    ) -> Result<()> {
        let alike = |open: QueryKind| open.info().query_type == kind.info().query_type;
        require!(
            !self.recorded.queries.open.iter().any(|(_, open)| alike(open.kind)),
            self,
            ("{} cannot begin inside another", kind.name()),
            "end the first before the second begins",
        );
        let (pool, first) = self.recorded.queries.take(&self.context, kind, views)?;
        // SAFETY: the caller's promise; the slots are reset, and none of this type is active.
        unsafe { self.context.raw.cmd_begin_query(commands, pool, first, control) };
        self.note(|| format!("begin {}", kind.name()));
        let slots = Slots { pool, kind, first, count: views, has_views: views > 1, results };
        self.recorded.queries.open.push((commands, slots));
        Ok(())
    }

    /// Queries the compacted sizes of acceleration structures, whose results are then to be copied.
    ///
    /// # Safety
    /// `commands` is open, outside a pass. They are built for compaction, and their reads declared.
    pub(crate) unsafe fn query_compacted_sizes(
        &mut self,
        commands: vk::CommandBuffer,
        structures: &[vk::AccelerationStructureKHR],
        results: &QueryResults,
    ) -> Result<()> {
        let kind = QueryKind::CompactedSize;
        let mut start = results.span.start;
        for chunk in structures.chunks(POOL_SIZE as usize) {
            let count = chunk.len() as u32;
            let (pool, first) = self.recorded.queries.take(&self.context, kind, count)?;
            let functions = &self.context.rays.structures;
            let ty = kind.info().query_type;
            // SAFETY: the caller's promise, and the slots are reset.
            guarded(|| unsafe {
                functions
                    .cmd_write_acceleration_structures_properties(commands, chunk, ty, pool, first)
            });
            let span = start..start + kind.bytes() * u64::from(count);
            start = span.end;
            let results = QueryResults { span, ..results.clone() };
            let slots = Slots { pool, kind, first, count, has_views: false, results };
            self.recorded.queries.add_ended(slots);
        }
        Ok(())
    }

    pub(crate) fn open_queries(&self) -> usize {
        self.recorded.queries.open.len()
    }

    /// What the open queries count.
    #[inline]
    pub(crate) fn counted_statistics(&self) -> vk::QueryPipelineStatisticFlags {
        let flags = self.recorded.queries.open.iter().find_map(|(_, open)| match open.kind {
            QueryKind::Statistics(flags) => Some(flags),
            QueryKind::Occlusion | QueryKind::CompactedSize => None,
        });
        flags.unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn has_open_queries(&self) -> bool {
        !self.recorded.queries.open.is_empty()
    }

    /// Ends all but the `outer` outermost queries. There can be more than one after a panic.
    pub(crate) fn end_queries(&mut self, outer: usize) {
        let queries = &mut self.recorded.queries;
        while queries.open.len() > outer
            && let Some((commands, slots)) = queries.open.pop()
        {
            // SAFETY: it was begun in this buffer, which is still open and in the same pass.
            unsafe { self.context.raw.cmd_end_query(commands, slots.pool, slots.first) };
            queries.add_ended(slots);
        }
    }

    /// Refuses what would end the command buffer that a query began in, or run another inside it.
    pub(crate) fn require_no_query(&self, what: &str) -> Result<()> {
        require!(
            self.recorded.queries.open.is_empty(),
            self,
            ("it cannot {what} while it counts invocations"),
            "do that after `count_invocations` has returned; `Pass::query` counts inside a pass",
        );
        Ok(())
    }

    /// Takes over the copying for a bundle that has been executed, and will be kept alive.
    pub(crate) fn adopt_queries(&mut self, bundle: &Recorded) {
        self.recorded.queries.ended.extend_from_slice(&bundle.queries.ended);
    }

    /// To be called outside a pass.
    #[inline]
    pub(crate) fn copy_query_results(&mut self) -> Result<()> {
        if self.has_ended_queries() { self.copy_ended_queries() } else { Ok(()) }
    }

    #[inline]
    pub(super) fn has_ended_queries(&self) -> bool {
        !self.recorded.queries.ended.is_empty()
    }

    /// Declares the write of `results`, and gives the command buffer for it.
    fn prepare_results(&mut self, results: &QueryResults) -> Result<vk::CommandBuffer> {
        let QueryResults { buffer, span, .. } = results;
        let access = Access { layout: vk::ImageLayout::UNDEFINED, ..Access::TRANSFER_WRITE };
        let next = CommandAccess::of(access).discarding(true);
        let (commands, ()) = self.prepare(|recorder| {
            let index = recorder.index(&buffer.tracked, || buffer.clone())?;
            let declared = recorder.declare_span(index, span.clone(), &next, LaterUses::MayOverlap);
            declared.map_err(|conflict| conflict.explain(&buffer.tracked))
        })?;
        Ok(commands)
    }

    fn copy_ended_queries(&mut self) -> Result<()> {
        for slots in std::mem::take(&mut self.recorded.queries.ended) {
            let Slots { pool, kind, first, count, has_views, results } = slots;
            let QueryResults { buffer, raw, span } = &results;
            // Lavapipe 22.3 copies nothing for views after the first. This can go when it is no
            // longer supported.
            if has_views
                && self.context.adapter.properties.device_type == vk::PhysicalDeviceType::CPU
            {
                let commands = self.prepare_results(&results)?;
                // SAFETY: the range was checked and declared, and is aligned to 8 bytes.
                unsafe {
                    self.context.raw.cmd_fill_buffer(
                        commands,
                        *raw,
                        span.start,
                        span.end - span.start,
                        0,
                    )
                };
                self.note(|| format!("fill {span:?} of {}", buffer.tracked));
            }
            let commands = self.prepare_results(&results)?;
            let flags = Flags::TYPE_64 | Flags::WAIT;
            // SAFETY: the queries have ended earlier in this recording, and the range was declared.
            unsafe {
                self.context.raw.cmd_copy_query_pool_results(
                    commands,
                    pool,
                    first,
                    count,
                    *raw,
                    span.start,
                    kind.bytes(),
                    flags,
                )
            };
            self.note(|| format!("copy {count} query results to {span:?} of {}", buffer.tracked));
        }
        Ok(())
    }
}

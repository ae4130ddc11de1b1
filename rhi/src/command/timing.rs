//! Named scopes: labels for debuggers, and timestamps.

use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;

use super::{Encoder, Pool};
use crate::{Result, error::During, inspect::Timing, owned::Owned};

/// Scopes in each query pool. A scope takes two queries.
const PER_POOL: usize = 32;

#[derive(Default)]
pub(super) struct Scopes {
    pools: Vec<Owned<vk::QueryPool>>,
    /// The name and depth of each timed scope.
    timed: Vec<(String, u32)>,
    /// The user's scopes that have begun and not ended, outermost first.
    open: Vec<OpenScope>,
}

/// A scope that has begun, and its index if it is timed.
pub(super) struct OpenScope(Option<usize>);

impl Scopes {
    pub(super) fn clear(&mut self) {
        self.timed.clear();
        self.open.clear();
    }

    fn queries(&self, scope: usize) -> (vk::QueryPool, u32) {
        (self.pools[scope / PER_POOL].raw, 2 * (scope % PER_POOL) as u32)
    }
}

impl Encoder {
    /// Groups commands under a name, for debuggers and for
    /// [`Device::take_timings`](crate::Device::take_timings). Each pass is a scope already.
    ///
    /// # Errors
    /// Those of `record`.
    pub fn scope<T>(
        &mut self,
        name: &str,
        record: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let commands = self.pool.commands()?;
        let timed = self.pool.reserve_scope(name)?;
        // A label must end in the secondary command buffer that began it, which a pass would end.
        let label = (!self.pool.secondary).then_some(name);
        self.pool.begin_scope(commands, label, &timed);
        self.pool.scopes.open.push(timed);
        let result = record(self);
        let left = self.pool.leave_scope();
        result.and_then(|value| left.map(|_| value))
    }
}

impl Pool {
    /// Ends the innermost of the user's scopes, if there is one. The pool knows which are open,
    /// because a scope's closure can panic, or swap its encoder for another.
    #[inline]
    pub(super) fn leave_scope(&mut self) -> Result<bool> {
        let Some(scope) = self.scopes.open.pop() else { return Ok(false) };
        let commands = self.commands()?;
        self.end_scope(commands, !self.secondary, scope);
        Ok(true)
    }

    pub(super) fn reserve_scope(&mut self, name: &str) -> Result<OpenScope> {
        let context = &self.context;
        let scopes = &mut self.scopes;
        if !context.journal.is_timing() || context.queues[self.queue].timestamp_bits == 0 {
            return Ok(OpenScope(None));
        }
        let index = scopes.timed.len();
        if index == scopes.pools.len() * PER_POOL {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: the queue has timestamps.
            let pool = unsafe {
                context.raw.create_query_pool(&info.query_count(2 * PER_POOL as u32), None)
            };
            scopes.pools.push(context.own(pool.during("create a query pool")?));
        }
        let (pool, first) = scopes.queries(index);
        // SAFETY: the work that last used them has retired. Transfer queues cannot reset queries.
        unsafe { context.raw.reset_query_pool(pool, first, 2) };
        scopes.timed.push((name.into(), scopes.open.len() as u32));
        Ok(OpenScope(Some(index)))
    }

    /// Some drivers reject labels on queues that can only transfer.
    fn labels(&self) -> Option<&ash::ext::debug_utils::Device> {
        let able = self.abilities.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
        self.context.debug.as_ref().filter(|_| able)
    }

    pub(super) fn begin_scope(
        &mut self,
        commands: vk::CommandBuffer,
        label: Option<&str>,
        scope: &OpenScope,
    ) {
        if let (Some(debug), Some(label)) = (self.labels(), label) {
            let name: SmallVec<[u8; 64]> = label.bytes().chain([0]).collect();
            let label =
                vk::DebugUtilsLabelEXT { p_label_name: name.as_ptr().cast(), ..Default::default() };
            // SAFETY: the buffer is open, and the name is terminated.
            unsafe { debug.cmd_begin_debug_utils_label(commands, &label) };
        }
        self.stamp(commands, scope, 0);
    }

    pub(super) fn end_scope(
        &mut self,
        commands: vk::CommandBuffer,
        labelled: bool,
        scope: OpenScope,
    ) {
        self.stamp(commands, &scope, 1);
        if let (Some(debug), true) = (self.labels(), labelled) {
            // SAFETY: the buffer is open, and this recording began the label.
            unsafe { debug.cmd_end_debug_utils_label(commands) };
        }
    }

    fn stamp(&mut self, commands: vk::CommandBuffer, scope: &OpenScope, which: u32) {
        if let Some((pool, first)) = scope.0.map(|index| self.scopes.queries(index)) {
            let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
            // SAFETY: the buffer is open, and the query was reset and is written once.
            unsafe { self.context.raw.cmd_write_timestamp2(commands, stage, pool, first + which) };
        }
    }

    /// To be called once the work has finished.
    pub(crate) fn report_timings(&mut self) {
        let context = &self.context;
        let valid = u64::MAX.unbounded_shr(64 - context.queues[self.queue].timestamp_bits);
        let period = f64::from(context.limits().timestamp_period);
        let time = |ticks: u64| Duration::from_nanos(((ticks & valid) as f64 * period) as u64);
        for (index, (name, depth)) in std::mem::take(&mut self.scopes.timed).into_iter().enumerate()
        {
            let (pool, first) = self.scopes.queries(index);
            let mut ticks = [0_u64; 2];
            let flags = vk::QueryResultFlags::TYPE_64;
            // SAFETY: the queries are ours, and the call does not wait for them.
            if unsafe { context.raw.get_query_pool_results(pool, first, &mut ticks, flags) }.is_ok()
            {
                let start = time(ticks[0]);
                let duration = time(ticks[1].wrapping_sub(ticks[0]));
                context.journal.time(Timing { name, queue: self.role, depth, start, duration });
            }
        }
        self.children.iter_mut().for_each(|child| child.report_timings());
    }
}

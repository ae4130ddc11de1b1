//! Occlusion and statistics queries.

use ash::vk::{self, QueryPipelineStatisticFlags as Statistics, QueueFlags as Can};

use super::{Encoder, Pass};
use crate::{
    BufferSlice, Result,
    error::{require, require_support},
    recording::{QueryKind, QueryResults, Recorder},
};

/// What to count while some commands run. Each count is a `u64`, which the GPU writes to a buffer.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(mut cmd: Encoder, desc: PassDesc<'_>, counts: Buffer) -> Result<()> {
/// cmd.render(&desc, |pass| {
///     pass.query(Query::AnySamples, counts.slice(..8), |pass| pass.draw(0..36, 0..1))
/// })?;
/// let counts = cmd.read_buffer(&counts)?;
/// cmd.submit()?;
/// let visible = counts.try_get::<u64>()?.map(|counts| counts[0] != 0); // never waits
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Query {
    /// One count, which is 0 only if no sample passed the depth and stencil tests.
    AnySamples,
    /// The number of samples that passed. It needs the feature `precise_occlusion`.
    Samples,
    /// One count for each flag, from the lowest bit. It needs the feature `statistics_queries`.
    Statistics(vk::QueryPipelineStatisticFlags),
}

/// Those of Vulkan 1.0.
const ALL_STATISTICS: Statistics = Statistics::from_raw(0x7ff);

impl Query {
    fn check(self, recorder: &Recorder) -> Result<(QueryKind, vk::QueryControlFlags)> {
        let features = &recorder.context.features;
        let plain = vk::QueryControlFlags::empty();
        match self {
            Self::AnySamples => Ok((QueryKind::Occlusion, plain)),
            Self::Samples => {
                require_support!(
                    features.precise_occlusion,
                    "a query of samples",
                    ("this device lacks the feature `precise_occlusion`"),
                    "use `Query::AnySamples`",
                );
                Ok((QueryKind::Occlusion, vk::QueryControlFlags::PRECISE))
            }
            Self::Statistics(flags) => {
                require_support!(
                    features.statistics_queries,
                    "a query of statistics",
                    ("this device lacks the feature `statistics_queries`"),
                    "check `Device::features`",
                );
                require!(
                    !flags.is_empty(),
                    "a query of statistics",
                    ("it counts nothing"),
                    "name at least one statistic",
                );
                require_support!(
                    ALL_STATISTICS.contains(flags),
                    "a query of statistics",
                    ("Kelson does not count {:?}", flags & !ALL_STATISTICS),
                    "use the statistics of Vulkan 1.0",
                );
                Ok((QueryKind::Statistics(flags), plain))
            }
        }
    }
}

/// Checks and begins a query in an open command buffer. It takes one slot for each of `views`.
fn begin(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    query: Query,
    into: &BufferSlice<'_>,
    views: u32,
) -> Result<()> {
    let (kind, control) = query.check(recorder)?;
    recorder.context.require_same(&into.tracked().context, into.tracked())?;
    into.check(vk::BufferUsageFlags::TRANSFER_DST)?;
    into.check_alignment(8)?;
    let bytes = kind.bytes() * u64::from(views);
    require!(
        bytes <= into.len(),
        into.tracked(),
        ("the query gives {bytes} bytes, but the range has {}", into.len()),
        "give it 8 bytes for each count, and with a view mask that for each view",
    );
    let results = QueryResults {
        buffer: into.buffer.0.clone(),
        raw: into.buffer.raw(),
        span: into.span.start..into.span.start + bytes,
    };
    // SAFETY: callers pass an open buffer of a queue that can count this, with its number of views.
    unsafe { recorder.begin_query(commands, kind, control, views, results) }
}

impl Pass<'_> {
    /// Counts what `draw` draws, and writes the counts to the start of `into` when the pass has
    /// ended. With a view mask there is a set of counts for each view, and only their sum has a
    /// meaning. An occlusion query and one of statistics may lie one inside the other.
    ///
    /// # Errors
    /// If the device lacks the query, or one of its kind is under way; if the range is too short or
    /// not aligned to 8 bytes; and those of `draw`.
    pub fn query<'b, T>(
        &mut self,
        query: Query,
        into: impl Into<BufferSlice<'b>>,
        draw: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let views = self.rendering.targets.views().count_ones().max(1);
        let outer = self.recorder.open_queries();
        let commands = self.commands()?;
        begin(self.recorder, commands, query, &into.into(), views)?;
        let result = draw(self);
        self.recorder.end_queries(outer);
        result
    }
}

impl Encoder {
    /// Counts the compute shader invocations of `record`, and writes that as a `u64` to the start
    /// of `into`. `record` cannot render, or execute a secondary recording.
    ///
    /// # Errors
    /// As for [`Pass::query`], and on a queue that cannot dispatch.
    pub fn count_invocations<'a, T>(
        &mut self,
        into: impl Into<BufferSlice<'a>>,
        record: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.recorder.require(Can::COMPUTE, "count invocations")?;
        let commands = self.recorder.commands()?;
        let query = Query::Statistics(Statistics::COMPUTE_SHADER_INVOCATIONS);
        begin(&mut self.recorder, commands, query, &into.into(), 1)?;
        let result = record(self);
        self.recorder.end_queries(0);
        let copied = self.recorder.copy_query_results();
        result.and_then(|value| copied.map(|()| value))
    }
}

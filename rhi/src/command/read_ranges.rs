//! Saying which ranges a pass reads, of a buffer that is bound whole.
//!
//! A pass declares its uses as they come, and none takes effect until it ends. So binding needs to
//! know nothing of this: at the end, the reads outside the named ranges are taken back.

use std::ops::Range;

use ash::vk;

use super::Pass;
use crate::{Buffer, Result, recording::Recorder, track::Span};

/// Each range with its buffer's index in the tracker.
#[derive(Default)]
pub(super) struct ReadRanges(Vec<(usize, Span)>);

impl Pass<'_> {
    /// Says that this pass, or this bundle, reads only these bytes of a buffer, however much of it
    /// is bound as vertices, as indices or in a set. Another queue can then write the other bytes,
    /// and neither queue waits. It may come anywhere in the pass, and several calls add up.
    ///
    /// # Errors
    /// If a range reaches past the buffer. None of them counts then.
    ///
    /// # Safety
    /// No draw of the pass may read another byte of the buffer, apart from its indirect arguments.
    pub unsafe fn reads_only(
        &mut self,
        buffer: &Buffer,
        ranges: impl IntoIterator<Item = Range<u64>>,
    ) -> Result<()> {
        let index = self.recorder.index(&buffer.0.tracked, || buffer.0.clone())?;
        let ranges = Vec::from_iter(ranges.into_iter().filter(|range| !range.is_empty()));
        for range in &ranges {
            buffer.slice(range.clone()).check(vk::BufferUsageFlags::empty())?;
        }
        // An empty range at the end closes the last gap, and names the buffer if none else does.
        let end = buffer.size()..buffer.size();
        self.read_ranges.0.extend(ranges.into_iter().chain([end]).map(|range| (index, range)));
        Ok(())
    }
}

impl ReadRanges {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn apply(&mut self, recorder: &mut Recorder) {
        self.0.sort_unstable_by_key(|(index, range)| (*index, range.start));
        for ranges in self.0.chunk_by(|a, b| a.0 == b.0) {
            let mut covered = 0;
            for (index, range) in ranges {
                if covered < range.start {
                    recorder.recorded.tracker.retract_reads(*index, covered..range.start);
                }
                covered = covered.max(range.end);
            }
        }
    }
}

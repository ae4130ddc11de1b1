//! Recordings and bundles that are made once and run many times.
//!
//! Command buffers hold two things that do not last: the descriptor set of each table, of which
//! there is about one for each frame in flight, and query slots, which serve one submission at a
//! time. So the user's closure is kept, and makes another *copy* when none of those at hand will do.
//! A steady loop soon has all the copies that it needs.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Bundle, Encoder, Pass, PassDesc, Recording, framebuffer::Rendering, secondary::Needs};
use crate::{
    Device, Fence, Queue, Result,
    error::refusal,
    recording::{Finished, GroupReads, Kept, Replay},
};

/// Past this many, the copy that was used longest ago goes.
const MOST_COPIES: usize = 16;

/// Commands that are recorded once and submitted often, also while earlier submissions of them are
/// in flight. Clones share it, and it keeps all that the commands use alive.
///
/// Each submission gets the barriers, waits and transfers that it needs then. It sees the contents
/// that buffers and images have then, and the entries that tables had when it was
/// [replayed](Self::replay). What was given as host data or as constants stays as it was recorded.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, step: Pipeline, particles: BindingSet) -> Result<()> {
/// let simulate = device.keep_recording(Queue::Compute, move |cmd| {
///     (0..100).try_for_each(|_| cmd.dispatch(&step, &[&particles], [64, 1, 1]))
/// })?;
/// // In each frame:
/// simulate.submit()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct KeptRecording(Arc<Copies<()>>);

/// The draws of a [`Bundle`], to be run in any number of passes. It is otherwise like a
/// [`KeptRecording`].
#[derive(Clone)]
pub struct KeptBundle(Arc<Copies<Needs>>);

type Record<T> = dyn Fn(&Device) -> Result<(Finished, T)> + Send + Sync;

/// `T` is what else a copy has.
struct Copies<T> {
    record: Box<Record<T>>,
    /// The last was used last.
    copies: Mutex<Vec<RecordedCopy<T>>>,
    device: Device,
}

struct RecordedCopy<T> {
    kept: Arc<Kept>,
    extra: T,
    /// Whether the device was timing, had listeners for timings, and was logging.
    mode: [bool; 3],
    /// For each table by its id, the time up to which its entries are known to suit the copy.
    checked: SmallVec<[(u64, u64); 2]>,
}

impl Device {
    /// Records commands to be submitted many times.
    ///
    /// `record` runs now. It runs again, on the thread that replays, when another copy of the
    /// commands is needed: for each frame in flight if they bind a table that changes or are timed or
    /// have queries, when a resource that they name joins one of their tables, and when timing or
    /// the log is switched. So it must record the same each time.
    ///
    /// # Errors
    /// Those of `record`, which cannot execute secondary recordings or bundles.
    pub fn keep_recording(
        &self,
        queue: Queue,
        record: impl Fn(&mut Encoder) -> Result<()> + Send + Sync + 'static,
    ) -> Result<KeptRecording> {
        let copies = Copies::new(self, move |device| {
            let mut encoder = device.primary_encoder(queue, true)?;
            record(&mut encoder)?;
            Ok((encoder.finish()?.0, ()))
        });
        copies.map(KeptRecording)
    }

    /// Records draws for many passes like this one. `draw` runs as for
    /// [`keep_recording`](Self::keep_recording).
    ///
    /// # Errors
    /// As for [`bundle_for`](Self::bundle_for).
    pub fn keep_bundle(
        &self,
        desc: &PassDesc<'_>,
        draw: impl Fn(&mut Pass<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<KeptBundle> {
        let rendering = Rendering::of(self.context(), desc)?;
        let copies = Copies::new(self, move |device| {
            let Bundle { finished, needs } = device.record_bundle(rendering, true, &draw)?;
            Ok((finished, needs))
        });
        copies.map(KeptBundle)
    }
}

impl KeptRecording {
    /// The commands for one submission, with the entries that their tables hold now.
    ///
    /// # Errors
    /// Those of recording, if that is needed.
    pub fn replay(&self) -> Result<Recording> {
        self.0.replay().map(|(finished, ())| Recording(finished))
    }

    /// Submits a [replay](Self::replay) by itself.
    ///
    /// # Errors
    /// As for `replay` and [`Device::submit`].
    pub fn submit(&self) -> Result<Fence> {
        let recording = self.replay()?;
        self.0.device.submit(recording.0.role, [recording])
    }
}

impl KeptBundle {
    /// The draws for one pass, with the entries that their tables hold now.
    ///
    /// # Errors
    /// Those of recording, if that is needed.
    pub fn replay(&self) -> Result<Bundle> {
        self.0.replay().map(|(finished, needs)| Bundle { finished, needs })
    }
}

impl<T: Copy> Copies<T> {
    fn new(
        device: &Device,
        record: impl Fn(&Device) -> Result<(Finished, T)> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let copies =
            Self { record: Box::new(record), copies: Mutex::default(), device: device.clone() };
        copies.record_copy()?;
        Ok(Arc::new(copies))
    }

    fn mode(&self) -> [bool; 3] {
        let journal = &self.device.context().journal;
        [journal.is_timing(), journal.has_listeners(), journal.is_logging()]
    }

    fn replay(&self) -> Result<(Finished, T)> {
        // A copy may hold the user's values, so those that go are dropped after the lock.
        let mut outdated = Vec::new();
        let found = self.find(&mut outdated)?;
        let (replay, extra) = found.map_or_else(|| self.record_copy(), Ok)?;
        Ok((Finished::Replay(Box::new(replay)), extra))
    }

    fn find(&self, outdated: &mut Vec<RecordedCopy<T>>) -> Result<Option<(Replay, T)>> {
        let mode = self.mode();
        let mut copies = self.copies.lock();
        outdated.extend(copies.extract_if(.., |copy| copy.mode != mode));
        let Some(last) = copies.last() else { return Ok(None) };
        let reads = last.kept.bind_tables()?;
        let is_free = |copy: &mut RecordedCopy<T>| {
            !copy.kept.has_queries() || Arc::get_mut(&mut copy.kept).is_some()
        };
        let Some(place) =
            copies.iter_mut().rposition(|copy| copy.kept.has_sets_of(&reads) && is_free(copy))
        else {
            return Ok(None);
        };
        let mut copy = copies.remove(place);
        if !copy.follow(&reads) {
            outdated.push(copy);
            return Ok(None);
        }
        if let Some(kept) = Arc::get_mut(&mut copy.kept) {
            kept.reset_queries();
        }
        let copy = copies.push_mut(copy);
        Ok(Some((copy.kept.replay(reads), copy.extra)))
    }

    fn record_copy(&self) -> Result<(Replay, T)> {
        let mode = self.mode();
        let (finished, extra) = (self.record)(&self.device)?;
        let replay = finished.keep().ok_or_else(|| {
            let remedy = "record into the encoder that the closure is given";
            refusal!(Misuse, "a kept recording", ("its encoder was replaced by another"), remedy)
        })?;
        let checked =
            replay.groups.tables.iter().map(|table| (table.id, table.window.first)).collect();
        let mut copies = self.copies.lock();
        copies.push(RecordedCopy { kept: replay.kept.clone(), extra, mode, checked });
        let _oldest = (copies.len() > MOST_COPIES).then(|| copies.remove(0));
        drop(copies);
        Ok((replay, extra))
    }
}

impl<T> RecordedCopy<T> {
    /// Says whether the entries that its tables have gained suit it.
    fn follow(&mut self, reads: &GroupReads) -> bool {
        let since =
            |id| self.checked.iter().find(|(table, _)| *table == id).map_or(0, |(_, time)| *time);
        let suits = !self.kept.names_a_new_entry(reads, since);
        self.checked = reads.tables.iter().map(|table| (table.id, table.window.first)).collect();
        suits
    }
}

impl fmt::Debug for KeptRecording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KeptRecording({} copies)", self.0.copies.lock().len())
    }
}

impl fmt::Debug for KeptBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KeptBundle({} copies)", self.0.copies.lock().len())
    }
}

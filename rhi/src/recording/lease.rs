//! Each thread's idle recorders.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam_queue::ArrayQueue;
use parking_lot::{Mutex, MutexGuard};
use thread_local::ThreadLocal;

use super::{GroupReads, Kept, Recorded, Recorder, Replay};
use crate::{
    Queue, Result,
    context::Context,
    memory::StagingPool,
    track::{MAX_QUEUES, Point},
};

/// How many idle recorders a thread keeps for each queue. As many again can wait among its returns.
const MAX_IDLE: usize = 64;
/// Sweeps spare this many, since making a command pool can hold up the driver.
const ALWAYS_KEPT: usize = 2;
/// The others go when they have been idle for this long.
const SWEPT_AFTER: Duration = Duration::from_secs(5);
/// Not at once, or a tool that drains after each step would keep making its pools again.
const TRIMMED_AFTER: Duration = Duration::from_secs(1);
/// Destroying a pool can hold up the driver too.
const MOST_PER_SWEEP: usize = 16;

type Returns = Arc<ArrayQueue<Box<Recorder>>>;

/// One thread's idle recorders for one queue.
struct IdleRecorders {
    /// Where any thread puts them back.
    returns: Returns,
    /// The oldest comes last.
    #[expect(clippy::vec_box, reason = "a recorder is large, and moves with its lease")]
    sorted: Mutex<Vec<Box<Recorder>>>,
}

impl Default for IdleRecorders {
    fn default() -> Self {
        Self { returns: Arc::new(ArrayQueue::new(MAX_IDLE)), sorted: Mutex::default() }
    }
}

impl IdleRecorders {
    /// The oldest recorder, so that a steady load keeps to a few warm ones. If all that a burst left
    /// were used in rotation, each would grow to the largest recording, in our memory and in the driver's.
    fn take(&self) -> Option<Box<Recorder>> {
        let mut sorted = self.sort();
        let surplus = sorted.len().saturating_sub(MAX_IDLE);
        sorted.drain(..surplus);
        sorted.pop()
    }

    #[expect(clippy::vec_box, reason = "as for the field")]
    fn sort(&self) -> MutexGuard<'_, Vec<Box<Recorder>>> {
        let mut sorted = self.sorted.lock();
        while let Some(recorder) = self.returns.pop() {
            let place = sorted.partition_point(|other| other.id > recorder.id);
            sorted.insert(place, recorder);
        }
        sorted
    }
}

/// The device owns every thread's idle recorders, and a new thread inherits those of one that has ended.
#[derive(Default)]
pub(crate) struct Recorders(ThreadLocal<[IdleRecorders; MAX_QUEUES]>);

/// A recorder, from the start of a recording until it retires or is dropped. It is then reset,
/// by whichever thread that happens on, and goes back to the thread that took it.
pub(crate) struct Lease {
    recorder: Option<Box<Recorder>>,
    home: Returns,
}

/// A recording that has ended, for one submission.
pub(crate) enum Finished {
    Once(Lease),
    Replay(Box<Replay>),
}

impl Recorders {
    /// Frees some of the recorders for a queue that only a past burst needed. Otherwise each thread
    /// would come to keep as many as its busiest moment ever took.
    pub(crate) fn sweep(&self, queue: usize) {
        self.expire(queue, SWEPT_AFTER, ALWAYS_KEPT, MOST_PER_SWEEP);
    }

    /// Frees all those that an earlier call or sweep found idle, and that have stayed so for a second.
    pub(crate) fn trim(&self) {
        (0..MAX_QUEUES).for_each(|queue| self.expire(queue, TRIMMED_AFTER, 0, usize::MAX));
    }

    fn expire(&self, queue: usize, after: Duration, spared: usize, most_freed: usize) {
        let now = Instant::now();
        let mut expired = Vec::new();
        for idle in &self.0 {
            let mut sorted = idle[queue].sort();
            let spare = ..sorted.len().saturating_sub(spared);
            sorted[spare]
                .iter_mut()
                .for_each(|recorder| _ = recorder.idle_since.get_or_insert(now));
            let unused = sorted.extract_if(spare, |recorder| {
                recorder.idle_since.is_some_and(|since| now - since >= after)
            });
            expired.extend(unused.take(most_freed - expired.len()));
        }
    }

    pub(crate) fn lease(
        &self,
        context: &Arc<Context>,
        staging: &Arc<StagingPool>,
        role: Queue,
        secondary: bool,
    ) -> Result<Lease> {
        let queue = context.queue(role);
        let idle = &self.0.get_or_default()[queue];
        let mut recorder = match idle.take() {
            Some(recorder) => recorder,
            None => Box::new(Recorder::new(context, staging, queue)?),
        };
        recorder.open(role, secondary);
        Ok(Lease { recorder: Some(recorder), home: idle.returns.clone() })
    }
}

impl Lease {
    pub(crate) fn finish(mut self) -> Result<Finished> {
        Recorder::finish(&mut self)?;
        Ok(Finished::Once(self))
    }

    /// Ends a recording that is the inside of a pass, and whose uses that pass will declare.
    pub(crate) fn finish_bundle(mut self, commands: ash::vk::CommandBuffer) -> Result<Finished> {
        self.end(commands)?;
        Ok(Finished::Once(self))
    }
}

impl Finished {
    /// Adds what must be submitted ahead of it to a list, and then itself.
    #[inline]
    pub(crate) fn append_to(mut self, list: &mut impl Extend<Self>) {
        if let Self::Once(lease) = &mut self
            && !lease.recorded.ahead.is_empty()
        {
            list.extend(lease.recorded.ahead.drain(..));
        }
        list.extend([self]);
    }

    /// The groups that this submission of it reads.
    #[inline]
    pub(crate) fn groups(&self) -> &GroupReads {
        match self {
            Self::Once(lease) => &lease.recorded.groups,
            Self::Replay(replay) => &replay.groups,
        }
    }

    /// The generation that one of its occupants has in this submission, if that is not the recorded one.
    pub(crate) fn generation(&self, occupant: usize) -> Option<u64> {
        match self {
            Self::Once(_) => None,
            Self::Replay(replay) => replay.generations.get(occupant).copied(),
        }
    }

    pub(crate) fn submitted(&self, point: Point) {
        let snapshots = self.groups().tables.iter().filter_map(|table| table.snapshot.as_ref());
        snapshots.for_each(|snapshot| snapshot.submitted(point));
        self.children.iter().for_each(|child| child.submitted(point));
    }

    /// Makes it the first replay of a kept recording, if it was recorded for that.
    pub(crate) fn keep(self) -> Option<Replay> {
        match self {
            Self::Once(lease) if lease.recorded.reusable => Some(Kept::first_replay(lease)),
            Self::Once(_) | Self::Replay(_) => None,
        }
    }
}

impl Deref for Finished {
    type Target = Recorded;

    #[inline]
    fn deref(&self) -> &Recorded {
        match self {
            Self::Once(lease) => &lease.recorded,
            Self::Replay(replay) => &replay.kept,
        }
    }
}

impl Deref for Lease {
    type Target = Recorder;

    #[inline]
    fn deref(&self) -> &Recorder {
        self.recorder.as_ref().expect("it is taken only on drop")
    }
}

impl DerefMut for Lease {
    #[inline]
    fn deref_mut(&mut self) -> &mut Recorder {
        self.recorder.as_mut().expect("it is taken only on drop")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(mut recorder) = self.recorder.take() else { return };
        // SAFETY: a submitted lease is dropped only when it retires.
        if unsafe { recorder.recorded.reset() }.is_ok() {
            _ = self.home.push(recorder);
        }
    }
}

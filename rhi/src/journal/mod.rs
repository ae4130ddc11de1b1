//! The opt-in records of a device: submissions and GPU timings.

mod clock;
mod timed;
#[cfg(feature = "tracy")]
pub(crate) mod tracy;

use std::{
    collections::VecDeque,
    fmt,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use ash::vk;
use parking_lot::Mutex;

use crate::{
    Queue, Scope,
    error::contain_panic,
    track::{Placement, Reason, Span},
};
pub use timed::TimedSubmission;
pub(crate) use {
    clock::{Clock, Reading, Ticks},
    timed::Listener,
};

/// How many records of each kind wait to be taken; older ones make way.
const CAPACITY: usize = 4096;

/// One call of `vkQueueSubmit2`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submission {
    /// The queue. One that serves several roles goes by the first.
    pub queue: Queue,
    /// The value that it signals on the queue's timeline.
    pub value: u64,
    /// The submissions of other queues that it waits for.
    pub waits: Vec<(Queue, u64)>,
    /// Its commands and barriers, in order.
    pub steps: Vec<Step>,
    /// The resources of its commands.
    pub resources: Vec<Used>,
}

/// An entry of a [`Submission`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Step {
    /// A command, in words.
    Command(String),
    /// One call of `vkCmdPipelineBarrier2`, before plain buffer barriers are folded together.
    Barriers(Vec<Barrier>),
    /// A pass or a [scope](crate::Encoder::scope) begins.
    BeginScope(String),
    /// The innermost one ends.
    EndScope,
    /// What the next command uses, or the whole pass that it begins.
    Uses(Uses),
}

/// The parts of resources that a command uses, for a [`Capture`](crate::inspect::Capture) to follow.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub(crate) parts: Vec<PartUse>,
    /// The tables and top levels through which it reads, each by the key of its group.
    pub(crate) groups: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct PartUse {
    pub id: u64,
    pub cells: Span,
    pub writes: bool,
    pub placement: Option<Placement>,
}

/// A barrier, and why it was placed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Barrier {
    /// The resource's id.
    pub id: u64,
    /// The resource's name.
    pub name: String,
    /// The part of it.
    pub extent: Extent,
    /// What comes before.
    pub src: Scope,
    /// What waits.
    pub dst: Scope,
    /// The layouts before and after.
    pub layouts: (vk::ImageLayout, vk::ImageLayout),
    /// The families before and after, in an ownership transfer.
    pub transfer: Option<(u32, u32)>,
    /// Why it is needed.
    pub reason: Reason,
    /// Those of `extent`.
    pub(crate) cells: Vec<Span>,
    /// The keys of the groups that the part is in.
    pub(crate) groups: Vec<usize>,
}

/// Which part of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// Bytes of a buffer.
    Bytes(Range<u64>),
    /// Subresources of an image.
    #[non_exhaustive]
    Subresources {
        /// The aspects.
        aspects: vk::ImageAspectFlags,
        /// The mip levels.
        mips: Range<u32>,
        /// The array layers.
        layers: Range<u32>,
    },
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "bytes {bytes:?}"),
            Self::Subresources { aspects, mips, layers } => {
                write!(f, "{aspects:?}, mips {mips:?}, layers {layers:?}")
            }
        }
    }
}

/// A resource that a submission uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Used {
    /// Its id.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Whether the commands write it, or change its layout or owner.
    pub changed: bool,
}

/// How long the GPU took over a [scope](crate::Encoder::scope) or a pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The name of the scope.
    pub name: String,
    /// The role that it was recorded for.
    pub queue: Queue,
    /// How many scopes of its encoder lie around it.
    pub depth: u32,
    /// When it started, by the queue's own clock.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
}

#[derive(Default)]
pub(crate) struct Journal {
    logging: AtomicBool,
    timing: AtomicBool,
    /// Whether there are any listeners. Changes only under their lock.
    listening: AtomicBool,
    listeners: Mutex<Vec<Arc<Listener>>>,
    submissions: Mutex<VecDeque<Submission>>,
    timings: Mutex<VecDeque<Timing>>,
}

fn push<T>(records: &Mutex<VecDeque<T>>, record: T) {
    let mut records = records.lock();
    if records.len() == CAPACITY {
        records.pop_front();
    }
    records.push_back(record);
}

impl Journal {
    pub(crate) fn is_logging(&self) -> bool {
        self.logging.load(Ordering::Relaxed)
    }

    pub(crate) fn is_timing(&self) -> bool {
        self.timing.load(Ordering::Relaxed)
    }

    /// Whether anyone wants to hear of each [`TimedSubmission`].
    #[inline]
    pub(crate) fn has_listeners(&self) -> bool {
        #[cfg(feature = "tracy")]
        if tracy::connected().is_some() {
            return true;
        }
        self.listening.load(Ordering::Relaxed)
    }

    /// The caller keeps any that it removes, so that none is dropped under the lock.
    pub(crate) fn change_listeners(&self, change: impl FnOnce(&mut Vec<Arc<Listener>>)) {
        let mut listeners = self.listeners.lock();
        change(&mut listeners);
        self.listening.store(!listeners.is_empty(), Ordering::Relaxed);
    }

    pub(crate) fn announce(&self, timed: &TimedSubmission) {
        let listeners = self.listeners.lock().clone();
        listeners.into_iter().for_each(|listener| contain_panic(move || listener(timed)));
    }

    pub(crate) fn set_logging(&self, on: bool) {
        self.logging.store(on, Ordering::Relaxed);
    }

    pub(crate) fn set_timing(&self, on: bool) {
        self.timing.store(on, Ordering::Relaxed);
    }

    pub(crate) fn take_submissions(&self) -> Vec<Submission> {
        std::mem::take(&mut *self.submissions.lock()).into()
    }

    pub(crate) fn take_timings(&self) -> Vec<Timing> {
        std::mem::take(&mut *self.timings.lock()).into()
    }

    pub(crate) fn log(&self, submission: Option<Submission>, value: u64) {
        if let Some(submission) = submission {
            push(&self.submissions, Submission { value, ..submission });
        }
    }

    pub(crate) fn time(&self, timing: Timing) {
        push(&self.timings, timing);
    }
}

impl Submission {
    pub(crate) fn new(queue: Queue, waits: Vec<(Queue, u64)>) -> Self {
        Self { queue, value: 0, waits, steps: Vec::new(), resources: Vec::new() }
    }

    /// All its barriers, in order.
    pub fn barriers(&self) -> impl Iterator<Item = &Barrier> {
        self.steps.iter().flat_map(|step| match step {
            Step::Barriers(barriers) => barriers.as_slice(),
            Step::Command(_) | Step::BeginScope(_) | Step::EndScope | Step::Uses(_) => &[],
        })
    }
}

impl fmt::Display for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, extent, src, dst, layouts: (old, new), reason, .. } = self;
        write!(f, "{reason:?} of {name:?} ({extent}): {:?} → {:?}", src.stages, dst.stages)?;
        if old != new {
            write!(f, ", {old:?} → {new:?}")?;
        }
        match self.transfer {
            None => Ok(()),
            Some((vk::QUEUE_FAMILY_EXTERNAL, to)) => write!(f, ", external → family {to}"),
            Some((from, vk::QUEUE_FAMILY_EXTERNAL)) => write!(f, ", family {from} → external"),
            Some((from, to)) => write!(f, ", family {from} → {to}"),
        }
    }
}

impl fmt::Display for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.queue, self.value)?;
        self.waits.iter().try_for_each(|(queue, value)| write!(f, ", after {queue} {value}"))?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Command(command) => write!(f, "\n  {command}"),
            Step::Barriers(barriers) => {
                f.write_str("\n  barriers")?;
                barriers.iter().try_for_each(|barrier| write!(f, "\n    {barrier}"))
            }
            Step::BeginScope(_) | Step::EndScope | Step::Uses(_) => Ok(()),
        })
    }
}

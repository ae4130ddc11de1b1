//! How the host waits while synchronization validation looks on.
//!
//! When the host has waited for a submission, layer 1.4.341 forgets that queue's accesses up to it.
//! It gets that wrong in two ways, and then reports hazards against older accesses:
//!
//! - It keeps those of the other queues that the submission waited for. So a wait names these
//!   *causes* too.
//! - It takes a wait for a value that it has seen already for a wait for the next. So no value is
//!   named twice, for which threads wait under one lock, and so must poll.
//!
//! This can go once the layer follows semaphores back from a wait, and ignores a repeated one.

use std::{
    collections::VecDeque,
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use ash::vk;
use parking_lot::Mutex;

use super::Context;
use crate::{
    Result,
    track::{MAX_QUEUES, Point},
};

/// The last version that is known to do without.
const UNAFFECTED: u32 = vk::make_api_version(0, 1, 3, 239);
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// The causes on each queue. Only the thread that has their lock may poll.
#[derive(Default)]
pub(crate) struct Polling(Mutex<[Causes; MAX_QUEUES]>);

impl Polling {
    /// `None` unless the active version of validation is such a one.
    pub(crate) fn if_needed(validation: Option<u32>) -> Option<Self> {
        validation.filter(|version| *version > UNAFFECTED).map(|_| Self::default())
    }

    /// Notes what the submission at `point` waits for, before any thread can wait for it.
    pub(super) fn note(&self, context: &Context, point: Point, waits: impl Iterator<Item = Point>) {
        let mut queues = self.0.lock();
        if let Some(causes) = waits.map(|wait| with_causes(&*queues, wait)).reduce(latest) {
            let completed = context.timelines[point.queue].completed.load(Ordering::Acquire);
            queues[point.queue].push(point.value, causes, completed);
        }
    }

    /// Whether `point` is reached within `timeout`.
    pub(super) fn wait(&self, context: &Context, point: Point, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        while !self.poll(context, point)? {
            let waited = start.elapsed();
            let Some(left) = timeout.checked_sub(waited) else { return Ok(false) };
            thread::sleep((waited / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).min(left));
        }
        Ok(true)
    }

    fn poll(&self, context: &Context, point: Point) -> Result<bool> {
        let queues = self.0.lock();
        let points = (0..).zip(with_causes(&*queues, point));
        let points =
            points.take(context.timelines.len()).map(|(queue, value)| Point { queue, value });
        context.wait_for_all(points.filter(|point| !context.has_reached(*point)), Duration::ZERO)
    }
}

/// A value on each timeline, or 0.
type Values = [u64; MAX_QUEUES];

/// For those unfinished submissions of one queue that wait for another, in order: the value, and
/// all that it and the earlier ones wait for, directly or not.
#[derive(Default)]
struct Causes(VecDeque<(u64, Values)>);

impl Causes {
    fn of(&self, value: u64) -> Values {
        let later = self.0.partition_point(|&(own, _)| own <= value);
        later.checked_sub(1).map_or(Values::default(), |last| self.0[last].1)
    }

    /// Notes the newest submission, and forgets those up to `completed`.
    fn push(&mut self, value: u64, causes: Values, completed: u64) {
        while self.0.pop_front_if(|(own, _)| *own <= completed).is_some() {}
        self.0.push_back((value, latest(self.of(value), causes)));
    }
}

fn with_causes(queues: &[Causes], Point { queue, value }: Point) -> Values {
    let mut all = queues[queue].of(value);
    all[queue] = value;
    all
}

fn latest(a: Values, b: Values) -> Values {
    std::array::from_fn(|queue| a[queue].max(b[queue]))
}

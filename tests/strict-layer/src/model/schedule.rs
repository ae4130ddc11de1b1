//! The order in which batches are checked and given to the driver.
//!
//! A batch first *waits* until every signal that it needs has been submitted, since a wait ahead of
//! its signal would block the one real queue. It then gets its clock and is checked, in an order
//! that holding does not change. It is then *held* until it is wanted and no gate stops it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ash::vk;

use super::clock::{Clock, Point};

/// A batch's clock, once it has one.
pub(crate) type Stamp = Arc<OnceLock<Clock>>;

/// How many past signals a timeline remembers. A wait for an older one counts as a wait for the
/// oldest of these, which can only hide a finding.
const SIGNALS_KEPT: usize = 4096;

pub(crate) struct Schedule<B> {
    queues: Vec<QueueState<B>>,
    /// For each timeline semaphore, what comes before each value.
    pub(crate) timelines: HashMap<vk::Semaphore, BTreeMap<u64, Clock>>,
    /// The last signal of each binary semaphore, until something waits for it.
    pub(crate) binaries: HashMap<vk::Semaphore, Stamp>,
    pub(crate) fences: HashMap<vk::Fence, Stamp>,
    /// The batches that another API or process may wait for, until the driver has them.
    pub(crate) awaited_outside: Vec<Stamp>,
    /// What the host has seen finish.
    pub(crate) host: Clock,
    pub(crate) lost: bool,
    forwarded: Clock,
    submitted: u64,
}

struct QueueState<B> {
    waiting: VecDeque<Entry<B>>,
    held: VecDeque<Entry<B>>,
    count: u64,
    last: Option<Stamp>,
}

/// The semaphores and fence of a batch.
#[derive(Default)]
pub(crate) struct Timing {
    pub(crate) waits: Vec<(vk::Semaphore, u64)>,
    pub(crate) signals: Vec<(vk::Semaphore, u64)>,
    pub(crate) fence: vk::Fence,
}

struct Entry<B> {
    batch: B,
    point: Point,
    /// Its place among the batches of all queues.
    order: u64,
    since: Instant,
    /// Only the timeline semaphores: binary ones are in `after`.
    timing: Timing,
    after: Vec<Stamp>,
    /// Of the batch before it on its queue.
    previous: Option<Stamp>,
    /// Complete once the entry is held.
    clock: Clock,
    stamp: Stamp,
    overtaken: bool,
}

/// What is wanted of the driver.
pub(crate) struct Demand<'a> {
    pub(crate) clock: &'a Clock,
    /// By queue.
    pub(crate) gated: &'a [bool],
    /// Refuse while the work is younger than this and nothing has overtaken it.
    pub(crate) patience: Option<Duration>,
}

impl<B> Schedule<B> {
    pub(crate) fn new(queues: usize) -> Self {
        let queue_index =
            || QueueState { waiting: VecDeque::new(), held: VecDeque::new(), count: 0, last: None };
        Self {
            queues: std::iter::repeat_with(queue_index).take(queues).collect(),
            timelines: HashMap::new(),
            binaries: HashMap::new(),
            fences: HashMap::new(),
            awaited_outside: Vec::new(),
            host: Clock::default(),
            lost: false,
            forwarded: Clock::default(),
            submitted: 0,
        }
    }

    /// `clock` is what is known to come before the batch apart from its waits.
    pub(crate) fn submit(
        &mut self,
        queue_index: usize,
        batch: B,
        mut timing: Timing,
        clock: Clock,
    ) -> Stamp {
        let stamp = Stamp::default();
        let binary =
            |(semaphore, _): &mut (vk::Semaphore, u64)| !self.timelines.contains_key(semaphore);
        // A binary semaphore with no known signal was signalled by a swapchain or from outside.
        let waits = timing.waits.extract_if(.., binary);
        let after: Vec<_> = waits.filter_map(|(one, _)| self.binaries.remove(&one)).collect();
        self.binaries
            .extend(timing.signals.extract_if(.., binary).map(|(one, _)| (one, stamp.clone())));
        if timing.fence != vk::Fence::null() {
            self.fences.insert(timing.fence, stamp.clone());
        }
        self.submitted += 1;
        let queue = &mut self.queues[queue_index];
        queue.count += 1;
        let previous = queue.last.replace(stamp.clone());
        let point = Point { queue_index, number: queue.count };
        queue.waiting.push_back(Entry {
            batch,
            point,
            order: self.submitted,
            since: Instant::now(),
            timing,
            after,
            previous,
            clock,
            stamp: stamp.clone(),
            overtaken: false,
        });
        stamp
    }

    /// Gives clocks to the batches whose signals are all known, oldest first, and has them checked.
    /// `reached` says whether a timeline got to a value in some way that the layer did not see.
    /// `check` gets the clock, and the part of it that the batch itself waits for.
    pub(crate) fn resolve(
        &mut self,
        reached: impl Fn(vk::Semaphore, u64) -> bool,
        mut check: impl FnMut(&B, Point, &Clock, &Clock),
    ) {
        loop {
            let heads = self.queues.iter().filter_map(|queue_index| queue_index.waiting.front());
            let ready = heads.filter_map(|entry| Some((entry, self.awaited_by(entry, &reached)?)));
            let Some((entry, awaited)) = ready.min_by_key(|(entry, _)| entry.order) else { return };
            let queue_index = entry.point.queue_index;
            let Some(mut entry) = self.queues[queue_index].waiting.pop_front() else { return };
            let previous = entry.previous.take();
            let mut clock = previous.and_then(|stamp| stamp.get().cloned()).unwrap_or_default();
            clock.join(&awaited);
            clock.include(entry.point);
            check(&entry.batch, entry.point, &clock, &awaited);
            for &(semaphore, value) in &entry.timing.signals {
                self.signal(semaphore, value, clock.clone());
            }
            entry.after.clear();
            entry.clock = entry.stamp.get_or_init(|| clock).clone();
            self.queues[queue_index].held.push_back(entry);
        }
    }

    fn awaited_by(
        &self,
        entry: &Entry<B>,
        reached: impl Fn(vk::Semaphore, u64) -> bool,
    ) -> Option<Clock> {
        let mut clock = entry.clock.clone();
        for stamp in &entry.after {
            clock.join(stamp.get()?);
        }
        for &(semaphore, value) in &entry.timing.waits {
            match self.signal_for(semaphore, value) {
                Some(signal) => clock.join(signal),
                None => reached(semaphore, value).then_some(())?,
            }
        }
        Some(clock)
    }

    pub(crate) fn signal(&mut self, semaphore: vk::Semaphore, value: u64, clock: Clock) {
        let signals = self.timelines.entry(semaphore).or_default();
        signals.insert(value, clock);
        let done = |clock: &Clock| clock.points().all(|point| self.forwarded.covers(point));
        while signals.len() > SIGNALS_KEPT && signals.values().nth(1).is_some_and(done) {
            signals.pop_first();
        }
    }

    /// What comes before the signal that ends a wait for this value.
    pub(crate) fn signal_for(&self, semaphore: vk::Semaphore, value: u64) -> Option<&Clock> {
        self.timelines.get(&semaphore)?.range(value..).next().map(|(_, clock)| clock)
    }

    /// The stamp of the last batch submitted to a queue.
    pub(crate) fn last(&self, queue_index: usize) -> Option<Stamp> {
        self.queues[queue_index].last.clone()
    }

    /// The clocks of a queue's held batches, oldest first.
    pub(crate) fn held(&self, queue_index: usize) -> Vec<Clock> {
        self.queues[queue_index].held.iter().map(|entry| entry.clock.clone()).collect()
    }

    pub(crate) fn is_forwarded(&self, clock: &Clock) -> bool {
        clock.points().all(|point| self.forwarded.covers(point))
    }

    pub(crate) fn backlog(&self) -> usize {
        self.queues
            .iter()
            .map(|queue_index| queue_index.waiting.len() + queue_index.held.len())
            .sum()
    }

    pub(crate) fn lose(&mut self) {
        self.lost = true;
        for queue_index in &mut self.queues {
            queue_index.waiting.clear();
            queue_index.held.clear();
        }
    }

    /// Takes the batches that a demand needs, with their queues, in the order least like that of
    /// their submission that the semaphores allow. `None` if it cannot be met yet.
    pub(crate) fn release(&mut self, demand: &Demand) -> Option<Vec<(usize, B)>> {
        let open = |clock: &Clock| {
            clock
                .points()
                .all(|point| !demand.gated[point.queue_index] || self.forwarded.covers(point))
        };
        if !open(demand.clock) {
            return None;
        }
        let mut wanted = demand.clock.clone();
        let held = self.queues.iter().flat_map(|queue_index| &queue_index.held);
        let needed = held.clone().filter(|entry| demand.clock.covers(entry.point));
        if let Some(patience) = demand.patience
            && let Some(oldest) = needed.min_by_key(|entry| entry.order)
        {
            let mut overtaken = oldest.overtaken;
            for entry in held {
                if entry.order > oldest.order
                    && !entry.clock.covers(oldest.point)
                    && open(&entry.clock)
                {
                    wanted.join(&entry.clock);
                    overtaken = true;
                }
            }
            if !overtaken && oldest.since.elapsed() < patience {
                return None;
            }
        }
        Some(std::iter::from_fn(|| self.take_newest(&wanted)).collect())
    }

    fn take_newest(&mut self, wanted: &Clock) -> Option<(usize, B)> {
        let ready = |entry: &&Entry<B>| {
            let met = |point: Point| {
                point.queue_index == entry.point.queue_index || self.forwarded.covers(point)
            };
            wanted.covers(entry.point) && entry.clock.points().all(met)
        };
        let heads = self.queues.iter().filter_map(|queue_index| queue_index.held.front());
        let queue_index = heads.filter(ready).max_by_key(|entry| entry.order)?.point.queue_index;
        let taken = self.queues[queue_index].held.pop_front()?;
        self.forwarded.include(taken.point);
        for entry in self.queues.iter_mut().flat_map(|queue_index| &mut queue_index.held) {
            entry.overtaken |= entry.order < taken.order;
        }
        Some((queue_index, taken.batch))
    }
}

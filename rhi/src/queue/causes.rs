//! What else is known to have finished once a submission has.
//!
//! A wait on the host names these points too, which costs no time, since they come first. Without
//! them, synchronization validation 1.4.341 forgets the accesses of the queue that was waited for
//! but keeps the older ones of other queues, and reports hazards against those. This can go once
//! the layer follows semaphores back from a wait on the host.

use std::collections::VecDeque;

use crate::track::MAX_QUEUES;

/// A value on each timeline, or 0.
pub(super) type Values = [u64; MAX_QUEUES];

/// For those unfinished submissions of one queue that wait for another, in order: the value, and
/// all that it and the earlier ones wait for, directly or not.
#[derive(Default)]
pub(super) struct Causes(VecDeque<(u64, Values)>);

impl Causes {
    pub(super) fn of(&self, value: u64) -> Values {
        let later = self.0.partition_point(|&(own, _)| own <= value);
        later.checked_sub(1).map_or(Values::default(), |last| self.0[last].1)
    }

    /// Notes the newest submission, and forgets those up to `completed`.
    pub(super) fn push(&mut self, value: u64, causes: Values, completed: u64) {
        while self.0.pop_front_if(|(own, _)| *own <= completed).is_some() {}
        self.0.push_back((value, latest(self.of(value), causes)));
    }
}

pub(super) fn latest(a: Values, b: Values) -> Values {
    std::array::from_fn(|queue| a[queue].max(b[queue]))
}

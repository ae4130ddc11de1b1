//! The lock order, written down once and checked in debug builds.
//!
//! 1. Queues, by rising index.
//! 2. Resource states, by rising id.
//! 3. Heap states, by rising id.
//! 4. Leaves: pending lists, staging, descriptor pools, views, the registry. These are plain
//!    mutexes, under which no other lock is taken and no user code runs.

use std::{
    cell::Cell,
    ops::{Deref, DerefMut},
};

use parking_lot::{Mutex, MutexGuard};

use crate::track::MAX_QUEUES;

/// A place in the lock order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(u64);

impl Rank {
    pub(crate) fn queue(index: usize) -> Self {
        Self(1 + index as u64)
    }

    pub(crate) fn resource(id: u64) -> Self {
        Self(1 + MAX_QUEUES as u64 + id)
    }

    pub(crate) fn heap(id: u64) -> Self {
        Self(1 << 63 | id)
    }
}

thread_local! {
    /// How many ranked locks this thread holds, and the last one it took.
    static HELD: Cell<(usize, Rank)> = const { Cell::new((0, Rank(0))) };
}

/// A mutex with a place in the lock order. A thread takes a rising series of them, and lets go
/// of all before it starts another series.
pub(crate) struct Ranked<T> {
    rank: Rank,
    mutex: Mutex<T>,
}

impl<T> Ranked<T> {
    pub(crate) fn new(rank: Rank, value: T) -> Self {
        Self { rank, mutex: Mutex::new(value) }
    }

    pub(crate) fn lock(&self) -> Guard<'_, T> {
        if cfg!(debug_assertions) {
            let (count, last) = HELD.get();
            assert!(count == 0 || last < self.rank, "lock order: {:?} after {last:?}", self.rank);
            HELD.set((count + 1, self.rank));
        }
        Guard(self.mutex.lock())
    }
}

pub(crate) struct Guard<'a, T>(MutexGuard<'a, T>);

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            let (count, last) = HELD.get();
            HELD.set((count - 1, last));
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "lock order"]
    fn a_queue_after_a_resource_is_caught() {
        let queue = Ranked::new(Rank::queue(3), ());
        let resource = Ranked::new(Rank::resource(0), ());
        let _held = resource.lock();
        let _wrong = queue.lock();
    }
}

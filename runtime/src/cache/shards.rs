//! Values behind locks that a reader need not write to.
//!
//! A read-write lock moves its cache line to each reader's core, which is most of the cost of a hit
//! from many threads. Here a reader names its shard in a *reader slot*, on a line of its own, and then
//! looks for a writer. A writer raises its flag, and then looks at the slots. Both are sequentially
//! consistent, so at least one sees the other: the reader takes the lock instead, or the writer
//! waits for it to leave.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicU32, Mutex, UnsafeCell, between_seq_cst, spin_while};

pub(crate) struct Shards<T> {
    shards: Box<[CachePadded<Shard<T>>]>,
    /// One more than the index of the shard that is being read, or 0.
    slots: Box<[CachePadded<AtomicU32>]>,
}

struct Shard<T> {
    /// Raised only under the lock.
    writing: AtomicU32,
    lock: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: it hands out `&T` to many threads or `&mut T` to one, as a read-write lock does.
unsafe impl<T: Send + Sync> Sync for Shard<T> {}

/// Empties a slot or lowers a flag, after a panic too.
struct Clear<'a>(&'a AtomicU32);

impl Drop for Clear<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}

impl<T: Default> Shards<T> {
    /// Both counts are rounded up to a power of two.
    pub(crate) fn new(shards: u16, slots: u16) -> Self {
        let shard = || Shard {
            writing: AtomicU32::new(0),
            lock: Mutex::new(()),
            value: UnsafeCell::new(T::default()),
        };
        Self {
            shards: (0..shards.next_power_of_two()).map(|_| shard().into()).collect(),
            slots: (0..slots.next_power_of_two()).map(|_| AtomicU32::new(0).into()).collect(),
        }
    }
}

/// Any number stands for a shard or a slot, by its lowest bits.
impl<T> Shards<T> {
    pub(crate) fn count(&self) -> usize {
        self.shards.len()
    }

    /// The shard, and what a slot holds while it is read.
    #[inline]
    fn get(&self, shard: usize) -> (&Shard<T>, u32) {
        let index = shard & (self.shards.len() - 1);
        (&self.shards[index], index as u32 + 1)
    }

    /// For a short read, since writers spin meanwhile. Threads may share a slot, but are slower.
    #[inline]
    pub(crate) fn read_briefly<R>(
        &self,
        shard: usize,
        slot: usize,
        read: impl FnOnce(&T) -> R,
    ) -> R {
        let (shard, mark) = self.get(shard);
        let slot = &self.slots[slot & (self.slots.len() - 1)];
        let announced =
            slot.compare_exchange(0, mark, SeqCst, Relaxed).is_ok().then(|| Clear(slot));
        between_seq_cst();
        let announced = announced.filter(|_| shard.writing.load(SeqCst) == 0);
        let _locked = announced.is_none().then(|| shard.lock.lock());
        // SAFETY: a writer waits for the slot or for the lock, and we hold one of them.
        shard.value.with(|value| read(unsafe { &*value }))
    }

    pub(crate) fn read<R>(&self, shard: usize, read: impl FnOnce(&T) -> R) -> R {
        let (shard, _) = self.get(shard);
        let _locked = shard.lock.lock();
        // SAFETY: the lock keeps writers out.
        shard.value.with(|value| read(unsafe { &*value }))
    }

    pub(crate) fn write<R>(&self, shard: usize, write: impl FnOnce(&mut T) -> R) -> R {
        let (shard, mark) = self.get(shard);
        let _locked = shard.lock.lock();
        shard.writing.store(1, SeqCst);
        let _raised = Clear(&shard.writing);
        between_seq_cst();
        self.slots.iter().for_each(|slot| spin_while(|| slot.load(SeqCst) == mark));
        // SAFETY: earlier readers have left their slots, and later ones wait for the lock.
        shard.value.with_mut(|value| write(unsafe { &mut *value }))
    }
}

//! Each thread's idle command pools.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use crossbeam_queue::ArrayQueue;
use thread_local::ThreadLocal;

use super::Pool;
use crate::{Device, Queue, Result, track::MAX_QUEUES};

/// How many idle pools a thread keeps for each queue. As many again can wait among its returns.
const MAX_IDLE: usize = 64;

type Returns = Arc<ArrayQueue<Box<Pool>>>;

/// One thread's idle pools for one queue.
struct IdlePools {
    /// Where any thread puts them back.
    returns: Returns,
    /// The oldest comes last.
    #[expect(clippy::vec_box, reason = "a pool is large, and moves with its lease")]
    sorted: RefCell<Vec<Box<Pool>>>,
}

impl Default for IdlePools {
    fn default() -> Self {
        Self { returns: Arc::new(ArrayQueue::new(MAX_IDLE)), sorted: RefCell::default() }
    }
}

impl IdlePools {
    /// The oldest pool, so that a steady load keeps to a few warm ones. If all that a burst left
    /// were used in rotation, each would grow to the largest recording, in our memory and in the driver's.
    fn take(&self) -> Option<Box<Pool>> {
        let mut sorted = self.sorted.borrow_mut();
        while let Some(pool) = self.returns.pop() {
            let place = sorted.partition_point(|other| other.id > pool.id);
            sorted.insert(place, pool);
        }
        let surplus = sorted.len().saturating_sub(MAX_IDLE);
        sorted.drain(..surplus);
        sorted.pop()
    }
}

/// The device owns every thread's idle pools, and a new thread inherits those of one that has ended.
#[derive(Default)]
pub(crate) struct Pools(ThreadLocal<[IdlePools; MAX_QUEUES]>);

/// A whole pool, from the start of a recording until it retires or is dropped. It is then reset,
/// by whichever thread that happens on, and goes back to the thread that took it.
pub(crate) struct Lease {
    pool: Option<Box<Pool>>,
    home: Returns,
}

impl Lease {
    pub(super) fn new(device: &Device, role: Queue, secondary: bool) -> Result<Self> {
        let queue = device.context().queue(role);
        let idle = &device.0.pools.0.get_or_default()[queue];
        let mut pool = match idle.take() {
            Some(pool) => pool,
            None => Box::new(Pool::new(device, queue)?),
        };
        pool.open(role, secondary);
        Ok(Self { pool: Some(pool), home: idle.returns.clone() })
    }
}

impl Deref for Lease {
    type Target = Pool;

    #[inline]
    fn deref(&self) -> &Pool {
        self.pool.as_ref().expect("it is taken only on drop")
    }
}

impl DerefMut for Lease {
    #[inline]
    fn deref_mut(&mut self) -> &mut Pool {
        self.pool.as_mut().expect("it is taken only on drop")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: a submitted lease is dropped only when it retires.
        if let Some(pool) = self.pool.take().and_then(|pool| unsafe { pool.reset() }) {
            _ = self.home.push(pool);
        }
    }
}

//! Each thread's idle command pools.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use crossbeam_queue::ArrayQueue;
use thread_local::ThreadLocal;

use super::Pool;
use crate::{Device, Queue, Result, track::MAX_QUEUES};

/// How many idle pools a thread keeps for each queue.
const SHELF: usize = 64;

type Shelf = Arc<ArrayQueue<Box<Pool>>>;

/// The device owns every thread's shelves, and a new thread inherits those of one that has ended.
#[derive(Default)]
pub(crate) struct Pools(ThreadLocal<[Shelf; MAX_QUEUES]>);

/// A whole pool, from the start of a recording until it retires or is dropped. It is then reset,
/// by whichever thread that happens on, and goes back to the thread that took it.
pub(crate) struct Lease {
    pool: Option<Box<Pool>>,
    home: Shelf,
}

impl Lease {
    pub(super) fn new(device: &Device, role: Queue, secondary: bool) -> Result<Self> {
        let queue = device.context().queue(role);
        let shelves = || std::array::from_fn(|_| Arc::new(ArrayQueue::new(SHELF)));
        let home = device.0.pools.0.get_or(shelves)[queue].clone();
        let mut pool = match home.pop() {
            Some(pool) => pool,
            None => Box::new(Pool::new(device, queue)?),
        };
        pool.open(role, secondary);
        Ok(Self { pool: Some(pool), home })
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

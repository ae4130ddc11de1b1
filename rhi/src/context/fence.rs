//! A point on a queue's timeline.

use std::{
    fmt,
    future::poll_fn,
    pin::Pin,
    sync::{Arc, atomic::Ordering},
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use ash::vk;
use parking_lot::Mutex;

use super::{Context, timeline::PATIENCE};
use crate::{Result, track::Point};

/// The end of a submission. Poll it, wait for it, `.await` it or give it a callback; or drop it,
/// which changes nothing.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(cmd: Encoder) -> Result<()> {
/// let fence = cmd.submit()?;
/// fence.on_done(|result| println!("retired: {result:?}"));
/// fence.wait()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Fence {
    pub(crate) context: Arc<Context>,
    pub(crate) point: Point,
}

impl Fence {
    /// The fence of the last submission to `queue`.
    pub(crate) fn last(context: &Arc<Context>, queue: usize) -> Self {
        let value = context.timelines[queue].submitted.load(Ordering::Acquire);
        Self { context: context.clone(), point: Point { queue, value } }
    }

    /// Whether the work has finished. Never blocks.
    ///
    /// # Errors
    /// If the device was lost first.
    pub fn is_done(&self) -> Result<bool> {
        self.context.reaches(self.point, Duration::ZERO)
    }

    /// Blocks until the work has finished.
    ///
    /// # Errors
    /// If the device is lost first.
    pub fn wait(&self) -> Result<()> {
        while !self.context.reaches(self.point, PATIENCE)? {}
        Ok(())
    }

    /// Blocks for at most `timeout`, and says whether the work has finished.
    ///
    /// # Errors
    /// If the device is lost first.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        loop {
            let left = timeout.saturating_sub(start.elapsed());
            let done = self.context.reaches(self.point, left.min(PATIENCE))?;
            if done || left.is_zero() {
                return Ok(done);
            }
        }
    }

    /// Calls `callback` once the work has finished and let go of what it used, or the device is
    /// lost. It runs on the queue's completion thread, or here if that moment has passed, so it
    /// should only hand work on.
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let Self { context, point } = self;
        context.timelines[point.queue].on_retired(context, point.value, Box::new(callback));
    }

    /// The same, but only after the callbacks that it already has.
    pub(crate) fn on_quiet(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let Self { context, point } = self;
        context.timelines[point.queue].on_quiet(context, point.value, Box::new(callback));
    }

    /// The timeline semaphore and its value, for your own submissions to wait on. The semaphore
    /// lives at least as long as this fence, or the device.
    pub fn raw(&self) -> (vk::Semaphore, u64) {
        (self.context.timelines[self.point.queue].semaphore, self.point.value)
    }
}

impl IntoFuture for Fence {
    type Output = Result<()>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        let slot = Arc::new(Mutex::new((None::<Result<()>>, Waker::noop().clone())));
        let filled = slot.clone();
        self.on_done(move |result| {
            let (_, waker) =
                std::mem::replace(&mut *filled.lock(), (Some(result), Waker::noop().clone()));
            waker.wake();
        });
        Box::pin(poll_fn(move |task| {
            let (result, waker) = &mut *slot.lock();
            waker.clone_from(task.waker());
            result.take().map_or(Poll::Pending, Poll::Ready)
        }))
    }
}

impl fmt::Debug for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fence({} {})", self.context.role(self.point.queue), self.point.value)
    }
}

//! Awaiting a handle on any executor.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake};

use super::{Handle, Ready};
use crate::error::Error;
use crate::execution::node::state::AWAITED;

/// The future of `handle.await`. Its first poll starts lazy work.
#[derive(Debug)]
#[must_use = "a future does nothing until it is polled"]
pub struct HandleFuture<T> {
    handle: Handle<T>,
    waker_key: Option<usize>,
}

impl<T> Handle<T> {
    /// Calls `callback` when this has become ready or has failed: on the thread that finishes it,
    /// or here if that has happened. So it should be brief, and must not wait.
    ///
    /// Unlike a step or a wait, this neither starts the work, nor keeps it alive, nor raises it.
    pub fn on_finished(&self, callback: impl FnOnce() + Send + 'static) {
        let callback = Arc::new(Callback(Mutex::new(Some(callback))));
        if self.is_finished() || self.node.add_waker(None, callback.clone().into()).is_none() {
            callback.wake();
        }
    }
}

struct Callback<F>(Mutex<Option<F>>);

impl<F: FnOnce()> Wake for Callback<F> {
    fn wake(self: Arc<Self>) {
        let callback = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        callback.into_iter().for_each(|callback| callback());
    }
}

impl<T> IntoFuture for Handle<T> {
    type Output = Result<Ready<T>, Error>;
    type IntoFuture = HandleFuture<T>;

    fn into_future(self) -> HandleFuture<T> {
        HandleFuture { handle: self, waker_key: None }
    }
}

impl<T> IntoFuture for &Handle<T> {
    type Output = Result<Ready<T>, Error>;
    type IntoFuture = HandleFuture<T>;

    fn into_future(self) -> HandleFuture<T> {
        self.clone().into_future()
    }
}

impl<T> Future for HandleFuture<T> {
    type Output = Result<Ready<T>, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { handle, waker_key } = self.get_mut();
        if !handle.is_finished() {
            handle.node.demand(AWAITED);
            handle.node.start();
            *waker_key = handle.node.add_waker(*waker_key, context.waker().clone());
            if waker_key.is_some() {
                return Poll::Pending;
            }
        }
        *waker_key = None;
        Poll::Ready(handle.error().map_or_else(|| Ok(handle.clone().assume_ready()), Err))
    }
}

impl<T> Drop for HandleFuture<T> {
    fn drop(&mut self) {
        if let Some(key) = self.waker_key {
            self.handle.node.remove_waker(key);
        }
    }
}

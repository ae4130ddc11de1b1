//! A handle that is known to have its value.

use std::fmt;
use std::ops::Deref;

use super::Handle;

/// Shared ownership of a finished value, like an `Arc<T>`. `.await` and joins give these.
pub struct Ready<T>(Handle<T>);

impl<T> Handle<T> {
    /// Shared ownership of the value, if it is ready.
    pub fn to_ready(&self) -> Option<Ready<T>> {
        self.is_ready().then(|| Ready(self.clone()))
    }

    /// For a handle that is an input of the running task, or that was seen to be ready.
    pub(crate) fn assume_ready(self) -> Ready<T> {
        debug_assert!(self.is_ready());
        Ready(self)
    }
}

impl<T> Deref for Ready<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.try_get().expect("a ready handle stays ready")
    }
}

impl<T> AsRef<T> for Ready<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T> From<Ready<T>> for Handle<T> {
    fn from(ready: Ready<T>) -> Self {
        ready.0
    }
}

impl<T> Clone for Ready<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: fmt::Debug> fmt::Debug for Ready<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

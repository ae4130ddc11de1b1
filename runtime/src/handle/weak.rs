//! A handle that does not say the result is wanted.

use std::fmt;
use std::marker::PhantomData;

use super::Handle;
use crate::execution::node::NodeRef;

/// Points at a value, or at work in flight, without keeping either alive.
///
/// ```
/// # let scheduler = kelson_runtime::Scheduler::new();
/// let (promise, handle) = scheduler.promise::<u32>();
/// let weak = handle.downgrade();
/// assert_eq!(weak.upgrade().as_ref(), Some(&handle));
///
/// drop(handle);
/// assert!(weak.upgrade().is_none() && !promise.is_wanted());
/// ```
pub struct WeakHandle<T> {
    node: NodeRef,
    value: PhantomData<fn(T) -> T>,
}

impl<T> Handle<T> {
    /// A weak handle to the same work.
    pub fn downgrade(&self) -> WeakHandle<T> {
        WeakHandle { node: NodeRef::clone(&self.node), value: PhantomData }
    }
}

impl<T> WeakHandle<T> {
    /// A handle to the same work, finished or not. Once this has failed it always fails.
    #[inline]
    pub fn upgrade(&self) -> Option<Handle<T>> {
        Some(Handle { node: self.node.upgrade()?, value: PhantomData })
    }

    /// Whether some [`Handle`] to the work still exists.
    pub fn is_alive(&self) -> bool {
        self.node.is_wanted()
    }

    #[inline]
    pub(crate) fn node(&self) -> &NodeRef {
        &self.node
    }
}

impl<T> Clone for WeakHandle<T> {
    fn clone(&self) -> Self {
        Self { node: self.node.clone(), value: PhantomData }
    }
}

impl<T> fmt::Debug for WeakHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WeakHandle").field("alive", &self.is_alive()).finish()
    }
}

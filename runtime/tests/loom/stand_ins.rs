//! What the modelled files import from the rest of the crate.

pub(crate) mod sync {
    use std::ops::{Deref, DerefMut};

    pub(crate) use loom::cell::UnsafeCell;
    pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64, fence};

    macro_rules! const_thread_local {
        ($(#[$doc:meta])* static $name:ident: $type:ty = const $value:block;) => {
            loom::thread_local!(static $name: $type = $value);
        };
    }
    pub(crate) use const_thread_local as thread_local;

    /// Loom's mutex with parking_lot's interface.
    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    /// Empty only during a wait.
    pub(crate) struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> Guard<'_, T> {
            Guard(Some(self.0.lock().unwrap()))
        }
    }

    impl<T> Deref for Guard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.0.as_ref().unwrap()
        }
    }

    impl<T> DerefMut for Guard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.0.as_mut().unwrap()
        }
    }

    pub(crate) struct Condvar(loom::sync::Condvar);

    impl Condvar {
        pub(crate) fn new() -> Self {
            Self(loom::sync::Condvar::new())
        }

        pub(crate) fn wait<T>(&self, guard: &mut Guard<'_, T>) {
            guard.0 = Some(self.0.wait(guard.0.take().unwrap()).unwrap());
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }

        pub(crate) fn notify_all(&self) {
            self.0.notify_all();
        }
    }
}

pub(crate) mod pool {
    use std::sync::Arc;

    use super::sync::Mutex;
    use crate::node::NodeRef;

    /// A plain queue. Every node holds it, so its count shows whether all were freed.
    pub(crate) type PoolRef = Arc<Mutex<Vec<NodeRef>>>;

    pub(crate) fn enqueue(task: NodeRef) {
        let pool = task.pool().unwrap().clone();
        pool.lock().push(task);
    }
}

pub(crate) mod trace {
    /// No model records a trace.
    pub(crate) enum Span {}

    impl Span {
        pub(crate) fn queue(&self) {}
        pub(crate) fn start(&self) {}
        pub(crate) fn end(&self) {}
        pub(crate) fn forward_to(&self, _: &Self) {}
    }
}

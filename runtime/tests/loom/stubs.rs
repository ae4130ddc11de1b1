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

    pub(crate) fn between_seq_cst() {
        fence(std::sync::atomic::Ordering::SeqCst);
    }

    pub(crate) fn spin_while(mut condition: impl FnMut() -> bool) {
        while condition() {
            loom::thread::yield_now();
        }
    }

    /// Loom's mutex with parking_lot's interface.
    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    /// Empty only during a wait.
    pub(crate) struct MutexGuard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            MutexGuard(Some(self.0.lock().unwrap()))
        }
    }

    impl<T> Deref for MutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.0.as_ref().unwrap()
        }
    }

    impl<T> DerefMut for MutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.0.as_mut().unwrap()
        }
    }

    pub(crate) struct Condvar(loom::sync::Condvar);

    impl Condvar {
        pub(crate) fn new() -> Self {
            Self(loom::sync::Condvar::new())
        }

        pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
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

pub(crate) mod blocks {
    use std::alloc::Layout;
    use std::ptr::NonNull;

    /// Loom fails a model that leaks one of these.
    pub(crate) fn allocate<T>() -> NonNull<T> {
        // SAFETY: a node is not empty.
        NonNull::new(unsafe { loom::alloc::alloc(Layout::new::<T>()) }).unwrap().cast()
    }

    pub(crate) unsafe fn free<T>(pointer: NonNull<T>) {
        // SAFETY: it came from `allocate::<T>`.
        unsafe { loom::alloc::dealloc(pointer.as_ptr().cast(), Layout::new::<T>()) }
    }
}

pub(crate) mod pool {
    use super::sync::Mutex;
    use crate::node::NodeRef;

    pub(crate) type PoolId = ();

    loom::lazy_static! {
        static ref QUEUE: Mutex<Vec<NodeRef>> = Mutex::new(Vec::new());
    }

    pub(crate) fn enqueue(task: NodeRef) {
        QUEUE.lock().push(task);
    }

    pub(crate) fn may_block<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    pub(crate) fn pop() -> Option<NodeRef> {
        QUEUE.lock().pop()
    }
}

pub(crate) mod span {
    /// No model records a trace.
    pub(crate) enum Span {}

    impl Span {
        pub(crate) fn queue(&self) {}
        pub(crate) fn start(&self) {}
        pub(crate) fn end(&self) {}
        pub(crate) fn forward_to(&self, _: &Self) {}
    }
}

//! A value for each thread, found in three instructions.
//!
//! The `thread_local` crate does the same job, but its look-up costs as much as recording a line.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// Each value belongs to one thread at a time. That of a thread which has exited passes to the next
/// new one, so short-lived threads do not pile them up.
pub(super) struct PerThread<T> {
    /// Never 0, and never used again in this process.
    id: u64,
    /// Only grows. The thread that owns a value holds the strong end of its token.
    values: Mutex<Vec<(Arc<T>, Weak<()>)>>,
}

/// A thread's hold on one value.
struct Claim {
    id: u64,
    value: NonNull<()>,
    token: Arc<()>,
}

struct Claims(RefCell<Vec<Claim>>);

thread_local! {
    /// The latest claim that this thread used. Having no destructor makes it cheap to reach.
    static LATEST: Cell<(u64, NonNull<()>)> = const { Cell::new((0, NonNull::dangling())) };
    static CLAIMS: Claims = const { Claims(RefCell::new(Vec::new())) };
}

impl Drop for Claims {
    fn drop(&mut self) {
        LATEST.set((0, NonNull::dangling()));
    }
}

impl<T: Default> PerThread<T> {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), values: Mutex::default() }
    }

    /// The calling thread's value. `None` only late in the thread's exit.
    #[inline(always)]
    pub(super) fn get(&self) -> Option<&T> {
        let (id, latest) = LATEST.with(Cell::get);
        let value = if id == self.id { latest } else { self.find()? };
        // SAFETY: a claim with this id points at one of `values`, which live as long as `self`.
        Some(unsafe { value.cast::<T>().as_ref() })
    }

    #[cold]
    #[inline(never)]
    fn find(&self) -> Option<NonNull<()>> {
        let find = |Claims(claims): &Claims| {
            let mut claims = claims.borrow_mut();
            if let Some(claim) = claims.iter().find(|claim| claim.id == self.id) {
                return claim.value;
            }
            // Forget claims on a `PerThread` that is gone.
            claims.retain(|claim| Arc::weak_count(&claim.token) > 0);
            claims.push_mut(self.claim()).value
        };
        CLAIMS.try_with(find).ok().inspect(|&value| LATEST.set((self.id, value)))
    }

    fn claim(&self) -> Claim {
        let mut values = self.values.lock();
        let token = Arc::new(());
        let free = values.iter().position(|(_, owner)| owner.strong_count() == 0);
        // Pairs with the release in the drop of the last owner's token, whose writes become ours.
        std::sync::atomic::fence(Ordering::Acquire);
        let (value, owner) = match free {
            Some(index) => &mut values[index],
            None => values.push_mut(Default::default()),
        };
        *owner = Arc::downgrade(&token);
        Claim { id: self.id, value: NonNull::from(&**value).cast(), token }
    }

    /// Visits the values of all threads. Meanwhile no new thread gets one.
    pub(super) fn for_each(&self, mut visit: impl FnMut(&T)) {
        self.values.lock().iter().for_each(|(value, _)| visit(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_threads_have_their_own_value_and_exited_ones_pass_it_on() {
        let [first, second] = [(); 2].map(|()| PerThread::<AtomicU64>::new());
        let add = |to: &PerThread<AtomicU64>, n| to.get().unwrap().fetch_add(n, Ordering::Relaxed);
        for _ in 0..10 {
            add(&first, 1);
            add(&second, 5);
            std::thread::scope(|scope| scope.spawn(|| add(&first, 100)).join().unwrap());
        }
        let mut values = Vec::new();
        first.for_each(|value| values.push(value.load(Ordering::Relaxed)));
        assert_eq!(values, [10, 1000]);
    }
}

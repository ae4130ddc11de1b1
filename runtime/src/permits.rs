//! An asynchronous weighted semaphore.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use crate::execution::node::{NodeRef, Observer};
use crate::handle::{Handle, Promise};
use crate::priority::Priority;
use crate::scheduler::Scheduler;

/// A budget, such as bytes of memory, that work waits for without holding a thread.
///
/// Requests are served by their handles' current priority, then in order of arrival. One that does
/// not fit holds back those behind it, so large requests never starve. A request for more than the
/// whole capacity is granted when nothing else is held. Clones share the budget.
///
/// ```
/// # use kelson_runtime::{Permits, Scheduler};
/// # let scheduler = Scheduler::new();
/// let memory = Permits::new(&scheduler, 256 << 20);
/// let sum = memory.acquire(1 << 20).map(|_permit| vec![1; 1 << 18].iter().sum::<u32>());
/// sum.wait().unwrap();
/// ```
///
/// Work that holds a permit must not wait for work that needs another from the same budget.
#[derive(Clone)]
pub struct Permits {
    scheduler: Scheduler,
    budget: Arc<Budget>,
}

/// A share of a [`Permits`] budget. It returns when its handle and all its clones are dropped.
///
/// In `acquire(n).map(work)` that is when `work` returns, unless `work` keeps a clone.
#[derive(Clone)]
pub struct Permit(Arc<Share>);

struct Share {
    budget: Arc<Budget>,
    weight: u64,
}

struct Budget {
    capacity: u64,
    next_ticket: AtomicU64,
    state: Mutex<State>,
}

type Position = (Reverse<Priority>, u64);

#[derive(Default)]
struct State {
    held: u64,
    queue: BTreeMap<Position, Request>,
    /// Some thread is in the loop of `serve`, and will see any change.
    serving: bool,
}

struct Request {
    weight: u64,
    promise: Promise<Permit>,
}

impl Permits {
    /// A budget of `capacity` units.
    pub fn new(scheduler: &Scheduler, capacity: u64) -> Self {
        let budget = Budget { capacity, next_ticket: AtomicU64::new(0), state: Mutex::default() };
        Self { scheduler: scheduler.clone(), budget: Arc::new(budget) }
    }

    /// Asks for `weight` units. Dropping the handle withdraws the request.
    pub fn acquire(&self, weight: u64) -> Handle<Permit> {
        self.request(weight, None)
    }

    /// As [`acquire`](Self::acquire), with a priority that counts from the start.
    pub fn acquire_with_priority(&self, weight: u64, priority: Priority) -> Handle<Permit> {
        self.request(weight, Some(priority))
    }

    fn request(&self, weight: u64, priority: Option<Priority>) -> Handle<Permit> {
        let ticket = self.budget.next_ticket.fetch_add(1, Relaxed);
        let watch = Arc::new(Watch { budget: Arc::downgrade(&self.budget), ticket });
        let task = priority.into_iter().fold(self.scheduler.task(), |task, p| task.priority(p));
        let (promise, handle) = task.name("permit").observed_promise(Some(watch));
        let mut state = self.budget.state.lock();
        state.queue.insert((Reverse(promise.priority()), ticket), Request { weight, promise });
        self.budget.serve(state);
        handle
    }

    /// `weight` units now, if they fit and no request is waiting.
    pub fn try_acquire(&self, weight: u64) -> Option<Permit> {
        let mut state = self.budget.state.lock();
        (state.queue.is_empty() && self.budget.fits(state.held, weight))
            .then(|| self.budget.grant(&mut state, weight))
    }

    /// The size of the budget.
    pub fn capacity(&self) -> u64 {
        self.budget.capacity
    }

    /// The units that are held now.
    pub fn held(&self) -> u64 {
        self.budget.state.lock().held
    }

    /// The number of requests that are waiting.
    pub fn waiting(&self) -> usize {
        self.budget.state.lock().queue.len()
    }
}

impl Permit {
    /// The units that were asked for.
    pub fn weight(&self) -> u64 {
        self.0.weight
    }
}

impl Budget {
    fn fits(&self, held: u64, weight: u64) -> bool {
        held == 0 || held.checked_add(weight).is_some_and(|total| total <= self.capacity)
    }

    fn grant(self: &Arc<Self>, state: &mut State, weight: u64) -> Permit {
        state.held += weight;
        Permit(Arc::new(Share { budget: self.clone(), weight }))
    }

    /// Grants what fits. A permit can come straight back, so this loops where it could recurse.
    fn serve(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        if std::mem::replace(&mut state.serving, true) {
            return;
        }
        while let held = state.held
            && let Some(first) = state.queue.first_entry()
            && self.fits(held, first.get().weight)
        {
            let Request { weight, promise } = first.remove();
            let permit = self.grant(&mut state, weight);
            MutexGuard::unlocked(&mut state, || promise.resolve(permit));
        }
        state.serving = false;
    }
}

impl State {
    fn remove(&mut self, ticket: u64) -> Option<Request> {
        Priority::ALL
            .into_iter()
            .find_map(|priority| self.queue.remove(&(Reverse(priority), ticket)))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut state = self.budget.state.lock();
        state.held -= self.weight;
        self.budget.serve(state);
    }
}

/// Keeps a request's place in the queue in step with its handle.
struct Watch {
    budget: Weak<Budget>,
    ticket: u64,
}

impl Observer for Watch {
    fn reprioritized(&self) {
        let Some(budget) = self.budget.upgrade() else { return };
        let mut state = budget.state.lock();
        if let Some(request) = state.remove(self.ticket) {
            state.queue.insert((Reverse(request.promise.priority()), self.ticket), request);
            budget.serve(state);
        }
    }

    fn abandoned(&self, _: &NodeRef) {
        let Some(budget) = self.budget.upgrade() else { return };
        let mut state = budget.state.lock();
        if let Some(withdrawn) = state.remove(self.ticket) {
            budget.serve(state);
            drop(withdrawn);
        }
    }
}

impl fmt::Debug for Permits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permits")
            .field("capacity", &self.capacity())
            .field("held", &self.held())
            .field("waiting", &self.waiting())
            .finish()
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.weight()).finish()
    }
}

//! An asynchronous weighted semaphore.
//!
//! A task whose read hangs would keep its permit from all others. So the permit of a *stalled* task
//! does not count against the capacity until the task wakes. It may be using its units all the same,
//! so that overdraft has a limit, with some more room for small requests.
//!
//! A request that the overdraft keeps out must not hold back smaller ones that it lets in. So
//! requests queue by *class*, each of which spans a factor of two in weight, and only the first of
//! each class is looked at.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use crate::execution::node::{NodeRef, Observer};
use crate::execution::pool::{self, StallListener};
use crate::handle::{Handle, Promise};
use crate::priority::Priority;
use crate::scheduler::Scheduler;

/// The most that may be stalled, in capacities. Small requests may take it to one more.
const OVERDRAFT: u64 = 4;
/// A small request is for at most this part of the capacity.
const SMALL: u64 = 8;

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
    /// Changes only under the budget's lock.
    stalled: AtomicBool,
}

struct Budget {
    capacity: u64,
    next_ticket: AtomicU64,
    state: Mutex<State>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    class: u32,
    priority: Reverse<Priority>,
    ticket: u64,
}

#[derive(Default)]
struct State {
    held: u64,
    /// The part of `held` whose tasks are stalled.
    stalled: u64,
    /// The same, with no permit counted as more than the capacity.
    overdraft: u64,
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
        let class = (self.budget.capacity / weight.max(1)).max(1).ilog2();
        let watch = Arc::new(Watch { budget: Arc::downgrade(&self.budget), class, ticket });
        let task = priority.into_iter().fold(self.scheduler.task(), |task, p| task.priority(p));
        let (promise, handle) = task.name("permit").observed_promise(Some(watch));
        let mut state = self.budget.state.lock();
        state.insert(class, ticket, Request { weight, promise });
        self.budget.serve(state);
        handle
    }

    /// `weight` units now, if they fit and no request is waiting.
    pub fn try_acquire(&self, weight: u64) -> Option<Permit> {
        let mut state = self.budget.state.lock();
        let budget = &self.budget;
        let fits = budget.may_overdraw(&state, weight) && budget.fits(&state, weight);
        (fits && budget.next(&state).is_none()).then(|| self.budget.grant(&mut state, weight))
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

    /// As [`may_block`](crate::may_block), for work that this permit pays for. While its thread
    /// has not woken for a quarter of a second, the units are lent to other requests. At most five
    /// times the capacity is lent like that.
    ///
    /// The permit is moved into `work`, which decides when it returns.
    pub fn may_block<R>(self, work: impl FnOnce(Self) -> R) -> R {
        pool::may_block_with(Arc::<Share>::downgrade(&self.0), || work(self))
    }
}

impl Budget {
    fn fits(&self, state: &State, weight: u64) -> bool {
        let active = state.held - state.stalled;
        (active == 0 || active.saturating_add(weight) <= self.capacity)
            && state.held.checked_add(weight).is_some()
    }

    /// Whether the overdraft would stay within its limit if this request stalled too.
    fn may_overdraw(&self, state: &State, weight: u64) -> bool {
        let limit = OVERDRAFT + u64::from(weight <= self.capacity / SMALL);
        let all = state.overdraft.saturating_add(weight.min(self.capacity));
        all <= self.capacity.saturating_mul(limit)
    }

    /// The request to serve next. Those that only stalled tasks keep out hold back no others.
    fn next(&self, state: &State) -> Option<(Position, u64)> {
        let heads = state.heads().filter(|(_, weight)| self.may_overdraw(state, *weight));
        heads.min_by_key(|(position, _)| (position.priority, position.ticket))
    }

    fn grant(self: &Arc<Self>, state: &mut State, weight: u64) -> Permit {
        state.held += weight;
        Permit(Arc::new(Share { budget: self.clone(), weight, stalled: AtomicBool::new(false) }))
    }

    /// Grants what fits. A permit can come straight back, so this loops where it could recurse.
    fn serve(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        if std::mem::replace(&mut state.serving, true) {
            return;
        }
        while let Some((position, weight)) = self.next(&state)
            && self.fits(&state, weight)
            && let Some(Request { promise, .. }) = state.queue.remove(&position)
        {
            let permit = self.grant(&mut state, weight);
            MutexGuard::unlocked(&mut state, || promise.resolve(permit));
        }
        state.serving = false;
    }
}

impl State {
    fn insert(&mut self, class: u32, ticket: u64, request: Request) {
        let priority = Reverse(request.promise.priority());
        self.queue.insert(Position { class, priority, ticket }, request);
    }

    fn remove(&mut self, class: u32, ticket: u64) -> Option<Request> {
        let mut priorities = Priority::ALL.into_iter().map(Reverse);
        priorities.find_map(|priority| self.queue.remove(&Position { class, priority, ticket }))
    }

    /// The first request of each class, with its weight.
    fn heads(&self) -> impl Iterator<Item = (Position, u64)> {
        let heads = std::iter::successors(self.queue.first_key_value(), |(head, _)| {
            let priority = Reverse(Priority::Urgent);
            self.queue.range(Position { class: head.class + 1, priority, ticket: 0 }..).next()
        });
        heads.map(|(position, request)| (*position, request.weight))
    }
}

impl Share {
    fn note_stalled(&self, state: &mut State, stalled: bool) {
        let counted = self.weight.min(self.budget.capacity);
        match (self.stalled.swap(stalled, Relaxed), stalled) {
            (false, true) => {
                state.stalled += self.weight;
                state.overdraft += counted;
            }
            (true, false) => {
                state.stalled -= self.weight;
                state.overdraft -= counted;
            }
            (false, false) | (true, true) => {}
        }
    }
}

impl StallListener for Share {
    fn set_stalled(&self, stalled: bool) {
        if self.stalled.load(Relaxed) != stalled {
            let mut state = self.budget.state.lock();
            self.note_stalled(&mut state, stalled);
            self.budget.serve(state);
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut state = self.budget.state.lock();
        self.note_stalled(&mut state, false);
        state.held -= self.weight;
        self.budget.serve(state);
    }
}

/// Keeps a request's place in the queue in step with its handle.
struct Watch {
    budget: Weak<Budget>,
    class: u32,
    ticket: u64,
}

impl Observer for Watch {
    fn reprioritized(&self) {
        let Some(budget) = self.budget.upgrade() else { return };
        let mut state = budget.state.lock();
        if let Some(request) = state.remove(self.class, self.ticket) {
            state.insert(self.class, self.ticket, request);
            budget.serve(state);
        }
    }

    fn abandoned(&self, _: &NodeRef) {
        let Some(budget) = self.budget.upgrade() else { return };
        let mut state = budget.state.lock();
        if let Some(withdrawn) = state.remove(self.class, self.ticket) {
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
